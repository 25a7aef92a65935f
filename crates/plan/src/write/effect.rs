//! What a successful write does to an inventory.
//!
//! The planner uses this to plan on top of its own steps, and the engine to correct reads that lag. It changes nothing
//! in an inventory that shows the write already.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{
    Launch, Market, NewBalancer, NewNat, NewTargetGroup, Placement, RangeSource, Receipt, Write,
};
use crate::model::*;
use crate::value::{Cidr, Id, RawId, Rule, Source, Tags, Traffic};

impl Inventory {
    pub fn apply(&mut self, write: &Write, receipt: &Receipt) {
        match (write.target(), &receipt.id) {
            ((_, None), Some(id)) if self.find(id).is_none() => self.create(write, id, receipt),
            ((_, None), _) => None,
            _ => self.change(write),
        };
    }

    fn create(&mut self, write: &Write, raw: &RawId, receipt: &Receipt) -> Option<()> {
        fn id<T>(raw: &RawId) -> Id<T> {
            Id::from_raw(raw.clone())
        }
        let assigned = |length| match raw {
            RawId::Pending(step) => Some(Cidr::assigned_by(*step, false, length)),
            RawId::Known(_) => receipt.range,
        };
        match write.clone() {
            Write::CreateVpc { ipv4, ipv6, tags } => {
                let cidr = if let RangeSource::Given { cidr, .. } = ipv4 {
                    cidr
                } else {
                    assigned(ipv4.length())?
                };
                let ipv6 = ipv6.iter().map(ipv6_block).collect();
                self.vpcs.add(Vpc {
                    id: id(raw),
                    tags,
                    cidr,
                    secondary_cidrs: BTreeSet::new(),
                    ipv6,
                    dhcp_options: None,
                });
                self.born_with(
                    raw,
                    &[
                        (attribute::DNS_SUPPORT, "true"),
                        (attribute::DNS_HOSTNAMES, "false"),
                    ],
                );
            }
            Write::CreateSubnet {
                vpc,
                zone,
                cidr,
                ipv6,
                tags,
            } => {
                let ipv6_only = cidr.is_none();
                let attributes = strings(&[
                    (attribute::PUBLIC_IP_ON_LAUNCH, "false"),
                    (
                        attribute::IPV6_ON_CREATION,
                        if ipv6_only { "true" } else { "false" },
                    ),
                    (attribute::DNS64, "false"),
                    (
                        attribute::HOSTNAME_TYPE,
                        if ipv6_only {
                            "resource-name"
                        } else {
                            "ip-name"
                        },
                    ),
                ]);
                self.subnets.add(Subnet {
                    id: id(raw),
                    tags,
                    vpc,
                    zone,
                    cidr,
                    ipv6,
                    attributes,
                });
            }
            Write::CreateGateway { kind, vpc, tags } => {
                self.gateways.add(Gateway {
                    id: id(raw),
                    tags,
                    kind,
                    vpc,
                });
            }
            Write::AllocateAddress { tags, .. } => {
                self.addresses.add(Address {
                    id: id(raw),
                    tags,
                    ip: assigned(32)?,
                    in_use: false,
                    instance: None,
                });
            }
            Write::CreateNat(NewNat {
                vpc,
                subnet,
                address,
                tags,
                ..
            }) => {
                self.take_address(&address);
                let (phase, address) = (Phase::Pending, Some(address));
                let (ip, failure, created) = (None, None, i64::MAX);
                let nat = NatGateway {
                    id: id(raw),
                    tags,
                    vpc,
                    subnet,
                    phase,
                    address,
                    ip,
                    failure,
                    created,
                };
                self.nat_gateways.add(nat);
            }
            Write::CreateRouteTable { vpc, tags, .. } => {
                let (routes, subnets) = Default::default();
                self.route_tables.add(RouteTable {
                    id: id(raw),
                    tags,
                    vpc,
                    main: false,
                    routes,
                    subnets,
                });
            }
            Write::CreateGroup {
                vpc, name, tags, ..
            } => {
                let egress = [Rule {
                    traffic: Traffic::ALL,
                    source: Source::Cidr(Cidr::ANY_V4),
                }]
                .into();
                self.groups.add(SecurityGroup {
                    id: id(raw),
                    tags,
                    vpc,
                    name,
                    ingress: BTreeMap::new(),
                    egress,
                });
            }
            Write::CreateBalancer(new) => self.create_balancer(new, id(raw), receipt),
            Write::CreateTargetGroup(NewTargetGroup {
                name,
                vpc,
                port,
                ipv6,
                check,
                tags,
            }) => {
                let (protocol, balancers) = ("TCP".into(), BTreeSet::new());
                let group = TargetGroup {
                    id: id(raw),
                    tags,
                    vpc,
                    name,
                    port,
                    protocol,
                    ipv6,
                    check,
                    balancers,
                };
                self.target_groups.add(group);
                use balancer_attribute::{
                    CUT_DEREGISTERED, CUT_UNHEALTHY, DRAIN_UNHEALTHY, PRESERVE_CLIENT_IP,
                };
                self.born_with(
                    raw,
                    &[
                        (PRESERVE_CLIENT_IP, "true"),
                        (CUT_UNHEALTHY, "true"),
                        (DRAIN_UNHEALTHY, "0"),
                        (CUT_DEREGISTERED, "false"),
                    ],
                );
            }
            Write::CreateListener {
                balancer,
                port,
                target_group,
                tags,
            } => {
                self.balancers.get(&balancer)?;
                if let Some(group) = self.target_groups.get_mut(&target_group) {
                    group.balancers.insert(balancer.clone());
                }
                let (protocol, target_group) = ("TCP".into(), Some(target_group));
                self.listeners.add(Listener {
                    id: id(raw),
                    tags,
                    balancer,
                    port,
                    protocol,
                    target_group,
                });
            }
            Write::Launch(launch) => drop(self.instances.add(launched(*launch, id(raw)))),
            Write::AllocateHost { tags, .. } => drop(self.hosts.add(Host { id: id(raw), tags })),
            Write::CreateEndpoint { vpc, service, tags } => {
                let (phase, route_tables) = (Phase::Ready, BTreeSet::new());
                self.endpoints.add(Endpoint {
                    id: id(raw),
                    tags,
                    vpc,
                    service,
                    phase,
                    route_tables,
                });
            }
            _ => {}
        }
        Some(())
    }

