//! What a person has approved for one object, and whether that covers a later plan.
//!
//! An approval bounds deletions, revokes, openings and losses of nodes, and that of a saved plan every other write too.
//! The controller's approvals are in [`hold`]. Later plans differ from the one that was shown
//! even if nobody else acts, so besides what was shown it covers:
//!
//! - a rule that was shown with a pending address or range, once AWS has assigned that;
//! - a revoke in a resource whose deletion was shown;
//! - tidying up after the run itself: a copy that a lost reply left, or the rules that AWS gives a new VPC.

mod eks;
pub mod hold;
mod outline;
mod risk;

use std::collections::{BTreeMap, BTreeSet};

pub use risk::{Access, Party, Risk};

use self::outline::Outline;
use crate::model::{Handle, Inventory, Kind, Resource, Vpc};
use crate::value::{Cidr, Tags};
use crate::workload::WorkloadChange;
use crate::{Notice, Plan, Step};

#[derive(Clone, Debug, Default)]
pub struct Approval {
    approved: BTreeSet<Risk>,
    /// For each kind and set of tags that the run has set out to create, the resources that had both before. Receipts
    /// would not do, since a reply may be lost.
    predating: BTreeMap<(Kind, Tags), BTreeSet<Handle>>,
    /// Present if no write may be made that it lacks.
    outline: Option<Outline>,
}

/// The part of a plan that an approval does not cover.
#[derive(Clone, Debug)]
pub struct Request {
    /// For showing: it has only the steps in question, and the warnings.
    pub excerpt: Plan,
    pub risks: BTreeSet<Risk>,
}

impl Approval {
    pub fn extend(&mut self, risks: impl IntoIterator<Item = Risk>) {
        self.approved.extend(risks);
    }

    /// From now on, only the writes of `plan` are covered.
    pub fn confine_to(&mut self, plan: &Plan) {
        self.outline = Some(Outline::of(plan));
    }

    pub fn covers_inside(&self, change: &WorkloadChange) -> bool {
        self.outline
            .as_ref()
            .is_none_or(|outline| outline.has_inside(change))
    }

    /// Yields nothing if `plan`, which was made from `seen`, is covered.
    pub fn request_for(&self, plan: &Plan, seen: &Inventory) -> Option<Request> {
        let mut excerpt = Plan::default();
        let mut risks = BTreeSet::new();
        for step in &plan.steps {
            let mut uncovered = Risk::all_of(step, plan, seen);
            uncovered.retain(|risk| !self.covers(risk, step, seen));
            if !uncovered.is_empty() || !self.is_within_outline(step, seen) {
                excerpt.steps.push(step.clone());
                risks.extend(uncovered);
            }
        }
        if excerpt.steps.is_empty() {
            return None;
        }
        let is_warning = |notice: &&Notice| matches!(notice, Notice::Warning(_));
        excerpt.notices = plan.notices.iter().filter(is_warning).cloned().collect();
        Some(Request { excerpt, risks })
    }

    /// To be called before each plan runs, so that what it makes can be told from what others made.
    pub fn note_start(&mut self, plan: &Plan, seen: &Inventory) {
        for write in plan.writes() {
            let Some(tags) = write.tags() else {
                continue;
            };
            let kind = write.target().kind();
            let looks_alike =
                |resource: &&dyn Resource| resource.kind() == kind && resource.tags() == tags;
            let alike = seen.resources().filter(looks_alike).map(Resource::handle);
            self.predating
                .entry((kind, tags.clone()))
                .or_insert_with(|| alike.collect());
        }
    }

    fn is_within_outline(&self, step: &Step, seen: &Inventory) -> bool {
        let subject = &step.subject.handle;
        self.outline.as_ref().is_none_or(|outline| {
            outline.has(step)
                || self.has_made(subject, seen)
                || self.is_default_group_of_new_vpc(subject, seen)
        })
    }

    fn covers(&self, risk: &Risk, step: &Step, seen: &Inventory) -> bool {
        if self.approved.contains(risk) {
            return true;
        }
        let subject = &step.subject.handle;
        match risk {
            Risk::Deletion(resource) => self.has_made(resource, seen),
            Risk::Replacement(_) | Risk::Shrinking(..) => false,
            Risk::Opening(access) => {
                self.was_shown_for_new_address(access, seen)
                    || self.was_shown_for_new_vpc_range(access, seen)
            }
            Risk::Revoke(access) => {
                self.approved.contains(&Risk::Deletion(subject.clone()))
                    // The run takes back its own grant: the NAT gateway has failed, and the next has another address.
                    || self.was_shown_for_new_address(access, seen)
                    || self.is_default_group_of_new_vpc(subject, seen)
            }
        }
    }

    fn has_made(&self, handle: &Handle, seen: &Inventory) -> bool {
        let Some(resource) = seen.find(handle) else {
            return false;
        };
        let predating = self.predating.get(&(handle.kind, resource.tags().clone()));
        predating.is_some_and(|predating| !predating.contains(handle))
    }

    fn was_shown_for_new_address(&self, access: &Access, seen: &Inventory) -> bool {
        self.was_shown_as_pending(access, |range| {
            let address = seen.addresses.iter().find(|address| address.ip == range)?;
            let is_new = self.has_made(&address.handle(), seen);
            is_new.then_some(Party::NewAddress)
        })
    }

    fn was_shown_for_new_vpc_range(&self, access: &Access, seen: &Inventory) -> bool {
        self.was_shown_as_pending(access, |range| {
            let has_it = |vpc: &Vpc| {
                vpc.cidr == range || vpc.ipv6.iter().any(|block| block.cidr == Some(range))
            };
            let ipv6 = range.is_ipv6();
            let is_a_vpcs = seen.vpcs.iter().any(has_it);
            is_a_vpcs.then_some(Party::NewVpcRange { ipv6 })
        })
    }

    /// Whether `access` is a rule whose grant was approved with `placeholder`'s answer in place of its range.
    fn was_shown_as_pending(
        &self,
        access: &Access,
        placeholder: impl Fn(Cidr) -> Option<Party>,
    ) -> bool {
        let Access::Ingress {
            group,
            traffic,
            from: Party::Range(range),
        } = access
        else {
            return false;
        };
        let Some(from) = placeholder(*range) else {
            return false;
        };
        self.approved.contains(&Risk::Opening(Access::Ingress {
            group: group.clone(),
            traffic: *traffic,
            from,
        }))
    }

    /// AWS makes it along with the VPC, so no plan could show its rules before.
    fn is_default_group_of_new_vpc(&self, group: &Handle, seen: &Inventory) -> bool {
        let group = seen.groups.get(&group.id.typed());
        group.is_some_and(|group| group.is_default() && self.has_made(&group.vpc.handle(), seen))
    }
}
