//! NAT gateways: one in each zone that has both a public and a private subnet.

use std::collections::BTreeMap;

use super::{ClusterIntent, Layout, PlacedSubnet, addresses};
use crate::draft::Draft;
use crate::model::*;
use crate::names::role;
use crate::value::{Cidr, Id, Ownership, StepId, Tags};
use crate::write::{Ec2Write, Milestone, NewNat};
use crate::{Area, Problem};

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &mut Layout,
) -> Result<(), Problem> {
    draft.area = Area::NatGateways;
    let seen = &draft.snapshot.inventory;
    let homes: Vec<_> = homes(layout).into_values().cloned().collect();
    let in_zone = |zone: &str| -> Vec<&NatGateway> {
        let is_there = |nat: &&NatGateway| {
            seen.subnets
                .get(&nat.subnet)
                .is_some_and(|subnet| subnet.zone == zone)
        };
        let ours = seen
            .nat_gateways
            .iter()
            .filter(|nat| nat.vpc == layout.vpc && intent.owns_within_vpc(*nat));
        ours.filter(is_there).collect()
    };
    let predecessor = |zone: &str| {
        let gateways = in_zone(zone);
        gateways
            .iter()
            .copied()
            .max_by_key(|nat| nat.created)
            .filter(|_| !gateways.iter().any(|nat| nat.phase.is_live()))
    };
    let inherited: Vec<_> = homes
        .iter()
        .filter_map(|home| predecessor(&home.zone)?.address.clone())
        .collect();

    let mut chosen = Vec::new();
    for home in &homes {
        let live = in_zone(&home.zone)
            .into_iter()
            .filter(|nat| nat.phase.is_live());
        let id = match live.min_by_key(|nat| {
            (
                !is_routed_to(seen, &nat.id),
                nat.phase != Phase::Ready,
                nat.created,
            )
        }) {
            Some(nat) => {
                intent.retag(draft, nat, &tags(intent));
                nat.id.clone()
            }
            None => create(
                draft,
                intent,
                layout,
                home,
                predecessor(&home.zone),
                &inherited,
            ),
        };
        chosen.push((home.zone.clone(), id));
    }
    for (zone, id) in chosen {
        let Some(nat) = draft.world.nat_gateways.get(&id).cloned() else {
            continue;
        };
        let unknown = || draft.doubt(format!("{} shows no address yet", draft.mention(&nat)));
        layout
            .nat_addresses
            .push(address_of(&draft.world, &nat).ok_or_else(unknown)?);
        if nat.phase == Phase::Pending {
            draft.wait(Milestone::Ready(nat.handle()), []);
        }
        layout.nats.insert(zone, id);
    }
    // A subnet that the spec has dropped stays, and so must its way to the API.
    for zone in seen
        .zones
        .iter()
        .filter_map(|zone| zone.id.known())
        .filter(|zone| !layout.nats.contains_key(*zone))
    {
        let in_use = in_zone(zone)
            .into_iter()
            .filter(|nat| nat.phase.is_live() && is_routed_to(seen, &nat.id));
        layout
            .nat_addresses
            .extend(in_use.filter_map(|nat| address_of(seen, nat)));
    }
    Ok(())
}

/// The gateways of a borrowed VPC matter only for their addresses.
pub(super) fn find_borrowed(draft: &Draft, layout: &mut Layout) {
    let zones: Vec<_> = homes(layout).into_keys().map(str::to_owned).collect();
    let public: Vec<_> = layout
        .regular_subnets(true)
        .filter(|subnet| zones.contains(&subnet.zone))
        .cloned()
        .collect();
    for subnet in public {
        for nat in draft
            .world
            .nat_gateways
            .iter()
            .filter(|nat| nat.subnet == subnet.id && nat.phase.is_live())
        {
            layout
                .nats
                .entry(subnet.zone.clone())
                .or_insert_with(|| nat.id.clone());
            layout.nat_addresses.extend(nat.ip);
        }
    }
}

