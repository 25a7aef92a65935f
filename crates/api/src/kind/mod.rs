//! The kinds of Kubernetes object that we serve or read.
//!
//! [`table`] has a row for each kind that we serve. Watches, tasks, webhooks, RBAC, CRDs and the reading of files all
//! derive from it.

mod columns;
mod eks;
mod table;

use std::fmt;

pub use columns::Column;

pub use table::{Crd, Definition, ROSA_NEEDS_CAPA, Scope, UNSUPPORTED, Use};

use crate::Gates;

pub const GROUP: &str = "infrastructure.cluster.x-k8s.io";
pub const CORE_GROUP: &str = "cluster.x-k8s.io";
pub const CONTROL_PLANE_GROUP: &str = "controlplane.cluster.x-k8s.io";
pub const BOOTSTRAP_GROUP: &str = "bootstrap.cluster.x-k8s.io";
pub const VERSION: &str = "v1beta2";

/// Declares the enum together with the list of its variants, so that the list cannot miss one.
macro_rules! kinds {
    ($(#[$doc:meta])* $name:ident { $($variant:ident),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($variant),* }

        impl $name {
            pub const ALL: [Self; [$(Self::$variant),*].len()] = [$(Self::$variant),*];

            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.into_iter().find(|kind| kind.name() == name)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}

kinds! {
    /// A kind that we serve.
    ObjectKind {
        Cluster,
        ClusterTemplate,
        Machine,
        MachineTemplate,
        Pool,
        PoolTemplate,
        ControllerIdentity,
        RoleIdentity,
        StaticIdentity,
        ControlPlane,
        ControlPlaneTemplate,
        ManagedCluster,
        ManagedClusterTemplate,
        NodeGroup,
        FargateProfile,
        EksConfig,
        EksConfigTemplate,
        NodeadmConfig,
        NodeadmConfigTemplate,
    }
}

kinds! {
    /// A kind of Cluster API's own that owns objects of ours.
    CoreKind { Cluster, Machine, MachinePool }
}

impl ObjectKind {
    /// The kind with this name, if it belongs to `group`.
    pub fn in_group(group: &str, name: &str) -> Option<Self> {
        Self::named(name).filter(|kind| kind.definition().group == group)
    }

    pub fn name(self) -> &'static str {
        self.definition().name
    }

    pub fn plural(self) -> &'static str {
        self.definition().plural
    }

    /// Whether an object of this kind has resources in AWS, and so is something to plan, apply and destroy.
    pub fn has_resources(self) -> bool {
        self.definition().finalizer.is_some()
    }

    pub fn is_enabled(self, gates: &Gates) -> bool {
        self.definition()
            .gates
            .iter()
            .all(|gate| gates.is_on(*gate))
    }

    /// Whether an object of this kind builds a cluster's network.
    pub fn is_cluster(self) -> bool {
        matches!(self, Self::Cluster | Self::ControlPlane)
    }

    /// Whether an object of this kind makes bootstrap data.
    pub fn is_config(self) -> bool {
        matches!(self, Self::EksConfig | Self::NodeadmConfig)
    }

    /// Cluster API tells a template by its name.
    pub fn is_template(self) -> bool {
        self.name().ends_with("Template")
    }

    pub fn crd_name(self) -> String {
        format!("{}.{}", self.plural(), self.definition().group)
    }

    pub fn api_version(self) -> String {
        format!("{}/{VERSION}", self.definition().group)
    }
}

impl CoreKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cluster => "Cluster",
            Self::Machine => "Machine",
            Self::MachinePool => "MachinePool",
        }
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::Cluster => "clusters",
            Self::Machine => "machines",
            Self::MachinePool => "machinepools",
        }
    }

    /// Where a Machine or a MachinePool describes its machines.
    pub fn machine_spec_field(self) -> &'static str {
        match self {
            Self::Cluster | Self::Machine => "spec",
            Self::MachinePool => "spec.template.spec",
        }
    }

    /// The field in which it names the object that it owns.
    pub fn infrastructure_field(self) -> &'static str {
        match self {
            Self::Cluster | Self::Machine => "spec.infrastructureRef",
            Self::MachinePool => "spec.template.spec.infrastructureRef",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AnyKind {
    Ours(ObjectKind),
    Core(CoreKind),
    /// It has one object: the installed CRD of that kind.
    CrdOf(ObjectKind),
}

impl AnyKind {
    /// The kinds that the controller watches: those whose gate is on, and the kinds of their owners.
    pub fn watched(gates: &Gates) -> Vec<Self> {
        let mut watched = Vec::new();
        for kind in ObjectKind::ALL {
            let definition = kind.definition();
            if kind.is_enabled(gates) && definition.used != Use::Admitted {
                watched.push(Self::Ours(kind));
                watched.extend(definition.owner.map(Self::Core));
            }
        }
        watched.sort_unstable();
        watched.dedup();
        watched
    }

    /// The CRDs that decide how the status of `kinds` is written.
    pub fn crds_of(kinds: &[Self]) -> Vec<Self> {
        let reconciled = kinds.iter().filter_map(|kind| kind.reconciled());
        let with_contract = reconciled.filter(|kind| !kind.is_template());
        with_contract.map(Self::CrdOf).collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ours(kind) => kind.name(),
            Self::Core(kind) => kind.name(),
            Self::CrdOf(_) => "CustomResourceDefinition",
        }
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::Ours(kind) => kind.plural(),
            Self::Core(kind) => kind.plural(),
            Self::CrdOf(_) => "customresourcedefinitions",
        }
    }

    pub fn group(self) -> &'static str {
        match self {
            Self::Ours(kind) => kind.definition().group,
            Self::Core(_) => CORE_GROUP,
            Self::CrdOf(_) => "apiextensions.k8s.io",
        }
    }

    pub fn scope(self) -> Scope {
        match self {
            Self::Ours(kind) => kind.definition().scope,
            Self::Core(_) => Scope::Namespaced,
            Self::CrdOf(_) => Scope::Cluster,
        }
    }

    pub fn crd(self) -> Crd {
        match self {
            Self::Ours(kind) => kind.definition().crd,
            Self::Core(CoreKind::MachinePool) => Crd::Optional,
            Self::Core(_) | Self::CrdOf(_) => Crd::Required,
        }
    }

    /// Whether it is watched only while a gate is on.
    pub fn is_gated(self) -> bool {
        let is_for = |kind: &ObjectKind| {
            self == Self::Ours(*kind) || kind.definition().owner.map(Self::Core) == Some(self)
        };
        ObjectKind::ALL
            .iter()
            .filter(|kind| is_for(kind))
            .all(|kind| !kind.definition().gates.is_empty())
    }

    /// The kind, if each of its objects gets a task.
    pub fn reconciled(self) -> Option<ObjectKind> {
        match self {
            Self::Ours(kind) if kind.definition().used == Use::Reconciled => Some(kind),
            Self::Ours(_) | Self::Core(_) | Self::CrdOf(_) => None,
        }
    }
}

impl From<ObjectKind> for AnyKind {
    fn from(kind: ObjectKind) -> Self {
        Self::Ours(kind)
    }
}

impl From<CoreKind> for AnyKind {
    fn from(kind: CoreKind) -> Self {
        Self::Core(kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gated_kind_and_its_owner_are_watched_only_while_the_gate_is_on() {
        let watched = |gates: &str| AnyKind::watched(&Gates::with(&[gates.parse().unwrap()]));
        let mut gated = watched("MachinePool=true");
        gated.retain(|kind| !watched("MachinePool=false,EKS=true").contains(kind));
        assert_eq!(
            gated,
            [
                ObjectKind::Pool.into(),
                ObjectKind::NodeGroup.into(),
                CoreKind::MachinePool.into()
            ]
        );
    }
}
