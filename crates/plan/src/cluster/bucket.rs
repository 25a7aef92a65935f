//! The bucket for Ignition data, and the endpoint through which an owned VPC reaches it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{BucketIntent, ClusterIntent, Layout};
use crate::Area;
use crate::draft::Draft;
use crate::model::bucket_attribute::{POLICY, TAGS};
use crate::model::*;
use crate::names::{self, role};
use crate::value::{Id, Ownership, Tags};
use crate::write::{Ec2Write, S3Write};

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
    queries
}

pub(super) fn plan(draft: &mut Draft, intent: &ClusterIntent, layout: &Layout) {
    if layout.ownership == Ownership::Owned {
        plan_endpoint(draft, intent, layout);
    }
    remove(draft, intent, intent.bucket.as_ref());
    if let Some(wanted) = &intent.bucket {
        ensure(draft, intent, wanted);
    }
}

fn ensure(draft: &mut Draft, intent: &ClusterIntent, wanted: &BucketIntent) {
    let name = &wanted.name;
    let id = Id::<Bucket>::new(name);
    let handle = id.handle();
    let is_new = draft.world.find(&handle).is_none();
    if is_new {
        let creation = draft.write(S3Write::CreateBucket(id), []);
        draft.gate(handle.clone(), creation);
    }
    if !is_ours(draft, intent, &handle) {
        return draft.keep(format!(
            "bucket {name}, which is borrowed, with its own policy"
        ));
    }
    let Some(account) = draft.world.accounts.iter().next().cloned() else {
        return draft.plan_again();
    };

    let read = Query::Attributes(handle.clone()).action();
    let current = match draft.world.attributes_of(&handle).cloned() {
        Some(attributes) => attributes,
        None if is_new => Attributes::new(),
        None if !draft.snapshot.denied.contains(read) => return draft.plan_again(),
        None if wanted.configured => {
            return draft.warn(format!(
                "{read} or s3:GetBucketTagging is denied, so changes that others make to bucket {name} go unseen"
            ));
        }
        // They can be neither read nor known to be right, so they are written.
        None => Attributes::new(),
    };
    configure(draft, intent, wanted, &account, &current);
}

fn configure(
    draft: &mut Draft,
    intent: &ClusterIntent,
    wanted: &BucketIntent,
    account: &Account,
    current: &Attributes,
) {
    let bucket = Id::new(&wanted.name);
    let mut tags = tags_in(current);
    tags.retain(|key, _| !intent.tag_record.common.contains(key));
    tags.extend(intent.bucket_tags());
    // The tags go first: a bucket with a policy and no tags is someone else's.
    let mut tagged = None;
    if current.get(TAGS) != Some(&json!(tags).to_string()) {
        let bucket = bucket.clone();
        tagged = Some(draft.write(S3Write::SetBucketTags { bucket, tags }, []));
    }
    let policy = canonical_policy(&policy(wanted, &account.id.to_string())).to_string();
    if current.get(POLICY) != Some(&policy) {
        draft.write(S3Write::SetBucketPolicy { bucket, policy }, tagged);
    }
}

/// Deletes the cluster's buckets other than `wanted`.
pub(super) fn remove(draft: &mut Draft, intent: &ClusterIntent, wanted: Option<&BucketIntent>) {
    draft.area = Area::Bucket;
    for name in bucket_names(intent) {
        let Some(bucket) = draft.snapshot.inventory.buckets.get(&Id::new(name)) else {
            continue;
        };
        let is_wanted = wanted.is_some_and(|wanted| wanted.name == name);
        if is_wanted || !is_ours(draft, intent, &bucket.handle()) {
            continue;
        }
        if bucket.empty {
            draft.delete(bucket, []);
        } else {
            draft.keep(format!("bucket {name}, which is not empty"));
        }
    }
}

/// A bucket is born without tags, so a bare one counts as ours. So does one whose tags we may not read, as in CAPA.
fn is_ours(draft: &Draft, intent: &ClusterIntent, bucket: &Handle) -> bool {
    let Some(attributes) = draft.world.attributes_of(bucket) else {
        return true;
    };
    let tags = tags_in(attributes);
    let is_bare = tags.is_empty() && attributes.get(POLICY).is_none_or(String::is_empty);
    is_bare || names::is_owned_by(&tags, &intent.name)
}

fn tags_in(attributes: &Attributes) -> Tags {
    attributes
        .get(TAGS)
        .and_then(|tags| serde_json::from_str(tags).ok())
        .unwrap_or_default()
}

impl ClusterIntent {
    fn bucket_tags(&self) -> Tags {
        self.nameless_tags(role::NODE)
    }

    fn nameless_tags(&self, role: &str) -> Tags {
        let mut tags = self.tags_for("", role);
        tags.retain(|key, value| key != names::NAME || !value.is_empty());
        tags
    }

    /// Changes whenever the bucket's policy or tags should.
    pub fn bucket_settings(&self) -> Option<String> {
        let policy = policy(self.bucket.as_ref()?, "");
        let settings = json!([policy, self.bucket_tags()]);
        Some(names::digest(settings.to_string()))
    }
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

fn plan_endpoint(draft: &mut Draft, intent: &ClusterIntent, layout: &Layout) {
    draft.area = Area::Endpoints;
    let existing = find_endpoint(&draft.snapshot.inventory, intent, layout);
    let Some(bucket) = &intent.bucket else {
        if let Some(unwanted) = existing
            && intent.owns(unwanted)
        {
            draft.delete(unwanted, []);
        }
        return;
    };
    let mut tables: BTreeSet<_> = layout
        .subnets
        .iter()
        .filter_map(|subnet| draft.world.route_table_of(&subnet.id))
        .filter(|table| intent.owns_within_vpc(*table))
        .map(|table| table.id.clone())
        .collect();
    let tags = intent.nameless_tags(role::COMMON);
    let endpoint = match existing {
        Some(other) if !intent.owns_within_vpc(other) => return draft.keep(draft.mention(other)),
        Some(ours) => {
            intent.retag(draft, ours, &tags);
            tables.retain(|table| !ours.route_tables.contains(table));
            ours.id.clone()
        }
        None => {
            let vpc = layout.vpc.clone();
            let service = format!("com.amazonaws.{}.s3", bucket.region);
            draft.create(Ec2Write::CreateEndpoint { vpc, service, tags }, [])
        }
    };
    if !tables.is_empty() {
        let tables = tables.into_iter().collect();
        draft.write(Ec2Write::RouteToEndpoint { endpoint, tables }, []);
    }
}

/// The VPC's endpoint for S3: ours if there is one, else anyone's.
fn find_endpoint<'a>(
    seen: &'a Inventory,
    intent: &ClusterIntent,
    layout: &Layout,
) -> Option<&'a Endpoint> {
    seen.endpoints
        .under(&layout.vpc)
        .filter(|endpoint| endpoint.service.ends_with(".s3") && endpoint.phase.is_live())
        .min_by_key(|endpoint| !intent.owns(*endpoint))
}
