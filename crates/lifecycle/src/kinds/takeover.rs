//! What the kinds share whose first plan is held, if someone else has managed the object so far.

use slackwater_api::conditions::{Verdict, WAITING_FOR_APPROVAL};
use slackwater_api::{keys, metadata};
use slackwater_plan::workload::WorkloadChange;
use slackwater_plan::{Change, Plan, Step};

use crate::pass::Pass;
use crate::settings::Takeover;

pub(super) const TAKEOVER_APPROVED: &str = "TakeoverApproved";

/// For an object that is in service and new to us. If `plan` must wait, warns and yields the condition's verdict.
pub(super) fn hold(pass: &Pass<'_>, plan: &Plan) -> Option<Verdict> {
    let is_approved = pass.settings().takeover == Takeover::Approved
        || metadata::annotation(pass.object(), keys::APPROVE_TAKEOVER) == Some("true");
    let may_change_it = plan.writes().next().is_some()
        || !plan.workload.is_empty()
        || plan.problem.is_some()
        || plan.incomplete;
    if is_approved || !may_change_it {
        return None;
    }
    let message = format!(
        "annotate with {}=true to let Slackwater go ahead with: {}",
        keys::APPROVE_TAKEOVER,
        changes(plan).join("; ")
    );
    pass.warn("TakeoverHeld", &message);
    Some(Verdict::Waiting(WAITING_FOR_APPROVAL, message))
}

fn changes(plan: &Plan) -> Vec<String> {
    let writes = plan
        .steps
        .iter()
        .filter(|step| step.change() != Change::Wait);
    let problem = plan.problem.as_ref().map(ToString::to_string);
    let inside = plan.workload.iter().map(WorkloadChange::title);
    writes
        .map(Step::title)
        .chain(inside)
        .chain(problem)
        .collect()
}
