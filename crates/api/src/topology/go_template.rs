//! The Go templates in a ClusterClass's patches, with the functions of Sprig that classes mostly use.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use gotmpl::{Template, TemplateError, Value as GoValue};
use serde_json::{Value, json};

/// A template that loops for longer, or writes more, is not one that describes a cluster.
const MOST_LOOPS: u64 = 100_000;
const MOST_BYTES: usize = 1 << 20;

/// Yields nothing for arguments that it cannot be sure to treat as Sprig does.
type Function = fn(&[GoValue]) -> Option<GoValue>;

const FUNCTIONS: [(&str, Function); 20] = [
    ("default", |args| match args {
        [_, given] if given.is_truthy() => Some(given.clone()),
        [fallback] | [fallback, _] => Some(fallback.clone()),
        _ => None,
    }),
    ("empty", |args| {
        Some(GoValue::Bool(!args.first()?.is_truthy()))
    }),
    ("ternary", |args| match args {
        [yes, no, GoValue::Bool(test)] => Some(if *test { yes } else { no }.clone()),
        _ => None,
    }),
    ("hasKey", |args| match args {
        [GoValue::Map(map), GoValue::String(key)] => Some(GoValue::Bool(map.contains_key(key))),
        _ => None,
    }),
    ("list", |args| Some(GoValue::List(args.into()))),
    ("join", |args| match args {
        [GoValue::String(between), GoValue::List(items)] => {
            let texts: Option<Vec<_>> = items.iter().map(GoValue::as_str).collect();
            text(texts?.join(between))
        }
        _ => None,
    }),
    ("toJson", |args| text(from_go(args.first()?)?.to_string())),
    ("toString", |args| text(scalar(args)?)),
    ("quote", |args| text(json!(scalar(args)?).to_string())),
    ("squote", |args| text(format!("'{}'", scalar(args)?))),
    ("upper", |args| {
        texts(args).and_then(|[of]| text(of.to_uppercase()))
    }),
    ("lower", |args| {
        texts(args).and_then(|[of]| text(of.to_lowercase()))
    }),
    ("trim", |args| texts(args).and_then(|[of]| text(of.trim()))),
    ("trimPrefix", |args| {
        texts(args).and_then(|[start, of]| text(of.strip_prefix(start).unwrap_or(of)))
    }),
    ("trimSuffix", |args| {
        texts(args).and_then(|[end, of]| text(of.strip_suffix(end).unwrap_or(of)))
    }),
    ("replace", |args| {
        texts(args).and_then(|[old, new, of]| text(of.replace(old, new)))
    }),
    ("b64enc", |args| {
        texts(args).and_then(|[of]| text(BASE64_STANDARD.encode(of)))
    }),
    ("contains", |args| {
        texts(args).map(|[part, of]| GoValue::Bool(of.contains(part)))
    }),
    ("hasPrefix", |args| {
        texts(args).map(|[start, of]| GoValue::Bool(of.starts_with(start)))
    }),
    ("hasSuffix", |args| {
        texts(args).map(|[end, of]| GoValue::Bool(of.ends_with(end)))
    }),
];

/// What it writes is read as YAML. An error completes "a template that …".
pub(super) fn render(source: &str, variables: &Value) -> Result<Value, String> {
    let mut template = Template::new("patch").max_range_iters(MOST_LOOPS);
    for (name, function) in FUNCTIONS {
        let refusal = move || {
            TemplateError::Exec(format!(
                "{name} has arguments that Slackwater does not take"
            ))
        };
        template = template.func(name, move |args| function(args).ok_or_else(refusal));
    }
    let mut written = Bounded(String::new());
    let result = template
        .parse(source)
        .and_then(|template| template.execute_fmt(&mut written, &to_go(variables)));
    result.map_err(|error| format!("Slackwater cannot evaluate: {error}"))?;
    if written.0.trim().is_empty() {
        return Ok(Value::Null);
    }
    // The parser's message would quote the variables' values.
    serde_saphyr::from_str(&written.0).map_err(|_| "does not write YAML".into())
}

struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        if self.0.len() + text.len() > MOST_BYTES {
            return Err(std::fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
}

fn text(text: impl Into<Arc<str>>) -> Option<GoValue> {
    let text = text.into();
    (text.len() <= MOST_BYTES).then_some(GoValue::String(text))
}

fn texts<const N: usize>(args: &[GoValue]) -> Option<[&str; N]> {
    let all: Option<Vec<_>> = args.iter().map(GoValue::as_str).collect();
    all?.try_into().ok()
}

fn scalar(args: &[GoValue]) -> Option<String> {
    match args {
        [only @ (GoValue::String(_) | GoValue::Bool(_) | GoValue::Int(_) | GoValue::Float(_))] => {
            Some(only.to_string())
        }
        _ => None,
    }
}

/// Cluster API passes variables through Go's JSON decoder, to which every number is a float.
fn to_go(value: &Value) -> GoValue {
    match value {
        Value::Null => GoValue::Nil,
        Value::Bool(switch) => GoValue::Bool(*switch),
        Value::Number(number) => number.as_f64().map_or(GoValue::Nil, GoValue::Float),
        Value::String(text) => GoValue::String(text.as_str().into()),
        Value::Array(items) => GoValue::List(items.iter().map(to_go).collect()),
        Value::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, field)| (key.as_str().into(), to_go(field)));
            GoValue::Map(Arc::new(BTreeMap::from_iter(fields)))
        }
    }
}

fn from_go(value: &GoValue) -> Option<Value> {
    Some(match value {
        GoValue::Nil => Value::Null,
        GoValue::Bool(switch) => json!(switch),
        GoValue::Int(number) => json!(number),
        GoValue::Uint(number) => json!(number),
        // Without a fraction, it is written as a whole number.
        GoValue::Float(number) => serde_json::from_str(&number.to_string()).ok()?,
        GoValue::String(text) => json!(**text),
        GoValue::List(items) => items.iter().map(from_go).collect::<Option<_>>()?,
        GoValue::Map(fields) => {
            let fields = fields
                .iter()
                .map(|(key, field)| Some((key.to_string(), from_go(field)?)));
            Value::Object(fields.collect::<Option<_>>()?)
        }
        GoValue::Function(_) => return None,
    })
}
