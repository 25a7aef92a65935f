//! Objects as a user gave them, in files or by naming them in a management cluster.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use slackwater_api::catalog::ObjectName;
use slackwater_api::machine_group::MachineGroup;
use slackwater_api::view::{ClusterView, Login};
use slackwater_api::{
    ObjectKind, any_cluster, conditions, json, keys, machine, metadata, node_group, pool,
};

use crate::pass::is_paused;
use crate::secrets::Secret;
use crate::store::Key;

const PAUSED: &str = "paused";

/// By their namespace and name.
pub type Secrets = BTreeMap<(String, String), Secret>;

#[derive(Clone, Debug)]
pub struct Given {
    pub kind: ObjectKind,
    pub object: Value,
    /// The object of Cluster API's that refers to it.
    pub owner: Option<Value>,
    /// The EKSConfig or NodeadmConfig that its owner refers to, if the run is to work out the bootstrap data.
    pub config: Option<(ObjectKind, Value)>,
}

/// A cluster with all the objects that belong to it.
#[derive(Clone, Debug)]
pub struct GivenCluster {
    pub infrastructure: Given,
    pub members: Vec<Given>,
    /// The machines that Cluster API makes for it.
    pub groups: Vec<MachineGroup>,
}

/// An object that is not ours to touch.
#[derive(Debug)]
pub struct Untouched {
    pub object: ObjectName,
    reason: &'static str,
}

impl Untouched {
    pub fn is_paused(&self) -> bool {
        self.reason == PAUSED
    }
}

impl fmt::Display for Untouched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {} is {}",
            self.object.kind, self.object.name, self.reason
        )
    }
}

impl Given {
    pub fn new(kind: ObjectKind, object: Value, owner: Option<Value>) -> Self {
        Self {
            kind,
            object,
            owner,
            config: None,
        }
    }

    pub(super) fn config_key(&self) -> Option<Key> {
        self.config
            .as_ref()
            .map(|(kind, config)| Key::of(*kind, config))
    }

    pub fn key(&self) -> Key {
        Key::of(self.kind, &self.object)
    }

    pub fn name(&self) -> ObjectName {
        ObjectName::new(
            self.kind.name(),
            metadata::namespace(&self.object),
            metadata::name(&self.object),
        )
    }

    /// Whether a member records that it has something in AWS.
    pub(super) fn is_built(&self) -> bool {
        match self.kind {
            ObjectKind::Machine => machine::is_launched(&self.object),
            ObjectKind::Pool => pool::is_built(&self.object),
            ObjectKind::NodeGroup => node_group::is_built(&self.object),
            _ => conditions::is_ready(&self.object),
        }
    }
}

impl GivenCluster {
    pub fn new(infrastructure: Given) -> Self {
        Self {
            infrastructure,
            members: Vec::new(),
            groups: Vec::new(),
        }
    }

    /// That of its Cluster, else its label, else its own.
    pub fn name(&self) -> &str {
        match &self.infrastructure.owner {
            Some(cluster) => metadata::name(cluster),
            None => metadata::cluster_name(&self.infrastructure.object),
        }
    }

    pub fn namespace(&self) -> &str {
        metadata::namespace(&self.infrastructure.object)
    }

    pub fn title(&self) -> String {
        format!("{}/{}", self.namespace(), self.name())
    }

    pub fn objects(&self) -> impl Iterator<Item = &Given> {
        std::iter::once(&self.infrastructure).chain(&self.members)
    }

    pub fn cluster_view(&self) -> serde_json::Result<Option<ClusterView>> {
        self.infrastructure
            .owner
            .as_ref()
            .map(ClusterView::of)
            .transpose()
    }

    pub fn login(&self) -> serde_json::Result<Login> {
        Ok(any_cluster::placement(self.infrastructure.kind, &self.infrastructure.object)?.login)
    }

    /// Whether a run would leave this object of the cluster alone.
    pub fn leaves_alone(&self, given: &Given) -> bool {
        self.untouched(&self.infrastructure).is_some() || self.untouched(given).is_some()
    }

    /// What is ours to touch of it, if anything. All else is added to `untouched`.
    pub fn ours(&self, untouched: &mut Vec<Untouched>) -> Option<Self> {
        if let Some(whole_cluster) = self.untouched(&self.infrastructure) {
            untouched.push(whole_cluster);
            return None;
        }
        let mut members = Vec::new();
        for member in &self.members {
            match self.untouched(member) {
                Some(member) => untouched.push(member),
                None => members.push(member.clone()),
            }
        }
        Some(Self {
            infrastructure: self.infrastructure.clone(),
            members,
            groups: self.groups.clone(),
        })
    }

    /// What is paused of it, with the pause lifted, and whether that is the whole cluster.
    pub fn as_if_resumed(&self) -> Option<(Self, bool)> {
        let is_paused = |given: &Given| {
            self.untouched(given)
                .is_some_and(|untouched| untouched.is_paused())
        };
        let is_whole = is_paused(&self.infrastructure);
        let mut resumed = self.clone();
        if !is_whole {
            resumed.members.retain(is_paused);
            resumed.groups.clear();
        }
        if metadata::is_externally_managed(&self.infrastructure.object)
            || !is_whole && resumed.members.is_empty()
        {
            return None;
        }
        if let Some(cluster) = &mut resumed.infrastructure.owner {
            json::remove(cluster, "spec.paused");
        }
        for given in std::iter::once(&mut resumed.infrastructure).chain(&mut resumed.members) {
            metadata::remove_annotation(&mut given.object, keys::PAUSED);
        }
        Some((resumed, is_whole))
    }

    fn untouched(&self, given: &Given) -> Option<Untouched> {
        // If the Cluster cannot be read, the passes say so.
        let cluster = self.cluster_view().ok().flatten();
        let reason = if is_paused(&given.object, cluster.as_ref()) {
            PAUSED
        } else if given.kind == ObjectKind::Cluster
            && metadata::is_externally_managed(&given.object)
        {
            "externally managed"
        } else {
            return None;
        };
        Some(Untouched {
            object: given.name(),
            reason,
        })
    }
}
