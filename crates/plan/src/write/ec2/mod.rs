//! The writes of EC2.

mod deletion;
mod describe;
mod effect;
mod endpoint;
mod launch;
mod properties;
mod references;
mod template;

use std::collections::BTreeSet;

pub use deletion::Ec2Deletion;
pub use endpoint::{EndpointChange, NewInterfaceEndpoint};
pub use launch::{InstanceOptions, Launch};
pub use template::{NewVersion, TemplateWrite};

use crate::model::*;
use crate::value::{Cidr, Id, Rule, Tags};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ec2Write {
    Tag {
        on: Handle,
        tags: Tags,
    },
    Untag {
        on: Handle,
        keys: BTreeSet<String>,
    },
    Delete(Ec2Deletion),
    Template(TemplateWrite),

    CreateVpc {
        ipv4: RangeSource,
        ipv6: Option<RangeSource>,
        tags: Tags,
    },
    /// One attribute a call.
    SetVpcAttributes {
        vpc: Id<Vpc>,
        attributes: Attributes,
    },
    AddIpv4Range {
        vpc: Id<Vpc>,
        cidr: Cidr,
    },
    CreateSubnet(NewSubnet),
    /// One attribute a call.
    SetSubnetAttributes {
        subnet: Id<Subnet>,
        attributes: Attributes,
    },
    /// An internet gateway is created outside any VPC.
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
    DeleteRoute {
        table: Id<RouteTable>,
        destination: Cidr,
    },
    /// A gateway endpoint.
    CreateEndpoint {
        vpc: Id<Vpc>,
        service: String,
        tags: Tags,
    },
    RouteToEndpoint {
        endpoint: Id<Endpoint>,
        tables: Vec<Id<RouteTable>>,
    },

    CreateInterfaceEndpoint(NewInterfaceEndpoint),
    ChangeEndpoint {
        endpoint: Id<Endpoint>,
        change: EndpointChange,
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

    Launch(Box<Launch>),
    SetMetadataOptions {
        instance: Id<Instance>,
        attributes: Attributes,
    },
    SetDnsOptions {
        instance: Id<Instance>,
        attributes: Attributes,
    },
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
}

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

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NewSubnet {
    pub vpc: Id<Vpc>,
    pub zone: String,
    pub cidr: Option<Cidr>,
    pub ipv6: Option<Cidr>,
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
