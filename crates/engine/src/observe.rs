//! Reads all that a goal needs. Either every read succeeds or there is no snapshot: unknown never passes for absent.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use slackwater_plan::model::{Inventory, Query, Search, Snapshot};
use slackwater_plan::{Area, Goal};
use tokio::time::{Instant, sleep};

use crate::{Cause, Class, Engine, Error, Failure};

const THROTTLED_PATIENCE: Duration = Duration::from_secs(120);
/// Enough for a hiccup, and little enough to report a wrong endpoint within seconds.
const ATTEMPTS: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub snapshot: Snapshot,
    /// AWS's reads showed every write of ours, so a fresh process would see the same.
    pub caught_up: bool,
    /// No write was recent enough for the reads to miss, so what they lack is gone and its record may be dropped.
    pub past_lag: bool,
}

impl Engine<'_> {
    pub async fn observe(&self, goal: &dyn Goal) -> Result<Observation, Failure> {
        self.memory.expire();
        let past_lag = self.memory.is_past_lag();
        let (mut seen, mut asked) = (Inventory::default(), BTreeSet::new());
        let view = loop {
            let view = self.memory.correct(&seen);
            // What we deleted must still be asked for, to learn when it is gone.
            let mut queries = goal.reads(&seen);
            if view != seen {
                queries.extend(goal.reads(&view));
            }
            let denied = self.memory.denied();
            queries.retain(|query| !denied.contains(query.action()) && asked.insert(query.clone()));
            if queries.is_empty() {
                break view;
            }
            for (query, answer) in queries
                .iter()
                .zip(join_all(queries.iter().map(|query| self.read(query))).await)
            {
                match answer {
                    Ok(answer) => seen.merge(answer),
                    Err(error) if error.class == Class::Denied && query.is_optional() => {
                        self.memory.deny(query.action())
                    }
                    Err(error) => return Err(failure(query, error)),
                }
            }
        };
        self.memory.saw(&seen);
        let unseen = view
            .resources()
            .map(|it| it.raw_id())
            .filter(|id| seen.find(id).is_none())
            .cloned()
            .collect();
        let caught_up = readable(view.clone(), &seen) == seen && !self.memory.has_doubts();
        let snapshot = Snapshot {
            inventory: view,
            unseen,
            denied: self.memory.denied(),
        };
        Ok(Observation {
            snapshot,
            caught_up,
            past_lag,
        })
    }

    pub(crate) async fn read(&self, query: &Query) -> Result<Inventory, Error> {
        let (started, mut backoff, mut attempts_left) =
            (Instant::now(), self.memory.backoff(), ATTEMPTS);
        loop {
            match self.cloud.read(query).await {
                Ok(reply) => return Ok(reply.answer(query)),
                Err(error)
                    if error.class == Class::Throttled
                        && started.elapsed() < THROTTLED_PATIENCE => {}
                Err(error) if error.class.needs_a_person() || attempts_left <= 1 => {
                    return Err(error);
                }
                Err(_) => attempts_left -= 1,
            }
            sleep(backoff.next()).await;
        }
    }
}

/// `view` without what no read could ever confirm.
pub(crate) fn readable(mut view: Inventory, seen: &Inventory) -> Inventory {
    view.stored.clear();
    view.attributes
        .retain(|id, _| seen.attributes.contains_key(id));
    view
}

fn failure(query: &Query, error: Error) -> Failure {
    let attempt = match query {
        Query::List(kind, _) | Query::Search(Search { kind, .. }) => {
            format!("list each {}", kind.noun())
        }
        Query::Attributes(handle) => format!("read the attributes of {handle}"),
    };
    Failure {
        area: Area::default(),
        attempt,
        action: query.action(),
        cause: Cause::Aws(error),
    }
}
