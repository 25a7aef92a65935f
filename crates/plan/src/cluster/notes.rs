//! Tags on one of the cluster's security groups that tell of what it has elsewhere, where no tag of ours can be read.

use super::{ClusterIntent, Layout};
use crate::draft::Draft;
use crate::names::{self, role};
use crate::value::{StepId, Tags};
use crate::write::Ec2Write;

impl ClusterIntent {
    /// The role of the group that gets the notes. One that is shared with others, or that comes and goes, will not do.
    pub(crate) fn group_with_notes(&self) -> Option<&str> {
        let mut groups = self.groups.iter();
        let own = groups.find(|group| {
            group.borrowed.is_none()
                && group.shared.is_none()
                && ![role::BASTION, role::VPC_ENDPOINTS].contains(&group.role.as_str())
        })?;
        Some(&own.role)
    }
}

/// Plans no step if the note is there, or if no group can take it.
pub(super) fn set(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    key: &str,
    value: &str,
) -> Option<StepId> {
    let id = layout.groups.get(intent.group_with_notes()?)?;
    if names::has(&draft.world.groups.get(id)?.tags, key, value) {
        return None;
    }
    let group = id.handle();
    let proof = draft.owner.owned(&group)?;
    let tag = Ec2Write::Tag {
        on: group.clone(),
        tags: Tags::from([(key.into(), value.into())]),
    };
    Some(draft.write(proof, tag, []))
}
