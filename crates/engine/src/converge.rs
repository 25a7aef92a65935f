//! The outer loop: observe, plan and run, until the plan is empty or only a person can help.

use std::collections::BTreeSet;

use slackwater_plan::model::Snapshot;
use slackwater_plan::value::StepId;
use slackwater_plan::{Change, Goal, Plan, Problem, Step};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::backoff::Backoff;
use crate::round::{GivenUp, Round};
use crate::stop::until_cancelled;
use crate::{Engine, Failure, Observation};

const READS_TRAIL: &str = "AWS's reads have yet to show what was written";

/// The terms of one call to [`Engine::converge`].
pub struct Run<'a> {
    /// Once cancelled, no call is started, not even one that queues for a rate limit. Writes that were sent are
    /// awaited, so that their outcome is known.
    pub stop: CancellationToken,
    /// Also wait until AWS's reads show every write, as a process must that is about to forget them.
    pub until_visible: bool,
    /// The caller stores the object's record, so stop for it whenever a plan [outruns](Goal::outruns_record) that.
    pub keeps_record: bool,
    /// Asked before each plan runs, with the snapshot that it was made from, for the steps that lack approval. Neither
    /// they nor those that wait for them run.
    pub unapproved: &'a Judge<'a>,
    pub on_event: &'a (dyn Fn(Event<'_>) + Send + Sync),
}

pub type Judge<'a> = dyn Fn(&Plan, &Snapshot) -> BTreeSet<StepId> + Send + Sync + 'a;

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
    /// All that did not depend on [unapproved](Run::unapproved) steps was done.
    Unapproved,
    Stopped,
}

impl End {
    /// Nothing is left to do until someone acts.
    pub fn is_at_rest(&self) -> bool {
        matches!(self, Self::Settled | Self::Unapproved)
    }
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
        let mut convergence = Convergence::new(*self, goal, run);
        loop {
            match convergence.advance(first.take()).await {
                Next::End(end) => return convergence.finish(end),
                Next::Replan => {}
                Next::ReplanAfterBackoff => convergence.back_off().await,
            }
        }
    }
}

/// What follows one turn of the loop.
enum Next {
    End(End),
    Replan,
    ReplanAfterBackoff,
}

/// The state of one call to [`Engine::converge`].
struct Convergence<'a> {
    engine: Engine<'a>,
    goal: &'a dyn Goal,
    run: &'a Run<'a>,
    /// The latest observation, and the plan made from it.
    observation: Observation,
    plan: Plan,
    writes: usize,
    given_up: GivenUp,
    backoff: Backoff,
    /// Since when every plan has had a problem.
    problem_since: Option<Instant>,
    /// The last plan with held steps had no other write.
    has_only_waited: bool,
}

impl<'a> Convergence<'a> {
    fn new(engine: Engine<'a>, goal: &'a dyn Goal, run: &'a Run<'a>) -> Self {
        Self {
            engine,
            goal,
            run,
            observation: Observation::default(),
            plan: Plan::default(),
            writes: 0,
            given_up: GivenUp::default(),
            backoff: engine.memory.backoff(),
            problem_since: None,
            has_only_waited: false,
        }
    }

    /// One turn: observe unless `given` an observation, plan, and act on the plan.
    async fn advance(&mut self, given: Option<Observation>) -> Next {
        self.observation = match given {
            Some(observation) => observation,
            None => match self.observe().await {
                Ok(observation) => observation,
                Err(next) => return next,
            },
        };
        self.plan = self.goal.plan(&self.observation.snapshot);
        (self.run.on_event)(Event::Planned(&self.plan));

        if let Some(problem) = self.plan.problem.clone() {
            return self.refuse_unless_lag(problem);
        }
        self.problem_since = None;

        let run = self.run;
        let waits_for_reads = run.until_visible && !self.observation.caught_up;
        if self.plan.is_settled() && !waits_for_reads {
            return Next::End(End::Settled);
        }
        if run.keeps_record && self.goal.outruns_record(&self.plan) {
            return Next::End(End::Stopped);
        }
        if self.plan.steps.is_empty() {
            return self.stall(READS_TRAIL);
        }
        let held = (run.unapproved)(&self.plan, &self.observation.snapshot);
        let held = self.plan.with_dependents(held);
        if !held.is_empty() && !self.can_go_on_without(&held) {
            // A read that lags can make a step look needed, and nobody should be asked about that.
            if waits_for_reads {
                return self.stall(READS_TRAIL);
            }
            return Next::End(End::Unapproved);
        }
        self.execute(&held).await
    }

    /// Waits alone get one turn, since a wait that only leads to a held step is in every plan.
    fn can_go_on_without(&mut self, held: &BTreeSet<StepId>) -> bool {
        let free: Vec<_> = self
            .plan
            .steps
            .iter()
            .filter(|step| !held.contains(&step.id))
            .collect();
        let has_writes = free.iter().any(|step| step.change() != Change::Wait);
        let has_only_waited = std::mem::replace(&mut self.has_only_waited, !has_writes);
        has_writes || !free.is_empty() && !has_only_waited
    }

    /// Fails with what to do in place of planning.
    async fn observe(&self) -> Result<Observation, Next> {
        let observing = self.engine.observe(self.goal);
        let Some(observed) = until_cancelled(&self.run.stop, observing).await else {
            return Err(Next::End(End::Stopped));
        };
        observed.map_err(|failure| {
            if failure.needs_a_person() {
                Next::End(End::Failed(vec![failure]))
            } else {
                self.stall(&failure.to_string())
            }
        })
    }

    /// A problem that a lagging read could cause counts only once it has outlasted the read lag.
    fn refuse_unless_lag(&mut self, problem: Problem) -> Next {
        let since = self.problem_since.get_or_insert_with(Instant::now);
        if problem.may_be_lag && since.elapsed() < self.engine.memory.timing().read_lag {
            return self.stall(&problem.message);
        }
        Next::End(End::Refused(problem))
    }

    async fn execute(&mut self, held: &BTreeSet<StepId>) -> Next {
        let round = Round {
            engine: self.engine,
            goal: self.goal,
            snapshot: &self.observation.snapshot,
            run: self.run,
            given_up: &self.given_up,
            over: self.run.stop.child_token(),
        };
        let report = round.run(&self.plan, held).await;
        self.writes += report.writes;
        if report.writes > 0 {
            self.backoff.reset();
        }
        if report.cut_short {
            self.has_only_waited = false;
            // Steps that no failure holds back remain to be done.
            Next::ReplanAfterBackoff
        } else if !report.failures.is_empty() {
            Next::End(End::Failed(report.failures))
        } else if report.writes == 0 {
            Next::ReplanAfterBackoff
        } else {
            Next::Replan
        }
    }

    fn stall(&self, reason: &str) -> Next {
        (self.run.on_event)(Event::Stalled(reason));
        Next::ReplanAfterBackoff
    }

    /// A stop cuts this short, and the next turn then ends the run.
    async fn back_off(&mut self) {
        until_cancelled(&self.run.stop, sleep(self.backoff.next())).await;
    }

    fn finish(self, end: End) -> Outcome {
        Outcome {
            end,
            snapshot: self.observation.snapshot,
            plan: self.plan,
            caught_up: self.observation.caught_up,
            past_lag: self.observation.past_lag,
            writes: self.writes,
        }
    }
}
