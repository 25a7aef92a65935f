//! The IDs and ranges that each write mentions.

use super::{Ec2Write, Launch, NewNat, NewSubnet};
use crate::model::{Kind, RouteTarget, SecurityGroup};
use crate::value::{Id, Rule, Source};
use crate::write::references::with_all;
use crate::write::{Reference, ServiceWrite};

pub(super) fn of(write: &mut Ec2Write) -> Vec<Reference<'_>> {
    match write {
        Ec2Write::CreateVpc { .. }
        | Ec2Write::AllocateAddress { .. }
        | Ec2Write::AllocateHost { .. } => Vec::new(),
        Ec2Write::Tag { on, .. } | Ec2Write::Untag { on, .. } => vec![on.into()],
        Ec2Write::Delete(deletion) => vec![deletion.reference()],
        Ec2Write::Template(write) => write.references(),
        Ec2Write::SetVpcAttributes { vpc, .. }
        | Ec2Write::AddIpv4Range { vpc, .. }
        | Ec2Write::CreateEndpoint { vpc, .. }
        | Ec2Write::CreateGroup { vpc, .. } => vec![vpc.into()],
        Ec2Write::CreateSubnet(NewSubnet {
            vpc, cidr, ipv6, ..
        }) => {
            let ranges = cidr.iter_mut().chain(ipv6).map(Reference::Range);
            with_all(ranges, [vpc])
        }
        Ec2Write::SetSubnetAttributes { subnet, .. } => vec![subnet.into()],
        Ec2Write::CreateGateway { vpc, .. } => with_all([], vpc),
        Ec2Write::AttachGateway { gateway, vpc } | Ec2Write::DetachGateway { gateway, vpc } => {
            vec![
                Reference::Id(Kind::InternetGateway, &mut gateway.raw),
                vpc.into(),
            ]
        }
        Ec2Write::CreateNat(NewNat {
            vpc,
            subnet,
            address,
            ..
        }) => {
            vec![vpc.into(), subnet.into(), address.into()]
        }
        Ec2Write::CreateRouteTable { vpc, meant_for, .. } => vec![vpc.into(), meant_for.into()],
        Ec2Write::AssociateRouteTable { table, subnet } => vec![table.into(), subnet.into()],
        Ec2Write::SetRoute { table, target, .. } => match target {
            RouteTarget::Gateway(kind, gateway) => {
                vec![
                    table.into(),
                    Reference::Id((*kind).into(), &mut gateway.raw),
                ]
            }
            RouteTarget::Nat(nat) => vec![table.into(), nat.into()],
            RouteTarget::Other(_) => vec![table.into()],
        },
        Ec2Write::DeleteRoute { table, .. } => vec![table.into()],
        Ec2Write::CreateInterfaceEndpoint(new) => with_all(
            [(&mut new.vpc).into(), (&mut new.group).into()],
            &mut new.subnets,
        ),
        Ec2Write::ChangeEndpoint { endpoint, change } => with_all(
            with_all([endpoint.into()], &mut change.joined),
            &mut change.added_group,
        ),
        Ec2Write::RouteToEndpoint { endpoint, tables } => with_all([endpoint.into()], tables),
        Ec2Write::Grant { group, rules } | Ec2Write::Redescribe { group, rules } => {
            with_sources(group, rules.iter_mut().map(|(rule, _)| rule))
        }
        Ec2Write::Revoke { group, rules } | Ec2Write::RevokeEgress { group, rules } => {
            with_sources(group, rules)
        }
        Ec2Write::Launch(launch) => {
            let Launch {
                vpc,
                subnet,
                groups,
                host,
                ..
            } = launch.as_mut();
            let place = with_all([vpc.into(), subnet.into()], host);
            with_all(place, groups)
        }
        Ec2Write::SetMetadataOptions { instance, .. }
        | Ec2Write::SetDnsOptions { instance, .. } => {
            vec![instance.into()]
        }
        Ec2Write::AssociateAddress { address, instance } => vec![address.into(), instance.into()],
        Ec2Write::SetInterfaceGroups { groups, .. } => with_all([], groups),
    }
}

fn with_sources<'a>(
    group: &'a mut Id<SecurityGroup>,
    rules: impl IntoIterator<Item = &'a mut Rule>,
) -> Vec<Reference<'a>> {
    let mut references = vec![group.into()];
    for rule in rules {
        match &mut rule.source {
            Source::Cidr(cidr) => references.push(Reference::Range(cidr)),
            Source::Group(source) => references.push(source.into()),
            Source::PrefixList(_) => {}
        }
    }
    references
}
