//! The engine by itself, on default timings and a paused clock.
#![allow(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod flapping;
mod recent_writes;
mod shared_reads;
mod stopping;
mod support;
