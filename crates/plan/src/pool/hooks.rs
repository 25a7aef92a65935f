//! Keeps a group's lifecycle hooks to the spec. Those that others added stay.

use std::collections::BTreeSet;

use super::PoolIntent;
use crate::draft::Draft;
use crate::model::*;
use crate::ownership::Owned;
use crate::value::Id;
use crate::write::ScalingWrite;
use crate::{Area, names};

pub(super) fn plan(draft: &mut Draft, intent: &PoolIntent, proof: Owned<Handle>) {
    let recorded = &intent.record.hooks;
    let group = intent.group_id();
    for theirs in ensure(draft, proof, &intent.hooks, recorded) {
        draft.keep(format!(
            "lifecycle hook {theirs} on Auto Scaling group {group}"
        ));
    }
    end_drains(draft, intent, proof);
}

/// `proof` is for the group, and `recorded` names the hooks that we have set. Returns the names of others' hooks.
pub(crate) fn ensure(
    draft: &mut Draft,
    proof: Owned<Handle>,
    hooks: &[HookSettings],
    recorded: &BTreeSet<String>,
) -> Vec<String> {
    draft.area = Area::Hooks;
    let group = proof.id.typed::<ScalingGroup>();
    let current: Vec<_> = draft
        .world
        .hooks
        .under(&group)
        .map(|hook| hook.settings.clone())
        .collect();
    let delete = |hook: &HookSettings| ScalingWrite::DeleteHook {
        group: group.clone(),
        name: hook.name.clone(),
    };
    for wanted in hooks {
        let existing = current.iter().find(|hook| hook.name == wanted.name);
        if existing == Some(wanted) {
            continue;
        }
        let mut deleted = None;
        if existing.is_some_and(|existing| loses_a_field(existing, wanted)) {
            // Deleting a hook abandons the launches that it holds, and lets the terminations go.
            if has_waiting_members(draft, &group) {
                let name = &wanted.name;
                draft.warn(format!("lifecycle hook {name} is made anew once no instance of pool {group} waits at a hook"));
                continue;
            }
            deleted = Some(draft.write(proof, delete(wanted), []));
        }
        draft.write(
            proof,
            ScalingWrite::PutHook {
                group: group.clone(),
                hook: wanted.clone(),
            },
            deleted,
        );
    }
    let mut theirs = Vec::new();
    for hook in &current {
        if hooks.iter().any(|wanted| wanted.name == hook.name) {
            continue;
        }
        if recorded.contains(&hook.name) || hook.name == names::DRAIN_HOOK {
            draft.write(proof, delete(hook), []);
        } else {
            theirs.push(hook.name.clone());
        }
    }
    theirs
}

fn has_waiting_members(draft: &Draft, group: &Id<ScalingGroup>) -> bool {
    let group = draft.snapshot.inventory.scaling_groups.get(group);
    let mut members = group.into_iter().flat_map(|group| &group.members);
    members.any(|member| {
        matches!(
            member.state,
            MemberState::AwaitingLaunch | MemberState::AwaitingTermination
        )
    })
}

fn loses_a_field(old: &HookSettings, new: &HookSettings) -> bool {
    let fields = [
        (&old.metadata, &new.metadata),
        (&old.target, &new.target),
        (&old.role, &new.role),
    ];
    fields
        .iter()
        .any(|(old, new)| old.is_some() && new.is_none())
}

/// The deletion of a drained Machine terminates its instance, and the group would still wait out the hook.
fn end_drains(draft: &mut Draft, intent: &PoolIntent, proof: Owned<Handle>) {
    let seen = &draft.snapshot.inventory;
    for instance in intent.awaiting_drain(seen) {
        if seen.is_ending(&instance.handle()) {
            let complete = ScalingWrite::CompleteHook {
                group: intent.group_id(),
                name: names::DRAIN_HOOK.into(),
                instance: instance.clone(),
            };
            draft.write_if_allowed(proof, complete, []);
        }
    }
}
