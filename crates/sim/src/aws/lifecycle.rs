//! What a write does, now and later: IDs, tokens, repeated creates, and states that take time.

use std::net::Ipv4Addr;
use std::sync::Arc;

use slackwater_engine::Error;
use slackwater_plan::fingerprint;
use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Id, RawId, Rule, Source, Tags, Traffic};
use slackwater_plan::write::{Launch, NewNat, RangeSource, Receipt, Write};
use tokio::time::Instant;

use super::state::State;

fn typed<T>(id: &RawId) -> Id<T> {
    Id::from_raw(id.clone())
}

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
        match (write, &receipt.id) {
            (_, Some(id)) => self.after_create(write, id.clone(), &before),
            (Write::Delete(handle), _) => self.after_delete(handle.clone(), &before),
            (Write::CreateBucket(bucket), _) => {
                let bare = [
                    (bucket_attribute::POLICY.into(), String::new()),
                    (bucket_attribute::TAGS.into(), "{}".into()),
                ];
                self.truth
                    .attributes
                    .insert(bucket.raw.clone(), Arc::new(bare.into()));
            }
            (Write::Deregister { registry, instance }, _) => {
                let target = Target::new(registry.clone(), instance.clone(), true);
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
            Write::CreateNat(_) => !world
                .nat_gateways
                .get(&typed(id))
                .is_some_and(|nat| nat.phase.is_live()),
            Write::CreateEndpoint { .. } => !world
                .endpoints
                .get(&typed(id))
                .is_some_and(|it| it.phase.is_live()),
            Write::Launch(_) => world
                .instances
                .get(&typed(id))
                .is_none_or(|it| it.state.is_ending()),
            _ => false,
        };
        let mismatch = Error::aws(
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
        let (id, is_same, code, dns_name) = match write {
            Write::CreateBalancer(new) => {
                let it = world
                    .balancers
                    .iter()
                    .find(|it| it.name == new.name && it.kind == new.kind)?;
                let is_same = it.vpc == new.vpc && it.subnets.len() == new.placements.len();
                (
                    &it.id.raw,
                    is_same,
                    "DuplicateLoadBalancerName",
                    Some(it.dns_name.clone()),
                )
            }
            Write::CreateTargetGroup(new) => {
                let it = world.target_groups.iter().find(|it| it.name == new.name)?;
                (
                    &it.id.raw,
                    it.vpc == new.vpc && it.check == new.check,
                    "DuplicateTargetGroupName",
                    None,
                )
            }
            Write::CreateListener {
                balancer,
                port,
                target_group,
                ..
            } => {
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
            Err(Error::aws(code, "It exists."))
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

    fn receipt(&mut self, write: &Write) -> Receipt {
        let (kind, None) = write.target() else {
            return Receipt::default();
        };
        let id = Some(self.new_id(kind));
        match write {
            Write::CreateBalancer(new) => Receipt {
                id: if kind == Kind::ClassicBalancer {
                    Some(new.name.as_str().into())
                } else {
                    id
                },
                dns_name: Some(format!(
                    "{}-{}.elb.us-east-2.amazonaws.com",
                    new.name,
                    self.rng.u32(..)
                )),
                ..Receipt::default()
            },
            Write::AllocateAddress { .. } => Receipt {
                id,
                range: Some(Cidr::host(
                    Ipv4Addr::from_bits(self.rng.u32(3 << 24..4 << 24)).into(),
                )),
                ..Receipt::default()
            },
            Write::CreateVpc {
                ipv4: RangeSource::Ipam { length, .. },
                ..
            } => Receipt {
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

    fn after_create(&mut self, write: &Write, id: RawId, before: &Inventory) {
        self.born.insert(id.clone(), Instant::now());
        match write {
            Write::CreateVpc { ipv6, .. } => {
                self.furnish_vpc(typed(&id), ipv6.as_ref().map_or(56, RangeSource::length))
            }
            Write::CreateNat(new) => self.start_nat(typed(&id), new, before),
            Write::Launch(launch) => self.start_instance(typed(&id), launch),
            Write::CreateBalancer(_) => self.later(100..180, move |state| {
                state
                    .truth
                    .balancers
                    .get_mut(&typed(&id))
                    .map(|balancer| balancer.phase = Phase::Ready)
                    .unwrap_or_default();
            }),
            _ => {}
        }
    }

    fn furnish_vpc(&mut self, vpc: Id<Vpc>, ipv6_length: u8) {
        let (table, group) = (
            typed(&self.new_id(Kind::RouteTable)),
            typed(&self.new_id(Kind::SecurityGroup)),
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
        self.later(3000..3600, move |state| state.truth.remove(&id.raw));
    }

    fn add_interface(
        &mut self,
        vpc: Id<Vpc>,
        subnet: Id<Subnet>,
        groups: Vec<Id<SecurityGroup>>,
        finish: impl FnOnce(&mut Interface),
    ) -> Interface {
        let (id, groups) = (
            typed(&self.new_id(Kind::Interface)),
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
            id: typed(&self.new_id(Kind::Volume)),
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

    fn after_delete(&mut self, Handle { kind, id }: Handle, before: &Inventory) {
        match kind {
            Kind::NatGateway => self.later(20..80, move |state| {
                if let Some(nat) = state
                    .truth
                    .nat_gateways
                    .get_mut(&typed(&id))
                    .filter(|nat| nat.phase == Phase::Deleting)
                {
                    nat.phase = Phase::Deleted;
                    state.retire_nat(typed(&id));
                }
            }),
            Kind::Endpoint => self.later(2..10, move |state| state.truth.remove(&id)),
            Kind::Instance => self.later(20..40, move |state| state.end_instance(typed(&id))),
            Kind::TargetGroup => self.truth.targets.retain(|target| target.registry.id != id),
            Kind::LoadBalancer | Kind::ClassicBalancer => {
                let old = before.balancers.get(&typed(&id)).unwrap().clone();
                self.truth.targets.retain(|target| target.registry.id != id);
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
                    state.truth.remove(&left.id.raw);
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
            .map(|it| it.id.raw)
            .chain(volumes.into_iter().map(|(_, id)| id.raw))
            .for_each(|part| self.truth.remove(&part));
        self.truth.targets.retain(|target| target.instance != id);
        self.truth.addresses.update_where(
            |it| it.instance.as_ref() == Some(&id),
            |it| (it.in_use, it.instance) = (false, None),
        );
        self.later(3000..3600, move |state| state.truth.remove(&id.raw));
    }
}

/// What AWS compares when a token comes again.
fn parameters(write: &Write) -> u64 {
    match write {
        Write::CreateNat(new) => fingerprint(&NewNat {
            replaces: None,
            ..new.clone()
        }),
        other => fingerprint(other),
    }
}
