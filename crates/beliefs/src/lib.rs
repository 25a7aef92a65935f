//! What we believe of AWS, put to an account through the real SDK: the simulation's contract, and the effect of every
//! write. This never ships. A check that cannot go on panics, and that counts as a failed belief.
#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

pub mod differential;
mod ground;
mod ledger;

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
pub use ground::Ground;
use slackwater_sim::contract::{self, Terms};

/// Returns the beliefs that failed.
pub async fn check_contract(ground: &Ground) -> Vec<String> {
    let terms = Terms::new(&ground::RUN, ground.zone(0), ground.patience());
    let stopped = until_panic(contract::check(&ground.ledger, &terms)).await;
    terms.failed().into_iter().chain(stopped).collect()
}

/// Yields the message of a panic.
async fn until_panic(work: impl Future<Output = ()>) -> Option<String> {
    let panic = AssertUnwindSafe(work).catch_unwind().await.err()?;
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    let message = owned.or(panic.downcast_ref::<&str>().copied());
    Some(format!(
        "It could not go on: {}",
        message.unwrap_or_default()
    ))
}
