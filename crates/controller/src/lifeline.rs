//! A thread for what must answer however busy the reconcilers are: probes, webhooks and the lease.

use std::io;

use anyhow::Result;
use tokio::runtime::{Builder, Runtime};

pub struct Lifeline(Option<Runtime>);

impl Lifeline {
    pub fn start() -> io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("lifeline")
            .enable_all()
            .build()?;
        Ok(Self(Some(runtime)))
    }

    /// Runs `work` on that thread. So do the tasks that it spawns, and the connections and timers that it makes.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        match &self.0 {
            Some(runtime) => runtime.spawn(work).await?,
            None => work.await,
        }
    }
}

impl Drop for Lifeline {
    /// Dropping a runtime would block, which is not allowed inside another.
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
