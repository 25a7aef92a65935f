//! A ClusterClass, in either of Cluster API's versions.

use serde_json::Value;

use crate::catalog::ObjectName;
use crate::{json, metadata};

pub const CLUSTER_CLASS: &str = "ClusterClass";

/// Absent for a Cluster that has no topology.
pub fn class_of(cluster: &Value) -> Option<ObjectName> {
    let topology = cluster.get("spec")?.get("topology")?;
    let name = either(topology, ["classRef.name", "class"]).as_str()?;
    let namespace = either(topology, ["classRef.namespace", "classNamespace"]).as_str();
    Some(ObjectName::new(
        CLUSTER_CLASS,
        namespace.unwrap_or(metadata::namespace(cluster)),
        name,
    ))
}

/// A field as v1beta2 has it, or else as v1beta1 does.
pub(super) fn either<'a>(value: &'a Value, [newer, older]: [&str; 2]) -> &'a Value {
    match json::get(value, newer) {
        Value::Null => json::get(value, older),
        found => found,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TemplateRef {
    /// Patches select a template by this, and their paths are those of this version.
    pub api_version: String,
    pub name: ObjectName,
}

#[derive(Clone, Copy)]
pub struct Class<'a>(pub &'a Value);

/// The two lists of workers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Workers {
    Deployments,
    Pools,
}

impl Workers {
    /// In a class's spec, and in a Cluster's topology.
    pub fn field(self) -> &'static str {
        match self {
            Self::Deployments => "workers.machineDeployments",
            Self::Pools => "workers.machinePools",
        }
    }
}

impl<'a> Class<'a> {
    /// All that it refers to.
    pub fn templates(self) -> Vec<TemplateRef> {
        let mut all = vec![
            self.infrastructure(),
            self.control_plane(),
            self.control_plane_machines(),
        ];
        for worker in [Workers::Deployments, Workers::Pools]
            .iter()
            .flat_map(|workers| self.list(workers.field()))
        {
            all.extend([self.machines_of(worker), self.bootstrap_of(worker)]);
        }
        all.into_iter().flatten().collect()
    }

    pub(super) fn list(self, field: &str) -> &'a [Value] {
        json::items(json::get(self.0, "spec"), field)
    }

    pub(super) fn infrastructure(self) -> Option<TemplateRef> {
        self.reference(json::get(self.0, "spec.infrastructure"))
    }

    pub(super) fn control_plane(self) -> Option<TemplateRef> {
        self.reference(json::get(self.0, "spec.controlPlane"))
    }

    pub(super) fn control_plane_machines(self) -> Option<TemplateRef> {
        self.reference(json::get(self.0, "spec.controlPlane.machineInfrastructure"))
    }

    pub(super) fn machines_of(self, worker: &Value) -> Option<TemplateRef> {
        self.reference(either(
            worker,
            ["infrastructure", "template.infrastructure"],
        ))
    }

    pub(super) fn bootstrap_of(self, worker: &Value) -> Option<TemplateRef> {
        self.reference(either(worker, ["bootstrap", "template.bootstrap"]))
    }

    fn reference(self, holder: &Value) -> Option<TemplateRef> {
        let reference = either(holder, ["templateRef", "ref"]);
        let kind = reference.get("kind")?.as_str()?;
        Some(TemplateRef {
            api_version: json::text(reference, "apiVersion").into(),
            name: ObjectName::new(
                kind,
                metadata::namespace(self.0),
                json::text(reference, "name"),
            ),
        })
    }
}
