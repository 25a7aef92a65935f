//! Picks a pool's subnets.

use std::collections::BTreeSet;

use super::{PoolIntent, Side, SubnetChoice};
use crate::machine::{Site, SiteSubnet};
use crate::model::*;
use crate::names;
use crate::value::Id;

pub(super) fn reads(intent: &PoolIntent) -> Option<Query> {
    match &intent.subnets {
        SubnetChoice::Picked { search, .. } => search.clone().map(Query::Search),
        SubnetChoice::Zones(..) | SubnetChoice::Private => None,
    }
}

pub(crate) fn wanted(
    choice: &SubnetChoice,
    site: &Site,
    seen: &Inventory,
) -> Result<BTreeSet<Id<Subnet>>, String> {
    let mut subnets = BTreeSet::new();
    match choice {
        SubnetChoice::Picked { ids, search } => {
            subnets.extend(ids.iter().cloned());
            if let Some(search) = search {
                let found = found(site, search, seen);
                if found.is_empty() && ids.is_empty() {
                    return Err(format!("subnets: no subnet for nodes matches {search}"));
                }
                subnets.extend(found);
            }
        }
        SubnetChoice::Zones(zones, side) => {
            for zone in zones {
                let in_zone = of_cluster(site, *side).filter(|subnet| subnet.zone == *zone);
                let ids: Vec<_> = in_zone.map(|subnet| subnet.id.clone()).collect();
                if ids.is_empty() {
                    return Err(format!("the cluster has no {} in {zone}", noun(*side)));
                }
                subnets.extend(ids);
            }
        }
        SubnetChoice::Private => {
            subnets.extend(of_cluster(site, Side::Private).map(|subnet| subnet.id.clone()));
            if subnets.is_empty() {
                return Err("the cluster has no private subnet".into());
            }
        }
    }
    Ok(subnets)
}

/// The public subnets that the pool could come to use without its spec saying so.
pub(crate) fn public_by_default(choice: &SubnetChoice, site: &Site) -> BTreeSet<Id<Subnet>> {
    let SubnetChoice::Zones(_, Side::Unsaid) = choice else {
        return BTreeSet::new();
    };
    let public = site.subnets.iter().filter(|subnet| subnet.public);
    public.map(|subnet| subnet.id.clone()).collect()
}

/// A group stands in one VPC, so those in the cluster's win.
fn found(site: &Site, search: &Search, seen: &Inventory) -> Vec<Id<Subnet>> {
    let for_nodes = seen
        .found(search, &seen.subnets)
        .filter(|subnet| !names::has(&subnet.tags, names::ASSOCIATION, names::FOR_PODS));
    let (at_home, elsewhere): (Vec<_>, Vec<_>) =
        for_nodes.partition(|subnet| site.vpc.as_ref() == Some(&subnet.vpc));
    let picked = if at_home.is_empty() {
        elsewhere
    } else {
        at_home
    };
    picked.into_iter().map(|subnet| subnet.id.clone()).collect()
}

fn of_cluster(site: &Site, side: Side) -> impl Iterator<Item = &SiteSubnet> {
    site.subnets.iter().filter(move |subnet| {
        let is_on_side = match side {
            Side::Public => subnet.public && !subnet.for_pods_only,
            Side::Private => !subnet.public && !subnet.for_pods_only,
            Side::Both | Side::Unsaid => !subnet.for_pods_only || !site.is_eks,
        };
        is_on_side && !subnet.edge
    })
}

fn noun(side: Side) -> &'static str {
    match side {
        Side::Public => "public subnet",
        Side::Private => "private subnet",
        Side::Both | Side::Unsaid => "subnet",
    }
}
