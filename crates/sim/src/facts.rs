//! An account as a sorted list of sentences without IDs, so that two accounts can be compared.

use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Rule, Source};

pub type Facts = Vec<String>;

/// Panics with the facts that only one side has.
#[track_caller]
pub fn assert_same(found: &Facts, expected: &Facts, what: &str) {
    assert!(
        found == expected,
        "{what}\nextra: {:#?}\nmissing: {:#?}",
        surplus(found, expected),
        surplus(expected, found)
    );
}

/// The facts that `these` has more often than `those`.
fn surplus<'a>(these: &'a Facts, those: &Facts) -> Vec<&'a String> {
    let count = |facts: &Facts, fact| facts.iter().filter(|other| *other == fact).count();
    let is_surplus = |fact: &&'a String| count(these, *fact) > count(those, *fact);
    these.iter().filter(is_surplus).collect()
}

/// Names a resource by what is the same in every account.
fn label(world: &Inventory, handle: &Handle) -> String {
    let Some(resource) = world.find(handle) else {
        return "something gone".into();
    };
    let id = &handle.id;
    let name = resource.name().unwrap_or_default();
    let detail = match handle.kind {
        Kind::Subnet => place(world, &id.typed()),
        Kind::NatGateway => place(world, &world.nat_gateways.get(&id.typed()).unwrap().subnet),
        Kind::Listener => {
            let listener = world.listeners.get(&id.typed()).unwrap();
            let balancer = label(world, &listener.parent().unwrap());
            format!("{} of {balancer}", listener.port)
        }
        Kind::Target => String::new(),
        Kind::Address => without_instance_id(name).into(),
        _ => name.into(),
    };
    format!("{} {detail}", handle.kind.noun())
}

fn place(world: &Inventory, subnet: &Id<Subnet>) -> String {
    let Some(subnet) = world.subnets.get(subnet) else {
        return String::new();
    };
    let range = subnet.cidr.or(subnet.ipv6).map(|range| range.to_string());
    format!("{} {range:?}", subnet.zone)
}

/// A machine's address is named and tagged after its instance.
fn without_instance_id(text: &str) -> &str {
    text.split_once("-i-").map_or(text, |(start, _)| start)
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
    // Its tags are those of the moment when it was stored. `stored` says that it is there.
    world.stored_data = Table::default();
    let mut writer = Writer {
        world: &world,
        facts: Facts::new(),
    };
    writer.tags_and_attributes();
    writer.network();
    writer.routes();
    writer.rules();
    writer.balancers();
    writer.machines();
    writer.facts.sort();
    writer.facts
}

struct Writer<'a> {
    world: &'a Inventory,
    facts: Facts,
}

impl Writer<'_> {
    fn say(&mut self, subject: &dyn Resource, fact: String) {
        let subject = self.name(subject.handle());
        self.facts.push(format!("{subject}: {fact}"));
    }

    fn name(&self, handle: Handle) -> String {
        label(self.world, &handle)
    }

    fn tags_and_attributes(&mut self) {
        let world = self.world;
        for resource in world.resources() {
            let parent = resource.parent().map(|parent| self.name(parent));
            self.say(resource, format!("exists in {parent:?}"));
            for (key, value) in resource.tags() {
                let value = without_instance_id(value);
                self.say(resource, format!("tag {key}={value}"));
            }
            let attributes = world.attributes_of(&resource.handle());
            for (key, value) in attributes.into_iter().flatten() {
                self.say(resource, format!("{key}={value}"));
            }
        }
    }

    fn network(&mut self) {
        let world = self.world;
        for vpc in world.vpcs.iter() {
            let ranges = format!("{} {:?} {:?}", vpc.cidr, vpc.secondary_cidrs, vpc.ipv6);
            self.say(vpc, ranges);
        }
        for subnet in world.subnets.iter() {
            self.say(subnet, format!("IPv6 {:?}", subnet.ipv6));
        }
        for address in world.addresses.iter() {
            self.say(address, format!("in use: {}", address.in_use));
        }
        for nat in world.nat_gateways.iter() {
            self.say(nat, format!("{:?}", nat.phase));
        }
        for endpoint in world.endpoints.iter() {
            let tables = endpoint
                .route_tables
                .iter()
                .filter(|table| world.route_tables.get(table).is_some());
            self.say(endpoint, format!("serves {}", tables.count()));
            if let Some(interfaces) = &endpoint.interfaces {
                self.say(endpoint, format!("private DNS: {}", interfaces.private_dns));
                let subnets = interfaces.subnets.iter().map(Id::handle);
                for used in subnets.chain(interfaces.groups.iter().map(Id::handle)) {
                    self.say(endpoint, format!("uses {}", self.name(used)));
                }
            }
        }
        for record in world.dns_records.iter() {
            let target = world
                .balancers
                .iter()
                .find(|balancer| record.points_at(balancer));
            let target = target.map(|balancer| self.name(balancer.handle()));
            self.say(record, format!("{:?} to {target:?}", record.aliases.keys()));
        }
    }

    fn routes(&mut self) {
        for table in self.world.route_tables.iter() {
            for subnet in &table.subnets {
                self.say(table, format!("serves {}", self.name(subnet.handle())));
            }
            for (destination, route) in &table.routes {
                let target = match route.target.handle() {
                    Some(handle) => self.name(handle),
                    None => route.target.to_string(),
                };
                let remark = if route.blackhole { " (blackhole)" } else { "" };
                self.say(table, format!("routes {destination} to {target}{remark}"));
            }
        }
    }

    fn rules(&mut self) {
        for group in self.world.groups.iter() {
            for (rule, description) in &group.ingress {
                let access = access(self.world, group, rule);
                self.say(group, format!("{access} {description:?}"));
            }
            self.say(group, format!("{} egress rules", group.egress.len()));
        }
    }

    fn balancers(&mut self) {
        let world = self.world;
        for balancer in world.balancers.iter() {
            let settings = format!(
                "{:?} {} {} {:?} {:?}",
                balancer.phase,
                balancer.internal,
                balancer.dualstack,
                balancer.classic_ports,
                balancer.classic_check
            );
            self.say(balancer, settings);
            let subnets = balancer.subnets.iter().map(Id::handle);
            for used in subnets.chain(balancer.groups.iter().map(Id::handle)) {
                self.say(balancer, format!("uses {}", self.name(used)));
            }
        }
        for listener in world.listeners.iter() {
            let group = listener.target_group.as_ref();
            let group = group.map(|id| self.name(id.handle()));
            self.say(listener, format!("to {group:?}"));
        }
        for group in world.target_groups.iter() {
            let settings = format!("{} {} {}", group.port, group.ipv6, group.check);
            self.say(group, settings);
        }
        for target in world.targets.iter() {
            let registry = self.name(target.registry.handle());
            let instance = self.name(target.instance.handle());
            let fact = format!("{registry}: has {instance}, draining: {}", target.draining);
            self.facts.push(fact);
        }
    }

    fn machines(&mut self) {
        let world = self.world;
        for instance in world.instances.iter() {
            let settings = format!(
                "{:?} {} {} {:?} in {}",
                instance.state,
                instance.instance_type,
                instance.image,
                instance.key_name,
                instance.zone
            );
            self.say(instance, settings);
        }
        for interface in world.interfaces.iter() {
            for group in &interface.groups {
                self.say(interface, self.name(group.handle()));
            }
        }
        for (place, is_there) in &world.stored {
            if *is_there {
                self.facts.push(format!("bootstrap data at {}", place.id));
            }
        }
    }
}
