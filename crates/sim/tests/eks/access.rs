//! Who may sign in: access entries, `aws-auth`, the identity provider and Pod Identity.

use serde_json::{Value, json};
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::NewPart;
use slackwater_sim::{Operator, run};

use crate::support::*;

fn with_entries(entries: Value) -> Value {
    json!({"accessConfig": {"authenticationMode": "api"}, "accessEntries": entries})
}

fn entries(operator: &Operator) -> Vec<(String, String)> {
    let world = operator.account.truth();
    world
        .access_entries
        .iter()
        .map(|entry| (entry.name.clone(), entry.settings.kind.clone()))
        .collect()
}

fn mapped_roles(operator: &Operator) -> String {
    operator.workload().inside().objects["ConfigMap aws-auth"]["data"]["mapRoles"]
        .as_str()
        .unwrap_or_default()
        .into()
}

/// A worker whose instance profile `workers` has the role `/teams/a/runner`.
fn add_worker_with_profile(operator: &mut Operator) -> String {
    let role = operator.account.add_role("/teams/a/", "runner");
    let profile = InstanceProfile {
        id: Id::new("workers"),
        tags: Tags::new(),
        role_arn: Some(role.clone()),
    };
    operator
        .account
        .tamper(|world| world.instance_profiles.add(profile));
    operator.add_worker("worker", json!({"instanceType": "m6i.large", "iamInstanceProfile": "workers", "ami": {"id": "ami-1"}}));
    role
}

#[test]
fn issue_6003_an_entry_without_a_username_keeps_the_one_that_eks_gave_it() {
    run(async {
        let mut operator = built(with_entries(json!([viewer(ADMIN)]))).await;
        assert!(
            operator
                .account
                .truth()
                .access_entries
                .iter()
                .all(|entry| entry.settings.username.is_some())
        );
        operator.restart();
        assert_eq!(rest(&mut operator).await, NOTHING);
        assert_eq!(entries(&operator), [(ADMIN.into(), "STANDARD".into())]);
    });
}

#[test]
fn a_policy_and_the_last_entry_are_revoked_and_another_s_entry_is_only_reported() {
    run(async {
        let mut operator = built(with_entries(json!([viewer(ADMIN)]))).await;
        let stranger = "arn:aws:iam::123456789012:role/stranger";
        let theirs = NewPart::AccessEntry(EntrySettings {
            kind: "STANDARD".into(),
            username: None,
            groups: Default::default(),
        });
        operator
            .account
            .meddle(theirs.named(&cluster(&operator).id, stranger, Tags::new()))
            .unwrap();
        operator.edit(
            "accessEntries",
            json!([{"principalARN": ADMIN}, viewer(stranger)]),
        );
        assert_eq!(rest(&mut operator).await, ["eks:DisassociateAccessPolicy"]);
        assert_says(
            &condition(&operator.object(), "Ready"),
            "was made by someone else",
        );

        operator.edit("accessEntries", Value::Null);
        assert_eq!(rest(&mut operator).await, ["eks:DeleteAccessEntry"]);
        assert_eq!(entries(&operator), [(stranger.into(), "STANDARD".into())]);
    });
}

#[test]
fn issues_4740_and_6255_a_mapping_that_is_edited_or_dropped_goes_and_others_stay() {
    run(async {
        let mut operator = unbuilt(1, json!({}));
        let theirs = "- rolearn: arn:aws:iam::123456789012:role/theirs\n  username: them\n  groups: [viewers]\n";
        operator.workload().inside().objects.insert(
            "ConfigMap aws-auth".into(),
            json!({"data": {"mapRoles": theirs}}),
        );
        let map_to =
            |group: &str| json!([{"rolearn": ADMIN, "username": "admin", "groups": [group]}]);
        operator.edit("iamAuthenticatorConfig.mapRoles", map_to("system:masters"));
        rest(&mut operator).await;
        assert_says(&mapped_roles(&operator), "system:masters");

        operator.edit("iamAuthenticatorConfig.mapRoles", map_to("auditors"));
        operator.restart();
        rest(&mut operator).await;
        assert_says(&mapped_roles(&operator), "auditors");
        assert!(!mapped_roles(&operator).contains("system:masters"));

        operator.edit("iamAuthenticatorConfig", Value::Null);
        rest(&mut operator).await;
        assert!(!mapped_roles(&operator).contains(ADMIN));
        assert_says(&mapped_roles(&operator), "role/theirs");
    });
}

