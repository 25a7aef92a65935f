//! From an AWSMachine to an intent, and from a result back onto it.

mod bootstrap;
mod options;
mod template;
mod write_back;

pub use bootstrap::BootstrapData;
use serde_json::Value;
use slackwater_plan::machine::{Choice, HostIntent, ImageChoice, MachineIntent, Site, SiteSubnet};
use slackwater_plan::model::{Handle, Kind as Resource, Search};
use slackwater_plan::names::{self, role};
use slackwater_plan::value::Id;
pub use template::{capacity_goal, write_capacity};
pub(crate) use write_back::addresses;
pub use write_back::{INSTANCE_READY, record_before, record_loss, record_settled, write_back};

use crate::text::given;
use crate::types::*;
use crate::{Findings, Gates, Path, admission, cluster, json, keys};

const IMAGE_OWNER: &str = "819546954734";
const IMAGE_NAME: &str = "capa-ami-{{.BaseOS}}-?{{.K8sVersion}}-*";
const IMAGE_OS: &str = "ubuntu-24.04";
/// Name, owner, cloud, role and machine.
const OWN_TAGS: usize = 5;

/// The objects around an AWSMachine. Any of them may be null, as when one is checked by itself.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub machine: &'a Value,
    pub cluster: &'a Value,
    pub aws_cluster: &'a Value,
    pub data: Option<&'a BootstrapData>,
    /// The custom endpoint of a service, for the machine to use too.
    pub endpoint_of: &'a (dyn Fn(&str) -> Option<String> + Sync),
}

impl Surroundings<'static> {
    pub const NONE: Self = Self {
        machine: &Value::Null,
        cluster: &Value::Null,
        aws_cluster: &Value::Null,
        data: None,
        endpoint_of: &|_| None,
    };
}

/// What every part of the translation may look at.
struct Source<'a> {
    object: &'a Value,
    spec: &'a MachineOptions,
    path: Path,
    around: Surroundings<'a>,
    cluster: ClusterSpec,
    is_externally_managed: bool,
}

