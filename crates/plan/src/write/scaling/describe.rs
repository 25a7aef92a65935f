//! The diff of each write.

use std::fmt::Display;

use super::{GroupSettings, ScalingWrite};
use crate::model::*;
use crate::write::describe::{label, labels, list, tagged, tags_removed, tags_set};
use crate::{Change, Line};

pub(super) fn lines(write: &ScalingWrite, before: &Inventory) -> Vec<Line> {
    match write {
        ScalingWrite::Create(new) => {
            let mut lines = settings(before, None, &new.settings);
            lines.extend(new.hooks.iter().map(|hook| hook_set(None, hook)));
            tagged(lines, &new.tags)
        }
        ScalingWrite::Update {
            group,
            settings: new,
        } => settings(before, before.scaling_groups.get(group), new),
        ScalingWrite::Check { .. } => vec![Line::new(
            Change::Update,
            "AWS checks that it can launch the new version",
        )],
        ScalingWrite::Tag { group, tags, .. } => tags_set(before, &group.handle(), tags),
        ScalingWrite::Untag { group, keys } => tags_removed(before, &group.handle(), keys),
        ScalingWrite::Suspend { processes, .. } => {
            vec![Line::add(format!("suspension of {}", list(processes)))]
        }
        ScalingWrite::Resume { processes, .. } => {
            vec![Line::remove(format!("suspension of {}", list(processes)))]
        }
        ScalingWrite::PutHook { group, hook } => {
            let old = before.hooks.get(&ScalingGroup::part_id(group, &hook.name));
            vec![hook_set(old, hook)]
        }
        ScalingWrite::DeleteHook { name, .. } => vec![Line::remove(format!("hook {name}"))],
        ScalingWrite::CompleteHook { instance, .. } => {
            vec![Line::new(
                Change::Update,
                format!("ends the wait for {instance}, which is drained"),
            )]
        }
        ScalingWrite::CancelRefresh { .. } => {
            vec![Line::remove(
                "the running instance refresh, which is cancelled",
            )]
        }
        // Only the planner knows which nodes a refresh is for.
        ScalingWrite::StartRefresh(_) | ScalingWrite::Delete(_) => Vec::new(),
    }
}

fn settings(before: &Inventory, old: Option<&ScalingGroup>, new: &GroupSettings) -> Vec<Line> {
    let source = |source: &LaunchSource| {
        let template = format!("{} at {}", label(before, &source.template), source.version);
        match &source.mixed {
            Some(mixed) => format!("{template} as {mixed}"),
            None => template,
        }
    };
    let lines = [
        set(
            "launch template",
            old.and_then(|old| old.source.as_ref()).map(source),
            new.source.as_ref().map(source),
        ),
        set(
            "subnets",
            old.map(|old| labels(before, &old.subnets)),
            new.subnets.as_ref().map(|ids| labels(before, ids)),
        ),
        set("minSize", old.map(|old| old.min), new.min),
        set("maxSize", old.map(|old| old.max), new.max),
        set("replicas", old.map(|old| old.desired), new.desired),
        set(
            "cooldown in seconds",
            old.map(|old| old.cooldown),
            new.cooldown,
        ),
        set(
            "warm-up in seconds",
            old.and_then(|old| old.warmup),
            new.warmup,
        ),
        set(
            "capacityRebalance",
            old.map(|old| old.rebalances),
            new.rebalances,
        ),
    ];
    let mut lines: Vec<_> = lines.into_iter().flatten().collect();
    if let Some(old) = old
        && let Some(max) = new.max
        && new.desired.is_none()
        && max < old.desired
    {
        lines.push(Line::new(
            Change::Update,
            format!("replicas = {} → {max}, to fit maxSize", old.desired),
        ));
    }
    lines
}

fn set<T: Display>(what: &str, old: Option<T>, new: Option<T>) -> Option<Line> {
    Some(Line::set(what, old, new?))
}

/// Its metadata may be anything, secrets included, so only its length is shown.
fn hook_set(old: Option<&Hook>, new: &HookSettings) -> Line {
    let text = |hook: &HookSettings| {
        let mut words = vec![format!(
            "on {}, {} after {} s",
            hook.transition, hook.default_result, hook.timeout_seconds
        )];
        words.extend(
            hook.target
                .as_ref()
                .map(|target| format!("notifies {target}")),
        );
        words.extend(hook.role.as_ref().map(|role| format!("as {role}")));
        words.extend(
            hook.metadata
                .as_ref()
                .map(|text| format!("with {} bytes of metadata", text.len())),
        );
        list(words)
    };
    Line::set(
        format!("hook {}", new.name),
        old.map(|old| text(&old.settings)),
        text(new),
    )
}
