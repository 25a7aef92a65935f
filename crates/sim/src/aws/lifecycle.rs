//! What a write does, now and later: IDs, tokens, repeated creates, and states that take time.

use std::net::Ipv4Addr;
use std::sync::Arc;

use slackwater_engine::Error;
use slackwater_plan::fingerprint;
use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Id, RawId, Rule, Source, Tags, Traffic};
use slackwater_plan::write::{
    ClassicWrite, Ec2Write, ElbWrite, Launch, NewListener, NewNat, RangeSource, Receipt, S3Write,
    Write, WriteTarget,
};
use tokio::time::Instant;

use super::state::State;

impl State {
    pub(super) fn carry_out(
        &mut self,
        write: &Write,
        token: Option<&str>,
    ) -> Result<Receipt, Error> {
        if let Some(first) = self.replay(write, token).or_else(|| self.repeat(write)) {
            return first;
        }
        self.check(write)?;
        let (receipt, before) = (self.receipt(write), self.truth.clone());
        self.truth.apply(write, &receipt);
        match (write, write.target()) {
            (_, WriteTarget::New(_)) => {
                self.after_create(write, write.created(&receipt).unwrap(), &before)
            }
            (_, WriteTarget::Deleted(handle)) => self.after_delete(handle, &before),
            (Write::S3(S3Write::CreateBucket(bucket)), _) => {
                let bare = [
                    (bucket_attribute::POLICY.into(), String::new()),
                    (bucket_attribute::TAGS.into(), "{}".into()),
                ];
                self.truth
                    .attributes
                    .insert(bucket.handle(), Arc::new(bare.into()));
            }
            (Write::Elb(ElbWrite::Deregister { group, instance }), _) => {
                let target =
                    Target::new(Registry::TargetGroup(group.clone()), instance.clone(), true);
                self.later(300..301, move |state| {
                    state.truth.targets.retain(|it| *it != target)
                });
            }
            _ => {}
        }
        self.tokens
            .extend(token.map(|token| (token.to_owned(), (parameters(write), receipt.clone()))));
        self.record();
        Ok(receipt)
    }

    fn replay(&self, write: &Write, token: Option<&str>) -> Option<Result<Receipt, Error>> {
        let (first, receipt) = self.tokens.get(token?)?;
        let (world, id) = (&self.truth, receipt.id.as_ref()?);
        let dead = match write {
            Write::Ec2(Ec2Write::CreateNat(_)) => !world
                .nat_gateways
                .get(&id.typed())
                .is_some_and(|nat| nat.phase.is_live()),
            Write::Ec2(Ec2Write::CreateEndpoint { .. }) => !world
                .endpoints
                .get(&id.typed())
                .is_some_and(|it| it.phase.is_live()),
            Write::Ec2(Ec2Write::Launch(_)) => world
                .instances
                .get(&id.typed())
                .is_none_or(|it| it.state.is_ending()),
            _ => false,
        };
        let mismatch = Error::aws(
            write.service(),
            "IdempotentParameterMismatch",
            "The token was used with other parameters.",
        );
        Some(if *first == parameters(write) {
            Ok(Receipt {
                dead,
                ..receipt.clone()
            })
        } else {
            Err(mismatch)
        })
    }

