//! Whole lifecycles: create, edit and destroy, compared with a run that nothing disturbed.

use std::panic::catch_unwind;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;
use slackwater_api::json;
use tokio::time::{sleep, timeout};

use crate::guard::{FOREIGN, all_access};
use crate::meddling::Meddling;
use crate::operator::READ_LAG;
use crate::{Account, Facts, Habits, Operator, assert_same, facts, specs};

/// A cluster and what its owner does to it.
#[derive(Clone, Debug)]
pub struct Story {
    pub seed: u64,
    pub borrows: bool,
    pub records: bool,
    /// If the VPC is borrowed, `network` is filled in.
    pub spec: Value,
    pub edits: Vec<(&'static str, Value)>,
    pub machines: Vec<Value>,
}

/// What undisturbed runs of a story's specs come to.
pub struct Expected {
    access: Vec<std::collections::BTreeSet<String>>,
    end: Facts,
}

impl Story {
    pub fn random(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let (borrows, records) = (rng.u8(..5) == 0, rng.u8(..3) > 0);
        let mut spec = specs::random(rng, borrows.then_some(Value::Null));
        for _ in 0..rng.u8(..3) {
            let (field, value) = specs::random_edit(rng, &spec, records);
            json::set(&mut spec, field, value);
        }
        let edits = (0..rng.u8(..3))
            .map(|_| specs::random_edit(rng, &spec, records))
            .collect();
        let machines = (0..if records {
            rng.u8(..5).saturating_sub(2)
        } else {
            0
        })
            .map(|_| specs::random_machine(rng))
            .collect();
        Self {
            seed,
            borrows,
            records,
            spec,
            edits,
            machines,
        }
    }

    async fn set_stage(&self, edits: usize) -> Operator {
        let mut operator = Operator::new(&Account::new(self.seed), "c", self.spec.clone());
        operator.records = self.records;
        // Polls are most of the work, and the least interesting part.
        operator.timing.poll = Duration::from_secs(40);
        if self.borrows {
            let network = specs::lend_vpc(&operator.account);
            ["vpc", "subnets"].into_iter().for_each(|field| {
                operator.edit(&format!("network.{field}"), network[field].clone())
            });
            sleep(READ_LAG).await;
        }
        self.edits
            .iter()
            .take(edits)
            .for_each(|(field, value)| operator.edit(field, value.clone()));
        for (index, spec) in self.machines.iter().enumerate() {
            operator.add_machine(&format!("m{index}"), index == 0, spec.clone());
        }
        operator
    }

    /// Builds each of the story's specs from nothing.
    pub async fn expected(&self) -> Expected {
        let mut expected = Expected {
            access: Vec::new(),
            end: Facts::new(),
        };
        for edits in 0..=self.edits.len() {
            let mut operator = self.set_stage(edits).await;
            let is_last = edits == self.edits.len();
            operator.machines.retain(|_| is_last);
            operator.settle().await;
            expected.access.push(all_access(&operator.account.truth()));
            if is_last {
                operator.joined = true;
                operator.settle().await;
                expected.end = facts(&operator.account.truth());
            }
        }
        expected
    }