    fn create_balancer(&mut self, new: NewBalancer, id: Id<LoadBalancer>, receipt: &Receipt) {
        let classic = new.kind == BalancerKind::Classic;
        let cross_zone = (balancer_attribute::CROSS_ZONE, "false");
        if classic {
            self.born_with(
                &id.raw,
                &[cross_zone, (balancer_attribute::IDLE_TIMEOUT, "60")],
            );
        } else {
            self.born_with(&id.raw, &[cross_zone]);
        }
        self.balancers.add(LoadBalancer {
            id: id.clone(),
            tags: new.tags,
            vpc: new.vpc,
            name: new.name,
            kind: new.kind,
            internal: new.internal,
            dualstack: new.dualstack,
            phase: if classic {
                Phase::Ready
            } else {
                Phase::Pending
            },
            failure: None,
            dns_name: receipt.dns_name.clone().unwrap_or_default(),
            subnets: BTreeSet::new(),
            zones: BTreeSet::new(),
            addresses: BTreeMap::new(),
            groups: new.groups.into_iter().collect(),
            classic_ports: new.classic_ports.into_iter().collect(),
            classic_check: None,
        });
        self.place(&id, &new.placements);
    }

    /// Returns `None` where the resource is not in the inventory, which leaves nothing to change.
    fn change(&mut self, write: &Write) -> Option<()> {
        match write {
            Write::Tag { on, tags } => self.tags_mut(&on.id)?.extend(tags.clone()),
            Write::Untag { on, keys } => {
                self.tags_mut(&on.id)?.retain(|key, _| !keys.contains(key))
            }
            Write::SetAttributes {
                on:
                    Handle {
                        kind: Kind::Subnet,
                        id,
                    },
                attributes,
            } => {
                self.subnets
                    .get_mut(&Id::from_raw(id.clone()))?
                    .attributes
                    .extend(attributes.clone());
            }
            Write::SetAttributes {
                on:
                    Handle {
                        kind: Kind::Instance,
                        id,
                    },
                attributes,
            } => {
                self.instances
                    .get_mut(&Id::from_raw(id.clone()))?
                    .attributes
                    .extend(attributes.clone());
            }
            // They may be unreadable, which leaves our own writes as all that is known.
            Write::SetAttributes {
                on:
                    Handle {
                        kind: Kind::Bucket,
                        id,
                    },
                attributes,
            } => {
                self.find(id)?;
                Arc::make_mut(self.attributes.entry(id.clone()).or_default())
                    .extend(attributes.clone());
            }
            Write::Delete(Handle {
                kind: Kind::Secret | Kind::Parameter | Kind::Object,
                id,
            }) => {
                self.stored.insert(id.clone(), false);
            }
            Write::Store { at, .. } => drop(self.stored.insert(at.id.clone(), true)),
            Write::CreateBucket(id) => {
                self.buckets.add(Bucket {
                    id: id.clone(),
                    tags: Tags::new(),
                    empty: true,
                });
            }
            Write::RouteToEndpoint { endpoint, tables } => self
                .endpoints
                .get_mut(endpoint)?
                .route_tables
                .extend(tables.clone()),
            Write::Register { registry, instance } => {
                // AWS has dropped a terminated instance from every load balancer.
                let state = self.instances.get(instance).map(|instance| instance.state);
                if state == Some(InstanceState::Terminated) {
                    return None;
                }
                let target = Target::new(registry.clone(), instance.clone(), false);
                self.remove(&target.id.raw);
                self.targets.add(target);
            }
            Write::Deregister { registry, instance } => {
                let target = Target::new(registry.clone(), instance.clone(), true);
                self.targets.get_mut(&target.id)?.draining = true;
                self.targets
                    .retain(|it| it.id != target.id || registry.kind != Kind::ClassicBalancer);
            }
            Write::AssociateAddress { address, instance } => {
                self.instances
                    .get(instance)
                    .filter(|instance| !instance.state.is_ending())?;
                // It takes the place of the one that the instance had.
                let is_displaced = |other: &Address| {
                    other.id != *address && other.instance.as_ref() == Some(instance)
                };
                self.addresses.update_where(is_displaced, |other| {
                    (other.in_use, other.instance) = (false, None)
                });
                let address = self.addresses.get_mut(address)?;
                (address.in_use, address.instance) = (true, Some(instance.clone()));
            }
            Write::SetInterfaceGroups { interface, groups } => {
                self.regroup(interface, &groups.iter().cloned().collect())
            }
            Write::SetAttributes { on, attributes } => {
                Arc::make_mut(self.attributes.get_mut(&on.id)?).extend(attributes.clone());
            }
            Write::Delete(handle) => self.delete(handle)?,
            Write::AddIpv4Range { vpc, cidr } => {
                self.vpcs.get_mut(vpc)?.secondary_cidrs.extend([*cidr])
            }
            Write::AttachGateway { gateway, vpc } => {
                self.gateways.get_mut(gateway)?.vpc = Some(vpc.clone())
            }
            Write::DetachGateway { gateway, .. } => self.gateways.get_mut(gateway)?.vpc = None,
            Write::AssociateRouteTable { table, subnet } => {
                self.subnets.get(subnet)?;
                self.route_tables
                    .get_mut(table)?
                    .subnets
                    .insert(subnet.clone());
            }
            Write::SetRoute {
                table,
                destination,
                target,
                ..
            } => {
                let routes = &mut self.route_tables.get_mut(table)?.routes;
                if routes
                    .get(destination)
                    .is_none_or(|route| route.target != *target)
                {
                    routes.insert(
                        *destination,
                        Route {
                            target: target.clone(),
                            blackhole: false,
                        },
                    );
                }
            }
            Write::Grant { group, rules } | Write::Redescribe { group, rules } => {
                self.groups
                    .get_mut(group)?
                    .ingress
                    .extend(rules.iter().cloned());
            }
            Write::Revoke { group, rules } => self
                .groups
                .get_mut(group)?
                .ingress
                .retain(|rule, _| !rules.contains(rule)),
            Write::RevokeEgress { group, rules } => self
                .groups
                .get_mut(group)?
                .egress
                .retain(|rule| !rules.contains(rule)),
            Write::SetBalancerSubnets {
                balancer,
                placements,
            } => self.place(balancer, placements)?,
            Write::JoinSubnets { balancer, subnets }
            | Write::LeaveSubnets { balancer, subnets } => {
                let now = &self.balancers.get(balancer)?.subnets;
                let subnets = &subnets.iter().cloned().collect();
                let then = if matches!(write, Write::JoinSubnets { .. }) {
                    now | subnets
                } else {
                    now - subnets
                };
                let placements: Vec<_> = then
                    .into_iter()
                    .map(|subnet| Placement {
                        subnet,
                        address: None,
                    })
                    .collect();
                self.place(balancer, &placements)?;
            }
            Write::AddClassicListener { balancer, ports } => {
                self.balancers
                    .get_mut(balancer)?
                    .classic_ports
                    .extend([*ports]);
            }
            Write::SetBalancerGroups { on, groups } => {
                self.balancers.get_mut(&Id::from_raw(on.id.clone()))?.groups =
                    groups.iter().cloned().collect();
            }
            Write::SetHealthCheck {
                on:
                    Handle {
                        kind: Kind::ClassicBalancer,
                        id,
                    },
                check,
            } => {
                self.balancers
                    .get_mut(&Id::from_raw(id.clone()))?
                    .classic_check = Some(check.clone());
            }
            Write::SetHealthCheck { on, check } => {
                self.target_groups
                    .get_mut(&Id::from_raw(on.id.clone()))?
                    .check = check.clone();
            }
            Write::RedirectListener {
                listener,
                target_group,
            } => {
                let listener = self.listeners.get_mut(listener)?;
                listener.target_group = Some(target_group.clone());
                let balancer = listener.balancer.clone();
                self.relink_target_groups(&balancer);
            }
            _ => {}
        }
        Some(())
    }

