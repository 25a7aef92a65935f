//! Writes onto an AWSMachinePool what AWS assigned, and how the pool stands.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use slackwater_plan::Area;
use slackwater_plan::model::{Instance, Inventory, ScalingGroup, Snapshot};
use slackwater_plan::pool::{Fullness, PoolIntent, Rollout};
use slackwater_plan::value::Id;

use crate::conditions::{self, AreaState, Conditions, Unfinished, Verdict};
use crate::text::{instance_in, provider_id};
use crate::types::LaunchTemplateSpec;
use crate::{json, keys, metadata};

pub const GROUP_READY: &str = "ASGReady";
const TEMPLATE_READY: &str = "LaunchTemplateReady";
const HOOKS_READY: &str = "LifecycleHookReady";
const REFRESH_STARTED: &str = "PostLaunchTemplateUpdateOperationSuccess";
const LAUNCHED: &str = "InstancesLaunched";
const UP_TO_DATE: &str = "InstancesUpToDate";
const VERSION_FAILED: &str = "LaunchTemplateReconcileFailed";
const LAUNCH_FAILED: &str = "LaunchFailed";
const REFRESH_FAILED: &str = "InstanceRefreshFailed";
const BEING_DELETED: &str = "Delete in progress";

/// Cluster API deletes the Node of an ID that is dropped, and starts its counts afresh if the order changes. So an entry
/// stays where it is until its instance is among `departed`, and new ones go at the end.
pub fn list_instances(
    object: &mut Value,
    intent: &PoolIntent,
    seen: &Inventory,
    departed: &BTreeSet<Id<Instance>>,
) {
    let stored = super::listed_ids(object).map(str::to_owned).collect();
    let listed = list_members(object, stored, intent.group(seen), departed);
    let instances: Vec<_> = listed
        .iter()
        .map(|id| json!({"instanceID": id.known()}))
        .collect();
    json::set_or_remove(
        object,
        "status.instances",
        (!listed.is_empty()).then_some(instances),
    );
}

/// Writes `providerIDList` and the count, and returns the instances in that order.
pub(crate) fn list_members(
    object: &mut Value,
    stored: Vec<String>,
    group: Option<&ScalingGroup>,
    departed: &BTreeSet<Id<Instance>>,
) -> Vec<Id<Instance>> {
    let members = group.into_iter().flat_map(|group| &group.members);
    let all = stored
        .into_iter()
        .chain(members.map(|member| provider_id(&member.zone, &member.instance)));
    let mut listed = BTreeSet::new();
    let mut list = Vec::new();
    let mut instances = Vec::new();
    for entry in all {
        if let Some(id) = instance_in(&entry)
            && !departed.contains(&id)
            && listed.insert(id.clone())
        {
            instances.push(id);
            list.push(entry);
        }
    }
    json::set(object, "status.replicas", list.len());

    json::set_or_remove(
        object,
        "spec.providerIDList",
        (!list.is_empty()).then_some(list),
    );
    instances
}

pub fn write_back(conditions: &mut Conditions, intent: &PoolIntent, seen: &Inventory) {
    let object = &mut *conditions.object;
    if let Some(template) = intent.template(seen) {
        json::set(object, "status.launchTemplateID", template.id.to_string());
        json::set(
            object,
            "status.launchTemplateVersion",
            template.latest.number.to_string(),
        );
    }
    let template = json::parse::<LaunchTemplateSpec>(json::get(object, "spec.awsLaunchTemplate"));
    if template.is_ok_and(|template| template.has_stale_market()) {
        json::remove(object, "spec.awsLaunchTemplate.marketType");
    }
    // A read that misses the group may lag, so it leaves the pool as ready as it was.
    let Some(group) = intent.group(seen) else {
        return;
    };
    json::set_or_remove(
        object,
        "status.asgStatus",
        group.deleting.then_some(BEING_DELETED),
    );
    if let Some(arn) = &group.arn {
        json::set(object, "spec.providerID", arn.as_str());
        metadata::annotate(object, keys::MANAGED_POOL, "true".into());
        conditions.set_ready(!group.deleting);
    }
}

