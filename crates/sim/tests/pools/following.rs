//! How the objects follow what the group does by itself, and what that costs.

use std::collections::BTreeSet;

use serde_json::json;
use slackwater_api::{Gates, keys, metadata};
use slackwater_lifecycle::Edit;
use slackwater_plan::value::Id;
use slackwater_plan::write::{Ec2Deletion, GroupSettings, ScalingWrite};
use slackwater_sim::{Operator, run};
use tokio::time::sleep;

use crate::support::*;

fn set_capacity(operator: &Operator, desired: i32) {
    let settings = Box::new(GroupSettings {
        desired: Some(desired),
        ..GroupSettings::default()
    });
    operator
        .account
        .meddle(ScalingWrite::Update {
            group: Id::new(POOL),
            settings,
        })
        .unwrap();
}

#[test]
fn the_list_follows_a_swap_within_a_minute() {
    run(async {
        let operator = built(&[]).await;
        let before = listed(&operator);
        let script = async {
            sleep(7 * MINUTE).await;
            operator
                .account
                .meddle(Ec2Deletion::Instance(Id::new(&before[1])))
                .unwrap();
            while operator.nodes().len() < 3 {
                sleep(MINUTE / 60).await;
            }
            sleep(MINUTE).await;
        };
        operator.run_controller(script).await;
        let after = listed(&operator);
        assert_eq!(after[..2], [before[0].clone(), before[2].clone()]);
        assert_eq!(BTreeSet::from_iter(after), operator.node_ids());
    });
}

#[test]
fn a_group_that_is_no_longer_provably_ours_loses_no_entry() {
    run(async {
        let mut operator = built(&[]).await;
        let before = listed(&operator);
        operator.account.tamper(|world| {
            world
                .scaling_groups
                .update_where(|_| true, |group| group.tags.clear())
        });
        operator.run_for(30 * MINUTE, |_| {}).await;
        assert_eq!(listed(&operator), before);
    });
}

#[test]
fn a_detached_instance_leaves_the_list_only_after_the_read_lag_and_keeps_its_machine() {
    run(async {
        let operator = with_pool_machines().await;
        operator.take_edits();
        let detached = group(&operator).members[0].instance.to_string();
        operator.account.tamper(|world| {
            world
                .scaling_groups
                .update_where(|_| true, |group| drop(group.members.remove(0)))
        });
        let script = async {
            sleep(4 * MINUTE).await;
            assert!(listed(&operator).contains(&detached));
            sleep(2 * MINUTE).await;
        };
        operator.run_controller(script).await;
        assert!(!listed(&operator).contains(&detached));
        assert!(
            operator
                .take_edits()
                .iter()
                .all(|edit| matches!(edit, Edit::Create(..)))
        );
    });
}

#[test]
fn an_autoscalers_capacity_is_copied_back_and_never_overwritten() {
    run(async {
        let mut operator = built(&[]).await;
        operator.update_machine_pool(POOL, |pool| pool["spec"]["replicas"] = 4.into());
        operator.reconcile().await;
        // Our own write of 4 is still remembered.
        operator.update_machine_pool(POOL, |pool| {
            metadata::annotate(pool, keys::REPLICAS_MANAGED_BY, String::new())
        });
        set_capacity(&operator, 7);
        operator.edit_pool(POOL, "maxSize", json!(20));
        operator.edit_pool(POOL, TYPE, json!("m7i.large"));
        rest(&mut operator).await;
        assert_eq!((group(&operator).desired, group(&operator).max), (7, 20));
        let edits = operator.take_edits();
        assert!(
            !edits.is_empty() && edits.iter().all(|edit| matches!(edit, Edit::Scale(_, 7))),
            "{edits:?}"
        );
    });
}

#[test]
fn without_an_autoscaler_the_replicas_win() {
    run(async {
        let mut operator = built(&[]).await;
        set_capacity(&operator, 7);
        assert_eq!(rest(&mut operator).await, [UPDATE]);
        assert_eq!(group(&operator).desired, 3);
    });
}

async fn with_pool_machines() -> Operator {
    let mut operator = unbuilt(1, cluster_spec(), &[]);
    operator.gates = Gates::with(&["MachinePoolMachines=true".parse().unwrap()]);
    rest(&mut operator).await;
    operator
}

#[test]
fn on_scale_in_a_node_runs_until_its_machine_is_drained() {
    run(async {
        let mut operator = with_pool_machines().await;
        assert_eq!(operator.take_edits().len(), 3);
        assert_eq!(
            operator.pool(POOL)["status"]["infrastructureMachineKind"],
            "AWSMachine"
        );
        operator.update_pool(POOL, |pool| {
            metadata::annotate(pool, keys::DRAIN_TIMEOUT, "1h".into())
        });
        assert_eq!(rest(&mut operator).await, ["autoscaling:PutLifecycleHook"]);

        operator.update_machine_pool(POOL, |pool| pool["spec"]["replicas"] = 2.into());
        let script = async {
            sleep(10 * MINUTE).await;
            let edits = operator.take_edits();
            let [Edit::Delete(machine)] = edits.as_slice() else {
                panic!("{edits:?}")
            };
            let instance = machine.name.replace("workers-", "i-");
            assert!(
                operator.node_ids().contains(&instance) && listed(&operator).contains(&instance)
            );
            // As the deletion of its AWSMachine does, once Cluster API has drained the node.
            operator
                .account
                .meddle(Ec2Deletion::Instance(Id::new(&instance)))
                .unwrap();
            sleep(3 * MINUTE).await;
        };
        operator.run_controller(script).await;
        assert_eq!(
            (group(&operator).members.len(), listed(&operator).len()),
            (2, 2)
        );
        assert_eq!(count(&operator, "autoscaling:CompleteLifecycleAction"), 1);
    });
}

#[test]
fn pool_machines_go_with_their_pool_though_its_machine_pool_stays() {
    run(async {
        let mut operator = with_pool_machines().await;
        operator.take_edits();
        operator.account.expect_teardown();
        operator.delete_pool(POOL);
        operator.run_for(10 * MINUTE, |_| {}).await;
        let edits = operator.take_edits();
        assert!(
            matches!(
                edits.as_slice(),
                [Edit::Delete(_), Edit::Delete(_), Edit::Delete(_)]
            ),
            "{edits:?}"
        );
    });
}
