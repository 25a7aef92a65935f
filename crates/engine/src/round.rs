//! Runs one plan as a graph: each step starts as soon as the steps it names are done.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use slackwater_plan::model::Snapshot;
use slackwater_plan::value::{RawId, StepId};
use slackwater_plan::write::{Receipt, Reference, Write};
use slackwater_plan::{Goal, Operation, Plan, Step};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::memory::identity;
use crate::stop::until_cancelled;
use crate::{Engine, Event, Failure, Run};

/// After one step has found the plan outdated, the others get this long before it is made again.
const GRACE: Duration = Duration::from_secs(1);

pub(crate) struct Round<'a> {
    pub engine: Engine<'a>,
    pub goal: &'a dyn Goal,
    pub snapshot: &'a Snapshot,
    pub run: &'a Run<'a>,
    pub given_up: &'a GivenUp,
    /// Cancelled when the run stops or the plan is outdated. No step starts, waits or retries after that.
    pub over: CancellationToken,
}

/// Why a step did not finish.
pub(crate) enum Setback {
    Replan,
    Failed(Failure),
}

#[derive(Default)]
pub(crate) struct Report {
    pub writes: usize,
    pub failures: Vec<Failure>,
    /// Some step was neither done nor held back by a failure.
    pub cut_short: bool,
}

/// Writes that need a person, which later rounds of the run do not try again.
#[derive(Default)]
pub(crate) struct GivenUp(Mutex<BTreeMap<u64, Failure>>);

impl GivenUp {
    pub fn get(&self, write: &Write) -> Option<Failure> {
        self.failures().get(&identity(write)).cloned()
    }

    pub fn insert(&self, write: &Write, failure: Failure) {
        self.failures().insert(identity(write), failure);
    }

    fn failures(&self) -> MutexGuard<'_, BTreeMap<u64, Failure>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Round<'_> {
    pub async fn run(&self, plan: &Plan, held: &BTreeSet<StepId>) -> Report {
        let mut report = Report::default();
        let mut receipts = BTreeMap::new();
        let mut waiting: Vec<_> = plan
            .steps
            .iter()
            .filter(|step| !held.contains(&step.id))
            .collect();
        let mut running = FuturesUnordered::new();
        let mut grace_ends = None;
        loop {
            let is_ready = |step: &mut &Step| step.after.iter().all(|id| receipts.contains_key(id));
            for step in waiting.extract_if(.., is_ready) {
                let operation = resolve(step, &receipts);
                running.push(async move { (step, self.perform(step, operation).await) });
            }
            let finished = tokio::select! {
                biased;
                () = sleep_until_some(grace_ends), if !self.over.is_cancelled() => {
                    self.over.cancel();
                    continue;
                }
                finished = running.next() => finished,
            };
            let Some((step, result)) = finished else {
                return report;
            };
            match result {
                Ok(receipt) => {
                    if let Operation::Write(_) = step.operation {
                        report.writes += 1;
                    }
                    receipts.insert(step.id, receipt);
                    (self.run.on_event)(Event::Finished(step));
                }
                Err(Setback::Replan) => {
                    report.cut_short = true;
                    grace_ends.get_or_insert_with(|| Instant::now() + GRACE);
                }
                Err(Setback::Failed(failure)) => {
                    (self.run.on_event)(Event::Failed(step, &failure));
                    if !report.failures.contains(&failure) {
                        report.failures.push(failure);
                    }
                }
            }
        }
    }

    async fn perform(&self, step: &Step, operation: Option<Operation>) -> Result<Receipt, Setback> {
        let Some(operation) = operation else {
            return Err(Setback::Replan);
        };
        if self.over.is_cancelled() {
            return Err(Setback::Replan);
        }
        (self.run.on_event)(Event::Started(step));
        match &operation {
            Operation::Write(write) => self.write(step, write).await,
            Operation::Await(milestone) => self.unless_over(self.wait(step, milestone)).await?,
        }
    }

    pub async fn unless_over<T>(&self, work: impl Future<Output = T>) -> Result<T, Setback> {
        until_cancelled(&self.over, work)
            .await
            .ok_or(Setback::Replan)
    }

    pub fn report_delay(&self, step: &Step, reason: &str) {
        (self.run.on_event)(Event::Delayed(step, reason));
    }
}

/// Without a deadline, it never ends.
async fn sleep_until_some(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

/// Fills in the IDs and ranges that earlier steps obtained. Yields nothing if AWS's reply lacked one.
fn resolve(step: &Step, receipts: &BTreeMap<StepId, Receipt>) -> Option<Operation> {
    let mut operation = step.operation.clone();
    for reference in operation.references() {
        match reference {
            Reference::Id(_, id) | Reference::Value(id) => {
                if let RawId::Pending(creator) = id {
                    *id = receipts.get(creator)?.id.clone()?;
                }
            }
            Reference::Range(range) => {
                if let Some(creator) = range.pending_on() {
                    *range = range.within(receipts.get(&creator)?.range?)?;
                }
            }
        }
    }
    Some(operation)
}
