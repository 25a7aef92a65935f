//! Edits that cannot be made, or not yet. The pool stays in service meanwhile, and loses no node to them.

use serde_json::{Value, json};
use slackwater_api::json;
use slackwater_plan::model::*;
use slackwater_plan::value::Id;
use slackwater_plan::write::{NewVersion, ScalingWrite, TemplateWrite};
use slackwater_sim::{Habits, MALFORMED_TYPE, Operator, UNKNOWN_KEY, UNWRITTEN_SECRET, run};

use crate::support::*;

const SECRET: &str = "spec.template.spec.bootstrap.dataSecretName";
const KUBERNETES: &str = "spec.template.spec.version";
const NEW_TOKEN: &str = "#cloud-config\ntoken: rotated";

fn edit_machine_pool(operator: &mut Operator, field: &str, value: impl Into<Value>) {
    operator.update_machine_pool(POOL, |pool| json::set(pool, field, value));
}

async fn actions_of_a_while(operator: &mut Operator) -> Vec<&'static str> {
    let before = operator.account.writes().len();
    operator.run_for(20 * MINUTE, |_| {}).await;
    actions_since(operator, before)
}

fn add_version_by_hand(operator: &Operator, image: &str) {
    let LaunchTemplate { id, latest, .. } = template(operator);
    let data = LaunchData {
        instance_type: Some("m7i.large".into()),
        image: image.into(),
        ..latest.data.clone()
    };
    let by_hand = TemplateWrite::AddVersion {
        template: id,
        follows: latest.number,
        version: Box::new(NewVersion {
            description: "by hand".into(),
            data,
        }),
    };
    operator.account.meddle(by_hand).unwrap();
}

/// The account's images are otherwise for any version.
async fn built_with_images_for_one_version() -> Operator {
    let operator = built(&[]).await;
    let name = |image: &mut Image| image.tags.extend([("Name".into(), "1.34.0".into())]);
    operator
        .account
        .tamper(|world| world.images.update_where(|_| true, name));
    operator
}

fn has_new_token(operator: &Operator) -> bool {
    template(operator).latest.data.user_data
        == UserData::Bytes(Confidential::new(NEW_TOKEN.as_bytes()))
}

#[test]
fn no_roll_starts_while_the_secret_is_missing() {
    run(async {
        let mut operator = built(&[]).await;
        edit_machine_pool(&mut operator, SECRET, UNWRITTEN_SECRET);
        operator.edit_pool(POOL, TYPE, json!("m7i.large"));
        assert_eq!(actions_of_a_while(&mut operator).await, [""; 0]);
        assert!(
            condition(&operator, "InstancesUpToDate").starts_with("False WaitingForBootstrapData")
        );

        edit_machine_pool(&mut operator, SECRET, "other");
        assert_eq!(rest(&mut operator).await, ROLL);
    });
}

#[test]
fn an_upgrade_waits_for_the_data_of_its_new_bootstrap_config_and_rolls_once() {
    run(async {
        let mut operator = built_with_images_for_one_version().await;
        publish_image(&operator, "ami-3", "1.35.0");
        edit_machine_pool(&mut operator, "status.observedGeneration", 1);
        edit_machine_pool(&mut operator, "metadata.generation", 2);
        edit_machine_pool(&mut operator, KUBERNETES, "v1.35.0");
        assert_eq!(actions_of_a_while(&mut operator).await, [""; 0]);

        let is_created = "status.initialization.bootstrapDataSecretCreated";
        edit_machine_pool(&mut operator, is_created, false);
        edit_machine_pool(&mut operator, "status.observedGeneration", 2);
        assert_eq!(actions_of_a_while(&mut operator).await, [""; 0]);

        edit_machine_pool(&mut operator, SECRET, "other");
        edit_machine_pool(&mut operator, is_created, true);
        assert_eq!(rest(&mut operator).await, ROLL);
        assert_eq!(template(&operator).latest.data.image, "ami-3");
    });
}

#[test]
fn a_pool_whose_next_image_is_not_out_still_scales_and_gets_its_token() {
    run(async {
        let mut operator = built_with_images_for_one_version().await;
        edit_machine_pool(&mut operator, KUBERNETES, "v1.35.0");
        edit_machine_pool(&mut operator, "spec.replicas", 4);
        operator.set_cloud_init_data(NEW_TOKEN);
        assert_eq!(actions_of_a_while(&mut operator).await, [UPDATE, VERSION]);
        assert!(has_new_token(&operator));
        assert!(condition(&operator, "Ready").starts_with("False LaunchTemplateReconcileFailed"));

        publish_image(&operator, "ami-3", "1.35.0");
        assert_eq!(actions_of_a_while(&mut operator).await, ROLL);
        assert_eq!(condition(&operator, "Ready"), "True Ready: ");
    });
}

#[test]
fn a_version_that_ec2_refuses_does_not_hold_up_the_token() {
    run(async {
        let mut operator = built(&[]).await;
        operator.edit_pool(POOL, TYPE, json!(MALFORMED_TYPE));
        assert_eq!(actions_of_a_while(&mut operator).await, [""; 0]);
        operator.set_cloud_init_data(NEW_TOKEN);
        operator.run_for(2 * MINUTE, |_| {}).await;
        assert!(has_new_token(&operator));
        assert!(condition(&operator, "Ready").contains(MALFORMED_TYPE));
    });
}

#[test]
fn no_node_goes_for_a_version_that_the_group_cannot_launch() {
    run(async {
        let mut operator = built(&[]).await;
        let before = operator.node_ids();
        operator.edit_pool(POOL, "awsLaunchTemplate.sshKeyName", json!(UNKNOWN_KEY));
        assert_eq!(actions_of_a_while(&mut operator).await, [VERSION]);
        assert!(condition(&operator, "Ready").contains("key pair"));
        assert_eq!(operator.node_ids(), before);
    });
}

