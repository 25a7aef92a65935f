//! A cluster's tags: those that it sets, and the keys that its object records.

use std::collections::BTreeSet;

use super::{ClusterIntent, subnet_tags};
use crate::draft::Draft;
use crate::ownership::{Owned, Owner, Provable};
use crate::value::{BucketRecord, TagRecord, Tags};
use crate::write::{Ec2Write, Write};
use crate::{Operation, Plan, names};

impl ClusterIntent {
    /// The tags of an owned resource. The user's may change its name, but not whose it is.
    pub(crate) fn tags_for(&self, owner: &Owner, name: &str, role: &str) -> Tags {
        let mut tags = self.unmarked_tags_for(name, role);
        if let Some(namespace) = owner.mark() {
            tags.insert(names::NAMESPACE.into(), namespace.into());
        }
        tags
    }

    pub(super) fn unmarked_tags_for(&self, name: &str, role: &str) -> Tags {
        let mut tags = Tags::from([(names::NAME.into(), name.into())]);
        tags.extend(self.tags.clone());
        tags.insert(names::owner_key(&self.name), names::OWNED.into());
        tags.insert(names::ROLE.into(), role.into());
        tags
    }

    /// The same, for a resource that the in-cluster cloud provider must find.
    pub(crate) fn cloud_tags_for(&self, owner: &Owner, name: &str, role: &str) -> Tags {
        let mut tags = self.tags_for(owner, name, role);
        tags.insert(
            names::cloud_key(self.kubernetes_name()),
            names::OWNED.into(),
        );
        tags
    }

    /// Sets `tags`, and removes those that we set earlier and the spec has dropped.
    pub(crate) fn retag(
        &self,
        draft: &mut Draft,
        resource: Owned<impl Provable + ?Sized>,
        tags: &Tags,
    ) {
        draft.ensure_tags(resource, tags, &self.tag_record.common);
    }

    /// What the object must record before `plan` runs: all that it does now, and every tag that the plan may set.
    pub fn tags_claimed(&self, plan: &Plan) -> TagRecord {
        let mut record = self.tags_set();
        record.extend(&self.tag_record);
        let cloud_key = names::cloud_key(self.kubernetes_name());
        for step in &plan.steps {
            if step.optional.as_deref() == Some(subnet_tags::TAG_BORROWED)
                && let Operation::Write(Write::Ec2(Ec2Write::Tag { on, tags })) = &step.operation
            {
                let claimed = record.borrowed.entry(on.id.to_string()).or_default();
                claimed.extend(tags.keys().filter(|key| **key != cloud_key).cloned());
            }
        }
        record.borrowed.retain(|_, keys| !keys.is_empty());
        record
    }

    /// What the object records after a pass that settled. A dropped tag is forgotten only once no read can miss it.
    pub fn tags_settled(&self, past_lag: bool) -> TagRecord {
        if past_lag {
            return self.tags_set();
        }
        TagRecord {
            bucket: self.bucket_record(),
            ..self.tag_record.clone()
        }
    }

    /// What the object records once AWS matches it.
    pub fn tags_set(&self) -> TagRecord {
        let subnets = self.network.subnets.iter();
        let mut record = TagRecord {
            common: removable_keys(&self.tags),
            subnets: subnets
                .map(|subnet| (subnet.key.clone(), removable_keys(&subnet.tags)))
                .collect(),
            borrowed: self.tag_record.borrowed.clone(),
            bucket: self.bucket_record(),
            borrowed_bucket: self.borrowed_bucket().map(str::to_owned),
        };
        let is_dropped =
            |key: &String| self.tag_record.common.contains(key) && !self.tags.contains_key(key);
        for keys in record.borrowed.values_mut() {
            keys.retain(|key| !is_dropped(key));
        }
        record.borrowed.retain(|_, keys| !keys.is_empty());
        record.subnets.retain(|_, keys| !keys.is_empty());
        record
    }

    /// The spec's bucket, if the object records it as someone else's.
    fn borrowed_bucket(&self) -> Option<&str> {
        let recorded = self.tag_record.borrowed_bucket.as_deref()?;
        (self.bucket.as_ref()?.name == recorded).then_some(recorded)
    }

    fn bucket_record(&self) -> Option<BucketRecord> {
        if self.borrowed_bucket().is_some() {
            return None;
        }
        Some(BucketRecord {
            name: self.bucket.as_ref()?.name.clone(),
            settings: self.bucket_settings()?,
        })
    }
}

/// `Name` is not among them: without the user's value, it goes back to ours.
fn removable_keys(tags: &Tags) -> BTreeSet<String> {
    tags.keys()
        .filter(|key| *key != names::NAME)
        .cloned()
        .collect()
}
