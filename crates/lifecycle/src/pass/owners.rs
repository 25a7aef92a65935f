//! The objects of Cluster API that an object of ours belongs to.

use std::sync::Arc;

use serde_json::Value;
use slackwater_api::view::{ClusterView, MachinePoolView, MachineView, Placement};
use slackwater_api::{CoreKind, ObjectKind, keys, metadata};

use super::{Halt, Pass};
use crate::identities::Errand;
use crate::store::{Inputs, Key, Lookup, View};

const WAITING_FOR_CLUSTER: &str = "WaitingForClusterInfrastructure";

/// Either owner may have been deleted first.
#[derive(Default)]
pub(crate) struct Owners {
    /// It has the owner that its kind needs.
    pub is_adopted: bool,
    pub cluster_name: String,
    pub cluster: Option<Arc<ClusterView>>,
    pub machine: Option<Arc<MachineView>>,
    pub machine_pool: Option<Arc<MachinePoolView>>,
}

impl Owners {
    pub(super) fn read(pass: &mut Pass<'_>) -> Result<Self, Halt> {
        let mut owners = Self::default();
        let Some((kind, name)) = pass.kind.owner_of(pass.object()) else {
            owners.is_adopted = true;
            return Ok(owners);
        };
        let name = name.to_owned();
        let named_by_owner = match kind {
            CoreKind::Cluster => {
                owners.cluster = owner(pass, kind, &name)?;
                owners.is_adopted = owners.cluster.is_some();
                owners.cluster_name = name;
                return Ok(owners);
            }
            CoreKind::Machine => {
                owners.machine = owner(pass, kind, &name)?;
                owners
                    .machine
                    .as_ref()
                    .map(|machine| machine.cluster_name.clone())
            }
            CoreKind::MachinePool => {
                owners.machine_pool = owner(pass, kind, &name)?;
                owners
                    .machine_pool
                    .as_ref()
                    .map(|pool| pool.cluster_name.clone())
            }
        };
        owners.is_adopted = named_by_owner.is_some();
        let labelled = metadata::label(pass.object(), keys::CLUSTER_NAME).map(str::to_owned);
        owners.cluster_name = labelled.or(named_by_owner).unwrap_or_default();
        owners.cluster = owner(pass, CoreKind::Cluster, &owners.cluster_name)?;
        Ok(owners)
    }

    /// The name in the cluster's owner tag.
    pub fn name_in_aws<'a>(&'a self, placement: &'a Placement) -> &'a str {
        match &self.cluster {
            Some(cluster) if placement.eks.is_none() => &cluster.name,
            Some(_) | None => &placement.cluster,
        }
    }

    pub fn is_cluster_deleting(&self, placement: &Placement) -> bool {
        placement.deleting
            || self
                .cluster
                .as_ref()
                .is_some_and(|cluster| cluster.deleting)
    }

    /// What a member of the cluster signs in for as it goes.
    pub fn errand_of_removal(&self, placement: &Placement) -> Errand {
        if self.cluster.is_none() || self.is_cluster_deleting(placement) {
            Errand::ClusterDeletion
        } else {
            Errand::Upkeep
        }
    }

    /// Where the cluster's machines go, and the object that says so.
    pub fn placement(&self, pass: &mut Pass<'_>) -> Result<(Key, Arc<Placement>), Halt> {
        let absent = || self.waiting_for_cluster("has no AWSCluster or AWSManagedControlPlane");
        let key = self.network_provider(pass).ok_or_else(absent)?;
        match pass.view(&key) {
            Lookup::Found(placement) => Ok((key, placement)),
            Lookup::Absent => Err(absent()),
            Lookup::Unreadable(why) => {
                Err(Halt::waiting(WAITING_FOR_CLUSTER, unreadable(&key, &why)))
            }
        }
    }

    fn network_provider(&self, pass: &Pass<'_>) -> Option<Key> {
        let namespace = &pass.key().namespace;
        if let Some(cluster) = &self.cluster {
            let (kind, name) = cluster.network_provider()?;
            return Some(Key::new(kind, namespace, name));
        }
        // When all is deleted at once, the Cluster may go first. Its AWSCluster most often has the same name.
        let is_ours = |placement: &Placement| {
            placement.login.namespace == *namespace
                && placement
                    .eks
                    .as_ref()
                    .is_some_and(|eks| eks.cluster_name == self.cluster_name)
        };
        let control_plane = Inputs::default()
            .find(pass.store(), ObjectKind::ControlPlane.into(), is_ours)
            .pop();
        Some(control_plane.map_or_else(
            || Key::new(ObjectKind::Cluster, namespace, &self.cluster_name),
            |(key, _)| key,
        ))
    }

    /// The Machine or the MachinePool.
    pub fn key_of_nodes(&self, namespace: &str) -> Option<Key> {
        let machine = self
            .machine
            .as_ref()
            .map(|machine| Key::new(CoreKind::Machine, namespace, &machine.name));
        let pool = self
            .machine_pool
            .as_ref()
            .map(|pool| Key::new(CoreKind::MachinePool, namespace, &pool.name));
        machine.or(pool)
    }

    /// `state` is such as "is not ready".
    pub fn waiting_for_cluster(&self, state: &str) -> Halt {
        Halt::waiting(
            WAITING_FOR_CLUSTER,
            format!("cluster {} {state}", self.cluster_name),
        )
    }
}

fn owner<V: View>(pass: &mut Pass<'_>, kind: CoreKind, name: &str) -> Result<Option<Arc<V>>, Halt> {
    let key = Key::new(kind, &pass.key().namespace, name);
    match pass.view(&key) {
        Lookup::Found(view) => Ok(Some(view)),
        Lookup::Absent => Ok(None),
        Lookup::Unreadable(why) => Err(Halt::failed("InvalidOwner", unreadable(&key, &why))),
    }
}

fn unreadable(key: &Key, why: &str) -> String {
    format!("{} {} cannot be read: {why}", key.kind.name(), key.name)
}

/// Either by its own annotation or through its Cluster.
pub(crate) fn is_paused(object: &Value, cluster: Option<&ClusterView>) -> bool {
    metadata::annotation(object, keys::PAUSED).is_some()
        || cluster.is_some_and(|cluster| cluster.paused)
}
