//! An AWSCluster's status, apart from its conditions.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use slackwater_plan::cluster::Layout;
use slackwater_plan::model::balancer_attribute::{CROSS_ZONE, IDLE_TIMEOUT};
use slackwater_plan::model::*;
use slackwater_plan::value::{Rule, Source};

use crate::types::*;
use crate::{Kind, addresses, json, schema};

const NANOSECONDS: i64 = 1_000_000_000;

pub(super) fn write(object: &mut Value, layout: &Layout, world: &Inventory) {
    let balancer = |position: usize| {
        layout
            .balancers
            .get(position)
            .and_then(|id| world.balancers.get(id))
    };
    let groups = layout
        .groups
        .iter()
        .filter_map(|(role, id)| Some((role.clone(), group(world.groups.get(id)?))));
    let network = NetworkStatus {
        security_groups: groups.collect(),
        api_server_elb: balancer(0)
            .map(|it| describe_balancer(it, world))
            .unwrap_or_default(),
        secondary: balancer(1)
            .map(|it| describe_balancer(it, world))
            .unwrap_or_default(),
        nat_addresses: layout
            .nat_addresses
            .iter()
            .filter_map(|ip| Some(ip.known()?.address().to_string()))
            .collect(),
    };
    let domain = |zone: &String| {
        let control_plane = balancer(0).is_some_and(|primary| primary.zones.contains(zone));
        (
            zone.clone(),
            FailureDomain {
                control_plane,
                ..FailureDomain::default()
            },
        )
    };
    let private = layout
        .subnets
        .iter()
        .filter(|subnet| !subnet.public && subnet.zone_kind == ZoneKind::Availability);
    let domains: BTreeMap<_, _> = private.map(|subnet| domain(&subnet.zone)).collect();

    let status = json::slot(object, "status");
    json::set(status, "networkStatus", json!(network));
    json::set(status, "failureDomains", json!(domains));
    json::set(
        status,
        "bastion",
        json!(
            layout
                .bastion
                .as_ref()
                .and_then(|id| world.instances.get(id))
                .map(|it| bastion(it, world))
        ),
    );
    schema::omit_empty(
        json::get(schema::of(Kind::Cluster), "properties.status"),
        status,
    );
}

fn bastion(instance: &Instance, world: &Inventory) -> InstanceStatus {
    let first = instance.interfaces.first();
    let details = InstanceDetails {
        instance_state: instance.state.name().into(),
        r#type: instance.instance_type.clone(),
        image_id: instance.image.clone(),
        subnet_id: instance.subnet.iter().map(ToString::to_string).collect(),
        availability_zone: instance.zone.clone(),
        ssh_key_name: instance.key_name.clone().unwrap_or_default(),
        security_group_ids: first
            .iter()
            .flat_map(|it| &it.groups)
            .map(ToString::to_string)
            .collect(),
        addresses: addresses::of(instance, world),
        private_ip: first
            .and_then(|it| it.private_ip.clone())
            .unwrap_or_default(),
        public_ip: first
            .and_then(|it| it.public_ip.clone())
            .unwrap_or_default(),
        tags: instance.tags.clone(),
        volume_ids: instance
            .volumes
            .iter()
            .map(|(_, id)| id.to_string())
            .collect(),
        ..InstanceDetails::default()
    };
    InstanceStatus {
        id: instance.id.to_string(),
        details,
    }
}

fn group(group: &SecurityGroup) -> GroupStatus {
    GroupStatus {
        id: group.id.to_string(),
        name: group.name.clone(),
        ingress_rule: group
            .ingress
            .iter()
            .filter_map(|(it, description)| rule(it, description))
            .collect(),
        tags: group.tags.clone(),
    }
}

/// The API cannot express every rule that AWS can.
fn rule(rule: &Rule, description: &str) -> Option<IngressRule> {
    let (from, to) = rule.traffic.ports().unwrap_or_default();
    let mut status = IngressRule {
        description: description.to_owned(),
        protocol: json::parse(&rule.traffic.protocol().into()).ok()?,
        from_port: from.into(),
        to_port: to.into(),
        ..IngressRule::default()
    };
    match &rule.source {
        Source::Cidr(cidr) if cidr.is_ipv6() => status.ipv6_cidr_blocks.push(cidr.to_string()),
        Source::Cidr(cidr) => status.cidr_blocks.push(cidr.to_string()),
        Source::Group(id) => status.source_security_group_ids.push(id.to_string()),
        Source::PrefixList(_) => return None,
    }
    Some(status)
}

