//! The rights that reading a management cluster takes.

use serde_json::{Value, json};
use slackwater_api::kind::{BOOTSTRAP_GROUP, CONTROL_PLANE_GROUP, CORE_GROUP, UNSUPPORTED};
use slackwater_api::{AnyKind, CoreKind, ObjectKind};

const NAME: &str = "slackwater-plan";

/// What machine templates and classes are planned with, beside the owners of our objects.
const OF_CLUSTER_API: [(&str, &str); 5] = [
    (CORE_GROUP, "clusterclasses"),
    (CORE_GROUP, "machinedeployments"),
    (CONTROL_PLANE_GROUP, "kubeadmcontrolplanes"),
    (CONTROL_PLANE_GROUP, "kubeadmcontrolplanetemplates"),
    (BOOTSTRAP_GROUP, "kubeadmconfigtemplates"),
];

/// A ClusterRole that reads no Secret, and a Role for those of static identities.
pub fn roles(controller_namespace: &str) -> Vec<Value> {
    let kinds = ObjectKind::ALL
        .map(AnyKind::from)
        .into_iter()
        .chain(CoreKind::ALL.map(AnyKind::from));
    let listed = kinds.map(|kind| (kind.group(), kind.plural()));
    let mut rules: Vec<_> = listed
        .chain(UNSUPPORTED)
        .chain(OF_CLUSTER_API)
        .map(|(group, plural)| rule(group, plural, "list"))
        .collect();
    let crds = AnyKind::CrdOf(ObjectKind::Cluster);
    rules.push(rule(crds.group(), crds.plural(), "get"));
    rules.push(rule("", "namespaces", "get"));
    let api_version = "rbac.authorization.k8s.io/v1";
    vec![
        json!({"apiVersion": api_version, "kind": "ClusterRole", "metadata": {"name": NAME}, "rules": rules}),
        json!({
            "apiVersion": api_version,
            "kind": "Role",
            "metadata": {"name": NAME, "namespace": controller_namespace},
            "rules": [rule("", "secrets", "get")],
        }),
    ]
}

fn rule(group: &str, resource: &str, verb: &str) -> Value {
    json!({"apiGroups": [group], "resources": [resource], "verbs": [verb]})
}
