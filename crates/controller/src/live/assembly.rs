//! Puts a management cluster's objects together into clusters.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use slackwater_api::catalog::ObjectName;
use slackwater_api::{CoreKind, ObjectKind, json, keys, metadata};
use slackwater_lifecycle::batch::{Given, GivenCluster};

use super::overlay::Overlaid;

pub(super) struct Assembly<'a> {
    overlaid: &'a Overlaid,
    /// By the object that each refers to. One that is yet to be adopted has no other link to its owner.
    owners: BTreeMap<ObjectName, &'a Value>,
}

impl<'a> Assembly<'a> {
    pub fn new(overlaid: &'a Overlaid) -> Self {
        let mut owners = BTreeMap::new();
        for kind in CoreKind::ALL {
            for owner in overlaid.catalog.of_kind(kind.name()) {
                for (owned, name) in kind.owned_by(owner) {
                    owners.insert(
                        ObjectName::new(owned.name(), metadata::namespace(owner), name),
                        owner,
                    );
                }
            }
        }
        Self { overlaid, owners }
    }

    pub fn clusters(&self) -> Vec<GivenCluster> {
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for member in self.all(|kind| kind.has_resources() && !kind.is_cluster()) {
            let named_by_owner = member
                .owner
                .as_ref()
                .map(|owner| json::text(owner, "spec.clusterName"));
            let cluster = member
                .kind
                .cluster_of(&member.object)
                .or(named_by_owner)
                .unwrap_or_default();
            let key = (
                metadata::namespace(&member.object).to_owned(),
                cluster.to_owned(),
            );
            members.entry(key).or_default().push(member);
        }
        let mut clusters = Vec::new();
        for infrastructure in self.all(ObjectKind::is_cluster) {
            let mut cluster = GivenCluster::new(infrastructure);
            let key = (cluster.namespace().to_owned(), cluster.name().to_owned());
            cluster.groups =
                self.overlaid
                    .groups_of(&key.0, &key.1, cluster.infrastructure.owner.as_ref());
            cluster.members = members.remove(&key).unwrap_or_default();
            clusters.push(cluster);
        }
        clusters
    }

    /// Every object that its plan hangs on.
    pub fn inputs_of(
        &self,
        cluster: &GivenCluster,
        identities: Vec<ObjectName>,
    ) -> BTreeSet<ObjectName> {
        let mut inputs = BTreeSet::from_iter(identities);
        for given in cluster.objects() {
            inputs.insert(given.name());
            inputs.extend(given.owner.as_ref().map(ObjectName::of));
        }
        for group in &cluster.groups {
            inputs.insert(group.name.clone());
            inputs.extend(group.recipe.template_name.clone());
        }
        if let Some(owner) = &cluster.infrastructure.owner {
            inputs.extend(self.overlaid.sources_of_topology(owner));
        }
        inputs
    }

    fn all(&self, applies: fn(ObjectKind) -> bool) -> impl Iterator<Item = Given> {
        let kinds = ObjectKind::ALL
            .into_iter()
            .filter(move |kind| applies(*kind));
        kinds
            .flat_map(|kind| {
                self.overlaid
                    .catalog
                    .of_kind(kind.name())
                    .map(move |object| (kind, object))
            })
            .map(|(kind, object)| self.given(kind, object))
    }

    fn given(&self, kind: ObjectKind, object: &Value) -> Given {
        let recorded = kind.owner_of(object).and_then(|(owner_kind, name)| {
            let is_unadopted_cluster = name.is_empty() && kind.is_cluster();
            let name = if is_unadopted_cluster {
                metadata::cluster_name(object)
            } else {
                name
            };
            self.overlaid.catalog.get(&ObjectName::new(
                owner_kind.name(),
                metadata::namespace(object),
                name,
            ))
        });
        let owner = self
            .owners
            .get(&ObjectName::of(object))
            .copied()
            .or(recorded);
        Given::new(kind, without_history(object), owner.map(without_history))
    }
}

fn without_history(object: &Value) -> Value {
    let mut object = object.clone();
    json::remove(&mut object, "metadata.managedFields");
    metadata::remove_annotation(&mut object, keys::LAST_APPLIED);
    object
}
