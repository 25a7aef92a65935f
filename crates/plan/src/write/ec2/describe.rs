//! Puts each write into words, as the lines of a diff.

use super::{Ec2Write, Launch, NewNat, RangeSource};
use crate::model::*;
use crate::value::{Cidr, Id, Rule};
use crate::write::ServiceWrite;
use crate::write::describe::*;
use crate::{Line, names};

pub(super) fn lines(write: &Ec2Write, before: &Inventory) -> Vec<Line> {
    match write {
        Ec2Write::Tag { on, tags } => tags_set(before, on, tags),
        Ec2Write::Untag { on, keys } => tags_removed(before, on, keys),
        Ec2Write::Delete(_) => Vec::new(),
        Ec2Write::Template(write) => write.describe(before),
        Ec2Write::CreateVpc { ipv4, ipv6, tags } => {
            tagged([ipv4].into_iter().chain(ipv6).map(range), tags)
        }
        Ec2Write::SetVpcAttributes { vpc, attributes } => {
            attributes_set(before, &vpc.handle(), attributes)
        }
        Ec2Write::AddIpv4Range { cidr, .. } => vec![Line::add(format!("range {cidr}"))],
        Ec2Write::CreateSubnet(new) => {
            let ranges = list(new.cidr.iter().chain(&new.ipv6));
            tagged([Line::add(format!("{ranges} in {}", new.zone))], &new.tags)
        }
        Ec2Write::SetSubnetAttributes { subnet, attributes } => {
            attributes_set(before, &subnet.handle(), attributes)
        }
        Ec2Write::CreateGateway { tags, .. }
        | Ec2Write::CreateRouteTable { tags, .. }
        | Ec2Write::CreateEndpoint { tags, .. }
        | Ec2Write::CreateGroup { tags, .. } => tagged([], tags),
        Ec2Write::AttachGateway { vpc, .. } => {
            vec![Line::add(format!("attached to {}", label(before, vpc)))]
        }
        Ec2Write::DetachGateway { vpc, .. } => {
            vec![Line::remove(format!("attached to {}", label(before, vpc)))]
        }
        Ec2Write::AllocateAddress { pool, tags } => {
            let line = pool
                .as_ref()
                .map(|pool| Line::add(format!("from pool {pool}")));
            tagged(line, tags)
        }
        Ec2Write::CreateNat(new) => new_nat(before, new),
        Ec2Write::AssociateRouteTable { subnet, .. } => {
            vec![Line::add(format!("serves {}", label(before, subnet)))]
        }
        Ec2Write::SetRoute {
            table,
            destination,
            target,
            ..
        } => {
            vec![route(before, table, destination, target)]
        }
        Ec2Write::DeleteRoute { table, destination } => {
            let old = before
                .route_tables
                .get(table)
                .and_then(|table| table.routes.get(destination));
            let target = old.map(|route| route_target(before, &route.target));
            vec![Line::unset(format!("route {destination}"), target)]
        }
        Ec2Write::CreateInterfaceEndpoint(new) => new.describe(before),
        Ec2Write::ChangeEndpoint { change, .. } => change.describe(before),
        Ec2Write::RouteToEndpoint { tables, .. } => {
            vec![Line::add(format!("serves {}", labels(before, tables)))]
        }
        Ec2Write::Grant { rules, .. } => rules
            .iter()
            .map(|(rule, description)| Line::add(described(before, rule, description)))
            .collect(),
        Ec2Write::Redescribe { group, rules } => rules
            .iter()
            .map(|(rule, description)| redescribed(before, group, rule, description))
            .collect(),
        Ec2Write::Revoke { group, rules } => rules
            .iter()
            .map(|rule| Line::remove(described(before, rule, description(before, group, rule))))
            .collect(),
        Ec2Write::RevokeEgress { rules, .. } => rules
            .iter()
            .map(|rule| Line::remove(format!("{} to {}", rule.traffic, source(before, rule))))
            .collect(),
        Ec2Write::Launch(launch) => new_instance(before, launch),
        Ec2Write::SetMetadataOptions {
            instance,
            attributes,
        }
        | Ec2Write::SetDnsOptions {
            instance,
            attributes,
        } => {
            let instance = before.instances.get(instance);
            settings(
                "",
                instance.map(|instance| &instance.attributes),
                attributes,
            )
        }
        Ec2Write::AllocateHost {
            zone,
            instance_type,
            tags,
            ..
        } => tagged([Line::add(format!("for {instance_type} in {zone}"))], tags),
        Ec2Write::AssociateAddress { instance, .. } => {
            vec![Line::add(format!("on {}", label(before, instance)))]
        }
        Ec2Write::SetInterfaceGroups { interface, groups } => {
            let old = before
                .instances
                .iter()
                .flat_map(|instance| &instance.interfaces)
                .find(|attached| attached.id == *interface)
                .map(|attached| labels(before, &attached.groups));
            vec![Line::set("groups", old, labels(before, groups))]
        }
    }
}

