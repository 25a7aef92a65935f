//! Elastic IPs. A free one of the cluster's is used before a new one is allocated, and what is left over is released.

use super::{AddressPool, ClusterIntent, Layout};
use crate::Area;
use crate::draft::Draft;
use crate::model::*;
use crate::names::{self, role};
use crate::value::{Id, Ownership, StepId, Tags};
use crate::write::Ec2Write;

/// An address of `role` that nothing uses, other than those in `reserved`.
pub(super) fn obtain(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    role: &str,
    reserved: &[Id<Address>],
) -> Id<Address> {
    let fits = |address: &&Address| {
        names::has(&address.tags, names::ROLE, role) && !reserved.contains(&address.id)
    };
    if let Some(address) = free(&draft.world, intent).find(fits) {
        return address.id.clone();
    }
    let pool = intent.network.address_pool.as_ref();
    let after = draft.gate_of(&layout.vpc.handle());
    allocate(draft, pool, tags(intent, role), after)
}

/// A pool that may fall back is tried like an optional permission: once it is refused, the next plan goes without.
pub(crate) fn allocate(
    draft: &mut Draft,
    pool: Option<&AddressPool>,
    tags: Tags,
    after: Option<StepId>,
) -> Id<Address> {
    let permission = |pool: &AddressPool| format!("an address from pool {}", pool.id);
    let pool = match pool {
        Some(pool) if pool.fall_back && draft.snapshot.denied.contains(&permission(pool)) => None,
        other => other,
    };
    let allocation = Ec2Write::AllocateAddress {
        pool: pool.map(|pool| pool.id.clone()),
        tags,
    };
    let step = draft.write(allocation, after);
    if let Some(pool) = pool
        && pool.fall_back
    {
        draft.amend(step, |step| step.optional = Some(permission(pool)));
    }
    step.id()
}

/// Comes last, when every part of the plan has taken the addresses it needs.
pub(super) fn release_surplus(draft: &mut Draft, intent: &ClusterIntent, layout: &Layout) {
    draft.area = Area::NatGateways;
    // In a borrowed VPC only a load balancer has addresses of ours. Any others are a namesake's, in another VPC.
    let could_be_ours = |address: &&Address| {
        let is_for_balancer =
            intent.network.address_pool.is_some() && our_role(address) == Some(role::API_ADDRESS);
        layout.ownership == Ownership::Owned || is_for_balancer
    };
    // A released address goes to a stranger, so no rule may still let it in.
    let after = [Area::NatGateways, Area::SecurityGroups]
        .map(|area| draft.steps_in(area))
        .concat();
    let surplus: Vec<_> = free(&draft.world, intent)
        .filter(could_be_ours)
        .cloned()
        .collect();
    for address in &surplus {
        draft.delete(address, after.clone());
    }
    let remaining = draft.world.addresses.clone();
    for address in remaining.iter().filter(could_be_ours) {
        if intent.owns(address)
            && let Some(role) = our_role(address)
        {
            intent.retag(draft, address, &tags(intent, role));
        }
    }
}

fn free<'a>(world: &'a Inventory, intent: &'a ClusterIntent) -> impl Iterator<Item = &'a Address> {
    world
        .addresses
        .iter()
        .filter(|address| intent.owns(*address) && our_role(address).is_some())
        .filter(|address| !address.in_use && !is_claimed(world, &address.id))
}

/// A pending gateway or load balancer does not show on its address yet.
fn is_claimed(world: &Inventory, address: &Id<Address>) -> bool {
    let by_nat = |nat: &NatGateway| {
        let exists = nat.phase.is_live() || nat.phase == Phase::Deleting;
        exists && nat.address.as_ref() == Some(address)
    };
    let by_balancer = |balancer: &LoadBalancer| balancer.addresses.values().any(|id| id == address);
    world.nat_gateways.iter().any(by_nat) || world.balancers.iter().any(by_balancer)
}

/// `None` for a machine's address, which the machine's plan manages.
fn our_role(address: &Address) -> Option<&'static str> {
    [role::COMMON, role::API_ADDRESS]
        .into_iter()
        .find(|role| names::has(&address.tags, names::ROLE, role))
}

fn tags(intent: &ClusterIntent, role: &str) -> Tags {
    intent.tags_for(&format!("{}-eip-{role}", intent.name), role)
}
