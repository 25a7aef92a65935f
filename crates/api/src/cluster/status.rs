//! An AWSCluster's status, apart from its conditions.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use slackwater_plan::cluster::Layout;
use slackwater_plan::model::balancer_attribute::{CROSS_ZONE, IDLE_TIMEOUT};
use slackwater_plan::model::*;
use slackwater_plan::names::role::VPC_ENDPOINTS;
use slackwater_plan::value::{Id, Rule, Source};

use crate::types::*;
use crate::{ObjectKind, addresses, json, schema};

pub(super) fn write(object: &mut Value, layout: &Layout, world: &Inventory, is_eks: bool) {
    let domains = failure_domains(layout, world, is_eks);
    let instance = layout
        .bastion
        .as_ref()
        .and_then(|id| world.instances.get(id));
    let bastion = instance.map(|instance| bastion(instance, world));

    let mut network = json!(network(layout, world));
    keep_unseen_groups(&mut network, object, layout);

    let status = json::slot(object, "status");
    json::set(status, "networkStatus", network);
    json::set(status, "failureDomains", json!(domains));
    json::set(status, "bastion", json!(bastion));
    let kind = if is_eks {
        ObjectKind::ControlPlane
    } else {
        ObjectKind::Cluster
    };
    let schema = json::get(schema::of(kind), "properties.status");
    schema::omit_empty(schema, status);
}

/// A lagging read may miss a group. Machines and pools would take its absence for an edit, and leave it.
fn keep_unseen_groups(network: &mut Value, object: &Value, layout: &Layout) {
    let recorded = json::get(object, "status.networkStatus.securityGroups");
    for role in layout.groups.keys() {
        if let Some(earlier) = recorded.get(role) {
            let group = json::member(json::slot(network, "securityGroups"), role);
            if group.is_null() {
                *group = earlier.clone();
            }
        }
    }
}

fn network(layout: &Layout, world: &Inventory) -> NetworkStatus {
    let describe = |id: Option<&Id<LoadBalancer>>| match id.and_then(|id| world.balancers.get(id)) {
        Some(found) => balancer(found, world),
        None => BalancerStatus::default(),
    };
    let mut security_groups = BTreeMap::new();
    // CAPA would stop at a role that it does not know.
    for (role, id) in layout
        .groups
        .iter()
        .filter(|(role, _)| *role != VPC_ENDPOINTS)
    {
        if let Some(found) = world.groups.get(id) {
            security_groups.insert(role.clone(), group(found));
        }
    }
    let nat_addresses = layout.nat_addresses.iter().filter_map(|ip| ip.known());
    NetworkStatus {
        security_groups,
        api_server_elb: describe(layout.balancers.first()),
        secondary: describe(layout.balancers.get(1)),
        nat_addresses: nat_addresses.map(|ip| ip.address().to_string()).collect(),
    }
}

/// Each regular zone that has a private subnet. The shape that the CRD asks for is given as the status is saved.
fn failure_domains(layout: &Layout, world: &Inventory, is_eks: bool) -> BTreeMap<String, Value> {
    let primary = layout
        .balancers
        .first()
        .and_then(|id| world.balancers.get(id));
    let mut domains = BTreeMap::new();
    for subnet in &layout.subnets {
        if !subnet.public && subnet.zone_kind == ZoneKind::Availability {
            let is_covered =
                is_eks || primary.is_some_and(|primary| primary.zones.contains(&subnet.zone));
            let domain = if is_covered {
                json!({"controlPlane": true})
            } else {
                json!({})
            };
            domains.insert(subnet.zone.clone(), domain);
        }
    }
    domains
}

