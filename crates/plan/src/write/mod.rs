//! What can be asked of AWS. Each [`Write`] is one API call.

mod describe;
mod effect;
mod milestone;
mod references;

use std::collections::BTreeSet;

pub(crate) use describe::{describe, label};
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
        Self { id: Some(id.into()), ..Self::default() }
    }
}

/// What keeps a repeated write from making a second resource.
#[derive(Debug, PartialEq, Eq)]
pub enum Repeat {
    /// AWS refuses or ignores the repeat.
    Harmless,
    /// A client token, to be derived from `seed` and the resource that this one replaces.
    Token { seed: String, replaces: Option<String> },
    /// Nothing: look before trying again.
    Duplicates,
}

impl Write {
    /// The IAM action that it needs.
    pub fn action(&self) -> &'static str {
        match self {
            Self::Tag { on, .. } if on.kind.service() == Service::Ec2 => "ec2:CreateTags",
            Self::Tag { .. } => "elasticloadbalancing:AddTags",
            Self::Untag { on, .. } if on.kind.service() == Service::Ec2 => "ec2:DeleteTags",
            Self::Untag { .. } => "elasticloadbalancing:RemoveTags",
            Self::SetAttributes { on, .. } => match on.kind {
                Kind::Vpc => "ec2:ModifyVpcAttribute",
                Kind::Subnet => "ec2:ModifySubnetAttribute",
                Kind::TargetGroup => "elasticloadbalancing:ModifyTargetGroupAttributes",
                _ => "elasticloadbalancing:ModifyLoadBalancerAttributes",
            },
            Self::Delete(handle) => handle.kind.delete_action().unwrap_or("(none)"),
            Self::CreateVpc { .. } => "ec2:CreateVpc",
            Self::AddIpv4Range { .. } => "ec2:AssociateVpcCidrBlock",
            Self::CreateSubnet { .. } => "ec2:CreateSubnet",
            Self::CreateGateway { kind: GatewayKind::Internet, .. } => "ec2:CreateInternetGateway",
            Self::CreateGateway { kind: GatewayKind::EgressOnly, .. } => "ec2:CreateEgressOnlyInternetGateway",
            Self::CreateGateway { kind: GatewayKind::Carrier, .. } => "ec2:CreateCarrierGateway",
            Self::AttachGateway { .. } => "ec2:AttachInternetGateway",
            Self::DetachGateway { .. } => "ec2:DetachInternetGateway",
            Self::AllocateAddress { .. } => "ec2:AllocateAddress",
            Self::CreateNat(_) => "ec2:CreateNatGateway",
            Self::CreateRouteTable { .. } => "ec2:CreateRouteTable",
            Self::AssociateRouteTable { .. } => "ec2:AssociateRouteTable",
            Self::SetRoute { replace: false, .. } => "ec2:CreateRoute",
            Self::SetRoute { replace: true, .. } => "ec2:ReplaceRoute",
            Self::CreateGroup { .. } => "ec2:CreateSecurityGroup",
            Self::Grant { .. } => "ec2:AuthorizeSecurityGroupIngress",
            Self::Redescribe { .. } => "ec2:UpdateSecurityGroupRuleDescriptionsIngress",
            Self::Revoke { .. } => "ec2:RevokeSecurityGroupIngress",
            Self::RevokeEgress { .. } => "ec2:RevokeSecurityGroupEgress",
            Self::CreateBalancer(_) => "elasticloadbalancing:CreateLoadBalancer",
            Self::SetBalancerSubnets { .. } => "elasticloadbalancing:SetSubnets",
            Self::JoinSubnets { .. } => "elasticloadbalancing:AttachLoadBalancerToSubnets",
            Self::LeaveSubnets { .. } => "elasticloadbalancing:DetachLoadBalancerFromSubnets",
            Self::AddClassicListener { .. } => "elasticloadbalancing:CreateLoadBalancerListeners",
            Self::SetBalancerGroups { on, .. } if on.kind == Kind::ClassicBalancer => {
                "elasticloadbalancing:ApplySecurityGroupsToLoadBalancer"
            }
            Self::SetBalancerGroups { .. } => "elasticloadbalancing:SetSecurityGroups",
            Self::SetHealthCheck { on, .. } if on.kind == Kind::ClassicBalancer => {
                "elasticloadbalancing:ConfigureHealthCheck"
            }
            Self::SetHealthCheck { .. } => "elasticloadbalancing:ModifyTargetGroup",
            Self::CreateTargetGroup(_) => "elasticloadbalancing:CreateTargetGroup",
            Self::CreateListener { .. } => "elasticloadbalancing:CreateListener",
            Self::RedirectListener { .. } => "elasticloadbalancing:ModifyListener",
        }
    }

    /// The seeds end up in users' accounts as tokens, so their text must never change.
    pub fn repeat(&self) -> Repeat {
        let token = |seed| Repeat::Token { seed, replaces: None };
        match self {
            Self::CreateVpc { .. } | Self::AllocateAddress { .. } | Self::CreateGateway { vpc: None, .. } => {
                Repeat::Duplicates
            }
            Self::CreateGateway { kind: GatewayKind::Carrier, vpc: Some(vpc), .. } => token(format!("carrier {vpc}")),
            Self::CreateGateway { vpc: Some(vpc), .. } => token(format!("egress-only {vpc}")),
            Self::CreateRouteTable { meant_for, .. } => token(format!("route-table {meant_for}")),
            Self::CreateNat(NewNat { vpc, zone, replaces, .. }) => {
                Repeat::Token { seed: format!("nat {vpc} {zone}"), replaces: replaces.as_ref().map(Id::to_string) }
            }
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
            | Self::CreateListener { tags, .. } => Some(tags),
            _ => None,
        }
    }

    /// The resource that it changes, or the kind that it creates.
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
            | Self::AddClassicListener { balancer, .. } => (Kind::ClassicBalancer, Some(&balancer.raw)),
            Self::CreateTargetGroup(_) => (Kind::TargetGroup, None),
            Self::CreateListener { .. } => (Kind::Listener, None),
            Self::RedirectListener { listener, .. } => (Kind::Listener, Some(&listener.raw)),
        }
    }
}
