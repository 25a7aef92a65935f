//! The lifecycle on its own timers, with the product's default timings.
#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use slackwater_api::{conditions, keys, metadata};
use slackwater_engine::{Cloud, Error};
use slackwater_plan::model::{InstanceState, Inventory, Query, Service};
use slackwater_plan::write::{Receipt, Write};
use slackwater_sim::{
    Account, Habits, Operator, READ_LAG, Reconciled, SaveFaults, Strike, facts, run, specs,
};
use tokio::time::{Instant, sleep};

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);

fn plain_machine() -> Value {
    json!({"instanceType": "m6i.large"})
}

fn new_cluster() -> Operator {
    Operator::new(&Account::new(0), "c", specs::nlb())
}

/// A field of the `Ready` condition.
fn ready(object: &Value, field: &str) -> String {
    let condition = conditions::find(object, "Ready");
    condition
        .and_then(|condition| condition[field].as_str())
        .unwrap_or_default()
        .into()
}

/// Returns how long it took.
async fn until(what: &str, holds: impl Fn() -> bool) -> Duration {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < HOUR, "waited in vain until {what}");
        sleep(Duration::from_secs(1)).await;
    }
    started.elapsed()
}

async fn until_ready(operator: &Operator, machine: &str) -> Duration {
    until("the machine is ready", || {
        ready(&operator.machine(machine), "status") == "True"
    })
    .await
}

#[test]
fn a_machine_that_is_deleted_right_after_its_launch_goes_once_ec2_shows_it_terminated() {
    run(async {
        let mut operator = new_cluster();
        operator.add_worker("m", plain_machine());
        let is_terminated = || {
            let world = operator.account.truth();
            world
                .instances
                .iter()
                .all(|instance| instance.state == InstanceState::Terminated)
        };
        let script = async {
            until_ready(&operator, "m").await;
            operator.delete_machine("m");
            until("it is terminated", || {
                assert!(
                    is_terminated() || !operator.machine("m").is_null(),
                    "the finalizer went first"
                );
                is_terminated()
            })
            .await;
            until("it is gone", || operator.machine("m").is_null()).await
        };
        assert!(operator.run_controller(script).await <= Duration::from_secs(5));
    });
}

#[test]
fn a_settled_cluster_is_neither_written_to_nor_saved() {
    run(async {
        let mut operator = new_cluster();
        operator.add_control_plane_machine("m", plain_machine());
        let activity = || (operator.account.writes().len(), operator.saves());
        let script = async {
            until_ready(&operator, "m").await;
            sleep(READ_LAG * 3).await;
            let before = activity();
            let calls = operator.account.calls();
            sleep(HOUR).await;
            assert_eq!(activity(), before);
            assert!(
                operator.account.calls() > calls,
                "nothing was checked for drift"
            );
        };
        operator.run_controller(script).await;
    });
}

struct OverVcpuQuota {
    account: Arc<Account>,
    is_lifted: Arc<AtomicBool>,
}

#[async_trait]
impl Cloud for OverVcpuQuota {
    async fn read(&self, query: &Query) -> Result<Inventory, Error> {
        self.account.read(query).await
    }

    async fn write(&self, write: &Write, token: Option<&str>) -> Result<Receipt, Error> {
        if write.action() == "ec2:RunInstances" && !self.is_lifted.load(Ordering::Relaxed) {
            return Err(Error::aws(
                Service::Ec2,
                "VcpuLimitExceeded",
                "The quota is used up.",
            ));
        }
        self.account.write(write, token).await
    }
}

#[test]
fn a_quota_stays_the_cause_and_the_launch_follows_once_it_is_lifted() {
    run(async {
        let mut operator = new_cluster();
        operator.add_worker("m", plain_machine());
        let is_lifted = Arc::new(AtomicBool::new(false));
        operator.use_cloud(OverVcpuQuota {
            account: operator.account.clone(),
            is_lifted: is_lifted.clone(),
        });
        let names_the_quota =
            || ready(&operator.machine("m"), "message").contains("VcpuLimitExceeded");
        let script = async {
            until("the launch has failed", names_the_quota).await;
            for minute in 0..120 {
                sleep(MINUTE).await;
                assert!(
                    names_the_quota(),
                    "after {minute} min: {}",
                    operator.machine("m")["status"]
                );
            }
            is_lifted.store(true, Ordering::Relaxed);
            until_ready(&operator, "m").await
        };
        assert!(operator.run_controller(script).await < 8 * MINUTE);
    });
}

#[test]
fn an_ignition_machine_wakes_when_the_bucket_is_added() {
    run(async {
        let mut operator = new_cluster();
        operator.add_worker(
            "m",
            json!({"instanceType": "m6i.large", "ignition": {"version": "3.4"}}),
        );
        let script = async {
            until("it waits for the bucket", || {
                ready(&operator.machine("m"), "message").contains("s3Bucket")
            })
            .await;
            sleep(HOUR).await;
            operator.edit(
                "s3Bucket",
                json!({"name": "bucket", "presignedURLDuration": "1h"}),
            );
            until_ready(&operator, "m").await
        };
        assert!(operator.run_controller(script).await < 2 * MINUTE);
    });
}

