//! Reads of the second API.

use std::collections::BTreeMap;

use aws_sdk_elasticloadbalancingv2::types as sdk;
use futures::future::try_join_all;
use slackwater_engine::Error;
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};

use super::{PAGE, with_tags};
use crate::call::{found, pages, send};
use crate::pacing::{ElbBucket, Pace};
use crate::{Aws, attributes_answer, parents, table};

const READ: Pace = Pace::Elb(ElbBucket::Read);

impl Aws {
    pub(crate) async fn read_balancers(&self, query: &Query) -> Result<Inventory, Error> {
        if let Query::Attributes(handle) = query {
            let attributes = found(self.balancer_attributes(handle).await)?;
            return Ok(attributes_answer(handle, attributes));
        }
        let api = READ.api("DescribeLoadBalancers");
        let request = self.elb().describe_load_balancers().page_size(PAGE);
        let all = pages!(self, api, request, load_balancers, set_marker, next_marker)?;
        with_tags(table(all, balancer), query, |arns| self.elb_tags(arns)).await
    }

    pub(crate) async fn read_target_groups(&self, query: &Query) -> Result<Inventory, Error> {
        if let Query::Attributes(handle) = query {
            let attributes = found(self.target_group_attributes(handle).await)?;
            return Ok(attributes_answer(handle, attributes));
        }
        let api = READ.api("DescribeTargetGroups");
        let request = self.elb().describe_target_groups().page_size(PAGE);
        let all = pages!(self, api, request, target_groups, set_marker, next_marker)?;
        with_tags(table(all, target_group), query, |arns| self.elb_tags(arns)).await
    }

    pub(crate) async fn read_listeners(&self, query: &Query) -> Result<Inventory, Error> {
        let calls = parents(query)?.map(|balancer| self.listeners(balancer));
        let all = try_join_all(calls).await?.into_iter().flatten();
        with_tags(table(all, listener), query, |arns| self.elb_tags(arns)).await
    }

    pub(crate) async fn read_targets(&self, query: &Query) -> Result<Inventory, Error> {
        let calls = parents(query)?.map(|registry| self.targets(registry));
        let targets: Table<_> = try_join_all(calls).await?.into_iter().flatten().collect();
        Ok(targets.into())
    }

    async fn elb_tags(&self, arns: Vec<String>) -> Result<Vec<(String, Tags)>, Error> {
        let request = self.elb().describe_tags().set_resource_arns(Some(arns));
        let reply = send!(self, READ.api("DescribeTags"), request)?;
        let descriptions = reply.tag_descriptions.unwrap_or_default();
        Ok(descriptions.into_iter().filter_map(arn_and_tags).collect())
    }

    async fn listeners(&self, balancer: &Handle) -> Result<Vec<sdk::Listener>, Error> {
        let api = READ.api("DescribeListeners");
        let request = self
            .elb()
            .describe_listeners()
            .load_balancer_arn(balancer.id.to_string())
            .page_size(PAGE);
        let listeners = pages!(self, api, request, listeners, set_marker, next_marker);
        Ok(found(listeners)?.unwrap_or_default())
    }

    async fn targets(&self, registry: &Handle) -> Result<Vec<Target>, Error> {
        if registry.kind == Kind::ClassicBalancer {
            return self.classic_targets(registry.id.typed()).await;
        }
        let group = registry.id.typed();
        let request = self
            .elb()
            .describe_target_health()
            .target_group_arn(group.to_string());
        let Some(reply) = found(send!(self, READ.api("DescribeTargetHealth"), request))? else {
            return Ok(Vec::new());
        };
        let descriptions = reply.target_health_descriptions().iter();
        Ok(descriptions
            .filter_map(|description| target(&group, description))
            .collect())
    }

    async fn balancer_attributes(&self, balancer: &Handle) -> Result<Attributes, Error> {
        let request = self
            .elb()
            .describe_load_balancer_attributes()
            .load_balancer_arn(balancer.id.to_string());
        let reply = send!(self, READ.api("DescribeLoadBalancerAttributes"), request)?;
        let attributes = reply.attributes.into_iter().flatten();
        Ok(attributes
            .filter_map(|attribute| attribute.key.zip(attribute.value))
            .collect())
    }

    async fn target_group_attributes(&self, group: &Handle) -> Result<Attributes, Error> {
        let request = self
            .elb()
            .describe_target_group_attributes()
            .target_group_arn(group.id.to_string());
        let reply = send!(self, READ.api("DescribeTargetGroupAttributes"), request)?;
        let attributes = reply.attributes.into_iter().flatten();
        Ok(attributes
            .filter_map(|attribute| attribute.key.zip(attribute.value))
            .collect())
    }
}

fn arn_and_tags(description: sdk::TagDescription) -> Option<(String, Tags)> {
    let tags = description
        .tags
        .into_iter()
        .flatten()
        .filter_map(|tag| Some((tag.key?, tag.value.unwrap_or_default())));
    Some((description.resource_arn?, tags.collect()))
}

fn target(group: &Id<TargetGroup>, description: &sdk::TargetHealthDescription) -> Option<Target> {
    let instance = Id::new(description.target()?.id()?);
    let reason = description
        .target_health()
        .and_then(|health| health.reason());
    let draining = reason == Some(&sdk::TargetHealthReasonEnum::DeregistrationInProgress);
    let state = description
        .target_health()
        .and_then(|health| health.state());
    let health = match state.map_or("", |state| state.as_str()) {
        "healthy" => TargetHealth::Healthy,
        "unhealthy" | "unhealthy.draining" => TargetHealth::Unhealthy(
            reason
                .map_or("no reason given", |reason| reason.as_str())
                .into(),
        ),
        _ => TargetHealth::Unknown,
    };
    Some(Target {
        health,
        ..Target::new(Registry::TargetGroup(group.clone()), instance, draining)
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
            .is_some_and(|address_type| *address_type != sdk::IpAddressType::Ipv4),
        phase: match balancer.state().and_then(|state| state.code()) {
            Some(
                sdk::LoadBalancerStateEnum::Active | sdk::LoadBalancerStateEnum::ActiveImpaired,
            ) => Phase::Ready,
            Some(sdk::LoadBalancerStateEnum::Failed) => Phase::Failed,
            _ => Phase::Pending,
        },
        failure: balancer.state().and_then(|state| state.reason.clone()),
        dns_name: balancer.dns_name().unwrap_or_default().to_owned(),
        dns_zone: balancer.canonical_hosted_zone_id.clone(),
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
