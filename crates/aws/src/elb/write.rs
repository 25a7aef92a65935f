//! Each write as its call of the second API.

use aws_sdk_elasticloadbalancingv2::types as sdk;
use slackwater_engine::Error;
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::{
    ElbWrite, NewBalancer, NewListener, NewTargetGroup, Placement, Receipt,
};

use crate::call::{done, send};
use crate::pacing::Api;
use crate::{Aws, created, strings, unnamed};

/// Creating and modifying a target group take the same fields, but have no type in common.
macro_rules! with_check {
    ($request:expr, $check:expr) => {
        $request
            .health_check_enabled(true)
            .health_check_protocol($check.protocol().into())
            .health_check_port($check.port())
            .set_health_check_path($check.path().map(str::to_owned))
            .health_check_interval_seconds($check.timing.interval)
            .health_check_timeout_seconds($check.timing.timeout)
            .healthy_threshold_count($check.timing.healthy)
            .unhealthy_threshold_count($check.timing.unhealthy)
    };
}

impl Aws {
    pub(crate) async fn write_elb(&self, api: Api, write: &ElbWrite) -> Result<Receipt, Error> {
        let elb = self.elb();
        match write {
            ElbWrite::Tag { on, tags } => {
                let request = elb
                    .add_tags()
                    .resource_arns(on.id.to_string())
                    .set_tags(tags_to(tags));
                done!(self, api, request)
            }
            ElbWrite::Untag { on, keys } => {
                let request = elb
                    .remove_tags()
                    .resource_arns(on.id.to_string())
                    .set_tag_keys(strings(keys));
                done!(self, api, request)
            }

            ElbWrite::CreateBalancer(new) => self.create_balancer(api, new).await,
            ElbWrite::SetBalancerAttributes {
                balancer,
                attributes,
            } => {
                let request = elb
                    .modify_load_balancer_attributes()
                    .load_balancer_arn(balancer.to_string())
                    .set_attributes(Some(attributes.iter().map(balancer_attribute).collect()));
                done!(self, api, request)
            }
            ElbWrite::SetSubnets {
                balancer,
                placements,
            } => {
                let (subnets, mappings) = subnets_or_mappings(placements);
                let request = elb
                    .set_subnets()
                    .load_balancer_arn(balancer.to_string())
                    .set_subnets(subnets)
                    .set_subnet_mappings(mappings);
                done!(self, api, request)
            }
            ElbWrite::SetGroups { balancer, groups } => {
                let request = elb
                    .set_security_groups()
                    .load_balancer_arn(balancer.to_string())
                    .set_security_groups(strings(groups));
                done!(self, api, request)
            }
            ElbWrite::DeleteBalancer(balancer) => {
                let request = elb
                    .delete_load_balancer()
                    .load_balancer_arn(balancer.to_string());
                done!(self, api, request)
            }

            ElbWrite::CreateTargetGroup(new) => self.create_target_group(api, new).await,
            ElbWrite::SetTargetGroupAttributes { group, attributes } => {
                let request = elb
                    .modify_target_group_attributes()
                    .target_group_arn(group.to_string())
                    .set_attributes(Some(attributes.iter().map(group_attribute).collect()));
                done!(self, api, request)
            }
            ElbWrite::SetHealthCheck { group, check } => {
                let request = elb
                    .modify_target_group()
                    .target_group_arn(group.to_string());
                done!(self, api, with_check!(request, check))
            }
            ElbWrite::Register { group, instance } => {
                let request = elb
                    .register_targets()
                    .target_group_arn(group.to_string())
                    .targets(target(instance));
                done!(self, api, request)
            }
            ElbWrite::Deregister { group, instance } => {
                let request = elb
                    .deregister_targets()
                    .target_group_arn(group.to_string())
                    .targets(target(instance));
                done!(self, api, request)
            }
            ElbWrite::DeleteTargetGroup(group) => {
                let request = elb
                    .delete_target_group()
                    .target_group_arn(group.to_string());
                done!(self, api, request)
            }

            ElbWrite::CreateListener(new) => self.create_listener(api, new).await,
            ElbWrite::RedirectListener {
                listener,
                target_group,
            } => {
                let request = elb
                    .modify_listener()
                    .listener_arn(listener.to_string())
                    .default_actions(forward(target_group));
                done!(self, api, request)
            }
            ElbWrite::DeleteListener(listener) => {
                let request = elb.delete_listener().listener_arn(listener.to_string());
                done!(self, api, request)
            }
        }
    }

