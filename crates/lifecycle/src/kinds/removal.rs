//! A pass over a pool, a node group or a Fargate profile that is being deleted.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use slackwater_api::conditions::{Conditions, Unfinished, Verdict};
use slackwater_api::view::Placement;
use slackwater_engine::End;
use slackwater_plan::model::{Handle, Inventory, Snapshot};
use slackwater_plan::{Area, Goal};

use super::member;
use crate::host::{Edit, Session};
use crate::pass::{
    Conclusion, Converged, Exit, Halt, Observed, Owners, Pass, Presence, Reconciler, Recorded,
};
use crate::store::Key;

/// The goal that removes what an object of one of those kinds has.
pub(crate) trait Removable: Goal + Sized + Send + Sync {
    const CONDITION: &'static str;
    const AREA: Area;

    fn read(pass: &mut Pass<'_>, owners: &Owners, placement: &Placement) -> Result<Self, Halt>;

    /// All that is left of it.
    fn remains(&self, seen: &Inventory) -> Vec<Handle>;

    /// What goes with it among other objects.
    fn edits(&self, _pass: &mut Pass<'_>, _owners: &Owners, _seen: &Inventory) -> Vec<Edit> {
        Vec::new()
    }

    fn show(&self, conditions: &mut Conditions<'_>, unfinished: &Unfinished);
}

pub(crate) struct Removal<G> {
    goal: G,
    owners: Owners,
    placement: Arc<Placement>,
    /// The object that provides the placement.
    infrastructure: Key,
}

#[async_trait]
impl<G: Removable> Reconciler for Removal<G> {
    const CONDITION: Option<&'static str> = Some(G::CONDITION);
    const AREA: Area = G::AREA;

    fn has_work(_object: &Value) -> bool {
        true
    }

    async fn read(pass: &mut Pass<'_>, owners: Owners) -> Result<Self, Exit> {
        let (infrastructure, placement) = owners.placement(pass)?;
        Ok(Self {
            goal: G::read(pass, &owners, &placement)?,
            owners,
            placement,
            infrastructure,
        })
    }

    async fn connect(&mut self, pass: &mut Pass<'_>) -> Result<Session, Exit> {
        let errand = self.owners.errand_of_removal(&self.placement);
        member::sign_in(pass, &self.placement, errand).await
    }

    fn goal(&self) -> &dyn Goal {
        &self.goal
    }

    fn read_failed(_deleting: bool, message: String) -> Verdict {
        Verdict::Failed("DeletingFailed", message)
    }

    fn presence(&self, snapshot: &Snapshot) -> Presence {
        if self.goal.remains(&snapshot.inventory).is_empty() {
            Presence::Unseen
        } else {
            Presence::Seen
        }
    }

    fn preview(&mut self, pass: &mut Pass<'_>, observed: &Observed) {
        self.announce_leaving(pass, &observed.observation.snapshot);
    }

    fn record(&mut self, pass: &mut Pass<'_>, observed: &Observed) -> Recorded {
        self.announce_leaving(pass, &observed.observation.snapshot);
        Recorded::InSpec
    }

    async fn tend_others(&mut self, pass: &mut Pass<'_>, observed: &Observed) {
        let edits = self
            .goal
            .edits(pass, &self.owners, &observed.observation.snapshot.inventory);
        member::make_edits(pass, edits).await;
    }

    fn show_progress(&self, conditions: &mut Conditions<'_>, unfinished: &Unfinished) {
        self.goal.show(conditions, unfinished);
    }

    fn write_back(&mut self, pass: &mut Pass<'_>, converged: &Converged) -> Conclusion {
        match converged.outcome.end {
            End::Settled => Conclusion::release_past_restart_lag(pass),
            End::Stopped => Conclusion::LeaveToNextPass,
            End::Refused(_) | End::Failed(_) | End::Unapproved => {
                self.goal
                    .show(&mut pass.conditions(), &converged.unfinished);
                Conclusion::Save
            }
        }
    }
}

impl<G: Removable> Removal<G> {
    fn announce_leaving(&self, pass: &Pass<'_>, snapshot: &Snapshot) {
        if self.placement.deleting {
            let resources = self.goal.remains(&snapshot.inventory);
            pass.store()
                .announce_leaving(&self.infrastructure, resources.into_iter());
        }
    }
}
