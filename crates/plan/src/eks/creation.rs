//! Finds a cluster's EKS cluster, or makes one. That needs only subnets and a group, so it starts beside the NAT gateways.

use std::collections::BTreeSet;

use super::{AutoModeIntent, EksIntent};
use crate::cluster::{ClusterIntent, Layout};
use crate::draft::Draft;
use crate::model::*;
use crate::names::{self, role};
use crate::value::{Id, StepId, Tags};
use crate::write::{EksWrite, Milestone, NewEksCluster, ServiceAddresses};
use crate::{Area, Problem};

/// EKS describes its network interfaces by this and the name of their cluster.
const INTERFACE_PREFIX: &str = "Amazon EKS ";

/// Nothing is built for a cluster whose name someone else has.
pub(crate) fn check_name_is_ours(draft: &mut Draft, eks: &EksIntent) -> Result<(), Problem> {
    draft.area = Area::ControlPlane;
    let name = &eks.name;
    match draft.snapshot.inventory.eks_clusters.get(&eks.id()) {
        // Reads may not yet show the network that ties it to us.
        Some(cluster) if draft.owner.owned(cluster).is_none() => Err(Problem {
            may_be_lag: names::is_owned_by(&cluster.tags, name) && cluster.life.state.is_new(),
            ..draft.problem(format!(
                "EKS cluster {name} exists, and is not this cluster's: it lacks the tag {}=owned, or stands in another \
                 network. Choose another eksClusterName",
                names::cloud_key(name)
            ))
        }),
        Some(cluster) if !cluster.life.state.is_new() && !cluster.life.state.is_in_service() => {
            Err(draft.problem(format!("EKS cluster {name} is {}", cluster.life)))
        }
        None if eks.endpoint_url.is_some() => Err(draft.doubt(format!(
            "EKS cluster {name} does not exist in this account and region, and a new one would be no replacement"
        ))),
        None => check_no_other_name(draft, eks),
        Some(_) => Ok(()),
    }
}

/// A file with a wrong name must neither put a second cluster into the network, nor take the network from the first.
pub(super) fn check_no_other_name(draft: &Draft, eks: &EksIntent) -> Result<(), Problem> {
    let seen = &draft.snapshot.inventory;
    let is_ours = |id| {
        seen.groups
            .get(id)
            .is_some_and(|group| draft.owner.owned(group).is_some())
    };
    let other = seen
        .interfaces
        .iter()
        .filter(|interface| interface.groups.iter().any(is_ours))
        .filter_map(|interface| interface.description.strip_prefix(INTERFACE_PREFIX))
        .find(|name| *name != eks.name);
    match other {
        Some(other) => Err(draft.problem(format!(
            "eksClusterName is {}, but EKS cluster {other} uses this cluster's network. The name cannot change",
            eks.name
        ))),
        None => Ok(()),
    }
}

/// Adds the group that EKS makes to `layout`.
pub(crate) fn ensure_cluster(
    draft: &mut Draft,
    intent: &ClusterIntent,
    eks: &EksIntent,
    layout: &mut Layout,
) -> Result<(), Problem> {
    let existing = draft.snapshot.inventory.eks_clusters.get(&eks.id());
    let mut created = None;
    match existing.and_then(|cluster| draft.owner.owned(cluster)) {
        Some(cluster) => {
            crate::role::maintain(draft, &eks.role, &cluster.role_arn)?;
            draft.area = Area::ControlPlaneUpdate;
            let tags = tags(draft, intent, eks);
            intent.retag(draft, cluster, &tags);
        }
        None => created = Some(create(draft, intent, eks, layout)?),
    }
    let own_group = match existing.and_then(EksCluster::serving) {
        Some(server) => server.own_group.clone(),
        None => {
            draft.area = Area::ControlPlane;
            draft.wait(Milestone::Serving(eks.id()), created).id()
        }
    };
    if existing.is_some_and(|cluster| cluster.life.state == EksState::Updating) {
        draft.area = Area::ControlPlaneUpdate;
        draft.wait(Milestone::Ready(eks.id().handle()), []);
    }
    for role in [role::NODE, role::EKS_OWN] {
        layout.groups.insert(role.into(), own_group.clone());
    }
    Ok(())
}

pub(super) fn tags(draft: &Draft, intent: &ClusterIntent, eks: &EksIntent) -> Tags {
    let mut tags = intent.cloud_tags_for(draft.owner, &eks.name, role::COMMON);
    tags.remove(&names::owner_key(&intent.name));
    tags.insert(names::owner_key(&eks.name), names::OWNED.into());
    tags
}

/// Those that the cluster is given.
pub(super) fn groups(eks: &EksIntent, layout: &Layout) -> BTreeSet<Id<SecurityGroup>> {
    let for_nodes = layout.groups.get(role::EKS_NODE);
    eks.extra_groups.iter().chain(for_nodes).cloned().collect()
}

fn create(
    draft: &mut Draft,
    intent: &ClusterIntent,
    eks: &EksIntent,
    layout: &Layout,
) -> Result<StepId, Problem> {
    draft.area = Area::ControlPlane;
    // In a subnet for pods, the private endpoint would be out of the network's reach.
    let mut subnets: Vec<_> = layout.regular_subnets(false).collect();
    if !eks.private_subnets_only {
        subnets.extend(layout.regular_subnets(true));
    }
    let zones: BTreeSet<_> = subnets.iter().map(|subnet| &subnet.zone).collect();
    if zones.len() < 2 {
        let which = if eks.private_subnets_only {
            "private "
        } else {
            ""
        };
        return Err(draft.problem(format!("EKS needs {which}subnets in two zones at least")));
    }
    let role = crate::role::provide(draft, &eks.role)?;

    draft.area = Area::ControlPlane;
    let auto_mode = eks.auto_mode.as_ref().and_then(AutoModeIntent::settings);
    let endpoint = if eks.services == ServiceAddresses::Ipv6 && !eks.endpoint.lists_ranges {
        eks.endpoint.access.for_both_families()
    } else {
        eks.endpoint.access.clone()
    };
    let new = NewEksCluster {
        cluster: eks.id(),
        version: eks.version,
        role_arn: role.arn,
        subnets: subnets.iter().map(|subnet| subnet.id.clone()).collect(),
        groups: groups(eks, layout).into_iter().collect(),
        services: eks.services,
        endpoint,
        logging: eks.logging.clone().unwrap_or_default(),
        encryption: eks.encryption.clone(),
        mode: eks.mode.unwrap_or_default(),
        creator_is_admin: eks.creator_is_admin,
        support: eks.support.clone(),
        auto_mode: auto_mode.cloned(),
        // Auto Mode brings its own, and EKS refuses both.
        has_stock_addons: eks.has_stock_addons && auto_mode.is_none(),
        tags: tags(draft, intent, eks),
    };
    // EKS looks at how the VPC resolves names, and at the addresses that the subnets hand out.
    let mut after = role.after;
    after.extend(draft.steps_in(Area::Vpc));
    after.extend(draft.steps_in(Area::Subnets));
    Ok(draft.create(EksWrite::CreateCluster(Box::new(new)), after))
}
