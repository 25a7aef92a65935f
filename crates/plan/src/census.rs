//! Finds every cluster of an account and region by its tags, with no spec to go by.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::*;
use crate::names::{self, role};
use crate::value::Id;
use crate::{Goal, Plan};

/// A goal that only reads. Each kind is listed once, however many clusters there are.
pub struct Census;

/// What the tags say of one cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sighting {
    pub name: String,
    /// CAPA tags only a machine with it.
    pub namespace: Option<String>,
    /// Whether the namespace is that of the mark, and so is proved.
    pub is_marked: bool,
    /// Absent if only addresses or gateways are left of it.
    pub vpc: Option<Id<Vpc>>,
    pub owns_vpc: bool,
    /// By role.
    pub groups: BTreeMap<String, Id<SecurityGroup>>,
    pub bucket: Option<String>,
    pub eks: Option<EksSighting>,
    pub instances: usize,
    /// Those that its machines name. With more than one, namesakes may share the VPC.
    pub machine_namespaces: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EksSighting {
    pub name: String,
    pub role_arn: String,
}

impl Goal for Census {
    fn reads(&self, seen: &Inventory) -> Vec<Query> {
        let kinds = [
            Kind::Vpc,
            Kind::SecurityGroup,
            Kind::Instance,
            Kind::Address,
            Kind::InternetGateway,
        ];
        let mut queries = Vec::from(kinds.map(|kind| Query::list(kind, [Key::All])));
        // CAPA's policy cannot list EKS clusters, but each has a group that names it.
        let is_occupied = |vpc: &Id<Vpc>| {
            let groups = seen.groups.under(vpc).map(Resource::tags);
            groups
                .chain(seen.instances.under(vpc).map(Resource::tags))
                .any(names::has_owner)
        };
        for group in seen.groups.iter() {
            if let Some(name) = group.tags.get(names::EKS_CLUSTER)
                && is_occupied(&group.vpc)
            {
                queries.push(Query::one(&Handle::named(Kind::EksCluster, name)));
            }
        }
        queries
    }

    fn can_do_without(&self, query: &Query, _: &Inventory) -> bool {
        matches!(query.kind(), Kind::Address | Kind::InternetGateway)
    }

    fn plan(&self, _: &Snapshot) -> Plan {
        Plan::default()
    }

    fn fingerprint(&self) -> u64 {
        0
    }
}

impl Census {
    /// In the order of their names.
    pub fn sightings(seen: &Inventory) -> Vec<Sighting> {
        let mut all = Vec::new();
        for vpc in seen.vpcs.iter() {
            all.extend(in_vpc(vpc, seen));
        }
        add_remains(&mut all, seen);
        all.sort_by_key(|sighting| (sighting.name.clone(), sighting.namespace.clone()));
        all
    }
}

/// The clusters that own the VPC, or have a security group or a machine in it.
fn in_vpc(vpc: &Vpc, seen: &Inventory) -> Vec<Sighting> {
    // EKS passes tags on to its group, and the in-cluster cloud provider's have no role.
    let groups = seen
        .groups
        .under(&vpc.id)
        .filter(|group| group.tags.contains_key(names::ROLE));
    let mut builders: BTreeSet<_> = builders_of(vpc);
    builders.extend(groups.flat_map(|group| names::owners(&group.tags)));
    let mut found: Vec<_> = builders
        .into_iter()
        .map(|name| sight(name, vpc, seen))
        .collect();

    // A cluster that is externally managed, or overrides every group, has only its machines to show.
    let of_machines: BTreeSet<_> = live_instances(vpc, seen)
        .flat_map(|instance| names::owners(&instance.tags))
        .collect();
    for name in of_machines {
        if found
            .iter()
            .all(|known| known.name != name && known.kubernetes_name() != name)
        {
            found.push(sight(name, vpc, seen));
        }
    }
    found
}

/// A clone that kept its original's `network.vpc.tags` may have given its VPC both owner tags.
fn builders_of(vpc: &Vpc) -> BTreeSet<&str> {
    match names::owners(&vpc.tags).find(|owner| vpc.name() == Some(&names::vpc(owner))) {
        Some(builder) => [builder].into(),
        None => names::owners(&vpc.tags).collect(),
    }
}

fn sight(name: &str, vpc: &Vpc, seen: &Inventory) -> Sighting {
    let mut sighting = Sighting {
        name: name.into(),
        vpc: Some(vpc.id.clone()),
        owns_vpc: builders_of(vpc).contains(name),
        ..Sighting::default()
    };
    let mut mark = if sighting.owns_vpc {
        names::namespace_mark(&vpc.tags)
    } else {
        None
    };
    for group in seen.groups.under(&vpc.id) {
        if let Some(role) = group.tags.get(names::ROLE)
            && names::is_owned_by(&group.tags, name)
        {
            sighting.groups.insert(role.clone(), group.id.clone());
            sighting.bucket = sighting.bucket.or(group.tags.get(names::BUCKET).cloned());
            mark = mark.or(names::namespace_mark(&group.tags));
        }
    }
    let nodes_group = sighting.groups.get(role::EKS_NODE);
    let is_its_own = |cluster: &&EksCluster| {
        cluster.id.known() == Some(name)
            || nodes_group.is_some_and(|id| cluster.groups.contains(id))
    };
    sighting.eks = seen
        .eks_clusters
        .under(&vpc.id)
        .find(is_its_own)
        .map(|cluster| EksSighting {
            name: cluster.id.to_string(),
            role_arn: cluster.role_arn.clone(),
        });

    let is_a_member = |instance: &&Instance| {
        names::is_owned_by(&instance.tags, name)
            || names::is_cloud_owned_by(&instance.tags, sighting.kubernetes_name())
    };
    let members: Vec<_> = live_instances(vpc, seen).filter(is_a_member).collect();
    let machines = members
        .iter()
        .filter_map(|instance| names::machine_of(&instance.tags));
    sighting.machine_namespaces = machines.map(|(namespace, _)| namespace.into()).collect();
    sighting.instances = members.len();
    sighting.is_marked = mark.is_some();
    sighting.namespace = mark
        .map(str::to_owned)
        .or(sighting.machine_namespaces.first().cloned());
    sighting
}

fn live_instances<'a>(
    vpc: &Vpc,
    seen: &'a Inventory,
) -> impl Iterator<Item = &'a Instance> + use<'a> {
    seen.instances
        .under(&vpc.id)
        .filter(|instance| !instance.state.is_ending())
}

/// Adds the clusters of which only something outside any VPC is left.
fn add_remains(all: &mut Vec<Sighting>, seen: &Inventory) {
    let detached = seen.gateways.iter().filter(|gateway| gateway.vpc.is_none());
    let addresses = seen.addresses.iter().map(Resource::tags);
    for tags in addresses.chain(detached.map(Resource::tags)) {
        let mark = names::namespace_mark(tags);
        for name in names::owners(tags) {
            let may_own_it = |known: &Sighting| {
                let has_another_mark =
                    known.is_marked && mark.is_some() && known.namespace.as_deref() != mark;
                (known.name == name || known.kubernetes_name() == name) && !has_another_mark
            };
            if !all.iter().any(may_own_it) {
                all.push(Sighting {
                    name: name.into(),
                    namespace: mark.map(str::to_owned),
                    is_marked: mark.is_some(),
                    ..Sighting::default()
                });
            }
        }
    }
}

impl Sighting {
    fn kubernetes_name(&self) -> &str {
        self.eks.as_ref().map_or(&self.name, |eks| &eks.name)
    }
}
