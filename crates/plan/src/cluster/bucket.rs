//! The bucket for Ignition data.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{BucketIntent, ClusterIntent, Footing, Layout, bucket_note};
use crate::draft::Draft;
use crate::model::bucket_attribute::{POLICY, TAGS};
use crate::model::*;
use crate::names::{self, role};
use crate::ownership::{Home, Owned, Standing, Whereabouts};
use crate::value::{BucketRecord, Id, Tags};
use crate::write::{S3Write, Write};
use crate::{Area, Problem};

/// The bucket that the spec names, and the one that the object records.
fn bucket_names(intent: &ClusterIntent) -> BTreeSet<&str> {
    let wanted = intent.bucket.iter().map(|bucket| &bucket.name);
    let recorded = intent.tag_record.bucket.iter().map(|record| &record.name);
    wanted.chain(recorded).map(String::as_str).collect()
}

pub(super) fn reads(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = Vec::new();
    for name in bucket_names(intent) {
        queries.push(Query::list(Kind::Bucket, [Key::Id(name.into())]));
    }
    if intent.bucket.is_some() {
        queries.push(Query::list(Kind::Account, [Key::All]));
    }
    for bucket in seen.buckets.iter() {
        queries.push(Query::Attributes(bucket.handle()));
    }
    if let Some(wanted) = &intent.bucket
        && seen.buckets.get(&Id::new(&wanted.name)).is_some()
        && !is_on_record(intent, wanted)
    {
        queries.push(Query::list(
            Kind::SecurityGroup,
            [Key::Bucket(wanted.name.clone())],
        ));
    }
    if may_be_a_namesakes(intent, seen) {
        let by_owner = Key::Owner(intent.name.clone());
        queries.push(Query::list(Kind::SecurityGroup, [by_owner]));
    }
    queries
}

/// Whether a cluster in service knows the bucket as its own, and need not ask who has created it.
fn is_on_record(intent: &ClusterIntent, wanted: &BucketIntent) -> bool {
    let recorded = intent.tag_record.bucket.as_ref();
    let is_known = wanted.is_inherited || recorded.is_some_and(|record| record.name == wanted.name);
    is_known && intent.endpoint_of_balancer().is_some()
}

/// Whether a bucket has the cluster's owner tag, and lacks the mark that the cluster would have given it.
fn may_be_a_namesakes(intent: &ClusterIntent, seen: &Inventory) -> bool {
    let is_unmarked = |bucket: &Bucket| {
        let tags = seen.attributes_of(&bucket.handle()).and_then(bucket_tags);
        tags.is_some_and(|tags| {
            names::is_owned_by(&tags, &intent.name) && names::namespace_mark(&tags).is_none()
        })
    };
    seen.buckets.iter().any(is_unmarked) && Whereabouts::of(intent, seen).is_marked
}

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    footing: Footing,
) -> Result<(), Problem> {
    remove(draft, intent, intent.bucket.as_ref());
    let Some(wanted) = &intent.bucket else {
        bucket_note::clear(draft, &bucket_names(intent));
        return Ok(());
    };
    let name = &wanted.name;
    let id = Id::<Bucket>::new(name);
    let handle = id.handle();
    if is_half_read(draft.snapshot, &handle) {
        draft.plan_again();
    } else if let Some(bucket) = draft.owner.owned(&handle) {
        ensure(draft, intent, layout, wanted, bucket);
    } else if draft.owner.prove(&handle) == Standing::Borrowed {
        draft.keep(format!(
            "bucket {name}, which is borrowed, with its own policy"
        ));
        if draft.world.attributes_of(&handle).is_none() {
            draft.warn(format!(
                "nothing shows that bucket {name} is this cluster's, so its policy is left as it is. If it is, allow \
                 s3:GetBucketTagging and s3:GetBucketPolicy"
            ));
        }
    } else {
        let message = format!("s3Bucket: bucket {name} is another cluster's. Choose another name");
        if footing == Footing::Unbuilt {
            return Err(draft.problem(message));
        }
        // Clusters in service can share one under CAPA.
        draft.warn(message);
    }
    Ok(())
}

/// The bucket shows, and the tags that would say whose it is have yet to.
fn is_half_read(snapshot: &Snapshot, bucket: &Handle) -> bool {
    let seen = &snapshot.inventory;
    let read = Query::Attributes(bucket.clone()).action();
    seen.find(bucket).is_some()
        && seen.attributes_of(bucket).is_none()
        && !snapshot.denied.contains(read)
}

fn ensure(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &BucketIntent,
    bucket: Owned<Handle>,
) {
    let name = &wanted.name;
    let handle = &*bucket;
    let is_new = draft.world.find(handle).is_none();
    if is_new {
        let noted = bucket_note::set(draft, intent, layout, name);
        let creation = draft.create(S3Write::CreateBucket(Id::new(name)), noted);
        draft.gate(handle.clone(), creation);
    }
    let Some(account) = draft.world.accounts.iter().next().cloned() else {
        return draft.plan_again();
    };

    let read = Query::Attributes(handle.clone()).action();
    let current = match draft.world.attributes_of(handle).cloned() {
        Some(attributes) => attributes,
        None if is_new => Attributes::new(),
        None if wanted.configured => {
            return draft.warn(format!(
                "{read} or s3:GetBucketTagging is denied, so changes that others make to bucket {name} go unseen"
            ));
        }
        // They can be neither read nor known to be right, so they are written.
        None => Attributes::new(),
    };
    configure(draft, intent, wanted, bucket, &account, &current);
}