#[test]
fn issue_6075_a_later_node_is_let_in_at_once_under_its_profile_s_role_without_the_path() {
    run(async {
        let mut operator = built(json!({})).await;
        add_worker_with_profile(&mut operator);
        operator.run_for(MINUTE, |_| {}).await;
        assert_says(
            &mapped_roles(&operator),
            "arn:aws:iam::123456789012:role/runner",
        );

        operator.delete_member("worker");
        operator
            .run_for(25 * MINUTE, |operator| {
                assert!(operator.nodes().is_empty() || mapped_roles(operator).contains("runner"))
            })
            .await;
        assert!(!mapped_roles(&operator).contains("runner"));
    });
}

#[test]
fn in_the_mode_api_the_cluster_s_own_nodes_get_an_entry() {
    run(async {
        let mut operator = unbuilt(1, with_entries(json!([])));
        let role = add_worker_with_profile(&mut operator);
        rest(&mut operator).await;
        assert_eq!(entries(&operator), [(role, "EC2_LINUX".into())]);
        assert_eq!(operator.workload().inside().reads, 0);
    });
}

#[test]
fn the_nodes_have_their_entry_before_the_cluster_leaves_aws_auth() {
    run(async {
        let mut operator = unbuilt(1, json!({}));
        add_worker_with_profile(&mut operator);
        rest(&mut operator).await;
        operator.edit("accessConfig.authenticationMode", json!("api"));
        let update = "eks:UpdateClusterConfig";
        assert_eq!(
            rest(&mut operator).await,
            [update, "eks:CreateAccessEntry", update]
        );
    });
}

#[test]
fn an_identity_provider_is_replaced_for_an_edit_and_goes_when_it_is_dropped() {
    run(async {
        let provider = json!({"identityProviderConfigName": "staff", "issuerUrl": "https://id.example", "clientId": "a"});
        let mut operator = built(json!({"oidcIdentityProviderConfig": provider})).await;
        operator.edit("oidcIdentityProviderConfig.clientId", json!("b"));
        let [add, remove] = [
            "eks:AssociateIdentityProviderConfig",
            "eks:DisassociateIdentityProviderConfig",
        ];
        assert_eq!(rest(&mut operator).await, [remove, add]);
        operator.edit("oidcIdentityProviderConfig", Value::Null);
        assert_eq!(rest(&mut operator).await, [remove]);
    });
}

#[test]
fn issue_4747_pod_identities_follow_their_annotation() {
    run(async {
        let mut operator = built(json!({})).await;
        let key = "slackwater/pod-identities";
        annotate(&operator, key, &format!("apps/web={ADMIN}"));
        assert_eq!(
            rest(&mut operator).await,
            ["eks:CreatePodIdentityAssociation"]
        );
        annotate(&operator, key, &format!("apps/web={ADMIN}-2"));
        assert_eq!(
            rest(&mut operator).await,
            ["eks:UpdatePodIdentityAssociation"]
        );
        operator.update(|object| slackwater_api::metadata::remove_annotation(object, key));
        assert_eq!(
            rest(&mut operator).await,
            ["eks:DeletePodIdentityAssociation"]
        );
    });
}

#[test]
fn a_username_that_the_spec_drops_is_given_up() {
    run(async {
        let mut named = viewer(ADMIN);
        named["username"] = json!("root");
        let mut operator = built(with_entries(json!([named]))).await;
        operator.edit("accessEntries", json!([viewer(ADMIN)]));
        rest(&mut operator).await;
        let account = operator.account.truth();
        let entry = account.access_entries.iter().next().unwrap();
        assert_ne!(entry.settings.username.as_deref(), Some("root"));
        assert_eq!(rest(&mut operator).await, NOTHING);
    });
}
