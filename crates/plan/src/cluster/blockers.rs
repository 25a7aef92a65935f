//! Names what will keep AWS from deleting a resource: the things that use it and that the plan does not remove.

use crate::draft::Draft;
use crate::model::*;
use crate::names;
use crate::value::{Id, Rule, Source};

/// `draft.world` must already lack whatever the plan deletes first.
pub(super) fn of(draft: &Draft, target: &Handle) -> Vec<String> {
    let world = &draft.world;
    let id = &target.id;
    let users = match target.kind {
        Kind::SecurityGroup => users_of_group(world, &id.typed()),
        Kind::Subnet => users_of_subnet(world, &id.typed()),
        Kind::InternetGateway => users_of_gateway(world, target),
        Kind::RouteTable => users_of_route_table(world, &id.typed()),
        Kind::TargetGroup => users_of_target_group(world, &id.typed()),
        Kind::Vpc => users_of_vpc(world, target),
        _ => Vec::new(),
    };
    let describe = |user| match owner(world, user) {
        Some(owner) => format!("{} of {owner}", user.mention()),
        None => user.mention(),
    };
    users.into_iter().map(describe).collect()
}

/// What may have nothing in a subnet just now, so that AWS would delete the subnet from under it.
pub(super) fn placed_in(world: &Inventory, id: &Id<Subnet>) -> Vec<String> {
    let users = [
        select(&world.scaling_groups, |group| group.subnets.contains(id)),
        select(&world.eks_clusters, |cluster| cluster.subnets.contains(id)),
        select(&world.node_groups, |group| group.fixed.subnets.contains(id)),
        select(&world.fargate_profiles, |profile| {
            profile.subnets.contains(id)
        }),
    ];
    users.concat().into_iter().map(Resource::mention).collect()
}

type Users<'a> = Vec<&'a dyn Resource>;

fn select<T: Resource + Clone>(table: &Table<T>, is_user: impl Fn(&T) -> bool) -> Users<'_> {
    let users = table.iter().filter(|resource| is_user(resource));
    users.map(|resource| resource as &dyn Resource).collect()
}

fn select_interfaces(world: &Inventory, is_user: impl Fn(&Interface) -> bool) -> Users<'_> {
    select(&world.interfaces, |interface| {
        is_user(interface) && outlives_the_plan(world, interface)
    })
}

fn select_endpoints(world: &Inventory, is_user: impl Fn(&EndpointInterfaces) -> bool) -> Users<'_> {
    select(&world.endpoints, |endpoint| {
        endpoint.phase.is_live() && endpoint.interfaces.as_ref().is_some_and(&is_user)
    })
}

fn users_of_group<'a>(world: &'a Inventory, id: &Id<SecurityGroup>) -> Users<'a> {
    let names_it = |rule: &Rule| matches!(&rule.source, Source::Group(source) if source == id);
    let groups = select(&world.groups, |other| {
        other.id != *id && other.ingress.keys().chain(&other.egress).any(names_it)
    });
    let balancers = select(&world.balancers, |balancer| balancer.groups.contains(id));
    let interfaces = select_interfaces(world, |interface| interface.groups.contains(id));
    let endpoints = select_endpoints(world, |interfaces| interfaces.groups.contains(id));
    [groups, balancers, endpoints, interfaces].concat()
}

fn users_of_subnet<'a>(world: &'a Inventory, id: &Id<Subnet>) -> Users<'a> {
    let balancers = select(&world.balancers, |balancer| balancer.subnets.contains(id));
    let nats = select(&world.nat_gateways, |nat| {
        nat.subnet == *id && nat.phase.is_live()
    });
    let interfaces = select_interfaces(world, |interface| interface.subnet == *id);
    let endpoints = select_endpoints(world, |interfaces| interfaces.subnets.contains(id));
    [balancers, nats, endpoints, interfaces].concat()
}

/// All that has a public address in its VPC.
fn users_of_gateway<'a>(world: &'a Inventory, gateway: &Handle) -> Users<'a> {
    let vpc = world.find(gateway).and_then(Resource::parent);
    let inside = |resource: &dyn Resource| resource.parent() == vpc;
    let balancers = select(&world.balancers, |balancer| {
        inside(balancer) && !balancer.internal
    });
    let nats = select(&world.nat_gateways, |nat| {
        inside(nat) && nat.phase.is_live()
    });
    let interfaces = select_interfaces(world, |interface| {
        inside(interface) && interface.has_public_ip
    });
    [balancers, nats, interfaces].concat()
}

fn users_of_route_table<'a>(world: &'a Inventory, id: &Id<RouteTable>) -> Users<'a> {
    let Some(table) = world.route_tables.get(id) else {
        return Vec::new();
    };
    select(&world.subnets, |subnet| table.subnets.contains(&subnet.id))
}

fn users_of_target_group<'a>(world: &'a Inventory, id: &Id<TargetGroup>) -> Users<'a> {
    let Some(group) = world.target_groups.get(id) else {
        return Vec::new();
    };
    select(&world.balancers, |balancer| {
        group.balancers.contains(&balancer.id)
    })
}

fn users_of_vpc<'a>(world: &'a Inventory, vpc: &Handle) -> Users<'a> {
    let inside = |resource: &dyn Resource| resource.parent().as_ref() == Some(vpc);
    let subnets = select(&world.subnets, |subnet| inside(subnet));
    let endpoints = select(&world.endpoints, |endpoint| {
        inside(endpoint) && endpoint.phase.is_live()
    });
    let gateways = select(&world.gateways, |gateway| inside(gateway));
    let groups = select(&world.groups, |group| inside(group) && !group.is_default());
    let tables = select(&world.route_tables, |table| inside(table) && !table.main);
    [subnets, endpoints, gateways, groups, tables].concat()
}

/// The interfaces of load balancers, NAT gateways and endpoints go with them, which are named in their own right.
fn outlives_the_plan(world: &Inventory, interface: &Interface) -> bool {
    let is_managed = [
        "ELB ",
        "Interface for NAT Gateway ",
        "VPC Endpoint Interface ",
    ]
    .iter()
    .any(|start| interface.description.starts_with(start));
    let instance = interface
        .instance
        .as_ref()
        .and_then(|id| world.instances.get(id));
    !is_managed && !instance.is_some_and(|instance| instance.state.is_ending())
}

/// Whose the resource is, as far as AWS tells.
fn owner(world: &Inventory, user: &dyn Resource) -> Option<String> {
    if user.kind() == Kind::Interface
        && let Some(interface) = world.interfaces.get(&user.raw_id().typed())
        && let Some(owner) = owner_of_interface(interface)
    {
        return Some(owner);
    }
    if let Some(service) = user.tags().get(names::SERVICE) {
        return Some(format!("Service {service}"));
    }
    let cluster = names::owners(user.tags()).next()?;
    Some(format!("cluster {cluster}"))
}

fn owner_of_interface(interface: &Interface) -> Option<String> {
    if let Some(instance) = &interface.instance {
        Some(format!("instance {instance}"))
    } else if !interface.description.is_empty() {
        Some(format!("{:?}", interface.description))
    } else {
        interface.requester.clone()
    }
}
