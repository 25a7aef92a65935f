//! The CustomResourceDefinitions.

use serde_json::{Value, json};

use crate::{GROUP, Kind, VERSION, schema};

pub fn of(kind: Kind) -> Value {
    let schema = schema::of(kind);
    let mut definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{}.{GROUP}", kind.plural()),
            "labels": {
                "cluster.x-k8s.io/provider": "infrastructure-aws",
                // Failure domains are a map here, which only this contract takes.
                "cluster.x-k8s.io/v1beta1": VERSION,
                "clusterctl.cluster.x-k8s.io/move-hierarchy": kind.is_identity().then_some(""),
            },
        },
        "spec": {
            "group": GROUP,
            "scope": if kind.is_identity() { "Cluster" } else { "Namespaced" },
            "names": {
                "kind": kind.name(),
                "listKind": format!("{kind}List"),
                "plural": kind.plural(),
                "singular": kind.name().to_lowercase(),
                "shortNames": [kind.short_name()],
                "categories": ["cluster-api"],
            },
            "versions": [{
                "name": VERSION,
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": schema},
                "subresources": schema::field(schema, "status").map(|_| json!({"status": {}})),
                "additionalPrinterColumns": columns(kind),
            }],
        },
    });
    crate::json::drop_nulls(&mut definition);
    definition
}

fn columns(kind: Kind) -> Vec<Value> {
    let cluster = (
        "Cluster",
        r".metadata.labels.cluster\.x-k8s\.io/cluster-name",
        0,
    );
    let ready = ("Ready", ".status.ready", 0);
    let message = (
        "Message",
        r#".status.conditions[?(@.type=="Ready")].message"#,
        1,
    );
    let columns = match kind {
        Kind::Cluster => vec![
            cluster,
            ready,
            ("VPC", ".spec.network.vpc.id", 0),
            ("Endpoint", ".spec.controlPlaneEndpoint.host", 1),
            ("Bastion IP", ".status.bastion.publicIp", 0),
            message,
        ],
        Kind::Machine => vec![
            cluster,
            ("State", ".status.instanceState", 0),
            ready,
            ("InstanceID", ".spec.providerID", 0),
            (
                "Machine",
                r#".metadata.ownerReferences[?(@.kind=="Machine")].name"#,
                0,
            ),
            message,
        ],
        _ => Vec::new(),
    };
    let column = |(name, path, priority)| json!({"name": name, "type": "string", "jsonPath": path, "priority": priority});
    let age = json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"});
    columns.into_iter().map(column).chain([age]).collect()
}
