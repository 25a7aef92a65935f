//! The deletions of EC2, each with its action and effect.

use super::Ec2Write;
use crate::model::*;
use crate::value::Id;
use crate::write::{Reference, Write};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ec2Deletion {
    Vpc(Id<Vpc>),
    Subnet(Id<Subnet>),
    Gateway(GatewayKind, Id<Gateway>),
    Address(Id<Address>),
    NatGateway(Id<NatGateway>),
    RouteTable(Id<RouteTable>),
    Endpoint(Id<Endpoint>),
    SecurityGroup(Id<SecurityGroup>),
    Instance(Id<Instance>),
    Host(Id<Host>),
    LaunchTemplate(Id<LaunchTemplate>),
}

impl From<Ec2Deletion> for Write {
    fn from(deletion: Ec2Deletion) -> Self {
        Self::Ec2(Ec2Write::Delete(deletion))
    }
}

impl Ec2Deletion {
    pub(super) fn action(&self) -> &'static str {
        match self {
            Self::Vpc(_) => "ec2:DeleteVpc",
            Self::Subnet(_) => "ec2:DeleteSubnet",
            Self::Gateway(GatewayKind::Internet, _) => "ec2:DeleteInternetGateway",
            Self::Gateway(GatewayKind::EgressOnly, _) => "ec2:DeleteEgressOnlyInternetGateway",
            Self::Gateway(GatewayKind::Carrier, _) => "ec2:DeleteCarrierGateway",
            Self::Address(_) => "ec2:ReleaseAddress",
            Self::NatGateway(_) => "ec2:DeleteNatGateway",
            Self::RouteTable(_) => "ec2:DeleteRouteTable",
            Self::Endpoint(_) => "ec2:DeleteVpcEndpoints",
            Self::SecurityGroup(_) => "ec2:DeleteSecurityGroup",
            Self::Instance(_) => "ec2:TerminateInstances",
            Self::Host(_) => "ec2:ReleaseHosts",
            Self::LaunchTemplate(_) => "ec2:DeleteLaunchTemplate",
        }
    }

    pub fn handle(&self) -> Handle {
        match self {
            Self::Vpc(id) => id.handle(),
            Self::Subnet(id) => id.handle(),
            Self::Gateway(kind, id) => Handle::new((*kind).into(), id),
            Self::Address(id) => id.handle(),
            Self::NatGateway(id) => id.handle(),
            Self::RouteTable(id) => id.handle(),
            Self::Endpoint(id) => id.handle(),
            Self::SecurityGroup(id) => id.handle(),
            Self::Instance(id) => id.handle(),
            Self::Host(id) => id.handle(),
            Self::LaunchTemplate(id) => id.handle(),
        }
    }

    pub(super) fn reference(&mut self) -> Reference<'_> {
        match self {
            Self::Vpc(id) => id.into(),
            Self::Subnet(id) => id.into(),
            Self::Gateway(kind, id) => Reference::Id((*kind).into(), &mut id.raw),
            Self::Address(id) => id.into(),
            Self::NatGateway(id) => id.into(),
            Self::RouteTable(id) => id.into(),
            Self::Endpoint(id) => id.into(),
            Self::SecurityGroup(id) => id.into(),
            Self::Instance(id) => id.into(),
            Self::Host(id) => id.into(),
            Self::LaunchTemplate(id) => id.into(),
        }
    }

    pub(super) fn apply(&self, world: &mut Inventory) {
        let handle = self.handle();
        if world.find(&handle).is_none() {
            return;
        }
        match self {
            // Its default group and its main route table go with it.
            Self::Vpc(vpc) => {
                world.remove(&handle);
                world.groups.retain(|group| group.vpc != *vpc);
                world.route_tables.retain(|table| table.vpc != *vpc);
            }
            Self::Subnet(subnet) => {
                world.remove(&handle);
                let serves_it = |table: &RouteTable| table.subnets.contains(subnet);
                world.route_tables.update_where(serves_it, |table| {
                    table.subnets.remove(subnet);
                });
            }
            Self::NatGateway(nat) => {
                world
                    .nat_gateways
                    .update(nat, |nat| start_deleting(&mut nat.phase));
            }
            Self::Endpoint(endpoint) => {
                // One that has failed is there until it is deleted.
                world.endpoints.update(endpoint, |endpoint| {
                    if endpoint.phase != Phase::Deleted {
                        endpoint.phase = Phase::Deleting;
                    }
                });
            }
            Self::Instance(instance) => world.instances.update(instance, |instance| {
                if !instance.state.is_ending() {
                    instance.state = InstanceState::ShuttingDown;
                }
            }),
            Self::Gateway(..)
            | Self::Address(_)
            | Self::RouteTable(_)
            | Self::SecurityGroup(_)
            | Self::Host(_)
            | Self::LaunchTemplate(_) => world.remove(&handle),
        }
    }
}

fn start_deleting(phase: &mut Phase) {
    if phase.is_live() {
        *phase = Phase::Deleting;
    }
}
