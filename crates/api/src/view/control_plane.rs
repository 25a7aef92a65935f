//! What the objects of an EKS cluster know of each other.

use serde_json::Value;

use crate::{ObjectKind, json, metadata};

/// What an AWSManagedCluster repeats of its control plane.
#[derive(Debug, PartialEq)]
pub struct ControlPlaneView {
    /// Absent until it serves.
    pub endpoint: Option<Value>,
    pub failure_domains: Option<Value>,
}

impl ControlPlaneView {
    pub fn of(control_plane: &Value) -> Self {
        let endpoint = json::get(control_plane, "spec.controlPlaneEndpoint");
        let domains = json::get(control_plane, "status.failureDomains");
        Self {
            endpoint: (!json::text(endpoint, "host").is_empty()).then(|| endpoint.clone()),
            failure_domains: (!domains.is_null()).then(|| domains.clone()),
        }
    }
}

/// Under which IAM identity the nodes or the pods of an object run.
#[derive(Debug, PartialEq)]
pub struct NodeIdentity {
    pub namespace: String,
    pub cluster: String,
    /// That of an instance profile, or for a node group or a Fargate profile, of a role.
    pub name: String,
    pub is_deleting: bool,
}

impl NodeIdentity {
    /// Absent if it names none, or no cluster.
    pub fn of(kind: ObjectKind, object: &Value) -> Option<Self> {
        let field = match kind {
            ObjectKind::Machine => "spec.iamInstanceProfile",
            ObjectKind::Pool => "spec.awsLaunchTemplate.iamInstanceProfile",
            _ => "spec.roleName",
        };
        // A pool takes the ARN of a profile too.
        let name = json::text(object, field).rsplit('/').next()?;
        let cluster = kind.cluster_of(object)?;
        (!name.is_empty()).then(|| Self {
            namespace: metadata::namespace(object).into(),
            cluster: cluster.into(),
            name: name.into(),
            is_deleting: metadata::is_deleting(object),
        })
    }
}
