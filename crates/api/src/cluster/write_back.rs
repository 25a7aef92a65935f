//! Records in an AWSCluster's spec what AWS assigned, as CAPA does: other tools read it there.

use serde_json::{Value, json};
use slackwater_plan::cluster::{Layout, NatMode, PlacedSubnet, RangeIntent};
use slackwater_plan::model::*;
use slackwater_plan::names;
use slackwater_plan::value::{Ownership, TagRecord};

use super::{Cluster, status};
use crate::types::ZoneType;
use crate::{json, keys, metadata};

pub fn record_tags(object: &mut Value, record: &TagRecord) {
    metadata::annotate(object, keys::APPLIED_TAGS, json!(record).to_string());
}

/// Writes all that exists so far, and says whether the cluster has what machines need.
pub fn write_back(object: &mut Value, cluster: &Cluster, snapshot: &Snapshot) -> bool {
    let world = &snapshot.inventory;
    let Some(layout) = cluster.intent.layout(snapshot) else {
        return false;
    };
    // Until reads show a new VPC, it may yet turn out to be a duplicate.
    let vpc = match world.vpcs.get(&layout.vpc) {
        Some(vpc) if !snapshot.unseen.contains(&vpc.handle()) => vpc,
        _ => return false,
    };
    let vpc_spec = json::slot(object, "spec.network.vpc");
    write_vpc(vpc_spec, cluster, &layout, vpc);
    let has_gateway = world
        .gateways
        .under(&vpc.id)
        .any(|gateway| gateway.kind == GatewayKind::Internet);
    if layout.nat_mode == NatMode::None && !has_gateway {
        json::remove(vpc_spec, "internetGatewayId");
    }
    write_subnets(object, cluster, &layout, world);
    record_outgoing(object, &layout);
    write_endpoint(object, cluster, &layout, world);
    status::write(object, &layout, world, cluster.intent.eks.is_some());
    !json::text(object, "spec.controlPlaneEndpoint.host").is_empty()
}

/// An endpoint that is set stays, unless the user has asked to replace its load balancer.
fn write_endpoint(object: &mut Value, cluster: &Cluster, layout: &Layout, world: &Inventory) {
    let host = json::text(object, "spec.controlPlaneEndpoint.host");
    let (name, balancer) = if host.is_empty() {
        // Clients of a cluster that had another load balancer first know that one.
        (
            layout.endpoint_name.as_ref(),
            layout.outgoing.as_ref().or(layout.balancers.first()),
        )
    } else if cluster.intent.replaces_endpoint {
        (cluster.intent.dns_name.as_ref(), layout.balancers.first())
    } else {
        return;
    };
    let Some(balancer) = balancer.and_then(|id| world.balancers.get(id)) else {
        return;
    };
    let is_alias = |name: &String| {
        world
            .dns_records
            .iter()
            .any(|record| record.name == *name && !record.aliases.is_empty())
    };
    if balancer.phase == Phase::Ready && name.is_none_or(is_alias) {
        let endpoint =
            json!({"host": name.unwrap_or(&balancer.dns_name), "port": cluster.api_port});
        json::set(object, "spec.controlPlaneEndpoint", endpoint);
    }
}

/// The status has no place for a third load balancer, and control-plane machines must join it.
fn record_outgoing(object: &mut Value, layout: &Layout) {
    match &layout.outgoing {
        Some(id) => metadata::annotate(object, keys::OUTGOING_BALANCER, id.to_string()),
        None => metadata::remove_annotation(object, keys::OUTGOING_BALANCER),
    }
}

fn write_vpc(spec: &mut Value, cluster: &Cluster, layout: &Layout, vpc: &Vpc) {
    let network = &cluster.intent.network;
    json::set(spec, "id", vpc.id.to_string());
    fill(spec, "cidrBlock", Some(vpc.cidr));
    if layout.ownership == Ownership::Owned || network.tag_borrowed_subnets {
        mirror_tags(spec, vpc, &cluster.intent.tag_record);
    }
    let gateways = [
        (GatewayKind::Internet, "internetGatewayId"),
        (GatewayKind::Carrier, "carrierGatewayId"),
        (GatewayKind::EgressOnly, "ipv6.egressOnlyInternetGatewayId"),
    ];
    for (kind, field) in gateways {
        if let Some(id) = layout.gateways.get(&kind).and_then(|id| id.known()) {
            json::set(spec, field, id);
        }
    }
    if layout.ipv6.is_some()
        && let Some(block) = vpc.ipv6.iter().find(|block| block.cidr == layout.ipv6)
    {
        fill(spec, "ipv6.cidrBlock", block.cidr);
        fill(spec, "ipv6.poolId", block.pool.as_ref());
    }
    for (range, field) in [
        (&network.ipv4, "ipamPool.netmaskLength"),
        (&network.ipv6, "ipv6.ipamPool.netmaskLength"),
    ] {
        if let Some(RangeIntent::Ipam { length, .. }) = range {
            json::set(spec, field, *length);
        }
    }
}

