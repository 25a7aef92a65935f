//! What the engine remembers between passes: recent writes, open questions, denials and repeats. All of it expires.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use slackwater_plan::fingerprint;
use slackwater_plan::model::{Inventory, Key, Kind};
use slackwater_plan::value::RawId;
use slackwater_plan::write::{Receipt, Repeat, Write};
use tokio::time::Instant;

use crate::Timing;
use crate::backoff::Backoff;
use crate::observe::readable;

/// How soon a permission that was granted meanwhile is noticed.
const DENIAL_LIFETIME: Duration = Duration::from_secs(3600);
const LEAST_PATIENCE: Duration = Duration::from_secs(60);
/// Twice can be bad luck.
const REPEATS_BEFORE_REST: u32 = 3;
const FIRST_REST: Duration = Duration::from_secs(30 * 60);
const LONGEST_REST: Duration = Duration::from_secs(8 * 3600);
/// A write that holds this long was no flap.
const CALM: Duration = Duration::from_secs(3600);
/// AWS takes no token for these, so a read that misses one would cost a duplicate.
const UNGUARDED: [Kind; 3] = [Kind::Vpc, Kind::InternetGateway, Kind::Address];

pub struct Memory {
    timing: Timing,
    born: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    rng: fastrand::Rng,
    writes: Vec<Written>,
    doubts: Vec<Doubt>,
    /// When each resource of an unguarded kind was first seen, and while that is recent, how it last looked.
    first_seen: BTreeMap<RawId, Instant>,
    young: Inventory,
    /// What our tokens have made. A token that returns one of these again is spent.
    made: BTreeSet<RawId>,
    mismatched_tokens: BTreeMap<String, Instant>,
    /// When AWS first and last said of a write that its time had not come.
    put_off: BTreeMap<u64, (Instant, Instant)>,
    denied: BTreeMap<String, Instant>,
    goal: u64,
    repeats: BTreeMap<u64, (u32, Instant)>,
}

struct Written {
    at: Instant,
    write: Write,
    receipt: Receipt,
}

/// A write that may have happened.
struct Doubt {
    at: Instant,
    write: Write,
}

impl Memory {
    /// `seed` is for jitter.
    pub fn new(timing: Timing, seed: u64) -> Self {
        let state = Mutex::new(State {
            rng: fastrand::Rng::with_seed(seed),
            ..State::default()
        });
        Self {
            timing,
            born: Instant::now(),
            state,
        }
    }

    pub fn timing(&self) -> Timing {
        self.timing
    }

    /// When reads can be believed again, if that is in the future. A change by others shows no sooner.
    pub fn uncorrected_from(&self) -> Option<Instant> {
        let state = self.state();
        let latest = state
            .writes
            .iter()
            .map(|it| it.at)
            .chain(state.doubts.iter().map(|it| it.at))
            .max()?;
        Some(latest + self.timing.read_lag).filter(|at| *at > Instant::now())
    }

