//! Each write as its call of the classic API.

use aws_sdk_elasticloadbalancing::types as sdk;
use slackwater_engine::Error;
use slackwater_plan::model::balancer_attribute::{CROSS_ZONE, IDLE_TIMEOUT};
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::{ClassicWrite, NewClassicBalancer, Receipt};

use crate::call::{done, send};
use crate::pacing::Api;
use crate::{Aws, invalid, strings};

impl Aws {
    pub(crate) async fn write_classic(
        &self,
        api: Api,
        write: &ClassicWrite,
    ) -> Result<Receipt, Error> {
        let elb = self.classic();
        match write {
            ClassicWrite::CreateBalancer(new) => self.create_classic(api, new).await,
            ClassicWrite::Tag { balancer, tags } => {
                let request = elb
                    .add_tags()
                    .load_balancer_names(balancer.to_string())
                    .set_tags(Some(tags_to(tags)?));
                done!(self, api, request)
            }
            ClassicWrite::Untag { balancer, keys } => {
                let keys = keys
                    .iter()
                    .map(|key| sdk::TagKeyOnly::builder().key(key).build());
                let request = elb
                    .remove_tags()
                    .load_balancer_names(balancer.to_string())
                    .set_tags(Some(keys.collect()));
                done!(self, api, request)
            }
            ClassicWrite::SetAttributes {
                balancer,
                attributes,
            } => {
                let request = elb
                    .modify_load_balancer_attributes()
                    .load_balancer_name(balancer.to_string())
                    .load_balancer_attributes(attributes_to(attributes)?);
                done!(self, api, request)
            }
            ClassicWrite::SetGroups { balancer, groups } => {
                let request = elb
                    .apply_security_groups_to_load_balancer()
                    .load_balancer_name(balancer.to_string())
                    .set_security_groups(strings(groups));
                done!(self, api, request)
            }
            ClassicWrite::SetHealthCheck { balancer, check } => {
                let request = elb
                    .configure_health_check()
                    .load_balancer_name(balancer.to_string())
                    .health_check(health_check(check)?);
                done!(self, api, request)
            }
            ClassicWrite::JoinSubnets { balancer, subnets } => {
                let request = elb
                    .attach_load_balancer_to_subnets()
                    .load_balancer_name(balancer.to_string())
                    .set_subnets(strings(subnets));
                done!(self, api, request)
            }
            ClassicWrite::LeaveSubnets { balancer, subnets } => {
                let request = elb
                    .detach_load_balancer_from_subnets()
                    .load_balancer_name(balancer.to_string())
                    .set_subnets(strings(subnets));
                done!(self, api, request)
            }
            ClassicWrite::AddListener { balancer, ports } => {
                let request = elb
                    .create_load_balancer_listeners()
                    .load_balancer_name(balancer.to_string())
                    .listeners(listener(*ports)?);
                done!(self, api, request)
            }
            ClassicWrite::Register { balancer, instance } => {
                let request = elb
                    .register_instances_with_load_balancer()
                    .load_balancer_name(balancer.to_string())
                    .instances(target(instance));
                done!(self, api, request)
            }
            ClassicWrite::Deregister { balancer, instance } => {
                let request = elb
                    .deregister_instances_from_load_balancer()
                    .load_balancer_name(balancer.to_string())
                    .instances(target(instance));
                done!(self, api, request)
            }
            ClassicWrite::DeleteBalancer(balancer) => {
                let request = elb
                    .delete_load_balancer()
                    .load_balancer_name(balancer.to_string());
                done!(self, api, request)
            }
        }
    }

    async fn create_classic(&self, api: Api, new: &NewClassicBalancer) -> Result<Receipt, Error> {
        let request = self
            .classic()
            .create_load_balancer()
            .load_balancer_name(&new.name)
            .scheme(scheme_name(new.internal))
            .listeners(listener(new.ports)?)
            .set_subnets(strings(&new.subnets))
            .set_security_groups(strings(&new.groups))
            .set_tags(Some(tags_to(&new.tags)?));
        let reply = send!(self, api, request)?;
        Ok(Receipt {
            dns_name: reply.dns_name,
            ..Receipt::of(&new.name)
        })
    }
}

fn tags_to(tags: &Tags) -> Result<Vec<sdk::Tag>, Error> {
    let tags = tags
        .iter()
        .map(|(key, value)| sdk::Tag::builder().key(key).value(value).build());
    tags.collect::<Result<_, _>>().map_err(invalid)
}

fn attributes_to(attributes: &Attributes) -> Result<sdk::LoadBalancerAttributes, Error> {
    let mut builder = sdk::LoadBalancerAttributes::builder();
    if let Some(enabled) = attributes.get(CROSS_ZONE) {
        let cross_zone = sdk::CrossZoneLoadBalancing::builder().enabled(enabled == "true");
        builder = builder.cross_zone_load_balancing(cross_zone.build());
    }
    if let Some(seconds) = attributes.get(IDLE_TIMEOUT) {
        let settings = sdk::ConnectionSettings::builder().set_idle_timeout(seconds.parse().ok());
        builder = builder.connection_settings(settings.build().map_err(invalid)?);
    }
    Ok(builder.build())
}

fn health_check(check: &HealthCheck) -> Result<sdk::HealthCheck, Error> {
    sdk::HealthCheck::builder()
        .target(check.target())
        .interval(check.timing.interval)
        .timeout(check.timing.timeout)
        .healthy_threshold(check.timing.healthy)
        .unhealthy_threshold(check.timing.unhealthy)
        .build()
        .map_err(invalid)
}

fn listener((port, instance_port): (u16, u16)) -> Result<sdk::Listener, Error> {
    sdk::Listener::builder()
        .protocol("TCP")
        .load_balancer_port(port.into())
        .instance_protocol("TCP")
        .instance_port(instance_port.into())
        .build()
        .map_err(invalid)
}

fn target(instance: &Id<Instance>) -> sdk::Instance {
    sdk::Instance::builder()
        .instance_id(instance.to_string())
        .build()
}
