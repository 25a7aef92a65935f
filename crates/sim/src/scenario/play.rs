//! Plays a story, and checks every promise.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use slackwater_api::conditions::Verdict;
use slackwater_api::{keys, metadata};
use tokio::time::{sleep, timeout};

use super::Story;
use crate::guard::{FOREIGN, all_access};
use crate::meddling::Meddling;
use crate::operator::{Front, READ_LAG, Reconciled};
use crate::{Facts, Habits, Operator, SaveFaults, assert_same, facts};

/// What undisturbed runs of a story's specs come to.
pub struct Expected {
    /// For the spec as it starts, and after each edit.
    pub access: Vec<BTreeSet<String>>,
    end: Facts,
}

/// What goes wrong while a story is played.
#[derive(Clone, Debug, Default)]
pub struct Troubles {
    pub aws: Habits,
    pub saves: SaveFaults,
    /// Others meddle, and the process is killed at any moment, with the next edit waiting.
    pub chaos: bool,
}

impl Story {
    /// Builds each of the story's specs from nothing.
    pub async fn expected(&self) -> Expected {
        let mut expected = Expected {
            access: Vec::new(),
            end: Facts::new(),
        };
        for edits in 0..=self.edits.len() {
            let mut operator = self.set_up(edits).await;
            let is_last = edits == self.edits.len();
            if is_last {
                self.add_machines(&mut operator);
            }
            operator.settle().await;
            expected.access.push(all_access(&operator.account.truth()));
            if is_last {
                operator.join_nodes();
                operator.settle().await;
                expected.end = facts(&operator.account.truth());
            }
        }
        expected
    }

    /// Returns the number of writes.
    pub async fn play(&self, expected: &Expected, troubles: &Troubles) -> usize {
        let mut operator = self.set_up(0).await;
        self.add_machines(&mut operator);
        operator.is_meddled_with = troubles.chaos;
        let mut play = Play {
            story: self,
            troubles,
            at_start: facts(&operator.account.truth()),
            operator,
            rng: Rng::with_seed(!self.seed),
            added_by_others: Facts::new(),
        };
        play.start_troubles();
        play.operator.account.tamper(|_| {});
        for (stage, access) in expected.access.iter().enumerate() {
            play.stage(stage, access).await;
        }
        play.come_to_rest().await;
        play.check_end(&expected.end).await;
        play.destroy().await;
        play.operator.account.writes().len()
    }
}

struct Play<'a> {
    story: &'a Story,
    troubles: &'a Troubles,
    operator: Operator,
    rng: Rng,
    at_start: Facts,
    added_by_others: Facts,
}

impl Play<'_> {
    fn start_troubles(&self) {
        self.operator.account.set_habits(self.troubles.aws.clone());
        self.operator.set_save_faults(self.troubles.saves);
    }

    /// Stage 0 builds the cluster, and each later one makes an edit.
    async fn stage(&mut self, stage: usize, access: &BTreeSet<String>) {
        let edit = stage.checked_sub(1).map(|index| &self.story.edits[index]);
        if let Some((field, value)) = edit {
            self.operator.edit(field, value.clone());
        }
        self.operator.account.state().guard.allowed = Some(access.clone());
        if stage == 1 && self.story.is_taken_over {
            self.take_over().await;
        }

        if self.troubles.chaos && self.rng.bool() {
            let lifetime = Duration::from_secs(self.rng.u64(..400));
            if timeout(lifetime, settle_if_possible(&mut self.operator))
                .await
                .is_err()
            {
                self.operator.restart();
            }
        } else {
            settle_if_possible(&mut self.operator).await;
        }
        if self.troubles.chaos {
            self.meddle();
        }
    }

    async fn take_over(&mut self) {
        let operator = &mut self.operator;
        if operator.object()["status"]["ready"] != true {
            return;
        }
        operator.update(|object| metadata::remove_annotation(object, keys::APPLIED_TAGS));
        operator.restart();
        let writes = operator.cluster_writes();
        // A first look that finds nothing to change completes the take-over.
        if operator.reconcile_with_retries().await == Reconciled::Held {
            assert_eq!(
                operator.cluster_writes(),
                writes,
                "it wrote before the take-over was approved"
            );
        }
        operator.update(|object| metadata::annotate(object, keys::APPROVE_TAKEOVER, "true".into()));
    }

    fn meddle(&mut self) {
        let account = &self.operator.account;
        for _ in 0..self.rng.u8(..3) {
            let meddling = self
                .rng
                .choice([&Meddling::UNDONE[..], &Meddling::KEPT].concat())
                .unwrap();
            meddling.commit(account, &mut self.rng);
            self.added_by_others = facts(&account.truth());
            self.added_by_others
                .retain(|fact| fact.contains(FOREIGN) && !self.at_start.contains(fact));
        }
    }

    /// The faults stop, but for those that are planned. Each resync comes once reads have caught up.
    async fn come_to_rest(&mut self) {
        let operator = &mut self.operator;
        let Habits {
            lag,
            erratic,
            strike,
            ..
        } = self.troubles.aws;
        operator.account.set_habits(Habits {
            lag,
            erratic,
            strike,
            ..Habits::default()
        });
        operator.set_save_faults(SaveFaults::default());
        operator.settle().await;
        operator.join_nodes();
        for resync in 0.. {
            sleep(READ_LAG).await;
            let before = operator.account.writes().len();
            operator.settle().await;
            let writes = operator.account.writes().split_off(before);
            // No read can show that bootstrap data is gone, and here nothing records it.
            let is_unconfirmable =
                |write| self.story.front == Front::CommandLine && deletes_bootstrap_data(write);
            if writes.iter().all(is_unconfirmable) {
                break;
            }
            assert!(resync < 4, "it keeps writing: {writes:?}");
        }
    }

    async fn check_end(&mut self, expected: &Facts) {
        let mut end = facts(&self.operator.account.truth());
        for fact in &self.added_by_others {
            // What was added to the bastion goes with it.
            assert!(
                end.contains(fact) || fact.contains("bastion"),
                "something that others added is gone: {fact}"
            );
        }
        end.retain(|fact| !fact.contains(FOREIGN) || expected.contains(fact));
        assert_same(&end, expected, "the end differs from an undisturbed run's");
        let plan = self.operator.plan().await;
        assert!(
            plan.is_settled(),
            "a fresh process would still act: {plan:?}"
        );
    }

    async fn destroy(&mut self) {
        self.start_troubles();
        self.operator.destroy().await;
        sleep(READ_LAG).await;
        let mut left = facts(&self.operator.account.truth());
        if self.story.front == Front::CommandLine {
            // Without the output of `apply`, nothing says who added these to a borrowed subnet.
            left.retain(|fact| !fact.contains("kubernetes.io/role/"));
        }
        assert_same(&left, &self.at_start, "destroy left the account changed");
    }
}

/// An Ignition machine cannot settle until an edit has brought the bucket.
async fn settle_if_possible(operator: &mut Operator) {
    let lacks_bucket = operator.object()["spec"]["s3Bucket"].is_null();
    match operator.reconcile_with_retries().await {
        Reconciled::Settled => {}
        Reconciled::Halted(Verdict::Failed("InvalidSpec", message))
            if lacks_bucket && message.contains("s3Bucket") => {}
        other => panic!("the cluster did not settle: {other:?}"),
    }
}

fn deletes_bootstrap_data(write: &slackwater_plan::write::Write) -> bool {
    [
        "secretsmanager:DeleteSecret",
        "ssm:DeleteParameter",
        "s3:DeleteObject",
    ]
    .contains(&write.action())
}
