//! The networks that annotations ask for, and the ways between them.
#![allow(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod changes;
mod egress;
mod eks;
mod names;
mod pruning;
mod support;
mod zones;