pub fn set_conditions(
    conditions: &mut Conditions,
    intent: &PoolIntent,
    snapshot: &Snapshot,
    unfinished: &Unfinished,
) {
    let seen = &snapshot.inventory;
    let has_group = intent.group(seen).is_some();
    let template = match (unfinished.get(&Area::LaunchTemplate), intent.template(seen)) {
        (Some(AreaState::Failed(text)), Some(_)) => Verdict::Failed(VERSION_FAILED, text.clone()),
        (_, Some(_)) => Verdict::True,
        (None, None) if intent.bootstrap.is_none() => Verdict::waiting_for_bootstrap_data(),
        (None, None) => Verdict::Waiting("LaunchTemplateNotFound", String::new()),
        (state, None) => Verdict::of_area(
            state,
            "LaunchTemplateNotFound",
            "LaunchTemplateCreateFailed",
        ),
    };
    let group = match unfinished.get(&Area::ScalingGroup) {
        Some(AreaState::InProgress(_)) | None if has_group => Verdict::True,
        None => Verdict::Waiting("ASGNotFound", String::new()),
        state => Verdict::of_area(state, "ASGNotFound", "ASGProvisionFailed"),
    };
    conditions.set(TEMPLATE_READY, template);
    conditions.set(GROUP_READY, group);
    let mut summarised = vec![TEMPLATE_READY, GROUP_READY];
    if has_group {
        for (name, verdict) in of_running_pool(conditions.object, intent, snapshot, unfinished) {
            // A pool that is only scaling or rolling is still in service.
            if let Verdict::Failed(..) = verdict {
                summarised.push(name);
            }
            conditions.set(name, verdict);
        }
    }
    conditions.summarise(&summarised);
}

/// Why the last pass could not bring the template to the spec, if it could not.
pub fn template_failure(object: &Value) -> Option<&str> {
    let condition = conditions::find(object, TEMPLATE_READY)?;
    (json::text(condition, "reason") == VERSION_FAILED).then(|| json::text(condition, "message"))
}

/// What is wrong with the nodes, though AWS has all that the spec asks for.
pub fn lasting_failure(object: &Value) -> Option<&str> {
    let has_failed = |condition: &&Value| {
        [LAUNCH_FAILED, REFRESH_FAILED].contains(&json::text(condition, "reason"))
    };
    let of_nodes = [UP_TO_DATE, LAUNCHED]
        .into_iter()
        .filter_map(|name| conditions::find(object, name));
    of_nodes
        .filter(has_failed)
        .map(|condition| json::text(condition, "message"))
        .next()
}

pub fn show_deletion(conditions: &mut Conditions, unfinished: &Unfinished) {
    let is_failed = |state: &&AreaState| matches!(state, AreaState::Failed(_));
    let state = unfinished
        .values()
        .find(is_failed)
        .or(unfinished.get(&Area::ScalingGroup));
    let verdict = match state {
        None => Verdict::Waiting("ASGDeletionInProgress", String::new()),
        state => Verdict::of_area(state, "ASGDeletionInProgress", "DeletingFailed"),
    };
    json::set(conditions.object, "status.asgStatus", BEING_DELETED);
    conditions.set_ready(false);
    conditions.set(GROUP_READY, verdict);
    conditions.summarise(&[GROUP_READY]);
}

fn of_running_pool(
    object: &Value,
    intent: &PoolIntent,
    snapshot: &Snapshot,
    unfinished: &Unfinished,
) -> Vec<(&'static str, Verdict)> {
    let launched = match intent.fullness(snapshot) {
        Fullness::Full => Verdict::True,
        Fullness::Growing(message) => Verdict::Waiting("Launching", message),
        Fullness::LaunchFailed(message) => Verdict::Failed(LAUNCH_FAILED, message),
        Fullness::OutOfRange(message) => Verdict::Failed("ReplicasOutOfRange", message),
    };
    let up_to_date = match intent.rollout(&snapshot.inventory) {
        Rollout::Done => Verdict::True,
        Rollout::AwaitingData(message) => Verdict::Waiting("WaitingForBootstrapData", message),
        Rollout::UnderWay(message) => Verdict::Waiting("InstanceRefreshInProgress", message),
        Rollout::Failed(message) => Verdict::Failed(REFRESH_FAILED, message),
    };
    let mut verdicts = vec![(LAUNCHED, launched), (UP_TO_DATE, up_to_date)];
    let occasional = [
        (HOOKS_READY, Area::Hooks, "LifecycleHookUpdateFailed"),
        (
            REFRESH_STARTED,
            Area::Refresh,
            "PostLaunchTemplateUpdateOperationFailed",
        ),
    ];
    for (name, area, failed) in occasional {
        let state = unfinished.get(&area);
        if state.is_some() || conditions::find(object, name).is_some() {
            verdicts.push((name, Verdict::of_area(state, "Reconciling", failed)));
        }
    }
    verdicts
}
