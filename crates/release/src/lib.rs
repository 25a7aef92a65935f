//! The files of a clusterctl repository: `config/components.yaml`, and all that follows from the table of kinds.
//! Tests install the same objects that a release holds.

mod rbac;
mod webhooks;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use slackwater_api::{ObjectKind, crd, json, metadata};
pub use webhooks::configurations as webhooks;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
const COMPONENTS: &str = include_str!("../../../config/components.yaml");
const MANAGER_ROLE: &str = "capa-manager-role";

/// All that runs the controller, apart from the CRDs and the webhooks' configurations.
pub fn components() -> Result<Vec<Value>> {
    let mut objects: Vec<Value> = serde_saphyr::from_multiple(COMPONENTS)?;
    let role = objects
        .iter_mut()
        .find(|object| metadata::name(object) == MANAGER_ROLE);
    let rules = role.and_then(|role| role.get_mut("rules")?.as_array_mut());
    rules
        .context("the components lack the manager's role")?
        .splice(..0, rbac::rules());
    Ok(objects)
}

/// Writes `<base>/infrastructure-aws/v<version>/`, and returns the path of its components.
/// `templates` is the folder of cluster templates.
pub fn write_repository(base: &Path, templates: &Path, image: &str) -> Result<PathBuf> {
    let folder = base.join(format!("infrastructure-aws/v{VERSION}"));
    fs::create_dir_all(&folder)?;
    fs::write(
        folder.join("metadata.yaml"),
        serde_saphyr::to_string(&release_series()?)?,
    )?;
    for template in fs::read_dir(templates)? {
        let template = template?;
        fs::copy(template.path(), folder.join(template.file_name()))?;
    }

    let mut objects = components()?;
    objects.extend(ObjectKind::ALL.map(crd::of));
    objects.extend(webhooks());
    for object in &mut objects {
        let labels = json::slot(object, "metadata.labels");
        *json::member(labels, "cluster.x-k8s.io/provider") = "infrastructure-aws".into();
        if let Some(container_image) = object.pointer_mut("/spec/template/spec/containers/0/image")
        {
            *container_image = image.into();
        }
    }
    let path = folder.join("infrastructure-components.yaml");
    fs::write(&path, serde_saphyr::to_string_multiple(&objects)?)?;
    Ok(path)
}

fn release_series() -> Result<Value> {
    let major: u32 = env!("CARGO_PKG_VERSION_MAJOR").parse()?;
    let minor: u32 = env!("CARGO_PKG_VERSION_MINOR").parse()?;
    Ok(json!({
        "apiVersion": "clusterctl.cluster.x-k8s.io/v1alpha3",
        "kind": "Metadata",
        "releaseSeries": [{"major": major, "minor": minor, "contract": "v1beta1"}],
    }))
}
