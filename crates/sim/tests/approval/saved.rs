//! A run with a saved plan makes no write that the plan lacks, and all that it has.

use serde_json::json;
use slackwater_sim::meddling::Meddling;
use slackwater_sim::{Account, Command, Front, Operator, Reconciled, run, specs};

use crate::support::*;

#[test]
fn a_write_that_becomes_needed_after_the_plan_is_not_made() {
    let harmless: [(Meddle, &str); 2] = [
        (
            |account| commit(Meddling::DeleteRoute, account),
            "ec2:CreateRoute",
        ),
        (
            |account| {
                account.tamper(|world| {
                    world
                        .subnets
                        .update_where(|_| true, |subnet| drop(subnet.tags.remove("Name")))
                })
            },
            "ec2:CreateTags",
        ),
    ];
    for (meddle, action) in MEANWHILE.into_iter().chain(harmless) {
        run(async {
            let mut operator = built_and_edited().await;
            let account = operator.account.clone();
            let mut before = 0;
            let meanwhile = || {
                meddle(&account);
                before = account.writes().len();
            };
            assert_eq!(
                operator
                    .run_with_saved_plan(Command::Apply, meanwhile)
                    .await,
                Reconciled::Held,
                "{action}"
            );
            for write in &account.writes()[before..] {
                let write = format!("{write:?}");
                assert!(
                    write.contains(r#"tags: {"team": "a"}"#),
                    "{action}: {write}"
                );
            }
        });
    }
}

#[test]
fn a_whole_cluster_is_built_and_destroyed_within_its_saved_plans() {
    let edits = [
        ("additionalTags", json!({})),
        ("network.vpc.ipv6", json!({})),
        (
            "network.vpc.emptyRoutesDefaultVPCSecurityGroup",
            json!(true),
        ),
        ("bastion.enabled", json!(true)),
        (
            "controlPlaneLoadBalancer.loadBalancerType",
            json!("classic"),
        ),
    ];
    for (seed, (field, value)) in (0..).zip(edits) {
        run(async {
            let mut operator = Operator::new(&Account::new(seed), "c", specs::nlb());
            operator.front = Front::CommandLine;
            operator.edit(field, value);
            operator.add_control_plane_machine("m", plain_machine());
            operator.add_pool(
                "p",
                2,
                json!({"minSize": 1, "maxSize": 3, "awsLaunchTemplate": plain_machine()}),
            );
            for command in [Command::Apply, Command::Destroy] {
                assert_eq!(
                    operator.run_with_saved_plan(command, || {}).await,
                    Reconciled::Settled,
                    "{field} {command:?}"
                );
            }
        });
    }
}

#[test]
fn a_nat_gateway_is_made_again_within_its_saved_plan_and_no_machine_passes_for_new() {
    run(async {
        let mut operator = built_and_edited().await;
        commit(Meddling::DeleteNat, &operator.account);
        tokio::time::sleep(slackwater_sim::READ_LAG).await;
        let shown = operator
            .run_with_prompt(Command::Apply, |_| false)
            .await
            .shown
            .concat();
        assert!(
            shown
                .iter()
                .any(|title| title.starts_with("update instance m: + tag team")),
            "{shown:#?}"
        );
        assert_eq!(
            operator.run_with_saved_plan(Command::Apply, || {}).await,
            Reconciled::Settled
        );
    });
}
