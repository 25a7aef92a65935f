//! Puts a write into words, as the lines of a diff.

use std::fmt::Display;

use super::{Placement, RangeSource, Write};
use crate::model::*;
use crate::value::{Id, RawId, Rule, Source, Tags};
use crate::{Line, names};

/// How a plan refers to a resource: by name if it has one.
pub(crate) fn label(world: &Inventory, id: &RawId) -> String {
    world
        .find(id)
        .and_then(Resource::name)
        .map_or_else(|| id.to_string(), str::to_owned)
}

/// `before` is the world that the write finds.
pub(crate) fn describe(write: &Write, before: &Inventory) -> Vec<Line> {
    let name = |id: &RawId| label(before, id);
    let tagged = |mut lines: Vec<Line>, tags: &Tags| {
        lines.extend(
            tags.iter()
                .map(|(key, value)| Line::add(format!("tag {key} = {value}"))),
        );
        lines
    };
    match write {
        Write::Tag { on, tags } => settings("tag ", before.find(&on.id).map(Resource::tags), tags),
        Write::Untag { keys, .. } => keys
            .iter()
            .map(|key| Line::remove(format!("tag {key}")))
            .collect(),
        Write::SetAttributes {
            on: Handle {
                kind: Kind::Instance,
                id,
            },
            attributes,
        } => settings(
            "",
            before
                .instances
                .get(&Id::from_raw(id.clone()))
                .map(|it| &it.attributes),
            attributes,
        ),
        Write::SetAttributes { on, attributes } => {
            settings("", before.attributes_of(&on.id), attributes)
        }
        Write::Delete(_) | Write::CreateBucket(_) => Vec::new(),
        Write::Register { instance, .. } => {
            vec![Line::add(format!("target {}", name(&instance.raw)))]
        }
        Write::Deregister { instance, .. } => {
            vec![Line::remove(format!("target {}", name(&instance.raw)))]
        }
        Write::Launch(launch) => {
            let lines = vec![
                Line::add(format!(
                    "{} from {} in {}",
                    launch.options.instance_type,
                    launch.image,
                    name(&launch.subnet.raw)
                )),
                Line::add(format!("groups = {}", labels(before, &launch.groups))),
            ];
            tagged(lines, &launch.tags)
        }
        Write::AllocateHost {
            zone,
            instance_type,
            tags,
            ..
        } => tagged(
            vec![Line::add(format!("for {instance_type} in {zone}"))],
            tags,
        ),
        Write::AssociateAddress { instance, .. } => {
            vec![Line::add(format!("on {}", name(&instance.raw)))]
        }
        Write::SetInterfaceGroups { interface, groups } => {
            let mut attached = before
                .instances
                .iter()
                .flat_map(|instance| &instance.interfaces);
            let old = attached
                .find(|it| it.id == *interface)
                .map(|it| labels(before, &it.groups));
            vec![Line::set("groups", old, labels(before, groups))]
        }
        Write::CreateEndpoint { tags, .. } => tagged(Vec::new(), tags),
        Write::RouteToEndpoint { tables, .. } => {
            vec![Line::add(format!("serves {}", labels(before, tables)))]
        }
        Write::Store { data, .. } => vec![Line::add(format!("{} bytes", data.expose().len()))],
        Write::CreateVpc { ipv4, ipv6, tags } => {
            tagged([ipv4].into_iter().chain(ipv6).map(range).collect(), tags)
        }
        Write::AddIpv4Range { cidr, .. } => vec![Line::add(format!("range {cidr}"))],
        Write::CreateSubnet {
            zone,
            cidr,
            ipv6,
            tags,
            ..
        } => tagged(
            vec![Line::add(format!(
                "{} in {zone}",
                list(cidr.iter().chain(ipv6))
            ))],
            tags,
        ),
        Write::AllocateAddress { pool, tags } => tagged(
            pool.iter()
                .map(|pool| Line::add(format!("from pool {pool}")))
                .collect(),
            tags,
        ),
        Write::CreateGateway { tags, .. }
        | Write::CreateRouteTable { tags, .. }
        | Write::CreateGroup { tags, .. } => tagged(Vec::new(), tags),
        Write::AttachGateway { vpc, .. } => {
            vec![Line::add(format!("attached to {}", name(&vpc.raw)))]
        }
        Write::DetachGateway { vpc, .. } => {
            vec![Line::remove(format!("attached to {}", name(&vpc.raw)))]
        }
        Write::CreateNat(new) => {
            let ip = before
                .addresses
                .get(&new.address)
                .and_then(|address| address.ip.known());
            let ip = ip.map_or_else(|| "a new address".into(), |ip| ip.address().to_string());
            tagged(
                vec![Line::add(format!("in {} with {ip}", name(&new.subnet.raw)))],
                &new.tags,
            )
        }
        Write::AssociateRouteTable { subnet, .. } => {
            vec![Line::add(format!("serves {}", name(&subnet.raw)))]
        }
        Write::SetRoute {
            table,
            destination,
            target,
            ..
        } => {
            let old = before
                .route_tables
                .get(table)
                .and_then(|table| table.routes.get(destination));
            let old = old.map(|route| route_target(before, &route.target));
            vec![Line::set(
                format!("route {destination}"),
                old,
                route_target(before, target),
            )]
        }
        Write::Grant { rules, .. } => rules
            .iter()
            .map(|(rule, description)| Line::add(described(before, rule, description)))
            .collect(),
        Write::Redescribe { group, rules } => {
            let line = |(rule, new): &(Rule, String)| {
                let old = format!("{:?}", description(before, group, rule));
                Line::set(
                    format!("description of {}", ingress(before, rule)),
                    Some(old),
                    format!("{new:?}"),
                )
            };
            rules.iter().map(line).collect()
        }
        Write::Revoke { group, rules } => rules
            .iter()
            .map(|rule| Line::remove(described(before, rule, description(before, group, rule))))
            .collect(),
        Write::RevokeEgress { rules, .. } => rules
            .iter()
            .map(|rule| Line::remove(format!("{} to {}", rule.traffic, source(before, rule))))
            .collect(),
        Write::CreateBalancer(new) => {
            let stack = if new.dualstack { ", dual stack" } else { "" };
            let mut lines = vec![
                Line::add(format!(
                    "{}, {}{stack}",
                    new.kind,
                    scheme_name(new.internal)
                )),
                Line::add(format!("subnets = {}", placed(before, &new.placements))),
                Line::add(format!("groups = {}", labels(before, &new.groups))),
            ];
            lines.extend(
                new.classic_ports
                    .map(|(from, to)| Line::add(format!("TCP {from} to port {to}"))),
            );
            tagged(lines, &new.tags)
        }
        Write::SetBalancerSubnets {
            balancer,
            placements,
        } => {
            let old = before
                .balancers
                .get(balancer)
                .map(|balancer| labels(before, &balancer.subnets));
            vec![Line::set("subnets", old, placed(before, placements))]
        }
        Write::JoinSubnets { subnets, .. } => {
            vec![Line::add(format!("subnets {}", labels(before, subnets)))]
        }
        Write::LeaveSubnets { subnets, .. } => {
            vec![Line::remove(format!("subnets {}", labels(before, subnets)))]
        }
        Write::AddClassicListener {
            ports: (from, to), ..
        } => vec![Line::add(format!("TCP {from} to port {to}"))],
        Write::SetBalancerGroups { on, groups } => {
            let old = before
                .balancers
                .get(&Id::from_raw(on.id.clone()))
                .map(|old| labels(before, &old.groups));
            vec![Line::set("groups", old, labels(before, groups))]
        }
        Write::SetHealthCheck { on, check } => {
            let of_group = before
                .target_groups
                .get(&Id::from_raw(on.id.clone()))
                .map(|group| &group.check);
            let old = of_group.or_else(|| {
                before
                    .balancers
                    .get(&Id::from_raw(on.id.clone()))?
                    .classic_check
                    .as_ref()
            });
            vec![Line::set("health check", old, check)]
        }
        Write::CreateTargetGroup(new) => {
            let family = if new.ipv6 { "IPv6" } else { "IPv4" };
            let port = Line::add(format!("TCP {} over {family}", new.port));
            tagged(
                vec![port, Line::add(format!("health check = {}", new.check))],
                &new.tags,
            )
        }
        Write::CreateListener {
            port,
            target_group,
            tags,
            ..
        } => tagged(
            vec![Line::add(format!(
                "TCP {port} to {}",
                name(&target_group.raw)
            ))],
            tags,
        ),
        Write::RedirectListener {
            listener,
            target_group,
        } => {
            let old = before
                .listeners
                .get(listener)
                .and_then(|listener| listener.target_group.as_ref());
            vec![Line::set(
                "target group",
                old.map(|old| name(&old.raw)),
                name(&target_group.raw),
            )]
        }
    }
}

