//! An AWSMachineTemplate's status.

use serde_json::{Value, json};
use slackwater_plan::machine::Capacity;
use slackwater_plan::model::Inventory;

use crate::json;
use crate::types::{ClusterSpec, MachineSpec};

/// `version` is the Kubernetes version of whatever uses the template, if known.
pub fn capacity_goal(
    template: &Value,
    aws_cluster: &Value,
    version: &str,
) -> serde_json::Result<Capacity> {
    let spec: MachineSpec = json::parse(json::get(template, "spec.template.spec"))?;
    let cluster: ClusterSpec = json::parse(json::get(aws_cluster, "spec"))?;
    Ok(Capacity {
        image: super::image(&spec.options, &cluster, version),
        instance_type: spec.instance_type,
    })
}

/// Says whether AWS knows the instance type.
pub fn write_capacity(template: &mut Value, goal: &Capacity, seen: &Inventory) -> bool {
    let Some(kind) = goal.of_type(seen) else {
        return false;
    };
    let gpus = (kind.nvidia_gpus > 0).then(|| kind.nvidia_gpus.to_string());
    let mut status = json!({
        "capacity": {"cpu": kind.cpus.to_string(), "memory": format!("{}Mi", kind.memory_mib), "nvidia.com/gpu": gpus},
        "nodeInfo": {
            "architecture": if goal.architecture(seen) == "arm64" { "arm64" } else { "amd64" },
            "operatingSystem": goal.of_image(seen).map(|image| if image.windows { "windows" } else { "linux" }),
        },
    });
    json::drop_nulls(&mut status);
    for field in ["capacity", "nodeInfo"] {
        json::set(
            json::slot(template, "status"),
            field,
            json::get(&status, field).clone(),
        );
    }
    true
}
