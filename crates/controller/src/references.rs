//! The objects that are fetched when a pass needs them, and not watched.

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use slackwater_api::kind::{CONTROL_PLANE_GROUP, CORE_GROUP};
use slackwater_api::machine::BootstrapData;
use slackwater_api::view::TemplateUser;
use slackwater_lifecycle::store::Key;
use slackwater_plan::model::Confidential;

use crate::kubernetes::{self, Kubernetes, bounded};

/// Yields nothing while the Secret does not exist.
pub async fn bootstrap_data(
    kubernetes: &Kubernetes,
    namespace: &str,
    name: &str,
) -> Result<Option<BootstrapData>> {
    let secrets = Api::<Secret>::namespaced(kubernetes.client.clone(), namespace);
    let _turn = kubernetes.turn().await;
    let Some(secret) = bounded(secrets.get_opt(name)).await? else {
        return Ok(None);
    };
    let data = secret.data.unwrap_or_default();
    let value = data
        .get("value")
        .with_context(|| format!("the bootstrap Secret {name} has no key value"))?;
    Ok(Some(BootstrapData {
        value: Confidential::new(value.0.as_slice()),
        is_ignition: data
            .get("format")
            .is_some_and(|format| format.0 == b"ignition"),
    }))
}

/// The Kubernetes version of what uses a machine template, which the search for its image needs.
pub async fn version_using(kubernetes: &Kubernetes, template: &Key) -> Result<Option<String>> {
    let kinds: [(_, _, fn(&_) -> _); 2] = [
        (
            CORE_GROUP,
            "machinedeployments",
            TemplateUser::of_machine_deployment,
        ),
        (
            CONTROL_PLANE_GROUP,
            "kubeadmcontrolplanes",
            TemplateUser::of_control_plane,
        ),
    ];
    for (group, plural, view) in kinds {
        let api = kubernetes.any(group, &kubernetes.core_version, plural, &template.namespace);
        let _turn = kubernetes.turn().await;
        for object in kubernetes::list(api).await? {
            let user = view(&object).with_context(|| format!("cannot read one of the {plural}"))?;
            if user.template == template.name {
                return Ok(user.version);
            }
        }
    }
    Ok(None)
}