#[test]
fn a_refresh_that_is_denied_stays_the_cause() {
    run(async {
        let mut operator = built(&[]).await;
        operator.account.set_habits(Habits {
            denied: [REFRESH].into(),
            ..Habits::default()
        });
        operator.edit_pool(POOL, TYPE, json!("m7i.large"));
        actions_of_a_while(&mut operator).await;
        assert!(condition(&operator, "Ready").contains(REFRESH));
    });
}

#[test]
fn a_version_by_hand_is_undone_without_a_roll() {
    run(async {
        let mut operator = built(&[("awsLaunchTemplate.ami.id", json!("ami-2"))]).await;
        let latest = template(&operator).latest;
        add_version_by_hand(&operator, "ami-1");
        let actions = rest(&mut operator).await;
        assert!(!actions.contains(&REFRESH), "{actions:?}");
        assert_eq!(template(&operator).latest.data, latest.data);
    });
}

#[test]
fn sizes_that_exclude_the_replicas_move_no_node() {
    for (field, size) in [("maxSize", 2), ("minSize", 5)] {
        run(async {
            let mut operator = built(&[]).await;
            operator.edit_pool(POOL, field, json!(size));
            assert_eq!(rest(&mut operator).await, [""; 0], "{field}");
            edit_machine_pool(&mut operator, "spec.replicas", size);
            assert_eq!(rest(&mut operator).await, [UPDATE], "{field}");
            assert_eq!(group(&operator).desired, size);
        });
    }
}

#[test]
fn a_hook_is_not_made_anew_while_an_instance_waits_at_one() {
    run(async {
        let mut hook = json!({"name": "a", "lifecycleTransition": "autoscaling:EC2_INSTANCE_LAUNCHING", "notificationMetadata": "m"});
        let mut operator = built(&[("lifecycleHooks", json!([hook]))]).await;
        let set_state = |operator: &Operator, state| {
            operator.account.tamper(|world| {
                world
                    .scaling_groups
                    .update(&Id::new(POOL), |group| group.members[0].state = state)
            });
        };
        set_state(&operator, MemberState::AwaitingLaunch);
        json::remove(&mut hook, "notificationMetadata");
        operator.edit_pool(POOL, "lifecycleHooks", json!([hook]));
        assert_eq!(rest(&mut operator).await, [""; 0]);
        set_state(&operator, MemberState::Active);
        assert_eq!(
            rest(&mut operator).await,
            [
                "autoscaling:DeleteLifecycleHook",
                "autoscaling:PutLifecycleHook"
            ]
        );
    });
}

#[test]
fn a_pool_that_is_short_says_so_if_others_have_suspended_its_launches() {
    run(async {
        let mut operator = built(&[]).await;
        let suspend = ScalingWrite::Suspend {
            group: Id::new(POOL),
            processes: ["Launch".to_owned()].into(),
        };
        operator.account.meddle(suspend).unwrap();
        edit_machine_pool(&mut operator, "spec.replicas", 4);
        actions_of_a_while(&mut operator).await;
        let launched = condition(&operator, "InstancesLaunched");
        assert!(
            launched.starts_with("False LaunchFailed") && launched.contains("suspended"),
            "{launched}"
        );
    });
}

#[test]
fn an_edit_that_is_taken_back_before_any_node_has_it_replaces_none() {
    let key = "awsLaunchTemplate.sshKeyName";
    let disable = "refreshPreferences.disable";
    let stories: [&[(&str, Value)]; 3] = [
        &[(key, json!(UNKNOWN_KEY))],
        &[
            (key, json!(UNKNOWN_KEY)),
            (TYPE, json!("m7i.large")),
            (TYPE, json!("m6i.large")),
        ],
        &[
            (disable, json!(true)),
            (key, json!("key")),
            (disable, json!(false)),
        ],
    ];
    for edits in stories {
        run(async {
            let mut operator = built(&[]).await;
            let before = operator.node_ids();
            for (field, value) in edits.iter().chain([&(key, Value::Null)]) {
                operator.edit_pool(POOL, field, value.clone());
                actions_of_a_while(&mut operator).await;
            }
            assert_eq!(
                (count(&operator, REFRESH), operator.node_ids()),
                (0, before),
                "{edits:?}"
            );
            assert_eq!(condition(&operator, "Ready"), "True Ready: ");
        });
    }
}

#[test]
fn taking_an_edit_back_cancels_a_refresh_that_has_yet_to_act() {
    run(async {
        let suspension = "suspendProcesses.processes.instanceRefresh";
        let mut operator = built(&[(suspension, json!(true))]).await;
        let before = operator.node_ids();
        for (field, value) in [
            (TYPE, json!("m7i.large")),
            (TYPE, json!("m6i.large")),
            (suspension, json!(false)),
        ] {
            operator.edit_pool(POOL, field, value);
            actions_of_a_while(&mut operator).await;
        }
        assert!(was_warned(&operator, "InstanceRefresh is suspended"));
        assert_eq!(
            (count(&operator, REFRESH), operator.node_ids()),
            (1, before)
        );
    });
}

#[test]
fn an_image_by_hand_gives_way_to_one_that_the_spec_finds() {
    run(async {
        let mut operator = built(&[]).await;
        publish_image(&operator, "ami-9", "of-another-kind");
        add_version_by_hand(&operator, "ami-9");
        assert!(!rest(&mut operator).await.contains(&REFRESH));
        assert_eq!(template(&operator).latest.data.image, "ami-2");
    });
}
