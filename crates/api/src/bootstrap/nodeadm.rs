//! The MIME message from which nodeadm and cloud-init each take their parts, on Amazon Linux 2023.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use slackwater_plan::names;

use super::{Referenced, cloud_config};
use crate::control_plane::kubeconfig::Server;
use crate::json;
use crate::types::{HostSetup, NodeadmConfigSpec};

const NODE_CONFIG: &str = "application/node.eks.aws";
/// In base64 they fill the 76 characters that MIME allows.
const BYTES_PER_LINE: usize = 57;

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
        NODE_CONFIG,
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
        message += &format!("--{boundary}\n{}\n", part(media_type, &body));
    }
    Ok(message + &format!("--{boundary}--\n"))
}

/// cloud-init takes a part without a transfer encoding for ASCII, whatever its charset. nodeadm reads its own as it is.
fn part(media_type: &str, body: &str) -> String {
    let header = format!("Content-Type: {media_type}; charset=\"utf-8\"");
    if body.is_ascii() || media_type == NODE_CONFIG {
        return format!("{header}\n\n{body}");
    }
    let lines: Vec<_> = body
        .as_bytes()
        .chunks(BYTES_PER_LINE)
        .map(|bytes| BASE64_STANDARD.encode(bytes))
        .collect();
    format!(
        "{header}\nContent-Transfer-Encoding: base64\n\n{}",
        lines.join("\n")
    )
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
