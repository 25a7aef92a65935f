//! Plans a cluster's network, security groups and load balancers, and their removal.
//!
//! Each module compares one kind of resource with the intent and adds steps to a shared draft. They run in the order of
//! their inputs, but that is only the order of planning: a step runs as soon as the steps it names are done.

mod access;
mod added_zones;
pub(crate) mod addresses;
mod balancer_lookup;
mod balancers;
mod bastion;
mod blockers;
mod bucket;
mod bucket_note;
mod classic;
mod default_subnets;
mod denials;
mod dns;
mod endpoints;
mod exposure;
mod gateways;
mod groups;
mod handover;
mod holdings;
mod intent;
mod layout;
mod leftovers;
mod listeners;
mod nat;
mod notes;
mod prune;
mod readiness;
mod reads;
mod revokes;
mod route_moves;
mod routes;
mod rules;
mod subnet_tags;
mod subnets;
mod tags;
mod target_groups;
mod teardown;
mod vpc;

pub use exposure::{Billed, Exposure};
pub use holdings::Holdings;
pub use intent::*;
pub use layout::{Layout, PlacedSubnet};
pub use readiness::{Prerequisites, Readiness};
pub use rules::{RULE_QUOTA, Wanted};
pub use teardown::{Machines, Teardown};

use crate::draft::Draft;
use crate::model::{Inventory, Query, Snapshot};
pub use crate::ownership::Footing;
use crate::ownership::{ClusterOwner, Owner, Whereabouts};
use crate::safety::{self, Purpose};
use crate::value::Ownership;
use crate::{Goal, Plan, Problem, eks};

impl Goal for ClusterIntent {
    fn reads(&self, seen: &Inventory) -> Vec<Query> {
        reads::for_building(self, seen)
    }

    fn can_do_without(&self, query: &Query, seen: &Inventory) -> bool {
        denials::can_do_without(self, query, seen)
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        self.with_draft(snapshot, |mut draft, whereabouts| {
            let outcome = self.draft(&mut draft, whereabouts);
            self.finish(draft, &outcome)
        })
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
        self.with_draft(snapshot, |mut draft, whereabouts| {
            self.draft(&mut draft, whereabouts).ok().flatten()
        })
    }

    /// Puts a plan from elsewhere through the safety check that [`Goal::plan`] gives its own.
    pub fn check(&self, plan: Plan, snapshot: &Snapshot) -> Plan {
        let layout = self.layout(snapshot);
        let access = layout.map(|layout| access::wanted(self, &layout, &snapshot.inventory));
        let purpose = Purpose::Service(Box::new(access.unwrap_or_default()));
        self.with_draft(snapshot, |draft, _| {
            safety::check(plan, snapshot, draft.owner, &purpose)
        })
    }

    pub fn footing(&self, snapshot: &Snapshot) -> Footing {
        Whereabouts::of(self, &snapshot.inventory).footing
    }

    /// Runs `work` on an empty draft that knows what is the cluster's.
    pub(crate) fn with_draft<T>(
        &self,
        snapshot: &Snapshot,
        work: impl FnOnce(Draft, &Whereabouts) -> T,
    ) -> T {
        let seen = &snapshot.inventory;
        let whereabouts = Whereabouts::of(self, seen);
        let owner = Owner::Cluster(ClusterOwner::new(self, seen, &whereabouts));
        work(Draft::new(snapshot, &owner), &whereabouts)
    }

    fn finish(&self, draft: Draft, outcome: &Result<Option<Layout>, Problem>) -> Plan {
        let access = match outcome {
            // Most plans are empty, and leave nothing to check.
            Ok(Some(layout)) if !draft.steps().is_empty() => {
                access::wanted(self, layout, &draft.snapshot.inventory)
            }
            Ok(_) => Default::default(),
            Err(problem) => return draft.finish(Err(problem.clone())),
        };
        draft.finish(Ok(Purpose::Service(Box::new(access))))
    }

    /// Yields no layout while it is open which VPC is the cluster's.
    fn draft(
        &self,
        draft: &mut Draft,
        whereabouts: &Whereabouts,
    ) -> Result<Option<Layout>, Problem> {
        if let Some(wanted) = &self.eks {
            eks::check_name_is_ours(draft, wanted)?;
        }
        let Some(mut layout) = vpc::plan(draft, self, whereabouts)? else {
            return Ok(None);
        };
        subnets::plan(draft, self, &mut layout)?;
        let mut route_moves = Vec::new();
        if layout.ownership == Ownership::Owned {
            gateways::plan(draft, self, &mut layout);
            nat::plan(draft, self, &mut layout)?;
            route_moves = routes::plan(draft, self, &layout)?;
        } else {
            nat::find_borrowed(draft, &mut layout);
        }
        layout.endpoint_name = dns::endpoint_name(draft, self);
        layout.former_api_ports = balancers::former_api_ports(draft, self);
        let mut revokes = groups::plan(draft, self, &mut layout)?;
        layout.lapsed_balancer = target_groups::lapsed_balancer(draft, self, &layout);
        // A new listener must not serve those who are to be shut out, and the machines go on admitting a load balancer's
        // clients until it has stopped passing their addresses on.
        let mut front_set = Vec::from_iter(revokes.plan_for_balancers(draft));
        front_set.extend(rules::fallback_grants(draft, &layout));
        balancers::plan(draft, self, &mut layout, &front_set)?;
        revokes.plan_for_machines(draft);
        dns::plan(draft, self, &layout)?;
        bastion::plan(draft, self, &mut layout)?;
        endpoints::plan(draft, self, &layout)?;
        bucket::plan(draft, self, &layout, whereabouts.footing)?;
        if let Some(wanted) = &self.eks {
            eks::configure(draft, self, wanted, &layout)?;
        }

        // Each new way for traffic is there by now, so the old ones can go.
        route_moves::plan(draft, route_moves);
        endpoints::remove_dropped(draft, self, &layout);
        prune::balancers(draft, self, &mut layout);
        // A private subnet holds on to a NAT gateway, and that to a public subnet.
        prune::subnets(draft, self, &mut layout);
        nat::remove_surplus(draft, self, &mut layout)?;
        prune::subnets(draft, self, &mut layout);
        prune::name_subnets_in_use(draft, self, &layout);
        gateways::remove_unwanted(draft, self, &layout);
        addresses::release_surplus(draft, self);
        denials::warn_in_service(draft);
        Ok(Some(layout))
    }
}
