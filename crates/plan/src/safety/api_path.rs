//! Objects to a change of a route or an alias after which those who reached the API no longer would.

use super::access::admits;
use super::{Objection, Scene};
use crate::model::*;
use crate::value::{Cidr, Id, Rule, Source, Traffic};

pub(super) fn check(scene: Scene, before: &Inventory, after: &Inventory) -> Result<(), Objection> {
    for subnet in &scene.access.subnets {
        let old = way_out(before, subnet);
        let new = way_out(after, subnet);
        if old != new && reaches_api(scene, before, old) && !reaches_api(scene, after, new) {
            let subnet = before.label(&subnet.handle());
            return Err(format!(
                "machines in subnet {subnet} would no longer reach the API. {}",
                cure(scene, new)
            ));
        }
    }
    for record in before.dns_records.iter() {
        if let Some(moved) = after.dns_records.get(&record.id)
            && moved != record
            && leads_to_machines(before, record)
            && !leads_to_machines(after, moved)
        {
            return Err(format!(
                "{} would lead to no control-plane machine",
                record.name
            ));
        }
    }
    Ok(())
}

/// How a subnet reaches the IPv4 internet.
#[derive(Clone, Copy, PartialEq)]
enum WayOut {
    None,
    From(Cidr),
    /// From addresses that we do not know.
    Other,
}

fn way_out(world: &Inventory, subnet: &Id<Subnet>) -> WayOut {
    let routes = world.route_table_of(subnet).map(|table| &table.routes);
    let Some(route) =
        routes.and_then(|routes| routes.get(&Cidr::ANY_V4).or(routes.get(&Cidr::NAT64)))
    else {
        return WayOut::None;
    };
    let RouteTarget::Nat(id) = &route.target else {
        return WayOut::Other;
    };
    let live = world.nat_gateways.get(id).filter(|nat| nat.phase.is_live());
    live.and_then(|nat| world.address_of(nat))
        .map_or(WayOut::None, WayOut::From)
}

fn reaches_api(scene: Scene, world: &Inventory, way_out: WayOut) -> bool {
    let is_admitted = |admits: &dyn Fn(Cidr) -> bool| match way_out {
        WayOut::None => false,
        WayOut::From(address) => admits(address),
        WayOut::Other => true,
    };
    if scene.access.endpoint.is_some() {
        let mut endpoints = world.eks_clusters.iter().map(|cluster| &cluster.endpoint);
        return endpoints
            .all(|endpoint| endpoint.private || is_admitted(&|address| endpoint.admits(&address)));
    }
    let Some((id, port)) = &scene.access.front else {
        return true;
    };
    // Until a new one is there, its predecessor has the same groups.
    let is_ours = |balancer: &&LoadBalancer| scene.access.balancers.contains_key(&balancer.id);
    let classic = world
        .balancers
        .iter()
        .filter(is_ours)
        .find(|balancer| balancer.kind == BalancerKind::Classic);
    let Some(front) = world.balancers.get(id).or(classic) else {
        return true;
    };
    front.internal
        || is_admitted(&|address| {
            let flow = Rule {
                traffic: Traffic::tcp(*port, *port),
                source: Source::Cidr(address),
            };
            front.groups.is_empty() || admits(world, &front.groups, &flow)
        })
}

fn cure(scene: Scene, way_out: WayOut) -> String {
    match (&scene.access.endpoint, way_out) {
        (Some(_), WayOut::From(address)) if address.known().is_some() => {
            format!("Set endpointAccess.private, or list {address} in endpointAccess.publicCIDRs")
        }
        (Some(_), WayOut::From(_)) => {
            "Set endpointAccess.private, or list the new NAT address in endpointAccess.publicCIDRs"
                .into()
        }
        (Some(_), WayOut::None | WayOut::Other) => "Set endpointAccess.private".into(),
        (None, WayOut::From(address)) => format!("Its load balancer does not admit {address}"),
        (None, WayOut::None | WayOut::Other) => {
            "It is internet-facing, so first point their default route at another way out".into()
        }
    }
}

/// A target that is yet to be named is the load balancer that the plan has made.
fn leads_to_machines(world: &Inventory, record: &DnsRecord) -> bool {
    let is_pending = record
        .aliases
        .values()
        .any(|alias| alias.target.0.known().is_none());
    world
        .balancers
        .iter()
        .filter(|balancer| record.points_at(balancer) || is_pending && balancer.dns_zone.is_none())
        .any(|balancer| !world.api_members(balancer).is_empty())
}
