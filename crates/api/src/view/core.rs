//! Cluster API's own objects. These fields are the same in v1beta1 and v1beta2.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::text::given;
use crate::types::Endpoint;
use crate::{CoreKind, Findings, ObjectKind, approval, json, keys, metadata, strays};

/// A Cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterView {
    pub name: String,
    pub paused: bool,
    pub deleting: bool,
    pub requires_approval: bool,
    /// Of annotations that look like ours and have no effect.
    pub warnings: Vec<String>,
    /// As it was written, which need not be a valid port.
    pub api_port: Option<i64>,
    pub endpoint: Option<Endpoint>,
    pub infrastructure: Reference,
    pub control_plane: Reference,
    /// As they were written.
    pub service_ranges: Vec<String>,
    /// What another object needs in order to name it as an owner.
    pub uid: String,
    pub api_version: String,
}

/// A Machine.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MachineView {
    pub name: String,
    pub cluster_name: String,
    pub control_plane: bool,
    pub deleting: bool,
    /// The Kubernetes version, if it names one.
    pub version: Option<String>,
    pub failure_domain: Option<String>,
    pub bootstrap_secret: Option<String>,
    pub has_node: bool,
}

/// A MachinePool.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MachinePoolView {
    pub name: String,
    pub cluster_name: String,
    pub replicas: i32,
    /// Something else sets the group's capacity, and the replicas only follow it.
    pub is_autoscaled: bool,
    pub version: Option<String>,
    pub failure_domains: Vec<String>,
    pub bootstrap_secret: Option<String>,
}

/// An object in the same namespace.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Reference {
    pub kind: String,
    pub name: String,
}

impl ClusterView {
    pub fn of(cluster: &Value) -> serde_json::Result<Self> {
        let spec: ClusterSpec = json::parse(json::get(cluster, "spec"))?;
        let port = spec.cluster_network.api_server_port;
        let mut findings = Findings::default();
        strays::check(CoreKind::Cluster.into(), cluster, &mut findings);
        Ok(Self {
            name: metadata::name(cluster).into(),
            paused: spec.paused,
            deleting: metadata::is_deleting(cluster),
            requires_approval: approval::is_required(cluster),
            warnings: findings.brief_warnings(),
            api_port: port.filter(|port| *port != 0),
            endpoint: json::parse(json::get(cluster, "spec.controlPlaneEndpoint"))
                .ok()
                .filter(|endpoint: &Endpoint| !endpoint.host.is_empty()),
            infrastructure: spec.infrastructure_ref,
            control_plane: spec.control_plane_ref,
            service_ranges: spec.cluster_network.services.cidr_blocks,
            uid: metadata::uid(cluster).into(),
            api_version: json::text(cluster, "apiVersion").into(),
        })
    }

    /// The kind and name of the object that builds its network, if that is one of ours.
    pub fn network_provider(&self) -> Option<(ObjectKind, &str)> {
        let mut references = [&self.control_plane, &self.infrastructure].into_iter();
        references.find_map(|reference| {
            let kind = ObjectKind::named(&reference.kind).filter(|kind| kind.is_cluster())?;
            Some((kind, reference.name.as_str()))
        })
    }
}

impl MachineView {
    pub fn of(machine: &Value) -> serde_json::Result<Self> {
        let spec: MachineSpec = json::parse(json::get(machine, "spec"))?;
        let status: MachineStatus = json::parse(json::get(machine, "status"))?;
        Ok(Self {
            name: metadata::name(machine).into(),
            cluster_name: spec.cluster_name,
            control_plane: metadata::label(machine, keys::CONTROL_PLANE).is_some(),
            deleting: metadata::is_deleting(machine),
            version: given(&spec.version),
            failure_domain: given(&spec.failure_domain),
            bootstrap_secret: given(&spec.bootstrap.data_secret_name),
            has_node: status.node_ref.is_some(),
        })
    }
}

/// Whether a MachinePool's `dataSecretName` may lag its `configRef`. It is a view of its own, as each edit flips it twice.
#[derive(Debug, PartialEq)]
pub struct BootstrapProgress {
    pub is_pending: bool,
}

impl BootstrapProgress {
    pub fn of(pool: &Value) -> Self {
        let generations = json::get(pool, "status.observedGeneration")
            .as_i64()
            .zip(json::get(pool, "metadata.generation").as_i64());
        // The second is v1beta1's.
        let flags = [
            "status.initialization.bootstrapDataSecretCreated",
            "status.bootstrapReady",
        ];
        Self {
            is_pending: generations.is_some_and(|(observed, current)| observed < current)
                || flags.iter().any(|flag| json::get(pool, flag) == false),
        }
    }
}

impl MachinePoolView {
    pub fn of(pool: &Value) -> serde_json::Result<Self> {
        let spec: MachinePoolSpec = json::parse(json::get(pool, "spec"))?;
        let machine: MachineSpec = json::parse(json::get(pool, "spec.template.spec"))?;
        let manager = metadata::annotation(pool, keys::REPLICAS_MANAGED_BY);
        Ok(Self {
            name: metadata::name(pool).into(),
            cluster_name: spec.cluster_name,
            replicas: spec.replicas.unwrap_or(1),
            is_autoscaled: manager.is_some_and(|manager| manager != "false"),
            version: given(&machine.version),
            failure_domains: spec.failure_domains,
            bootstrap_secret: given(&machine.bootstrap.data_secret_name),
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MachinePoolSpec {
    cluster_name: String,
    replicas: Option<i32>,
    failure_domains: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClusterSpec {
    paused: bool,
    cluster_network: ClusterNetwork,
    infrastructure_ref: Reference,
    control_plane_ref: Reference,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClusterNetwork {
    api_server_port: Option<i64>,
    services: Ranges,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Ranges {
    cidr_blocks: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MachineSpec {
    cluster_name: String,
    version: String,
    failure_domain: String,
    bootstrap: Bootstrap,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Bootstrap {
    data_secret_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MachineStatus {
    node_ref: Option<IgnoredAny>,
}
