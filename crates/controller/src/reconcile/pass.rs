//! What the passes over clusters and machines have in common: signing in, observing, and running the engine while the
//! object's conditions follow along.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use futures::FutureExt;
use serde_json::Value;
use slackwater_api::conditions::{Conditions, Holdups, PAUSED, Verdict};
use slackwater_api::json;
use slackwater_aws::Session;
use slackwater_engine::{Cause, End, Engine, Event, Failure, Observation, Outcome, Run};
use slackwater_plan::model::Kind;
use slackwater_plan::{Area, Change, Goal, Notice, Plan};

use super::{Next, Recollection};
use crate::context::Context;
use crate::events::{self, Regarding};
use crate::identity::Refusal;
use crate::object::Object;
use crate::progress::{self, Progress};
use crate::store::{Key, View};

/// How often conditions are brought up to date during a run.
const NEWS: Duration = Duration::from_secs(2);
/// A run that is stuck must still let what it has built be recorded.
const LONGEST_RUN: Duration = Duration::from_secs(600);

pub struct Pass<'a> {
    pub context: &'a Context,
    pub key: &'a Key,
    pub object: Object<'a>,
    pub view: &'a mut View,
    recollection: &'a mut Recollection,
    regarding: Regarding,
    now: String,
}

impl<'a> Pass<'a> {
    pub(super) fn new(
        context: &'a Context,
        key: &'a Key,
        object: Object<'a>,
        view: &'a mut View,
        recollection: &'a mut Recollection,
    ) -> Self {
        Self {
            context,
            key,
            regarding: Regarding::new(&object.wanted),
            object,
            view,
            recollection,
            now: progress::now(),
        }
    }

