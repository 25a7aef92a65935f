//! Reads the VPC and its address ranges.

mod subnets;

use slackwater_plan::cluster::{
    AddressPool, DefaultSubnets, EndpointsIntent, NatMode, NetworkIntent, RangeIntent, SubnetIntent,
};
use slackwater_plan::names;
use slackwater_plan::value::{Cidr, Id, Tags};

use super::{ControlPlane, OWN_TAGS, Source};
use crate::text::{IpFamily, given};
use crate::types::*;
use crate::{Findings, Gates, Path, json, keys, metadata, text};

impl VpcSpec {
    /// It has no ID yet, so it is for us to make.
    fn is_new(&self) -> bool {
        self.id.is_empty()
    }
}

/// The highest quota that AWS grants.
const MOST_RANGES: usize = 50;

pub(super) fn read(source: &Source, gates: &Gates, findings: &mut Findings) -> NetworkIntent {
    let vpc = &source.spec.network.vpc;
    let path = source.path.at("network.vpc");
    if !vpc.is_new() && !vpc.id.starts_with("vpc-") {
        findings.error(&path.at("id"), "a VPC's ID starts with vpc-");
    }

    let given_cidr = ipv4_cidr(&path.at("cidrBlock"), &vpc.cidr_block, findings);
    let ipv4 = ipv4_range(vpc, given_cidr, &path, findings);
    let takes_default = vpc.is_new() && vpc.ipam_pool.is_none() && vpc.cidr_block.is_empty();
    let primary_cidr = if takes_default {
        Some(Cidr::DEFAULT_VPC)
    } else {
        given_cidr
    };
    let secondary_cidrs = secondary_cidrs(vpc, primary_cidr, &path, findings);

    // Once there is a VPC, the field only mirrors the tags that it has.
    let vpc_tags = if vpc.is_new() {
        let mut tags = findings.without_claims(&path.at("tags"), &vpc.tags, source.name);
        // Installers delete whatever this tag calls `owned`, and a copied spec has the original's.
        let is_anothers = |key: &str| {
            key.strip_prefix(names::CLOUD_PREFIX)
                .is_some_and(|name| name != source.name)
        };
        tags.retain(|key, value| !is_anothers(key) || value != names::OWNED);
        tags
    } else {
        Tags::new()
    };
    findings.check_tags(&path.at("tags"), &vpc_tags, OWN_TAGS);

    let subnets = subnets::read(source, findings);
    check_api_is_reachable(source, &subnets, findings);
    if vpc.is_new()
        && let Some(primary) = primary_cidr
    {
        let ranges = [vec![primary], secondary_cidrs.clone()].concat();
        subnets::check_within(source, &subnets, &ranges, findings);
    }

    let ipv6 = ipv6_range(vpc, &path.at("ipv6"), findings);
    let address_pool = match &vpc.elastic_ip_pool {
        Some(pool) => pool.read(&path.at("elasticIpPool"), findings),
        None => None,
    };
    NetworkIntent {
        vpc: given(&vpc.id).map(|id| Id::new(&id)),
        ipv4,
        ipv6,
        secondary_cidrs,
        pod_range: None,
        vpc_tags,
        subnets,
        default_subnets: default_subnets(source),
        hostname_type: vpc
            .private_dns_hostname_type_on_launch
            .map(|kind| kind.as_str().to_owned()),
        address_pool,
        empty_default_group: vpc.empty_default_group,
        tag_borrowed_subnets: gates.tag_borrowed_subnets,
        nat: source.annotations.nat,
        endpoints: EndpointsIntent {
            region: source.spec.region.clone(),
            services: source.annotations.endpoints.clone(),
        },
    }
}

fn default_subnets(source: &Source) -> DefaultSubnets {
    let vpc = &source.spec.network.vpc;
    let limit = vpc.availability_zone_usage_limit;
    let zones = limit.and_then(|limit| limit.try_into().ok()).unwrap_or(3);
    // Without a record, the limit may have stood idle for years, and an upgrade must not build on it.
    let recorded =
        metadata::annotation(source.object, keys::ZONE_LIMIT).and_then(|text| text.parse().ok());
    DefaultSubnets {
        zones,
        is_raised: recorded.is_some_and(|recorded: usize| recorded < zones),
        shuffle_zones: vpc.availability_zone_selection == ZoneSelection::Random,
        prefer_public: vpc.subnet_schema == SubnetSchema::PreferPublic,
    }
}

/// Machines reach a public API through a NAT gateway, unless the user has said that they have another way.
fn check_api_is_reachable(source: &Source, subnets: &[SubnetIntent], findings: &mut Findings) {
    let has_private = subnets.is_empty() || subnets.iter().any(|subnet| !subnet.public);
    // A ClusterClass may patch the rest into a template.
    if source.annotations.nat != NatMode::None || !has_private || source.is_template {
        return;
    }
    let path = source.annotations.path.key(keys::NAT_GATEWAYS);
    match source.control_plane {
        ControlPlane::Eks => findings.error_if(
            json::get(source.object, "spec.endpointAccess.private") != true,
            &path,
            "without NAT gateways, nodes reach the API only if endpointAccess.private is true",
        ),
        ControlPlane::Machines => {
            let primary = &source.spec.control_plane_load_balancer;
            let is_public = primary.scheme != Scheme::Internal
                && primary.load_balancer_type != BalancerType::Disabled;
            let fallback =
                metadata::annotation(source.object, keys::OPEN_WITHOUT_NAT).and_then(text::boolean);
            findings.error_if(
                is_public && fallback != Some(false),
                &path,
                format!(
                    "without NAT gateways, machines in private subnets cannot reach an internet-facing API: a new cluster needs \
                     controlPlaneLoadBalancer.scheme: internal. If they have another way out, admit its addresses and set {} to false",
                    keys::OPEN_WITHOUT_NAT
                ),
            );
        }
    }
}

