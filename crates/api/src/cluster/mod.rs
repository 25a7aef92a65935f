//! From an AWSCluster to an intent, and from a result back onto it.
//!
//! Checking and translating are one pass, so nothing can be accepted that is not understood. The pass yields an intent
//! even from a faulty spec, leaving out what is wrong: that is enough to delete the cluster, and for nothing else.

mod annotations;
mod area_conditions;
mod balancers;
mod extras;
mod network;
mod openings;
mod rule_quota;
mod rules;
mod status;
mod write_back;

use std::fmt;

pub use area_conditions::set_conditions;
pub(crate) use area_conditions::set_network_conditions;
pub use openings::record_restriction;
pub(crate) use openings::warn_of_openings;
use serde_json::Value;
use slackwater_plan::cluster::ClusterIntent;
use slackwater_plan::model::{Kind as Resource, SecurityGroup};
use slackwater_plan::names;
use slackwater_plan::value::{Id, TagRecord};
pub use write_back::{record_tags, write_back};

use crate::types::{BalancerStatus, BalancerType, ClusterSpec, NetworkStatus};
use crate::view::ClusterView;
use crate::{Findings, Gates, Path, annotation, json, keys, metadata, schema, text};

const DEFAULT_API_PORT: u16 = 6443;
/// Name, owner, role, and on a subnet two more.
const OWN_TAGS: usize = 5;

/// An AWSCluster, read.
#[derive(Clone, Debug)]
pub struct Cluster {
    pub spec: ClusterSpec,
    pub intent: ClusterIntent,
    pub api_port: u16,
}

/// What runs a cluster's API servers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ControlPlane {
    Machines,
    Eks,
}

/// What every part of the translation may look at.
struct Source<'a> {
    object: &'a Value,
    spec: &'a ClusterSpec,
    /// The place of `spec`, which differs in a template.
    path: Path,
    name: &'a str,
    api_port: u16,
    control_plane: ControlPlane,
    status: NetworkStatus,
    annotations: annotations::Annotations,
    is_template: bool,
}

