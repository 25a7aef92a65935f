//! The MIME message from which nodeadm and cloud-init each take their parts, on Amazon Linux 2023.

use serde_json::{Value, json};
use slackwater_plan::names;

use super::{Referenced, cloud_config};
use crate::control_plane::kubeconfig::Server;
use crate::json;
use crate::types::{HostSetup, NodeadmConfigSpec};

pub(super) fn render(
    spec: &NodeadmConfigSpec,
    server: &Server,
    referenced: &Referenced,
) -> Result<String, String> {
    let mut parts = Vec::new();
    if !spec.pre_nodeadm_commands.is_empty() {
        let script = format!(
            "#!/bin/bash\nset -euo pipefail\n{}\n",
            spec.pre_nodeadm_commands.join("\n")
        );
        parts.push(("text/x-shellscript", script));
    }
    parts.push((
        "application/node.eks.aws",
        cloud_config::escaped(&node_config(spec, server)?) + "\n",
    ));
    if spec.host != HostSetup::default() {
        parts.push((
            "text/cloud-config",
            cloud_config::render(&spec.host, Vec::new(), referenced)?,
        ));
    }

    // No text can hold its own digest, so no line of the user's can end a part.
    let boundary = names::digest(json!(parts).to_string());
    let mut message =
        format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"{boundary}\"\n\n");
    for (media_type, body) in parts {
        message +=
            &format!("--{boundary}\nContent-Type: {media_type}; charset=\"utf-8\"\n\n{body}\n");
    }
    Ok(message + &format!("--{boundary}--\n"))
}

fn node_config(spec: &NodeadmConfigSpec, server: &Server) -> Result<Value, String> {
    let range = server
        .service_range
        .ok_or("EKS does not tell the cluster's range of Services")?;
    let mut config = json!({
        "apiVersion": "node.eks.aws/v1alpha1",
        "kind": "NodeConfig",
        "spec": {"cluster": {
            "name": server.name,
            "apiServerEndpoint": server.url,
            "certificateAuthority": server.certificate_authority,
            "cidr": range.to_string(),
        }},
    });
    // What is within these is passed on as it is, empty values too.
    let settings = [
        ("spec.featureGates", json!(spec.feature_gates)),
        ("spec.kubelet.config", json!(spec.kubelet.config)),
        ("spec.kubelet.flags", json!(spec.kubelet.flags)),
        ("spec.containerd.config", json!(spec.containerd.config)),
        (
            "spec.containerd.baseRuntimeSpec",
            json!(spec.containerd.base_runtime_spec),
        ),
    ];
    for (field, value) in settings {
        if ![json!({}), json!([]), json!("")].contains(&value) {
            json::set(&mut config, field, value);
        }
    }
    Ok(config)
}
