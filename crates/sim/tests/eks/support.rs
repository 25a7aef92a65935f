//! An EKS cluster, and what the account says of it.

use std::time::Duration;

use serde_json::{Value, json};
use slackwater_api::{Gates, ObjectKind, conditions, json, metadata};
use slackwater_plan::model::*;
use slackwater_plan::write::{EksWrite, Write};
use slackwater_sim::{Account, Operator, READ_LAG, specs};
use tokio::time::sleep;

pub const MINUTE: Duration = Duration::from_secs(60);
pub const GROUP: &str = "workers";
pub const NOTHING: [&str; 0] = [];
pub const ADMIN: &str = "arn:aws:iam::123456789012:role/admin";
pub const VIEW: &str = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy";

/// The Cluster `demo`, whose name in EKS is `default_demo`.
pub fn unbuilt(seed: u64, fields: Value) -> Operator {
    let account = Account::new(seed);
    account.prepare_for_eks();
    let mut spec = json!({"region": "us-east-2", "version": "v1.32.0", "network": {"subnets": specs::subnets(2)}});
    json_patch::merge(&mut spec, &fields);
    Operator::of_kind(ObjectKind::ControlPlane, &account, "default", "demo", spec)
}

pub async fn built(fields: Value) -> Operator {
    let mut operator = unbuilt(1, fields);
    rest(&mut operator).await;
    operator
}

/// With two nodes.
pub async fn with_node_group(spec: Value) -> Operator {
    let mut operator = unbuilt(1, json!({}));
    operator.add_node_group(GROUP, 2, spec);
    rest(&mut operator).await;
    operator
}

/// With two nodes from a launch template, whose data comes from a NodeadmConfig.
pub fn add_templated_group(operator: &mut Operator, config: Value) {
    let spec = json!({"amiType": "AL2023_x86_64_STANDARD", "awsLaunchTemplate": {"instanceType": "m6i.large"}});
    operator.add_node_group(GROUP, 2, spec);
    operator.add_config(ObjectKind::NodeadmConfig, GROUP, config);
}

/// All that a cluster can have, with roles that are made for it.
pub fn with_everything(seed: u64) -> Operator {
    let mut operator = unbuilt(
        seed,
        json!({
            "secondaryCidrBlock": "100.64.0.0/16",
            "additionalTags": {"team": "a"},
            "logging": {"apiServer": true, "audit": false, "authenticator": false, "controllerManager": false, "scheduler": false},
            "associateOIDCProvider": true,
            "accessConfig": {"authenticationMode": "api_and_config_map"},
            "accessEntries": [viewer(ADMIN)],
            "iamAuthenticatorConfig": {"mapRoles": [{"rolearn": ADMIN, "username": "admin", "groups": ["admins"]}]},
            "addons": [{"name": "coredns", "version": "v1"}],
            "vpcCni": {"env": [{"name": "ENABLE_PREFIX_DELEGATION", "value": "true"}]},
            "oidcIdentityProviderConfig": {"identityProviderConfigName": "staff", "issuerUrl": "https://id.example", "clientId": "k8s"},
        }),
    );
    let_it_make_roles(&mut operator);
    add_templated_group(&mut operator, json!({}));
    operator.add_node_group("plain", 1, json!({}));
    operator.add_fargate_profile("pods", selecting("default"));
    operator
}

pub fn let_it_make_roles(operator: &mut Operator) {
    operator.gates = Gates::with(&["EKSEnableIAM=true,EKSAllowAddRoles=true".parse().unwrap()]);
}

pub fn viewer(principal: &str) -> Value {
    json!({"principalARN": principal, "accessPolicies": [{"policyARN": VIEW, "accessScope": {"type": "cluster"}}]})
}

pub fn selecting(namespace: &str) -> Value {
    json!({"selectors": [{"namespace": namespace}]})
}

/// Runs the controller until all that it began has ended and shows. Returns the actions of its writes, in their order.
pub async fn rest(operator: &mut Operator) -> Vec<&'static str> {
    let before = operator.account.writes().len();
    operator.settle().await;
    sleep(READ_LAG).await;
    operator.settle().await;
    operator.account.writes()[before..]
        .iter()
        .map(Write::action)
        .collect()
}

pub fn eks_writes(operator: &Operator) -> Vec<EksWrite> {
    let of_eks = |write| match write {
        Write::Eks(write) => Some(write),
        _ => None,
    };
    operator
        .account
        .writes()
        .into_iter()
        .filter_map(of_eks)
        .collect()
}

pub fn cluster(operator: &Operator) -> EksCluster {
    operator
        .account
        .truth()
        .eks_clusters
        .iter()
        .next()
        .unwrap()
        .clone()
}

pub fn node_group(operator: &Operator) -> NodeGroup {
    operator
        .account
        .truth()
        .node_groups
        .iter()
        .next()
        .unwrap()
        .clone()
}

/// Such as "False Reason: message".
pub fn condition(object: &Value, name: &str) -> String {
    let condition = conditions::find(object, name).unwrap_or(&Value::Null);
    let [status, reason, message] =
        ["status", "reason", "message"].map(|field| json::text(condition, field));
    format!("{status} {reason}: {message}")
}

#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}

pub fn warnings(operator: &Operator) -> String {
    format!("{:?}", operator.warnings())
}

pub fn annotate(operator: &Operator, key: &str, value: &str) {
    operator.update(|object| metadata::annotate(object, key, value.into()));
}

/// The value of a Secret, as text.
pub fn secret_text(operator: &Operator, name: &str) -> String {
    String::from_utf8(
        operator
            .secret(name)
            .unwrap()
            .value()
            .unwrap()
            .expose()
            .into(),
    )
    .unwrap()
}

/// All that is left of a cluster. The stock roles are not its own.
pub fn remains(operator: &Operator) -> Vec<String> {
    let world = operator.account.truth();
    let is_stock = |handle: &Handle| {
        let kinds = [
            Kind::Zone,
            Kind::Image,
            Kind::ImageParameter,
            Kind::IpamPool,
            Kind::Account,
            Kind::Activity,
        ];
        kinds.contains(&handle.kind) || handle.id.to_string().ends_with("sigs.k8s.io")
    };
    let handles = world.resources().map(Resource::handle);
    let has_ended = |handle: &Handle| {
        matches!(
            handle.kind,
            Kind::Instance | Kind::NatGateway | Kind::Endpoint
        ) && world.is_ending(handle)
    };
    handles
        .filter(|handle| !is_stock(handle) && !has_ended(handle))
        .map(|handle| handle.to_string())
        .collect()
}
