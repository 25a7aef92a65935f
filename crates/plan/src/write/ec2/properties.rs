//! Each write's IAM action, target, repeat safety and tags.

use super::{Ec2Write, NewNat, NewSubnet, describe, effect, references};
use crate::Line;
use crate::model::{GatewayKind, Handle, Inventory, Kind};
use crate::value::{Id, RawId, Tags};
use crate::write::{Copies, KnownResource, Receipt, Reference, Repeat, ServiceWrite, WriteTarget};

impl ServiceWrite for Ec2Write {
    fn action(&self) -> &'static str {
        match self {
            Self::Tag { .. } => "ec2:CreateTags",
            Self::Untag { .. } => "ec2:DeleteTags",
            Self::Delete(deletion) => deletion.action(),
            Self::Template(write) => write.action(),
            Self::CreateVpc { .. } => "ec2:CreateVpc",
            Self::SetVpcAttributes { .. } => "ec2:ModifyVpcAttribute",
            Self::AddIpv4Range { .. } => "ec2:AssociateVpcCidrBlock",
            Self::CreateSubnet(_) => "ec2:CreateSubnet",
            Self::SetSubnetAttributes { .. } => "ec2:ModifySubnetAttribute",
            Self::CreateGateway { kind, .. } => match kind {
                GatewayKind::Internet => "ec2:CreateInternetGateway",
                GatewayKind::EgressOnly => "ec2:CreateEgressOnlyInternetGateway",
                GatewayKind::Carrier => "ec2:CreateCarrierGateway",
            },
            Self::AttachGateway { .. } => "ec2:AttachInternetGateway",
            Self::DetachGateway { .. } => "ec2:DetachInternetGateway",
            Self::AllocateAddress { .. } => "ec2:AllocateAddress",
            Self::CreateNat(_) => "ec2:CreateNatGateway",
            Self::CreateRouteTable { .. } => "ec2:CreateRouteTable",
            Self::AssociateRouteTable { .. } => "ec2:AssociateRouteTable",
            Self::SetRoute { replace: false, .. } => "ec2:CreateRoute",
            Self::SetRoute { replace: true, .. } => "ec2:ReplaceRoute",
            Self::DeleteRoute { .. } => "ec2:DeleteRoute",
            Self::CreateEndpoint { .. } | Self::CreateInterfaceEndpoint(_) => {
                "ec2:CreateVpcEndpoint"
            }
            Self::RouteToEndpoint { .. } | Self::ChangeEndpoint { .. } => "ec2:ModifyVpcEndpoint",
            Self::CreateGroup { .. } => "ec2:CreateSecurityGroup",
            Self::Grant { .. } => "ec2:AuthorizeSecurityGroupIngress",
            Self::Redescribe { .. } => "ec2:UpdateSecurityGroupRuleDescriptionsIngress",
            Self::Revoke { .. } => "ec2:RevokeSecurityGroupIngress",
            Self::RevokeEgress { .. } => "ec2:RevokeSecurityGroupEgress",
            Self::Launch(_) => "ec2:RunInstances",
            Self::SetMetadataOptions { .. } => "ec2:ModifyInstanceMetadataOptions",
            Self::SetDnsOptions { .. } => "ec2:ModifyPrivateDnsNameOptions",
            Self::AllocateHost { .. } => "ec2:AllocateHosts",
            Self::AssociateAddress { .. } => "ec2:AssociateAddress",
            Self::SetInterfaceGroups { .. } => "ec2:ModifyNetworkInterfaceAttribute",
        }
    }

    fn target(&self) -> WriteTarget {
        use WriteTarget::{Changed, Configured, Deleted, New};
        match self {
            Self::Tag { on, .. } | Self::Untag { on, .. } => Changed(on.clone()),
            Self::Delete(deletion) => Deleted(deletion.handle()),
            Self::Template(write) => write.target(),
            Self::CreateVpc { .. } => New(Kind::Vpc),
            Self::SetVpcAttributes { vpc, .. } => Configured(vpc.handle()),
            Self::AddIpv4Range { vpc, .. } => Changed(vpc.handle()),
            Self::CreateSubnet(_) => New(Kind::Subnet),
            Self::SetSubnetAttributes { subnet, .. } => Changed(subnet.handle()),
            Self::CreateGateway { kind, .. } => New((*kind).into()),
            Self::AttachGateway { gateway, .. } | Self::DetachGateway { gateway, .. } => {
                Changed(Handle::new(Kind::InternetGateway, gateway))
            }
            Self::AllocateAddress { .. } => New(Kind::Address),
            Self::CreateNat(_) => New(Kind::NatGateway),
            Self::CreateRouteTable { .. } => New(Kind::RouteTable),
            Self::AssociateRouteTable { table, .. }
            | Self::SetRoute { table, .. }
            | Self::DeleteRoute { table, .. } => Changed(table.handle()),
            Self::CreateEndpoint { .. } | Self::CreateInterfaceEndpoint(_) => New(Kind::Endpoint),
            Self::RouteToEndpoint { endpoint, .. } | Self::ChangeEndpoint { endpoint, .. } => {
                Changed(endpoint.handle())
            }
            Self::CreateGroup { .. } => New(Kind::SecurityGroup),
            Self::Grant { group, .. }
            | Self::Redescribe { group, .. }
            | Self::Revoke { group, .. }
            | Self::RevokeEgress { group, .. } => Changed(group.handle()),
            Self::Launch(_) => New(Kind::Instance),
            Self::SetMetadataOptions { instance, .. } | Self::SetDnsOptions { instance, .. } => {
                Changed(instance.handle())
            }
            Self::AllocateHost { .. } => New(Kind::Host),
            Self::AssociateAddress { address, .. } => Changed(address.handle()),
            Self::SetInterfaceGroups { interface, .. } => Changed(interface.handle()),
        }
    }

    fn repeat(&self) -> Repeat {
        match self {
            Self::CreateVpc { .. } => Repeat::Duplicates(Copies::One),
            Self::AllocateAddress { .. } => Repeat::Duplicates(Copies::Several),
            Self::CreateGateway { kind, vpc, .. } => match (kind, vpc) {
                (GatewayKind::Internet, _) | (_, None) => Repeat::Duplicates(Copies::One),
                (GatewayKind::EgressOnly, Some(vpc)) => Repeat::token(format!("egress-only {vpc}")),
                (GatewayKind::Carrier, Some(vpc)) => Repeat::token(format!("carrier {vpc}")),
            },
            Self::CreateRouteTable { meant_for, .. } => {
                Repeat::token(format!("route-table {meant_for}"))
            }
            Self::CreateEndpoint { vpc, service, .. } => {
                Repeat::token(format!("endpoint {vpc} {service}"))
            }
            // One that is made again in service differs from the first in these, and must not be taken for its repeat.
            Self::CreateInterfaceEndpoint(new) => Repeat::token(format!(
                "interface-endpoint {} {} {}",
                new.group, new.service, new.private_dns
            )),
            Self::AllocateHost { identity, .. } => Repeat::token(format!("host {identity}")),
            Self::CreateNat(new) => Repeat::Token {
                seed: format!("nat {} {}", new.vpc, new.zone),
                replaces: new.replaces.as_ref().map(Id::to_string),
                known: KnownResource::IsAnother,
            },
            Self::Launch(launch) => Repeat::Token {
                seed: format!("instance {} {}", launch.vpc, launch.identity),
                replaces: None,
                known: KnownResource::IsWanted,
            },
            Self::Template(write) => write.repeat(),
            // A subnet's range and a group's name are unique in their VPC.
            Self::CreateSubnet(_)
            | Self::CreateGroup { .. }
            | Self::Tag { .. }
            | Self::Untag { .. }
            | Self::Delete(_)
            | Self::SetVpcAttributes { .. }
            | Self::AddIpv4Range { .. }
            | Self::SetSubnetAttributes { .. }
            | Self::AttachGateway { .. }
            | Self::DetachGateway { .. }
            | Self::AssociateRouteTable { .. }
            | Self::SetRoute { .. }
            | Self::RouteToEndpoint { .. }
            | Self::DeleteRoute { .. }
            | Self::ChangeEndpoint { .. }
            | Self::Grant { .. }
            | Self::Redescribe { .. }
            | Self::Revoke { .. }
            | Self::RevokeEgress { .. }
            | Self::SetMetadataOptions { .. }
            | Self::SetDnsOptions { .. }
            | Self::AssociateAddress { .. }
            | Self::SetInterfaceGroups { .. } => Repeat::Harmless,
        }
    }

    fn tags(&self) -> Option<&Tags> {
        match self {
            Self::CreateVpc { tags, .. }
            | Self::CreateSubnet(NewSubnet { tags, .. })
            | Self::CreateGateway { tags, .. }
            | Self::AllocateAddress { tags, .. }
            | Self::CreateNat(NewNat { tags, .. })
            | Self::CreateRouteTable { tags, .. }
            | Self::CreateEndpoint { tags, .. }
            | Self::CreateGroup { tags, .. }
            | Self::AllocateHost { tags, .. } => Some(tags),
            Self::Launch(launch) => Some(&launch.tags),
            Self::CreateInterfaceEndpoint(new) => Some(&new.tags),
            Self::Template(write) => write.tags(),
            Self::Tag { .. }
            | Self::Untag { .. }
            | Self::Delete(_)
            | Self::SetVpcAttributes { .. }
            | Self::AddIpv4Range { .. }
            | Self::SetSubnetAttributes { .. }
            | Self::AttachGateway { .. }
            | Self::DetachGateway { .. }
            | Self::AssociateRouteTable { .. }
            | Self::SetRoute { .. }
            | Self::RouteToEndpoint { .. }
            | Self::DeleteRoute { .. }
            | Self::ChangeEndpoint { .. }
            | Self::Grant { .. }
            | Self::Redescribe { .. }
            | Self::Revoke { .. }
            | Self::RevokeEgress { .. }
            | Self::SetMetadataOptions { .. }
            | Self::SetDnsOptions { .. }
            | Self::AssociateAddress { .. }
            | Self::SetInterfaceGroups { .. } => None,
        }
    }

    fn references(&mut self) -> Vec<Reference<'_>> {
        references::of(self)
    }

    fn describe(&self, before: &Inventory) -> Vec<Line> {
        describe::lines(self, before)
    }

    fn apply(&self, world: &mut Inventory, id: &RawId, receipt: &Receipt) {
        effect::apply(self, world, id, receipt);
    }
}
