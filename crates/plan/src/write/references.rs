//! The IDs and ranges that a step mentions. The planner derives a step's place in the order from them, and the engine
//! fills in those that were pending.

use super::{Launch, Milestone, NewBalancer, NewNat, Placement, Write};
use crate::Operation;
use crate::model::RouteTarget;
use crate::value::{Cidr, Id, RawId, Rule, Source};

pub enum Reference<'a> {
    Id(&'a mut RawId),
    Range(&'a mut Cidr),
}

impl<'a, T> From<&'a mut Id<T>> for Reference<'a> {
    fn from(id: &'a mut Id<T>) -> Self {
        Self::Id(&mut id.raw)
    }
}

impl<'a> From<&'a mut Rule> for Option<Reference<'a>> {
    fn from(rule: &'a mut Rule) -> Self {
        match &mut rule.source {
            Source::Cidr(cidr) => Some(Reference::Range(cidr)),
            Source::Group(group) => Some(group.into()),
            Source::PrefixList(_) => None,
        }
    }
}

impl Operation {
    pub fn references(&mut self) -> Vec<Reference<'_>> {
        match self {
            Self::Write(write) => of_write(write),
            Self::Await(Milestone::SoleVpc { vpc, .. } | Milestone::Ipv6Assigned(vpc)) => {
                vec![vpc.into()]
            }
            Self::Await(Milestone::Drained { instance, .. }) => vec![instance.into()],
            Self::Await(Milestone::Ready(handle) | Milestone::Gone(handle)) => {
                vec![Reference::Id(&mut handle.id)]
            }
        }
    }
}

fn of_write(write: &mut Write) -> Vec<Reference<'_>> {
    match write {
        Write::CreateVpc { .. }
        | Write::AllocateAddress { .. }
        | Write::AllocateHost { .. }
        | Write::CreateBucket(_)
        | Write::Store { .. } => Vec::new(),
        Write::Register { instance, .. } | Write::Deregister { instance, .. } => {
            vec![instance.into()]
        }
        Write::Launch(launch) => {
            let Launch {
                vpc,
                subnet,
                groups,
                host,
                ..
            } = launch.as_mut();
            groups
                .iter_mut()
                .map(Into::into)
                .chain(host.iter_mut().map(Into::into))
                .chain([vpc.into(), subnet.into()])
                .collect()
        }
        Write::AssociateAddress { address, instance } => vec![address.into(), instance.into()],
        Write::SetInterfaceGroups { groups, .. } => groups.iter_mut().map(Into::into).collect(),
        Write::CreateEndpoint { vpc, .. } => vec![vpc.into()],
        Write::RouteToEndpoint { endpoint, tables } => tables
            .iter_mut()
            .map(Into::into)
            .chain([endpoint.into()])
            .collect(),
        Write::Tag { on, .. }
        | Write::Untag { on, .. }
        | Write::SetAttributes { on, .. }
        | Write::SetHealthCheck { on, .. }
        | Write::Delete(on) => vec![Reference::Id(&mut on.id)],
        Write::AddIpv4Range { vpc, .. } | Write::CreateGroup { vpc, .. } => {
            vec![vpc.into()]
        }
        Write::CreateSubnet {
            vpc, cidr, ipv6, ..
        } => cidr
            .iter_mut()
            .chain(ipv6)
            .map(Reference::Range)
            .chain([vpc.into()])
            .collect(),
        Write::CreateGateway { vpc, .. } => vpc.iter_mut().map(Into::into).collect(),
        Write::AttachGateway { gateway, vpc } | Write::DetachGateway { gateway, vpc } => {
            vec![gateway.into(), vpc.into()]
        }
        Write::CreateNat(NewNat {
            vpc,
            subnet,
            address,
            ..
        }) => vec![vpc.into(), subnet.into(), address.into()],
        Write::CreateRouteTable { vpc, meant_for, .. } => vec![vpc.into(), meant_for.into()],
        Write::AssociateRouteTable { table, subnet } => vec![table.into(), subnet.into()],
        Write::SetRoute { table, target, .. } => match target {
            RouteTarget::Gateway(_, gateway) => vec![table.into(), gateway.into()],
            RouteTarget::Nat(nat) => vec![table.into(), nat.into()],
            RouteTarget::Other(_) => vec![table.into()],
        },
        Write::Grant { group, rules } | Write::Redescribe { group, rules } => rules
            .iter_mut()
            .filter_map(|(rule, _)| rule.into())
            .chain([group.into()])
            .collect(),
        Write::Revoke { group, rules } | Write::RevokeEgress { group, rules } => rules
            .iter_mut()
            .filter_map(Into::into)
            .chain([group.into()])
            .collect(),
        Write::CreateBalancer(NewBalancer {
            vpc,
            placements,
            groups,
            ..
        }) => of_placements(placements)
            .chain(groups.iter_mut().map(Into::into))
            .chain([vpc.into()])
            .collect(),
        Write::SetBalancerSubnets {
            balancer,
            placements,
        } => of_placements(placements).chain([balancer.into()]).collect(),
        Write::JoinSubnets { balancer, subnets } | Write::LeaveSubnets { balancer, subnets } => {
            subnets
                .iter_mut()
                .map(Into::into)
                .chain([balancer.into()])
                .collect()
        }
        Write::AddClassicListener { balancer, .. } => vec![balancer.into()],
        Write::SetBalancerGroups { on, groups } => groups
            .iter_mut()
            .map(Into::into)
            .chain([Reference::Id(&mut on.id)])
            .collect(),
        Write::CreateTargetGroup(new) => vec![(&mut new.vpc).into()],
        Write::CreateListener {
            balancer,
            target_group,
            ..
        } => vec![balancer.into(), target_group.into()],
        Write::RedirectListener {
            listener,
            target_group,
        } => vec![listener.into(), target_group.into()],
    }
}

fn of_placements(placements: &mut [Placement]) -> impl Iterator<Item = Reference<'_>> {
    placements
        .iter_mut()
        .flat_map(|Placement { subnet, address }| {
            address.iter_mut().map(Into::into).chain([subnet.into()])
        })
}
