//! Kubernetes Secrets, as a pass reads and writes them.

use std::collections::BTreeMap;

use slackwater_api::control_plane::kubeconfig::VALUE;
use slackwater_api::machine::BootstrapData;
use slackwater_api::view::Reference;
use slackwater_plan::model::Confidential;

use crate::regarding::Regarding;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Secret {
    pub data: BTreeMap<String, Confidential>,
    /// The owner that looks after it.
    pub controller: Option<Reference>,
    /// The value of its cluster-name label.
    pub cluster: Option<String>,
    /// The annotation [`BOOTSTRAP_INPUTS`](slackwater_api::keys::BOOTSTRAP_INPUTS).
    pub inputs: Option<String>,
}

/// A Secret that an object of ours looks after, in that object's namespace.
#[derive(Clone, Debug)]
pub struct OwnedSecret {
    pub name: String,
    pub owner: Regarding,
    /// The value of its cluster-name label.
    pub cluster: String,
    /// Keys that it has beside these stay.
    pub data: BTreeMap<String, Confidential>,
    pub inputs: Option<String>,
}

impl Secret {
    /// One that holds `value` under the key that Cluster API reads.
    pub fn of(value: Confidential) -> Self {
        Self {
            data: [(VALUE.into(), value)].into(),
            ..Self::default()
        }
    }

    pub fn value(&self) -> Option<&Confidential> {
        self.data.get(VALUE)
    }

    pub(crate) fn bootstrap_data(&self) -> Option<BootstrapData> {
        let format = self.data.get("format");
        Some(BootstrapData {
            value: self.value()?.clone(),
            is_ignition: format.is_some_and(|format| format.expose() == b"ignition"),
        })
    }

    /// Fails if it is not `owner`'s to write. A restored backup has no owners, so there the label decides.
    pub(crate) fn check_owner(
        &self,
        name: &str,
        owner: &Regarding,
        cluster: &str,
    ) -> Result<(), String> {
        match &self.controller {
            Some(Reference { kind, name })
                if kind == owner.key.kind.name() && *name == owner.key.name =>
            {
                Ok(())
            }
            Some(other) => Err(format!(
                "Secret {name} belongs to {} {}",
                other.kind, other.name
            )),
            None if self.cluster.as_deref() == Some(cluster) => Ok(()),
            None => Err(format!(
                "Secret {name} exists, and is not this object's: delete it"
            )),
        }
    }
}

impl From<OwnedSecret> for Secret {
    fn from(owned: OwnedSecret) -> Self {
        Self {
            data: owned.data,
            controller: Some(Reference {
                kind: owned.owner.key.kind.name().into(),
                name: owned.owner.key.name,
            }),
            cluster: Some(owned.cluster),
            inputs: owned.inputs,
        }
    }
}
