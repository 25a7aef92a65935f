//! Whether an object may be stored. `slackwater validate` and the webhooks both decide here.

use serde_json::Value;

use crate::machine::Surroundings;
use crate::types::{ControllerIdentitySpec, RoleIdentitySpec};
use crate::{Fault, Findings, Gates, Kind, Path, cluster, defaults, json, keys, machine, schema};

/// Fills in the defaults and finds every fault. What does not fit the schema is taken out of `object`.
/// `owner` is an AWSCluster's Cluster, or null.
pub fn check(kind: Kind, object: &mut Value, owner: &Value, gates: &Gates) -> Findings {
    let mut findings = Findings::default();
    json::drop_nulls(object);
    defaults::apply(kind, object);
    schema::check(kind, object, &mut findings);
    // A value that was taken out would be reported a second time, as missing.
    let (removed, mut semantic) = (findings.errors.clone(), Findings::default());
    check_meaning(kind, object, owner, gates, &mut semantic);
    let is_echo = |path: &Path| {
        removed
            .iter()
            .any(|fault| fault.path.0.starts_with(&path.0))
    };
    findings.errors.extend(
        semantic
            .errors
            .into_iter()
            .filter(|fault| !is_echo(&fault.path)),
    );
    findings.warnings = semantic.warnings;
    findings
}

