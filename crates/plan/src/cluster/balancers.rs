//! The load balancers in front of the API servers.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    BalancerIntent, ClusterIntent, Layout, addresses, balancer_lookup, classic, gateways, handover,
    listeners, prune, target_groups,
};
use crate::draft::Draft;
use crate::model::balancer_attribute::{CROSS_ZONE, IDLE_TIMEOUT};
use crate::model::*;
use crate::names::{self, role};
use crate::ownership::Owned;
use crate::value::{Id, StepId, Traffic};
use crate::write::{
    ClassicWrite, ElbWrite, Milestone, NewBalancer, NewClassicBalancer, Placement, Write,
};
use crate::{Area, Problem};

/// Nothing new serves a port before `front_set`, the steps that settle whom the load balancers' group admits.
pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &mut Layout,
    front_set: &[StepId],
) -> Result<(), Problem> {
    draft.area = Area::LoadBalancers;
    layout.outgoing = handover::outgoing(draft, intent).map(|balancer| balancer.id.clone());
    for wanted in &intent.balancers {
        let id = match balancer_lookup::find(draft, intent, layout, wanted)? {
            Some(found) => found.id.clone(),
            None => create(draft, intent, layout, wanted, front_set)?,
        };
        let Some(balancer) = draft.world.balancers.get(&id).cloned() else {
            continue;
        };
        if let Some(owned) = draft.owner.owned(&balancer) {
            // It keeps its name when its cluster changes namespace.
            let wanted = &BalancerIntent {
                name: balancer.name.clone(),
                ..wanted.clone()
            };
            configure(draft, intent, layout, wanted, owned, front_set)?;
        } else {
            draft.keep(format!("{}, which is borrowed", balancer.mention()));
        }
        if balancer.phase == Phase::Pending {
            draft.wait(Milestone::Ready(balancer.handle()), []);
        }
        layout.balancers.push(id);
    }
    keep_outgoing_in_service(draft, intent, layout, front_set)?;
    handover::register_members(draft, layout);
    if intent.replaces_endpoint {
        let successor = intent
            .dns_name
            .as_deref()
            .unwrap_or("the name of the primary load balancer");
        draft.warn(format!("controlPlaneEndpoint becomes {successor}. What it points at now can be pruned only after that"));
    }
    if !intent.prune {
        prune::name_dropped_balancers(draft, layout);
    }
    for port in &layout.former_api_ports {
        draft.warn(format!(
            "clients may still reach the API on port {port}, so the rules for the API's port hold for it too"
        ));
    }
    target_groups::remove_unused(draft, layout);
    Ok(())
}

/// The ports, other than the spec's, on which the endpoint or a listener that is still open serves the API.
pub(super) fn former_api_ports(draft: &Draft, intent: &ClusterIntent) -> BTreeSet<u16> {
    let seen = &draft.snapshot.inventory;
    let mut ports = BTreeSet::new();
    let Some(primary) = intent.balancers.first() else {
        return ports;
    };
    let owned = seen
        .balancers
        .iter()
        .filter_map(|balancer| draft.owner.owned(balancer));
    for balancer in owned.filter(|balancer| balancer.internal == primary.internal) {
        ports.extend(intent.endpoint_port());
        let groups = balancer.groups.iter().filter_map(|id| seen.groups.get(id));
        let rules = groups.flat_map(|group| group.ingress.keys());
        let admitted: BTreeSet<_> = rules.map(|rule| rule.traffic).collect();
        for served in seen.forwarded_ports(&balancer) {
            let is_for_api = match served.group {
                Some(group) => group.name.starts_with(names::API_TARGET_PREFIX),
                None => served.target_port == primary.api.target_port,
            };
            if is_for_api
                && !prune::takes_listener_on(draft, intent, &balancer, served.port)
                && admitted.contains(&Traffic::tcp(served.port, served.port))
            {
                ports.insert(served.port);
            }
        }
    }
    ports.remove(&primary.api.port);
    ports
}

