//! The VPC CNI, its ENIConfigs, and kube-proxy.

use serde_json::{Value, json};

use super::{Contents, Place, Workload, WorkloadPlan, set};
use crate::{Area, Change, Line};

/// CAPA reports on these under the condition of that area.
const AREA: Area = Area::SecondaryCidrs;
const CNI: &str = "aws-node";
const KEEP: &str = "aws.cluster.x-k8s.io/prevent-deletion";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn daemon_set(name: &str) -> Place {
    Place::new("apps/v1", "DaemonSet", "kube-system", name)
}

fn eni_config(name: &str) -> Place {
    Place::new("crd.k8s.amazonaws.com/v1alpha1", "ENIConfig", "", name)
}

/// What the spec does not want there.
fn unwanted(workload: &Workload) -> Vec<Place> {
    let mut places = Vec::new();
    if workload.intent.removes_cni {
        places.extend([
            daemon_set(CNI),
            Place::new("v1", "ServiceAccount", "kube-system", CNI),
            Place::new(RBAC, "ClusterRoleBinding", "", CNI),
            Place::new(RBAC, "ClusterRole", "", CNI),
        ]);
    }
    if workload.intent.removes_proxy {
        places.push(daemon_set("kube-proxy"));
    }
    places
}

fn sets_variables(workload: &Workload) -> bool {
    let intent = &workload.intent;
    !intent.removes_cni && (!intent.cni_env.is_empty() || !intent.record.cni_env.is_empty())
}

fn has_pod_networks(workload: &Workload) -> bool {
    let intent = &workload.intent;
    !intent.removes_cni && (!workload.pod_subnets.is_empty() || intent.record.pod_networks)
}

pub(super) fn reads(workload: &Workload) -> Vec<Place> {
    let mut places = unwanted(workload);
    if sets_variables(workload) {
        places.push(daemon_set(CNI));
    }
    if has_pod_networks(workload) {
        places.push(eni_config(""));
    }
    places
}

/// As much as is known beforehand of what EKS installs.
pub(super) fn stock_contents() -> Contents {
    let cni = json!({"spec": {"template": {"spec": {"containers": [{"name": CNI}]}}}});
    [
        (daemon_set(CNI), cni),
        (daemon_set("kube-proxy"), json!({})),
        (eni_config(""), json!([])),
    ]
    .into()
}

pub(super) fn plan(workload: &Workload, contents: &Contents, plan: &mut WorkloadPlan) {
    for place in unwanted(workload) {
        if let Some(object) = contents
            .get(&place)
            .filter(|object| label(object, KEEP).is_none())
        {
            plan.add(Change::Delete, AREA, place, object.clone(), Vec::new());
        }
    }
    // The ENIConfigs come first, as a variable may tell the CNI to use them.
    if has_pod_networks(workload) {
        plan_pod_networks(workload, contents, plan);
    }
    if sets_variables(workload) {
        plan_variables(workload, contents, plan);
    }
}

fn label<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    object.pointer("/metadata/labels")?.get(key)
}

fn name_of(item: &Value) -> &str {
    item.get("name").and_then(Value::as_str).unwrap_or_default()
}

