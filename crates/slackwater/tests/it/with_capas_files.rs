//! Checks against CAPA's own CRDs, templates and IAM policy, from the folder that `cargo xtask test --shared` names.

mod crds;
mod eks;
mod managed;
mod pools;
mod swap;

use std::path::PathBuf;

use serde_json::{Value, json};
use slackwater_rig::facts::assert_same;
use slackwater_rig::{Account, text};

use crate::support::{Case, assert_has};

const VARIABLES: [(&str, &str); 9] = [
    ("CNI_RESOURCES", "{}"),
    ("CLUSTER_NAME", "stock"),
    ("AWS_REGION", "us-east-2"),
    ("AWS_SSH_KEY_NAME", "key"),
    ("KUBERNETES_VERSION", "v1.34.0"),
    ("CONTROL_PLANE_MACHINE_COUNT", "1"),
    ("WORKER_MACHINE_COUNT", "0"),
    ("AWS_CONTROL_PLANE_MACHINE_TYPE", "m6i.large"),
    ("AWS_NODE_MACHINE_TYPE", "m6i.large"),
];

fn shared(path: &str) -> PathBuf {
    let folder = std::env::var_os("SLACKWATER_SHARED")
        .expect("run these with `cargo xtask test --shared FOLDER`");
    PathBuf::from(folder).join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(shared(path)).unwrap()
}

fn capas_actions() -> Vec<String> {
    actions_in("capa-v2.11.1/iam-actions.txt")
}

fn capas_actions_with_pools() -> Vec<String> {
    [
        capas_actions(),
        actions_in("capa-v2.11.1/pools/iam-actions.txt"),
    ]
    .concat()
}

fn capas_actions_with_eks() -> Vec<String> {
    [
        capas_actions_with_pools(),
        actions_in("capa-v2.11.1/eks/iam-actions.txt"),
    ]
    .concat()
}

fn actions_in(path: &str) -> Vec<String> {
    read(path).lines().map(str::to_owned).collect()
}

/// In an account that denies all that CAPA's policy does not grant.
fn case(path: &str) -> Case {
    let mut case = Case::of_text(read(path));
    case.variables = [&VARIABLES[..], &[("AWS_S3_BUCKET_NAME", "stock")]].concat();
    case.account.configure(json!({"allowed": capas_actions()}));
    case
}

/// The writes that the account's policy refused.
fn denied_writes(account: &Account) -> Vec<Value> {
    let is_denial = |code: &str| {
        [
            "AccessDenied",
            "AccessDeniedException",
            "UnauthorizedOperation",
        ]
        .contains(&code)
    };
    let mut calls = account.calls(0);
    calls.retain(|call| call["write"] == true && is_denial(text(&call["error"])));
    calls
}

#[test]
fn the_stock_template_builds_what_the_reference_describes() {
    let built = case("capa-v2.11.1/templates/cluster-template.yaml").lifecycle();
    for (start, expected) in [
        ("Vpcs", 1),
        ("Subnets", 6),
        ("InternetGateways", 1),
        ("Addresses", 3),
        ("NatGateways", 3),
        ("RouteTables(stock", 6),
        ("SecurityGroups(stock", 4),
    ] {
        let is_one = |fact: &&String| fact.starts_with(start) && fact.ends_with(" exists");
        assert_eq!(built.iter().filter(is_one).count(), expected, "{start}");
    }
    assert_has(
        &built,
        &[
            "Vpcs(stock-vpc) tag sigs.k8s.io/cluster-api-provider-aws/cluster/stock=owned",
            "Subnets(stock-subnet-public-us-east-2b) CidrBlock 10.0.16.0/20",
            "Subnets(stock-subnet-private-us-east-2c) CidrBlock 10.0.192.0/18",
            "Subnets(stock-subnet-private-us-east-2a) tag kubernetes.io/cluster/stock=owned",
            "RouteTables(stock-rt-private-us-east-2b) Routes DestinationCidrBlock=0.0.0.0/0 NatGatewayId=NatGateways(stock-nat in Subnets(stock-subnet-public-us-east-2b))",
            "SecurityGroups(stock-node) Description Kubernetes cluster stock: node",
            "SecurityGroups(stock-node) 4 from SecurityGroups(stock-controlplane) \"IP-in-IP (calico)\"",
            "SecurityGroups(stock-controlplane) tcp 2380..2380 from SecurityGroups(stock-controlplane) \"etcd peer\"",
            "SecurityGroups(stock-apiserver-lb) tcp 6443..6443 from an address of ours \"Kubernetes API\"",
            "SecurityGroups(stock-lb) tcp 6443..6443 from 10.0.0.0/16",
            "LoadBalancers(default-stock-apiserver) SecurityGroups SecurityGroups(stock-apiserver-lb)",
            "TargetGroups(default-stock-apiserver:6443) HealthCheckPath /readyz",
            "TargetGroups(default-stock-apiserver:6443) Attributes Key=preserve_client_ip.enabled Value=false",
        ],
    );
}

