//! What becomes of a stored object when a new version of it is applied.
//!
//! Applying also removes what the applier has dropped since the last time. kubectl notes that in an annotation, and
//! server-side apply in `managedFields`.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::{ObjectKind, json, keys, metadata, schema};

const TOPOLOGY_MANAGER: &str = "capi-topology";

/// Of Cluster API's own schemas, the lists that have keys and that others add to.
static TOPOLOGY: LazyLock<Value> = LazyLock::new(|| {
    let by_name = json!({"x-kubernetes-list-map-keys": ["name"]});
    let with_overrides =
        json!({"properties": {"variables": {"properties": {"overrides": by_name}}}});
    let workers = json!({"x-kubernetes-list-map-keys": ["name"], "items": with_overrides});
    let topology = json!({
        "variables": by_name,
        "controlPlane": with_overrides,
        "workers": {"properties": {"machineDeployments": workers, "machinePools": workers}},
    });
    json!({"properties": {"spec": {"properties": {"topology": {"properties": topology}}}}})
});

/// In the way that `stored` was last applied. Both must be of one API version.
pub fn apply_file(stored: &Value, new: &Value) -> Value {
    let is_a_users = |entry: &&Value| {
        let manager = json::text(entry, "manager");
        // Helm works out for itself what a chart has dropped.
        (json::text(entry, "operation") == "Apply" || manager == "helm")
            && !manager.starts_with("capi-")
    };
    let likeness = |entry: &&Value| count_shared(json::get(entry, "fieldsV1"), new);
    let candidates = managers(stored)
        .filter(is_a_users)
        .filter(|entry| likeness(entry) > 0);
    if let Some(applier) = candidates.max_by_key(likeness) {
        return server_side(stored, Some(applier), new);
    }
    let last = metadata::annotation(stored, keys::LAST_APPLIED)
        .and_then(|text| serde_json::from_str(text).ok());
    client_side(stored, &last.unwrap_or_default(), new)
}

/// As Cluster API applies what a ClusterClass yields.
pub fn apply_topology(stored: &Value, new: &Value) -> Value {
    let applier = managers(stored).find(|entry| json::text(entry, "manager") == TOPOLOGY_MANAGER);
    server_side(stored, applier, new)
}

/// As `kubectl apply` does, where `last` is what it applied before. A list is replaced whole.
pub fn client_side(stored: &Value, last: &Value, new: &Value) -> Value {
    let mut merged = stored.clone();
    three_way(&mut merged, &applied_part(last), &applied_part(new));
    merged
}

fn server_side(stored: &Value, applier: Option<&Value>, new: &Value) -> Value {
    let new = applied_part(new);
    let mut merged = stored.clone();
    if let Some(applier) = applier {
        let others = managers(stored).filter(|entry| *entry != applier);
        let others: Vec<_> = others.map(|entry| json::get(entry, "fieldsV1")).collect();
        prune(&mut merged, json::get(applier, "fieldsV1"), &others, &new);
    }
    let schema = match ObjectKind::named(json::text(stored, "kind")) {
        Some(kind) => schema::of(kind),
        None => &*TOPOLOGY,
    };
    overlay(&mut merged, &new, schema);
    merged
}

/// The rest belongs to the API server and to controllers.
fn applied_part(object: &Value) -> Value {
    let map = |field| {
        json::get(object, field)
            .as_object()
            .cloned()
            .unwrap_or_default()
    };
    json!({
        "metadata": {"labels": map("metadata.labels"), "annotations": map("metadata.annotations")},
        "spec": map("spec"),
    })
}

fn managers(object: &Value) -> impl Iterator<Item = &Value> {
    let entries = json::items(object, "metadata.managedFields").iter();
    entries.filter(|entry| json::text(entry, "subresource") != "status")
}

/// How many of the fields that a manager owns are in `object`.
fn count_shared(owned: &Value, object: &Value) -> usize {
    let shared = json::entries(owned)
        .filter_map(|(key, inner)| Some((inner, object.get(key.strip_prefix("f:")?)?)));
    shared
        .map(|(inner, field)| count_shared(inner, field).max(usize::from(!field.is_object())))
        .sum()
}

fn three_way(stored: &mut Value, last: &Value, new: &Value) {
    if let Value::Object(fields) = stored {
        let is_dropped =
            |key: &String| new.get(key).map_or(last.get(key).is_some(), Value::is_null);
        fields.retain(|key, _| !is_dropped(key));
    }
    for (key, value) in json::entries(new).filter(|(_, value)| !value.is_null()) {
        let field = json::member(stored, key);
        if value.is_object() && field.is_object() {
            three_way(field, last.get(key).unwrap_or(&Value::Null), value);
        } else {
            field.clone_from(value);
        }
    }
}

/// Removes what the applier `owned` and `new` lacks, unless one of the `others` owns it too.
fn prune(stored: &mut Value, owned: &Value, others: &[&Value], new: &Value) {
    for (key, inner) in json::entries(owned) {
        let sharers: Vec<_> = others.iter().filter_map(|other| other.get(key)).collect();
        if let (Some(name), Value::Object(fields)) = (key.strip_prefix("f:"), &mut *stored) {
            let kept = new.get(name).filter(|value| !value.is_null());
            if kept.is_none() && sharers.is_empty() {
                fields.remove(name);
            } else if let Some(field) = fields.get_mut(name) {
                prune(field, inner, &sharers, kept.unwrap_or(&Value::Null));
            }
        } else if let (Some(identity), Value::Array(items)) = (key.strip_prefix("k:"), &mut *stored)
        {
            let identity: Value = serde_json::from_str(identity).unwrap_or_default();
            let is_it = |item: &Value| {
                json::entries(&identity).all(|(field, value)| item.get(field) == Some(value))
            };
            let kept = new
                .as_array()
                .into_iter()
                .flatten()
                .find(|item| is_it(item));
            // To own a field of an item is not to own the item.
            if kept.is_none() && sharers.iter().all(|sharer| sharer.get(".").is_none()) {
                items.retain(|item| !is_it(item));
            } else if let Some(item) = items.iter_mut().find(|item| is_it(item)) {
                prune(item, inner, &sharers, kept.unwrap_or(&Value::Null));
            }
        }
    }
}

/// The items of a list that has keys are merged one by one.
fn overlay(stored: &mut Value, new: &Value, schema: &Value) {
    let keys = json::items(schema, "x-kubernetes-list-map-keys");
    match (&mut *stored, new) {
        (Value::Object(_), Value::Object(_)) => {
            for (key, value) in json::entries(new).filter(|(_, value)| !value.is_null()) {
                overlay(
                    json::member(stored, key),
                    value,
                    schema::field(schema, key).unwrap_or(&Value::Null),
                );
            }
        }
        (Value::Array(items), Value::Array(new_items)) if !keys.is_empty() => {
            let mut merged = Vec::new();
            for new_item in new_items {
                let is_it = |item: &mut Value| {
                    keys.iter()
                        .filter_map(Value::as_str)
                        .all(|key| item.get(key) == new_item.get(key))
                };
                let mut item = items.extract_if(.., is_it).next().unwrap_or_default();
                overlay(&mut item, new_item, json::get(schema, "items"));
                merged.push(item);
            }
            items.splice(..0, merged);
        }
        _ => stored.clone_from(new),
    }
}
