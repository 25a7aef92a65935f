//! The timings that all engines of a process share.

use std::time::Duration;

use tokio::time::Instant;

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// How long AWS's reads may trail its writes.
    pub read_lag: Duration,
    /// How often something that is pending is looked at.
    pub poll: Duration,
    epoch: Instant,
}

impl Timing {
    pub fn new(read_lag: Duration) -> Self {
        Self {
            read_lag,
            poll: Duration::from_secs(2),
            epoch: Instant::now(),
        }
    }

    /// The time until the next multiple of `beat`. All who sleep until then wake together, and so can share one read.
    pub fn until_next_beat(&self, beat: Duration) -> Duration {
        let into_beat = self
            .epoch
            .elapsed()
            .as_nanos()
            .checked_rem(beat.as_nanos())
            .unwrap_or_default();
        beat.saturating_sub(Duration::from_nanos_u128(into_beat))
    }
}