#[test]
fn the_other_stock_templates_converge_hold_still_and_delete_cleanly() {
    for flavour in ["ipv6", "dualstack-ipv4-primary", "dualstack-ipv6-primary"] {
        let template = format!("capa-v2.11.1/templates/cluster-template-{flavour}.yaml");
        let built = case(&template).lifecycle();
        assert_has(&built, &["EgressOnlyInternetGateways(stock-eigw) exists"]);
    }
    // Under this policy a bucket cannot be read, so only the record on the object tells that it is configured.
    let flatcar = case("capa-v2.11.1/templates/cluster-template-flatcar.yaml");
    let before = flatcar.account.facts();
    flatcar.rewrite(flatcar.ok("apply --yes -o yaml"));
    assert_has(&flatcar.account.facts(), &["Buckets(stock) Policy"]);
    assert_eq!(flatcar.writes("apply --yes"), [""; 0]);
    flatcar.ok("destroy --yes");
    assert_same(&flatcar.account.facts(), &before);
}

#[test]
fn the_installers_cluster_is_built_and_dropping_its_ssh_rule_is_one_write() {
    let case = case("cases/installer.yaml");
    let built = case.lifecycle();
    assert_has(
        &built,
        &[
            "SecurityGroups(ocp-7xk2p-apiserver-lb) tcp 6443..6443 from 0.0.0.0/0 \"Public API\"",
            "SecurityGroups(ocp-7xk2p-apiserver-lb) tcp 22623..22623 from SecurityGroups(ocp-7xk2p-node)",
            "SecurityGroups(ocp-7xk2p-node) 50 from SecurityGroups(ocp-7xk2p-node) \"ESP\"",
            "LoadBalancers(ocp-7xk2p-ext) AvailabilityZones.SubnetId Subnets(ocp-7xk2p-subnet-public-us-east-2a)",
            "LoadBalancers(ocp-7xk2p-int) AvailabilityZones.SubnetId Subnets(ocp-7xk2p-subnet-private-us-east-2a)",
            "TargetGroups(ocp-7xk2p-int:22623) HealthCheckPath /healthz",
        ],
    );
    let groups_for_the_cloud_provider = built
        .iter()
        .filter(|fact| fact.starts_with("SecurityGroups"))
        .filter(|fact| fact.contains("tag kubernetes.io/cluster"));
    assert_eq!(groups_for_the_cloud_provider.count(), 1);

    case.ok("apply --yes");
    let manifest = read("cases/installer.yaml");
    let without_ssh: Vec<_> = manifest
        .lines()
        .filter(|line| !line.contains("Bootstrap SSH Access"))
        .collect();
    case.rewrite(without_ssh.join("\n"));
    assert_eq!(
        case.writes("apply --yes"),
        ["ec2:RevokeSecurityGroupIngress"]
    );
}

#[test]
fn the_required_policy_asks_for_nothing_beyond_capas() {
    let [required, optional] = crate::cli::policies();
    let capas = capas_actions_with_pools();
    for action in required {
        assert!(capas.contains(&action), "CAPA does without {action}");
    }
    for action in optional {
        assert!(!capas.contains(&action), "CAPA has {action} too");
    }
}
