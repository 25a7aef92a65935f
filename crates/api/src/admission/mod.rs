//! Whether an object may be stored. `slackwater validate` and the webhooks both decide here.

mod update;
mod update_eks;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::machine::Surroundings;
use crate::pool::PoolSurroundings;
use crate::types::{ControllerIdentitySpec, RoleIdentitySpec};
use crate::view::{ClusterView, Placement};
use crate::{
    Fault, Findings, Gates, ObjectKind, Path, approval, bootstrap, cluster, control_plane,
    defaults, fargate, json, machine, metadata, node_group, pool, schema, strays,
};

const TEMPLATE: &str = "spec.template.spec";

/// What a review is asked to let through.
#[derive(Clone, Copy)]
pub enum Request<'a> {
    Create,
    /// `clusterctl move` creates what another management cluster has stored.
    Move,
    Update {
        old: &'a Value,
    },
    /// ClusterClass tries an update of a template out, to learn whether it must make a new one.
    Trial {
        old: &'a Value,
    },
}

/// Fills in the defaults and finds every fault. What does not fit the schema is taken out of `object`. What the
/// controller puts up with in a cluster or machine that stands is a warning. `owner` is the Cluster of an AWSCluster.
pub fn check(
    kind: ObjectKind,
    object: &mut Value,
    owner: Option<&ClusterView>,
    gates: &Gates,
) -> Findings {
    find_faults(kind, object, owner, gates, |object, findings| match kind {
        ObjectKind::Cluster | ObjectKind::ControlPlane => {
            cluster::excuse_if_built(object, findings)
        }
        ObjectKind::Machine => machine::excuse_if_launched(object, findings),
        _ => {}
    })
}

/// `excuse` gets the faults of meaning, and not those against the schema.
fn find_faults(
    kind: ObjectKind,
    object: &mut Value,
    owner: Option<&ClusterView>,
    gates: &Gates,
    excuse: impl Fn(&Value, &mut Findings),
) -> Findings {
    let mut findings = Findings::default();
    json::drop_nulls(object);
    defaults::apply(kind, object);
    schema::check(kind, object, &mut findings);

    let mut semantic = Findings::default();
    check_meaning(kind, object, owner, gates, &mut semantic);
    excuse(object, &mut semantic);
    // A value that was taken out would be reported a second time, as missing.
    let removed: BTreeSet<&Path> = findings.errors.iter().map(|fault| &fault.path).collect();
    let is_repeated = |fault: &Fault| {
        let first_within = removed.range::<&Path, _>(&fault.path..).next();
        first_within.is_some_and(|path| path.0.starts_with(&fault.path.0))
    };
    semantic.errors.retain(|fault| !is_repeated(fault));
    findings.errors.extend(semantic.errors);
    findings.warnings = semantic.warnings;
    findings
}

