//! What an account holds and has held.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use slackwater_engine::Error;
use slackwater_plan::fingerprint;
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::{Receipt, Reference, Write};
use tokio::time::Instant;

use super::{Habits, Strike};
use crate::guard::Guard;

/// Longer than any lag.
const HISTORY: Duration = Duration::from_secs(300);
pub(super) type Change = Box<dyn FnOnce(&mut State) + Send>;

pub(crate) struct State {
    pub truth: Inventory,
    pub habits: Habits,
    pub rng: fastrand::Rng,
    pub guard: Guard,
    pub writes: Vec<Write>,
    pub calls: usize,
    /// The time of the change that is being made, which may lie in the past.
    now: Instant,
    history: VecDeque<(Instant, Inventory)>,
    pub(super) born: BTreeMap<Handle, Instant>,
    agenda: BTreeMap<(Instant, u64), Change>,
    /// Each with the parameters that it came with.
    pub(super) tokens: BTreeMap<String, (u64, Receipt)>,
    lag_seed: u64,
}

impl State {
    pub(super) fn new(seed: u64) -> Self {
        let (now, truth) = (Instant::now(), given());
        let (habits, guard, writes, calls, born, agenda, tokens) = Default::default();
        let (rng, history) = (
            fastrand::Rng::with_seed(seed),
            [(now, truth.clone())].into(),
        );
        Self {
            truth,
            habits,
            rng,
            guard,
            writes,
            calls,
            now,
            history,
            born,
            agenda,
            tokens,
            lag_seed: seed,
        }
    }

    /// Makes the changes that were due by now.
    pub(super) fn catch_up(&mut self) {
        while let Some(due) = self
            .agenda
            .first_entry()
            .filter(|next| next.key().0 <= Instant::now())
        {
            self.now = due.key().0;
            due.remove()(self);
            self.record();
        }
        self.now = Instant::now();
    }

    pub(super) fn later(
        &mut self,
        seconds: std::ops::Range<u64>,
        change: impl FnOnce(&mut Self) + Send + 'static,
    ) {
        let due = self.now + Duration::from_secs(self.rng.u64(seconds));
        self.agenda
            .insert((due, self.rng.u64(..)), Box::new(change));
    }

    pub(super) fn record(&mut self) {
        if !self.habits.lag.is_zero() {
            self.history.push_back((self.now, self.truth.clone()));
        } else {
            self.history.clear();
        }
        while self
            .history
            .get(1)
            .is_some_and(|(at, _)| *at + HISTORY < self.now)
        {
            self.history.pop_front();
        }
    }

    pub(super) fn chance(&mut self, chance: f64) -> bool {
        chance > 0.0 && self.rng.f64() < chance
    }

    pub(super) fn admit(&mut self, service: Service, action: &str) -> Result<(), Error> {
        self.calls += 1;
        if self.habits.denied.contains(action) {
            Err(Error::aws(service, "UnauthorizedOperation", action))
        } else if self.chance(self.habits.throttling) {
            Err(Error::aws(
                service,
                "RequestLimitExceeded",
                "Request limit exceeded.",
            ))
        } else if self.chance(self.habits.server_errors) {
            Err(Error::aws(
                service,
                "InternalError",
                "An internal error has occurred.",
            ))
        } else {
            Ok(())
        }
    }

    fn lag(&mut self, kind: Kind) -> Duration {
        let steady = (fingerprint(&(self.lag_seed, kind)) % 1000) as f64 / 1000.0;
        self.habits.lag.mul_f64(if self.habits.erratic {
            self.rng.f64()
        } else {
            steady
        })
    }

    pub(super) fn read(&mut self, query: &Query) -> Inventory {
        let lag = self.lag(query.kind());
        let newer = self
            .history
            .partition_point(|(at, _)| *at + lag <= self.now);
        let then = self
            .history
            .get(newer.saturating_sub(1))
            .map_or(&self.truth, |(_, inventory)| inventory);
        let mut answer = then.answer(query);
        if let Query::Search(search) = query {
            let has = |it: &dyn Resource, (name, values): &(String, Vec<String>)| {
                name.strip_prefix("tag:").is_none_or(|key| {
                    it.tags()
                        .get(key)
                        .is_some_and(|value| values.contains(value))
                })
            };
            let misses = answer
                .resources()
                .filter(|it| !search.filters.iter().all(|filter| has(*it, filter)));
            misses
                .map(|it| it.handle())
                .collect::<Vec<_>>()
                .iter()
                .for_each(|id| answer.remove(id));
        }
        answer
    }

