//! AWSMachinePool: building it and keeping it to its spec, and deleting it.

mod deletion;
mod machines;
mod scope;
mod upkeep;

pub(super) use upkeep::Upkeep;

use slackwater_api::machine::BootstrapData;
use slackwater_api::view::Placement;
use slackwater_api::{Findings, pool};
use slackwater_plan::pool::PoolIntent;

use super::machine_pool;
use crate::pass::{Halt, Owners, Pass};

fn read(
    pass: &Pass<'_>,
    owners: &Owners,
    placement: &Placement,
    data: Option<&BootstrapData>,
) -> Result<PoolIntent, Halt> {
    let around = machine_pool::surroundings(owners, placement, data);
    let mut findings = Findings::default();
    let intent = pool::read(pass.object(), around, &pass.settings().gates, &mut findings);
    Ok(PoolIntent {
        clock: machine_pool::clock(pass),
        ..pass.accept(intent, findings)?
    })
}
