//! Each kind's schema, in the form that Kubernetes takes.

mod check;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use check::{check, check_shape, matches};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::types::*;
use crate::{ObjectKind, json};

pub fn of(kind: ObjectKind) -> &'static Value {
    static SCHEMAS: LazyLock<BTreeMap<ObjectKind, Value>> =
        LazyLock::new(|| ObjectKind::ALL.map(|kind| (kind, build(kind))).into());
    SCHEMAS.get(&kind).unwrap_or(&Value::Null)
}

fn build(kind: ObjectKind) -> Value {
    let (purpose, spec, status) = match kind {
        ObjectKind::Cluster => (
            "The AWS resources that a cluster's machines share.",
            part::<ClusterSpec>(),
            Some(part::<ClusterStatus>()),
        ),
        ObjectKind::ClusterTemplate => (
            "The AWSCluster of a ClusterClass.",
            part::<TemplateSpec<ClusterSpec>>(),
            None,
        ),
        ObjectKind::Machine => (
            "One EC2 instance.",
            part::<MachineSpec>(),
            Some(part::<MachineStatus>()),
        ),
        ObjectKind::MachineTemplate => (
            "The AWSMachine of a set of Machines.",
            part::<TemplateSpec<MachineSpec>>(),
            Some(part::<MachineTemplateStatus>()),
        ),
        ObjectKind::Pool => (
            "An Auto Scaling group, with its launch template.",
            part::<PoolSpec>(),
            Some(part::<PoolStatus>()),
        ),
        ObjectKind::PoolTemplate => (
            "The AWSMachinePool of a ClusterClass.",
            part::<TemplateSpec<PoolSpec>>(),
            None,
        ),
        ObjectKind::ControllerIdentity => (
            "The controller's own credentials.",
            part::<ControllerIdentitySpec>(),
            None,
        ),
        ObjectKind::RoleIdentity => (
            "An IAM role that another identity assumes.",
            part::<RoleIdentitySpec>(),
            None,
        ),
        ObjectKind::StaticIdentity => (
            "An access key in a Secret.",
            part::<StaticIdentitySpec>(),
            None,
        ),
        ObjectKind::ControlPlane => (
            "An EKS cluster, with its network.",
            part::<ControlPlaneSpec>(),
            Some(part::<ControlPlaneStatus>()),
        ),
        ObjectKind::ControlPlaneTemplate => (
            "The AWSManagedControlPlane of a ClusterClass.",
            bare_template::<ControlPlaneSpec>(),
            None,
        ),
        ObjectKind::ManagedCluster => (
            "The infrastructure of a Cluster whose AWSManagedControlPlane builds it all.",
            part::<ManagedClusterSpec>(),
            Some(part::<ManagedClusterStatus>()),
        ),
        ObjectKind::ManagedClusterTemplate => (
            "The AWSManagedCluster of a ClusterClass.",
            bare_template::<ManagedClusterSpec>(),
            None,
        ),
        ObjectKind::NodeGroup => (
            "An EKS node group.",
            part::<NodeGroupSpec>(),
            Some(part::<NodeGroupStatus>()),
        ),
        ObjectKind::FargateProfile => (
            "The pods of an EKS cluster that run on Fargate.",
            part::<FargateSpec>(),
            Some(part::<FargateStatus>()),
        ),
        ObjectKind::EksConfig => (
            "How an Amazon Linux 2 node joins EKS.",
            part::<EksConfigSpec>(),
            Some(part::<BootstrapStatus>()),
        ),
        ObjectKind::EksConfigTemplate => (
            "The EKSConfig of a set of Machines.",
            bare_template::<Option<EksConfigSpec>>(),
            None,
        ),
        ObjectKind::NodeadmConfig => (
            "How an Amazon Linux 2023 node joins EKS.",
            part::<NodeadmConfigSpec>(),
            Some(part::<BootstrapStatus>()),
        ),
        ObjectKind::NodeadmConfigTemplate => {
            let mut spec = bare_template::<Option<NodeadmConfigSpec>>();
            json::set(
                &mut spec,
                "properties.template.properties.spec.nullable",
                true,
            );
            ("The NodeadmConfig of a set of Machines.", spec, None)
        }
    };
    let text = json!({"type": "string"});
    let fields = json!({
        "apiVersion": text,
        "kind": text,
        "metadata": {"type": "object"},
        "spec": spec,
        "status": status,
    });
    let mut schema = json!({"type": "object", "description": purpose, "properties": fields});
    json::drop_nulls(&mut schema);
    schema
}

/// CAPA's templates for EKS have no `metadata`.
fn bare_template<Spec: JsonSchema>() -> Value {
    let mut schema = part::<TemplateSpec<Spec>>();
    json::remove(&mut schema, "properties.template.properties.metadata");
    schema
}

fn part<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft07();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let generator = settings.into_generator();
    let mut schema = generator.into_root_schema_for::<T>().to_value();
    make_structural(&mut schema);
    schema
}

/// Kubernetes wants one type for each node, and would fill in the zero values that stand for "absent" in our types.
fn make_structural(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    keywords.remove("title");
    if let Some(Value::Array(types)) = keywords.get("type") {
        let only = types.iter().find(|name| *name != "null").cloned();
        keywords.insert("type".into(), only.into());
    }
    if let Some(Value::Array(values)) = keywords.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    keywords.retain(|keyword, value| match keyword.as_str() {
        "default" => !is_zero(value) && !value.is_object(),
        "format" => matches!(value.as_str(), Some("date-time" | "int32" | "int64")),
        _ => true,
    });
    if let Some(default) = keywords.remove("x-default") {
        keywords.insert("default".into(), default);
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => {
                for field in fields.values_mut() {
                    make_structural(field);
                }
            }
            ("items" | "additionalProperties", inner) => make_structural(inner),
            ("description", Value::String(text)) => *text = text.replace('\n', " "),
            _ => {}
        }
    }
}

/// The zero value of a Go type.
fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_u64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
    }
}

/// The schema of a field of an object, or of an entry of a map.
pub fn field<'a>(schema: &'a Value, key: &str) -> Option<&'a Value> {
    json::get(schema, "properties")
        .get(key)
        .or_else(|| schema.get("additionalProperties"))
}

pub fn fields(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    json::entries(json::get(schema, "properties"))
}

pub fn is_required(schema: &Value, key: &str) -> bool {
    json::items(schema, "required")
        .iter()
        .any(|required| required == key)
}

/// Leaves out the optional fields that say nothing, as Go's `omitempty` does.
pub fn omit_empty(schema: &Value, value: &mut Value) {
    match value {
        Value::Object(entries) if schema.get("properties").is_some() => {
            entries.retain(|key, value| {
                omit_empty(field(schema, key).unwrap_or(&Value::Null), value);
                is_required(schema, key) || !is_zero(value)
            })
        }
        Value::Object(entries) => {
            for value in entries.values_mut() {
                omit_empty(json::get(schema, "additionalProperties"), value);
            }
        }
        Value::Array(items) => {
            for item in items {
                omit_empty(json::get(schema, "items"), item);
            }
        }
        _ => {}
    }
}
