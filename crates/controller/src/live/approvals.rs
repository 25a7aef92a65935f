//! Finds the changes that the controller holds, and approves them.

use anyhow::{Context, Result, ensure};
use kube::api::{Patch, PatchParams};
use serde_json::json;
use slackwater_api::approval::Held;
use slackwater_api::{ObjectKind, keys, metadata};
use slackwater_lifecycle::store::Key;

use super::Management;
use crate::kubernetes::{self, bounded};

impl Management {
    /// Those of the objects that have this name, and of all in the cluster that has it.
    pub async fn held(&self, namespace: &str, name: &str) -> Result<Vec<(Key, Held)>> {
        let mut exists = false;
        let mut held = Vec::new();
        for kind in ObjectKind::ALL
            .into_iter()
            .filter(|kind| kind.has_resources())
        {
            for object in kubernetes::list(self.kubernetes.api(kind.into(), namespace)).await? {
                let cluster = kind
                    .cluster_of(&object)
                    .unwrap_or(metadata::cluster_name(&object));
                if [cluster, metadata::name(&object)].contains(&name) {
                    exists = true;
                    held.extend(Held::of(&object).map(|changes| (Key::of(kind, &object), changes)));
                }
            }
        }
        ensure!(
            exists,
            "there is no cluster, pool or machine {name} in namespace {namespace}"
        );
        Ok(held)
    }

    /// Whatever has been held since `held` was read has another ID, and stays held.
    pub async fn approve(&self, key: &Key, held: &Held) -> Result<()> {
        let api = self.kubernetes.api(key.kind, &key.namespace);
        let patch =
            Patch::Merge(json!({"metadata": {"annotations": {keys::APPROVED: held.answer}}}));
        let params = PatchParams {
            field_manager: Some("slackwater-approve".into()),
            ..PatchParams::default()
        };
        let patched = bounded(api.patch(&key.name, &params, &patch)).await;
        patched
            .map(drop)
            .with_context(|| format!("cannot annotate {} {key}", key.kind.name()))
    }
}
