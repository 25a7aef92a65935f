//! A drift check of many clusters in one account, to see how its cost grows.

use std::time::{Duration, Instant};

use futures::future::join_all;
use serde_json::json;
use slackwater_engine::{Batched, Priority};
use tokio::time::sleep;

use crate::operator::READ_LAG;
use crate::{Account, Operator, specs};

pub struct Cost {
    pub calls: usize,
    pub writes: usize,
    /// By the real clock, which on a paused one is all computing.
    pub time: Duration,
}

/// Each cluster has 3 + 7 machines.
pub async fn drift_check(clusters: u64) -> Cost {
    let account = Account::new(u64::MAX);
    let (cloud, mut operators) = (Batched::new(account.clone()), Vec::new());
    for seed in 0..clusters {
        // The simulation copies its account for each write, so each cluster is built in a small one.
        let mut operator = Operator::new(&Account::new(seed), &format!("c{seed}"), specs::nlb());
        operator.timing.poll = Duration::from_secs(40);
        (0..10).for_each(|n| {
            operator.add_machine(
                &format!("c{seed}-{n}"),
                n < 3,
                json!({"instanceType": "m6i.large"}),
            )
        });
        operator.settle().await;
        operator.joined = true;
        operator.settle().await;
        account.tamper(|world| world.merge(operator.account.truth()));
        (operator.account, operator.cloud) = (account.clone(), cloud.clone());
        operator.restart();
        operators.push(operator);
    }
    let mut check = async || {
        sleep(READ_LAG).await;
        let (calls, started) = (account.calls(), Instant::now());
        Priority::Routine
            .scope(join_all(operators.iter_mut().map(Operator::settle)))
            .await;
        Cost {
            calls: account.calls() - calls,
            writes: account.writes().len(),
            time: started.elapsed(),
        }
    };
    let mut costs = [check().await, check().await, check().await];
    costs.sort_by_key(|cost| cost.time);
    let [_, median, _] = costs;
    median
}
