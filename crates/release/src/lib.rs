//! The files of a clusterctl repository: `config/components.yaml`, and all that follows from the table of kinds.
//! Tests install the same objects that a release holds.

mod rbac;
mod webhooks;

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use slackwater_api::{ObjectKind, crd, json, metadata};
pub use webhooks::configurations as webhooks;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
const COMPONENTS: &str = include_str!("../../../config/components.yaml");
const MANAGER_ROLE: &str = "capa-manager-role";
/// Each major version with its minor ones and their contract. 0.1 is ours, and so is all from 2.12. The rest are CAPA's.
const SERIES: [(u32, RangeInclusive<u32>, &str); 4] = [
    (0, 1..=1, "v1beta1"),
    (1, 0..=5, "v1beta1"),
    (2, 0..=11, "v1beta1"),
    (2, 12..=12, "v1beta2"),
];

/// clusterctl takes only a name that starts with a host.
pub fn default_image() -> String {
    format!("localhost/slackwater:v{VERSION}")
}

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
        serde_saphyr::to_string(&release_series())?,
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

/// clusterctl upgrades only between series that the newest release lists, so none may ever be dropped.
fn release_series() -> Value {
    let mut series = Vec::new();
    for (major, minors, contract) in SERIES {
        for minor in minors {
            series.push(json!({"major": major, "minor": minor, "contract": contract}));
        }
    }
    json!({
        "apiVersion": "clusterctl.cluster.x-k8s.io/v1alpha3",
        "kind": "Metadata",
        "releaseSeries": series,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_series_is_this_releases() {
        let metadata = release_series();
        let last = json::items(&metadata, "releaseSeries").last().unwrap();
        let series = format!("{}.{}.", last["major"], last["minor"]);
        assert!(VERSION.starts_with(&series), "add {VERSION} to SERIES");
    }
}
