//! The kubeconfigs, and the token in one of them.

use serde_json::json;
use slackwater_api::view::Reference;
use slackwater_lifecycle::Secret;
use slackwater_plan::model::Confidential;
use slackwater_sim::{Habits, Operator, run};
use tokio::time::Instant;

use crate::support::*;

/// When it was made, in seconds.
fn token_time(operator: &Operator) -> u64 {
    let token = operator.secret("demo-kubeconfig").unwrap().data["token-file"].clone();
    let token = String::from_utf8(token.expose().into()).unwrap();
    assert_says(&secret_text(operator, "demo-kubeconfig"), &token);
    token
        .strip_prefix("secret-token.default_demo.")
        .unwrap()
        .parse()
        .unwrap()
}

#[test]
fn issue_3066_the_token_is_renewed_whatever_else_fails_and_shows_nowhere_else() {
    run(async {
        let epoch = Instant::now();
        let mut operator = built(json!({})).await;
        let setbacks: [fn(&Operator); 3] = [
            |operator| operator.edit("version", json!("v1.34.0")),
            |operator| {
                operator.account.set_habits(Habits {
                    denied: ["ec2:DescribeVpcs"].into(),
                    ..Habits::default()
                })
            },
            |operator| operator.edit("endpointAccess.publicCIDRs", json!(["no range"])),
        ];
        for setback in setbacks {
            setback(&operator);
            operator.restart();
            let started = Instant::now();
            let is_fresh =
                |operator: &Operator| epoch.elapsed().as_secs() - token_time(operator) <= 300;
            operator
                .run_for(25 * MINUTE, |operator| {
                    assert!(started.elapsed().is_zero() || is_fresh(operator))
                })
                .await;
        }
        let shown = format!(
            "{} {} {:?}",
            operator.object(),
            warnings(&operator),
            operator.secret("demo-kubeconfig")
        );
        assert!(!shown.contains("secret-token"));
    });
}

#[test]
fn a_paused_cluster_s_token_is_left_alone() {
    run(async {
        let mut operator = built(json!({})).await;
        let before = token_time(&operator);
        annotate(&operator, "cluster.x-k8s.io/paused", "");
        operator.run_for(20 * MINUTE, |_| {}).await;
        assert_eq!(token_time(&operator), before);
    });
}

#[test]
fn an_edited_secret_yields_no_token_for_another_cluster() {
    run(async {
        let mut operator = built(json!({})).await;
        let forged = secret_text(&operator, "demo-kubeconfig").replace("default_demo", "victim");
        let data = Secret::of(Confidential::new(forged.into_bytes())).data;
        operator.put_secret(
            "demo-kubeconfig",
            Secret {
                data,
                ..operator.secret("demo-kubeconfig").unwrap()
            },
        );
        operator.edit("endpointAccess.publicCIDRs", json!(["no range"]));
        operator.restart();
        operator.run_for(MINUTE, |_| {}).await;
        assert_says(
            &secret_text(&operator, "demo-kubeconfig"),
            "secret-token.default_demo.",
        );
    });
}

#[test]
fn the_user_s_kubeconfig_follows_the_token_method_and_another_s_secret_is_not_overwritten() {
    run(async {
        let mut operator = built(json!({})).await;
        assert_says(
            &secret_text(&operator, "demo-user-kubeconfig"),
            "aws-iam-authenticator",
        );
        operator.edit("tokenMethod", json!("aws-cli"));
        rest(&mut operator).await;
        assert_says(&secret_text(&operator, "demo-user-kubeconfig"), "get-token");

        let theirs = Secret {
            controller: Some(Reference {
                kind: "KubeadmControlPlane".into(),
                name: "demo".into(),
            }),
            ..Secret::of(Confidential::new(b"theirs".as_slice()))
        };
        operator.put_secret("demo-kubeconfig", theirs.clone());
        operator.run_for(10 * MINUTE, |_| {}).await;
        assert_eq!(operator.secret("demo-kubeconfig"), Some(theirs));
        assert_says(
            &condition(&operator.object(), "Ready"),
            "belongs to KubeadmControlPlane demo",
        );
    });
}
