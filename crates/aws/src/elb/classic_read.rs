//! Reads of the classic API.

use std::collections::BTreeMap;

use aws_sdk_elasticloadbalancing::types as sdk;
use slackwater_engine::Error;
use slackwater_plan::model::balancer_attribute::{CROSS_ZONE, IDLE_TIMEOUT};
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};

use super::{PAGE, with_tags};
use crate::call::{found, pages, send};
use crate::pacing::{ElbBucket, Pace};
use crate::{Aws, attributes_answer, table};

const READ: Pace = Pace::ClassicElb(ElbBucket::Read);

impl Aws {
    pub(crate) async fn read_classic(&self, query: &Query) -> Result<Inventory, Error> {
        if let Query::Attributes(handle) = query {
            let attributes = found(self.classic_attributes(handle).await)?;
            return Ok(attributes_answer(handle, attributes));
        }
        let api = READ.api("DescribeLoadBalancers");
        let request = self.classic().describe_load_balancers().page_size(PAGE);
        let all = pages!(
            self,
            api,
            request,
            load_balancer_descriptions,
            set_marker,
            next_marker
        )?;
        with_tags(table(all, balancer), query, |names| {
            self.classic_tags(names)
        })
        .await
    }

    async fn classic_tags(&self, names: Vec<String>) -> Result<Vec<(String, Tags)>, Error> {
        let request = self
            .classic()
            .describe_tags()
            .set_load_balancer_names(Some(names));
        let reply = send!(self, READ.api("DescribeTags"), request)?;
        let descriptions = reply.tag_descriptions.unwrap_or_default();
        Ok(descriptions.into_iter().filter_map(name_and_tags).collect())
    }

    pub(super) async fn classic_targets(
        &self,
        balancer: Id<LoadBalancer>,
    ) -> Result<Vec<Target>, Error> {
        let request = self
            .classic()
            .describe_load_balancers()
            .load_balancer_names(balancer.to_string());
        let Some(reply) = found(send!(self, READ.api("DescribeLoadBalancers"), request))? else {
            return Ok(Vec::new());
        };
        let registry = Registry::Classic(balancer);
        let targets = reply
            .load_balancer_descriptions()
            .iter()
            .flat_map(|balancer| balancer.instances())
            .filter_map(|instance| instance.instance_id())
            .map(|id| Target::new(registry.clone(), Id::new(id), false));
        Ok(targets.collect())
    }

    async fn classic_attributes(&self, balancer: &Handle) -> Result<Attributes, Error> {
        let request = self
            .classic()
            .describe_load_balancer_attributes()
            .load_balancer_name(balancer.id.to_string());
        let reply = send!(self, READ.api("DescribeLoadBalancerAttributes"), request)?;
        let attributes = reply.load_balancer_attributes();
        let cross_zone = attributes
            .and_then(|attributes| attributes.cross_zone_load_balancing())
            .is_some_and(|cross_zone| cross_zone.enabled);
        let idle_timeout = attributes
            .and_then(|attributes| attributes.connection_settings())
            .map_or(60, |settings| settings.idle_timeout);
        Ok(Attributes::from([
            (CROSS_ZONE.into(), cross_zone.to_string()),
            (IDLE_TIMEOUT.into(), idle_timeout.to_string()),
        ]))
    }
}

fn name_and_tags(description: sdk::TagDescription) -> Option<(String, Tags)> {
    let tags = description
        .tags
        .into_iter()
        .flatten()
        .map(|tag| (tag.key, tag.value.unwrap_or_default()));
    Some((description.load_balancer_name?, tags.collect()))
}

fn balancer(balancer: sdk::LoadBalancerDescription) -> Option<LoadBalancer> {
    let name = balancer.load_balancer_name()?;
    let listeners = balancer.listener_descriptions();
    Some(LoadBalancer {
        id: Id::new(name),
        tags: Tags::new(),
        vpc: Id::new(balancer.vpc_id()?),
        name: name.to_owned(),
        kind: BalancerKind::Classic,
        internal: balancer.scheme() == Some("internal"),
        dualstack: false,
        phase: Phase::Ready,
        failure: None,
        dns_name: balancer.dns_name().unwrap_or_default().to_owned(),
        dns_zone: balancer.canonical_hosted_zone_name_id.clone(),
        subnets: balancer.subnets().iter().map(|id| Id::new(id)).collect(),
        zones: balancer.availability_zones().iter().cloned().collect(),
        addresses: BTreeMap::new(),
        groups: balancer
            .security_groups()
            .iter()
            .map(|id| Id::new(id))
            .collect(),
        classic_ports: listeners.iter().filter_map(ports).collect(),
        classic_check: balancer.health_check().and_then(check),
    })
}

fn ports(description: &sdk::ListenerDescription) -> Option<(u16, u16)> {
    let listener = description.listener()?;
    let port = listener.load_balancer_port.try_into().ok()?;
    let instance_port = listener.instance_port.try_into().ok()?;
    Some((port, instance_port))
}

/// The target is such as `HTTPS:6443/readyz`.
fn check(check: &sdk::HealthCheck) -> Option<HealthCheck> {
    let (protocol, rest) = check.target.split_once(':')?;
    let (port, path) = rest.split_at_checked(rest.find('/').unwrap_or(rest.len()))?;
    let timing = CheckTiming {
        interval: check.interval,
        timeout: check.timeout,
        healthy: check.healthy_threshold,
        unhealthy: check.unhealthy_threshold,
    };
    Some(HealthCheck::new(protocol, port, Some(path), timing))
}
