//! Resources that AWS goes on listing during and after their deletion.

use super::{Handle, InstanceState, Inventory, Kind, Phase};
use crate::value::Id;

impl Inventory {
    /// It is listed as terminated or deleted, a state that it never leaves.
    pub fn has_ended(&self, handle: &Handle) -> bool {
        self.deletion(handle) == Some(Phase::Deleted)
    }

    /// It is listed as on its way out, or as ended.
    pub fn is_ending(&self, handle: &Handle) -> bool {
        self.deletion(handle).is_some()
    }

    /// [`Phase::Deleting`] or [`Phase::Deleted`], if the resource is listed in such a state.
    fn deletion(&self, handle: &Handle) -> Option<Phase> {
        let id = handle.id.clone();
        let phase = match handle.kind {
            Kind::NatGateway => self.nat_gateways.get(&Id::from_raw(id))?.phase,
            Kind::Endpoint => self.endpoints.get(&Id::from_raw(id))?.phase,
            Kind::Instance => match self.instances.get(&Id::from_raw(id))?.state {
                InstanceState::ShuttingDown => Phase::Deleting,
                InstanceState::Terminated => Phase::Deleted,
                _ => return None,
            },
            Kind::Target if self.targets.get(&Id::from_raw(id))?.draining => Phase::Deleting,
            _ => return None,
        };
        matches!(phase, Phase::Deleting | Phase::Deleted).then_some(phase)
    }
}
