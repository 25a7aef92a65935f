//! A team at work: plans for its pull requests, approvals, and a look at its fleet.

mod applying;
pub mod classes;
mod differences;
mod files;
pub mod fleet;
mod operations;
mod pull_requests;

use serde_json::{Value, json};
use slackwater_rig::objects::{GROUP, core, ours};
use slackwater_rig::{Account, items};

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

/// The MachineDeployment `md` of cluster `c`, and its template.
fn deployment(template: &str, version: &str, replicas: u32, spec: Value) -> [Value; 2] {
    let labels = json!({"md": "md"});
    let machine = json!({
        "clusterName": "c",
        "version": version,
        "bootstrap": {"dataSecretName": "bootstrap"},
        "infrastructureRef": {"apiGroup": GROUP, "kind": "AWSMachineTemplate", "name": template},
    });
    let deployment = json!({
        "clusterName": "c",
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": machine},
    });
    [
        ours(
            "AWSMachineTemplate",
            template,
            json!({"template": {"spec": spec}}),
        ),
        core("MachineDeployment", "md", deployment),
    ]
}

fn group_id(account: &Account, name: &str) -> Value {
    let inventory = account.inventory();
    let mut groups = items(&inventory["SecurityGroups"]).iter();
    groups.find(|group| group["GroupName"] == name).unwrap()["GroupId"].clone()
}

/// By hand.
pub fn admit(account: &Account, group: &str, port: u16, range: &str) {
    let rule = json!({"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "IpRanges": [{"CidrIp": range}]});
    let request = json!({"GroupId": group_id(account, group), "IpPermissions": [rule]});
    account.aws("ec2:AuthorizeSecurityGroupIngress", request);
}
