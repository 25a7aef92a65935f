//! Replaces the nodes that a version has outdated, by one instance refresh.
//!
//! All that a roll needs is in AWS. The latest version's [note](super::note) says which nodes are too old, and since when.
//! A refresh that started after that is the roll's own, however it has ended, so there is never a second.

use super::note::{Note, Roll};
use super::{DataState, PoolIntent, Scope, edits, version};
use crate::draft::Draft;
use crate::model::*;
use crate::ownership::Owned;
use crate::value::{Id, StepId};
use crate::write::{Ec2Write, Milestone, NewRefresh, ScalingWrite, TemplateWrite, Write};
use crate::{Area, Change, Line};

/// AWS lists a refresh for six weeks. After that, one that has failed would look like none.
const LONGEST_ROLL: Timestamp = 5 * 7 * 24 * 3600;

/// How far the replacement of a pool's nodes has come.
#[derive(Debug, PartialEq)]
pub enum Rollout {
    Done,
    /// Each with a message.
    AwaitingData(String),
    UnderWay(String),
    Failed(String),
}

/// A roll that has yet to replace some nodes.
struct Open<'a> {
    roll: Roll,
    outdated: usize,
    /// The latest that has started for it.
    refresh: Option<&'a Refresh>,
}

fn open<'a>(intent: &PoolIntent, world: &'a Inventory) -> Option<Open<'a>> {
    let template = world
        .templates
        .iter()
        .find(|template| template.name == intent.name)?;
    let group = world.scaling_groups.get(&intent.group_id())?;
    let roll = Note::of(&template.latest)?.roll?;
    let outdated = group
        .active_members()
        .filter(|member| roll.outdates(member))
        .count();
    let has_lapsed = roll
        .since
        .is_some_and(|since| since + LONGEST_ROLL < intent.clock.now);
    if outdated == 0 || has_lapsed || group.deleting {
        return None;
    }
    let is_its_own = |refresh: &&Refresh| match refresh.started {
        Some(started) => roll.since.is_some_and(|since| since <= started),
        // It will replace whatever is there when it starts.
        None => refresh.state == RefreshState::Running,
    };
    let own = world.refreshes.under(&group.id).filter(is_its_own);
    let refresh =
        own.max_by_key(|refresh| (refresh.state == RefreshState::Running, refresh.started));
    Some(Open {
        roll,
        outdated,
        refresh,
    })
}

pub(super) fn reads(intent: &PoolIntent, seen: &Inventory, makes_a_version: bool) -> Option<Query> {
    let group = intent.group(seen)?;
    let is_needed = makes_a_version || open(intent, seen).is_some();
    is_needed.then(|| Query::list(Kind::Refresh, [Key::Parent(group.handle())]))
}

/// `causes` are those of a version that this plan makes.
pub(super) fn plan(draft: &mut Draft, intent: &PoolIntent, causes: Vec<String>) {
    draft.area = Area::Refresh;
    let Some(preferences) = intent.refresh else {
        if !causes.is_empty() {
            draft.warn(format!(
                "only new nodes of pool {} get the change to {}, as refreshPreferences.disable is set",
                intent.name,
                causes.join(", ")
            ));
        }
        return;
    };
    let world = draft.world.clone();
    let id = intent.group_id();
    let handle = id.handle();
    let (Some(group), Some(proof)) = (world.scaling_groups.get(&id), draft.owner.owned(&handle))
    else {
        return;
    };
    let Some(open) = open(intent, &world) else {
        if !causes.is_empty() {
            // An edit is taken back before any node has it.
            stop_refreshes(draft, proof, &id, Vec::new());
        }
        return;
    };
    if group.suspended.contains("InstanceRefresh") {
        draft.warn(format!(
            "no node of pool {id} is replaced while its process InstanceRefresh is suspended"
        ));
    }
    if open.refresh.is_some() {
        if let Rollout::Failed(message) = open.rollout() {
            draft.warn(message);
        }
        return;
    }
    // The process before this one may have started it, and reads may not show that yet.
    let may_have_started = |restarted| open.roll.since.is_none_or(|since| since <= restarted);
    if intent.clock.restarted.is_some_and(may_have_started)
        || intent.data_state == DataState::Awaited
    {
        return;
    }

    let mut after = draft.steps_where(|write| {
        matches!(write, Write::Ec2(Ec2Write::Template(TemplateWrite::AddVersion { .. })))
            || matches!(write, Write::AutoScaling(ScalingWrite::Update { settings, .. }) if settings.source.is_some())
    });
    // EC2 makes a version of almost anything, and a refresh terminates nodes before it finds out.
    if let Some(source) = group.source.clone() {
        let check = ScalingWrite::Check {
            group: id.clone(),
            source: Box::new(source),
        };
        after = vec![draft.write(proof, check, after)];
    }
    let after = stop_refreshes(draft, proof, &id, after);
    let start = NewRefresh {
        group: id,
        for_version: open.roll.version,
        preferences,
    };
    let started = draft.write(proof, ScalingWrite::StartRefresh(start), after);
    // A refresh spares none.
    let text = format!("replaces {}", nodes(group.active_members().count()));
    let line = Line {
        asked_by: if causes.is_empty() {
            open.roll.causes
        } else {
            causes
        },
        ..Line::new(Change::Update, text)
    };
    draft.amend(started, |step| step.lines = vec![line]);
}