#[test]
fn machines_wait_while_their_cluster_cannot_be_parsed() {
    run(async {
        let mut operator = new_cluster();
        operator.edit("additionalTags", json!({"team": "a"}));
        operator.add_worker("m", plain_machine());
        let script = async {
            until_ready(&operator, "m").await;
            sleep(READ_LAG * 3).await;
            let writes = operator.account.writes().len();
            operator.edit(
                "controlPlaneLoadBalancer.scheme",
                json!("of a later release"),
            );
            sleep(HOUR).await;
            assert_eq!(operator.account.writes().len(), writes);
            assert_eq!(ready(&operator.object(), "reason"), "InvalidSpec");
            assert!(
                ready(&operator.machine("m"), "message").starts_with("AWSCluster c cannot be read")
            );
            assert_eq!(
                operator.machine("m")["status"]["ready"],
                true,
                "its instance still runs"
            );

            operator.edit("controlPlaneLoadBalancer.scheme", Value::Null);
            assert!(until_ready(&operator, "m").await < MINUTE);
        };
        operator.run_controller(script).await;
    });
}

#[test]
fn no_machine_is_launched_into_a_cluster_that_is_paused_or_being_deleted() {
    for (field, value) in [
        ("spec.paused", json!(true)),
        ("metadata.deletionTimestamp", json!("2026-01-01T00:00:00Z")),
    ] {
        run(async {
            let mut operator = new_cluster();
            operator.settle().await;
            operator
                .update_core_cluster(|cluster| slackwater_api::json::set(cluster, field, value));
            operator.add_worker("m", plain_machine());
            let writes = operator.account.writes().len();
            operator.run_controller(sleep(HOUR)).await;
            assert_eq!(operator.account.writes().len(), writes, "{field}");
        });
    }
}

#[test]
fn no_machine_is_launched_once_the_aws_cluster_is_being_deleted() {
    run(async {
        let mut operator = new_cluster();
        operator.settle().await;
        operator.add_worker("m", plain_machine());
        operator.update(|object| {
            object["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into()
        });
        let writes = operator.account.writes().len();
        operator.run_controller(sleep(HOUR)).await;
        assert_eq!(operator.account.writes().len(), writes);
    });
}

#[test]
fn nothing_is_written_to_aws_while_the_finalizer_cannot_be_saved() {
    run(async {
        let operator = new_cluster();
        operator.set_save_faults(SaveFaults {
            failures: 1.0,
            ..SaveFaults::default()
        });
        let script = async {
            sleep(HOUR).await;
            assert_eq!(operator.account.writes().len(), 0);
            operator.set_save_faults(SaveFaults::default());
            until("the cluster is ready", || {
                conditions::is_ready(&operator.object())
            })
            .await;
        };
        operator.run_controller(script).await;
    });
}

#[test]
fn a_write_back_never_overwrites_an_edit() {
    run(async {
        let mut operator = Operator::new(&Account::new(0), "c", specs::nlb());
        operator.settle().await;
        let script = async {
            // Each edit moves the entry that the last one left to be written back. As the pause grows, some fall between
            // the sending of a patch and its arrival.
            for round in 0..400_u64 {
                operator.update(|object| {
                    let subnets = object["spec"]["network"]["subnets"].as_array_mut().unwrap();
                    subnets.rotate_left(1);
                    subnets[0].as_object_mut().unwrap().remove("routeTableId");
                });
                sleep(Duration::from_millis(round * 5)).await;
                assert_subnets_name_their_own_tables(&operator);
            }
        };
        operator.run_controller(script).await;
    });
}

fn assert_subnets_name_their_own_tables(operator: &Operator) {
    let world = operator.account.truth();
    for subnet in operator.object()["spec"]["network"]["subnets"]
        .as_array()
        .unwrap()
    {
        let id = slackwater_plan::value::Id::new(subnet["resourceID"].as_str().unwrap());
        let table = world.route_table_of(&id).unwrap().id.to_string();
        assert!(
            subnet["routeTableId"].is_null() || subnet["routeTableId"] == table,
            "{subnet}"
        );
    }
}

#[test]
fn a_take_over_is_held_while_machines_carry_on() {
    run(async {
        let mut operator = new_cluster();
        operator.settle().await;
        operator.update(|object| metadata::remove_annotation(object, keys::APPLIED_TAGS));
        operator.edit(
            "controlPlaneLoadBalancer.crossZoneLoadBalancing",
            json!(true),
        );
        operator.add_worker("m", plain_machine());
        let writes = operator.cluster_writes();
        let script = async {
            until_ready(&operator, "m").await;
            sleep(HOUR).await;
            assert_eq!(operator.cluster_writes(), writes);
            assert!(
                operator
                    .warnings()
                    .iter()
                    .any(|(reason, _)| reason == "TakeoverHeld")
            );

            operator
                .update(|object| metadata::annotate(object, keys::APPROVE_TAKEOVER, "true".into()));
            until("the edit is made", || operator.cluster_writes() > writes).await
        };
        assert!(operator.run_controller(script).await < MINUTE);
    });
}

#[test]
fn a_deletion_right_after_a_crash_keeps_its_finalizer_until_reads_would_show_the_last_write() {
    run(async {
        let mut operator = new_cluster();
        let before = facts(&operator.account.truth());
        let lag = Duration::from_secs(280);
        operator.account.set_habits(Habits {
            lag,
            strike: Some((1, Strike::Crash)),
            ..Habits::default()
        });
        operator.account.tamper(|_| {});
        sleep(Duration::from_secs(1)).await;
        assert_eq!(operator.reconcile().await, Reconciled::Crashed);
        operator.destroy().await;
        assert_eq!(facts(&operator.account.truth()), before);
    });
}
