//! Classic load balancers.

use std::collections::BTreeMap;

use aws_sdk_elasticloadbalancing::types as sdk;
use slackwater_engine::Error;
use slackwater_plan::model::balancer_attribute::{CROSS_ZONE, IDLE_TIMEOUT};
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, RawId, Tags};
use slackwater_plan::write::{Receipt, Write};

use super::{PAGE, incomplete};
use crate::call::{done, found, pages, send};
use crate::{Aws, misrouted, strings};

impl Aws {
    pub(super) async fn list_classic(&self, query: &Query) -> Result<Inventory, Error> {
        let request = self.classic().describe_load_balancers().page_size(PAGE);
        let all = pages!(
            self,
            "elb:DescribeLoadBalancers",
            request,
            load_balancer_descriptions,
            set_marker,
            next_marker
        )?;
        self.with_tags(
            all.into_iter()
                .filter_map(balancer)
                .collect::<Table<_>>()
                .into(),
            query,
            |names| self.classic_tags(names),
        )
        .await
    }

    async fn classic_tags(&self, names: Vec<String>) -> Result<Vec<(String, Tags)>, Error> {
        let reply = send!(
            self,
            "elb:DescribeTags",
            self.classic()
                .describe_tags()
                .set_load_balancer_names(Some(names))
        )?;
        let tags = |it: sdk::TagDescription| {
            Some((
                it.load_balancer_name?,
                it.tags
                    .into_iter()
                    .flatten()
                    .map(|tag| (tag.key, tag.value.unwrap_or_default()))
                    .collect(),
            ))
        };
        Ok(reply
            .tag_descriptions
            .into_iter()
            .flatten()
            .filter_map(tags)
            .collect())
    }

    pub(super) async fn classic_targets(&self, name: &RawId) -> Result<Vec<Target>, Error> {
        let request = self
            .classic()
            .describe_load_balancers()
            .load_balancer_names(name.to_string());
        let balancers = found(send!(self, "elb:DescribeLoadBalancers", request))?
            .and_then(|reply| reply.load_balancer_descriptions);
        let instances = balancers
            .into_iter()
            .flatten()
            .flat_map(|it| it.instances.unwrap_or_default())
            .filter_map(|it| it.instance_id);
        Ok(instances
            .map(|id| {
                Target::new(
                    Handle {
                        kind: Kind::ClassicBalancer,
                        id: name.clone(),
                    },
                    Id::new(&id),
                    false,
                )
            })
            .collect())
    }

    pub(super) async fn classic_attributes(&self, name: String) -> Result<Attributes, Error> {
        let request = self
            .classic()
            .describe_load_balancer_attributes()
            .load_balancer_name(name);
        let attributes =
            send!(self, "elb:DescribeLoadBalancerAttributes", request)?.load_balancer_attributes;
        let cross_zone = attributes
            .as_ref()
            .and_then(|it| it.cross_zone_load_balancing())
            .is_some_and(|it| it.enabled);
        let idle = attributes
            .as_ref()
            .and_then(|it| it.connection_settings())
            .map_or(60, |it| it.idle_timeout);
        Ok([
            (CROSS_ZONE.into(), cross_zone.to_string()),
            (IDLE_TIMEOUT.into(), idle.to_string()),
        ]
        .into())
    }

