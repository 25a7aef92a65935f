//! EKS under the real lifecycle. A test that starts with a number is about that issue in CAPA's tracker.
#![allow(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod access;
mod approval;
mod bootstrap;
mod control_plane;
mod faults;
mod inside;
mod neighbours;
mod node_groups;
mod support;
mod takeover;
mod token;
