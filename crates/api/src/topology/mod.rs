//! Works out what Cluster API makes of a Cluster and its ClusterClass: templates, variables and inline patches.
//!
//! It yields the state at the end of a rollout, and only the parts that bear on AWS.

mod class;
mod go_template;
mod patches;
mod variables;

pub use class::{CLUSTER_CLASS, Class, TemplateRef, class_of};
use serde_json::{Value, json};

use self::class::{Workers, either};
use self::patches::Slot;
use crate::catalog::{Catalog, ObjectName};
use crate::machine::group::{DEPLOYMENT, MachineGroup, Members, Past, Recipe};
use crate::text::given;
use crate::{CoreKind, ObjectKind, defaults, json, keys, metadata};

/// Stands for the five random characters that end the name of each object that Cluster API makes.
const RANDOM_ENDING: &str = "xxxxx";
/// In a built-in variable, what only a management cluster can tell.
const UNKNOWN: &str = "unknown-to-slackwater";

#[derive(Debug)]
pub struct Expansion {
    pub kind: ObjectKind,
    /// The AWSCluster or the AWSManagedControlPlane.
    pub infrastructure: Value,
    pub groups: Vec<MachineGroup>,
    pub pools: Vec<Pool>,
}

#[derive(Debug)]
pub struct Pool {
    /// In the topology.
    pub name: String,
    /// Its MachinePool and the object that this refers to. Absent until Cluster API has given them their names.
    pub objects: Option<[Value; 2]>,
}

/// Each with the reason.
#[derive(Clone, Debug, PartialEq)]
pub enum Unexpanded {
    /// Cluster API would refuse it, or fail on it.
    Invalid(String),
    Unknown(String),
}

impl Expansion {
    /// What a plan cannot show of it. `earlier` is the one that a management cluster has now.
    pub fn doubts(&self, earlier: Option<&Self>) -> Vec<String> {
        let mut doubts = Vec::new();
        let has_random_name = metadata::name(&self.infrastructure).ends_with(RANDOM_ENDING);
        if self.kind == ObjectKind::ControlPlane
            && has_random_name
            && json::text(&self.infrastructure, "spec.eksClusterName").is_empty()
        {
            doubts.push(format!("its name in EKS ends in five characters of Cluster API's choosing, shown as {RANDOM_ENDING}"));
        }
        for pool in self.pools.iter().filter(|pool| pool.objects.is_none()) {
            doubts.push(format!(
                "pool {} is not planned, since only Cluster API can tell its name in AWS",
                pool.name
            ));
        }
        for pool in earlier.iter().flat_map(|earlier| &earlier.pools) {
            if self.pools.iter().all(|kept| kept.name != pool.name) {
                doubts.push(format!(
                    "Cluster API would delete pool {} with its nodes, which is not among the steps",
                    pool.name
                ));
            }
        }
        doubts
    }
}

/// The field in which a Cluster refers to an AWSCluster or an AWSManagedControlPlane.
pub fn field_for(kind: ObjectKind) -> &'static str {
    match kind {
        ObjectKind::ControlPlane => "spec.controlPlaneRef",
        _ => "spec.infrastructureRef",
    }
}

impl Unexpanded {
    pub fn reason(&self) -> &str {
        let (Self::Invalid(reason) | Self::Unknown(reason)) = self;
        reason
    }
}

/// `catalog` has the class and its templates, and any objects that Cluster API has made for `cluster`.
pub fn expand(cluster: &Value, catalog: &Catalog) -> Result<Expansion, Unexpanded> {
    let name =
        class_of(cluster).ok_or(Unexpanded::Invalid("its topology names no class".into()))?;
    let class = Class(catalog.get(&name).ok_or_else(|| missing(&name))?);
    let is_external = |patch: &&Value| {
        let generates = either(
            patch,
            [
                "external.generatePatchesExtension",
                "external.generateExtension",
            ],
        );
        !generates.is_null() || !json::get(patch, "external.discoverVariablesExtension").is_null()
    };
    if let Some(patch) = class.list("patches").iter().find(is_external) {
        let name = json::text(patch, "name");
        return Err(Unexpanded::Unknown(format!(
            "the patch {name} is external, and only its extension knows what it does"
        )));
    }
    let expander = Expander {
        cluster,
        class,
        catalog,
        variables: variables::of_cluster(class, cluster)?,
    };
    let (kind, infrastructure) = expander.infrastructure()?;
    let mut groups = Vec::from_iter(expander.control_plane_machines()?);
    for deployment in expander.workers(Workers::Deployments) {
        groups.extend(expander.deployment(deployment)?);
    }
    let pools: Result<_, _> = expander
        .workers(Workers::Pools)
        .iter()
        .map(|pool| expander.pool(pool))
        .collect();
    Ok(Expansion {
        kind,
        infrastructure,
        groups,
        pools: pools?,
    })
}

