//! From an AWSMachine to an intent, and from a result back onto it.

mod bootstrap;
mod eks_image;
mod options;
mod record;
mod status;
mod template;

use std::collections::BTreeSet;

pub use bootstrap::BootstrapData;
pub(crate) use bootstrap::read_ignition;
pub(crate) use eks_image::eks_image;
pub(crate) use record::store as store_applied;
pub use record::{record_before, record_settled};
use serde_json::Value;
use slackwater_plan::machine::{Choice, HostIntent, ImageChoice, MachineIntent, Site};
use slackwater_plan::model::{InstanceState, Kind as Resource, Search, SecurityGroup};
use slackwater_plan::names::{self, role};
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::InstanceOptions;
pub use status::{INSTANCE_READY, failure_message, record_loss, write_back};
pub use template::{capacity_goal, has_capacity, write_capacity};

use crate::text::{given, instance_in, is_claim};
use crate::types::{MachineOptions, MachineSpec, ResourceRef, Switch};
use crate::view::{ImageLookup, MachineView, Placement, UnrecordedBalancer};
use crate::{CoreKind, Findings, Gates, Path, json, keys, metadata};

const IMAGE_OWNER: &str = "819546954734";
const IMAGE_NAME: &str = "capa-ami-{{.BaseOS}}-?{{.K8sVersion}}-*";
const IMAGE_OS: &str = "ubuntu-24.04";
/// Name, owner, cloud, role and machine.
const OWN_TAGS: usize = 5;

/// What other objects say of an AWSMachine.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub cluster_name: &'a str,
    pub placement: &'a Placement,
    /// Absent if it has been deleted first.
    pub machine: Option<&'a MachineView>,
    pub data: Option<&'a BootstrapData>,
    /// The custom endpoint of a service, for the machine to use too.
    pub endpoint_of: &'a (dyn Fn(&str) -> Option<String> + Sync),
}

impl<'a> Surroundings<'a> {
    /// With no Machine, no bootstrap data and no custom endpoint.
    pub fn of(placement: &'a Placement) -> Self {
        Self {
            cluster_name: &placement.cluster,
            placement,
            machine: None,
            data: None,
            endpoint_of: &|_| None,
        }
    }
}

/// What every part of the translation may look at.
struct Source<'a> {
    object: &'a Value,
    spec: &'a MachineOptions,
    /// The place of `spec`, which differs in a template.
    path: Path,
    around: Surroundings<'a>,
}

/// Whether the object records an instance. No other is ever launched for it.
pub fn is_launched(object: &Value) -> bool {
    !json::text(object, "spec.providerID").is_empty()
}

/// Whether its launch is over, whatever has become of it since.
pub fn has_started(object: &Value) -> bool {
    is_launched(object)
        && json::text(object, "status.instanceState") != InstanceState::Pending.name()
}

