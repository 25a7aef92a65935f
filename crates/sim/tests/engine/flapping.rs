//! A write that is repeated because no read can confirm it is not flapping. `faults.rs` has the write that is.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use slackwater_engine::{Cause, Cloud, End, Error, Memory, Timing};
use slackwater_plan::Goal;
use slackwater_plan::machine::{ChunkStore, Delivery, Ignition};
use slackwater_plan::model::{Inventory, Query};
use slackwater_plan::write::{Receipt, Write};
use slackwater_sim::{Account, Habits, run, specs};
use tokio::time::{Instant, sleep};

use crate::support::*;

/// An account in which one action is over its quota.
struct OverQuota<'a> {
    account: &'a Account,
    action: &'static str,
}

#[async_trait]
impl Cloud for OverQuota<'_> {
    async fn read(&self, query: &Query) -> Result<Inventory, Error> {
        self.account.read(query).await
    }

    async fn write(&self, write: &Write, token: Option<&str>) -> Result<Receipt, Error> {
        if write.action() == self.action {
            return Err(Error::aws(
                write.service(),
                "VcpuLimitExceeded",
                "The quota is used up.",
            ));
        }
        self.account.write(write, token).await
    }
}

/// Retries for three hours as the controller does, and then lifts the quota.
async fn assert_quota_stays_the_cause(account: &Account, action: &'static str, goal: &dyn Goal) {
    let cloud = OverQuota { account, action };
    let memory = memory();
    let started = Instant::now();
    let mut pause = Duration::from_secs(1);
    while started.elapsed() < Duration::from_secs(3 * 3600) {
        let End::Failed(failures) = converge(&cloud, &memory, goal).await.end else {
            panic!("it should fail");
        };
        for failure in failures {
            assert!(
                matches!(&failure.cause, Cause::Aws(error) if error.code == "VcpuLimitExceeded"),
                "after {:?}: {failure}",
                started.elapsed()
            );
        }
        sleep(pause).await;
        pause = Duration::from_secs(300).min(pause * 2);
    }
    assert_eq!(converge(account, &memory, goal).await.end, End::Settled);
    assert!(
        account
            .writes()
            .iter()
            .any(|write| write.action() == action)
    );
}

fn bucket_spec() -> serde_json::Value {
    let mut spec = specs::nlb();
    spec["s3Bucket"] = json!({"name": "bucket", "presignedURLDuration": "1h"});
    spec
}

#[test]
fn bootstrap_data_that_waits_for_a_launch_is_not_flapping() {
    let deliveries = [
        chunks(ChunkStore::SecretsManager, "m"),
        chunks(ChunkStore::ParameterStore, "m"),
        Delivery::Object {
            object: "bucket/node/m".into(),
            signed_for: None,
            ignition: Ignition::default(),
        },
    ];
    for delivery in deliveries {
        run(async {
            let account = account_with_cluster(0, bucket_spec()).await;
            let mut machine = machine(&account, "m");
            machine.bootstrap = Some(bootstrap(delivery));
            assert_quota_stays_the_cause(&account, "ec2:RunInstances", &machine).await;
        });
    }
}

#[test]
fn deleting_bootstrap_data_while_another_step_fails_is_not_flapping() {
    run(async {
        let account = account_with_cluster(0, specs::nlb()).await;
        let machine = machine(&account, "m");
        converge(account.as_ref(), &memory(), &machine).await;
        assert_quota_stays_the_cause(&account, "ec2:TerminateInstances", &removal(&machine)).await;
    });
}

#[test]
fn attributes_that_may_not_be_read_are_not_flapping() {
    run(async {
        let account = Account::new(0);
        let denied = [
            "s3:GetBucketPolicy",
            "elasticloadbalancing:DescribeTargetGroupAttributes",
        ];
        account.set_habits(Habits {
            denied: denied.into(),
            ..Habits::default()
        });
        let cluster = cluster_intent(&account, bucket_spec());
        let action = "elasticloadbalancing:CreateListener";
        assert_quota_stays_the_cause(&account, action, &cluster).await;
    });
}

#[test]
fn a_write_that_no_read_can_confirm_is_made_once_even_without_read_lag() {
    run(async {
        let account = account_with_cluster(0, specs::nlb()).await;
        let goal = removal(&machine(&account, "m"));
        let memory = Memory::new(Timing::new(Duration::ZERO), 0);
        let outcome = converge(account.as_ref(), &memory, &goal).await;
        assert_eq!((outcome.end, outcome.writes), (End::Settled, 1));
    });
}