fn missing(name: &ObjectName) -> Unexpanded {
    Unexpanded::Unknown(format!("{name} is not at hand"))
}

struct Expander<'a> {
    cluster: &'a Value,
    class: Class<'a>,
    catalog: &'a Catalog,
    variables: Value,
}

/// A part of the cluster, with the variables that its templates see.
struct Part<'a> {
    slot: Slot<'a>,
    variables: Value,
}

impl<'a> Expander<'a> {
    fn topology(&self, field: &str) -> &'a Value {
        json::get(json::get(self.cluster, "spec.topology"), field)
    }

    fn workers(&self, workers: Workers) -> &'a [Value] {
        self.topology(workers.field())
            .as_array()
            .map_or(&[], Vec::as_slice)
    }

    fn name_beside(&self, kind: &str, name: &str) -> ObjectName {
        ObjectName::new(kind, metadata::namespace(self.cluster), name)
    }

    fn infrastructure(&self) -> Result<(ObjectKind, Value), Unexpanded> {
        let is_a =
            |kind: ObjectKind| move |reference: &TemplateRef| reference.name.kind == kind.name();
        if let Some(reference) = self
            .class
            .control_plane()
            .filter(is_a(ObjectKind::ControlPlaneTemplate))
        {
            let part = self.control_plane()?;
            let mut object = self.instantiate(
                &reference,
                &part,
                json::text(self.cluster, "spec.controlPlaneRef.name"),
            )?;
            json::set(
                &mut object,
                "spec.version",
                self.topology("version").clone(),
            );
            add_metadata(
                &mut object,
                json::get(&part.variables, "builtin.controlPlane.metadata"),
            );
            return Ok((ObjectKind::ControlPlane, object));
        }
        let reference = self
            .class
            .infrastructure()
            .filter(is_a(ObjectKind::ClusterTemplate));
        let reference = reference.ok_or(Unexpanded::Unknown(
            "its class has neither an AWSClusterTemplate nor an AWSManagedControlPlaneTemplate"
                .into(),
        ))?;
        let part = Part {
            slot: Slot::Infrastructure,
            variables: self.variables.clone(),
        };
        let name = json::text(self.cluster, "spec.infrastructureRef.name");
        Ok((
            ObjectKind::Cluster,
            self.instantiate(&reference, &part, name)?,
        ))
    }

    fn control_plane(&self) -> Result<Part<'a>, Unexpanded> {
        let topology = self.topology("controlPlane");
        let name = given(json::text(self.cluster, "spec.controlPlaneRef.name"));
        let mut builtin = self.builtin(
            topology,
            json::get(self.class.0, "spec.controlPlane.metadata"),
            name,
        );
        if self.class.control_plane_machines().is_some() {
            json::set(
                &mut builtin,
                "machineTemplate.infrastructureRef.name",
                UNKNOWN,
            );
        }
        self.part(Slot::ControlPlane, topology, "controlPlane", builtin)
    }

    /// Yields the worker's class too. `stored` is its MachineDeployment or MachinePool.
    fn worker(
        &self,
        workers: Workers,
        topology: &'a Value,
        stored: Option<&Value>,
    ) -> Result<(&'a Value, Part<'a>), Unexpanded> {
        let name = json::text(topology, "class");
        let mut classes = self.class.list(workers.field()).iter();
        let class = classes.find(|class| json::text(class, "class") == name);
        let class = class
            .ok_or_else(|| Unexpanded::Invalid(format!("its class has no worker class {name}")))?;

        let stored_name = stored.map(|stored| metadata::name(stored).to_owned());
        let mut builtin = self.builtin(
            topology,
            either(class, ["metadata", "template.metadata"]),
            stored_name,
        );
        json::set(&mut builtin, "class", name);
        json::set(&mut builtin, "topologyName", json::text(topology, "name"));
        json::set(&mut builtin, "bootstrap.configRef.name", UNKNOWN);
        json::set(&mut builtin, "infrastructureRef.name", UNKNOWN);
        let (field, label) = match workers {
            Workers::Deployments => ("machineDeployment", keys::TOPOLOGY_DEPLOYMENT),
            Workers::Pools => ("machinePool", keys::TOPOLOGY_POOL),
        };
        *json::member(json::slot(&mut builtin, "metadata.labels"), label) =
            json::text(topology, "name").into();
        Ok((
            class,
            self.part(Slot::Workers(workers, name), topology, field, builtin)?,
        ))
    }

    /// What the built-in variables of a control plane and of workers have in common.
    fn builtin(&self, topology: &Value, metadata_of_class: &Value, name: Option<String>) -> Value {
        let mut builtin = json!({
            "name": name.as_deref().unwrap_or(UNKNOWN),
            "version": self.topology("version"),
            "replicas": topology.get("replicas"),
        });
        json::drop_nulls(&mut builtin);
        for metadata in [
            metadata_of_class,
            json::get(topology, "metadata"),
            &self.own_labels(),
        ] {
            add_metadata(&mut builtin, metadata);
        }
        builtin
    }

    fn own_labels(&self) -> Value {
        json!({"labels": {keys::CLUSTER_NAME: metadata::name(self.cluster), keys::TOPOLOGY_OWNED: ""}})
    }

    fn part(
        &self,
        slot: Slot<'a>,
        topology: &Value,
        field: &str,
        builtin: Value,
    ) -> Result<Part<'a>, Unexpanded> {
        let mut all = self.variables.clone();
        let overrides = variables::read(self.class, json::get(topology, "variables.overrides"))?;
        for (name, value) in overrides.as_object().into_iter().flatten() {
            json::member(&mut all, name).clone_from(value);
        }
        *json::member(json::slot(&mut all, "builtin"), field) = builtin;
        Ok(Part {
            slot,
            variables: all,
        })
    }

    fn control_plane_machines(&self) -> Result<Option<MachineGroup>, Unexpanded> {
        let Some((control_plane, machines)) = self
            .class
            .control_plane()
            .zip(self.class.control_plane_machines())
        else {
            return Ok(None);
        };
        let part = self.control_plane()?;
        let Some(mut recipe) = self.recipe(&machines, &part, self.topology("controlPlane"))? else {
            return Ok(None);
        };
        let config = self.patched(
            &control_plane,
            &part,
            "spec.template.spec.kubeadmConfigSpec",
        );
        recipe.others.insert("kubeadmConfigSpec", config);
        Ok(Some(MachineGroup {
            name: self.name_beside(
                control_plane.name.kind.trim_end_matches("Template"),
                metadata::name(self.cluster),
            ),
            members: Members::ControlPlane,
            recipe,
            past: Past::Unknown,
        }))
    }

    fn deployment(&self, topology: &'a Value) -> Result<Option<MachineGroup>, Unexpanded> {
        let stored = self.stored(DEPLOYMENT, keys::TOPOLOGY_DEPLOYMENT, topology);
        let (class, part) = self.worker(Workers::Deployments, topology, stored)?;
        let Some(machines) = self.class.machines_of(class) else {
            return Ok(None);
        };
        let Some(mut recipe) = self.recipe(&machines, &part, topology)? else {
            return Ok(None);
        };
        if let Some(bootstrap) = self.class.bootstrap_of(class) {
            recipe.others.insert(
                "the bootstrap template",
                self.patched(&bootstrap, &part, "spec.template.spec"),
            );
        }
        let zone = topology.get("failureDomain").or(class.get("failureDomain"));
        recipe
            .others
            .insert("failureDomain", Ok(zone.cloned().unwrap_or_default()));
        let strategies = [topology, class]
            .map(|holder| either(holder, ["rollout.strategy.type", "strategy.type"]));
        recipe.waits_for_deletion =
            strategies.iter().find_map(|strategy| strategy.as_str()) == Some("OnDelete");
        Ok(Some(MachineGroup {
            name: self.name_beside(DEPLOYMENT, json::text(topology, "name")),
            members: Members::TopologyDeployment,
            recipe,
            past: Past::Unknown,
        }))
    }

    /// Yields nothing if the machines are not AWS's.
    fn recipe(
        &self,
        machines: &TemplateRef,
        part: &Part,
        topology: &Value,
    ) -> Result<Option<Recipe>, Unexpanded> {
        if machines.name.kind != ObjectKind::MachineTemplate.name() {
            return Ok(None);
        }
        Ok(Some(Recipe {
            replicas: json::get(topology, "replicas").as_u64(),
            version: self.topology("version").as_str().map(str::to_owned),
            template: Some(self.surely_patched(machines, part)?),
            others: [(
                "rollout.after",
                Ok(json::get(topology, "rollout.after").clone()),
            )]
            .into(),
            ..Recipe::default()
        }))
    }

    fn pool(&self, topology: &'a Value) -> Result<Pool, Unexpanded> {
        let name = json::text(topology, "name").to_owned();
        let stored = self.stored(CoreKind::MachinePool.name(), keys::TOPOLOGY_POOL, topology);
        let (class, part) = self.worker(Workers::Pools, topology, stored)?;
        let Some((stored, reference)) = stored.zip(self.class.machines_of(class)) else {
            return Ok(Pool {
                name,
                objects: None,
            });
        };
        let mut owner = stored.clone();
        json::set(
            &mut owner,
            "spec.template.spec.version",
            self.topology("version").clone(),
        );
        if let Some(replicas) = topology.get("replicas") {
            json::set(&mut owner, "spec.replicas", replicas.clone());
        }
        let zones = topology
            .get("failureDomains")
            .or(class.get("failureDomains"));
        json::set_or_remove(&mut owner, "spec.failureDomains", zones.cloned());
        let mut pool = self.instantiate(
            &reference,
            &part,
            json::text(stored, "spec.template.spec.infrastructureRef.name"),
        )?;
        *json::member(
            json::slot(&mut pool, "metadata.labels"),
            keys::TOPOLOGY_POOL,
        ) = name.as_str().into();
        Ok(Pool {
            name,
            objects: Some([owner, pool]),
        })
    }

    /// What Cluster API has made for a worker of the topology.
    fn stored(&self, kind: &'a str, label: &str, topology: &Value) -> Option<&'a Value> {
        let mut all = self.catalog.in_cluster(
            kind,
            metadata::namespace(self.cluster),
            metadata::name(self.cluster),
        );
        all.find(|object| metadata::label(object, label) == Some(json::text(topology, "name")))
    }

    /// The object that a template of ours yields. `name` is empty until Cluster API has made it.
    fn instantiate(
        &self,
        reference: &TemplateRef,
        part: &Part,
        name: &str,
    ) -> Result<Value, Unexpanded> {
        let template = self.surely_patched(reference, part)?;
        let name = given(name)
            .unwrap_or_else(|| format!("{}-{RANDOM_ENDING}", metadata::name(self.cluster)));
        let mut object = json!({
            "apiVersion": json::get(&template, "apiVersion"),
            "kind": reference.name.kind.trim_end_matches("Template"),
            "metadata": {"name": name, "namespace": metadata::namespace(self.cluster)},
            "spec": json::get(&template, "spec.template.spec"),
        });
        add_metadata(&mut object, json::get(&template, "spec.template.metadata"));
        add_metadata(&mut object, &self.own_labels());
        Ok(object)
    }

    /// A field of a template that is only ever compared with another of its kind.
    fn patched(&self, reference: &TemplateRef, part: &Part, field: &str) -> Result<Value, String> {
        let template = self.patch(reference, part.slot, &part.variables);
        let mut value = json::get(
            &template.map_err(|failure| failure.reason().to_owned())?,
            field,
        )
        .clone();
        json::drop_empty(&mut value);
        Ok(value)
    }

    /// Patches it twice, with different stand-ins for what is unknown, and fails unless that makes no difference.
    fn surely_patched(&self, reference: &TemplateRef, part: &Part) -> Result<Value, Unexpanded> {
        let template = self.patch(reference, part.slot, &part.variables)?;
        let otherwise = serde_json::from_str(&part.variables.to_string().replace(UNKNOWN, "0"))
            .unwrap_or_default();
        if self.patch(reference, part.slot, &otherwise).as_ref() != Ok(&template) {
            return Err(Unexpanded::Unknown(format!(
                "a patch of {} uses a name or a UID that Cluster API has yet to choose",
                reference.name
            )));
        }
        Ok(template)
    }

    fn patch(
        &self,
        reference: &TemplateRef,
        slot: Slot,
        variables: &Value,
    ) -> Result<Value, Unexpanded> {
        let name = &reference.name;
        let mut template = self.catalog.get(name).ok_or_else(|| missing(name))?.clone();
        match ObjectKind::named(&name.kind) {
            // Patches find it as it is stored, and rely on its defaults.
            Some(kind) => {
                json::set(&mut template, "apiVersion", kind.api_version());
                defaults::apply(kind, &mut template);
            }
            None if json::text(&template, "apiVersion") == reference.api_version => {}
            None => {
                return Err(Unexpanded::Unknown(format!(
                    "{name} is not at hand as {}",
                    reference.api_version
                )));
            }
        }
        patches::apply(self.class, reference, slot, variables, &mut template)?;
        Ok(template)
    }
}

/// Adds labels and annotations to those of `object`.
fn add_metadata(object: &mut Value, metadata: &Value) {
    for field in ["labels", "annotations"] {
        for (key, value) in json::get(metadata, field).as_object().into_iter().flatten() {
            let map = json::member(json::slot(object, "metadata"), field);
            json::member(map, key).clone_from(value);
        }
    }
}
