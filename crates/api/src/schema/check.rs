//! The checks that an API server would make with a schema, for objects that never pass through one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use regex_lite::Regex;
use serde_json::{Map, Value};

use crate::{Findings, ObjectKind, Path, json, schema};

/// How many other places a hint names for a misplaced field.
const MOST_PARENTS: usize = 3;
/// Each hint searches the whole schema, so only the first faults get one, and only for what could be a field's name.
const MOST_HINTS: usize = 50;
const LONGEST_HINTED: usize = 100;

/// Checks an object, and takes out each value that is wrong, so that later checks can go on with the rest.
pub fn check(kind: ObjectKind, object: &mut Value, findings: &mut Findings) {
    let root = schema::of(kind);
    let mut checker = Checker { root, findings };
    checker.accepts(root, object, &Path::default());
}

/// Checks only the names and types of an object's fields, against another's schema. Its other rules count only after a
/// webhook has filled in defaults that we do not know.
pub fn check_shape(schema: &Value, object: &Value) -> Findings {
    let root = &shape(schema);
    let mut object = object.clone();
    json::drop_nulls(&mut object);
    let mut findings = Findings::default();
    Checker {
        root,
        findings: &mut findings,
    }
    .accepts(root, &mut object, &Path::default());
    findings
}

fn shape(schema: &Value) -> Value {
    let mut kept = Map::new();
    if json::get(schema, "x-kubernetes-preserve-unknown-fields") == true
        || json::text(schema, "type") == "number"
    {
        return kept.into();
    }
    for (keyword, value) in json::entries(schema) {
        let value = match keyword.as_str() {
            "type" => value.clone(),
            "items" | "additionalProperties" => shape(value),
            "properties" => schema::fields(schema)
                .map(|(name, field)| (name.clone(), shape(field)))
                .collect(),
            _ => continue,
        };
        kept.insert(keyword.clone(), value);
    }
    kept.into()
}

struct Checker<'a> {
    root: &'a Value,
    findings: &'a mut Findings,
}

impl Checker<'_> {
    /// Reports the faults of a value, and says whether what is left of it can stay.
    fn accepts(&mut self, schema: &Value, value: &mut Value, path: &Path) -> bool {
        let checked = match (json::text(schema, "type"), value) {
            ("object", Value::Object(entries)) => {
                return self.accepts_object(schema, entries, path);
            }
            ("array", Value::Array(items)) => return self.accepts_list(schema, items, path),
            ("string", Value::String(text)) => check_text(schema, text),
            ("integer", Value::Number(number)) if !number.is_f64() => {
                check_number(schema, number.as_i64())
            }
            ("boolean", Value::Bool(_)) | ("", _) => Ok(()),
            // It may be the value of a field below, with a secret in it.
            (wanted @ ("object" | "array"), Value::String(_)) => {
                Err(format!("expected {}, found text", type_name(wanted)))
            }
            (wanted, found) => Err(format!(
                "expected {}, found {}",
                type_name(wanted),
                value_name(found)
            )),
        };
        self.findings.take(path, checked).is_some()
    }

    fn accepts_object(
        &mut self,
        schema: &Value,
        entries: &mut Map<String, Value>,
        path: &Path,
    ) -> bool {
        let takes_anything =
            schema.get("properties").is_none() && schema.get("additionalProperties").is_none();
        if takes_anything {
            return true;
        }
        let required = texts(schema, "required");
        for key in &required {
            if !entries.contains_key(*key) {
                self.findings
                    .error(path, format!("the field {key} is missing"));
            }
        }
        entries.retain(|key, value| {
            let path = path.key(key);
            let Some(field) = schema::field(schema, key) else {
                let hint = self.hint(schema, key);
                self.findings.error(&path, format!("no such field{hint}"));
                return false;
            };
            self.accepts(field, value, &path)
        });
        required.iter().all(|key| entries.contains_key(*key))
    }

    fn accepts_list(&mut self, schema: &Value, items: &mut [Value], path: &Path) -> bool {
        if let Some(most) = json::get(schema, "maxItems").as_u64()
            && items.len() as u64 > most
        {
            self.findings
                .error(path, format!("at most {most} items are allowed"));
        }
        let list_keys = texts(schema, "x-kubernetes-list-map-keys");
        let mut seen = BTreeSet::new();
        for (index, item) in items.iter_mut().enumerate() {
            let path = path.index(index);
            if !self.accepts(json::get(schema, "items"), item, &path) {
                // A placeholder keeps the indexes of the items after it.
                *item = Value::Null;
            } else if let Some(key) = list_keys.first() {
                let identity = json::get(item, key);
                if !seen.insert(identity.to_string()) {
                    self.findings
                        .error(&path.key(key), format!("{identity} is listed twice"));
                }
            }
        }
        items.iter().all(|item| !item.is_null())
    }

    /// What the user may have meant by a field that `schema` lacks.
    fn hint(&self, schema: &Value, key: &str) -> String {
        if self.findings.errors.len() >= MOST_HINTS || key.len() > LONGEST_HINTED {
            return String::new();
        }
        let distance =
            |name: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &key.to_lowercase());
        let nearest = schema::fields(schema)
            .map(|(name, _)| (distance(name), name))
            .min();
        let mut parents = Vec::new();
        find_parents(self.root, key, None, &mut parents);
        match (nearest, parents.as_slice()) {
            (Some((0..=2, name)), _) => format!("; did you mean {name}?"),
            (_, [_, ..]) => format!(" here; it belongs under {}", parents.join(" or ")),
            (Some((_, name)), []) => format!("; the nearest is {name}"),
            (None, []) => String::new(),
        }
    }
}

