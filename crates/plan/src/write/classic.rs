//! The writes of classic Elastic Load Balancing.

use std::collections::{BTreeMap, BTreeSet};

use super::describe::{self, labels};
use super::references::with_all;
use super::{Placement, Receipt, Reference, Repeat, ServiceWrite, WriteTarget};
use crate::Line;
use crate::model::balancer_attribute::{CROSS_ZONE, IDLE_TIMEOUT};
use crate::model::*;
use crate::value::{Id, RawId, Tags};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ClassicWrite {
    CreateBalancer(NewClassicBalancer),
    Tag {
        balancer: Id<LoadBalancer>,
        tags: Tags,
    },
    Untag {
        balancer: Id<LoadBalancer>,
        keys: BTreeSet<String>,
    },
    SetAttributes {
        balancer: Id<LoadBalancer>,
        attributes: Attributes,
    },
    SetGroups {
        balancer: Id<LoadBalancer>,
        groups: Vec<Id<SecurityGroup>>,
    },
    SetHealthCheck {
        balancer: Id<LoadBalancer>,
        check: HealthCheck,
    },
    JoinSubnets {
        balancer: Id<LoadBalancer>,
        subnets: Vec<Id<Subnet>>,
    },
    LeaveSubnets {
        balancer: Id<LoadBalancer>,
        subnets: Vec<Id<Subnet>>,
    },
    AddListener {
        balancer: Id<LoadBalancer>,
        /// Its own and the instances'.
        ports: (u16, u16),
    },
    Register {
        balancer: Id<LoadBalancer>,
        instance: Id<Instance>,
    },
    Deregister {
        balancer: Id<LoadBalancer>,
        instance: Id<Instance>,
    },
    DeleteBalancer(Id<LoadBalancer>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NewClassicBalancer {
    pub name: String,
    pub vpc: Id<Vpc>,
    pub internal: bool,
    pub subnets: Vec<Id<Subnet>>,
    pub groups: Vec<Id<SecurityGroup>>,
    /// Of the listener that it is created with: its own and the instances'.
    pub ports: (u16, u16),
    pub tags: Tags,
}

impl ServiceWrite for ClassicWrite {
    fn action(&self) -> &'static str {
        match self {
            Self::CreateBalancer(_) => "elasticloadbalancing:CreateLoadBalancer",
            Self::Tag { .. } => "elasticloadbalancing:AddTags",
            Self::Untag { .. } => "elasticloadbalancing:RemoveTags",
            Self::SetAttributes { .. } => "elasticloadbalancing:ModifyLoadBalancerAttributes",
            Self::SetGroups { .. } => "elasticloadbalancing:ApplySecurityGroupsToLoadBalancer",
            Self::SetHealthCheck { .. } => "elasticloadbalancing:ConfigureHealthCheck",
            Self::JoinSubnets { .. } => "elasticloadbalancing:AttachLoadBalancerToSubnets",
            Self::LeaveSubnets { .. } => "elasticloadbalancing:DetachLoadBalancerFromSubnets",
            Self::AddListener { .. } => "elasticloadbalancing:CreateLoadBalancerListeners",
            Self::Register { .. } => "elasticloadbalancing:RegisterInstancesWithLoadBalancer",
            Self::Deregister { .. } => "elasticloadbalancing:DeregisterInstancesFromLoadBalancer",
            Self::DeleteBalancer(_) => "elasticloadbalancing:DeleteLoadBalancer",
        }
    }

    fn target(&self) -> WriteTarget {
        match self {
            Self::CreateBalancer(_) => WriteTarget::New(Kind::ClassicBalancer),
            Self::Tag { balancer, .. }
            | Self::Untag { balancer, .. }
            | Self::SetGroups { balancer, .. }
            | Self::SetHealthCheck { balancer, .. }
            | Self::JoinSubnets { balancer, .. }
            | Self::LeaveSubnets { balancer, .. }
            | Self::AddListener { balancer, .. }
            | Self::Register { balancer, .. }
            | Self::Deregister { balancer, .. } => WriteTarget::Changed(handle(balancer)),
            Self::SetAttributes { balancer, .. } => WriteTarget::Configured(handle(balancer)),
            Self::DeleteBalancer(balancer) => WriteTarget::Deleted(handle(balancer)),
        }
    }

    fn repeat(&self) -> Repeat {
        match self {
            Self::CreateBalancer(_) => Repeat::ByName,
            Self::Tag { .. }
            | Self::Untag { .. }
            | Self::SetAttributes { .. }
            | Self::SetGroups { .. }
            | Self::SetHealthCheck { .. }
            | Self::JoinSubnets { .. }
            | Self::LeaveSubnets { .. }
            | Self::AddListener { .. }
            | Self::Register { .. }
            | Self::Deregister { .. }
            | Self::DeleteBalancer(_) => Repeat::Harmless,
        }
    }

    fn tags(&self) -> Option<&Tags> {
        match self {
            Self::CreateBalancer(new) => Some(&new.tags),
            Self::Tag { .. }
            | Self::Untag { .. }
            | Self::SetAttributes { .. }
            | Self::SetGroups { .. }
            | Self::SetHealthCheck { .. }
            | Self::JoinSubnets { .. }
            | Self::LeaveSubnets { .. }
            | Self::AddListener { .. }
            | Self::Register { .. }
            | Self::Deregister { .. }
            | Self::DeleteBalancer(_) => None,
        }
    }

    fn references(&mut self) -> Vec<Reference<'_>> {
        match self {
            Self::CreateBalancer(new) => {
                let network = with_all([(&mut new.vpc).into()], &mut new.subnets);
                with_all(network, &mut new.groups)
            }
            Self::Tag { balancer, .. }
            | Self::Untag { balancer, .. }
            | Self::SetAttributes { balancer, .. }
            | Self::SetHealthCheck { balancer, .. }
            | Self::AddListener { balancer, .. }
            | Self::DeleteBalancer(balancer) => vec![reference(balancer)],
            Self::SetGroups { balancer, groups } => with_all([reference(balancer)], groups),
            Self::JoinSubnets { balancer, subnets } | Self::LeaveSubnets { balancer, subnets } => {
                with_all([reference(balancer)], subnets)
            }
            Self::Register { instance, .. } | Self::Deregister { instance, .. } => {
                vec![instance.into()]
            }
        }
    }

    fn describe(&self, before: &Inventory) -> Vec<Line> {
        match self {
            Self::CreateBalancer(new) => {
                let lines = [
                    Line::add(format!(
                        "{}, {}",
                        BalancerKind::Classic,
                        scheme_name(new.internal)
                    )),
                    Line::add(format!("subnets = {}", labels(before, &new.subnets))),
                    Line::add(format!("groups = {}", labels(before, &new.groups))),
                    describe_listener(new.ports),
                ];
                describe::tagged(lines, &new.tags)
            }
            Self::Tag { balancer, tags } => describe::tags_set(before, &handle(balancer), tags),
            Self::Untag { balancer, keys } => {
                describe::tags_removed(before, &handle(balancer), keys)
            }
            Self::SetAttributes {
                balancer,
                attributes,
            } => describe::attributes_set(before, &handle(balancer), attributes),
            Self::SetGroups { balancer, groups } => {
                describe::balancer_groups_set(before, balancer, groups)
            }
            Self::SetHealthCheck { balancer, check } => {
                let balancer = before.balancers.get(balancer);
                let old = balancer.and_then(|balancer| balancer.classic_check.as_ref());
                vec![Line::set("health check", old, check)]
            }
            Self::JoinSubnets { subnets, .. } => {
                vec![Line::add(format!("subnets {}", labels(before, subnets)))]
            }
            Self::LeaveSubnets { subnets, .. } => {
                vec![Line::remove(format!("subnets {}", labels(before, subnets)))]
            }
            Self::AddListener { ports, .. } => vec![describe_listener(*ports)],
            Self::Register { instance, .. } => describe::registered(before, instance),
            Self::Deregister { instance, .. } => describe::deregistered(before, instance),
            Self::DeleteBalancer(_) => Vec::new(),
        }
    }

    fn apply(&self, world: &mut Inventory, id: &RawId, receipt: &Receipt) {
        match self {
            Self::CreateBalancer(new) => create(world, new.clone(), &id.typed(), receipt),
            Self::Tag { balancer, tags } => world.set_tags(&handle(balancer), tags),
            Self::Untag { balancer, keys } => world.remove_tags(&handle(balancer), keys),
            Self::SetAttributes {
                balancer,
                attributes,
            } => {
                world.set_attributes(&handle(balancer), attributes);
            }
            Self::SetGroups { balancer, groups } => world.set_balancer_groups(balancer, groups),
            Self::SetHealthCheck { balancer, check } => {
                world.balancers.update(balancer, |balancer| {
                    balancer.classic_check = Some(check.clone());
                });
            }
            Self::JoinSubnets { balancer, subnets } => join(world, balancer, subnets),
            Self::LeaveSubnets { balancer, subnets } => {
                change_subnets(world, balancer, |current| {
                    current.retain(|subnet| !subnets.contains(subnet));
                });
            }
            Self::AddListener { balancer, ports } => {
                world.balancers.update(balancer, |balancer| {
                    balancer.classic_ports.insert(ports.0, ports.1);
                });
            }
            Self::Register { balancer, instance } => {
                world.register(Registry::Classic(balancer.clone()), instance);
            }
            // Without draining.
            Self::Deregister { balancer, instance } => {
                let target = Target::id_of(&Registry::Classic(balancer.clone()), instance);
                world.remove(&target.handle());
            }
            Self::DeleteBalancer(balancer) => {
                world.remove_registry(&Registry::Classic(balancer.clone()))
            }
        }
    }
}

