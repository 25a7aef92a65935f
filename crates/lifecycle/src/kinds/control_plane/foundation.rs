//! Tells when an EKS cluster can take nodes: its network and its API server stand, whatever else is still to do.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use slackwater_engine::Event;
use slackwater_plan::value::StepId;
use slackwater_plan::{Area, Change, Plan, Step};

use crate::pass::Flow;

/// The steps of the running plan that nodes must wait for.
#[derive(Default)]
pub(super) struct Foundation(Mutex<BTreeSet<StepId>>);

impl Foundation {
    pub fn stands(plan: &Plan) -> bool {
        is_whole(plan) && steps(plan).next().is_none()
    }

    /// Its steps, if it has any, only change what is there.
    pub fn exists(plan: &Plan) -> bool {
        is_whole(plan)
            && steps(plan).all(|step| !matches!(step.change(), Change::Create | Change::Wait))
    }

    /// Asks for a restart once it stands, so that the object can say so before the add-ons are waited for.
    pub fn follow(&self, event: &Event<'_>) -> Flow {
        let mut remaining = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_done = match event {
            Event::Planned(plan) => {
                *remaining = steps(plan).map(|step| step.id).collect();
                Self::stands(plan)
            }
            Event::Finished(step) => remaining.remove(&step.id) && remaining.is_empty(),
            _ => false,
        };
        if is_done {
            Flow::Restart
        } else {
            Flow::Continue
        }
    }
}

fn is_whole(plan: &Plan) -> bool {
    plan.problem.is_none() && !plan.incomplete
}

fn steps(plan: &Plan) -> impl Iterator<Item = &Step> {
    const LATER: [Area; 4] = [
        Area::ControlPlaneUpdate,
        Area::ClusterAccess,
        Area::Addons,
        Area::IdentityProvider,
    ];
    plan.steps.iter().filter(|step| !LATER.contains(&step.area))
}