    /// Elastic Load Balancing answers an identical create with what the first made.
    fn repeat(&self, write: &Write) -> Option<Result<Receipt, Error>> {
        let world = &self.truth;
        let same_balancer = |name: &str, kind, vpc: &Id<Vpc>, subnets| {
            let first = world
                .balancers
                .iter()
                .find(|other| other.name == name && other.kind == kind)?;
            let is_same = first.vpc == *vpc && first.subnets.len() == subnets;
            let dns_name = Some(first.dns_name.clone());
            Some((
                &first.id.raw,
                is_same,
                "DuplicateLoadBalancerName",
                dns_name,
            ))
        };
        let (id, is_same, code, dns_name) = match write {
            Write::Elb(ElbWrite::CreateBalancer(new)) => {
                same_balancer(&new.name, new.kind, &new.vpc, new.placements.len())?
            }
            Write::ClassicElb(ClassicWrite::CreateBalancer(new)) => same_balancer(
                &new.name,
                BalancerKind::Classic,
                &new.vpc,
                new.subnets.len(),
            )?,
            Write::Elb(ElbWrite::CreateTargetGroup(new)) => {
                let it = world.target_groups.iter().find(|it| it.name == new.name)?;
                (
                    &it.id.raw,
                    it.vpc == new.vpc && it.check == new.check,
                    "DuplicateTargetGroupName",
                    None,
                )
            }
            Write::Elb(ElbWrite::CreateListener(NewListener {
                balancer,
                port,
                target_group,
                ..
            })) => {
                let it = world
                    .listeners
                    .under(balancer)
                    .find(|it| it.port == *port)?;
                (
                    &it.id.raw,
                    it.target_group.as_ref() == Some(target_group),
                    "DuplicateListener",
                    None,
                )
            }
            _ => return None,
        };
        Some(if is_same {
            Ok(Receipt {
                id: Some(id.clone()),
                dns_name,
                ..Receipt::default()
            })
        } else {
            Err(Error::aws(write.service(), code, "It exists."))
        })
    }

    fn new_id(&mut self, kind: Kind) -> RawId {
        let prefix = match kind {
            Kind::Vpc => "vpc",
            Kind::SecurityGroup => "sg",
            Kind::Instance => "i",
            Kind::LoadBalancer => "arn:loadbalancer",
            other => &other.noun().replace(' ', "").to_lowercase(),
        };
        format!("{prefix}-{:010x}", self.rng.u64(..1 << 40))
            .as_str()
            .into()
    }

    fn new_dns_name(&mut self, balancer: &str) -> String {
        format!(
            "{balancer}-{}.elb.us-east-2.amazonaws.com",
            self.rng.u32(..)
        )
    }

    fn receipt(&mut self, write: &Write) -> Receipt {
        let WriteTarget::New(kind) = write.target() else {
            return Receipt::default();
        };
        let id = Some(self.new_id(kind));
        match write {
            Write::Elb(ElbWrite::CreateBalancer(new)) => Receipt {
                id,
                dns_name: Some(self.new_dns_name(&new.name)),
                ..Receipt::default()
            },
            Write::ClassicElb(ClassicWrite::CreateBalancer(new)) => Receipt {
                dns_name: Some(self.new_dns_name(&new.name)),
                ..Receipt::of(&new.name)
            },
            Write::Ec2(Ec2Write::AllocateAddress { .. }) => Receipt {
                id,
                range: Some(Cidr::host(
                    Ipv4Addr::from_bits(self.rng.u32(3 << 24..4 << 24)).into(),
                )),
                ..Receipt::default()
            },
            Write::Ec2(Ec2Write::CreateVpc {
                ipv4: RangeSource::Ipam { length, .. },
                ..
            }) => Receipt {
                id,
                range: format!("10.128.0.0/{length}").parse().ok(),
                ..Receipt::default()
            },
            _ => Receipt {
                id,
                ..Receipt::default()
            },
        }
    }

    fn after_create(&mut self, write: &Write, created: Handle, before: &Inventory) {
        let id = created.id.clone();
        self.born.insert(created, Instant::now());
        match write {
            Write::Ec2(Ec2Write::CreateVpc { ipv6, .. }) => {
                self.furnish_vpc(id.typed(), ipv6.as_ref().map_or(56, RangeSource::length))
            }
            Write::Ec2(Ec2Write::CreateNat(new)) => self.start_nat(id.typed(), new, before),
            Write::Ec2(Ec2Write::Launch(launch)) => self.start_instance(id.typed(), launch),
            Write::Elb(ElbWrite::CreateBalancer(_))
            | Write::ClassicElb(ClassicWrite::CreateBalancer(_)) => {
                self.later(100..180, move |state| {
                    state
                        .truth
                        .balancers
                        .get_mut(&id.typed())
                        .map(|balancer| balancer.phase = Phase::Ready)
                        .unwrap_or_default();
                })
            }
            _ => {}
        }
    }

