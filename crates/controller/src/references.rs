//! The objects that are fetched when a pass needs them, and not watched.

use anyhow::{Context, Result};
use slackwater_api::kind::{CONTROL_PLANE_GROUP, CORE_GROUP};
use slackwater_api::view::TemplateUser;
use slackwater_lifecycle::store::Key;

use crate::kubernetes::{self, Kubernetes};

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
