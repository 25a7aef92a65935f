//! Tells repairs from edits. Once AWS has matched an object, a write is a repair until something else is asked for.

use serde_json::Value;
use slackwater_api::conditions::{self, READY};
use slackwater_api::{json, keys, metadata};
use slackwater_plan::model::Kind;
use slackwater_plan::write::{ScalingWrite, Write};
use slackwater_plan::{Area, Change, Operation, Step};

#[derive(Default)]
pub(crate) struct Drift {
    /// AWS has matched what is asked for now.
    has_matched: bool,
    inputs_changed: bool,
    /// The fingerprint of the last pass's.
    goal: Option<u64>,
}

impl Drift {
    pub fn note_changed_inputs(&mut self) {
        self.inputs_changed = true;
    }

    /// A goal also changes with what a pass writes back, and an input with what no goal reads. An edit changes both.
    pub(super) fn note_goal(&mut self, goal: u64, object: &Value) {
        let inputs_changed = std::mem::take(&mut self.inputs_changed);
        match self.goal.replace(goal) {
            None => self.has_matched = matched_before_restart(object),
            Some(last) if inputs_changed && last != goal => self.has_matched = false,
            Some(_) => {}
        }
        self.has_matched &= !metadata::is_deleting(object);
    }

    pub(super) fn note_match(&mut self, object: &Value) {
        self.has_matched = !conditions::awaits_approval(object);
    }

    pub(super) fn is_repairing(&self) -> bool {
        self.has_matched
    }
}

/// Only a cluster can tell: its members also follow edits of other objects.
fn matched_before_restart(object: &Value) -> bool {
    let generation = json::get(object, "metadata.generation");
    let is_current = conditions::find(object, READY).is_some_and(|ready| {
        json::text(ready, "status") == "True"
            && !generation.is_null()
            && json::get(ready, "observedGeneration") == generation
    });
    is_current
        && metadata::annotation(object, keys::APPLIED_TAGS).is_some()
        && !conditions::awaits_approval(object)
}

/// Whether a step could undo someone's change. Tokens, images and nodes come and go without any.
pub(super) fn may_be_a_repair(step: &Step) -> bool {
    let kind = step.subject.handle.kind;
    let is_of_nodes = step.area == Area::NodeGroup && matches!(kind, Kind::Instance | Kind::Volume);
    let ends_a_drain = matches!(
        step.operation,
        Operation::Write(Write::AutoScaling(ScalingWrite::CompleteHook { .. }))
    );
    let is_routine = matches!(step.area, Area::LaunchTemplate | Area::Refresh)
        || kind.is_bootstrap_data()
        || is_of_nodes
        || ends_a_drain;
    step.change() != Change::Wait && !is_routine
}