    pub(super) fn write(
        &mut self,
        write: &Write,
        token: Option<&str>,
    ) -> (Result<Receipt, Error>, Option<Strike>) {
        if let Err(error) = self
            .admit(write.service(), write.action())
            .and_then(|()| self.stumble_over_new_resources(write))
        {
            return (Err(error), None);
        }
        let before = self.truth.clone();
        let result = self.carry_out(write, token);
        crate::trace(|| {
            format!(
                "{} {:?} → {:?}",
                write.action(),
                referenced(write),
                result.as_ref().map(|it| &it.id)
            )
        });
        if result.is_err() {
            return (result, None);
        }
        self.guard.check(write, &before, &self.truth);
        self.writes.push(write.clone());
        let planned = self
            .habits
            .strike
            .filter(|(number, _)| *number == self.writes.len())
            .map(|(_, strike)| strike);
        let crash = self.chance(self.habits.crashes).then_some(Strike::Crash);
        (
            result,
            planned.or(crash).or(self
                .chance(self.habits.lost_replies)
                .then_some(Strike::LostReply)),
        )
    }

    /// Writes, too, may not know of what was just made.
    fn stumble_over_new_resources(&mut self, write: &Write) -> Result<(), Error> {
        let lag = self.lag(write.target().kind()).min(Duration::from_secs(20));
        let is_new = |id: &Handle| self.born.get(id).is_some_and(|born| *born + lag > self.now);
        if referenced(write).iter().any(is_new) {
            Err(Error::aws(
                write.service(),
                "InvalidID.NotFound",
                "It does not exist",
            ))
        } else {
            Ok(())
        }
    }
}

/// The resources that `write` mentions. All that was pending must have been filled in.
pub(super) fn referenced(write: &Write) -> Vec<Handle> {
    let mut handles = Vec::new();
    for reference in write.clone().references() {
        let pending_on = match reference {
            Reference::Id(kind, id) => {
                handles.push(Handle {
                    kind,
                    id: id.clone(),
                });
                id.pending_on()
            }
            Reference::Range(range) => range.pending_on(),
        };
        assert_eq!(pending_on, None, "{write:?} has a pending reference");
    }
    handles
}

/// What every account starts with.
fn given() -> Inventory {
    let zone = |name: &str, kind| Zone {
        id: Id::new(&format!("us-east-2{name}")),
        tags: Tags::new(),
        kind,
        parent: (kind != ZoneKind::Availability).then(|| "us-east-2a".into()),
        available: true,
    };
    let regular = ["a", "b", "c", "d", "e"].map(|name| zone(name, ZoneKind::Availability));
    let edge = [
        zone("-lcl-1a", ZoneKind::Local),
        zone("-wl1-wlz-1", ZoneKind::Wavelength),
    ];
    let image = |id| Image {
        id: Id::new(id),
        tags: Tags::new(),
        created: id.into(),
        architecture: "x86_64".into(),
        windows: false,
        root_device: "/dev/sda1".into(),
        root_size: Some(8),
    };
    let pool = |id, name: &str| IpamPool {
        id: Id::new(id),
        tags: [("Name".into(), name.into())].into(),
    };
    Inventory {
        zones: regular.into_iter().chain(edge).collect(),
        images: [image("ami-1"), image("ami-2")].into_iter().collect(),
        ipam_pools: [pool("ipam-pool-4", "four"), pool("ipam-pool-6", "six")]
            .into_iter()
            .collect(),
        accounts: [slackwater_plan::model::Account {
            id: Id::new("123456789012"),
            tags: Tags::new(),
        }]
        .into_iter()
        .collect(),
        ..Inventory::default()
    }
}