/// An API server checks this by itself. The names end up in those of AWS's resources.
pub fn check_name(object: &Value, findings: &mut Findings) {
    for (field, name) in [
        ("metadata.name", json::name(object)),
        ("metadata.namespace", json::namespace(object)),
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

/// Whether a fault leaves it unclear what to delete. Any other must not keep a cluster alive.
pub fn hinders_removal(fault: &Fault) -> bool {
    let decisive = [
        "metadata",
        "spec.region",
        "spec.network.vpc.id",
        "spec.network.securityGroupOverrides",
        "spec.cloudInit",
    ];
    fault.path.0.len() <= 1 || fault.is_within(&decisive)
}

fn check_meaning(
    kind: Kind,
    object: &Value,
    owner: &Value,
    gates: &Gates,
    findings: &mut Findings,
) {
    const TEMPLATE: &str = "spec.template.spec";
    match kind {
        Kind::Cluster => drop(cluster::read_at(object, "spec", owner, gates, findings)),
        Kind::ClusterTemplate => drop(cluster::read_at(object, TEMPLATE, owner, gates, findings)),
        Kind::Machine => drop(machine::read_at(
            object,
            "spec",
            Surroundings::NONE,
            gates,
            findings,
        )),
        Kind::MachineTemplate => {
            machine::read_at(object, TEMPLATE, Surroundings::NONE, gates, findings);
            for field in ["providerID", "instanceID", "cloudInit.secretPrefix"] {
                let is_set = !json::text(json::get(object, TEMPLATE), field).is_empty();
                findings.error_if(
                    is_set,
                    &Path::of(TEMPLATE).at(field),
                    "each machine has its own, so a template cannot",
                );
            }
        }
        Kind::ControllerIdentity | Kind::RoleIdentity | Kind::StaticIdentity => {
            check_identity(kind, object, findings)
        }
    }
}

fn check_identity(kind: Kind, object: &Value, findings: &mut Findings) {
    let (spec, path) = (json::get(object, "spec"), Path::of("spec"));
    let is_misnamed = kind == Kind::ControllerIdentity && json::name(object) != "default";
    findings.error_if(
        is_misnamed,
        &Path::of("metadata.name"),
        "there is one controller identity, and its name is default",
    );
    let allowed = json::parse::<ControllerIdentitySpec>(spec)
        .unwrap_or_default()
        .allowed_namespaces
        .unwrap_or_default();
    for (path, requirement) in path
        .at("allowedNamespaces.selector.matchExpressions")
        .items(&allowed.selector.match_expressions)
    {
        let message =
            "the operators are In and NotIn, with values, and Exists and DoesNotExist, without";
        findings.error_if(
            requirement.holds(&Default::default()).is_none(),
            &path,
            message,
        );
    }
    if let (Kind::RoleIdentity, Ok(role)) = (kind, json::parse::<RoleIdentitySpec>(spec)) {
        findings.error_if(
            role.source_identity_ref.is_none(),
            &path,
            "a role needs a sourceIdentityRef to assume it",
        );
        let is_json = role.inline_policy.is_empty()
            || serde_json::from_str::<Value>(&role.inline_policy).is_ok();
        findings.error_if(!is_json, &path.at("inlinePolicy"), "this is not JSON");
    }
}

/// Judges a create or an update. A fault that was stored before is no reason to refuse: whatever CAPA or we once took
/// must stay open to edits, moves and deletion.
pub fn review(kind: Kind, new: &Value, old: Option<&Value>, gates: &Gates) -> Findings {
    let (mut new, mut old) = (new.clone(), old.cloned());
    let mut findings = check(kind, &mut new, &Value::Null, gates);
    let known = old
        .as_mut()
        .map(|old| check(kind, old, &Value::Null, gates).errors);
    let was_built = ["spec.providerID", "spec.controlPlaneEndpoint.host"]
        .iter()
        .any(|field| !json::text(&new, field).is_empty());
    let is_excused = |fault: &_| {
        known
            .as_ref()
            .map_or(was_built, |known| known.contains(fault))
    };
    let (excused, errors): (Vec<_>, _) = findings.errors.into_iter().partition(is_excused);
    findings.errors = errors;
    findings
        .warnings
        .extend(excused.into_iter().filter(|_| old.is_none()));
    if let Some(old) = &old {
        check_change(kind, &new, old, &mut findings);
    }
    findings
}

fn check_change(kind: Kind, new: &Value, old: &Value, findings: &mut Findings) {
    let (mut new_said, mut old_said) = (new.clone(), old.clone());
    [&mut new_said, &mut old_said]
        .into_iter()
        .for_each(|object| schema::omit_empty(schema::of(kind), object));
    let mut fix = |field: &str, may_differ: &[&str]| {
        let [new, old] = [&new_said, &old_said].map(|object| {
            let mut value = json::get(object, field).clone();
            may_differ
                .iter()
                .for_each(|field| json::remove(&mut value, field));
            value
        });
        first_difference(&new, &old, Path::of(field))
            .into_iter()
            .for_each(|path| findings.error(&path, "it cannot change"));
    };
    match kind {
        Kind::Cluster => fixed_cluster_fields(new, old)
            .iter()
            .for_each(|field| fix(field, &[])),
        Kind::Machine => fix("spec", &MUTABLE_MACHINE_FIELDS),
        Kind::MachineTemplate
            if json::get(old, "spec.template.spec.instanceMetadataOptions").is_null() =>
        {
            fix("spec.template.spec", &["instanceMetadataOptions"]);
        }
        Kind::ClusterTemplate | Kind::MachineTemplate => fix("spec.template.spec", &[]),
        Kind::ControllerIdentity => fix("spec", &[]),
        Kind::StaticIdentity => fix("spec.secretRef", &[]),
        Kind::RoleIdentity => {}
    }
    let was_let_go = json::annotation(old, keys::MANAGED_BY).is_some()
        && json::annotation(new, keys::MANAGED_BY).is_none();
    let path = Path::of("metadata.annotations").key(keys::MANAGED_BY);
    findings.error_if(
        kind == Kind::Cluster && was_let_go,
        &path,
        "an externally managed cluster stays so",
    );
}

const MUTABLE_MACHINE_FIELDS: [&str; 9] = [
    "providerID",
    "instanceID",
    "additionalTags",
    "additionalSecurityGroups",
    "cloudInit.secretPrefix",
    "cloudInit.secretCount",
    "cloudInit.secureSecretsBackend",
    "privateDnsName.enableResourceNameDnsARecord",
    "privateDnsName.enableResourceNameDnsAAAARecord",
];

fn fixed_cluster_fields(new: &Value, old: &Value) -> Vec<String> {
    let mut fields = vec!["spec.region".to_owned()];
    let host = json::text(old, "spec.controlPlaneEndpoint.host");
    if !host.is_empty() && json::annotation(new, keys::REPLACE_BALANCER) != Some(host) {
        fields.push("spec.controlPlaneEndpoint".into());
    }
    if !json::text(old, "spec.network.vpc.id").is_empty() {
        fields.push("spec.network.vpc.id".into());
    }
    for balancer in [
        "spec.controlPlaneLoadBalancer",
        "spec.secondaryControlPlaneLoadBalancer",
    ] {
        if [new, old]
            .iter()
            .all(|object| !json::get(object, balancer).is_null())
        {
            fields.extend(
                ["name", "scheme", "loadBalancerType", "targetGroupIPType"]
                    .map(|field| format!("{balancer}.{field}")),
            );
        }
    }
    fields
}

/// Absent and empty count as equal.
fn first_difference(new: &Value, old: &Value, path: Path) -> Option<Path> {
    if ![new, old]
        .iter()
        .all(|value| value.is_object() || value.is_null())
    {
        return (new != old).then_some(path);
    }
    let keys = [new, old]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(|fields| fields.keys());
    let field = |value, key| Value::get(value, key).unwrap_or(&Value::Null);
    keys.into_iter()
        .find_map(|key| first_difference(field(new, key), field(old, key), path.key(key)))
}
