//! Names what will keep AWS from deleting a resource: the things that use it and that the plan does not remove.

use crate::draft::Draft;
use crate::model::*;
use crate::names;
use crate::value::{Rule, Source};

/// `draft.world` must already lack whatever the plan deletes first.
pub(super) fn of(draft: &Draft, target: &Handle) -> Vec<String> {
    let (world, id) = (&draft.world, &target.id);
    let mut users: Vec<&dyn Resource> = Vec::new();
    let interfaces = world
        .interfaces
        .iter()
        .filter(|interface| outlives_the_plan(world, interface));
    match target.kind {
        Kind::SecurityGroup => {
            let refers =
                |rule: &Rule| matches!(&rule.source, Source::Group(source) if source.raw == *id);
            let referrers = world
                .groups
                .iter()
                .filter(|it| it.id.raw != *id && it.ingress.keys().chain(&it.egress).any(refers));
            add(&mut users, referrers);
            add(
                &mut users,
                world
                    .balancers
                    .iter()
                    .filter(|it| it.groups.iter().any(|group| group.raw == *id)),
            );
            add(
                &mut users,
                interfaces.filter(|it| it.groups.iter().any(|group| group.raw == *id)),
            );
        }
        Kind::Subnet => {
            add(
                &mut users,
                world
                    .balancers
                    .iter()
                    .filter(|it| it.subnets.iter().any(|subnet| subnet.raw == *id)),
            );
            add(
                &mut users,
                world
                    .nat_gateways
                    .iter()
                    .filter(|it| it.subnet.raw == *id && it.phase.is_live()),
            );
            add(&mut users, interfaces.filter(|it| it.subnet.raw == *id));
        }
        Kind::InternetGateway => {
            let vpc = world.find(target).and_then(Resource::parent);
            add(
                &mut users,
                world
                    .balancers
                    .iter()
                    .filter(|it| it.parent() == vpc && !it.internal),
            );
            add(
                &mut users,
                world
                    .nat_gateways
                    .iter()
                    .filter(|it| it.parent() == vpc && it.phase.is_live()),
            );
            add(
                &mut users,
                interfaces.filter(|it| it.parent() == vpc && it.has_public_ip),
            );
        }
        Kind::RouteTable => {
            let table = world
                .route_tables
                .iter()
                .filter(|table| table.id.raw == *id);
            add(
                &mut users,
                table
                    .flat_map(|table| &table.subnets)
                    .filter_map(|subnet| world.subnets.get(subnet)),
            );
        }
        Kind::TargetGroup => {
            let group = world
                .target_groups
                .iter()
                .filter(|group| group.id.raw == *id);
            add(
                &mut users,
                group
                    .flat_map(|group| &group.balancers)
                    .filter_map(|it| world.balancers.get(it)),
            );
        }
        Kind::Vpc => {
            let inside = |resource: &dyn Resource| resource.parent().as_ref() == Some(target);
            add(&mut users, world.subnets.iter().filter(|it| inside(*it)));
            add(
                &mut users,
                world
                    .endpoints
                    .iter()
                    .filter(|it| inside(*it) && it.phase.is_live()),
            );
            add(&mut users, world.gateways.iter().filter(|it| inside(*it)));
            add(
                &mut users,
                world
                    .groups
                    .iter()
                    .filter(|it| inside(*it) && !it.is_default()),
            );
            add(
                &mut users,
                world
                    .route_tables
                    .iter()
                    .filter(|it| inside(*it) && !it.main),
            );
        }
        _ => {}
    }
    users
        .into_iter()
        .map(|user| format!("{}{}", draft.mention(user), owner(world, user)))
        .collect()
}

fn add<'a, T: Resource + 'a>(users: &mut Vec<&'a dyn Resource>, more: impl Iterator<Item = &'a T>) {
    users.extend(more.map(|resource| resource as &dyn Resource));
}

/// The interfaces of load balancers and NAT gateways go with them, which are named in their own right.
fn outlives_the_plan(world: &Inventory, interface: &Interface) -> bool {
    let is_managed = ["ELB ", "Interface for NAT Gateway "]
        .iter()
        .any(|start| interface.description.starts_with(start));
    let instance = interface
        .instance
        .as_ref()
        .and_then(|id| world.instances.get(id));
    !is_managed && !instance.is_some_and(|instance| instance.state.is_ending())
}

fn owner(world: &Inventory, user: &dyn Resource) -> String {
    let interface = world
        .interfaces
        .iter()
        .find(|interface| interface.handle() == user.handle());
    let of_interface =
        interface.and_then(
            |interface| match (&interface.instance, &interface.requester) {
                (Some(instance), _) => Some(format!("instance {instance}")),
                _ if !interface.description.is_empty() => {
                    Some(format!("{:?}", interface.description))
                }
                (None, requester) => requester.clone(),
            },
        );
    let owner = of_interface
        .or_else(|| {
            user.tags()
                .get(names::SERVICE)
                .map(|service| format!("Service {service}"))
        })
        .or_else(|| {
            names::owners(user.tags())
                .next()
                .map(|cluster| format!("cluster {cluster}"))
        });
    owner
        .map(|owner| format!(" of {owner}"))
        .unwrap_or_default()
}