    /// Plays the story under `habits` and checks every promise. With `chaos`, others meddle and edits come mid-run.
    /// Returns the number of writes.
    pub async fn play(&self, expected: &Expected, habits: &Habits, chaos: bool) -> usize {
        let (mut operator, rng) = (self.set_stage(0).await, &mut Rng::with_seed(!self.seed));
        let account = operator.account.clone();
        let at_start = facts(&account.truth());
        account.set_habits(habits.clone());
        account.tamper(|_| {});
        operator.is_meddled_with = chaos;
        let mut kept = Facts::new();
        for (stage, access) in expected.access.iter().enumerate() {
            if let Some((field, value)) = stage.checked_sub(1).and_then(|edit| self.edits.get(edit))
            {
                operator.edit(field, value.clone());
            }
            account.state().guard.allowed = Some(access.clone());
            let patience = Duration::from_secs(if chaos && rng.bool() {
                rng.u64(..400)
            } else {
                u64::from(u32::MAX)
            });
            if timeout(patience, operator.settle()).await.is_err() {
                operator.restart();
            }
            for _ in 0..if chaos { rng.u8(..3) } else { 0 } {
                rng.choice([&Meddling::UNDONE[..], &Meddling::KEPT].concat())
                    .unwrap()
                    .commit(&account, rng);
                kept = facts(&account.truth())
                    .into_iter()
                    .filter(|fact| fact.contains(FOREIGN) && !at_start.contains(fact))
                    .collect();
            }
        }

        // The faults stop, but for those that are planned. Each resync comes once reads have caught up.
        account.set_habits(Habits {
            lag: habits.lag,
            erratic: habits.erratic,
            strike: habits.strike,
            ..Habits::default()
        });
        operator.settle().await;
        operator.joined = true;
        for resync in 0.. {
            sleep(READ_LAG).await;
            let writes = account.writes().len();
            operator.settle().await;
            if account.writes().len() == writes {
                break;
            }
            assert!(
                resync < 4,
                "it keeps writing: {:?}",
                &account.writes()[writes..]
            );
        }
        let mut end = facts(&account.truth());
        kept.retain(|fact| !fact.contains("bastion"));
        assert!(
            kept.iter().all(|fact| end.contains(fact)),
            "something that others added is gone: {kept:?}"
        );
        end.retain(|fact| !fact.contains(FOREIGN) || expected.end.contains(fact));
        assert_same(
            &end,
            &expected.end,
            "the end differs from an undisturbed run's",
        );
        let plan = operator.plan().await;
        assert!(
            plan.is_settled(),
            "a fresh process would still act: {plan:?}"
        );

        account.set_habits(habits.clone());
        operator.destroy().await;
        sleep(READ_LAG).await;
        // Without a record, nothing says who added these to a borrowed subnet.
        let is_ours_to_remove =
            |fact: &String| self.records || !fact.contains("kubernetes.io/role/");
        assert_same(
            &facts(&account.truth())
                .into_iter()
                .filter(is_ours_to_remove)
                .collect(),
            &at_start,
            "destroy left the account changed",
        );
        account.writes().len()
    }
}

pub fn random_habits(seed: u64) -> Habits {
    let rng = &mut Rng::with_seed(seed.rotate_left(32) ^ 1);
    let mut sometimes = |most: f64| if rng.bool() { rng.f64() * most } else { 0.0 };
    let (throttling, lost_replies, server_errors, crashes) = (
        sometimes(0.3),
        sometimes(0.15),
        sometimes(0.03),
        sometimes(0.1),
    );
    Habits {
        lag: Duration::from_secs(rng.choice([0, 2, 2, 10, 10, 30, 60, 240]).unwrap()),
        erratic: rng.bool(),
        throttling,
        lost_replies,
        server_errors,
        crashes,
        nat_failures: (0.2, 1),
        ..Habits::default()
    }
}

/// One random story under random faults.
pub fn play_seed(seed: u64) -> usize {
    let story = Story::random(seed);
    crate::run(async {
        story
            .play(&story.expected().await, &random_habits(seed), true)
            .await
    })
}

/// Plays seeds on all cores. Returns the number of writes, or the seeds that failed.
pub fn play_seeds(seeds: std::ops::Range<u64>) -> Result<u64, Vec<u64>> {
    const MOST_FAILURES: usize = 10;
    let (next, writes, failed) = (
        AtomicU64::new(seeds.start),
        AtomicU64::new(0),
        Mutex::new(Vec::new()),
    );
    let take = || {
        Some(next.fetch_add(1, Ordering::Relaxed))
            .filter(|seed| *seed < seeds.end && failed.lock().unwrap().len() < MOST_FAILURES)
    };
    let work = || {
        while let Some(seed) = take() {
            match catch_unwind(|| play_seed(seed)) {
                Ok(count) => _ = writes.fetch_add(count as u64, Ordering::Relaxed),
                Err(_) => {
                    eprintln!("seed {seed} failed");
                    failed.lock().unwrap().push(seed);
                }
            }
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().map_or(1, usize::from))
            .for_each(|_| _ = scope.spawn(work))
    });
    let failed = failed.into_inner().unwrap();
    if failed.is_empty() {
        Ok(writes.into_inner())
    } else {
        Err(failed)
    }
}
