//! Holds the first plan for a cluster in service that someone else has managed, until it is approved.

use slackwater_api::cluster::{self, Cluster};
use slackwater_api::conditions::{Unfinished, Verdict};
use slackwater_api::{json, keys, metadata};
use slackwater_plan::{Change, Plan, Step};

use crate::pass::{Exit, Observed, Pass};
use crate::settings::Takeover;

const TAKEOVER_APPROVED: &str = "TakeoverApproved";

pub(super) fn hold_unless_approved(
    pass: &mut Pass<'_>,
    cluster: &Cluster,
    observed: &Observed,
) -> Result<(), Exit> {
    if !needs_approval(pass, &observed.plan) {
        pass.conditions().remove(TAKEOVER_APPROVED);
        return Ok(());
    }
    let message = format!(
        "annotate with {}=true to let Slackwater go ahead with: {}",
        keys::APPROVE_TAKEOVER,
        changes(&observed.plan).join("; ")
    );
    pass.warn("TakeoverHeld", &message);

    // Only the status is saved. It stays whole, so that machines carry on.
    let has_endpoint =
        cluster::write_back(pass.object_mut(), cluster, &observed.observation.snapshot);
    let mut conditions = pass.conditions();
    if has_endpoint {
        conditions.set_ready(true);
        cluster::set_conditions(&mut conditions, &Unfinished::new());
    }
    conditions.set(
        TAKEOVER_APPROVED,
        Verdict::Waiting("WaitingForApproval", message),
    );
    Err(Exit::Held)
}

/// A move drops the status, so only the spec tells that the cluster is in service.
pub(super) fn was_moved(pass: &Pass<'_>) -> bool {
    let is_set = |field| !json::text(pass.object(), field).is_empty();
    pass.has_finalizer()
        && is_set("spec.network.vpc.id")
        && is_set("spec.controlPlaneEndpoint.host")
}

fn needs_approval(pass: &Pass<'_>, plan: &Plan) -> bool {
    let is_in_service = pass.is_ready() || was_moved(pass);
    let is_new_to_us = metadata::annotation(pass.object(), keys::APPLIED_TAGS).is_none();
    let is_approved = pass.settings().takeover == Takeover::Approved
        || metadata::annotation(pass.object(), keys::APPROVE_TAKEOVER) == Some("true");
    let may_change_it = plan.writes().next().is_some() || plan.problem.is_some() || plan.incomplete;
    is_in_service && is_new_to_us && may_change_it && !is_approved
}

fn changes(plan: &Plan) -> Vec<String> {
    let writes = plan
        .steps
        .iter()
        .filter(|step| step.change() != Change::Wait);
    let problem = plan.problem.as_ref().map(ToString::to_string);
    writes.map(Step::title).chain(problem).collect()
}
