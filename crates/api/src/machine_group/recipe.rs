//! What a group's machines are made from, and for which changes to that Cluster API replaces them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::SPEC;
use crate::catalog::{Catalog, ObjectName};
use crate::{ObjectKind, defaults, json, keys, metadata};

/// The parts of a `kubeadmConfigSpec` that take effect without a new machine.
const IN_PLACE: [&str; 6] = [
    "clusterConfiguration.dns",
    "clusterConfiguration.controlPlaneEndpoint",
    "clusterConfiguration.apiServer.timeoutForControlPlane",
    "initConfiguration.timeouts.controlPlaneComponentHealthCheckSeconds",
    "joinConfiguration.timeouts.controlPlaneComponentHealthCheckSeconds",
    "joinConfiguration.discovery",
];
/// Each means the same as its absence.
const KUBEADM_DEFAULTS: [(&str, &str); 3] = [
    ("format", "cloud-config"),
    (
        "initConfiguration.nodeRegistration.imagePullPolicy",
        "IfNotPresent",
    ),
    (
        "joinConfiguration.nodeRegistration.imagePullPolicy",
        "IfNotPresent",
    ),
];

/// What its machines are made from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipe {
    /// Absent, an autoscaler may decide.
    pub replicas: Option<u64>,
    pub version: Option<String>,
    /// Absent in a topology, where Cluster API makes a new template only if the content differs.
    pub template_name: Option<ObjectName>,
    /// The AWSMachineTemplate, if it is at hand.
    pub template: Option<Value>,
    /// The other fields whose change replaces the machines, or why each cannot be worked out.
    pub others: BTreeMap<&'static str, Result<Value, String>>,
    /// A machine is replaced only when someone deletes it.
    pub waits_for_deletion: bool,
    /// The time after which a replacement was asked for, or empty.
    pub rollout_after: String,
    pub is_paused: bool,
}

impl Recipe {
    pub(super) fn of_deployment(object: &Value) -> Self {
        let machine = json::get(object, SPEC);
        let texts = |fields: &[&str]| {
            Ok(fields
                .iter()
                .map(|field| json::text(machine, field))
                .collect())
        };
        let strategies = ["spec.rollout.strategy.type", "spec.strategy.type"];
        Self {
            template_name: Some(ObjectName::referred_to(
                object,
                "spec.template.spec.infrastructureRef",
            )),
            version: Self::version(json::get(machine, "version")),
            waits_for_deletion: strategies
                .iter()
                .any(|field| json::text(object, field) == "OnDelete"),
            is_paused: json::get(object, "spec.paused") == true,
            others: [
                (
                    "bootstrap",
                    texts(&[
                        "bootstrap.configRef.kind",
                        "bootstrap.configRef.name",
                        "bootstrap.dataSecretName",
                    ]),
                ),
                ("failureDomain", texts(&["failureDomain"])),
            ]
            .into(),
            ..Self::of_spec(json::get(object, "spec"))
        }
    }

    pub(super) fn of_control_plane(object: &Value) -> Self {
        let field = match json::get(object, "spec.machineTemplate.infrastructureRef") {
            Value::Null => "spec.machineTemplate.spec.infrastructureRef",
            _v1beta1 => "spec.machineTemplate.infrastructureRef",
        };
        let mut recipe = Self {
            template_name: Some(ObjectName::referred_to(object, field)),
            version: Self::version(json::get(object, "spec.version")),
            ..Self::of_spec(json::get(object, "spec"))
        };
        recipe.set_kubeadm_config(Ok(json::get(object, "spec.kubeadmConfigSpec").clone()));
        recipe
    }

    /// What the spec of either kind has, and its entry in a topology too.
    pub(crate) fn of_spec(spec: &Value) -> Self {
        Self {
            replicas: json::get(spec, "replicas").as_u64(),
            // The second is v1beta1's.
            rollout_after: ["rollout.after", "rolloutAfter"]
                .map(|field| json::text(spec, field))
                .concat(),
            ..Self::default()
        }
    }

    /// As Cluster API stores it.
    pub(crate) fn version(given: &Value) -> Option<String> {
        let number = given.as_str()?.trim_start_matches('v');
        (!number.is_empty()).then(|| format!("v{number}"))
    }

    pub(crate) fn set_kubeadm_config(&mut self, mut config: Result<Value, String>) {
        if let Ok(config) = &mut config {
            for field in IN_PLACE {
                json::remove(config, field);
            }
            for (field, default) in KUBEADM_DEFAULTS {
                if json::get(config, field) == default {
                    json::remove(config, field);
                }
            }
            json::drop_empty(config);
        }
        self.others.insert("kubeadmConfigSpec", config);
    }

