//! One pass over an AWSCluster.

use std::time::Duration;

use anyhow::Result;
use slackwater_api::cluster::{self, Cluster};
use slackwater_api::conditions::{Holdups, READY, Verdict};
use slackwater_api::{Findings, Kind, admission, json, keys};
use slackwater_aws::Session;
use slackwater_engine::{End, Observation};
use slackwater_plan::cluster::{Machines, Teardown};
use slackwater_plan::{Change, Plan};

use super::Next;
use super::pass::Pass;
use super::rivals::{self, Rival};
use crate::identity::{CREDENTIALS_RETRIEVED, USAGE_ALLOWED};
use crate::kubernetes::Watched;
use crate::store;

const TAKEOVER: &str = "TakeoverApproved";
const MACHINE_POLL: Duration = Duration::from_secs(1);

pub async fn reconcile(pass: &mut Pass<'_>) -> Result<Next> {
    let object = pass.object.wanted.clone();
    let (deleting, is_held) = (
        json::is_deleting(&object),
        pass.object.has_finalizer(keys::CLUSTER_FINALIZER),
    );
    let owner = json::owner(&object, "Cluster")
        .map(|name| {
            pass.view
                .get(Watched::Cluster, json::namespace(&object), name)
        })
        .unwrap_or_default();
    let is_ours = json::annotation(&object, keys::MANAGED_BY).is_none()
        && if deleting { is_held } else { !owner.is_null() };
    if !is_ours || pass.heed_pause(&owner).await? {
        return Ok(Next::Never);
    }

    let mut findings = Findings::default();
    let cluster = cluster::read(
        &object,
        &owner,
        &pass.context.flags.aws.feature_gates,
        &mut findings,
    );
    findings
        .errors
        .retain(|fault| !deleting || admission::hinders_removal(fault));
    let Some(cluster) = cluster.filter(|_| findings.errors.is_empty()) else {
        return pass
            .halt(
                READY,
                Verdict::Failed("InvalidSpec", findings.summary()),
                Next::Never,
            )
            .await;
    };
    let session = match pass.sign_in(&object).await {
        Ok(session) => session,
        Err(refusal) => {
            return pass
                .halt(
                    refusal.condition,
                    Verdict::Failed(refusal.reason, refusal.message),
                    Next::Retry,
                )
                .await;
        }
    };
    [USAGE_ALLOWED, CREDENTIALS_RETRIEVED]
        .into_iter()
        .for_each(|condition| pass.conditions().set(condition, Verdict::True));

    findings
        .warnings
        .iter()
        .for_each(|warning| pass.warn("SpecWarning", &warning.to_string()));
    let rival = rivals::earliest(pass, &object, &cluster, &session).await;
    drop(object);
    match (rival, deleting) {
        (Some(Rival::Certain(_)), true) => pass.let_go(keys::CLUSTER_FINALIZER).await,
        (Some(Rival::Certain(message) | Rival::Possible(message)), _) => {
            pass.halt(
                READY,
                Verdict::Failed("ClaimedByAnotherCluster", message),
                Next::Retry,
            )
            .await
        }
        (None, true) => remove(pass, cluster, &session).await,
        (None, false) => build(pass, cluster, &session).await,
    }
}

async fn build(pass: &mut Pass<'_>, mut cluster: Cluster, session: &Session) -> Result<Next> {
    let (first, plan) = match pass.observe(session, &cluster.intent).await {
        None => return Ok(Next::In(Duration::ZERO)),
        Some(Err(failure)) => {
            return pass
                .halt(
                    READY,
                    Verdict::Failed("ReadFailed", failure.to_string()),
                    Next::Retry,
                )
                .await;
        }
        Some(Ok(observed)) => observed,
    };
    if pass.context.flags.observe_only {
        return Ok(Next::Resync);
    }
    if needs_approval(pass, &plan) {
        return hold(pass, &cluster, &first, &plan).await;
    }
    pass.conditions().remove(TAKEOVER);
    let is_whole = plan.problem.is_none()
        && plan
            .steps
            .iter()
            .all(|step| step.change() != Change::Create);
    let lost_its_status =
        was_moved(pass) && json::get(&pass.object.wanted, "status.networkStatus").is_null();
    // Its machines must not wait for an edit that may be stuck.
    if lost_its_status
        && is_whole
        && cluster::write_back(&mut pass.object.wanted, &cluster, &first.snapshot)
    {
        pass.conditions().set_ready(true);
    }
    pass.object.set_finalizer(keys::CLUSTER_FINALIZER, true);
    cluster.intent.tag_record = cluster.intent.tags_claimed(&plan);
    cluster::record_tags(&mut pass.object.wanted, &cluster.intent.tag_record);
    pass.object.save(pass.view).await?;

    let (outcome, holdups) = pass
        .converge(session, &cluster.intent, first, |conditions, holdups| {
            conditions.set_cluster(holdups)
        })
        .await;
    if outcome.end == End::Stopped && pass.is_interrupted() {
        return Ok(Next::from(&outcome.end));
    }
    let has_endpoint = cluster::write_back(&mut pass.object.wanted, &cluster, &outcome.snapshot);
    if outcome.end == End::Settled && outcome.caught_up {
        cluster::record_tags(
            &mut pass.object.wanted,
            &cluster.intent.tags_settled(outcome.past_lag),
        );
    }
    let mut conditions = pass.conditions();
    if outcome.end == End::Settled && has_endpoint {
        conditions.set_ready(true);
    }
    conditions.set_cluster(&holdups);
    pass.save().await.map(|()| Next::from(&outcome.end))
}

