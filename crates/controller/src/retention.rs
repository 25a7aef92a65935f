//! Holds a finalizer on each identity that a cluster depends on, so that the cluster can still be deleted after it.
//!
//! CAPA's ClusterRole allows no write to an identity. Under it there is no finalizer, and all else works as before.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use kube::api::{Patch, PatchParams};
use serde_json::json;
use slackwater_api::kind::Use;
use slackwater_api::view::Login;
use slackwater_api::{ObjectKind, keys};
use slackwater_lifecycle::identities::{self, Link};
use slackwater_lifecycle::store::{Finalizers, Inputs, Key, Lookup};
use tokio::time::{sleep, timeout};

use crate::flags::Flags;
use crate::host::KubernetesHost;
use crate::kubernetes::{FIELD_MANAGER, RequestError, bounded, into_json};

/// The store changes in bursts, and each round looks at every cluster.
const PAUSE: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(5);

pub struct Retention {
    pub host: Arc<KubernetesHost>,
    pub flags: Arc<Flags>,
}

impl Retention {
    /// The store must have every cluster by now. Never returns.
    pub async fn run(&self) -> anyhow::Error {
        let mut changes = self.host.store.changes();
        let mut was_forbidden = false;
        loop {
            changes.mark_unchanged();
            match self.round().await {
                Ok(()) => {
                    // The labels of namespaces are not watched.
                    let _ = timeout(self.flags.sync_period, changes.changed()).await;
                    sleep(PAUSE).await;
                }
                Err(error) if error.status == Some(403) => {
                    if !std::mem::replace(&mut was_forbidden, true) {
                        tracing::info!(
                            "RBAC allows no finalizer on identities: delete a cluster before its identity"
                        );
                    }
                    sleep(self.flags.sync_period).await;
                }
                Err(error) => {
                    tracing::warn!("cannot set the finalizer of an identity: {error}");
                    sleep(RETRY).await;
                }
            }
        }
    }

    /// One identity that cannot be saved holds up no other.
    async fn round(&self) -> Result<(), RequestError> {
        let store = &self.host.store;
        let retained: Vec<Key> = ObjectKind::ALL
            .into_iter()
            .filter(|kind| kind.definition().used == Use::Retained)
            .flat_map(|kind| store.keys(kind.into()))
            .collect();
        if retained.is_empty() {
            return Ok(());
        }
        let used = self.used().await;
        let mut result = Ok(());
        for key in retained {
            let Lookup::Found(held) = Inputs::default().view::<Finalizers>(store, &key) else {
                continue;
            };
            let wanted = wanted(&held, used.contains(&key), &self.flags.namespace);
            if wanted == held.names {
                continue;
            }
            match self.save(&key, &held, wanted).await {
                // The watch brings the newer version, and with it another round.
                Err(error) if matches!(error.status, Some(404 | 409)) => {}
                Err(error) if error.status == Some(403) => return Err(error),
                saved => result = result.and(saved),
            }
        }
        result
    }

    async fn used(&self) -> BTreeSet<Key> {
        let store = &self.host.store;
        let mut used = BTreeSet::new();
        let kinds = ObjectKind::ALL.into_iter().filter(|kind| kind.is_cluster());
        for cluster in kinds.flat_map(|kind| store.keys(kind.into())) {
            let mut inputs = Inputs::default();
            let Lookup::Found(login) = inputs.view::<Login>(store, &cluster) else {
                continue;
            };
            for link in identities::chain(&login, store, &mut inputs) {
                if self.has_no_use_for(&login, &link).await {
                    break;
                }
                used.insert(link.key);
            }
        }
        used
    }

    /// Anyone can name an identity. That must not keep it from going.
    async fn has_no_use_for(&self, login: &Login, link: &Link) -> bool {
        let Lookup::Found(identity) = &link.identity else {
            return false;
        };
        if identity.deleted.is_none() {
            return false;
        }
        let allows = self
            .host
            .identities
            .allows(&identity.access, &login.namespace);
        !identity.was_there_for(login) || allows.await == Ok(false)
    }

    async fn save(
        &self,
        key: &Key,
        held: &Finalizers,
        wanted: Vec<String>,
    ) -> Result<(), RequestError> {
        let api = self.host.kubernetes.api(key.kind, "");
        let params = PatchParams {
            field_manager: Some(FIELD_MANAGER.into()),
            ..PatchParams::default()
        };
        let is_released = held.is_deleting && wanted.is_empty();
        let metadata = json!({"resourceVersion": held.version, "finalizers": wanted});
        let patch = Patch::Merge(json!({"metadata": metadata}));
        let saved = bounded(api.patch(&key.name, &params, &patch)).await?;
        if !is_released && self.host.store.contains(key) {
            self.host.store.put(key.kind, &into_json(saved));
        }
        Ok(())
    }
}

/// A controller that watches one `namespace` cannot speak for the others, so it has a finalizer of its own.
fn wanted(held: &Finalizers, is_used: bool, namespace: &str) -> Vec<String> {
    let ours = match namespace {
        "" => keys::IN_USE.to_owned(),
        namespace => format!("{namespace}.{}", keys::IN_USE),
    };
    let mut names = held.names.clone();
    if !is_used {
        let of_one_namespace = format!(".{}", keys::IN_USE);
        let is_left_over = |name: &str| namespace.is_empty() && name.ends_with(&of_one_namespace);
        names.retain(|name| *name != ours && !is_left_over(name));
    } else if !names.contains(&ours) && !held.is_deleting {
        names.push(ours);
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_controller_releases_an_identity_only_for_the_namespaces_that_it_sees() {
        let names = [
            "example.com/keep",
            "slackwater/in-use",
            "a.slackwater/in-use",
            "b.slackwater/in-use",
        ];
        let held = Finalizers {
            version: "1".into(),
            names: names.map(str::to_owned).into(),
            is_deleting: true,
        };
        assert_eq!(wanted(&held, false, "b"), names[..3]);
        assert_eq!(wanted(&held, false, ""), names[..1]);
        assert_eq!(wanted(&held, true, "c"), names);
    }
}
