//! Reads files that are to be laid over a management cluster's objects, where all that they refer to may be.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use slackwater_api::catalog::{Catalog, ObjectName};
use slackwater_api::machine_group::{DEPLOYMENT, KUBEADM_CONTROL_PLANE};
use slackwater_api::topology::CLUSTER_CLASS;
use slackwater_api::{Gates, Path, json, metadata};
use slackwater_controller::live::Files;

use super::manifest::{Manifest, Role};
use super::{Purpose, Report};

/// Where objects go that name no namespace.
#[derive(Clone, Copy)]
pub struct Namespacing<'a> {
    pub namespace: &'a str,
    /// The user has named it, and then no object may name another, as with kubectl.
    pub is_required: bool,
}

/// The files are of use only if the report has no errors.
pub fn load_for_overlay(
    paths: &[PathBuf],
    namespacing: Namespacing,
    gates: &Gates,
) -> (Files, Report) {
    let mut report = Report::default();
    let mut files = Files::default();
    let mut seen = BTreeSet::new();
    let (manifests, _) =
        super::read(paths, Purpose::Overlay, gates, &mut report).unwrap_or_default();
    for mut manifest in manifests
        .into_iter()
        .filter(|manifest| !manifest.is_set_aside)
    {
        if json::text(&manifest.object, "kind") == "Namespace" {
            let labels =
                json::parse(json::get(&manifest.object, "metadata.labels")).unwrap_or_default();
            add_namespace(&mut files, metadata::name(&manifest.object), labels);
        } else if manifest.role == Role::Secret {
            // Most are for add-ons, and a pull request's job is rarely given their variables.
            if !manifest.lacks_variables() {
                give_namespace(&mut manifest, namespacing.namespace);
                let ObjectName {
                    namespace, name, ..
                } = manifest.name();
                files
                    .credentials
                    .secrets
                    .insert((namespace, name), manifest.secret());
            }
        } else if !bears_on_aws(&manifest) {
            report.skip(manifest.label());
            if Catalog::takes(&manifest.object) && !manifest.lacks_variables() {
                give_namespace(&mut manifest, namespacing.namespace);
                files.bystanders.push(manifest.object);
            }
        } else if manifest.is_filled(&[""], &mut report) {
            give_namespace(&mut manifest, namespacing.namespace);
            check_namespace(&manifest, namespacing, &mut report);
            if !seen.insert(manifest.name()) {
                manifest.complain(
                    &Path::of("metadata.name"),
                    "this object is given twice",
                    &mut report,
                );
            }
            files.objects.push(manifest.object);
        }
    }
    (files, report)
}

fn add_namespace(files: &mut Files, name: &str, mut labels: BTreeMap<String, String>) {
    // The API server gives it to each.
    labels.insert("kubernetes.io/metadata.name".into(), name.into());
    files
        .credentials
        .namespace_labels
        .insert(name.into(), labels);
}

fn bears_on_aws(manifest: &Manifest) -> bool {
    let kind = json::text(&manifest.object, "kind");
    let makes_machines = [CLUSTER_CLASS, DEPLOYMENT, KUBEADM_CONTROL_PLANE].contains(&kind)
        || kind.ends_with("Template");
    manifest.role != Role::Other || Catalog::takes(&manifest.object) && makes_machines
}

/// Unless it names one, or its kind has none.
fn give_namespace(manifest: &mut Manifest, namespace: &str) {
    if !manifest.name().namespace.is_empty()
        && json::text(&manifest.object, "metadata.namespace").is_empty()
    {
        json::set(&mut manifest.object, "metadata.namespace", namespace);
    }
}

fn check_namespace(manifest: &Manifest, namespacing: Namespacing, report: &mut Report) {
    let Namespacing {
        namespace,
        is_required,
    } = namespacing;
    let own = manifest.name().namespace;
    if is_required && !own.is_empty() && own != namespace {
        manifest.complain(
            &Path::of("metadata.namespace"),
            &format!("it is not {namespace}, which -n names"),
            report,
        );
    }
}
