//! Whole lifecycles: create, edit and destroy, compared with a run that nothing disturbed.

mod play;
mod seeds;

use std::time::Duration;

pub use play::{Expected, Troubles};
pub use seeds::{play_seed, play_seeds};
use serde_json::Value;
use tokio::time::sleep;

use crate::operator::{Front, READ_LAG};
use crate::{Account, Operator, specs};

/// A cluster and what its owner does to it.
#[derive(Clone, Debug)]
pub struct Story {
    /// For all that AWS and others decide.
    pub seed: u64,
    pub front: Front,
    /// The VPC is someone else's, and the spec's `network` is filled in with it.
    pub borrows: bool,
    pub spec: Value,
    /// A field of the spec, and its new value.
    pub edits: Vec<(&'static str, Value)>,
    /// The first is of the control plane.
    pub machines: Vec<Value>,
    /// The first edit arrives together with a take-over, and so is held until it is approved.
    pub is_taken_over: bool,
}

impl Story {
    /// A cluster under the controller, with nothing else.
    pub fn of(spec: Value) -> Self {
        Self {
            seed: 1,
            front: Front::Controller,
            borrows: false,
            spec,
            edits: Vec::new(),
            machines: Vec::new(),
            is_taken_over: false,
        }
    }

    /// The objects, with the first `edits` made.
    async fn set_up(&self, edits: usize) -> Operator {
        let mut operator = Operator::new(&Account::new(self.seed), "c", self.spec.clone());
        operator.front = self.front;
        // Polls are most of the work, and the least interesting part.
        operator.timing.poll = Duration::from_secs(40);
        if self.borrows {
            let network = specs::lend_vpc(&operator.account);
            operator.edit("network.vpc", network["vpc"].clone());
            operator.edit("network.subnets", network["subnets"].clone());
            sleep(READ_LAG).await;
        }
        for (field, value) in self.edits.iter().take(edits) {
            operator.edit(field, value.clone());
        }
        operator
    }

    fn add_machines(&self, operator: &mut Operator) {
        for (index, spec) in self.machines.iter().enumerate() {
            let name = format!("m{index}");
            if index == 0 {
                operator.add_control_plane_machine(&name, spec.clone());
            } else {
                operator.add_worker(&name, spec.clone());
            }
        }
    }
}
