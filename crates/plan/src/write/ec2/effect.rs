//! What each write does to an inventory.

use std::collections::{BTreeMap, BTreeSet};

use super::{Ec2Write, Launch, NewNat, NewSubnet, RangeSource};
use crate::model::*;
use crate::value::{Cidr, Id, RawId, Rule, Source, Tags, Traffic};
use crate::write::effect::attributes;
use crate::write::{Receipt, ServiceWrite};

pub(super) fn apply(write: &Ec2Write, world: &mut Inventory, id: &RawId, receipt: &Receipt) {
    match write {
        Ec2Write::Tag { on, tags } => world.set_tags(on, tags),
        Ec2Write::Untag { on, keys } => world.remove_tags(on, keys),
        Ec2Write::Delete(deletion) => deletion.apply(world),
        Ec2Write::Template(write) => write.apply(world, id, receipt),

        Ec2Write::CreateVpc { ipv4, ipv6, tags } => {
            create_vpc(world, id.typed(), ipv4, ipv6.as_ref(), tags, receipt);
        }
        Ec2Write::SetVpcAttributes { vpc, attributes } => {
            world.set_attributes(&vpc.handle(), attributes);
        }
        Ec2Write::AddIpv4Range { vpc, cidr } => world.vpcs.update(vpc, |vpc| {
            vpc.secondary_cidrs.insert(*cidr);
        }),
        Ec2Write::CreateSubnet(new) => world.subnets.add(subnet(new.clone(), id.typed())),
        Ec2Write::SetSubnetAttributes { subnet, attributes } => {
            world.subnets.update(subnet, |subnet| {
                subnet.attributes.extend(attributes.clone())
            });
        }
        Ec2Write::CreateGateway { kind, vpc, tags } => world.gateways.add(Gateway {
            id: id.typed(),
            tags: tags.clone(),
            kind: *kind,
            vpc: vpc.clone(),
        }),
        Ec2Write::AttachGateway { gateway, vpc } => {
            world
                .gateways
                .update(gateway, |gateway| gateway.vpc = Some(vpc.clone()));
        }
        Ec2Write::DetachGateway { gateway, .. } => {
            world.gateways.update(gateway, |gateway| gateway.vpc = None);
        }
        Ec2Write::AllocateAddress { tags, .. } => {
            allocate_address(world, id.typed(), tags, receipt)
        }
        Ec2Write::CreateNat(new) => create_nat(world, new.clone(), id.typed()),
        Ec2Write::CreateRouteTable { vpc, tags, .. } => world.route_tables.add(RouteTable {
            id: id.typed(),
            tags: tags.clone(),
            vpc: vpc.clone(),
            main: false,
            routes: BTreeMap::new(),
            subnets: BTreeSet::new(),
        }),
        Ec2Write::AssociateRouteTable { table, subnet } => associate_table(world, table, subnet),
        Ec2Write::SetRoute {
            table,
            destination,
            target,
            ..
        } => {
            world
                .route_tables
                .update(table, |table| set_route(table, *destination, target));
        }
        Ec2Write::DeleteRoute { table, destination } => world.route_tables.update(table, |table| {
            table.routes.remove(destination);
        }),
        Ec2Write::CreateEndpoint { vpc, service, tags } => world.endpoints.add(Endpoint {
            id: id.typed(),
            tags: tags.clone(),
            vpc: vpc.clone(),
            service: service.clone(),
            phase: Phase::Ready,
            route_tables: BTreeSet::new(),
            interfaces: None,
        }),
        Ec2Write::CreateInterfaceEndpoint(new) => world.endpoints.add(new.created(id.typed())),
        Ec2Write::ChangeEndpoint { endpoint, change } => {
            world
                .endpoints
                .update(endpoint, |endpoint| change.apply(endpoint));
        }
        Ec2Write::RouteToEndpoint { endpoint, tables } => {
            world.endpoints.update(endpoint, |endpoint| {
                endpoint.route_tables.extend(tables.clone())
            });
        }

        Ec2Write::CreateGroup {
            vpc, name, tags, ..
        } => {
            world
                .groups
                .add(security_group(id.typed(), vpc, name, tags));
        }
        Ec2Write::Grant { group, rules } | Ec2Write::Redescribe { group, rules } => {
            world
                .groups
                .update(group, |group| group.ingress.extend(rules.clone()));
        }
        Ec2Write::Revoke { group, rules } => world.groups.update(group, |group| {
            group.ingress.retain(|rule, _| !rules.contains(rule));
        }),
        Ec2Write::RevokeEgress { group, rules } => world.groups.update(group, |group| {
            group.egress.retain(|rule| !rules.contains(rule));
        }),

        Ec2Write::Launch(launch) => world.instances.add(instance(launch, id.typed())),
        Ec2Write::SetMetadataOptions {
            instance,
            attributes,
        }
        | Ec2Write::SetDnsOptions {
            instance,
            attributes,
        } => {
            world.instances.update(instance, |instance| {
                instance.attributes.extend(attributes.clone())
            });
        }
        Ec2Write::AllocateHost { tags, .. } => world.hosts.add(Host {
            id: id.typed(),
            tags: tags.clone(),
        }),
        Ec2Write::AssociateAddress { address, instance } => {
            associate_address(world, address, instance);
        }
        Ec2Write::SetInterfaceGroups { interface, groups } => {
            set_interface_groups(world, interface, &groups.iter().cloned().collect());
        }
    }
}

