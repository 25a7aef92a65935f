//! Machines that Cluster API makes from an AWSMachineTemplate, for a MachineDeployment or a control plane.

mod recipe;

use serde_json::Value;
use slackwater_plan::machine::Blueprint;

pub use self::recipe::Recipe;
use crate::catalog::{Catalog, ObjectName};
use crate::machine::{self, Surroundings};
use crate::view::{MachineView, Placement};
use crate::{Findings, Gates, ObjectKind, admission, json, keys, metadata};

pub const DEPLOYMENT: &str = "MachineDeployment";
pub const KUBEADM_CONTROL_PLANE: &str = "KubeadmControlPlane";
const SPEC: &str = "spec.template.spec";
const LONGEST_NAME: usize = 63;
const RANDOM_PART: usize = 5;

#[derive(Clone, Debug)]
pub struct MachineGroup {
    /// In a topology, a deployment goes by the name that it has there, and the control plane by its cluster's.
    pub name: ObjectName,
    pub members: Members,
    pub recipe: Recipe,
    pub past: Past,
}

/// Which Machines are a group's.
#[derive(Clone, Debug)]
pub enum Members {
    ControlPlane,
    Deployment,
    TopologyDeployment,
}

/// What a management cluster has of a group.
#[derive(Clone, Debug)]
pub enum Past {
    /// There is none to ask, so only the instances tell.
    Unknown,
    Absent,
    Stored {
        recipe: Box<Recipe>,
        machines: u64,
        /// Those of them that an earlier edit has yet to replace.
        outdated: u64,
    },
}

impl MachineGroup {
    /// Those that launch in AWS. `owner` is the cluster's Cluster.
    pub fn all_of(
        namespace: &str,
        cluster: &str,
        owner: Option<&Value>,
        catalog: &Catalog,
    ) -> Vec<Self> {
        let control_plane = owner
            .and_then(|owner| catalog.get(&ObjectName::referred_to(owner, "spec.controlPlaneRef")));
        let of_control_plane = control_plane.map(|object| (object, Members::ControlPlane));
        let deployments = catalog.in_cluster(DEPLOYMENT, namespace, cluster);
        let objects = of_control_plane
            .into_iter()
            .chain(deployments.map(|object| (object, Members::Deployment)));

        let mut groups = Vec::new();
        for (object, members) in objects {
            let mut recipe = match members {
                Members::ControlPlane => Recipe::of_control_plane(object),
                Members::Deployment | Members::TopologyDeployment => Recipe::of_deployment(object),
            };
            if let Some(name) = &recipe.template_name
                && name.kind == ObjectKind::MachineTemplate.name()
            {
                recipe.template = catalog.get(name).cloned();
                groups.push(Self {
                    name: ObjectName::of(object),
                    members,
                    recipe,
                    past: Past::Unknown,
                });
            }
        }
        groups
    }

    /// Gives each of `groups` its past from `stored`, and adds those that are to go.
    pub fn compare(
        groups: &mut Vec<Self>,
        mut stored: Vec<Self>,
        cluster: &str,
        catalog: &Catalog,
    ) {
        let past = |old: &Self| {
            let machines = old.machines(cluster, catalog);
            let outdated = machines
                .iter()
                .filter(|machine| old.recipe.outdates(machine, catalog));
            Past::Stored {
                recipe: Box::new(old.recipe.clone()),
                machines: machines.len() as u64,
                outdated: outdated.count() as u64,
            }
        };
        for group in groups.iter_mut() {
            let old = stored.extract_if(.., |old| old.name == group.name).next();
            group.past = old.as_ref().map_or(Past::Absent, past);
        }
        for mut dropped in stored {
            dropped.past = past(&dropped);
            dropped.recipe.replicas = Some(0);
            groups.push(dropped);
        }
    }

    fn machines<'a>(&'a self, cluster: &'a str, catalog: &'a Catalog) -> Vec<&'a Value> {
        let is_a_member = |machine: &&Value| {
            let is_labelled = |key| metadata::label(machine, key) == Some(&self.name.name);
            match self.members {
                Members::ControlPlane => metadata::label(machine, keys::CONTROL_PLANE).is_some(),
                Members::Deployment => is_labelled(keys::DEPLOYMENT_NAME),
                Members::TopologyDeployment => is_labelled(keys::TOPOLOGY_DEPLOYMENT),
            }
        };
        let machines = catalog.in_cluster("Machine", &self.name.namespace, cluster);
        machines
            .filter(|machine| !metadata::is_deleting(machine))
            .filter(is_a_member)
            .collect()
    }

    /// Goes by Cluster API's default names, in which each object adds a random part to its owner's.
    pub fn has_machine(&self, cluster: &str, machine: &str, is_control_plane: bool) -> bool {
        let (start, random_parts) = match self.members {
            Members::ControlPlane => return is_control_plane,
            Members::Deployment => (format!("{}-", self.name.name), 2),
            Members::TopologyDeployment => (format!("{cluster}-{}-", self.name.name), 3),
        };
        // A name that would be too long is cut short of its last random part.
        let is_cut_to_fit = match machine.split_at_checked(LONGEST_NAME - RANDOM_PART) {
            Some((kept, _)) if machine.len() == LONGEST_NAME => {
                start.starts_with(kept) || kept.starts_with(&start)
            }
            Some(_) | None => false,
        };
        let rest = machine.strip_prefix(&start);
        !is_control_plane
            && (is_cut_to_fit || rest.is_some_and(|rest| rest.split('-').count() == random_parts))
    }

    /// Fails with what keeps it from being looked at. `cluster` is the name in its machines' owner tag.
    pub fn blueprint(
        &self,
        cluster: &str,
        placement: &Placement,
        gates: &Gates,
    ) -> Result<Blueprint, String> {
        let mut template = self.recipe.template.clone().ok_or_else(|| {
            let name = self
                .recipe
                .template_name
                .as_ref()
                .map_or("", |name| &name.name);
            format!("its AWSMachineTemplate {name} is missing, or uses a variable that is not set")
        })?;
        let mut findings =
            admission::check(ObjectKind::MachineTemplate, &mut template, None, gates);
        let machine = MachineView {
            version: self.recipe.version.clone(),
            ..MachineView::default()
        };
        let around = Surroundings {
            cluster_name: cluster,
            machine: Some(&machine),
            ..Surroundings::of(placement)
        };
        if findings.errors.is_empty() {
            findings = Findings::default();
            let intent = machine::read_at(&template, SPEC, around, gates, &mut findings);
            if let Some(intent) = intent
                && findings.errors.is_empty()
            {
                return Ok(Blueprint {
                    cluster: cluster.into(),
                    namespace: self.name.namespace.clone(),
                    image: intent.image,
                    options: intent.options,
                    version: machine.version,
                    names_key: json::get(&template, "spec.template.spec.sshKeyName").is_string(),
                });
            }
        }
        Err(format!(
            "its AWSMachineTemplate is not valid: {}",
            findings.summary()
        ))
    }
}