fn settings(prefix: &str, old: Option<&Tags>, new: &Tags) -> Vec<Line> {
    new.iter()
        .map(|(key, value)| {
            Line::set(
                format!("{prefix}{key}"),
                old.and_then(|old| old.get(key)),
                value,
            )
        })
        .collect()
}

fn range(source: &RangeSource) -> Line {
    Line::add(match source {
        RangeSource::Given { cidr, .. } => format!("range {cidr}"),
        RangeSource::Ipam { pool, length } => format!("a /{length} from {pool}"),
        RangeSource::Amazon => "an IPv6 /56 from Amazon".into(),
    })
}

fn route_target(world: &Inventory, target: &RouteTarget) -> String {
    match target {
        RouteTarget::Gateway(_, id) => label(world, &id.raw),
        RouteTarget::Nat(id) => {
            let zone = world
                .nat_gateways
                .get(id)
                .and_then(|nat| world.subnets.get(&nat.subnet));
            let name = id
                .known()
                .map_or_else(|| label(world, &id.raw), str::to_owned);
            zone.map_or_else(
                || name.clone(),
                |subnet| format!("{name} in {}", subnet.zone),
            )
        }
        RouteTarget::Other(id) => id.clone(),
    }
}

fn source(world: &Inventory, rule: &Rule) -> String {
    match &rule.source {
        Source::Cidr(cidr) => {
            let new_address = world
                .addresses
                .iter()
                .find(|address| address.ip == *cidr && cidr.known().is_none());
            let name = new_address.and_then(|address| address.tags.get(names::NAME));
            name.map_or_else(|| cidr.to_string(), |name| format!("a new {name}"))
        }
        Source::Group(group) => label(world, &group.raw),
        Source::PrefixList(id) => id.clone(),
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

fn description<'a>(world: &'a Inventory, group: &Id<SecurityGroup>, rule: &Rule) -> &'a str {
    world
        .groups
        .get(group)
        .and_then(|group| group.ingress.get(rule))
        .map_or("", String::as_str)
}

fn placed(world: &Inventory, placements: &[Placement]) -> String {
    labels(world, placements.iter().map(|placement| &placement.subnet))
}

fn labels<'a, T: 'a>(world: &Inventory, ids: impl IntoIterator<Item = &'a Id<T>>) -> String {
    let mut labels: Vec<_> = ids.into_iter().map(|id| label(world, &id.raw)).collect();
    labels.sort();
    list(labels)
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}
