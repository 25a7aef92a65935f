//! Each write as its call of the second API.

use aws_sdk_elasticloadbalancingv2::types as sdk;
use slackwater_engine::Error;
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::{NewBalancer, NewTargetGroup, Placement, Receipt, Write};

use crate::call::{done, send};
use crate::{Aws, misrouted, strings, unnamed};

/// Creating and modifying a target group take the same fields, but have no type in common.
macro_rules! with_check {
    ($request:expr, $check:expr) => {
        ($request.health_check_enabled(true))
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
    pub(crate) async fn write_elb(&self, write: &Write) -> Result<Receipt, Error> {
        let elb = self.elb();
        let arn = write
            .target()
            .1
            .map(ToString::to_string)
            .unwrap_or_default();
        let target = |instance: &Id<Instance>| {
            sdk::TargetDescription::builder()
                .id(instance.to_string())
                .build()
        };
        match write {
            Write::Tag { tags, .. } => {
                done!(
                    self,
                    "elbv2:AddTags",
                    elb.add_tags().resource_arns(arn).set_tags(tags_to(tags))
                )
            }
            Write::Untag { keys, .. } => {
                done!(
                    self,
                    "elbv2:RemoveTags",
                    elb.remove_tags()
                        .resource_arns(arn)
                        .set_tag_keys(strings(keys))
                )
            }
            Write::SetAttributes { on, attributes } if on.kind == Kind::TargetGroup => {
                let attributes = attributes.iter().map(|(key, value)| {
                    sdk::TargetGroupAttribute::builder()
                        .key(key)
                        .value(value)
                        .build()
                });
                let request = elb
                    .modify_target_group_attributes()
                    .target_group_arn(arn)
                    .set_attributes(Some(attributes.collect()));
                done!(self, "elbv2:ModifyTargetGroupAttributes", request)
            }
            Write::SetAttributes { attributes, .. } => {
                let attributes = attributes.iter().map(|(key, value)| {
                    sdk::LoadBalancerAttribute::builder()
                        .key(key)
                        .value(value)
                        .build()
                });
                let request = elb
                    .modify_load_balancer_attributes()
                    .load_balancer_arn(arn)
                    .set_attributes(Some(attributes.collect()));
                done!(self, "elbv2:ModifyLoadBalancerAttributes", request)
            }
            Write::Delete(handle) => match handle.kind {
                Kind::TargetGroup => {
                    done!(
                        self,
                        "elbv2:DeleteTargetGroup",
                        elb.delete_target_group().target_group_arn(arn)
                    )
                }
                Kind::Listener => done!(
                    self,
                    "elbv2:DeleteListener",
                    elb.delete_listener().listener_arn(arn)
                ),
                _ => done!(
                    self,
                    "elbv2:DeleteLoadBalancer",
                    elb.delete_load_balancer().load_balancer_arn(arn)
                ),
            },
            Write::CreateBalancer(new) => self.create_balancer(new).await,
            Write::SetBalancerSubnets { placements, .. } => {
                let (subnets, mappings) = placed(placements);
                done!(
                    self,
                    "elbv2:SetSubnets",
                    elb.set_subnets()
                        .load_balancer_arn(arn)
                        .set_subnets(subnets)
                        .set_subnet_mappings(mappings)
                )
            }
            Write::SetBalancerGroups { groups, .. } => {
                done!(
                    self,
                    "elbv2:SetSecurityGroups",
                    elb.set_security_groups()
                        .load_balancer_arn(arn)
                        .set_security_groups(strings(groups))
                )
            }
            Write::SetHealthCheck { check, .. } => {
                done!(
                    self,
                    "elbv2:ModifyTargetGroup",
                    with_check!(elb.modify_target_group().target_group_arn(arn), check)
                )
            }
            Write::CreateTargetGroup(NewTargetGroup {
                name,
                vpc,
                port,
                ipv6,
                check,
                tags,
            }) => {
                let request = (elb
                    .create_target_group()
                    .name(name)
                    .vpc_id(vpc.to_string())
                    .set_tags(tags_to(tags)))
                .protocol(sdk::ProtocolEnum::Tcp)
                .port((*port).into())
                .target_type(sdk::TargetTypeEnum::Instance)
                .ip_address_type(if *ipv6 { "ipv6" } else { "ipv4" }.into());
                let reply = send!(self, "elbv2:CreateTargetGroup", with_check!(request, check))?;
                reply
                    .target_groups()
                    .iter()
                    .find_map(|it| it.target_group_arn())
                    .map(Receipt::of)
                    .ok_or_else(unnamed)
            }
            Write::CreateListener {
                balancer,
                port,
                target_group,
                tags,
            } => {
                let request = elb
                    .create_listener()
                    .load_balancer_arn(balancer.to_string())
                    .protocol(sdk::ProtocolEnum::Tcp);
                let request = request
                    .port((*port).into())
                    .default_actions(forward(target_group))
                    .set_tags(tags_to(tags));
                let reply = send!(self, "elbv2:CreateListener", request)?;
                reply
                    .listeners()
                    .iter()
                    .find_map(|it| it.listener_arn())
                    .map(Receipt::of)
                    .ok_or_else(unnamed)
            }
            Write::RedirectListener { target_group, .. } => {
                done!(
                    self,
                    "elbv2:ModifyListener",
                    elb.modify_listener()
                        .listener_arn(arn)
                        .default_actions(forward(target_group))
                )
            }
            Write::Register { instance, .. } => {
                done!(
                    self,
                    "elbv2:RegisterTargets",
                    elb.register_targets()
                        .target_group_arn(arn)
                        .targets(target(instance))
                )
            }
            Write::Deregister { instance, .. } => {
                done!(
                    self,
                    "elbv2:DeregisterTargets",
                    elb.deregister_targets()
                        .target_group_arn(arn)
                        .targets(target(instance))
                )
            }
            _ => Err(misrouted(write.action())),
        }
    }

    async fn create_balancer(&self, new: &NewBalancer) -> Result<Receipt, Error> {
        let (subnets, mappings) = placed(&new.placements);
        let request = (self
            .elb()
            .create_load_balancer()
            .name(&new.name)
            .set_tags(tags_to(&new.tags)))
        .r#type(new.kind.to_string().as_str().into())
        .scheme(scheme_name(new.internal).into())
        .ip_address_type(if new.dualstack {
            sdk::IpAddressType::Dualstack
        } else {
            sdk::IpAddressType::Ipv4
        })
        .set_subnets(subnets)
        .set_subnet_mappings(mappings)
        .set_security_groups(strings(&new.groups));
        let made = send!(self, "elbv2:CreateLoadBalancer", request)?
            .load_balancers
            .into_iter()
            .flatten()
            .next()
            .ok_or_else(unnamed)?;
        let receipt = made
            .load_balancer_arn()
            .map(Receipt::of)
            .ok_or_else(unnamed)?;
        Ok(Receipt {
            dns_name: made.dns_name,
            ..receipt
        })
    }
}

fn tags_to(tags: &Tags) -> Option<Vec<sdk::Tag>> {
    Some(
        tags.iter()
            .map(|(key, value)| sdk::Tag::builder().key(key).value(value).build())
            .collect(),
    )
}

fn forward(group: &Id<TargetGroup>) -> sdk::Action {
    sdk::Action::builder()
        .r#type(sdk::ActionTypeEnum::Forward)
        .target_group_arn(group.to_string())
        .build()
}

/// The API takes plain subnets or mappings, never both.
fn placed(placements: &[Placement]) -> (Option<Vec<String>>, Option<Vec<sdk::SubnetMapping>>) {
    if placements
        .iter()
        .all(|placement| placement.address.is_none())
    {
        return (
            strings(placements.iter().map(|placement| &placement.subnet)),
            None,
        );
    }
    let mapping = |it: &Placement| {
        sdk::SubnetMapping::builder()
            .subnet_id(it.subnet.to_string())
            .set_allocation_id(it.address.as_ref().map(Id::to_string))
            .build()
    };
    (None, Some(placements.iter().map(mapping).collect()))
}