fn create(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &BalancerIntent,
    front_set: &[StepId],
) -> Result<Id<LoadBalancer>, Problem> {
    if wanted.kind == BalancerKind::Application {
        return Err(draft.problem(format!(
            "{}: an application load balancer cannot pass TCP on to the API servers, so none is made. \
             Use nlb, or give the name of one that exists",
            wanted.field
        )));
    }
    let subnets = subnets(draft, layout, wanted, &BTreeSet::new())?;
    let mut tags = intent.tags_for(draft.owner, &wanted.name, role::API);
    tags.extend(endpoint_tag(intent, layout, wanted));
    let write: Write = if wanted.kind == BalancerKind::Classic {
        let new = NewClassicBalancer {
            name: wanted.name.clone(),
            vpc: layout.vpc.clone(),
            internal: wanted.internal,
            subnets: subnets.into_iter().collect(),
            groups: groups(layout, wanted),
            ports: (wanted.api.port, wanted.api.target_port),
            tags,
        };
        ClassicWrite::CreateBalancer(new).into()
    } else {
        let new = NewBalancer {
            name: wanted.name.clone(),
            kind: wanted.kind,
            vpc: layout.vpc.clone(),
            internal: wanted.internal,
            dualstack: layout.ipv6.is_some(),
            placements: place(draft, intent, layout, wanted, subnets, None),
            groups: groups(layout, wanted),
            tags,
        };
        ElbWrite::CreateBalancer(new).into()
    };
    let after = if wanted.internal {
        None
    } else {
        gateways::internet_attachment(draft, layout)
    };
    Ok(draft
        .create(write, after.into_iter().chain(front_set.iter().copied()))
        .id())
}

fn configure(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &BalancerIntent,
    balancer: Owned<LoadBalancer>,
    front_set: &[StepId],
) -> Result<(), Problem> {
    let mut tags = intent.tags_for(draft.owner, &wanted.name, role::API);
    if balancer.tags.contains_key(names::ENDPOINT) {
        tags.extend(endpoint_tag(intent, layout, wanted));
    }
    intent.retag(draft, balancer, &tags);
    draft.ensure_attributes(balancer, &attributes(wanted), &[]);
    set_groups(draft, layout, wanted, balancer);

    let subnets = subnets(draft, layout, wanted, &balancer.subnets)?;
    if wanted.kind == BalancerKind::Classic {
        classic::move_to(draft, balancer, &subnets);
        classic::set_check(draft, wanted, balancer);
        classic::set_listeners(draft, wanted, balancer, front_set);
        return Ok(());
    }
    if subnets != balancer.subnets {
        let set_subnets = ElbWrite::SetSubnets {
            balancer: balancer.id.clone(),
            placements: place(
                draft,
                intent,
                layout,
                wanted,
                subnets.clone(),
                Some(&balancer),
            ),
        };
        let routed = routes_of(draft, subnets.difference(&balancer.subnets));
        draft.write(balancer, set_subnets, routed);
    }
    if wanted.kind == BalancerKind::Network {
        listeners::plan(draft, intent, layout, wanted, &balancer, front_set)?;
    }
    Ok(())
}

/// It tells a later run whose object lacks the endpoint that clients know our name, and not the load balancer's.
fn endpoint_tag(
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &BalancerIntent,
) -> Option<(String, String)> {
    if !intent.is_primary(wanted) {
        return None;
    }
    Some((names::ENDPOINT.into(), layout.endpoint_name.clone()?))
}

/// An outgoing classic load balancer follows the primary's tags, groups, zones and ports. Its checks and attributes
/// stay, as the spec's are now those of another type.
fn keep_outgoing_in_service(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    front_set: &[StepId],
) -> Result<(), Problem> {
    let seen = &draft.snapshot.inventory;
    let outgoing = layout.outgoing_in(seen);
    let classic = outgoing.filter(|balancer| balancer.kind == BalancerKind::Classic);
    let Some((classic, primary)) = classic
        .and_then(|classic| draft.owner.owned(classic))
        .zip(intent.balancers.first())
    else {
        return Ok(());
    };
    intent.retag(
        draft,
        classic,
        &intent.tags_for(draft.owner, &classic.name, role::API),
    );
    let wanted = &BalancerIntent {
        kind: BalancerKind::Classic,
        ..primary.clone()
    };
    set_groups(draft, layout, wanted, classic);
    let subnets = subnets(draft, layout, wanted, &classic.subnets)?;
    classic::move_to(draft, classic, &subnets);
    classic::set_listeners(draft, wanted, classic, front_set);
    Ok(())
}

/// The steps that give these subnets their routes. Clients are sent to a zone as soon as the load balancer joins it.
pub(super) fn routes_of<'a>(
    draft: &Draft,
    subnets: impl Iterator<Item = &'a Id<Subnet>>,
) -> Vec<StepId> {
    let tables = subnets.filter_map(|subnet| draft.world.route_table_of(subnet));
    let tables: Vec<_> = tables.map(Resource::handle).collect();
    let steps = draft
        .steps()
        .iter()
        .filter(|step| tables.contains(&step.subject.handle));
    steps.map(|step| step.id).collect()
}