fn describe_balancer(balancer: &LoadBalancer, world: &Inventory) -> BalancerStatus {
    let attributes = world
        .attributes_of(&balancer.handle())
        .cloned()
        .unwrap_or_default();
    let common = BalancerStatus {
        name: balancer.name.clone(),
        dns_name: balancer.dns_name.clone(),
        scheme: scheme_name(balancer.internal).into(),
        address_family: Some(if balancer.dualstack {
            AddressFamily::Dualstack
        } else {
            AddressFamily::Ipv4
        }),
        availability_zones: balancer.zones.iter().cloned().collect(),
        subnet_ids: balancer.subnets.iter().map(ToString::to_string).collect(),
        security_group_ids: balancer.groups.iter().map(ToString::to_string).collect(),
        tags: balancer.tags.clone(),
        load_balancer_type: Some(match balancer.kind {
            BalancerKind::Classic => BalancerTypeStatus::Classic,
            BalancerKind::Network => BalancerTypeStatus::Network,
            BalancerKind::Application => BalancerTypeStatus::Application,
            BalancerKind::Gateway => BalancerTypeStatus::Gateway,
        }),
        ..BalancerStatus::default()
    };
    if balancer.kind != BalancerKind::Classic {
        let mut elb_listeners: Vec<_> = world
            .listeners
            .under(&balancer.id)
            .filter_map(|it| listener(it, world))
            .collect();
        elb_listeners.sort_by_key(|listener| listener.port);
        return BalancerStatus {
            arn: balancer.id.to_string(),
            elb_attributes: attributes,
            elb_listeners,
            ..common
        };
    }
    let listener = |(&port, &instance_port): (&u16, &u16)| ClassicListener {
        protocol: "TCP".into(),
        port: port.into(),
        instance_protocol: "TCP".into(),
        instance_port: instance_port.into(),
    };
    let check = |check: &HealthCheck| ClassicCheck {
        target: check.target(),
        interval: i64::from(check.timing.interval) * NANOSECONDS,
        timeout: i64::from(check.timing.timeout) * NANOSECONDS,
        healthy_threshold: check.timing.healthy.into(),
        unhealthy_threshold: check.timing.unhealthy.into(),
    };
    let idle_seconds = attributes
        .get(IDLE_TIMEOUT)
        .and_then(|seconds| seconds.parse::<i32>().ok());
    BalancerStatus {
        attributes: ClassicAttributes {
            cross_zone_load_balancing: attributes.get(CROSS_ZONE).is_some_and(|on| on == "true"),
            idle_timeout: idle_seconds.map(|seconds| i64::from(seconds) * NANOSECONDS),
        },
        listeners: balancer.classic_ports.iter().map(listener).collect(),
        health_checks: balancer.classic_check.as_ref().map(check),
        ..common
    }
}

fn listener(listener: &Listener, world: &Inventory) -> Option<ListenerStatus> {
    let group = world.target_groups.get(listener.target_group.as_ref()?)?;
    let CheckTiming {
        interval,
        timeout,
        healthy,
        unhealthy,
    } = group.check.timing;
    let check = TargetCheckStatus {
        protocol: group.check.protocol().into(),
        port: group.check.port().into(),
        path: group.check.path().unwrap_or_default().into(),
        interval_seconds: interval.into(),
        timeout_seconds: timeout.into(),
        threshold_count: healthy.into(),
        unhealthy_threshold_count: unhealthy.into(),
    };
    let target_group = TargetGroupStatus {
        name: group.name.clone(),
        port: group.port.into(),
        protocol: json::parse(&group.protocol.as_str().into()).ok()?,
        vpc_id: group.vpc.to_string(),
        ip_type: if group.ipv6 { "ipv6" } else { "ipv4" }.into(),
        target_group_health_check: Some(check),
    };
    Some(ListenerStatus {
        protocol: listener.protocol.clone(),
        port: listener.port.into(),
        target_group,
    })
}
