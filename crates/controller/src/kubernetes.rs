//! The connection to Kubernetes.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};
use serde_json::{Value, json};
use slackwater_api::kind::{CORE_GROUP, Scope};
use slackwater_api::{AnyKind, VERSION};
use slackwater_lifecycle::Turn;
use tokio::sync::Semaphore;
use tokio::time::timeout;

/// Each request under way takes a connection, and a whole fleet may want to write at once.
const TURNS: usize = 16;
/// The API server itself gives up after 60 s, so only a dead connection lasts longer.
const LONGEST_REQUEST: Duration = Duration::from_secs(70);
/// The versions of Cluster API's own kinds that we can read, newest first.
const CORE_VERSIONS: [&str; 2] = ["v1beta2", "v1beta1"];

#[derive(Clone)]
pub struct Kubernetes {
    pub client: Client,
    /// The newest version of Cluster API's own kinds that this server has.
    pub core_version: String,
    turns: Arc<Semaphore>,
}

pub async fn client(kubeconfig: Option<&Path>) -> Result<Client> {
    let config = match kubeconfig {
        Some(path) => {
            Config::from_custom_kubeconfig(
                Kubeconfig::read_from(path)?,
                &KubeConfigOptions::default(),
            )
            .await?
        }
        None => Config::infer().await.context("there is no kubeconfig")?,
    };
    Ok(Client::try_from(config)?)
}

impl Kubernetes {
    pub async fn discover(client: Client) -> Result<Self> {
        let groups = client
            .list_api_groups()
            .await
            .context("cannot reach Kubernetes")?
            .groups;
        let core = groups
            .into_iter()
            .find(|group| group.name == CORE_GROUP)
            .unwrap_or_default();
        let is_served = |known: &&str| core.versions.iter().any(|served| served.version == *known);
        let version = CORE_VERSIONS.into_iter().find(is_served);
        Ok(Self {
            client,
            core_version: version
                .context("Cluster API is not installed: there is no cluster.x-k8s.io")?
                .into(),
            turns: Arc::new(Semaphore::new(TURNS)),
        })
    }

    /// Permission to make requests for one object. The watches and the lease need none, so they never wait behind a fleet.
    pub async fn turn(&self) -> Turn {
        self.turns.clone().acquire_owned().await.ok()
    }

    /// The empty namespace is all of them.
    pub fn api(&self, kind: AnyKind, namespace: &str) -> Api<DynamicObject> {
        let version = match kind {
            AnyKind::Ours(_) => VERSION,
            AnyKind::Core(_) => &self.core_version,
        };
        let namespace = match kind.scope() {
            Scope::Namespaced => namespace,
            Scope::Cluster => "",
        };
        self.any(kind.group(), version, kind.plural(), namespace)
    }

    pub fn any(
        &self,
        group: &str,
        version: &str,
        plural: &str,
        namespace: &str,
    ) -> Api<DynamicObject> {
        let resource =
            ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, ""), plural);
        match namespace {
            "" => Api::all_with(self.client.clone(), &resource),
            namespace => Api::namespaced_with(self.client.clone(), namespace, &resource),
        }
    }
}

/// Gives up on a request whose connection has died.
pub async fn bounded<T, E: Into<anyhow::Error>>(
    request: impl Future<Output = Result<T, E>>,
) -> Result<T> {
    let reply = timeout(LONGEST_REQUEST, Box::pin(request)).await;
    reply
        .context("Kubernetes does not answer")?
        .map_err(Into::into)
}

pub fn has_status(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}

/// Without the parts that are large and that we never read. Moves the spec and status, which serialising would copy.
pub fn into_json(mut object: DynamicObject) -> Value {
    object.metadata.managed_fields = None;
    if let Some(annotations) = &mut object.metadata.annotations {
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
    }
    let body = std::mem::replace(&mut object.data, json!({}));
    let mut whole = serde_json::to_value(object).unwrap_or_default();
    if let (Value::Object(whole), Value::Object(body)) = (&mut whole, body) {
        whole.extend(body);
    }
    whole
}

/// A kind that is not installed has no objects.
pub async fn list(api: Api<DynamicObject>) -> Result<Vec<Value>> {
    match api.list(&ListParams::default()).await {
        Ok(list) => Ok(list.items.into_iter().map(into_json).collect()),
        Err(error) if has_status(&error, 404) => Ok(Vec::new()),
        Err(error) => Err(error).with_context(|| format!("cannot list {}", api.resource_url())),
    }
}
