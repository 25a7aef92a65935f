//! What `kubectl get` shows of each kind.

#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub name: &'static str,
    pub json_path: &'static str,
    /// Shown only with `-o wide`.
    pub wide: bool,
}

pub(super) const OF_CLUSTER: &[Column] = &[
    CLUSTER,
    READY,
    column("VPC", ".spec.network.vpc.id"),
    wide_column("Endpoint", ".spec.controlPlaneEndpoint.host"),
    column("Bastion IP", ".status.bastion.publicIp"),
    MESSAGE,
];

pub(super) const OF_MACHINE: &[Column] = &[
    CLUSTER,
    column("State", ".status.instanceState"),
    READY,
    column("InstanceID", ".spec.providerID"),
    column(
        "Machine",
        r#".metadata.ownerReferences[?(@.kind=="Machine")].name"#,
    ),
    MESSAGE,
];

pub(super) const OF_POOL: &[Column] = &[
    CLUSTER,
    READY,
    column("Replicas", ".status.replicas"),
    column("MinSize", ".spec.minSize"),
    column("MaxSize", ".spec.maxSize"),
    column("LaunchTemplate ID", ".status.launchTemplateID"),
    MESSAGE,
];

pub(super) const OF_MANAGED_CLUSTER: &[Column] = &[
    CLUSTER,
    READY,
    column("Endpoint", ".spec.controlPlaneEndpoint.host"),
];

pub(super) const OF_NODE_GROUP: &[Column] = &[
    CLUSTER,
    READY,
    column("Replicas", ".status.replicas"),
    MESSAGE,
];

pub(super) const OF_FARGATE_PROFILE: &[Column] = &[
    CLUSTER,
    READY,
    column("ProfileName", ".spec.profileName"),
    MESSAGE,
];

pub(super) const OF_CONFIG: &[Column] = &[
    READY,
    column("DataSecretName", ".status.dataSecretName"),
    MESSAGE,
];

const CLUSTER: Column = column(
    "Cluster",
    r".metadata.labels.cluster\.x-k8s\.io/cluster-name",
);
const READY: Column = column("Ready", ".status.ready");
const MESSAGE: Column = wide_column(
    "Message",
    r#".status.conditions[?(@.type=="Ready")].message"#,
);

const fn column(name: &'static str, json_path: &'static str) -> Column {
    Column {
        name,
        json_path,
        wide: false,
    }
}

const fn wide_column(name: &'static str, json_path: &'static str) -> Column {
    Column {
        wide: true,
        ..column(name, json_path)
    }
}
