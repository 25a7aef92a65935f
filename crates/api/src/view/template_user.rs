//! The objects that make Machines from a template.

use serde::Deserialize;
use serde_json::Value;

use super::Reference;
use crate::json;

/// A MachineDeployment or a KubeadmControlPlane.
#[derive(Clone, Debug, PartialEq)]
pub struct TemplateUser {
    /// The name of its machine template.
    pub template: String,
    pub version: Option<String>,
}

impl TemplateUser {
    pub fn of_machine_deployment(deployment: &Value) -> serde_json::Result<Self> {
        let spec: MachineSpec = json::parse(json::get(deployment, "spec.template.spec"))?;
        Ok(Self {
            template: spec.infrastructure_ref.name,
            version: spec.version,
        })
    }

    pub fn of_control_plane(control_plane: &Value) -> serde_json::Result<Self> {
        let spec: ControlPlaneSpec = json::parse(json::get(control_plane, "spec"))?;
        let reference = match spec.machine_template {
            MachineTemplate {
                infrastructure_ref: Some(v1beta1),
                ..
            } => v1beta1,
            MachineTemplate { spec: v1beta2, .. } => v1beta2.infrastructure_ref,
        };
        Ok(Self {
            template: reference.name,
            version: spec.version,
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MachineSpec {
    version: Option<String>,
    infrastructure_ref: Reference,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ControlPlaneSpec {
    version: Option<String>,
    machine_template: MachineTemplate,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MachineTemplate {
    infrastructure_ref: Option<Reference>,
    spec: MachineSpec,
}
