//! Keeps a pool's Auto Scaling group to its spec. An update holds only what differs.

use std::collections::BTreeSet;

use super::{DEFAULT_SECONDS, PoolIntent, Scope, hooks, subnets};
use crate::draft::Draft;
use crate::model::*;
use crate::ownership::Owned;
use crate::value::Id;
use crate::write::{GroupSettings, Milestone, NewGroup, ScalingWrite};
use crate::{Area, Problem};

impl PoolIntent {
    /// Why the group cannot have the replicas that are asked for, if it cannot.
    pub(super) fn replicas_out_of_range(&self) -> Option<String> {
        let Self {
            replicas, min, max, ..
        } = *self;
        if self.is_autoscaled || (min..=max).contains(&replicas) {
            return None;
        }
        Some(format!(
            "the MachinePool asks for {replicas} replicas, but minSize is {min} and maxSize is {max}"
        ))
    }

    fn source(&self, template: &Id<LaunchTemplate>) -> LaunchSource {
        LaunchSource {
            template: template.clone(),
            version: LaunchSource::LATEST.into(),
            mixed: self.mixed.clone(),
        }
    }
}

pub(super) fn plan(
    draft: &mut Draft,
    intent: &PoolIntent,
    template: &Id<LaunchTemplate>,
) -> Result<(), Problem> {
    draft.area = Area::ScalingGroup;
    let existing = intent.group(&draft.snapshot.inventory);
    match existing.and_then(|group| draft.owner.owned(group)) {
        // Its name is not free until it is gone.
        Some(group) if group.deleting => {
            draft.wait(Milestone::Gone(group.handle()), []);
            draft.plan_again();
            return Ok(());
        }
        Some(group) => update(draft, intent, group, template),
        None if intent.scope == Scope::Routine => return Ok(()),
        None => create(draft, intent, template)?,
    }
    let handle = intent.group_id().handle();
    if intent.scope == Scope::Everything
        && let Some(group) = draft.owner.owned(&handle)
    {
        draft.ensure_tags(group, &intent.resource_tags(), &intent.record.tags);
        set_suspensions(draft, intent, group);
        hooks::plan(draft, intent, group);
    }
    Ok(())
}

fn create(
    draft: &mut Draft,
    intent: &PoolIntent,
    template: &Id<LaunchTemplate>,
) -> Result<(), Problem> {
    if let Some(reason) = intent.replicas_out_of_range() {
        return Err(draft.problem(reason));
    }
    let subnets = subnets::wanted(&intent.subnets, &intent.site, &draft.snapshot.inventory)
        .map_err(|reason| draft.problem(reason))?;
    let settings = GroupSettings {
        source: Some(intent.source(template)),
        subnets: Some(subnets.into_iter().collect()),
        min: Some(intent.min),
        max: Some(intent.max),
        desired: Some(intent.replicas.max(intent.min).min(intent.max)),
        cooldown: Some(intent.cooldown),
        warmup: Some(intent.warmup),
        rebalances: Some(intent.rebalances),
    };
    let new = NewGroup {
        group: intent.group_id(),
        settings,
        hooks: intent.hooks.clone(),
        tags: intent.resource_tags(),
    };
    let created = draft.create(ScalingWrite::Create(Box::new(new)), []);
    draft.gate(intent.group_id().handle(), created);
    Ok(())
}

