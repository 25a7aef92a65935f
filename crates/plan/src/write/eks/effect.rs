//! What each write does to an inventory.
//!
//! An update counts as finished, and a plan waits for it by [`Milestone::Updated`](crate::write::Milestone::Updated).

use std::sync::Arc;

use super::{ClusterUpdate, EksWrite, NewEksCluster, NewPart, NodeGroupChange, PartUpdate};
use crate::model::*;
use crate::value::{Id, RawId, Tags};
use crate::write::Receipt;

const DEFAULT_SUPPORT: &str = "EXTENDED";

pub(super) fn apply(write: &EksWrite, world: &mut Inventory, id: &RawId, receipt: &Receipt) {
    let life = Life {
        arn: receipt.arn.clone(),
        ..Life::default()
    };
    match write {
        EksWrite::CreateCluster(new) => create_cluster(world, new, life),
        EksWrite::UpdateCluster { cluster, update } => world
            .eks_clusters
            .update(cluster, |cluster| update_cluster(cluster, update)),
        EksWrite::Create {
            cluster,
            name,
            part,
            tags,
        } => {
            make_room(world, part.kind(), id, &life);
            create_part(world, part, cluster, name, tags, life);
        }
        EksWrite::Update { update, .. } => update_part(world, id, update),
        EksWrite::Delete { what, arn } => delete(world, &what.handle(), arn),
        EksWrite::Tag { on, tags, .. } => world.set_tags(on, tags),
        EksWrite::Untag { on, keys, .. } => world.remove_tags(on, keys),
    }
}

fn create_cluster(world: &mut Inventory, new: &NewEksCluster, life: Life) {
    let mut subnets = new.subnets.iter().filter_map(|id| world.subnets.get(id));
    let vpc = subnets.next().map(|subnet| subnet.vpc.clone());
    world.eks_clusters.add(EksCluster {
        id: new.cluster.clone(),
        tags: new.tags.clone(),
        life,
        version: new.version,
        role_arn: new.role_arn.clone(),
        vpc,
        subnets: new.subnets.iter().cloned().collect(),
        groups: new.groups.iter().cloned().collect(),
        endpoint: new.endpoint.clone(),
        logging: new.logging.clone(),
        encryption: new.encryption.clone(),
        mode: new.mode,
        support: new.support.as_deref().unwrap_or(DEFAULT_SUPPORT).into(),
        auto_mode: new.auto_mode.clone(),
        server: None,
    });
}

fn update_cluster(cluster: &mut EksCluster, update: &ClusterUpdate) {
    match update.clone() {
        ClusterUpdate::Version(version) => cluster.version = cluster.version.max(Some(version)),
        ClusterUpdate::Endpoint(access) => cluster.endpoint = access,
        ClusterUpdate::Groups(groups) => cluster.groups = groups.into_iter().collect(),
        ClusterUpdate::Logging(logs) => cluster.logging = logs,
        ClusterUpdate::Support(support) => cluster.support = support,
        ClusterUpdate::Mode(mode) => cluster.mode = cluster.mode.max(mode),
        ClusterUpdate::AutoMode(auto_mode) => cluster.auto_mode = auto_mode,
        ClusterUpdate::Encryption(encryption) => {
            cluster.encryption.get_or_insert(encryption);
        }
    }
}

/// EKS has taken a new part of this name, so an earlier one that was being deleted is gone.
fn make_room(world: &mut Inventory, kind: Kind, id: &RawId, new: &Life) {
    let id = id.clone();
    let handle = Handle { kind, id };
    let is_earlier = |life: &Life| life.state == EksState::Deleting && life.arn != new.arn;
    if world.life(&handle).is_some_and(is_earlier) {
        world.remove(&handle);
    }
}

