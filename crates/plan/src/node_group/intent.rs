//! What a node group should be, in terms that know nothing of Kubernetes objects.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::machine::Site;
use crate::model::*;
use crate::names;
use crate::pool::{PoolIntent, PoolRecord, Scope, SubnetChoice};
use crate::role::RoleIntent;
use crate::value::{Id, Minor, Tags};

#[derive(Clone, Debug, Hash)]
pub struct NodeGroupIntent {
    pub name: String,
    pub namespace: String,
    pub site: Site,
    pub role: RoleIntent,
    pub tags: Tags,
    /// The nodes that run get the tags too, and not only later ones.
    pub tags_nodes: bool,
    pub record: NodeGroupRecord,
    /// The instances that the object names as its own, whether or not the group still has them.
    pub listed: BTreeSet<Id<Instance>>,
    /// Its routine is to follow the replicas.
    pub scope: Scope,

    pub subnets: SubnetChoice,
    pub image_type: Option<String>,
    pub instance_types: Vec<String>,
    pub disk_size: Option<i32>,
    pub spot: bool,
    pub remote_access: Option<RemoteAccess>,

    /// Its launch template, which is planned as a pool's is.
    pub template: Option<PoolIntent>,
    /// The MachinePool's.
    pub version: Option<Minor>,
    /// The one that the control plane is to run.
    pub cluster_version: Option<Minor>,
    pub release: Option<String>,

    /// A bound that is absent makes way for the replicas.
    pub min: Option<i32>,
    pub max: Option<i32>,
    pub replicas: i32,
    /// The replicas are for a new group only.
    pub is_autoscaled: bool,
    pub labels: BTreeMap<String, String>,
    pub taints: BTreeSet<Taint>,
    pub unavailable: Unavailable,
    pub repairs: bool,
    pub hooks: Vec<HookSettings>,
}

/// What AWS cannot tell about a node group. This is stored on the object: its JSON form must stay readable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeGroupRecord {
    #[serde(flatten)]
    pub pool: PoolRecord,
    /// Those that we have attached to its role.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub policies: BTreeSet<String>,
}

impl NodeGroupIntent {
    pub(super) fn cluster_id(&self) -> Id<EksCluster> {
        Id::new(&self.site.cluster)
    }

    pub fn id(&self) -> Id<NodeGroup> {
        EksCluster::part_id(&self.cluster_id(), &self.name)
    }

    pub(super) fn resource_tags(&self) -> Tags {
        let mut tags = self.tags.clone();
        tags.insert(names::cloud_key(&self.site.cluster), names::OWNED.into());
        tags
    }

    /// The record to store before any write: all that we have set, and all that we may.
    pub fn record_claimed(&self) -> NodeGroupRecord {
        let mut record = self.record.clone();
        let wanted = self.record_settled(true);
        record.pool.tags.extend(wanted.pool.tags);
        record.pool.hooks.extend(wanted.pool.hooks);
        record.policies.extend(wanted.policies);
        record
    }

    /// The record once AWS matches the spec. What that has dropped is forgotten only if `may_forget`.
    pub fn record_settled(&self, may_forget: bool) -> NodeGroupRecord {
        let mut record = if may_forget {
            let pool = PoolRecord {
                tags: self.tags.keys().cloned().collect(),
                hooks: self.hooks.iter().map(|hook| hook.name.clone()).collect(),
                ..PoolRecord::default()
            };
            NodeGroupRecord {
                pool,
                policies: self.role.policies.clone(),
            }
        } else {
            self.record_claimed()
        };
        let template = self.template.as_ref();
        record.pool.lookups = template.and_then(|template| template.record_settled(true).lookups);
        record
    }
}
