//! Reading and changing objects in their JSON form. A path here is a list of fields joined by dots.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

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

/// The fields of a mapping. Any other value has none.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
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
    if let Some(Value::Object(fields)) = parent {
        fields.remove(field);
    }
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
            for field in fields.values_mut() {
                drop_nulls(field);
            }
        }
        Value::Array(items) => {
            for item in items {
                drop_nulls(item);
            }
        }
        _ => {}
    }
}

/// Drops every field that is null, or an empty text, list or object. `false`, 0 and the items of a list stay.
pub(crate) fn drop_empty(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_empty(field);
            match field {
                Value::Null => false,
                Value::String(text) => !text.is_empty(),
                Value::Array(items) => !items.is_empty(),
                Value::Object(fields) => !fields.is_empty(),
                Value::Bool(_) | Value::Number(_) => true,
            }
        }),
        Value::Array(items) => {
            for item in items {
                drop_empty(item);
            }
        }
        _ => {}
    }
}
