//! The outer loop: observe, plan and run, until the plan is empty or only a person can help.

use slackwater_plan::model::Snapshot;
use slackwater_plan::{Goal, Plan, Problem, Step};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::round::{GivenUp, Round};
use crate::{Engine, Failure, Observation};

/// The terms of one call to [`Engine::converge`].
pub struct Run<'a> {
    /// Once cancelled, no call is started. Writes in flight are awaited, so that their outcome is known.
    pub stop: CancellationToken,
    /// Also wait until AWS's reads show every write, as a process must that is about to forget them.
    pub until_visible: bool,
    /// The caller stores the object's record, so stop for it whenever a plan [outruns](Goal::outruns_record) that.
    pub keeps_record: bool,
    pub on_event: &'a (dyn Fn(Event<'_>) + Send + Sync),
}

#[derive(Debug)]
pub enum Event<'a> {
    /// A new plan replaces all that remained of the last.
    Planned(&'a Plan),
    Started(&'a Step),
    Finished(&'a Step),
    /// The step is held up and will be tried again.
    Delayed(&'a Step, &'a str),
    Failed(&'a Step, &'a Failure),
    /// No step can run until this passes.
    Stalled(&'a str),
}

#[derive(Debug)]
pub struct Outcome {
    pub end: End,
    /// The last that was observed, and the plan made from it.
    pub snapshot: Snapshot,
    pub plan: Plan,
    /// See [`Observation::caught_up`].
    pub caught_up: bool,
    /// See [`Observation::past_lag`].
    pub past_lag: bool,
    pub writes: usize,
}

#[derive(Debug, PartialEq)]
pub enum End {
    Settled,
    Refused(Problem),
    /// All that did not depend on these was done.
    Failed(Vec<Failure>),
    Stopped,
}

impl Engine<'_> {
    /// `first` saves reading again what the caller has just read.
    pub async fn converge(
        &self,
        goal: &dyn Goal,
        mut first: Option<Observation>,
        run: &Run<'_>,
    ) -> Outcome {
        self.memory.start_run(goal.fingerprint());
        let mut outcome = Outcome {
            end: End::Stopped,
            snapshot: Snapshot::default(),
            plan: Plan::default(),
            caught_up: false,
            past_lag: false,
            writes: 0,
        };
        let failures = GivenUp::default();
        let (mut backoff, mut problem_since) = (self.memory.backoff(), None);
        outcome.end = loop {
            let observed = match first.take() {
                Some(observation) => Some(Ok(observation)),
                None => run.stop.run_until_cancelled(self.observe(goal)).await,
            };
            let stall = match observed {
                None => break End::Stopped,
                Some(Err(failure)) if failure.needs_a_person() => break End::Failed(vec![failure]),
                Some(Err(failure)) => Some(failure.to_string()),
                Some(Ok(Observation {
                    snapshot,
                    caught_up,
                    past_lag,
                })) => {
                    (outcome.plan, outcome.snapshot) = (goal.plan(&snapshot), snapshot);
                    (outcome.caught_up, outcome.past_lag) = (caught_up, past_lag);
                    let plan = &outcome.plan;
                    (run.on_event)(Event::Planned(plan));
                    problem_since = plan
                        .problem
                        .as_ref()
                        .map(|_| problem_since.unwrap_or_else(Instant::now));
                    let could_be_lag = problem_since
                        .is_some_and(|since| since.elapsed() < self.memory.timing().read_lag);
                    match &plan.problem {
                        Some(problem) if problem.may_be_lag && could_be_lag => {
                            Some(problem.message.clone())
                        }
                        Some(problem) => break End::Refused(problem.clone()),
                        None if plan.is_settled() && (caught_up || !run.until_visible) => {
                            break End::Settled;
                        }
                        None if run.keeps_record && goal.outruns_record(plan) => {
                            break End::Stopped;
                        }
                        None if plan.steps.is_empty() => {
                            Some("AWS's reads have yet to show what was written".into())
                        }
                        None => {
                            let report = Round {
                                engine: *self,
                                goal,
                                snapshot: &outcome.snapshot,
                                run,
                                given_up: &failures,
                                over: run.stop.child_token(),
                            }
                            .run(plan)
                            .await;
                            outcome.writes += report.writes;
                            if !report.failures.is_empty() && !report.cut_short {
                                break End::Failed(report.failures);
                            }
                            if report.writes > 0 {
                                backoff.reset();
                                if !report.cut_short {
                                    continue;
                                }
                            }
                            None
                        }
                    }
                }
            };
            if let Some(reason) = &stall {
                (run.on_event)(Event::Stalled(reason));
            }
            if run
                .stop
                .run_until_cancelled(sleep(backoff.next()))
                .await
                .is_none()
            {
                break End::Stopped;
            }
        };
        outcome
    }
}
