//! Crashes, lost replies and reads that lag.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use slackwater_api::json;
use slackwater_plan::model::*;
use slackwater_plan::write::{EksWrite, PartUpdate, Write};
use slackwater_sim::{Front, Habits, Operator, Strike, run};

use crate::support::*;

fn edit_much(operator: &mut Operator) {
    operator.edit("version", json!("v1.34.0"));
    operator.edit("upgradePolicy", json!("standard"));
    operator.edit("addons", json!([{"name": "coredns", "version": "v2"}]));
    operator.edit("accessEntries", json!([]));
    for name in [GROUP, "plain"] {
        operator.update_owner(name, |pool| {
            pool["spec"]["template"]["spec"]["version"] = json!("v1.34.0")
        });
    }
}

/// Builds, edits and destroys, and checks the account after each.
async fn live(operator: &mut Operator) {
    rest(operator).await;
    assert_eq!(operator.nodes().len(), 3);
    edit_much(operator);
    rest(operator).await;
    let world = operator.account.truth();
    assert_eq!(
        cluster(operator).server.unwrap().version.to_string(),
        "1.34"
    );
    assert!(
        world
            .addons
            .iter()
            .all(|addon| addon.settings.version == "v2")
            && world.access_entries.iter().next().is_none()
    );
    let is_roll = |write: &EksWrite| matches!(write, EksWrite::Update { update, .. } if matches!(**update, PartUpdate::Nodes(_)));
    assert_eq!(
        eks_writes(operator).into_iter().filter(is_roll).count(),
        2,
        "each group is rolled once"
    );
    assert_eq!(rest(operator).await, NOTHING);
    operator.destroy().await;
    assert_eq!(remains(operator), NOTHING);
}

#[test]
fn a_crash_or_a_lost_reply_after_any_write_to_eks_or_iam_repeats_and_leaks_nothing() {
    let writes = run(async {
        let mut operator = with_everything(1);
        live(&mut operator).await;
        operator.account.writes()
    });
    let mut struck = BTreeSet::new();
    for (index, write) in writes.iter().enumerate() {
        if !matches!(write, Write::Eks(_) | Write::Iam(_)) || !struck.insert(write.action()) {
            continue;
        }
        let strike = if struck.len() % 3 == 0 {
            Strike::LostReply
        } else {
            Strike::Crash
        };
        println!("{strike:?} after {}", write.action());
        run(async {
            let mut operator = with_everything(1);
            operator.account.set_habits(Habits {
                strike: Some((index + 1, strike)),
                ..Habits::default()
            });
            live(&mut operator).await;
        });
    }
    assert!(struck.len() >= 20, "{struck:?}");
}

/// `SLACKWATER_SEEDS` plays more.
#[test]
fn seeded_lives_with_lagging_reads_and_faults_end_as_a_calm_one_does() {
    let seeds = std::env::var("SLACKWATER_SEEDS").map_or(6, |count| count.parse().unwrap());
    // Seed 75 misses a security group that the status already has, which must roll no node.
    // Seed 181 plans many times while a NAT gateway is pending, for subnets whose route tables share a name.
    for seed in (0..seeds).chain([75, 181]) {
        println!("seed {seed}");
        run(async {
            let mut operator = with_everything(seed);
            if seed % 3 == 2 {
                operator.front = Front::CommandLine;
                operator.keeps_output = true;
            }
            operator.account.set_habits(Habits {
                lag: Duration::from_secs(20),
                erratic: seed % 2 == 1,
                throttling: 0.02,
                server_errors: 0.01,
                lost_replies: 0.03,
                crashes: 0.02,
                ..Habits::default()
            });
            live(&mut operator).await;
        });
    }
}

#[test]
fn a_machine_whose_id_was_not_saved_is_found_under_the_name_in_eks() {
    run(async {
        let mut operator = unbuilt(1, json!({}));
        operator.add_worker(
            "worker",
            json!({"instanceType": "m6i.large", "ami": {"id": "ami-1"}}),
        );
        rest(&mut operator).await;
        let node = operator.nodes().remove(0);
        assert_eq!(
            node.tags["sigs.k8s.io/cluster-api-provider-aws/cluster/default_demo"],
            "owned"
        );
        // CAPA sends no client token.
        operator.account.tamper(|world| {
            world
                .instances
                .update(&node.id, |node: &mut Instance| node.client_token = None)
        });
        operator.update_member("worker", |machine| {
            for field in ["spec.providerID", "spec.instanceID", "status"] {
                json::remove(machine, field);
            }
        });
        operator.restart();
        assert!(!rest(&mut operator).await.contains(&"ec2:RunInstances"));
        assert_eq!(
            operator.member("worker")["spec"]["instanceID"],
            node.id.to_string()
        );
    });
}
