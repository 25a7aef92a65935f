//! From an AWSCluster to an intent, and from a result back onto it.
//!
//! Checking and translating are one pass, so nothing can be accepted that is not understood. The pass yields an intent
//! even from a faulty spec, leaving out what is wrong: that is enough to delete the cluster, and for nothing else.

mod balancers;
mod extras;
mod network;
mod rules;
mod status;
mod write_back;

pub use rules::DEFAULT_OF;
use serde_json::Value;
use slackwater_plan::cluster::ClusterIntent;
use slackwater_plan::model::Kind as Resource;
use slackwater_plan::names;
use slackwater_plan::value::TagRecord;
pub use write_back::{record_tags, write_back};

use crate::types::{ClusterSpec, NetworkStatus};
use crate::{Findings, Gates, Path, json, keys, schema, text};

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

/// What every part of the translation may look at.
struct Source<'a> {
    object: &'a Value,
    spec: &'a ClusterSpec,
    /// The place of `spec`, which differs in a template.
    path: Path,
    name: &'a str,
    api_port: u16,
    status: NetworkStatus,
}

/// That of the Cluster that refers to it, else its label, else its own.
pub fn name<'a>(object: &'a Value, owner: &'a Value) -> &'a str {
    let named = [
        Some(json::name(owner)),
        json::owner(object, "Cluster"),
        json::label(object, keys::CLUSTER_NAME),
    ];
    named
        .into_iter()
        .flatten()
        .find(|name| !name.is_empty())
        .unwrap_or(json::name(object))
}

/// `owner` is its Cluster, or null. Yields nothing only if the spec does not fit the schema.
pub fn read(
    object: &Value,
    owner: &Value,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<Cluster> {
    let cluster = read_at(object, "spec", owner, gates, findings);
    if !json::text(object, "spec.controlPlaneEndpoint.host").is_empty() {
        // CAPA stored such fields, and they are no reason to stop looking after a cluster in service.
        findings.excuse(|fault| fault.message.starts_with(balancers::IDLE_WITH_TYPE));
    }
    cluster
}

pub(crate) fn read_at(
    object: &Value,
    at: &str,
    owner: &Value,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<Cluster> {
    let path = Path::of(at);
    let spec: ClusterSpec = findings.take(&path, json::parse(json::get(object, at)))?;
    let port = json::get(owner, "spec.clusterNetwork.apiServerPort")
        .as_i64()
        .filter(|port| *port != 0);
    let api_port = port.map_or(Some(DEFAULT_API_PORT), |port| u16::try_from(port).ok());
    findings.error_if(
        api_port.is_none(),
        &path,
        "the Cluster's clusterNetwork.apiServerPort is not a port",
    );
    let api_port = api_port.unwrap_or(DEFAULT_API_PORT);
    let status = json::parse(json::get(object, "status.networkStatus")).unwrap_or_default();
    let source = Source {
        object,
        spec: &spec,
        path: path.clone(),
        name: name(object, owner),
        api_port,
        status,
    };

    // A ClusterClass patches the region in.
    check_region(&spec, &path, at == "spec", findings);
    findings.check_tags(&path.at("additionalTags"), &spec.additional_tags, OWN_TAGS);
    findings.check_key_name(&path.at("sshKeyName"), spec.ssh_key_name.as_deref());
    let mut intent = ClusterIntent {
        name: source.name.to_owned(),
        uid: text::given(json::text(object, "metadata.uid")),
        tags: spec.additional_tags.clone(),
        tag_record: tag_record(object, findings),
        network: network::read(&source, gates, findings),
        groups: rules::read(&source, findings),
        balancers: balancers::read(&source, findings),
        bastion: extras::bastion(&source),
        bucket: extras::bucket(&source, gates, findings),
        collect: garbage(object, gates, findings),
    };
    let configured = extras::is_bucket_configured(&source, &intent);
    intent
        .bucket
        .iter_mut()
        .for_each(|bucket| bucket.configured = configured);
    Some(Cluster {
        spec,
        intent,
        api_port,
    })
}

impl Cluster {
    /// What no other cluster of its account and region may have too.
    pub fn claims(&self) -> Vec<String> {
        let balancers = self
            .intent
            .balancers
            .iter()
            .map(|balancer| format!("the load balancer {}", balancer.name));
        self.claims_on_name().into_iter().chain(balancers).collect()
    }

    /// The claims that decide what is deleted with it, since its resources are found by its name alone.
    pub fn claims_on_name(&self) -> Vec<String> {
        let (vpc, name) = (&self.spec.network.vpc, &self.intent.name);
        let is_owned = vpc.id.is_empty() || vpc.tags.contains_key(&names::owner_key(name));
        // No VPC tells whose an address is.
        let everywhere = (is_owned || self.intent.network.address_pool.is_some())
            .then(|| format!("the name {name}"));
        everywhere
            .into_iter()
            .chain(text::given(&vpc.id).map(|id| format!("the name {name} in {id}")))
            .collect()
    }
}

impl ClusterSpec {
    pub fn partition(&self) -> &str {
        if self.partition.is_empty() {
            partition_of(&self.region)
        } else {
            &self.partition
        }
    }
}

pub fn partition_of(region: &str) -> &'static str {
    let partitions = [
        ("cn-", "aws-cn"),
        ("us-gov-", "aws-us-gov"),
        ("us-iso-", "aws-iso"),
        ("us-isob-", "aws-iso-b"),
        ("eu-isoe-", "aws-iso-e"),
        ("us-isof-", "aws-iso-f"),
        ("eusc-", "aws-eusc"),
    ];
    partitions
        .into_iter()
        .find(|(start, _)| region.starts_with(start))
        .map_or("aws", |(_, partition)| partition)
}

fn check_region(spec: &ClusterSpec, path: &Path, is_required: bool, findings: &mut Findings) {
    // It becomes part of a host name, and so decides where credentials are sent.
    let is_region = schema::matches(r"^[a-z]+(-[a-z]+)+-[0-9]+$", &spec.region);
    if !is_region && (is_required || !spec.region.is_empty()) {
        findings.error(
            &path.at("region"),
            format!("{:?} is not a region such as eu-west-1", spec.region),
        );
    }
    let is_partition = schema::matches(r"^aws(-[a-z]+)*$", spec.partition());
    findings.error_if(
        !is_partition,
        &path.at("partition"),
        "this is not a partition such as aws or aws-cn",
    );
}

fn annotation_path(key: &str) -> Path {
    Path::of("metadata.annotations").key(key)
}

fn tag_record(object: &Value, findings: &mut Findings) -> TagRecord {
    let stored = json::annotation(object, keys::APPLIED_TAGS).map(serde_json::from_str);
    stored
        .and_then(|stored| findings.take(&annotation_path(keys::APPLIED_TAGS), stored))
        .unwrap_or_default()
}

fn garbage(object: &Value, gates: &Gates, findings: &mut Findings) -> Vec<Resource> {
    let wanted = json::annotation(object, keys::COLLECT_GARBAGE).map_or(Some(true), text::boolean);
    findings.error_if(
        wanted.is_none(),
        &annotation_path(keys::COLLECT_GARBAGE),
        "it must be true or false",
    );
    let tasks = json::annotation(object, keys::GARBAGE_TASKS).filter(|tasks| !tasks.is_empty());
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
        .filter_map(|task| findings.take(&annotation_path(keys::GARBAGE_TASKS), kind(task)))
        .collect();
    if gates.collect_garbage && wanted == Some(true) {
        kinds
    } else {
        Vec::new()
    }
}
