//! What a cluster should look like, in terms that know nothing of Kubernetes. Each `field` or `asked_by` is the name
//! under which the user will recognise the thing in a message.

use std::collections::BTreeSet;

use crate::eks::EksIntent;
use crate::machine::ImageChoice;
use crate::model::*;
use crate::value::{Cidr, Id, TagRecord, Tags, Traffic};

#[derive(Clone, Debug, Hash)]
pub struct ClusterIntent {
    pub name: String,
    pub namespace: String,
    pub uid: Option<String>,
    /// The one that the object records, whatever its host.
    pub given_endpoint: Option<ApiEndpoint>,
    /// The one that its Cluster records, which is what clients are given, unless that is a copy: making one is no edit.
    pub cluster_endpoint: Option<ApiEndpoint>,
    /// The user has asked for the endpoint to become the name of the primary load balancer, or its alias.
    pub replaces_endpoint: bool,
    /// The name that is to be an alias of the primary load balancer.
    pub dns_name: Option<String>,
    /// What the spec has dropped is deleted, once nothing uses it.
    pub prune: bool,
    /// The groups that the object's status records.
    pub recorded_groups: Vec<Id<SecurityGroup>>,
    /// For every resource, besides those that say whose it is.
    pub tags: Tags,
    pub tag_record: TagRecord,
    pub network: NetworkIntent,
    pub groups: Vec<GroupIntent>,
    /// How many rules AWS allows in one group and IP family.
    pub rule_quota: usize,
    /// The primary comes first.
    pub balancers: Vec<BalancerIntent>,
    pub bastion: Option<BastionIntent>,
    pub bucket: Option<BucketIntent>,
    /// What to remove, with the cluster, of all that its Services left behind.
    pub collect: Vec<Kind>,
    /// Present if its control plane is EKS.
    pub eks: Option<Box<EksIntent>>,
}

impl ClusterIntent {
    /// The endpoint that the object records, if it is a load balancer's.
    pub(crate) fn endpoint_of_balancer(&self) -> Option<&ApiEndpoint> {
        self.given_endpoint
            .as_ref()
            .filter(|endpoint| endpoint.is_of_a_balancer())
    }

    /// The port of an endpoint that is known to lead straight to the primary load balancer.
    pub(super) fn endpoint_port(&self) -> Option<u16> {
        let under_our_name = self
            .given_endpoint
            .as_ref()
            .filter(|endpoint| Some(&endpoint.host) == self.dns_name.as_ref());
        Some(self.endpoint_of_balancer().or(under_our_name)?.port)
    }

    /// Every endpoint that clients may have.
    pub(super) fn endpoints(&self) -> impl Iterator<Item = &ApiEndpoint> {
        self.given_endpoint.iter().chain(&self.cluster_endpoint)
    }

    pub(super) fn has_endpoint_at(&self, balancer: &LoadBalancer) -> bool {
        self.endpoints().any(|endpoint| endpoint.is_at(balancer))
    }

    pub(super) fn is_primary(&self, balancer: &BalancerIntent) -> bool {
        self.balancers
            .first()
            .is_some_and(|primary| primary.field == balancer.field)
    }

    /// The name by which its nodes and its cloud provider know it.
    pub fn kubernetes_name(&self) -> &str {
        self.eks.as_ref().map_or(&self.name, |eks| &eks.name)
    }
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct ApiEndpoint {
    pub host: String,
    pub port: u16,
}

impl ApiEndpoint {
    /// Whether its host is a name that AWS has given to a load balancer.
    pub fn is_of_a_balancer(&self) -> bool {
        self.host.contains(".elb.") && self.host.contains(".amazonaws.")
    }