impl ElasticIpPool {
    pub(crate) fn read(&self, path: &Path, findings: &mut Findings) -> Option<AddressPool> {
        let id = given(&self.public_ipv4_pool);
        let fallback = self.public_ipv4_pool_fallback_order;
        if id.is_some() != fallback.is_some() {
            findings.error(
                path,
                "publicIpv4Pool and publicIpv4PoolFallbackOrder go together",
            );
        }
        let id = id?;
        if !id.starts_with("ipv4pool-ec2-") {
            findings.error(
                &path.at("publicIpv4Pool"),
                "a pool's ID starts with ipv4pool-ec2-",
            );
        }
        Some(AddressPool {
            id,
            fall_back: fallback == Some(PoolFallback::AmazonPool),
        })
    }
}

/// Parses the IPv4 range of a VPC or a subnet, if the field is set.
fn ipv4_cidr(path: &Path, text: &str, findings: &mut Findings) -> Option<Cidr> {
    let cidr = findings.optional_cidr(path, text, IpFamily::V4)?;
    if !(16..=28).contains(&cidr.length()) {
        findings.error(path, "AWS takes ranges from /16 to /28");
    }
    Some(cidr)
}

fn ipv4_range(
    vpc: &VpcSpec,
    cidr: Option<Cidr>,
    path: &Path,
    findings: &mut Findings,
) -> Option<RangeIntent> {
    let Some(pool) = &vpc.ipam_pool else {
        return cidr.map(|cidr| RangeIntent::Given { cidr, pool: None });
    };
    let path = path.at("ipamPool");
    let range = ipam_range(pool, IpFamily::V4, &path, findings);
    // Once there is a VPC, the range that IPAM gave it is recorded beside the pool.
    if vpc.is_new() && cidr.is_some() {
        findings.error(&path, "give either this or cidrBlock");
    }
    Some(range)
}

fn secondary_cidrs(
    vpc: &VpcSpec,
    primary: Option<Cidr>,
    path: &Path,
    findings: &mut Findings,
) -> Vec<Cidr> {
    let path = path.at("secondaryCidrBlocks");
    if vpc.secondary_cidr_blocks.len() > MOST_RANGES {
        findings.error(&path, format!("a VPC takes at most {MOST_RANGES} ranges"));
        return Vec::new();
    }
    let mut cidrs: Vec<Cidr> = Vec::new();
    for (path, block) in path.items(&vpc.secondary_cidr_blocks) {
        let path = path.at("ipv4CidrBlock");
        let Some(cidr) = ipv4_cidr(&path, &block.ipv4_cidr_block, findings) else {
            continue;
        };
        let mut taken = primary.iter().chain(&cidrs);
        match taken.find(|other| other.overlaps(&cidr)) {
            Some(other) => findings.error(&path, format!("{cidr} overlaps the VPC's {other}")),
            None => cidrs.push(cidr),
        }
    }
    cidrs
}

fn ipv6_range(vpc: &VpcSpec, path: &Path, findings: &mut Findings) -> Option<RangeIntent> {
    let spec = vpc.ipv6.as_ref()?;
    let cidr = findings.optional_cidr(&path.at("cidrBlock"), &spec.cidr_block, IpFamily::V6);
    let pool_path = path.at("ipamPool");
    let from_ipam = spec
        .ipam_pool
        .as_ref()
        .map(|pool| ipam_range(pool, IpFamily::V6, &pool_path, findings));
    if vpc.is_new() {
        if spec.cidr_block.is_empty() != spec.pool_id.is_empty() {
            findings.error(path, "cidrBlock and poolId go together");
        }
        if cidr.is_some() && from_ipam.is_some() {
            findings.error(&pool_path, "give either this or cidrBlock");
        }
    }
    Some(match cidr {
        Some(cidr) => RangeIntent::Given {
            cidr,
            pool: given(&spec.pool_id),
        },
        None => from_ipam.unwrap_or(RangeIntent::Amazon),
    })
}

fn ipam_range(
    pool: &IpamPoolSpec,
    family: IpFamily,
    path: &Path,
    findings: &mut Findings,
) -> RangeIntent {
    if pool.id.is_empty() && pool.name.is_empty() {
        findings.error(path, "give the pool's id or its name");
    }
    let (allowed, default) = match family {
        IpFamily::V4 => (16..=28, 16),
        IpFamily::V6 => (44..=60, 56),
    };
    let length = match u8::try_from(pool.netmask_length) {
        Ok(0) => default,
        Ok(length) if allowed.contains(&length) => length,
        _ => {
            let message = format!("AWS takes {} to {}", allowed.start(), allowed.end());
            findings.error(&path.at("netmaskLength"), message);
            default
        }
    };
    RangeIntent::Ipam {
        id: given(&pool.id),
        name: given(&pool.name),
        length,
    }
}
