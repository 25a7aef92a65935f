//! What AWS answers to a write: new IDs, or what it made before for the same token or name.

use std::net::Ipv4Addr;

use slackwater_engine::Error;
use slackwater_plan::fingerprint;
use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Id, RawId};
use slackwater_plan::write::{
    ClassicWrite, DnsWrite, Ec2Write, ElbWrite, NewNat, RangeSource, Receipt, TemplateWrite, Write,
    WriteTarget,
};

use super::state::State;

/// A resource that has the name or the port which a create asks for.
struct Namesake<'a> {
    id: &'a RawId,
    dns_name: Option<&'a String>,
    is_identical: bool,
    /// The error if it is not identical.
    code: &'static str,
}

impl State {
    /// The answer to a write that AWS takes for the repetition of an earlier one. Such a write has no effect.
    pub(super) fn answer_repetition(
        &self,
        write: &Write,
        token: Option<&str>,
    ) -> Result<Option<Receipt>, Error> {
        if let Some(token) = token
            && let Some((first_parameters, receipt)) = self.tokens.get(token)
        {
            if *first_parameters != self.parameters(write) {
                let code = "IdempotentParameterMismatch";
                let message = "The token was used with other parameters.";
                return Err(Error::aws(write.service(), code, message));
            }
            if receipt.version.is_some() {
                return Ok(Some(receipt.clone()));
            }
            if let Some(id) = &receipt.id {
                let dead = is_dead(&self.truth, write, id);
                return Ok(Some(Receipt {
                    dead,
                    ..receipt.clone()
                }));
            }
        }
        // Elastic Load Balancing answers an identical create with what the first made.
        match namesake(&self.truth, write) {
            Some(first) if first.is_identical => Ok(Some(Receipt {
                id: Some(first.id.clone()),
                dns_name: first.dns_name.cloned(),
                ..Receipt::default()
            })),
            Some(first) => Err(Error::aws(write.service(), first.code, "It exists.")),
            None => Ok(None),
        }
    }

    pub(super) fn remember_token(&mut self, token: &str, write: &Write, receipt: &Receipt) {
        let first_use = (self.parameters(write), receipt.clone());
        self.tokens.insert(token.to_owned(), first_use);
    }

    pub(super) fn new_receipt(&mut self, write: &Write) -> Receipt {
        let mut receipt = self.receipt_of_version(write);
        let WriteTarget::New(kind) = write.target() else {
            return receipt;
        };
        receipt.id = Some(self.new_id(kind));
        match write {
            Write::Elb(ElbWrite::CreateBalancer(new)) => {
                receipt.dns_name = Some(self.new_dns_name(&new.name));
            }
            Write::ClassicElb(ClassicWrite::CreateBalancer(new)) => {
                receipt.id = Some(new.name.as_str().into());
                self.note_maker(Handle::named(kind, &new.name));
                receipt.dns_name = Some(self.new_dns_name(&new.name));
            }
            Write::Route53(DnsWrite::Associate { zone, vpc }) => {
                let id = ZoneAssociation::id_of(zone, vpc);
                self.note_maker(id.handle());
                receipt.id = Some(id.raw);
            }
            Write::AutoScaling(start) => {
                let name = self.rng.u32(..).to_string();
                receipt.id = Some(ScalingGroup::part_id::<Refresh>(start.group(), &name).raw);
            }
            Write::Ec2(Ec2Write::AllocateAddress { .. }) => {
                let ip = Ipv4Addr::from_bits(self.rng.u32(3 << 24..4 << 24));
                receipt.range = Some(Cidr::host(ip.into()));
            }
            Write::Ec2(Ec2Write::CreateVpc {
                ipv4: RangeSource::Ipam { length, .. },
                ..
            }) => {
                receipt.range = format!("10.128.0.0/{length}").parse().ok();
            }
            _ => {}
        }
        receipt
    }

