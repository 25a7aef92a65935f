//! Notes on an AWSManagedControlPlane what neither AWS nor the cluster can tell later.

use serde_json::{Value, json};
use slackwater_plan::eks::EksIntent;
use slackwater_plan::workload::WorkloadRecord;

use crate::{Findings, ObjectKind, annotation, json, keys, metadata};

/// What CAPA has done for a spec counts as ours.
pub(super) fn read(object: &Value, eks: &mut EksIntent, findings: &mut Findings) {
    let finalizer = ObjectKind::ControlPlane.definition().finalizer;
    let was_reconciled = eks.endpoint_url.is_some()
        && finalizer.is_some_and(|name| metadata::has_finalizer(object, name));
    eks.record = match annotation::record(object, keys::APPLIED_EKS, findings) {
        Some(record) => record,
        None if was_reconciled => eks.record_settled(),
        None => Default::default(),
    };
    let workload = annotation::record(object, keys::APPLIED_WORKLOAD, findings);
    eks.workload.is_inherited = was_reconciled && workload.is_none();
    eks.workload.record = workload.unwrap_or_else(|| WorkloadRecord {
        trust_policy: !json::text(object, "status.oidcProvider.arn").is_empty(),
        ..WorkloadRecord::default()
    });
}

/// What must be on the object before anything is written, so that no crash can lose track of it.
pub fn record_before(object: &mut Value, eks: &EksIntent) {
    metadata::annotate(
        object,
        keys::APPLIED_EKS,
        json!(eks.record_claimed()).to_string(),
    );
    if !eks.workload.is_inherited {
        record_workload(object, &eks.workload.record);
    }
    json::set(object, "spec.eksClusterName", eks.name.as_str());
    json::set(object, "spec.roleName", eks.role.name.as_str());
    json::set(object, "spec.partition", eks.role.partition.as_str());
}

/// Forgets what the spec has dropped, which must be gone from AWS.
pub fn record_settled(object: &mut Value, eks: &EksIntent) {
    metadata::annotate(
        object,
        keys::APPLIED_EKS,
        json!(eks.record_settled()).to_string(),
    );
}

pub fn record_workload(object: &mut Value, record: &WorkloadRecord) {
    metadata::annotate(object, keys::APPLIED_WORKLOAD, json!(record).to_string());
}
