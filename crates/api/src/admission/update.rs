//! Which fields an update may not change.

use serde_json::Value;

use super::{TEMPLATE, update_eks};
use crate::types::ControllerIdentitySpec;
use crate::{Findings, ObjectKind, Path, json, keys, metadata, schema};

const PRIMARY: &str = "spec.controlPlaneLoadBalancer";
const MUTABLE_MACHINE_FIELDS: [&str; 9] = [
    "providerID",
    "instanceID",
    "additionalTags",
    "additionalSecurityGroups",
    "cloudInit.secretPrefix",
    "cloudInit.secretCount",
    "cloudInit.secureSecretsBackend",
    "privateDnsName.enableResourceNameDnsARecord",
    "privateDnsName.enableResourceNameDnsAAAARecord",
];

pub(super) fn check(kind: ObjectKind, new: &Value, old: &Value, findings: &mut Findings) {
    let mut update = Update {
        new: without_empty_fields(kind, new),
        old: without_empty_fields(kind, old),
        findings,
    };
    match kind {
        ObjectKind::Cluster => {
            for field in fixed_cluster_fields(new, old) {
                update.forbid_change(&field, &[]);
            }
            findings.error_if(
                metadata::is_externally_managed(old) && !metadata::is_externally_managed(new),
                &Path::of("metadata.annotations").key(keys::MANAGED_BY),
                "an externally managed cluster stays so",
            );
        }
        ObjectKind::Machine => update.forbid_change("spec", &MUTABLE_MACHINE_FIELDS),
        ObjectKind::MachineTemplate
            if json::get(old, "spec.template.spec.instanceMetadataOptions").is_null() =>
        {
            update.forbid_change(TEMPLATE, &["instanceMetadataOptions"]);
        }
        ObjectKind::ClusterTemplate | ObjectKind::MachineTemplate | ObjectKind::PoolTemplate => {
            update.forbid_change(TEMPLATE, &[])
        }
        ObjectKind::ControllerIdentity => {
            // Here absent and empty are not the same, so the parsed specs are compared.
            let access =
                |identity| json::parse::<ControllerIdentitySpec>(json::get(identity, "spec")).ok();
            findings.error_if(
                access(new) != access(old),
                &Path::of("spec.allowedNamespaces"),
                "it cannot change",
            );
        }
        ObjectKind::StaticIdentity => update.forbid_change("spec.secretRef", &[]),
        ObjectKind::ControlPlane => update_eks::check_control_plane(&mut update, new, old),
        ObjectKind::NodeGroup => update_eks::check_node_group(&mut update, new, old),
        ObjectKind::FargateProfile => update_eks::check_fargate_profile(&mut update),
        ObjectKind::Pool
        | ObjectKind::RoleIdentity
        | ObjectKind::ControlPlaneTemplate
        | ObjectKind::ManagedCluster
        | ObjectKind::ManagedClusterTemplate
        | ObjectKind::EksConfig
        | ObjectKind::EksConfigTemplate
        | ObjectKind::NodeadmConfig
        | ObjectKind::NodeadmConfigTemplate => {}
    }
}

pub(super) struct Update<'a> {
    new: Value,
    old: Value,
    pub findings: &'a mut Findings,
}

impl Update<'_> {
    pub fn forbid_change_once_set(&mut self, fields: &[&str]) {
        for field in fields {
            if !json::get(&self.old, field).is_null() {
                self.forbid_change(field, &[]);
            }
        }
    }

    pub fn forbid_change(&mut self, field: &str, except: &[&str]) {
        let mut new = json::get(&self.new, field).clone();
        let mut old = json::get(&self.old, field).clone();
        for mutable in except {
            json::remove(&mut new, mutable);
            json::remove(&mut old, mutable);
        }
        if let Some(path) = first_difference(&new, &old, Path::of(field)) {
            let cure = if field == TEMPLATE {
                ". Make a template with a new name, and refer to that"
            } else {
                ""
            };
            self.findings
                .error(&path, format!("it cannot change{cure}"));
        }
    }
}

fn without_empty_fields(kind: ObjectKind, object: &Value) -> Value {
    let mut object = object.clone();
    schema::omit_empty(schema::of(kind), &mut object);
    object
}

fn fixed_cluster_fields(new: &Value, old: &Value) -> Vec<String> {
    let mut fields = vec!["spec.region".to_owned()];
    let host = json::text(old, "spec.controlPlaneEndpoint.host");
    if !host.is_empty() && metadata::annotation(new, keys::REPLACE_BALANCER) != Some(host) {
        fields.push("spec.controlPlaneEndpoint".into());
    }
    if !json::text(old, "spec.network.vpc.id").is_empty() {
        fields.push("spec.network.vpc.id".into());
    }
    for balancer in [PRIMARY, "spec.secondaryControlPlaneLoadBalancer"] {
        if json::get(new, balancer).is_null() || json::get(old, balancer).is_null() {
            continue;
        }
        if balancer == PRIMARY && changes_generation(new, old) {
            fields.push(format!("{balancer}.scheme"));
            continue;
        }
        for field in ["name", "scheme", "loadBalancerType", "targetGroupIPType"] {
            fields.push(format!("{balancer}.{field}"));
        }
    }
    fields
}

/// From a classic load balancer to an NLB, or back while the classic one is still there.
fn changes_generation(new: &Value, old: &Value) -> bool {
    let type_of = |object| json::text(json::get(object, PRIMARY), "loadBalancerType");
    let has_classic = metadata::annotation(old, keys::OUTGOING_BALANCER)
        .is_some_and(|id| !id.starts_with("arn:"))
        || json::text(old, "status.networkStatus.apiServerElb.loadBalancerType") == "classic";
    match (type_of(old), type_of(new)) {
        ("classic", "nlb") => true,
        ("nlb", "classic") => has_classic,
        _ => false,
    }
}

/// Absent and empty count as equal.
fn first_difference(new: &Value, old: &Value, path: Path) -> Option<Path> {
    let has_fields = |value: &Value| value.is_object() || value.is_null();
    if !has_fields(new) || !has_fields(old) {
        return (new != old).then_some(path);
    }
    let mut keys = [new, old]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(|fields| fields.keys());
    let field = |value, key| Value::get(value, key).unwrap_or(&Value::Null);
    keys.find_map(|key| first_difference(field(new, key), field(old, key), path.key(key)))
}
