//! The load balancers in front of the API servers.

use std::collections::{BTreeMap, BTreeSet};

use super::{BalancerIntent, ClusterIntent, Layout, addresses, gateways, listeners, target_groups};
use crate::draft::Draft;
use crate::model::balancer_attribute::{CROSS_ZONE, IDLE_TIMEOUT};
use crate::model::*;
use crate::names::role;
use crate::value::{Id, StepId};
use crate::write::{
    ClassicWrite, ElbWrite, Milestone, NewBalancer, NewClassicBalancer, Placement, Write,
};
use crate::{Area, Problem};

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &mut Layout,
) -> Result<(), Problem> {
    draft.area = Area::LoadBalancers;
    let seen = &draft.snapshot.inventory;
    for wanted in &intent.balancers {
        let id = match find(draft, intent, layout, wanted)? {
            Some(found) => found.id.clone(),
            None => create(draft, intent, layout, wanted)?,
        };
        let Some(balancer) = draft.world.balancers.get(&id).cloned() else {
            continue;
        };
        if intent.owns(&balancer) {
            configure(draft, intent, layout, wanted, &balancer)?;
        } else {
            draft.keep(format!("{}, which is borrowed", draft.mention(&balancer)));
        }
        if balancer.phase == Phase::Pending {
            draft.wait(Milestone::Ready(balancer.handle()), []);
        }
        layout.balancers.push(id);
    }
    for balancer in seen.balancers.under(&layout.vpc) {
        if intent.owns(balancer) && !layout.balancers.contains(&balancer.id) {
            let mention = draft.mention(balancer);
            draft.keep(format!(
                "{mention}, which the spec no longer names, until destroy"
            ));
        }
    }
    target_groups::remove_unused(draft, intent, layout);
    Ok(())
}

fn find<'a>(
    draft: &Draft<'a>,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &BalancerIntent,
) -> Result<Option<&'a LoadBalancer>, Problem> {
    let balancers = &draft.snapshot.inventory.balancers;
    // A classic load balancer may have the same name as one of another type.
    let has_the_name = |balancer: &&LoadBalancer| {
        balancer.name == wanted.name && Kind::from(balancer.kind) == wanted.kind.into()
    };
    let found = balancers.iter().find(has_the_name).or_else(|| {
        let mut in_vpc = balancers.under(&layout.vpc);
        in_vpc.find(|balancer| is_of_former_type(intent, wanted, balancer))
    });
    if let Some(found) = found {
        check_usable(draft, intent, layout, wanted, found)?;
    } else if wanted.must_exist {
        return Err(draft.doubt(format!(
            "load balancer {} does not exist, but controlPlaneEndpoint is set: a new one would have another DNS \
             name, so none is made",
            wanted.name
        )));
    }
    Ok(found)
}

/// A generated name changes with the type, so the old one shows only as ours, of this scheme and of another type.
fn is_of_former_type(
    intent: &ClusterIntent,
    wanted: &BalancerIntent,
    balancer: &LoadBalancer,
) -> bool {
    let asks_for_it =
        |other: &BalancerIntent| other.name == balancer.name && other.kind == balancer.kind;
    intent.owns(balancer)
        && balancer.internal == wanted.internal
        && balancer.kind != wanted.kind
        && !intent.balancers.iter().any(asks_for_it)
}

fn check_usable(
    draft: &Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &BalancerIntent,
    found: &LoadBalancer,
) -> Result<(), Problem> {
    let subject = format!("{}: {}", wanted.field, draft.mention(found));
    let LoadBalancer { vpc, kind, .. } = found;
    if *vpc != layout.vpc && intent.owns(found) {
        let message = format!("{subject} has this cluster's tag, but is in VPC {vpc}");
        return Err(draft.doubt(message));
    }
    let fault = if *vpc != layout.vpc {
        format!("exists in another VPC, {vpc}: choose another name")
    } else if found.internal != wanted.internal {
        let scheme = scheme_name(found.internal);
        format!("is {scheme}, and AWS cannot change a scheme")
    } else if *kind != wanted.kind && intent.owns(found) {
        format!("is of type {kind}, and a load balancer's type cannot change")
    } else if found.phase == Phase::Failed {
        let reason = found.failure.as_deref().unwrap_or("no reason given");
        format!("failed: {reason}. Delete it to have it made again")
    } else {
        return Ok(());
    };
    Err(draft.problem(format!("{subject} {fault}")))
}

