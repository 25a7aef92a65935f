//! Machines, in the cases that a plain lifecycle does not reach.

use std::time::Duration;

use serde_json::{Value, json};
use slackwater_api::keys;
use slackwater_plan::model::{AttachedInterface, Resource};
use slackwater_plan::value::Id;
use slackwater_plan::write::{Deletable, Ec2Write};
use slackwater_sim::{Habits, Operator, Reconciled, facts, run, specs};
use tokio::time::sleep;

use crate::{base, resync, settled};

async fn with_machine(spec: Value) -> Operator {
    let mut operator = settled(specs::nlb()).await;
    operator.add_control_plane_machine("m", spec);
    operator.settle().await;
    operator
}

#[test]
fn an_instance_that_has_gone_is_never_launched_again() {
    run(async {
        let mut operator = settled(specs::nlb()).await;
        operator.add_control_plane_machine("m", json!({"instanceType": "m6i.large"}));
        operator.settle().await;
        assert_eq!(resync(&mut operator).await, "", "a machine is tagged once");
        let instance = operator
            .account
            .truth()
            .instances
            .iter()
            .next()
            .unwrap()
            .deletion();
        operator.account.meddle(instance).unwrap();
        assert_eq!(resync(&mut operator).await, "DeleteSecret");
        assert_eq!(
            operator.machine("m")["status"]["failureReason"],
            "UpdateError"
        );
        sleep(Duration::from_secs(4000)).await;
        assert!(
            matches!(operator.reconcile().await, Reconciled::Refused(problem) if problem.message.contains("never launched twice"))
        );
    });
}

#[test]
fn a_control_plane_machine_drains_for_a_bounded_time_before_it_terminates() {
    run(async {
        let mut operator = settled(base()).await;
        operator.add_control_plane_machine("m", json!({"instanceType": "m6i.large"}));
        operator.settle().await;
        assert_eq!(operator.account.truth().targets.iter().count(), 2);
        let account = operator.account.clone();
        let is_ending = || {
            account
                .truth()
                .instances
                .iter()
                .all(|instance| instance.state.is_ending())
        };
        let watch = async {
            sleep(Duration::from_secs(30)).await;
            assert!(account.truth().targets.iter().all(|target| target.draining) && !is_ending());
            sleep(Duration::from_secs(30)).await;
            assert!(is_ending());
        };
        tokio::join!(operator.destroy(), watch);
    });
}

#[test]
fn connections_to_a_deregistered_machine_are_cut() {
    let facts = run(async { facts(&settled(specs::nlb()).await.account.truth()) });
    assert!(
        facts
            .iter()
            .any(|fact| fact.ends_with("deregistration_delay.connection_termination.enabled=true"))
    );
}

#[test]
fn an_interface_that_a_cni_attached_is_left_alone() {
    run(async {
        let mut operator = with_machine(json!({"instanceType": "m6i.large"})).await;
        operator.account.tamper(|world| {
            world.instances.update_where(
                |_| true,
                |instance| {
                    let theirs = AttachedInterface {
                        id: Id::new("eni-cni"),
                        groups: [].into(),
                        ..instance.interfaces[0].clone()
                    };
                    instance.interfaces.push(theirs);
                },
            );
        });
        assert_eq!(resync(&mut operator).await, "");
    });
}

#[test]
fn a_pools_machine_is_neither_launched_nor_renamed() {
    run(async {
        let mut operator = with_machine(json!({"instanceType": "m6i.large"})).await;
        let on = operator
            .account
            .truth()
            .instances
            .iter()
            .next()
            .unwrap()
            .handle();
        operator
            .account
            .meddle(Ec2Write::Tag {
                on,
                tags: [("Name".into(), "pool".into())].into(),
            })
            .unwrap();
        operator.add_worker("unborn", json!({"instanceType": "m6i.large"}));
        for name in ["m", "unborn"] {
            operator.update_machine(name, |machine| {
                machine["metadata"]["labels"][keys::POOL_NAME] = "pool".into()
            });
        }
        let writes = operator.account.writes().len();
        operator
            .run_controller(sleep(Duration::from_secs(3600)))
            .await;
        assert_eq!(operator.account.writes().len(), writes);
    });
}

#[test]
fn a_fault_that_counted_only_at_launch_does_not_stop_a_running_machine() {
    run(async {
        let mut operator = with_machine(json!({"instanceType": "m6i.large"})).await;
        operator.update_machine("m", |machine| {
            machine["spec"]["hostAffinity"] = "host".into()
        });
        operator.join_nodes();
        assert_eq!(resync(&mut operator).await, "DeleteSecret");
    });
}

#[test]
fn a_group_filter_that_matches_nothing_stops_nothing_else() {
    run(async {
        let groups = json!([{"filters": [{"name": "tag:Name", "values": ["nothing"]}]}]);
        let operator =
            with_machine(json!({"instanceType": "m6i.large", "additionalSecurityGroups": groups}))
                .await;
        assert_eq!(operator.account.truth().targets.iter().count(), 1);
    });
}

#[test]
fn an_externally_managed_clusters_load_balancer_is_found_by_its_name() {
    for spec in [specs::nlb(), json!({"region": "us-east-2"})] {
        run(async {
            let mut operator = settled(spec).await;
            operator.update(|object| {
                object["metadata"]["annotations"][keys::MANAGED_BY] = "someone".into()
            });
            operator.update(|object| object["status"] = json!({"ready": true}));
            operator.add_control_plane_machine("m", json!({"instanceType": "m6i.large"}));
            assert_eq!(operator.reconcile().await, Reconciled::Settled);
            assert_eq!(operator.account.truth().targets.iter().count(), 1);
        });
    }
}

#[test]
fn bootstrap_data_that_changes_before_the_launch_is_stored_anew_and_both_are_removed() {
    run(async {
        let mut operator = settled(specs::nlb()).await;
        let stored = |operator: &Operator| {
            operator
                .account
                .truth()
                .stored
                .values()
                .filter(|is_there| **is_there)
                .count()
        };
        operator.add_worker("m", json!({"instanceType": "m6i.large"}));
        operator.account.set_habits(Habits {
            denied: ["ec2:RunInstances"].into(),
            ..Habits::default()
        });
        assert!(matches!(operator.reconcile().await, Reconciled::Failed(_)));
        operator.account.set_habits(Habits::default());
        operator.set_cloud_init_data("#cloud-config\ncorrected: true");
        operator.settle().await;
        assert_eq!(stored(&operator), 2);
        operator.join_nodes();
        operator.settle().await;
        assert_eq!(stored(&operator), 0);
        assert!(
            operator.machine("m")["metadata"]["annotations"][keys::EARLIER_BOOTSTRAP].is_null()
        );
    });
}
