//! The part of a teardown that removes what machines and pools keep outside the VPC, where no object says what that is.

use super::{ClusterIntent, Machines, reads};

use crate::draft::Draft;
use crate::machine::{ChunkStore, deletion_of_data};
use crate::model::*;
use crate::ownership::Owned;
use crate::value::StepId;
use crate::{Area, Problem, names, pool};

pub(super) fn reads(intent: &ClusterIntent, machines: &Machines, seen: &Inventory) -> Vec<Query> {
    let by_owner = |kind| {
        Query::list(
            kind,
            [&intent.name, intent.kubernetes_name()].map(|name| Key::Owner(name.into())),
        )
    };
    let mut queries = vec![by_owner(Kind::LaunchTemplate)];
    // Only if EC2 shows a sign of pools, since a private network may have no way to Auto Scaling.
    if seen.templates.iter().next().is_some() || has_pooled_instances(seen) {
        queries.push(by_owner(Kind::ScalingGroup));
    }
    match machines {
        Machines::Terminate => {
            // Instances too, since terminated ones and namesakes' tell whose the rest is.
            let kinds = [Kind::Secret, Kind::Parameter, Kind::Host, Kind::Instance];
            queries.extend(kinds.map(by_owner));
        }
        Machines::Await(leaving) if leaving.is_empty() => return queries,
        // Only the objects, so that the plan can tell whether the bucket will be empty.
        Machines::Await(_) => {}
    }
    for bucket in seen.buckets.iter().filter(|bucket| !bucket.empty) {
        queries.push(Query::list(Kind::Object, [Key::Parent(bucket.id.handle())]));
        if seen.stored_data.under(&bucket.id).count() >= StoredData::MOST_OBJECTS_LISTED {
            queries.push(objects_by_name(intent, bucket, seen));
        }
    }
    queries
}

fn objects_by_name(intent: &ClusterIntent, bucket: &Bucket, seen: &Inventory) -> Query {
    let all = seen.instances.iter();
    let instances = all.filter(|instance| reads::may_be_ours(intent, *instance));
    let by_id = |key| Key::Id(format!("{}/{key}", bucket.id).as_str().into());
    let keys = instances.flat_map(Instance::object_keys).map(by_id);
    Query::list(Kind::Object, keys)
}

/// Returns the steps that must come before any termination, since an instance may be the only proof of whose data is.
pub(super) fn remove_data(
    draft: &mut Draft,
    intent: &ClusterIntent,
    machines: &Machines,
) -> Vec<StepId> {
    draft.area = Area::Instance;
    let listing = Kind::Secret.listing().action();
    if draft.snapshot.denied.contains(listing) {
        draft.warn(format!(
            "{listing} is denied, so bootstrap secrets and parameters with the tag {} may stay",
            names::owner_key(&intent.name)
        ));
    }
    let seen = &draft.snapshot.inventory;
    let mut steps = Vec::new();
    for data in seen.stored_data.iter() {
        if seen.stored.get(&data.handle()) == Some(&false) {
            continue;
        }
        let proof = match machines {
            Machines::Terminate => draft.owner.removable(data),
            Machines::Await(_) => draft.owner.owned(data),
        };
        match proof {
            Some(data) => steps.extend(delete_data(draft, data)),
            None if data.id.known().is_some_and(ChunkStore::is_chunk) => {
                name_if_unproven(draft, intent, data, names::namespace_mark(&data.tags));
            }
            None => {}
        }
    }
    steps
}

