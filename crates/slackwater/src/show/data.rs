//! Plans and objects as JSON or YAML. Programs read these shapes, so fields may be added but never changed.

use anyhow::Result;
use serde_json::{Value, json};
use slackwater_api::catalog::ObjectName;
use slackwater_api::json::set;
use slackwater_api::{ObjectKind, printable};
use slackwater_lifecycle::batch::{Basis, Concern, Finding, Forecast, Level};
use slackwater_plan::workload::{Place, WorkloadChange};
use slackwater_plan::{Change, Line, Notice, Plan, Step, Subject, Withheld};

use super::review::{ClusterPlan, Review};
use crate::args::Format;

/// Each kind of member, with the fields for those that are planned and those that are deferred.
pub const MEMBERS: [(ObjectKind, &str, &str); 4] = [
    (ObjectKind::Machine, "machines", "deferredMachines"),
    (ObjectKind::Pool, "pools", "deferredPools"),
    (ObjectKind::NodeGroup, "nodeGroups", "deferredNodeGroups"),
    (
        ObjectKind::FargateProfile,
        "fargateProfiles",
        "deferredFargateProfiles",
    ),
];

pub fn review(review: &Review) -> Value {
    json!({
        "changes": review.has_changes(),
        "clusters": review.clusters.iter().map(cluster).collect::<Value>(),
        "paused": review.paused.iter().map(cluster).collect::<Value>(),
        "findings": findings(&review.findings),
    })
}

pub fn findings(all: &[Finding]) -> Value {
    let finding = |finding: &Finding| {
        let level = match finding.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note => "note",
        };
        let kind = match finding.concern {
            Concern::Invalid => "invalid",
            Concern::Unsupported => "unsupported",
            Concern::Uncompared => "uncompared",
            Concern::Advice => "advice",
        };
        let text = printable::without_passwords(&finding.text);
        json!({"level": level, "kind": kind, "object": finding.object.as_ref().map(object_name), "text": text})
    };
    all.iter().map(finding).collect()
}

pub fn object_name(name: &ObjectName) -> Value {
    json!({"kind": name.kind, "namespace": name.namespace, "name": name.name})
}

fn cluster(cluster: &ClusterPlan) -> Value {
    let preview = &cluster.preview;
    let mut data = json!({
        "name": cluster.name,
        "namespace": cluster.namespace,
        "account": cluster.account,
        "region": cluster.region,
        "plan": plan(&preview.cluster),
        "machineGroups": preview.forecasts.iter().map(forecast).collect::<Value>(),
    });
    for (kind, planned, deferred) in MEMBERS {
        let members = preview
            .members
            .iter()
            .filter(|(key, _)| key.kind == kind.into());
        let plans = members.map(|(key, member)| json!({"name": key.name, "plan": plan(member)}));
        set(&mut data, planned, plans.collect::<Value>());
        let keys = preview
            .deferred
            .iter()
            .filter(|key| key.kind == kind.into());
        set(
            &mut data,
            deferred,
            keys.map(|key| key.name.as_str()).collect::<Value>(),
        );
    }
    data
}

fn forecast(forecast: &Forecast) -> Value {
    let compared_with = match forecast.basis {
        Basis::Objects => "objects",
        Basis::Instances => "instances",
        Basis::Nothing => "nothing",
    };
    json!({
        "kind": forecast.group.kind,
        "name": forecast.group.name,
        "comparedWith": compared_with,
        "replaces": forecast.replaced,
        "because": forecast.causes,
        "adds": forecast.added,
        "removes": forecast.removed,
        "warnings": forecast.warnings,
    })
}

fn plan(plan: &Plan) -> Value {
    json!({
           "steps": plan.steps.iter().map(step).collect::<Value>(),
           "withheld": plan.withheld.iter().map(withheld).collect::<Value>(),
           "inCluster": plan.workload.iter().map(change_inside).collect::<Value>(),
           "obstacles": plan.obstacles.iter().map(|obstacle| obstacle.message.as_str()).collect::<Value>(),
           "differences": plan.differences,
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
    // A line that is not about a named value, such as a rule, is its own value.
    let (field, before, after) = match (&line.setting, line.change) {
        (Some(setting), _) => (
            Some(&setting.name),
            setting.before.as_ref(),
            setting.after.as_ref(),
        ),
        (None, Change::Create) => (None, None, Some(&line.text)),
        (None, Change::Delete) => (None, Some(&line.text), None),
        (None, Change::Update | Change::Wait) => (None, None, None),
    };
    json!({
        "change": change(line.change),
        "text": line.text,
        "askedBy": line.asked_by,
        "field": field,
        "before": before,
        "after": after,
    })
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
