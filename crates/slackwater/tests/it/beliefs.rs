//! What the planner and the simulation believe of AWS, against the sandbox.

use slackwater_beliefs::{Ground, check_contract, differential};

#[tokio::test]
async fn the_sandbox_keeps_the_same_contract_as_the_simulation() {
    let ground = Ground::in_sandbox().await;
    assert_eq!(check_contract(&ground).await, [""; 0]);
}

#[tokio::test]
async fn every_kind_of_write_has_the_effect_that_we_expect() {
    let mut writes = Vec::new();
    let mut differences = Vec::new();
    for name in differential::TRIALS
        .into_iter()
        .chain(differential::SANDBOX_TRIALS)
    {
        let outcome = differential::run(&Ground::in_sandbox().await, name).await;
        writes.extend(outcome.writes);
        differences.extend(outcome.differences);
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
    assert_eq!(
        differential::missing_from(&writes),
        [""; 0],
        "these were never made"
    );
}
