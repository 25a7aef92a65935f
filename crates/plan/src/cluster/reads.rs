//! What must be read before a cluster, or its removal, can be planned.

use super::{
    ClusterIntent, RangeIntent, bastion, bucket, dns, endpoints, handover, prune, target_groups,
};
use crate::model::*;
use crate::ownership::Whereabouts;
use crate::{eks, names};

pub(super) fn for_building(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = common(intent, seen);
    queries.push(Query::list(Kind::Zone, [Key::All]));
    // Those in the VPC of an EKS cluster are its Services', which matter only once it goes.
    if intent.eks.is_none() {
        queries.extend(balancers_in_vpcs(intent, seen));
    }
    queries.extend(bastion::reads(intent, seen));
    queries.extend(endpoints::reads(intent, seen));
    queries.extend(handover::reads(intent, seen));
    queries.extend(prune::reads(intent, seen));
    if let Some(wanted) = &intent.eks {
        queries.extend(eks::reads(wanted, seen));
        // They tell of an EKS cluster that stands here under another name.
        if seen.eks_clusters.get(&wanted.id()).is_none() {
            let interfaces = |vpc: &Vpc| Query::list(Kind::Interface, [Key::Parent(vpc.handle())]);
            queries.extend(vpcs(intent, seen).map(interfaces));
        }
    }
    if intent.network.vpc.is_none() && vpcs(intent, seen).next().is_none() {
        queries.extend(for_new_vpc(intent));
    }

    // One that the spec has dropped still lets traffic in.
    let matters = |balancer: &&LoadBalancer| {
        let mut names = intent.balancers.iter().map(|wanted| &wanted.name);
        names.any(|name| *name == balancer.name) || may_be_ours(intent, *balancer)
    };
    let balancers: Vec<_> = seen.balancers.iter().filter(matters).collect();
    for vpc in seen.vpcs.iter().filter(|vpc| may_be_ours(intent, *vpc)) {
        queries.push(Query::Attributes(vpc.handle()));
    }
    for balancer in &balancers {
        queries.push(Query::Attributes(balancer.handle()));
    }
    for group in seen.target_groups.iter() {
        if may_be_ours(intent, group) {
            queries.push(Query::Attributes(group.handle()));
        }
    }
    for balancer in balancers {
        if balancer.kind != BalancerKind::Classic {
            let parent = Key::Parent(balancer.handle());
            queries.push(Query::list(Kind::Listener, [parent]));
        }
    }
    queries
}

/// Whether its name is taken, and the pools that its ranges come from.
fn for_new_vpc(intent: &ClusterIntent) -> Vec<Query> {
    let name = Key::Name(names::vpc(&intent.name));
    let mut queries = vec![Query::list(Kind::Vpc, [name])];
    let mut ranges = intent.network.ipv4.iter().chain(&intent.network.ipv6);
    if ranges.any(|range| matches!(range, RangeIntent::Ipam { .. })) {
        queries.push(Query::list(Kind::IpamPool, [Key::All]));
    }
    queries
}

pub(super) fn for_removal(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = common(intent, seen);
    queries.extend(balancers_in_vpcs(intent, seen));
    for vpc in vpcs(intent, seen) {
        let within = |kind| Query::list(kind, [Key::Parent(vpc.handle())]);
        queries.extend([Kind::Instance, Kind::Interface].map(within));
        queries.extend([Kind::EgressOnlyGateway, Kind::CarrierGateway].map(within));
    }
    queries
}

/// Enough to read on. Whose it is, is proved once all has been read.
pub(super) fn may_be_ours(intent: &ClusterIntent, resource: &dyn Resource) -> bool {
    names::is_owned_by(resource.tags(), &intent.name)
        || names::is_owned_by(resource.tags(), intent.kubernetes_name())
}

/// Every VPC that may be the cluster's.
fn vpcs<'a>(intent: &'a ClusterIntent, seen: &'a Inventory) -> impl Iterator<Item = &'a Vpc> {
    seen.vpcs
        .iter()
        .filter(|vpc| may_be_ours(intent, *vpc) || intent.network.vpc.as_ref() == Some(&vpc.id))
}

fn common(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let by_owner = |kind| Query::list(kind, [Key::Owner(intent.name.clone())]);
    let mut queries = Vec::from([Kind::Vpc, Kind::InternetGateway, Kind::Address].map(by_owner));
    queries.extend(bucket::reads(intent, seen));
    queries.extend(dns::reads(intent, seen));
    if Whereabouts::needs_machines(intent, seen) {
        queries.push(by_owner(Kind::Instance));
    }
    if let Some(vpc) = &intent.network.vpc {
        queries.push(Query::list(Kind::Vpc, [Key::Id(vpc.raw.clone())]));
    }

    let parents = parents(intent, seen);
    if !parents.is_empty() {
        for kind in kinds_in_vpc(intent, seen) {
            queries.push(Query::list(kind, parents.clone()));
        }
    }
    queries
}

/// A recorded ID saves waiting for the VPC before asking what is in it.
fn parents(intent: &ClusterIntent, seen: &Inventory) -> Vec<Key> {
    let ids = vpcs(intent, seen)
        .map(|vpc| &vpc.id)
        .chain(&intent.network.vpc);
    ids.map(|id| Key::Parent(id.handle())).collect()
}

/// With those that have the names that it wants, wherever they are.
fn balancers_in_vpcs(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = Vec::new();
    let parents = parents(intent, seen);
    let names = intent
        .balancers
        .iter()
        .map(|balancer| balancer.name.clone());
    let balancer_keys: Vec<_> = names.map(Key::Name).chain(parents.clone()).collect();
    queries.push(Query::list(Kind::LoadBalancer, balancer_keys.clone()));
    queries.push(Query::list(Kind::ClassicBalancer, balancer_keys));
    if parents.is_empty() {
        return queries;
    }

    let target_names = target_groups::possible_names(intent).map(Key::Name);
    let target_keys = target_names.chain(parents);
    queries.push(Query::list(Kind::TargetGroup, target_keys));
    queries
}

fn kinds_in_vpc(intent: &ClusterIntent, seen: &Inventory) -> Vec<Kind> {
    let mut kinds = vec![
        Kind::Subnet,
        Kind::InternetGateway,
        Kind::NatGateway,
        Kind::RouteTable,
        Kind::SecurityGroup,
        Kind::Endpoint,
    ];
    if intent.network.ipv6.is_some() {
        kinds.push(Kind::EgressOnlyGateway);
    }
    let is_wavelength = |zone: &Zone| zone.kind == ZoneKind::Wavelength;
    if seen.zones.iter().any(is_wavelength) {
        kinds.push(Kind::CarrierGateway);
    }
    kinds
}
