//! Keeps a panic in one task from silently ending its work.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use tokio::time::sleep;

/// A bug that strikes on every pass must not become a busy loop.
const PAUSE_AFTER_PANIC: Duration = Duration::from_secs(10);

/// Starting afresh is safe, since all work must survive a crash of the process anyway.
pub async fn restart_on_panic<F: Future>(mut start: impl FnMut() -> F) -> F::Output {
    loop {
        if let Ok(output) = AssertUnwindSafe(start()).catch_unwind().await {
            return output;
        }
        tracing::error!("a task has panicked and will be restarted; please report this as a bug");
        sleep(PAUSE_AFTER_PANIC).await;
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn work_that_panics_is_started_again_after_a_pause() {
        let started = Instant::now();
        let mut attempts = 0;
        let result = restart_on_panic(|| {
            attempts += 1;
            async move {
                assert!(attempts >= 3, "a bug");
                attempts
            }
        });
        assert_eq!(result.await, 3);
        assert_eq!(started.elapsed(), PAUSE_AFTER_PANIC * 2);
    }
}