    fn delete(&mut self, handle: &Handle) -> Option<()> {
        let raw = &handle.id;
        let parent = self.find(raw)?.parent().cloned();
        match handle.kind {
            Kind::NatGateway => {
                let nat = self.nat_gateways.get_mut(&Id::from_raw(raw.clone()));
                nat.filter(|nat| nat.phase.is_live())?.phase = Phase::Deleting;
            }
            Kind::Instance => {
                let instance = self.instances.get_mut(&Id::from_raw(raw.clone()));
                instance
                    .filter(|instance| !instance.state.is_ending())?
                    .state = InstanceState::ShuttingDown;
            }
            Kind::Endpoint => {
                let endpoint = self.endpoints.get_mut(&Id::from_raw(raw.clone()));
                endpoint.filter(|endpoint| endpoint.phase.is_live())?.phase = Phase::Deleting;
            }
            _ => self.remove(raw),
        }
        match handle.kind {
            Kind::Vpc => {
                self.groups.retain(|group| group.vpc.raw != *raw);
                self.route_tables.retain(|table| table.vpc.raw != *raw);
            }
            Kind::Subnet => {
                let subnet = Id::from_raw(raw.clone());
                let unlink =
                    |table: &mut RouteTable| table.subnets.retain(|other| *other != subnet);
                self.route_tables
                    .update_where(|table| table.subnets.contains(&subnet), unlink);
            }
            Kind::LoadBalancer => {
                self.listeners
                    .retain(|listener| listener.balancer.raw != *raw);
                self.relink_target_groups(&Id::from_raw(raw.clone()));
            }
            Kind::Listener => self.relink_target_groups(&Id::from_raw(parent?)),
            _ => {}
        }
        Some(())
    }