/// Removes only what we set ourselves: the user's entries may have another field manager, which would put them back.
fn mirror_tags(spec: &mut Value, vpc: &Vpc, record: &TagRecord) {
    if vpc.tags.is_empty() {
        return;
    }
    let tags = json::slot(spec, "tags");
    for (key, value) in &vpc.tags {
        *json::member(tags, key) = value.as_str().into();
    }
    if let Value::Object(tags) = tags {
        tags.retain(|key, _| vpc.tags.contains_key(key) || !record.common.contains(key));
    }
}

/// The list is written only once every subnet exists.
fn write_subnets(object: &mut Value, cluster: &Cluster, layout: &Layout, world: &Inventory) {
    let is_pending = |subnet: &PlacedSubnet| subnet.id.known().is_none();
    if layout.subnets.iter().any(is_pending) {
        return;
    }
    let listed = json::items(object, "spec.network.subnets");
    let mut entries = Vec::new();
    for (position, subnet) in layout.subnets.iter().enumerate() {
        let mut entry = match listed.get(position) {
            Some(entry) => entry.clone(),
            None => json!({"id": subnet.key}),
        };
        write_subnet(&mut entry, subnet, world);
        entries.push(entry);
    }
    json::set(object, "spec.network.subnets", entries);
    if layout.ownership == Ownership::Owned && !layout.lacks_room_for_zones {
        let limit = cluster.intent.network.default_subnets.zones;
        metadata::annotate(object, keys::ZONE_LIMIT, limit.to_string());
    }
}

fn write_subnet(entry: &mut Value, subnet: &PlacedSubnet, world: &Inventory) {
    let name = world.subnets.get(&subnet.id).and_then(Resource::name);
    // Without this, CAPA would rename the subnet if it took over.
    if subnet.ownership == Ownership::Owned
        && name == Some(&subnet.key)
        && json::get(entry, "tags").get(names::NAME).is_none()
    {
        json::set(entry, "tags.Name", subnet.key.as_str());
    }
    if subnet.for_pods_only {
        *json::member(json::slot(entry, "tags"), names::ASSOCIATION) = names::FOR_PODS.into();
    }
    json::set(entry, "resourceID", subnet.id.to_string());
    fill(entry, "availabilityZone", Some(&subnet.zone));
    fill(entry, "cidrBlock", subnet.cidr);
    fill(entry, "ipv6CidrBlock", subnet.ipv6);
    json::set(entry, "isPublic", subnet.public);
    if subnet.ipv6.is_some() {
        json::set(entry, "isIpv6", true);
    }
    let table = world
        .route_table_of(&subnet.id)
        .map(|table| table.id.to_string());
    json::set_or_remove(entry, "routeTableId", table);
    let nat = world
        .nat_gateways
        .iter()
        .find(|nat| nat.subnet == subnet.id && nat.phase.is_live());
    json::set_or_remove(entry, "natGatewayId", nat.map(|nat| nat.id.to_string()));
    let zone_type = match subnet.zone_kind {
        ZoneKind::Availability => ZoneType::Availability,
        ZoneKind::Local => ZoneType::Local,
        ZoneKind::Wavelength => ZoneType::Wavelength,
    };
    json::set(entry, "zoneType", zone_type.as_str());
    fill(entry, "parentZoneName", subnet.parent_zone.as_ref());
}

/// A value that the user gave stays as it was spelled, so that GitOps sees no drift.
fn fill(object: &mut Value, path: &str, value: Option<impl ToString>) {
    if let Some(value) = value
        && json::text(object, path).is_empty()
    {
        json::set(object, path, value.to_string());
    }
}
