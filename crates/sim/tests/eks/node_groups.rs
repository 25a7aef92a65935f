//! Node groups: their size, their health, and what replaces their nodes.

use serde_json::{Value, json};
use slackwater_api::admission::{self, Request};
use slackwater_api::{Gates, ObjectKind, conditions, json, metadata};
use slackwater_lifecycle::Edit;
use slackwater_plan::model::*;
use slackwater_sim::{DEGRADED_TYPE, Operator, UNJOINABLE_TYPE, run};

use crate::support::*;

const RESIZE: [&str; 1] = ["eks:UpdateNodegroupConfig"];
const ROLL: [&str; 2] = [
    "ec2:CreateLaunchTemplateVersion",
    "eks:UpdateNodegroupVersion",
];

fn edit(operator: &Operator, field: &str, value: Value) {
    operator.update_member(GROUP, |group| json::set(group, field, value));
}

fn scale(operator: &mut Operator, replicas: i32) {
    operator.update_owner(GROUP, |pool| pool["spec"]["replicas"] = replicas.into());
}

fn listed(operator: &Operator) -> std::collections::BTreeSet<String> {
    let group = operator.member(GROUP);
    let ids = json::items(&group, "spec.providerIDList").iter();
    ids.map(|id| id.as_str().unwrap().rsplit('/').next().unwrap().into())
        .collect()
}

async fn with_template() -> Operator {
    let mut operator = unbuilt(1, json!({"version": "v1.33.0"}));
    add_templated_group(&mut operator, json!({}));
    rest(&mut operator).await;
    operator
}

#[test]
fn the_list_of_nodes_follows_the_group_within_a_minute() {
    run(async {
        let mut operator = with_node_group(json!({"scaling": {"minSize": 1, "maxSize": 5}})).await;
        assert_eq!(listed(&operator), operator.node_ids());
        for replicas in [4, 1] {
            scale(&mut operator, replicas);
            operator.run_for(2 * MINUTE, |_| {}).await;
            assert_eq!(listed(&operator), operator.node_ids());
            assert_eq!(operator.member(GROUP)["status"]["replicas"], replicas);
        }
    });
}

#[test]
fn an_autoscaler_s_size_is_kept_and_shown() {
    run(async {
        let mut operator = with_node_group(json!({"scaling": {"minSize": 1, "maxSize": 5}})).await;
        operator.update_owner(GROUP, |pool| {
            metadata::annotate(
                pool,
                "cluster.x-k8s.io/replicas-managed-by",
                "autoscaler".into(),
            )
        });
        let group = node_group(&operator);
        operator.account.tamper(|world| {
            world
                .node_groups
                .update(&group.id, |group| group.settings.size.desired = 4);
            world
                .scaling_groups
                .update(&group.scaling_group.unwrap(), |group| group.desired = 4);
        });
        assert_eq!(rest(&mut operator).await, NOTHING);
        assert!(matches!(
            operator.take_edits().last(),
            Some(Edit::Scale(_, 4))
        ));
    });
}

#[test]
fn labels_and_taints_change_in_place() {
    run(async {
        let mut operator = with_node_group(json!({"labels": {"old": "1"}})).await;
        let before = operator.node_ids();
        edit(&operator, "spec.labels", json!({"new": "2"}));
        edit(
            &operator,
            "spec.taints",
            json!([{"key": "gpu", "value": "", "effect": "no-schedule"}]),
        );
        assert_eq!(rest(&mut operator).await, RESIZE);
        let settings = node_group(&operator).settings;
        assert_eq!(settings.labels, [("new".into(), "2".into())].into());
        assert_eq!(settings.taints.first().unwrap().effect, "NO_SCHEDULE");
        assert_eq!(operator.node_ids(), before);
    });
}

#[test]
fn issue_5672_nodes_that_cannot_join_are_reported_and_their_group_can_be_deleted() {
    run(async {
        let mut operator = with_node_group(json!({"instanceType": UNJOINABLE_TYPE})).await;
        let group = operator.member(GROUP);
        assert!(!conditions::is_ready(&group));
        assert_says(&condition(&group, "Ready"), "NodeCreationFailure");
        assert_says(json::text(&group, "status.failureMessage"), "CREATE_FAILED");
        operator.delete_member(GROUP);
        assert_eq!(rest(&mut operator).await, ["eks:DeleteNodegroup"]);
        assert!(operator.member(GROUP).is_null());
    });
}