    fn furnish_vpc(&mut self, vpc: Id<Vpc>, ipv6_length: u8) {
        let (table, group) = (
            self.new_id(Kind::RouteTable).typed(),
            self.new_id(Kind::SecurityGroup).typed(),
        );
        let (routes, subnets) = Default::default();
        self.truth.route_tables.add(RouteTable {
            id: table,
            tags: Tags::new(),
            vpc: vpc.clone(),
            main: true,
            routes,
            subnets,
        });
        let all = |source| Rule {
            traffic: Traffic::ALL,
            source,
        };
        let (ingress, egress) = (
            [(all(Source::Group(group.clone())), String::new())].into(),
            [all(Source::Cidr(Cidr::ANY_V4))].into(),
        );
        self.truth.groups.add(SecurityGroup {
            id: group,
            tags: Tags::new(),
            vpc: vpc.clone(),
            name: "default".into(),
            ingress,
            egress,
        });
        self.later(1..5, move |state| {
            for block in state
                .truth
                .vpcs
                .get_mut(&vpc)
                .into_iter()
                .flat_map(|vpc| &mut vpc.ipv6)
            {
                block.cidr = block
                    .cidr
                    .or(format!("2600:1f16:1::/{ipv6_length}").parse().ok());
                block.pool.get_or_insert_with(|| "Amazon".into());
            }
        });
    }

    fn start_nat(&mut self, id: Id<NatGateway>, new: &NewNat, before: &Inventory) {
        let address = before.addresses.get(&new.address).unwrap().clone();
        let is_unlucky = self.habits.nat_failures.1 > 0 && self.chance(self.habits.nat_failures.0);
        self.habits.nat_failures.1 -= usize::from(is_unlucky);
        let faults = [
            (address.in_use, "Elastic IP address is already associated"),
            (
                before
                    .gateways
                    .under(&new.vpc)
                    .all(|it| it.kind != GatewayKind::Internet),
                "Network has no Internet gateway attached",
            ),
            (is_unlucky, "Subnet has insufficient free addresses"),
        ];
        let failure = faults
            .into_iter()
            .find(|(applies, _)| *applies)
            .map(|(_, reason)| reason.to_owned());
        self.truth.nat_gateways.get_mut(&id).unwrap().created = self.born.len() as i64;
        self.later(85..155, move |state| {
            let Some(nat) = state
                .truth
                .nat_gateways
                .get_mut(&id)
                .filter(|nat| nat.phase == Phase::Pending)
            else {
                return;
            };
            match failure {
                None => (nat.phase, nat.ip) = (Phase::Ready, Some(address.ip)),
                failure => {
                    (nat.phase, nat.failure) = (Phase::Failed, failure);
                    state.retire_nat(id);
                }
            }
        });
    }

    fn retire_nat(&mut self, id: Id<NatGateway>) {
        let address = self.truth.nat_gateways.get(&id).unwrap().address.clone();
        let holds = |nat: &NatGateway| {
            nat.address == address && (nat.phase.is_live() || nat.phase == Phase::Deleting)
        };
        if !self.truth.nat_gateways.iter().any(holds) {
            self.truth.addresses.update_where(
                |it| Some(&it.id) == address.as_ref(),
                |it| it.in_use = false,
            );
        }
        let target = RouteTarget::Nat(id.clone());
        self.truth.route_tables.update_where(
            |_| true,
            |table| {
                table
                    .routes
                    .values_mut()
                    .for_each(|it| it.blackhole |= it.target == target)
            },
        );
        self.later(3000..3600, move |state| state.truth.remove(&id.handle()));
    }

    fn add_interface(
        &mut self,
        vpc: Id<Vpc>,
        subnet: Id<Subnet>,
        groups: Vec<Id<SecurityGroup>>,
        finish: impl FnOnce(&mut Interface),
    ) -> Interface {
        let (id, groups) = (
            self.new_id(Kind::Interface).typed(),
            groups.into_iter().collect(),
        );
        let (tags, description, requester, instance, has_public_ip) = Default::default();
        let mut interface = Interface {
            id,
            tags,
            vpc,
            subnet,
            groups,
            description,
            requester,
            instance,
            has_public_ip,
        };
        finish(&mut interface);
        self.truth.interfaces.add(interface.clone());
        interface
    }

