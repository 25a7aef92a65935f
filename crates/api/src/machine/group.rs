//! Machines that Cluster API makes from an AWSMachineTemplate, for a MachineDeployment or a control plane.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use slackwater_plan::machine::Blueprint;

use super::Surroundings;
use crate::catalog::{Catalog, ObjectName};
use crate::text::given;
use crate::view::{MachineView, Placement};
use crate::{Findings, Gates, ObjectKind, admission, json, keys, metadata};

pub const DEPLOYMENT: &str = "MachineDeployment";
pub const KUBEADM_CONTROL_PLANE: &str = "KubeadmControlPlane";
const SPEC: &str = "spec.template.spec";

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

/// What its machines are made from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipe {
    /// Absent, an autoscaler may decide.
    pub replicas: Option<u64>,
    pub version: Option<String>,
    /// Absent in a topology, where Cluster API makes a new template only if the content differs.
    pub template_name: Option<ObjectName>,
    /// The AWSMachineTemplate, if it is at hand.
    pub template: Option<Value>,
    /// The other fields whose change replaces the machines, or why each cannot be worked out.
    pub others: BTreeMap<&'static str, Result<Value, String>>,
    /// A machine is replaced only when someone deletes it.
    pub waits_for_deletion: bool,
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
        let past = |old: &Self| Past::Stored {
            machines: old.count_machines(cluster, catalog),
            recipe: Box::new(old.recipe.clone()),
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

    fn count_machines(&self, cluster: &str, catalog: &Catalog) -> u64 {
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
            .count() as u64
    }

    /// Goes by Cluster API's default names, in which each object adds a random part to its owner's.
    pub fn has_machine(&self, cluster: &str, machine: &str, is_control_plane: bool) -> bool {
        let (start, random_parts) = match self.members {
            Members::ControlPlane => return is_control_plane,
            Members::Deployment => (format!("{}-", self.name.name), 2),
            Members::TopologyDeployment => (format!("{cluster}-{}-", self.name.name), 3),
        };
        let rest = machine.strip_prefix(&start);
        !is_control_plane && rest.is_some_and(|rest| rest.split('-').count() == random_parts)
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
            let intent = super::read_at(&template, SPEC, around, gates, &mut findings);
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

impl Recipe {
    fn of_deployment(object: &Value) -> Self {
        let text = |field| Ok(json::text(json::get(object, SPEC), field).into());
        let strategies = ["spec.rollout.strategy.type", "spec.strategy.type"];
        Self {
            template_name: Some(ObjectName::referred_to(
                object,
                "spec.template.spec.infrastructureRef",
            )),
            version: given(json::text(object, "spec.template.spec.version")),
            waits_for_deletion: strategies
                .iter()
                .any(|field| json::text(object, field) == "OnDelete"),
            others: [
                ("bootstrap.configRef", text("bootstrap.configRef.name")),
                ("failureDomain", text("failureDomain")),
                rollout_request(object),
            ]
            .into(),
            replicas: json::get(object, "spec.replicas").as_u64(),
            template: None,
        }
    }

    fn of_control_plane(object: &Value) -> Self {
        let field = match json::get(object, "spec.machineTemplate.infrastructureRef") {
            Value::Null => "spec.machineTemplate.spec.infrastructureRef",
            _v1beta1 => "spec.machineTemplate.infrastructureRef",
        };
        let mut config = json::get(object, "spec.kubeadmConfigSpec").clone();
        json::drop_empty(&mut config);
        Self {
            template_name: Some(ObjectName::referred_to(object, field)),
            version: given(json::text(object, "spec.version")),
            others: [("kubeadmConfigSpec", Ok(config)), rollout_request(object)].into(),
            replicas: json::get(object, "spec.replicas").as_u64(),
            ..Self::default()
        }
    }

    /// The fields for which Cluster API replaces the machines of `old`.
    pub fn causes_since(&self, old: &Self) -> Vec<String> {
        let mut causes = Vec::new();
        if self.version != old.version {
            causes.push("version".into());
        }
        let fields = match self.template.as_ref().zip(old.template.as_ref()) {
            Some((new, old)) => differing_fields(new, old),
            None => Vec::new(),
        };
        if fields.is_empty() && self.template_name != old.template_name {
            causes.push("infrastructureRef".into());
        }
        causes.extend(fields);
        for (field, value) in &self.others {
            if let (Ok(new), Some(Ok(old))) = (value, old.others.get(field))
                && new != old
            {
                causes.push((*field).into());
            }
        }
        causes
    }

    /// Why each field that could not be compared with `old` could not.
    pub fn doubts_since(&self, old: &Self) -> BTreeSet<String> {
        let all = self.others.iter().chain(&old.others);
        let unknown = all.filter_map(|(field, value)| Some((field, value.as_ref().err()?)));
        unknown
            .map(|(field, why)| {
                format!("whether {field} changes cannot be worked out, since {why}")
            })
            .collect()
    }
}

/// The second field is v1beta1's.
fn rollout_request(object: &Value) -> (&'static str, Result<Value, String>) {
    let times = ["spec.rollout.after", "spec.rolloutAfter"].map(|field| json::text(object, field));
    ("rollout.after", Ok(times.concat().into()))
}

fn differing_fields(new: &Value, old: &Value) -> Vec<String> {
    let [new, old] = [new, old].map(|template| {
        let mut template = template.clone();
        crate::defaults::apply(ObjectKind::MachineTemplate, &mut template);
        json::get(&template, SPEC)
            .as_object()
            .cloned()
            .unwrap_or_default()
    });
    let fields: BTreeSet<_> = new.keys().chain(old.keys()).collect();
    fields
        .into_iter()
        .filter(|field| new.get(*field) != old.get(*field))
        .cloned()
        .collect()
}
