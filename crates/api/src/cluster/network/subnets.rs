//! Reads the subnets that a spec lists.

use slackwater_plan::cluster::{NatMode, SubnetIntent};
use slackwater_plan::value::{Cidr, Id};

use super::ipv4_cidr;
use crate::cluster::{OWN_TAGS, Source};
use crate::text::{IpFamily, given, is_claim};
use crate::types::{SubnetSpec, VpcSpec, ZoneType};
use crate::{Findings, Path};

/// AWS's limit for one VPC.
const MOST_SUBNETS: usize = 200;

pub(super) fn read(source: &Source, findings: &mut Findings) -> Vec<SubnetIntent> {
    let network = &source.spec.network;
    let path = source.path.at("network.subnets");
    if network.subnets.len() > MOST_SUBNETS {
        findings.error(&path, format!("a VPC takes at most {MOST_SUBNETS} subnets"));
        return Vec::new();
    }
    let mut subnets: Vec<SubnetIntent> = Vec::new();
    for (path, spec) in path.items(&network.subnets) {
        let subnet = subnet(source, spec, &path, findings);
        if let Some(other) = subnets.iter().find(|other| overlap(other, &subnet)) {
            let message = format!("it overlaps subnet {}", other.key);
            findings.error(&path.at("cidrBlock"), message);
        }
        subnets.push(subnet);
    }
    if network.vpc.is_new() && !subnets.is_empty() {
        check_internet_access(source, &subnets, &path, findings);
    }
    subnets
}

fn overlap(one: &SubnetIntent, other: &SubnetIntent) -> bool {
    let pairs = [one.cidr.zip(other.cidr), one.ipv6_cidr.zip(other.ipv6_cidr)];
    pairs
        .iter()
        .flatten()
        .any(|(one, other)| one.overlaps(other))
}

/// A private subnet reaches the internet through a NAT gateway in a public subnet of its zone.
fn check_internet_access(
    source: &Source,
    subnets: &[SubnetIntent],
    path: &Path,
    findings: &mut Findings,
) {
    let nat = source.annotations.nat;
    if nat != NatMode::None && !subnets.iter().any(|subnet| subnet.public) {
        findings.error(path, "a managed VPC needs a subnet with isPublic: true");
    }
    if nat != NatMode::PerZone {
        return;
    }
    let region = &source.spec.region;
    let zones_with_nat: Vec<_> = subnets
        .iter()
        .filter(|subnet| subnet.public && subnet.cidr.is_some())
        .filter_map(|subnet| subnet.zone.as_ref())
        .collect();
    for (path, subnet) in path.items(subnets) {
        if !subnet.public
            && let Some(zone) = &subnet.zone
            && is_regular_zone(zone, region)
            && !zones_with_nat.contains(&zone)
        {
            let message = format!(
                "a private subnet needs a public IPv4 subnet in {zone} for its NAT gateway"
            );
            findings.error(&path, message);
        }
    }
}

/// `us-east-1a` is one, and the edge zone `us-east-1-bos-1a` is not.
fn is_regular_zone(zone: &str, region: &str) -> bool {
    zone.strip_prefix(region)
        .is_some_and(|rest| rest.len() == 1)
}

fn subnet(
    source: &Source,
    spec: &SubnetSpec,
    path: &Path,
    findings: &mut Findings,
) -> SubnetIntent {
    let vpc = &source.spec.network.vpc;
    let id = aws_id(spec);
    let ipv6_cidr = findings.optional_cidr(
        &path.at("ipv6CidrBlock"),
        &spec.ipv6_cidr_block,
        IpFamily::V6,
    );
    let asks_for_ipv6 = spec.is_ipv6 || ipv6_cidr.is_some();
    let mut tags = spec.tags.clone();
    if id.is_some() {
        // Older releases of CAPA copied a subnet's live tags into the spec.
        tags.retain(|key, _| !key.starts_with("aws:") && !is_claim(key, source.name));
    }
    let tags = findings.without_claims(&path.at("tags"), &tags, source.name);

    let is_new = id.is_none() || vpc.is_new();
    if is_new {
        findings.check_tags(&path.at("tags"), &tags, OWN_TAGS);
        if spec.id.is_empty() || spec.id.len() > 256 {
            findings.error(
                &path.at("id"),
                "it becomes a Name tag, of 1 to 256 characters",
            );
        }
        if asks_for_ipv6 {
            check_can_have_ipv6(vpc, spec, path, findings);
        }
    }
    let zone = given(&spec.availability_zone);
    let has_range = !spec.cidr_block.is_empty() || asks_for_ipv6;
    if vpc.is_new() && (zone.is_none() || !has_range) {
        findings.error(
            path,
            "a new subnet needs availabilityZone and cidrBlock; borrowing one needs network.vpc.id",
        );
    }
    let region = &source.spec.region;
    if zone.as_ref().is_some_and(|zone| !zone.starts_with(region)) {
        let message = format!("this is not a zone of {region}");
        findings.error(&path.at("availabilityZone"), message);
    }

    let vpc_has_ipv6 = vpc.ipv6.is_some();
    SubnetIntent {
        key: spec.id.clone(),
        id: id.map(Id::new),
        recorded: !spec.resource_id.is_empty(),
        zone,
        cidr: ipv4_cidr(&path.at("cidrBlock"), &spec.cidr_block, findings),
        ipv6_cidr: if vpc_has_ipv6 { ipv6_cidr } else { None },
        ipv6: vpc_has_ipv6 && asks_for_ipv6,
        public: spec.is_public,
        tags,
    }
}

/// The ID that was written back, or else the one by which the subnet is borrowed.
fn aws_id(spec: &SubnetSpec) -> Option<&str> {
    if !spec.resource_id.is_empty() {
        Some(&spec.resource_id)
    } else if spec.id.starts_with("subnet-") {
        Some(&spec.id)
    } else {
        None
    }
}

fn check_can_have_ipv6(vpc: &VpcSpec, spec: &SubnetSpec, path: &Path, findings: &mut Findings) {
    if vpc.ipv6.is_none() {
        findings.error(path, "an IPv6 subnet needs network.vpc.ipv6");
    }
    if matches!(spec.zone_type, Some(ZoneType::Local | ZoneType::Wavelength)) {
        findings.error(
            path,
            "a subnet in a Local or Wavelength zone cannot have IPv6",
        );
    }
}

/// Each subnet must lie within one of the VPC's `ranges`.
pub(super) fn check_within(
    source: &Source,
    subnets: &[SubnetIntent],
    ranges: &[Cidr],
    findings: &mut Findings,
) {
    for (path, subnet) in source.path.at("network.subnets").items(subnets) {
        if let Some(cidr) = subnet.cidr
            && !ranges.iter().any(|range| range.contains(&cidr))
        {
            let ranges: Vec<_> = ranges.iter().map(Cidr::to_string).collect();
            let message = format!("{cidr} lies outside the VPC's {}", ranges.join(", "));
            findings.error(&path.at("cidrBlock"), message);
        }
    }
}
