//! The updates of an EKS cluster. Each is one kind of change, and waits until the one before has finished.

use super::{EksIntent, creation};
use crate::Area;
use crate::cluster::Layout;
use crate::draft::Draft;
use crate::model::*;
use crate::ownership::Owned;
use crate::value::Id;
use crate::write::{ClusterUpdate, EksWrite};

/// Nodes may lag this many minor versions behind. A longer way is more likely a typo, and no step can be undone.
const MOST_STEPS: usize = 3;

fn update(draft: &mut Draft, cluster: Owned<EksCluster>, update: ClusterUpdate) {
    let ends_private_access =
        matches!(&update, ClusterUpdate::Endpoint(new) if cluster.endpoint.private && !new.private);
    draft.area = Area::ControlPlaneUpdate;
    let write = EksWrite::UpdateCluster {
        cluster: cluster.id.clone(),
        update,
    };
    // Auto Mode needs more of the role than a plain cluster does.
    let mut after = draft.steps_in(Area::Role);
    // Without the private endpoint, nodes need their way out.
    if ends_private_access {
        after.extend(draft.steps_in(Area::RouteTables));
    }
    draft.update_and_wait(cluster, write, after);
}

pub(super) fn plan_endpoint(draft: &mut Draft, eks: &EksIntent, cluster: Owned<EksCluster>) {
    let mut wanted = eks.endpoint.access.for_both_families();
    // Only newer clusters with IPv6 take `::/0`, so it is kept and never added.
    if wanted.public != cluster.endpoint.public {
        wanted = eks.endpoint.access.clone();
    }
    if wanted != cluster.endpoint {
        update(draft, cluster, ClusterUpdate::Endpoint(wanted));
    }
}

/// Moves the mode one step on towards `wanted`, once the access entries so far are there.
pub(super) fn plan_mode(draft: &mut Draft, cluster: Owned<EksCluster>, wanted: Option<AuthMode>) {
    let current = draft.world.eks_clusters.get(&cluster.id);
    let Some((wanted, current)) = wanted
        .zip(current)
        .filter(|(wanted, current)| *wanted > current.mode)
    else {
        return;
    };
    let write = EksWrite::UpdateCluster {
        cluster: current.id.clone(),
        update: ClusterUpdate::Mode(wanted),
    };
    let entries = draft.steps_in(Area::ClusterAccess);
    draft.area = Area::ControlPlaneUpdate;
    draft.update_and_wait(cluster, write, entries);
}

pub(super) fn plan_settings(
    draft: &mut Draft,
    eks: &EksIntent,
    cluster: Owned<EksCluster>,
    layout: &Layout,
) {
    draft.area = Area::ControlPlaneUpdate;
    let mention = cluster.mention();
    if let Some(mode) = eks.mode.filter(|mode| *mode < cluster.mode) {
        draft.warn(format!(
            "{mention} has the authentication mode {}, and EKS cannot go back to {}",
            cluster.mode.name(),
            mode.name()
        ));
    }
    if !cluster.life.issues.is_empty() {
        draft.warn(format!("{mention} is {}", cluster.life));
    }
    plan_groups(draft, eks, cluster, layout);
    if let Some(logs) = eks
        .logging
        .as_ref()
        .filter(|logs| **logs != cluster.logging)
    {
        update(draft, cluster, ClusterUpdate::Logging(logs.clone()));
    }
    if let Some(support) = eks
        .support
        .as_ref()
        .filter(|support| **support != cluster.support)
    {
        update(draft, cluster, ClusterUpdate::Support(support.clone()));
    }
    if let Some(wanted) = &eks.auto_mode
        && !is_auto_mode_met(wanted.settings(), cluster.auto_mode.as_ref())
    {
        update(
            draft,
            cluster,
            ClusterUpdate::AutoMode(wanted.settings().cloned()),
        );
    }
    match (&eks.encryption, &cluster.encryption) {
        (Some(wanted), None) => update(draft, cluster, ClusterUpdate::Encryption(wanted.clone())),
        // EKS may answer with the key that an alias stands for.
        (Some(wanted), Some(current))
            if wanted.key != current.key && !wanted.key.contains("alias/") =>
        {
            draft.obstruct(format!(
                "{mention} is encrypted with {}, and EKS cannot change that",
                current.key
            ));
        }
        _ => {}
    }
}

/// EKS keeps a node role once it has one.
fn is_auto_mode_met(wanted: Option<&AutoMode>, current: Option<&AutoMode>) -> bool {
    match (wanted, current) {
        (Some(wanted), Some(current)) => {
            wanted.node_pools == current.node_pools
                && (wanted.node_role.is_none() || wanted.node_role == current.node_role)
        }
        (wanted, current) => wanted == current,
    }
}

/// Those that others have given it stay.
fn plan_groups(draft: &mut Draft, eks: &EksIntent, cluster: Owned<EksCluster>, layout: &Layout) {
    let ours = creation::groups(eks, layout);
    let is_dropped =
        |id: &Id<SecurityGroup>| eks.record.groups.contains(&id.to_string()) && !ours.contains(id);
    let mut groups = cluster.groups.clone();
    groups.retain(|id| !is_dropped(id));
    groups.extend(eks.extra_groups.iter().cloned());
    for theirs in groups.difference(&ours) {
        draft.keep(format!("security group {theirs} on {}", cluster.mention()));
    }
    if groups != cluster.groups {
        update(
            draft,
            cluster,
            ClusterUpdate::Groups(groups.into_iter().collect()),
        );
    }
}

pub(super) fn plan_version(draft: &mut Draft, eks: &EksIntent, cluster: Owned<EksCluster>) {
    let Some((wanted, current)) = eks.version.zip(cluster.version) else {
        return;
    };
    draft.area = Area::ControlPlaneUpdate;
    if current > wanted {
        draft.obstruct(format!(
            "{} runs {current}, and EKS cannot go back to {wanted}. It upgrades a cluster by itself when support ends: set \
             version to match",
            cluster.mention()
        ));
    } else if current < wanted && current.steps_to(wanted).next().is_none() {
        draft.obstruct(format!("no upgrade leads from {current} to {wanted}"));
    }
    if current.steps_to(wanted).nth(MOST_STEPS).is_some() {
        return draft.obstruct(format!(
            "{} runs {current}, and {wanted} is over {MOST_STEPS} minor versions ahead. Check version, or raise it in stages",
            cluster.mention()
        ));
    }
    for version in current.steps_to(wanted) {
        update(draft, cluster, ClusterUpdate::Version(version));
    }
}