fn range(source: &RangeSource) -> Line {
    Line::add(match source {
        RangeSource::Given { cidr, .. } => format!("range {cidr}"),
        RangeSource::Ipam { pool, length } => format!("a /{length} from {pool}"),
        RangeSource::Amazon => "an IPv6 /56 from Amazon".into(),
    })
}

fn new_nat(world: &Inventory, new: &NewNat) -> Vec<Line> {
    let address = world.addresses.get(&new.address);
    let ip = match address.and_then(|address| address.ip.known()) {
        Some(ip) => ip.address().to_string(),
        None => "a new address".into(),
    };
    let subnet = label(world, &new.subnet);
    tagged([Line::add(format!("in {subnet} with {ip}"))], &new.tags)
}

fn new_instance(world: &Inventory, launch: &Launch) -> Vec<Line> {
    let instance_type = &launch.options.instance_type;
    let subnet = label(world, &launch.subnet);
    let lines = [
        Line::add(format!("{instance_type} from {} in {subnet}", launch.image)),
        Line::add(format!("groups = {}", labels(world, &launch.groups))),
    ];
    tagged(lines, &launch.tags)
}

fn route(
    world: &Inventory,
    table: &Id<RouteTable>,
    destination: &Cidr,
    target: &RouteTarget,
) -> Line {
    let table = world.route_tables.get(table);
    let old_route = table.and_then(|table| table.routes.get(destination));
    let old = old_route.map(|route| route_target(world, &route.target));
    Line::set(
        format!("route {destination}"),
        old,
        route_target(world, target),
    )
}

fn route_target(world: &Inventory, target: &RouteTarget) -> String {
    match target {
        RouteTarget::Gateway(kind, id) => world.label(&Handle::new((*kind).into(), id)),
        RouteTarget::Nat(id) => {
            let name = id.known().map_or_else(|| label(world, id), str::to_owned);
            let nat = world.nat_gateways.get(id);
            match nat.and_then(|nat| world.subnets.get(&nat.subnet)) {
                Some(subnet) => format!("{name} in {}", subnet.zone),
                None => name,
            }
        }
        RouteTarget::Other(id) => id.clone(),
    }
}

fn source(world: &Inventory, rule: &Rule) -> String {
    let pending = rule.range().filter(|range| range.known().is_none());
    let new_address = world
        .addresses
        .iter()
        .find(|address| Some(address.ip) == pending);
    match new_address.and_then(|address| address.tags.get(names::NAME)) {
        Some(name) => format!("a new {name}"),
        None => world.source_of(rule),
    }
}

fn ingress(world: &Inventory, rule: &Rule) -> String {
    format!("{} from {}", rule.traffic, source(world, rule))
}

fn described(world: &Inventory, rule: &Rule, description: &str) -> String {
    let rule = ingress(world, rule);
    if description.is_empty() {
        rule
    } else {
        format!("{rule} {description:?}")
    }
}

fn redescribed(world: &Inventory, group: &Id<SecurityGroup>, rule: &Rule, new: &str) -> Line {
    let what = format!("description of {}", ingress(world, rule));
    let old = description(world, group, rule);
    Line::set(what, Some(format!("{old:?}")), format!("{new:?}"))
}

fn description<'a>(world: &'a Inventory, group: &Id<SecurityGroup>, rule: &Rule) -> &'a str {
    world
        .groups
        .get(group)
        .and_then(|group| group.ingress.get(rule))
        .map_or("", String::as_str)
}
