//! Holds the steps of a stored object that wait for approval, where that is asked for.

use std::collections::BTreeSet;

use slackwater_api::approval::{self, Approvals, CHANGES_APPROVED};
use slackwater_api::conditions::Unfinished;
use slackwater_engine::Outcome;
use slackwater_plan::approval::hold::{self, Proposal};
use slackwater_plan::model::Inventory;
use slackwater_plan::value::StepId;
use slackwater_plan::workload::WorkloadChange;
use slackwater_plan::{Plan, Step};

use super::{Observed, Owners, Pass, StepTracker};
use crate::host::Report;
use crate::settings::RiskySteps;

pub(super) struct Gate {
    approvals: Approvals,
    /// Which steps of the kind can be held.
    applies_to: fn(&Step) -> bool,
    /// It goes on working as it did, so a held step does not count against its readiness.
    pub is_in_service: bool,
    held_inside: BTreeSet<Proposal>,
}

/// Whether a change inside an EKS cluster may be made.
pub(crate) enum Admission {
    Admitted,
    Held,
    NotInSavedPlan,
}

impl Gate {
    /// With those that wait for them. `plan` was made from `seen`.
    pub fn held(&self, plan: &Plan, seen: &Inventory) -> BTreeSet<StepId> {
        let mut held = BTreeSet::new();
        for (step, proposal) in self.proposals(plan, seen) {
            if !self.approvals.cover(&proposal) {
                held.insert(step);
            }
        }
        plan.with_dependents(held)
    }

    /// All that needs approval and is yet to be made, whether it has that or not.
    fn unmade(&self, plan: &Plan, seen: &Inventory) -> BTreeSet<Proposal> {
        let mut unmade = self.held_inside.clone();
        unmade.extend(
            self.proposals(plan, seen)
                .into_iter()
                .map(|(_, proposal)| proposal),
        );
        unmade
    }

    fn proposals(&self, plan: &Plan, seen: &Inventory) -> Vec<(StepId, Proposal)> {
        let mut by_step = hold::proposals(plan, seen);
        let mut all = Vec::new();
        for step in plan.steps.iter().filter(|step| (self.applies_to)(step)) {
            let proposals = by_step.remove(&step.id).unwrap_or_default();
            all.extend(proposals.into_iter().map(|proposal| (step.id, proposal)));
        }
        all
    }
}

impl Pass<'_> {
    /// Asks the settings, the object, its Cluster, and the object that builds its cluster.
    pub(super) fn requires_approval(&mut self, owners: &Owners) -> bool {
        match self.settings().risky_steps {
            RiskySteps::Allowed | RiskySteps::NeedApproval => false,
            RiskySteps::Held => true,
            RiskySteps::HeldOnRequest => {
                approval::is_required(self.object())
                    || owners
                        .cluster
                        .as_ref()
                        .is_some_and(|cluster| cluster.requires_approval)
                    || !self.kind.is_cluster()
                        && owners
                            .placement(self)
                            .is_ok_and(|(_, placement)| placement.requires_approval)
            }
        }
    }

    pub(super) fn close_gate(&mut self, applies_to: fn(&Step) -> bool) {
        self.gate = Some(Box::new(Gate {
            approvals: Approvals::of(self.object()),
            applies_to,
            is_in_service: self.is_ready() && !self.is_deleting(),
            held_inside: BTreeSet::new(),
        }));
    }

    /// What the conditions should say of a plan that is about to run.
    pub fn unfinished_in(&self, plan: &Plan, seen: &Inventory) -> Unfinished {
        let mut tracker = StepTracker::of(plan);
        if let Some(gate) = &self.gate {
            tracker.hold(&gate.held(plan, seen), gate.is_in_service);
        }
        tracker.unfinished()
    }

    pub fn admit_inside(&mut self, change: &WorkloadChange) -> Admission {
        if !self.state.consent.covers_inside(change) {
            return Admission::NotInSavedPlan;
        }
        let Some(gate) = &mut self.gate else {
            return Admission::Admitted;
        };
        let proposals = hold::proposals_inside(change);
        if proposals
            .iter()
            .all(|proposal| gate.approvals.cover(proposal))
        {
            return Admission::Admitted;
        }
        gate.held_inside.extend(proposals);
        Admission::Held
    }

    /// A run can last for minutes, and must not seem to wait for an approval that it has.
    pub(super) fn acknowledge_approval(&mut self, observed: &Observed) {
        let Some(gate) = &self.gate else {
            return;
        };
        let unmade = gate.unmade(&observed.plan, &observed.observation.snapshot.inventory);
        if !unmade.is_empty() && unmade.iter().all(|proposal| gate.approvals.cover(proposal)) {
            approval::show(&mut self.conditions(), &unmade);
            self.report(Report::Status(self.object()));
        }
    }

    /// Lists in a condition what the run has left for approval.
    pub(super) fn show_held(&mut self, outcome: &Outcome, may_lack_changes: bool) {
        let Some(gate) = &self.gate else {
            return self.conditions().remove(CHANGES_APPROVED);
        };

        let unmade = gate.unmade(&outcome.plan, &outcome.snapshot.inventory);
        // To end the hold would void its IDs, and with them an approval that is given or on its way.
        let plan = &outcome.plan;
        if unmade.is_empty() && (may_lack_changes || plan.incomplete || plan.problem.is_some()) {
            return;
        }
        if let Some(message) = approval::show(&mut self.conditions(), &unmade) {
            self.warn("ChangesHeld", &message);
        }
    }
}
