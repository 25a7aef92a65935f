//! Reads of the second API.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aws_sdk_elasticloadbalancingv2::types as sdk;
use futures::future::try_join_all;
use slackwater_engine::Error;
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, RawId, Tags};

use super::PAGE;
use crate::call::{found, pages, send};
use crate::{Aws, misrouted};

impl Aws {
    pub(crate) async fn read_elb(&self, query: &Query) -> Result<Inventory, Error> {
        let elb = self.elb();
        let all = match query {
            Query::Attributes(handle) => {
                let attributes = found(self.elb_attributes(handle).await)?
                    .map(|found| (handle.id.clone(), Arc::new(found)));
                return Ok(Inventory {
                    attributes: attributes.into_iter().collect(),
                    ..Inventory::default()
                });
            }
            Query::List(Kind::ClassicBalancer, _) => return self.list_classic(query).await,
            Query::List(Kind::Target, keys) => {
                let targets =
                    try_join_all(parents(keys).map(|registry| self.targets(registry))).await?;
                return Ok(targets.into_iter().flatten().collect::<Table<_>>().into());
            }
            Query::List(Kind::LoadBalancer, _) => {
                let request = elb.describe_load_balancers().page_size(PAGE);
                let all = pages!(
                    self,
                    "elbv2:DescribeLoadBalancers",
                    request,
                    load_balancers,
                    set_marker,
                    next_marker
                )?;
                all.into_iter()
                    .filter_map(balancer)
                    .collect::<Table<_>>()
                    .into()
            }
            Query::List(Kind::TargetGroup, _) => {
                let request = elb.describe_target_groups().page_size(PAGE);
                let all = pages!(
                    self,
                    "elbv2:DescribeTargetGroups",
                    request,
                    target_groups,
                    set_marker,
                    next_marker
                )?;
                all.into_iter()
                    .filter_map(target_group)
                    .collect::<Table<_>>()
                    .into()
            }
            Query::List(Kind::Listener, keys) => {
                let listeners =
                    try_join_all(parents(keys).map(|balancer| self.listeners(balancer))).await?;
                listeners
                    .into_iter()
                    .flatten()
                    .filter_map(listener)
                    .collect::<Table<_>>()
                    .into()
            }
            _ => return Err(misrouted(query.action())),
        };
        self.with_tags(all, query, |arns| self.elb_tags(arns)).await
    }

    async fn elb_tags(&self, arns: Vec<String>) -> Result<Vec<(String, Tags)>, Error> {
        let reply = send!(
            self,
            "elbv2:DescribeTags",
            self.elb().describe_tags().set_resource_arns(Some(arns))
        )?;
        let tags = |it: sdk::TagDescription| {
            let tags = it
                .tags
                .into_iter()
                .flatten()
                .filter_map(|tag| Some((tag.key?, tag.value.unwrap_or_default())));
            Some((it.resource_arn?, tags.collect()))
        };
        Ok(reply
            .tag_descriptions
            .into_iter()
            .flatten()
            .filter_map(tags)
            .collect())
    }

    async fn listeners(&self, balancer: &RawId) -> Result<Vec<sdk::Listener>, Error> {
        let request = self
            .elb()
            .describe_listeners()
            .load_balancer_arn(balancer.to_string())
            .page_size(PAGE);
        Ok(found(pages!(
            self,
            "elbv2:DescribeListeners",
            request,
            listeners,
            set_marker,
            next_marker
        ))?
        .unwrap_or_default())
    }

    async fn targets(&self, registry: &RawId) -> Result<Vec<Target>, Error> {
        let arn = registry.to_string();
        if !arn.starts_with("arn:") {
            return self.classic_targets(registry).await;
        }
        let reply = found(send!(
            self,
            "elbv2:DescribeTargetHealth",
            self.elb().describe_target_health().target_group_arn(arn)
        ))?;
        let target = |it: sdk::TargetHealthDescription| {
            let reason = it.target_health().and_then(|health| health.reason());
            let draining = reason == Some(&sdk::TargetHealthReasonEnum::DeregistrationInProgress);
            Some(Target::new(
                Handle {
                    kind: Kind::TargetGroup,
                    id: registry.clone(),
                },
                Id::new(it.target()?.id()?),
                draining,
            ))
        };
        Ok(reply
            .and_then(|reply| reply.target_health_descriptions)
            .into_iter()
            .flatten()
            .filter_map(target)
            .collect())
    }