/// An API server checks this by itself. The names end up in those of AWS's resources.
pub fn check_name(object: &Value, findings: &mut Findings) {
    for (field, name) in [
        ("metadata.name", metadata::name(object)),
        ("metadata.namespace", metadata::namespace(object)),
    ] {
        let is_valid =
            name.len() <= 253 && schema::matches(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$", name);
        findings.error_if(
            !is_valid,
            &Path::of(field),
            "it must be lower-case letters and digits, with - or . between them",
        );
    }
}

/// Judges a create or an update. A fault that was stored before is no reason to refuse: whatever CAPA or we once took
/// must stay open to edits, moves and deletion.
pub fn review(kind: ObjectKind, new: &Value, request: Request, gates: &Gates) -> Findings {
    // `clusterctl move` replaces all annotations with this one as it clears the source.
    if metadata::is_moved_away(new) && matches!(request, Request::Update { .. }) {
        return Findings::default();
    }
    let strictly = |object: &mut Value| find_faults(kind, object, None, gates, |_, _| {});
    let mut new = new.clone();
    let mut findings = strictly(&mut new);
    let old = match request {
        Request::Update { old } | Request::Trial { old } => Some(old),
        Request::Create | Request::Move => None,
    };
    let spec_at = match kind {
        ObjectKind::Cluster | ObjectKind::ControlPlane => Some("spec"),
        ObjectKind::ClusterTemplate | ObjectKind::ControlPlaneTemplate => Some(TEMPLATE),
        _ => None,
    };
    if let Some(at) = spec_at {
        let read = match kind {
            ObjectKind::Cluster | ObjectKind::ClusterTemplate => cluster::read_at,
            _ => control_plane::read_at,
        };
        let intent_of =
            |object| Some(read(object, at, None, gates, &mut Findings::default())?.intent);
        cluster::warn_of_openings(
            intent_of(&new),
            old.and_then(intent_of),
            &Path::of(at),
            &mut findings,
        );
    }
    if let Some(old) = old {
        let mut old = old.clone();
        let stored_faults = BTreeSet::from_iter(strictly(&mut old).errors);
        findings
            .errors
            .retain(|fault| !stored_faults.contains(fault));
        if let Request::Update { .. } = request {
            update::check(kind, &new, &old, &mut findings);
        }
    } else if matches!(request, Request::Move) || was_built(&new) {
        // It is being moved or restored.
        findings.excuse(|_| true);
    }
    findings
}

fn was_built(object: &Value) -> bool {
    machine::is_launched(object) || !json::text(object, "spec.controlPlaneEndpoint.host").is_empty()
}

fn check_meaning(
    kind: ObjectKind,
    object: &Value,
    owner: Option<&ClusterView>,
    gates: &Gates,
    findings: &mut Findings,
) {
    approval::check(kind, object, findings);
    strays::check(kind.into(), object, findings);
    let nowhere = Placement::default();
    match kind {
        ObjectKind::Cluster => {
            cluster::read_at(object, "spec", owner, gates, findings);
        }
        ObjectKind::ClusterTemplate => {
            cluster::read_at(object, TEMPLATE, owner, gates, findings);
        }
        ObjectKind::Machine => {
            machine::read_at(object, "spec", Surroundings::of(&nowhere), gates, findings);
        }
        ObjectKind::MachineTemplate => {
            machine::read_at(
                object,
                TEMPLATE,
                Surroundings::of(&nowhere),
                gates,
                findings,
            );
            check_unshared(
                object,
                &["providerID", "instanceID", "cloudInit.secretPrefix"],
                findings,
            );
        }
        ObjectKind::Pool => {
            pool::check_name(object, findings);
            pool::read_at(
                object,
                "spec",
                PoolSurroundings::of(&nowhere),
                gates,
                findings,
            );
        }
        ObjectKind::PoolTemplate => {
            pool::read_at(
                object,
                TEMPLATE,
                PoolSurroundings::of(&nowhere),
                gates,
                findings,
            );
            check_unshared(object, &["providerID", "providerIDList"], findings);
        }
        ObjectKind::ControllerIdentity => {
            findings.error_if(
                metadata::name(object) != "default",
                &Path::of("metadata.name"),
                "there is one controller identity, and its name is default",
            );
            check_allowed_namespaces(object, findings);
        }
        ObjectKind::RoleIdentity => {
            check_allowed_namespaces(object, findings);
            check_role(object, findings);
        }
        ObjectKind::StaticIdentity => check_allowed_namespaces(object, findings),
        ObjectKind::ControlPlane => {
            control_plane::read_at(object, "spec", owner, gates, findings);
        }
        ObjectKind::ControlPlaneTemplate => {
            control_plane::read_at(object, TEMPLATE, owner, gates, findings);
        }
        ObjectKind::ManagedCluster | ObjectKind::ManagedClusterTemplate => {}
        ObjectKind::NodeGroup => {
            node_group::read_strictly(object, PoolSurroundings::of(&nowhere), gates, findings);
        }
        ObjectKind::FargateProfile => {
            fargate::read(object, &nowhere, gates, findings);
        }
        ObjectKind::EksConfig
        | ObjectKind::EksConfigTemplate
        | ObjectKind::NodeadmConfig
        | ObjectKind::NodeadmConfigTemplate => {
            bootstrap::read(kind, object, findings);
        }
    }
}

fn check_unshared(template: &Value, fields: &[&str], findings: &mut Findings) {
    let spec = json::get(template, TEMPLATE);
    for field in fields {
        let is_set = !json::text(spec, field).is_empty() || !json::items(spec, field).is_empty();
        findings.error_if(
            is_set,
            &Path::of(TEMPLATE).at(field),
            "each object that is made from a template has its own",
        );
    }
}

fn check_allowed_namespaces(identity: &Value, findings: &mut Findings) {
    let access: ControllerIdentitySpec =
        json::parse(json::get(identity, "spec")).unwrap_or_default();
    let allowed = access.allowed_namespaces.unwrap_or_default();
    let path = Path::of("spec.allowedNamespaces");
    if let Some(why) = allowed.why_it_admits_no_one() {
        findings.warn(&path, why);
    }
    let path = path.at("selector.matchExpressions");
    for (path, requirement) in path.items(allowed.selector.requirements()) {
        if !requirement.is_about_labels() {
            findings.error(&path, "no label can have this key, or one of these values");
        } else if requirement.holds(&BTreeMap::new()).is_none() {
            findings.error(
                &path,
                "the operators are In and NotIn, with values, and Exists and DoesNotExist, without",
            );
        }
    }
}

fn check_role(identity: &Value, findings: &mut Findings) {
    let Ok(role) = json::parse::<RoleIdentitySpec>(json::get(identity, "spec")) else {
        return;
    };
    let path = Path::of("spec");
    findings.error_if(
        role.source_identity_ref.is_none(),
        &path,
        "a role needs a sourceIdentityRef to assume it",
    );
    let is_json =
        role.inline_policy.is_empty() || serde_json::from_str::<Value>(&role.inline_policy).is_ok();
    findings.error_if(!is_json, &path.at("inlinePolicy"), "this is not JSON");
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn review_default_identity(allowed: Value, before: Option<Value>) -> Findings {
        let identity = |allowed| json!({"metadata": {"name": "default"}, "spec": {"allowedNamespaces": allowed}});
        let old = before.map(identity);
        review(
            ObjectKind::ControllerIdentity,
            &identity(allowed),
            old.as_ref()
                .map_or(Request::Create, |old| Request::Update { old }),
            &Gates::default(),
        )
    }

    #[test]
    fn an_identity_that_looks_open_and_admits_no_one_draws_a_warning() {
        let cases = [
            (json!({"selector": {"matchLabels": {}}}), 1),
            (json!({"selector": {"matchExpressions": []}}), 1),
            (json!({"list": []}), 1),
            (json!({"list": ["a"], "selector": {"matchLabels": {}}}), 0),
            (json!({}), 0),
            (json!(null), 0),
        ];
        for (allowed, warnings) in cases {
            let findings = review_default_identity(allowed.clone(), None);
            assert_eq!(findings.errors, [], "{allowed}");
            assert_eq!(findings.warnings.len(), warnings, "{allowed}");
        }
    }

    #[test]
    fn no_edit_opens_the_controller_identity() {
        let closed = [
            json!(null),
            json!({"list": []}),
            json!({"selector": {"matchLabels": {}}}),
        ];
        for before in closed {
            let findings = review_default_identity(json!({}), Some(before.clone()));
            assert_eq!(findings.errors.len(), 1, "{before}");
        }
        let as_go_spells_it = json!({"list": null, "selector": {}});
        let findings = review_default_identity(as_go_spells_it, Some(json!({})));
        assert_eq!(findings.errors, []);
    }
}
