//! Finds what is left in a management cluster of the version before ours, which we cannot convert.

use kube::api::ListParams;
use slackwater_api::{AnyKind, ObjectKind, contract};

use crate::kubernetes::{Kubernetes, RequestError, bounded, into_json};

/// The cure for each CRD under which objects may be stored in it.
pub async fn cures(kubernetes: &Kubernetes) -> Result<Vec<String>, RequestError> {
    let mut cures = Vec::new();
    for kind in ObjectKind::ALL {
        let crds = kubernetes.api(AnyKind::CrdOf(kind), "");
        match bounded(crds.get(&kind.crd_name())).await {
            Err(error) if is_out_of_reach(kind, &error) => {}
            crd => cures.extend(contract::check_stored_versions(&into_json(crd?)).err()),
        }
    }
    Ok(cures)
}

/// The cure for each object that records a writer in it. A server-side apply converts the object for each of its writers.
pub async fn cures_for_writers(kubernetes: &Kubernetes) -> Result<Vec<String>, RequestError> {
    let mut cures = Vec::new();
    for kind in ObjectKind::ALL {
        let api = kubernetes.api(kind.into(), "");
        let objects = match bounded(api.list_metadata(&ListParams::default())).await {
            Err(error) if is_out_of_reach(kind, &error) => continue,
            listed => listed?.items,
        };
        for metadata in objects.into_iter().map(|object| object.metadata) {
            let mut writers = metadata.managed_fields.into_iter().flatten();
            if writers.any(|writer| writer.api_version != Some(kind.api_version())) {
                let namespace = metadata.namespace.as_deref().unwrap_or("default");
                let name = metadata.name.unwrap_or_default();
                cures.push(contract::cure_for_old_writer(kind, namespace, &name));
            }
        }
    }
    Ok(cures)
}

/// The kind is not installed, or the role is from before it was served.
fn is_out_of_reach(kind: ObjectKind, error: &RequestError) -> bool {
    error.status == Some(404) || error.status == Some(403) && AnyKind::from(kind).is_gated()
}
