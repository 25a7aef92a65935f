//! Security groups and their rules, in our types and in EC2's.

use aws_sdk_ec2::types as sdk;
use slackwater_plan::model::SecurityGroup;
use slackwater_plan::value::{Id, Rule, Source, Traffic};

use super::network::cidr;
use super::tags_from;
use crate::nonempty;

pub(super) fn group(group: sdk::SecurityGroup) -> Option<SecurityGroup> {
    let ingress = group.ip_permissions().iter().flat_map(rules);
    let egress = group.ip_permissions_egress().iter().flat_map(rules);
    Some(SecurityGroup {
        id: Id::new(group.group_id()?),
        vpc: Id::new(group.vpc_id()?),
        name: group.group_name()?.to_owned(),
        ingress: ingress.collect(),
        egress: egress.map(|(rule, _)| rule).collect(),
        tags: tags_from(group.tags),
    })
}

fn traffic(permission: &sdk::IpPermission) -> Option<Traffic> {
    let from = permission.from_port.unwrap_or(-1);
    let to = permission.to_port.unwrap_or(-1);
    Traffic::new(permission.ip_protocol()?, from.into(), to.into()).ok()
}

/// EC2 merges all sources of the same traffic into one permission.
fn rules(permission: &sdk::IpPermission) -> Vec<(Rule, String)> {
    let Some(traffic) = traffic(permission) else {
        return Vec::new();
    };
    let mut rules = Vec::new();
    let mut add = |source: Option<Source>, description: Option<&str>| {
        if let Some(source) = source {
            let description = description.unwrap_or_default().to_owned();
            rules.push((Rule { traffic, source }, description));
        }
    };
    for range in permission.ip_ranges() {
        add(cidr(range.cidr_ip()).map(Source::Cidr), range.description());
    }
    for range in permission.ipv6_ranges() {
        let source = cidr(range.cidr_ipv6()).map(Source::Cidr);
        add(source, range.description());
    }
    for pair in permission.user_id_group_pairs() {
        let source = pair.group_id().map(Id::new).map(Source::Group);
        add(source, pair.description());
    }
    for list in permission.prefix_list_ids() {
        let source = list.prefix_list_id.clone().map(Source::PrefixList);
        add(source, list.description());
    }
    rules
}

pub(super) fn permission(rule: &Rule, description: Option<&str>) -> sdk::IpPermission {
    let ports = rule.traffic.ports();
    let text = nonempty(description);
    let permission = sdk::IpPermission::builder()
        .ip_protocol(rule.traffic.protocol())
        .set_from_port(ports.map(|(from, _)| from))
        .set_to_port(ports.map(|(_, to)| to));
    let permission = match &rule.source {
        Source::Cidr(cidr) if cidr.is_ipv6() => {
            let range = sdk::Ipv6Range::builder().cidr_ipv6(cidr.to_string());
            permission.ipv6_ranges(range.set_description(text).build())
        }
        Source::Cidr(cidr) => {
            let range = sdk::IpRange::builder().cidr_ip(cidr.to_string());
            permission.ip_ranges(range.set_description(text).build())
        }
        Source::Group(id) => {
            let pair = sdk::UserIdGroupPair::builder().group_id(id.to_string());
            permission.user_id_group_pairs(pair.set_description(text).build())
        }
        Source::PrefixList(id) => {
            let list = sdk::PrefixListId::builder().prefix_list_id(id);
            permission.prefix_list_ids(list.set_description(text).build())
        }
    };
    permission.build()
}
