//! The field reference, from the schemas.

use serde_json::Value;
use slackwater_api::{Kind, json, schema};

pub fn render() -> String {
    let mut text = String::from(
        "# Fields\n\nEvery field of each spec. `slackwater fields` prints this page from the types. A template's \
         `spec.template.spec` has the fields of its kind.\n",
    );
    for kind in Kind::ALL
        .into_iter()
        .filter(|kind| ![Kind::ClusterTemplate, Kind::MachineTemplate].contains(kind))
    {
        let schema = schema::of(kind);
        text += &format!(
            "\n## {kind}\n\n{}\n\n| Field | Type | Meaning |\n|---|---|---|\n",
            json::text(schema, "description")
        );
        rows(
            json::get(schema, "properties.spec"),
            "",
            &mut Vec::new(),
            &mut text,
        );
    }
    text
}

/// A type that occurs again is described only the first time.
fn rows<'a>(
    parent: &'a Value,
    path: &str,
    described: &mut Vec<(&'a Value, String)>,
    text: &mut String,
) {
    for (name, field) in schema::fields(parent) {
        let (inner, path) = (field.get("items").unwrap_or(field), format!("{path}{name}"));
        let shape = inner.get("properties");
        let earlier = described
            .iter()
            .find(|(known, _)| Some(*known) == shape)
            .map(|(_, path)| path.clone());
        let notes = [
            schema::is_required(parent, name).then(|| " Required.".to_owned()),
            field
                .get("default")
                .map(|default| format!(" Default: `{default}`.")),
            earlier
                .as_ref()
                .map(|earlier| format!(" Its fields are those of `{earlier}`.")),
        ];
        let notes: String = notes.into_iter().flatten().collect();
        *text += &format!(
            "| `{path}` | {} | {}{notes} |\n",
            type_name(field),
            json::text(field, "description")
        );
        if let (Some(shape), None) = (shape, earlier) {
            described.push((shape, path.clone()));
            rows(
                inner,
                &format!(
                    "{path}{}.",
                    if field.get("items").is_some() {
                        "[]"
                    } else {
                        ""
                    }
                ),
                described,
                text,
            );
        }
    }
}

fn type_name(schema: &Value) -> String {
    let choices: Vec<_> = json::items(schema, "enum")
        .iter()
        .filter_map(Value::as_str)
        .map(|choice| format!("`{choice}`"))
        .collect();
    match json::text(schema, "type") {
        _ if !choices.is_empty() => choices.join(", "),
        "array" => format!("list of {}", type_name(json::get(schema, "items"))),
        "object" if schema.get("additionalProperties").is_some() => "map".into(),
        other => other.into(),
    }
}
