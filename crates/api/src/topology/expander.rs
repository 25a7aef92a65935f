//! Makes each part of a cluster from its template.

use serde_json::{Value, json};

use super::class::{Class, TemplateRef, Workers, either};
use super::patches::{self, Slot};
use super::{Pool, RANDOM_ENDING, UNKNOWN, Unexpanded, missing, variables};
use crate::catalog::{Catalog, ObjectName};
use crate::machine_group::{DEPLOYMENT, MachineGroup, Members, Past, Recipe};
use crate::text::given;
use crate::{CoreKind, ObjectKind, defaults, json, keys, metadata};

pub(super) struct Expander<'a> {
    pub cluster: &'a Value,
    pub class: Class<'a>,
    pub catalog: &'a Catalog,
    pub variables: Value,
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

    pub fn workers(&self, workers: Workers) -> &'a [Value] {
        self.topology(workers.field())
            .as_array()
            .map_or(&[], Vec::as_slice)
    }

    fn name_beside(&self, kind: &str, name: &str) -> ObjectName {
        ObjectName::new(kind, metadata::namespace(self.cluster), name)
    }

    pub fn infrastructure(&self) -> Result<(ObjectKind, Value), Unexpanded> {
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
        json::set(
            &mut builtin,
            "version",
            self.version_of(workers, topology, stored).clone(),
        );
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

    /// A worker keeps its version while it defers its upgrade, or while it or one before it holds up the sequence.
    fn version_of<'v>(
        &'v self,
        workers: Workers,
        topology: &Value,
        stored: Option<&'v Value>,
    ) -> &'v Value {
        let has = |worker: &Value, key| metadata::annotation(worker, key).is_some();
        let earlier = self
            .workers(workers)
            .iter()
            .take_while(|worker| *worker != topology);
        let is_held = earlier
            .chain([topology])
            .any(|worker| has(worker, keys::HOLD_UPGRADES));
        match stored {
            Some(stored) if is_held || has(topology, keys::DEFER_UPGRADE) => {
                json::get(stored, "spec.template.spec.version")
            }
            Some(_) | None => self.topology("version"),
        }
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
        for (name, value) in json::entries(&overrides) {
            json::member(&mut all, name).clone_from(value);
        }
        *json::member(json::slot(&mut all, "builtin"), field) = builtin;
        Ok(Part {
            slot,
            variables: all,
        })
    }

    pub fn control_plane_machines(&self) -> Result<Option<MachineGroup>, Unexpanded> {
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
        recipe.set_kubeadm_config(config);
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

    pub fn deployment(&self, topology: &'a Value) -> Result<Option<MachineGroup>, Unexpanded> {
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
        recipe.version = Recipe::version(self.version_of(Workers::Deployments, topology, stored));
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
            version: Recipe::version(self.topology("version")),
            template: Some(self.surely_patched(machines, part)?),
            ..Recipe::of_spec(topology)
        }))
    }

    pub fn pool(&self, topology: &'a Value) -> Result<Pool, Unexpanded> {
        let name = json::text(topology, "name").to_owned();
        let stored = self.stored(CoreKind::MachinePool.name(), keys::TOPOLOGY_POOL, topology);
        let (class, part) = self.worker(Workers::Pools, topology, stored)?;
        let bootstrap = self
            .class
            .bootstrap_of(class)
            .map(|config| self.patched(&config, &part, "spec.template.spec"));
        let Some((stored, reference)) = stored.zip(self.class.machines_of(class)) else {
            return Ok(Pool {
                name,
                objects: None,
                bootstrap,
            });
        };
        let mut owner = stored.clone();
        json::set(
            &mut owner,
            "spec.template.spec.version",
            self.version_of(Workers::Pools, topology, Some(stored))
                .clone(),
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
            bootstrap,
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
        let metadata_of = |template| json::get(template, "spec.template.metadata");
        if self.catalog.get(&reference.name).map(metadata_of) != Some(metadata_of(&template)) {
            let why = format!(
                "a patch changes the metadata in {}, which not every release of Cluster API follows",
                reference.name
            );
            return Err(Unexpanded::Unknown(why));
        }
        let name = given(name)
            .unwrap_or_else(|| format!("{}-{RANDOM_ENDING}", metadata::name(self.cluster)));
        let mut object = json!({
            "apiVersion": json::get(&template, "apiVersion"),
            "kind": reference.name.kind.trim_end_matches("Template"),
            "metadata": {"name": name, "namespace": metadata::namespace(self.cluster)},
            "spec": json::get(&template, "spec.template.spec"),
        });
        add_metadata(&mut object, metadata_of(&template));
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
        for (key, value) in json::entries(json::get(metadata, field)) {
            let map = json::member(json::slot(object, "metadata"), field);
            json::member(map, key).clone_from(value);
        }
    }
}
