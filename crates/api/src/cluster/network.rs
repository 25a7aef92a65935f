//! Reads the VPC and its subnets.

use slackwater_plan::cluster::{
    AddressPool, DefaultSubnets, NetworkIntent, RangeIntent, SubnetIntent,
};
use slackwater_plan::value::{Cidr, Id, Tags};

use super::{OWN_TAGS, Source};
use crate::text::given;
use crate::types::*;
use crate::{Findings, Gates, Path};

/// AWS's limit for one VPC.
const MOST_SUBNETS: usize = 200;

pub(super) fn read(source: &Source, gates: &Gates, findings: &mut Findings) -> NetworkIntent {
    let (vpc, path) = (&source.spec.network.vpc, source.path.at("network.vpc"));
    let is_new = vpc.id.is_empty();
    findings.error_if(
        !is_new && !vpc.id.starts_with("vpc-"),
        &path.at("id"),
        "a VPC's ID starts with vpc-",
    );
    let primary = sized_range(&path.at("cidrBlock"), &vpc.cidr_block, findings);
    let ipam = vpc
        .ipam_pool
        .as_ref()
        .map(|pool| ipam(pool, &path.at("ipamPool"), 16, findings));
    // Once there is a VPC, the range that IPAM gave it is recorded beside the pool.
    findings.error_if(
        is_new && primary.is_some() && ipam.is_some(),
        &path.at("ipamPool"),
        "give either this or cidrBlock",
    );

    let known_primary = primary
        .or((is_new && ipam.is_none() && vpc.cidr_block.is_empty()).then_some(Cidr::DEFAULT_VPC));
    let mut secondary_cidrs: Vec<Cidr> = Vec::new();
    for (path, block) in path
        .at("secondaryCidrBlocks")
        .items(&vpc.secondary_cidr_blocks)
    {
        let path = path.at("ipv4CidrBlock");
        let Some(cidr) = sized_range(&path, &block.ipv4_cidr_block, findings) else {
            continue;
        };
        match known_primary
            .iter()
            .chain(&secondary_cidrs)
            .find(|other| other.overlaps(&cidr))
        {
            Some(other) => findings.error(&path, format!("{cidr} overlaps the VPC's {other}")),
            None => secondary_cidrs.push(cidr),
        }
    }
    let vpc_tags = if is_new {
        vpc.tags.clone()
    } else {
        Tags::new()
    };
    findings.check_tags(&path.at("tags"), &vpc_tags, OWN_TAGS);

    let subnets = subnets(source, findings);
    if let Some(primary) = known_primary.filter(|_| is_new) {
        check_within(
            source,
            &subnets,
            &[&[primary][..], &secondary_cidrs].concat(),
            findings,
        );
    }
    NetworkIntent {
        vpc: given(&vpc.id).map(|id| Id::new(&id)),
        ipv4: ipam.or(primary.map(|cidr| RangeIntent::Given { cidr, pool: None })),
        ipv6: vpc
            .ipv6
            .as_ref()
            .map(|ipv6| ipv6_range(ipv6, &path.at("ipv6"), is_new, findings)),
        secondary_cidrs,
        vpc_tags,
        subnets,
        default_subnets: DefaultSubnets {
            zones: vpc
                .availability_zone_usage_limit
                .and_then(|limit| limit.try_into().ok())
                .unwrap_or(3),
            shuffle_zones: vpc.availability_zone_selection == ZoneSelection::Random,
            prefer_public: vpc.subnet_schema == SubnetSchema::PreferPublic,
        },
        hostname_type: vpc
            .private_dns_hostname_type_on_launch
            .map(|kind| kind.as_str().to_owned()),
        address_pool: vpc
            .elastic_ip_pool
            .as_ref()
            .and_then(|pool| pool.read(&path.at("elasticIpPool"), findings)),
        empty_default_group: vpc.empty_default_group,
        tag_borrowed_subnets: gates.tag_borrowed_subnets,
    }
}

