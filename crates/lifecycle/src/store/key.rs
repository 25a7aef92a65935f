//! The name of an object.

use std::fmt;

use serde_json::Value;
use slackwater_api::kind::Scope;
use slackwater_api::{AnyKind, metadata};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: AnyKind,
    /// Empty for a kind that has none.
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(kind: impl Into<AnyKind>, namespace: &str, name: &str) -> Self {
        let kind = kind.into();
        let namespace = match kind.scope() {
            Scope::Namespaced => namespace,
            Scope::Cluster => "",
        };
        Self {
            kind,
            namespace: namespace.into(),
            name: name.into(),
        }
    }

    pub fn of(kind: impl Into<AnyKind>, object: &Value) -> Self {
        Self::new(kind, metadata::namespace(object), metadata::name(object))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}