    pub(super) fn new_id(&mut self, kind: Kind) -> RawId {
        let prefix = match kind {
            Kind::Vpc => "vpc",
            Kind::SecurityGroup => "sg",
            Kind::Instance => "i",
            Kind::LoadBalancer => "arn:loadbalancer",
            other => &other.noun().replace(' ', "").to_lowercase(),
        };
        let number = self.rng.u64(..1 << 40);
        let id: RawId = format!("{prefix}-{number:010x}").as_str().into();
        self.note_maker(Handle {
            kind,
            id: id.clone(),
        });
        id
    }

    fn new_dns_name(&mut self, balancer: &str) -> String {
        let number = self.rng.u32(..);
        format!("{balancer}-{number}.elb.us-east-2.amazonaws.com")
    }

    /// What AWS compares when a token comes again.
    fn parameters(&self, write: &Write) -> u64 {
        match write {
            Write::Ec2(Ec2Write::CreateNat(new)) => fingerprint(&NewNat {
                replaces: None,
                ..new.clone()
            }),
            Write::Ec2(Ec2Write::Launch(launch))
                if matches!(launch.user_data, UserData::AroundSignedUrl { .. }) =>
            {
                // No two calls have the same signature.
                fingerprint(&(write, self.calls))
            }
            Write::Ec2(Ec2Write::Template(TemplateWrite::AddVersion { version, .. }))
                if matches!(version.data.user_data, UserData::AroundSignedUrl { .. }) =>
            {
                fingerprint(&(write, self.calls))
            }
            other => fingerprint(other),
        }
    }
}

/// Whether what `write` made has since failed or been deleted.
fn is_dead(world: &Inventory, write: &Write, id: &RawId) -> bool {
    match write {
        Write::Ec2(Ec2Write::CreateNat(_)) => {
            let nat = world.nat_gateways.get(&id.typed());
            nat.is_none_or(|nat| !nat.phase.is_live())
        }
        Write::Ec2(Ec2Write::CreateEndpoint { .. } | Ec2Write::CreateInterfaceEndpoint(_)) => {
            let endpoint = world.endpoints.get(&id.typed());
            endpoint.is_none_or(|endpoint| !endpoint.phase.is_live())
        }
        Write::Ec2(Ec2Write::Launch(_)) => {
            let instance = world.instances.get(&id.typed());
            instance.is_none_or(|instance| instance.state.is_ending())
        }
        _ => false,
    }
}

fn namesake<'a>(world: &'a Inventory, write: &Write) -> Option<Namesake<'a>> {
    let balancer = |name: &str, kind, vpc: &Id<Vpc>, subnet_count| {
        let mut balancers = world.balancers.iter();
        let first = balancers.find(|other| other.name == name && other.kind == kind)?;
        Some(Namesake {
            id: &first.id.raw,
            dns_name: Some(&first.dns_name),
            is_identical: first.vpc == *vpc && first.subnets.len() == subnet_count,
            code: "DuplicateLoadBalancerName",
        })
    };
    match write {
        Write::Elb(ElbWrite::CreateBalancer(new)) => {
            balancer(&new.name, new.kind, &new.vpc, new.placements.len())
        }
        Write::ClassicElb(ClassicWrite::CreateBalancer(new)) => {
            let kind = BalancerKind::Classic;
            balancer(&new.name, kind, &new.vpc, new.subnets.len())
        }
        Write::Elb(ElbWrite::CreateTargetGroup(new)) => {
            let mut groups = world.target_groups.iter();
            let first = groups.find(|group| group.name == new.name)?;
            Some(Namesake {
                id: &first.id.raw,
                dns_name: None,
                is_identical: first.vpc == new.vpc && first.check == new.check,
                code: "DuplicateTargetGroupName",
            })
        }
        Write::Elb(ElbWrite::CreateListener(new)) => {
            let mut listeners = world.listeners.under(&new.balancer);
            let first = listeners.find(|listener| listener.port == new.port)?;
            Some(Namesake {
                id: &first.id.raw,
                dns_name: None,
                is_identical: first.target_group.as_ref() == Some(&new.target_group),
                code: "DuplicateListener",
            })
        }
        _ => None,
    }
}