fn attributes(wanted: &BalancerIntent) -> Vec<(&'static str, String)> {
    let cross_zone = (CROSS_ZONE, wanted.cross_zone.to_string());
    match wanted.kind {
        BalancerKind::Classic => vec![cross_zone, (IDLE_TIMEOUT, "600".into())],
        BalancerKind::Network => vec![cross_zone],
        BalancerKind::Application | BalancerKind::Gateway => vec![(IDLE_TIMEOUT, "60".into())],
    }
}

fn set_groups(
    draft: &mut Draft,
    layout: &Layout,
    wanted: &BalancerIntent,
    balancer: Owned<LoadBalancer>,
) {
    let groups = groups(layout, wanted);
    if groups.is_empty() || balancer.groups == groups.iter().cloned().collect() {
        return;
    }
    if balancer.groups.is_empty() && wanted.kind == BalancerKind::Network {
        let mention = balancer.mention();
        draft.warn(format!(
            "{mention} was made without security groups, and AWS cannot add any"
        ));
        return;
    }
    let after = draft.steps_in(Area::SecurityGroups);
    draft.write(balancer, Write::set_groups(&balancer, groups), after);
}

fn groups(layout: &Layout, wanted: &BalancerIntent) -> Vec<Id<SecurityGroup>> {
    let Some(extra) = &wanted.extra_groups else {
        return Vec::new();
    };
    let all: BTreeSet<_> = extra
        .iter()
        .chain(layout.groups.get(role::API_BALANCER))
        .cloned()
        .collect();
    all.into_iter().collect()
}

/// Those that the spec lists, or else one in each zone.
fn subnets(
    draft: &mut Draft,
    layout: &Layout,
    wanted: &BalancerIntent,
    current: &BTreeSet<Id<Subnet>>,
) -> Result<BTreeSet<Id<Subnet>>, Problem> {
    if !wanted.subnets.is_empty() {
        let resolve = |name: &String| resolve_subnet(draft, layout, wanted, name);
        return wanted.subnets.iter().map(resolve).collect();
    }
    let has_private = layout.regular_subnets(false).next().is_some();
    let public = !wanted.internal || !has_private;
    let mut by_zone = BTreeMap::new();
    for subnet in layout.regular_subnets(public) {
        // Reordering the list must not move the load balancer.
        let is_preferred = current.contains(&subnet.id) || !by_zone.contains_key(&subnet.zone);
        if subnet.cidr.is_some() && is_preferred {
            by_zone.insert(&subnet.zone, subnet.id.clone());
        }
    }
    if by_zone.is_empty() {
        return Err(draft.problem(format!(
            "{}: the cluster has no {} IPv4 subnet for it",
            wanted.field,
            role::of_subnet(public)
        )));
    }
    let mut subnets: BTreeSet<_> = by_zone.into_values().collect();
    subnets.extend(handover::last_with_machines(
        draft, wanted, current, &subnets,
    ));
    Ok(subnets)
}

/// `name` is a subnet's key in the spec, or the ID of any subnet in the VPC.
fn resolve_subnet(
    draft: &Draft,
    layout: &Layout,
    wanted: &BalancerIntent,
    name: &str,
) -> Result<Id<Subnet>, Problem> {
    if let Some(listed) = layout.subnets.iter().find(|subnet| subnet.key == name) {
        return Ok(listed.id.clone());
    }
    let id = Id::new(name);
    if draft.world.subnets.get(&id).is_none() {
        let message = format!("{}.subnets: the VPC has no subnet {name}", wanted.field);
        return Err(draft.doubt(message));
    }
    Ok(id)
}

/// Gives each subnet its address: the one that it has, or for a new subnet one from the cluster's pool.
fn place(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &BalancerIntent,
    subnets: BTreeSet<Id<Subnet>>,
    current: Option<&LoadBalancer>,
) -> Vec<Placement> {
    let pooled = intent.network.address_pool.is_some()
        && wanted.kind == BalancerKind::Network
        && !wanted.internal;
    let mut taken = Vec::new();
    let mut placements = Vec::new();
    for subnet in subnets {
        let address = match current {
            Some(balancer) if balancer.subnets.contains(&subnet) => {
                balancer.addresses.get(&subnet).cloned()
            }
            _ if pooled => Some(addresses::obtain(
                draft,
                intent,
                layout,
                role::API_ADDRESS,
                &taken,
            )),
            _ => None,
        };
        taken.extend(address.clone());
        placements.push(Placement { subnet, address });
    }
    placements
}
