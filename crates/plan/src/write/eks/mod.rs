//! The writes of EKS. It answers at once and acts later, so each shows in reads only when it has finished.

mod describe;
mod effect;
mod properties;

use std::collections::{BTreeMap, BTreeSet};

use crate::model::*;
use crate::value::{Cidr, Id, Minor, Tags};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum EksWrite {
    CreateCluster(Box<NewEksCluster>),
    /// EKS takes one at a time.
    UpdateCluster {
        cluster: Id<EksCluster>,
        update: ClusterUpdate,
    },
    /// A part, under the name that it has in its cluster.
    Create {
        cluster: Id<EksCluster>,
        name: String,
        part: Box<NewPart>,
        tags: Tags,
    },
    Update {
        cluster: Id<EksCluster>,
        name: String,
        update: Box<PartUpdate>,
    },
    /// `arn` tells the resource from a later one of its name.
    Delete {
        what: EksDeletion,
        arn: String,
    },
    Tag {
        on: Handle,
        arn: String,
        tags: Tags,
    },
    Untag {
        on: Handle,
        arn: String,
        keys: BTreeSet<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NewEksCluster {
    pub cluster: Id<EksCluster>,
    pub version: Option<Minor>,
    pub role_arn: String,
    pub subnets: Vec<Id<Subnet>>,
    pub groups: Vec<Id<SecurityGroup>>,
    pub services: ServiceAddresses,
    pub endpoint: EndpointAccess,
    pub logging: BTreeSet<String>,
    pub encryption: Option<Encryption>,
    pub mode: AuthMode,
    pub creator_is_admin: bool,
    pub support: Option<String>,
    pub auto_mode: Option<AutoMode>,
    /// EKS installs the VPC CNI, kube-proxy and CoreDNS as plain objects.
    pub has_stock_addons: bool,
    pub tags: Tags,
}

/// Where a cluster's Services get their addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ServiceAddresses {
    /// Without a range, EKS picks one.
    Ipv4(Option<Cidr>),
    Ipv6,
}

/// EKS refuses a call that changes more than one of these.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ClusterUpdate {
    Version(Minor),
    Endpoint(EndpointAccess),
    Groups(Vec<Id<SecurityGroup>>),
    /// The logs that are on. The others are off.
    Logging(BTreeSet<String>),
    Support(String),
    Mode(AuthMode),
    AutoMode(Option<AutoMode>),
    Encryption(Encryption),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NewPart {
    NodeGroup {
        fixed: NodeGroupBasis,
        settings: NodeGroupSettings,
        software: NodeSoftware,
    },
    FargateProfile {
        role_arn: String,
        subnets: Vec<Id<Subnet>>,
        selectors: BTreeSet<Selector>,
    },
    Addon {
        settings: AddonSettings,
        /// `OVERWRITE`, `PRESERVE` or `NONE`.
        on_conflict: String,
    },
    AccessEntry(EntrySettings),
    IdentityProvider(ProviderSettings),
    PodIdentity {
        role_arn: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PartUpdate {
    NodeGroup(NodeGroupChange),
    /// It replaces every node.
    Nodes(NodeSoftware),
    Addon {
        settings: AddonSettings,
        on_conflict: String,
    },
    AccessEntry(EntrySettings),
    /// For a policy that the entry has already, it replaces the scope.
    GrantPolicy {
        policy: String,
        scope: PolicyScope,
    },
    RevokePolicy {
        policy: String,
    },
    /// EKS knows an association by the end of its `arn`.
    PodIdentity {
        arn: String,
        role_arn: String,
    },
}

/// What is absent or empty is not sent, and stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeGroupChange {
    pub min: Option<i32>,
    pub max: Option<i32>,
    pub desired: Option<i32>,
    pub labels: BTreeMap<String, String>,
    pub dropped_labels: BTreeSet<String>,
    pub taints: BTreeSet<Taint>,
    pub dropped_taints: BTreeSet<Taint>,
    pub unavailable: Option<Unavailable>,
    pub repairs: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum EksDeletion {
    Cluster(Id<EksCluster>),
    NodeGroup(Id<NodeGroup>),
    FargateProfile(Id<FargateProfile>),
    Addon {
        addon: Id<Addon>,
        /// Its objects stay in the cluster.
        preserves: bool,
    },
    AccessEntry(Id<AccessEntry>),
    IdentityProvider(Id<IdentityProvider>),
    PodIdentity(Id<PodIdentity>),
}

impl EksDeletion {
    pub fn handle(&self) -> Handle {
        match self {
            Self::Cluster(id) => id.handle(),
            Self::NodeGroup(id) => id.handle(),
            Self::FargateProfile(id) => id.handle(),
            Self::Addon { addon, .. } => addon.handle(),
            Self::AccessEntry(id) => id.handle(),
            Self::IdentityProvider(id) => id.handle(),
            Self::PodIdentity(id) => id.handle(),
        }
    }

    /// `life` is that of the resource.
    pub fn of(self, life: &Life) -> EksWrite {
        EksWrite::Delete {
            what: self,
            arn: life.arn.clone().unwrap_or_default(),
        }
    }
}

impl NewPart {
    pub fn kind(&self) -> Kind {
        match self {
            Self::NodeGroup { .. } => Kind::NodeGroup,
            Self::FargateProfile { .. } => Kind::FargateProfile,
            Self::Addon { .. } => Kind::Addon,
            Self::AccessEntry(_) => Kind::AccessEntry,
            Self::IdentityProvider(_) => Kind::IdentityProvider,
            Self::PodIdentity { .. } => Kind::PodIdentity,
        }
    }

    pub fn named(self, cluster: &Id<EksCluster>, name: &str, tags: Tags) -> EksWrite {
        EksWrite::Create {
            cluster: cluster.clone(),
            name: name.into(),
            part: Box::new(self),
            tags,
        }
    }
}

impl PartUpdate {
    pub fn kind(&self) -> Kind {
        match self {
            Self::NodeGroup(_) | Self::Nodes(_) => Kind::NodeGroup,
            Self::Addon { .. } => Kind::Addon,
            Self::AccessEntry(_) | Self::GrantPolicy { .. } | Self::RevokePolicy { .. } => {
                Kind::AccessEntry
            }
            Self::PodIdentity { .. } => Kind::PodIdentity,
        }
    }

    pub fn of(self, cluster: &Id<EksCluster>, name: &str) -> EksWrite {
        EksWrite::Update {
            cluster: cluster.clone(),
            name: name.into(),
            update: Box::new(self),
        }
    }
}
