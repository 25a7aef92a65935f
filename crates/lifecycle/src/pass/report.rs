//! Tells the host what a pass is doing.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use slackwater_engine::{End, Event, Outcome};
use slackwater_plan::model::Kind;
use slackwater_plan::workload::WorkloadChange;
use slackwater_plan::{Area, Change, Notice, Plan, Step};

use super::{TaskState, drift};
use crate::context::Lifecycle;
use crate::host::{Host, Report};
use crate::regarding::Regarding;
use crate::settings::Mode;

pub(super) const DELETION_BLOCKED: &str = "DeletionBlocked";
/// More than a security group has rules, since each can draw a warning.
const MOST_REMEMBERED: usize = 256;

/// The messages that an object has been warned of.
#[derive(Default)]
pub(super) struct SentWarnings(Mutex<BTreeSet<String>>);

impl SentWarnings {
    /// Says whether the message is new.
    fn insert(&self, message: &str) -> bool {
        let mut sent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if sent.len() > MOST_REMEMBERED {
            sent.clear();
        }
        sent.insert(message.to_owned())
    }
}

pub(super) struct Reporter<'a> {
    host: &'a dyn Host,
    mode: Mode,
    regarding: &'a Regarding,
    sent: &'a SentWarnings,
    is_repairing: bool,
}

impl<'a> Reporter<'a> {
    pub fn new(lifecycle: &'a Lifecycle, state: &'a TaskState) -> Self {
        Self {
            host: &*lifecycle.host,
            mode: lifecycle.settings.mode,
            regarding: &state.regarding,
            sent: &state.warnings,
            is_repairing: state.drift.is_repairing(),
        }
    }

    pub fn send(&self, report: Report<'_>) {
        self.host.report(self.regarding, report);
    }

    pub fn warn(&self, reason: &str, message: &str) {
        if self.sent.insert(message) {
            self.send(Report::Warning { reason, message });
        }
    }

    pub fn plan(&self, plan: &Plan) {
        self.send(Report::Planned(plan));
        self.warn_of(plan);
        // Where the engine runs, it first waits to see whether the problem passes.
        if let Some(problem) = &plan.problem
            && self.mode == Mode::Observe
        {
            self.warn("Refused", &problem.message);
        }
    }

    fn warn_of(&self, plan: &Plan) {
        // These are among the notices too, and a message is sent only once.
        for withheld in &plan.withheld {
            self.warn("ChangeWithheld", &withheld.to_string());
        }
        for notice in &plan.notices {
            if let Notice::Warning(text) = notice {
                self.warn("PlanWarning", text);
            }
        }
        for step in &plan.steps {
            for blocker in &step.blockers {
                self.warn(
                    DELETION_BLOCKED,
                    &format!("the deletion of {} is blocked by {blocker}", step.subject),
                );
            }
        }
    }

    pub fn event(&self, event: &Event<'_>) {
        self.send(Report::Progress(event));
        if let Event::Planned(plan) = event {
            self.warn_of(plan);
        }
        if let Event::Failed(step, failure) = event {
            self.warn(&event_reason("Failed", step), &failure.to_string());
        }
        if let Event::Finished(step) = event
            && self.is_repairing
            && drift::may_be_a_repair(step)
        {
            self.send(Report::Repaired(&step.title()));
        }
    }

    pub fn change_inside(&self, change: &WorkloadChange) {
        self.send(Report::ChangedInside(change));
        if self.is_repairing {
            self.send(Report::Repaired(&change.title()));
        }
    }

    pub fn outcome(&self, outcome: &Outcome) {
        self.plan(&outcome.plan);
        self.send(Report::Ended(&outcome.end));
        if let End::Refused(problem) = &outcome.end {
            self.warn("Refused", &problem.message);
        }
    }
}

/// The reason of a step's Kubernetes event, as in CAPA. `result` is `Successful` or `Failed`.
pub fn event_reason(result: &str, step: &Step) -> String {
    let operation = step.action().rsplit(':').next().unwrap_or_default();
    let name = match (step.change(), step.subject.handle.kind) {
        (Change::Create, Kind::Instance) => "Create",
        (Change::Delete, Kind::Instance) => "Terminate",
        (Change::Create, Kind::Secret | Kind::Parameter) => "CreateAWSSecrets",
        (Change::Delete, Kind::Secret | Kind::Parameter) => "DeleteEncryptedBootstrapDataSecrets",
        (Change::Delete, Kind::Host) => "ReleaseHost",
        (Change::Update, _)
            if step.area == Area::Registration && operation.starts_with("Register") =>
        {
            "AttachControlPlaneELB"
        }
        (Change::Update, _) if step.area == Area::Registration => "DetachControlPlaneELB",
        _ => operation,
    };
    let name = name
        .replace("Vpc", "VPC")
        .replace("NatGateway", "NATGateway");
    format!("{result}{name}")
}
