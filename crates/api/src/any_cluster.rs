//! The two kinds that build a cluster's network, behind one set of functions.

use serde_json::Value;
use slackwater_plan::model::Snapshot;

use crate::cluster::{self, Cluster};
use crate::conditions::{Conditions, Unfinished};
use crate::view::{ClusterView, Placement};
use crate::{Findings, Gates, ObjectKind, control_plane};

/// Yields nothing only if the spec does not fit the schema.
pub fn read(
    kind: ObjectKind,
    object: &Value,
    owner: Option<&ClusterView>,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<Cluster> {
    match kind {
        ObjectKind::ControlPlane => control_plane::read(object, owner, gates, findings),
        _ => cluster::read(object, owner, gates, findings),
    }
}

pub fn placement(kind: ObjectKind, object: &Value) -> serde_json::Result<Placement> {
    match kind {
        ObjectKind::ControlPlane => Placement::of_control_plane(object),
        _ => Placement::of_aws_cluster(object),
    }
}

impl Cluster {
    pub fn set_conditions(&self, conditions: &mut Conditions, unfinished: &Unfinished) {
        match self.intent.eks {
            Some(_) => control_plane::set_conditions(conditions, unfinished),
            None => cluster::set_conditions(conditions, unfinished),
        }
    }

    /// Writes the whole status of a cluster that is in service, and says whether it has an endpoint.
    pub fn restore_status(&self, conditions: &mut Conditions, snapshot: &Snapshot) -> bool {
        if self.intent.eks.is_some() {
            return control_plane::write_back(conditions, self, snapshot, true);
        }
        let has_endpoint = cluster::write_back(conditions.object, self, snapshot);
        if has_endpoint {
            conditions.set_ready(true);
        }
        has_endpoint
    }
}