    pub(crate) async fn write_classic(&self, write: &Write) -> Result<Receipt, Error> {
        let elb = self.classic();
        let name = write
            .target()
            .1
            .map(ToString::to_string)
            .unwrap_or_default();
        let instance =
            |id: &Id<Instance>| sdk::Instance::builder().instance_id(id.to_string()).build();
        match write {
            Write::CreateBalancer(new) => {
                let request = (elb
                    .create_load_balancer()
                    .load_balancer_name(&new.name)
                    .scheme(scheme_name(new.internal)))
                .set_listeners(Some(
                    new.classic_ports
                        .iter()
                        .map(listener)
                        .collect::<Result<_, _>>()?,
                ))
                .set_subnets(strings(
                    new.placements.iter().map(|placement| &placement.subnet),
                ))
                .set_security_groups(strings(&new.groups))
                .set_tags(Some(tags_to(&new.tags)?));
                Ok(Receipt {
                    dns_name: send!(self, "elb:CreateLoadBalancer", request)?.dns_name,
                    ..Receipt::of(&new.name)
                })
            }
            Write::Delete(_) => {
                done!(
                    self,
                    "elb:DeleteLoadBalancer",
                    elb.delete_load_balancer().load_balancer_name(name)
                )
            }
            Write::Tag { tags, .. } => {
                done!(
                    self,
                    "elb:AddTags",
                    elb.add_tags()
                        .load_balancer_names(name)
                        .set_tags(Some(tags_to(tags)?))
                )
            }
            Write::Untag { keys, .. } => {
                let keys = keys
                    .iter()
                    .map(|key| sdk::TagKeyOnly::builder().key(key).build())
                    .collect();
                done!(
                    self,
                    "elb:RemoveTags",
                    elb.remove_tags()
                        .load_balancer_names(name)
                        .set_tags(Some(keys))
                )
            }
            Write::SetAttributes { attributes, .. } => {
                let cross_zone = attributes.get(CROSS_ZONE).map(|on| {
                    sdk::CrossZoneLoadBalancing::builder()
                        .enabled(on == "true")
                        .build()
                });
                let idle = attributes.get(IDLE_TIMEOUT).map(|it| {
                    sdk::ConnectionSettings::builder()
                        .set_idle_timeout(it.parse().ok())
                        .build()
                });
                let attributes = (sdk::LoadBalancerAttributes::builder()
                    .set_cross_zone_load_balancing(cross_zone))
                .set_connection_settings(idle.transpose().map_err(incomplete)?);
                let request = elb
                    .modify_load_balancer_attributes()
                    .load_balancer_name(name)
                    .load_balancer_attributes(attributes.build());
                done!(self, "elb:ModifyLoadBalancerAttributes", request)
            }
            Write::SetHealthCheck { check, .. } => {
                let CheckTiming {
                    interval,
                    timeout,
                    healthy,
                    unhealthy,
                } = check.timing;
                let check = sdk::HealthCheck::builder()
                    .target(check.target())
                    .interval(interval)
                    .timeout(timeout);
                let check = check
                    .healthy_threshold(healthy)
                    .unhealthy_threshold(unhealthy)
                    .build()
                    .map_err(incomplete)?;
                done!(
                    self,
                    "elb:ConfigureHealthCheck",
                    elb.configure_health_check()
                        .load_balancer_name(name)
                        .health_check(check)
                )
            }
            Write::SetBalancerGroups { groups, .. } => {
                let request = elb
                    .apply_security_groups_to_load_balancer()
                    .load_balancer_name(name)
                    .set_security_groups(strings(groups));
                done!(self, "elb:ApplySecurityGroupsToLoadBalancer", request)
            }
            Write::JoinSubnets { subnets, .. } => {
                let request = elb
                    .attach_load_balancer_to_subnets()
                    .load_balancer_name(name)
                    .set_subnets(strings(subnets));
                done!(self, "elb:AttachLoadBalancerToSubnets", request)
            }
            Write::LeaveSubnets { subnets, .. } => {
                let request = elb
                    .detach_load_balancer_from_subnets()
                    .load_balancer_name(name)
                    .set_subnets(strings(subnets));
                done!(self, "elb:DetachLoadBalancerFromSubnets", request)
            }
            Write::AddClassicListener { ports, .. } => {
                done!(
                    self,
                    "elb:CreateLoadBalancerListeners",
                    elb.create_load_balancer_listeners()
                        .load_balancer_name(name)
                        .listeners(listener(ports)?)
                )
            }
            Write::Register { instance: id, .. } => {
                let request = elb
                    .register_instances_with_load_balancer()
                    .load_balancer_name(name)
                    .instances(instance(id));
                done!(self, "elb:RegisterInstancesWithLoadBalancer", request)
            }
            Write::Deregister { instance: id, .. } => {
                let request = elb
                    .deregister_instances_from_load_balancer()
                    .load_balancer_name(name)
                    .instances(instance(id));
                done!(self, "elb:DeregisterInstancesFromLoadBalancer", request)
            }
            _ => Err(misrouted(write.action())),
        }
    }
}

fn tags_to(tags: &Tags) -> Result<Vec<sdk::Tag>, Error> {
    tags.iter()
        .map(|(key, value)| {
            sdk::Tag::builder()
                .key(key)
                .value(value)
                .build()
                .map_err(incomplete)
        })
        .collect()
}

fn listener(&(port, instance_port): &(u16, u16)) -> Result<sdk::Listener, Error> {
    let listener = sdk::Listener::builder()
        .protocol("TCP")
        .load_balancer_port(port.into());
    listener
        .instance_protocol("TCP")
        .instance_port(instance_port.into())
        .build()
        .map_err(incomplete)
}

fn balancer(balancer: sdk::LoadBalancerDescription) -> Option<LoadBalancer> {
    let ports = |it: &sdk::Listener| {
        Some((
            it.load_balancer_port.try_into().ok()?,
            it.instance_port.try_into().ok()?,
        ))
    };
    Some(LoadBalancer {
        id: Id::new(balancer.load_balancer_name()?),
        tags: Tags::new(),
        vpc: Id::new(balancer.vpc_id()?),
        name: balancer.load_balancer_name()?.to_owned(),
        kind: BalancerKind::Classic,
        internal: balancer.scheme() == Some("internal"),
        dualstack: false,
        phase: Phase::Ready,
        failure: None,
        dns_name: balancer.dns_name().unwrap_or_default().to_owned(),
        subnets: balancer.subnets().iter().map(|id| Id::new(id)).collect(),
        zones: balancer.availability_zones().iter().cloned().collect(),
        addresses: BTreeMap::new(),
        groups: balancer
            .security_groups()
            .iter()
            .map(|id| Id::new(id))
            .collect(),
        classic_ports: balancer
            .listener_descriptions()
            .iter()
            .filter_map(|it| ports(it.listener()?))
            .collect(),
        classic_check: balancer.health_check().and_then(check),
    })
}

/// The target is such as `HTTPS:6443/readyz`.
fn check(check: &sdk::HealthCheck) -> Option<HealthCheck> {
    let (protocol, rest) = check.target.split_once(':')?;
    let (port, path) = rest.split_at_checked(rest.find('/').unwrap_or(rest.len()))?;
    let (healthy, unhealthy) = (check.healthy_threshold, check.unhealthy_threshold);
    Some(HealthCheck::new(
        protocol,
        port,
        Some(path),
        CheckTiming {
            interval: check.interval,
            timeout: check.timeout,
            healthy,
            unhealthy,
        },
    ))
}
