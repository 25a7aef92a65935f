//! Picks a new machine's subnet: that of its first interface, else one that its spec names, else one of the cluster's.

use super::{Choice, MachineIntent, SiteSubnet};
use crate::model::*;
use crate::names;
use crate::value::Id;

pub(super) struct Location {
    pub vpc: Id<Vpc>,
    pub subnet: Id<Subnet>,
    pub zone: String,
    pub ipv6: bool,
}

pub(super) fn reads(intent: &MachineIntent, seen: &Inventory) -> Vec<Query> {
    let by_id = |id: &Id<Subnet>| Query::list(Kind::Subnet, [Key::Id(id.raw.clone())]);
    if let Some(id) = intent.options.interfaces.first() {
        let mut queries = vec![Query::list(Kind::Interface, [Key::Id(id.raw.clone())])];
        if let Some(interface) = seen.interfaces.get(id) {
            queries.push(by_id(&interface.subnet));
        }
        return queries;
    }
    match &intent.subnet {
        Some(Choice::Id(id)) => vec![by_id(id)],
        Some(Choice::Search(search)) => vec![Query::Search(search.clone())],
        None => Vec::new(),
    }
}

pub(super) fn locate(intent: &MachineIntent, seen: &Inventory) -> Result<Location, String> {
    if let Some(id) = intent.options.interfaces.first() {
        let interface = seen.interfaces.get(id);
        return match interface.and_then(|interface| seen.subnets.get(&interface.subnet)) {
            Some(subnet) => best_of(intent, &[subnet]),
            None => Err(format!("network interface {id} does not exist")),
        };
    }
    match &intent.subnet {
        Some(Choice::Id(id)) => match seen.subnets.get(id) {
            Some(subnet) => best_of(intent, &[subnet]),
            None => Err(format!("subnet {id} does not exist")),
        },
        Some(Choice::Search(search)) => {
            let found: Vec<_> = seen.found(search, &seen.subnets).collect();
            best_of(intent, &found)
        }
        None => first_of_cluster(intent),
    }
}

fn first_of_cluster(intent: &MachineIntent) -> Result<Location, String> {
    let fits = |subnet: &&SiteSubnet| {
        subnet.public == intent.wants_public_ip()
            && intent.accepts_zone(&subnet.zone)
            && !subnet.for_pods_only
            && (!subnet.edge || intent.zone.is_some())
    };
    let site = &intent.site;
    let (Some(vpc), Some(subnet)) = (&site.vpc, site.subnets.iter().find(fits)) else {
        let side = names::role::of_subnet(intent.wants_public_ip());
        return Err(format!(
            "the cluster has no {side} subnet{}",
            in_zone(intent)
        ));
    };
    Ok(Location {
        vpc: vpc.clone(),
        subnet: subnet.id.clone(),
        zone: subnet.zone.clone(),
        ipv6: subnet.ipv6,
    })
}

/// Of those that fit the machine, one in the cluster's VPC is preferred.
fn best_of(intent: &MachineIntent, candidates: &[&Subnet]) -> Result<Location, String> {
    let site = &intent.site;
    let listed = |subnet: &Subnet| site.subnets.iter().find(|listed| listed.id == subnet.id);
    let fits = |subnet: &Subnet| {
        let for_pods_only = names::has(&subnet.tags, names::ASSOCIATION, names::FOR_PODS);
        // A cluster that lists no subnets cannot say which are public.
        let may_be_public =
            site.subnets.is_empty() || listed(subnet).is_some_and(|listed| listed.public);
        intent.accepts_zone(&subnet.zone)
            && !for_pods_only
            && (may_be_public || !intent.wants_public_ip())
    };
    let fitting = candidates.iter().filter(|subnet| fits(subnet));
    let Some(best) = fitting.min_by_key(|subnet| site.vpc.as_ref() != Some(&subnet.vpc)) else {
        let needed = if intent.wants_public_ip() {
            "public subnet of the cluster"
        } else {
            "subnet for machines"
        };
        return Err(format!(
            "none of the {} subnets that the spec picks is a {needed}{}",
            candidates.len(),
            in_zone(intent)
        ));
    };
    Ok(Location {
        vpc: best.vpc.clone(),
        subnet: best.id.clone(),
        zone: best.zone.clone(),
        ipv6: listed(best).map_or(best.ipv6.is_some(), |listed| listed.ipv6),
    })
}

/// The end of a message, if the machine asks for a zone.
fn in_zone(intent: &MachineIntent) -> String {
    match &intent.zone {
        Some(zone) => format!(" in {zone}"),
        None => String::new(),
    }
}

impl MachineIntent {
    /// The subnet that a launch would use, if there is one.
    pub fn launch_subnet(&self, seen: &Inventory) -> Option<Id<Subnet>> {
        Some(locate(self, seen).ok()?.subnet)
    }

    fn wants_public_ip(&self) -> bool {
        self.options.public_ip == Some(true)
    }

    fn accepts_zone(&self, zone: &str) -> bool {
        self.zone.as_ref().is_none_or(|wanted| wanted == zone)
    }
}
