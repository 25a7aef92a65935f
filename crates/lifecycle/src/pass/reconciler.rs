//! What a kind contributes to a pass.

use async_trait::async_trait;
use serde_json::Value;
use slackwater_api::conditions::{Conditions, Unfinished, Verdict};
use slackwater_engine::Event;
use slackwater_plan::model::Snapshot;
use slackwater_plan::{Area, Goal, Step};

use super::{Converged, Exit, Halt, Observed, Owners, Pass, Presence, Requeue};
use crate::host::Session;
use crate::store::Store;

/// One value lives for one pass. The methods are called in this order, and none of them saves the object.
#[async_trait]
pub(crate) trait Reconciler: Sized + Send + Sync {
    /// The condition that says why a pass went no further. A kind without one has no conditions at all.
    const CONDITION: Option<&'static str>;
    /// Where a failure shows that belongs to no step.
    const AREA: Area;

    /// Whether there is anything to do for the object, going by the object alone.
    fn has_work(object: &Value) -> bool;

    /// Turns the object and its views of others into a goal.
    async fn read(pass: &mut Pass<'_>, owners: Owners) -> Result<Self, Exit>;

    async fn connect(&mut self, pass: &mut Pass<'_>) -> Result<Session, Exit>;

    fn goal(&self) -> &dyn Goal;

    fn read_failed(deleting: bool, message: String) -> Verdict;

    /// Ends the pass, in any mode, if what AWS shows is another object's to look after.
    async fn yield_to_rivals(
        &mut self,
        _pass: &mut Pass<'_>,
        _session: &Session,
        _observed: &Observed,
    ) -> Result<(), Exit> {
        Ok(())
    }

    /// Adds to the plan, in any mode, what is to change outside AWS.
    async fn look_beyond_aws(
        &mut self,
        _pass: &mut Pass<'_>,
        _session: &Session,
        _observed: &mut Observed,
    ) {
    }

    /// Tells whether this is the account to record on the object.
    fn presence(&self, snapshot: &Snapshot) -> Presence;

    /// In a preview this is the last call but for [`Self::announce`]. It notes what other objects' plans depend on.
    fn preview(&mut self, _pass: &mut Pass<'_>, _observed: &Observed) {}

    /// Ends the pass if the plan may not run yet.
    fn hold(&self, _pass: &mut Pass<'_>, _observed: &Observed) -> Result<(), Exit> {
        Ok(())
    }

    /// Which steps wait for approval, where that is required and they are risky. Absent, none does.
    fn holdable(&self, _object: &Value) -> Option<fn(&Step) -> bool> {
        Some(|_| true)
    }

    /// Whether a change may be due that this pass has not planned, or has failed to make outside AWS.
    fn may_have_put_off_changes(&self) -> bool {
        false
    }

    /// Notes on the object what must be saved before anything is written to AWS.
    fn record(&mut self, _pass: &mut Pass<'_>, _observed: &Observed) -> Recorded {
        Recorded::InSpec
    }

    /// Brings other objects in line with what was observed, now that this one is saved.
    async fn tend_others(&mut self, _pass: &mut Pass<'_>, _observed: &Observed) {}

    /// Hears each event of the engine's run.
    fn follow(&self, _event: &Event<'_>, _store: &Store) -> Flow {
        Flow::Continue
    }

    /// Brings the conditions up to date while the engine runs.
    fn show_progress(&self, _conditions: &mut Conditions<'_>, _unfinished: &Unfinished) {}

    /// Puts the outcome onto the object.
    fn write_back(&mut self, pass: &mut Pass<'_>, converged: &Converged) -> Conclusion;

    /// Tells other tasks what they may rely on, now that the object is saved.
    fn announce(&self, _pass: &Pass<'_>) {}

    /// Why no later pass can bring the object to its spec, if none can.
    fn lasting_failure(&self, _object: &Value) -> Option<String> {
        None
    }
}

/// A kind that has nothing in AWS.
#[async_trait]
pub(crate) trait LocalReconciler {
    /// The condition that says why a pass went no further.
    const CONDITION: &'static str;

    /// Does not save the object.
    async fn work(pass: &mut Pass<'_>, owners: Owners) -> Result<Requeue, Exit>;
}

/// What must be saved before the engine runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Recorded {
    /// The metadata and the spec. The status can wait for the first news.
    InSpec,
    /// Others are about to rely on the status.
    InStatusToo,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Continue,
    /// Something must be recorded before the run goes on, so start the next pass.
    Restart,
}

pub(crate) enum Conclusion {
    /// The next pass comes when the engine's end calls for one.
    Save,
    SaveAndRequeue(Requeue),
    Halt(Halt),
    /// The next pass comes at once, and knows more.
    LeaveToNextPass,
    /// Nothing is left in AWS, so the finalizer goes.
    Release,
}

impl Conclusion {
    /// For a deletion that finds nothing left, though the previous process may have made something just before it died.
    pub fn release_past_restart_lag(pass: &Pass<'_>) -> Self {
        let Some(wait) = pass.lifecycle.restart_lag(pass.object()) else {
            return Self::Release;
        };
        let message =
            "waiting until AWS would show what was made just before the controller restarted";
        Self::Halt(Halt::waiting("Deleting", message.into()).requeue(Requeue::After(wait)))
    }
}