fn create_part(
    world: &mut Inventory,
    part: &NewPart,
    cluster: &Id<EksCluster>,
    name: &str,
    tags: &Tags,
    life: Life,
) {
    // All parts begin with the same fields.
    macro_rules! new {
        ($type:ident { $($field:ident $(: $value:expr)?),* }) => {
            $type {
                id: EksCluster::part_id(cluster, name),
                tags: tags.clone(),
                cluster: cluster.clone(),
                name: name.into(),
                life,
                $($field $(: $value)?),*
            }
        };
    }
    match part.clone() {
        NewPart::NodeGroup {
            fixed,
            settings,
            software,
        } => world.node_groups.add(new!(NodeGroup {
            fixed,
            settings,
            software,
            scaling_group: None
        })),
        NewPart::FargateProfile {
            role_arn,
            subnets,
            selectors,
        } => world.fargate_profiles.add(new!(FargateProfile {
            role_arn,
            subnets: subnets.into_iter().collect(),
            selectors
        })),
        NewPart::Addon { settings, .. } => world.addons.add(new!(Addon {
            settings,
            created: None,
            modified: None
        })),
        NewPart::AccessEntry(settings) => {
            let entry = new!(AccessEntry { settings });
            if world.access_entries.get(&entry.id).is_none() {
                world.set_default_attributes(entry.handle(), &[]);
                world.access_entries.add(entry);
            }
        }
        NewPart::IdentityProvider(settings) => world
            .identity_providers
            .add(new!(IdentityProvider { settings })),
        NewPart::PodIdentity { role_arn } => {
            world.pod_identities.add(new!(PodIdentity { role_arn }))
        }
    }
}

fn update_part(world: &mut Inventory, id: &RawId, update: &PartUpdate) {
    let entry = id.typed::<AccessEntry>();
    match update.clone() {
        PartUpdate::NodeGroup(change) => world.node_groups.update(&id.typed(), |group| {
            reconfigure(&mut group.settings, change)
        }),
        PartUpdate::Nodes(new) => world.node_groups.update(&id.typed(), |group| {
            let old = &mut group.software;
            old.version = old.version.max(new.version);
            old.release = new.release.or(old.release.take());
            old.template = new.template.or(old.template.take());
        }),
        PartUpdate::Addon { settings, .. } => world
            .addons
            .update(&id.typed(), |addon| addon.settings = settings),
        PartUpdate::AccessEntry(new) => world.access_entries.update(&entry, |entry| {
            let old = &mut entry.settings;
            old.username = new.username.or(old.username.take());
            old.groups = new.groups;
        }),
        PartUpdate::GrantPolicy { policy, scope } => {
            world.set_attributes(&entry.handle(), &[(policy, scope.to_string())].into());
        }
        PartUpdate::RevokePolicy { policy } => {
            if let Some(policies) = world.attributes.get_mut(&entry.handle()) {
                Arc::make_mut(policies).remove(&policy);
            }
        }
        PartUpdate::PodIdentity { role_arn, .. } => world
            .pod_identities
            .update(&id.typed(), |identity| identity.role_arn = role_arn),
    }
}

fn reconfigure(settings: &mut NodeGroupSettings, change: NodeGroupChange) {
    let size = &mut settings.size;
    size.min = change.min.unwrap_or(size.min);
    size.max = change.max.unwrap_or(size.max);
    size.desired = change.desired.unwrap_or(size.desired);
    settings
        .labels
        .retain(|key, _| !change.dropped_labels.contains(key));
    settings.labels.extend(change.labels);
    settings.taints.retain(|old| {
        let mut named = change.taints.iter().chain(&change.dropped_taints);
        !named.any(|taint| taint.replaces(old))
    });
    settings.taints.extend(change.taints);
    settings.unavailable = change.unavailable.unwrap_or(settings.unavailable);
    settings.repairs = change.repairs.unwrap_or(settings.repairs);
}

/// What takes time to go stays listed, so that nothing which it needs goes before it.
fn delete(world: &mut Inventory, handle: &Handle, arn: &str) {
    let Some(life) = world.life_mut(handle) else {
        return;
    };
    // The reply to an association names none.
    if life.arn.as_ref().is_some_and(|own| own != arn) {
        return;
    }
    let goes_at_once = matches!(handle.kind, Kind::AccessEntry | Kind::PodIdentity);
    // Only the memory of its creation lists it, which must not outlast it.
    if goes_at_once || life.state == EksState::Requested {
        world.remove(handle);
    } else {
        life.state = EksState::Deleting;
    }
}
