//! What a machine should be, in terms that know nothing of Kubernetes.

use std::collections::{BTreeMap, BTreeSet};

use super::{Bootstrap, ImageChoice};
use crate::cluster::AddressPool;
use crate::model::*;
use crate::names;
use crate::value::{Id, Tags};
use crate::write::InstanceOptions;

#[derive(Clone, Debug, Hash)]
pub struct MachineIntent {
    pub name: String,
    /// The value of the tag that tells it from its namesakes.
    pub machine: String,
    pub uid: Option<String>,
    pub site: Site,
    /// The instance that it has had. No other is ever launched.
    pub recorded: Option<Id<Instance>>,
    pub control_plane: bool,
    /// A pool made the instance, and decides all about it but the machine's own tags.
    pub pooled: bool,
    pub tags: Tags,
    /// What an earlier pass set. Only these may be removed again.
    pub recorded_tags: BTreeSet<String>,
    pub recorded_groups: BTreeSet<Id<SecurityGroup>>,
    pub groups: Vec<Id<SecurityGroup>>,
    pub extra_groups: Vec<Choice<SecurityGroup>>,
    pub subnet: Option<Choice<Subnet>>,
    pub zone: Option<String>,
    pub primary_ipv6: bool,
    pub address_pool: Option<AddressPool>,
    pub image: ImageChoice,
    pub host: Option<HostIntent>,
    pub options: InstanceOptions,
    /// Without it, nothing is launched.
    pub bootstrap: Option<Bootstrap>,
    /// Where bootstrap data may lie in AWS.
    pub stored: Vec<Stored>,
    pub discard_bootstrap_data: bool,
}

/// What a machine needs to know of its cluster.
#[derive(Clone, Debug, Default, Hash)]
pub struct Site {
    pub cluster: String,
    pub region: String,
    pub vpc: Option<Id<Vpc>>,
    /// A pass has found that what has the cluster's name in that VPC is the cluster's.
    pub is_built: bool,
    /// Its control plane is EKS.
    pub is_eks: bool,
    pub subnets: Vec<SiteSubnet>,
    /// Those that this machine belongs behind.
    pub balancers: Vec<Handle>,
    /// The same by name, in a cluster that someone else manages and need not record them for.
    pub named_balancers: Vec<(Kind, String)>,
    /// The zones that the cluster records for each of them, by name.
    pub balancer_zones: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct SiteSubnet {
    pub id: Id<Subnet>,
    pub zone: String,
    pub public: bool,
    /// It is in an edge zone, which a machine enters only by asking for it.
    pub edge: bool,
    pub for_pods_only: bool,
    pub ipv6: bool,
}

#[derive(Clone, Debug)]
pub enum Choice<T> {
    Id(Id<T>),
    Search(Search),
}

impl Choice<SecurityGroup> {
    pub(crate) fn query(&self) -> Option<Query> {
        match self {
            Self::Id(_) => None,
            Self::Search(search) => Some(Query::Search(search.clone())),
        }
    }

    /// Fails with the search, if that finds no group in `vpc`.
    pub(crate) fn resolve(
        &self,
        seen: &Inventory,
        vpc: Option<&Id<Vpc>>,
    ) -> Result<Vec<Id<SecurityGroup>>, &Search> {
        let search = match self {
            Self::Id(id) => return Ok(vec![id.clone()]),
            Self::Search(search) => search,
        };
        let found: Vec<_> = seen
            .found(search, &seen.groups)
            .filter(|group| vpc.is_none_or(|vpc| group.vpc == *vpc))
            .map(|group| group.id.clone())
            .collect();
        if found.is_empty() {
            Err(search)
        } else {
            Ok(found)
        }
    }
}

impl<T> std::hash::Hash for Choice<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        match self {
            Self::Id(id) => id.hash(state),
            Self::Search(search) => search.hash(state),
        }
    }
}

#[derive(Clone, Debug, Hash)]
pub enum HostIntent {
    Given(Id<Host>),
    /// Allocated for this machine and released with it.
    Own {
        tags: Tags,
        recorded: Option<Id<Host>>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stored {
    pub handle: Handle,
    /// Being denied its deletion is no error.
    pub best_effort: bool,
}

impl MachineIntent {
    pub(crate) fn namespace_and_machine(&self) -> (&str, &str) {
        self.machine.split_once('/').unwrap_or_default()
    }

    pub(super) fn instance_name(&self) -> String {
        self.tags.get(names::NAME).unwrap_or(&self.name).clone()
    }

    pub(super) fn instance_tags(&self) -> Tags {
        let cluster = &self.site.cluster;
        let role = if self.control_plane {
            names::role::CONTROL_PLANE_MACHINE
        } else {
            names::role::NODE
        };
        let mut tags = self.tags.clone();
        tags.extend([
            (names::NAME.into(), self.instance_name()),
            (names::owner_key(cluster), names::OWNED.into()),
            (names::cloud_key(cluster), names::OWNED.into()),
            (names::ROLE.into(), role.into()),
            (names::MACHINE.into(), self.machine.clone()),
        ]);
        tags
    }

    /// The groups beyond the cluster's, and the searches that found none.
    pub fn resolve_extra_groups(
        &self,
        seen: &Inventory,
        vpc: &Id<Vpc>,
    ) -> (BTreeSet<Id<SecurityGroup>>, Vec<&Search>) {
        let mut groups = BTreeSet::new();
        let mut unmatched = Vec::new();
        for choice in &self.extra_groups {
            match choice.resolve(seen, Some(vpc)) {
                Ok(found) => groups.extend(found),
                Err(search) => unmatched.push(search),
            }
        }
        if !unmatched.is_empty() {
            // The read may lag, so what was found before stays.
            groups.extend(self.recorded_groups.iter().cloned());
        }
        (groups, unmatched)
    }

    pub(super) fn group_searches(&self) -> impl Iterator<Item = Query> {
        self.extra_groups.iter().filter_map(Choice::query)
    }
}