/// Yields nothing only if the spec does not fit the schema.
pub fn read(
    object: &Value,
    around: Surroundings,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<MachineIntent> {
    let intent = read_at(object, "spec", around, gates, findings)?;
    if intent.recorded.is_some() {
        // The rest counted only at launch and cannot be edited. CAPA has stored defaults that it now refuses.
        let still_counts = [
            "spec.additionalTags",
            "spec.additionalSecurityGroups",
            "spec.securityGroupOverrides",
        ];
        findings
            .excuse(|fault| !admission::hinders_removal(fault) && !fault.is_within(&still_counts));
    }
    Some(intent)
}

pub(crate) fn read_at(
    object: &Value,
    at: &str,
    around: Surroundings,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<MachineIntent> {
    let path = Path::of(at);
    let MachineSpec {
        instance_type,
        options: spec,
    } = findings.take(&path, json::parse(json::get(object, at)))?;
    let cluster: ClusterSpec =
        json::parse(json::get(around.aws_cluster, "spec")).unwrap_or_default();
    let is_externally_managed = json::annotation(around.aws_cluster, keys::MANAGED_BY).is_some();
    let source = Source {
        object,
        spec: &spec,
        path: path.clone(),
        around,
        cluster,
        is_externally_managed,
    };

    let control_plane = [around.machine, object]
        .iter()
        .any(|it| json::label(it, keys::CONTROL_PLANE).is_some());
    let mut tags = source.cluster.additional_tags.clone();
    tags.extend(spec.additional_tags.clone());
    findings.check_tags(&path.at("additionalTags"), &tags, OWN_TAGS);
    let extra_groups = path
        .at("additionalSecurityGroups")
        .items(&spec.additional_security_groups);
    let machine = given(json::name(around.machine)).unwrap_or_else(|| json::name(object).into());
    let recorded = spec
        .provider_id
        .rsplit('/')
        .next()
        .and_then(given)
        .or_else(|| given(&spec.instance_id));
    let mut intent = MachineIntent {
        name: json::name(object).into(),
        machine: format!("{}/{machine}", json::namespace(object)),
        uid: given(json::text(object, "metadata.uid")),
        site: site(&source, control_plane),
        recorded: recorded.map(|id| Id::new(&id)),
        control_plane,
        pooled: is_of_pool(object),
        tags,
        recorded_tags: last_applied(object, keys::MACHINE_TAGS)
            .keys()
            .cloned()
            .collect(),
        recorded_groups: last_applied(object, keys::MACHINE_GROUPS)
            .keys()
            .map(|id| Id::new(id))
            .collect(),
        groups: groups(&source, control_plane, findings),
        extra_groups: extra_groups
            .filter_map(|(path, it)| choice(it, Resource::SecurityGroup, &path, findings))
            .collect(),
        subnet: spec
            .subnet
            .as_ref()
            .and_then(|it| choice(it, Resource::Subnet, &path.at("subnet"), findings)),
        zone: given(json::text(around.machine, "spec.failureDomain")),
        primary_ipv6: spec.assign_primary_ipv6 != Some(Switch::Disabled),
        address_pool: spec
            .elastic_ip_pool
            .as_ref()
            .and_then(|pool| pool.read(&path.at("elasticIpPool"), findings)),
        image: image(
            &spec,
            &source.cluster,
            json::text(around.machine, "spec.version"),
        ),
        host: host(&source),
        options: options::read(&source, instance_type, findings),
        bootstrap: None,
        stored: Vec::new(),
        discard_bootstrap_data: !json::get(around.machine, "status.nodeRef").is_null(),
    };
    bootstrap::read(&source, &mut intent, gates, findings);
    Some(intent)
}

/// A machine pool launches and terminates its own instances.
pub fn is_of_pool(object: &Value) -> bool {
    json::label(object, keys::POOL_NAME).is_some()
}

fn last_applied(object: &Value, annotation: &str) -> serde_json::Map<String, Value> {
    json::annotation(object, annotation)
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default()
}

fn site(source: &Source, control_plane: bool) -> Site {
    let (around, spec) = (source.around, &source.cluster);
    let subnet = |it: &SubnetSpec| SiteSubnet {
        id: Id::new(if it.resource_id.is_empty() {
            &it.id
        } else {
            &it.resource_id
        }),
        zone: it.availability_zone.clone(),
        public: it.is_public,
        edge: it
            .zone_type
            .is_some_and(|kind| kind != ZoneType::Availability),
        for_pods_only: names::has(&it.tags, names::ASSOCIATION, "secondary"),
        ipv6: it.is_ipv6 && spec.network.vpc.ipv6.is_some(),
    };
    let balancer = |field: &str| {
        let status = json::get(json::get(around.aws_cluster, "status.networkStatus"), field);
        match (json::text(status, "arn"), json::text(status, "name")) {
            ("", "") => None,
            ("", name) => Some(Handle {
                kind: Resource::ClassicBalancer,
                id: name.into(),
            }),
            (arn, _) => Some(Handle {
                kind: Resource::LoadBalancer,
                id: arn.into(),
            }),
        }
    };
    let balancers = ["apiServerElb", "secondaryAPIServerELB"]
        .into_iter()
        .filter(|_| control_plane)
        .filter_map(balancer);
    let (balancers, name): (Vec<_>, _) = (
        balancers.collect(),
        cluster::name(around.aws_cluster, around.cluster),
    );
    let is_unrecorded = control_plane && source.is_externally_managed && balancers.is_empty();
    let specs = [&spec.control_plane_load_balancer]
        .into_iter()
        .chain(&spec.secondary_control_plane_load_balancer);
    let named = specs
        .filter(|it| is_unrecorded && it.load_balancer_type != BalancerType::Disabled)
        .map(|it| {
            let classic = it.load_balancer_type == BalancerType::Classic;
            let kind = if classic {
                Resource::ClassicBalancer
            } else {
                Resource::LoadBalancer
            };
            (kind, it.name_in(json::namespace(around.aws_cluster), name))
        });
    Site {
        cluster: name.into(),
        named_balancers: named.collect(),
        region: spec.region.clone(),
        vpc: given(&spec.network.vpc.id).map(|id| Id::new(&id)),
        subnets: spec.network.subnets.iter().map(subnet).collect(),
        balancers,
    }
}

fn groups<T>(source: &Source, control_plane: bool, findings: &mut Findings) -> Vec<Id<T>> {
    let overrides = &source.spec.security_group_overrides;
    overrides.iter().for_each(|(role, id)| {
        findings.check_override(
            &source.path.at("securityGroupOverrides").key(role),
            role,
            id,
        )
    });
    let of_cluster = json::get(
        source.around.aws_cluster,
        "status.networkStatus.securityGroups",
    );
    let id = |role: &str| {
        let recorded = of_cluster
            .get(role)
            .filter(|_| !source.is_externally_managed)
            .map(|group| json::text(group, "id"));
        overrides
            .get(role)
            .map(String::as_str)
            .or(recorded)
            .map(Id::new)
    };
    [role::NODE, role::SERVICE_BALANCER]
        .into_iter()
        .chain(control_plane.then_some(role::CONTROL_PLANE))
        .filter_map(id)
        .collect()
}

fn choice<T>(
    reference: &ResourceRef,
    kind: Resource,
    path: &Path,
    findings: &mut Findings,
) -> Option<Choice<T>> {
    findings.error_if(
        !reference.id.is_empty() && !reference.filters.is_empty(),
        path,
        "give either id or filters",
    );
    let filters: Vec<_> = reference
        .filters
        .iter()
        .map(|filter| (filter.name.clone(), filter.values.clone()))
        .collect();
    findings.error_if(
        filters.iter().any(|(_, values)| values.is_empty()),
        &path.at("filters"),
        "each filter needs a value",
    );
    let by_id = given(&reference.id).map(|id| Choice::Id(Id::new(&id)));
    by_id.or((!filters.is_empty()).then_some(Choice::Search(Search { kind, filters })))
}

fn image(spec: &MachineOptions, cluster: &ClusterSpec, version: &str) -> ImageChoice {
    let first = |ours: &str, theirs: &str, default: &str| {
        given(ours)
            .or_else(|| given(theirs))
            .unwrap_or_else(|| default.into())
    };
    if let Some(id) = given(&spec.ami.id) {
        return ImageChoice::Id(Id::new(&id));
    }
    if version.is_empty() {
        return ImageChoice::Unknown(
            "there is no image to launch: set ami.id, or the Machine's version".into(),
        );
    }
    let mut pattern = first(
        &spec.image_lookup_format,
        &cluster.image_lookup_format,
        IMAGE_NAME,
    );
    let os = first(
        &spec.image_lookup_base_os,
        &cluster.image_lookup_base_os,
        IMAGE_OS,
    );
    for (name, value) in [
        ("BaseOS", os.as_str()),
        ("K8sVersion", version.trim_start_matches('v')),
    ] {
        pattern = pattern
            .replace(&format!("{{{{.{name}}}}}"), value)
            .replace(&format!("{{{{ .{name} }}}}"), value);
    }
    if pattern.contains("{{") {
        return ImageChoice::Unknown(format!(
            "imageLookupFormat knows only {{{{.BaseOS}}}} and {{{{.K8sVersion}}}}: {pattern}"
        ));
    }
    ImageChoice::Newest {
        owner: first(
            &spec.image_lookup_org,
            &cluster.image_lookup_org,
            IMAGE_OWNER,
        ),
        field: "name",
        pattern,
    }
}

fn host(source: &Source) -> Option<HostIntent> {
    let recorded =
        given(json::text(source.object, "status.dedicatedHost.id")).map(|id| Id::new(&id));
    let own = source
        .spec
        .dynamic_host_allocation
        .as_ref()
        .map(|host| HostIntent::Own {
            tags: host.tags.clone(),
            recorded,
        });
    given(&source.spec.host_id)
        .map(|id| HostIntent::Given(Id::new(&id)))
        .or(own)
}
