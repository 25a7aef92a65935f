//! The objects of Cluster API that an object of ours belongs to.

use std::sync::Arc;

use serde_json::Value;
use slackwater_api::view::{ClusterView, MachineView, Placement};
use slackwater_api::{CoreKind, ObjectKind, keys, metadata};

use super::{Halt, Pass};
use crate::store::{Key, Lookup, View};

const WAITING_FOR_CLUSTER: &str = "WaitingForClusterInfrastructure";

/// Either owner may have been deleted first.
pub(crate) struct Owners {
    /// It has the owner that its kind needs.
    pub is_adopted: bool,
    pub cluster_name: String,
    pub cluster: Option<Arc<ClusterView>>,
    pub machine: Option<Arc<MachineView>>,
}

impl Owners {
    pub(super) fn read(pass: &mut Pass<'_>) -> Result<Self, Halt> {
        let owner_name = |kind| {
            metadata::owner(pass.object(), kind)
                .unwrap_or_default()
                .to_owned()
        };
        match pass.kind.definition().owner {
            None => Ok(Self {
                is_adopted: true,
                cluster_name: String::new(),
                cluster: None,
                machine: None,
            }),
            Some(CoreKind::Cluster) => {
                let cluster_name = owner_name(CoreKind::Cluster);
                let cluster = owner(pass, CoreKind::Cluster, &cluster_name)?;
                Ok(Self {
                    is_adopted: cluster.is_some(),
                    cluster_name,
                    cluster,
                    machine: None,
                })
            }
            Some(CoreKind::Machine) => {
                let machine_name = owner_name(CoreKind::Machine);
                let machine = owner::<MachineView>(pass, CoreKind::Machine, &machine_name)?;
                let labelled = metadata::label(pass.object(), keys::CLUSTER_NAME);
                let of_machine = machine
                    .as_ref()
                    .map(|machine| machine.cluster_name.as_str());
                let cluster_name = labelled.or(of_machine).unwrap_or_default().to_owned();
                let cluster = owner(pass, CoreKind::Cluster, &cluster_name)?;
                Ok(Self {
                    is_adopted: machine.is_some(),
                    cluster_name,
                    cluster,
                    machine,
                })
            }
        }
    }

    /// Where the cluster's machines go, and the object that says so.
    pub fn placement(&self, pass: &mut Pass<'_>) -> Result<(Key, Arc<Placement>), Halt> {
        let (kind, name) = match &self.cluster {
            Some(cluster) => (
                ObjectKind::named(&cluster.infrastructure.kind),
                &cluster.infrastructure.name,
            ),
            // When all is deleted at once, the Cluster may go first. Its AWSCluster most often has the same name.
            None => (Some(ObjectKind::Cluster), &self.cluster_name),
        };
        let absent = || self.waiting_for_cluster("has no AWSCluster");
        let key = Key::new(kind.ok_or_else(absent)?, &pass.key().namespace, name);
        match pass.view(&key) {
            Lookup::Found(placement) => Ok((key, placement)),
            Lookup::Absent => Err(absent()),
            Lookup::Unreadable(why) => {
                Err(Halt::waiting(WAITING_FOR_CLUSTER, unreadable(&key, &why)))
            }
        }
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
