//! Which steps of a cluster's plan its machines must wait for.

use std::collections::BTreeSet;

use super::{ClusterIntent, Layout, NatMode};
use crate::model::{Handle, Inventory, Kind, Resource, RouteTarget, Service, Snapshot, Subnet};
use crate::names::role;
use crate::value::{Id, StepId};
use crate::{Area, Change, Plan, Step};

#[derive(Clone, Debug)]
pub struct Prerequisites {
    /// Before any machine: the VPC, the security groups, an ID for each subnet, and the names that it asks for.
    common: BTreeSet<StepId>,
    bucket: BTreeSet<StepId>,
    balancers: BTreeSet<StepId>,
    subnets: Vec<(Id<Subnet>, BTreeSet<StepId>)>,
}

/// What a machine can count on while the cluster's plan is still running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Readiness {
    pub bucket_is_ready: bool,
    pub balancers_exist: bool,
    /// Those of the cluster's that are not yet configured, or have no way out yet.
    pub unready_subnets: BTreeSet<Id<Subnet>>,
}

impl Prerequisites {
    pub fn finish(&mut self, step: StepId) {
        self.common.remove(&step);
        self.bucket.remove(&step);
        self.balancers.remove(&step);
        for (_, steps) in &mut self.subnets {
            steps.remove(&step);
        }
    }

    /// Yields nothing until the steps that every machine needs have finished.
    pub fn readiness(&self) -> Option<Readiness> {
        if !self.common.is_empty() {
            return None;
        }
        let unready = self.subnets.iter().filter(|(_, steps)| !steps.is_empty());
        Some(Readiness {
            bucket_is_ready: self.bucket.is_empty(),
            balancers_exist: self.balancers.is_empty(),
            unready_subnets: unready.map(|(subnet, _)| subnet.clone()).collect(),
        })
    }
}

impl Plan {
    /// Whether all that is wanted exists, though some of it may need changes.
    pub fn creates_nothing(&self) -> bool {
        // An incomplete plan, such as the removal of a duplicate VPC, does not show what follows it.
        let is_whole = self.problem.is_none() && !self.incomplete;
        is_whole
            && self
                .steps
                .iter()
                .all(|step| step.change() != Change::Create)
    }
}

impl ClusterIntent {
    /// There are no prerequisites to tell if the plan is refused, or leaves something open.
    pub fn plan_with_prerequisites(&self, snapshot: &Snapshot) -> (Plan, Option<Prerequisites>) {
        self.with_draft(snapshot, |mut draft, whereabouts| {
            let outcome = self.draft(&mut draft, whereabouts);
            let world = draft.world.clone();
            let plan = self.finish(draft, &outcome);
            let prerequisites = match &outcome {
                Ok(Some(layout)) if is_certain(layout, snapshot) => {
                    Some(prerequisites(&plan, &world, layout))
                }
                _ => None,
            };
            (plan, prerequisites)
        })
    }
}

/// Until reads show a new VPC, it may yet turn out to be a duplicate.
fn is_certain(layout: &Layout, snapshot: &Snapshot) -> bool {
    let vpc = snapshot.inventory.vpcs.get(&layout.vpc);
    vpc.is_none_or(|vpc| !snapshot.unseen.contains(&vpc.handle()))
}

/// `world` is as the plan leaves it.
fn prerequisites(plan: &Plan, world: &Inventory, layout: &Layout) -> Prerequisites {
    let steps_where = |test: &dyn Fn(&Step) -> bool| -> BTreeSet<StepId> {
        plan.steps
            .iter()
            .filter(|step| test(step))
            .map(|step| step.id)
            .collect()
    };
    let is_common = |step: &Step| match step.area {
        Area::Vpc | Area::SecondaryCidrs | Area::SecurityGroups => true,
        Area::Subnets => step.change() == Change::Create,
        // A machine that asks for a name too early is told for minutes that there is none.
        Area::LoadBalancers => {
            layout.endpoint_name.is_some()
                && step.change() == Change::Create
                && step.subject.handle.kind.service() == Service::Route53
        }
        Area::Endpoints => {
            layout.nat_mode == NatMode::None || layout.groups.contains_key(role::VPC_ENDPOINTS)
        }
        _ => false,
    };
    let mut subnets = Vec::new();
    for subnet in &layout.subnets {
        let path = way_out(world, &subnet.id);
        subnets.push((
            subnet.id.clone(),
            steps_where(&|step| path.contains(&step.subject.handle)),
        ));
    }
    Prerequisites {
        common: steps_where(&is_common),
        // An endpoint that appears cuts the connections to S3 that are open.
        bucket: steps_where(&|step| matches!(step.area, Area::Bucket | Area::Endpoints)),
        balancers: steps_where(&creates_balancer),
        subnets,
    }
}

fn creates_balancer(step: &Step) -> bool {
    let is_balancer = matches!(
        step.subject.handle.kind,
        Kind::LoadBalancer | Kind::ClassicBalancer
    );
    is_balancer && step.change() == Change::Create
}

/// The subnet and all that its traffic passes: its table and gateways, and for a NAT gateway that one's way out too.
fn way_out(world: &Inventory, start: &Id<Subnet>) -> BTreeSet<Handle> {
    let mut path = BTreeSet::new();
    let mut to_visit = vec![start];
    while let Some(id) = to_visit.pop() {
        let Some(subnet) = world.subnets.get(id) else {
            continue;
        };
        if !path.insert(subnet.handle()) {
            continue;
        }
        let Some(table) = world.route_table_of(id) else {
            continue;
        };
        path.insert(table.handle());
        for route in table.routes.values() {
            match &route.target {
                RouteTarget::Gateway(_, id) => {
                    path.extend(world.gateways.get(id).map(Resource::handle))
                }
                RouteTarget::Nat(id) => {
                    if let Some(nat) = world.nat_gateways.get(id) {
                        path.insert(nat.handle());
                        to_visit.push(&nat.subnet);
                    }
                }
                RouteTarget::Other(_) => {}
            }
        }
    }
    path
}
