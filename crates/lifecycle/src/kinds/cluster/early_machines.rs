//! Tells a cluster's machines which of their inputs are ready, while the rest is still being built.
//!
//! Machines learn the IDs of subnets and groups from the object. So the run restarts once, when those exist, to have them
//! written back. From then on each subnet is announced as the last step that it waits for finishes.

use std::sync::{Mutex, MutexGuard, PoisonError};

use slackwater_api::cluster::{self, Cluster};
use slackwater_engine::Event;
use slackwater_plan::cluster::{ClusterIntent, Prerequisites};
use slackwater_plan::model::{Inventory, Query, Snapshot};
use slackwater_plan::{Goal, Plan};

use crate::pass::{Flow, Pass};
use crate::store::{Construction, Key, Lookup, Store};

/// The cluster's goal, which also notes for each plan what machines wait for.
pub(super) struct EarlyMachines {
    key: Key,
    intent: ClusterIntent,
    /// The object names the VPC, the subnets and the groups.
    is_written_back: bool,
    /// Absent while the plan cannot tell.
    prerequisites: Mutex<Option<Prerequisites>>,
}

impl EarlyMachines {
    pub fn start(pass: &mut Pass<'_>, cluster: &Cluster, snapshot: &Snapshot) -> Self {
        let (_, prerequisites) = cluster.intent.plan_with_prerequisites(snapshot);
        let is_written_back =
            prerequisites.is_some_and(|prerequisites| prerequisites.readiness().is_some());
        if is_written_back {
            cluster::write_back(pass.object_mut(), cluster, snapshot);
        }
        Self {
            key: pass.key().clone(),
            intent: cluster.intent.clone(),
            is_written_back,
            prerequisites: Mutex::default(),
        }
    }

    pub fn follow(&self, event: &Event<'_>, store: &Store) -> Flow {
        let mut prerequisites = self.prerequisites();
        let Some(prerequisites) = prerequisites.as_mut() else {
            return Flow::Continue;
        };
        let is_progress = match event {
            Event::Finished(step) => {
                prerequisites.finish(step.id);
                true
            }
            // With nothing left to do, the end of the run is about to tell them.
            Event::Planned(plan) if !plan.steps.is_empty() => false,
            _ => return Flow::Continue,
        };
        match prerequisites.readiness() {
            Some(readiness) if self.is_written_back => {
                let construction = Lookup::of(Construction::Partial(readiness));
                store.announce(&self.key, |views| views.construction = construction);
                Flow::Continue
            }
            Some(_) if is_progress => Flow::Restart,
            Some(_) | None => Flow::Continue,
        }
    }

    fn prerequisites(&self) -> MutexGuard<'_, Option<Prerequisites>> {
        self.prerequisites
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Goal for EarlyMachines {
    fn reads(&self, seen: &Inventory) -> Vec<Query> {
        self.intent.reads(seen)
    }

    fn can_do_without(&self, query: &Query, seen: &Inventory) -> bool {
        self.intent.can_do_without(query, seen)
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let (plan, prerequisites) = self.intent.plan_with_prerequisites(snapshot);
        *self.prerequisites() = prerequisites;
        plan
    }

    fn fingerprint(&self) -> u64 {
        self.intent.fingerprint()
    }

    fn outruns_record(&self, plan: &Plan) -> bool {
        self.intent.outruns_record(plan)
    }

    fn uid(&self) -> Option<&str> {
        self.intent.uid()
    }
}