fn create(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &BalancerIntent,
) -> Result<Id<LoadBalancer>, Problem> {
    if wanted.kind == BalancerKind::Application {
        return Err(draft.problem(format!(
            "{}: an application load balancer cannot pass TCP on to the API servers, so none is made. \
             Use nlb, or give the name of one that exists",
            wanted.field
        )));
    }
    let subnets = subnets(draft, layout, wanted, &BTreeSet::new())?;
    let tags = intent.tags_for(&wanted.name, role::API);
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
    Ok(draft.create(write, after))
}

fn configure(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &BalancerIntent,
    balancer: &LoadBalancer,
) -> Result<(), Problem> {
    intent.retag(draft, balancer, &intent.tags_for(&wanted.name, role::API));
    draft.ensure_attributes(balancer, &attributes(wanted));
    set_groups(draft, layout, wanted, balancer);

    let subnets = subnets(draft, layout, wanted, &balancer.subnets)?;
    if wanted.kind == BalancerKind::Classic {
        move_classic(draft, balancer, &subnets);
        set_classic_listener(draft, wanted, balancer);
        return Ok(());
    }
    if subnets != balancer.subnets {
        let set_subnets = ElbWrite::SetSubnets {
            balancer: balancer.id.clone(),
            placements: place(draft, intent, layout, wanted, subnets, Some(balancer)),
        };
        draft.write(set_subnets, []);
    }
    if wanted.kind == BalancerKind::Network {
        listeners::plan(draft, intent, layout, wanted, balancer)?;
    }
    Ok(())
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
    balancer: &LoadBalancer,
) {
    let groups = groups(layout, wanted);
    if groups.is_empty() || balancer.groups == groups.iter().cloned().collect() {
        return;
    }
    if balancer.groups.is_empty() && wanted.kind == BalancerKind::Network {
        let mention = draft.mention(balancer);
        draft.warn(format!(
            "{mention} was made without security groups, and AWS cannot add any"
        ));
        return;
    }
    let after = draft.steps_in(Area::SecurityGroups);
    draft.write(Write::set_groups(balancer, groups), after);
}

fn set_classic_listener(draft: &mut Draft, wanted: &BalancerIntent, balancer: &LoadBalancer) {
    let api = &wanted.api;
    if balancer.classic_check.as_ref() != Some(&api.check) {
        let set_check = ClassicWrite::SetHealthCheck {
            balancer: balancer.id.clone(),
            check: api.check.clone(),
        };
        draft.write(set_check, []);
    }
    if !balancer.classic_ports.contains_key(&api.port) {
        let add_listener = ClassicWrite::AddListener {
            balancer: balancer.id.clone(),
            ports: (api.port, api.target_port),
        };
        draft.write_if_allowed(add_listener, []);
    }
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
    draft: &Draft,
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
    Ok(by_zone.into_values().collect())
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

/// A classic load balancer takes one subnet a zone, so it must leave a zone before it can move within it.
fn move_classic(draft: &mut Draft, balancer: &LoadBalancer, wanted: &BTreeSet<Id<Subnet>>) {
    let is_in_new_zone = |id: &Id<Subnet>| {
        let subnet = draft.world.subnets.get(id);
        subnet.is_none_or(|subnet| !balancer.zones.contains(&subnet.zone))
    };
    let joining = wanted.difference(&balancer.subnets).cloned();
    let (in_new_zones, in_same_zones): (Vec<_>, Vec<_>) = joining.partition(is_in_new_zone);
    let leaving: Vec<_> = balancer.subnets.difference(wanted).cloned().collect();

    let join = |subnets| ClassicWrite::JoinSubnets {
        balancer: balancer.id.clone(),
        subnets,
    };
    let mut writes = Vec::new();
    if !in_new_zones.is_empty() {
        writes.push(join(in_new_zones));
    }
    if !leaving.is_empty() {
        writes.push(ClassicWrite::LeaveSubnets {
            balancer: balancer.id.clone(),
            subnets: leaving,
        });
    }
    if !in_same_zones.is_empty() {
        writes.push(join(in_same_zones));
    }

    let mut previous: Option<StepId> = None;
    for write in writes {
        let Some(step) = draft.write_if_allowed(write, previous) else {
            return;
        };
        previous = Some(step);
    }
}