/// The range that AWS picked for the resource `id`, or will pick when its step runs.
fn assigned(id: &RawId, length: u8, receipt: &Receipt) -> Option<Cidr> {
    match id {
        RawId::Pending(step) => Some(Cidr::assigned_by(*step, false, length)),
        RawId::Known(_) => receipt.range,
    }
}

fn create_vpc(
    world: &mut Inventory,
    id: Id<Vpc>,
    ipv4: &RangeSource,
    ipv6: Option<&RangeSource>,
    tags: &Tags,
    receipt: &Receipt,
) {
    let cidr = match ipv4 {
        RangeSource::Given { cidr, .. } => Some(*cidr),
        RangeSource::Ipam { .. } | RangeSource::Amazon => assigned(&id.raw, ipv4.length(), receipt),
    };
    let Some(cidr) = cidr else {
        return;
    };
    let defaults = [
        (attribute::DNS_SUPPORT, "true"),
        (attribute::DNS_HOSTNAMES, "false"),
    ];
    world.set_default_attributes(id.handle(), &defaults);
    world.vpcs.add(Vpc {
        id,
        tags: tags.clone(),
        cidr,
        secondary_cidrs: BTreeSet::new(),
        ipv6: ipv6.into_iter().map(ipv6_block).collect(),
        dhcp_options: None,
    });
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

fn subnet(new: NewSubnet, id: Id<Subnet>) -> Subnet {
    let ipv6_only = new.cidr.is_none();
    let hostname_type = if ipv6_only {
        "resource-name"
    } else {
        "ip-name"
    };
    let attributes = attributes(&[
        (attribute::PUBLIC_IP_ON_LAUNCH, "false"),
        (attribute::IPV6_ON_CREATION, &ipv6_only.to_string()),
        (attribute::DNS64, "false"),
        (attribute::HOSTNAME_TYPE, hostname_type),
    ]);
    Subnet {
        id,
        tags: new.tags,
        vpc: new.vpc,
        zone: new.zone,
        cidr: new.cidr,
        ipv6: new.ipv6,
        attributes,
    }
}

fn allocate_address(world: &mut Inventory, id: Id<Address>, tags: &Tags, receipt: &Receipt) {
    let Some(ip) = assigned(&id.raw, 32, receipt) else {
        return;
    };
    world.addresses.add(Address {
        id,
        tags: tags.clone(),
        ip,
        in_use: false,
        instance: None,
    });
}

fn create_nat(world: &mut Inventory, new: NewNat, id: Id<NatGateway>) {
    world.take_address(&new.address);
    world.nat_gateways.add(NatGateway {
        id,
        tags: new.tags,
        vpc: new.vpc,
        subnet: new.subnet,
        phase: Phase::Pending,
        address: Some(new.address),
        ip: None,
        failure: None,
        created: i64::MAX,
    });
}

fn associate_table(world: &mut Inventory, table: &Id<RouteTable>, subnet: &Id<Subnet>) {
    if world.subnets.get(subnet).is_none() {
        return;
    }
    world.route_tables.update(table, |table| {
        table.subnets.insert(subnet.clone());
    });
}

/// A route that has this target already may be known to be a blackhole, and stays one.
fn set_route(table: &mut RouteTable, destination: Cidr, target: &RouteTarget) {
    let current = table.routes.get(&destination);
    if current.is_none_or(|route| route.target != *target) {
        let route = Route {
            target: target.clone(),
            blackhole: false,
        };
        table.routes.insert(destination, route);
    }
}

fn security_group(id: Id<SecurityGroup>, vpc: &Id<Vpc>, name: &str, tags: &Tags) -> SecurityGroup {
    let to_anywhere = Rule {
        traffic: Traffic::ALL,
        source: Source::Cidr(Cidr::ANY_V4),
    };
    SecurityGroup {
        id,
        tags: tags.clone(),
        vpc: vpc.clone(),
        name: name.to_owned(),
        ingress: BTreeMap::new(),
        egress: [to_anywhere].into(),
    }
}

fn instance(launch: &Launch, id: Id<Instance>) -> Instance {
    let launch = launch.clone();
    let spot = match launch.options.market {
        Market::Spot { .. } => true,
        Market::OnDemand | Market::CapacityBlock => false,
    };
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
        profile: launch.options.profile,
        spot,
        host: launch.host,
        attributes: launch.options.attributes,
        interfaces: Vec::new(),
        root_device: launch.root_device,
        volumes: Vec::new(),
        lasting_volumes: Vec::new(),
        client_token: None,
    }
}

fn associate_address(world: &mut Inventory, address: &Id<Address>, id: &Id<Instance>) {
    let instance = world.instances.get(id);
    if instance.is_none_or(|instance| instance.state.is_ending()) {
        return;
    }
    // It takes the place of the one that the instance had.
    let is_displaced =
        |other: &Address| other.id != *address && other.instance.as_ref() == Some(id);
    world.addresses.update_where(is_displaced, |other| {
        other.in_use = false;
        other.instance = None;
    });
    world.addresses.update(address, |address| {
        address.in_use = true;
        address.instance = Some(id.clone());
    });
}

/// An interface shows both by itself and in its instance.
fn set_interface_groups(
    world: &mut Inventory,
    id: &Id<Interface>,
    groups: &BTreeSet<Id<SecurityGroup>>,
) {
    world
        .interfaces
        .update(id, |interface| interface.groups.clone_from(groups));
    let has_interface = |instance: &Instance| {
        instance
            .interfaces
            .iter()
            .any(|attached| attached.id == *id)
    };
    world.instances.update_where(has_interface, |instance| {
        for attached in &mut instance.interfaces {
            if attached.id == *id {
                attached.groups.clone_from(groups);
            }
        }
    });
}
