//! The load balancers in front of the API servers.

use std::collections::{BTreeMap, BTreeSet};

use super::{BalancerIntent, ClusterIntent, Layout, addresses, listeners};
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
    for dropped in seen
        .balancers
        .under(&layout.vpc)
        .filter(|it| intent.owns(*it) && !layout.balancers.contains(&it.id))
    {
        draft.keep(format!(
            "{}, which the spec no longer names, until destroy",
            draft.mention(dropped)
        ));
    }
    listeners::remove_unused_target_groups(draft, intent, layout);
    Ok(())
}

fn find<'a>(
    draft: &Draft<'a>,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &BalancerIntent,
) -> Result<Option<&'a LoadBalancer>, Problem> {
    let (seen, field) = (&draft.snapshot.inventory, &wanted.field);
    // Classic load balancers have names of their own.
    let named = seen
        .balancers
        .iter()
        .find(|it| it.name == wanted.name && Kind::from(it.kind) == wanted.kind.into());
    // A generated name changes with the type, so the old one shows only as ours, of this scheme and of another type.
    let is_retyped = |it: &&LoadBalancer| {
        let named_too = intent
            .balancers
            .iter()
            .any(|other| other.name == it.name && other.kind == it.kind);
        intent.owns(*it) && it.internal == wanted.internal && it.kind != wanted.kind && !named_too
    };
    let Some(found) = named.or_else(|| seen.balancers.under(&layout.vpc).find(is_retyped)) else {
        if wanted.must_exist {
            return Err(draft.doubt(format!(
                "load balancer {} does not exist, but controlPlaneEndpoint is set: a new one would have another DNS \
                 name, so none is made",
                wanted.name
            )));
        }
        return Ok(None);
    };
    let mention = draft.mention(found);
    if found.vpc != layout.vpc && intent.owns(found) {
        return Err(draft.doubt(format!(
            "{field}: {mention} has this cluster's tag, but is in VPC {}",
            found.vpc
        )));
    }
    let fault = if found.vpc != layout.vpc {
        format!(
            "{mention} exists in another VPC, {}: choose another name",
            found.vpc
        )
    } else if found.internal != wanted.internal {
        format!(
            "{mention} is {}, and AWS cannot change a scheme",
            scheme_name(found.internal)
        )
    } else if found.kind != wanted.kind && intent.owns(found) {
        format!(
            "{mention} is of type {}, and a load balancer's type cannot change",
            found.kind
        )
    } else if found.phase == Phase::Failed {
        format!(
            "{mention} failed: {}. Delete it to have it made again",
            found.failure.as_deref().unwrap_or("no reason given")
        )
    } else {
        return Ok(Some(found));
    };
    Err(draft.problem(format!("{field}: {fault}")))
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
    let attached = match layout.internet_gateway() {
        Some(gateway) if !wanted.internal => {
            draft.gate_of(&Handle::new(Kind::InternetGateway, gateway))
        }
        _ => None,
    };
    Ok(draft.create(write, attached))
}

