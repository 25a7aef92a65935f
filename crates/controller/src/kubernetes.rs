//! The connection to Kubernetes, and the kinds that we watch there.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};
use serde_json::{Value, json};
use slackwater_api::{GROUP, Kind, VERSION};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

pub const CORE_GROUP: &str = "cluster.x-k8s.io";
/// Each request under way takes a connection, and a whole fleet may want to write at once.
const TURNS: usize = 16;
/// The API server itself gives up after 60 s, so only a dead connection lasts longer.
const LONGEST_TURN: Duration = Duration::from_secs(70);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Watched {
    Ours(Kind),
    Cluster,
    Machine,
}

impl Watched {
    pub fn all() -> impl Iterator<Item = Self> {
        Kind::ALL
            .into_iter()
            .filter(|kind| *kind != Kind::ClusterTemplate)
            .map(Self::Ours)
            .chain([Self::Cluster, Self::Machine])
    }

    pub fn is_cluster_wide(self) -> bool {
        matches!(self, Self::Ours(kind) if kind.is_identity())
    }
}

#[derive(Clone)]
pub struct Kubernetes {
    pub client: Client,
    /// The newest version of Cluster API's own kinds that this server has.
    pub core_version: String,
    turns: Arc<Semaphore>,
}

/// Leave to make requests for one object. The watches and the lease need none, so they never wait behind a fleet.
pub struct Turn<'a> {
    _permit: Option<SemaphorePermit<'a>>,
}

impl Turn<'_> {
    pub async fn send<T, E: Into<anyhow::Error>>(
        &self,
        request: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        timeout(LONGEST_TURN, Box::pin(request))
            .await
            .context("Kubernetes does not answer")?
            .map_err(Into::into)
    }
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

pub fn has_status(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}

impl Kubernetes {
    pub async fn discover(client: Client) -> Result<Self> {
        let groups = client
            .list_api_groups()
            .await
            .context("cannot reach Kubernetes")?
            .groups;
        let served: Vec<_> = groups
            .into_iter()
            .filter(|group| group.name == CORE_GROUP)
            .flat_map(|group| group.versions)
            .collect();
        let version = ["v1beta2", "v1beta1"]
            .into_iter()
            .find(|known| served.iter().any(|it| it.version == *known));
        Ok(Self {
            client,
            core_version: version
                .context("Cluster API is not installed: there is no cluster.x-k8s.io")?
                .into(),
            turns: Arc::new(Semaphore::new(TURNS)),
        })
    }

    pub async fn turn(&self) -> Turn<'_> {
        Turn {
            _permit: self.turns.acquire().await.ok(),
        }
    }

    /// The empty namespace is all of them.
    pub fn api(&self, kind: Watched, namespace: &str) -> Api<DynamicObject> {
        match kind {
            Watched::Ours(kind) => self.any(
                GROUP,
                VERSION,
                kind.plural(),
                if kind.is_identity() { "" } else { namespace },
            ),
            Watched::Cluster => self.any(CORE_GROUP, &self.core_version, "clusters", namespace),
            Watched::Machine => self.any(CORE_GROUP, &self.core_version, "machines", namespace),
        }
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

/// Without the managed fields, which we never read. Moves the spec and status, which serialising would copy.
pub fn into_json(mut object: DynamicObject) -> Value {
    object.metadata.managed_fields = None;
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
