//! Tells the safety check which access a cluster's spec wants.

use std::collections::BTreeSet;

use super::{BalancerIntent, Basis, ClusterIntent, GroupIntent, Layout, Peer};
use crate::model::{Inventory, Resource};
use crate::names;
use crate::names::role::{API_BALANCER, BASTION, CONTROL_PLANE, NODE, SERVICE_BALANCER};
use crate::safety::{Access, BalancerAccess, GroupAccess, Want};

pub(super) fn wanted(intent: &ClusterIntent, layout: &Layout, seen: &Inventory) -> Access {
    let has_balancer = layout.balancers.iter().chain(&layout.outgoing).any(|id| {
        seen.balancers
            .get(id)
            .is_some_and(|balancer| names::is_owned_by(&balancer.tags, &intent.name))
    });
    let has_record = seen
        .dns_records
        .iter()
        .filter_map(|record| record.claim.as_ref())
        .any(|claim| claim.vpc == layout.vpc && claim.cluster == intent.name);
    let groups_of = |roles: &[&str]| -> BTreeSet<_> {
        let ids = roles.iter().filter_map(|role| layout.groups.get(*role));
        ids.cloned().collect()
    };
    let control_plane = groups_of(&[CONTROL_PLANE, NODE, SERVICE_BALANCER]);
    let workers = groups_of(&[NODE, SERVICE_BALANCER]);
    let mut access = Access {
        machines: vec![control_plane.clone(), workers, groups_of(&[BASTION])],
        backend: control_plane,
        group_for_clients: layout.groups.get(SERVICE_BALANCER).cloned(),
        subnets: layout
            .subnets
            .iter()
            .map(|subnet| subnet.id.clone())
            .collect(),
        vpc_ranges: std::iter::once(layout.ipv4).chain(layout.ipv6).collect(),
        is_in_service: intent.endpoint_of_balancer().is_some() || has_balancer || has_record,
        rule_quota: intent.rule_quota,
        front: layout
            .balancers
            .first()
            .cloned()
            .zip(intent.balancers.first().map(|primary| primary.api.port)),
        api_hosts: intent
            .endpoints()
            .map(|endpoint| endpoint.host.clone())
            .chain(layout.endpoint_name.clone())
            .collect(),
        prunes: intent.prune,
        endpoint: intent.eks.as_ref().map(|eks| eks.endpoint_wish(layout)),
        ..Access::default()
    };
    for group in intent
        .groups
        .iter()
        .filter(|group| group.borrowed.is_none())
    {
        if let Some(id) = layout.groups.get(&group.role) {
            access.groups.insert(id.clone(), of_group(layout, group));
        }
    }
    for (id, balancer) in layout.balancers.iter().zip(&intent.balancers) {
        access
            .balancers
            .insert(id.clone(), of_balancer(layout, balancer));
    }
    let outgoing = layout.outgoing_in(seen);
    if let Some((outgoing, primary)) = outgoing.zip(intent.balancers.first())
        && !layout.pruned.contains(&outgoing.handle())
    {
        access
            .balancers
            .insert(outgoing.id.clone(), of_balancer(layout, primary));
    }
    access
}

fn of_group(layout: &Layout, group: &GroupIntent) -> GroupAccess {
    let mut access = GroupAccess::default();
    for (rule, askers) in layout.wanted_rules(group).unwrap_or_default() {
        for asker in askers {
            let basis = match asker.peer {
                // Whoever asks, these are the cluster itself.
                Peer::NatAddresses { .. } | Peer::VpcIpv4 | Peer::AllVpcIpv4 | Peer::VpcIpv6 => {
                    Basis::BuiltIn
                }
                Peer::Cidr(_) | Peer::Group(_) | Peer::Role(_) | Peer::WithoutNat(_) => {
                    asker.basis.clone()
                }
            };
            let basis = match (basis, &layout.lapsed_balancer) {
                (Basis::Default { field }, Some(balancer)) if group.role == API_BALANCER => {
                    Basis::Lapsed {
                        field,
                        balancer: balancer.clone(),
                    }
                }
                (basis, _) => basis,
            };
            access.wants.push(Want {
                rule: rule.clone(),
                basis,
                asked_by: asker.asked_by.clone(),
            });
        }
    }
    for asker in &group.rules {
        if let Peer::NatAddresses { .. } = asker.peer {
            access.from_nats.extend(layout.traffic_of(asker));
        }
    }
    access
}

fn of_balancer(layout: &Layout, balancer: &BalancerIntent) -> BalancerAccess {
    let listeners = std::iter::once(&balancer.api).chain(&balancer.extra_listeners);
    let mut ports = layout.former_api_ports.clone();
    ports.extend(listeners.map(|listener| listener.port));
    BalancerAccess {
        ports,
        preserves_client_ip: balancer.preserve_client_ip,
    }
}