fn configure(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &BalancerIntent,
    balancer: &LoadBalancer,
) -> Result<(), Problem> {
    intent.retag(draft, balancer, &intent.tags_for(&wanted.name, role::API));
    let cross_zone = (CROSS_ZONE, wanted.cross_zone.to_string());
    match wanted.kind {
        BalancerKind::Classic => {
            draft.ensure_attributes(balancer, &[cross_zone, (IDLE_TIMEOUT, "600".into())])
        }
        BalancerKind::Network => draft.ensure_attributes(balancer, &[cross_zone]),
        _ => draft.ensure_attributes(balancer, &[(IDLE_TIMEOUT, "60".into())]),
    };

    let groups = groups(layout, wanted);
    if balancer.groups.is_empty() && wanted.kind == BalancerKind::Network && !groups.is_empty() {
        draft.warn(format!(
            "{} was made without security groups, and AWS cannot add any",
            draft.mention(balancer)
        ));
    } else if !groups.is_empty() && balancer.groups != groups.iter().cloned().collect() {
        draft.write(
            Write::set_groups(balancer, groups),
            draft.steps_in(Area::SecurityGroups),
        );
    }

    let subnets = subnets(draft, layout, wanted, &balancer.subnets)?;
    if wanted.kind == BalancerKind::Classic {
        move_classic(draft, balancer, &subnets);
        if balancer.classic_check.as_ref() != Some(&wanted.api.check) {
            draft.write(
                ClassicWrite::SetHealthCheck {
                    balancer: balancer.id.clone(),
                    check: wanted.api.check.clone(),
                },
                [],
            );
        }
        if !balancer.classic_ports.contains_key(&wanted.api.port) {
            let ports = (wanted.api.port, wanted.api.target_port);
            draft.write_if_allowed(
                ClassicWrite::AddListener {
                    balancer: balancer.id.clone(),
                    ports,
                },
                [],
            );
        }
        return Ok(());
    }
    if subnets != balancer.subnets {
        let placements = place(draft, intent, layout, wanted, subnets, Some(balancer));
        draft.write(
            ElbWrite::SetSubnets {
                balancer: balancer.id.clone(),
                placements,
            },
            [],
        );
    }
    if wanted.kind == BalancerKind::Network {
        listeners::plan(draft, intent, layout, wanted, balancer)?;
    }
    Ok(())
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

fn subnets(
    draft: &Draft,
    layout: &Layout,
    wanted: &BalancerIntent,
    current: &BTreeSet<Id<Subnet>>,
) -> Result<BTreeSet<Id<Subnet>>, Problem> {
    let field = &wanted.field;
    if !wanted.subnets.is_empty() {
        let resolve = |name: &String| {
            let listed = layout
                .subnets
                .iter()
                .find(|subnet| subnet.key == *name)
                .map(|subnet| subnet.id.clone());
            let by_id = || {
                draft
                    .world
                    .subnets
                    .get(&Id::new(name))
                    .map(|subnet| subnet.id.clone())
            };
            listed.or_else(by_id).ok_or_else(|| {
                draft.doubt(format!("{field}.subnets: the VPC has no subnet {name}"))
            })
        };
        return wanted.subnets.iter().map(resolve).collect();
    }
    let public = !wanted.internal || layout.regular_subnets(false).next().is_none();
    let mut by_zone = BTreeMap::new();
    for subnet in layout
        .regular_subnets(public)
        .filter(|subnet| subnet.cidr.is_some())
    {
        // Reordering the list must not move the load balancer.
        if current.contains(&subnet.id) || !by_zone.contains_key(&subnet.zone) {
            by_zone.insert(&subnet.zone, subnet.id.clone());
        }
    }
    if by_zone.is_empty() {
        return Err(draft.problem(format!(
            "{field}: the cluster has no {} IPv4 subnet for it",
            role::of_subnet(public)
        )));
    }
    Ok(by_zone.into_values().collect())
}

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
    let place = |subnet| {
        let address = match current.filter(|balancer| balancer.subnets.contains(&subnet)) {
            Some(balancer) => balancer.addresses.get(&subnet).cloned(),
            None => {
                pooled.then(|| addresses::obtain(draft, intent, layout, role::API_ADDRESS, &taken))
            }
        };
        taken.extend(address.clone());
        Placement { subnet, address }
    };
    subnets.into_iter().map(place).collect()
}

/// A classic load balancer takes one subnet a zone, so it must leave a zone before it can move within it.
fn move_classic(draft: &mut Draft, balancer: &LoadBalancer, wanted: &BTreeSet<Id<Subnet>>) {
    let zone = |id: &Id<Subnet>| {
        draft
            .world
            .subnets
            .get(id)
            .map(|subnet| subnet.zone.clone())
    };
    let is_in_new_zone =
        |id: &Id<Subnet>| zone(id).is_none_or(|zone| !balancer.zones.contains(&zone));
    let (join_first, join_last): (Vec<_>, Vec<_>) = (wanted - &balancer.subnets)
        .into_iter()
        .partition(is_in_new_zone);
    let leave = Vec::from_iter(&balancer.subnets - wanted);
    let mut last: Option<StepId> = None;
    for (joins, subnets) in [(true, join_first), (false, leave), (true, join_last)] {
        if subnets.is_empty() {
            continue;
        }
        let balancer = balancer.id.clone();
        let write = if joins {
            ClassicWrite::JoinSubnets { balancer, subnets }
        } else {
            ClassicWrite::LeaveSubnets { balancer, subnets }
        };
        let Some(step) = draft.write_if_allowed(write, last) else {
            return;
        };
        last = Some(step);
    }
}
