//! Lays files over the stored objects, as applying them would, and then what ClusterClasses would make of them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use slackwater_api::admission::{self, Request};
use slackwater_api::catalog::{Catalog, ObjectName};
use slackwater_api::machine_group::{DEPLOYMENT, KUBEADM_CONTROL_PLANE, MachineGroup};
use slackwater_api::topology::{self, Expansion, Unexpanded};
use slackwater_api::{CoreKind, Gates, ObjectKind, defaults, json, merge};
use slackwater_lifecycle::batch::{Finding, Level};

pub(super) struct Overlaid {
    /// As they are stored now. Absent if there are no files.
    before: Option<Catalog>,
    pub catalog: Catalog,
    files: BTreeSet<ObjectName>,
    /// Those of each Cluster whose class was worked out.
    groups: BTreeMap<ObjectName, Vec<MachineGroup>>,
}

impl Overlaid {
    pub fn new(
        stored: Catalog,
        files: Vec<Value>,
        gates: &Gates,
        findings: &mut Vec<Finding>,
    ) -> Self {
        let mut overlaid = Self {
            before: (!files.is_empty()).then(|| stored.clone()),
            catalog: stored,
            files: files.iter().map(ObjectName::of).collect(),
            groups: BTreeMap::new(),
        };
        for object in files {
            overlaid.lay(object, merge::apply_file, gates, findings);
        }
        let clusters = overlaid.catalog.of_kind(CoreKind::Cluster.name());
        let with_class =
            clusters.filter(|cluster| overlaid.bears_on(&overlaid.sources_of_topology(cluster)));
        for cluster in with_class.cloned().collect::<Vec<_>>() {
            overlaid.expand(cluster, gates, findings);
        }
        overlaid
    }

    pub fn bears_on(&self, objects: &BTreeSet<ObjectName>) -> bool {
        !self.files.is_disjoint(objects)
    }

    /// The Cluster, its class and that one's templates. Empty if it has no class.
    pub fn sources_of_topology(&self, cluster: &Value) -> BTreeSet<ObjectName> {
        let mut sources = topology::sources_of(cluster, &self.catalog);
        if !sources.is_empty() {
            sources.insert(ObjectName::of(cluster));
        }
        sources
    }

    /// Each with what is stored of it. `owner` is the cluster's Cluster.
    pub fn groups_of(
        &self,
        namespace: &str,
        cluster: &str,
        owner: Option<&Value>,
    ) -> Vec<MachineGroup> {
        let owner_name = owner.map(ObjectName::of);
        if let Some(groups) = owner_name.as_ref().and_then(|name| self.groups.get(name)) {
            return groups.clone();
        }
        let stored_owner = owner_name.and_then(|name| self.stored().get(&name));
        let stored = MachineGroup::all_of(namespace, cluster, stored_owner, self.stored());
        let mut groups = MachineGroup::all_of(namespace, cluster, owner, &self.catalog);
        MachineGroup::compare(&mut groups, stored, cluster, self.stored());
        groups
    }

    /// For each of the files' objects that makes something, and is among the `inputs` of no cluster.
    pub fn strays(&self, inputs: &BTreeSet<ObjectName>) -> Vec<Finding> {
        let makes_something = |name: &&ObjectName| {
            ObjectKind::named(&name.kind).is_some_and(ObjectKind::has_resources)
                || [DEPLOYMENT, KUBEADM_CONTROL_PLANE].contains(&name.kind.as_str())
// A new template that nothing refers to is half of an edit.
|| name.kind == ObjectKind::MachineTemplate.name() && self.stored().get(name).is_none()
        };
        let strays = self.files.difference(inputs).filter(makes_something);
        let stored = strays.filter(|name| self.catalog.get(name).is_some());
        stored
            .map(|name| {
                Finding::uncompared(
                    name.clone(),
                    format!("{name} is not planned: no cluster in AWS has or uses it"),
                )
            })
            .collect()
    }

    fn stored(&self) -> &Catalog {
        self.before.as_ref().unwrap_or(&self.catalog)
    }

