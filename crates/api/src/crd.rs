//! The CustomResourceDefinitions.

use serde_json::{Value, json};

use crate::kind::{CONTROL_PLANE_GROUP, Column, Scope};
use crate::{ObjectKind, VERSION, contract, schema};

pub fn of(kind: ObjectKind) -> Value {
    let definition = kind.definition();
    let schema = schema::of(kind);
    let (scope, move_hierarchy) = match definition.scope {
        Scope::Namespaced => ("Namespaced", None),
        // No Cluster owns such an object, so `clusterctl move` must be told to take it along.
        Scope::Cluster => ("Cluster", Some("")),
    };
    // A topology maps a control plane's version back to one contract, and picks at random if two labels name it.
    let old_contract = if definition.group == CONTROL_PLANE_GROUP {
        ""
    } else {
        VERSION
    };
    let mut crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": kind.crd_name(),
            "labels": {
                "cluster.x-k8s.io/provider": "infrastructure-aws",
                contract::OLD_LABEL: old_contract,
                contract::NEW_LABEL: VERSION,
                "clusterctl.cluster.x-k8s.io/move-hierarchy": move_hierarchy,
            },
        },
        "spec": {
            "group": definition.group,
            "scope": scope,
            "names": {
                "kind": definition.name,
                "listKind": format!("{kind}List"),
                "plural": definition.plural,
                "singular": definition.name.to_lowercase(),
                "shortNames": definition.short_name.map(|name| [name]),
                "categories": ["cluster-api"],
            },
            "versions": [{
                "name": VERSION,
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": schema},
                "subresources": schema::field(schema, "status").map(|_| json!({"status": {}})),
                "additionalPrinterColumns": printer_columns(definition.columns),
            }],
        },
    });
    crate::json::drop_nulls(&mut crd);
    crd
}

fn printer_columns(columns: &[Column]) -> Vec<Value> {
    let printer_column = |column: &Column| {
        json!({
            "name": column.name,
            "type": "string",
            "jsonPath": column.json_path,
            "priority": u8::from(column.wide),
        })
    };
    let age = json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"});
    columns.iter().map(printer_column).chain([age]).collect()
}
