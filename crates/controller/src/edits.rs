//! What a pass does to other objects: a pool's machines, the replicas of its MachinePool, and a cluster's Fargate profiles.

use kube::api::{DeleteParams, Patch, PatchParams, PostParams};
use serde_json::json;
use slackwater_lifecycle::Edit;

use crate::kubernetes::{FIELD_MANAGER, Kubernetes, bounded};

pub async fn make(kubernetes: &Kubernetes, edit: &Edit) -> Result<(), String> {
    let (Edit::Create(key, _) | Edit::Delete(key) | Edit::Scale(key, _)) = edit;
    let api = kubernetes.api(key.kind, &key.namespace);
    let field_manager = Some(FIELD_MANAGER.into());
    let (verb, result, means_done) = match edit {
        Edit::Create(_, object) => {
            let object =
                serde_json::from_value(object.clone()).map_err(|error| error.to_string())?;
            let params = PostParams {
                field_manager,
                ..PostParams::default()
            };
            (
                "create",
                bounded(api.create(&params, &object)).await.map(drop),
                409,
            )
        }
        Edit::Delete(_) => (
            "delete",
            bounded(api.delete(&key.name, &DeleteParams::default()))
                .await
                .map(drop),
            404,
        ),
        Edit::Scale(_, replicas) => {
            let params = PatchParams {
                field_manager,
                ..PatchParams::default()
            };
            let patch = Patch::Merge(json!({"spec": {"replicas": replicas}}));
            (
                "scale",
                bounded(api.patch(&key.name, &params, &patch))
                    .await
                    .map(drop),
                404,
            )
        }
    };
    match result {
        Err(error) if error.status != Some(means_done) => Err(format!(
            "cannot {verb} {} {}: {error}",
            key.kind.name(),
            key.name
        )),
        Ok(()) | Err(_) => Ok(()),
    }
}
