//! Signals, and the time limit of a command.

use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

/// How long calls that are under way may take to finish once the run is stopped.
const LAST_CALLS: Duration = Duration::from_secs(5);

/// What can stop a command. It gives the reason in words.
pub struct Stops {
    interrupt: Signal,
    terminate: Signal,
    /// As the user gave it.
    timeout: Duration,
    /// The time that a person takes to answer does not count.
    time_left: Duration,
}

impl Stops {
    pub fn new(timeout: Duration) -> Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            timeout,
            time_left: timeout,
        })
    }

    pub fn spend(&mut self, time: Duration) {
        self.time_left = self.time_left.saturating_sub(time);
    }

    /// Says why, if the work was stopped before its end.
    pub async fn run<F: Future<Output = ()>>(
        &mut self,
        work: impl FnOnce(CancellationToken) -> F,
    ) -> Option<String> {
        let started = Instant::now();
        let stop = CancellationToken::new();
        let mut work = pin!(work(stop.clone()));
        let why = tokio::select! {
            () = &mut work => {
                self.spend(started.elapsed());
                return None;
            }
            why = self.next(self.time_left) => why,
        };
        stop.cancel();
        tokio::select! {
            () = work => {}
            _ = self.next(LAST_CALLS) => {}
        }
        Some(why)
    }

    pub async fn signal(&mut self) -> String {
        tokio::select! {
            _ = self.interrupt.recv() => "interrupted".into(),
            _ = self.terminate.recv() => "terminated".into(),
        }
    }

    pub async fn next(&mut self, time_left: Duration) -> String {
        let signalled = timeout(time_left, self.signal()).await;
        signalled.unwrap_or_else(|_| format!("timed out after {} s", self.timeout.as_secs()))
    }
}
