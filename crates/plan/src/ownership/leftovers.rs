//! What the things that machines and pools keep outside the VPC are to their cluster: bootstrap data, hosts, addresses,
//! Auto Scaling groups and launch templates.
//!
//! The owner tag would be the same on a namesake's, and an object has no tags at all. So the proof is a namespace in
//! their tags, or an instance of the cluster's that bears their name.

use super::ClusterOwner;
use super::Standing::{self, Foreign, Garbage, Owned};
use super::cluster::owned_if;
use crate::machine::ChunkStore;
use crate::model::*;
use crate::names::{self, role};

impl ClusterOwner<'_> {
    pub(super) fn of_stored(&self, data: &StoredData) -> Standing {
        if data.kind == Kind::Object {
            return self.of_object(data);
        }
        let is_chunk = data.id.known().is_some_and(ChunkStore::is_chunk);
        owned_if(is_chunk && self.is_a_machines(data, names::namespace_mark(&data.tags)))
    }

    /// One without the tag `MachineName` may be the user's, even if the cluster's instances run on it.
    pub(super) fn of_host(&self, host: &Host) -> Standing {
        let Some((namespace, _)) = names::machine_of(&host.tags) else {
            return Foreign;
        };
        let mut instances = self.our_instances();
        let holds_ours = instances.any(|instance| instance.host.as_ref() == Some(&host.id));
        owned_if(
            holds_ours && self.has_members_tag(&host.tags)
                || self.is_a_machines(host, Some(namespace)),
        )
    }

    pub(super) fn of_scaling_group(&self, group: &ScalingGroup) -> Standing {
        let mut subnets = group
            .subnets
            .iter()
            .filter_map(|id| self.seen.subnets.get(id));
        owned_if(self.has_members_tag(&group.tags) && subnets.any(|subnet| self.is_at_home(subnet)))
    }

    pub(super) fn of_template(&self, template: &LaunchTemplate) -> Standing {
        let mut groups = template.latest.data.groups.iter();
        let joins_our_group = groups.any(|id| self.standing(&id.handle()) == Owned);
        let mut users = self.seen.scaling_groups.iter();
        let serves_our_pool = users.any(|group| {
            group.launches_from(&template.id) && self.of_scaling_group(group) == Owned
        });
        owned_if(self.has_members_tag(&template.tags) && (joins_our_group || serves_our_pool))
    }

    /// Its role names its instance, which may have been terminated since.
    pub(super) fn is_a_machines_address(&self, address: &Address) -> bool {
        self.our_instances().any(|instance| {
            let role = role::of_machine_address(&instance.id.to_string());
            let is_on_another = address
                .instance
                .as_ref()
                .is_some_and(|on| *on != instance.id);
            names::has(&address.tags, names::ROLE, &role) && !is_on_another
        })
    }

    /// Such a bucket says no more against the cluster than an empty one.
    pub(super) fn holds_only_our_objects(&self, bucket: &Bucket) -> bool {
        let objects = self.seen.all_objects_in(&bucket.id);
        objects.is_some_and(|objects| objects.iter().all(|object| self.of_object(object) == Owned))
    }

    fn of_object(&self, object: &StoredData) -> Standing {
        let Some((bucket, key)) = object.bucket_and_key() else {
            return Foreign;
        };
        let pool = names::pool_of_key(key);
        if !names::is_bootstrap_key(key) && pool.is_none() {
            return Foreign;
        }
        let is_its = |instance: &Instance| match pool {
            Some(pool) => names::has(&instance.tags, names::SCALING_GROUP, pool),
            None => instance.object_keys().iter().any(|its| its == key),
        };
        if self.namesakes_instances().any(is_its) {
            return Foreign;
        }
        if self.our_instances().any(is_its) {
            return Owned;
        }
        // Clusters can share a bucket under CAPA, and its tags then name only one of them.
        let attributes = self.seen.attributes_of(&bucket.handle());
        let tags = attributes.and_then(bucket_tags).unwrap_or_default();
        let has_our_mark = names::namespace_mark(&tags).is_some_and(|mark| self.goes_by(mark));
        if self.has_members_tag(&tags) && has_our_mark {
            Garbage
        } else {
            Foreign
        }
    }

    /// `resource` has the tags of the instance that it was made for, and `namespace` is what those say.
    fn is_a_machines(&self, resource: &dyn Resource, namespace: Option<&str>) -> bool {
        let is_anothers = namespace.is_some_and(|namespace| !self.goes_by(namespace));
        if is_anothers || !self.has_members_tag(resource.tags()) {
            return false;
        }
        // Namesakes under two management clusters can have the same namespace too.
        let may_be_its_cluster = |instance: &&Instance| match (namespace, namespace_of(instance)) {
            (Some(stated), Some(its)) => stated == its,
            (None, _) | (_, None) => true,
        };
        let rivals: Vec<_> = self
            .namesakes_instances()
            .filter(may_be_its_cluster)
            .collect();
        if namespace.is_some() && rivals.is_empty() {
            return true;
        }
        let has_its_name =
            |instance: &Instance| instance.name().is_some() && instance.name() == resource.name();
        self.our_instances().any(has_its_name) && !rivals.into_iter().any(has_its_name)
    }

    fn our_instances(&self) -> impl Iterator<Item = &Instance> {
        let all = self.seen.instances.iter();
        all.filter(|instance| self.is_or_was_ours(instance))
    }

    /// Those that may still need what was made for them.
    fn namesakes_instances(&self) -> impl Iterator<Item = &Instance> {
        self.seen.instances.iter().filter(|instance| {
            self.has_members_tag(&instance.tags)
                && instance.vpc.is_some()
                && !self.is_or_was_ours(instance)
        })
    }

    fn is_or_was_ours(&self, instance: &Instance) -> bool {
        if instance.vpc.is_some() {
            return self.standing(&instance.handle()) == Owned;
        }
        // It has been terminated.
        let is_of_our_namespace = namespace_of(instance).is_some_and(|its| self.goes_by(its));
        self.has_members_tag(&instance.tags) && is_of_our_namespace
    }
}

fn namespace_of(instance: &Instance) -> Option<&str> {
    names::machine_of(&instance.tags).map(|(namespace, _)| namespace)
}
