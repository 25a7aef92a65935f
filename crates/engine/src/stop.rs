//! Carries [`Run::stop`](crate::Run::stop) to the place where a call waits for its turn.
//!
//! The engine awaits every write, because it must learn the outcome of one that was sent. Only the
//! [`Cloud`](crate::Cloud) knows whether a write has been sent yet, so it is the one to give up.

use tokio_util::sync::CancellationToken;

use crate::{Class, Error};

tokio::task_local! {
    static STOP: CancellationToken;
}

/// Lets `stop` cancel the calls of `work` that have not been sent.
pub async fn stoppable<T>(stop: &CancellationToken, work: impl Future<Output = T>) -> T {
    STOP.scope(stop.clone(), work).await
}

/// Wraps whatever a `Cloud` waits for before it sends a request. Fails with [`Class::Cancelled`] once the run is stopped.
pub async fn unless_stopped<T>(waiting: impl Future<Output = T>) -> Result<T, Error> {
    let Ok(stop) = STOP.try_with(CancellationToken::clone) else {
        return Ok(waiting.await);
    };
    until_cancelled(&stop, waiting)
        .await
        .ok_or_else(|| Error::new(Class::Cancelled, "the run stopped before the call was sent"))
}

/// Never polls `work` once `token` is cancelled. The token's own method does, which could start a call.
pub(crate) async fn until_cancelled<T>(
    token: &CancellationToken,
    work: impl Future<Output = T>,
) -> Option<T> {
    tokio::select! {
        biased;
        () = token.cancelled() => None,
        output = work => Some(output),
    }
}
