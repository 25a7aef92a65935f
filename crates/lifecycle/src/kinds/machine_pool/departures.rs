//! Decides which instances leave a pool's `providerIDList`. Cluster API deletes the Node of each that does.

use std::collections::BTreeSet;
use std::time::Duration;

use slackwater_plan::model::{Instance, Inventory};
use slackwater_plan::value::Id;

use crate::pass::Pass;
use crate::settings::Lifetime;

#[derive(Default)]
pub(in crate::kinds) struct Departures {
    /// The listed instances that have surely left.
    pub sure: BTreeSet<Id<Instance>>,
    /// Reads miss others, which may be lag.
    pub are_open: bool,
}

impl Departures {
    /// `missing` are those of `listed` that reads no longer show in the group.
    pub fn note(
        pass: &mut Pass<'_>,
        listed: &BTreeSet<Id<Instance>>,
        missing: Vec<&Id<Instance>>,
        seen: &Inventory,
    ) -> Self {
        let patience = match pass.settings().lifetime {
            Lifetime::Resident => pass.settings().timing.read_lag,
            // No later pass would drop them, and no Node goes with them.
            Lifetime::OneRun => Duration::ZERO,
        };
        let lasting = pass
            .absences()
            .lasting(missing.iter().map(|id| id.handle()).collect(), patience);
        let ending = listed.iter().filter(|id| seen.is_ending(&id.handle()));
        let sure: BTreeSet<_> = lasting
            .map(|handle| handle.id.typed())
            .chain(ending.cloned())
            .collect();
        Self {
            are_open: missing.iter().any(|id| !sure.contains(id)),
            sure,
        }
    }

    /// With those that any recent read has shown as ending, whatever an older one says.
    pub fn with_ended(&self, pass: &mut Pass<'_>, seen: &Inventory) -> BTreeSet<Id<Instance>> {
        let instances = seen.instances.iter().map(|instance| instance.id.handle());
        let ending = instances.filter(|handle| seen.is_ending(handle));
        let read_lag = pass.settings().timing.read_lag;
        let ended = pass
            .absences()
            .ended(ending, read_lag)
            .map(|handle| handle.id.typed());
        ended.chain(self.sure.iter().cloned()).collect()
    }
}
