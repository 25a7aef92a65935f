//! The files of a clusterctl repository. Tests install the same objects that a release holds.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::objects::GROUP;
use crate::{documents, output, repository, text};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn components() -> Vec<Value> {
    documents(&std::fs::read_to_string(repository().join("config/components.yaml")).unwrap())
}

pub fn crds(binary: &Path) -> Vec<Value> {
    documents(&output(Command::new(binary).arg("crds"), ""))
}

pub fn webhooks() -> Vec<Value> {
    let defaulted = ["awscluster", "awsclustertemplate", "awsmachine"];
    let only_checked = [
        "awsmachinetemplate",
        "awsclustercontrolleridentity",
        "awsclusterroleidentity",
        "awsclusterstaticidentity",
    ];
    let configuration = |kind: &str, verb: &str, kinds: &[&str]| {
        let webhook = |name: &&str| {
            let path = format!("/{verb}-infrastructure-cluster-x-k8s-io-v1beta2-{name}");
            let plural = name.replace("identity", "identitie") + "s";
            json!({
                "name": format!("{verb}.{name}.{GROUP}"),
                "admissionReviewVersions": ["v1"],
                "clientConfig": {"service": {"name": "capa-webhook-service", "namespace": "capa-system", "path": path}},
                "rules": [{"apiGroups": [GROUP], "apiVersions": ["v1beta2"], "operations": ["CREATE", "UPDATE"], "resources": [plural]}],
                "failurePolicy": "Fail",
                "sideEffects": "None",
            })
        };
        let name = format!("capa-{}-webhook-configuration", kind.to_lowercase());
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": format!("{kind}WebhookConfiguration"),
            "metadata": {"name": name, "annotations": {"cert-manager.io/inject-ca-from": "capa-system/capa-serving-cert"}},
            "webhooks": kinds.iter().map(webhook).collect::<Value>(),
        })
    };
    vec![
        configuration("Mutating", "mutate", &defaulted),
        configuration(
            "Validating",
            "validate",
            &[&defaulted[..], &only_checked].concat(),
        ),
    ]
}

/// Writes `<base>/infrastructure-aws/v<version>/`, and returns the path of its components.
pub fn write_repository(base: &Path, binary: &Path, image: &str) -> std::path::PathBuf {
    let folder = base.join(format!("infrastructure-aws/v{VERSION}"));
    std::fs::create_dir_all(&folder).unwrap();
    let mut objects = [components(), crds(binary), webhooks()].concat();
    for object in &mut objects {
        object["metadata"]["labels"]["cluster.x-k8s.io/provider"] = "infrastructure-aws".into();
        if text(&object["kind"]) == "Deployment" {
            object["spec"]["template"]["spec"]["containers"][0]["image"] = image.into();
        }
    }
    let series = json!({"major": env!("CARGO_PKG_VERSION_MAJOR").parse::<u32>().unwrap(), "minor": env!("CARGO_PKG_VERSION_MINOR").parse::<u32>().unwrap(), "contract": "v1beta1"});
    let metadata = json!({"apiVersion": "clusterctl.cluster.x-k8s.io/v1alpha3", "kind": "Metadata", "releaseSeries": [series]});
    std::fs::write(
        folder.join("metadata.yaml"),
        serde_saphyr::to_string(&metadata).unwrap(),
    )
    .unwrap();
    for template in std::fs::read_dir(repository().join("templates"))
        .unwrap()
        .map(Result::unwrap)
    {
        std::fs::copy(template.path(), folder.join(template.file_name())).unwrap();
    }
    let path = folder.join("infrastructure-components.yaml");
    std::fs::write(&path, serde_saphyr::to_string_multiple(&objects).unwrap()).unwrap();
    path
}