    async fn elb_attributes(&self, of: &Handle) -> Result<Attributes, Error> {
        let (elb, arn) = (self.elb(), of.id.to_string());
        Ok(match of.kind {
            Kind::ClassicBalancer => self.classic_attributes(arn).await?,
            Kind::TargetGroup => {
                let reply = send!(
                    self,
                    "elbv2:DescribeTargetGroupAttributes",
                    elb.describe_target_group_attributes().target_group_arn(arn)
                )?;
                reply
                    .attributes
                    .into_iter()
                    .flatten()
                    .filter_map(|it| it.key.zip(it.value))
                    .collect()
            }
            _ => {
                let reply = send!(
                    self,
                    "elbv2:DescribeLoadBalancerAttributes",
                    elb.describe_load_balancer_attributes()
                        .load_balancer_arn(arn)
                )?;
                reply
                    .attributes
                    .into_iter()
                    .flatten()
                    .filter_map(|it| it.key.zip(it.value))
                    .collect()
            }
        })
    }
}

fn parents(keys: &BTreeSet<Key>) -> impl Iterator<Item = &RawId> {
    keys.iter().filter_map(|key| {
        if let Key::Parent(id) = key {
            Some(id)
        } else {
            None
        }
    })
}

fn balancer(balancer: sdk::LoadBalancer) -> Option<LoadBalancer> {
    let zones = balancer.availability_zones();
    let address = |zone: &sdk::AvailabilityZone| {
        let allocation = zone
            .load_balancer_addresses()
            .iter()
            .find_map(|address| address.allocation_id())?;
        Some((Id::new(zone.subnet_id()?), Id::new(allocation)))
    };
    Some(LoadBalancer {
        id: Id::new(balancer.load_balancer_arn()?),
        tags: Tags::new(),
        vpc: Id::new(balancer.vpc_id()?),
        name: balancer.load_balancer_name()?.to_owned(),
        kind: match balancer.r#type() {
            Some(sdk::LoadBalancerTypeEnum::Network) => BalancerKind::Network,
            Some(sdk::LoadBalancerTypeEnum::Application) => BalancerKind::Application,
            _ => BalancerKind::Gateway,
        },
        internal: balancer.scheme() == Some(&sdk::LoadBalancerSchemeEnum::Internal),
        dualstack: balancer
            .ip_address_type()
            .is_some_and(|it| *it != sdk::IpAddressType::Ipv4),
        phase: match balancer.state().and_then(|state| state.code()) {
            Some(
                sdk::LoadBalancerStateEnum::Active | sdk::LoadBalancerStateEnum::ActiveImpaired,
            ) => Phase::Ready,
            Some(sdk::LoadBalancerStateEnum::Failed) => Phase::Failed,
            _ => Phase::Pending,
        },
        failure: balancer.state().and_then(|state| state.reason.clone()),
        dns_name: balancer.dns_name().unwrap_or_default().to_owned(),
        subnets: zones
            .iter()
            .filter_map(|zone| zone.subnet_id())
            .map(Id::new)
            .collect(),
        zones: zones
            .iter()
            .filter_map(|zone| zone.zone_name.clone())
            .collect(),
        addresses: zones.iter().filter_map(address).collect(),
        groups: balancer
            .security_groups()
            .iter()
            .map(|id| Id::new(id))
            .collect(),
        classic_ports: BTreeMap::new(),
        classic_check: None,
    })
}

fn target_group(group: sdk::TargetGroup) -> Option<TargetGroup> {
    let timing = CheckTiming {
        interval: group.health_check_interval_seconds.unwrap_or_default(),
        timeout: group.health_check_timeout_seconds.unwrap_or_default(),
        healthy: group.healthy_threshold_count.unwrap_or_default(),
        unhealthy: group.unhealthy_threshold_count.unwrap_or_default(),
    };
    let check_protocol = group
        .health_check_protocol()
        .map_or("TCP", |protocol| protocol.as_str());
    Some(TargetGroup {
        id: Id::new(group.target_group_arn()?),
        tags: Tags::new(),
        vpc: Id::new(group.vpc_id().unwrap_or_default()),
        name: group.target_group_name()?.to_owned(),
        port: group
            .port
            .and_then(|port| port.try_into().ok())
            .unwrap_or_default(),
        protocol: group
            .protocol()
            .map(ToString::to_string)
            .unwrap_or_default(),
        ipv6: group.ip_address_type() == Some(&sdk::TargetGroupIpAddressTypeEnum::Ipv6),
        check: HealthCheck::new(
            check_protocol,
            group.health_check_port().unwrap_or("traffic-port"),
            group.health_check_path(),
            timing,
        ),
        balancers: group
            .load_balancer_arns()
            .iter()
            .map(|arn| Id::new(arn))
            .collect(),
    })
}

fn listener(listener: sdk::Listener) -> Option<Listener> {
    Some(Listener {
        id: Id::new(listener.listener_arn()?),
        tags: Tags::new(),
        balancer: Id::new(listener.load_balancer_arn()?),
        port: listener.port?.try_into().ok()?,
        protocol: listener
            .protocol()
            .map(ToString::to_string)
            .unwrap_or_default(),
        target_group: listener
            .default_actions()
            .iter()
            .find_map(|action| action.target_group_arn())
            .map(Id::new),
    })
}
