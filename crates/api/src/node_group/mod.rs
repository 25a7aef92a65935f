//! From an AWSManagedMachinePool to an intent, and from a result back onto it. What it has in common with an
//! AWSMachinePool is read as that is.

mod status;

use std::collections::BTreeSet;

use serde_json::Value;
use slackwater_plan::machine::ImageChoice;
use slackwater_plan::model::{RemoteAccess, Taint, Unavailable};
use slackwater_plan::names;
use slackwater_plan::node_group::{NodeGroupIntent, NodeGroupRecord};
use slackwater_plan::pool::{Launcher, PoolIntent, Scope};
use slackwater_plan::value::Id;
pub use status::{NODE_GROUP_READY, record_before, record_settled, set_conditions, write_back};

use crate::machine::eks_image;
use crate::pool::{self, PoolSurroundings};
use crate::role::{self, RoleSource};
use crate::text::{given, instance_in};
use crate::types::*;
use crate::view::EksPlacement;
use crate::{
    Findings, Gate, Gates, Path, annotation, conditions, defaults, json, keys, metadata, schema,
};

/// What every part of the translation may look at.
struct Source<'a> {
    object: &'a Value,
    spec: &'a NodeGroupSpec,
    path: Path,
    around: PoolSurroundings<'a>,
}

/// Whether the object has had a node group. A move drops the status, and a copy has no finalizer.
pub fn is_built(object: &Value) -> bool {
    let has_nodes = !json::items(object, "spec.providerIDList").is_empty();
    conditions::is_ready(object) || has_nodes && metadata::finalizers(object).next().is_some()
}