    pub fn conditions(&mut self) -> Conditions<'_> {
        let is_new = self
            .object
            .wanted
            .get("status")
            .is_none_or(|status| status.get("ready").is_none());
        self.now = progress::now();
        let mut conditions = Conditions {
            object: &mut self.object.wanted,
            now: &self.now,
        };
        if is_new {
            conditions.set_ready(false);
        }
        conditions
    }

    pub async fn save(&mut self) -> Result<()> {
        self.object.save(self.view).await?;
        self.conditions().renew_generation();
        self.object.save_status().await
    }

    pub async fn let_go(&mut self, finalizer: &str) -> Result<Next> {
        self.object.set_finalizer(finalizer, false);
        self.object.save(self.view).await.map(|()| Next::Never)
    }

    /// Sets the condition, and says whether the object is paused.
    pub async fn heed_pause(&mut self, cluster: &Value) -> Result<bool> {
        let is_paused = json::is_paused(&self.object.wanted, cluster);
        self.conditions().set(
            PAUSED,
            if is_paused {
                Verdict::Is("Paused")
            } else {
                Verdict::Not("NotPaused")
            },
        );
        if is_paused {
            self.object.save_status().await?;
        }
        Ok(is_paused)
    }

    /// Ends the pass with a condition that says why.
    pub async fn halt(&mut self, condition: &str, verdict: Verdict, next: Next) -> Result<Next> {
        if let Verdict::Failed(reason, message) = &verdict {
            self.warn(reason, message);
        }
        let mut conditions = self.conditions();
        conditions.set(condition, verdict);
        conditions.summarise(&[condition]);
        self.object.save_status().await.map(|()| next)
    }

    /// Whether an input has changed or the controller is stopping.
    pub fn is_interrupted(&self) -> bool {
        self.context.stop.is_cancelled()
            || tokio::task::unconstrained(self.view.outdated())
                .now_or_never()
                .is_some()
    }

    /// Once for each message.
    pub fn warn(&mut self, reason: &str, message: &str) {
        const MOST_REMEMBERED: usize = 64;
        let told = &mut self.recollection.told;
        if told.len() > MOST_REMEMBERED {
            told.clear();
        }
        if told.insert(message.to_owned()) {
            tracing::warn!(reason, "{}", message.escape_debug());
            self.context
                .events
                .publish(&self.regarding, true, reason, message);
        }
    }

    pub async fn sign_in(&mut self, aws_cluster: &Value) -> Result<Session, Refusal> {
        let identity = self
            .context
            .identities
            .resolve(self.view, aws_cluster)
            .await?;
        let session = self
            .context
            .sessions
            .get(json::text(aws_cluster, "spec.region"), &identity);
        let session = self.object.shelved(Box::pin(session)).await;
        session.map_err(|error| Refusal::of_credentials(format!("cannot sign in to AWS: {error}")))
    }

    /// Yields nothing if an input changed meanwhile, so that an edit does not wait behind a resync.
    pub async fn observe(
        &mut self,
        session: &Session,
        goal: &dyn Goal,
    ) -> Option<Result<(Observation, Plan), Failure>> {
        let engine = Engine {
            cloud: &session.cloud,
            memory: &self.recollection.memory,
        };
        let observing = async {
            tokio::select! {
                observed = engine.observe(goal) => Some(observed),
                () = self.view.outdated() => None,
                () = self.context.stop.cancelled() => None,
            }
        };
        let observed = self.object.shelved(Box::pin(observing)).await?;
        Some(observed.map(|observation| {
            let plan = goal.plan(&observation.snapshot);
            self.take_note_of(&plan);
            (observation, plan)
        }))
    }

    fn take_note_of(&mut self, plan: &Plan) {
        self.context
            .metrics
            .set_pending(self.key, plan.writes().count());
        if plan.is_settled() {
            self.context.metrics.succeeded(self.key);
        }
        for notice in plan
            .notices
            .iter()
            .filter(|notice| matches!(notice, Notice::Warning(_)))
        {
            self.warn("PlanWarning", notice.text());
        }
        if self.context.flags.observe_only {
            let writes = plan
                .steps
                .iter()
                .filter(|step| step.change() != Change::Wait);
            writes.for_each(|step| tracing::info!("pending: {}", step.title().escape_debug()));
            plan.problem
                .iter()
                .for_each(|problem| self.warn("Refused", &problem.message));
        }
    }

    /// Runs the engine until it ends, an input changes, or an instance is launched, which must be recorded at once.
    pub async fn converge(
        &mut self,
        session: &Session,
        goal: &dyn Goal,
        first: Observation,
        show: impl Fn(&mut Conditions, &Holdups),
    ) -> (Outcome, Holdups) {
        let (context, regarding, is_machine) = (
            self.context,
            &self.regarding,
            json::text(&self.object.wanted, "kind") == "AWSMachine",
        );
        let (progress, stop) = (Mutex::new(Progress::default()), context.stop.child_token());
        let progress = || progress.lock().unwrap_or_else(PoisonError::into_inner);
        let failed = Mutex::new(Vec::new());
        let on_event = |event: Event| {
            progress().follow(&event);
            match event {
                Event::Finished(step) if step.change() != Change::Wait => {
                    tracing::info!("{}", step.title().escape_debug());
                    context.events.publish(
                        regarding,
                        false,
                        &format!("Successful{}", events::deed(step)),
                        &step.title(),
                    );
                    if is_machine
                        && step.change() == Change::Create
                        && step.subject.handle.kind == Kind::Instance
                    {
                        stop.cancel();
                    }
                }
                Event::Failed(step, failure) => {
                    failed
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .push((format!("Failed{}", events::deed(step)), failure.to_string()));
                }
                _ => {}
            }
        };
        let run = Run {
            stop: stop.clone(),
            until_visible: json::is_deleting(&self.object.wanted),
            keeps_record: true,
            on_event: &on_event,
        };
        let engine = Engine {
            cloud: &session.cloud,
            memory: &self.recollection.memory,
        };
        let (outdated, object, done) = (
            self.view.outdated(),
            &mut self.object,
            tokio_util::sync::CancellationToken::new(),
        );
        let work = async {
            let mut converging = Box::pin(engine.converge(goal, Some(first), &run));
            let outcome = tokio::select! {
                outcome = &mut converging => outcome,
                _ = tokio::time::timeout(LONGEST_RUN, outdated) => {
                    stop.cancel();
                    converging.await
                }
            };
            done.cancel();
            outcome
        };
        let report = async {
            while done
                .run_until_cancelled(tokio::time::sleep(NEWS))
                .await
                .is_some()
            {
                let holdups = progress().holdups();
                if !holdups.is_empty() {
                    show(
                        &mut Conditions {
                            object: &mut object.wanted,
                            now: &progress::now(),
                        },
                        &holdups,
                    );
                    // The next attempt, or the end of the run, makes up for it.
                    let _ = Box::pin(object.save_status()).await;
                }
            }
        };
        let (outcome, ()) = tokio::join!(work, report);

        progress().conclude(
            &outcome.end,
            if is_machine {
                Area::Instance
            } else {
                Area::Vpc
            },
        );
        let holdups = progress().holdups();
        for (reason, message) in failed.into_inner().unwrap_or_else(PoisonError::into_inner) {
            self.warn(&reason, &message);
        }
        self.conclude(&outcome);
        (outcome, holdups)
    }

    fn conclude(&mut self, outcome: &Outcome) {
        self.take_note_of(&outcome.plan);
        let failures = if let End::Failed(failures) = &outcome.end {
            failures.as_slice()
        } else {
            &[]
        };
        self.context.metrics.set_flapping(
            self.key,
            failures
                .iter()
                .filter(|it| matches!(it.cause, Cause::Flapping { .. }))
                .count(),
        );
        if let End::Refused(problem) = &outcome.end {
            self.warn("Refused", &problem.message);
        }
    }
}

impl From<&End> for Next {
    fn from(end: &End) -> Self {
        match end {
            End::Settled => Self::Resync,
            End::Stopped => Self::In(Duration::ZERO),
            End::Refused(_) | End::Failed(_) => Self::Retry,
        }
    }
}
