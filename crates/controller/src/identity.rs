//! Follows a cluster's `identityRef` to credentials, checking on every link that its namespace may use it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use k8s_openapi::api::core::v1::{Namespace, Secret};
use kube::Api;
use kube::api::{Patch, PatchParams, PostParams};
use serde_json::{Value, json};
use slackwater_api::types::{ControllerIdentitySpec, IdentityKind, IdentityRef};
use slackwater_api::view::{Credentials, IdentityView, Login};
use slackwater_api::{Gates, ObjectKind};
use slackwater_aws::{AccessKey, Identity};
use slackwater_lifecycle::SignInError;
use slackwater_lifecycle::batch::Secrets;
use slackwater_lifecycle::store::{Inputs, Key, Lookup, Store};
use slackwater_plan::model::Confidential;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::credentials::{access_key, role};
use crate::kubernetes::{Kubernetes, bounded, into_json};

/// Secrets and namespaces are fetched and not watched. A change shows after this long at most.
const CACHE_LIFETIME: Duration = Duration::from_secs(5);

type Labels = BTreeMap<String, String>;

/// Whether we may write to Kubernetes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    ReadWrite,
}

pub struct Identities {
    kubernetes: Kubernetes,
    /// Where the Secrets of static identities are.
    namespace: String,
    creates_default: bool,
    access: Access,
    keys: Cache<AccessKey>,
    namespace_labels: Cache<Labels>,
    pub given: Given,
}

/// What a plan takes from files, in place of asking Kubernetes.
#[derive(Clone, Default)]
pub struct Given {
    pub secrets: Secrets,
    pub namespace_labels: BTreeMap<String, Labels>,
}

impl Identities {
    pub fn new(kubernetes: Kubernetes, namespace: String, gates: &Gates, access: Access) -> Self {
        Self {
            kubernetes,
            namespace,
            creates_default: gates.create_controller_identity,
            access,
            keys: Cache(Mutex::default()),
            namespace_labels: Cache(Mutex::default()),
            given: Given::default(),
        }
    }

    pub async fn resolve(
        &self,
        login: &Login,
        store: &Store,
        inputs: &mut Inputs,
    ) -> Result<Identity, SignInError> {
        let mut link = login.identity.clone();
        let mut roles = Vec::new();
        let mut visited = Vec::new();
        loop {
            let label = label(&link);
            if visited.contains(&label) {
                let cycle = visited.join(" → ");
                return Err(SignInError::BadIdentity(format!(
                    "the identities form a cycle: {cycle} → {label}"
                )));
            }
            let identity = self.find(&link, store, inputs).await?;
            if !self.allows(&identity.access, &login.namespace).await? {
                let message = format!(
                    "{label} does not allow namespace {}: {}",
                    login.namespace,
                    identity.access.advice()
                );
                return Err(if visited.is_empty() {
                    SignInError::NotAllowed(message)
                } else {
                    SignInError::SourceNotAllowed(message)
                });
            }
            match &identity.credentials {
                Credentials::Controller => return Ok(Identity { key: None, roles }),
                Credentials::Secret(secret) => {
                    let reading = self.read_key(&link.name, &identity.uid, secret);
                    let key = self.keys.get(&link.name, reading).await?;
                    return Ok(Identity {
                        key: Some(key),
                        roles,
                    });
                }
                Credentials::Role(spec) => {
                    let lacks_source =
                        || SignInError::BadIdentity(format!("{label} has no sourceIdentityRef"));
                    link = spec.source_identity_ref.clone().ok_or_else(lacks_source)?;
                    roles.insert(0, role(spec));
                }
            }
            visited.push(label);
        }
    }

    async fn find(
        &self,
        link: &IdentityRef,
        store: &Store,
        inputs: &mut Inputs,
    ) -> Result<Arc<IdentityView>, SignInError> {
        let is_default = link.kind == IdentityKind::Controller && link.name == "default";
        match inputs.view(
            store,
            &Key::new(ObjectKind::from(link.kind), "", &link.name),
        ) {
            Lookup::Found(identity) => Ok(identity),
            Lookup::Unreadable(why) => {
                Err(SignInError::BadIdentity(format!("{}: {why}", label(link))))
            }
            Lookup::Absent if is_default && self.creates_default => {
                let created = Box::pin(self.create_default()).await;
                created.map(Arc::new).map_err(|error| {
                    SignInError::BadIdentity(format!(
                        "{} does not exist and cannot be made: {error:#}",
                        label(link)
                    ))
                })
            }
            Lookup::Absent => Err(SignInError::BadIdentity(format!(
                "{} does not exist",
                label(link)
            ))),
        }
    }

