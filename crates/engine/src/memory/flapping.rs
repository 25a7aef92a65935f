//! Notices a write that keeps succeeding and keeps being needed, and backs off from it.

use std::collections::BTreeMap;
use std::time::Duration;

use slackwater_plan::write::Write;
use tokio::time::Instant;

use super::identity;

/// Twice can be bad luck.
const REPEATS_BEFORE_BACKOFF: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_secs(30 * 60);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8 * 3600);
/// A write that holds this long after its backoff was no flap.
const CALM: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct Repeats {
    /// The fingerprint of the goal that the counts are for.
    goal: u64,
    /// By the [`identity`] of the write.
    counts: BTreeMap<u64, Count>,
}

struct Count {
    times: u32,
    last: Instant,
}

pub(crate) struct Flap {
    /// How often the write was made.
    pub times: u32,
    /// What remains of its backoff.
    pub pause: Duration,
}

impl Repeats {
    pub fn start_run(&mut self, goal: u64) {
        // A user who edits a spec back and forth is not flapping.
        if self.goal != goal {
            self.goal = goal;
            self.counts.clear();
        }
        self.counts.retain(|_, count| !count.has_expired());
    }

    pub fn count(&mut self, write: &Write) {
        if !write.repeat().can_flap() {
            return;
        }
        let identity = identity(write);
        let earlier = match self.counts.get(&identity) {
            Some(count) if !count.has_expired() => count.times,
            _ => 0,
        };
        let count = Count {
            times: earlier + 1,
            last: Instant::now(),
        };
        self.counts.insert(identity, count);
    }

    pub fn flap(&self, write: &Write) -> Option<Flap> {
        let count = self.counts.get(&identity(write))?;
        let pause = count.backoff().saturating_sub(count.last.elapsed());
        if pause.is_zero() {
            return None;
        }
        Some(Flap {
            times: count.times,
            pause,
        })
    }
}

impl Count {
    fn backoff(&self) -> Duration {
        let Some(doublings) = self.times.checked_sub(REPEATS_BEFORE_BACKOFF) else {
            return Duration::ZERO;
        };
        LONGEST_BACKOFF.min(FIRST_BACKOFF.saturating_mul(1 << doublings.min(16)))
    }

    fn has_expired(&self) -> bool {
        self.last.elapsed() > self.backoff() + CALM
    }
}
