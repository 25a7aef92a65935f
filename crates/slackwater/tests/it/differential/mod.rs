//! Checks what we believe each write does: applying it to the read before must give the sandbox's read after.
//!
//! The planner, the engine's memory and the simulation all share `Inventory::apply`, so none of them can notice that it
//! is wrong. The sandbox is written from AWS's documentation, and is reached here through the real SDK.

mod balancers;
mod coverage;
mod machines;
mod masks;
mod network;
mod storage;
mod trial;

#[tokio::test]
async fn every_kind_of_write_has_the_effect_that_we_expect() {
    let trials = [
        network::ranges().await,
        network::routes().await,
        network::rules().await,
        machines::instances().await,
        balancers::network().await,
        balancers::classic().await,
        storage::bootstrap_data().await,
    ];
    let mut writes = Vec::new();
    let mut differences = Vec::new();
    for trial in trials {
        writes.extend(trial.writes);
        differences.extend(trial.differences);
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
    assert_eq!(
        coverage::missing_from(&writes),
        [""; 0],
        "these were never made"
    );
}
