//! Follows an AWSCluster's `identityRef` to credentials, checking on every link that its namespace may use it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use k8s_openapi::api::core::v1::{Namespace, Secret};
use kube::Api;
use kube::api::{Patch, PatchParams, PostParams};
use serde_json::{Value, json};
use slackwater_api::types::{
    ControllerIdentitySpec, IdentityRef, RoleIdentitySpec, StaticIdentitySpec,
};
use slackwater_api::{API_VERSION, Kind, json};
use slackwater_aws::{AccessKey, Identity, Role};
use slackwater_plan::model::Confidential;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::kubernetes::{Kubernetes, Watched, has_status};
use crate::store::View;

/// Secrets and namespaces are fetched and not watched. A change shows after this long at most.
const FRESH: Duration = Duration::from_secs(5);

pub const USAGE_ALLOWED: &str = "PrincipalUsageAllowed";
pub const CREDENTIALS_RETRIEVED: &str = "PrincipalCredentialRetrieved";

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub condition: &'static str,
    pub reason: &'static str,
    pub message: String,
}

impl Refusal {
    pub fn of_credentials(message: String) -> Self {
        Self {
            condition: CREDENTIALS_RETRIEVED,
            reason: "PrincipalCredentialRetrievalFailed",
            message,
        }
    }

    fn of_definition(message: String) -> Self {
        Self {
            reason: "CredentialProviderBuildFailed",
            ..Self::of_credentials(message)
        }
    }
}

pub struct Identities {
    kubernetes: Kubernetes,
    /// Where the Secrets of static identities are.
    namespace: String,
    creates_default: bool,
    may_write: bool,
    keys: Recent<AccessKey>,
    labels: Recent<BTreeMap<String, String>>,
}

/// Answers that all who ask within a moment share.
struct Recent<T>(Mutex<BTreeMap<String, Answer<T>>>);
type Answer<T> = (Instant, Arc<OnceCell<T>>);

impl<T: Clone> Recent<T> {
    async fn get(
        &self,
        key: &str,
        fetch: impl Future<Output = Result<T, Refusal>>,
    ) -> Result<T, Refusal> {
        let cell = {
            let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            cells.retain(|_, (at, _)| at.elapsed() < FRESH);
            cells
                .entry(key.into())
                .or_insert_with(|| (Instant::now(), Arc::default()))
                .1
                .clone()
        };
        cell.get_or_try_init(|| Box::pin(fetch)).await.cloned()
    }
}

impl Identities {
    pub fn new(
        kubernetes: Kubernetes,
        namespace: String,
        creates_default: bool,
        may_write: bool,
    ) -> Self {
        Self {
            kubernetes,
            namespace,
            creates_default,
            may_write,
            keys: Recent(Mutex::default()),
            labels: Recent(Mutex::default()),
        }
    }

    pub async fn resolve(&self, view: &mut View, aws_cluster: &Value) -> Result<Identity, Refusal> {
        let default = IdentityRef {
            name: "default".into(),
            ..IdentityRef::default()
        };
        let mut link = json::parse(json::get(aws_cluster, "spec.identityRef")).unwrap_or(default);
        let (mut identity, mut visited) = (Identity::default(), Vec::new());
        loop {
            let label = format!("{} {}", link.kind.as_str(), link.name);
            if visited.contains(&label) {
                return Err(Refusal::of_definition(format!(
                    "the identities form a cycle: {} → {label}",
                    visited.join(" → ")
                )));
            }
            let kind = Kind::named(link.kind.as_str()).unwrap_or(Kind::ControllerIdentity);
            let object = self
                .find(view, kind, &link.name)
                .await
                .ok_or_else(|| Refusal::of_definition(format!("{label} does not exist")))?;
            let (spec, unreadable) = (json::get(&object, "spec"), |error| {
                Refusal::of_definition(format!("{label}: {error}"))
            });
            self.check_namespace(
                &json::parse(spec).map_err(unreadable)?,
                json::namespace(aws_cluster),
                &label,
                visited.is_empty(),
            )
            .await?;
            match kind {
                Kind::RoleIdentity => {
                    let mut spec: RoleIdentitySpec = json::parse(spec).map_err(unreadable)?;
                    link = spec.source_identity_ref.take().ok_or_else(|| {
                        Refusal::of_definition(format!("{label} has no sourceIdentityRef"))
                    })?;
                    identity.roles.insert(0, role(spec));
                }
                Kind::StaticIdentity => {
                    let StaticIdentitySpec { secret_ref, .. } =
                        json::parse(spec).map_err(unreadable)?;
                    return Ok(Identity {
                        key: Some(
                            self.keys
                                .get(&link.name, self.read_key(&object, &secret_ref))
                                .await?,
                        ),
                        ..identity
                    });
                }
                _ => return Ok(identity),
            }
            visited.push(label);
        }
    }