    /// The fields for which Cluster API replaces the machines of `old`.
    pub fn causes_since(&self, old: &Self) -> Vec<String> {
        let mut causes = Vec::new();
        if self.version != old.version {
            causes.push("version".into());
        }
        let fields = match self.template.as_ref().zip(old.template.as_ref()) {
            Some((new, old)) => differing_fields(new, old),
            None => Vec::new(),
        };
        if fields.is_empty() && self.template_name != old.template_name {
            causes.push("infrastructureRef".into());
        }
        causes.extend(fields);
        if !self.rollout_after.is_empty() && self.rollout_after != old.rollout_after {
            causes.push("rollout.after".into());
        }
        for (field, value) in &self.others {
            if let (Ok(new), Some(Ok(old))) = (value, old.others.get(field))
                && new != old
            {
                causes.push((*field).into());
            }
        }
        causes
    }

    /// Whether a Machine has another version, or was made from another template.
    pub(super) fn outdates(&self, machine: &Value, catalog: &Catalog) -> bool {
        let infrastructure =
            catalog.get(&ObjectName::referred_to(machine, "spec.infrastructureRef"));
        let template =
            infrastructure.and_then(|object| metadata::annotation(object, keys::CLONED_FROM));
        self.version != Self::version(json::get(machine, "spec.version"))
            || template
                .zip(self.template_name.as_ref())
                .is_some_and(|(used, wanted)| used != wanted.name)
    }

    /// What a comparison with `old` leaves open.
    pub fn doubts_since(&self, old: &Self) -> BTreeSet<String> {
        let mut doubts = BTreeSet::new();
        for (field, value) in self.others.iter().chain(&old.others) {
            if let Err(why) = value {
                doubts.insert(format!(
                    "whether {field} changes cannot be worked out, since {why}"
                ));
            }
        }
        if self.is_paused && !self.causes_since(old).is_empty() {
            doubts.insert(
                "it is paused, so its machines are replaced only once it is resumed".into(),
            );
        } else if old.is_paused && !self.is_paused {
            doubts.insert("it is resumed, so the edits that were made during the pause replace its machines too".into());
        }
        doubts
    }
}

fn differing_fields(new: &Value, old: &Value) -> Vec<String> {
    let [new, old] = [new, old].map(|template| {
        let mut template = template.clone();
        defaults::apply(ObjectKind::MachineTemplate, &mut template);
        json::get(&template, SPEC)
            .as_object()
            .cloned()
            .unwrap_or_default()
    });
    let fields: BTreeSet<_> = new.keys().chain(old.keys()).collect();
    fields
        .into_iter()
        .filter(|field| new.get(*field) != old.get(*field))
        .cloned()
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn causes(
        read: fn(&Value) -> Recipe,
        mut object: Value,
        field: &str,
        value: Value,
    ) -> Vec<String> {
        let old = read(&object);
        json::set(&mut object, &format!("spec.{field}"), value);
        read(&object).causes_since(&old)
    }

    #[test]
    fn a_deployment_is_replaced_for_what_cluster_api_compares() {
        let machine =
            json!({"version": "v1.31.0", "bootstrap": {"configRef": {"kind": "A", "name": "a"}}});
        let deployment = json!({"spec": {"rollout": {"after": "2026-01-01T00:00:00Z"}, "template": {"spec": machine}}});
        let table: [(_, _, &[&str]); 7] = [
            ("replicas", json!(3), &[]),
            ("rollout.after", Value::Null, &[]),
            (
                "rollout.after",
                json!("2026-02-01T00:00:00Z"),
                &["rollout.after"],
            ),
            ("template.spec.version", json!("1.31.0"), &[]),
            (
                "template.spec.bootstrap.configRef.kind",
                json!("B"),
                &["bootstrap"],
            ),
            (
                "template.spec.bootstrap.dataSecretName",
                json!("b"),
                &["bootstrap"],
            ),
            (
                "template.spec.infrastructureRef.name",
                json!("b"),
                &["infrastructureRef"],
            ),
        ];
        for (field, value, expected) in table {
            assert_eq!(
                causes(Recipe::of_deployment, deployment.clone(), field, value),
                expected,
                "{field}"
            );
        }
    }

    #[test]
    fn a_control_plane_is_not_replaced_for_what_changes_in_place() {
        let control_plane = json!({"spec": {"kubeadmConfigSpec": {}}});
        let table: [(_, _, &[&str]); 3] = [
            (
                "kubeadmConfigSpec.clusterConfiguration.dns.imageTag",
                json!("v2"),
                &[],
            ),
            ("kubeadmConfigSpec.format", json!("cloud-config"), &[]),
            (
                "kubeadmConfigSpec.format",
                json!("ignition"),
                &["kubeadmConfigSpec"],
            ),
        ];
        for (field, value, expected) in table {
            assert_eq!(
                causes(
                    Recipe::of_control_plane,
                    control_plane.clone(),
                    field,
                    value
                ),
                expected,
                "{field}"
            );
        }
    }
}
