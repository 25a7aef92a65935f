//! The way from one load balancer in front of the API to another, or from one zone to another: both serve the same machines, and clients are sent
//! to the new one only once it is known to work.

use std::collections::BTreeSet;

use super::balancer_lookup::is_named_by;
use super::{BalancerIntent, ClusterIntent, Layout, reads, subnets};
use crate::Area;
use crate::draft::Draft;
use crate::model::*;
use crate::names::{self, role};
use crate::value::{Id, StepId};
use crate::write::{Milestone, Write};

pub(super) fn reads(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = reads_of_members(intent, seen);
    let listed = &intent.network.subnets;
    let is_dropped = |balancer: &LoadBalancer, id| {
        let mut found = listed
            .iter()
            .filter_map(|wanted| subnets::find(seen, &balancer.vpc, wanted));
        !listed.is_empty() && found.all(|subnet| subnet.id != id)
    };
    let mut ours = seen
        .balancers
        .iter()
        .filter(|balancer| reads::may_be_ours(intent, *balancer));
    let picks_subnets = intent
        .balancers
        .iter()
        .any(|wanted| wanted.subnets.is_empty());
    if picks_subnets
        && ours.any(|balancer| {
            balancer
                .subnets
                .iter()
                .any(|id| is_dropped(balancer, id.clone()))
        })
    {
        queries.push(Query::list(
            Kind::Instance,
            [Key::Owner(intent.name.clone())],
        ));
    }
    queries
}

/// While the primary has a predecessor: who is behind either.
fn reads_of_members(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let beside_primary: Vec<_> = seen
        .balancers
        .iter()
        .filter(|balancer| {
            reads::may_be_ours(intent, *balancer) && has_primarys_place(intent, balancer)
        })
        .collect();
    if beside_primary
        .iter()
        .all(|balancer| is_in_spec(intent, balancer))
    {
        return Vec::new();
    }
    let mut queries = Vec::new();
    for registry in beside_primary
        .iter()
        .flat_map(|balancer| seen.api_registries(balancer))
    {
        queries.push(Query::list(Kind::Target, [Key::Parent(registry.handle())]));
    }
    queries.extend(
        seen.targets
            .iter()
            .map(|target| Query::one(&target.instance.handle())),
    );
    queries
}

/// A cluster has one of each scheme.
pub(super) fn has_primarys_place(intent: &ClusterIntent, balancer: &LoadBalancer) -> bool {
    intent
        .balancers
        .first()
        .is_some_and(|primary| primary.internal == balancer.internal)
}

fn is_in_spec(intent: &ClusterIntent, balancer: &LoadBalancer) -> bool {
    intent
        .balancers
        .iter()
        .any(|wanted| is_named_by(wanted, balancer))
}

/// Whether clients may have reached the API by now.
pub(super) fn is_in_service(draft: &Draft) -> bool {
    let seen = &draft.snapshot.inventory;
    let serves = |balancer: &LoadBalancer| {
        balancer.phase == Phase::Ready && draft.owner.borrowed(balancer).is_some()
    };
    seen.balancers.iter().any(serves)
        || seen
            .eks_clusters
            .iter()
            .any(|cluster| cluster.serving().is_some())
}

/// The classic load balancer of a primary that is now an NLB, or that NLB if the spec has gone back. Once the endpoint
/// is the primary's own name, it is no more than dropped.
pub(super) fn outgoing<'a>(draft: &Draft<'a>, intent: &ClusterIntent) -> Option<&'a LoadBalancer> {
    let balancers = &draft.snapshot.inventory.balancers;
    let primary = intent.balancers.first()?;
    let other_kind = match primary.kind {
        BalancerKind::Network => BalancerKind::Classic,
        BalancerKind::Classic => BalancerKind::Network,
        BalancerKind::Application | BalancerKind::Gateway => return None,
    };
    let is_sole_endpoint = |balancer: &LoadBalancer| {
        intent.has_endpoint_at(balancer)
            && intent.endpoints().all(|endpoint| endpoint.is_at(balancer))
    };
    if balancers
        .iter()
        .any(|balancer| is_named_by(primary, balancer) && is_sole_endpoint(balancer))
    {
        return None;
    }
    balancers.iter().find(|balancer| {
        balancer.kind == other_kind
            && has_primarys_place(intent, balancer)
            && names::has(&balancer.tags, names::ROLE, role::API)
            && draft.owner.owned(*balancer).is_some()
    })
}

/// False if the endpoint is the name of a third load balancer, which has vanished.
pub(super) fn may_serve_endpoint(draft: &Draft, intent: &ClusterIntent, layout: &Layout) -> bool {
    let outgoing = layout.outgoing_in(&draft.world);
    outgoing.is_some_and(|outgoing| {
        intent.endpoint_of_balancer().is_none() || intent.has_endpoint_at(outgoing)
    })
}