    /// An object that the webhooks would refuse stays as it is stored.
    fn lay(
        &mut self,
        new: Value,
        apply: fn(&Value, &Value) -> Value,
        gates: &Gates,
        findings: &mut Vec<Finding>,
    ) {
        let name = ObjectName::of(&new);
        let old = self.catalog.get(&name);
        let mut merged = match old {
            Some(old) => apply(old, &new),
            None => as_created(new),
        };
        let cluster_of = |object| json::get(object, "spec.clusterName");
        if name.kind == DEPLOYMENT && old.is_some_and(|old| cluster_of(old) != cluster_of(&merged))
        {
            let text = format!("{name} would be refused: spec.clusterName: it cannot change");
            return findings.push(Finding::invalid(name, text));
        }
        if let Some(kind) = ObjectKind::named(&name.kind) {
            json::drop_nulls(&mut merged);
            defaults::apply(kind, &mut merged);
            let request = old.map_or(Request::Create, |old| Request::Update { old });
            let mut review = admission::review(kind, &merged, request, gates);
            admission::check_name(&merged, &mut review);
            if !review.errors.is_empty() {
                let text = format!("{name} would be refused: {}", review.summary());
                return findings.push(Finding::invalid(name, text));
            }
            if old.is_none_or(|old| old.get("spec") != merged.get("spec")) {
                let warnings = review.brief_warnings().into_iter();
                findings.extend(warnings.map(|warning| {
                    Finding::advice(Some(name.clone()), format!("{name}: {warning}"))
                }));
            }
        }
        self.catalog.insert(merged);
    }

    fn expand(&mut self, cluster: Value, gates: &Gates, findings: &mut Vec<Finding>) {
        let name = ObjectName::of(&cluster);
        match topology::expand(&cluster, &self.catalog) {
            Ok(expansion) => self.adopt(cluster, expansion, gates, findings),
            Err(Unexpanded::Invalid(why)) => {
                findings.push(Finding::invalid(
                    name.clone(),
                    format!("{name} cannot be made from its class: {why}"),
                ));
            }
            Err(Unexpanded::Unknown(why)) if self.is_topology_edited(&cluster) => {
                let text = format!("what the files do to {name} cannot be worked out: {why}");
                let class = topology::class_of(&cluster).and_then(|class| self.catalog.get(&class));
                let level = if class.is_some() {
                    Level::Warning
                } else {
                    Level::Error
                };
                findings.push(Finding::uncompared(name, text).at(level));
            }
            // The stored objects are what Cluster API has made of it.
            Err(Unexpanded::Unknown(_)) => {}
        }
    }

    fn is_topology_edited(&self, cluster: &Value) -> bool {
        self.sources_of_topology(cluster).iter().any(|name| {
            let [old, new] = [self.stored(), &self.catalog]
                .map(|catalog| catalog.get(name).map(|object| object.get("spec")));
            old != new
        })
    }

    fn adopt(
        &mut self,
        mut cluster: Value,
        mut expansion: Expansion,
        gates: &Gates,
        findings: &mut Vec<Finding>,
    ) {
        let name = ObjectName::of(&cluster);
        let earlier = self
            .stored()
            .get(&name)
            .filter(|stored| topology::class_of(stored).is_some());
        let earlier = earlier.map(|stored| topology::expand(stored, self.stored()));
        let doubts = expansion.doubts(earlier.as_ref().and_then(|earlier| earlier.as_ref().ok()));
        findings.extend(
            doubts
                .into_iter()
                .map(|doubt| Finding::uncompared(name.clone(), format!("{name}: {doubt}"))),
        );
        match earlier {
            Some(Ok(earlier)) => MachineGroup::compare(
                &mut expansion.groups,
                earlier.groups,
                &name.name,
                self.stored(),
            ),
            None => {
                MachineGroup::compare(&mut expansion.groups, Vec::new(), &name.name, self.stored())
            }
            // Only the instances can tell, then.
            Some(Err(_)) => {}
        }
        let (field, reference) = expansion.reference();
        if json::get(&cluster, field).is_null() {
            json::set(&mut cluster, field, reference);
            self.catalog.insert(cluster);
        }
        self.groups.insert(name, expansion.groups);
        self.lay(
            expansion.infrastructure,
            merge::apply_topology,
            gates,
            findings,
        );
        for [owner, pool] in expansion.pools.into_iter().filter_map(|pool| pool.objects) {
            self.catalog.insert(owner);
            self.lay(pool, merge::apply_topology, gates, findings);
        }
    }
}

/// The API server takes neither from a file.
fn as_created(mut object: Value) -> Value {
    json::remove(&mut object, "status");
    json::remove(&mut object, "metadata.uid");
    object
}
