//! Records in an AWSCluster's spec what AWS assigned, as CAPA does: other tools read it there.

use serde_json::{Value, json};
use slackwater_plan::cluster::{Layout, PlacedSubnet, RangeIntent};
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
    let Some(vpc) = world
        .vpcs
        .get(&layout.vpc)
        .filter(|vpc| !snapshot.unseen.contains(&vpc.id.handle()))
    else {
        return false;
    };
    write_vpc(
        json::slot(object, "spec.network.vpc"),
        cluster,
        &layout,
        vpc,
    );
    if layout
        .subnets
        .iter()
        .all(|subnet| subnet.id.known().is_some())
    {
        let listed = json::items(object, "spec.network.subnets");
        let entry = |(position, subnet): (usize, &PlacedSubnet)| {
            let mut entry = listed
                .get(position)
                .cloned()
                .unwrap_or_else(|| json!({"id": subnet.key}));
            write_subnet(&mut entry, subnet, world);
            entry
        };
        let subnets: Vec<_> = layout.subnets.iter().enumerate().map(entry).collect();
        json::set(object, "spec.network.subnets", subnets);
    }

    let balancers: Vec<_> = layout
        .balancers
        .iter()
        .map(|id| {
            world
                .balancers
                .get(id)
                .filter(|it| it.phase == Phase::Ready)
        })
        .collect();
    let host = json::text(object, "spec.controlPlaneEndpoint.host");
    let is_open =
        host.is_empty() || metadata::annotation(object, keys::REPLACE_BALANCER) == Some(host);
    if let Some(Some(primary)) = balancers.first().filter(|_| is_open) {
        json::set(
            object,
            "spec.controlPlaneEndpoint",
            json!({"host": primary.dns_name, "port": cluster.api_port}),
        );
    }
    status::write(object, &layout, world);
    !json::text(object, "spec.controlPlaneEndpoint.host").is_empty()
}

fn write_vpc(spec: &mut Value, cluster: &Cluster, layout: &Layout, vpc: &Vpc) {
    let network = &cluster.intent.network;
    json::set(spec, "id", vpc.id.to_string());
    // A value that the user gave stays as it was spelled, so that GitOps sees no drift.
    fill(spec, "cidrBlock", Some(vpc.cidr));
    if !vpc.tags.is_empty()
        && (layout.ownership == Ownership::Owned || network.tag_borrowed_subnets)
    {
        // The user's own entries may be owned by another field manager, which would put them back.
        vpc.tags.iter().for_each(|(key, value)| {
            *json::member(json::slot(spec, "tags"), key) = value.as_str().into()
        });
        let is_dropped = |key: &String| {
            !vpc.tags.contains_key(key) && cluster.intent.tag_record.common.contains(key)
        };
        if let Some(Value::Object(tags)) = json::get_mut(spec, "tags") {
            tags.retain(|key, _| !is_dropped(key));
        }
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
    if let Some(block) = vpc
        .ipv6
        .iter()
        .find(|block| block.cidr.is_some() && block.cidr == layout.ipv6)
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

fn write_subnet(entry: &mut Value, subnet: &PlacedSubnet, world: &Inventory) {
    let name = world.subnets.get(&subnet.id).and_then(Resource::name);
    // Without this, CAPA would rename the subnet if it took over.
    if subnet.ownership == Ownership::Owned
        && name == Some(&subnet.key)
        && json::get(entry, "tags").get(names::NAME).is_none()
    {
        json::set(entry, "tags.Name", subnet.key.as_str());
    }
    json::set(entry, "resourceID", subnet.id.to_string());
    fill(entry, "availabilityZone", Some(&subnet.zone));
    fill(entry, "cidrBlock", subnet.cidr);
    fill(entry, "ipv6CidrBlock", subnet.ipv6);
    json::set(entry, "isPublic", subnet.public);
    if subnet.ipv6.is_some() {
        json::set(entry, "isIpv6", true);
    }
    json::set_or_remove(
        entry,
        "routeTableId",
        world
            .route_table_of(&subnet.id)
            .map(|table| table.id.to_string()),
    );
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

fn fill(object: &mut Value, path: &str, value: Option<impl ToString>) {
    if let Some(value) = value.filter(|_| json::text(object, path).is_empty()) {
        json::set(object, path, value.to_string());
    }
}
