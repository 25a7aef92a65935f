//! Holds the first plan for a cluster in service that someone else has managed, until it is approved.

use slackwater_api::cluster::Cluster;
use slackwater_api::conditions::Unfinished;
use slackwater_api::{json, keys, metadata};

use crate::kinds::takeover::{TAKEOVER_APPROVED, hold};
use crate::pass::{Exit, Observed, Pass};

pub(in crate::kinds) fn hold_unless_approved(
    pass: &mut Pass<'_>,
    cluster: &Cluster,
    observed: &Observed,
) -> Result<(), Exit> {
    let is_in_service = pass.is_ready() || was_moved(pass);
    let is_new_to_us = metadata::annotation(pass.object(), keys::APPLIED_TAGS).is_none();
    let held = if is_in_service && is_new_to_us {
        hold(pass, &observed.plan)
    } else {
        None
    };
    let Some(verdict) = held else {
        pass.conditions().remove(TAKEOVER_APPROVED);
        return Ok(());
    };
    // Only the status is saved. It stays whole, so that machines carry on.
    let mut conditions = pass.conditions();
    if cluster.restore_status(&mut conditions, &observed.observation.snapshot) {
        cluster.set_conditions(&mut conditions, &Unfinished::new());
    }
    conditions.set(TAKEOVER_APPROVED, verdict);
    Err(Exit::Held)
}

/// A move drops the status, so only the spec tells that the cluster is in service.
pub(in crate::kinds) fn was_moved(pass: &Pass<'_>) -> bool {
    let is_set = |field| !json::text(pass.object(), field).is_empty();
    pass.has_finalizer()
        && is_set("spec.network.vpc.id")
        && is_set("spec.controlPlaneEndpoint.host")
}
