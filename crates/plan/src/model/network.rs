//! The resources of a VPC.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Attributes, Handle, Instance, Kind, Phase};
use crate::names;
use crate::value::{Cidr, Id, Rule, Tags};

/// Keys of the [`Attributes`] of VPCs and subnets.
pub mod attribute {
    pub const DNS_SUPPORT: &str = "enableDnsSupport";
    pub const DNS_HOSTNAMES: &str = "enableDnsHostnames";
    pub const PUBLIC_IP_ON_LAUNCH: &str = "mapPublicIpOnLaunch";
    pub const IPV6_ON_CREATION: &str = "assignIpv6AddressOnCreation";
    pub const DNS64: &str = "enableDns64";
    pub const HOSTNAME_TYPE: &str = "privateDnsHostnameTypeOnLaunch";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ZoneKind {
    Availability,
    Local,
    Wavelength,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Zone {
    /// The zone's name.
    pub id: Id<Self>,
    pub tags: Tags,
    pub kind: ZoneKind,
    pub parent: Option<String>,
    pub available: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IpamPool {
    pub id: Id<Self>,
    pub tags: Tags,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Vpc {
    pub id: Id<Self>,
    pub tags: Tags,
    pub cidr: Cidr,
    pub secondary_cidrs: BTreeSet<Cidr>,
    pub ipv6: Vec<Ipv6Block>,
    pub dhcp_options: Option<Id<DhcpOptions>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DhcpOptions {
    pub id: Id<Self>,
    pub tags: Tags,
    pub domain: Option<String>,
}

/// A gateway or an interface endpoint.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub id: Id<Self>,
    pub tags: Tags,
    pub vpc: Id<Vpc>,
    pub service: String,
    pub phase: Phase,
    pub route_tables: BTreeSet<Id<RouteTable>>,
    /// Absent for a gateway endpoint.
    pub interfaces: Option<EndpointInterfaces>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct EndpointInterfaces {
    /// One in a zone at most.
    pub subnets: BTreeSet<Id<Subnet>>,
    pub groups: BTreeSet<Id<SecurityGroup>>,
    /// In the VPC, the service's usual name leads to them.
    pub private_dns: bool,
}

/// What an interface endpoint can be made for.
#[derive(Clone, Debug, PartialEq)]
pub struct EndpointService {
    /// Its name.
    pub id: Id<Self>,
    pub tags: Tags,
    pub zones: BTreeSet<String>,
    pub has_private_dns: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ipv6Block {
    /// Absent while AWS is still picking it.
    pub cidr: Option<Cidr>,
    pub pool: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subnet {
    pub id: Id<Self>,
    pub tags: Tags,
    pub vpc: Id<Vpc>,
    pub zone: String,
    pub cidr: Option<Cidr>,
    pub ipv6: Option<Cidr>,
    pub attributes: Attributes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GatewayKind {
    Internet,
    EgressOnly,
    Carrier,
}

impl From<GatewayKind> for Kind {
    fn from(kind: GatewayKind) -> Self {
        match kind {
            GatewayKind::Internet => Self::InternetGateway,
            GatewayKind::EgressOnly => Self::EgressOnlyGateway,
            GatewayKind::Carrier => Self::CarrierGateway,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Gateway {
    pub id: Id<Self>,
    pub tags: Tags,
    pub kind: GatewayKind,
    pub vpc: Option<Id<Vpc>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub id: Id<Self>,
    pub tags: Tags,
    pub ip: Cidr,
    pub in_use: bool,
    pub instance: Option<Id<Instance>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NatGateway {
    pub id: Id<Self>,
    pub tags: Tags,
    pub vpc: Id<Vpc>,
    pub subnet: Id<Subnet>,
    pub phase: Phase,
    pub address: Option<Id<Address>>,
    /// Absent while pending, and for a private gateway.
    pub ip: Option<Cidr>,
    pub failure: Option<String>,
    /// In seconds, only to tell which of two is newer.
    pub created: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RouteTarget {
    Gateway(GatewayKind, Id<Gateway>),
    Nat(Id<NatGateway>),
    /// Something that we never route to: a transit gateway, a peering, a firewall.
    Other(String),
}

impl RouteTarget {
    /// Absent for the kinds that we do not read.
    pub fn handle(&self) -> Option<Handle> {
        match self {
            Self::Gateway(kind, id) => Some(Handle::new((*kind).into(), id)),
            Self::Nat(id) => Some(id.handle()),
            Self::Other(_) => None,
        }
    }
}

/// Its ID.
impl fmt::Display for RouteTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gateway(_, id) => id.fmt(f),
            Self::Nat(id) => id.fmt(f),
            Self::Other(id) => id.fmt(f),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub target: RouteTarget,
    /// The target is gone.
    pub blackhole: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RouteTable {
    pub id: Id<Self>,
    pub tags: Tags,
    pub vpc: Id<Vpc>,
    /// Serves every subnet that has no table of its own.
    pub main: bool,
    /// Without the VPC's local routes.
    pub routes: BTreeMap<Cidr, Route>,
    pub subnets: BTreeSet<Id<Subnet>>,
}

impl RouteTable {
    pub fn reaches_internet(&self) -> bool {
        let is_public = |route: &Route| {
            matches!(
                route.target,
                RouteTarget::Gateway(GatewayKind::Internet | GatewayKind::Carrier, _)
            )
        };
        self.routes.values().any(is_public)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SecurityGroup {
    pub id: Id<Self>,
    pub tags: Tags,
    pub vpc: Id<Vpc>,
    pub name: String,
    /// With their descriptions.
    pub ingress: BTreeMap<Rule, String>,
    /// Here `source` is the destination.
    pub egress: BTreeSet<Rule>,
}

impl SecurityGroup {
    /// It comes and goes with its VPC.
    pub fn is_default(&self) -> bool {
        self.name == "default"
    }

    /// This tag is how the cloud provider picks the group that it opens Services' ports in.
    pub(crate) fn may_serve_services(&self, cluster: &str) -> bool {
        names::has(&self.tags, &names::cloud_key(cluster), names::OWNED)
    }

    /// Whether it has no room for the rules among `wanted` that it lacks. A group that is over `quota` already must
    /// have a higher one.
    pub(crate) fn lacks_room_for<'r>(
        &'r self,
        wanted: impl Iterator<Item = &'r Rule>,
        quota: usize,
    ) -> bool {
        let mut rules: BTreeSet<_> = self.ingress.keys().collect();
        let is_within_quota = Rule::count_against_quota(rules.iter().copied()) <= quota;
        rules.extend(wanted);
        is_within_quota && Rule::count_against_quota(rules) > quota
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Interface {
    pub id: Id<Self>,
    pub tags: Tags,
    pub vpc: Id<Vpc>,
    pub subnet: Id<Subnet>,
    pub groups: BTreeSet<Id<SecurityGroup>>,
    pub description: String,
    /// The service or account that made it.
    pub requester: Option<String>,
    pub instance: Option<Id<Instance>>,
    pub has_public_ip: bool,
}