    fn place(&mut self, balancer: &Id<LoadBalancer>, placements: &[Placement]) -> Option<()> {
        let subnets: BTreeSet<_> = placements
            .iter()
            .map(|placement| placement.subnet.clone())
            .collect();
        let zones = subnets
            .iter()
            .filter_map(|id| self.subnets.get(id))
            .map(|subnet| subnet.zone.clone())
            .collect();
        let balancer = self
            .balancers
            .get_mut(balancer)
            .filter(|balancer| balancer.subnets != subnets)?;
        (balancer.subnets, balancer.zones) = (subnets, zones);
        balancer.addresses = placements
            .iter()
            .filter_map(|it| Some((it.subnet.clone(), it.address.clone()?)))
            .collect();
        placements
            .iter()
            .flat_map(|placement| &placement.address)
            .for_each(|address| self.take_address(address));
        Some(())
    }

    fn regroup(&mut self, id: &Id<Interface>, groups: &BTreeSet<Id<SecurityGroup>>) {
        self.interfaces.update_where(
            |interface| interface.id == *id,
            |interface| interface.groups.clone_from(groups),
        );
        self.instances.update_where(
            |instance| instance.interfaces.iter().any(|it| it.id == *id),
            |instance| {
                instance
                    .interfaces
                    .iter_mut()
                    .filter(|it| it.id == *id)
                    .for_each(|it| it.groups.clone_from(groups))
            },
        );
    }

