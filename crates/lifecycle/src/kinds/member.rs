//! What the members of a cluster share: they act with their cluster's credentials, and in its account.

use std::sync::Arc;

use futures::future::join_all;
use slackwater_api::account;
use slackwater_api::view::Placement;

use crate::host::{Edit, Session};
use crate::identities::Errand;
use crate::kinds::control_plane;
use crate::pass::{Exit, Halt, Owners, Pass, check_account};
use crate::settings::MachineStart;
use crate::store::{Construction, Key, NewData};

pub(super) async fn sign_in(
    pass: &mut Pass<'_>,
    placement: &Placement,
    errand: Errand,
) -> Result<Session, Exit> {
    let session = pass.sign_in(&placement.login, errand).await?;
    check_account(recorded_account(pass, placement), &session)?;
    Ok(session)
}

/// The cluster's record comes first, so that a user has one annotation to correct.
pub(super) fn recorded_account<'a>(
    pass: &'a Pass<'_>,
    placement: &'a Placement,
) -> Option<&'a str> {
    let of_cluster = placement.account.as_deref();
    of_cluster.or_else(|| account::recorded(pass.object()))
}

/// For a member that may use any of the cluster's subnets at once. One that `is_built` goes on while the cluster is deleted.
pub(super) fn finished_cluster(
    pass: &mut Pass<'_>,
    owners: &Owners,
    is_built: bool,
) -> Result<(Key, Arc<Placement>), Halt> {
    let (infrastructure, placement) = owners.placement(pass)?;
    let is_finished = match pass.settings().machine_start {
        MachineStart::WhenClusterIsReady => placement.ready,
        MachineStart::WhenInputsAreReady => {
            let construction = pass.view::<Construction>(&infrastructure);
            construction
                .found()
                .is_some_and(|state| **state == Construction::Finished)
        }
    };
    if !is_finished {
        return Err(owners.waiting_for_cluster("is not ready"));
    }
    if owners.is_cluster_deleting(&placement) && !is_built {
        return Err(owners.waiting_for_cluster("is being deleted"));
    }
    Ok((infrastructure, placement))
}

/// The placement of a kind that only EKS has.
pub(super) fn finished_eks_cluster(
    pass: &mut Pass<'_>,
    owners: &Owners,
    is_built: bool,
) -> Result<Arc<Placement>, Halt> {
    if owners.placement(pass)?.1.eks.is_none() {
        let message = format!(
            "an {} needs EKS, and cluster {} has no AWSManagedControlPlane",
            pass.kind, owners.cluster_name
        );
        return Err(Halt::failed("InvalidSpec", message));
    }
    Ok(finished_cluster(pass, owners, is_built)?.1)
}

/// For a machine or a pool. If `infrastructure` is EKS, it must let the nodes in, and their data may come from us.
pub(super) fn join_if_eks(
    pass: &mut Pass<'_>,
    owners: &Owners,
    infrastructure: &Key,
    placement: &Placement,
) {
    if placement.eks.is_some() {
        control_plane::introduce_profile(pass, infrastructure);
        wake_for_new_data(pass, owners);
    }
}

pub(super) fn wake_for_new_data(pass: &mut Pass<'_>, owners: &Owners) {
    if let Some(nodes) = owners.key_of_nodes(&pass.key().namespace) {
        pass.view::<NewData>(&nodes);
    }
}

/// Says whether all were made.
pub(super) async fn make_edits(pass: &Pass<'_>, edits: Vec<Edit>) -> bool {
    let host = &pass.lifecycle.host;
    let results = join_all(edits.into_iter().map(|edit| host.edit(edit))).await;
    let failures: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    for message in &failures {
        pass.warn("FailedUpdate", message);
    }
    failures.is_empty()
}
