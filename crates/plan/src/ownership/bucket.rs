//! What a bucket is to a cluster. A bucket is born without tags, and CAPA's IAM policy cannot read them later.

use super::Standing::{self, Borrowed, Foreign, Owned};
use super::{ClusterOwner, Footing, Home};
use crate::model::bucket_attribute::POLICY;
use crate::model::*;
use crate::names;
use crate::value::{Id, Tags};

/// What has been noted of a bucket elsewhere. It counts only where the bucket itself does not say otherwise.
#[derive(Clone, Copy, PartialEq)]
enum Recorded {
    AsOwned,
    /// CAPA has managed it, and so has given it tags and a policy.
    AsInherited,
    AsBorrowed,
    Not,
}

pub(super) fn standing(owner: &ClusterOwner, id: &Id<Bucket>) -> Standing {
    let Some(bucket) = owner.seen.buckets.get(id) else {
        // It is ours to make.
        return Owned;
    };
    let recorded = recorded(owner, id);
    let attributes = owner.seen.attributes_of(&id.handle());
    let known_tags = attributes.and_then(bucket_tags);
    let are_tags_known = known_tags.is_some();
    let tags = known_tags.unwrap_or_default();
    if owner.has_owner_tag(&tags) {
        return of_tagged(owner, &tags, recorded);
    }
    if names::has_owner(&tags) {
        return Foreign;
    }
    let policy = attributes.and_then(|attributes| attributes.get(POLICY));
    let has_policy = policy.is_some_and(|policy| !policy.is_empty());
    if are_tags_known && (has_policy || !tags.is_empty()) {
        return Borrowed;
    }
    match recorded {
        Recorded::AsOwned => Owned,
        _ if !are_tags_known => of_unreadable(owner, bucket, recorded),
        // A crash between creating and tagging leaves a bucket that is bare, and empty too.
        Recorded::Not | Recorded::AsInherited if is_as_good_as_empty(owner, bucket) => Owned,
        Recorded::Not | Recorded::AsInherited | Recorded::AsBorrowed => Borrowed,
    }
}

fn is_as_good_as_empty(owner: &ClusterOwner, bucket: &Bucket) -> bool {
    bucket.empty || owner.holds_only_our_objects(bucket)
}

/// It may have any tags at all.
fn of_unreadable(owner: &ClusterOwner, bucket: &Bucket, recorded: Recorded) -> Standing {
    let would_have_noted_it =
        owner.whereabouts.is_marked && owner.intent.group_with_notes().is_some();
    match recorded {
        Recorded::AsOwned | Recorded::AsInherited => Owned,
        _ if groups_noting(owner, &bucket.id).next().is_some() => Foreign,
        Recorded::Not if is_as_good_as_empty(owner, bucket) && !would_have_noted_it => Owned,
        Recorded::Not | Recorded::AsBorrowed => Borrowed,
    }
}

fn groups_noting<'a>(
    owner: &'a ClusterOwner,
    id: &Id<Bucket>,
) -> impl Iterator<Item = &'a SecurityGroup> {
    let groups = owner.seen.groups.iter();
    groups.filter(|group| {
        id.known()
            .is_some_and(|name| names::has(&group.tags, names::BUCKET, name))
    })
}

/// It has the owner tag, which a namesake's would have too.
fn of_tagged(owner: &ClusterOwner, tags: &Tags, recorded: Recorded) -> Standing {
    let whereabouts = owner.whereabouts;
    match names::namespace_mark(tags) {
        Some(mark) if owner.goes_by(mark) => Owned,
        _ if matches!(recorded, Recorded::AsOwned | Recorded::AsInherited) => Owned,
        Some(_) => Foreign,
        // A cluster with the mark would have given it to its bucket.
        None if whereabouts.is_marked && has_unmarked_namesake(owner) => Foreign,
        None if whereabouts.is_marked || whereabouts.has_namesake => Borrowed,
        None => Owned,
    }
}

/// Every cluster has groups, in a borrowed VPC too. Without any, the bucket is left from an earlier cluster.
fn has_unmarked_namesake(owner: &ClusterOwner) -> bool {
    let home = owner.whereabouts.vpc().map(|vpc| &vpc.id);
    owner.seen.groups.iter().any(|group| {
        home != Some(&group.vpc)
            && owner.has_owner_tag(&group.tags)
            && names::namespace_mark(&group.tags).is_none()
    })
}

fn recorded(owner: &ClusterOwner, id: &Id<Bucket>) -> Recorded {
    let intent = owner.intent;
    let is_this = |name: &String| id.known() == Some(name);
    if groups_noting(owner, id).any(|group| owner.standing(&group.handle()) == Owned) {
        return Recorded::AsOwned;
    }
    if intent
        .tag_record
        .borrowed_bucket
        .as_ref()
        .is_some_and(is_this)
    {
        return Recorded::AsBorrowed;
    }
    // Such an object has been copied from another.
    let whereabouts = owner.whereabouts;
    if whereabouts.footing == Footing::Unbuilt && !matches!(whereabouts.home, Home::Gone(_)) {
        return Recorded::Not;
    }
    let by_us = intent.tag_record.bucket.as_ref();
    let by_capa = intent.bucket.as_ref().filter(|wanted| wanted.is_inherited);
    if by_us.is_some_and(|record| is_this(&record.name)) {
        Recorded::AsOwned
    } else if by_capa.is_some_and(|wanted| is_this(&wanted.name)) {
        Recorded::AsInherited
    } else {
        Recorded::Not
    }
}
