//! What AWS reports, in our own types, and how to ask for it.

mod balancing;
mod compute;
mod ending;
mod inventory;
mod kind;
mod network;
mod query;
mod storage;

pub use balancing::*;
pub use compute::*;
pub use inventory::{Inventory, Resource, Snapshot, Table};
pub use kind::{Handle, Kind, Service};
pub use network::*;
pub use query::{Key, Query, Search};
pub use storage::*;

/// Settings that AWS reads and writes as strings, under its own keys.
pub type Attributes = std::collections::BTreeMap<String, String>;

/// Where a resource that takes time to make or delete stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Pending,
    Ready,
    Failed,
    Deleting,
    /// Gone, though AWS lists it for another hour.
    Deleted,
}

impl Phase {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Pending | Self::Ready)
    }
}