/// Yields nothing only if the spec does not fit the schema. A group in service must go on following its nodes, so there
/// a fault is a warning, and EKS has the last word.
pub fn read(
    object: &Value,
    around: PoolSurroundings,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<NodeGroupIntent> {
    let intent = read_strictly(object, around, gates, findings)?;
    findings.excuse(|_| is_built(object));
    Some(intent)
}

pub(crate) fn read_strictly(
    object: &Value,
    around: PoolSurroundings,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<NodeGroupIntent> {
    let path = Path::of("spec");
    findings.error_if(
        !gates.is_on(Gate::Eks) || !gates.is_on(Gate::MachinePool),
        &path,
        "it needs the feature gates EKS and MachinePool",
    );
    let spec: NodeGroupSpec = findings.take(&path, json::parse(json::get(object, "spec")))?;
    let source = Source {
        object,
        spec: &spec,
        path: path.clone(),
        around,
    };
    let placement = around.placement;
    let eks = placement.eks.clone().unwrap_or_default();
    let name = given(&spec.eks_nodegroup_name).unwrap_or_else(|| defaults::node_group_name(object));
    findings.error_if(
        !schema::matches(r"^[0-9A-Za-z][\w-]{0,62}$", &name),
        &path.at("eksNodegroupName"),
        "EKS takes up to 63 letters, digits, - and _",
    );
    let pool = as_pool(&source, &eks, gates, findings);
    findings.check_portable_tags(&path.at("additionalTags"), &spec.additional_tags);
    let record = NodeGroupRecord {
        pool: pool.record.clone(),
        ..annotation::record(object, keys::APPLIED_POOL, findings).unwrap_or_default()
    };
    let role_source = RoleSource {
        path: &path,
        name: &spec.role_name,
        options: &spec.role,
        extra_policies: &spec.role_additional_policies,
        derived_name: names::joined(
            &format!("{}-{name}", placement.cluster),
            "nodegroup-iam-service-role",
            64,
        ),
        cluster: &placement.cluster,
        partition: &eks.partition,
        home: [
            &placement.login.region,
            metadata::namespace(object),
            &eks.cluster_name,
        ],
        tags: pool.tags.clone(),
    };
    let mut role = role::read(role_source, &role::FOR_NODES, gates, findings);
    role.recorded_policies = record.policies.clone();
    role.recorded_tags = record.pool.tags.clone();
    check_sizes(&source, findings);

    let has_template = spec.aws_launch_template.is_some();
    let machine_pool = around.machine_pool;
    let version = machine_pool.and_then(|pool| pool.version.as_ref());
    let listed = spec
        .provider_id_list
        .iter()
        .filter_map(|id| instance_in(id));
    Some(NodeGroupIntent {
        name,
        namespace: metadata::namespace(object).into(),
        site: pool.site.clone(),
        role,
        tags: pool.tags.clone(),
        tags_nodes: annotation::switch(object, keys::TAG_NODES, findings) == Some(true),
        record,
        // Cluster API would delete the Nodes of a copy's original once they were dropped.
        listed: if is_built(object) {
            listed.collect()
        } else {
            BTreeSet::new()
        },
        scope: Scope::Everything,
        subnets: pool.subnets.clone(),
        image_type: (!has_template).then(|| spec.ami_type.as_str().into()),
        instance_types: instance_types(&source, findings),
        disk_size: spec.disk_size,
        spot: spec.capacity_type == CapacityType::Spot,
        remote_access: remote_access(&source, &eks, findings),
        version: version.and_then(|version| version.parse().ok()),
        cluster_version: eks.version,
        release: if has_template {
            None
        } else {
            given(&spec.ami_version)
        },
        min: spec.scaling.min_size,
        max: spec.scaling.max_size,
        replicas: machine_pool.map_or(1, |pool| pool.replicas),
        is_autoscaled: machine_pool.is_none_or(|pool| pool.is_autoscaled),
        labels: spec.labels.clone(),
        taints: taints(&source, findings),
        unavailable: unavailable(&source, findings),
        repairs: spec
            .node_repair_config
            .as_ref()
            .is_some_and(|config| config.enabled),
        hooks: pool.hooks.clone(),
        template: has_template.then_some(pool),
    })
}

fn as_pool(
    source: &Source,
    eks: &EksPlacement,
    gates: &Gates,
    findings: &mut Findings,
) -> PoolIntent {
    let spec = source.spec;
    let by_id = |id: &String| ResourceRef {
        id: id.clone(),
        ..ResourceRef::default()
    };
    let as_pool = PoolSpec {
        aws_launch_template: spec.aws_launch_template.clone().unwrap_or_default(),
        options: PoolOptions {
            additional_tags: spec.additional_tags.clone(),
            subnets: spec.subnet_ids.iter().map(by_id).collect(),
            availability_zones: spec.availability_zones.clone(),
            availability_zone_subnet_type: spec.availability_zone_subnet_type,
            lifecycle_hooks: spec.lifecycle_hooks.clone(),
            ..PoolOptions::default()
        },
        ..PoolSpec::default()
    };
    let path = source.path.clone();
    let mut pool = pool::read_spec(
        source.object,
        &as_pool,
        path,
        Launcher::NodeGroup,
        source.around,
        gates,
        findings,
    );
    pool.name = format!(
        "{}-{}",
        eks.control_plane_name,
        metadata::name(source.object)
    );
    // There is no token in the data, so any change to it is an edit.
    pool.follows_bootstrap_data = true;
    match &spec.aws_launch_template {
        Some(template) => {
            check_template(source, template, findings);
            let version = source
                .around
                .machine_pool
                .and_then(|pool| pool.version.as_deref());
            if matches!(pool.image, ImageChoice::Published { .. })
                && template.ami.eks_lookup_type.is_none()
            {
                pool.image = eks_image(spec.ami_type, version.unwrap_or_default());
            }
        }
        None => findings.error_if(
            spec.ami_type == AmiType::Custom,
            &source.path.at("amiType"),
            "CUSTOM needs an awsLaunchTemplate",
        ),
    }
    pool
}

/// EKS refuses each of these.
fn check_template(source: &Source, template: &LaunchTemplateSpec, findings: &mut Findings) {
    let spec = source.spec;
    let is_spot =
        template.spot_market_options.is_some() || template.market_type == Some(MarketType::Spot);
    let clashes = [
        (
            !spec.instance_type.is_empty(),
            "instanceType",
            "set it in awsLaunchTemplate",
        ),
        (
            spec.disk_size.is_some(),
            "diskSize",
            "set awsLaunchTemplate.rootVolume",
        ),
        (
            spec.remote_access.is_some(),
            "remoteAccess",
            "set awsLaunchTemplate.sshKeyName",
        ),
        (
            !spec.ami_version.is_empty(),
            "amiVersion",
            "set awsLaunchTemplate.ami.id",
        ),
        (
            !template.iam_instance_profile.is_empty(),
            "awsLaunchTemplate.iamInstanceProfile",
            "set roleName",
        ),
        (
            is_spot,
            "awsLaunchTemplate.spotMarketOptions",
            "set capacityType to spot",
        ),
    ];
    for (is_set, field, instead) in clashes {
        findings.error_if(
            is_set,
            &source.path.at(field),
            format!("a node group with a launch template cannot have this: {instead}"),
        );
    }
}

fn instance_types(source: &Source, findings: &mut Findings) -> Vec<String> {
    let spec = source.spec;
    let Some(listed) = annotation::list(source.object, keys::INSTANCE_TYPES) else {
        return Vec::from_iter(given(&spec.instance_type));
    };
    let of_template = spec
        .aws_launch_template
        .as_ref()
        .map_or("", |template| &template.instance_type);
    findings.error_if(
        listed.is_empty() || !spec.instance_type.is_empty() || !of_template.is_empty(),
        &annotation::path(keys::INSTANCE_TYPES),
        "list one or more types here, and set no instanceType",
    );
    listed.into_iter().map(String::from).collect()
}

fn check_sizes(source: &Source, findings: &mut Findings) {
    let ScalingSpec { min_size, max_size } = source.spec.scaling;
    let path = source.path.at("scaling");
    findings.error_if(
        min_size.is_some_and(|min| min < 0),
        &path.at("minSize"),
        "it cannot be negative",
    );
    findings.error_if(
        max_size.is_some_and(|max| max < 1),
        &path.at("maxSize"),
        "EKS needs room for one node",
    );
    findings.error_if(
        min_size.zip(max_size).is_some_and(|(min, max)| min > max),
        &path.at("minSize"),
        "it is above maxSize",
    );
    findings.error_if(
        source.spec.disk_size.is_some_and(|size| size < 1),
        &source.path.at("diskSize"),
        "it must be positive",
    );
}

fn remote_access(
    source: &Source,
    eks: &EksPlacement,
    findings: &mut Findings,
) -> Option<RemoteAccess> {
    let spec = source.spec.remote_access.as_ref()?;
    let path = source.path.at("remoteAccess");
    findings.error_if(
        spec.public && !spec.source_security_groups.is_empty(),
        &path,
        "give either public or sourceSecurityGroups",
    );
    let mut sources = Vec::new();
    for (path, id) in path
        .at("sourceSecurityGroups")
        .items(&spec.source_security_groups)
    {
        findings.check_group_id(&path, id);
        sources.push(Id::new(id));
    }
    let placement = source.around.placement;
    let key_name = given(&spec.ssh_key_name).or_else(|| eks.ssh_key_name.clone());
    findings.error_if(
        key_name.is_none() && placement.eks.is_some(),
        &path.at("sshKeyName"),
        "name a key pair here, or on the control plane",
    );
    if !spec.public {
        // With no source at all, EKS would let anyone in.
        let own =
            [names::role::EKS_OWN, names::role::BASTION].map(|role| placement.groups.get(role));
        sources.extend(own.into_iter().flatten().map(|id| Id::new(id)));
        findings.error_if(
            sources.is_empty() && placement.ready,
            &path,
            "the control plane's status has no security group yet",
        );
    }
    Some(RemoteAccess {
        key_name: key_name?,
        sources,
    })
}

fn taints(source: &Source, findings: &mut Findings) -> BTreeSet<Taint> {
    let mut taints = BTreeSet::<Taint>::new();
    for (path, spec) in source.path.at("taints").items(&source.spec.taints) {
        let taint = Taint {
            key: spec.key.clone(),
            effect: spec.effect.as_str().to_uppercase().replace('-', "_"),
            value: spec.value.clone(),
        };
        findings.error_if(
            taints.iter().any(|other| other.replaces(&taint)),
            &path,
            "another taint has this key and effect",
        );
        taints.insert(taint);
    }
    taints
}

fn unavailable(source: &Source, findings: &mut Findings) -> Unavailable {
    let Some(spec) = &source.spec.update_config else {
        return Unavailable::default();
    };
    match (spec.max_unavailable, spec.max_unavailable_percentage) {
        (Some(count), None) => Unavailable::Nodes(count),
        (None, Some(share)) => Unavailable::Percent(share),
        _ => {
            findings.error(
                &source.path.at("updateConfig"),
                "give either maxUnavailable or maxUnavailablePercentage",
            );
            Unavailable::default()
        }
    }
}