    /// Whether a read that starts now shows every write, those of the process before this one too.
    pub(crate) fn is_past_lag(&self) -> bool {
        self.born.elapsed() >= self.timing.read_lag && self.uncorrected_from().is_none()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn backoff(&self) -> Backoff {
        Backoff::new(self.state().rng.u64(..))
    }

    /// Called as reading starts, since a reply is no fresher than its request.
    pub(crate) fn expire(&self) {
        let state = &mut *self.state();
        state
            .writes
            .retain(|written| written.at.elapsed() < self.timing.read_lag);
        state
            .doubts
            .retain(|doubt| doubt.at.elapsed() < self.timing.read_lag);
        state.denied.retain(|_, at| at.elapsed() < DENIAL_LIFETIME);
        let is_young = |id: &RawId| {
            state
                .first_seen
                .get(id)
                .is_some_and(|at| at.elapsed() < self.timing.read_lag)
        };
        let grown: Vec<_> = state
            .young
            .resources()
            .map(|it| it.raw_id())
            .filter(|id| !is_young(id))
            .cloned()
            .collect();
        grown.iter().for_each(|id| state.young.remove(id));
    }

    /// `seen` as it would be if reads did not lag.
    pub(crate) fn correct(&self, seen: &Inventory) -> Inventory {
        let state = self.state();
        let mut view = state.young.clone();
        view.merge(seen.clone());
        state
            .writes
            .iter()
            .for_each(|written| view.apply(&written.write, &written.receipt));
        view
    }

    /// Takes note of a complete set of reads.
    pub(crate) fn saw(&self, seen: &Inventory) {
        let state = &mut *self.state();
        let is_ours = |id: &RawId| {
            state
                .writes
                .iter()
                .any(|written| written.receipt.id.as_ref() == Some(id))
        };
        let mut newcomers: Vec<_> = seen
            .resources()
            .filter(|it| !state.first_seen.contains_key(it.raw_id()) && !is_ours(it.raw_id()))
            .collect();
        state.doubts.retain(|doubt| match doubt.write.target() {
            (kind, None) => {
                let explains = newcomers
                    .iter()
                    .position(|it| it.kind() == kind && Some(it.tags()) == doubt.write.tags());
                explains.map(|index| newcomers.swap_remove(index)).is_none()
            }
            (_, Some(_)) => {
                let mut after = seen.clone();
                after.apply(&doubt.write, &Receipt::default());
                readable(after, seen) != *seen
            }
        });
        for resource in seen
            .resources()
            .filter(|resource| resource.kind() != Kind::Zone)
        {
            state
                .first_seen
                .entry(resource.raw_id().clone())
                .or_insert_with(Instant::now);
        }
        let recent = state
            .first_seen
            .iter()
            .filter(|(_, at)| at.elapsed() < self.timing.read_lag);
        let recent = recent.map(|(id, _)| Key::Id(id.clone())).collect();
        UNGUARDED
            .into_iter()
            .flat_map(|kind| seen.deal(kind, &[&recent]))
            .for_each(|young| state.young.merge(young));
        let is_kept = |id: &RawId, at: &Instant| {
            at.elapsed() < self.timing.read_lag || seen.find(id).is_some()
        };
        state.first_seen.retain(|id, at| is_kept(id, at));
    }

    pub(crate) fn wrote(&self, write: &Write, receipt: &Receipt) {
        let state = &mut *self.state();
        state.put_off.remove(&identity(write));
        if let Write::Delete(handle) = write {
            state.young.remove(&handle.id);
        }
        match write.repeat() {
            Repeat::Duplicates => {}
            Repeat::Harmless => state.doubts.retain(|doubt| doubt.write != *write),
            Repeat::Token { .. } => {
                state.doubts.retain(|doubt| doubt.write != *write);
                state.made.extend(receipt.id.clone());
            }
        }
        // One cluster rightly allocates several equal addresses.
        if !matches!(write, Write::AllocateAddress { .. }) {
            let (times, last) = state
                .repeats
                .entry(identity(write))
                .or_insert((0, Instant::now()));
            *times = if last.elapsed() > rest(*times) + CALM {
                1
            } else {
                *times + 1
            };
            *last = Instant::now();
        }
        state.writes.push(Written {
            at: Instant::now(),
            write: write.clone(),
            receipt: receipt.clone(),
        });
    }

    pub(crate) fn has_made(&self, id: &RawId) -> bool {
        self.state().made.contains(id)
    }

    pub(crate) fn doubt(&self, write: &Write) {
        let mut state = self.state();
        if write.repeat() != Repeat::Duplicates {
            state.doubts.retain(|doubt| doubt.write != *write);
        }
        state.doubts.push(Doubt {
            at: Instant::now(),
            write: write.clone(),
        });
    }

    pub(crate) fn doubts(&self, write: &Write) -> bool {
        self.state()
            .doubts
            .iter()
            .any(|doubt| doubt.write == *write)
    }

    pub(crate) fn has_doubts(&self) -> bool {
        !self.state().doubts.is_empty()
    }

    /// Notes that AWS knows `token` with other parameters, and says whether what it made would have shown by now.
    pub(crate) fn token_is_stale(&self, token: &str) -> bool {
        self.state()
            .mismatched_tokens
            .entry(token.to_owned())
            .or_insert_with(Instant::now)
            .elapsed()
            >= self.timing.read_lag * 2
    }

    /// Notes that AWS has put `write` off, and says whether it has done so for longer than any lag explains.
    pub(crate) fn is_overdue(&self, write: &Write) -> bool {
        let (mut state, patience) = (self.state(), LEAST_PATIENCE.max(self.timing.read_lag * 2));
        state
            .put_off
            .retain(|_, (_, last)| last.elapsed() < patience);
        let (first, last) = state
            .put_off
            .entry(identity(write))
            .or_insert((Instant::now(), Instant::now()));
        *last = Instant::now();
        first.elapsed() >= patience
    }

    pub(crate) fn deny(&self, permission: &str) {
        self.state()
            .denied
            .insert(permission.to_owned(), Instant::now());
    }

    pub(crate) fn denied(&self) -> BTreeSet<String> {
        self.state().denied.keys().cloned().collect()
    }

    /// A user who edits a spec back and forth is not flapping.
    pub(crate) fn pursue(&self, goal: u64) {
        let mut state = self.state();
        if std::mem::replace(&mut state.goal, goal) != goal {
            state.repeats.clear();
        }
        state
            .repeats
            .retain(|_, (times, last)| last.elapsed() <= rest(*times) + CALM);
    }

    /// If `write` is flapping: how often it was made, and how much longer it rests.
    pub(crate) fn resting(&self, write: &Write) -> Option<(u32, Duration)> {
        let (times, last) = *self.state().repeats.get(&identity(write))?;
        rest(times)
            .checked_sub(last.elapsed())
            .filter(|left| !left.is_zero())
            .map(|left| (times, left))
    }
}

fn rest(times: u32) -> Duration {
    let doublings = times.checked_sub(REPEATS_BEFORE_REST);
    doublings.map_or(Duration::ZERO, |doublings| {
        LONGEST_REST.min(FIRST_REST.saturating_mul(1 << doublings.min(16)))
    })
}

/// Equal for writes with the same purpose, such as each replacement of one NAT gateway.
pub(crate) fn identity(write: &Write) -> u64 {
    match write.repeat() {
        Repeat::Token { seed, .. } => fingerprint(&seed),
        _ => fingerprint(write),
    }
}
