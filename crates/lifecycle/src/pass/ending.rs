//! How a pass can end, and when the next one comes.

use std::time::Duration;

use slackwater_api::conditions::Verdict;
use slackwater_engine::{End, Failure};
use slackwater_plan::Plan;

use crate::host::SignInError;
use crate::store::SaveError;

#[derive(Debug)]
pub enum Ending {
    /// The object no longer exists.
    Gone,
    /// It is paused or someone else's, or there is nothing to do for it.
    LeftAlone,
    /// An input changed, or the lifecycle stopped, before there was a plan.
    Interrupted,
    /// It waits for something, or needs a person, as the verdict says.
    Halted(Verdict),
    ReadFailed(Box<Failure>),
    /// Its plan waits for approval.
    Held,
    /// The mode lets a pass go no further than this.
    Planned(Box<Plan>),
    Ran(Box<RunSummary>),
    SaveFailed(SaveError),
}

#[derive(Debug)]
pub struct RunSummary {
    pub end: End,
    /// What was going on, if the run was stopped.
    pub under_way: Vec<String>,
    /// Why no later pass can bring the object to its spec.
    pub lasting_failures: Vec<String>,
}

/// When the next pass comes, unless an input changes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requeue {
    Now,
    After(Duration),
    /// Later each time.
    Backoff,
    /// With the next check for drift.
    Resync,
    OnChange,
}

impl Requeue {
    pub(super) fn after(end: &End) -> Self {
        match end {
            End::Settled | End::Unapproved => Self::Resync,
            End::Stopped => Self::Now,
            End::Refused(_) | End::Failed(_) => Self::Backoff,
        }
    }
}

/// Why a pass skips its remaining stages.
pub(crate) enum Exit {
    NotOurs,
    Paused,
    Interrupted,
    Halted(Halt),
    ReadFailed(Box<Failure>),
    /// The conditions already say what awaits approval.
    Held,
    /// The object is being deleted, and the resources that it names are another's. Only the finalizer goes.
    Abandon,
    SaveFailed(SaveError),
}

/// A reason to go no further, as a condition will show it.
pub(crate) struct Halt {
    /// Absent, it is the kind's usual one.
    pub(super) condition: Option<&'static str>,
    pub(super) verdict: Verdict,
    pub(super) requeue: Requeue,
}

impl Halt {
    pub fn new(verdict: Verdict, requeue: Requeue) -> Self {
        Self {
            condition: None,
            verdict,
            requeue,
        }
    }

    /// For a change to an input.
    pub fn waiting(reason: &'static str, message: String) -> Self {
        Self::new(Verdict::Waiting(reason, message), Requeue::OnChange)
    }

    pub fn failed(reason: &'static str, message: String) -> Self {
        Self::new(Verdict::Failed(reason, message), Requeue::Backoff)
    }

    pub fn requeue(self, requeue: Requeue) -> Self {
        Self { requeue, ..self }
    }

    pub fn in_condition(self, condition: &'static str) -> Self {
        Self {
            condition: Some(condition),
            ..self
        }
    }
}

impl From<SignInError> for Halt {
    fn from(error: SignInError) -> Self {
        Self::failed(error.reason(), error.to_string())
    }
}

impl From<Halt> for Exit {
    fn from(halt: Halt) -> Self {
        Self::Halted(halt)
    }
}

impl From<SignInError> for Exit {
    fn from(error: SignInError) -> Self {
        Self::Halted(error.into())
    }
}

impl From<SaveError> for Exit {
    fn from(error: SaveError) -> Self {
        Self::SaveFailed(error)
    }
}
