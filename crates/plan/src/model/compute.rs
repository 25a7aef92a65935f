//! Instances.

use super::{Subnet, Vpc};
use crate::value::{Id, Tags};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InstanceState {
    Pending,
    Running,
    Stopping,
    Stopped,
    ShuttingDown,
    Terminated,
}

impl InstanceState {
    pub fn is_ending(self) -> bool {
        matches!(self, Self::ShuttingDown | Self::Terminated)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    pub id: Id<Self>,
    pub tags: Tags,
    /// A terminated instance has left its VPC and subnet.
    pub vpc: Option<Id<Vpc>>,
    pub subnet: Option<Id<Subnet>>,
    pub state: InstanceState,
}
