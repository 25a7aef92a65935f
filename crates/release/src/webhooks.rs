//! The webhooks' configurations, with CAPA's names and paths.

use serde_json::{Value, json};
use slackwater_api::{ObjectKind, VERSION};

pub fn configurations() -> Vec<Value> {
    let defaulted = ObjectKind::ALL
        .into_iter()
        .filter(|kind| kind.definition().defaulted);
    vec![
        configuration(
            "Mutating",
            defaulted.map(|kind| webhook("mutate", kind)).collect(),
        ),
        configuration(
            "Validating",
            ObjectKind::ALL.map(|kind| webhook("validate", kind)).into(),
        ),
    ]
}

fn configuration(stage: &str, webhooks: Vec<Value>) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": format!("{stage}WebhookConfiguration"),
        "metadata": {
            "name": format!("capa-{}-webhook-configuration", stage.to_lowercase()),
            "annotations": {"cert-manager.io/inject-ca-from": "capa-system/capa-serving-cert"},
        },
        "webhooks": webhooks,
    })
}

fn webhook(verb: &str, kind: ObjectKind) -> Value {
    let group = kind.definition().group;
    let name = kind.name().to_lowercase();
    let path = format!("/{verb}-{}-{VERSION}-{name}", group.replace('.', "-"));
    json!({
        "name": format!("{verb}.{name}.{group}"),
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": {"name": "capa-webhook-service", "namespace": "capa-system", "path": path}},
        "rules": [{
            "apiGroups": [group],
            "apiVersions": [VERSION],
            "operations": ["CREATE", "UPDATE"],
            "resources": [kind.plural()],
        }],
        "failurePolicy": "Fail",
        "sideEffects": "None",
    })
}
