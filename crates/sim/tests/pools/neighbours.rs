//! What belongs to others, and the order in which a cluster and its pools go.

use serde_json::json;
use slackwater_plan::model::*;
use slackwater_plan::names;
use slackwater_plan::value::Id;
use slackwater_plan::write::ScalingWrite;
use slackwater_sim::{Front, Operator, Reconciled, run};

use crate::support::*;

#[test]
fn a_pool_of_the_same_name_is_refused_and_its_deletion_takes_nothing() {
    for is_a_namesakes in [false, true] {
        for front in [Front::Controller, Front::CommandLine] {
            run(async {
                let first = built(&[]).await;
                if is_a_namesakes {
                    let owner = || (names::owner_key("other"), names::OWNED.to_owned());
                    first.account.tamper(|world| {
                        world
                            .scaling_groups
                            .update_where(|_| true, |group| group.tags.extend([owner()]));
                        world
                            .templates
                            .update_where(|_| true, |template| template.tags.extend([owner()]));
                    });
                }
                let theirs = (group(&first), template(&first));
                let mut second =
                    Operator::in_namespace(&first.account, "elsewhere", "other", cluster_spec());
                second.front = front;
                second.add_pool(POOL, 1, pool_spec(&[(TYPE, json!("c7i.large"))]));
                let refused = second.reconcile_with_retries().await;
                assert!(
                    matches!(&refused, Reconciled::Refused(problem) if problem.message.contains("Give the AWSMachinePool another name")),
                    "{refused:?}"
                );
                assert_eq!(listed(&second), [""; 0]);
                second.destroy().await;
                assert_eq!((group(&first), template(&first)), theirs);
            });
        }
    }
}

#[test]
fn hooks_suspensions_and_tags_that_others_added_stay() {
    run(async {
        let mut operator = built(&[]).await;
        let id = Id::<ScalingGroup>::new(POOL);
        let hook = HookSettings {
            name: "theirs".into(),
            transition: "autoscaling:EC2_INSTANCE_LAUNCHING".into(),
            default_result: "CONTINUE".into(),
            timeout_seconds: 30,
            metadata: None,
            target: None,
            role: None,
        };
        for write in [
            ScalingWrite::PutHook {
                group: id.clone(),
                hook,
            },
            ScalingWrite::Suspend {
                group: id.clone(),
                processes: ["Terminate".into()].into(),
            },
            ScalingWrite::Tag {
                group: id,
                tags: [("k8s.io/cluster-autoscaler/enabled".into(), String::new())].into(),
                propagates: false,
            },
        ] {
            operator.account.meddle(write).unwrap();
        }
        assert_eq!(rest(&mut operator).await, [""; 0]);
        assert!(
            was_warned(&operator, "lifecycle hook theirs")
                && was_warned(&operator, "Terminate suspended")
        );
        operator.edit_pool(POOL, "suspendProcesses.processes.terminate", json!(false));
        assert_eq!(rest(&mut operator).await, ["autoscaling:ResumeProcesses"]);
    });
}

#[test]
fn a_cluster_outlives_its_pools() {
    run(async {
        let mut operator = built(&[]).await;
        operator.account.expect_teardown();
        let before = operator.account.writes().len();
        operator.delete_cluster_alone();
        operator.run_for(20 * MINUTE, |_| {}).await;
        assert_eq!(actions_since(&operator, before), [""; 0]);
        operator.delete_pool(POOL);
        operator.run_for(30 * MINUTE, |_| {}).await;
        assert!(operator.pool(POOL).is_null() && operator.object().is_null());
    });
}

#[test]
fn a_pool_stays_until_its_group_is_gone_though_its_deletion_is_interrupted() {
    run(async {
        let mut operator = built(&[]).await;
        operator.account.expect_teardown();
        operator.delete_pool(POOL);
        operator.run_for(MINUTE / 12, |_| {}).await;
        assert!(group(&operator).deleting);
        operator.edit_pool(POOL, "maxSize", json!(9));
        let outlives_its_group = |operator: &Operator| {
            assert!(
                !operator.pool(POOL).is_null()
                    || operator
                        .account
                        .truth()
                        .scaling_groups
                        .iter()
                        .next()
                        .is_none()
            );
        };
        operator.run_for(10 * MINUTE, outlives_its_group).await;
        assert!(operator.pool(POOL).is_null());
    });
}

#[test]
fn a_copy_of_a_pools_spec_never_lists_the_originals_nodes() {
    run(async {
        let mut operator = built(&[]).await;
        let originals = listed(&operator);
        operator.add_pool("copy", 1, operator.pool(POOL)["spec"].clone());
        let lists_none = |operator: &Operator| {
            let copy = operator.pool("copy");
            let list = copy["spec"]["providerIDList"].to_string();
            assert!(
                copy["status"]["ready"] != true || !originals.iter().any(|id| list.contains(id)),
                "{list}"
            );
        };
        operator.run_for(10 * MINUTE, lists_none).await;
        assert_eq!(operator.pool("copy")["status"]["replicas"], 1);
    });
}
