//! The promises that must hold after every single write, not only at the end.

use std::collections::BTreeSet;

use slackwater_plan::model::*;
use slackwater_plan::names;
use slackwater_plan::value::Source;
use slackwater_plan::write::{ClassicWrite, Ec2Write, ElbWrite, Write, WriteTarget};

use crate::facts::access;

/// What others add in the simulation carries this in its key or description.
pub(crate) const FOREIGN: &str = "foreign";

#[derive(Default)]
pub(crate) struct Guard {
    /// Someone else's resources.
    pub foreign: BTreeSet<Handle>,
    /// The access of a cluster that has settled on the current spec. Without it, access is not checked.
    pub allowed: Option<BTreeSet<String>>,
    pub is_destroying: bool,
}

pub(crate) fn all_access(world: &Inventory) -> BTreeSet<String> {
    world
        .groups
        .iter()
        .flat_map(|group| {
            group
                .ingress
                .keys()
                .map(move |rule| access(world, group, rule))
        })
        .collect()
}

impl Guard {
    pub fn check(&self, write: &Write, before: &Inventory, after: &Inventory) {
        self.check_foreign(write, before);
        if let Write::Ec2(Ec2Write::Launch(launch)) = write {
            let twins = after.instances.iter().filter(|it| {
                !it.state.is_ending()
                    && it.name() == launch.tags.get(names::NAME).map(String::as_str)
            });
            assert!(twins.count() <= 1, "{} has two instances", launch.identity);
        }
        if self.is_destroying {
            return;
        }
        if let WriteTarget::Deleted(handle) = write.target() {
            let has_parts = before
                .resources()
                .any(|it| it.kind() == Kind::Subnet && it.parent().as_ref() == Some(&handle));
            let is_lasting = matches!(
                handle.kind,
                Kind::Subnet | Kind::LoadBalancer | Kind::ClassicBalancer
            ) || has_parts;
            assert!(
                !is_lasting,
                "{handle} was deleted, though the cluster lives"
            );
        }
        self.check_access(write, before, after);
    }

    fn check_foreign(&self, write: &Write, before: &Inventory) {
        let Some(target) = write
            .target()
            .handle()
            .and_then(|handle| before.find(handle))
        else {
            return;
        };
        let is_foreign = self.foreign.contains(&target.handle());
        let is_theirs = |key: &String| key.contains(FOREIGN) || is_foreign && key == names::NAME;
        let is_harmless = match write {
            Write::Ec2(Ec2Write::Tag { tags, .. })
            | Write::Elb(ElbWrite::Tag { tags, .. })
            | Write::ClassicElb(ClassicWrite::Tag { tags, .. }) => !tags
                .iter()
                .any(|(key, value)| is_theirs(key) || is_foreign && value == names::OWNED),
            Write::Ec2(Ec2Write::Untag { keys, .. })
            | Write::Elb(ElbWrite::Untag { keys, .. })
            | Write::ClassicElb(ClassicWrite::Untag { keys, .. }) => !keys.iter().any(is_theirs),
            Write::Ec2(Ec2Write::Revoke { rules, .. }) => {
                !is_foreign
                    && !rules
                        .iter()
                        .any(|rule| matches!(rule.source, Source::PrefixList(_)))
            }
            Write::Ec2(Ec2Write::SetRoute {
                table, destination, ..
            }) => {
                let old = before
                    .route_tables
                    .get(table)
                    .unwrap()
                    .routes
                    .get(destination);
                !is_foreign
                    && !old.is_some_and(|route| matches!(route.target, RouteTarget::Other(_)))
            }
            _ => !is_foreign,
        };
        assert!(is_harmless, "{write:?} touches what is someone else's");
    }

    fn check_access(&self, write: &Write, before: &Inventory, after: &Inventory) {
        let Some(allowed) = &self.allowed else { return };
        let carries_traffic = |ip| {
            let is_routed = |nat: &NatGateway| {
                before
                    .route_tables
                    .iter()
                    .flat_map(|it| it.routes.values())
                    .any(|it| it.target == RouteTarget::Nat(nat.id.clone()))
            };
            before
                .nat_gateways
                .iter()
                .any(|nat| nat.phase == Phase::Ready && nat.ip == Some(ip) && is_routed(nat))
        };
        match write {
            Write::Ec2(Ec2Write::Grant { group, rules }) => {
                for opened in rules
                    .iter()
                    .map(|(rule, _)| access(after, after.groups.get(group).unwrap(), rule))
                {
                    assert!(
                        allowed.contains(&opened),
                        "{opened}, which the spec does not allow"
                    );
                }
            }
            Write::Ec2(Ec2Write::Revoke { group, rules }) => {
                for rule in rules {
                    let cut = access(before, before.groups.get(group).unwrap(), rule);
                    let is_idle = cut.ends_with("of ours")
                        && !matches!(rule.source, Source::Cidr(ip) if carries_traffic(ip));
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
                assert!(
                    after.nat_gateways.get(nat).unwrap().phase != Phase::Pending,
                    "a route leads to {nat} before it is ready"
                );
            }
            _ => {}
        }
    }
}
