//! Plans and objects as JSON or YAML. Programs read these shapes, so fields may be added but never changed.

use anyhow::Result;
use serde_json::{Value, json};
use slackwater_api::{ObjectKind, printable};
use slackwater_plan::workload::{Place, WorkloadChange};
use slackwater_plan::{Change, Line, Notice, Plan, Step, Subject, Withheld};

use super::plan::ClusterPlan;
use crate::args::Format;

pub fn plans(all: &[ClusterPlan], format: Format) -> Result<String> {
    let has_changes = all.iter().any(ClusterPlan::has_changes);
    let clusters: Vec<_> = all.iter().map(cluster).collect();
    document(
        &json!({"changes": has_changes, "clusters": clusters}),
        format,
    )
}

fn cluster(cluster: &ClusterPlan) -> Value {
    let planned = |kind: ObjectKind| {
        let members = cluster
            .preview
            .members
            .iter()
            .filter(|(key, _)| key.kind == kind.into());
        members
            .map(|(key, member)| json!({"name": key.name, "plan": plan(member)}))
            .collect::<Value>()
    };
    let deferred = |kind: ObjectKind| {
        let members = cluster
            .preview
            .deferred
            .iter()
            .filter(|key| key.kind == kind.into());
        members.map(|key| key.name.as_str()).collect::<Value>()
    };
    json!({
        "name": cluster.name,
        "namespace": cluster.namespace,
        "account": cluster.account,
        "region": cluster.region,
        "plan": plan(&cluster.preview.cluster),
        "machines": planned(ObjectKind::Machine),
        "deferredMachines": deferred(ObjectKind::Machine),
        "pools": planned(ObjectKind::Pool),
        "deferredPools": deferred(ObjectKind::Pool),
        "nodeGroups": planned(ObjectKind::NodeGroup),
        "deferredNodeGroups": deferred(ObjectKind::NodeGroup),
        "fargateProfiles": planned(ObjectKind::FargateProfile),
        "deferredFargateProfiles": deferred(ObjectKind::FargateProfile),
    })
}

fn plan(plan: &Plan) -> Value {
    json!({
        "steps": plan.steps.iter().map(step).collect::<Value>(),
        "withheld": plan.withheld.iter().map(withheld).collect::<Value>(),
        "inCluster": plan.workload.iter().map(change_inside).collect::<Value>(),
        "obstacles": plan.obstacles.iter().map(|obstacle| obstacle.message.as_str()).collect::<Value>(),
        "notices": plan.notices.iter().map(notice).collect::<Value>(),
        "problem": plan.problem.as_ref().map(|problem| &problem.message),
    })
}

fn notice(notice: &Notice) -> Value {
    let kind = match notice {
        Notice::Kept(_) => "kept",
        Notice::Warning(_) => "warning",
    };
    json!({"kind": kind, "text": notice.text()})
}

fn withheld(withheld: &Withheld) -> Value {
    json!({
        "action": withheld.action,
        "resource": resource(&withheld.subject),
        "text": withheld.change,
        "reason": withheld.reason,
    })
}

fn resource(subject: &Subject) -> Value {
    let handle = &subject.handle;
    json!({"kind": handle.kind.noun(), "name": subject.name, "id": handle.id.known()})
}

fn line(line: &Line) -> Value {
    json!({"change": change(line.change), "text": line.text, "askedBy": line.asked_by})
}

fn change_inside(inside: &WorkloadChange) -> Value {
    let Place {
        kind,
        namespace,
        name,
        ..
    } = &inside.place;
    json!({
        "change": change(inside.change),
        "object": {"kind": kind, "namespace": namespace, "name": name},
        "lines": inside.lines.iter().map(line).collect::<Value>(),
    })
}

fn step(step: &Step) -> Value {
    json!({
        "id": step.id.0,
        "after": step.after.iter().map(|id| id.0).collect::<Value>(),
        "change": change(step.change()),
        "action": step.action(),
        "resource": resource(&step.subject),
        "lines": step.lines.iter().map(line).collect::<Value>(),
        "blockers": step.blockers,
    })
}

fn change(change: Change) -> &'static str {
    match change {
        Change::Create => "create",
        Change::Update => "update",
        Change::Delete => "delete",
        Change::Wait => "wait",
    }
}

pub fn objects(objects: Vec<Value>, format: Format) -> Result<String> {
    match format {
        Format::Json => document(
            &json!({"apiVersion": "v1", "kind": "List", "items": objects}),
            format,
        ),
        Format::Yaml => {
            let documents: Result<Vec<_>> = objects
                .iter()
                .map(|object| document(object, format))
                .collect();
            Ok(documents?.join("---\n"))
        }
    }
}

pub fn document(value: &Value, format: Format) -> Result<String> {
    let plain = serde_json::to_string_pretty(value)? + "\n";
    let mut escaped = printable::json(&plain);
    // Read again, these would be taken for variables.
    if escaped.contains("${") || escaped.contains("$$") {
        escaped = escaped.replace('$', r"\u0024");
    }
    // JSON is YAML too, and its escapes mean the same to us and to kubectl.
    Ok(match format {
        Format::Yaml if escaped == plain => serde_saphyr::to_string(value)?,
        Format::Json | Format::Yaml => escaped,
    })
}
