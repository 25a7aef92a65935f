//! Writes onto an AWSManagedMachinePool what we have set, what AWS assigned, and how the group stands.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use slackwater_plan::Area;
use slackwater_plan::model::{EksState, Instance, Inventory, Resource};
use slackwater_plan::node_group::NodeGroupIntent;
use slackwater_plan::value::Id;

use crate::conditions::{self, AreaState, Conditions, Unfinished, Verdict};
use crate::{json, keys, machine, metadata, pool};

pub const NODE_GROUP_READY: &str = "EKSNodegroupReady";
const ROLES_READY: &str = "IAMNodegroupRolesReady";
const TEMPLATE_READY: &str = "LaunchTemplateReady";
const UP_TO_DATE: &str = "InstancesUpToDate";
const GROUP_FAILED: &str = "EKSNodegroupReconciliationFailed";

/// What must be on the object before anything is written, so that no crash can lose track of it.
pub fn record_before(object: &mut Value, intent: &NodeGroupIntent) {
    metadata::annotate(
        object,
        keys::APPLIED_POOL,
        json!(intent.record_claimed()).to_string(),
    );
    json::set(object, "spec.eksNodegroupName", intent.name.as_str());
    json::set(object, "spec.roleName", intent.role.name.as_str());
}

/// What may be recorded only once AWS matches the intent. What the spec has dropped is forgotten only if `past_lag`.
pub fn record_settled(object: &mut Value, intent: &NodeGroupIntent, past_lag: bool) {
    metadata::annotate(
        object,
        keys::APPLIED_POOL,
        json!(intent.record_settled(past_lag)).to_string(),
    );
    // CAPA would replace the nodes if this differed from the spec.
    if intent.template.is_some() {
        let tags = intent
            .tags
            .iter()
            .map(|(key, value)| (key.clone(), json!(value)));
        machine::store_applied(object, keys::MACHINE_TAGS, tags.collect());
    }
}

/// `departed` are the listed instances that have surely left the group.
pub fn write_back(
    conditions: &mut Conditions,
    intent: &NodeGroupIntent,
    seen: &Inventory,
    departed: &BTreeSet<Id<Instance>>,
) {
    let object = &mut *conditions.object;
    let stored = if super::is_built(object) {
        json::parse(json::get(object, "spec.providerIDList")).unwrap_or_default()
    } else {
        Vec::new()
    };
    pool::list_members(object, stored, intent.scaling_group(seen), departed);
    // A read that misses the group may lag, so it leaves the pool as ready as it was.
    let Some(group) = intent.group(seen) else {
        return;
    };
    if let Some((template, version)) = &group.software.template {
        json::set(object, "status.launchTemplateID", template.to_string());
        json::set(object, "status.launchTemplateVersion", version.to_string());
    }
    let state = group.life.state;
    let failure =
        (state == EksState::CreateFailed).then(|| format!("{} is {}", group.mention(), group.life));
    json::set_or_remove(object, "status.failureMessage", failure);
    conditions.set_ready(state.is_in_service());
}

pub fn set_conditions(
    conditions: &mut Conditions,
    intent: &NodeGroupIntent,
    unfinished: &Unfinished,
) {
    let of_role = unfinished.get(&Area::Role);
    if metadata::is_deleting(conditions.object) {
        conditions.set_ready(false);
        let rest = unfinished
            .get(&Area::NodeGroup)
            .or(unfinished.get(&Area::LaunchTemplate));
        return conditions.show_deletion(&[(NODE_GROUP_READY, rest), (ROLES_READY, of_role)]);
    }
    let is_ready = conditions::is_ready(conditions.object);
    let is_failed = |state: &&AreaState| matches!(state, AreaState::Failed(_));
    let of_group = [
        Area::NodeGroup,
        Area::ScalingGroup,
        Area::Hooks,
        Area::Refresh,
    ]
    .map(|area| unfinished.get(&area));
    let group = match of_group.into_iter().flatten().find(is_failed) {
        // One that is only scaling or rolling is in service.
        None if is_ready => Verdict::True,
        None => match unfinished.get(&Area::NodeGroup) {
            None => Verdict::Waiting("Creating", String::new()),
            state => Verdict::of_area(state, "Creating", GROUP_FAILED),
        },
        failure => Verdict::of_area(failure, "Creating", GROUP_FAILED),
    };
    conditions.set(NODE_GROUP_READY, group);
    conditions.set(
        ROLES_READY,
        Verdict::of_area(
            of_role,
            "Reconciling",
            "IAMNodegroupRolesReconciliationFailed",
        ),
    );
    if intent.template.is_some() {
        let state = unfinished.get(&Area::LaunchTemplate);
        conditions.set(
            TEMPLATE_READY,
            Verdict::of_area(state, "Reconciling", "LaunchTemplateReconcileFailed"),
        );
    }
    if is_ready {
        conditions.set(
            UP_TO_DATE,
            Verdict::of_area(unfinished.get(&Area::Refresh), "Updating", "UpdateFailed"),
        );
    }
    conditions.summarise(&[NODE_GROUP_READY, ROLES_READY, TEMPLATE_READY]);
}
