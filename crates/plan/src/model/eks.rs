//! An EKS cluster, and what all of EKS's resources have in common.

use std::collections::BTreeSet;
use std::fmt;

use super::{Handle, Inventory, Kind, Phase, SecurityGroup, Subnet, Vpc};
use crate::value::{Cidr, Id, Minor, Tags};

/// The logs that a control plane can send to CloudWatch.
pub const LOGS: [&str; 5] = [
    "api",
    "audit",
    "authenticator",
    "controllerManager",
    "scheduler",
];

#[derive(Clone, Debug, PartialEq)]
pub struct EksCluster {
    /// Its name.
    pub id: Id<Self>,
    pub tags: Tags,
    pub life: Life,
    /// Absent if EKS is to choose. An upgrade of ours counts here as soon as it is asked for.
    pub version: Option<Minor>,
    pub role_arn: String,
    pub vpc: Option<Id<Vpc>>,
    pub subnets: BTreeSet<Id<Subnet>>,
    /// Those that it was given, beside its own.
    pub groups: BTreeSet<Id<SecurityGroup>>,
    pub endpoint: EndpointAccess,
    pub logging: BTreeSet<String>,
    pub encryption: Option<Encryption>,
    pub mode: AuthMode,
    /// `STANDARD` or `EXTENDED`.
    pub support: String,
    pub auto_mode: Option<AutoMode>,
    /// Only a read tells it, once the cluster has been active.
    pub server: Option<ApiServer>,
}

/// What EKS assigns to a cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct ApiServer {
    pub url: String,
    /// In base64.
    pub certificate_authority: String,
    /// The one that it runs.
    pub version: Minor,
    /// The security group that EKS makes, and deletes with the cluster.
    pub own_group: Id<SecurityGroup>,
    /// The URL of its OpenID Connect issuer, without the scheme.
    pub issuer: Option<String>,
    pub service_range: Option<Cidr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EndpointAccess {
    /// Who may reach the public endpoint. Absent if there is none.
    pub public: Option<BTreeSet<Cidr>>,
    pub private: bool,
}

impl EndpointAccess {
    /// An empty list means anyone with IPv4.
    pub fn new(public: bool, ranges: impl IntoIterator<Item = Cidr>, private: bool) -> Self {
        let mut ranges: BTreeSet<_> = ranges.into_iter().collect();
        if ranges.is_empty() {
            ranges = [Cidr::ANY_V4].into();
        }
        Self {
            public: public.then_some(ranges),
            private,
        }
    }

    /// If it is open to all of IPv4 and no more, it gains IPv6. That is EKS's default for a cluster with IPv6.
    pub(crate) fn for_both_families(&self) -> Self {
        let mut access = self.clone();
        if access.public == Some([Cidr::ANY_V4].into()) {
            access.public = Some([Cidr::ANY_V4, Cidr::ANY_V6].into());
        }
        access
    }

    pub fn admits(&self, clients: &Cidr) -> bool {
        let mut ranges = self.public.iter().flatten();
        ranges.any(|range| range.contains(clients))
    }

    pub fn is_open_to_the_world(&self) -> bool {
        self.public.iter().flatten().any(Cidr::is_the_world)
    }
}

impl fmt::Display for EndpointAccess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(ranges) = &self.public else {
            return f.write_str("private");
        };
        let ranges: Vec<_> = ranges.iter().map(Cidr::to_string).collect();
        let private = if self.private { "private, and " } else { "" };
        write!(f, "{private}public to {}", ranges.join(", "))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Encryption {
    pub key: String,
    pub resources: BTreeSet<String>,
}

/// Where a cluster looks up IAM principals. It only ever moves down this list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AuthMode {
    #[default]
    ConfigMap,
    Both,
    Api,
}

impl AuthMode {
    pub const ALL: [Self; 3] = [Self::ConfigMap, Self::Both, Self::Api];

    pub fn name(self) -> &'static str {
        match self {
            Self::ConfigMap => "CONFIG_MAP",
            Self::Both => "API_AND_CONFIG_MAP",
            Self::Api => "API",
        }
    }
}

/// EKS runs the nodes, the block storage and the load balancers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AutoMode {
    /// The built-in ones.
    pub node_pools: BTreeSet<String>,
    pub node_role: Option<String>,
}

/// How one of EKS's resources stands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Life {
    /// That of a cluster's part is its own alone, even if a later part has the same name. Absent while it is only planned.
    pub arn: Option<String>,
    pub state: EksState,
    pub issues: Vec<Issue>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Issue {
    pub code: String,
    pub message: String,
    pub resources: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum EksState {
    /// We have asked for it, and no read has shown it.
    #[default]
    Requested,
    Creating,
    CreateFailed,
    Active,
    Degraded,
    Updating,
    UpdateFailed,
    Deleting,
    DeleteFailed,
}

impl EksState {
    pub fn phase(self) -> Phase {
        match self {
            Self::Requested | Self::Creating | Self::Updating => Phase::Pending,
            Self::Active | Self::Degraded | Self::UpdateFailed => Phase::Ready,
            Self::CreateFailed | Self::DeleteFailed => Phase::Failed,
            Self::Deleting => Phase::Deleting,
        }
    }

    pub fn is_new(self) -> bool {
        matches!(self, Self::Requested | Self::Creating)
    }

    pub fn is_in_service(self) -> bool {
        self == Self::Updating || self.phase() == Phase::Ready
    }

    /// As EKS spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Requested | Self::Creating => "CREATING",
            Self::CreateFailed => "CREATE_FAILED",
            Self::Active => "ACTIVE",
            Self::Degraded => "DEGRADED",
            Self::Updating => "UPDATING",
            Self::UpdateFailed => "UPDATE_FAILED",
            Self::Deleting => "DELETING",
            Self::DeleteFailed => "DELETE_FAILED",
        }
    }
}

/// Such as "DEGRADED (Ec2SecurityGroupNotFound: …)".
impl fmt::Display for Life {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.state.name())?;
        for issue in &self.issues {
            write!(f, " ({}: {})", issue.code, issue.message)?;
        }
        Ok(())
    }
}

impl EksCluster {
    /// A part can be read only through its cluster, so its ID starts with that.
    pub fn part_id<T>(cluster: &Id<Self>, name: &str) -> Id<T> {
        Id::new(&format!("{cluster}/{name}"))
    }

    /// The cluster and the name in such an ID. No cluster's name holds a slash.
    pub fn of_part(id: &str) -> Option<(&str, &str)> {
        id.split_once('/')
    }

    /// Absent unless it serves.
    pub fn serving(&self) -> Option<&ApiServer> {
        let server = self.server.as_ref()?;
        self.life.state.is_in_service().then_some(server)
    }
}

macro_rules! lives {
    ($($kind:ident: $table:ident,)*) => {
        impl Inventory {
            /// Absent unless the resource is listed, and one of EKS's.
            pub fn life(&self, handle: &Handle) -> Option<&Life> {
                None$(.or_else(|| Some(&self.$table.find(handle)?.life)))*
            }

            pub fn life_mut(&mut self, handle: &Handle) -> Option<&mut Life> {
                $(if handle.kind == Kind::$kind {
                    return Some(&mut self.$table.find_mut(handle)?.life);
                })*
                None
            }
        }
    };
}

lives! {
    EksCluster: eks_clusters,
    NodeGroup: node_groups,
    FargateProfile: fargate_profiles,
    Addon: addons,
    AccessEntry: access_entries,
    IdentityProvider: identity_providers,
    PodIdentity: pod_identities,
}
