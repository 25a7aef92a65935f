//! Route tables: one for each owned subnet, with its default routes.

use std::collections::BTreeSet;

use super::route_moves::RouteMove;
use super::{ClusterIntent, Layout, NatMode, PlacedSubnet};
use crate::draft::Draft;
use crate::model::*;
use crate::names::{self, role};
use crate::ownership::{Owned, Owner};
use crate::value::{Cidr, Id, Ownership, StepId};
use crate::write::Ec2Write;
use crate::{Area, Problem};

/// Returns the changes to routes that carry traffic, which must wait for more than their targets.
pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
) -> Result<Vec<RouteMove>, Problem> {
    draft.area = Area::RouteTables;
    let seen = &draft.snapshot.inventory;
    let mut planned = BTreeSet::new();
    let mut moves = Vec::new();
    for subnet in &layout.subnets {
        if subnet.ownership != Ownership::Owned {
            continue;
        }
        let current = seen.route_table_of(&subnet.id);
        if let Some(table) = current
            && (draft.owner.owned(table).is_none() || planned.contains(&table.id))
        {
            let table = table.mention();
            let key = &subnet.key;
            draft.keep(format!("{table}, which someone chose for subnet {key}"));
            continue;
        }
        let table = ensure_table(draft, intent, layout, subnet, current);
        let handle = table.handle();
        let Some(proof) = draft.owner.owned(&handle) else {
            continue;
        };
        let mut routed = Vec::new();
        for (destination, target) in wanted_routes(draft, layout, subnet, &table)? {
            let route_move = RouteMove {
                table: table.clone(),
                destination,
                target,
            };
            if route_move.leaves_our_gateway(draft) {
                moves.push(route_move);
            } else if let Some(target) = route_move.target {
                routed.extend(ensure_route(draft, proof, &table, destination, target));
            }
        }
        if current.is_none() {
            associate(draft, proof, &table, subnet, routed);
        }
        planned.insert(table);
    }

    let after = draft.steps_in(Area::RouteTables);
    for table in spare_tables(seen, draft.owner) {
        if !planned.contains(&table.id) {
            draft.delete(table, after.clone());
        }
    }
    Ok(moves)
}

fn spare_tables<'a>(
    seen: &'a Inventory,
    owner: &Owner,
) -> impl Iterator<Item = Owned<'a, RouteTable>> {
    seen.route_tables
        .iter()
        .filter(|table| !table.main && table.subnets.is_empty())
        .filter_map(|table| owner.owned(table))
}

/// The subnet's `current` table, else a spare one that was made for it, else a new one.
fn ensure_table(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    subnet: &PlacedSubnet,
    current: Option<&RouteTable>,
) -> Id<RouteTable> {
    let side = role::of_subnet(subnet.public);
    let name = format!("{}-rt-{side}-{}", intent.name, subnet.zone);
    let tags = intent.cloud_tags_for(draft.owner, &name, role::COMMON);
    // Such subnets have tables of one name. If the read lags, one that seems spare may serve a sibling already.
    let is_alike =
        |other: &&PlacedSubnet| other.public == subnet.public && other.zone == subnet.zone;
    let has_sibling = layout.subnets.iter().filter(is_alike).count() > 1;
    let existing = if current.is_some() || has_sibling {
        current.and_then(|table| draft.owner.owned(table))
    } else {
        let mut spare = spare_tables(&draft.snapshot.inventory, draft.owner);
        spare.find(|table| names::has(&table.tags, names::NAME, &name))
    };
    if let Some(table) = existing {
        intent.retag(draft, table, &tags);
        return table.id.clone();
    }
    let create = Ec2Write::CreateRouteTable {
        vpc: layout.vpc.clone(),
        meant_for: subnet.id.clone(),
        tags,
    };
    // It is associated only once it has its route. Made long before, it would be made again by every new plan.
    let nat_ready = match ipv4_target(layout, subnet) {
        Some(RouteTarget::Nat(nat)) if has_sibling && subnet.id.known().is_some() => {
            draft.gate_of(&nat.handle())
        }
        _ => None,
    };
    draft.create(create, nat_ready).id()
}

/// A subnet in use leaves the main table only once the new one can carry its traffic.
fn associate(
    draft: &mut Draft,
    proof: Owned<Handle>,
    table: &Id<RouteTable>,
    subnet: &PlacedSubnet,
    routed: Vec<StepId>,
) {
    let may_be_in_use = subnet.id.known().is_some();
    let after = if may_be_in_use { routed } else { Vec::new() };
    let associate = Ec2Write::AssociateRouteTable {
        table: table.clone(),
        subnet: subnet.id.clone(),
    };
    draft.write(proof, associate, after);
}