impl ElasticIpPool {
    pub(crate) fn read(&self, path: &Path, findings: &mut Findings) -> Option<AddressPool> {
        let (id, fallback) = (
            given(&self.public_ipv4_pool),
            self.public_ipv4_pool_fallback_order,
        );
        findings.error_if(
            id.is_some() != fallback.is_some(),
            path,
            "publicIpv4Pool and publicIpv4PoolFallbackOrder go together",
        );
        let id = id?;
        findings.error_if(
            !id.starts_with("ipv4pool-ec2-"),
            &path.at("publicIpv4Pool"),
            "a pool's ID starts with ipv4pool-ec2-",
        );
        Some(AddressPool {
            id,
            fall_back: fallback == Some(PoolFallback::AmazonPool),
        })
    }
}

fn sized_range(path: &Path, text: &str, findings: &mut Findings) -> Option<Cidr> {
    let cidr = findings.optional_cidr(path, text, false)?;
    findings.error_if(
        !(16..=28).contains(&cidr.length()),
        path,
        "AWS takes ranges from /16 to /28",
    );
    Some(cidr)
}

fn ipam(
    pool: &IpamPoolSpec,
    path: &Path,
    default_length: u8,
    findings: &mut Findings,
) -> RangeIntent {
    findings.error_if(
        pool.id.is_empty() && pool.name.is_empty(),
        path,
        "give the pool's id or its name",
    );
    let (least, most) = if default_length == 16 {
        (16, 28)
    } else {
        (44, 60)
    };
    let length = u8::try_from(pool.netmask_length)
        .ok()
        .filter(|length| (least..=most).contains(length));
    findings.error_if(
        length.is_none() && pool.netmask_length != 0,
        &path.at("netmaskLength"),
        format!("AWS takes {least} to {most}"),
    );
    RangeIntent::Ipam {
        id: given(&pool.id),
        name: given(&pool.name),
        length: length.unwrap_or(default_length),
    }
}

fn ipv6_range(spec: &Ipv6Spec, path: &Path, is_new: bool, findings: &mut Findings) -> RangeIntent {
    let cidr = findings.optional_cidr(&path.at("cidrBlock"), &spec.cidr_block, true);
    let ipam = spec
        .ipam_pool
        .as_ref()
        .map(|pool| ipam(pool, &path.at("ipamPool"), 56, findings));
    if is_new {
        findings.error_if(
            spec.cidr_block.is_empty() != spec.pool_id.is_empty(),
            path,
            "cidrBlock and poolId go together",
        );
        findings.error_if(
            cidr.is_some() && ipam.is_some(),
            &path.at("ipamPool"),
            "give either this or cidrBlock",
        );
    }
    cidr.map(|cidr| RangeIntent::Given {
        cidr,
        pool: given(&spec.pool_id),
    })
    .or(ipam)
    .unwrap_or(RangeIntent::Amazon)
}

fn subnets(source: &Source, findings: &mut Findings) -> Vec<SubnetIntent> {
    let (network, path) = (&source.spec.network, source.path.at("network.subnets"));
    if network.subnets.len() > MOST_SUBNETS {
        findings.error(&path, format!("a VPC takes at most {MOST_SUBNETS} subnets"));
        return Vec::new();
    }
    let mut subnets: Vec<SubnetIntent> = Vec::new();
    for (path, spec) in path.items(&network.subnets) {
        let subnet = subnet(source, spec, &path, findings);
        let overlap = |ours: Option<Cidr>, theirs: Option<Cidr>| {
            ours.zip(theirs)
                .is_some_and(|(ours, theirs)| ours.overlaps(&theirs))
        };
        if let Some(other) = subnets
            .iter()
            .find(|it| overlap(it.cidr, subnet.cidr) || overlap(it.ipv6_cidr, subnet.ipv6_cidr))
        {
            findings.error(
                &path.at("cidrBlock"),
                format!("it overlaps subnet {}", other.key),
            );
        }
        subnets.push(subnet);
    }
    if network.vpc.id.is_empty() && !subnets.is_empty() {
        findings.error_if(
            subnets.iter().all(|it| !it.public),
            &path,
            "a managed VPC needs a subnet with isPublic: true",
        );
        // The names of edge zones go on after the region's with a dash.
        let is_regular = |zone: &&String| {
            zone.strip_prefix(&source.spec.region)
                .is_some_and(|rest| rest.len() == 1)
        };
        for (path, private) in path.items(&subnets).filter(|(_, subnet)| !subnet.public) {
            let has_nat_home = |zone: &String| {
                subnets
                    .iter()
                    .any(|it| it.public && it.cidr.is_some() && it.zone.as_ref() == Some(zone))
            };
            if let Some(zone) = private
                .zone
                .as_ref()
                .filter(is_regular)
                .filter(|zone| !has_nat_home(zone))
            {
                findings.error(
                    &path,
                    format!(
                        "a private subnet needs a public IPv4 subnet in {zone} for its NAT gateway"
                    ),
                );
            }
        }
    }
    subnets
}

