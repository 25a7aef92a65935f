//! Finds the CRDs under which objects may be stored in a version that we cannot read.

use slackwater_api::{AnyKind, ObjectKind, contract};

use crate::kubernetes::{Kubernetes, RequestError, bounded, into_json};

/// The cure for each.
pub async fn cures(kubernetes: &Kubernetes) -> Result<Vec<String>, RequestError> {
    let mut cures = Vec::new();
    for kind in ObjectKind::ALL {
        let crds = kubernetes.api(AnyKind::CrdOf(kind), "");
        if let Some(crd) = bounded(crds.get_opt(&kind.crd_name())).await? {
            cures.extend(contract::check_stored_versions(&into_json(crd)).err());
        }
    }
    Ok(cures)
}
