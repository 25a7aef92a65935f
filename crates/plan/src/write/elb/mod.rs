//! The writes of Elastic Load Balancing's second API.

mod describe;
mod effect;

use std::collections::BTreeSet;

use super::references::with_all;
use super::{Receipt, Reference, Repeat, ServiceWrite, WriteTarget};
use crate::Line;
use crate::model::*;
use crate::value::{Id, RawId, Tags};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ElbWrite {
    Tag {
        on: Handle,
        tags: Tags,
    },
    Untag {
        on: Handle,
        keys: BTreeSet<String>,
    },

    CreateBalancer(NewBalancer),
    SetBalancerAttributes {
        balancer: Id<LoadBalancer>,
        attributes: Attributes,
    },
    SetSubnets {
        balancer: Id<LoadBalancer>,
        placements: Vec<Placement>,
    },
    SetGroups {
        balancer: Id<LoadBalancer>,
        groups: Vec<Id<SecurityGroup>>,
    },
    DeleteBalancer(Id<LoadBalancer>),

    CreateTargetGroup(NewTargetGroup),
    SetTargetGroupAttributes {
        group: Id<TargetGroup>,
        attributes: Attributes,
    },
    SetHealthCheck {
        group: Id<TargetGroup>,
        check: HealthCheck,
    },
    Register {
        group: Id<TargetGroup>,
        instance: Id<Instance>,
    },
    Deregister {
        group: Id<TargetGroup>,
        instance: Id<Instance>,
    },
    DeleteTargetGroup(Id<TargetGroup>),

    CreateListener(NewListener),
    RedirectListener {
        listener: Id<Listener>,
        target_group: Id<TargetGroup>,
    },
    DeleteListener(Id<Listener>),
}

/// Where a load balancer stands in one zone.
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
pub struct NewListener {
    pub balancer: Id<LoadBalancer>,
    pub port: u16,
    pub target_group: Id<TargetGroup>,
    pub tags: Tags,
}