    pub(super) fn is_at(&self, balancer: &LoadBalancer) -> bool {
        self.host.eq_ignore_ascii_case(&balancer.dns_name)
    }
}

#[derive(Clone, Debug, Hash)]
pub struct NetworkIntent {
    /// A VPC to borrow, or the one that an earlier pass made.
    pub vpc: Option<Id<Vpc>>,
    /// Absent, it is [`Cidr::DEFAULT_VPC`] for a new VPC and anything for one that exists.
    pub ipv4: Option<RangeIntent>,
    pub ipv6: Option<RangeIntent>,
    pub secondary_cidrs: Vec<Cidr>,
    /// One of those, which is split into a subnet for pods in each zone.
    pub pod_range: Option<Cidr>,
    pub vpc_tags: Tags,
    /// If there are none, `default_subnets` says what to make.
    pub subnets: Vec<SubnetIntent>,
    pub default_subnets: DefaultSubnets,
    pub hostname_type: Option<String>,
    pub address_pool: Option<AddressPool>,
    pub empty_default_group: bool,
    pub tag_borrowed_subnets: bool,
    pub nat: NatMode,
    pub endpoints: EndpointsIntent,
}

impl NetworkIntent {
    /// Whether it lists existing subnets as a user would, and not as they are written back.
    pub(crate) fn reads_as_borrowed(&self) -> bool {
        let is_named_by_user = |subnet: &SubnetIntent| {
            let is_written_back = subnet.recorded && subnet.cidr.is_some();
            subnet.id.is_some() && !is_written_back
        };
        !self.subnets.is_empty() && self.subnets.iter().all(is_named_by_user)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum NatMode {
    #[default]
    PerZone,
    Single,
    None,
}

#[derive(Clone, Debug, Hash)]
pub struct EndpointsIntent {
    pub region: String,
    /// Such as `ecr.api`: what follows the region in a service's name.
    pub services: BTreeSet<String>,
}

impl EndpointsIntent {
    /// The others have gateway endpoints, which cost nothing.
    pub fn has_interfaces(service: &str) -> bool {
        !matches!(service, "dynamodb" | "s3")
    }

    pub fn by_gateway(&self) -> impl Iterator<Item = &str> {
        self.services
            .iter()
            .map(String::as_str)
            .filter(|service| !Self::has_interfaces(service))
    }

    pub fn by_interface(&self) -> impl Iterator<Item = &str> {
        self.services
            .iter()
            .map(String::as_str)
            .filter(|service| Self::has_interfaces(service))
    }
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
    /// `zones` has grown since the subnets were written back.
    pub is_raised: bool,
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
    pub basis: Basis,
    /// It is for the API's port, and so also for an earlier one that clients still use.
    pub follows_api_port: bool,
}

/// On whose word a rule is wanted, from the firmest down.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Basis {
    /// It admits a part of the cluster itself.
    BuiltIn,
    /// The spec says so.
    Listed,
    /// It is open to all because `field` is not set.
    Default { field: String },
    /// The same, but only since `balancer`, whose rules restricted it, left the spec.
    Lapsed { field: String, balancer: String },
    /// It is open to all because there is no NAT address to admit.
    Fallback,
}

impl Basis {
    pub(crate) const WAY_OUT_OF_FALLBACK: &str = "list the machines' addresses in controlPlaneLoadBalancer.ingressRules \
        and set the annotation slackwater/open-api-without-nat to false";

    /// Ends a sentence that says what is open to the world.
    pub fn explain_opening(&self, asked_by: &str) -> String {
        match self {
            Self::BuiltIn | Self::Listed => format!("because of {asked_by}"),
            Self::Default { field } | Self::Lapsed { field, .. } => {
                format!("because {field} does not restrict it")
            }
            Self::Fallback => format!(
                "because the cluster has no NAT address. To avoid that, {}",
                Self::WAY_OUT_OF_FALLBACK
            ),
        }
    }
}

/// The source of a rule, as far as it can be named before anything exists.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Peer {
    Cidr(Cidr),
    Group(Id<SecurityGroup>),
    Role(String),
    VpcIpv4,
    /// The primary range, and every other IPv4 range that the VPC has.
    AllVpcIpv4,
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
    /// The API's listener on the endpoint's port, if the spec has since moved on to another.
    pub endpoint_listener: Option<ListenerIntent>,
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
    /// The cluster comes from CAPA, which takes over whichever bucket it is given.
    pub is_inherited: bool,
}
