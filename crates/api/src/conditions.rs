//! Conditions, under CAPA's types and reasons. Setting one to what it already says changes nothing.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use slackwater_plan::{Area, Plan};

use crate::{json, printable};

pub const READY: &str = "Ready";
pub const PAUSED: &str = "Paused";
pub const WAITING_FOR_APPROVAL: &str = "WaitingForApproval";
pub(crate) const LONGEST_MESSAGE: usize = 4096;

/// What a condition says: its reason and, where it has one, its message.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    True,
    /// True, for a condition that reports a state rather than health.
    Is(&'static str),
    Not(&'static str),
    Waiting(&'static str, String),
    Failed(&'static str, String),
    Unknown(&'static str, String),
}

/// Why an area is not done.
#[derive(Clone, Debug, PartialEq)]
pub enum AreaState {
    InProgress(String),
    Failed(String),
}

/// The areas in which steps remain.
pub type Unfinished = BTreeMap<Area, AreaState>;

impl Verdict {
    pub fn message(&self) -> Option<&str> {
        match self {
            Self::True | Self::Is(_) | Self::Not(_) => None,
            Self::Waiting(_, message) | Self::Failed(_, message) | Self::Unknown(_, message) => {
                Some(message)
            }
        }
    }

    /// `working` and `failed` are the reasons for the two states.
    pub(crate) fn of_area(
        state: Option<&AreaState>,
        working: &'static str,
        failed: &'static str,
    ) -> Self {
        match state {
            Some(AreaState::InProgress(text)) => Self::Waiting(working, text.clone()),
            Some(AreaState::Failed(text)) => Self::Failed(failed, text.clone()),
            None => Self::True,
        }
    }
}

/// The conditions of one object at one moment.
pub struct Conditions<'a> {
    pub object: &'a mut Value,
    /// As RFC 3339.
    pub now: String,
}

pub fn find<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    json::items(object, "status.conditions")
        .iter()
        .find(|condition| json::text(condition, "type") == name)
}

pub fn is_ready(object: &Value) -> bool {
    json::get(object, "status.ready") == true
}

/// Whether the object is ready, and the reason. One without the condition says why it has none.
pub fn readiness(object: &Value) -> (bool, &str) {
    let is_true = |condition: &Value| json::text(condition, "status") == "True";
    match find(object, READY) {
        Some(ready) if is_true(ready) => (true, READY),
        Some(ready) => (false, json::text(ready, "reason")),
        None if is_ready(object) => (true, READY),
        None if find(object, PAUSED).is_some_and(is_true) => (false, PAUSED),
        None if find(object, PAUSED).is_some() => (false, "Reconciling"),
        None => (false, "WaitingForOwner"),
    }
}

/// Whether a take-over or a change is held.
pub fn awaits_approval(object: &Value) -> bool {
    let mut all = json::items(object, "status.conditions").iter();
    all.any(|condition| json::text(condition, "reason") == WAITING_FOR_APPROVAL)
}

impl Conditions<'_> {
    pub fn set(&mut self, name: &str, verdict: Verdict) {
        // A failure is worse once the object has been in service.
        let failure_severity = if is_ready(self.object) {
            "Error"
        } else {
            "Warning"
        };
        let (status, severity, reason, message) = match verdict {
            Verdict::True => ("True", None, READY, String::new()),
            Verdict::Is(reason) => ("True", None, reason, String::new()),
            Verdict::Not(reason) => ("False", None, reason, String::new()),
            Verdict::Waiting(reason, message) => ("False", Some("Info"), reason, message),
            Verdict::Failed(reason, message) => ("False", Some(failure_severity), reason, message),
            Verdict::Unknown(reason, message) => ("Unknown", None, reason, message),
        };
        let mut condition = json!({"status": status, "reason": reason});
        if let Some(severity) = severity {
            json::set(&mut condition, "severity", severity);
        }
        if !message.is_empty() {
            let message: String = printable::line(&message)
                .chars()
                .take(LONGEST_MESSAGE)
                .collect();
            json::set(&mut condition, "message", message);
        }
        self.put(name, condition);
    }

    /// `ChangesSafe` is there only while it is false, and has no part in `Ready`: the object goes on working as it did.
    pub fn show_withheld(&mut self, plan: &Plan) {
        const CHANGES_SAFE: &str = "ChangesSafe";
        // A plan that is refused does not get as far as the check.
        if plan.problem.is_some() {
            return;
        }
        if plan.withheld.is_empty() {
            return self.remove(CHANGES_SAFE);
        }
        let withheld: Vec<_> = plan.withheld.iter().map(ToString::to_string).collect();
        self.set(
            CHANGES_SAFE,
            Verdict::Failed("ChangeWithheld", withheld.join("; ")),
        );
    }

    /// For a condition that is true while something is under way, and appears only once that has begun.
    pub(crate) fn show_phase(&mut self, name: &str, is_under_way: bool, when_done: &'static str) {
        if is_under_way {
            self.set(name, Verdict::Is("InProgress"));
        } else if find(self.object, name).is_some() {
            self.set(name, Verdict::Not(when_done));
        }
    }

    /// Each condition with what is left of its part. `Ready` names what is left rather than what has gone.
    pub(crate) fn show_deletion(&mut self, parts: &[(&str, Option<&AreaState>)]) {
        for (name, state) in parts {
            let verdict = match state {
                None => Verdict::Waiting("Deleted", String::new()),
                state => Verdict::of_area(*state, "Deleting", "DeletingFailed"),
            };
            self.set(name, verdict);
        }
        let is_all_gone = parts.iter().all(|(_, state)| state.is_none());
        let left = parts
            .iter()
            .filter(|(_, state)| is_all_gone || state.is_some());
        self.summarise(&left.map(|(name, _)| *name).collect::<Vec<_>>());
    }

    pub fn remove(&mut self, name: &str) {
        if let Some(Value::Array(all)) = json::get_mut(self.object, "status.conditions") {
            all.retain(|condition| json::text(condition, "type") != name);
        }
    }

    /// Sets `Ready` from the worst of `names`.
    pub fn summarise(&mut self, names: &[&str]) {
        let worst = names
            .iter()
            .filter_map(|name| find(self.object, name))
            .filter(|condition| json::text(condition, "status") != "True")
            .min_by_key(|condition| json::text(condition, "severity") == "Info");
        match worst.cloned() {
            Some(worst) => self.put(READY, worst),
            None => self.set(READY, Verdict::True),
        }
    }

    /// Our own write-back raises the generation, and says nothing that the conditions do not know.
    pub fn renew_generation(&mut self) {
        let Some(generation) = self.generation() else {
            return;
        };
        if let Some(Value::Array(all)) = json::get_mut(self.object, "status.conditions") {
            for condition in all {
                json::set(condition, "observedGeneration", generation);
            }
        }
    }

    pub fn set_ready(&mut self, ready: bool) {
        json::set(self.object, "status.ready", ready);
    }

    fn generation(&self) -> Option<i64> {
        json::get(self.object, "metadata.generation").as_i64()
    }

    fn put(&mut self, name: &str, mut condition: Value) {
        let since = match find(self.object, name) {
            Some(old) if old.get("status") == condition.get("status") => {
                json::text(old, "lastTransitionTime")
            }
            _ => &self.now,
        };
        json::set(&mut condition, "lastTransitionTime", since);
        json::set(&mut condition, "type", name);
        json::set_or_remove(&mut condition, "observedGeneration", self.generation());

        self.remove(name);
        let mut all = match json::slot(self.object, "status.conditions").take() {
            Value::Array(others) => others,
            _ => Vec::new(),
        };
        all.push(condition);
        all.sort_by(|one, other| rank(one).cmp(&rank(other)));
        json::set(self.object, "status.conditions", all);
    }
}

/// `Ready` comes first, and the rest by name.
fn rank(condition: &Value) -> (bool, &str) {
    let name = condition
        .get("type")
        .and_then(Value::as_str)
        .unwrap_or_default();
    (name != READY, name)
}