/// Returns the steps that must come before any termination, since a group would launch another instance.
pub(super) fn remove_pools(draft: &mut Draft, machines: &Machines) -> Result<Vec<StepId>, Problem> {
    draft.area = Area::Instance;
    let seen = &draft.snapshot.inventory;
    let is_left_to_others =
        |handle: Handle| matches!(machines, Machines::Await(leaving) if leaving.contains(&handle));
    let mut steps = Vec::new();
    for group in seen
        .scaling_groups
        .iter()
        .filter(|group| !is_left_to_others(group.handle()))
    {
        let Some(group) = draft.owner.owned(group) else {
            continue;
        };
        if !group.deleting && matches!(machines, Machines::Await(_)) {
            return Err(draft.problem(format!(
                "the cluster still has machines, or a pool for them: {}",
                group.mention()
            )));
        }
        steps.push(pool::remove_group(draft, group));
    }
    let groups_gone = steps.clone();
    // Without a sight of the groups, any of them may be in use.
    let is_blind = draft.snapshot.is_blind_to(Kind::ScalingGroup);
    for template in seen
        .templates
        .iter()
        .filter(|template| !is_blind && !is_left_to_others(template.handle()))
    {
        if let Some(template) = draft.owner.owned(template) {
            steps.push(draft.delete(template, groups_gone.clone()));
        }
    }
    draft.warn_if_blind(
        Kind::ScalingGroup,
        "Auto Scaling groups and their launch templates stay",
    );
    if has_pooled_instances(seen) {
        draft.warn_if_blind(Kind::LaunchTemplate, "launch templates stay");
    }
    Ok(steps)
}

fn has_pooled_instances(seen: &Inventory) -> bool {
    let mut instances = seen.instances.iter();
    instances.any(|instance| instance.tags.contains_key(names::SCALING_GROUP))
}

/// A denial must not keep the rest of the cluster from going.
fn delete_data(draft: &mut Draft, data: Owned<StoredData>) -> Option<StepId> {
    let handle = data.handle();
    let deletion = deletion_of_data(&handle)?;
    let action = deletion.action();
    if draft.snapshot.denied.contains(action) {
        draft.warn(format!("{action} is denied, so {handle} stays"));
        return None;
    }
    draft.write_if_allowed(data, deletion, [])
}

/// A bucket that is not empty has always drawn a notice, and scripts may read it. This one goes in the end.
pub(super) fn name_buckets_that_wait(draft: &mut Draft) {
    for bucket in draft.snapshot.inventory.buckets.iter() {
        if !bucket.empty && draft.world.buckets.get(&bucket.id).is_none() {
            draft.keep(format!(
                "bucket {} until the machines' bootstrap objects in it are deleted",
                bucket.id
            ));
        }
    }
}

/// Each goes once the `instances` steps are done.
pub(super) fn release_hosts(draft: &mut Draft, intent: &ClusterIntent, instances: &[StepId]) {
    draft.area = Area::Instance;
    let seen = &draft.snapshot.inventory;
    for host in seen.hosts.iter() {
        if let Some(host) = draft.owner.owned(host) {
            draft.delete(host, instances.to_vec());
        } else if let Some((namespace, _)) = names::machine_of(&host.tags) {
            name_if_unproven(draft, intent, host, Some(namespace));
        }
    }
    for instance in seen.instances.iter() {
        if let Some(host) = &instance.host
            && instance.state != InstanceState::Terminated
            && draft.owner.owned(instance).is_some()
            && draft.owner.owned(&host.handle()).is_none()
        {
            name_host_that_stays(draft, &host.handle());
        }
    }
}

fn name_host_that_stays(draft: &mut Draft, host: &Handle) {
    let listing = Kind::Host.listing().action();
    if draft.snapshot.denied.contains(listing) {
        draft.warn(format!("{listing} is denied, so {host} stays"));
    } else {
        draft.keep(format!(
            "{host}, whose tags do not say that it was allocated for a machine of this cluster"
        ));
    }
}

/// With another namespace in its tags, it is none of this cluster's business.
fn name_if_unproven(
    draft: &mut Draft,
    intent: &ClusterIntent,
    resource: &dyn Resource,
    namespace: Option<&str>,
) {
    let mut instances = draft.snapshot.inventory.instances.iter();
    let bears_its_name = |instance: &Instance| instance.name() == resource.name();
    let is_ours = |instance: &Instance| draft.owner.owned(instance).is_some();
    let is_surely_anothers = instances.clone().any(bears_its_name)
        && !instances.any(|instance| bears_its_name(instance) && is_ours(instance));
    if namespace.is_none_or(|namespace| namespace == intent.namespace) && !is_surely_anothers {
        draft.warn(format!(
            "{} has this cluster's owner tag, but may be a namesake's, and stays",
            resource.handle()
        ));
    }
}
