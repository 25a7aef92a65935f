//! The promises that must hold after every single write, not only at the end.

use std::collections::BTreeSet;

use slackwater_plan::model::*;
use slackwater_plan::names;
use slackwater_plan::value::{Cidr, Source};
use slackwater_plan::write::{ClassicWrite, Ec2Write, ElbWrite, Launch, Write, WriteTarget};

use crate::facts::access;
use crate::watch::Watch;

/// What others add in the simulation carries this in its key or description.
pub(crate) const FOREIGN: &str = "foreign";

#[derive(Default)]
pub(crate) struct Guard {
    /// Someone else's resources.
    pub foreign: BTreeSet<Handle>,
    /// The access of a cluster that has settled on the current spec. Without it, access is not checked.
    pub allowed: Option<BTreeSet<String>>,
    pub is_destroying: bool,
    pub is_pruning: bool,
    pub watch: Option<Watch>,
}

pub(crate) fn all_access(world: &Inventory) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for group in world.groups.iter() {
        all.extend(group.ingress.keys().map(|rule| access(world, group, rule)));
    }
    all
}

impl Guard {
    pub fn check(&self, write: &Write, before: &Inventory, after: &Inventory) {
        self.check_foreign(write, before);
        if let Write::Ec2(Ec2Write::Launch(launch)) = write {
            check_sole_instance(launch, after);
        }
        if self.is_destroying {
            return;
        }
        if let WriteTarget::Deleted(handle) = write.target()
            && !self.is_pruning
        {
            check_may_go(&handle, before);
        }
        if let Some(allowed) = &self.allowed {
            check_access(allowed, write, before, after);
        }
    }

    fn check_foreign(&self, write: &Write, before: &Inventory) {
        let target = write.target();
        let Some(resource) = target.handle().and_then(|handle| before.find(handle)) else {
            return;
        };
        let is_foreign = self.foreign.contains(&resource.handle());
        let is_their_tag =
            |key: &String| key.contains(FOREIGN) || (is_foreign && key == names::NAME);
        let is_harmful = match write {
            Write::Ec2(Ec2Write::Tag { tags, .. })
            | Write::Elb(ElbWrite::Tag { tags, .. })
            | Write::ClassicElb(ClassicWrite::Tag { tags, .. }) => {
                let claims_it = tags.values().any(|value| value == names::OWNED);
                tags.keys().any(is_their_tag) || (is_foreign && claims_it)
            }
            Write::Ec2(Ec2Write::Untag { keys, .. })
            | Write::Elb(ElbWrite::Untag { keys, .. })
            | Write::ClassicElb(ClassicWrite::Untag { keys, .. }) => keys.iter().any(is_their_tag),
            Write::Ec2(Ec2Write::Revoke { rules, .. }) => {
                let mut sources = rules.iter().map(|rule| &rule.source);
                is_foreign || sources.any(|source| matches!(source, Source::PrefixList(_)))
            }
            Write::Ec2(Ec2Write::SetRoute {
                table, destination, ..
            }) => {
                let table = before.route_tables.get(table).unwrap();
                let old_target = table.routes.get(destination).map(|route| &route.target);
                is_foreign || matches!(old_target, Some(RouteTarget::Other(_)))
            }
            _ => is_foreign,
        };
        assert!(!is_harmful, "{write:?} touches what is someone else's");
    }
}

fn check_sole_instance(launch: &Launch, after: &Inventory) {
    let name = launch.tags.get(names::NAME).map(String::as_str);
    let is_its = |instance: &&Instance| !instance.state.is_ending() && instance.name() == name;
    let count = after.instances.iter().filter(is_its).count();
    assert!(count <= 1, "{} has two instances", launch.identity);
}

/// No edit deletes a subnet, a load balancer or a VPC that is in use.
fn check_may_go(deleted: &Handle, before: &Inventory) {
    let must_stay = match deleted.kind {
        Kind::Subnet | Kind::LoadBalancer | Kind::ClassicBalancer => true,
        Kind::Vpc => before
            .subnets
            .iter()
            .any(|subnet| subnet.vpc.raw == deleted.id),
        _ => false,
    };
    assert!(
        !must_stay,
        "{deleted} was deleted, though the cluster lives"
    );
}

/// Nothing opens that the spec does not allow, and nothing is cut that it does.
fn check_access(allowed: &BTreeSet<String>, write: &Write, before: &Inventory, after: &Inventory) {
    match write {
        Write::Ec2(Ec2Write::Grant { group, rules }) => {
            let group = after.groups.get(group).unwrap();
            for (rule, _) in rules {
                let opened = access(after, group, rule);
                assert!(
                    allowed.contains(&opened),
                    "{opened}, which the spec does not allow"
                );
            }
        }
        Write::Ec2(Ec2Write::Revoke { group, rules }) => {
            let group = before.groups.get(group).unwrap();
            for rule in rules {
                let cut = access(before, group, rule);
                let is_idle =
                    matches!(rule.source, Source::Cidr(ip) if is_idle_address(before, ip));
                assert!(
                    is_idle || !allowed.contains(&cut),
                    "cut, though the spec allows it: {cut}"
                );
            }
        }
        Write::Ec2(Ec2Write::SetRoute {
            target: RouteTarget::Nat(nat),
            ..
        }) => {
            let is_pending = after.nat_gateways.get(nat).unwrap().phase == Phase::Pending;
            assert!(!is_pending, "a route leads to {nat} before it is ready");
        }
        _ => {}
    }
}

/// One of the account's addresses, through which no traffic leaves.
fn is_idle_address(world: &Inventory, ip: Cidr) -> bool {
    let is_routed_to = |nat: &NatGateway| {
        let target = RouteTarget::Nat(nat.id.clone());
        let tables = world.route_tables.iter();
        let mut routes = tables.flat_map(|table| table.routes.values());
        routes.any(|route| route.target == target)
    };
    let sends_from_it =
        |nat: &NatGateway| nat.phase == Phase::Ready && nat.ip == Some(ip) && is_routed_to(nat);
    world.addresses.iter().any(|address| address.ip == ip)
        && !world.nat_gateways.iter().any(sends_from_it)
}
