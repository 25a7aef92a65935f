//! Settles which of the node groups or profiles that name one IAM role deletes it.

use slackwater_api::ObjectKind;
use slackwater_api::view::NodeIdentity;
use slackwater_plan::role::RoleIntent;

use crate::pass::{Halt, Pass};
use crate::store::Inputs;

/// When all go at once, the last by name waits for the others, and then deletes the role.
pub(super) fn note_others(pass: &mut Pass<'_>, role: &mut RoleIntent) -> Result<(), Halt> {
    if !role.is_managed {
        return Ok(());
    }
    let key = pass.key().clone();
    let names_it =
        |other: &NodeIdentity| other.namespace == key.namespace && other.name == role.name;
    let kinds = [ObjectKind::NodeGroup, ObjectKind::FargateProfile].into_iter();
    let found = kinds.flat_map(|kind| Inputs::default().find(pass.store(), kind.into(), names_it));
    let others: Vec<_> = found.filter(|(other, _)| *other != key).collect();
    role.is_shared = others
        .iter()
        .any(|(other, identity)| !identity.is_deleting || *other > key);
    match others.first() {
        Some((other, _)) if !role.is_shared => {
            pass.view::<NodeIdentity>(other);
            let message = format!(
                "waiting for {} {} to go, which has the same role",
                other.kind.name(),
                other.name
            );
            Err(Halt::waiting("Deleting", message))
        }
        Some(_) | None => Ok(()),
    }
}
