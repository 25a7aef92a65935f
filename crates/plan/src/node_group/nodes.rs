//! What lies below a node group, and changes in place: the tags and hooks of its Auto Scaling group, and its nodes' tags.

use std::collections::BTreeSet;

use super::NodeGroupIntent;
use crate::Area;
use crate::draft::{Draft, missing};
use crate::model::*;
use crate::pool::hooks;
use crate::value::Id;
use crate::write::ScalingWrite;

pub(super) fn reads(intent: &NodeGroupIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = Vec::new();
    if let Some(id) = intent
        .group(seen)
        .and_then(|group| group.scaling_group.as_ref())
    {
        queries.push(Query::one(&id.handle()));
        if !intent.hooks.is_empty() || !intent.record.pool.hooks.is_empty() {
            queries.push(Query::list(Kind::Hook, [Key::Parent(id.handle())]));
        }
    }
    let mut instances = BTreeSet::new();
    if let Some(group) = intent.scaling_group(seen) {
        // To tell one that has ended from one that a read has missed.
        instances.extend(intent.missing_instances(seen));
        if intent.tags_nodes {
            instances.extend(group.active_members().map(|member| &member.instance));
        }
    }
    if !instances.is_empty() {
        let keys = instances.into_iter().map(|id| Key::Id(id.raw.clone()));
        queries.push(Query::list(Kind::Instance, keys));
    }
    queries
}

pub(super) fn plan(draft: &mut Draft, intent: &NodeGroupIntent) {
    let seen = &draft.snapshot.inventory;
    let Some(group) = intent.scaling_group(seen) else {
        return;
    };
    let handle = group.handle();
    let Some(proof) = draft.owner.owned(&handle) else {
        return;
    };
    draft.area = Area::ScalingGroup;
    let recorded = &intent.record.pool.tags;
    let mut kept = group.tags.clone();
    kept.retain(|key, _| intent.tags.contains_key(key));
    draft.ensure_tags(proof, &kept, recorded);
    let tags = missing(&intent.tags, &group.tags);
    if !tags.is_empty() {
        let tag = ScalingWrite::Tag {
            group: group.id.clone(),
            tags,
            propagates: true,
        };
        draft.write(proof, tag, []);
    }
    if intent.tags_nodes {
        let nodes = group
            .active_members()
            .filter_map(|member| seen.instances.get(&member.instance));
        for node in nodes.filter(|node| !node.state.is_ending()) {
            if let Some(node) = draft.owner.owned(node) {
                draft.ensure_tags(node, &intent.tags, recorded);
            }
        }
    }
    // The others are EKS's own.
    hooks::ensure(draft, proof, &intent.hooks, &intent.record.pool.hooks);
}

impl NodeGroupIntent {
    /// The listed instances that reads no longer show in the group. That may be lag, unless they show them as ending.
    pub fn missing_instances<'a>(
        &'a self,
        seen: &'a Inventory,
    ) -> impl Iterator<Item = &'a Id<Instance>> {
        let members = self
            .scaling_group(seen)
            .map_or(&[][..], |group| &group.members);
        let listed = self.listed.iter();
        listed.filter(move |id| members.iter().all(|member| member.instance != **id))
    }
}
