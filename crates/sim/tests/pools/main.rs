//! Machine pools. What the nodes run is read from the account, never from a plan.
#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

mod edits;
mod faults;
mod fields;
mod following;
mod held;
mod ignition;
mod neighbours;
mod setbacks;
mod support;
mod takeover;
