//! Reading and changing objects in their JSON form. A path here is a list of fields joined by dots.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::keys;

pub fn get<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.split('.')
        .try_fold(value, |value, field| value.get(field))
        .unwrap_or(&Value::Null)
}

/// Empty if absent, as in the Go types that define this API.
pub fn text<'a>(value: &'a Value, path: &str) -> &'a str {
    get(value, path).as_str().unwrap_or_default()
}

pub fn items<'a>(value: &'a Value, path: &str) -> &'a [Value] {
    get(value, path)
        .as_array()
        .map(Vec::as_slice)
        .unwrap_or_default()
}

pub fn get_mut<'a>(value: &'a mut Value, path: &str) -> Option<&'a mut Value> {
    path.split('.')
        .try_fold(value, |value, field| value.get_mut(field))
}

/// Makes the objects on the way.
pub fn slot<'a>(value: &'a mut Value, path: &str) -> &'a mut Value {
    path.split('.').fold(value, member)
}

pub fn member<'a>(value: &'a mut Value, key: &str) -> &'a mut Value {
    if !value.is_object() {
        *value = Value::Object(Map::new());
    }
    match value {
        Value::Object(fields) => fields.entry(key).or_insert(Value::Null),
        other => other,
    }
}

pub fn set(value: &mut Value, path: &str, new: impl Into<Value>) {
    *slot(value, path) = new.into();
}

/// Sets what is there, and removes what is not.
pub fn set_or_remove(value: &mut Value, path: &str, new: Option<impl Into<Value>>) {
    match new {
        Some(new) => set(value, path, new),
        None => remove(value, path),
    }
}

pub fn remove(value: &mut Value, path: &str) {
    let (parent, field) = match path.rsplit_once('.') {
        Some((parent, field)) => (get_mut(value, parent), field),
        None => (Some(value), path),
    };
    parent
        .and_then(Value::as_object_mut)
        .map(|fields| fields.remove(field));
}

/// An absent value reads as an empty object.
pub fn parse<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    let mut value = if value.is_null() {
        Value::Object(Map::new())
    } else {
        value.clone()
    };
    drop_nulls(&mut value);
    serde_json::from_value(value)
}

/// The API server treats a null field as absent, and so do we.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

pub fn name(object: &Value) -> &str {
    text(object, "metadata.name")
}

pub fn namespace(object: &Value) -> &str {
    Some(text(object, "metadata.namespace"))
        .filter(|namespace| !namespace.is_empty())
        .unwrap_or("default")
}

pub fn label<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    get(object, "metadata.labels").get(key)?.as_str()
}

pub fn annotation<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    get(object, "metadata.annotations").get(key)?.as_str()
}

pub fn annotate(object: &mut Value, key: &str, text: String) {
    *member(slot(object, "metadata.annotations"), key) = text.into();
}

/// The name of the owner of this kind in Cluster API's core group.
pub fn owner<'a>(object: &'a Value, kind: &str) -> Option<&'a str> {
    let is_it = |owner: &&Value| {
        text(owner, "kind") == kind && text(owner, "apiVersion").starts_with("cluster.x-k8s.io/")
    };
    items(object, "metadata.ownerReferences")
        .iter()
        .find(is_it)
        .map(|owner| text(owner, "name"))
}

/// Either by its own annotation or through its Cluster.
pub fn is_paused(object: &Value, cluster: &Value) -> bool {
    annotation(object, keys::PAUSED).is_some() || get(cluster, "spec.paused") == true
}

pub fn is_deleting(object: &Value) -> bool {
    !get(object, "metadata.deletionTimestamp").is_null()
}