impl ServiceWrite for ElbWrite {
    fn action(&self) -> &'static str {
        match self {
            Self::Tag { .. } => "elasticloadbalancing:AddTags",
            Self::Untag { .. } => "elasticloadbalancing:RemoveTags",
            Self::CreateBalancer(_) => "elasticloadbalancing:CreateLoadBalancer",
            Self::SetBalancerAttributes { .. } => {
                "elasticloadbalancing:ModifyLoadBalancerAttributes"
            }
            Self::SetSubnets { .. } => "elasticloadbalancing:SetSubnets",
            Self::SetGroups { .. } => "elasticloadbalancing:SetSecurityGroups",
            Self::DeleteBalancer(_) => "elasticloadbalancing:DeleteLoadBalancer",
            Self::CreateTargetGroup(_) => "elasticloadbalancing:CreateTargetGroup",
            Self::SetTargetGroupAttributes { .. } => {
                "elasticloadbalancing:ModifyTargetGroupAttributes"
            }
            Self::SetHealthCheck { .. } => "elasticloadbalancing:ModifyTargetGroup",
            Self::Register { .. } => "elasticloadbalancing:RegisterTargets",
            Self::Deregister { .. } => "elasticloadbalancing:DeregisterTargets",
            Self::DeleteTargetGroup(_) => "elasticloadbalancing:DeleteTargetGroup",
            Self::CreateListener(_) => "elasticloadbalancing:CreateListener",
            Self::RedirectListener { .. } => "elasticloadbalancing:ModifyListener",
            Self::DeleteListener(_) => "elasticloadbalancing:DeleteListener",
        }
    }

    fn target(&self) -> WriteTarget {
        use WriteTarget::{Changed, Configured, Deleted, New};
        match self {
            Self::Tag { on, .. } | Self::Untag { on, .. } => Changed(on.clone()),
            Self::CreateBalancer(_) => New(Kind::LoadBalancer),
            Self::SetBalancerAttributes { balancer, .. } => Configured(handle(balancer)),
            Self::SetSubnets { balancer, .. } | Self::SetGroups { balancer, .. } => {
                Changed(handle(balancer))
            }
            Self::DeleteBalancer(balancer) => Deleted(handle(balancer)),
            Self::CreateTargetGroup(_) => New(Kind::TargetGroup),
            Self::SetTargetGroupAttributes { group, .. } => Configured(group.handle()),
            Self::SetHealthCheck { group, .. }
            | Self::Register { group, .. }
            | Self::Deregister { group, .. } => Changed(group.handle()),
            Self::DeleteTargetGroup(group) => Deleted(group.handle()),
            Self::CreateListener(_) => New(Kind::Listener),
            Self::RedirectListener { listener, .. } => Changed(listener.handle()),
            Self::DeleteListener(listener) => Deleted(listener.handle()),
        }
    }

    fn repeat(&self) -> Repeat {
        match self {
            Self::CreateBalancer(_) | Self::CreateTargetGroup(_) => Repeat::ByName,
            // A load balancer has one listener for each port.
            Self::CreateListener(_)
            | Self::Tag { .. }
            | Self::Untag { .. }
            | Self::SetBalancerAttributes { .. }
            | Self::SetSubnets { .. }
            | Self::SetGroups { .. }
            | Self::DeleteBalancer(_)
            | Self::SetTargetGroupAttributes { .. }
            | Self::SetHealthCheck { .. }
            | Self::Register { .. }
            | Self::Deregister { .. }
            | Self::DeleteTargetGroup(_)
            | Self::RedirectListener { .. }
            | Self::DeleteListener(_) => Repeat::Harmless,
        }
    }

    fn tags(&self) -> Option<&Tags> {
        match self {
            Self::CreateBalancer(new) => Some(&new.tags),
            Self::CreateTargetGroup(new) => Some(&new.tags),
            Self::CreateListener(new) => Some(&new.tags),
            Self::Tag { .. }
            | Self::Untag { .. }
            | Self::SetBalancerAttributes { .. }
            | Self::SetSubnets { .. }
            | Self::SetGroups { .. }
            | Self::DeleteBalancer(_)
            | Self::SetTargetGroupAttributes { .. }
            | Self::SetHealthCheck { .. }
            | Self::Register { .. }
            | Self::Deregister { .. }
            | Self::DeleteTargetGroup(_)
            | Self::RedirectListener { .. }
            | Self::DeleteListener(_) => None,
        }
    }

    fn references(&mut self) -> Vec<Reference<'_>> {
        match self {
            Self::Tag { on, .. } | Self::Untag { on, .. } => vec![on.into()],
            Self::CreateBalancer(new) => {
                let network = with_placements((&mut new.vpc).into(), &mut new.placements);
                with_all(network, &mut new.groups)
            }
            Self::SetBalancerAttributes { balancer, .. } | Self::DeleteBalancer(balancer) => {
                vec![reference(balancer)]
            }
            Self::SetSubnets {
                balancer,
                placements,
            } => with_placements(reference(balancer), placements),
            Self::SetGroups { balancer, groups } => with_all([reference(balancer)], groups),
            Self::CreateTargetGroup(new) => vec![(&mut new.vpc).into()],
            Self::SetTargetGroupAttributes { group, .. }
            | Self::SetHealthCheck { group, .. }
            | Self::DeleteTargetGroup(group) => vec![group.into()],
            Self::Register { group, instance } | Self::Deregister { group, instance } => {
                // A group that exists may be anyone's, and is proved as the write's target.
                let new_group = group.known().is_none().then_some(group);
                with_all([instance.into()], new_group)
            }
            Self::CreateListener(new) => {
                vec![reference(&mut new.balancer), (&mut new.target_group).into()]
            }
            Self::RedirectListener {
                listener,
                target_group,
            } => {
                vec![listener.into(), target_group.into()]
            }
            Self::DeleteListener(listener) => vec![listener.into()],
        }
    }

    fn describe(&self, before: &Inventory) -> Vec<Line> {
        describe::lines(self, before)
    }

    fn apply(&self, world: &mut Inventory, id: &RawId, receipt: &Receipt) {
        effect::apply(self, world, id, receipt);
    }
}

fn handle(balancer: &Id<LoadBalancer>) -> Handle {
    Handle::new(Kind::LoadBalancer, balancer)
}

fn reference(balancer: &mut Id<LoadBalancer>) -> Reference<'_> {
    Reference::Id(Kind::LoadBalancer, &mut balancer.raw)
}

fn with_placements<'a>(
    first: Reference<'a>,
    placements: &'a mut [Placement],
) -> Vec<Reference<'a>> {
    let mut references = vec![first];
    for Placement { subnet, address } in placements {
        references.extend(with_all([subnet.into()], address));
    }
    references
}
