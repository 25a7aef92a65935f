//! What is particular to deleting an AWSMachinePool.

use slackwater_api::conditions::{Conditions, Unfinished};
use slackwater_api::pool::{self, GROUP_READY};
use slackwater_api::view::Placement;
use slackwater_plan::Area;
use slackwater_plan::model::{Handle, Inventory};
use slackwater_plan::pool::PoolRemoval;

use super::machines::PoolMachines;
use crate::host::Edit;
use crate::kinds::removal::Removable;
use crate::pass::{Halt, Owners, Pass};

impl Removable for PoolRemoval {
    const CONDITION: &'static str = GROUP_READY;
    const AREA: Area = Area::ScalingGroup;

    fn read(pass: &mut Pass<'_>, owners: &Owners, placement: &Placement) -> Result<Self, Halt> {
        super::read(pass, owners, placement, None).map(Self)
    }

    fn remains(&self, seen: &Inventory) -> Vec<Handle> {
        self.resources(seen)
    }

    fn edits(&self, pass: &mut Pass<'_>, owners: &Owners, seen: &Inventory) -> Vec<Edit> {
        let machines = PoolMachines::of(pass, owners.machine_pool.as_ref());
        let both = machines.zip(self.0.group(seen));
        both.map(|(machines, group)| machines.deletions(pass, group))
            .unwrap_or_default()
    }

    fn show(&self, conditions: &mut Conditions<'_>, unfinished: &Unfinished) {
        pool::show_deletion(conditions, unfinished);
    }
}
