//! Deletes what the spec has dropped and no edit deletes by itself, once nothing uses it. What still does is named.

use super::{ClusterIntent, Layout, blockers, handover, reads, target_groups};
use crate::Area;
use crate::draft::Draft;
use crate::model::balancer_attribute::DELETION_PROTECTION;
use crate::model::*;
use crate::names::{self, role};
use crate::ownership::Owned;
use crate::value::{Ownership, StepId};
use crate::write::Milestone;

const UNKNOWN_ENDPOINT: &str =
    "since it may be the endpoint: set controlPlaneEndpoint, or keep that with --state";

/// All that can use a subnet, even while it has no interface there.
pub(super) fn reads(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = Vec::new();
    if !intent.prune {
        return queries;
    }
    for vpc in seen
        .vpcs
        .iter()
        .filter(|vpc| reads::may_be_ours(intent, *vpc))
    {
        let kinds = [Kind::Interface, Kind::LoadBalancer, Kind::ClassicBalancer];
        queries.extend(kinds.map(|kind| Query::list(kind, [Key::Parent(vpc.handle())])));
    }
    let owners = [&intent.name, intent.kubernetes_name()].map(|name| Key::Owner(name.into()));
    queries.push(Query::list(Kind::LaunchTemplate, owners.clone()));
    // Only if EC2 shows a sign of pools, since a private network may have no way to Auto Scaling.
    if seen.templates.iter().next().is_some() {
        queries.push(Query::list(Kind::ScalingGroup, owners));
    }
    for cluster in seen.eks_clusters.iter() {
        let kinds = [Kind::NodeGroup, Kind::FargateProfile];
        queries.extend(kinds.map(|kind| Query::list(kind, [Key::Parent(cluster.handle())])));
    }
    queries
}

fn dropped_balancers<'a>(draft: &Draft<'a>, layout: &Layout) -> Vec<Owned<'a, LoadBalancer>> {
    let balancers = draft.snapshot.inventory.balancers.iter();
    let dropped = balancers.filter(|balancer| !layout.balancers.contains(&balancer.id));
    dropped
        .filter_map(|balancer| draft.owner.owned(balancer))
        .collect()
}

pub(super) fn name_dropped_balancers(draft: &mut Draft, layout: &Layout) {
    for balancer in dropped_balancers(draft, layout) {
        let mention = balancer.mention();
        if layout.outgoing.as_ref() == Some(&balancer.id) {
            draft.keep(format!(
                "{mention}, which stays in service beside its successor until pruning"
            ));
        } else {
            draft.keep(format!(
                "{mention}, which the spec no longer names, until destroy or pruning, or until you {}",
                balancer.how_to_delete()
            ));
        }
    }
}

pub(super) fn balancers(draft: &mut Draft, intent: &ClusterIntent, layout: &mut Layout) {
    if !intent.prune {
        return;
    }
    draft.area = Area::LoadBalancers;
    for balancer in dropped_balancers(draft, layout) {
        if let Some(reason) = why_balancer_stays(draft, intent, layout, &balancer) {
            draft.keep(format!("{}, {reason}", balancer.mention()));
            continue;
        }
        let mut after = draft.steps_in(Area::LoadBalancers);
        if handover::has_primarys_place(intent, &balancer) {
            after = await_resolvers(draft, after);
        }
        let deletion = draft.delete(balancer, after);
        layout.pruned.insert(balancer.handle());

        // They would be all that shows that the API's restriction left the spec with it.
        let seen = &draft.snapshot.inventory;
        if target_groups::is_about_to_fall_open(seen, intent, layout) {
            continue;
        }
        for group in seen
            .target_groups
            .iter()
            .filter(|group| group.balancers.contains(&balancer.id))
        {
            if let Some(group) = draft.owner.owned(group) {
                draft.delete(group, [deletion]);
            }
        }
    }
}

/// Completes a sentence that names the load balancer.
fn why_balancer_stays(
    draft: &Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    balancer: &LoadBalancer,
) -> Option<String> {
    let world = &draft.world;
    if !names::has(&balancer.tags, names::ROLE, role::API) {
        return Some("which was not made for the API".into());
    }
    if intent.has_endpoint_at(balancer) {
        return Some("which controlPlaneEndpoint points at".into());
    }
    if let Some(record) = world
        .dns_records
        .iter()
        .find(|record| record.points_at(balancer))
    {
        return Some(format!("which {} still points at", record.name));
    }
    let attributes = world.attributes_of(&balancer.handle());
    if attributes.is_some_and(|attributes| names::has(attributes, DELETION_PROTECTION, "true")) {
        return Some("which is protected from deletion".into());
    }

    let has_our_alias = |name: &str| {
        let mut ours = world
            .dns_records
            .iter()
            .filter(|record| record.claim.is_some());
        ours.any(|record| record.name == name && !record.aliases.is_empty())
    };
    if let Some(name) = &layout.endpoint_name
        && !has_our_alias(name)
    {
        return Some(format!("until {name} points at its successor"));
    }
    let mut endpoints = intent.endpoints();
    if let Some(unknown) =
        endpoints.find(|endpoint| !endpoint.is_of_a_balancer() && !has_our_alias(&endpoint.host))
    {
        return Some(format!(
            "since {} may point at it. If that is not so, {}",
            unknown.host,
            balancer.how_to_delete()
        ));
    }

    let is_endpoint_known = intent.endpoints().next().is_some() || layout.endpoint_name.is_some();
    let primary = layout.primary_in(world);
    if is_endpoint_known || primary.is_some_and(|primary| was_secondary(intent, balancer, primary))
    {
        return None;
    }
    Some(UNKNOWN_ENDPOINT.into())
}

