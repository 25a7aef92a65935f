//! The rights that the controller needs for the kinds that it watches.

use serde_json::{Value, json};
use slackwater_api::kind::{CORE_GROUP, Use};
use slackwater_api::{AnyKind, CoreKind, ObjectKind, json};

/// For every kind, since a gate may be switched on without a new role.
pub fn rules() -> Vec<Value> {
    let mut rules = Vec::new();
    for kind in ObjectKind::ALL {
        let definition = kind.definition();
        if definition.used == Use::Admitted {
            continue;
        }
        let mut verbs = vec!["list", "watch"];
        if definition.finalizer.is_some()
            || definition.used == Use::Retained
            || kind == ObjectKind::ManagedCluster
        {
            verbs.push("patch");
        }
        // They go with their control plane.
        if kind == ObjectKind::FargateProfile {
            verbs.push("delete");
        }
        rules.push(rule(definition.group, definition.plural, &verbs));
        if definition.used == Use::Reconciled {
            rules.push(rule(
                definition.group,
                &format!("{}/status", definition.plural),
                &["patch"],
            ));
        }
    }
    for owner in CoreKind::ALL {
        rules.push(rule(CORE_GROUP, owner.plural(), &["list", "watch"]));
    }
    let crd = AnyKind::CrdOf(ObjectKind::Cluster);
    let mut crds = rule(crd.group(), crd.plural(), &["get", "list", "watch"]);
    json::set(
        &mut crds,
        "resourceNames",
        ObjectKind::ALL.map(ObjectKind::crd_name).to_vec(),
    );
    rules.push(crds);
    rules
}

fn rule(group: &str, resource: &str, verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": [resource], "verbs": verbs})
}
