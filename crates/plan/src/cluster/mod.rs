//! Plans a cluster's network, security groups and load balancers, and their removal.
//!
//! Each module compares one kind of resource with the intent and adds steps to a shared draft. They run in the order of
//! their inputs, but that is only the order of planning: a step runs as soon as the steps it names are done.

pub(crate) mod addresses;
mod balancers;
mod bastion;
mod blockers;
mod bucket;
mod default_subnets;
mod gateways;
mod groups;
mod intent;
mod layout;
mod listeners;
mod nat;
mod readiness;
mod reads;
mod routes;
mod rules;
mod subnet_tags;
mod subnets;
mod tags;
mod target_groups;
mod teardown;
mod vpc;

pub use intent::*;
pub use layout::{Layout, PlacedSubnet};
pub use readiness::{Prerequisites, Readiness};
pub use rules::{RULE_QUOTA, Wanted};
pub use teardown::{Machines, Teardown};

use crate::draft::Draft;
use crate::model::{Inventory, Query, Snapshot};
use crate::value::Ownership;
use crate::{Goal, Plan, Problem};

impl Goal for ClusterIntent {
    fn reads(&self, seen: &Inventory) -> Vec<Query> {
        reads::for_building(self, seen)
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let mut draft = Draft::new(snapshot);
        let outcome = self.draft(&mut draft);
        draft.finish(outcome.map(|_layout| ()))
    }

    fn fingerprint(&self) -> u64 {
        crate::fingerprint(self)
    }

    fn outruns_record(&self, plan: &Plan) -> bool {
        self.tags_claimed(plan).borrowed != self.tag_record.borrowed
    }

    fn uid(&self) -> Option<&str> {
        self.uid.as_deref()
    }
}

impl ClusterIntent {
    /// Which resource plays which part. What does not exist yet has a pending ID.
    pub fn layout(&self, snapshot: &Snapshot) -> Option<Layout> {
        self.draft(&mut Draft::new(snapshot)).ok().flatten()
    }

    /// Yields no layout while it is open which VPC is the cluster's.
    pub(crate) fn draft(&self, draft: &mut Draft) -> Result<Option<Layout>, Problem> {
        let Some(mut layout) = vpc::plan(draft, self)? else {
            return Ok(None);
        };
        subnets::plan(draft, self, &mut layout)?;
        if layout.ownership == Ownership::Owned {
            gateways::plan(draft, self, &mut layout);
            nat::plan(draft, self, &mut layout)?;
            routes::plan(draft, self, &layout)?;
        } else {
            nat::find_borrowed(draft, &mut layout);
        }
        groups::plan(draft, self, &mut layout)?;
        balancers::plan(draft, self, &mut layout)?;
        bastion::plan(draft, self, &mut layout)?;
        bucket::plan(draft, self, &layout);
        nat::remove_surplus(draft, self, &layout);
        addresses::release_surplus(draft, self, &layout);
        Ok(Some(layout))
    }
}