/// A secondary is an NLB with a name of the user's, beside a primary that is there already.
fn was_secondary(intent: &ClusterIntent, balancer: &LoadBalancer, primary: &LoadBalancer) -> bool {
    balancer.kind == BalancerKind::Network
        && !names::may_be_default_balancer(&balancer.name, &intent.name)
        && primary.id.known().is_some()
        && primary.internal != balancer.internal
}

/// AWS does not tell when an alias moved, so every run that prunes its old target waits in full.
fn await_resolvers(draft: &mut Draft, moved: Vec<StepId>) -> Vec<StepId> {
    let mut after = moved.clone();
    for record in draft.world.dns_records.clone().iter() {
        if record.claim.is_some()
            && let Some(alias) = record.aliases.get(&AddressType::A)
        {
            let milestone = Milestone::Propagated {
                record: record.id.clone(),
                target: alias.target.clone(),
            };
            after.push(draft.wait(milestone, moved.clone()));
        }
    }
    after
}

/// Whether pruning deletes what serves the API on `port`, should the spec lack that. A classic load balancer's listeners
/// have no tags that could prove them ours.
pub(super) fn takes_listener_on(
    draft: &Draft,
    intent: &ClusterIntent,
    balancer: &LoadBalancer,
    port: u16,
) -> bool {
    let is_endpoints = intent.endpoints().next().is_none()
        || intent.endpoints().any(|endpoint| endpoint.port == port);
    let mut listeners = draft.snapshot.inventory.listeners.under(&balancer.id);
    intent.prune
        && !is_endpoints
        && listeners.any(|listener| listener.port == port && draft.owner.owned(listener).is_some())
}

pub(super) fn why_port_stays(intent: &ClusterIntent) -> &'static str {
    match intent.endpoints().next() {
        Some(_) => "which is that of controlPlaneEndpoint",
        None => UNKNOWN_ENDPOINT,
    }
}

/// Those that the plan has yet to delete.
fn dropped_subnets<'a>(
    draft: &Draft<'a>,
    intent: &ClusterIntent,
    layout: &Layout,
) -> Vec<Owned<'a, Subnet>> {
    if !intent.prune || layout.ownership != Ownership::Owned {
        return Vec::new();
    }
    draft
        .snapshot
        .inventory
        .subnets
        .under(&layout.vpc)
        .filter(|subnet| !layout.lists(&subnet.id) && !layout.pruned.contains(&subnet.handle()))
        .filter_map(|subnet| draft.owner.owned(subnet))
        .collect()
}

/// Each goes with its route table.
pub(super) fn subnets(draft: &mut Draft, intent: &ClusterIntent, layout: &mut Layout) {
    for subnet in dropped_subnets(draft, intent, layout) {
        if !users_of(draft, &subnet).is_empty() {
            continue;
        }
        let table = draft.world.route_table_of(&subnet.id).cloned();
        let vacated = [
            Area::LoadBalancers,
            Area::Endpoints,
            Area::NatGateways,
            Area::Bastion,
        ]
        .map(|area| draft.steps_in(area));
        draft.area = Area::Subnets;
        let deletion = draft.delete(subnet, vacated.concat());
        layout.pruned.insert(subnet.handle());

        if let Some(table) = table.as_ref().and_then(|table| draft.owner.owned(table))
            && !table.main
            && table.subnets.len() == 1
        {
            draft.area = Area::RouteTables;
            draft.delete(table, [deletion]);
        }
    }
}

pub(super) fn name_subnets_in_use(draft: &mut Draft, intent: &ClusterIntent, layout: &Layout) {
    for subnet in dropped_subnets(draft, intent, layout) {
        let users = users_of(draft, &subnet);
        draft.keep_in_use(&*subnet, &users);
    }
}

fn users_of(draft: &Draft, subnet: &Subnet) -> Vec<String> {
    let mut users = blockers::of(draft, &subnet.handle());
    users.extend(blockers::placed_in(&draft.world, &subnet.id));
    for kind in [
        Kind::Interface,
        Kind::LaunchTemplate,
        Kind::ScalingGroup,
        Kind::NodeGroup,
        Kind::FargateProfile,
    ] {
        let action = kind.index().unwrap_or(kind.listing()).action();
        if draft.snapshot.denied.contains(action) {
            users.push(format!("whatever {action} would show, which is denied"));
        }
    }
    users
}
