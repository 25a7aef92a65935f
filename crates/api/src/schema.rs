//! Each kind's schema, in the form that Kubernetes takes, and the checks that an API server would make with it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{LazyLock, Mutex, PoisonError};

use regex_lite::Regex;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::types::*;
use crate::{Findings, Kind, Path, json};

pub fn of(kind: Kind) -> &'static Value {
    static SCHEMAS: LazyLock<BTreeMap<Kind, Value>> =
        LazyLock::new(|| Kind::ALL.map(|kind| (kind, build(kind))).into());
    SCHEMAS.get(&kind).unwrap_or(&Value::Null)
}

fn build(kind: Kind) -> Value {
    let (purpose, spec, status) = match kind {
        Kind::Cluster => (
            "The AWS resources that a cluster's machines share.",
            part::<ClusterSpec>(),
            Some(part::<ClusterStatus>()),
        ),
        Kind::ClusterTemplate => (
            "The AWSCluster of a ClusterClass.",
            part::<TemplateSpec<ClusterSpec>>(),
            None,
        ),
        Kind::Machine => (
            "One EC2 instance.",
            part::<MachineSpec>(),
            Some(part::<MachineStatus>()),
        ),
        Kind::MachineTemplate => (
            "The AWSMachine of a set of Machines.",
            part::<TemplateSpec<MachineSpec>>(),
            Some(part::<MachineTemplateStatus>()),
        ),
        Kind::ControllerIdentity => (
            "The controller's own credentials.",
            part::<ControllerIdentitySpec>(),
            None,
        ),
        Kind::RoleIdentity => (
            "An IAM role that another identity assumes.",
            part::<RoleIdentitySpec>(),
            None,
        ),
        Kind::StaticIdentity => (
            "An access key in a Secret.",
            part::<StaticIdentitySpec>(),
            None,
        ),
    };
    let text = json!({"type": "string"});
    let fields = json!({"apiVersion": text, "kind": text, "metadata": {"type": "object"}, "spec": spec, "status": status});
    let mut schema = json!({"type": "object", "description": purpose, "properties": fields});
    json::drop_nulls(&mut schema);
    schema
}

fn part<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    let mut schema = settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value();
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
        "format" => ["date-time", "int32", "int64"]
            .iter()
            .any(|format| value == format),
        _ => true,
    });
    if let Some(default) = keywords.remove("x-default") {
        keywords.insert("default".into(), default);
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(make_structural),
            ("items" | "additionalProperties", inner) => make_structural(inner),
            ("description", Value::String(text)) => *text = text.replace('\n', " "),
            _ => {}
        }
    }
}

fn is_zero(value: &Value) -> bool {
    [
        json!(null),
        json!(false),
        json!(0),
        json!(""),
        json!([]),
        json!({}),
    ]
    .contains(value)
}

/// The schema of a field of an object, or of an entry of a map.
pub fn field<'a>(schema: &'a Value, key: &str) -> Option<&'a Value> {
    json::get(schema, "properties")
        .get(key)
        .or_else(|| schema.get("additionalProperties"))
}

pub fn fields(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    json::get(schema, "properties")
        .as_object()
        .into_iter()
        .flatten()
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
        Value::Object(entries) => entries
            .values_mut()
            .for_each(|value| omit_empty(json::get(schema, "additionalProperties"), value)),
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| omit_empty(json::get(schema, "items"), item)),
        _ => {}
    }
}

/// Checks an object, and takes out each value that is wrong, so that later checks can go on with the rest.
pub fn check(kind: Kind, object: &mut Value, findings: &mut Findings) {
    Checker {
        root: of(kind),
        findings,
    }
    .accepts(of(kind), object, &Path::default());
}

struct Checker<'a> {
    root: &'a Value,
    findings: &'a mut Findings,
}

