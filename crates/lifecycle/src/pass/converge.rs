//! Runs the engine, while the object's conditions follow along.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use slackwater_api::conditions::{Conditions, Unfinished};
use slackwater_engine::{End, Engine, Event, Observation, Outcome, Run};
use slackwater_plan::Plan;
use slackwater_plan::model::Snapshot;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::object::Object;
use super::report::{DELETION_BLOCKED, Reporter};
use super::{Flow, Pass, Reconciler, StepTracker};
use crate::context::Lifecycle;
use crate::host::Session;
use crate::settings::{Lifetime, RiskySteps};

/// A run that is stuck must still let what it has built be recorded.
const LONGEST_RUN: Duration = Duration::from_secs(600);

pub(crate) struct Converged {
    pub outcome: Outcome,
    pub unfinished: Unfinished,
    /// What the spec has dropped is surely gone from AWS, so the object need no longer record it.
    pub may_forget: bool,
    /// What was going on, if the run was stopped.
    pub under_way: Vec<String>,
}

/// What the engine's side of a run shares with the side that saves the status.
#[derive(Default)]
struct SharedProgress {
    tracker: Mutex<StepTracker>,
    changed: Notify,
    ended: CancellationToken,
}

impl SharedProgress {
    fn tracker(&self) -> MutexGuard<'_, StepTracker> {
        self.tracker.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pass<'_> {
    /// Returns when the engine ends, an input changes, or the kind asks for a restart.
    pub(super) async fn converge<R: Reconciler>(
        &mut self,
        reconciler: &R,
        session: &Session,
        first: Observation,
    ) -> Converged {
        let lifecycle = self.lifecycle;
        let reporter = Reporter::new(lifecycle, self.state);
        let progress = SharedProgress::default();
        let stop = lifecycle.stop.child_token();
        let on_event = |event: Event<'_>| {
            progress.tracker().follow(&event);
            progress.changed.notify_one();
            reporter.event(&event);
            if reconciler.follow(&event, lifecycle.host.store()) == Flow::Restart {
                stop.cancel();
            }
        };
        let consent = &self.state.consent;
        let gate = self.gate.as_deref();
        let unapproved = |plan: &Plan, snapshot: &Snapshot| {
            let seen = &snapshot.inventory;
            if let Some(gate) = gate {
                let held = gate.held(plan, seen);
                progress.tracker().hold(&held, gate.is_in_service);
                return held;
            }
            // At a prompt, none of a plan runs until all of it is approved.
            if lifecycle.settings.risky_steps == RiskySteps::NeedApproval
                && !consent.admit(plan, seen)
            {
                return plan.steps.iter().map(|step| step.id).collect();
            }
            BTreeSet::new()
        };
        let run = Run {
            stop: stop.clone(),
            // In both cases there is no later pass that remembers the writes.
            until_visible: self.is_deleting() || lifecycle.settings.lifetime == Lifetime::OneRun,
            keeps_record: true,
            unapproved: &unapproved,
            on_event: &on_event,
        };

        let engine = Engine {
            cloud: &session.cloud,
            memory: &self.state.memory,
        };
        let started = Instant::now();
        let interruption = timeout(LONGEST_RUN, self.inputs.outdated());
        let converging = async {
            let work = engine.converge(reconciler.goal(), Some(first), &run);
            let outcome = stop_on(interruption, &stop, work).await;
            progress.ended.cancel();
            outcome
        };
        let showing = show_progress(lifecycle, reconciler, &mut self.object, &progress);
        let (outcome, ()) = futures::join!(converging, showing);

        if outcome.end != End::Unapproved {
            consent.withdraw_request();
        }
        reporter.outcome(&outcome);
        let mut tracker = progress.tracker();
        tracker.conclude(&outcome.end, R::AREA);
        if self.is_deleting() && started.elapsed() >= LONGEST_RUN {
            // AWS does not always show what holds on to a resource.
            for step in tracker.delayed() {
                reporter.warn(DELETION_BLOCKED, &format!("the deletion is still {step}"));
            }
        }
        let may_forget = match lifecycle.settings.lifetime {
            Lifetime::Resident => outcome.past_lag,
            // The run before this one waited until AWS showed its writes.
            Lifetime::OneRun => outcome.caught_up,
        };
        Converged {
            outcome,
            may_forget,
            unfinished: tracker.unfinished(),
            under_way: tracker.under_way(),
        }
    }
}

/// On an interruption, `work` is told to stop and is still awaited, so that its calls under way get their answers.
async fn stop_on<T>(
    interruption: impl Future,
    stop: &CancellationToken,
    work: impl Future<Output = T>,
) -> T {
    let mut work = pin!(work);
    tokio::select! {
        biased;
        _ = interruption => stop.cancel(),
        result = &mut work => return result,
    }
    work.await
}

async fn show_progress<R: Reconciler>(
    lifecycle: &Lifecycle,
    reconciler: &R,
    object: &mut Object<'_>,
    progress: &SharedProgress,
) {
    let next_update = || async {
        progress.changed.notified().await;
        // Steps finish in bursts, and each save is a request.
        sleep(lifecycle.settings.timing.poll).await;
    };
    while progress
        .ended
        .run_until_cancelled(next_update())
        .await
        .is_some()
    {
        let unfinished = progress.tracker().unfinished();
        if unfinished.is_empty() {
            continue;
        }
        let mut conditions = Conditions {
            object: &mut object.wanted,
            now: lifecycle.timestamp(),
        };
        reconciler.show_progress(&mut conditions, &unfinished);
        if Box::pin(object.save_status()).await.is_err() {
            // Try again with the next update. The end of the run saves too, and reports what goes wrong then.
            progress.changed.notify_one();
        }
    }
}
