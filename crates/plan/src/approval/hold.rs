//! What a controller holds until someone approves it: revokes, deletions, openings and rolls.
//!
//! A pool's size, the versions of its launch template and bootstrap data are no part of that. They change by
//! themselves, and nodes could not join without them.

use std::collections::BTreeMap;

use super::{Access, Party, Risk};
use crate::model::{Inventory, Kind, scheme_name};
use crate::value::StepId;
use crate::workload::WorkloadChange;
use crate::write::{EksWrite, PartUpdate, ScalingWrite, Write};
use crate::{Change, Operation, Plan, Step, names};

/// One thing to approve.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Proposal {
    /// For a person.
    pub text: String,
    /// Tells it from any other, and stays the same from plan to plan.
    pub identity: String,
}

impl Proposal {
    fn plain(text: String) -> Self {
        Self {
            identity: text.clone(),
            text,
        }
    }
}

/// What each step needs approved, for the steps that need anything. `plan` was made from `seen`.
pub fn proposals(plan: &Plan, seen: &Inventory) -> BTreeMap<StepId, Vec<Proposal>> {
    let mut all = BTreeMap::new();
    for step in &plan.steps {
        let stands_for = purpose_of(step, plan).unwrap_or(step);
        let risks = Risk::all_of(stands_for, plan, seen);
        let proposals: Vec<_> = risks
            .iter()
            .filter_map(|risk| proposal(risk, stands_for))
            .collect();
        if !proposals.is_empty() {
            all.insert(step.id, proposals);
        }
    }
    all
}

/// A row that only lets nodes join needs no approval.
pub fn proposals_inside(change: &WorkloadChange) -> Vec<Proposal> {
    if change.change == Change::Delete {
        return vec![Proposal::plain(change.title())];
    }
    let place = change.place.title();
    let grants = change.access.iter();
    grants
        .map(|line| Proposal::plain(format!("change {place} in the cluster: {line}")))
        .collect()
}

/// The later step that this one only prepares, and is held with.
fn purpose_of<'a>(step: &Step, plan: &'a Plan) -> Option<&'a Step> {
    // A part of EKS that is made anew has the handle of the one that was deleted before it.
    let mut steps = plan.steps.iter().filter(|later| later.id > step.id);
    match write_of(step)? {
        // It leaves no trace, so it would be sent again for as long as its refresh is held.
        Write::AutoScaling(ScalingWrite::Check { .. }) => steps.find(|later| {
            matches!(
                write_of(later),
                Some(Write::AutoScaling(ScalingWrite::StartRefresh(_)))
            )
        }),
        _ => steps.find(|later| {
            later.change() == Change::Delete && later.subject.handle == step.subject.handle
        }),
    }
}

fn write_of(step: &Step) -> Option<&Write> {
    match &step.operation {
        Operation::Write(write) => Some(write),
        Operation::Await(_) => None,
    }
}

fn proposal(risk: &Risk, step: &Step) -> Option<Proposal> {
    match risk {
        Risk::Deletion(resource) if resource.kind.is_bootstrap_data() => None,
        Risk::Deletion(resource) => Some(Proposal {
            text: format!("delete {}", step.subject),
            identity: format!("delete {resource}"),
        }),
        Risk::Revoke(access) => Some(Proposal::plain(format!(
            "revoke {}",
            describe(access, step)
        ))),
        Risk::Opening(access) => Some(Proposal::plain(format!("allow {}", describe(access, step)))),
        Risk::Replacement(name) => roll(name, step),
        Risk::Shrinking(..) => None,
    }
}

/// It is known by what the nodes are to get, since their number changes while it waits.
fn roll(pool: &str, step: &Step) -> Option<Proposal> {
    let target = match write_of(step)? {
        Write::AutoScaling(ScalingWrite::StartRefresh(refresh)) => refresh.for_version.to_string(),
        Write::Eks(EksWrite::Update { update, .. }) => match &**update {
            PartUpdate::Nodes(software) => format!("{software:?}"),
            _ => return None,
        },
        Write::Eks(_) => return Some(Proposal::plain(step.title())),
        _ => return None,
    };
    let line = step.lines.first()?;
    let mut text = format!("roll pool {pool}, which {}", line.text);
    if !line.asked_by.is_empty() {
        text += &format!(", because of {}", line.asked_by.join(", "));
    }
    Some(Proposal {
        text,
        identity: format!("roll {pool} to {target}"),
    })
}

fn describe(access: &Access, step: &Step) -> String {
    let subject = &step.subject;
    match access {
        Access::Ingress {
            group,
            traffic,
            from,
        } => format!("{traffic} from {} in {group}", party(from)),
        Access::Egress { group, traffic, to } => format!("{traffic} to {} in {group}", party(to)),
        Access::Membership { group, .. } => format!("security group {group} on {subject}"),
        Access::Balancer { name, internal } => format!(
            "a new {} {} {name}",
            scheme_name(*internal),
            Kind::LoadBalancer.noun()
        ),
        Access::Listener { balancer, port } => format!("a listener on {balancer}:{port}"),
        Access::Target { instance, .. } => format!("{instance} as a target of {subject}"),
        Access::BucketPolicy { policy, .. } => {
            format!("a new policy ({:.8}) on {subject}", names::digest(policy))
        }
        Access::Route { destination, .. } => format!("the route to {destination} in {subject}"),
        Access::Resolution(zone) => format!("the VPC to resolve names by {zone}"),
        Access::Granted { what, .. } => format!("{what} on {subject}"),
    }
}

fn party(party: &Party) -> String {
    match party {
        Party::Range(range) => range.to_string(),
        Party::Group(name) | Party::PrefixList(name) => name.clone(),
        Party::NewAddress => "a new address".into(),
        Party::NewVpcRange { .. } => "the new range of the VPC".into(),
    }
}
