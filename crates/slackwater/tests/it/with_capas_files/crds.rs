//! Our CRDs beside the table of the fields of CAPA's.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use slackwater_rig::{crds_of, items, text};

use super::read;
use crate::support::binary;

const CONSTRAINTS: [&str; 12] = [
    "default",
    "enum",
    "list-map-keys",
    "list-type",
    "maxItems",
    "maxLength",
    "maximum",
    "minItems",
    "minLength",
    "minimum",
    "nullable",
    "pattern",
];

#[derive(Debug, PartialEq)]
struct Field {
    r#type: String,
    required: bool,
    constraints: Value,
}

/// By path, such as `AWSCluster.spec.network.subnets[].id`.
fn our_fields() -> BTreeMap<String, Field> {
    let mut fields = BTreeMap::new();
    for crd in crds_of(binary()) {
        let kind = text(&crd["spec"]["names"]["kind"]);
        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        collect_fields(schema, kind, &mut fields);
    }
    fields
}

/// Adds all that lies below `schema`.
fn collect_fields(schema: &Value, path: &str, fields: &mut BTreeMap<String, Field>) {
    let mut add = |path: String, schema: &Value, required: bool| {
        collect_fields(schema, &path, fields);
        let field = Field {
            r#type: schema["type"].as_str().unwrap_or("int-or-string").into(),
            required,
            constraints: constraints(schema),
        };
        fields.insert(path, field);
    };
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let required = items(&schema["required"]).contains(&json!(name));
        add(format!("{path}.{name}"), property, required);
    }
    for (keyword, mark) in [("items", "[]"), ("additionalProperties", "{}")] {
        if schema[keyword].is_object() {
            add(format!("{path}{mark}"), &schema[keyword], false);
        }
    }
}

fn constraints(schema: &Value) -> Value {
    let mut constraints = json!({});
    for name in CONSTRAINTS {
        let extension = format!("x-kubernetes-{name}");
        if let Some(value) = schema.get(name).or(schema.get(extension)) {
            constraints[name] = value.clone();
        }
    }
    constraints
}

fn parse_row(row: &str) -> (String, Field) {
    let columns: Vec<_> = row.split('\t').collect();
    let [kind, path, r#type, required, constraints] = columns[..] else {
        panic!("{row}")
    };
    let field = Field {
        r#type: r#type.into(),
        required: !required.is_empty(),
        constraints: serde_json::from_str(constraints).unwrap_or(json!({})),
    };
    (format!("{kind}.{path}"), field)
}

#[test]
fn every_field_of_capas_crds_is_in_ours_with_the_same_type_and_constraints() {
    let mut ours = our_fields();
    let table = read("capa-v2.11.1/fields.tsv");
    assert!(table.lines().count() > 900);

    let mut differences = Vec::new();
    let tables = [
        table,
        read("capa-v2.11.1/pools/fields.tsv"),
        read("capa-v2.11.1/eks/fields.tsv"),
    ];
    for row in tables.iter().flat_map(|table| table.lines().skip(1)) {
        let (path, theirs) = parse_row(row);
        let found = ours.remove(&path);
        // It has no type in ours, so that it can hold CAPA's map and contract v1beta2's list.
        let is_untyped = path.contains(".status.failureDomains");
        if found != Some(theirs) && !is_untyped {
            differences.push(format!("{row}: {found:?}"));
        }
    }
    assert_eq!(differences, [""; 0]);

    let unexpected: Vec<_> = ours
        .keys()
        .filter(|path| path.contains(".spec") || path.contains(".status"))
        .filter(|path| !path.contains("status.initialization"))
        .filter(|path| !path.ends_with("observedGeneration"))
        .filter(|path| !path.starts_with("AWSMachinePoolTemplate"))
        .collect();
    assert_eq!(unexpected, [""; 0], "only we have these");
}
