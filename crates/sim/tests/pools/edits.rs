//! What each change costs: its exact writes, and whether any node is replaced.

use serde_json::{Value, json};
use slackwater_api::{json, keys, metadata};
use slackwater_plan::model::*;
use slackwater_plan::value::Id;
use slackwater_sim::{Operator, Reconciled, SOLD_OUT, assert_same, facts, run};

use crate::support::*;

const PRUNE: &str = "ec2:DeleteLaunchTemplateVersions";

fn hook(name: &str, timeout: &str) -> Value {
    json!({"name": name, "lifecycleTransition": "autoscaling:EC2_INSTANCE_LAUNCHING", "heartbeatTimeout": timeout})
}

#[test]
fn a_new_pool_with_tags_takes_two_writes_and_leaves_nothing_behind() {
    run(async {
        let mut operator = Operator::new(&slackwater_sim::Account::new(1), "demo", cluster_spec());
        let empty = facts(&operator.account.truth());
        rest(&mut operator).await;
        let fields = [
            ("additionalTags", json!({"team": "a"})),
            ("lifecycleHooks", json!([hook("a", "1m")])),
        ];
        operator.add_pool(POOL, 3, pool_spec(&fields));
        assert_eq!(
            rest(&mut operator).await,
            [
                "autoscaling:CreateAutoScalingGroup",
                "ec2:CreateLaunchTemplate"
            ]
        );
        assert_eq!(listed(&operator).len(), 3);
        let pool = operator.pool(POOL);
        assert_eq!(pool["status"]["ready"], true);
        assert_eq!(pool["spec"]["providerID"], json!(group(&operator).arn));
        assert_eq!(
            metadata::annotation(&pool, keys::MACHINE_TAGS),
            Some(r#"{"team":"a"}"#)
        );

        let saves = operator.saves();
        assert_eq!(rest(&mut operator).await, [""; 0]);
        assert_eq!(operator.saves(), saves);
        operator.destroy().await;
        tokio::time::sleep(10 * MINUTE).await;
        assert_same(
            &facts(&operator.account.truth()),
            &empty,
            "something is left",
        );
    });
}

#[test]
fn each_edit_makes_its_own_writes_and_only_a_roll_replaces_nodes() {
    let table: [(&str, Value, &[&str]); 21] = [
        (TYPE, json!("m7i.large"), ROLL),
        ("awsLaunchTemplate.ami.id", json!("ami-1"), ROLL),
        ("awsLaunchTemplate.sshKeyName", json!("key"), ROLL),
        ("awsLaunchTemplate.iamInstanceProfile", json!("nodes"), ROLL),
        ("awsLaunchTemplate.rootVolume", json!({"size": 40}), ROLL),
        (
            "awsLaunchTemplate.nonRootVolumes",
            json!([{"deviceName": "/dev/sdb", "size": 9}]),
            ROLL,
        ),
        (
            "awsLaunchTemplate.instanceMetadataOptions",
            json!({"httpProtocolIpv6": "enabled"}),
            ROLL,
        ),
        (
            "awsLaunchTemplate.privateDnsName",
            json!({"enableResourceNameDnsARecord": true}),
            ROLL,
        ),
        (
            "awsLaunchTemplate.spotMarketOptions",
            json!({"maxPrice": "0.050"}),
            ROLL,
        ),
        ("awsLaunchTemplate.marketType", json!("Spot"), ROLL),
        (
            "awsLaunchTemplate.capacityReservationPreference",
            json!("None"),
            ROLL,
        ),
        // The pool is on this image already.
        ("awsLaunchTemplate.ami.id", json!("ami-2"), &[]),
        ("awsLaunchTemplate.marketType", json!("OnDemand"), &[]),
        ("refreshPreferences.minHealthyPercentage", json!(50), &[]),
        ("maxSize", json!(20), &[UPDATE]),
        ("defaultCoolDown", json!("1m"), &[UPDATE]),
        ("defaultInstanceWarmup", json!("90s"), &[UPDATE]),
        (
            "mixedInstancesPolicy",
            json!({"overrides": [{"instanceType": "c7i.large"}]}),
            &[UPDATE],
        ),
        (
            "subnets",
            json!([{"filters": [{"name": "tag:Name", "values": ["private-a"]}]}]),
            &[UPDATE],
        ),
        (
            "suspendProcesses.processes.azRebalance",
            json!(true),
            &["autoscaling:SuspendProcesses"],
        ),
        (
            "lifecycleHooks",
            json!([hook("a", "1m")]),
            &["autoscaling:PutLifecycleHook"],
        ),
    ];
    for (field, value, expected) in table {
        run(async {
            let mut operator = built(&[]).await;
            let before = operator.node_ids();
            operator.edit_pool(POOL, field, value.clone());
            assert_eq!(rest(&mut operator).await, expected, "{field}: {value}");
            let kept = operator.node_ids().intersection(&before).count();
            assert_eq!(kept, if expected == ROLL { 0 } else { 3 }, "{field}");
            assert_eq!(listed(&operator).len(), 3, "{field}");
        });
    }
}

#[test]
fn what_the_spec_drops_is_taken_back() {
    run(async {
        let mut notifying = hook("a", "1m");
        notifying["notificationMetadata"] = "text".into();
        let mut operator = built(&[
            ("lifecycleHooks", json!([notifying, hook("b", "1m")])),
            (
                "suspendProcesses",
                json!({"all": true, "processes": {"launch": false}}),
            ),
            (
                "mixedInstancesPolicy",
                json!({"overrides": [{"instanceType": "c7i.large"}]}),
            ),
        ])
        .await;
        assert_eq!(group(&operator).suspended.len(), 8);
        operator.edit_pool(POOL, "lifecycleHooks", json!([hook("a", "1m")]));
        operator.edit_pool(POOL, "suspendProcesses", Value::Null);
        operator.edit_pool(POOL, "mixedInstancesPolicy", Value::Null);
        rest(&mut operator).await;
        let world = operator.account.truth();
        let hooks: Vec<_> = world
            .hooks
            .iter()
            .map(|hook| (hook.settings.name.as_str(), hook.settings.metadata.clone()))
            .collect();
        assert_eq!(hooks, [("a", None)]);
        assert!(group(&operator).suspended.is_empty());
        assert_eq!(group(&operator).source.unwrap().mixed, None);
    });
}

#[test]
fn a_tag_changes_in_place_even_if_it_is_the_clusters() {
    run(async {
        let mut operator = built(&[("additionalTags", json!({"old": "x"}))]).await;
        let before = operator.node_ids();
        operator.edit("additionalTags", json!({"team": "a", "cost": "cluster"}));
        operator.edit_pool(POOL, "additionalTags", json!({"cost": "pool"}));
        assert!(!rest(&mut operator).await.contains(&REFRESH));
        assert_eq!(operator.node_ids(), before);

        let world = operator.account.truth();
        let template = template(&operator);
        let mut all = vec![
            group(&operator).tags,
            template.tags,
            template.latest.data.instance_tags,
        ];
        all.extend(operator.nodes().into_iter().map(|node| node.tags));
        all.extend(world.volumes.iter().map(|volume| volume.tags.clone()));
        assert_eq!(all.len(), 9);
        for tags in all {
            assert_eq!(
                (&*tags["team"], &*tags["cost"], tags.get("old")),
                ("a", "pool", None)
            );
        }
    });
}

#[test]
fn a_rotated_token_reaches_the_template_within_a_minute_and_old_versions_go() {
    run(async {
        let mut operator = built(&[]).await;
        operator.update_pool(POOL, |pool| {
            metadata::annotate(pool, keys::FOLLOW_BOOTSTRAP_DATA, "true".into())
        });
        operator.set_cloud_init_data("token: aaaaaa.0123456789abcdef");
        assert_eq!(
            rest(&mut operator).await,
            ROLL,
            "more than the token differs"
        );
        let before = operator.node_ids();
        let script = async {
            for data in [
                "token: bbbbbb.0123456789abcdef",
                "token: cccccc.0123456789abcdef",
                "token: dddddd.0123456789abcdef",
            ] {
                tokio::time::sleep(7 * MINUTE).await;
                operator.set_cloud_init_data(data);
                tokio::time::sleep(MINUTE).await;
                let expected = UserData::Bytes(Confidential::new(data.as_bytes()));
                assert_eq!(template(&operator).latest.data.user_data, expected);
            }
        };
        operator.run_controller(script).await;
        assert_eq!(operator.node_ids(), before);
        assert_eq!((count(&operator, REFRESH), count(&operator, PRUNE)), (1, 2));
        let world = operator.account.truth();
        let versions: Vec<_> = world
            .attributes_of(&template(&operator).handle())
            .unwrap()
            .keys()
            .collect();
        assert_eq!(versions, ["1", "4", "5"]);
    });
}

#[test]
fn other_bootstrap_data_rolls_only_under_another_name() {
    run(async {
        let mut operator = built(&[]).await;
        operator.set_cloud_init_data("#cloud-config\nruncmd: [reboot]");
        assert_eq!(rest(&mut operator).await, [VERSION]);
        operator.update_machine_pool(POOL, |pool| {
            json::set(pool, "spec.template.spec.bootstrap.dataSecretName", "other")
        });
        assert_eq!(rest(&mut operator).await, ROLL);
    });
}

#[test]
fn a_newer_image_is_a_notice_until_the_pool_follows_it() {
    run(async {
        let mut operator = built(&[]).await;
        publish_image(&operator, "ami-3", "1.34.0");
        assert_eq!(rest(&mut operator).await, [""; 0]);
        assert!(was_warned(&operator, "though ami-3 is newer"));
        operator.edit_pool(POOL, TYPE, json!("m7i.large"));
        rest(&mut operator).await;
        assert!(
            operator.nodes().iter().all(|node| node.image == "ami-2"),
            "another edit brought it in"
        );

        operator.update_pool(POOL, |pool| {
            metadata::annotate(pool, keys::FOLLOW_IMAGE, "true".into())
        });
        assert_eq!(rest(&mut operator).await, ROLL);
        assert!(operator.nodes().iter().all(|node| node.image == "ami-3"));
    });
}

#[test]
fn an_image_that_vanishes_replaces_no_node_and_a_new_kubernetes_version_does() {
    run(async {
        let mut operator = unbuilt(1, cluster_spec(), &[]);
        publish_image(&operator, "ami-3", "1.34.0");
        publish_image(&operator, "ami-4", "1.34.0");
        publish_image(&operator, "ami-5", "1.35.0");
        rest(&mut operator).await;
        operator
            .account
            .tamper(|world| world.remove(&Id::<Image>::new("ami-4").handle()));
        assert_eq!(rest(&mut operator).await, [VERSION]);
        assert_eq!(template(&operator).latest.data.image, "ami-3");

        operator
            .account
            .tamper(|world| world.remove(&Id::<Image>::new("ami-3").handle()));
        operator.update_machine_pool(POOL, |pool| {
            json::set(pool, "spec.template.spec.version", "v1.35.0")
        });
        assert_eq!(rest(&mut operator).await, ROLL);
        assert!(operator.nodes().iter().all(|node| node.image == "ami-5"));
    });
}

#[test]
fn with_the_refresh_disabled_only_new_nodes_get_an_edit() {
    run(async {
        let mut operator = built(&[("refreshPreferences.disable", json!(true))]).await;
        operator.edit_pool(POOL, TYPE, json!("m7i.large"));
        assert_eq!(rest(&mut operator).await, [VERSION]);
        operator.edit_pool(POOL, "refreshPreferences", Value::Null);
        assert_eq!(rest(&mut operator).await, [""; 0]);
    });
}

#[test]
fn an_edit_during_a_roll_cancels_it_and_starts_one_more() {
    run(async {
        let mut operator = built(&[]).await;
        operator.edit_pool(POOL, TYPE, json!("m7i.large"));
        operator.run_for(MINUTE, |_| {}).await;
        assert!(
            condition(&operator, "InstancesUpToDate")
                .contains("because of awsLaunchTemplate.instanceType")
        );
        assert_eq!(condition(&operator, "Ready"), "True Ready: ");
        operator.edit_pool(POOL, TYPE, json!("c7i.large"));
        operator.run_for(30 * MINUTE, |_| {}).await;
        assert!(
            operator
                .nodes()
                .iter()
                .all(|node| node.instance_type == "c7i.large")
        );
        assert_eq!(
            (count(&operator, VERSION), count(&operator, REFRESH)),
            (2, 2)
        );
        assert_eq!(count(&operator, "autoscaling:CancelInstanceRefresh"), 1);
    });
}

#[test]
fn a_failed_launch_and_a_failed_refresh_show_with_awss_reason() {
    run(async {
        let mut operator = built(&[]).await;
        operator.edit_pool(POOL, TYPE, json!(SOLD_OUT));
        operator.run_for(60 * MINUTE, |_| {}).await;
        let reason = "We currently do not have sufficient sold.out capacity";
        for (name, start) in [
            (
                "InstancesLaunched",
                "False LaunchFailed: pool workers has 2 of 3",
            ),
            ("InstancesUpToDate", "False InstanceRefreshFailed"),
            ("Ready", "False"),
        ] {
            let found = condition(&operator, name);
            assert!(
                found.starts_with(start) && found.contains(reason),
                "{found}"
            );
        }
        assert_eq!(
            operator.pool(POOL)["status"]["ready"],
            true,
            "Cluster API would stop following the pool"
        );
        assert_eq!(count(&operator, REFRESH), 1);

        operator.edit_pool(POOL, TYPE, json!("m7i.large"));
        rest(&mut operator).await;
        assert_eq!(condition(&operator, "Ready"), "True Ready: ");
        assert_eq!(
            operator
                .nodes()
                .iter()
                .filter(|node| node.instance_type == "m7i.large")
                .count(),
            3
        );
    });
}

#[test]
fn replicas_outside_the_sizes_stop_a_new_pool_and_leave_an_old_one_as_it_is() {
    run(async {
        let mut operator = unbuilt(1, cluster_spec(), &[("maxSize", json!(2))]);
        let refused = operator.reconcile_with_retries().await;
        assert!(
            matches!(&refused, Reconciled::Refused(problem) if problem.message.contains("maxSize is 2")),
            "{refused:?}"
        );
        operator.edit_pool(POOL, "maxSize", json!(3));
        rest(&mut operator).await;
        operator.update_machine_pool(POOL, |pool| pool["spec"]["replicas"] = 0.into());
        assert_eq!(rest(&mut operator).await, [""; 0]);
        assert!(condition(&operator, "Ready").starts_with("False ReplicasOutOfRange"));
    });
}

#[test]
fn no_default_moves_a_private_pool_into_public_subnets() {
    run(async {
        let mut operator = built(&[]).await;
        let private = group(&operator).subnets;
        operator.edit_pool(POOL, "availabilityZones", json!(["us-east-2a"]));
        operator.edit_pool(POOL, "maxSize", json!(5));
        rest(&mut operator).await;
        assert!(was_warned(
            &operator,
            "it would put nodes into a public subnet"
        ));
        assert!(condition(&operator, "ChangesSafe").contains("ChangeWithheld"));
        assert_eq!(
            (group(&operator).subnets, group(&operator).max),
            (private, 5)
        );
        for (side, subnets) in [("private", 1), ("all", 2)] {
            operator.edit_pool(POOL, "availabilityZoneSubnetType", json!(side));
            rest(&mut operator).await;
            assert_eq!(group(&operator).subnets.len(), subnets);
        }
    });
}
