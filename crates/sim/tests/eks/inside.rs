//! What runs inside the cluster: add-ons, the VPC CNI and kube-proxy.

use serde_json::{Value, json};
use slackwater_api::conditions;
use slackwater_plan::model::*;
use slackwater_plan::value::Tags;
use slackwater_plan::write::{EksDeletion, EksWrite, NewPart};
use slackwater_sim::{Operator, run};

use crate::support::*;

fn cni_variables(operator: &Operator) -> Value {
    operator.workload().inside().objects["DaemonSet aws-node"]["spec"]["template"]["spec"]["containers"][0]["env"].clone()
}

#[test]
fn an_addon_s_conflict_resolution_and_preservation_count_and_another_s_addon_stays() {
    run(async {
        let addon = json!({"name": "coredns", "version": "v1", "conflictResolution": "none", "preserveOnDelete": true});
        let mut operator = built(json!({"addons": [addon]})).await;
        let is_careful = |part: &NewPart| matches!(part, NewPart::Addon { on_conflict, .. } if on_conflict == "NONE");
        assert!(
            matches!(eks_writes(&operator).last(), Some(EksWrite::Create { part, .. }) if is_careful(part))
        );

        let theirs = NewPart::Addon {
            settings: AddonSettings::new("v1", "", ""),
            on_conflict: "NONE".into(),
        };
        operator
            .account
            .meddle(theirs.named(&cluster(&operator).id, "theirs", Tags::new()))
            .unwrap();
        operator.edit("addons", json!([{"name": "theirs", "version": "v2"}]));
        assert_eq!(rest(&mut operator).await, ["eks:DeleteAddon"]);
        assert!(matches!(
            eks_writes(&operator).last(),
            Some(EksWrite::Delete {
                what: EksDeletion::Addon {
                    preserves: true,
                    ..
                },
                ..
            })
        ));
        assert_says(
            &condition(&operator.object(), "EKSAddonsConfigured"),
            "installed by someone else",
        );

        operator.edit("addons", Value::Null);
        assert_eq!(rest(&mut operator).await, NOTHING);
    });
}

#[test]
fn a_variable_of_the_cni_gets_its_earlier_value_back() {
    run(async {
        let variables =
            json!([{"name": "WARM_ENI_TARGET", "value": "5"}, {"name": "NEW", "value": "x"}]);
        let mut operator = built(json!({"vpcCni": {"env": variables}})).await;
        assert_eq!(cni_variables(&operator), variables);
        operator.edit("vpcCni", Value::Null);
        operator.restart();
        rest(&mut operator).await;
        assert_eq!(
            cni_variables(&operator),
            json!([{"name": "WARM_ENI_TARGET", "value": "1"}])
        );
    });
}

#[test]
fn the_cni_and_the_proxy_make_way_unless_they_are_protected() {
    run(async {
        let mut operator = unbuilt(
            1,
            json!({"vpcCni": {"disable": true}, "kubeProxy": {"disable": true}}),
        );
        let protected =
            json!({"metadata": {"labels": {"aws.cluster.x-k8s.io/prevent-deletion": ""}}});
        operator
            .workload()
            .inside()
            .objects
            .insert("ServiceAccount aws-node".into(), protected);
        rest(&mut operator).await;
        assert_eq!(
            Vec::from_iter(operator.workload().inside().objects.keys()),
            ["ServiceAccount aws-node"]
        );
    });
}

#[test]
fn a_spec_that_needs_nothing_inside_never_reaches_in() {
    run(async {
        let operator = with_node_group(json!({})).await;
        assert_eq!(operator.workload().inside().reads, 0);
    });
}

#[test]
fn a_cluster_that_cannot_be_reached_says_so_and_holds_up_nothing_in_aws() {
    run(async {
        let mut operator = unbuilt(1, json!({"kubeProxy": {"disable": true}}));
        operator.add_node_group(GROUP, 1, json!({}));
        operator.workload().inside().is_unreachable = true;
        operator.run_for(15 * MINUTE, |_| {}).await;
        assert!(conditions::is_ready(&operator.member(GROUP)));
        assert_says(
            &condition(&operator.object(), "Ready"),
            "it does not answer",
        );

        operator.workload().inside().is_unreachable = false;
        operator.run_for(MINUTE, |_| {}).await;
        assert_eq!(condition(&operator.object(), "Ready"), "True Ready: ");
        assert_eq!(operator.workload().inside().writes, 1);
    });
}

/// CAPA's policy lets no tag be removed from an add-on.
#[test]
fn an_addon_s_preservation_ends_without_untagging() {
    run(async {
        let addon = |preserves| json!([{"name": "coredns", "version": "v1", "preserveOnDelete": preserves}]);
        let mut operator =
            built(json!({"addons": addon(true), "additionalTags": {"a": "1"}})).await;
        operator.edit("addons", addon(false));
        assert_eq!(rest(&mut operator).await, ["eks:TagResource"]);

        operator.edit("additionalTags", Value::Null);
        let plan = operator.plan().await;
        let optional = plan
            .steps
            .iter()
            .filter_map(|step| step.optional.as_deref());
        assert_eq!(
            optional.collect::<Vec<_>>(),
            ["eks:UntagResource on add-ons, profiles and entries"]
        );

        operator.edit("addons", Value::Null);
        rest(&mut operator).await;
        let is_purged = |write: &EksWrite| {
            matches!(
                write,
                EksWrite::Delete {
                    what: EksDeletion::Addon {
                        preserves: false,
                        ..
                    },
                    ..
                }
            )
        };
        assert!(eks_writes(&operator).iter().any(is_purged));
    });
}
