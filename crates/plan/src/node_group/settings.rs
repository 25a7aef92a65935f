//! Keeps the settings of a node group to its spec. An update holds only what differs.

use super::NodeGroupIntent;
use crate::draft::{Draft, missing};
use crate::model::*;
use crate::ownership::Owned;
use crate::write::{NodeGroupChange, PartUpdate};

/// What EKS gives a group that names no bounds.
const DEFAULT_SIZE: Size = Size {
    min: 1,
    max: 2,
    desired: 2,
};

pub(super) fn of_new_group(intent: &NodeGroupIntent) -> Result<NodeGroupSettings, String> {
    let start = Size {
        desired: intent.replicas,
        ..DEFAULT_SIZE
    };
    Ok(NodeGroupSettings {
        size: size(intent, start)?,
        labels: intent.labels.clone(),
        taints: intent.taints.clone(),
        unavailable: intent.unavailable,
        repairs: intent.repairs,
    })
}

/// Fails if the replicas lie outside the bounds that the spec gives.
fn size(intent: &NodeGroupIntent, current: Size) -> Result<Size, String> {
    let lowest = intent.min.unwrap_or(0);
    let highest = intent.max.unwrap_or(i32::MAX);
    let desired = if intent.is_autoscaled {
        current.desired.max(lowest).min(highest)
    } else {
        intent.replicas
    };
    if !(lowest..=highest).contains(&desired) {
        let (bound, size) = if desired < lowest {
            ("minSize", lowest)
        } else {
            ("maxSize", highest)
        };
        return Err(format!(
            "the MachinePool asks for {desired} replicas, but scaling.{bound} is {size}"
        ));
    }
    Ok(Size {
        min: intent.min.unwrap_or(current.min.min(desired)),
        max: intent.max.unwrap_or(current.max.max(desired)),
        desired,
    })
}

pub(super) fn plan(draft: &mut Draft, intent: &NodeGroupIntent, group: Owned<NodeGroup>) {
    let current = &group.settings;
    let wanted_size = size(intent, current.size).unwrap_or_else(|reason| {
        draft.obstruct(format!(
            "{reason}, so the size of {} stays",
            group.mention()
        ));
        current.size
    });
    let is_dropped = |old: &&Taint| !intent.taints.iter().any(|taint| taint.replaces(old));
    let labels = current.labels.keys();
    let change = NodeGroupChange {
        min: unless_equal(wanted_size.min, current.size.min),
        max: unless_equal(wanted_size.max, current.size.max),
        desired: unless_equal(wanted_size.desired, current.size.desired),
        labels: missing(&intent.labels, &current.labels),
        dropped_labels: labels
            .filter(|key| !intent.labels.contains_key(*key))
            .cloned()
            .collect(),
        taints: intent.taints.difference(&current.taints).cloned().collect(),
        dropped_taints: current.taints.iter().filter(is_dropped).cloned().collect(),
        unavailable: unless_equal(intent.unavailable, current.unavailable),
        repairs: unless_equal(intent.repairs, current.repairs),
    };
    if change != NodeGroupChange::default() {
        let update = PartUpdate::NodeGroup(change).of(&group.cluster, &group.name);
        draft.update_and_wait(group, update, []);
    }
}

/// Changes only the desired size, and that only within the bounds that the group has.
pub(super) fn follow_replicas(
    draft: &mut Draft,
    intent: &NodeGroupIntent,
    group: Owned<NodeGroup>,
) {
    let Size { min, max, desired } = group.settings.size;
    if !intent.is_autoscaled && intent.replicas != desired && (min..=max).contains(&intent.replicas)
    {
        let change = NodeGroupChange {
            desired: Some(intent.replicas),
            ..NodeGroupChange::default()
        };
        let update = PartUpdate::NodeGroup(change).of(&group.cluster, &group.name);
        draft.update_and_wait(group, update, []);
    }
}

fn unless_equal<T: PartialEq>(wanted: T, current: T) -> Option<T> {
    (wanted != current).then_some(wanted)
}
