//! Instances, and what they are made from.

use std::collections::BTreeSet;

use super::{Attributes, Interface, Phase, SecurityGroup, Subnet, Vpc};
use crate::value::{Id, Tags};

/// Keys of an instance's [`Attributes`].
pub mod instance_attribute {
    pub const HTTP_ENDPOINT: &str = "httpEndpoint";
    pub const HTTP_IPV6: &str = "httpProtocolIpv6";
    pub const HOP_LIMIT: &str = "httpPutResponseHopLimit";
    pub const HTTP_TOKENS: &str = "httpTokens";
    pub const METADATA_TAGS: &str = "instanceMetadataTags";
    pub const A_RECORD: &str = "enableResourceNameDnsARecord";
    pub const AAAA_RECORD: &str = "enableResourceNameDnsAAAARecord";

    pub fn is_of_dns(key: &str) -> bool {
        [A_RECORD, AAAA_RECORD].contains(&key)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InstanceState {
    Pending,
    Running,
    Stopping,
    Stopped,
    ShuttingDown,
    Terminated,
}

impl InstanceState {
    pub const ALL: [Self; 6] = [
        Self::Pending,
        Self::Running,
        Self::Stopping,
        Self::Stopped,
        Self::ShuttingDown,
        Self::Terminated,
    ];

    pub fn is_ending(self) -> bool {
        matches!(self, Self::ShuttingDown | Self::Terminated)
    }

    pub fn phase(self) -> Phase {
        match self {
            Self::Pending => Phase::Pending,
            Self::Running | Self::Stopping | Self::Stopped => Phase::Ready,
            Self::ShuttingDown => Phase::Deleting,
            Self::Terminated => Phase::Deleted,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Stopping => "stopping",
            Self::Stopped => "stopped",
            Self::ShuttingDown => "shutting-down",
            Self::Terminated => "terminated",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    pub id: Id<Self>,
    pub tags: Tags,
    /// A terminated instance has left its VPC and subnet.
    pub vpc: Option<Id<Vpc>>,
    pub subnet: Option<Id<Subnet>>,
    pub state: InstanceState,
    /// Why it left the running state.
    pub reason: Option<String>,
    /// The one that it was launched with. Only a read tells it.
    pub client_token: Option<String>,
    pub zone: String,
    pub instance_type: String,
    pub image: String,
    pub key_name: Option<String>,
    /// The name of its instance profile.
    pub profile: Option<String>,
    pub spot: bool,
    pub host: Option<Id<Host>>,
    pub attributes: Attributes,
    /// In the order of their device index.
    pub interfaces: Vec<AttachedInterface>,
    pub root_device: String,
    pub volumes: Vec<(String, Id<Volume>)>,
    /// Those of them that AWS does not delete when it terminates.
    pub lasting_volumes: Vec<Id<Volume>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AttachedInterface {
    pub id: Id<Interface>,
    pub groups: BTreeSet<Id<SecurityGroup>>,
    pub private_ip: Option<String>,
    pub private_dns: Option<String>,
    pub public_ip: Option<String>,
    pub public_dns: Option<String>,
    pub ipv6: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Volume {
    pub id: Id<Self>,
    pub tags: Tags,
    pub encrypted: bool,
}

/// A dedicated host that has not been released.
#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    pub id: Id<Self>,
    pub tags: Tags,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub id: Id<Self>,
    pub tags: Tags,
    /// The one that its publisher gave it.
    pub name: String,
    /// As ISO 8601, which sorts by time.
    pub created: String,
    pub architecture: String,
    pub windows: bool,
    pub root_device: String,
    /// In GiB.
    pub root_size: Option<i32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct InstanceType {
    /// Its name.
    pub id: Id<Self>,
    pub tags: Tags,
    pub architectures: Vec<String>,
    pub cpus: i32,
    pub memory_mib: i64,
    pub nvidia_gpus: i32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct KeyPair {
    /// Its name.
    pub id: Id<Self>,
    pub tags: Tags,
}

/// A public parameter in which AWS names its newest image of some sort.
#[derive(Clone, Debug, PartialEq)]
pub struct ImageParameter {
    /// Its name.
    pub id: Id<Self>,
    pub tags: Tags,
    pub image: Id<Image>,
}
