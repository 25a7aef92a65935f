//! The conditions of an AWSManagedControlPlane.

use slackwater_plan::Area;

use crate::conditions::{self, AreaState, Conditions, Unfinished, Verdict};
use crate::{cluster, metadata};

pub const CONTROL_PLANE_READY: &str = "EKSControlPlaneReady";
const CONTROL_PLANE_FAILED: &str = "EKSControlPlaneReconciliationFailed";
const IDENTITY_PROVIDER: &str = "EKSIdentityProviderConfigured";

/// Each area with its condition, and the reason when it has failed.
#[rustfmt::skip]
const AREAS: [(Area, &str, &str); 5] = [
    (Area::Role, "IAMControlPlaneRolesReady", "IAMControlPlaneRolesReconciliationFailed"),
    (Area::ControlPlane, CONTROL_PLANE_READY, CONTROL_PLANE_FAILED),
    (Area::Addons, "EKSAddonsConfigured", "EKSAddonsConfiguredFailed"),
    (Area::ClusterAccess, "IAMAuthenticatorConfigured", "IAMAuthenticatorConfigurationFailed"),
    (Area::IdentityProvider, IDENTITY_PROVIDER, "EKSIdentityProviderConfiguredFailed"),
];

/// Sets the condition of each area, and `Ready` from them.
pub fn set_conditions(conditions: &mut Conditions, unfinished: &Unfinished) {
    let is_deleting = metadata::is_deleting(conditions.object);
    let is_ready = conditions::is_ready(conditions.object);
    let mut summarised = cluster::set_network_conditions(conditions, unfinished);
    let update = unfinished.get(&Area::ControlPlaneUpdate);
    for (area, name, failed) in AREAS {
        let state = match (unfinished.get(&area), area) {
            // A cluster that is being updated is in service.
            (None, Area::ControlPlane) if !is_deleting => {
                update.filter(|state| matches!(state, AreaState::Failed(_)))
            }
            // Its node groups hold it up.
            (None, Area::ControlPlane) => unfinished.get(&Area::Instance),
            (state, _) => state,
        };
        let verdict = match state {
            None if is_deleting => Verdict::Waiting("Deleted", String::new()),
            None if area == Area::ControlPlane && !is_ready => {
                Verdict::Waiting("Reconciling", String::new())
            }
            _ if is_deleting => Verdict::of_area(state, "Deleting", "DeletingFailed"),
            _ => Verdict::of_area(state, "Reconciling", failed),
        };
        conditions.set(name, verdict);
        if name != IDENTITY_PROVIDER && (!is_deleting || state.is_some()) {
            summarised.push(name);
        }
    }
    if !is_deleting {
        let is_under_way =
            |state: Option<&AreaState>| matches!(state, Some(AreaState::InProgress(_)));
        let is_creating = !is_ready && is_under_way(unfinished.get(&Area::ControlPlane));
        conditions.show_phase("EKSControlPlaneCreating", is_creating, "created");
        conditions.show_phase(
            "EKSControlPlaneUpdating",
            is_ready && is_under_way(update),
            "updated",
        );
    }
    // Cluster API mirrors this one.
    let available = if is_ready && !is_deleting {
        Verdict::Is("Available")
    } else {
        Verdict::Not("NotAvailable")
    };
    conditions.set("Available", available);
    conditions.summarise(&summarised);
}
