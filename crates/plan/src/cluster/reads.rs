//! What must be read before a cluster, or its removal, can be planned.

use super::{ClusterIntent, RangeIntent, bastion, bucket, listeners};
use crate::model::*;
use crate::names;

pub(super) fn for_building(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = common(intent, seen);
    queries.push(Query::list(Kind::Zone, [Key::All]));
    queries.extend(bastion::reads(intent, seen));
    if intent.network.vpc.is_none() && vpcs(intent, seen).next().is_none() {
        queries.push(Query::list(
            Kind::Vpc,
            [Key::Name(names::vpc(&intent.name))],
        ));
        let ranges = intent.network.ipv4.iter().chain(&intent.network.ipv6);
        if ranges
            .into_iter()
            .any(|range| matches!(range, RangeIntent::Ipam { .. }))
        {
            queries.push(Query::list(Kind::IpamPool, [Key::All]));
        }
    }
    let owned_vpcs = vpcs(intent, seen)
        .filter(|vpc| intent.owns(*vpc))
        .map(Resource::handle);
    let named = |balancer: &&LoadBalancer| {
        intent
            .balancers
            .iter()
            .any(|wanted| wanted.name == balancer.name)
    };
    let balancers = seen.balancers.iter().filter(named);
    let target_groups = seen
        .target_groups
        .iter()
        .filter(|group| intent.owns(*group))
        .map(Resource::handle);
    queries.extend(
        owned_vpcs
            .chain(balancers.clone().map(Resource::handle))
            .chain(target_groups)
            .map(Query::Attributes),
    );
    for balancer in balancers.filter(|balancer| balancer.kind != BalancerKind::Classic) {
        queries.push(Query::list(
            Kind::Listener,
            [Key::Parent(balancer.handle())],
        ));
    }
    queries
}

pub(super) fn for_removal(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = common(intent, seen);
    for vpc in vpcs(intent, seen) {
        let within = |kind| Query::list(kind, [Key::Parent(vpc.handle())]);
        queries.extend([Kind::Instance, Kind::Interface].map(within));
        queries.extend([Kind::EgressOnlyGateway, Kind::CarrierGateway].map(within));
    }
    queries
}

/// Every VPC that may be the cluster's.
pub(super) fn vpcs<'a>(
    intent: &'a ClusterIntent,
    seen: &'a Inventory,
) -> impl Iterator<Item = &'a Vpc> {
    seen.vpcs
        .iter()
        .filter(|vpc| intent.owns(*vpc) || intent.network.vpc.as_ref() == Some(&vpc.id))
}

fn common(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let by_owner = |kind| Query::list(kind, [Key::Owner(intent.name.clone())]);
    let mut queries = Vec::from([Kind::Vpc, Kind::InternetGateway, Kind::Address].map(by_owner));
    queries.extend(bucket::reads(intent, seen));
    if let Some(vpc) = &intent.network.vpc {
        queries.push(Query::list(Kind::Vpc, [Key::Id(vpc.raw.clone())]));
    }

    // A recorded ID saves waiting for the VPC before asking what is in it.
    let ids = vpcs(intent, seen)
        .map(|vpc| &vpc.id)
        .chain(&intent.network.vpc);
    let parents: Vec<_> = ids.map(|id| Key::Parent(id.handle())).collect();
    let named = intent
        .balancers
        .iter()
        .map(|balancer| Key::Name(balancer.name.clone()));
    let balancer_keys: Vec<_> = named.chain(parents.clone()).collect();
    queries.extend(
        [Kind::LoadBalancer, Kind::ClassicBalancer]
            .map(|kind| Query::list(kind, balancer_keys.clone())),
    );
    if parents.is_empty() {
        return queries;
    }

    let target_names = intent
        .balancers
        .iter()
        .flat_map(listeners::possible_target_names)
        .map(Key::Name);
    queries.push(Query::list(
        Kind::TargetGroup,
        target_names.chain(parents.clone()),
    ));
    let within = |kind| Query::list(kind, parents.clone());
    queries.extend(
        [
            Kind::Subnet,
            Kind::InternetGateway,
            Kind::NatGateway,
            Kind::RouteTable,
        ]
        .map(within),
    );
    queries.extend([Kind::SecurityGroup, Kind::Endpoint].map(within));
    if intent.network.ipv6.is_some() {
        queries.push(within(Kind::EgressOnlyGateway));
    }
    if seen
        .zones
        .iter()
        .any(|zone| zone.kind == ZoneKind::Wavelength)
    {
        queries.push(within(Kind::CarrierGateway));
    }
    queries
}
