//! Plans and objects as JSON or YAML. Programs read these shapes, so fields may be added but never changed.

use anyhow::Result;
use serde_json::{Value, json};
use slackwater_controller::Subject;
use slackwater_plan::{Change, Line, Notice, Plan, Step};

use crate::args::Format;
use crate::commands::Planned;

pub fn plans(all: &[Planned], format: Format) -> Result<String> {
    let cluster = |planned: &Planned| {
        let machines: Vec<_> = planned
            .machines
            .iter()
            .map(|(name, it)| json!({"name": name, "plan": plan(it)}))
            .collect();
        json!({
            "name": planned.name,
            "namespace": planned.namespace,
            "account": planned.account,
            "region": planned.region,
            "plan": plan(&planned.cluster),
            "machines": machines,
            "deferredMachines": planned.deferred,
        })
    };
    let clusters: Vec<_> = all.iter().map(cluster).collect();
    document(
        &json!({"changes": all.iter().any(Planned::has_changes), "clusters": clusters}),
        format,
    )
}

fn plan(plan: &Plan) -> Value {
    let notice = |notice: &Notice| json!({"kind": if matches!(notice, Notice::Kept(_)) { "kept" } else { "warning" }, "text": notice.text()});
    json!({
        "steps": plan.steps.iter().map(step).collect::<Value>(),
        "notices": plan.notices.iter().map(notice).collect::<Value>(),
        "problem": plan.problem.as_ref().map(|problem| &problem.message),
    })
}

fn step(step: &Step) -> Value {
    let line = |line: &Line| json!({"change": change(line.change), "text": line.text, "askedBy": line.asked_by});
    let handle = &step.subject.handle;
    json!({
        "id": step.id.0,
        "after": step.after.iter().map(|id| id.0).collect::<Value>(),
        "change": change(step.change()),
        "action": step.action(),
        "resource": {"kind": handle.kind.noun(), "name": step.subject.name, "id": handle.id.known()},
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

/// Bootstrap Secrets are left out.
pub fn subjects(subjects: impl IntoIterator<Item = Subject>, format: Format) -> Result<String> {
    let all = subjects.into_iter().flat_map(|subject| {
        let machines = subject
            .machines
            .into_iter()
            .flat_map(|it| [it.machine, it.aws_machine]);
        [subject.cluster, subject.aws_cluster]
            .into_iter()
            .chain(machines)
    });
    objects(all.filter(|object| !object.is_null()).collect(), format)
}

pub fn objects(objects: Vec<Value>, format: Format) -> Result<String> {
    match format {
        Format::Json => document(
            &json!({"apiVersion": "v1", "kind": "List", "items": objects}),
            format,
        ),
        Format::Yaml => Ok(objects
            .iter()
            .map(|object| document(object, format))
            .collect::<Result<Vec<_>>>()?
            .join("---\n")),
    }
}

pub fn document(value: &Value, format: Format) -> Result<String> {
    let as_json = serde_json::to_string_pretty(value)? + "\n";
    // Read again, these would be taken for variables. As JSON escapes they mean the same to us and to kubectl.
    if as_json.contains("${") || as_json.contains("$$") {
        return Ok(as_json.replace('$', r"\u0024"));
    }
    Ok(match format {
        Format::Json => as_json,
        Format::Yaml => serde_saphyr::to_string(value)?,
    })
}
