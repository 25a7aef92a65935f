//! Puts the plans of a cluster's objects together, as a user is to see them.

use std::collections::BTreeMap;

use slackwater_api::conditions::Verdict;
use slackwater_api::{ObjectKind, metadata};
use slackwater_engine::Failure;
use slackwater_plan::model::Kind;
use slackwater_plan::{Area, Change, Plan, Problem};

use super::{Forecast, Given, GivenCluster, ending_of};
use crate::pass::Ending;
use crate::store::Key;
use crate::task::Task;

/// What a run would do to one cluster.
#[derive(Default)]
pub struct Preview {
    pub cluster: Plan,
    pub members: Vec<(Key, Plan)>,
    /// New members that can be planned only once more of the cluster exists.
    pub deferred: Vec<Key>,
    /// What Cluster API would do to the machines that it makes.
    pub forecasts: Vec<Forecast>,
}

#[derive(Debug, thiserror::Error)]
#[error("{cluster}: {failure}")]
pub struct PreviewError {
    pub cluster: String,
    pub failure: Box<Failure>,
}

/// How far an object's pass got.
enum Planning {
    Done(Plan),
    /// It failed before it had read AWS, so its cluster has no part in that.
    Failed(Plan),
    /// With what it waits for.
    Waiting(String),
}

pub(super) fn of_cluster(
    cluster: &GivenCluster,
    tasks: &mut BTreeMap<Key, Task>,
) -> Result<Preview, PreviewError> {
    let planning = |given: &Given, tasks: &BTreeMap<Key, Task>| match ending_of(given, tasks) {
        Some(Ending::Planned(plan)) => Ok(Planning::Done(Plan::clone(plan))),
        Some(Ending::Halted(Verdict::Failed(_, message))) => Ok(Planning::Failed(refusal(message))),
        Some(Ending::Halted(verdict)) => Ok(Planning::Waiting(
            verdict.message().unwrap_or_default().into(),
        )),
        Some(Ending::ReadFailed(failure)) => Err(PreviewError {
            cluster: cluster.title(),
            failure: failure.clone(),
        }),
        _ => Ok(Planning::Waiting("Cluster API has yet to adopt it".into())),
    };
    let own = match planning(&cluster.infrastructure, tasks)? {
        Planning::Done(plan) | Planning::Failed(plan) => plan,
        Planning::Waiting(_) => refusal("it cannot be planned until its machines can"),
    };
    let mut preview = Preview::default();
    for member in &cluster.members {
        let key = member.key();
        let stand_in = match planning(member, tasks)? {
            Planning::Done(plan) if holds_for(&plan, member, &own) => {
                preview.members.push((key, plan));
                continue;
            }
            Planning::Failed(plan) => Some(plan),
            // No API server has seen it, so it is yet to get its bootstrap data.
            Planning::Waiting(_)
                if metadata::uid(&member.object).is_empty() && !member.is_built() =>
            {
                None
            }
            Planning::Waiting(reason) if own.creates_nothing() => Some(uncompared(member, &reason)),
            Planning::Done(plan) if plan.problem.is_none() && !creates_member(&plan) => {
                Some(uncompared(member, INCOMPLETE))
            }
            Planning::Done(_) | Planning::Waiting(_) => {
                member.is_built().then(|| uncompared(member, INCOMPLETE))
            }
        };
        if let Some(task) = tasks.get_mut(&key) {
            task.discard_preview();
        }
        match stand_in {
            Some(plan) => preview.members.push((key, plan)),
            None => preview.deferred.push(key),
        }
    }
    preview.cluster = own;
    Ok(preview)
}

const INCOMPLETE: &str = "its cluster lacks something that it needs";

/// Whether a member's plan is the one that would run, given that of its cluster.
fn holds_for(plan: &Plan, member: &Given, of_cluster: &Plan) -> bool {
    // If the cluster is refused, only a removal gets as far as a plan.
    if of_cluster.creates_nothing() || of_cluster.problem.is_some() {
        return true;
    }
    let is_network_in_place = !creates(
        of_cluster,
        &[
            Kind::Vpc,
            Kind::Subnet,
            Kind::SecurityGroup,
            Kind::EksCluster,
        ],
    );
    let exists = plan.problem.is_none() && !creates_member(plan);
    exists && (is_network_in_place || member.kind == ObjectKind::Machine)
}

fn creates_member(plan: &Plan) -> bool {
    creates(
        plan,
        &[
            Kind::Instance,
            Kind::ScalingGroup,
            Kind::NodeGroup,
            Kind::FargateProfile,
        ],
    )
}

fn creates(plan: &Plan, kinds: &[Kind]) -> bool {
    let mut steps = plan.steps.iter();
    steps.any(|step| step.change() == Change::Create && kinds.contains(&step.subject.handle.kind))
}

fn uncompared(member: &Given, reason: &str) -> Plan {
    let mut plan = Plan::default();
    plan.add_difference(format!(
        "{} {} is not compared yet: {reason}",
        member.kind,
        member.key().name
    ));
    plan
}

/// The steps at which a run has stopped for want of approval.
pub(super) fn unapproved(cluster: &GivenCluster, tasks: &BTreeMap<Key, Task>) -> Option<Preview> {
    let steps_of = |given: &Given| tasks.get(&given.key())?.unapproved();
    let own = steps_of(&cluster.infrastructure);
    let members: Vec<_> = cluster
        .members
        .iter()
        .filter_map(|member| Some((member.key(), steps_of(member)?)))
        .collect();
    if own.is_none() && members.is_empty() {
        return None;
    }
    Some(Preview {
        cluster: own.unwrap_or_default(),
        members,
        ..Preview::default()
    })
}

fn refusal(message: &str) -> Plan {
    let problem = Problem {
        area: Area::default(),
        message: message.into(),
        may_be_lag: false,
        nothing_is_ours: false,
    };
    Plan {
        problem: Some(problem),
        ..Plan::default()
    }
}
