//! NAT gateways: one in each zone that has both a public and a private subnet, or one for all zones, or none.

use std::collections::BTreeMap;

use super::{ClusterIntent, Layout, NatMode, PlacedSubnet, addresses, gateways, revokes};
use crate::draft::Draft;
use crate::model::*;
use crate::names::role;
use crate::ownership::{Owned, Owner};
use crate::value::{Id, Ownership, StepId, Tags};
use crate::write::{Ec2Write, Milestone, NewNat};
use crate::{Area, Problem};

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &mut Layout,
) -> Result<(), Problem> {
    draft.area = Area::NatGateways;
    layout.nat_mode = intent.network.nat;
    for (zone, id) in ensure_gateways(draft, intent, layout) {
        let Some(nat) = draft.world.nat_gateways.get(&id).cloned() else {
            continue;
        };
        let Some(address) = draft.world.address_of(&nat) else {
            return Err(draft.doubt(format!("{} shows no address yet", nat.mention())));
        };
        if nat.phase == Phase::Pending {
            draft.wait(Milestone::Ready(nat.handle()), []);
        }
        layout.nat_addresses.push(address);
        layout.nats.insert(zone, id);
    }
    add_addresses_still_in_use(&draft.snapshot.inventory, draft.owner, layout);
    Ok(())
}

/// Finds or makes the gateway of each zone that needs one.
fn ensure_gateways(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
) -> BTreeMap<String, Id<NatGateway>> {
    let seen = &draft.snapshot.inventory;
    let owner = draft.owner;
    let homes = match intent.network.nat {
        NatMode::PerZone => homes(layout),
        NatMode::Single => sole_home(seen, owner, layout).into_iter().collect(),
        NatMode::None => BTreeMap::new(),
    };
    // A new gateway must not take the address that another zone's is about to inherit.
    let inherited: Vec<_> = homes
        .keys()
        .filter_map(|zone| predecessor(&ours_in(seen, owner, zone))?.address.clone())
        .collect();

    let mut chosen = BTreeMap::new();
    for (zone, home) in homes {
        let gateways = ours_in(seen, owner, zone);
        let id = match best_live(seen, &gateways) {
            Some(nat) => {
                intent.retag(draft, nat, &tags(owner, intent));
                nat.id.clone()
            }
            None => create(
                draft,
                intent,
                layout,
                home,
                predecessor(&gateways),
                &inherited,
            ),
        };
        chosen.insert(zone.to_owned(), id);
    }
    chosen
}

/// The cluster's gateways in a zone, live or not.
fn ours_in<'a>(seen: &'a Inventory, owner: &Owner, zone: &str) -> Vec<Owned<'a, NatGateway>> {
    let is_in_zone = |nat: &&NatGateway| {
        let subnet = seen.subnets.get(&nat.subnet);
        subnet.is_some_and(|subnet| subnet.zone == zone)
    };
    seen.nat_gateways
        .iter()
        .filter(is_in_zone)
        .filter_map(|nat| owner.owned(nat))
        .collect()
}

/// Prefers one that routes use, then one that is ready, then the oldest.
fn best_live<'a>(
    seen: &Inventory,
    gateways: &[Owned<'a, NatGateway>],
) -> Option<Owned<'a, NatGateway>> {
    let live = gateways.iter().copied().filter(|nat| nat.phase.is_live());
    live.min_by_key(|nat| {
        let is_unused = !seen.is_routed_to(&nat.id);
        (is_unused, nat.phase != Phase::Ready, nat.created)
    })
}

/// The gateway that a new one replaces: the newest in a zone where none is live.
fn predecessor<'a>(gateways: &'a [Owned<NatGateway>]) -> Option<&'a NatGateway> {
    if gateways.iter().any(|nat| nat.phase.is_live()) {
        return None;
    }
    gateways
        .iter()
        .map(|nat| &**nat)
        .max_by_key(|nat| nat.created)
}

/// Machines leave through a gateway that no zone needs until its routes have moved, and for good in a subnet that the
/// spec has dropped.
fn add_addresses_still_in_use(seen: &Inventory, owner: &Owner, layout: &mut Layout) {
    for zone in seen.zones.iter().filter_map(|zone| zone.id.known()) {
        for nat in ours_in(seen, owner, zone) {
            let is_chosen = layout.nats.get(zone) == Some(&nat.id);
            if !is_chosen && nat.phase.is_live() && seen.is_routed_to(&nat.id) {
                layout.nat_addresses.extend(seen.address_of(&nat));
            }
        }
    }
}

/// The gateways of a borrowed VPC matter only for their addresses.
pub(super) fn find_borrowed(draft: &Draft, layout: &mut Layout) {
    let homes = homes(layout);
    let candidates: Vec<_> = layout
        .regular_subnets(true)
        .filter(|subnet| homes.contains_key(subnet.zone.as_str()))
        .cloned()
        .collect();
    for subnet in candidates {
        for nat in draft.world.nat_gateways.iter() {
            if nat.subnet == subnet.id && nat.phase.is_live() {
                let zone = subnet.zone.clone();
                layout.nats.entry(zone).or_insert(nat.id.clone());
                layout.nat_addresses.extend(nat.ip);
            }
        }
    }
}

