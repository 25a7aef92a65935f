//! Stories and troubles in which everything follows from one seed.
//!
//! A change to this file, or to the order of calls in the product, gives a seed another meaning. So a seed that has found
//! a fault is kept as a story that is written out, in `tests/regressions.rs`.

use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};
use slackwater_api::json;

use super::{Story, Troubles};
use crate::operator::Front;
use crate::{Habits, SaveFaults, specs};

const MOST_FAILURES: usize = 10;

impl Story {
    pub fn random(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let borrows = rng.u8(..5) == 0;
        let front = if rng.u8(..3) == 0 {
            Front::CommandLine
        } else {
            Front::Controller
        };
        let keeps_record = front == Front::Controller;
        let mut spec = specs::random(rng, borrows.then_some(Value::Null));
        for _ in 0..rng.u8(..3) {
            let (field, value) = specs::random_edit(rng, &spec, keeps_record);
            json::set(&mut spec, field, value);
        }
        let edits = (0..rng.u8(..3))
            .map(|_| specs::random_edit(rng, &spec, keeps_record))
            .collect();
        let machines = (0..rng.u8(..5).saturating_sub(2))
            .map(|_| specs::random_machine(rng))
            .collect();
        // Without its record, a cluster could not take back the tags that it has set.
        let has_tags_to_remove = borrows || !spec["additionalTags"].is_null();
        let is_taken_over = keeps_record && !has_tags_to_remove && rng.u8(..3) == 0;

        let mut story = Self {
            seed,
            front,
            borrows,
            spec,
            edits,
            machines,
            is_taken_over,
        };
        if rng.u8(..6) == 0 {
            story.add_ignition_machine(rng);
        }
        story
    }

    fn add_ignition_machine(&mut self, rng: &mut Rng) {
        self.machines
            .push(json!({"instanceType": "m6i.large", "ignition": {"version": "3.4"}}));
        let bucket = json!({"name": "bucket", "presignedURLDuration": "1h"});
        // The command line refuses a machine that lacks the bucket. Under the controller it waits for it.
        if self.front == Front::Controller && rng.bool() {
            self.edits.push(("s3Bucket", bucket));
        } else {
            self.spec["s3Bucket"] = bucket;
        }
    }
}

impl Troubles {
    pub fn random(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed.rotate_left(32) ^ 1);
        let aws = Habits {
            throttling: sometimes(rng, 0.3),
            lost_replies: sometimes(rng, 0.15),
            server_errors: sometimes(rng, 0.03),
            crashes: sometimes(rng, 0.1),
            lag: Duration::from_secs(rng.choice([0, 2, 2, 10, 10, 30, 60, 240]).unwrap()),
            erratic: rng.bool(),
            nat_failures: (0.2, 1),
            ..Habits::default()
        };
        let saves = SaveFaults {
            failures: sometimes(rng, 0.2),
            lost_replies: sometimes(rng, 0.1),
            conflicts: sometimes(rng, 0.2),
        };
        let aws = Habits {
            propagation: Duration::from_secs(rng.choice([0, 0, 5, 60]).unwrap()),
            failing_launches: rng.choice([0, 0, 0, 3]).unwrap(),
            without_wavelength: rng.bool(),
            ..aws
        };
        Self {
            aws,
            saves,
            chaos: true,
        }
    }
}

/// A chance of up to `most`, or as often none.
fn sometimes(rng: &mut Rng, most: f64) -> f64 {
    if rng.bool() { rng.f64() * most } else { 0.0 }
}

/// Returns the number of writes.
pub fn play_seed(seed: u64) -> usize {
    let story = Story::random(seed);
    crate::run(async {
        story
            .play(&story.expected().await, &Troubles::random(seed))
            .await
    })
}

/// Plays seeds on all cores. Returns the number of writes, or the seeds that failed.
pub fn play_seeds(seeds: Range<u64>) -> Result<u64, Vec<u64>> {
    let next = AtomicU64::new(seeds.start);
    let writes = AtomicU64::new(0);
    let failed = Mutex::new(Vec::new());
    let work = || {
        while failed.lock().unwrap().len() < MOST_FAILURES {
            let seed = next.fetch_add(1, Ordering::Relaxed);
            if seed >= seeds.end {
                return;
            }
            if let Ok(count) = catch_unwind(|| play_seed(seed)) {
                writes.fetch_add(count as u64, Ordering::Relaxed);
            } else {
                eprintln!("seed {seed} failed");
                failed.lock().unwrap().push(seed);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let failed = failed.into_inner().unwrap();
    if failed.is_empty() {
        Ok(writes.into_inner())
    } else {
        Err(failed)
    }
}
