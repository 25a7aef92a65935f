//! The kinds that we serve.

use std::fmt;

pub const GROUP: &str = "infrastructure.cluster.x-k8s.io";
pub const VERSION: &str = "v1beta2";
pub const API_VERSION: &str = "infrastructure.cluster.x-k8s.io/v1beta2";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Cluster,
    ClusterTemplate,
    Machine,
    MachineTemplate,
    ControllerIdentity,
    RoleIdentity,
    StaticIdentity,
}

impl Kind {
    pub const ALL: [Self; 7] = [
        Self::Cluster,
        Self::ClusterTemplate,
        Self::Machine,
        Self::MachineTemplate,
        Self::ControllerIdentity,
        Self::RoleIdentity,
        Self::StaticIdentity,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    pub fn name(self) -> &'static str {
        self.names().0
    }

    pub fn plural(self) -> &'static str {
        self.names().1
    }

    pub fn short_name(self) -> &'static str {
        self.names().2
    }

    pub fn is_identity(self) -> bool {
        matches!(
            self,
            Self::ControllerIdentity | Self::RoleIdentity | Self::StaticIdentity
        )
    }

    fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Cluster => ("AWSCluster", "awsclusters", "awsc"),
            Self::ClusterTemplate => ("AWSClusterTemplate", "awsclustertemplates", "awsct"),
            Self::Machine => ("AWSMachine", "awsmachines", "awsm"),
            Self::MachineTemplate => ("AWSMachineTemplate", "awsmachinetemplates", "awsmt"),
            Self::ControllerIdentity => (
                "AWSClusterControllerIdentity",
                "awsclustercontrolleridentities",
                "awsci",
            ),
            Self::RoleIdentity => (
                "AWSClusterRoleIdentity",
                "awsclusterroleidentities",
                "awsri",
            ),
            Self::StaticIdentity => (
                "AWSClusterStaticIdentity",
                "awsclusterstaticidentities",
                "awssi",
            ),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