/// Deletes the gateways of ours that no zone needs and no route uses.
pub(super) fn remove_surplus(draft: &mut Draft, intent: &ClusterIntent, layout: &Layout) {
    draft.area = Area::NatGateways;
    let seen = &draft.snapshot.inventory;
    let unchosen = |nat: &&NatGateway| layout.nats.values().all(|chosen| *chosen != nat.id);
    for nat in seen
        .nat_gateways
        .under(&layout.vpc)
        .filter(unchosen)
        .filter(|_| layout.ownership == Ownership::Owned)
    {
        let ours = intent.owns_within_vpc(nat);
        // Without its subnet in sight, there is no telling which zone it serves.
        let is_placed = seen.subnets.get(&nat.subnet).is_some();
        if nat.phase.is_live() && (!ours || !is_placed || is_routed_to(&draft.world, &nat.id)) {
            draft.keep(draft.mention(nat));
        } else if nat.phase.is_live() {
            let deleted = draft.delete(nat, draft.steps_in(Area::RouteTables));
            wait_until_gone(draft, nat, Some(deleted));
        } else if ours && nat.phase == Phase::Deleting && draft.gate_of(&nat.handle()).is_none() {
            wait_until_gone(draft, nat, None);
        }
    }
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
    let was_taken_over = draft
        .world
        .nat_gateways
        .iter()
        .any(|it| it.phase.is_live() && it.address == nat.address);
    if let Some(address) = nat
        .address
        .as_ref()
        .filter(|_| !was_taken_over)
        .and_then(|id| draft.world.addresses.get_mut(id))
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
    for public in layout
        .regular_subnets(true)
        .filter(|subnet| subnet.cidr.is_some())
    {
        if layout
            .subnets
            .iter()
            .any(|other| !other.public && other.zone == public.zone)
        {
            homes.entry(public.zone.as_str()).or_insert(public);
        }
    }
    homes
}

fn create(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    home: &PlacedSubnet,
    old: Option<&NatGateway>,
    inherited: &[Id<Address>],
) -> Id<NatGateway> {
    match old {
        Some(old) if old.phase == Phase::Deleting => drop(wait_until_gone(draft, old, None)),
        Some(
            old @ NatGateway {
                phase: Phase::Failed,
                failure,
                ..
            },
        ) => {
            let reason = failure.as_deref().unwrap_or("AWS gives no reason");
            draft.warn(format!(
                "{} failed and is replaced: {reason}",
                draft.mention(old)
            ));
        }
        _ => {}
    }
    // Others may have the old address on their allow lists.
    let is_free = |id: &Id<Address>| {
        draft
            .world
            .addresses
            .get(id)
            .is_some_and(|address| !address.in_use)
            && !draft
                .world
                .nat_gateways
                .iter()
                .any(|nat| nat.phase.is_live() && nat.address.as_ref() == Some(id))
    };
    let address = old.and_then(|old| old.address.clone()).filter(is_free);
    let address = address
        .unwrap_or_else(|| addresses::obtain(draft, intent, layout, role::COMMON, inherited));
    let new = NewNat {
        vpc: layout.vpc.clone(),
        zone: home.zone.clone(),
        subnet: home.id.clone(),
        address,
        replaces: old.map(|old| old.id.clone()),
        tags: tags(intent),
    };
    draft.create(
        Ec2Write::CreateNat(new),
        layout
            .internet_gateway()
            .and_then(|gateway| draft.gate_of(&Handle::new(Kind::InternetGateway, gateway))),
    )
}

fn address_of(world: &Inventory, nat: &NatGateway) -> Option<Cidr> {
    nat.ip
        .or_else(|| Some(world.addresses.get(nat.address.as_ref()?)?.ip))
}

fn is_routed_to(world: &Inventory, nat: &Id<NatGateway>) -> bool {
    let mut routes = world
        .route_tables
        .iter()
        .flat_map(|table| table.routes.values());
    routes.any(|route| matches!(&route.target, RouteTarget::Nat(target) if target == nat))
}

fn tags(intent: &ClusterIntent) -> Tags {
    intent.tags_for(&format!("{}-nat", intent.name), role::COMMON)
}
