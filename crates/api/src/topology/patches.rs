//! Applies a ClusterClass's inline patches to one of its templates.

use serde_json::{Value, json};

use super::class::{Class, TemplateRef, Workers};
use super::{Unexpanded, go_template, variables};
use crate::json;

/// The part of a cluster that a template is used for.
#[derive(Clone, Copy)]
pub(super) enum Slot<'a> {
    Infrastructure,
    /// The control plane, or its machines.
    ControlPlane,
    /// With the name of their class.
    Workers(Workers, &'a str),
}

pub(super) fn apply(
    class: Class,
    reference: &TemplateRef,
    slot: Slot,
    variables: &Value,
    template: &mut Value,
) -> Result<(), Unexpanded> {
    for patch in class.list("patches") {
        let selects_it =
            |definition: &&Value| selects(json::get(definition, "selector"), reference, slot);
        let definitions: Vec<_> = json::items(patch, "definitions")
            .iter()
            .filter(selects_it)
            .collect();
        let of_patch = |why: String| format!("the patch {} {why}", json::text(patch, "name"));
        let apply_all = |template: &mut Value| {
            if definitions.is_empty() || !is_enabled(patch, variables)? {
                return Ok(());
            }
            for operation in definitions
                .iter()
                .flat_map(|definition| json::items(definition, "jsonPatches"))
            {
                carry_out(operation, variables, template)?;
            }
            Ok(())
        };
        apply_all(template).map_err(|failure| match failure {
            Unexpanded::Invalid(why) => Unexpanded::Invalid(of_patch(why)),
            Unexpanded::Unknown(why) => Unexpanded::Unknown(of_patch(why)),
        })?;
    }
    Ok(())
}

fn selects(selector: &Value, reference: &TemplateRef, slot: Slot) -> bool {
    let resources = json::get(selector, "matchResources");
    let is_for_slot = match slot {
        Slot::Infrastructure => json::get(resources, "infrastructureCluster") == true,
        Slot::ControlPlane => json::get(resources, "controlPlane") == true,
        Slot::Workers(workers, class) => {
            let field = match workers {
                Workers::Deployments => "machineDeploymentClass.names",
                Workers::Pools => "machinePoolClass.names",
            };
            let mut patterns = json::items(resources, field)
                .iter()
                .filter_map(Value::as_str);
            patterns.any(|pattern| {
                pattern == class
                    || pattern
                        .strip_prefix('*')
                        .is_some_and(|end| class.ends_with(end))
                    || pattern
                        .strip_suffix('*')
                        .is_some_and(|start| class.starts_with(start))
            })
        }
    };
    is_for_slot
        && json::text(selector, "apiVersion") == reference.api_version
        && json::text(selector, "kind") == reference.name.kind
}

fn is_enabled(patch: &Value, variables: &Value) -> Result<bool, Unexpanded> {
    match json::text(patch, "enabledIf") {
        "" => Ok(true),
        template => Ok(render(template, variables)? == true),
    }
}

/// Our templates are not quite Go's, so a failure here does not show that Cluster API's would fail.
fn render(template: &str, variables: &Value) -> Result<Value, Unexpanded> {
    go_template::render(template, variables)
        .map_err(|why| Unexpanded::Unknown(format!("has a template that {why}")))
}

fn carry_out(operation: &Value, variables: &Value, template: &mut Value) -> Result<(), Unexpanded> {
    let path = json::text(operation, "path");
    let value = match (
        json::text(operation, "valueFrom.variable"),
        json::text(operation, "valueFrom.template"),
    ) {
        ("", "") => json::get(operation, "value").clone(),
        ("", source) => render(source, variables)?,
        (name, _) => {
            let unset =
                || Unexpanded::Invalid(format!("needs the variable {name}, which is not set"));
            variables::look_up(variables, name)
                .ok_or_else(unset)?
                .clone()
        }
    };
    let verb = json::text(operation, "op");
    let failure = format!("cannot {verb} {path} in {}", json::text(template, "kind"));
    let patch = serde_json::from_value::<json_patch::Patch>(
        json!([{"op": verb, "path": path, "value": value}]),
    );
    match patch {
        Ok(patch) if json_patch::patch(template, &patch).is_ok() => Ok(()),
        _ => Err(Unexpanded::Invalid(failure)),
    }
}
