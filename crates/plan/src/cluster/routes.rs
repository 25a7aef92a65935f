//! Route tables: one for each owned subnet, with its default routes.

use std::collections::BTreeSet;

use super::{ClusterIntent, Layout, PlacedSubnet};
use crate::draft::Draft;
use crate::model::*;
use crate::names::{self, role};
use crate::value::{Cidr, Id, Ownership, StepId};
use crate::write::Ec2Write;
use crate::{Area, Problem};

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
) -> Result<(), Problem> {
    draft.area = Area::RouteTables;
    let seen = &draft.snapshot.inventory;
    let is_spare =
        |table: &&RouteTable| !table.main && table.subnets.is_empty() && intent.owns(*table);
    let mut planned = BTreeSet::new();
    for subnet in layout
        .subnets
        .iter()
        .filter(|subnet| subnet.ownership == Ownership::Owned)
    {
        let name = format!(
            "{}-rt-{}-{}",
            intent.name,
            role::of_subnet(subnet.public),
            subnet.zone
        );
        let tags = intent.cloud_tags_for(&name, role::COMMON);
        let current = seen.route_table_of(&subnet.id);
        if let Some(table) =
            current.filter(|table| !intent.owns_within_vpc(*table) || planned.contains(&table.id))
        {
            draft.keep(format!(
                "{}, which someone chose for subnet {}",
                draft.mention(table),
                subnet.key
            ));
            continue;
        }
        // A table that seems spare may serve a sibling already, if the read lags.
        let has_sibling = layout
            .subnets
            .iter()
            .filter(|it| it.public == subnet.public && it.zone == subnet.zone)
            .count()
            > 1;
        let meant_for_it =
            |table: &&RouteTable| !has_sibling && names::has(&table.tags, names::NAME, &name);
        let table = match current.or_else(|| {
            seen.route_tables
                .under(&layout.vpc)
                .filter(is_spare)
                .find(meant_for_it)
        }) {
            Some(table) => {
                intent.retag(draft, table, &tags);
                table.id.clone()
            }
            None => draft.create(
                Ec2Write::CreateRouteTable {
                    vpc: layout.vpc.clone(),
                    meant_for: subnet.id.clone(),
                    tags,
                },
                [],
            ),
        };
        let mut routed = Vec::new();
        for (destination, target) in wanted_routes(draft, layout, subnet, &table)? {
            routed.extend(ensure_route(draft, intent, &table, destination, target));
        }
        if current.is_none() {
            // A subnet in use leaves the main table only once the new one can carry its traffic.
            let after = routed.into_iter().filter(|_| subnet.id.known().is_some());
            draft.write(
                Ec2Write::AssociateRouteTable {
                    table: table.clone(),
                    subnet: subnet.id.clone(),
                },
                after,
            );
        }
        planned.insert(table);
    }
    let after = draft.steps_in(Area::RouteTables);
    for table in seen
        .route_tables
        .under(&layout.vpc)
        .filter(is_spare)
        .filter(|table| !planned.contains(&table.id))
    {
        draft.delete(table, after.clone());
    }
    Ok(())
}

fn wanted_routes(
    draft: &mut Draft,
    layout: &Layout,
    subnet: &PlacedSubnet,
    table: &Id<RouteTable>,
) -> Result<Vec<(Cidr, RouteTarget)>, Problem> {
    let gateway = |kind| {
        layout
            .gateways
            .get(&kind)
            .map(|id| RouteTarget::Gateway(kind, id.clone()))
    };
    let (ipv4, ipv6) = match (subnet.public, subnet.zone_kind) {
        (true, ZoneKind::Wavelength) => (gateway(GatewayKind::Carrier), None),
        (true, _) => (
            gateway(GatewayKind::Internet),
            gateway(GatewayKind::Internet),
        ),
        (false, ZoneKind::Availability) => (
            nat(layout.nats.get(&subnet.zone)),
            gateway(GatewayKind::EgressOnly),
        ),
        (false, _) => {
            let of_parent = subnet
                .parent_zone
                .as_ref()
                .and_then(|parent| layout.nats.get(parent));
            (nat(of_parent.or(layout.nats.values().next())), None)
        }
    };
    let destination = match subnet.cidr {
        Some(_) => Some(Cidr::ANY_V4),
        None => (!subnet.public).then_some(Cidr::NAT64),
    };
    let existing = draft
        .world
        .route_tables
        .get(table)
        .map(|table| table.routes.clone())
        .unwrap_or_default();
    if ipv4.is_none() && destination.is_some_and(|destination| !existing.contains_key(&destination))
    {
        return Err(draft.problem(format!(
            "private subnet {} has no NAT gateway to route to: add a public IPv4 subnet in {}",
            subnet.key,
            subnet.parent_zone.as_ref().unwrap_or(&subnet.zone)
        )));
    }
    let wanted: Vec<_> = destination
        .zip(ipv4)
        .into_iter()
        .chain(subnet.ipv6.and(ipv6).map(|it| (Cidr::ANY_V6, it)))
        .collect();
    for other in existing
        .keys()
        .filter(|other| wanted.iter().all(|(destination, _)| destination != *other))
    {
        draft.keep(format!("the route to {other} for subnet {}", subnet.key));
    }
    Ok(wanted)
}

fn nat(id: Option<&Id<NatGateway>>) -> Option<RouteTarget> {
    id.cloned().map(RouteTarget::Nat)
}

fn ensure_route(
    draft: &mut Draft,
    intent: &ClusterIntent,
    table: &Id<RouteTable>,
    destination: Cidr,
    target: RouteTarget,
) -> Option<StepId> {
    let found = draft.world.route_tables.get(table)?;
    let current = found.routes.get(&destination);
    if current.is_some_and(|route| route.target == target) {
        return None;
    }
    let moved_to = current.and_then(|route| match &route.target {
        // Even a dead one: going round a firewall is not ours to decide.
        RouteTarget::Other(id) => Some(id.clone()),
        RouteTarget::Nat(id) => (draft.world.nat_gateways.get(id))
            .filter(|nat| nat.phase.is_live() && !intent.owns_within_vpc(*nat))
            .map(|nat| nat.id.to_string()),
        RouteTarget::Gateway(..) => None,
    });
    let (replace, blackhole) = (
        current.is_some(),
        current.is_some_and(|route| route.blackhole),
    );
    let Some(moved_to) = moved_to else {
        return Some(draft.write(
            Ec2Write::SetRoute {
                table: table.clone(),
                destination,
                target,
                replace,
            },
            [],
        ));
    };
    let route = format!(
        "the route to {destination} through {moved_to} in {}",
        draft.mention(found)
    );
    if blackhole {
        draft.warn(format!(
            "{route} leads nowhere: delete it to get the cluster's own back"
        ));
    } else {
        draft.keep(route);
    }
    None
}
