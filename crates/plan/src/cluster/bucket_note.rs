//! The tag on a security group that says which bucket its cluster has created. Unlike the bucket's own tags, it can be
//! read under CAPA's IAM policy.

use std::collections::BTreeSet;

use super::{ClusterIntent, Layout, notes};
use crate::draft::Draft;
use crate::model::*;
use crate::names;
use crate::value::{Id, StepId};
use crate::write::{Ec2Write, Write};

/// The bucket's creation waits for this step, so that it is never there without the proof.
pub(super) fn set(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    bucket: &str,
) -> Option<StepId> {
    notes::set(draft, intent, layout, names::BUCKET, bucket)
}

/// Removes the note of any of these buckets that is gone, or that the plan deletes.
pub(super) fn clear(draft: &mut Draft, buckets: &BTreeSet<&str>) {
    let deletions = draft.steps_where(|write: &Write| write.target().kind() == Kind::Bucket);
    for group in draft.snapshot.inventory.groups.iter() {
        if let Some(bucket) = group.tags.get(names::BUCKET)
            && buckets.contains(bucket.as_str())
            && draft.world.buckets.get(&Id::new(bucket)).is_none()
            && let Some(proof) = draft.owner.owned(group)
        {
            let untag = Ec2Write::Untag {
                on: group.handle(),
                keys: [names::BUCKET.into()].into(),
            };
            draft.write(proof, untag, deletions.clone());
        }
    }
}

/// Names a bucket that only a note remembers. It is not read, so it is left.
pub(super) fn name_forgotten(draft: &mut Draft, known: &BTreeSet<&str>) {
    for group in draft.snapshot.inventory.groups.iter() {
        if let Some(bucket) = group.tags.get(names::BUCKET)
            && !known.contains(bucket.as_str())
            && draft.owner.owned(group).is_some()
        {
            draft.keep(format!(
                "bucket {bucket}, which the cluster has created and the spec no longer names"
            ));
        }
    }
}
