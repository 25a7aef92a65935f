//! Decides which pools take part in a run. Most get their bootstrap data from Cluster API, and none of that is in files.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use slackwater_api::{CoreKind, Gates, ObjectKind, Path, json, metadata, pool};

use slackwater_lifecycle::batch::Concern;

use super::manifest::{Manifest, Role};
use super::{Purpose, Report};

/// A namespace, and a name in it.
type Name = (String, String);

/// Names each pool that does not, and leaves it no role. Nothing else about such a pool is checked.
pub fn set_aside(
    manifests: &mut Vec<Manifest>,
    purpose: Purpose,
    gates: &Gates,
    report: &mut Report,
) {
    let mut secrets = BTreeSet::new();
    let mut secrets_by_pool = BTreeMap::new();
    let mut configs = BTreeSet::new();
    let mut configs_by_pool = BTreeMap::new();
    for Manifest { role, object, .. } in manifests.iter() {
        match role {
            Role::Secret => {
                secrets.insert(named(object, "metadata.name"));
            }
            Role::Owner(CoreKind::MachinePool) => {
                let pool = named(object, "spec.template.spec.infrastructureRef.name");
                configs_by_pool.insert(
                    pool.clone(),
                    named(object, "spec.template.spec.bootstrap.configRef.name"),
                );
                secrets_by_pool.insert(
                    pool,
                    named(object, "spec.template.spec.bootstrap.dataSecretName"),
                );
            }
            Role::Ours(kind) if kind.is_config() => {
                configs.insert(named(object, "metadata.name"));
            }
            Role::Owner(_) | Role::Ours(_) | Role::Other => {}
        }
    }
    manifests.retain_mut(|manifest| {
        if manifest.role != Role::Ours(ObjectKind::Pool) {
            return true;
        }
        let object = &manifest.object;
        let secret = secrets_by_pool.get(&named(object, "metadata.name"));
        let config = configs_by_pool.get(&named(object, "metadata.name"));
        let reason = match (secret, purpose) {
            _ if !ObjectKind::Pool.is_enabled(gates) => Some("the feature gate MachinePool is off"),
            (_, Purpose::Validation) => None,
            (None, _) => Some("no MachinePool in these files refers to it"),
            _ if config.is_some_and(|config| configs.contains(config)) => None,
            (Some((_, name)), Purpose::Removal | Purpose::Looking)
                if !name.is_empty() || pool::is_built(object) =>
            {
                None
            }
            // The output of `apply` leaves Secrets out.
            (Some(secret), _)
                if secrets.contains(secret) || pool::is_built(object) && pool::is_ours(object) =>
            {
                None
            }
            (Some(_), _) => Some(
                "these files hold no Secret that its MachinePool's bootstrap.dataSecretName names",
            ),
        };
        let Some(reason) = reason else {
            return manifest.admit(ObjectKind::Pool, report);
        };
        manifest.set_aside(Concern::Uncompared, reason, report);
        true
    });
}

/// No API server does it for a file, and a MachinePool whose `replicas` is misspelt would shrink to one node.
pub fn check_fields(machine_pool: &Manifest, report: &mut Report) {
    const FIELDS: [&str; 7] = [
        "clusterName",
        "failureDomains",
        "minReadySeconds",
        "providerIDList",
        "replicas",
        "strategy",
        "template",
    ];
    let spec = json::get(&machine_pool.object, "spec").as_object();
    for field in spec.into_iter().flat_map(|spec| spec.keys()) {
        if !FIELDS.contains(&field.as_str()) {
            machine_pool.complain(
                &Path::of("spec").at(field),
                "a MachinePool has no such field",
                report,
            );
        }
    }
}

fn named(object: &Value, field: &str) -> Name {
    (
        metadata::namespace(object).into(),
        json::text(object, field).into(),
    )
}
