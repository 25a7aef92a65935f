//! Writes that AWS refuses, with errors that read as final, because an earlier one has yet to take full effect.

use slackwater_engine::Error;
use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Id};
use slackwater_plan::write::{Ec2Deletion, Ec2Write, ElbWrite, NewSubnet, Write};

use super::state::State;

/// Something that takes [`super::Habits::propagation`].
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Process {
    Association(Id<Vpc>, Cidr),
    Attachment(Id<Gateway>),
    /// A NAT gateway lets go of its address.
    Release(Id<Address>),
}

impl State {
    pub(super) fn begin(&mut self, process: Process) {
        self.processes.insert(process, self.now);
    }

    pub(super) fn check_propagated(&self, write: &Write) -> Result<(), Error> {
        let (code, message) = match write {
            Write::Ec2(Ec2Write::CreateSubnet(new)) if self.is_range_associating(new) => {
                ("InvalidSubnet.Range", "The CIDR is invalid.")
            }
            Write::Ec2(Ec2Write::SetSubnetAttributes { subnet, attributes })
                if attributes.contains_key(attribute::IPV6_ON_CREATION)
                    && self.is_young(&subnet.handle()) =>
            {
                let message = "The subnet has no IPv6 CIDR block associated.";
                ("InvalidParameterValue", message)
            }
            Write::Ec2(Ec2Write::SetRoute {
                target: RouteTarget::Gateway(_, gateway),
                ..
            }) if self.is_under_way(&Process::Attachment(gateway.clone())) => {
                let message = "route table and network gateway belong to different networks";
                ("InvalidParameterValue", message)
            }
            Write::Ec2(Ec2Write::Delete(Ec2Deletion::Address(address)))
                if self.is_held_by_nat(address) =>
            {
                let message = "You do not have permission to access the specified resource.";
                ("AuthFailure", message)
            }
            Write::Elb(ElbWrite::CreateTargetGroup(new)) if self.is_young(&new.vpc.handle()) => {
                ("ValidationError", "The VPC ID 'vpc-1' is not found")
            }
            _ => return Ok(()),
        };
        Err(Error::aws(write.service(), code, message))
    }

    fn is_under_way(&self, process: &Process) -> bool {
        let began = self.processes.get(process);
        began.is_some_and(|began| *began + self.habits.propagation > self.now)
    }

    fn is_young(&self, resource: &Handle) -> bool {
        let born = self.born.get(resource);
        !self.habits.propagation.is_zero()
            && born.is_some_and(|born| *born + self.habits.propagation > self.now)
    }

    fn is_range_associating(&self, new: &NewSubnet) -> bool {
        let vpc = self.truth.vpcs.get(&new.vpc);
        let mut secondary = vpc.into_iter().flat_map(|vpc| &vpc.secondary_cidrs);
        let holds_it_too_soon = |range: &Cidr| {
            new.cidr.is_some_and(|cidr| range.contains(&cidr))
                && self.is_under_way(&Process::Association(new.vpc.clone(), *range))
        };
        secondary.any(holds_it_too_soon) || new.ipv6.is_some() && self.is_young(&new.vpc.handle())
    }

    fn is_held_by_nat(&self, address: &Id<Address>) -> bool {
        let mut nats = self.truth.nat_gateways.iter();
        nats.any(|nat| nat.address.as_ref() == Some(address) && super::checks::holds_resources(nat))
            || self.is_under_way(&Process::Release(address.clone()))
    }
}