fn bastion(instance: &Instance, world: &Inventory) -> InstanceStatus {
    let volumes = instance.volumes.iter();
    let mut details = InstanceDetails {
        instance_state: instance.state.name().into(),
        r#type: instance.instance_type.clone(),
        image_id: instance.image.clone(),
        subnet_id: instance
            .subnet
            .as_ref()
            .map(Id::to_string)
            .unwrap_or_default(),
        availability_zone: instance.zone.clone(),
        ssh_key_name: instance.key_name.clone().unwrap_or_default(),
        addresses: addresses::of(instance, world),
        tags: instance.tags.clone(),
        volume_ids: volumes.map(|(_, id)| id.to_string()).collect(),
        ..InstanceDetails::default()
    };
    if let Some(primary) = instance.interfaces.first() {
        details.security_group_ids = primary.groups.iter().map(Id::to_string).collect();
        details.private_ip = primary.private_ip.clone().unwrap_or_default();
        details.public_ip = primary.public_ip.clone().unwrap_or_default();
    }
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
            .filter_map(|(rule, description)| ingress_rule(rule, description))
            .collect(),
        tags: group.tags.clone(),
    }
}

/// The API cannot express every rule that AWS can.
fn ingress_rule(rule: &Rule, description: &str) -> Option<IngressRule> {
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

fn balancer(balancer: &LoadBalancer, world: &Inventory) -> BalancerStatus {
    let address_family = if balancer.dualstack {
        AddressFamily::Dualstack
    } else {
        AddressFamily::Ipv4
    };
    let balancer_type = match balancer.kind {
        BalancerKind::Classic => BalancerTypeStatus::Classic,
        BalancerKind::Network => BalancerTypeStatus::Network,
        BalancerKind::Application => BalancerTypeStatus::Application,
        BalancerKind::Gateway => BalancerTypeStatus::Gateway,
    };
    let mut status = BalancerStatus {
        name: balancer.name.clone(),
        dns_name: balancer.dns_name.clone(),
        scheme: scheme_name(balancer.internal).into(),
        address_family: Some(address_family),
        availability_zones: balancer.zones.iter().cloned().collect(),
        subnet_ids: balancer.subnets.iter().map(Id::to_string).collect(),
        security_group_ids: balancer.groups.iter().map(Id::to_string).collect(),
        tags: balancer.tags.clone(),
        load_balancer_type: Some(balancer_type),
        ..BalancerStatus::default()
    };
    let attributes = world.attributes_of(&balancer.handle());
    let attributes = attributes.cloned().unwrap_or_default();
    if balancer.kind == BalancerKind::Classic {
        status.attributes = classic_attributes(&attributes);
        status.listeners = classic_listeners(balancer);
        status.health_checks = balancer.classic_check.as_ref().map(classic_check);
    } else {
        status.arn = balancer.id.to_string();
        status.elb_attributes = attributes;
        status.elb_listeners = listeners(balancer, world);
    }
    status
}

fn classic_attributes(attributes: &Attributes) -> ClassicAttributes {
    let idle_seconds = attributes
        .get(IDLE_TIMEOUT)
        .and_then(|seconds| seconds.parse().ok());
    ClassicAttributes {
        cross_zone_load_balancing: attributes.get(CROSS_ZONE).is_some_and(|on| on == "true"),
        idle_timeout: idle_seconds.map(nanoseconds),
    }
}

fn classic_listeners(balancer: &LoadBalancer) -> Vec<ClassicListener> {
    let listener = |(&port, &instance_port): (&u16, &u16)| ClassicListener {
        protocol: "TCP".into(),
        port: port.into(),
        instance_protocol: "TCP".into(),
        instance_port: instance_port.into(),
    };
    balancer.classic_ports.iter().map(listener).collect()
}

fn classic_check(check: &HealthCheck) -> ClassicCheck {
    ClassicCheck {
        target: check.target(),
        interval: nanoseconds(check.timing.interval),
        timeout: nanoseconds(check.timing.timeout),
        healthy_threshold: check.timing.healthy.into(),
        unhealthy_threshold: check.timing.unhealthy.into(),
    }
}

/// The unit of Go's `time.Duration`.
fn nanoseconds(seconds: i32) -> i64 {
    i64::from(seconds) * 1_000_000_000
}

fn listeners(balancer: &LoadBalancer, world: &Inventory) -> Vec<ListenerStatus> {
    let found = world.listeners.under(&balancer.id);
    let mut listeners: Vec<_> = found.filter_map(|found| listener(found, world)).collect();
    listeners.sort_by_key(|listener| listener.port);
    listeners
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