    async fn find(&self, view: &mut View, kind: Kind, name: &str) -> Option<Value> {
        let object = view.get(Watched::Ours(kind), "", name);
        if !(object.is_null()
            && kind == Kind::ControllerIdentity
            && name == "default"
            && self.creates_default)
        {
            return Some(object).filter(|object| !object.is_null());
        }
        let default = json!({"apiVersion": API_VERSION, "kind": kind.name(), "metadata": {"name": name}, "spec": {"allowedNamespaces": {}}});
        if self.may_write {
            // If one exists that the watch has yet to bring, it may be stricter than ours.
            let (api, new) = (
                self.kubernetes.api(Watched::Ours(kind), ""),
                serde_json::from_value(default.clone()).ok()?,
            );
            let created = match api.create(&PostParams::default(), &new).await {
                Err(error) if has_status(&error, 409) => api.get(name).await,
                created => created,
            };
            let created = created
                .inspect_err(|error| tracing::warn!(%error, "cannot create the default identity"));
            return serde_json::to_value(created.ok()?).ok();
        }
        Some(default)
    }

    async fn check_namespace(
        &self,
        access: &ControllerIdentitySpec,
        namespace: &str,
        label: &str,
        is_first: bool,
    ) -> Result<(), Refusal> {
        let fetch = async {
            let found = Api::<Namespace>::all(self.kubernetes.client.clone())
                .get(namespace)
                .await;
            let found = found.map_err(|error| {
                Refusal::of_definition(format!("cannot read namespace {namespace}: {error}"))
            })?;
            Ok(found.metadata.labels.unwrap_or_default())
        };
        let labels = if access.needs_labels() {
            self.labels.get(namespace, fetch).await?
        } else {
            BTreeMap::new()
        };
        access
            .allows(namespace, &labels)
            .then_some(())
            .ok_or_else(|| Refusal {
                condition: USAGE_ALLOWED,
                reason: if is_first {
                    "PrincipalUsageUnauthorized"
                } else {
                    "SourcePrincipalUsageUnauthorized"
                },
                message: format!(
                    "{label} does not allow namespace {namespace}: add it to allowedNamespaces"
                ),
            })
    }

    async fn read_key(&self, identity: &Value, name: &str) -> Result<AccessKey, Refusal> {
        let secrets = Api::<Secret>::namespaced(self.kubernetes.client.clone(), &self.namespace);
        let fault = |what: String| {
            Refusal::of_definition(format!("Secret {}/{name}: {what}", self.namespace))
        };
        let secret = secrets
            .get(name)
            .await
            .map_err(|error| fault(error.to_string()))?;

        // Its owner is what makes `clusterctl move` take it along.
        let uid = json::text(identity, "metadata.uid");
        if self.may_write
            && !secret
                .metadata
                .owner_references
                .iter()
                .flatten()
                .any(|owner| owner.uid == uid)
        {
            let owner = json!({"apiVersion": API_VERSION, "kind": Kind::StaticIdentity.name(), "name": json::name(identity), "uid": uid});
            let patch = Patch::Strategic(json!({"metadata": {"ownerReferences": [owner]}}));
            secrets
                .patch(name, &PatchParams::default(), &patch)
                .await
                .map_err(|error| fault(error.to_string()))?;
        }
        let data = secret.data.unwrap_or_default();
        let field = |key: &str| {
            data.get(key)
                .filter(|value| !value.0.is_empty())
                .map(|value| Confidential::new(value.0.as_slice()))
        };
        let required = |key: &str| field(key).ok_or_else(|| fault(format!("it lacks {key}")));
        let id = String::from_utf8_lossy(required("AccessKeyID")?.expose()).into_owned();
        Ok(AccessKey {
            id,
            secret: required("SecretAccessKey")?,
            token: field("SessionToken"),
        })
    }
}

fn role(spec: RoleIdentitySpec) -> Role {
    let given = |text: String| Some(text).filter(|text| !text.is_empty());
    Role {
        arn: spec.role_arn,
        session_name: given(spec.session_name),
        external_id: given(spec.external_id),
        policy: given(spec.inline_policy),
        policy_arns: spec.policy_arns,
        duration: spec
            .duration_seconds
            .map(|seconds| Duration::from_secs(seconds.unsigned_abs().into())),
    }
}
