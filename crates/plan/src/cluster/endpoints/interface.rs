//! Interface endpoints. Each has an interface in every zone of the cluster, and takes over its service's name in the VPC.

use std::collections::{BTreeMap, BTreeSet};

use super::{find, is_ours, serves, service_name};
use crate::cluster::{ClusterIntent, Layout, blockers, groups, handover};
use crate::draft::Draft;
use crate::model::*;
use crate::names::role;
use crate::value::{Id, StepId};
use crate::write::{Ec2Write, EndpointChange, Milestone, NewInterfaceEndpoint, Write};
use crate::{Area, Problem};

/// Where the services are offered, and the interfaces that may hold on to a group which is to go.
pub(in crate::cluster) fn reads(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let services = intent.network.endpoints.by_interface();
    let names: Vec<_> = services
        .flat_map(|service| possible_names(intent, service))
        .collect();
    if !names.is_empty() {
        return vec![Query::list(
            Kind::EndpointService,
            names.into_iter().map(|name| Key::Id(name.raw)),
        )];
    }
    let users =
        |group: &SecurityGroup| Query::list(Kind::Interface, [Key::Parent(group.vpc.handle())]);
    groups::named_for(intent, seen, role::VPC_ENDPOINTS)
        .map(users)
        .collect()
}

fn possible_names(intent: &ClusterIntent, service: &str) -> Vec<Id<EndpointService>> {
    let name = service_name(intent, service);
    let mut names = vec![Id::new(&name)];
    if intent.network.endpoints.region.starts_with("cn-") {
        names.push(Id::new(&format!("cn.{name}")));
    }
    names
}

pub(super) fn ensure(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    service: &str,
) -> Result<(), Problem> {
    let found = find(draft, intent, layout, service, true);
    if let Some(found) = found
        && !is_ours(draft, intent, found)
    {
        draft.keep(found.mention());
        return Ok(());
    }
    let Some(group) = layout.groups.get(role::VPC_ENDPOINTS) else {
        return Ok(());
    };
    let offer = offer(draft, intent, layout, service)?;
    let homes = homes(layout, &offer);
    let tags = super::tags(draft.owner, intent, service);
    // The name must not lead to it before its group lets the machines in, or before the VPC resolves such names.
    let mut prerequisites = draft.steps_where(|write| matches!(write, Write::Ec2(Ec2Write::Grant { group: granted, .. }) if granted == group));
    prerequisites.extend(draft.steps_in(Area::Vpc));

    let id = match found {
        Some(found) => found.id.clone(),
        None if homes.is_empty() => {
            return Err(draft.problem(format!("slackwater/vpc-endpoints: {service} is offered in no zone in which the cluster has an IPv4 subnet")));
        }
        None => {
            let new = NewInterfaceEndpoint {
                vpc: layout.vpc.clone(),
                service: offer.id.to_string(),
                subnets: homes.values().cloned().collect(),
                group: group.clone(),
                // Machines that run already keep their old way to the service until this one is ready.
                private_dns: offer.has_private_dns && !may_have_machines(draft),
                tags: tags.clone(),
            };
            let mut after = prerequisites.clone();
            after.extend(await_predecessors(draft, intent, layout, service));
            draft
                .create(Ec2Write::CreateInterfaceEndpoint(new), after)
                .id()
        }
    };

    let endpoint = draft.world.endpoints.get(&id).cloned();
    let Some(endpoint) = endpoint
        .as_ref()
        .and_then(|endpoint| draft.owner.owned(endpoint))
    else {
        return Ok(());
    };
    intent.retag(draft, endpoint, &tags);
    if endpoint.phase == Phase::Pending {
        draft.wait(Milestone::Ready(id.handle()), []);
    }
    let current = endpoint.interfaces.clone().unwrap_or_default();
    let change = EndpointChange {
        added_group: (!current.groups.contains(group)).then(|| group.clone()),
        turns_on_private_dns: offer.has_private_dns && !current.private_dns,
        ..moves(draft, intent, layout, &current.subnets, homes)
    };
    if change != EndpointChange::default() {
        let write = Write::from(Ec2Write::ChangeEndpoint {
            endpoint: id.clone(),
            change,
        });
        let sent = draft.write(endpoint, write.clone(), prerequisites);
        draft.wait(Milestone::Updated(id.handle(), Box::new(write)), [sent]);
    }
    Ok(())
}