    async fn create_balancer(&self, api: Api, new: &NewBalancer) -> Result<Receipt, Error> {
        let (subnets, mappings) = subnets_or_mappings(&new.placements);
        let address_type = if new.dualstack {
            sdk::IpAddressType::Dualstack
        } else {
            sdk::IpAddressType::Ipv4
        };
        let request = self
            .elb()
            .create_load_balancer()
            .name(&new.name)
            .set_tags(tags_to(&new.tags))
            .r#type(new.kind.to_string().as_str().into())
            .scheme(scheme_name(new.internal).into())
            .ip_address_type(address_type)
            .set_subnets(subnets)
            .set_subnet_mappings(mappings)
            .set_security_groups(strings(&new.groups));
        let reply = send!(self, api, request)?;
        let balancer = reply.load_balancers().first().ok_or_else(unnamed)?;
        Ok(Receipt {
            dns_name: balancer.dns_name.clone(),
            ..created(balancer.load_balancer_arn())?
        })
    }

    async fn create_target_group(&self, api: Api, new: &NewTargetGroup) -> Result<Receipt, Error> {
        let address_type = if new.ipv6 { "ipv6" } else { "ipv4" };
        let request = self
            .elb()
            .create_target_group()
            .name(&new.name)
            .vpc_id(new.vpc.to_string())
            .set_tags(tags_to(&new.tags))
            .protocol(sdk::ProtocolEnum::Tcp)
            .port(new.port.into())
            .target_type(sdk::TargetTypeEnum::Instance)
            .ip_address_type(address_type.into());
        let reply = send!(self, api, with_check!(request, new.check))?;
        let group = reply.target_groups().first().ok_or_else(unnamed)?;
        created(group.target_group_arn())
    }

    async fn create_listener(&self, api: Api, new: &NewListener) -> Result<Receipt, Error> {
        let request = self
            .elb()
            .create_listener()
            .load_balancer_arn(new.balancer.to_string())
            .protocol(sdk::ProtocolEnum::Tcp)
            .port(new.port.into())
            .default_actions(forward(&new.target_group))
            .set_tags(tags_to(&new.tags));
        let reply = send!(self, api, request)?;
        let listener = reply.listeners().first().ok_or_else(unnamed)?;
        created(listener.listener_arn())
    }
}

fn tags_to(tags: &Tags) -> Option<Vec<sdk::Tag>> {
    let tags = tags
        .iter()
        .map(|(key, value)| sdk::Tag::builder().key(key).value(value).build());
    Some(tags.collect())
}

fn balancer_attribute((key, value): (&String, &String)) -> sdk::LoadBalancerAttribute {
    sdk::LoadBalancerAttribute::builder()
        .key(key)
        .value(value)
        .build()
}

fn group_attribute((key, value): (&String, &String)) -> sdk::TargetGroupAttribute {
    sdk::TargetGroupAttribute::builder()
        .key(key)
        .value(value)
        .build()
}

fn target(instance: &Id<Instance>) -> sdk::TargetDescription {
    sdk::TargetDescription::builder()
        .id(instance.to_string())
        .build()
}

fn forward(group: &Id<TargetGroup>) -> sdk::Action {
    sdk::Action::builder()
        .r#type(sdk::ActionTypeEnum::Forward)
        .target_group_arn(group.to_string())
        .build()
}

/// The API takes plain subnets or mappings, never both.
fn subnets_or_mappings(
    placements: &[Placement],
) -> (Option<Vec<String>>, Option<Vec<sdk::SubnetMapping>>) {
    let has_addresses = placements
        .iter()
        .any(|placement| placement.address.is_some());
    if has_addresses {
        (None, Some(placements.iter().map(mapping).collect()))
    } else {
        let subnets = placements.iter().map(|placement| &placement.subnet);
        (strings(subnets), None)
    }
}

fn mapping(placement: &Placement) -> sdk::SubnetMapping {
    sdk::SubnetMapping::builder()
        .subnet_id(placement.subnet.to_string())
        .set_allocation_id(placement.address.as_ref().map(Id::to_string))
        .build()
}
