//! What can be asked of AWS. Each [`Write`] is one API call.

mod action;
mod describe;
mod effect;
mod launch;
mod milestone;
mod references;

use std::collections::BTreeSet;

pub(crate) use describe::{describe, label};
pub use launch::{InstanceOptions, Launch, Market, UserData, VolumeOptions};
pub use milestone::{Milestone, Progress};
pub use references::Reference;

use crate::model::*;
use crate::value::{Cidr, Id, RawId, Rule, Tags};

/// Where a VPC gets a range from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RangeSource {
    /// For IPv6, the range is from the user's own pool.
    Given {
        cidr: Cidr,
        pool: Option<String>,
    },
    Ipam {
        pool: String,
        length: u8,
    },
    /// An IPv6 block of Amazon's.
    Amazon,
}

impl RangeSource {
    pub fn length(&self) -> u8 {
        match self {
            Self::Given { cidr, .. } => cidr.length(),
            Self::Ipam { length, .. } => *length,
            Self::Amazon => 56,
        }
    }
}

/// A load balancer's foot in one zone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Placement {
    pub subnet: Id<Subnet>,
    pub address: Option<Id<Address>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NewBalancer {
    pub name: String,
    pub kind: BalancerKind,
    pub vpc: Id<Vpc>,
    pub internal: bool,
    pub dualstack: bool,
    pub placements: Vec<Placement>,
    pub groups: Vec<Id<SecurityGroup>>,
    /// A classic load balancer is born with a listener: its port and the instances'.
    pub classic_ports: Option<(u16, u16)>,
    pub tags: Tags,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NewTargetGroup {
    pub name: String,
    pub vpc: Id<Vpc>,
    pub port: u16,
    pub ipv6: bool,
    pub check: HealthCheck,
    pub tags: Tags,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NewNat {
    pub vpc: Id<Vpc>,
    pub zone: String,
    pub subnet: Id<Subnet>,
    pub address: Id<Address>,
    /// A dead gateway of the same zone.
    pub replaces: Option<Id<NatGateway>>,
    pub tags: Tags,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Write {
    Tag {
        on: Handle,
        tags: Tags,
    },
    Untag {
        on: Handle,
        keys: BTreeSet<String>,
    },
    /// EC2 takes one attribute a call.
    SetAttributes {
        on: Handle,
        attributes: Attributes,
    },
    Delete(Handle),

    CreateVpc {
        ipv4: RangeSource,
        ipv6: Option<RangeSource>,
        tags: Tags,
    },
    AddIpv4Range {
        vpc: Id<Vpc>,
        cidr: Cidr,
    },
    CreateSubnet {
        vpc: Id<Vpc>,
        zone: String,
        cidr: Option<Cidr>,
        ipv6: Option<Cidr>,
        tags: Tags,
    },
    /// An internet gateway is born outside any VPC.
    CreateGateway {
        kind: GatewayKind,
        vpc: Option<Id<Vpc>>,
        tags: Tags,
    },
    AttachGateway {
        gateway: Id<Gateway>,
        vpc: Id<Vpc>,
    },
    DetachGateway {
        gateway: Id<Gateway>,
        vpc: Id<Vpc>,
    },
    AllocateAddress {
        pool: Option<String>,
        tags: Tags,
    },
    CreateNat(NewNat),
    CreateRouteTable {
        vpc: Id<Vpc>,
        meant_for: Id<Subnet>,
        tags: Tags,
    },
    AssociateRouteTable {
        table: Id<RouteTable>,
        subnet: Id<Subnet>,
    },
    SetRoute {
        table: Id<RouteTable>,
        destination: Cidr,
        target: RouteTarget,
        replace: bool,
    },

    CreateGroup {
        vpc: Id<Vpc>,
        name: String,
        description: String,
        tags: Tags,
    },
    Grant {
        group: Id<SecurityGroup>,
        rules: Vec<(Rule, String)>,
    },
    Redescribe {
        group: Id<SecurityGroup>,
        rules: Vec<(Rule, String)>,
    },
    Revoke {
        group: Id<SecurityGroup>,
        rules: Vec<Rule>,
    },
    RevokeEgress {
        group: Id<SecurityGroup>,
        rules: Vec<Rule>,
    },

    CreateBalancer(NewBalancer),
    SetBalancerSubnets {
        balancer: Id<LoadBalancer>,
        placements: Vec<Placement>,
    },
    /// A classic load balancer's subnets change in two calls.
    JoinSubnets {
        balancer: Id<LoadBalancer>,
        subnets: Vec<Id<Subnet>>,
    },
    LeaveSubnets {
        balancer: Id<LoadBalancer>,
        subnets: Vec<Id<Subnet>>,
    },
    AddClassicListener {
        balancer: Id<LoadBalancer>,
        ports: (u16, u16),
    },
    SetBalancerGroups {
        on: Handle,
        groups: Vec<Id<SecurityGroup>>,
    },
    /// On a target group or a classic load balancer.
    SetHealthCheck {
        on: Handle,
        check: HealthCheck,
    },
    CreateTargetGroup(NewTargetGroup),
    CreateListener {
        balancer: Id<LoadBalancer>,
        port: u16,
        target_group: Id<TargetGroup>,
        tags: Tags,
    },
    RedirectListener {
        listener: Id<Listener>,
        target_group: Id<TargetGroup>,
    },
    /// With a target group or a classic load balancer.
    Register {
        registry: Handle,
        instance: Id<Instance>,
    },
    Deregister {
        registry: Handle,
        instance: Id<Instance>,
    },

    Launch(Box<Launch>),
    AllocateHost {
        identity: String,
        zone: String,
        instance_type: String,
        tags: Tags,
    },
    AssociateAddress {
        address: Id<Address>,
        instance: Id<Instance>,
    },
    SetInterfaceGroups {
        interface: Id<Interface>,
        groups: Vec<Id<SecurityGroup>>,
    },

    CreateBucket(Id<Bucket>),
    CreateEndpoint {
        vpc: Id<Vpc>,
        service: String,
        tags: Tags,
    },
    RouteToEndpoint {
        endpoint: Id<Endpoint>,
        tables: Vec<Id<RouteTable>>,
    },
    /// A secret, parameter or object. One that is there already stays as it is.
    Store {
        at: Handle,
        data: Confidential,
        tags: Tags,
    },
}

/// What AWS answered to a write.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Receipt {
    /// Of what was created.
    pub id: Option<RawId>,
    /// The range or address that AWS picked.
    pub range: Option<Cidr>,
    pub dns_name: Option<String>,
    /// The token was used before, for a resource that has since failed or been deleted.
    pub dead: bool,
}

impl Receipt {
    pub fn of(id: &str) -> Self {
        Self {
            id: Some(id.into()),
            ..Self::default()
        }
    }
}

/// What keeps a repeated write from making a second resource.
#[derive(Debug, PartialEq, Eq)]
pub enum Repeat {
    /// AWS refuses or ignores the repeat.
    Harmless,
    /// A client token, to be derived from `seed` and the resource that this one replaces.
    Token {
        seed: String,
        replaces: Option<String>,
    },
    /// Nothing: look before trying again.
    Duplicates,
}

impl Write {
    /// The seeds end up in users' accounts as tokens, so their text must never change.
    pub fn repeat(&self) -> Repeat {
        let token = |seed| Repeat::Token {
            seed,
            replaces: None,
        };
        match self {
            Self::CreateVpc { .. }
            | Self::AllocateAddress { .. }
            | Self::CreateGateway { vpc: None, .. } => Repeat::Duplicates,
            Self::CreateGateway {
                kind: GatewayKind::Carrier,
                vpc: Some(vpc),
                ..
            } => token(format!("carrier {vpc}")),
            Self::CreateGateway { vpc: Some(vpc), .. } => token(format!("egress-only {vpc}")),
            Self::CreateRouteTable { meant_for, .. } => token(format!("route-table {meant_for}")),
            Self::CreateNat(NewNat {
                vpc,
                zone,
                replaces,
                ..
            }) => Repeat::Token {
                seed: format!("nat {vpc} {zone}"),
                replaces: replaces.as_ref().map(Id::to_string),
            },
            Self::Launch(launch) => token(format!("instance {} {}", launch.vpc, launch.identity)),
            Self::AllocateHost { identity, .. } => token(format!("host {identity}")),
            Self::CreateEndpoint { vpc, service, .. } => token(format!("endpoint {vpc} {service}")),
            _ => Repeat::Harmless,
        }
    }

    /// What the resource that it creates is tagged with.
    pub fn tags(&self) -> Option<&Tags> {
        match self {
            Self::CreateVpc { tags, .. }
            | Self::CreateSubnet { tags, .. }
            | Self::CreateGateway { tags, .. }
            | Self::AllocateAddress { tags, .. }
            | Self::CreateNat(NewNat { tags, .. })
            | Self::CreateRouteTable { tags, .. }
            | Self::CreateGroup { tags, .. }
            | Self::CreateBalancer(NewBalancer { tags, .. })
            | Self::CreateTargetGroup(NewTargetGroup { tags, .. })
            | Self::CreateListener { tags, .. }
            | Self::AllocateHost { tags, .. }
            | Self::CreateEndpoint { tags, .. } => Some(tags),
            Self::Launch(launch) => Some(&launch.tags),
            _ => None,
        }
    }

    /// The resource that it is about. There is no ID where AWS will assign one.
    pub fn target(&self) -> (Kind, Option<&RawId>) {
        match self {
            Self::Tag { on, .. }
            | Self::Untag { on, .. }
            | Self::SetAttributes { on, .. }
            | Self::SetBalancerGroups { on, .. }
            | Self::SetHealthCheck { on, .. }
            | Self::Delete(on) => (on.kind, Some(&on.id)),
            Self::CreateVpc { .. } => (Kind::Vpc, None),
            Self::AddIpv4Range { vpc, .. } => (Kind::Vpc, Some(&vpc.raw)),
            Self::CreateSubnet { .. } => (Kind::Subnet, None),
            Self::CreateGateway { kind, .. } => ((*kind).into(), None),
            Self::AttachGateway { gateway, .. } | Self::DetachGateway { gateway, .. } => {
                (Kind::InternetGateway, Some(&gateway.raw))
            }
            Self::AllocateAddress { .. } => (Kind::Address, None),
            Self::CreateNat(_) => (Kind::NatGateway, None),
            Self::CreateRouteTable { .. } => (Kind::RouteTable, None),
            Self::AssociateRouteTable { table, .. } | Self::SetRoute { table, .. } => {
                (Kind::RouteTable, Some(&table.raw))
            }
            Self::CreateGroup { .. } => (Kind::SecurityGroup, None),
            Self::Grant { group, .. }
            | Self::Redescribe { group, .. }
            | Self::Revoke { group, .. }
            | Self::RevokeEgress { group, .. } => (Kind::SecurityGroup, Some(&group.raw)),
            Self::CreateBalancer(new) => (new.kind.into(), None),
            Self::SetBalancerSubnets { balancer, .. } => (Kind::LoadBalancer, Some(&balancer.raw)),
            Self::JoinSubnets { balancer, .. }
            | Self::LeaveSubnets { balancer, .. }
            | Self::AddClassicListener { balancer, .. } => {
                (Kind::ClassicBalancer, Some(&balancer.raw))
            }
            Self::CreateTargetGroup(_) => (Kind::TargetGroup, None),
            Self::CreateListener { .. } => (Kind::Listener, None),
            Self::RedirectListener { listener, .. } => (Kind::Listener, Some(&listener.raw)),
            Self::Register { registry: on, .. }
            | Self::Deregister { registry: on, .. }
            | Self::Store { at: on, .. } => (on.kind, Some(&on.id)),
            Self::Launch(_) => (Kind::Instance, None),
            Self::AllocateHost { .. } => (Kind::Host, None),
            Self::AssociateAddress { address, .. } => (Kind::Address, Some(&address.raw)),
            Self::SetInterfaceGroups { interface, .. } => (Kind::Interface, Some(&interface.raw)),
            Self::CreateBucket(bucket) => (Kind::Bucket, Some(&bucket.raw)),
            Self::CreateEndpoint { .. } => (Kind::Endpoint, None),
            Self::RouteToEndpoint { endpoint, .. } => (Kind::Endpoint, Some(&endpoint.raw)),
        }
    }
}
