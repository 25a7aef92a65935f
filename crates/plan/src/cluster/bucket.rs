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
fn names(intent: &ClusterIntent) -> BTreeSet<&str> {
    let recorded = intent
        .tag_record
        .bucket
        .iter()
        .map(|record| record.name.as_str());
    intent
        .bucket
        .iter()
        .map(|bucket| bucket.name.as_str())
        .chain(recorded)
        .collect()
}

pub(super) fn reads(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries: Vec<_> = names(intent)
        .into_iter()
        .map(|name| Query::list(Kind::Bucket, [Key::Id(name.into())]))
        .collect();
    queries.extend(
        intent
            .bucket
            .as_ref()
            .map(|_| Query::list(Kind::Account, [Key::All])),
    );
    queries.extend(
        seen.buckets
            .iter()
            .map(|bucket| Query::Attributes(bucket.handle())),
    );
    queries
}

pub(super) fn plan(draft: &mut Draft, intent: &ClusterIntent, layout: &Layout) {
    if layout.ownership == Ownership::Owned {
        endpoint(draft, intent, layout);
    }
    remove(draft, intent, intent.bucket.as_ref());
    let Some(wanted) = &intent.bucket else { return };
    let bucket = Id::<Bucket>::new(&wanted.name);
    let on = bucket.handle();
    let created = draft
        .world
        .find(&on)
        .is_none()
        .then(|| draft.write(S3Write::CreateBucket(bucket.clone()), []));
    created
        .into_iter()
        .for_each(|step| draft.gate(on.clone(), step));
    if !is_ours(draft, intent, &on) {
        return draft.keep(format!(
            "bucket {}, which is borrowed, with its own policy",
            wanted.name
        ));
    }

    let Some(account) = draft
        .world
        .accounts
        .iter()
        .next()
        .map(|account| account.id.to_string())
    else {
        return draft.plan_again();
    };
    let current = draft.world.attributes_of(&on).cloned();
    if current.is_none() {
        let read = Query::Attributes(on.clone()).action();
        if !draft.snapshot.denied.contains(read) && created.is_none() {
            return draft.plan_again();
        }
        if created.is_none() && wanted.configured {
            return draft.warn(format!(
                "{read} or s3:GetBucketTagging is denied, so changes that others make to bucket {} go unseen",
                wanted.name
            ));
        }
    }
    let current = current.unwrap_or_default();
    let mut tags = tags_in(&current);
    tags.retain(|key, _| !intent.tag_record.common.contains(key));
    tags.extend(intent.bucket_tags());
    // The tags go first: a bucket with a policy and no tags is someone else's.
    let mut last = None;
    if current.get(TAGS) != Some(&json!(tags).to_string()) {
        let bucket = bucket.clone();
        last = Some(draft.write(S3Write::SetBucketTags { bucket, tags }, []));
    }
    let policy = canonical_policy(&policy(wanted, &account)).to_string();
    if current.get(POLICY) != Some(&policy) {
        draft.write(S3Write::SetBucketPolicy { bucket, policy }, last);
    }
}

/// Deletes the cluster's buckets other than `wanted`.
pub(super) fn remove(draft: &mut Draft, intent: &ClusterIntent, wanted: Option<&BucketIntent>) {
    draft.area = Area::Bucket;
    let unwanted = names(intent)
        .into_iter()
        .filter(|name| wanted.is_none_or(|wanted| wanted.name != *name));
    for bucket in unwanted.filter_map(|name| draft.snapshot.inventory.buckets.get(&Id::new(name))) {
        match (is_ours(draft, intent, &bucket.handle()), bucket.empty) {
            (true, true) => drop(draft.delete(bucket, [])),
            (true, false) => draft.keep(format!("bucket {}, which is not empty", bucket.id)),
            (false, _) => {}
        }
    }
}

/// A bucket is born without tags, so a bare one counts as ours. So does one whose tags we may not read, as in CAPA.
fn is_ours(draft: &Draft, intent: &ClusterIntent, bucket: &Handle) -> bool {
    draft.world.attributes_of(bucket).is_none_or(|attributes| {
        let tags = tags_in(attributes);
        names::is_owned_by(&tags, &intent.name)
            || tags.is_empty() && attributes.get(POLICY).is_none_or(String::is_empty)
    })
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
        Some(names::digest(
            json!([policy(self.bucket.as_ref()?, ""), self.bucket_tags()]).to_string(),
        ))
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
    let allow = |(role, folder): &(String, String)| {
        let principal = json!({"AWS": format!("arn:{partition}:iam::{account}:role/{role}")});
        json!({"Effect": "Allow", "Principal": principal, "Action": "s3:GetObject", "Resource": objects(&format!("{folder}/*"))})
    };
    let statements: Vec<_> = [only_tls]
        .into_iter()
        .chain(bucket.readers.iter().map(allow))
        .collect();
    json!({"Version": "2012-10-17", "Statement": statements})
}

fn endpoint(draft: &mut Draft, intent: &ClusterIntent, layout: &Layout) {
    draft.area = Area::Endpoints;
    let is_for_s3 =
        |endpoint: &&Endpoint| endpoint.service.ends_with(".s3") && endpoint.phase.is_live();
    let existing = draft
        .snapshot
        .inventory
        .endpoints
        .under(&layout.vpc)
        .filter(is_for_s3)
        .min_by_key(|it| !intent.owns(*it));
    let Some(bucket) = &intent.bucket else {
        if let Some(unwanted) = existing.filter(|it| intent.owns(*it)) {
            draft.delete(unwanted, []);
        }
        return;
    };
    let tables = layout
        .subnets
        .iter()
        .filter_map(|subnet| draft.world.route_table_of(&subnet.id));
    let tables: BTreeSet<_> = tables
        .filter(|table| intent.owns_within_vpc(*table))
        .map(|table| table.id.clone())
        .collect();
    let tags = intent.nameless_tags(role::COMMON);
    let id = match existing {
        Some(other) if !intent.owns_within_vpc(other) => return draft.keep(draft.mention(other)),
        Some(ours) => {
            intent.retag(draft, ours, &tags);
            ours.id.clone()
        }
        None => {
            let service = format!("com.amazonaws.{}.s3", bucket.region);
            draft.create(
                Ec2Write::CreateEndpoint {
                    vpc: layout.vpc.clone(),
                    service,
                    tags,
                },
                [],
            )
        }
    };
    let missing = tables
        .into_iter()
        .filter(|table| existing.is_none_or(|it| !it.route_tables.contains(table)));
    let tables: Vec<_> = missing.collect();
    if !tables.is_empty() {
        draft.write(
            Ec2Write::RouteToEndpoint {
                endpoint: id,
                tables,
            },
            [],
        );
    }
}
