//! What waits for approval in an EKS cluster, and what a saved plan covers.

use serde_json::{Value, json};
use slackwater_sim::{Command, Front, Reconciled, run};

use crate::support::*;

#[test]
fn a_row_of_aws_auth_is_neither_added_nor_removed_until_that_is_approved() {
    run(async {
        let mut operator = built(json!({})).await;
        operator.require_approval();
        let has_admin = |operator: &slackwater_sim::Operator| {
            format!("{:?}", operator.workload().inside().objects).contains(ADMIN)
        };
        let rows =
            json!({"mapRoles": [{"rolearn": ADMIN, "username": "admin", "groups": ["admins"]}]});
        for (config, is_wanted) in [(rows, true), (Value::Null, false)] {
            operator.edit("iamAuthenticatorConfig", config);
            rest(&mut operator).await;
            assert_eq!(has_admin(&operator), !is_wanted);
            assert_says(&operator.held().concat(), ADMIN);
            assert_says(&condition(&operator.object(), "Ready"), "True");
            assert_eq!(operator.settle_with_approvals().await, 1);
            assert_eq!(has_admin(&operator), is_wanted);
        }
    });
}

#[test]
fn an_upgrade_goes_on_and_the_roll_of_its_nodes_waits() {
    run(async {
        let mut operator = with_node_group(json!({})).await;
        operator.require_approval();
        operator.edit("version", json!("v1.33.0"));
        operator.update_owner(GROUP, |pool| {
            pool["spec"]["template"]["spec"]["version"] = json!("v1.33.0")
        });
        operator.run_for(90 * MINUTE, |_| {}).await;
        let version = |version: Option<_>| version.as_ref().map(ToString::to_string).unwrap();
        assert_eq!(version(cluster(&operator).version), "1.33");
        assert_eq!(version(node_group(&operator).software.version), "1.32");
        assert_says(
            &operator.held().concat(),
            "replaces 2 nodes, because of the MachinePool's version",
        );
        assert_eq!(operator.settle_with_approvals().await, 1);
        assert_eq!(version(node_group(&operator).software.version), "1.33");
    });
}

#[test]
fn a_cluster_with_everything_comes_up_through_approvals() {
    run(async {
        let mut operator = with_everything(1);
        operator.require_approval();
        operator.run_for(30 * MINUTE, |_| {}).await;
        assert_eq!(operator.account.truth().eks_clusters.iter().count(), 0);
        assert!(operator.settle_with_approvals().await > 0);
        assert_eq!(rest(&mut operator).await, NOTHING);
        assert_eq!(operator.account.truth().node_groups.iter().count(), 2);
    });
}

#[test]
fn a_cluster_with_a_node_group_is_built_and_destroyed_within_its_saved_plans() {
    run(async {
        let mut operator = unbuilt(1, json!({"addons": [{"name": "coredns", "version": "v1"}]}));
        operator.front = Front::CommandLine;
        add_templated_group(&mut operator, json!({}));
        operator.add_fargate_profile("pods", selecting("default"));
        for command in [Command::Apply, Command::Destroy] {
            assert_eq!(
                operator.run_with_saved_plan(command, || {}).await,
                Reconciled::Settled,
                "{command:?}"
            );
        }
    });
}

#[test]
fn an_entry_that_is_made_anew_shows_what_it_grants_and_not_only_its_deletion() {
    run(async {
        let mut named = json!({"principalARN": ADMIN});
        named["username"] = json!("admin");
        let mut operator =
            built(json!({"accessConfig": {"authenticationMode": "api"}, "accessEntries": [named]}))
                .await;
        operator.require_approval();
        operator.edit("accessEntries", json!([viewer(ADMIN)]));
        operator.reconcile_with_retries().await;
        let held = operator.held().join("\n");
        assert_says(&held, "delete access entry");
        assert_says(&held, "AmazonEKSViewPolicy");
    });
}