/// Collects the places that do have a field named `key`. The root has no `path`.
fn find_parents(schema: &Value, key: &str, path: Option<&str>, parents: &mut Vec<String>) {
    let object = schema.get("items").unwrap_or(schema);
    for (name, field) in schema::fields(object) {
        if name == "status" {
            continue;
        }
        if name == key && parents.len() < MOST_PARENTS {
            parents.push(path.unwrap_or("the top level").into());
        }
        let field_path = match path {
            Some(path) => format!("{path}.{name}"),
            None => name.clone(),
        };
        find_parents(field, key, Some(&field_path), parents);
    }
}

/// The strings that a keyword lists.
fn texts<'a>(schema: &'a Value, keyword: &str) -> Vec<&'a str> {
    let items = json::items(schema, keyword);
    items.iter().filter_map(Value::as_str).collect()
}

fn check_text(schema: &Value, text: &str) -> Result<(), String> {
    let allowed = texts(schema, "enum");
    if !allowed.is_empty() && !allowed.contains(&text) {
        return Err(format!("{text:?} is not one of {}", allowed.join(", ")));
    }
    let length = text.chars().count() as u64;
    if let Some(least) = json::get(schema, "minLength").as_u64()
        && length < least
    {
        return Err(format!("it needs at least {least} characters"));
    }
    if let Some(most) = json::get(schema, "maxLength").as_u64()
        && length > most
    {
        return Err(format!(
            "it has {length} characters, and at most {most} are allowed"
        ));
    }
    if let Some(pattern) = json::get(schema, "pattern").as_str()
        && !matches(pattern, text)
    {
        return Err(format!("{text:?} does not match {pattern}"));
    }
    Ok(())
}

/// Each pattern is compiled once. One that does not compile matches nothing.
pub fn matches(pattern: &str, text: &str) -> bool {
    static COMPILED: Mutex<BTreeMap<String, Option<Regex>>> = Mutex::new(BTreeMap::new());
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    let regex = compiled
        .entry(pattern.into())
        .or_insert_with(|| Regex::new(pattern).ok());
    regex.as_ref().is_some_and(|regex| regex.is_match(text))
}

/// `number` is `None` if it is too large for an `i64`.
fn check_number(schema: &Value, number: Option<i64>) -> Result<(), String> {
    let widest = match json::text(schema, "format") {
        "int32" => i32::MAX.into(),
        _ => i64::MAX,
    };
    let least = json::get(schema, "minimum").as_i64().unwrap_or(-widest);
    let most = json::get(schema, "maximum").as_i64().unwrap_or(widest);
    match number {
        Some(number) if number < least => Err(format!("it must be at least {least}")),
        Some(number) if number <= most => Ok(()),
        _ => Err(format!("it must be at most {most}")),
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
