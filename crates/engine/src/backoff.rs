//! Pauses between attempts.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(250);
const LONGEST: Duration = Duration::from_secs(10);

/// Doubles each time, and jitters so that callers which failed together do not retry together.
pub(crate) struct Backoff {
    ceiling: Duration,
    rng: fastrand::Rng,
}

impl Backoff {
    pub fn new(seed: u64) -> Self {
        Self {
            ceiling: FIRST,
            rng: fastrand::Rng::with_seed(seed),
        }
    }

    pub fn next(&mut self) -> Duration {
        let pause = self.ceiling.mul_f64(0.5 + self.rng.f64() / 2.0);
        self.ceiling = LONGEST.min(self.ceiling * 2);
        pause
    }

    pub fn reset(&mut self) {
        self.ceiling = FIRST;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_to_a_limit_and_differ_between_callers() {
        let pauses = |seed| {
            let mut backoff = Backoff::new(seed);
            (0..20).map(|_| backoff.next()).collect::<Vec<_>>()
        };
        let one = pauses(1);
        assert!(one[0] <= FIRST);
        assert!(one[19] >= LONGEST / 2);
        assert!(one.iter().all(|pause| *pause <= LONGEST));
        assert_ne!(one, pauses(2));
    }
}
