//! How a cluster signs in to AWS.

use serde_json::Value;

use crate::types::{
    ClusterSpec, ControllerIdentitySpec, IdentityKind, IdentityRef, RoleIdentitySpec,
    StaticIdentitySpec,
};
use crate::{ObjectKind, json, metadata};

/// The credentials that a cluster asks for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Login {
    /// The cluster's namespace, which each identity in the chain must allow.
    pub namespace: String,
    pub region: String,
    pub identity: IdentityRef,
}

impl Login {
    pub fn of(aws_cluster: &Value, spec: &ClusterSpec) -> Self {
        let default = IdentityRef {
            kind: IdentityKind::Controller,
            name: "default".into(),
        };
        Self {
            namespace: metadata::namespace(aws_cluster).into(),
            region: spec.region.clone(),
            identity: spec.identity_ref.clone().unwrap_or(default),
        }
    }
}

/// An identity of any kind.
#[derive(Clone, Debug, PartialEq)]
pub struct IdentityView {
    pub uid: String,
    pub access: ControllerIdentitySpec,
    pub credentials: Credentials,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Credentials {
    /// The controller's own.
    Controller,
    /// An access key, in the Secret of this name.
    Secret(String),
    Role(Box<RoleIdentitySpec>),
}

impl IdentityView {
    pub fn of(kind: IdentityKind, identity: &Value) -> serde_json::Result<Self> {
        let spec = json::get(identity, "spec");
        let credentials = match kind {
            IdentityKind::Controller => Credentials::Controller,
            IdentityKind::Role => Credentials::Role(json::parse(spec)?),
            IdentityKind::Static => {
                Credentials::Secret(json::parse::<StaticIdentitySpec>(spec)?.secret_ref)
            }
        };
        Ok(Self {
            uid: metadata::uid(identity).into(),
            access: json::parse(spec)?,
            credentials,
        })
    }
}

impl From<IdentityKind> for ObjectKind {
    fn from(kind: IdentityKind) -> Self {
        match kind {
            IdentityKind::Controller => Self::ControllerIdentity,
            IdentityKind::Role => Self::RoleIdentity,
            IdentityKind::Static => Self::StaticIdentity,
        }
    }
}