fn subnet(
    source: &Source,
    spec: &SubnetSpec,
    path: &Path,
    findings: &mut Findings,
) -> SubnetIntent {
    let vpc = &source.spec.network.vpc;
    let id = given(&spec.resource_id)
        .or_else(|| spec.id.starts_with("subnet-").then(|| spec.id.clone()));
    let ipv6_cidr = findings.optional_cidr(&path.at("ipv6CidrBlock"), &spec.ipv6_cidr_block, true);
    let asks_for_ipv6 = spec.is_ipv6 || ipv6_cidr.is_some();
    // Older releases of CAPA copied a subnet's live tags into the spec.
    let tags: Tags = spec
        .tags
        .clone()
        .into_iter()
        .filter(|(key, _)| id.is_none() || !key.starts_with("aws:"))
        .collect();
    if id.is_none() || vpc.id.is_empty() {
        findings.check_tags(&path.at("tags"), &tags, OWN_TAGS);
        findings.error_if(
            spec.id.is_empty() || spec.id.len() > 256,
            &path.at("id"),
            "it becomes a Name tag, of 1 to 256 characters",
        );
        findings.error_if(
            asks_for_ipv6 && vpc.ipv6.is_none(),
            path,
            "an IPv6 subnet needs network.vpc.ipv6",
        );
        let is_edge = spec
            .zone_type
            .is_some_and(|kind| kind != ZoneType::Availability);
        findings.error_if(
            asks_for_ipv6 && is_edge,
            path,
            "a subnet in a Local or Wavelength zone cannot have IPv6",
        );
    }
    if vpc.id.is_empty()
        && (spec.availability_zone.is_empty() || spec.cidr_block.is_empty() && !asks_for_ipv6)
    {
        findings.error(
            path,
            "a new subnet needs availabilityZone and cidrBlock; borrowing one needs network.vpc.id",
        );
    }
    let region = &source.spec.region;
    let is_elsewhere =
        !spec.availability_zone.is_empty() && !spec.availability_zone.starts_with(region);
    findings.error_if(
        is_elsewhere,
        &path.at("availabilityZone"),
        format!("this is not a zone of {region}"),
    );
    SubnetIntent {
        key: spec.id.clone(),
        id: id.map(|id| Id::new(&id)),
        recorded: !spec.resource_id.is_empty(),
        zone: given(&spec.availability_zone),
        cidr: sized_range(&path.at("cidrBlock"), &spec.cidr_block, findings),
        ipv6_cidr: ipv6_cidr.filter(|_| vpc.ipv6.is_some()),
        ipv6: asks_for_ipv6 && vpc.ipv6.is_some(),
        public: spec.is_public,
        tags,
    }
}

fn check_within(
    source: &Source,
    subnets: &[SubnetIntent],
    ranges: &[Cidr],
    findings: &mut Findings,
) {
    for (path, subnet) in source.path.at("network.subnets").items(subnets) {
        if let Some(cidr) = subnet
            .cidr
            .filter(|cidr| !ranges.iter().any(|range| range.contains(cidr)))
        {
            let ranges = ranges
                .iter()
                .map(Cidr::to_string)
                .collect::<Vec<_>>()
                .join(", ");
            findings.error(
                &path.at("cidrBlock"),
                format!("{cidr} lies outside the VPC's {ranges}"),
            );
        }
    }
}