/// A move drops the status, so only the spec tells that the cluster is in service.
fn was_moved(pass: &Pass<'_>) -> bool {
    let is_set = |field: &&str| !json::text(&pass.object.wanted, field).is_empty();
    pass.object.has_finalizer(keys::CLUSTER_FINALIZER)
        && ["spec.network.vpc.id", "spec.controlPlaneEndpoint.host"]
            .iter()
            .all(is_set)
}

/// Whether this is our first look at a cluster in service, and we would change it.
fn needs_approval(pass: &Pass<'_>, plan: &Plan) -> bool {
    let object = &pass.object.wanted;
    let is_foreign = (json::get(object, "status.ready") == true || was_moved(pass))
        && json::annotation(object, keys::APPLIED_TAGS).is_none();
    let is_approved = pass.context.flags.approve_takeover
        || json::annotation(object, keys::APPROVE_TAKEOVER) == Some("true");
    is_foreign
        && !is_approved
        && (plan.writes().next().is_some() || plan.problem.is_some() || plan.incomplete)
}

/// Keeps the status whole, so that machines carry on.
async fn hold(
    pass: &mut Pass<'_>,
    cluster: &Cluster,
    seen: &Observation,
    plan: &Plan,
) -> Result<Next> {
    let writes = plan
        .steps
        .iter()
        .filter(|step| step.change() != Change::Wait)
        .map(|step| step.title());
    let changes: Vec<_> = writes
        .chain(plan.problem.iter().map(ToString::to_string))
        .collect();
    let message = format!(
        "annotate with {}=true to let Slackwater go ahead with: {}",
        keys::APPROVE_TAKEOVER,
        changes.join("; ")
    );
    pass.warn("TakeoverHeld", &message);
    let has_endpoint = cluster::write_back(&mut pass.object.wanted, cluster, &seen.snapshot);
    let mut conditions = pass.conditions();
    if has_endpoint {
        conditions.set_ready(true);
        conditions.set_cluster(&Holdups::new());
    }
    conditions.set(TAKEOVER, Verdict::Waiting("WaitingForApproval", message));
    pass.object.save_status().await.map(|()| Next::Resync)
}

async fn remove(pass: &mut Pass<'_>, cluster: Cluster, session: &Session) -> Result<Next> {
    let mark = store::cluster_mark(&pass.object.wanted, &cluster.intent.name);
    let machines = pass
        .context
        .store
        .marked(Watched::Ours(Kind::Machine), &[mark])
        .len();
    if machines > 0 {
        let message = format!("waiting for the cluster's AWSMachines to go: {machines} left");
        return pass
            .halt(
                READY,
                Verdict::Waiting("Deleting", message),
                Next::In(MACHINE_POLL),
            )
            .await;
    }
    let goal = Teardown {
        cluster: cluster.intent,
        machines: Machines::Await([].into()),
    };
    let first = match pass.observe(session, &goal).await {
        None => return Ok(Next::In(Duration::ZERO)),
        Some(_) if pass.context.flags.observe_only => return Ok(Next::Resync),
        Some(Err(failure)) => {
            return pass
                .halt(
                    READY,
                    Verdict::Failed("DeletingFailed", failure.to_string()),
                    Next::Retry,
                )
                .await;
        }
        Some(Ok((first, _))) => first,
    };
    let (outcome, holdups) = pass
        .converge(session, &goal, first, |conditions, holdups| {
            conditions.set_cluster(holdups)
        })
        .await;
    let was_finished = json::get(&pass.object.wanted, "status.ready") == true;
    match (
        &outcome.end,
        pass.context
            .blind_spell(&pass.object.wanted)
            .filter(|_| !was_finished),
    ) {
        (End::Settled, None) => pass.let_go(keys::CLUSTER_FINALIZER).await,
        (End::Settled, Some(wait)) => {
            let message =
                "waiting until AWS would show what was made just before the controller restarted"
                    .into();
            pass.halt(READY, Verdict::Waiting("Deleting", message), Next::In(wait))
                .await
        }
        (End::Stopped, _) => Ok(Next::from(&outcome.end)),
        (end, _) => {
            pass.conditions().set_cluster(&holdups);
            pass.object.save_status().await.map(|()| end.into())
        }
    }
}
