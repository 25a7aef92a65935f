//! Keeps one object's plans within what the user has approved, where [`RiskySteps`](crate::RiskySteps) asks for that.

use std::sync::{Mutex, MutexGuard, PoisonError};

use slackwater_plan::Plan;
use slackwater_plan::approval::{Approval, Request};
use slackwater_plan::model::Inventory;
use slackwater_plan::workload::WorkloadChange;

#[derive(Default)]
pub(crate) struct Consent(Mutex<State>);

#[derive(Default)]
struct State {
    approval: Approval,
    /// What the latest plan needs beyond that.
    request: Option<Box<Request>>,
}

impl Consent {
    /// For a plan that is about to be shown.
    pub fn ask_for(&self, plan: &Plan, seen: &Inventory) {
        let mut state = self.state();
        state.request = state.approval.request_for(plan, seen).map(Box::new);
    }

    /// For a plan that is about to run. Says whether it may.
    pub fn admit(&self, plan: &Plan, seen: &Inventory) -> bool {
        self.ask_for(plan, seen);
        let mut state = self.state();
        if state.request.is_some() {
            return false;
        }
        state.approval.note_start(plan, seen);
        true
    }

    /// From now on, no write is admitted that `plan` lacks.
    pub fn confine_to(&self, plan: &Plan) {
        self.state().approval.confine_to(plan);
    }

    pub fn covers_inside(&self, change: &WorkloadChange) -> bool {
        self.state().approval.covers_inside(change)
    }

    /// For when that plan is no longer the one that would run.
    pub fn withdraw_request(&self) {
        self.state().request = None;
    }

    pub fn requested(&self) -> Option<Plan> {
        Some(self.state().request.as_ref()?.excerpt.clone())
    }

    /// Says whether there was a request to grant.
    pub fn grant(&self) -> bool {
        let mut state = self.state();
        let Some(request) = state.request.take() else {
            return false;
        };
        state.approval.extend(request.risks);
        true
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
