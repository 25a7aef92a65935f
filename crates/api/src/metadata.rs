//! The metadata that objects of every kind have.

use serde_json::Value;

use crate::kind::{CORE_GROUP, ObjectKind};
use crate::{CoreKind, json, keys};

pub fn name(object: &Value) -> &str {
    json::text(object, "metadata.name")
}

pub fn namespace(object: &Value) -> &str {
    match json::text(object, "metadata.namespace") {
        "" => "default",
        namespace => namespace,
    }
}

/// Empty for an object that comes from a file.
pub fn uid(object: &Value) -> &str {
    json::text(object, "metadata.uid")
}

/// As RFC 3339, and empty for an object that comes from a file.
pub fn created(object: &Value) -> &str {
    json::text(object, "metadata.creationTimestamp")
}

pub fn is_deleting(object: &Value) -> bool {
    !json::get(object, "metadata.deletionTimestamp").is_null()
}

pub fn label<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    json::get(object, "metadata.labels").get(key)?.as_str()
}

pub fn annotation<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    json::get(object, "metadata.annotations").get(key)?.as_str()
}

pub fn annotate(object: &mut Value, key: &str, text: String) {
    *json::member(json::slot(object, "metadata.annotations"), key) = text.into();
}

pub fn remove_annotation(object: &mut Value, key: &str) {
    if let Some(Value::Object(annotations)) = json::get_mut(object, "metadata.annotations") {
        annotations.remove(key);
    }
}

pub fn is_externally_managed(object: &Value) -> bool {
    // The contract has the annotation for infrastructure alone.
    json::text(object, "kind") != ObjectKind::ControlPlane.name()
        && annotation(object, keys::MANAGED_BY).is_some()
}

/// Whether `clusterctl move` has handed the object to another management cluster, and is deleting this copy.
pub fn is_moved_away(object: &Value) -> bool {
    annotation(object, keys::DELETE_FOR_MOVE).is_some()
}

/// The name of the object's owner of this kind.
pub fn owner(object: &Value, kind: CoreKind) -> Option<&str> {
    let is_of_kind = |reference: &&Value| {
        let group = json::text(reference, "apiVersion").split('/').next();
        json::text(reference, "kind") == kind.name() && group == Some(CORE_GROUP)
    };
    let references = json::items(object, "metadata.ownerReferences");
    let reference = references.iter().find(is_of_kind)?;
    Some(json::text(reference, "name"))
}

/// The name of the Cluster that owns the object, else its label, else its own name.
pub fn cluster_name(object: &Value) -> &str {
    [
        owner(object, CoreKind::Cluster),
        label(object, keys::CLUSTER_NAME),
    ]
    .into_iter()
    .flatten()
    .find(|name| !name.is_empty())
    .unwrap_or(name(object))
}

pub fn finalizers(object: &Value) -> impl Iterator<Item = &str> {
    let finalizers = json::items(object, "metadata.finalizers");
    finalizers.iter().filter_map(Value::as_str)
}

pub fn has_finalizer(object: &Value, name: &str) -> bool {
    finalizers(object).any(|finalizer| finalizer == name)
}

pub fn add_finalizer(object: &mut Value, name: &str) {
    if !has_finalizer(object, name) {
        let all: Value = finalizers(object).chain([name]).collect();
        json::set(object, "metadata.finalizers", all);
    }
}

pub fn remove_finalizer(object: &mut Value, name: &str) {
    if let Some(Value::Array(finalizers)) = json::get_mut(object, "metadata.finalizers") {
        finalizers.retain(|finalizer| finalizer != name);
    }
}

/// Whether the object is being deleted and nothing holds it, so that this version is its last.
pub fn is_released(object: &Value) -> bool {
    is_deleting(object) && finalizers(object).next().is_none()
}

impl CoreKind {
    /// The objects of ours that `owner`, which is of this kind, refers to and so comes to own.
    pub fn owned_by(self, owner: &Value) -> impl Iterator<Item = (ObjectKind, &str)> {
        let fields = [self.infrastructure_field(), "spec.controlPlaneRef"];
        fields.into_iter().filter_map(move |field| {
            let reference = json::get(owner, field);
            let kind = ObjectKind::named(json::text(reference, "kind"))?;
            (kind.definition().owner == Some(self)).then(|| (kind, json::text(reference, "name")))
        })
    }
}

impl ObjectKind {
    /// The name of the Cluster that a machine, a pool or a profile says it is in.
    pub fn cluster_of(self, object: &Value) -> Option<&str> {
        match self {
            Self::FargateProfile => json::get(object, "spec.clusterName").as_str(),
            _ => label(object, keys::CLUSTER_NAME),
        }
    }

    /// The object of Cluster API's that `object` belongs to. The name is empty while it has none.
    pub fn owner_of(self, object: &Value) -> Option<(CoreKind, &str)> {
        let kind = self.definition().owner?;
        // Cluster API does not know of it.
        if self == Self::FargateProfile {
            return Some((kind, json::text(object, "spec.clusterName")));
        }
        if self.is_config()
            && let Some(pool) = owner(object, CoreKind::MachinePool)
        {
            return Some((CoreKind::MachinePool, pool));
        }
        Some((kind, owner(object, kind).unwrap_or_default()))
    }
}