/// `owner` is the Cluster that refers to it. Yields nothing only if the spec does not fit the schema.
pub fn read(
    object: &Value,
    owner: Option<&ClusterView>,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<Cluster> {
    let cluster = read_at(object, "spec", owner, gates, findings);
    excuse_if_built(object, findings);
    cluster
}

pub(crate) fn excuse_if_built(object: &Value, findings: &mut Findings) {
    if !json::text(object, "spec.controlPlaneEndpoint.host").is_empty() {
        // CAPA stored such fields, and they are no reason to stop reconciling a cluster in service.
        findings.excuse_ignored_fields();
    }
}

pub(crate) fn read_at(
    object: &Value,
    at: &str,
    owner: Option<&ClusterView>,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<Cluster> {
    let spec = findings.take(&Path::of(at), json::parse(json::get(object, at)))?;
    Some(read_spec(
        object,
        at,
        spec,
        ControlPlane::Machines,
        owner,
        gates,
        findings,
    ))
}

/// `spec` stands for what `object` has at `at`.
pub(crate) fn read_spec(
    object: &Value,
    at: &str,
    spec: ClusterSpec,
    control_plane: ControlPlane,
    owner: Option<&ClusterView>,
    gates: &Gates,
    findings: &mut Findings,
) -> Cluster {
    let path = Path::of(at);
    let api_port = api_port(owner, &path, findings);
    let is_template = at != "spec";
    let name = owner.map_or(metadata::cluster_name(object), |owner| &owner.name);
    let subject = annotations::Subject {
        object,
        is_template,
        name,
        spec: &spec,
        control_plane,
    };
    let source = Source {
        object,
        spec: &spec,
        path: path.clone(),
        name,
        annotations: annotations::read(&subject, findings),
        is_template,
        api_port,
        control_plane,
        status: recorded_balancers(object),
    };

    // A ClusterClass patches the region into a template.
    if !(is_template && spec.region.is_empty()) {
        check_region(&spec, &path, findings);
    }
    if !is_template && !metadata::is_deleting(object) {
        check_name(&source, findings);
    }
    check_partition(&spec, &path, findings);
    findings.check_tags(&path.at("additionalTags"), &spec.additional_tags, OWN_TAGS);
    let has_balancer =
        spec.control_plane_load_balancer.load_balancer_type != BalancerType::Disabled;
    if has_balancer || spec.s3_bucket.is_some() || control_plane == ControlPlane::Eks {
        findings.check_portable_tags(&path.at("additionalTags"), &spec.additional_tags);
    }
    findings.check_key_name(&path.at("sshKeyName"), spec.ssh_key_name.as_deref());
    let rule_quota = rule_quota::read(&source, findings);
    let mut intent = ClusterIntent {
        name: source.name.to_owned(),
        namespace: metadata::namespace(object).into(),
        uid: text::given(metadata::uid(object)),

        given_endpoint: source.given_endpoint(),
        replaces_endpoint: source.replaces_endpoint(),
        cluster_endpoint: owner
            .and_then(|owner| source.read_endpoint(owner.endpoint.as_ref()?))
            .filter(|endpoint| source.given_endpoint().as_ref() != Some(endpoint)),
        dns_name: source.annotations.dns_name.clone(),
        prune: source.annotations.prune,
        recorded_groups: recorded_groups(object),
        tags: findings.without_claims(
            &path.at("additionalTags"),
            &spec.additional_tags,
            source.name,
        ),
        tag_record: tag_record(object, findings),
        network: network::read(&source, gates, findings),
        groups: rules::read(&source, rule_quota, findings),
        rule_quota,
        balancers: match control_plane {
            ControlPlane::Machines => balancers::read(&source, findings),
            ControlPlane::Eks => Vec::new(),
        },
        eks: None,
        bastion: extras::bastion(&source),
        bucket: extras::bucket(&source, gates, findings),
        collect: garbage(object, gates, findings),
    };
    let configured = extras::is_bucket_configured(&source, &intent);
    if let Some(bucket) = &mut intent.bucket {
        bucket.configured = configured;
    }
    Cluster {
        spec,
        intent,
        api_port,
    }
}

fn api_port(owner: Option<&ClusterView>, path: &Path, findings: &mut Findings) -> u16 {
    let Some(port) = owner.and_then(|owner| owner.api_port) else {
        return DEFAULT_API_PORT;
    };
    u16::try_from(port).unwrap_or_else(|_| {
        findings.error(
            path,
            "the Cluster's clusterNetwork.apiServerPort is not a port",
        );
        DEFAULT_API_PORT
    })
}

/// Takes only the names, so that an odd value elsewhere in the status cannot hide that a load balancer was made.
fn recorded_balancers(object: &Value) -> NetworkStatus {
    let recorded = |field: &str| {
        let status = json::get(json::get(object, "status.networkStatus"), field);
        BalancerStatus {
            name: json::text(status, "name").into(),
            dns_name: json::text(status, "dnsName").into(),
            ..BalancerStatus::default()
        }
    };
    NetworkStatus {
        api_server_elb: recorded("apiServerElb"),
        secondary: recorded("secondaryAPIServerELB"),
        ..NetworkStatus::default()
    }
}

fn recorded_groups(object: &Value) -> Vec<Id<SecurityGroup>> {
    let by_role = json::get(object, "status.networkStatus.securityGroups").as_object();
    let groups = by_role.into_iter().flat_map(|groups| groups.values());
    groups
        .map(|group| Id::new(json::text(group, "id")))
        .collect()
}

/// Something that no two clusters of one account and region can both have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    Name(String),
    NameInVpc { name: String, vpc: String },
    LoadBalancer(String),
    EksCluster(String),
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(f, "the name {name}"),
            Self::NameInVpc { name, vpc } => write!(f, "the name {name} in {vpc}"),
            Self::LoadBalancer(name) => write!(f, "the load balancer {name}"),
            Self::EksCluster(name) => write!(f, "the EKS cluster {name}"),
        }
    }
}

impl Cluster {
    pub fn claims(&self) -> Vec<Claim> {
        let mut claims = self.claims_on_name();
        for balancer in &self.intent.balancers {
            claims.push(Claim::LoadBalancer(balancer.name.clone()));
        }
        claims.extend(
            self.intent
                .eks
                .iter()
                .map(|eks| Claim::EksCluster(eks.name.clone())),
        );
        claims
    }

