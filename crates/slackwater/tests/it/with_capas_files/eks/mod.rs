//! CAPA's templates for EKS, within CAPA's IAM policy.

mod command_line;
mod managed;

use serde_json::{Value, json};
use slackwater_rig::Account;

use super::capas_actions_with_eks;

/// The templates name no image, and the last version with images of Amazon Linux 2 is 1.32.
const VARIABLES: [(&str, &str); 3] = [
    ("KUBERNETES_VERSION", "v1.30.0"),
    ("WORKER_MACHINE_COUNT", "2"),
    ("CLUSTER_CLASS_NAME", "class"),
];

fn template(flavour: &str) -> String {
    format!("eks/templates/cluster-template-{flavour}.yaml")
}

/// Gives an account what the templates take for granted, and CAPA's policy. Returns its facts.
fn prepare(account: &Account) -> Vec<String> {
    account.aws("ec2:CreateKeyPair", json!({"KeyName": "key"}));
    account.add_stock_roles();
    account.configure(json!({"allowed": capas_actions_with_eks()}));
    account.facts()
}

fn eks_cluster(account: &Account) -> Value {
    account.inventory()["EksClusters"][0].take()
}
