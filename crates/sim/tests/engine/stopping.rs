//! Once a run is stopped no call starts, and the calls that were sent are still awaited.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use slackwater_engine::{Batched, Cloud, End, Engine, Error, Priority, unless_stopped};
use slackwater_plan::model::{Inventory, Query, Service};
use slackwater_plan::write::{Receipt, Write};
use slackwater_sim::{Account, run, specs};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::support::*;

/// An account that lets two launches start each second.
struct Paced {
    account: Arc<Account>,
    queue: Mutex<()>,
    sent: AtomicUsize,
}

#[async_trait]
impl Cloud for Paced {
    async fn read(&self, query: &Query) -> Result<Inventory, Error> {
        self.account.read(query).await
    }

    async fn write(&self, write: &Write, token: Option<&str>) -> Result<Receipt, Error> {
        if write.action() == "ec2:RunInstances" {
            unless_stopped(async {
                let _first_in_line = self.queue.lock().await;
                sleep(Duration::from_millis(500)).await;
            })
            .await?;
            self.sent.fetch_add(1, Ordering::Relaxed);
        }
        self.account.write(write, token).await
    }
}

#[test]
fn launches_that_queue_for_the_rate_limit_are_dropped_and_those_sent_are_awaited() {
    run(async {
        let account = account_with_cluster(0, specs::nlb()).await;
        let cloud = Paced {
            account: account.clone(),
            queue: Mutex::default(),
            sent: AtomicUsize::new(0),
        };
        let machines: Vec<_> = (0..100)
            .map(|number| (machine(&account, &format!("m{number}")), memory()))
            .collect();
        let stop = CancellationToken::new();
        let terms = terms(&stop);
        let runs = machines.iter().map(async |(machine, memory)| {
            let engine = Engine {
                cloud: &cloud,
                memory,
            };
            engine.converge(machine, None, &terms).await
        });
        let stopping = async {
            while cloud.sent.load(Ordering::Relaxed) < 5 {
                sleep(Duration::from_millis(10)).await;
            }
            stop.cancel();
            Instant::now()
        };
        let (outcomes, stopped_at) = tokio::join!(join_all(runs), stopping);

        assert_eq!(cloud.sent.load(Ordering::Relaxed), 5);
        assert!(stopped_at.elapsed() < Duration::from_secs(1));
        assert!(outcomes.iter().all(|outcome| outcome.end == End::Stopped));
        let writes: usize = outcomes.iter().map(|outcome| outcome.writes).sum();
        assert_eq!(
            writes,
            100 + 5,
            "each secret, and each launch that was sent"
        );
        for (machine, memory) in &machines {
            let engine = Engine {
                cloud: &cloud,
                memory,
            };
            let observation = engine.observe(machine).await.unwrap();
            assert!(observation.caught_up, "a launch is in doubt");
        }
    });
}

/// An account that stops the run during its first launch, and answers that with `reply`.
struct StopsAtLaunch {
    account: Arc<Account>,
    stop: CancellationToken,
    reply: Result<Receipt, Error>,
}

#[async_trait]
impl Cloud for StopsAtLaunch {
    async fn read(&self, query: &Query) -> Result<Inventory, Error> {
        assert!(!self.stop.is_cancelled(), "a read after the stop");
        self.account.read(query).await
    }

    async fn write(&self, write: &Write, token: Option<&str>) -> Result<Receipt, Error> {
        assert!(!self.stop.is_cancelled(), "a write after the stop");
        if write.action() != "ec2:RunInstances" {
            return self.account.write(write, token).await;
        }
        self.stop.cancel();
        self.reply.clone()
    }
}

#[test]
fn neither_a_retry_nor_a_chained_token_follows_a_stop() {
    let replies = [
        Err(Error::aws(Service::Ec2, "RequestLimitExceeded", "")),
        Err(Error::aws(Service::Ec2, "InternalError", "")),
        Ok(Receipt {
            dead: true,
            ..Receipt::of("i-terminated")
        }),
    ];
    for reply in replies {
        run(async {
            let cloud = StopsAtLaunch {
                account: account_with_cluster(0, specs::nlb()).await,
                stop: CancellationToken::new(),
                reply,
            };
            let engine = Engine {
                cloud: &cloud,
                memory: &memory(),
            };
            let machine = machine(&cloud.account, "m");
            let outcome = engine.converge(&machine, None, &terms(&cloud.stop)).await;
            assert_eq!(outcome.end, End::Stopped);
        });
    }
}

#[test]
fn a_shared_read_is_not_sent_once_all_its_callers_have_stopped() {
    run(async {
        let account = account_with_cluster(0, specs::nlb()).await;
        let machine = machine(&account, "m");
        let engine = Engine {
            cloud: &Batched::new(account.clone()),
            memory: &memory(),
        };
        let calls_before = account.calls();
        let stop = CancellationToken::new();
        let terms = terms(&stop);
        let stopping = async {
            sleep(Duration::from_millis(100)).await;
            stop.cancel();
        };
        let converging = Priority::Routine.scope(engine.converge(&machine, None, &terms));
        tokio::join!(converging, stopping);
        sleep(Duration::from_secs(60)).await;
        assert_eq!(account.calls(), calls_before);
    });
}
