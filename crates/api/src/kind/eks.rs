//! The rows of the kinds that are for EKS.

use super::{
    BOOTSTRAP_GROUP, CONTROL_PLANE_GROUP, CoreKind, Crd, Definition, GROUP, Scope, Use, columns,
};
use crate::Gate;

/// What a row says unless it says otherwise.
const PLAIN: Definition = Definition {
    name: "",
    plural: "",
    short_name: None,
    group: GROUP,
    scope: Scope::Namespaced,
    gates: &[Gate::Eks],
    crd: Crd::Optional,
    used: Use::Admitted,
    owner: None,
    finalizer: None,
    defaulted: false,
    columns: &[],
};

pub(super) const CONTROL_PLANE: Definition = Definition {
    name: "AWSManagedControlPlane",
    plural: "awsmanagedcontrolplanes",
    short_name: Some("awsmcp"),
    group: CONTROL_PLANE_GROUP,
    used: Use::Reconciled,
    owner: Some(CoreKind::Cluster),
    finalizer: Some("awsmanagedcontrolplane.controlplane.cluster.x-k8s.io"),
    defaulted: true,
    columns: columns::OF_CLUSTER,
    ..PLAIN
};

pub(super) const CONTROL_PLANE_TEMPLATE: Definition = Definition {
    name: "AWSManagedControlPlaneTemplate",
    plural: "awsmanagedcontrolplanetemplates",
    short_name: Some("awmcpt"),
    group: CONTROL_PLANE_GROUP,
    defaulted: true,
    ..PLAIN
};

pub(super) const MANAGED_CLUSTER: Definition = Definition {
    name: "AWSManagedCluster",
    plural: "awsmanagedclusters",
    short_name: Some("awsmc"),
    group: GROUP,
    used: Use::Reconciled,
    owner: Some(CoreKind::Cluster),
    columns: columns::OF_MANAGED_CLUSTER,
    ..PLAIN
};

pub(super) const MANAGED_CLUSTER_TEMPLATE: Definition = Definition {
    name: "AWSManagedClusterTemplate",
    plural: "awsmanagedclustertemplates",
    short_name: Some("awsmct"),
    group: GROUP,
    ..PLAIN
};

pub(super) const NODE_GROUP: Definition = Definition {
    name: "AWSManagedMachinePool",
    plural: "awsmanagedmachinepools",
    short_name: Some("awsmmp"),
    group: GROUP,
    gates: &[Gate::Eks, Gate::MachinePool],
    used: Use::Reconciled,
    owner: Some(CoreKind::MachinePool),
    finalizer: Some("awsmanagedmachinepools.infrastructure.cluster.x-k8s.io"),
    defaulted: true,
    columns: columns::OF_NODE_GROUP,
    ..PLAIN
};

pub(super) const FARGATE_PROFILE: Definition = Definition {
    name: "AWSFargateProfile",
    plural: "awsfargateprofiles",
    short_name: Some("awsfp"),
    group: GROUP,
    gates: &[Gate::Eks, Gate::EksFargate],
    used: Use::Reconciled,
    owner: Some(CoreKind::Cluster),
    finalizer: Some("awsfargateprofile.infrastructure.cluster.x-k8s.io"),
    defaulted: true,
    columns: columns::OF_FARGATE_PROFILE,
    ..PLAIN
};

pub(super) const EKS_CONFIG: Definition = Definition {
    name: "EKSConfig",
    plural: "eksconfigs",
    short_name: Some("eksc"),
    group: BOOTSTRAP_GROUP,
    used: Use::Reconciled,
    owner: Some(CoreKind::Machine),
    columns: columns::OF_CONFIG,
    ..PLAIN
};

pub(super) const EKS_CONFIG_TEMPLATE: Definition = Definition {
    name: "EKSConfigTemplate",
    plural: "eksconfigtemplates",
    short_name: Some("eksct"),
    group: BOOTSTRAP_GROUP,
    ..PLAIN
};

pub(super) const NODEADM_CONFIG: Definition = Definition {
    name: "NodeadmConfig",
    plural: "nodeadmconfigs",
    short_name: None,
    group: BOOTSTRAP_GROUP,
    used: Use::Reconciled,
    owner: Some(CoreKind::Machine),
    columns: columns::OF_CONFIG,
    ..PLAIN
};

pub(super) const NODEADM_CONFIG_TEMPLATE: Definition = Definition {
    name: "NodeadmConfigTemplate",
    plural: "nodeadmconfigtemplates",
    short_name: Some("nodeadmct"),
    group: BOOTSTRAP_GROUP,
    ..PLAIN
};