impl Checker<'_> {
    fn accepts(&mut self, schema: &Value, value: &mut Value, path: &Path) -> bool {
        let complaint = match (json::text(schema, "type"), &mut *value) {
            ("object", Value::Object(_)) => return self.accepts_object(schema, value, path),
            ("array", Value::Array(items)) => return self.accepts_list(schema, items, path),
            ("string", Value::String(text)) => complain_of_text(schema, text),
            ("integer", Value::Number(number)) if !number.is_f64() => {
                complain_of_number(schema, number.as_i64())
            }
            ("boolean", Value::Bool(_)) | ("", _) => None,
            (wanted, found) => Some(format!(
                "expected {}, found {}",
                type_name(wanted),
                value_name(found)
            )),
        };
        complaint
            .map(|complaint| self.findings.error(path, complaint))
            .is_none()
    }

    fn accepts_object(&mut self, schema: &Value, value: &mut Value, path: &Path) -> bool {
        let is_open =
            schema.get("properties").is_none() && schema.get("additionalProperties").is_none();
        let Some(entries) = value.as_object_mut().filter(|_| !is_open) else {
            return true;
        };
        let required: Vec<_> = json::items(schema, "required")
            .iter()
            .filter_map(Value::as_str)
            .collect();
        for key in required.iter().filter(|key| !entries.contains_key(**key)) {
            self.findings
                .error(path, format!("the field {key} is missing"));
        }
        entries.retain(|key, value| match field(schema, key) {
            Some(schema) => self.accepts(schema, value, &path.key(key)),
            None => {
                self.findings.error(
                    &path.key(key),
                    format!("no such field{}", self.hint(schema, key)),
                );
                false
            }
        });
        required.iter().all(|key| entries.contains_key(*key))
    }

    fn accepts_list(&mut self, schema: &Value, items: &mut [Value], path: &Path) -> bool {
        if let Some(most) = json::get(schema, "maxItems")
            .as_u64()
            .filter(|most| items.len() as u64 > *most)
        {
            self.findings
                .error(path, format!("at most {most} items are allowed"));
        }
        let list_key = json::items(schema, "x-kubernetes-list-map-keys")
            .first()
            .and_then(Value::as_str);
        let mut keys = BTreeSet::new();
        for (index, item) in items.iter_mut().enumerate() {
            let path = path.index(index);
            if !self.accepts(json::get(schema, "items"), item, &path) {
                // A stand-in keeps the places of the items after it.
                *item = Value::Null;
            } else if let Some(key) =
                list_key.filter(|key| !keys.insert(json::get(item, key).to_string()))
            {
                self.findings.error(
                    &path.key(key),
                    format!("{} is listed twice", json::get(item, key)),
                );
            }
        }
        items.iter().all(|item| !item.is_null())
    }

    fn hint(&self, schema: &Value, key: &str) -> String {
        let distance =
            |name: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &key.to_lowercase());
        let nearest = fields(schema).map(|(name, _)| (distance(name), name)).min();
        let mut homes = Vec::new();
        find_homes(self.root, key, String::new(), &mut homes);
        match (nearest, homes.as_slice()) {
            (Some((0..=2, name)), _) => format!("; did you mean {name}?"),
            (_, [_, ..]) => format!(" here; it belongs under {}", homes.join(" or ")),
            (Some((_, name)), []) => format!("; the nearest is {name}"),
            (None, []) => String::new(),
        }
    }
}

fn find_homes(schema: &Value, key: &str, path: String, homes: &mut Vec<String>) {
    for (name, inner) in
        fields(schema.get("items").unwrap_or(schema)).filter(|(name, _)| *name != "status")
    {
        if name == key && homes.len() < 3 {
            homes.push(if path.is_empty() {
                "the top level".into()
            } else {
                path.clone()
            });
        }
        find_homes(
            inner,
            key,
            if path.is_empty() {
                name.clone()
            } else {
                format!("{path}.{name}")
            },
            homes,
        );
    }
}

fn complain_of_text(schema: &Value, text: &str) -> Option<String> {
    let allowed: Vec<_> = json::items(schema, "enum")
        .iter()
        .filter_map(Value::as_str)
        .collect();
    let length = text.chars().count() as u64;
    let limit = |keyword| json::get(schema, keyword).as_u64();
    if !allowed.is_empty() && !allowed.contains(&text) {
        Some(format!("{text:?} is not one of {}", allowed.join(", ")))
    } else if let Some(least) = limit("minLength").filter(|least| length < *least) {
        Some(format!("it needs at least {least} characters"))
    } else if let Some(most) = limit("maxLength").filter(|most| length > *most) {
        Some(format!(
            "it has {length} characters, and at most {most} are allowed"
        ))
    } else {
        let pattern = json::get(schema, "pattern")
            .as_str()
            .filter(|pattern| !matches(pattern, text))?;
        Some(format!("{text:?} does not match {pattern}"))
    }
}

pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    static COMPILED: Mutex<BTreeMap<String, Option<Regex>>> = Mutex::new(BTreeMap::new());
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    compiled
        .entry(pattern.into())
        .or_insert_with(|| Regex::new(pattern).ok())
        .as_ref()
        .is_some_and(|regex| regex.is_match(text))
}

fn complain_of_number(schema: &Value, number: Option<i64>) -> Option<String> {
    let widest = if json::get(schema, "format") == "int32" {
        i32::MAX.into()
    } else {
        i64::MAX
    };
    let least = json::get(schema, "minimum").as_i64().unwrap_or(-widest);
    let most = json::get(schema, "maximum").as_i64().unwrap_or(widest);
    match number {
        Some(number) if number < least => Some(format!("it must be at least {least}")),
        Some(number) if number <= most => None,
        _ => Some(format!("it must be at most {most}")),
    }
}

fn type_name(name: &str) -> &'static str {
    match name {
        "object" => "a mapping",
        "array" => "a list",
        "string" => "text",
        "integer" => "a whole number",
        _ => "true or false",
    }
}

fn value_name(value: &Value) -> String {
    match value {
        Value::Object(_) => "a mapping".into(),
        Value::Array(_) => "a list".into(),
        Value::Null => "nothing".into(),
        scalar => scalar.to_string(),
    }
}
