//! Where approval is required, the controller holds revokes, deletions and openings, and all else carries on.

use std::time::Duration;

use serde_json::json;
use slackwater_api::{conditions, keys, metadata};
use slackwater_plan::value::Tags;
use slackwater_sim::{Account, Operator, READ_LAG, Reconciled, assert_same, facts, run, specs};
use tokio::time::sleep;

use crate::support::*;

const REVOKE: &str = "ec2:RevokeSecurityGroupIngress";

async fn guarded() -> Operator {
    let mut operator = Operator::new(&Account::new(1), "c", specs::nlb());
    operator.add_control_plane_machine("m", plain_machine());
    operator.settle().await;
    operator.require_approval();
    operator.settle().await;
    sleep(READ_LAG).await;
    operator
}

/// Returns the actions of its writes.
async fn reconcile(operator: &mut Operator) -> Vec<&'static str> {
    sleep(READ_LAG).await;
    actions_during(&operator.account.clone(), operator.reconcile_with_retries()).await
}

#[test]
fn a_revoke_waits_while_tags_and_machines_carry_on() {
    run(async {
        let mut operator = guarded().await;
        admit_port(&operator.account, 23);
        operator.edit("additionalTags", json!({"team": "a"}));
        operator.add_worker("new", plain_machine());
        operator.delete_machine("m");
        let actions = reconcile(&mut operator).await;
        for action in [
            "ec2:CreateTags",
            "ec2:RunInstances",
            "ec2:TerminateInstances",
            "elasticloadbalancing:DeregisterTargets",
        ] {
            assert!(actions.contains(&action), "{action}: {actions:?}");
        }
        assert!(!actions.contains(&REVOKE));
        assert_eq!(
            operator.held(),
            ["revoke tcp 23 from 192.0.2.0/24 in c-node"]
        );
        assert_eq!(conditions::readiness(&operator.object()), (true, "Ready"));

        reconcile(&mut operator).await;
        let saves = operator.saves();
        operator.restart();
        assert_eq!(reconcile(&mut operator).await, [""; 0]);
        assert_eq!(operator.saves(), saves);

        operator.approve_held();
        assert_eq!(reconcile(&mut operator).await, [REVOKE]);
        assert_eq!(
            conditions::find(&operator.object(), "ChangesApproved").unwrap()["status"],
            "True"
        );
    });
}

#[test]
fn an_approval_covers_neither_what_came_after_it_nor_the_same_change_again() {
    run(async {
        let mut operator = guarded().await;
        admit_port(&operator.account, 23);
        reconcile(&mut operator).await;
        operator.approve_held();
        admit_port(&operator.account, 24);
        assert_eq!(reconcile(&mut operator).await, [""; 0]);
        assert_eq!(
            operator.held(),
            ["revoke tcp 24 from 192.0.2.0/24 in c-node"]
        );
        operator.approve_held();
        assert_eq!(reconcile(&mut operator).await, [REVOKE]);

        sleep(READ_LAG).await;
        admit_port(&operator.account, 23);
        assert_eq!(reconcile(&mut operator).await, [""; 0]);
        operator.update(|object| metadata::remove_annotation(object, keys::REQUIRE_APPROVAL));
        assert_eq!(reconcile(&mut operator).await, [REVOKE]);
        assert_eq!(
            conditions::find(&operator.object(), "ChangesApproved"),
            None
        );
    });
}

#[test]
fn a_group_for_a_running_machine_is_an_opening() {
    run(async {
        let mut operator = guarded().await;
        let extra = new_group(&operator.account, "extra", Tags::new());
        operator.update_machine("m", |machine| {
            machine["spec"]["additionalSecurityGroups"] = json!([{"id": extra.to_string()}])
        });
        assert_eq!(reconcile(&mut operator).await, [""; 0]);
        assert_eq!(
            conditions::readiness(&operator.machine("m")),
            (true, "Ready")
        );
        operator.approve_held();
        assert_eq!(
            reconcile(&mut operator).await,
            ["ec2:ModifyNetworkInterfaceAttribute"]
        );
    });
}

#[test]
fn a_new_cluster_opens_nothing_and_a_deleted_one_loses_nothing_until_each_is_approved_once() {
    run(async {
        let mut unguarded = Operator::new(&Account::new(1), "c", specs::nlb());
        let empty = facts(&unguarded.account.truth());
        unguarded.settle().await;

        let mut operator = Operator::new(&Account::new(1), "c", specs::nlb());
        operator.require_approval();
        assert_eq!(operator.reconcile_with_retries().await, Reconciled::Held);
        let world = operator.account.truth();
        assert_eq!(world.balancers.iter().count(), 0);
        assert!(
            world
                .groups
                .iter()
                .all(|group| group.is_default() || group.ingress.is_empty())
        );
        assert!(!conditions::is_ready(&operator.object()));
        assert_eq!(operator.settle_with_approvals().await, 1);
        let built = facts(&operator.account.truth());
        assert_same(
            &built,
            &facts(&unguarded.account.truth()),
            "approval changes the result",
        );

        operator.account.expect_teardown();
        operator.delete_cluster_alone();
        assert_eq!(reconcile(&mut operator).await, [""; 0]);
        assert_eq!(operator.settle_with_approvals().await, 1);
        sleep(Duration::from_secs(600)).await;
        assert_same(
            &facts(&operator.account.truth()),
            &empty,
            "something is left",
        );
    });
}
