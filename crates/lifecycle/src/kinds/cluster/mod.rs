//! AWSCluster: building it and keeping it to its spec, and deleting it. An AWSManagedControlPlane shares most of that.

mod deletion;
mod early_machines;
pub(super) mod rivals;
pub(super) mod takeover;
mod upkeep;

pub(super) use deletion::Deletion;
use slackwater_api::cluster::{self, Cluster};
use slackwater_api::conditions::Verdict;
use slackwater_api::view::Login;
use slackwater_api::{Findings, ObjectKind, account, any_cluster};
use slackwater_plan::cluster::Footing;
use slackwater_plan::model::Snapshot;
pub(super) use upkeep::Upkeep;

use crate::host::{CREDENTIALS_RETRIEVED, Session, USAGE_ALLOWED};
use crate::identities::Errand;
use crate::pass::{Halt, Observed, Owners, Pass, Presence, check_account};
use crate::settings::MachineStart;
use crate::store::{Construction, Key, Lookup, Member};

pub(super) fn read(pass: &Pass<'_>, owners: &Owners) -> Result<Cluster, Halt> {
    let mut findings = Findings::default();
    let cluster = any_cluster::read(
        pass.kind,
        pass.object(),
        owners.cluster.as_deref(),
        &pass.settings().gates,
        &mut findings,
    );
    if let Some(owner) = &owners.cluster {
        for warning in &owner.warnings {
            pass.warn("SpecWarning", &format!("Cluster {}: {warning}", owner.name));
        }
    }
    let mut cluster = pass.accept(cluster, findings)?;
    cluster.intent.prune |= pass.settings().prune;
    Ok(cluster)
}

/// The login is the cluster's own, so it has conditions for it.
pub(super) async fn sign_in(pass: &mut Pass<'_>, cluster: &Cluster) -> Result<Session, Halt> {
    let login = Login::of(pass.object(), &cluster.spec);
    let errand = if pass.is_deleting() {
        Errand::ClusterDeletion
    } else {
        Errand::Upkeep
    };
    let session = pass.sign_in(&login, errand).await.map_err(|error| {
        let condition = error.condition();
        Halt::from(error).in_condition(condition)
    })?;
    let mut conditions = pass.conditions();
    conditions.set(USAGE_ALLOWED, Verdict::True);
    conditions.set(CREDENTIALS_RETRIEVED, Verdict::True);
    check_account(account::recorded(pass.object()), &session)?;
    Ok(session)
}

/// Notes what AWS cannot tell later of the tags, before any is written.
pub(super) fn record_tags(pass: &mut Pass<'_>, cluster: &mut Cluster, observed: &Observed) {
    let intent = &mut cluster.intent;
    intent.record_bucket(&observed.observation.snapshot);
    intent.tag_record = intent.tags_claimed(&observed.plan);
    cluster::record_tags(pass.object_mut(), &intent.tag_record);
}

/// Lets the members start that need not wait for the status.
pub(super) fn announce_finished(pass: &Pass<'_>) {
    if pass.settings().machine_start == MachineStart::WhenInputsAreReady {
        pass.store().announce(pass.key(), |views| {
            views.construction = Lookup::of(Construction::Finished)
        });
    }
}

/// For a preview. Once a cluster has anything in AWS, its members may have too, and must not pass for new ones.
pub(super) fn let_members_plan(pass: &Pass<'_>, cluster: &Cluster, observed: &Observed) {
    if observed.plan.problem.is_none()
        && presence(cluster, &observed.observation.snapshot) == Presence::Seen
    {
        announce_finished(pass);
    }
}

pub(super) fn presence(cluster: &Cluster, snapshot: &Snapshot) -> Presence {
    match cluster.intent.footing(snapshot) {
        Footing::Claimed | Footing::Proven => Presence::Seen,
        Footing::Unbuilt => Presence::ToBeMade,
    }
}

/// The objects that belong to the cluster. The task wakes when one of them goes.
fn members(pass: &mut Pass<'_>, cluster_name: &str) -> Vec<Key> {
    let namespace = pass.key().namespace.clone();
    let is_ours = |member: &Member| member.namespace == namespace && member.cluster == cluster_name;
    let store = pass.store();
    let kinds = ObjectKind::ALL.into_iter();
    let found = kinds.flat_map(|kind| pass.inputs.find(store, kind.into(), is_ours));
    found.map(|(key, _)| key).collect()
}
