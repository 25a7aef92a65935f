//! An account as a sorted list of sentences without IDs, so that two accounts can be compared.

use slackwater_plan::model::*;
use slackwater_plan::value::{Rule, Source};

pub type Facts = Vec<String>;

/// Panics with the facts that only one side has.
#[track_caller]
pub fn assert_same(found: &Facts, expected: &Facts, what: &str) {
    let only = |these: &Facts, those: &Facts| {
        let count = |facts: &Facts, fact| facts.iter().filter(|other| *other == fact).count();
        these
            .iter()
            .filter(|fact| count(these, *fact) > count(those, *fact))
            .cloned()
            .collect::<Vec<_>>()
    };
    assert!(
        found == expected,
        "{what}\nextra: {:#?}\nmissing: {:#?}",
        only(found, expected),
        only(expected, found)
    );
}

fn label(world: &Inventory, id: &Handle) -> String {
    let Some(resource) = world.find(id) else {
        return "something gone".into();
    };
    let place = |subnet| {
        world.subnets.get(subnet).map(|it| {
            format!(
                "{} {:?}",
                it.zone,
                it.cidr.or(it.ipv6).map(|it| it.to_string())
            )
        })
    };
    let detail = match resource.kind() {
        Kind::Subnet => world
            .subnets
            .iter()
            .find(|it| it.handle() == *id)
            .and_then(|it| place(&it.id)),
        Kind::NatGateway => world
            .nat_gateways
            .iter()
            .find(|it| it.handle() == *id)
            .and_then(|it| place(&it.subnet)),
        Kind::Listener => world
            .listeners
            .iter()
            .find(|it| it.handle() == *id)
            .map(|it| format!("{} of {}", it.port, label(world, &it.parent().unwrap()))),
        Kind::Target => Some(String::new()),
        // A machine's address is named after its instance.
        Kind::Address => resource
            .name()
            .map(|name| name.split("-i-").next().unwrap().to_owned()),
        _ => resource.name().map(str::to_owned),
    };
    format!("{} {}", resource.kind().noun(), detail.unwrap_or_default())
}

/// A rule, with groups by name and the account's own addresses as one.
pub(crate) fn access(world: &Inventory, group: &SecurityGroup, rule: &Rule) -> String {
    let source = match &rule.source {
        Source::Cidr(cidr) if world.addresses.iter().any(|address| address.ip == *cidr) => {
            "an address of ours".into()
        }
        Source::Cidr(cidr) => cidr.to_string(),
        Source::Group(id) => label(world, &id.handle()),
        Source::PrefixList(id) => id.clone(),
    };
    format!("{} lets in {} from {source}", group.name, rule.traffic)
}

pub fn facts(world: &Inventory) -> Facts {
    let mut world = world.clone();
    world
        .nat_gateways
        .retain(|nat| !matches!(nat.phase, Phase::Failed | Phase::Deleted));
    world
        .instances
        .retain(|instance| instance.state != InstanceState::Terminated);
    let (world, mut facts) = (&world, Facts::new());
    let name = |id: &Handle| label(world, id);
    let mut say = |id: &Handle, fact: String| facts.push(format!("{}: {fact}", name(id)));
    for resource in world.resources() {
        let id = &resource.handle();
        say(
            id,
            format!("exists in {:?}", resource.parent().as_ref().map(name)),
        );
        resource.tags().iter().for_each(|(key, value)| {
            say(
                id,
                format!("tag {key}={}", value.split("-i-").next().unwrap()),
            )
        });
        world
            .attributes_of(id)
            .into_iter()
            .flatten()
            .for_each(|(key, value)| say(id, format!("{key}={value}")));
    }
    world.vpcs.iter().for_each(|it| {
        say(
            &it.handle(),
            format!("{} {:?} {:?}", it.cidr, it.secondary_cidrs, it.ipv6),
        )
    });
    world
        .subnets
        .iter()
        .for_each(|it| say(&it.handle(), format!("IPv6 {:?}", it.ipv6)));
    world
        .addresses
        .iter()
        .for_each(|it| say(&it.handle(), format!("in use: {}", it.in_use)));
    world
        .nat_gateways
        .iter()
        .for_each(|it| say(&it.handle(), format!("{:?}", it.phase)));
    world.target_groups.iter().for_each(|it| {
        say(
            &it.handle(),
            format!("{} {} {}", it.port, it.ipv6, it.check),
        )
    });
    world.listeners.iter().for_each(|it| {
        say(
            &it.handle(),
            format!(
                "to {:?}",
                it.target_group.as_ref().map(|it| name(&it.handle()))
            ),
        )
    });
    world.targets.iter().for_each(|it| {
        say(
            &it.registry.handle(),
            format!(
                "has {}, draining: {}",
                name(&it.instance.handle()),
                it.draining
            ),
        )
    });
    world
        .endpoints
        .iter()
        .for_each(|it| say(&it.handle(), format!("serves {}", it.route_tables.len())));
    world.interfaces.iter().for_each(|it| {
        it.groups
            .iter()
            .for_each(|group| say(&it.handle(), name(&group.handle())))
    });
    for it in world.instances.iter() {
        say(
            &it.handle(),
            format!(
                "{:?} {} {} {:?} in {}",
                it.state, it.instance_type, it.image, it.key_name, it.zone
            ),
        );
    }
    for table in world.route_tables.iter() {
        table.subnets.iter().for_each(|subnet| {
            say(
                &table.handle(),
                format!("serves {}", name(&subnet.handle())),
            )
        });
        for (destination, Route { target, blackhole }) in &table.routes {
            let target = match target {
                RouteTarget::Gateway(kind, id) => name(&Handle::new((*kind).into(), id)),
                RouteTarget::Nat(id) => name(&id.handle()),
                RouteTarget::Other(id) => id.clone(),
            };
            say(
                &table.handle(),
                format!(
                    "routes {destination} to {target}{}",
                    if *blackhole { " (blackhole)" } else { "" }
                ),
            );
        }
    }
    for group in world.groups.iter() {
        group.ingress.iter().for_each(|(rule, text)| {
            say(
                &group.handle(),
                format!("{} {text:?}", access(world, group, rule)),
            )
        });
        say(
            &group.handle(),
            format!("{} egress rules", group.egress.len()),
        );
    }
    for it in world.balancers.iter() {
        say(
            &it.handle(),
            format!(
                "{:?} {} {} {:?} {:?}",
                it.phase, it.internal, it.dualstack, it.classic_ports, it.classic_check
            ),
        );
        it.subnets
            .iter()
            .map(|id| id.handle())
            .chain(it.groups.iter().map(|id| id.handle()))
            .for_each(|id| say(&it.handle(), format!("uses {}", name(&id))));
    }
    facts.extend(
        world
            .stored
            .iter()
            .filter(|(_, is_there)| **is_there)
            .map(|(at, _)| format!("bootstrap data at {}", at.id)),
    );
    facts.sort();
    facts
}