#[test]
fn issue_4811_a_degraded_group_shows_its_issues_and_still_scales() {
    run(async {
        let mut operator = with_node_group(json!({"instanceType": DEGRADED_TYPE})).await;
        assert_says(
            &condition(&operator.member(GROUP), "Ready"),
            "Ec2SubnetInvalidConfiguration",
        );
        scale(&mut operator, 3);
        assert_eq!(rest(&mut operator).await, RESIZE);
        assert_eq!(listed(&operator).len(), 3);
    });
}

#[test]
fn issue_5530_the_image_of_a_template_follows_the_ami_type() {
    run(async {
        let operator = with_template().await;
        assert_eq!(
            operator.nodes()[0].image,
            "ami-amazon-linux-2023-x86_64-standard-1.33-v1"
        );
    });
}

#[test]
fn a_new_image_of_aws_s_replaces_no_node_and_an_edit_replaces_each_once() {
    run(async {
        let mut operator = with_template().await;
        let before = operator.node_ids();
        operator
            .account
            .publish_eks_image("1.33", "amazon-linux-2023/x86_64/standard", 2);
        operator.restart();
        assert_eq!(rest(&mut operator).await, NOTHING);

        edit(
            &operator,
            "spec.awsLaunchTemplate.instanceType",
            json!("m7i.large"),
        );
        assert_eq!(rest(&mut operator).await, ROLL);
        assert!(operator.node_ids().is_disjoint(&before));
        assert_eq!(listed(&operator), operator.node_ids());
        assert!(
            operator
                .nodes()
                .iter()
                .all(|node| node.instance_type == "m7i.large")
        );
    });
}

#[test]
fn an_edit_to_the_config_replaces_the_nodes_once() {
    run(async {
        let mut operator = with_template().await;
        operator.update_member("workers-config", |config| {
            json::set(config, "spec.kubelet.flags", json!(["--v=4"]))
        });
        assert_eq!(rest(&mut operator).await, ROLL);
    });
}

#[test]
fn issue_3689_an_edit_of_the_type_is_refused_and_one_bound_is_enough() {
    let group = |instance_type| json!({"metadata": {"name": GROUP}, "spec": {"instanceType": instance_type}});
    let update = Request::Update {
        old: &group("t3.large"),
    };
    let findings = admission::review(
        ObjectKind::NodeGroup,
        &group("m6i.large"),
        update,
        &Gates::default(),
    );
    assert_eq!(findings.summary(), "spec.instanceType: it cannot change");
    run(async {
        let mut operator =
            with_node_group(json!({"instanceType": "t3.large", "scaling": {"maxSize": 9}})).await;
        assert_eq!(
            node_group(&operator).settings.size,
            Size {
                min: 1,
                max: 9,
                desired: 2
            }
        );
        edit(&operator, "spec.instanceType", json!("m6i.large"));
        assert_eq!(rest(&mut operator).await, NOTHING);
        assert_says(
            &condition(&operator.member(GROUP), "Ready"),
            "another instanceType",
        );
    });
}

#[test]
fn issues_3585_and_3565_a_group_takes_several_types_and_tags_the_nodes_that_it_has() {
    run(async {
        let mut operator = unbuilt(1, json!({}));
        operator.add_node_group(GROUP, 2, json!({"additionalTags": {"team": "a"}}));
        operator.update_member(GROUP, |group| {
            metadata::annotate(
                group,
                "slackwater/instance-types",
                "m6i.large, m7i.large".into(),
            );
            metadata::annotate(group, "slackwater/tag-nodes", "true".into());
        });
        rest(&mut operator).await;
        assert_eq!(
            node_group(&operator).fixed.instance_types,
            ["m6i.large", "m7i.large"]
        );
        let teams: Vec<_> = operator
            .nodes()
            .iter()
            .map(|node| node.tags["team"].clone())
            .collect();
        assert_eq!(teams, ["a", "a"]);
    });
}

#[test]
fn a_new_group_is_not_ahead_of_its_control_plane() {
    run(async {
        let mut operator = built(json!({})).await;
        operator.add_node_group(GROUP, 2, json!({}));
        operator.update_owner(GROUP, |pool| {
            pool["spec"]["template"]["spec"]["version"] = json!("v1.33.0");
        });
        let writes = operator.account.writes().len();
        operator.run_for(MINUTE, |_| {}).await;
        assert_eq!(operator.account.writes().len(), writes);
        assert_says(
            &condition(&operator.member(GROUP), "Ready"),
            "cannot be ahead of the control plane",
        );
    });
}