/// A destination without a target is to have no route. Also reports the table's other routes as kept.
fn wanted_routes(
    draft: &mut Draft,
    layout: &Layout,
    subnet: &PlacedSubnet,
    table: &Id<RouteTable>,
) -> Result<Vec<(Cidr, Option<RouteTarget>)>, Problem> {
    let existing: Vec<Cidr> = match draft.world.route_tables.get(table) {
        Some(table) => table.routes.keys().copied().collect(),
        None => Vec::new(),
    };
    let mut wanted = Vec::new();
    if let Some(destination) = ipv4_destination(subnet) {
        if let Some(target) = ipv4_target(layout, subnet) {
            wanted.push((destination, Some(target)));
        } else if layout.nat_mode == NatMode::None {
            if RouteMove::removal(table, destination).leaves_our_gateway(draft) {
                wanted.push((destination, None));
            }
        } else if !existing.contains(&destination) {
            return Err(draft.problem(format!(
                "private subnet {} has no NAT gateway to route to: add a public IPv4 subnet in {}",
                subnet.key,
                subnet.parent_zone.as_ref().unwrap_or(&subnet.zone)
            )));
        }
    }
    if subnet.ipv6.is_some()
        && let Some(target) = ipv6_target(layout, subnet)
    {
        wanted.push((Cidr::ANY_V6, Some(target)));
    }
    for other in existing {
        if wanted.iter().all(|(destination, _)| *destination != other) {
            draft.keep(format!("the route to {other} for subnet {}", subnet.key));
        }
    }
    Ok(wanted)
}

/// How the subnet addresses the IPv4 internet. A private IPv6-only one does so through NAT64.
fn ipv4_destination(subnet: &PlacedSubnet) -> Option<Cidr> {
    match subnet.cidr {
        Some(_) => Some(Cidr::ANY_V4),
        None if subnet.public => None,
        None => Some(Cidr::NAT64),
    }
}

fn ipv4_target(layout: &Layout, subnet: &PlacedSubnet) -> Option<RouteTarget> {
    let nat = match (subnet.public, subnet.zone_kind) {
        (true, ZoneKind::Wavelength) => return gateway(layout, GatewayKind::Carrier),
        (true, _) => return gateway(layout, GatewayKind::Internet),
        (false, _) if layout.nat_mode == NatMode::Single => layout.nats.values().next(),
        (false, ZoneKind::Availability) => layout.nats.get(&subnet.zone),
        // An edge zone has no NAT gateway. It uses its parent zone's, or else any.
        (false, _) => {
            let parent = subnet.parent_zone.as_ref();
            let of_parent = parent.and_then(|zone| layout.nats.get(zone));
            of_parent.or(layout.nats.values().next())
        }
    };
    nat.cloned().map(RouteTarget::Nat)
}

fn ipv6_target(layout: &Layout, subnet: &PlacedSubnet) -> Option<RouteTarget> {
    match (subnet.public, subnet.zone_kind) {
        (true, ZoneKind::Wavelength) => None,
        (true, _) => gateway(layout, GatewayKind::Internet),
        (false, ZoneKind::Availability) => gateway(layout, GatewayKind::EgressOnly),
        (false, _) => None,
    }
}

fn gateway(layout: &Layout, kind: GatewayKind) -> Option<RouteTarget> {
    let id = layout.gateways.get(&kind)?;
    Some(RouteTarget::Gateway(kind, id.clone()))
}

/// Returns the step that sets the route, if one is needed.
fn ensure_route(
    draft: &mut Draft,
    proof: Owned<Handle>,
    table: &Id<RouteTable>,
    destination: Cidr,
    target: RouteTarget,
) -> Option<StepId> {
    let found = draft.world.route_tables.get(table)?;
    let current = found.routes.get(&destination);
    if let Some(current) = current {
        if current.target == target {
            return None;
        }
        if let Some(foreign) = foreign_target(&draft.world, draft.owner, &current.target) {
            let table = found.mention();
            let route = format!("the route to {destination} through {foreign} in {table}");
            if current.blackhole {
                draft.warn(format!(
                    "{route} leads nowhere: delete it to get the cluster's own back"
                ));
            } else {
                draft.keep(route);
            }
            return None;
        }
    }
    let set_route = Ec2Write::SetRoute {
        table: table.clone(),
        destination,
        target,
        replace: current.is_some(),
    };
    Some(draft.write(proof, set_route, []))
}

/// The target's ID, if someone has moved the route to a gateway or firewall of their own.
fn foreign_target(world: &Inventory, owner: &Owner, target: &RouteTarget) -> Option<String> {
    match target {
        // Even a dead one: going round a firewall is not ours to decide.
        RouteTarget::Other(id) => Some(id.clone()),
        RouteTarget::Nat(id) => {
            let nat = world.nat_gateways.get(id)?;
            (nat.phase.is_live() && owner.owned(nat).is_none()).then(|| id.to_string())
        }
        RouteTarget::Gateway(..) => None,
    }
}