/// Yields nothing only if the spec does not fit the schema.
pub fn read(
    object: &Value,
    around: Surroundings,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<MachineIntent> {
    let intent = read_at(object, "spec", around, gates, findings)?;
    excuse_if_launched(object, findings);
    Some(intent)
}

pub(crate) fn excuse_if_launched(object: &Value, findings: &mut Findings) {
    if is_launched(object) || !json::text(object, "spec.instanceID").is_empty() {
        // The rest counted only at launch and cannot be edited. CAPA has stored defaults that it now refuses.
        let still_counts = [
            "spec.additionalTags",
            "spec.additionalSecurityGroups",
            "spec.securityGroupOverrides",
        ];
        findings.excuse(|fault| !fault.hinders_removal() && !fault.is_within(&still_counts));
    }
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
    let source = Source {
        object,
        spec: &spec,
        path: path.clone(),
        around,
    };
    let machine = around.machine;

    let name = metadata::name(object);
    // A Machine that was deleted first still shows among the owners.
    let machine_name = match machine {
        Some(machine) => &machine.name,
        None => metadata::owner(object, CoreKind::Machine).unwrap_or(name),
    };
    let control_plane = machine.is_some_and(|machine| machine.control_plane)
        || metadata::label(object, keys::CONTROL_PLANE).is_some();
    let recorded = instance_in(&spec.provider_id).or_else(|| instance_in(&spec.instance_id));
    let version = machine.and_then(|machine| machine.version.as_deref());
    let mut tags = merged_tags(around, &spec.additional_tags, &path, OWN_TAGS, findings);
    let mut recorded_tags = recorded_keys(object, keys::MACHINE_TAGS);
    // A machine pool launches its own instances.
    let pooled = metadata::label(object, keys::POOL_NAME).is_some();
    if pooled {
        // The pool passes the cluster's tags on, and may give them other values.
        let is_the_pools = |key: &String| {
            around.placement.tags.contains_key(key) && !spec.additional_tags.contains_key(key)
        };
        tags.retain(|key, _| !is_the_pools(key));
        recorded_tags.retain(|key| !is_the_pools(key));
    }

    let mut intent = MachineIntent {
        name: name.into(),
        machine: format!("{}/{machine_name}", metadata::namespace(object)),
        uid: given(metadata::uid(object)),
        site: site(around, control_plane),
        recorded,
        control_plane,
        pooled,
        tags,
        recorded_tags,
        recorded_groups: recorded_keys(object, keys::MACHINE_GROUPS)
            .iter()
            .map(|id| Id::new(id))
            .collect(),
        groups: groups(&source, control_plane, findings),
        extra_groups: extra_groups(&source, findings),
        subnet: spec
            .subnet
            .as_ref()
            .and_then(|subnet| choice(subnet, Resource::Subnet, &path.at("subnet"), findings)),
        zone: machine.and_then(|machine| machine.failure_domain.clone()),
        primary_ipv6: spec.assign_primary_ipv6 != Some(Switch::Disabled),
        address_pool: spec
            .elastic_ip_pool
            .as_ref()
            .and_then(|pool| pool.read(&path.at("elasticIpPool"), findings)),
        image: image(&spec, around.placement, version),
        host: host(&source),
        options: options::read(&source, instance_type, findings),
        bootstrap: None,
        stored: Vec::new(),
        discard_bootstrap_data: machine.is_some_and(|machine| machine.has_node),
    };
    if intent.recorded.is_none() && bootstrap::is_stored_with_tags(&spec) {
        findings.check_portable_tags(&path.at("additionalTags"), &intent.tags);
    }
    bootstrap::read(&source, &mut intent, gates, findings);
    Some(intent)
}

/// The cluster's additional tags and `own`, which are those of the spec at `path`. `reserved` of ours go beside them.
pub(crate) fn merged_tags(
    around: Surroundings,
    own: &Tags,
    path: &Path,
    reserved: usize,
    findings: &mut Findings,
) -> Tags {
    let path = path.at("additionalTags");
    let mut tags = around.placement.tags.clone();
    tags.retain(|key, _| !is_claim(key, around.cluster_name));
    tags.extend(findings.without_claims(&path, own, around.cluster_name));
    findings.check_tags(&path, &tags, reserved);
    tags
}

/// What a pool's launch template has in common with a worker.
pub(crate) struct Launchable {
    pub site: Site,
    pub groups: Vec<Id<SecurityGroup>>,
    pub extra_groups: Vec<Choice<SecurityGroup>>,
    pub image: ImageChoice,
    pub options: InstanceOptions,
}

pub(crate) fn read_launchable(
    spec: &MachineSpec,
    path: Path,
    around: Surroundings,
    version: Option<&str>,
    findings: &mut Findings,
) -> Launchable {
    let source = Source {
        object: &Value::Null,
        spec: &spec.options,
        path,
        around,
    };
    Launchable {
        site: site(around, false),
        groups: groups(&source, false, findings),
        extra_groups: extra_groups(&source, findings),
        image: image(source.spec, around.placement, version),
        options: options::read(&source, spec.instance_type.clone(), findings),
    }
}

pub(crate) fn recorded_keys(object: &Value, annotation: &str) -> BTreeSet<String> {
    let recorded = record::last_applied(object, annotation);
    recorded.into_iter().map(|(key, _)| key).collect()
}

pub(crate) fn site(around: Surroundings, control_plane: bool) -> Site {
    let Surroundings {
        cluster_name,
        placement,
        ..
    } = around;
    let mut site = Site {
        cluster: cluster_name.into(),
        region: placement.login.region.clone(),
        vpc: placement.vpc.clone(),
        is_built: !placement.groups.is_empty() || placement.externally_managed && placement.ready,
        is_eks: placement.eks.is_some(),
        subnets: placement.subnets.clone(),
        ..Site::default()
    };
    if !control_plane {
        return site;
    }
    for balancer in &placement.balancers {
        site.balancers.push(balancer.handle.clone());
        site.balancer_zones
            .insert(balancer.name.clone(), balancer.zones.clone());
    }
    for UnrecordedBalancer { kind, name } in &placement.unrecorded_balancers {
        let is_classic = *kind == Resource::ClassicBalancer;
        let derived = || names::load_balancer(&placement.login.namespace, cluster_name, is_classic);
        site.named_balancers
            .push((*kind, name.clone().unwrap_or_else(derived)));
    }
    site
}

fn groups(source: &Source, control_plane: bool, findings: &mut Findings) -> Vec<Id<SecurityGroup>> {
    let overrides = &source.spec.security_group_overrides;
    for (role, id) in overrides {
        findings.check_override(
            &source.path.at("securityGroupOverrides").key(role),
            role,
            id,
        );
    }
    let mut roles = match source.around.placement.eks {
        Some(_) => vec![role::NODE, role::EKS_NODE],
        None => vec![role::NODE, role::SERVICE_BALANCER],
    };
    if control_plane {
        roles.push(role::CONTROL_PLANE);
    }
    let of_cluster = &source.around.placement.groups;
    roles
        .into_iter()
        .filter_map(|role| overrides.get(role).or(of_cluster.get(role)))
        .map(|id| Id::new(id))
        .collect()
}

fn extra_groups(source: &Source, findings: &mut Findings) -> Vec<Choice<SecurityGroup>> {
    let path = source.path.at("additionalSecurityGroups");
    path.items(&source.spec.additional_security_groups)
        .filter_map(|(path, group)| choice(group, Resource::SecurityGroup, &path, findings))
        .collect()
}

pub(crate) fn choice<T>(
    reference: &ResourceRef,
    kind: Resource,
    path: &Path,
    findings: &mut Findings,
) -> Option<Choice<T>> {
    let ResourceRef { id, filters, .. } = reference;
    if !id.is_empty() && !filters.is_empty() {
        // CAPA's webhook refuses both for a group, and its controller lets the ID of a subnet win.
        if kind == Resource::Subnet {
            findings.warn(
                &path.at("filters"),
                "the id decides, so these have no effect",
            );
        } else {
            findings.error(path, "give either id or filters");
        }
    }
    findings.error_if(
        filters.iter().any(|filter| filter.values.is_empty()),
        &path.at("filters"),
        "each filter needs a value",
    );
    if !id.is_empty() {
        return Some(Choice::Id(Id::new(id)));
    }
    if filters.is_empty() {
        return None;
    }
    let filters = filters
        .iter()
        .map(|filter| (filter.name.clone(), filter.values.clone()))
        .collect();
    Some(Choice::Search(Search { kind, filters }))
}

fn image(spec: &MachineOptions, placement: &Placement, version: Option<&str>) -> ImageChoice {
    if let Some(id) = given(&spec.ami.id) {
        return ImageChoice::named(&id);
    }
    let Some(version) = version else {
        return ImageChoice::Unknown(
            "there is no image to launch: set ami.id, or the Kubernetes version".into(),
        );
    };
    let cluster = &placement.image_lookup;
    let own = [
        &spec.image_lookup_org,
        &spec.image_lookup_base_os,
        &spec.image_lookup_format,
    ];
    if placement.eks.is_some()
        && *cluster == ImageLookup::default()
        && own.iter().all(|field| field.is_empty())
    {
        return eks_image(spec.ami.eks_lookup_type.unwrap_or_default().into(), version);
    }
    let first_given = |choices: [&str; 3]| choices.into_iter().find_map(given).unwrap_or_default();
    let owner = first_given([&spec.image_lookup_org, &cluster.owner, IMAGE_OWNER]);
    let os = first_given([&spec.image_lookup_base_os, &cluster.base_os, IMAGE_OS]);
    let mut pattern = first_given([&spec.image_lookup_format, &cluster.format, IMAGE_NAME]);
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
        owner,
        field: "name",
        pattern,
    }
}

fn host(source: &Source) -> Option<HostIntent> {
    if let Some(id) = given(&source.spec.host_id) {
        return Some(HostIntent::Given(Id::new(&id)));
    }
    let allocation = source.spec.dynamic_host_allocation.as_ref()?;
    let recorded = given(json::text(source.object, "status.dedicatedHost.id"));
    let mut tags = allocation.tags.clone();
    tags.retain(|key, _| !is_claim(key, source.around.cluster_name));
    Some(HostIntent::Own {
        tags,
        recorded: recorded.map(|id| Id::new(&id)),
    })
}
