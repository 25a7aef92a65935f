//! An AWSMachineTemplate's status.

use serde_json::{Value, json};
use slackwater_plan::machine::Capacity;
use slackwater_plan::model::{InstanceType, Inventory};

use crate::json;
use crate::types::MachineSpec;
use crate::view::Placement;

pub fn has_capacity(template: &Value) -> bool {
    !json::get(template, "status.nodeInfo").is_null()
}

/// `version` is the Kubernetes version of whatever uses the template.
pub fn capacity_goal(
    template: &Value,
    placement: &Placement,
    version: Option<&str>,
) -> serde_json::Result<Capacity> {
    let spec: MachineSpec = json::parse(json::get(template, "spec.template.spec"))?;
    Ok(Capacity {
        image: super::image(&spec.options, placement, version),
        instance_type: spec.instance_type,
    })
}

pub fn write_capacity(
    template: &mut Value,
    goal: &Capacity,
    offer: &InstanceType,
    seen: &Inventory,
) {
    let mut capacity =
        json!({"cpu": offer.cpus.to_string(), "memory": format!("{}Mi", offer.memory_mib)});
    if offer.nvidia_gpus > 0 {
        *json::member(&mut capacity, "nvidia.com/gpu") = offer.nvidia_gpus.to_string().into();
    }
    json::set(template, "status.capacity", capacity);

    let architecture = if goal.architecture(seen) == "arm64" {
        "arm64"
    } else {
        "amd64"
    };
    json::set(
        template,
        "status.nodeInfo",
        json!({"architecture": architecture}),
    );
    if let Some(image) = goal.of_image(seen) {
        let system = if image.windows { "windows" } else { "linux" };
        json::set(template, "status.nodeInfo.operatingSystem", system);
    }
}