/// What AWS says of the service. If it may not be asked, that it is like most.
fn offer(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    service: &str,
) -> Result<EndpointService, Problem> {
    let offers = &draft.snapshot.inventory.endpoint_services;
    if let Some(offer) = possible_names(intent, service)
        .iter()
        .find_map(|name| offers.get(name))
    {
        return Ok(offer.clone());
    }
    let name = service_name(intent, service);
    if !draft.snapshot.is_blind_to(Kind::EndpointService) {
        let is_unknown = |service: &&str| {
            possible_names(intent, service)
                .iter()
                .all(|name| offers.get(name).is_none())
        };
        let unknown: Vec<_> = intent
            .network
            .endpoints
            .by_interface()
            .filter(is_unknown)
            .map(|service| service_name(intent, service))
            .collect();
        return Err(draft.problem(format!(
            "slackwater/vpc-endpoints: AWS offers no service {}. Some names have two parts, such as ecr.api", unknown.join(" or ")
        )));
    }
    draft.warn_if_blind(
        Kind::EndpointService,
        "each service is taken to exist in all of the cluster's zones",
    );
    Ok(EndpointService {
        id: Id::new(&name),
        tags: Default::default(),
        zones: layout
            .subnets
            .iter()
            .map(|subnet| subnet.zone.clone())
            .collect(),
        has_private_dns: true,
    })
}

/// A subnet in each zone that offers the service: a private one if there is one.
fn homes<'a>(layout: &'a Layout, offer: &EndpointService) -> BTreeMap<&'a str, Id<Subnet>> {
    let mut homes = BTreeMap::new();
    for subnet in layout
        .regular_subnets(false)
        .chain(layout.regular_subnets(true))
    {
        if subnet.cidr.is_some() && offer.zones.contains(&subnet.zone) {
            homes
                .entry(subnet.zone.as_str())
                .or_insert(subnet.id.clone());
        }
    }
    homes
}

fn may_have_machines(draft: &Draft) -> bool {
    let seen = &draft.snapshot.inventory;
    seen.nat_gateways
        .iter()
        .any(|nat| nat.phase == Phase::Ready)
        || handover::is_in_service(draft)
}

/// One that is being deleted still has the service's name.
fn await_predecessors(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    service: &str,
) -> Vec<StepId> {
    let mut gone = Vec::new();
    for endpoint in draft.snapshot.inventory.endpoints.under(&layout.vpc) {
        if endpoint.phase == Phase::Deleting && serves(intent, endpoint, service) {
            gone.push(draft.wait(Milestone::Gone(endpoint.handle()), []));
        }
    }
    gone
}

/// It joins new zones. Leaving a subnet ends the connections there, so that is done only to prune it.
fn moves(
    draft: &Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    current: &BTreeSet<Id<Subnet>>,
    mut homes: BTreeMap<&str, Id<Subnet>>,
) -> EndpointChange {
    let mut left = Vec::new();
    for id in current {
        let Some(subnet) = draft.world.subnets.get(id) else {
            // Its zone is unknown, and takes no second subnet.
            return EndpointChange::default();
        };
        if intent.prune
            && !homes.is_empty()
            && !layout.lists(id)
            && draft.owner.owned(subnet).is_some()
        {
            left.push(id.clone());
        }
    }
    for subnet in current
        .iter()
        .filter(|id| !left.contains(id))
        .filter_map(|id| draft.world.subnets.get(id))
    {
        homes.remove(subnet.zone.as_str());
    }
    EndpointChange {
        joined: homes.into_values().collect(),
        left,
        ..EndpointChange::default()
    }
}

pub(super) fn remove_group_if_dropped(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    endpoints_gone: Vec<StepId>,
) {
    if layout.groups.contains_key(role::VPC_ENDPOINTS) {
        return;
    }
    let mut groups = groups::named_for(intent, &draft.snapshot.inventory, role::VPC_ENDPOINTS);
    let Some(group) = groups.find_map(|group| draft.owner.owned(group)) else {
        return;
    };
    let users = blockers::of(draft, &group.handle());
    if users.is_empty() {
        draft.delete(group, endpoints_gone);
    } else {
        draft.keep_in_use(&*group, &users);
    }
}
