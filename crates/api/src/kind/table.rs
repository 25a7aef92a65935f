//! One row for each kind that we serve.

use super::{CONTROL_PLANE_GROUP, Column, CoreKind, GROUP, ObjectKind, columns, eks};
use crate::Gate;

#[derive(Clone, Copy, Debug)]
pub struct Definition {
    pub name: &'static str,
    pub plural: &'static str,
    pub short_name: Option<&'static str>,
    pub group: &'static str,
    pub scope: Scope,
    /// The kind is watched only while these gates are on.
    pub gates: &'static [Gate],
    pub crd: Crd,
    pub used: Use,
    /// An object is left alone until Cluster API has given it an owner of this kind.
    pub owner: Option<CoreKind>,
    /// Held while the object may have resources in AWS. It is stored on users' objects, so it can never change.
    pub finalizer: Option<&'static str>,
    /// Whether a mutating webhook fills in defaults that the schema cannot express.
    pub defaulted: bool,
    /// What `kubectl get` shows, besides the name and the age.
    pub columns: &'static [Column],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Namespaced,
    Cluster,
}

/// Whether the controller can work without the kind's CRD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crd {
    Required,
    /// While it is not installed, the kind has no objects.
    Optional,
}

/// What the controller does with objects of a kind. The webhooks check all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// Nothing more.
    Admitted,
    /// Watches them for the tasks of other objects.
    Read,
    /// Also holds each by a finalizer for as long as a cluster depends on it.
    Retained,
    /// Gives each a task.
    Reconciled,
}

impl ObjectKind {
    pub const fn definition(self) -> Definition {
        match self {
            Self::Cluster => Definition {
                name: "AWSCluster",
                plural: "awsclusters",
                short_name: Some("awsc"),
                group: GROUP,
                scope: Scope::Namespaced,
                gates: &[],
                crd: Crd::Required,
                used: Use::Reconciled,
                owner: Some(CoreKind::Cluster),
                finalizer: Some("awscluster.infrastructure.cluster.x-k8s.io"),
                defaulted: true,
                columns: columns::OF_CLUSTER,
            },
            Self::ClusterTemplate => Definition {
                name: "AWSClusterTemplate",
                plural: "awsclustertemplates",
                short_name: Some("awsct"),
                group: GROUP,
                scope: Scope::Namespaced,
                gates: &[],
                crd: Crd::Optional,
                used: Use::Admitted,
                owner: None,
                finalizer: None,
                defaulted: true,
                columns: &[],
            },
            Self::Machine => Definition {
                name: "AWSMachine",
                plural: "awsmachines",
                short_name: Some("awsm"),
                group: GROUP,
                scope: Scope::Namespaced,
                gates: &[],
                crd: Crd::Required,
                used: Use::Reconciled,
                owner: Some(CoreKind::Machine),
                finalizer: Some("awsmachine.infrastructure.cluster.x-k8s.io"),
                defaulted: true,
                columns: columns::OF_MACHINE,
            },
            Self::MachineTemplate => Definition {
                name: "AWSMachineTemplate",
                plural: "awsmachinetemplates",
                short_name: Some("awsmt"),
                group: GROUP,
                scope: Scope::Namespaced,
                gates: &[],
                crd: Crd::Optional,
                used: Use::Reconciled,
                owner: Some(CoreKind::Cluster),
                finalizer: None,
                defaulted: false,
                columns: &[],
            },
            Self::Pool => Definition {
                name: "AWSMachinePool",
                plural: "awsmachinepools",
                short_name: Some("awsmp"),
                group: GROUP,
                scope: Scope::Namespaced,
                gates: &[Gate::MachinePool],
                crd: Crd::Optional,
                used: Use::Reconciled,
                owner: Some(CoreKind::MachinePool),
                finalizer: Some("awsmachinepool.infrastructure.cluster.x-k8s.io"),
                defaulted: true,
                columns: columns::OF_POOL,
            },
            Self::PoolTemplate => Definition {
                name: "AWSMachinePoolTemplate",
                plural: "awsmachinepooltemplates",
                short_name: Some("awsmpt"),
                group: GROUP,
                scope: Scope::Namespaced,
                gates: &[Gate::MachinePool],
                crd: Crd::Optional,
                used: Use::Admitted,
                owner: None,
                finalizer: None,
                defaulted: false,
                columns: &[],
            },
            Self::ControllerIdentity => Definition {
                crd: Crd::Required,
                // Its spec cannot change, so it must be free to be replaced.
                used: Use::Read,
                ..identity(
                    "AWSClusterControllerIdentity",
                    "awsclustercontrolleridentities",
                    "awsci",
                )
            },
            Self::RoleIdentity => identity(
                "AWSClusterRoleIdentity",
                "awsclusterroleidentities",
                "awsri",
            ),
            Self::StaticIdentity => identity(
                "AWSClusterStaticIdentity",
                "awsclusterstaticidentities",
                "awssi",
            ),
            Self::ControlPlane => eks::CONTROL_PLANE,
            Self::ControlPlaneTemplate => eks::CONTROL_PLANE_TEMPLATE,
            Self::ManagedCluster => eks::MANAGED_CLUSTER,
            Self::ManagedClusterTemplate => eks::MANAGED_CLUSTER_TEMPLATE,
            Self::NodeGroup => eks::NODE_GROUP,
            Self::FargateProfile => eks::FARGATE_PROFILE,
            Self::EksConfig => eks::EKS_CONFIG,
            Self::EksConfigTemplate => eks::EKS_CONFIG_TEMPLATE,
            Self::NodeadmConfig => eks::NODEADM_CONFIG,
            Self::NodeadmConfigTemplate => eks::NODEADM_CONFIG_TEMPLATE,
        }
    }
}

const fn identity(
    name: &'static str,
    plural: &'static str,
    short_name: &'static str,
) -> Definition {
    Definition {
        name,
        plural,
        short_name: Some(short_name),
        group: GROUP,
        scope: Scope::Cluster,
        gates: &[],
        crd: Crd::Optional,
        used: Use::Retained,
        owner: None,
        finalizer: None,
        defaulted: false,
        columns: &[],
    }
}

pub const ROSA_NEEDS_CAPA: &str = "Slackwater does not support ROSA, which needs CAPA";

/// The group and plural of each of CAPA's kinds that has no row. A take-over would leave their objects unreconciled. A ROSAMachinePool
/// always comes with one of them.
pub const UNSUPPORTED: [(&str, &str); 4] = [
    (GROUP, "rosaclusters"),
    (GROUP, "rosanetworks"),
    (GROUP, "rosaroleconfigs"),
    (CONTROL_PLANE_GROUP, "rosacontrolplanes"),
];
