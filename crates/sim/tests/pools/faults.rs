//! Crashes, lost replies and lagging reads lose no roll, double none, and drop no running node from the list.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;
use slackwater_plan::model::MemberState;
use slackwater_sim::scenario::Troubles;
use slackwater_sim::{Front, Habits, Operator, Strike, assert_same, facts, run};

use crate::support::*;

/// Runs the controller, and checks all the while that an entry of the list stays, in its place, while its instance does.
async fn run_watching_the_list(operator: &mut Operator, duration: Duration) {
    let mut earlier = listed(operator);
    let mut saves = operator.saves();
    let check = |operator: &Operator| {
        if std::mem::replace(&mut saves, operator.saves()) == saves {
            return;
        }
        let now = listed(operator);
        let running = operator.node_ids();
        earlier.retain(|id| now.contains(id) || running.contains(id));
        assert!(now.starts_with(&earlier), "{now:?} follows {earlier:?}");
        earlier = now;
    };
    operator.run_for(duration, check).await;
}

fn assert_all_are(operator: &Operator, instance_type: &str, count: usize) {
    let types: Vec<_> = operator
        .nodes()
        .into_iter()
        .map(|node| node.instance_type)
        .collect();
    assert_eq!(types, vec![instance_type; count]);
    assert_eq!(BTreeSet::from_iter(listed(operator)), operator.node_ids());
}

#[test]
fn a_fault_at_either_write_of_a_roll_leaves_one_version_and_one_refresh() {
    for strike in [Strike::Crash, Strike::LostReply] {
        for write in [1, 2] {
            for seed in 0..6 {
                run(async {
                    let mut operator = unbuilt(seed, cluster_spec(), &[]);
                    rest(&mut operator).await;
                    operator.account.set_habits(Habits {
                        strike: Some((operator.account.writes().len() + write, strike)),
                        // The refresh is over before every read shows that it has begun.
                        lag: 4 * MINUTE,
                        erratic: seed % 2 == 0,
                        speedup: Some(10),
                        ..Habits::default()
                    });
                    operator.account.tamper(|_| {});
                    operator.edit_pool(POOL, TYPE, json!("m7i.large"));
                    run_watching_the_list(&mut operator, 30 * MINUTE).await;
                    assert_all_are(&operator, "m7i.large", 3);
                    let made = (template(&operator).latest.number, count(&operator, REFRESH));
                    assert_eq!(made, (2, 1), "{strike:?} at write {write}, seed {seed}");
                });
            }
        }
    }
}

#[test]
fn the_command_line_resumes_a_roll_that_a_crash_left() {
    run(async {
        let mut operator = unbuilt(1, cluster_spec(), &[]);
        operator.front = Front::CommandLine;
        rest(&mut operator).await;
        let strike = Some((operator.account.writes().len() + 1, Strike::Crash));
        operator.account.set_habits(Habits {
            strike,
            ..Habits::default()
        });
        operator.edit_pool(POOL, TYPE, json!("m7i.large"));
        assert_eq!(rest(&mut operator).await, ROLL);
        operator.destroy().await;
        assert_eq!(operator.nodes(), []);
    });
}

/// `SLACKWATER_SEEDS` in the environment plays more.
#[test]
fn whole_lives_under_random_troubles() {
    let seeds = std::env::var("SLACKWATER_SEEDS").map_or(20, |count| count.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        run(live(seed));
    }
}

#[test]
fn an_older_read_brings_no_terminated_instance_back_into_the_list() {
    for seed in 0..20 {
        run(async {
            let mut operator = unbuilt(seed, cluster_spec(), &[]);
            rest(&mut operator).await;
            operator.account.set_habits(Habits {
                lag: 2 * MINUTE,
                erratic: true,
                ..Habits::default()
            });
            operator.account.tamper(|_| {});
            operator.edit_pool(POOL, TYPE, json!("m7i.large"));
            let mut history = vec![listed(&operator)];
            operator
                .run_for(15 * MINUTE, |operator| {
                    history.push(listed(operator));
                    history.dedup();
                })
                .await;
            for id in history.iter().flatten() {
                let mut presence: Vec<_> = history.iter().map(|list| list.contains(id)).collect();
                presence.dedup();
                let stays = presence.iter().filter(|is_listed| **is_listed).count();
                assert_eq!(stays, 1, "seed {seed}: {id} in {history:?}");
            }
        });
    }
}

async fn live(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let mut operator = unbuilt(seed, cluster_spec(), &[]);
    let empty = facts(&operator.account.truth());
    let troubles = Troubles::random(seed);
    operator.account.set_habits(troubles.aws.clone());
    operator.account.tamper(|_| {});
    operator.set_save_faults(troubles.saves);
    operator.settle().await;

    let mut instance_type = "m6i.large".to_owned();
    let mut replicas = 3;
    let mut rolls = 0;
    for edit in 0..rng.u8(1..6) {
        match rng.u8(..4) {
            0 => {
                replicas = rng.usize(1..6);
                operator
                    .update_machine_pool(POOL, |pool| pool["spec"]["replicas"] = replicas.into());
            }
            1 => operator.edit_pool(POOL, "additionalTags", json!({format!("edit-{edit}"): "x"})),
            2 => operator.set_cloud_init_data(rng.choice(["a", "b", "c"]).unwrap()),
            _ => {
                instance_type = format!("m{edit}.large");
                operator.edit_pool(POOL, TYPE, json!(instance_type));
                rolls += 1;
            }
        }
        // The process is killed at any moment, with the next edit waiting.
        run_watching_the_list(&mut operator, Duration::from_secs(rng.u64(..600))).await;
        operator.restart();
    }
    let Habits { lag, erratic, .. } = troubles.aws;
    operator.account.set_habits(Habits {
        lag,
        erratic,
        ..Habits::default()
    });
    run_watching_the_list(&mut operator, 60 * MINUTE).await;

    assert_all_are(&operator, &instance_type, replicas);
    assert!(
        count(&operator, REFRESH) <= rolls,
        "{rolls} edits needed a roll"
    );
    assert!(
        group(&operator)
            .members
            .iter()
            .all(|member| member.state == MemberState::Active)
    );
    let wanted = operator.pool(POOL)["spec"]["additionalTags"].clone();
    for node in operator.nodes() {
        let edited = node
            .tags
            .into_iter()
            .filter(|(key, _)| key.starts_with("edit-"));
        let edited: serde_json::Map<_, _> =
            edited.map(|(key, value)| (key, value.into())).collect();
        assert_eq!(edited, wanted.as_object().cloned().unwrap_or_default());
    }
    assert_eq!(rest(&mut operator).await, [""; 0]);

    operator.account.set_habits(troubles.aws);
    operator.destroy().await;
    tokio::time::sleep(10 * MINUTE).await;
    assert_same(
        &facts(&operator.account.truth()),
        &empty,
        "something is left",
    );
}
