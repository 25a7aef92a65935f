//! Plays the part of Kubernetes and Cluster API, so that a pass finds given objects as it would find stored ones.

use serde_json::{Value, json};
use slackwater_api::kind::CORE_GROUP;
use slackwater_api::{CoreKind, ObjectKind, VERSION, json, keys, metadata};

use super::{Aim, Given, GivenCluster};
use crate::store::Store;

/// The metadata that is only for the run.
const LENT: [&str; 6] = [
    "uid",
    "resourceVersion",
    "deletionTimestamp",
    "finalizers",
    "ownerReferences",
    "labels",
];

pub(super) fn adopt(store: &Store, cluster: &GivenCluster, aim: Aim) {
    for given in cluster.objects() {
        let mut object = as_stored(&given.object, cluster);
        let definition = given.kind.definition();
        // A profile's Cluster is that of the control plane.
        if let Some(kind) = definition.owner
            && given.kind != ObjectKind::FargateProfile
        {
            let owner = owner(kind, given, cluster);
            let reference = json!({
                "apiVersion": format!("{CORE_GROUP}/{VERSION}"),
                "kind": kind.name(),
                "name": metadata::name(&owner),
            });
            json::set(&mut object, "metadata.ownerReferences", json!([reference]));
            store.put(kind.into(), &owner);
            if let Some((kind, config)) = &given.config {
                let mut config = as_stored(config, cluster);
                json::set(&mut config, "metadata.ownerReferences", json!([reference]));
                // Its Secret is not among the objects.
                json::remove(&mut config, "status");
                store.put((*kind).into(), &config);
            }
        }
        if aim == Aim::Remove {
            json::set(
                &mut object,
                "metadata.deletionTimestamp",
                "1970-01-01T00:00:00Z",
            );
            json::set(
                &mut object,
                "metadata.finalizers",
                Vec::from_iter(definition.finalizer),
            );
        }
        store.put(given.kind.into(), &object);
    }
}

fn as_stored(given: &Value, cluster: &GivenCluster) -> Value {
    let mut object = given.clone();
    // Only the command decides whether something is deleted, whatever an exported object says.
    json::remove(&mut object, "metadata.deletionTimestamp");
    json::set(&mut object, "metadata.resourceVersion", "1");
    // An empty UID stays out of client tokens.
    json::set(&mut object, "metadata.uid", metadata::uid(given));
    *json::member(
        json::slot(&mut object, "metadata.labels"),
        keys::CLUSTER_NAME,
    ) = cluster.name().into();
    object
}

/// The owner that was given, or else one that says nothing.
fn owner(kind: CoreKind, given: &Given, cluster: &GivenCluster) -> Value {
    let name = match kind {
        CoreKind::Cluster => cluster.name(),
        CoreKind::Machine | CoreKind::MachinePool => metadata::name(&given.object),
    };
    let blank = || json!({"metadata": {"name": name, "namespace": cluster.namespace()}});
    let mut owner = given.owner.clone().unwrap_or_else(blank);
    json::remove(&mut owner, "metadata.deletionTimestamp");
    json::remove(&mut owner, "metadata.resourceVersion");
    let reference = json!({"kind": given.kind.name(), "name": metadata::name(&given.object)});
    json::set(&mut owner, kind.infrastructure_field(), reference);
    if let Some((_, config)) = &given.config {
        json::set(
            json::slot(&mut owner, kind.machine_spec_field()),
            "bootstrap.dataSecretName",
            metadata::name(config),
        );
    }
    owner
}

/// Takes back what [`adopt`] and the finalizer added.
pub(super) fn withdraw(mut object: Value, given: &Given) -> Value {
    for field in LENT {
        let original = json::get(&given.object, "metadata").get(field).cloned();
        json::set_or_remove(json::slot(&mut object, "metadata"), field, original);
    }
    object
}