    fn start_instance(&mut self, id: Id<Instance>, launch: &Launch) {
        let made = self.add_interface(
            launch.vpc.clone(),
            launch.subnet.clone(),
            launch.groups.clone(),
            |it| {
                (it.tags, it.instance, it.has_public_ip) = (
                    launch.tags.clone(),
                    Some(id.clone()),
                    launch.options.public_ip == Some(true),
                );
            },
        );
        let volume = Volume {
            id: self.new_id(Kind::Volume).typed(),
            tags: launch.tags.clone(),
        };
        let instance = self.truth.instances.get_mut(&id).unwrap();
        let (private_dns, public_ip, public_dns, ipv6) = Default::default();
        let private_ip = Some("10.0.0.9".into());
        instance.interfaces = vec![AttachedInterface {
            id: made.id,
            groups: made.groups,
            private_ip,
            private_dns,
            public_ip,
            public_dns,
            ipv6,
        }];
        instance.volumes = vec![(launch.root_device.clone(), volume.id.clone())];
        self.truth.volumes.add(volume);
        self.later(10..45, move |state| {
            state.truth.instances.update_where(
                |it| it.id == id && it.state == InstanceState::Pending,
                |it| it.state = InstanceState::Running,
            );
        });
    }

    fn after_delete(&mut self, deleted: Handle, before: &Inventory) {
        let id = deleted.id.clone();
        match deleted.kind {
            Kind::NatGateway => self.later(20..80, move |state| {
                if let Some(nat) = state
                    .truth
                    .nat_gateways
                    .get_mut(&id.typed())
                    .filter(|nat| nat.phase == Phase::Deleting)
                {
                    nat.phase = Phase::Deleted;
                    state.retire_nat(id.typed());
                }
            }),
            Kind::Endpoint => self.later(2..10, move |state| state.truth.remove(&deleted)),
            Kind::Instance => self.later(20..40, move |state| state.end_instance(id.typed())),
            Kind::TargetGroup => self
                .truth
                .targets
                .retain(|target| target.registry.handle() != deleted),
            Kind::LoadBalancer | Kind::ClassicBalancer => {
                let old = before.balancers.get(&id.typed()).unwrap().clone();
                self.truth
                    .targets
                    .retain(|target| target.registry.handle() != deleted);
                // Its interfaces linger, and hold its groups and addresses.
                let (subnet, groups) = (
                    old.subnets.first().unwrap().clone(),
                    old.groups.into_iter().collect(),
                );
                let left = self.add_interface(old.vpc, subnet, groups, |it| {
                    (it.description, it.has_public_ip) =
                        (format!("ELB {}", old.name), !old.internal)
                });
                self.later(5..120, move |state| {
                    state.truth.remove(&left.handle());
                    state.truth.addresses.update_where(
                        |it| old.addresses.values().any(|id| *id == it.id),
                        |it| it.in_use = false,
                    );
                });
            }
            _ => {}
        }
    }

    fn end_instance(&mut self, id: Id<Instance>) {
        let Some(instance) = self.truth.instances.get_mut(&id) else {
            return;
        };
        (instance.state, instance.vpc, instance.subnet) = (InstanceState::Terminated, None, None);
        let (interfaces, volumes) = (
            std::mem::take(&mut instance.interfaces),
            std::mem::take(&mut instance.volumes),
        );
        interfaces
            .into_iter()
            .map(|it| it.id.handle())
            .chain(volumes.into_iter().map(|(_, id)| id.handle()))
            .for_each(|part| self.truth.remove(&part));
        self.truth.targets.retain(|target| target.instance != id);
        self.truth.addresses.update_where(
            |it| it.instance.as_ref() == Some(&id),
            |it| (it.in_use, it.instance) = (false, None),
        );
        self.later(3000..3600, move |state| state.truth.remove(&id.handle()));
    }
}

/// What AWS compares when a token comes again.
fn parameters(write: &Write) -> u64 {
    match write {
        Write::Ec2(Ec2Write::CreateNat(new)) => fingerprint(&NewNat {
            replaces: None,
            ..new.clone()
        }),
        other => fingerprint(other),
    }
}
