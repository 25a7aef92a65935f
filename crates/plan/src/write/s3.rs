//! The writes of S3.

use std::sync::Arc;

use serde_json::json;

use super::{Receipt, Reference, Repeat, ServiceWrite, WriteTarget, describe};
use crate::Line;
use crate::model::bucket_attribute::{POLICY, TAGS};
use crate::model::{Attributes, Bucket, Confidential, Handle, Inventory, Kind};
use crate::value::{Id, RawId, Tags};

/// An object's `path` is its bucket and its key, joined by a slash.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum S3Write {
    CreateBucket(Id<Bucket>),
    /// Replaces all of them.
    SetBucketTags {
        bucket: Id<Bucket>,
        tags: Tags,
    },
    SetBucketPolicy {
        bucket: Id<Bucket>,
        policy: String,
    },
    DeleteBucket(Id<Bucket>),
    PutObject {
        path: String,
        data: Confidential,
    },
    DeleteObject {
        path: String,
    },
}

impl ServiceWrite for S3Write {
    fn action(&self) -> &'static str {
        match self {
            Self::CreateBucket(_) => "s3:CreateBucket",
            Self::SetBucketTags { .. } => "s3:PutBucketTagging",
            Self::SetBucketPolicy { .. } => "s3:PutBucketPolicy",
            Self::DeleteBucket(_) => "s3:DeleteBucket",
            Self::PutObject { .. } => "s3:PutObject",
            Self::DeleteObject { .. } => "s3:DeleteObject",
        }
    }

    fn target(&self) -> WriteTarget {
        match self {
            Self::CreateBucket(bucket) => WriteTarget::NewNamed(bucket.handle()),
            Self::SetBucketTags { bucket, .. } | Self::SetBucketPolicy { bucket, .. } => {
                WriteTarget::Configured(bucket.handle())
            }
            Self::DeleteBucket(bucket) => WriteTarget::Deleted(bucket.handle()),
            Self::PutObject { path, .. } => WriteTarget::NewNamed(object(path)),
            Self::DeleteObject { path } => WriteTarget::Deleted(object(path)),
        }
    }

    fn repeat(&self) -> Repeat {
        match self {
            Self::CreateBucket(_)
            | Self::SetBucketTags { .. }
            | Self::SetBucketPolicy { .. }
            | Self::DeleteBucket(_)
            | Self::PutObject { .. }
            | Self::DeleteObject { .. } => Repeat::Harmless,
        }
    }

    fn tags(&self) -> Option<&Tags> {
        match self {
            Self::CreateBucket(_)
            | Self::SetBucketTags { .. }
            | Self::SetBucketPolicy { .. }
            | Self::DeleteBucket(_)
            | Self::PutObject { .. }
            | Self::DeleteObject { .. } => None,
        }
    }

    fn references(&mut self) -> Vec<Reference<'_>> {
        match self {
            Self::SetBucketTags { bucket, .. }
            | Self::SetBucketPolicy { bucket, .. }
            | Self::DeleteBucket(bucket) => vec![bucket.into()],
            Self::CreateBucket(_) | Self::PutObject { .. } | Self::DeleteObject { .. } => {
                Vec::new()
            }
        }
    }

    fn describe(&self, before: &Inventory) -> Vec<Line> {
        match self {
            Self::SetBucketTags { bucket, tags } => {
                describe::attributes_set(before, &bucket.handle(), &tags_attribute(tags))
            }
            Self::SetBucketPolicy { bucket, policy } => {
                describe::attributes_set(before, &bucket.handle(), &policy_attribute(policy))
            }
            Self::PutObject { data, .. } => describe::stored(data),
            Self::CreateBucket(_) | Self::DeleteBucket(_) | Self::DeleteObject { .. } => Vec::new(),
        }
    }

    fn apply(&self, world: &mut Inventory, _id: &RawId, _receipt: &Receipt) {
        match self {
            Self::CreateBucket(bucket) => world.buckets.add(Bucket {
                id: bucket.clone(),
                tags: Tags::new(),
                empty: true,
            }),
            Self::SetBucketTags { bucket, tags } => configure(world, bucket, tags_attribute(tags)),
            Self::SetBucketPolicy { bucket, policy } => {
                configure(world, bucket, policy_attribute(policy));
            }
            Self::DeleteBucket(bucket) => world.remove(&bucket.handle()),
            Self::PutObject { path, .. } => {
                world.stored.insert(object(path), true);
            }
            Self::DeleteObject { path } => {
                world.stored.insert(object(path), false);
            }
        }
    }
}

fn object(path: &str) -> Handle {
    Handle::named(Kind::Object, path)
}

fn tags_attribute(tags: &Tags) -> Attributes {
    [(TAGS.into(), json!(tags).to_string())].into()
}

fn policy_attribute(policy: &str) -> Attributes {
    [(POLICY.into(), policy.into())].into()
}

/// A bucket's attributes may be unreadable, which leaves our own writes as all that is known.
fn configure(world: &mut Inventory, bucket: &Id<Bucket>, attributes: Attributes) {
    if world.buckets.get(bucket).is_some() {
        let known = world.attributes.entry(bucket.handle()).or_default();
        Arc::make_mut(known).extend(attributes);
    }
}
