//! From an AWSManagedControlPlane to an intent, and from a result back onto it. Its network is read as an AWSCluster's is.

mod access;
mod annotations;
mod conditions;
mod inside;
pub mod kubeconfig;
mod record;
mod status;

use std::collections::BTreeSet;

pub use conditions::{CONTROL_PLANE_READY, set_conditions};
pub use record::{record_before, record_settled, record_workload};
use serde_json::Value;
use slackwater_plan::eks::{AutoModeIntent, EksIntent, EndpointIntent};
use slackwater_plan::model::{Encryption, EndpointAccess, LOGS};
use slackwater_plan::names;
use slackwater_plan::value::{Cidr, Id};
use slackwater_plan::write::ServiceAddresses;
pub use status::write_back;

use crate::cluster::{self, Cluster};
use crate::role::{self, RoleSource};
use crate::text::{IpFamily, LONGEST_TAG_KEY, given};
use crate::types::*;
use crate::view::ClusterView;
use crate::{Findings, Gate, Gates, Path, defaults, json, metadata, schema};

/// What every part of the translation may look at.
struct Source<'a> {
    object: &'a Value,
    spec: &'a ControlPlaneSpec,
    /// The place of `spec`, which differs in a template.
    path: Path,
}

/// `owner` is the Cluster that refers to it. Yields nothing only if the spec does not fit the schema.
pub fn read(
    object: &Value,
    owner: Option<&ClusterView>,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<Cluster> {
    let cluster = read_at(object, "spec", owner, gates, findings);
    cluster::excuse_if_built(object, findings);
    cluster
}

pub(crate) fn read_at(
    object: &Value,
    at: &str,
    owner: Option<&ClusterView>,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<Cluster> {
    let path = Path::of(at);
    findings.error_if(
        !gates.is_on(Gate::Eks),
        &path,
        "it needs the feature gate EKS",
    );
    let spec: ControlPlaneSpec = findings.take(&path, json::parse(json::get(object, at)))?;
    let source = Source {
        object,
        spec: &spec,
        path,
    };
    let mut shared: ClusterSpec =
        findings.take(&source.path, json::parse(json::get(object, at)))?;
    shared.control_plane_load_balancer.load_balancer_type = BalancerType::Disabled;
    let pod_range = pod_range(&source, &mut shared.network.vpc, findings);
    let mut cluster = cluster::read_spec(
        object,
        at,
        shared,
        cluster::ControlPlane::Eks,
        owner,
        gates,
        findings,
    );
    cluster.intent.network.pod_range = pod_range;

    let eks = read_eks(&source, &cluster, owner, gates, findings);
    // Machines are tagged with that name, and a spec may repeat their tags.
    cluster.intent.tags.remove(&names::owner_key(&eks.name));
    cluster.intent.eks = Some(Box::new(eks));
    Some(cluster)
}

fn read_eks(
    source: &Source,
    cluster: &Cluster,
    owner: Option<&ClusterView>,
    gates: &Gates,
    findings: &mut Findings,
) -> EksIntent {
    let Source { object, spec, path } = source;
    let intent = &cluster.intent;
    let mode = access::mode(source, findings);
    let auto_mode = annotations::auto_mode(source, mode, findings);
    let role_source = RoleSource {
        path,
        name: &spec.role_name,
        options: &spec.role,
        extra_policies: &spec.role_additional_policies,
        derived_name: format!("{}-iam-service-role", intent.name),
        cluster: &intent.name,
        partition: cluster.spec.partition(),
        home: [&spec.region, &intent.namespace, &intent.name],
        tags: intent.tags.clone(),
    };
    let role_use = match auto_mode {
        Some(AutoModeIntent::On(_)) => &role::FOR_AUTO_MODE,
        Some(AutoModeIntent::Off) | None => &role::FOR_CLUSTER,
    };
    findings.error_if(
        spec.associate_oidc_provider && !gates.is_on(Gate::EksEnableIam),
        &path.at("associateOIDCProvider"),
        "it needs the feature gate EKSEnableIAM",
    );
    let recorded_provider =
        json::text(object, "status.oidcProvider.arn").split_once(":oidc-provider/");
    let access = spec.access_config.as_ref();
    let mut eks = EksIntent {
        name: name(source, findings),
        endpoint_url: spec
            .control_plane_endpoint
            .as_ref()
            .and_then(|endpoint| given(&endpoint.host)),
        role: role::read(role_source, role_use, gates, findings),
        record: Default::default(),
        private_subnets_only: spec.restrict_private_subnets,
        services: services(source, owner, findings),
        creator_is_admin: access
            .and_then(|access| access.bootstrap_cluster_creator_admin_permissions)
            != Some(false),
        has_stock_addons: spec.bootstrap_self_managed_addons != Some(false),
        version: given(&spec.version)
            .and_then(|version| findings.take(&path.at("version"), version.parse())),
        endpoint: endpoint(source, findings),
        extra_groups: annotations::extra_groups(object, findings),
        logging: spec.logging.as_ref().map(logs),
        encryption: encryption(source, findings),
        mode,
        support: spec
            .upgrade_policy
            .map(|policy| policy.as_str().to_uppercase()),
        auto_mode,
        entries: access::entries(source, mode, findings),
        node_profiles: BTreeSet::new(),
        node_group_roles: BTreeSet::new(),
        addons: inside::addons(source, findings),
        identity_provider: access::identity_provider(source, findings),
        has_oidc_provider: spec.associate_oidc_provider,
        recorded_oidc_provider: recorded_provider.map(|(_, issuer)| Id::new(issuer)),
        pod_identities: annotations::pod_identities(object, findings),
        workload: inside::workload(source, access::mappings(source, mode, findings), findings),
    };
    record::read(object, &mut eks, findings);
    eks.role.recorded_policies = eks.record.policies.clone();
    eks.role.recorded_tags = intent.tag_record.common.clone();
    eks
}

fn name(source: &Source, findings: &mut Findings) -> String {
    let name = given(&source.spec.eks_cluster_name)
        .unwrap_or_else(|| defaults::eks_cluster_name(source.object));
    let longest = LONGEST_TAG_KEY - names::OWNER_PREFIX.len();
    let path = source.path.at("eksClusterName");
    findings.error_if(
        !schema::matches(r"^[0-9A-Za-z][\w-]*$", &name),
        &path,
        "EKS takes letters, digits, - and _",
    );
    findings.error_if(
        name.len() > longest && !metadata::is_deleting(source.object),
        &path,
        format!("{name} goes into a tag key, so it may have at most {longest} characters. Set a shorter one"),
    );
    name
}

/// Adds the range to those of the VPC.
fn pod_range(source: &Source, vpc: &mut VpcSpec, findings: &mut Findings) -> Option<Cidr> {
    let path = source.path.at("secondaryCidrBlock");
    let range = findings.optional_cidr(&path, &source.spec.secondary_cidr_block, IpFamily::V4)?;
    let is_within = |block: &str| {
        block
            .parse::<Cidr>()
            .is_ok_and(|block| block.contains(&range))
    };
    if !(16..=28).contains(&range.length())
        || !["100.64.0.0/10", "198.19.0.0/16"]
            .into_iter()
            .any(is_within)
    {
        findings.error(
            &path,
            "it must be from /16 to /28, and lie within 100.64.0.0/10 or 198.19.0.0/16",
        );
        return None;
    }
    if vpc
        .cidr_block
        .parse::<Cidr>()
        .is_ok_and(|primary| primary.overlaps(&range))
    {
        findings.error(&path, "it overlaps network.vpc.cidrBlock");
        return None;
    }
    let mut listed = vpc.secondary_cidr_blocks.iter();
    if !listed.any(|block| block.ipv4_cidr_block.parse::<Cidr>().ok() == Some(range)) {
        vpc.secondary_cidr_blocks.push(SecondaryCidr {
            ipv4_cidr_block: range.to_string(),
        });
    }
    Some(range)
}

fn services(
    source: &Source,
    owner: Option<&ClusterView>,
    findings: &mut Findings,
) -> ServiceAddresses {
    let vpc = &source.spec.network.vpc;
    if vpc.ipv6.is_some() {
        findings.error_if(
            vpc.private_dns_hostname_type_on_launch == Some(HostnameType::IpName),
            &source.path.at("network.vpc.privateDnsHostnameTypeOnLaunch"),
            "a cluster with IPv6 needs resource-name",
        );
        return ServiceAddresses::Ipv6;
    }
    for text in owner.iter().flat_map(|owner| &owner.service_ranges) {
        match text.parse::<Cidr>() {
            Ok(range) if range.is_ipv6() => {}
            Ok(range) => return ServiceAddresses::Ipv4(Some(range)),
            Err(error) => findings.error(
                &source.path.at("network"),
                format!("the Cluster's clusterNetwork.services: {error}"),
            ),
        }
    }
    ServiceAddresses::Ipv4(None)
}

fn endpoint(source: &Source, findings: &mut Findings) -> EndpointIntent {
    let spec = &source.spec.endpoint_access;
    let path = source.path.at("endpointAccess");
    let is_public = spec.public != Some(false);
    let is_private = spec.private == Some(true);
    findings.error_if(
        !is_public && !is_private,
        &path,
        "nothing could reach the cluster: set private to true",
    );
    let ranges_path = path.at("publicCIDRs");
    if !is_public && !spec.public_cidrs.is_empty() {
        findings.warn(&ranges_path, "they have no effect while public is false");
    }
    let ranges = ranges_path.items(&spec.public_cidrs);
    let ranges: Vec<_> = ranges
        .filter_map(|(path, text)| findings.take(&path, text.parse()))
        .collect();
    EndpointIntent {
        says_public: spec.public == Some(true),
        lists_ranges: !ranges.is_empty(),
        access: EndpointAccess::new(is_public, ranges, is_private),
    }
}

fn logs(spec: &LoggingSpec) -> BTreeSet<String> {
    let switches = [
        spec.api_server,
        spec.audit,
        spec.authenticator,
        spec.controller_manager,
        spec.scheduler,
    ];
    let enabled = LOGS.into_iter().zip(switches).filter(|(_, is_on)| *is_on);
    enabled.map(|(log, _)| log.into()).collect()
}

fn encryption(source: &Source, findings: &mut Findings) -> Option<Encryption> {
    let spec = source.spec.encryption_config.as_ref()?;
    if spec.provider.is_empty() != spec.resources.is_empty() {
        findings.ignored_field(
            &source.path.at("encryptionConfig"),
            "provider and resources go together",
        );
        return None;
    }
    Some(Encryption {
        key: given(&spec.provider)?,
        resources: spec.resources.iter().cloned().collect(),
    })
}