/// Values may be secret, so lines only name the variables.
fn plan_variables(workload: &Workload, contents: &Contents, plan: &mut WorkloadPlan) {
    let intent = &workload.intent;
    let mut object = contents.get(&daemon_set(CNI)).cloned().unwrap_or_default();
    let containers = object
        .pointer_mut("/spec/template/spec/containers")
        .and_then(Value::as_array_mut);
    let Some(container) = containers
        .into_iter()
        .flatten()
        .find(|container| name_of(container) == CNI)
    else {
        if !intent.cni_env.is_empty() {
            plan.obstruct(
                AREA,
                format!(
                    "vpcCni.env is for {}, which does not exist",
                    daemon_set(CNI).title()
                ),
            );
        }
        return;
    };
    let mut variables = container
        .get("env")
        .and_then(Value::as_array)
        .cloned()
        .unwrap_or_default();
    let mut lines = Vec::new();
    for wanted in &intent.cni_env {
        let name = name_of(wanted);
        let replaced = match variables
            .iter_mut()
            .find(|variable| name_of(variable) == name)
        {
            Some(current) if is_met(wanted, current) => continue,
            Some(current) => Some(std::mem::replace(current, wanted.clone())),
            None => {
                variables.push(wanted.clone());
                None
            }
        };
        let change = if replaced.is_some() {
            Change::Update
        } else {
            Change::Create
        };
        lines.push(Line::new(change, format!("variable {name}")));
        plan.claimed.cni_env.entry(name.into()).or_insert(replaced);
    }
    plan.settled.cni_env = plan.claimed.cni_env.clone();
    for (name, earlier) in &intent.record.cni_env {
        if intent.cni_env.iter().any(|wanted| name_of(wanted) == name) {
            continue;
        }
        plan.settled.cni_env.remove(name);
        let position = variables
            .iter()
            .position(|variable| name_of(variable) == name);
        if let Some(position) =
            position.filter(|position| variables.get(*position) != earlier.as_ref())
        {
            variables.splice(position..=position, earlier.clone());
            lines.push(Line::remove(format!("our value of variable {name}")));
        }
    }
    if !lines.is_empty() {
        set(container, "env", variables.into());
        plan.add(Change::Update, AREA, daemon_set(CNI), object, lines);
    }
}

/// Kubernetes adds defaults to a reference, and drops an empty value.
fn is_met(wanted: &Value, current: &Value) -> bool {
    fn is_within(part: &Value, whole: Option<&Value>) -> bool {
        match part {
            Value::Object(fields) => fields
                .iter()
                .all(|(key, part)| is_within(part, whole.and_then(|whole| whole.get(key)))),
            part => Some(part) == whole,
        }
    }
    let value = |variable: &Value| {
        variable
            .get("value")
            .and_then(Value::as_str)
            .unwrap_or_default()
            .to_owned()
    };
    let has_same_source = match (wanted.get("valueFrom"), current.get("valueFrom")) {
        (Some(wanted), current) => is_within(wanted, current),
        (None, current) => current.is_none(),
    };
    value(wanted) == value(current) && has_same_source
}

fn plan_pod_networks(workload: &Workload, contents: &Contents, plan: &mut WorkloadPlan) {
    let Some(existing) = contents.get(&eni_config("")).and_then(Value::as_array) else {
        if !workload.pod_subnets.is_empty() {
            plan.obstruct(
                AREA,
                "the subnets for pods need ENIConfigs, and the cluster lacks the VPC CNI's CRD"
                    .into(),
            );
        }
        return;
    };
    let labels = [
        ("app.kubernetes.io/managed-by", "cluster-api-provider-aws"),
        ("app.kubernetes.io/part-of", workload.cluster.as_str()),
    ];
    let is_ours = |object: &Value| {
        labels
            .iter()
            .all(|(key, value)| label(object, key).is_some_and(|found| found == value))
    };
    let place_of = |object: &Value| eni_config(object.get("metadata").map_or("", name_of));

    for (zone, subnet) in &workload.pod_subnets {
        let place = eni_config(zone);
        let spec = json!({"subnet": subnet, "securityGroups": [workload.pod_group]});
        let lines = vec![Line::add(format!(
            "subnet {subnet}, group {}",
            workload.pod_group
        ))];
        let (change, mut object) = match existing.iter().find(|object| place_of(object) == place) {
            Some(object) if object.get("spec") == Some(&spec) => continue,
            Some(object) if is_ours(object) => (Change::Update, object.clone()),
            Some(_) => {
                plan.obstruct(
                    AREA,
                    format!("{} is someone else's, and is left as it is", place.title()),
                );
                continue;
            }
            None => {
                let mut object = place.blank();
                let labels: Value = labels.into_iter().collect();
                set(
                    &mut object,
                    "metadata",
                    json!({"name": zone, "labels": labels}),
                );
                (Change::Create, object)
            }
        };
        set(&mut object, "spec", spec);
        plan.add(change, AREA, place, object, lines);
    }
    for object in existing.iter().filter(|object| is_ours(object)) {
        let place = place_of(object);
        if !workload.pod_subnets.contains_key(&place.name) {
            plan.add(Change::Delete, AREA, place, object.clone(), Vec::new());
        }
    }
    plan.claimed.pod_networks = true;
    plan.settled.pod_networks = !workload.pod_subnets.is_empty();
}