fn update(
    draft: &mut Draft,
    intent: &PoolIntent,
    group: Owned<ScalingGroup>,
    template: &Id<LaunchTemplate>,
) {
    let mut settings = GroupSettings::default();
    match intent.replicas_out_of_range() {
        Some(reason) => draft.warn(format!(
            "{reason}, so the size of pool {} stays",
            intent.name
        )),
        None if intent.is_autoscaled => {}
        None => settings.desired = unless_equal(intent.replicas, group.desired),
    }
    if intent.scope == Scope::Routine {
        settings
            .desired
            .take_if(|desired| !(group.min..=group.max).contains(desired));
        return write_update(draft, group, settings);
    }

    // A call of its own, so that the rest goes on if the safety check withholds it.
    match subnets::wanted(&intent.subnets, &intent.site, &draft.snapshot.inventory) {
        Ok(subnets) => {
            let subnets =
                unless_equal(&subnets, &group.subnets).map(|ids| ids.iter().cloned().collect());
            write_update(
                draft,
                group,
                GroupSettings {
                    subnets,
                    ..GroupSettings::default()
                },
            );
        }
        Err(reason) => draft.warn(format!(
            "{reason}, so pool {} stays in the subnets that it has",
            intent.name
        )),
    }

    let source = intent.source(template);
    if !group
        .source
        .as_ref()
        .is_some_and(|current| is_met(&source, current))
    {
        if source.mixed.is_some()
            || group
                .source
                .as_ref()
                .is_some_and(|current| current.mixed.is_some())
        {
            draft.warn(format!(
                "a change to mixedInstancesPolicy starts no roll: the nodes of pool {} keep their types, though AWS may replace some to meet a new share of spot instances",
                intent.name
            ));
        }
        settings.source = Some(source);
    }
    settings.min = unless_equal(intent.min, group.min);
    settings.max = unless_equal(intent.max, group.max);
    if intent.replicas_out_of_range().is_some() {
        // AWS would drag the capacity along.
        settings.min.take_if(|min| *min > group.desired);
        settings.max.take_if(|max| *max < group.desired);
    }
    settings.cooldown = unless_equal(intent.cooldown, group.cooldown);
    settings.warmup = unless_equal(intent.warmup, group.warmup.unwrap_or(DEFAULT_SECONDS));
    settings.rebalances = unless_equal(intent.rebalances, group.rebalances);
    write_update(draft, group, settings);
}

fn unless_equal<T: PartialEq>(wanted: T, current: T) -> Option<T> {
    (wanted != current).then_some(wanted)
}

/// A policy without a distribution takes any.
fn is_met(wanted: &LaunchSource, current: &LaunchSource) -> bool {
    let mut current = current.clone();
    if let (Some(wanted), Some(current)) = (&wanted.mixed, &mut current.mixed)
        && wanted.distribution.is_none()
    {
        current.distribution = None;
    }
    *wanted == current
}

fn write_update(draft: &mut Draft, group: Owned<ScalingGroup>, settings: GroupSettings) {
    if settings == GroupSettings::default() {
        return;
    }
    // New nodes should start from the new version, or the roll would replace them too.
    let grows = settings
        .desired
        .is_some_and(|desired| desired > group.desired);
    let after = match &group.source {
        Some(source) if grows => draft.gate_of(&source.template.handle()),
        Some(_) | None => None,
    };
    let update = ScalingWrite::Update {
        group: group.id.clone(),
        settings: Box::new(settings),
    };
    draft.write(group, update, after);
}

/// What someone else has suspended, perhaps in an incident, stays so unless the spec names it.
fn set_suspensions(draft: &mut Draft, intent: &PoolIntent, proof: Owned<Handle>) {
    let id = intent.group_id();
    let Some(current) = draft
        .world
        .scaling_groups
        .get(&id)
        .map(|group| group.suspended.clone())
    else {
        return;
    };
    let wanted = intent.suspended();
    let missing: BTreeSet<_> = wanted.difference(&current).cloned().collect();
    let (ours, theirs): (BTreeSet<_>, BTreeSet<_>) =
        current.difference(&wanted).cloned().partition(|process| {
            intent.record.suspended.contains(process) || intent.suspensions.contains_key(process)
        });
    if !missing.is_empty() {
        draft.write(
            proof,
            ScalingWrite::Suspend {
                group: id.clone(),
                processes: missing,
            },
            [],
        );
    }
    if !ours.is_empty() {
        draft.write(
            proof,
            ScalingWrite::Resume {
                group: id.clone(),
                processes: ours,
            },
            [],
        );
    }
    for process in theirs {
        draft.keep(format!("{process} suspended on Auto Scaling group {id}"));
    }
}