/// Gives an NLB the machines of the classic load balancer that it replaces. They also join it by themselves, but learn
/// of it only once this plan is done, and that may wait for them.
pub(super) fn register_members(draft: &mut Draft, layout: &Layout) {
    if layout
        .outgoing_in(&draft.world)
        .is_none_or(|outgoing| outgoing.kind != BalancerKind::Classic)
    {
        return;
    }
    let world = draft.world.clone();
    let Some((outgoing, primary)) = layout.outgoing_in(&world).zip(layout.primary_in(&world))
    else {
        return;
    };
    for id in world.api_members(outgoing) {
        if !is_running(&world, &id) || draft.owner.owned(&id.handle()).is_none() {
            continue;
        }
        for registry in world.api_registries(primary) {
            // One that is draining there is leaving both.
            let is_known = world.targets.get(&Target::id_of(&registry, &id)).is_some();
            let handle = registry.handle();
            if !is_known && let Some(proof) = draft.owner.borrowed(&handle) {
                draft.write(proof, Write::register(registry, id.clone()), []);
            }
        }
    }
}

/// Those of the `current` subnets that a load balancer must keep, as it sends no traffic to a zone that it has left and
/// no control-plane machine runs in those of the `next`.
pub(super) fn last_with_machines(
    draft: &mut Draft,
    wanted: &BalancerIntent,
    current: &BTreeSet<Id<Subnet>>,
    next: &BTreeSet<Id<Subnet>>,
) -> Vec<Id<Subnet>> {
    let world = &draft.world;
    let serves_api = |instance: &&Instance| {
        instance.state == InstanceState::Running
            && names::has(&instance.tags, names::ROLE, role::CONTROL_PLANE_MACHINE)
            && draft.owner.owned(*instance).is_some()
    };
    let zones: BTreeSet<_> = world
        .instances
        .iter()
        .filter(serves_api)
        .map(|instance| &instance.zone)
        .collect();
    let has_machines = |id: &&Id<Subnet>| {
        world
            .subnets
            .get(id)
            .is_some_and(|subnet| zones.contains(&subnet.zone))
    };
    if next.iter().any(|id| has_machines(&id)) {
        return Vec::new();
    }
    let kept: Vec<_> = current.iter().filter(has_machines).cloned().collect();
    if !kept.is_empty() {
        draft.warn(format!("load balancer {} stays in a zone that the spec has dropped, until a control-plane machine runs in another", wanted.name));
    }
    kept
}

fn is_running(world: &Inventory, id: &Id<Instance>) -> bool {
    world
        .instances
        .get(id)
        .is_some_and(|instance| instance.state == InstanceState::Running)
}

/// The steps after which `new` serves whoever `old` does. Fails with what keeps it from that.
pub(super) fn await_health(
    draft: &mut Draft,
    old: &LoadBalancer,
    new: &LoadBalancer,
) -> Result<Vec<StepId>, String> {
    let mut after = draft.steps_in(Area::LoadBalancers);
    after.extend(draft.steps_in(Area::SecurityGroups));
    if draft.world.api_members(old).is_empty() {
        return Ok(after);
    }
    // AWS checks no others.
    let is_checked = |id: &Id<Instance>| {
        let instance = draft.world.instances.get(id);
        is_running(&draft.world, id)
            && instance.is_some_and(|instance| new.zones.contains(&instance.zone))
    };
    let members: BTreeSet<_> = draft
        .world
        .api_members(new)
        .into_iter()
        .filter(is_checked)
        .collect();
    if members.is_empty() {
        return Err(format!(
            "{} has no running control-plane machine behind it",
            new.mention()
        ));
    }

    let mut pending = Vec::new();
    for registry in draft.world.api_registries(new) {
        let Registry::TargetGroup(group) = registry.clone() else {
            continue;
        };
        let targets = draft.world.targets.iter();
        let targets: Vec<_> = targets
            .filter(|target| target.registry == registry && members.contains(&target.instance))
            .collect();
        for target in &targets {
            if let TargetHealth::Unhealthy(reason) = &target.health {
                return Err(format!(
                    "instance {} is unhealthy behind {}: {reason}",
                    target.instance,
                    new.mention()
                ));
            }
        }
        if targets
            .iter()
            .any(|target| target.health == TargetHealth::Unknown)
        {
            let instances = targets
                .iter()
                .map(|target| target.instance.clone())
                .collect();
            pending.push(Milestone::Healthy { group, instances });
        }
    }
    for milestone in pending {
        after.push(draft.wait(milestone, after.clone()));
    }
    Ok(after)
}
