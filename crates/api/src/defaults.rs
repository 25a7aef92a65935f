//! The defaults that are stored on an object. They are CAPA's, so that a rollback finds what it expects.

use serde_json::{Value, json};

use slackwater_plan::names;

use crate::types::CniRule;
use crate::{ObjectKind, json, keys, metadata, schema};

pub fn apply(kind: ObjectKind, object: &mut Value) {
    match kind {
        ObjectKind::Cluster => cluster(json::slot(object, "spec")),
        ObjectKind::ClusterTemplate => {
            if let Some(spec) = json::get_mut(object, "spec.template.spec") {
                cluster(spec);
            }
        }
        ObjectKind::Machine => {
            if let Some(spec) = json::get_mut(object, "spec") {
                machine(spec);
            }
        }
        ObjectKind::Pool => {
            if let Some(spec) = json::get_mut(object, "spec") {
                pool(spec);
            }
        }
        ObjectKind::ControlPlane => {
            fill_name(object, "spec.eksClusterName", eks_cluster_name);
            network(json::slot(object, "spec"));
        }
        ObjectKind::ControlPlaneTemplate => {
            if let Some(spec) = json::get_mut(object, "spec.template.spec") {
                network(spec);
            }
        }
        ObjectKind::NodeGroup => {
            fill_name(object, "spec.eksNodegroupName", node_group_name);
            fill(object, "spec.updateConfig", json!({"maxUnavailable": 1}));
        }
        ObjectKind::FargateProfile => {
            fill_name(object, "spec.profileName", fargate_profile_name);
            let cluster = json::text(object, "spec.clusterName").to_owned();
            if !cluster.is_empty() {
                *json::member(json::slot(object, "metadata.labels"), keys::CLUSTER_NAME) =
                    cluster.into();
            }
        }
        ObjectKind::ManagedCluster
        | ObjectKind::ManagedClusterTemplate
        | ObjectKind::EksConfig
        | ObjectKind::EksConfigTemplate
        | ObjectKind::NodeadmConfig
        | ObjectKind::NodeadmConfigTemplate
        | ObjectKind::MachineTemplate
        | ObjectKind::PoolTemplate
        | ObjectKind::ControllerIdentity
        | ObjectKind::RoleIdentity
        | ObjectKind::StaticIdentity => {}
    }
    from_schema(schema::of(kind), object);
}

pub(crate) fn calico_rules() -> Vec<CniRule> {
    let rule = |description: &str, protocol: &str, from_port, to_port| CniRule {
        description: description.into(),
        protocol: protocol.into(),
        from_port,
        to_port,
    };
    vec![
        rule("bgp (calico)", "tcp", 179, 179),
        rule("IP-in-IP (calico)", "4", -1, 65535),
    ]
}

pub(crate) fn eks_cluster_name(object: &Value) -> String {
    names::joined(metadata::namespace(object), metadata::name(object), 100)
}

pub(crate) fn node_group_name(object: &Value) -> String {
    names::joined(metadata::namespace(object), metadata::name(object), 64)
}

pub(crate) fn fargate_profile_name(object: &Value) -> String {
    names::joined(metadata::namespace(object), metadata::name(object), 100)
}

/// An object whose own name the API server has yet to generate gets this with its first pass.
fn fill_name(object: &mut Value, field: &str, derive: fn(&Value) -> String) {
    if !metadata::name(object).is_empty() {
        let name = derive(object);
        if json::get(object, field) == "" {
            json::remove(object, field);
        }
        fill(object, field, name.into());
    }
}

fn cluster(spec: &mut Value) {
    fill(spec, "controlPlaneLoadBalancer", json!({}));
    network(spec);
}

/// What an AWSCluster and an AWSManagedControlPlane share.
fn network(spec: &mut Value) {
    fill(
        spec,
        "identityRef",
        json!({"kind": ObjectKind::ControllerIdentity.name(), "name": "default"}),
    );
    fill(spec, "network.vpc", json!({}));
    fill(
        spec,
        "network.cni",
        json!({"cniIngressRules": calico_rules()}),
    );
    if json::get(spec, "bastion.disableIngressRules") != true {
        fill(
            spec,
            "bastion.allowedCIDRBlocks",
            json!(["0.0.0.0/0", "::/0"]),
        );
    }
    let rule_lists = [
        "network.cni.cniIngressRules",
        "network.additionalControlPlaneIngressRules",
        "network.additionalNodeIngressRules",
        "controlPlaneLoadBalancer.ingressRules",
        "secondaryControlPlaneLoadBalancer.ingressRules",
    ];
    // The schema requires these, but CAPA's webhook supplies them first, and manifests have come to rely on that.
    for list in rule_lists {
        for rule in json::get_mut(spec, list)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            fill(rule, "description", json!(""));
            fill(rule, "fromPort", json!(0));
            fill(rule, "toPort", json!(0));
        }
    }
}

fn machine(spec: &mut Value) {
    if spec.get("ignition").is_some() {
        fill(spec, "ignition.version", json!("2.3"));
    } else if json::get(spec, "cloudInit.insecureSkipSecretsManager") != true {
        fill(
            spec,
            "cloudInit.secureSecretsBackend",
            json!("secrets-manager"),
        );
    }
}

fn pool(spec: &mut Value) {
    for field in ["defaultCoolDown", "defaultInstanceWarmup"] {
        // A Go client sends a duration that is unset as zero.
        if json::get(spec, field) == "0s" {
            json::remove(spec, field);
        }
        fill(spec, field, json!("5m0s"));
    }
    if spec.get("ignition").is_some() {
        fill(spec, "ignition.version", json!("2.3"));
    }
}

/// Leaves a value of the wrong type as it is, for the schema check to report.
fn fill(value: &mut Value, path: &str, default: Value) {
    if value.is_null() {
        *value = json!({});
    }
    let Some(fields) = value.as_object_mut() else {
        return;
    };
    match path.split_once('.') {
        Some((field, rest)) => fill(fields.entry(field).or_insert(Value::Null), rest, default),
        None => {
            fields.entry(path).or_insert(default);
        }
    }
}

/// What an API server would fill in.
fn from_schema(schema: &Value, value: &mut Value) {
    match value {
        Value::Object(entries) => {
            for (key, field) in schema::fields(schema) {
                if let Some(default) = field.get("default") {
                    entries.entry(key).or_insert_with(|| default.clone());
                }
                if let Some(entry) = entries.get_mut(key) {
                    from_schema(field, entry);
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                from_schema(json::get(schema, "items"), item);
            }
        }
        _ => {}
    }
}
