//! The tags of subnets. An owned one gets all of ours, and a borrowed one only what does its owner no harm.

use std::collections::BTreeSet;

use super::{ClusterIntent, PlacedSubnet, SubnetIntent};
use crate::draft::{Draft, missing};
use crate::model::*;
use crate::names::{self, role};
use crate::ownership::{Owned, Owner};
use crate::value::Tags;
use crate::write::Ec2Write;

/// The owner of a shared VPC often keeps its tags to itself, and the cluster works without them.
pub(super) const TAG_BORROWED: &str = "ec2:CreateTags on borrowed subnets";
const UNTAG_BORROWED: &str = "ec2:DeleteTags on borrowed subnets";

pub(super) fn tag_owned(
    draft: &mut Draft,
    intent: &ClusterIntent,
    subnet: Owned<Subnet>,
    wanted: &SubnetIntent,
    placed: &PlacedSubnet,
) {
    let tags = of_owned(draft.owner, intent, wanted, placed, subnet.name());
    let record = &intent.tag_record;
    let its_own = record.subnets.get(&wanted.key).into_iter().flatten();
    let removable = record.common.iter().chain(its_own);
    draft.ensure_tags(subnet, &tags, removable);
}

pub(super) fn of_owned(
    owner: &Owner,
    intent: &ClusterIntent,
    wanted: &SubnetIntent,
    placed: &PlacedSubnet,
    current_name: Option<&str>,
) -> Tags {
    let generated_name = names::subnet(&intent.name, placed.public, &placed.zone);
    let mut ours = intent.cloud_tags_for(owner, &generated_name, role::of_subnet(placed.public));
    // Its VPC has the mark, and a spec may have filled the room for tags that a subnet has.
    ours.remove(names::NAMESPACE);
    let mut tags = ours.clone();
    // CAPA names a subnet by its key or by the generated form, depending on its history. Either is right.
    let has_our_name = current_name == ours.get(names::NAME).map(String::as_str);
    if !has_our_name && !wanted.key.starts_with("subnet-") {
        tags.insert(names::NAME.into(), wanted.key.clone());
    }
    tags.extend(balancer_tag(placed));
    tags.extend(wanted.tags.clone());
    tags.extend(ours.into_iter().filter(|(key, _)| shows_ownership(key)));
    tags
}

fn shows_ownership(key: &str) -> bool {
    key == names::ROLE || key.starts_with(names::OWNER_PREFIX)
}

/// The tag by which the cloud provider picks subnets for Services' load balancers.
fn balancer_tag(placed: &PlacedSubnet) -> Option<(String, String)> {
    if placed.zone_kind != ZoneKind::Availability {
        return None;
    }
    let key = if placed.public {
        names::PUBLIC_ELB
    } else {
        names::INTERNAL_ELB
    };
    Some((key.into(), "1".into()))
}

/// Adds tags, but touches no value that the owner or another cluster may rely on.
pub(super) fn tag_borrowed(draft: &mut Draft, intent: &ClusterIntent, placed: &PlacedSubnet) {
    let Some(subnet) = draft.snapshot.inventory.subnets.get(&placed.id) else {
        return;
    };
    let added = solely_added(intent, subnet);
    let mut wanted = intent.tags.clone();
    wanted.extend(balancer_tag(placed));
    let dropped = added.iter().filter(|key| !wanted.contains_key(*key));
    remove_keys(draft, subnet, dropped.cloned().collect());

    wanted.retain(|key, value| {
        let is_theirs = subnet.tags.contains_key(key) && !added.contains(key);
        // Installers delete whatever this tag calls `owned`.
        let invites_deletion = key.starts_with(names::CLOUD_PREFIX) && value == names::OWNED;
        !is_theirs && key != names::NAME && !shows_ownership(key) && !invites_deletion
    });
    wanted.insert(
        names::cloud_key(intent.kubernetes_name()),
        names::SHARED.into(),
    );
    let tags = missing(&wanted, &subnet.tags);
    if !tags.is_empty()
        && let Some(proof) = draft.owner.borrowed(subnet)
    {
        let on = subnet.handle();
        draft.write_if(TAG_BORROWED.into(), proof, Ec2Write::Tag { on, tags }, []);
    }
}

/// Takes off what names this cluster, and what the object records that we added unless another cluster is there.
pub(super) fn untag_borrowed(draft: &mut Draft, intent: &ClusterIntent, resource: &dyn Resource) {
    let mut keys = solely_added(intent, resource);
    for key in [
        names::cloud_key(intent.kubernetes_name()),
        names::owner_key(&intent.name),
    ] {
        if resource.tags().contains_key(&key) {
            keys.insert(key);
        }
    }
    remove_keys(draft, resource, keys);
}

fn remove_keys(draft: &mut Draft, borrowed: &dyn Resource, keys: BTreeSet<String>) {
    if !keys.is_empty()
        && let Some(proof) = draft.owner.borrowed(borrowed)
    {
        let on = borrowed.handle();
        draft.write_if(
            UNTAG_BORROWED.into(),
            proof,
            Ec2Write::Untag { on, keys },
            [],
        );
    }
}

/// The tags that the object records as our additions to a borrowed resource, unless another cluster uses it too.
fn solely_added(intent: &ClusterIntent, resource: &dyn Resource) -> BTreeSet<String> {
    let tags = resource.tags();
    let our_key = names::cloud_key(intent.kubernetes_name());
    let names_another_cluster =
        |key: &String| key.starts_with(names::CLOUD_PREFIX) && *key != our_key;
    if tags.keys().any(names_another_cluster) {
        return BTreeSet::new();
    }
    let id = resource.raw_id().to_string();
    let recorded = intent.tag_record.borrowed.get(&id).into_iter().flatten();
    recorded
        .filter(|key| tags.contains_key(*key))
        .cloned()
        .collect()
}
