//! EKS's clusters and their parts, whose replies are spelt unlike those of the other services.

use std::collections::BTreeMap;

use serde_json::Value;

use super::properties;
use crate::{items, text};

const CLUSTER_FIELDS: [&str; 10] = [
    "version",
    "roleArn",
    "resourcesVpcConfig",
    "kubernetesNetworkConfig",
    "logging",
    "accessConfig",
    "encryptionConfig",
    "upgradePolicy",
    "computeConfig",
    "storageConfig",
];

/// Each list of a cluster's parts with the key of their names, and the fields that say what a part is.
const PARTS: [(&str, &str, &[&str]); 6] = [
    (
        "nodegroups",
        "nodegroupName",
        &[
            "version",
            "releaseVersion",
            "amiType",
            "capacityType",
            "instanceTypes",
            "diskSize",
            "scalingConfig",
            "updateConfig",
            "subnets",
            "labels",
            "taints",
            "launchTemplate.name",
        ],
    ),
    (
        "fargateProfiles",
        "fargateProfileName",
        &["selectors", "subnets"],
    ),
    (
        "addons",
        "addonName",
        &["addonVersion", "configurationValues"],
    ),
    (
        "accessEntries",
        "principalArn",
        &["type", "kubernetesGroups", "policies.policyArn"],
    ),
    (
        "identityProviders",
        "identityProviderConfigName",
        &["issuerUrl", "clientId"],
    ),
    (
        "podIdentityAssociations",
        "serviceAccount",
        &["namespace", "roleArn"],
    ),
];

pub fn of(inventory: &Value, labels: &BTreeMap<String, String>) -> Vec<String> {
    let mut facts = Vec::new();
    for cluster in items(&inventory["EksClusters"]) {
        let name = text(&cluster["name"]);
        let label = format!("EksClusters({name})");
        facts.extend(about(&label, cluster, &CLUSTER_FIELDS, labels));
        for (list, key, fields) in PARTS {
            for part in items(&cluster[list]) {
                let label = format!("{label} {list}({})", text(&part[key]));
                facts.extend(about(&label, part, fields, labels));
            }
        }
    }
    facts
}

fn about(
    label: &str,
    row: &Value,
    fields: &[&str],
    labels: &BTreeMap<String, String>,
) -> Vec<String> {
    let tags = row["tags"].as_object().into_iter().flatten();
    tags.map(|(key, value)| format!("tag {key}={}", text(value)))
        .chain(properties(row, fields, labels))
        .map(|property| format!("{label} {property}"))
        .collect()
}
