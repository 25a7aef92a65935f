//! From an AWSMachinePool to an intent, and from a result back onto it.

mod group;
mod launch;
mod machines;
mod record;
mod status;

pub use machines::{machine_for, name_label};
pub use record::{is_ours, record_before, record_settled};
pub(crate) use status::list_members;
pub use status::{
    GROUP_READY, lasting_failure, list_instances, set_conditions, show_deletion, template_failure,
    write_back,
};

use serde_json::Value;
use slackwater_plan::pool::{Clock, DataState, Launcher, PoolIntent, Scope};

use crate::machine::{self, BootstrapData, Surroundings};
use crate::text::{given, instance_in};
use crate::types::PoolSpec;
use crate::view::{MachinePoolView, Placement};
use crate::{Findings, Gate, Gates, Path, annotation, json, keys, metadata};

/// Name, owner, cloud and role, and the bootstrap Secret with its hash.
const OWN_TAGS: usize = 6;
/// What AWS takes for the name of a launch template.
const NAME_LENGTHS: std::ops::RangeInclusive<usize> = 3..=128;

/// What other objects say of an AWSMachinePool.
#[derive(Clone, Copy)]
pub struct PoolSurroundings<'a> {
    pub cluster_name: &'a str,
    pub placement: &'a Placement,
    /// Absent if it has been deleted first.
    pub machine_pool: Option<&'a MachinePoolView>,
    pub data: Option<&'a BootstrapData>,
}

impl<'a> PoolSurroundings<'a> {
    /// With no MachinePool and no bootstrap data.
    pub fn of(placement: &'a Placement) -> Self {
        Self {
            cluster_name: &placement.cluster,
            placement,
            machine_pool: None,
            data: None,
        }
    }

    fn for_a_machine(self) -> Surroundings<'a> {
        Surroundings {
            cluster_name: self.cluster_name,
            ..Surroundings::of(self.placement)
        }
    }
}

/// What every part of the translation may look at.
struct Source<'a> {
    object: &'a Value,
    spec: &'a PoolSpec,
    launcher: Launcher,
    /// The place of `spec`, which differs in a template.
    path: Path,
    around: PoolSurroundings<'a>,
    gates: &'a Gates,
}

/// Whether the object records a group of its own. A copy of a spec has its original's, whose ARN ends in another name.
pub fn is_built(object: &Value) -> bool {
    let group = json::text(object, "spec.providerID").rsplit_once('/');
    group.is_some_and(|(_, name)| name == metadata::name(object))
}

/// Those of `providerIDList`. A copy has none: Cluster API would delete the original's Nodes once they were dropped.
fn listed_ids(object: &Value) -> impl Iterator<Item = &str> {
    let entries = if is_built(object) {
        json::items(object, "spec.providerIDList")
    } else {
        &[]
    };
    entries.iter().filter_map(Value::as_str)
}

/// Yields nothing only if the spec does not fit the schema. A pool in service must go on following its instances, so
/// there a fault is a warning, and AWS has the last word.
pub fn read(
    object: &Value,
    around: PoolSurroundings,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<PoolIntent> {
    let intent = read_at(object, "spec", around, gates, findings)?;
    findings.excuse(|_| is_built(object));
    Some(intent)
}

/// The name is that of its group and its template.
pub(crate) fn check_name(object: &Value, findings: &mut Findings) {
    let name = metadata::name(object);
    // It is empty while the API server has yet to generate it.
    findings.error_if(
        !name.is_empty() && !NAME_LENGTHS.contains(&name.len()),
        &Path::of("metadata.name"),
        "the launch template takes this name, which needs 3 to 128 characters",
    );
    findings.error_if(
        !json::text(object, "spec.providerID").is_empty() && !is_built(object),
        &Path::of("spec.providerID"),
        "this is another pool's group. Remove it and providerIDList from a copy",
    );
}

pub(crate) fn read_at(
    object: &Value,
    at: &str,
    around: PoolSurroundings,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<PoolIntent> {
    let path = Path::of(at);
    findings.error_if(
        !gates.is_on(Gate::MachinePool),
        &path,
        "a pool needs the feature gate MachinePool",
    );
    let spec = findings.take(&path, json::parse(json::get(object, at)))?;
    Some(read_spec(
        object,
        &spec,
        path,
        Launcher::OwnGroup,
        around,
        gates,
        findings,
    ))
}

/// `spec` stands for what `object` has at `path`.
pub(crate) fn read_spec(
    object: &Value,
    spec: &PoolSpec,
    path: Path,
    launcher: Launcher,
    around: PoolSurroundings,
    gates: &Gates,
    findings: &mut Findings,
) -> PoolIntent {
    let source = Source {
        object,
        spec,
        launcher,
        path: path.clone(),
        around,
        gates,
    };
    let options = &spec.options;
    findings.error_if(
        spec.min_size > spec.max_size,
        &path.at("minSize"),
        "it is above maxSize",
    );
    let launchable = launch::read(&source, findings);
    let bootstrap = launch::bootstrap(&source, findings);
    let machine_pool = around.machine_pool;
    PoolIntent {
        launcher,
        name: metadata::name(object).into(),
        namespace: metadata::namespace(object).into(),
        uid: given(metadata::uid(object)),
        site: launchable.site,
        tags: machine::merged_tags(
            around.for_a_machine(),
            &options.additional_tags,
            &path,
            OWN_TAGS,
            findings,
        ),
        record: record::read(object),
        listed: listed_ids(object).filter_map(instance_in).collect(),
        scope: Scope::Everything,
        clock: Clock::default(),
        image: launchable.image,
        follows_image: annotation::switch(object, keys::FOLLOW_IMAGE, findings) == Some(true),
        groups: launchable.groups,
        extra_groups: launchable.extra_groups,
        options: launchable.options,
        secret: machine_pool.and_then(|pool| pool.bootstrap_secret.clone()),
        data_state: if bootstrap.is_some() {
            DataState::Current
        } else {
            DataState::Omitted
        },
        bootstrap,
        follows_bootstrap_data: annotation::switch(object, keys::FOLLOW_BOOTSTRAP_DATA, findings)
            == Some(true),
        bucket: around
            .placement
            .bucket
            .as_ref()
            .map(|bucket| bucket.name.clone()),
        refresh: group::refresh(&source, findings),
        subnets: group::subnets(&source, findings),
        min: spec.min_size,
        max: spec.max_size,
        replicas: machine_pool.map_or(spec.min_size, |pool| pool.replicas),
        is_autoscaled: machine_pool.is_none_or(|pool| pool.is_autoscaled),
        mixed: group::mixed_policy(&source, findings),
        cooldown: group::pause(
            &options.default_cool_down,
            &path.at("defaultCoolDown"),
            findings,
        ),
        warmup: group::pause(
            &options.default_instance_warmup,
            &path.at("defaultInstanceWarmup"),
            findings,
        ),
        rebalances: options.capacity_rebalance,
        suspensions: group::suspensions(&source),
        hooks: group::hooks(&source, findings),
    }
}