    fn take_address(&mut self, address: &Id<Address>) {
        if let Some(address) = self.addresses.get_mut(address) {
            address.in_use = true;
        }
    }

    fn relink_target_groups(&mut self, balancer: &Id<LoadBalancer>) {
        let used: BTreeSet<_> = self
            .listeners
            .under(balancer)
            .filter_map(|it| it.target_group.clone())
            .collect();
        self.target_groups.update_where(
            |group| group.balancers.contains(balancer) != used.contains(&group.id),
            |group| {
                if !group.balancers.remove(balancer) {
                    group.balancers.insert(balancer.clone());
                }
            },
        );
    }

    fn born_with(&mut self, id: &RawId, attributes: &[(&str, &str)]) {
        self.attributes
            .entry(id.clone())
            .or_insert_with(|| Arc::new(strings(attributes)));
    }
}

fn launched(launch: Launch, id: Id<Instance>) -> Instance {
    Instance {
        id,
        tags: launch.tags,
        vpc: Some(launch.vpc),
        subnet: Some(launch.subnet),
        state: InstanceState::Pending,
        reason: None,
        zone: launch.zone,
        instance_type: launch.options.instance_type,
        image: launch.image,
        key_name: launch.options.key_name,
        spot: matches!(launch.options.market, Market::Spot { .. }),
        host: launch.host,
        attributes: launch.options.attributes,
        interfaces: Vec::new(),
        root_device: launch.root_device,
        volumes: Vec::new(),
    }
}

fn ipv6_block(source: &RangeSource) -> Ipv6Block {
    match source {
        RangeSource::Given { cidr, pool } => Ipv6Block {
            cidr: Some(*cidr),
            pool: pool.clone(),
        },
        RangeSource::Ipam { .. } | RangeSource::Amazon => Ipv6Block {
            cidr: None,
            pool: None,
        },
    }
}

fn strings(pairs: &[(&str, &str)]) -> Tags {
    pairs
        .iter()
        .map(|&(key, value)| (key.to_owned(), value.to_owned()))
        .collect()
}
