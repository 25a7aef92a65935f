//! The commands that join an Amazon Linux 2 node, around the script that EKS's image brings.

use crate::control_plane::kubeconfig::Server;
use crate::text::{IpFamily, given};
use crate::types::EksConfigSpec;
use crate::{Findings, Path};

const SCRIPT: &str = "/etc/eks/bootstrap.sh";

pub(super) fn check(spec: &EksConfigSpec, path: &Path, findings: &mut Findings) {
    findings.optional_cidr(
        &path.at("serviceIPV6Cidr"),
        &spec.service_ipv6_cidr,
        IpFamily::V6,
    );
    for (flag, value) in &spec.kubelet_extra_args {
        if flag.contains(char::is_whitespace) || value.contains(char::is_whitespace) {
            findings.warn(
                &path.at("kubeletExtraArgs").key(flag),
                "the script hands the flags on as one line, which the kubelet's unit splits at each space",
            );
        }
    }
}

pub(super) fn commands(spec: &EksConfigSpec, server: &Server) -> Vec<String> {
    let kubelet_flags = spec
        .kubelet_extra_args
        .iter()
        .map(|(flag, value)| format!("--{flag}={value}"));
    let of_eks = server.service_range.filter(|range| range.is_ipv6());
    let ipv6_range = given(&spec.service_ipv6_cidr).or(of_eks.map(|range| range.to_string()));
    let pause = spec.pause_container.as_ref();
    let flags = [
        (
            "--kubelet-extra-args",
            given(&Vec::from_iter(kubelet_flags).join(" ")),
        ),
        ("--container-runtime", given(&spec.container_runtime)),
        ("--ip-family", ipv6_range.as_ref().map(|_| "ipv6".into())),
        ("--service-ipv6-cidr", ipv6_range),
        (
            "--use-max-pods",
            spec.use_max_pods.map(|uses| uses.to_string()),
        ),
        (
            "--aws-api-retry-attempts",
            spec.api_retry_attempts.map(|count| count.to_string()),
        ),
        (
            "--pause-container-account",
            pause.map(|pause| pause.account_number.clone()),
        ),
        (
            "--pause-container-version",
            pause.map(|pause| pause.version.clone()),
        ),
        ("--dns-cluster-ip", given(&spec.dns_cluster_ip)),
        ("--docker-config-json", given(&spec.docker_config_json)),
    ];
    let mut join = given(&spec.bootstrap_command_override).unwrap_or_else(|| SCRIPT.into());
    join += &format!(" {}", quoted(&server.name));
    for (flag, value) in flags {
        if let Some(value) = value {
            join += &format!(" {flag} {}", quoted(&value));
        }
    }
    [
        spec.pre_bootstrap_commands.clone(),
        vec![join],
        spec.post_bootstrap_commands.clone(),
    ]
    .concat()
}

/// One word to a shell, whatever it holds.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
