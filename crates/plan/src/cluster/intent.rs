//! What a cluster should look like, in terms that know nothing of Kubernetes. Each `field` or `asked_by` is the name
//! under which the user will recognise the thing in a message.

use crate::machine::ImageChoice;
use crate::model::*;
use crate::value::{Cidr, Id, TagRecord, Tags, Traffic};

#[derive(Clone, Debug, Hash)]
pub struct ClusterIntent {
    pub name: String,
    pub uid: Option<String>,
    /// For every resource, besides those that say whose it is.
    pub tags: Tags,
    pub tag_record: TagRecord,
    pub network: NetworkIntent,
    pub groups: Vec<GroupIntent>,
    /// The primary comes first.
    pub balancers: Vec<BalancerIntent>,
    pub bastion: Option<BastionIntent>,
    pub bucket: Option<BucketIntent>,
    /// What to remove, with the cluster, of all that its Services left behind.
    pub collect: Vec<Kind>,
}

#[derive(Clone, Debug, Hash)]
pub struct NetworkIntent {
    /// A VPC to borrow, or the one that an earlier pass made.
    pub vpc: Option<Id<Vpc>>,
    /// Absent, it is [`Cidr::DEFAULT_VPC`] for a new VPC and anything for one that exists.
    pub ipv4: Option<RangeIntent>,
    pub ipv6: Option<RangeIntent>,
    pub secondary_cidrs: Vec<Cidr>,
    pub vpc_tags: Tags,
    /// If there are none, `default_subnets` says what to make.
    pub subnets: Vec<SubnetIntent>,
    pub default_subnets: DefaultSubnets,
    pub hostname_type: Option<String>,
    pub address_pool: Option<AddressPool>,
    pub empty_default_group: bool,
    pub tag_borrowed_subnets: bool,
}

#[derive(Clone, Debug, Hash)]
pub enum RangeIntent {
    Given {
        cidr: Cidr,
        pool: Option<String>,
    },
    Ipam {
        id: Option<String>,
        name: Option<String>,
        length: u8,
    },
    Amazon,
}

#[derive(Clone, Debug, Hash)]
pub struct DefaultSubnets {
    pub zones: usize,
    pub shuffle_zones: bool,
    /// Gives the public subnets the larger ranges.
    pub prefer_public: bool,
}

#[derive(Clone, Debug, Hash)]
pub struct AddressPool {
    pub id: String,
    /// Use Amazon's addresses once the pool is empty.
    pub fall_back: bool,
}

#[derive(Clone, Debug, Default, Hash)]
pub struct SubnetIntent {
    /// What the user calls it.
    pub key: String,
    pub id: Option<Id<Subnet>>,
    /// An earlier pass recorded `id`, and with it `public`.
    pub recorded: bool,
    pub zone: Option<String>,
    pub cidr: Option<Cidr>,
    pub ipv6_cidr: Option<Cidr>,
    /// It has an IPv6 range, of our choosing unless `ipv6_cidr` is set.
    pub ipv6: bool,
    pub public: bool,
    pub tags: Tags,
}

#[derive(Clone, Debug, Hash)]
pub struct GroupIntent {
    pub role: String,
    /// Plays the role as it is, without our tags or rules.
    pub borrowed: Option<Id<SecurityGroup>>,
    /// Set if others add rules too. Ours are then known by this start of their description.
    pub shared: Option<String>,
    pub rules: Vec<RuleIntent>,
}

#[derive(Clone, Debug, Hash)]
pub struct RuleIntent {
    pub traffic: Traffic,
    pub peer: Peer,
    pub description: String,
    pub asked_by: String,
}

/// The source of a rule, as far as it can be named before anything exists.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Peer {
    Cidr(Cidr),
    Group(Id<SecurityGroup>),
    Role(String),
    VpcIpv4,
    VpcIpv6,
    /// If `required`, a cluster without any is an error.
    NatAddresses {
        required: bool,
    },
    /// Counts only in a cluster that has no NAT address and will get none.
    WithoutNat(Cidr),
}

#[derive(Clone, Debug, Hash)]
pub struct BalancerIntent {
    pub field: String,
    pub name: String,
    pub kind: BalancerKind,
    pub internal: bool,
    /// Clients know its DNS name, so a new one would be no replacement.
    pub must_exist: bool,
    /// Keys or IDs. If there are none, one a zone is picked.
    pub subnets: Vec<String>,
    /// `None` where the region has no groups for this kind.
    pub extra_groups: Option<Vec<Id<SecurityGroup>>>,
    pub cross_zone: bool,
    pub preserve_client_ip: bool,
    pub api: ListenerIntent,
    pub extra_listeners: Vec<ListenerIntent>,
}

#[derive(Clone, Debug, Hash)]
pub struct ListenerIntent {
    pub port: u16,
    pub target_port: u16,
    /// Absent, the subnets decide.
    pub ipv6: Option<bool>,
    pub check: HealthCheck,
}

#[derive(Clone, Debug, Hash)]
pub struct BastionIntent {
    pub instance_type: String,
    pub image: ImageChoice,
    pub key_name: Option<String>,
}

#[derive(Clone, Debug, Hash)]
pub struct BucketIntent {
    pub name: String,
    pub region: String,
    pub partition: String,
    /// Each role with a folder that it may read.
    pub readers: Vec<(String, String)>,
    /// Its tags and policy are known to have been written as they are wanted now.
    pub configured: bool,
}
