//! Where bootstrap data waits for its machine.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::{Attributes, Kind, Timestamp};
use crate::value::{Id, Tags};

/// Keys of a bucket's attributes.
pub mod bucket_attribute {
    /// In the form that [`super::canonical_policy`] gives, or empty.
    pub const POLICY: &str = "policy";
    /// All of them, as a JSON object: S3 only replaces the whole set.
    pub const TAGS: &str = "tags";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bucket {
    /// Its name.
    pub id: Id<Self>,
    /// Always empty. Reading them takes a permission of its own, so they are among its attributes.
    pub tags: Tags,
    pub empty: bool,
}

/// The tags among a bucket's attributes, if they are known.
pub(crate) fn bucket_tags(attributes: &Attributes) -> Option<Tags> {
    serde_json::from_str(attributes.get(bucket_attribute::TAGS)?).ok()
}

/// A secret, a parameter or an object, as a listing shows it. A teardown lists these to find the data of machines
/// that it has no record of, and a pool lists its objects. The listing of secrets and parameters may miss new ones and show deleted ones for long, so
/// no write changes these rows or waits for them.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredData {
    /// Its name. An object's is its bucket and its key, joined by a slash.
    pub id: Id<Self>,
    pub kind: Kind,
    /// An object has none.
    pub tags: Tags,
    /// Only an object has it.
    pub modified: Option<Timestamp>,
}

impl StoredData {
    /// A listing of a whole bucket ends here, since a borrowed one may hold millions.
    pub const MOST_OBJECTS_LISTED: usize = 1000;

    /// Absent unless it is an object.
    pub fn bucket_and_key(&self) -> Option<(Id<Bucket>, &str)> {
        if self.kind != Kind::Object {
            return None;
        }
        let (bucket, key) = self.id.known()?.split_once('/')?;
        Some((Id::new(bucket), key))
    }
}

/// The account of the caller.
#[derive(Clone, Debug, PartialEq)]
pub struct Account {
    pub id: Id<Self>,
    pub tags: Tags,
    /// The caller's own ARN.
    pub caller: String,
}

/// Bytes that must never be shown.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Confidential(Arc<[u8]>);

impl Confidential {
    pub fn new(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self(bytes.into())
    }

    pub fn expose(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for Confidential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({} bytes)", self.0.len())
    }
}

/// S3 reorders lists and unwraps those of one item. Statement IDs mean nothing, so they go.
pub fn canonical_policy(policy: &Value) -> Value {
    match policy {
        Value::Object(fields) => {
            let meaningful = fields.iter().filter(|(key, _)| *key != "Sid");
            meaningful
                .map(|(key, value)| (key.clone(), canonical_policy(value)))
                .collect()
        }
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(canonical_policy).collect();
            items.sort_by_cached_key(Value::to_string);
            items.dedup();
            match <[Value; 1]>::try_from(items) {
                Ok([only]) => only,
                Err(items) => Value::Array(items),
            }
        }
        Value::Bool(flag) => flag.to_string().into(),
        Value::Null | Value::Number(_) | Value::String(_) => policy.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_policy_equals_what_s3_makes_of_it() {
        let sent = json!({"Statement": [{"Action": ["s3:*"], "Principal": {"AWS": ["b", "a"]}, "Bool": false}]});
        let read = json!({"Statement": [{"Sid": "", "Action": "s3:*", "Principal": {"AWS": ["a", "b"]}, "Bool": "false"}]});
        assert_eq!(canonical_policy(&sent), canonical_policy(&read));
    }

    #[test]
    fn confidential_bytes_do_not_show() {
        assert_eq!(format!("{:?}", Confidential::new(*b"token")), "(5 bytes)");
    }
}