fn handle(balancer: &Id<LoadBalancer>) -> Handle {
    Handle::new(Kind::ClassicBalancer, balancer)
}

fn reference(balancer: &mut Id<LoadBalancer>) -> Reference<'_> {
    Reference::Id(Kind::ClassicBalancer, &mut balancer.raw)
}

fn describe_listener((port, instance_port): (u16, u16)) -> Line {
    Line::add(format!("TCP {port} to port {instance_port}"))
}

fn create(
    world: &mut Inventory,
    new: NewClassicBalancer,
    id: &Id<LoadBalancer>,
    receipt: &Receipt,
) {
    world.set_default_attributes(handle(id), &[(CROSS_ZONE, "false"), (IDLE_TIMEOUT, "60")]);
    world.balancers.add(LoadBalancer {
        id: id.clone(),
        tags: new.tags,
        vpc: new.vpc,
        name: new.name,
        kind: BalancerKind::Classic,
        internal: new.internal,
        dualstack: false,
        phase: Phase::Ready,
        failure: None,
        dns_name: receipt.dns_name.clone().unwrap_or_default(),
        dns_zone: None,
        subnets: BTreeSet::new(),
        zones: BTreeSet::new(),
        addresses: BTreeMap::new(),
        groups: new.groups.into_iter().collect(),
        classic_ports: [new.ports].into(),
        classic_check: None,
    });
    join(world, id, &new.subnets);
}

fn join(world: &mut Inventory, balancer: &Id<LoadBalancer>, subnets: &[Id<Subnet>]) {
    change_subnets(world, balancer, |current| {
        current.extend(subnets.iter().cloned());
    });
}

fn change_subnets(
    world: &mut Inventory,
    id: &Id<LoadBalancer>,
    change: impl FnOnce(&mut BTreeSet<Id<Subnet>>),
) {
    let Some(balancer) = world.balancers.get(id) else {
        return;
    };
    let mut subnets = balancer.subnets.clone();
    change(&mut subnets);
    let placements: Vec<_> = subnets
        .into_iter()
        .map(|subnet| Placement {
            subnet,
            address: None,
        })
        .collect();
    world.place_balancer(id, &placements);
}