/// Returns the steps after which another can start.
fn stop_refreshes(
    draft: &mut Draft,
    proof: Owned<Handle>,
    group: &Id<ScalingGroup>,
    mut after: Vec<StepId>,
) -> Vec<StepId> {
    let refreshes: Vec<_> = draft.world.refreshes.under(group).cloned().collect();
    for earlier in refreshes {
        match earlier.state {
            RefreshState::Running => {
                let cancel = ScalingWrite::CancelRefresh {
                    group: group.clone(),
                    refresh: earlier.id.clone(),
                };
                after = vec![draft.write(proof, cancel, after)];
            }
            RefreshState::Stopping => {}
            RefreshState::Successful | RefreshState::Failed | RefreshState::Cancelled => continue,
        }
        after = vec![draft.wait(Milestone::Gone(earlier.handle()), after)];
    }
    after
}

impl Open<'_> {
    fn rollout(&self) -> Rollout {
        let left = format!(
            "{} yet to be replaced because of {}",
            nodes(self.outdated),
            self.roll.causes.join(", ")
        );
        let Some(refresh) = self.refresh else {
            return Rollout::UnderWay(format!("{left}; the instance refresh has yet to start"));
        };
        let reason = refresh
            .reason
            .as_deref()
            .map(|reason| reason.trim_end_matches('.'));
        let failed = |ending| {
            let reason = reason.unwrap_or("AWS gives no reason");
            Rollout::Failed(format!(
                "the instance refresh {ending}, with {left}: {reason}. Correct the spec, or start another refresh in AWS"
            ))
        };
        match (refresh.state, reason) {
            (RefreshState::Running | RefreshState::Stopping, Some(reason)) => {
                Rollout::UnderWay(format!("{left}: {reason}"))
            }
            (RefreshState::Running | RefreshState::Stopping, None) => Rollout::UnderWay(left),
            // What is left was spared on purpose, or the group's read lags.
            (RefreshState::Successful, _) => Rollout::Done,
            (RefreshState::Failed, _) => failed("has failed"),
            (RefreshState::Cancelled, _) => failed("was cancelled"),
        }
    }
}

impl PoolIntent {
    /// Why a roll that the spec calls for must wait, if it must. Its nodes would not join, or be replaced twice.
    pub(super) fn roll_awaiting_data(&self, seen: &Inventory) -> Option<String> {
        let latest = &self.template(seen)?.latest;
        let has_data = match self.data_state {
            DataState::Current => true,
            DataState::Omitted => !edits::has_another_secret(self, latest),
            DataState::Awaited => false,
        };
        if has_data || self.refresh.is_none() {
            return None;
        }
        let whole = Self {
            scope: Scope::Everything,
            ..self.clone()
        };
        let causes = version::decide(&whole, Some(latest), seen).ok()?.causes;
        (!causes.is_empty()).then(|| {
            format!(
                "the change to {} waits for the MachinePool's bootstrap Secret",
                causes.join(", ")
            )
        })
    }

    pub fn rollout(&self, seen: &Inventory) -> Rollout {
        if let Some(message) = self.roll_awaiting_data(seen) {
            return Rollout::AwaitingData(message);
        }
        match open(self, seen) {
            Some(open) if open.refresh.is_some() || self.refresh.is_some() => open.rollout(),
            Some(_) | None => Rollout::Done,
        }
    }
}

fn nodes(count: usize) -> String {
    format!("{count} node{}", if count == 1 { "" } else { "s" })
}
