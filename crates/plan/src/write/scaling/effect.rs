//! What each write does to an inventory.

use std::collections::BTreeSet;

use super::{GroupSettings, NewGroup, ScalingWrite};
use crate::model::*;
use crate::value::{Id, RawId, Tags};

const DEFAULT_COOLDOWN: i32 = 300;

pub(super) fn apply(write: &ScalingWrite, world: &mut Inventory, id: &RawId) {
    let groups = &mut world.scaling_groups;
    match write {
        ScalingWrite::Create(new) => create(world, new),
        ScalingWrite::Update { group, settings } => {
            groups.update(group, |group| update(group, settings))
        }
        ScalingWrite::Check { .. } => {}
        ScalingWrite::Delete(group) => {
            world.remove(&group.handle());
            world.hooks.retain(|hook| hook.group != *group);
            world.refreshes.retain(|refresh| refresh.group != *group);
            world.activities.retain(|activity| activity.group != *group);
        }
        ScalingWrite::Tag { group, tags, .. } => world.set_tags(&group.handle(), tags),
        ScalingWrite::Untag { group, keys } => world.remove_tags(&group.handle(), keys),
        ScalingWrite::Suspend { group, processes } => {
            groups.update(group, |group| group.suspended.extend(processes.clone()));
        }
        ScalingWrite::Resume { group, processes } => {
            groups.update(group, |group| {
                group.suspended.retain(|name| !processes.contains(name))
            });
        }
        ScalingWrite::PutHook { group, hook } => put_hook(world, Hook::new(group, hook.clone())),
        ScalingWrite::DeleteHook { group, name } => {
            world.remove(&ScalingGroup::part_id::<Hook>(group, name).handle());
        }
        ScalingWrite::CompleteHook {
            group, instance, ..
        } => {
            groups.update(group, |group| release(group, instance));
        }
        ScalingWrite::StartRefresh(new) => world.refreshes.add(Refresh {
            id: id.typed(),
            tags: Tags::new(),
            group: new.group.clone(),
            started: None,
            state: RefreshState::Running,
            reason: None,
        }),
        ScalingWrite::CancelRefresh { refresh, .. } => world.refreshes.update(refresh, |refresh| {
            if refresh.state == RefreshState::Running {
                refresh.state = RefreshState::Stopping;
            }
        }),
    }
}

fn create(world: &mut Inventory, new: &NewGroup) {
    let mut group = ScalingGroup {
        id: new.group.clone(),
        tags: new.tags.clone(),
        arn: None,
        deleting: false,
        source: None,
        subnets: BTreeSet::new(),
        min: 0,
        max: 0,
        desired: 0,
        cooldown: DEFAULT_COOLDOWN,
        warmup: None,
        rebalances: false,
        suspended: BTreeSet::new(),
        members: Vec::new(),
    };
    update(&mut group, &new.settings);
    world.scaling_groups.add(group);
    for hook in &new.hooks {
        world.hooks.add(Hook::new(&new.group, hook.clone()));
    }
}

fn update(group: &mut ScalingGroup, settings: &GroupSettings) {
    if let Some(mut source) = settings.source.clone() {
        if let Some(mixed) = &mut source.mixed {
            let current = group
                .source
                .take()
                .and_then(|source| source.mixed?.distribution);
            mixed
                .distribution
                .get_or_insert(current.unwrap_or_default());
        }
        group.source = Some(source);
    }
    if let Some(subnets) = &settings.subnets {
        group.subnets = subnets.iter().cloned().collect();
    }
    group.min = settings.min.unwrap_or(group.min);
    group.max = settings.max.unwrap_or(group.max);
    let desired = settings.desired.unwrap_or(group.desired);
    group.desired = desired.max(group.min).min(group.max);
    group.cooldown = settings.cooldown.unwrap_or(group.cooldown);
    group.warmup = settings.warmup.or(group.warmup);
    group.rebalances = settings.rebalances.unwrap_or(group.rebalances);
}

/// AWS keeps what an update leaves out.
fn put_hook(world: &mut Inventory, mut hook: Hook) {
    if let Some(old) = world.hooks.get(&hook.id) {
        let (old, new) = (old.settings.clone(), &mut hook.settings);
        new.metadata = new.metadata.take().or(old.metadata);
        new.target = new.target.take().or(old.target);
        new.role = new.role.take().or(old.role);
    }
    world.remove(&hook.handle());
    world.hooks.add(hook);
}

fn release(group: &mut ScalingGroup, instance: &Id<Instance>) {
    for member in &mut group.members {
        if member.instance == *instance && member.state == MemberState::AwaitingTermination {
            member.state = MemberState::Leaving;
        }
    }
}
