//! What has the cluster's names and is not its own, and what several of its objects share.

use serde_json::json;
use slackwater_api::ObjectKind;
use slackwater_plan::model::*;
use slackwater_plan::value::Id;
use slackwater_plan::write::Write;
use slackwater_sim::{Command, Front, Operator, Reconciled, run};

use crate::support::*;

#[test]
fn another_s_cluster_of_that_name_is_neither_adopted_nor_deleted() {
    for front in [Front::Controller, Front::CommandLine] {
        run(async {
            let first = with_node_group(json!({})).await;
            let before = (first.account.writes().len(), cluster(&first));
            let spec = json!({"region": "us-east-2", "eksClusterName": "default_demo"});
            let mut second = Operator::of_kind(
                ObjectKind::ControlPlane,
                &first.account,
                "other",
                "copy",
                spec,
            );
            second.add_node_group("copy", 1, json!({"eksNodegroupName": "default_workers"}));
            second.front = front;
            let Reconciled::Refused(problem) = second.reconcile().await else {
                panic!("it was not refused")
            };
            assert_says(
                &problem.message,
                "EKS cluster default_demo exists, and is not this cluster's",
            );
            second.destroy().await;
            assert_eq!((first.account.writes().len(), cluster(&first)), before);
            assert_eq!(second.secret("copy-kubeconfig"), None);
        });
    }
}

#[test]
fn another_s_role_of_the_derived_name_is_neither_used_nor_deleted() {
    run(async {
        let mut operator = unbuilt(1, json!({}));
        let_it_make_roles(&mut operator);
        operator.account.add_role("/", "demo-iam-service-role");
        let Reconciled::Refused(problem) = operator.reconcile().await else {
            panic!("it was not refused")
        };
        assert_says(&problem.message, "exists, and is not this cluster's");
        operator.destroy().await;
        assert!(operator.account.writes().is_empty());
    });
}

#[test]
fn a_role_that_a_profile_borrows_is_neither_rewritten_nor_deleted() {
    run(async {
        let mut operator = unbuilt(1, json!({"roleName": "borrowed"}));
        let_it_make_roles(&mut operator);
        operator.account.add_role("/", "borrowed");
        let mut profile = selecting("default");
        profile["roleName"] = json!("borrowed");
        operator.add_fargate_profile("pods", profile);
        rest(&mut operator).await;
        operator.destroy().await;
        assert!(
            !operator
                .account
                .writes()
                .iter()
                .any(|write| matches!(write, Write::Iam(_)))
        );
    });
}

#[test]
fn a_role_that_was_made_for_several_goes_with_the_last() {
    run(async {
        let mut operator = unbuilt(1, json!({}));
        let_it_make_roles(&mut operator);
        for name in ["a", "b", "c"] {
            operator.add_node_group(name, 1, json!({"roleName": "shared"}));
        }
        rest(&mut operator).await;
        let has_role = |operator: &Operator| {
            operator
                .account
                .truth()
                .roles
                .get(&Id::<Role>::new("shared"))
                .is_some()
        };
        operator.delete_member("c");
        rest(&mut operator).await;
        assert!(has_role(&operator));

        operator.delete_member("a");
        operator.delete_member("b");
        let check = |operator: &Operator| {
            assert!(
                has_role(operator) || operator.account.truth().node_groups.iter().next().is_none()
            )
        };
        operator.run_for(10 * MINUTE, check).await;
        assert!(!has_role(&operator));
    });
}

#[test]
fn issue_4728_the_profiles_of_a_deleted_cluster_go_first() {
    run(async {
        let mut operator = unbuilt(1, json!({}));
        for name in ["a", "b"] {
            operator.add_fargate_profile(name, selecting(name));
        }
        rest(&mut operator).await;
        operator.account.expect_teardown();
        operator.delete_cluster_alone();
        operator.run_for(20 * MINUTE, |_| {}).await;
        assert!(operator.object().is_null() && operator.member("a").is_null());
        assert_eq!(remains(&operator), NOTHING);
    });
}

/// CAPA's roles have no description, and neither their names nor their tags hold a namespace or a region.
#[test]
fn a_role_that_capa_made_for_a_namesake_is_neither_used_nor_deleted() {
    run(async {
        let mut operator = unbuilt(1, json!({}));
        let_it_make_roles(&mut operator);
        let name = "demo-iam-service-role";
        operator.account.add_role("/", name);
        let tags = [("kubernetes.io/cluster/demo".into(), "owned".into())];
        operator.account.tamper(|world| {
            world
                .roles
                .update(&Id::new(name), |role| role.tags = tags.into())
        });
        let Reconciled::Refused(problem) = operator.reconcile().await else {
            panic!("it was not refused")
        };
        assert_says(&problem.message, "exists, and is not this cluster's");
        operator.destroy().await;
        assert!(operator.account.writes().is_empty());
    });
}

#[test]
fn the_roles_that_capa_made_for_a_cluster_go_with_it() {
    run(async {
        let mut operator = unbuilt(1, json!({}));
        let_it_make_roles(&mut operator);
        operator.add_node_group(GROUP, 1, json!({}));
        operator.add_fargate_profile("pods", selecting("default"));
        rest(&mut operator).await;
        operator.account.tamper(|world| {
            let ids: Vec<_> = world.roles.iter().map(|role| role.id.clone()).collect();
            for id in ids {
                world.roles.update(&id, |role| role.description.clear());
            }
        });
        operator.destroy().await;
        assert_eq!(remains(&operator), [""; 0]);
    });
}

#[test]
fn a_file_with_a_wrong_name_neither_builds_a_second_cluster_nor_takes_the_network() {
    run(async {
        let mut operator = unbuilt(1, json!({}));
        operator.front = Front::CommandLine;
        rest(&mut operator).await;
        let writes = operator.account.writes().len();
        operator.edit("eksClusterName", json!("typo"));
        for command in [Command::Apply, Command::Destroy] {
            operator.run_with_prompt(command, |_| true).await;
            assert_eq!(operator.account.writes().len(), writes);
        }
    });
}