    fn claims_on_name(&self) -> Vec<Claim> {
        let vpc = &self.spec.network.vpc;
        let name = &self.intent.name;
        let owns_vpc = vpc.id.is_empty() || vpc.tags.contains_key(&names::owner_key(name));
        let mut claims = Vec::new();
        // No VPC tells whose an address is.
        if owns_vpc || self.intent.network.address_pool.is_some() {
            claims.push(Claim::Name(name.clone()));
        }
        if !vpc.id.is_empty() {
            claims.push(Claim::NameInVpc {
                name: name.clone(),
                vpc: vpc.id.clone(),
            });
        }
        claims
    }
}

impl ClusterSpec {
    pub fn partition(&self) -> &str {
        if self.partition.is_empty() {
            crate::partition::of(&self.region)
        } else {
            &self.partition
        }
    }
}

/// The name goes into tag keys and filters, and it may come from a label that no API server has checked.
fn check_name(source: &Source, findings: &mut Findings) {
    let name = source.name;
    let is_from_label = metadata::label(source.object, keys::CLUSTER_NAME) == Some(name);
    let path = if is_from_label {
        Path::of("metadata.labels").key(keys::CLUSTER_NAME)
    } else {
        Path::of("metadata.name")
    };
    findings.error_if(
        is_from_label && !schema::matches(r"^[-_.a-zA-Z0-9]+$", name),
        &path,
        "a cluster's name has only letters, digits, - _ and .",
    );
    let longest = text::LONGEST_TAG_KEY - names::OWNER_PREFIX.len();
    findings.error_if(
        name.len() > longest,
        &path,
        format!("the cluster's name goes into a tag key, so it has at most {longest} characters"),
    );
}

/// A region becomes part of a host name, and so decides where credentials are sent.
pub fn is_region(text: &str) -> bool {
    schema::matches(r"^[a-z]+(-[a-z]+)+-[0-9]+$", text)
}

fn check_region(spec: &ClusterSpec, path: &Path, findings: &mut Findings) {
    if !is_region(&spec.region) {
        findings.error(
            &path.at("region"),
            format!("{:?} is not a region such as eu-west-1", spec.region),
        );
    }
}

fn check_partition(spec: &ClusterSpec, path: &Path, findings: &mut Findings) {
    if !schema::matches(r"^aws(-[a-z]+)*$", spec.partition()) {
        findings.error(
            &path.at("partition"),
            "this is not a partition such as aws or aws-cn",
        );
    }
}

fn tag_record(object: &Value, findings: &mut Findings) -> TagRecord {
    annotation::record(object, keys::APPLIED_TAGS, findings).unwrap_or_default()
}

/// An annotation that is true unless it is set. Absent if it is neither true nor false.
fn switch(object: &Value, key: &str, findings: &mut Findings) -> Option<bool> {
    let value = metadata::annotation(object, key).map_or(Some(true), text::boolean);
    findings.error_if(
        value.is_none(),
        &annotation::path(key),
        "it must be true or false",
    );
    value
}

fn garbage(object: &Value, gates: &Gates, findings: &mut Findings) -> Vec<Resource> {
    let wanted = switch(object, keys::COLLECT_GARBAGE, findings);
    let tasks = metadata::annotation(object, keys::GARBAGE_TASKS).filter(|tasks| !tasks.is_empty());
    let kind = |task: &str| match task.trim() {
        "load-balancer" => Ok(Resource::LoadBalancer),
        "target-group" => Ok(Resource::TargetGroup),
        "security-group" => Ok(Resource::SecurityGroup),
        other => Err(format!(
            "{other:?} is not one of load-balancer, target-group, security-group"
        )),
    };
    let tasks = tasks
        .unwrap_or("load-balancer,target-group,security-group")
        .split(',');
    let kinds = tasks
        .filter_map(|task| findings.take(&annotation::path(keys::GARBAGE_TASKS), kind(task)))
        .collect();
    if gates.collect_garbage && wanted == Some(true) {
        kinds
    } else {
        Vec::new()
    }
}
