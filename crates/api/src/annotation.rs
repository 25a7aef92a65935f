//! Reads the annotations by which users ask for features.

use serde_json::Value;

use crate::text::boolean;
use crate::{Findings, Path, metadata};

pub(crate) fn path(key: &str) -> Path {
    Path::of("metadata.annotations").key(key)
}

/// Absent if it is unset, or neither true nor false.
pub(crate) fn switch(object: &Value, key: &str, findings: &mut Findings) -> Option<bool> {
    let text = metadata::annotation(object, key)?;
    findings.take(
        &path(key),
        boolean(text).ok_or("it is either true or false"),
    )
}

pub(crate) fn list<'a>(object: &'a Value, key: &str) -> Option<Vec<&'a str>> {
    Some(items(metadata::annotation(object, key)?).collect())
}

/// Commas, spaces and line breaks all separate them.
pub(crate) fn items(text: &str) -> impl Iterator<Item = &str> {
    let items = text.split(|c: char| c == ',' || c.is_whitespace());
    items.filter(|item| !item.is_empty())
}

/// One of our records, which is JSON.
pub(crate) fn record<T: serde::de::DeserializeOwned>(
    object: &Value,
    key: &str,
    findings: &mut Findings,
) -> Option<T> {
    let text = metadata::annotation(object, key)?;
    findings.take(&path(key), serde_json::from_str(text))
}