/// Deletes the gateways of ours that no zone needs and no route uses.
pub(super) fn remove_surplus(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &mut Layout,
) -> Result<(), Problem> {
    draft.area = Area::NatGateways;
    if layout.ownership != Ownership::Owned {
        return Ok(());
    }
    let seen = &draft.snapshot.inventory;
    for nat in seen.nat_gateways.under(&layout.vpc) {
        if layout.nats.values().any(|chosen| *chosen == nat.id) {
            continue;
        }
        let owned = draft.owner.owned(nat);
        if !nat.phase.is_live() {
            let is_awaited = draft.gate_of(&nat.handle()).is_some();
            if owned.is_some() && nat.phase == Phase::Deleting && !is_awaited {
                wait_until_gone(draft, nat, None);
            }
            continue;
        }
        // Without its subnet in sight, there is no telling which zone it serves.
        let is_zone_known = seen.subnets.get(&nat.subnet).is_some();
        if let Some(owned) = owned
            && is_zone_known
            && !draft.world.is_routed_to(&nat.id)
        {
            let deletion = draft.delete(owned, draft.steps_in(Area::RouteTables));
            wait_until_gone(draft, nat, Some(deletion));
            // A duplicate that has yet to fail names the address of the gateway that stays.
            if nat
                .address
                .as_ref()
                .is_none_or(|id| !is_held(&draft.world, id))
            {
                revokes::withdraw_nat_address(draft, intent, layout, seen.address_of(nat))?;
            }
        } else if owned.is_some() && is_zone_known {
            let handle = nat.handle();
            let tables = draft.world.tables_routing_to(&handle);
            let tables: Vec<_> = tables.map(Resource::mention).collect();
            draft.keep_in_use(nat, &tables);
        } else {
            draft.keep(nat.mention());
        }
    }
    Ok(())
}

/// Afterwards its address is free.
pub(super) fn wait_until_gone(
    draft: &mut Draft,
    nat: &NatGateway,
    after: Option<StepId>,
) -> StepId {
    let gone = draft.wait(Milestone::Gone(nat.handle()), after);
    if let Some(nat) = draft.world.nat_gateways.get_mut(&nat.id) {
        nat.phase = Phase::Deleted;
    }
    if let Some(id) = &nat.address
        && !is_held(&draft.world, id)
        && let Some(address) = draft.world.addresses.get_mut(id)
    {
        address.in_use = false;
        let address = address.handle();
        draft.gate(address, gone);
    }
    gone
}

/// For each zone that needs a gateway, the subnet to put it in.
fn homes(layout: &Layout) -> BTreeMap<&str, &PlacedSubnet> {
    let mut homes = BTreeMap::new();
    for public in layout.regular_subnets(true) {
        let is_served = |other: &PlacedSubnet| !other.public && other.zone == public.zone;
        if public.cidr.is_some() && layout.subnets.iter().any(is_served) {
            homes.entry(public.zone.as_str()).or_insert(public);
        }
    }
    homes
}

/// The zone and subnet of the one gateway for all zones. The choice does not depend on routes, so it stays the same
/// while they move.
fn sole_home<'a>(
    seen: &Inventory,
    owner: &Owner,
    layout: &'a Layout,
) -> Option<(&'a str, &'a PlacedSubnet)> {
    if layout.subnets.iter().all(|subnet| subnet.public) {
        return None;
    }
    let rank = |home: &&PlacedSubnet| {
        let gateways = ours_in(seen, owner, &home.zone);
        let live = gateways.iter().filter(|nat| nat.phase.is_live());
        let oldest_live = live.map(|nat| nat.created).min();
        // A replacement gets the address of the gateway that routes still name.
        let has_lost_its_gateway = gateways.iter().any(|nat| seen.is_routed_to(&nat.id));
        (oldest_live.is_none(), oldest_live, !has_lost_its_gateway)
    };
    let candidates = layout
        .regular_subnets(true)
        .filter(|subnet| subnet.cidr.is_some());
    let home = candidates.min_by_key(rank)?;
    Some((&home.zone, home))
}

fn create(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    home: &PlacedSubnet,
    predecessor: Option<&NatGateway>,
    inherited: &[Id<Address>],
) -> Id<NatGateway> {
    if let Some(old) = predecessor {
        if old.phase == Phase::Deleting {
            wait_until_gone(draft, old, None);
        } else if old.phase == Phase::Failed {
            let mention = old.mention();
            let reason = old.failure.as_deref().unwrap_or("AWS gives no reason");
            draft.warn(format!("{mention} failed and is replaced: {reason}"));
        }
    }
    // Others may have the old address on their allow lists.
    let address = match predecessor.and_then(|old| old.address.as_ref()) {
        Some(old) if is_free(&draft.world, old) && draft.owner.owned(&old.handle()).is_some() => {
            old.clone()
        }
        _ => addresses::obtain(draft, intent, layout, role::COMMON, inherited),
    };
    let new = NewNat {
        vpc: layout.vpc.clone(),
        zone: home.zone.clone(),
        subnet: home.id.clone(),
        address,
        replaces: predecessor.map(|old| old.id.clone()),
        tags: tags(draft.owner, intent),
    };
    let after = gateways::internet_attachment(draft, layout);
    draft.create(Ec2Write::CreateNat(new), after).id()
}

fn is_free(world: &Inventory, id: &Id<Address>) -> bool {
    let address = world.addresses.get(id);
    address.is_some_and(|address| !address.in_use) && !is_held(world, id)
}

/// Whether a live gateway has the address.
fn is_held(world: &Inventory, address: &Id<Address>) -> bool {
    let holds = |nat: &NatGateway| nat.phase.is_live() && nat.address.as_ref() == Some(address);
    world.nat_gateways.iter().any(holds)
}

fn tags(owner: &Owner, intent: &ClusterIntent) -> Tags {
    intent.tags_for(owner, &format!("{}-nat", intent.name), role::COMMON)
}
