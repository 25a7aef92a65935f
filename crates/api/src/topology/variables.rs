//! The variables that a ClusterClass's patches can read: the Cluster's own, and the built-in ones.

use serde_json::{Value, json};

use super::Unexpanded;
use super::class::{Class, class_of};
use crate::{json, keys, metadata};

/// The values of `given`, a list of names and values, with the defaults of their fields.
pub(super) fn read(class: Class, given: &Value) -> Result<Value, Unexpanded> {
    let mut values = json!({});
    for variable in given.as_array().into_iter().flatten() {
        let name = json::text(variable, "name");
        let mut definitions = class.list("variables").iter();
        let definition = definitions.find(|definition| json::text(definition, "name") == name);
        let definition = definition
            .ok_or_else(|| Unexpanded::Invalid(format!("its class has no variable {name}")))?;
        let mut value = json::get(variable, "value").clone();
        json::drop_nulls(&mut value);
        complete(&mut value, schema_of(definition), name).map_err(Unexpanded::Invalid)?;
        *json::member(&mut values, name) = value;
    }
    Ok(values)
}

/// Those of the whole cluster.
pub(super) fn of_cluster(class: Class, cluster: &Value) -> Result<Value, Unexpanded> {
    let mut values = read(class, json::get(cluster, "spec.topology.variables"))?;
    for definition in class.list("variables") {
        let name = json::text(definition, "name");
        if values.get(name).is_some() {
            continue;
        }
        let schema = schema_of(definition);
        if let Some(mut value) = schema.get("default").cloned() {
            complete(&mut value, schema, name).map_err(Unexpanded::Invalid)?;
            *json::member(&mut values, name) = value;
        } else if json::get(definition, "required") == true {
            return Err(Unexpanded::Invalid(format!(
                "its class requires the variable {name}"
            )));
        }
    }
    json::set(&mut values, "builtin.cluster", builtin(cluster));
    Ok(values)
}

fn schema_of(definition: &Value) -> &Value {
    json::get(definition, "schema.openAPIV3Schema")
}

/// Fills in defaults, and checks types, choices and which fields there are.
fn complete(value: &mut Value, schema: &Value, path: &str) -> Result<(), String> {
    let wanted = json::text(schema, "type");
    let fits = match wanted {
        "string" => value.is_string(),
        "integer" => value.is_i64(),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => true,
    };
    if !fits {
        return Err(format!("the variable {path} must be of the type {wanted}"));
    }
    let choices = json::items(schema, "enum");
    if !choices.is_empty() && !choices.contains(value) {
        return Err(format!(
            "the variable {path} must be one of {}",
            json!(choices)
        ));
    }
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                complete(
                    item,
                    json::get(schema, "items"),
                    &format!("{path}[{index}]"),
                )?;
            }
        }
        Value::Object(fields) => {
            let properties = json::get(schema, "properties");
            for (name, property) in json::entries(properties) {
                if let Some(default) = property.get("default") {
                    fields.entry(name).or_insert_with(|| default.clone());
                }
            }
            let mut required = json::items(schema, "required")
                .iter()
                .filter_map(Value::as_str);
            if let Some(missing) = required.find(|name| !fields.contains_key(*name)) {
                return Err(format!("the variable {path} needs the field {missing}"));
            }
            let takes_any = properties.is_null()
                || json::get(schema, "x-kubernetes-preserve-unknown-fields") == true;
            for (name, field) in fields {
                match properties.get(name).or(schema.get("additionalProperties")) {
                    Some(schema) => complete(field, schema, &format!("{path}.{name}"))?,
                    None if takes_any => {}
                    None => return Err(format!("the variable {path} has no field {name}")),
                }
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => {}
    }
    Ok(())
}

fn builtin(cluster: &Value) -> Value {
    let class = class_of(cluster);
    let class_name = class.as_ref().map(|class| &class.name);
    let class_namespace = class.as_ref().map(|class| &class.namespace);
    let mut labels = json::get(cluster, "metadata.labels").clone();
    *json::member(&mut labels, keys::CLUSTER_NAME) = metadata::name(cluster).into();
    *json::member(&mut labels, keys::TOPOLOGY_OWNED) = "".into();
    let mut unapplied = cluster.clone();
    metadata::remove_annotation(&mut unapplied, keys::LAST_APPLIED);
    let uid = match metadata::uid(cluster) {
        "" => super::UNKNOWN,
        uid => uid,
    };
    let mut builtin = json!({
        "name": metadata::name(cluster),
        "namespace": metadata::namespace(cluster),
        "uid": uid,
        "metadata": {"labels": labels, "annotations": json::get(&unapplied, "metadata.annotations")},
        "topology": {
            "version": json::get(cluster, "spec.topology.version"),
            "class": class_name,
            "classNamespace": class_namespace,
            "classRef": {"name": class_name, "namespace": class_namespace},
        },
    });
    let network = json::get(cluster, "spec.clusterNetwork");
    for (name, field) in [
        ("serviceDomain", "serviceDomain"),
        ("services", "services.cidrBlocks"),
        ("pods", "pods.cidrBlocks"),
    ] {
        if !json::get(network, field).is_null() {
            *json::member(json::slot(&mut builtin, "network"), name) =
                json::get(network, field).clone();
        }
    }
    json::drop_nulls(&mut builtin);
    builtin
}

/// `path` is such as `network.subnets[0].id`.
pub(super) fn look_up<'a>(variables: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.')
        .try_fold(variables, |value, segment| match segment.split_once('[') {
            Some((field, index)) => value
                .get(field)?
                .get(index.strip_suffix(']')?.parse::<usize>().ok()?),
            None => value.get(segment),
        })
}
