//! The connection to Kubernetes.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::Status;
use kube::{Api, Client, Config};
use serde_json::{Value, json};
use slackwater_api::kind::{CORE_GROUP, Scope};
use slackwater_api::{AnyKind, VERSION, keys};
use slackwater_lifecycle::Turn;
use tokio::sync::Semaphore;
use tokio::time::timeout;

pub const FIELD_MANAGER: &str = "slackwater";
/// Each request under way takes a connection, and a whole fleet may want to write at once.
const TURNS: usize = 16;
/// The API server itself gives up after 60 s, so only a dead connection lasts longer.
const LONGEST_REQUEST: Duration = Duration::from_secs(70);
/// The API server ends each watch after this long, which shows that the connection was alive.
pub const WATCH_SECONDS: u32 = 20;
const LONGEST_SILENCE: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 4);
/// The versions of Cluster API's own kinds that we can read, newest first.
const CORE_VERSIONS: [&str; 2] = ["v1beta2", "v1beta1"];

#[derive(Clone)]
pub struct Kubernetes {
    pub client: Client,
    /// Gives up on a connection that has been silent for longer than a watch lasts.
    watch_client: Client,
    /// The newest version of Cluster API's own kinds that this server has.
    pub core_version: String,
    turns: Arc<Semaphore>,
}

/// A request that Kubernetes refused or did not answer, in one sentence.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct RequestError {
    pub status: Option<u16>,
    message: String,
}

impl From<kube::Error> for RequestError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::from(*status),
            other => Self {
                status: None,
                message: anyhow::Error::from(other).root_cause().to_string(),
            },
        }
    }
}

impl From<Status> for RequestError {
    fn from(status: Status) -> Self {
        Self {
            status: Some(status.code),
            message: status.message.trim().to_owned(),
        }
    }
}

pub async fn config(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Config> {
    let options = KubeConfigOptions {
        context: context.map(str::to_owned),
        ..KubeConfigOptions::default()
    };
    Ok(match (kubeconfig, context) {
        (Some(path), _) => {
            Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?
        }
        (None, Some(_)) => Config::from_kubeconfig(&options).await?,
        (None, None) => Config::infer().await.context("there is no kubeconfig")?,
    })
}

impl Kubernetes {
    pub async fn discover(config: &Config) -> Result<Self> {
        let client = Client::try_from(config.clone())?;
        let mut watch_config = config.clone();
        watch_config.read_timeout = Some(LONGEST_SILENCE);
        watch_config.reset_reader_on_write = true;
        let groups = bounded(client.list_api_groups())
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
            watch_client: Client::try_from(watch_config)?,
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
            AnyKind::CrdOf(_) => "v1",
        };
        let namespace = match kind.scope() {
            Scope::Namespaced => namespace,
            Scope::Cluster => "",
        };
        self.any(kind.group(), version, kind.plural(), namespace)
    }

    pub fn api_to_watch(&self, kind: AnyKind, namespace: &str) -> Api<DynamicObject> {
        let watching = Self {
            client: self.watch_client.clone(),
            ..self.clone()
        };
        watching.api(kind, namespace)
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
pub async fn bounded<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, RequestError> {
    within(LONGEST_REQUEST, request).await
}

pub async fn within<T>(
    patience: Duration,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, RequestError> {
    match timeout(patience, Box::pin(request)).await {
        Ok(reply) => Ok(reply?),
        Err(_) => Err(RequestError {
            status: None,
            message: "Kubernetes does not answer".into(),
        }),
    }
}

/// Without the parts that are large, and that only tell how it was applied.
pub fn into_json(mut object: DynamicObject) -> Value {
    object.metadata.managed_fields = None;
    if let Some(annotations) = &mut object.metadata.annotations {
        annotations.remove(keys::LAST_APPLIED);
    }
    into_whole_json(object)
}

/// Moves the spec and status, which serialising would copy.
fn into_whole_json(mut object: DynamicObject) -> Value {
    let body = std::mem::replace(&mut object.data, json!({}));
    let mut whole = serde_json::to_value(object).unwrap_or_default();
    if let (Value::Object(whole), Value::Object(body)) = (&mut whole, body) {
        whole.extend(body);
    }
    whole
}

/// A kind that is not installed has no objects.
pub async fn list(api: Api<DynamicObject>) -> Result<Vec<Value>> {
    list_as(api, into_json).await
}

/// The same, with all that tells how each was applied.
pub async fn list_whole(api: Api<DynamicObject>) -> Result<Vec<Value>> {
    list_as(api, into_whole_json).await
}

async fn list_as(
    api: Api<DynamicObject>,
    convert: fn(DynamicObject) -> Value,
) -> Result<Vec<Value>> {
    match bounded(api.list(&ListParams::default())).await {
        Ok(list) => Ok(list.items.into_iter().map(convert).collect()),
        Err(error) if error.status == Some(404) => Ok(Vec::new()),
        Err(error) => Err(error).with_context(|| format!("cannot list {}", api.resource_url())),
    }
}

/// Cluster API derives the names of its providers' resources in the same way.
pub fn plural(kind: &str) -> String {
    ApiResource::from_gvk(&GroupVersionKind::gvk("", "", kind)).plural
}

pub fn is_forbidden(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<RequestError>()
        .is_some_and(|error| error.status == Some(403))
}
