//! A cluster that CAPA has built, and one that has been moved.

use serde_json::{Value, json};
use slackwater_api::{conditions, json};
use slackwater_lifecycle::Secret;
use slackwater_plan::model::Confidential;
use slackwater_sim::{Operator, run};

use crate::support::*;

const MEMBERS: [&str; 4] = [GROUP, "workers-config", "plain", "pods"];

fn update_all(operator: &mut Operator, change: fn(&mut Value)) {
    operator.update(change);
    for name in MEMBERS {
        operator.update_member(name, change);
    }
    operator.restart();
}

fn forget_us(object: &mut Value) {
    if let Some(Value::Object(annotations)) = json::get_mut(object, "metadata.annotations") {
        annotations.retain(|key, _| !key.starts_with("slackwater/"));
    }
}

/// Its nodes have bootstrap data in another provider's words.
async fn built_by_another() -> Operator {
    let mut operator = with_everything(1);
    let theirs = Secret {
        cluster: Some("demo".into()),
        ..Secret::of(Confidential::new(b"in other words".as_slice()))
    };
    operator.put_secret("workers-config", theirs.clone());
    rest(&mut operator).await;
    operator.put_secret("workers-config", theirs);
    update_all(&mut operator, forget_us);
    operator
}

#[test]
fn a_take_over_writes_nothing_and_keeps_the_bootstrap_data_until_its_inputs_change() {
    run(async {
        let mut operator = built_by_another().await;
        let writes_inside = operator.workload().inside().writes;
        assert_eq!(rest(&mut operator).await, NOTHING);
        assert_eq!(operator.workload().inside().writes, writes_inside);
        assert_eq!(secret_text(&operator, "workers-config"), "in other words");

        operator.update_member("workers-config", |config| {
            json::set(config, "spec.kubelet.flags", json!(["--v=4"]))
        });
        assert_eq!(
            rest(&mut operator).await,
            [
                "ec2:CreateLaunchTemplateVersion",
                "eks:UpdateNodegroupVersion"
            ]
        );
        assert_says(&secret_text(&operator, "workers-config"), "--v=4");
    });
}

#[test]
fn a_take_over_that_would_change_something_is_held_while_the_token_and_the_replicas_go_on() {
    run(async {
        let mut operator = built_by_another().await;
        let before = (
            operator.account.writes().len(),
            operator.workload().inside().writes,
        );
        let kubeconfig = secret_text(&operator, "demo-kubeconfig");
        operator.edit("kubeProxy.disable", json!(true));
        operator.update_member("plain", |group| {
            json::set(group, "spec.labels", json!({"a": "b"}))
        });
        operator.update_owner("plain", |pool| pool["spec"]["replicas"] = json!(2));
        operator.run_for(6 * MINUTE, |_| {}).await;
        assert_says(
            &condition(&operator.object(), "TakeoverApproved"),
            "delete DaemonSet kube-system/kube-proxy",
        );
        assert_says(
            &condition(&operator.member("plain"), "TakeoverApproved"),
            "False WaitingForApproval",
        );
        assert_eq!(
            (
                operator.account.writes().len(),
                operator.workload().inside().writes
            ),
            (before.0 + 1, before.1)
        );
        assert_eq!(operator.member("plain")["status"]["replicas"], 2);
        assert_ne!(secret_text(&operator, "demo-kubeconfig"), kubeconfig);
    });
}

#[test]
fn after_a_move_all_is_ready_again_without_a_write() {
    run(async {
        let mut operator = with_everything(1);
        rest(&mut operator).await;
        update_all(&mut operator, |object| json::remove(object, "status"));
        assert_eq!(rest(&mut operator).await, NOTHING);
        let status = &operator.object()["status"];
        assert_eq!(
            (
                &status["initialization"]["controlPlaneInitialized"],
                &status["version"]
            ),
            (&json!(true), &json!("1.32"))
        );
        for name in MEMBERS {
            assert!(conditions::is_ready(&operator.member(name)), "{name}");
        }
    });
}
