//! The tags on a security group that say which names its cluster has records for. By them a name is found again once
//! the annotation has changed, or if there is no object at all.

use std::collections::BTreeSet;

use crate::cluster::{ClusterIntent, Layout, notes, reads};
use crate::draft::Draft;
use crate::model::*;
use crate::names;
use crate::value::StepId;
use crate::write::Ec2Write;

fn notes_on(group: &SecurityGroup) -> impl Iterator<Item = (&String, &String)> {
    group
        .tags
        .iter()
        .filter(|(key, name)| **key == names::dns_name_key(name))
}

/// A namesake's too.
pub(in crate::cluster) fn names<'a>(
    intent: &ClusterIntent,
    seen: &'a Inventory,
) -> BTreeSet<&'a str> {
    let groups = seen
        .groups
        .iter()
        .filter(|group| reads::may_be_ours(intent, *group));
    groups
        .flat_map(notes_on)
        .map(|(_, name)| name.as_str())
        .collect()
}

/// All that is done for the name waits for this step, so that it is never there without the note.
pub(super) fn set(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    name: &str,
) -> Option<StepId> {
    notes::set(draft, intent, layout, &names::dns_name_key(name), name)
}

/// Removes the note of each name that is not `wanted`, and of which the plan leaves nothing in Route 53.
pub(super) fn clear_unused(draft: &mut Draft, wanted: &BTreeSet<&str>) {
    let deletions = draft.steps_where(|write| write.target().kind() == Kind::DnsRecord);
    for group in draft.snapshot.inventory.groups.iter() {
        let is_unused = |name: &str| !wanted.contains(name) && !leaves_an_association(draft, name);
        let keys: BTreeSet<_> = notes_on(group)
            .filter(|(_, name)| is_unused(name))
            .map(|(key, _)| key.clone())
            .collect();
        if !keys.is_empty()
            && let Some(proof) = draft.owner.owned(group)
        {
            draft.write(
                proof,
                Ec2Write::Untag {
                    on: group.handle(),
                    keys,
                },
                deletions.clone(),
            );
        }
    }
}

/// Machines may have come to rely on a zone's other names, so the VPC stays associated until it goes.
fn leaves_an_association(draft: &Draft, name: &str) -> bool {
    let seen = &draft.snapshot.inventory;
    let ours = seen
        .zone_associations
        .iter()
        .filter(|association| draft.owner.owned(*association).is_some());
    let mut zones = ours.filter_map(|association| seen.hosted_zones.get(&association.zone));
    zones.any(|zone| zone.could_hold(name))
}