    async fn create_default(&self) -> anyhow::Result<IdentityView> {
        let kind = ObjectKind::ControllerIdentity;
        let mut identity: Value = json!({
            "apiVersion": kind.api_version(),
            "kind": kind.name(),
            "metadata": {"name": "default"},
            "spec": {"allowedNamespaces": {}},
        });
        if self.access == Access::ReadWrite {
            let api = self.kubernetes.api(kind.into(), "");
            let new = serde_json::from_value(identity)?;
            let stored = match bounded(api.create(&PostParams::default(), &new)).await {
                // The watch has yet to bring it, and it may be stricter than ours.
                Err(error) if error.status == Some(409) => bounded(api.get("default")).await,
                created => created,
            };
            identity = into_json(stored?);
        }
        Ok(IdentityView::of(IdentityKind::Controller, &identity)?)
    }

    pub async fn allows(
        &self,
        access: &ControllerIdentitySpec,
        namespace: &str,
    ) -> Result<bool, SignInError> {
        let mut labels = Labels::new();
        if access.needs_labels() {
            labels = self
                .namespace_labels
                .get(namespace, self.read_labels(namespace))
                .await?;
        }
        Ok(access.allows(namespace, &labels))
    }

    async fn read_labels(&self, namespace: &str) -> Result<Labels, SignInError> {
        if let Some(labels) = self.given.namespace_labels.get(namespace) {
            return Ok(labels.clone());
        }
        let namespaces = Api::<Namespace>::all(self.kubernetes.client.clone());
        match bounded(namespaces.get(namespace)).await {
            Ok(found) => Ok(found.metadata.labels.unwrap_or_default()),
            Err(error) => Err(SignInError::BadIdentity(format!(
                "cannot read namespace {namespace}: {error}"
            ))),
        }
    }

    async fn read_key(
        &self,
        identity: &str,
        uid: &str,
        name: &str,
    ) -> Result<AccessKey, SignInError> {
        let secrets = Api::<Secret>::namespaced(self.kubernetes.client.clone(), &self.namespace);
        let fault = |what: String| {
            SignInError::BadIdentity(format!("Secret {}/{name}: {what}", self.namespace))
        };
        if let Some(given) = self
            .given
            .secrets
            .get(&(self.namespace.clone(), name.into()))
        {
            return access_key(&given.data).map_err(fault);
        }
        let secret = bounded(secrets.get(name))
            .await
            .map_err(|error| fault(error.to_string()))?;

        // Its owner is what makes `clusterctl move` take it along.
        let is_owned = secret
            .metadata
            .owner_references
            .iter()
            .flatten()
            .any(|owner| owner.uid == uid);
        if !is_owned && self.access == Access::ReadWrite {
            let kind = ObjectKind::StaticIdentity;
            let owner = json!({"apiVersion": kind.api_version(), "kind": kind.name(), "name": identity, "uid": uid});
            let patch = Patch::Strategic(json!({"metadata": {"ownerReferences": [owner]}}));
            match bounded(secrets.patch(name, &PatchParams::default(), &patch)).await {
                Ok(_) => {}
                // The key works all the same.
                Err(error) if error.status == Some(403) => {
                    tracing::warn!("`clusterctl move` would leave Secret {name} behind: {error}");
                }
                Err(error) => return Err(fault(error.to_string())),
            }
        }

        let data = secret.data.into_iter().flatten();
        access_key(
            &data
                .map(|(key, value)| (key, Confidential::new(value.0)))
                .collect(),
        )
        .map_err(fault)
    }
}

fn label(link: &IdentityRef) -> String {
    format!("{} {}", link.kind.as_str(), link.name)
}

/// Answers that all who ask within [`CACHE_LIFETIME`] share.
struct Cache<T>(Mutex<BTreeMap<String, Answer<T>>>);

struct Answer<T> {
    asked: Instant,
    value: Arc<OnceCell<T>>,
}

impl<T: Clone> Cache<T> {
    async fn get(
        &self,
        key: &str,
        fetch: impl Future<Output = Result<T, SignInError>>,
    ) -> Result<T, SignInError> {
        let value = {
            let mut answers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            answers.retain(|_, answer| answer.asked.elapsed() < CACHE_LIFETIME);
            let new = || Answer {
                asked: Instant::now(),
                value: Arc::default(),
            };
            answers.entry(key.into()).or_insert_with(new).value.clone()
        };
        value.get_or_try_init(|| Box::pin(fetch)).await.cloned()
    }
}
