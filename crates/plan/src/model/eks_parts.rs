//! What belongs to an EKS cluster. Each ID is made by [`EksCluster::part_id`].

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{EksCluster, LaunchTemplate, Life, ScalingGroup, SecurityGroup, Subnet, Timestamp};
use crate::value::{Id, Minor, Tags};

#[derive(Clone, Debug, PartialEq)]
pub struct NodeGroup {
    pub id: Id<Self>,
    pub tags: Tags,
    pub cluster: Id<EksCluster>,
    pub name: String,
    pub life: Life,
    pub fixed: NodeGroupBasis,
    pub settings: NodeGroupSettings,
    pub software: NodeSoftware,
    /// EKS makes it, some time after the node group.
    pub scaling_group: Option<Id<ScalingGroup>>,
}

/// What EKS cannot change about a node group. What a new one leaves out, EKS fills in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeGroupBasis {
    pub role_arn: String,
    pub subnets: Vec<Id<Subnet>>,
    pub image_type: Option<String>,
    pub instance_types: Vec<String>,
    /// In GiB.
    pub disk_size: Option<i32>,
    pub spot: bool,
    pub remote_access: Option<RemoteAccess>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RemoteAccess {
    pub key_name: String,
    /// With none, SSH is open to the whole internet.
    pub sources: Vec<Id<SecurityGroup>>,
}

/// What changes without a node being replaced.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeGroupSettings {
    pub size: Size,
    pub labels: BTreeMap<String, String>,
    pub taints: BTreeSet<Taint>,
    pub unavailable: Unavailable,
    pub repairs: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Size {
    pub min: i32,
    pub max: i32,
    pub desired: i32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Taint {
    pub key: String,
    /// Such as `NO_SCHEDULE`. With the key, it tells one taint from another.
    pub effect: String,
    pub value: String,
}

impl Taint {
    pub fn replaces(&self, other: &Self) -> bool {
        self.key == other.key && self.effect == other.effect
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}:{}", self.key, self.value, self.effect)
    }
}

/// How many nodes a roll takes at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unavailable {
    Nodes(i32),
    Percent(i32),
}

impl Default for Unavailable {
    fn default() -> Self {
        Self::Nodes(1)
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nodes(count) => write!(f, "{count}"),
            Self::Percent(share) => write!(f, "{share}%"),
        }
    }
}

/// What changes only by replacing every node. In a write, what is absent is left to EKS.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeSoftware {
    pub version: Option<Minor>,
    /// Of EKS's image, such as `1.33.0-20250519`.
    pub release: Option<String>,
    /// With the number of its version.
    pub template: Option<(Id<LaunchTemplate>, i64)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FargateProfile {
    pub id: Id<Self>,
    pub tags: Tags,
    pub cluster: Id<EksCluster>,
    pub name: String,
    pub life: Life,
    pub role_arn: String,
    pub subnets: BTreeSet<Id<Subnet>>,
    pub selectors: BTreeSet<Selector>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Selector {
    pub namespace: String,
    pub labels: BTreeMap<String, String>,
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "namespace {}", self.namespace)?;
        for (key, value) in &self.labels {
            write!(f, " {key}={value}")?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Addon {
    pub id: Id<Self>,
    pub tags: Tags,
    pub cluster: Id<EksCluster>,
    pub name: String,
    pub life: Life,
    pub settings: AddonSettings,
    /// Only a read tells these two.
    pub created: Option<Timestamp>,
    pub modified: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AddonSettings {
    pub version: String,
    pub role_arn: Option<String>,
    pub configuration: Option<String>,
}

impl AddonSettings {
    /// The configuration that takes an earlier one back.
    pub const NO_CONFIGURATION: &str = "{}";

    pub fn new(version: &str, role_arn: &str, configuration: &str) -> Self {
        let configuration = configuration.trim_end();
        let is_configured = !["", Self::NO_CONFIGURATION].contains(&configuration);
        Self {
            version: version.into(),
            role_arn: (!role_arn.is_empty()).then(|| role_arn.into()),
            configuration: is_configured.then(|| configuration.into()),
        }
    }
}

/// Its [`Attributes`](super::Attributes) have the ARN of each access policy as a key, and its [`PolicyScope`] as the value.
#[derive(Clone, Debug, PartialEq)]
pub struct AccessEntry {
    pub id: Id<Self>,
    pub tags: Tags,
    pub cluster: Id<EksCluster>,
    /// The ARN of its principal.
    pub name: String,
    pub life: Life,
    pub settings: EntrySettings,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EntrySettings {
    /// Such as `STANDARD`. It cannot change.
    pub kind: String,
    /// Where a write has none, EKS makes one up.
    pub username: Option<String>,
    pub groups: BTreeSet<String>,
}

impl EntrySettings {
    pub const STANDARD: &str = "STANDARD";
    pub const LINUX_NODES: &str = "EC2_LINUX";
}

/// The namespaces in which an access policy holds. With none, it holds in the whole cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PolicyScope(pub BTreeSet<String>);

impl fmt::Display for PolicyScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("the whole cluster");
        }
        let namespaces = Vec::from_iter(self.0.iter().map(String::as_str));
        write!(f, "namespaces {}", namespaces.join(", "))
    }
}

/// An OpenID Connect provider that the cluster accepts users from.
#[derive(Clone, Debug, PartialEq)]
pub struct IdentityProvider {
    pub id: Id<Self>,
    pub tags: Tags,
    pub cluster: Id<EksCluster>,
    pub name: String,
    pub life: Life,
    pub settings: ProviderSettings,
}

/// None of it can change.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ProviderSettings {
    pub issuer_url: String,
    pub client_id: String,
    pub username_claim: Option<String>,
    pub username_prefix: Option<String>,
    pub groups_claim: Option<String>,
    pub groups_prefix: Option<String>,
    pub required_claims: BTreeMap<String, String>,
}

/// It gives the pods of one service account an IAM role.
#[derive(Clone, Debug, PartialEq)]
pub struct PodIdentity {
    pub id: Id<Self>,
    pub tags: Tags,
    pub cluster: Id<EksCluster>,
    /// The namespace and the name of the service account, joined by a slash.
    pub name: String,
    pub life: Life,
    pub role_arn: String,
}
