//! Objects of any kind by their names, for the commands that must follow references among them.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use crate::kind::Scope;
use crate::{ObjectKind, json, metadata};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectName {
    pub kind: String,
    /// Empty for a kind that has none.
    pub namespace: String,
    pub name: String,
}

impl ObjectName {
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        let has_none =
            ObjectKind::named(kind).is_some_and(|kind| kind.definition().scope == Scope::Cluster);
        Self {
            kind: kind.into(),
            namespace: if has_none { "" } else { namespace }.into(),
            name: name.into(),
        }
    }

    pub fn of(object: &Value) -> Self {
        Self::new(
            json::text(object, "kind"),
            metadata::namespace(object),
            metadata::name(object),
        )
    }

    /// What the `kind` and `name` at `field` of `holder` refer to.
    pub fn referred_to(holder: &Value, field: &str) -> Self {
        let reference = json::get(holder, field);
        Self::new(
            json::text(reference, "kind"),
            metadata::namespace(holder),
            json::text(reference, "name"),
        )
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

/// It holds only objects of Cluster API and its providers, among which a kind's name is unique.
#[derive(Clone, Debug, Default)]
pub struct Catalog(BTreeMap<ObjectName, Value>);

impl Catalog {
    pub fn takes(object: &Value) -> bool {
        let group = json::text(object, "apiVersion").split('/').next();
        group.is_some_and(|group| group.ends_with(crate::kind::CORE_GROUP))
    }

    pub fn insert(&mut self, object: Value) {
        self.0.insert(ObjectName::of(&object), object);
    }

    pub fn get(&self, name: &ObjectName) -> Option<&Value> {
        self.0.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Value> {
        self.0.values()
    }

    pub fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        let from = self.0.range(ObjectName::new(kind, "", "")..);
        from.take_while(move |(name, _)| name.kind == kind)
            .map(|(_, object)| object)
    }

    /// Those whose `spec.clusterName` names this cluster.
    pub fn in_cluster<'a>(
        &'a self,
        kind: &'a str,
        namespace: &'a str,
        cluster: &'a str,
    ) -> impl Iterator<Item = &'a Value> {
        let from = self.0.range(ObjectName::new(kind, namespace, "")..);
        let beside =
            from.take_while(move |(name, _)| name.kind == kind && name.namespace == namespace);
        beside
            .map(|(_, object)| object)
            .filter(move |object| json::text(object, "spec.clusterName") == cluster)
    }
}
