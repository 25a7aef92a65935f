//! Runs one plan as a graph: each step starts as soon as the steps it names are done.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use slackwater_plan::model::Snapshot;
use slackwater_plan::value::{RawId, StepId};
use slackwater_plan::write::{Receipt, Reference};
use slackwater_plan::{Goal, Operation, Plan, Step};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::{Engine, Event, Failure, Run};

/// After one step has found the plan outdated, the others get this long before it is made again.
const GRACE: Duration = Duration::from_secs(1);

pub(crate) struct Round<'a> {
    pub engine: Engine<'a>,
    pub goal: &'a dyn Goal,
    pub snapshot: &'a Snapshot,
    pub run: &'a Run<'a>,
    /// Writes that need a person, which later rounds of the run do not try again.
    pub hopeless: &'a Mutex<BTreeMap<u64, Failure>>,
    pub over: CancellationToken,
}

pub(crate) enum Setback {
    LookAgain,
    Failed(Failure),
}

#[derive(Default)]
pub(crate) struct Report {
    pub writes: usize,
    pub failures: Vec<Failure>,
    /// Some step was neither done nor held back by a failure.
    pub cut_short: bool,
}

impl<'a> Round<'a> {
    pub fn new(
        engine: Engine<'a>,
        goal: &'a dyn Goal,
        snapshot: &'a Snapshot,
        run: &'a Run<'a>,
        hopeless: &'a Mutex<BTreeMap<u64, Failure>>,
    ) -> Self {
        Self {
            engine,
            goal,
            snapshot,
            run,
            hopeless,
            over: run.stop.child_token(),
        }
    }

    pub async fn run(&self, plan: &Plan) -> Report {
        let (mut report, mut receipts) = (Report::default(), BTreeMap::new());
        let mut waiting: Vec<_> = plan.steps.iter().collect();
        let mut running = FuturesUnordered::new();
        let mut ends_at = None;
        loop {
            for step in waiting.extract_if(.., |step| {
                step.after.iter().all(|id| receipts.contains_key(id))
            }) {
                let operation = resolve(step, &receipts);
                running.push(async move { (step, self.perform(step, operation).await) });
            }
            let finished = tokio::select! {
                biased;
                () = sleep_until(ends_at.unwrap_or_else(Instant::now)), if ends_at.is_some() && !self.over.is_cancelled() => {
                    self.over.cancel();
                    continue;
                }
                finished = running.next() => finished,
            };
            match finished {
                None => return report,
                Some((step, Ok(receipt))) => {
                    report.writes += usize::from(matches!(step.operation, Operation::Write(_)));
                    receipts.insert(step.id, receipt);
                    (self.run.on_event)(Event::Finished(step));
                }
                Some((_, Err(Setback::LookAgain))) => {
                    report.cut_short = true;
                    ends_at.get_or_insert_with(|| Instant::now() + GRACE);
                }
                Some((step, Err(Setback::Failed(failure)))) => {
                    (self.run.on_event)(Event::Failed(step, &failure));
                    if !report.failures.contains(&failure) {
                        report.failures.push(failure);
                    }
                }
            }
        }
    }
}

/// Fills in the IDs and ranges that earlier steps obtained. Yields nothing if AWS's reply lacked one.
fn resolve(step: &Step, receipts: &BTreeMap<StepId, Receipt>) -> Option<Operation> {
    let mut operation = step.operation.clone();
    for reference in operation.references() {
        match reference {
            Reference::Id(id) => {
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
