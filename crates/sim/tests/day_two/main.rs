//! What happens to a cluster once it stands: edits, drift, neighbours and machines.
#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

mod edits;
mod machines;
mod others;

use std::time::Duration;

use serde_json::{Value, json};
use slackwater_sim::{Account, Operator, specs};
use tokio::time::sleep;

const LAG: Duration = Duration::from_secs(300);

fn base() -> Value {
    let mut spec = specs::nlb();
    spec["network"] = json!({"subnets": specs::subnets(2)});
    spec["secondaryControlPlaneLoadBalancer"] =
        json!({"name": "second", "loadBalancerType": "nlb", "scheme": "internal"});
    spec
}

async fn settled(spec: Value) -> Operator {
    let mut operator = Operator::new(&Account::new(0), "c", spec);
    operator.settle().await;
    sleep(LAG).await;
    operator.settle().await;
    operator
}

/// The actions of the writes that bring AWS back to the spec, in alphabetical order.
async fn resync(operator: &mut Operator) -> String {
    let before = operator.account.writes().len();
    for _ in 0..2 {
        sleep(LAG).await;
        operator.settle().await;
    }
    let mut actions: Vec<_> = operator.account.writes()[before..]
        .iter()
        .map(|write| write.action().split(':').nth(1).unwrap())
        .collect();
    actions.sort_unstable();
    let runs = actions.chunk_by(|one, other| one == other).map(|run| {
        if run.len() == 1 {
            run[0].into()
        } else {
            format!("{}×{}", run[0], run.len())
        }
    });
    runs.collect::<Vec<_>>().join(" ")
}
