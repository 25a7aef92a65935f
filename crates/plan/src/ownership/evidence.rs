//! Tells a cluster from its namesakes. The owner tag holds only a name, which clusters in two namespaces can share.

use std::collections::BTreeSet;

use crate::cluster::{BalancerIntent, ClusterIntent, RangeIntent};
use crate::model::*;
use crate::names;
use crate::value::Tags;

/// Whose the resources are that carry the cluster's owner tag in one VPC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Evidence {
    Ours,
    Namesakes,
    None,
}

/// One VPC, as far as it concerns a cluster's name.
#[derive(Clone, Copy)]
pub(super) struct Premises<'a> {
    pub intent: &'a ClusterIntent,
    pub seen: &'a Inventory,
    pub vpc: &'a Vpc,
}

impl<'a> Premises<'a> {
    /// The strongest evidence decides. Only the mark is there by design: the rest is what CAPA happens to leave.
    pub fn evidence(self) -> Evidence {
        let marks = self.marks();
        if !marks.is_empty() {
            return self.judge(&marks);
        }
        let of_machines = self.namespaces_of_machines();
        if !of_machines.is_empty() {
            return self.judge(&of_machines);
        }
        match self.evidence_of_balancers() {
            Evidence::None if self.has_another_range() => Evidence::Namesakes,
            evidence => evidence,
        }
    }

    /// Whether the VPC itself was made for a cluster of this name.
    pub fn has_owner_tag(self) -> bool {
        let Self { intent, vpc, .. } = self;
        // A clone that kept its original's `network.vpc.tags` may have given its VPC both owner tags.
        let is_named_after = |owner: &str| vpc.name() == Some(&names::vpc(owner));
        let mut others = names::owners(&vpc.tags).filter(|owner| *owner != intent.name);
        names::is_owned_by(&vpc.tags, &intent.name) && !others.any(is_named_after)
    }

    /// Whether a cluster of this name has begun to build here.
    pub fn is_occupied(self) -> bool {
        self.has_owner_tag() || self.tagged_contents().next().is_some()
    }

    /// The namespaces with which the cluster's resources here are marked.
    pub fn marks(self) -> BTreeSet<&'a str> {
        if self.has_owner_tag()
            && let Some(mark) = names::namespace_mark(&self.vpc.tags)
        {
            return [mark].into();
        }
        self.tagged_contents()
            .filter_map(names::namespace_mark)
            .collect()
    }

    /// Whether the object records what AWS assigned to the cluster that is here. The IDs of a network do not count
    /// where they are only what any borrower would write.
    pub fn is_recorded(self) -> bool {
        let intent = self.intent;
        if self.has_owner_tag() && intent.network.vpc.as_ref() != Some(&self.vpc.id) {
            return false;
        }
        if self.has_owner_tag() && !intent.network.reads_as_borrowed() {
            return true;
        }
        let is_endpoint = |balancer: &LoadBalancer| {
            let endpoint = intent.endpoint_of_balancer();
            endpoint.is_some_and(|endpoint| endpoint.host == balancer.dns_name)
        };
        let is_in_status = |group: &SecurityGroup| intent.recorded_groups.contains(&group.id);
        self.tagged(&self.seen.balancers).any(is_endpoint)
            || self.tagged(&self.seen.groups).any(is_in_status)
    }

    fn tagged<T: Resource + Clone>(self, table: &'a Table<T>) -> impl Iterator<Item = &'a T> {
        let inside = table.under(&self.vpc.id);
        inside.filter(move |resource| names::is_owned_by(resource.tags(), &self.intent.name))
    }

    /// The tags of what a cluster makes in any VPC, a borrowed one too.
    fn tagged_contents(self) -> impl Iterator<Item = &'a Tags> {
        let groups = self.tagged(&self.seen.groups).map(Resource::tags);
        let balancers = self.tagged(&self.seen.balancers).map(Resource::tags);
        // A namesake that loses the race for the groups' names leaves idle target groups. Their mark says nothing of
        // the winner's resources, which may have none.
        let has_unmarked_group = self
            .tagged(&self.seen.groups)
            .any(|group| names::namespace_mark(&group.tags).is_none());
        let is_a_claim = move |group: &&TargetGroup| match names::namespace_mark(&group.tags) {
            Some(mark) if group.balancers.is_empty() => {
                mark == self.intent.namespace && !has_unmarked_group
            }
            Some(_) | None => true,
        };
        let target_groups = self.tagged(&self.seen.target_groups).filter(is_a_claim);
        groups
            .chain(balancers)
            .chain(target_groups.map(Resource::tags))
    }

    fn judge(self, namespaces: &BTreeSet<&str>) -> Evidence {
        if namespaces.contains(self.intent.namespace.as_str()) {
            Evidence::Ours
        } else {
            Evidence::Namesakes
        }
    }

    fn namespaces_of_machines(self) -> BTreeSet<&'a str> {
        self.tagged(&self.seen.instances)
            .filter_map(|instance| names::machine_of(&instance.tags))
            .map(|(namespace, _)| namespace)
            .collect()
    }

    /// The default name of a network load balancer holds the namespace. Any other name can only speak against us.
    fn evidence_of_balancers(self) -> Evidence {
        let intent = self.intent;
        let present: Vec<_> = self.tagged(&self.seen.balancers).collect();
        if present.is_empty() {
            return Evidence::None;
        }
        let is_present = |name: &String| present.iter().any(|balancer| balancer.name == *name);
        if is_present(&names::load_balancer(
            &intent.namespace,
            &intent.name,
            false,
        )) {
            return Evidence::Ours;
        }
        // A copied spec has its original's secondary load balancer, so one name in common is not enough.
        let is_called_otherwise = |wanted: &BalancerIntent| {
            let mut schemes = present.iter().map(|balancer| balancer.internal);
            !is_present(&wanted.name) && schemes.any(|internal| internal == wanted.internal)
        };
        let wanted = &intent.balancers;
        let has_one_in_common = wanted.iter().any(|wanted| is_present(&wanted.name));
        if has_one_in_common && !wanted.iter().any(is_called_otherwise) {
            Evidence::None
        } else {
            Evidence::Namesakes
        }
    }

    fn has_another_range(self) -> bool {
        let Some(RangeIntent::Given { cidr, .. }) = self.intent.network.ipv4 else {
            return false;
        };
        self.has_owner_tag() && cidr != self.vpc.cidr
    }
}