fn configure(
    draft: &mut Draft,
    intent: &ClusterIntent,
    wanted: &BucketIntent,
    proof: Owned<Handle>,
    account: &Account,
    current: &Attributes,
) {
    let bucket = Id::new(&wanted.name);
    let mut tags = bucket_tags(current).unwrap_or_default();
    // The mark is given with the owner tag, and only kept up to date after that.
    let takes_mark = !names::has_owner(&tags) || tags.contains_key(names::NAMESPACE);
    tags.retain(|key, _| !intent.tag_record.common.contains(key));
    tags.extend(intent.bucket_tags());
    if takes_mark && let Some(namespace) = draft.owner.mark() {
        tags.insert(names::NAMESPACE.into(), namespace.into());
    }
    // The tags go first: a bucket with a policy and no tags is someone else's.
    let mut tagged = None;
    if current.get(TAGS) != Some(&json!(tags).to_string()) {
        let bucket = bucket.clone();
        tagged = Some(draft.write(proof, S3Write::SetBucketTags { bucket, tags }, []));
    }
    let policy = canonical_policy(&policy(wanted, &account.id.to_string())).to_string();
    if current.get(POLICY) != Some(&policy) {
        draft.write(proof, S3Write::SetBucketPolicy { bucket, policy }, tagged);
    }
}

/// Whether the plan deletes all that is in it.
fn is_emptied(world: &Inventory, bucket: &Bucket) -> bool {
    let is_deleted = |object: &&StoredData| world.stored.get(&object.handle()) == Some(&false);
    let objects = world.all_objects_in(&bucket.id);
    objects.is_some_and(|objects| objects.iter().all(is_deleted))
}

/// Deletes the cluster's buckets other than `wanted`.
pub(super) fn remove(draft: &mut Draft, intent: &ClusterIntent, wanted: Option<&BucketIntent>) {
    draft.area = Area::Bucket;
    bucket_note::name_forgotten(draft, &bucket_names(intent));
    for name in bucket_names(intent) {
        let Some(bucket) = draft.snapshot.inventory.buckets.get(&Id::new(name)) else {
            continue;
        };
        if wanted.is_some_and(|wanted| wanted.name == name) {
            continue;
        }
        if is_half_read(draft.snapshot, &bucket.handle()) {
            draft.plan_again();
            continue;
        }
        let Some(bucket) = draft.owner.owned(bucket) else {
            draft.keep(format!("bucket {name}, which is not this cluster's"));
            continue;
        };
        if draft.snapshot.not_empty.contains(&bucket.handle()) {
            draft.warn(format!(
                "bucket {name} stays: it holds old versions of objects, which may be bootstrap data. Delete them, and then the bucket"
            ));
        } else if bucket.empty {
            draft.delete(bucket, []);
        } else if is_emptied(&draft.world, &bucket) {
            let is_of_an_object = |write: &Write| write.target().kind() == Kind::Object;
            draft.delete(bucket, draft.steps_where(is_of_an_object));
        } else {
            draft.keep(format!("bucket {name}, which is not empty"));
        }
    }
}

impl ClusterIntent {
    fn bucket_tags(&self) -> Tags {
        without_empty_name(self.unmarked_tags_for("", role::NODE))
    }

    /// Notes in the record whose the bucket is, since AWS may not tell later: its objects come and go.
    pub fn record_bucket(&mut self, snapshot: &Snapshot) {
        let Some(wanted) = &self.bucket else {
            return;
        };
        let name = wanted.name.clone();
        let handle = Handle::named(Kind::Bucket, &name);
        if is_half_read(snapshot, &handle) {
            return;
        }
        let is_owned = self.with_draft(snapshot, |draft, whereabouts| {
            let is_at_home = matches!(
                whereabouts.home,
                Home::Unbuilt | Home::Owned(_) | Home::Borrowed(_)
            );
            is_at_home.then(|| draft.owner.owned(&handle).is_some())
        });
        let Some(is_owned) = is_owned else {
            return;
        };
        if !is_owned {
            self.tag_record.borrowed_bucket = Some(name);
            return;
        }
        self.tag_record.borrowed_bucket = None;
        if self.tag_record.bucket.is_none() && snapshot.inventory.find(&handle).is_some() {
            let written = if wanted.configured {
                self.bucket_settings()
            } else {
                None
            };
            let settings = written.unwrap_or_default();
            self.tag_record.bucket = Some(BucketRecord { name, settings });
        }
    }

    /// Changes whenever the bucket's policy or tags should.
    pub fn bucket_settings(&self) -> Option<String> {
        let policy = policy(self.bucket.as_ref()?, "");
        let settings = json!([policy, self.bucket_tags()]);
        Some(names::digest(settings.to_string()))
    }
}

pub(super) fn without_empty_name(mut tags: Tags) -> Tags {
    tags.retain(|key, value| key != names::NAME || !value.is_empty());
    tags
}

fn policy(bucket: &BucketIntent, account: &str) -> Value {
    let BucketIntent {
        name, partition, ..
    } = bucket;
    let objects = |path: &str| format!("arn:{partition}:s3:::{name}/{path}");
    let only_tls = json!({
        "Effect": "Deny",
        "Principal": {"AWS": "*"},
        "Action": "s3:*",
        "Resource": objects("*"),
        "Condition": {"Bool": {"aws:SecureTransport": "false"}},
    });
    let mut statements = vec![only_tls];
    for (role, folder) in &bucket.readers {
        statements.push(json!({
            "Effect": "Allow",
            "Principal": {"AWS": format!("arn:{partition}:iam::{account}:role/{role}")},
            "Action": "s3:GetObject",
            "Resource": objects(&format!("{folder}/*")),
        }));
    }
    json!({"Version": "2012-10-17", "Statement": statements})
}
