//! Cluster API's two contracts, met by one API version.
//!
//! Readiness is always written for both. They disagree on `status.failureDomains`, a map under v1beta1 and a list under
//! v1beta2, so the installed CRD picks its shape.

use serde_json::{Map, Value, json};

use crate::{ObjectKind, VERSION, json, metadata};

/// The labels by which a CRD tells Cluster API that it meets a contract. The newer wins, and an empty one is absent.
pub const OLD_LABEL: &str = "cluster.x-k8s.io/v1beta1";
pub const NEW_LABEL: &str = "cluster.x-k8s.io/v1beta2";

const FAILURE_DOMAINS: &str = "failureDomains";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Map,
    List,
}

impl Shape {
    /// That of the failure domains in `status`.
    pub fn of(status: &Value) -> Self {
        if json::get(status, FAILURE_DOMAINS).is_array() {
            Self::List
        } else {
            Self::Map
        }
    }
}

/// What the installed CRD of a kind asks of its objects' status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstalledCrd {
    pub failure_domains: Shape,
    /// It is CAPA's, and drops the fields that only we have.
    pub prunes: bool,
}

impl InstalledCrd {
    pub fn of(crd: &Value) -> Self {
        let versions = json::items(crd, "spec.versions");
        let ours = versions
            .iter()
            .find(|version| json::text(version, "name") == VERSION);
        let fields = "schema.openAPIV3Schema.properties.status.properties";
        let fields = json::get(ours.unwrap_or(&Value::Null), fields);
        let domains = json::get(fields, FAILURE_DOMAINS);
        let takes_a_list = domains.get("type").is_none()
            && json::get(domains, "x-kubernetes-preserve-unknown-fields") == true;
        let asks_for_one = metadata::label(crd, NEW_LABEL).is_some_and(|value| !value.is_empty());
        Self {
            failure_domains: if takes_a_list && asks_for_one {
                Shape::List
            } else {
                Shape::Map
            },
            prunes: json::get(fields, "conditions.items.properties.observedGeneration").is_null(),
        }
    }
}

/// Brings a status, whoever wrote it, into the form that Cluster API reads.
pub fn conform(kind: ObjectKind, object: &mut Value, shape: Shape) {
    let milestones: &[_] = match kind {
        ObjectKind::ControlPlane => &[
            ("ready", "provisioned"),
            ("initialized", "controlPlaneInitialized"),
        ],
        ObjectKind::EksConfig | ObjectKind::NodeadmConfig => &[("ready", "dataSecretCreated")],
        ObjectKind::FargateProfile => &[],
        _ => &[("ready", "provisioned")],
    };
    for (older, newer) in milestones {
        if json::get(object, &format!("status.{older}")) == true {
            json::set(object, &format!("status.initialization.{newer}"), true);
        }
    }
    // Cluster API would read the conditions in it instead of ours.
    json::remove(object, "status.v1beta2");
    if let Some(domains) = json::get_mut(object, "status.failureDomains") {
        *domains = match (domains.take(), shape) {
            (Value::Object(by_name), Shape::List) => as_list(by_name),
            (Value::Array(list), Shape::Map) => as_map(list),
            (unchanged, _) => unchanged,
        };
    }
}

fn as_list(by_name: Map<String, Value>) -> Value {
    let named = |(name, mut domain): (String, Value)| {
        json::set(&mut domain, "name", name);
        domain
    };
    by_name.into_iter().map(named).collect()
}

fn as_map(list: Vec<Value>) -> Value {
    let mut by_name = json!({});
    for mut domain in list {
        // CAPA's CRD reads a stored list as nameless entries.
        let name = json::text(&domain, "name").to_owned();
        if !name.is_empty() {
            json::remove(&mut domain, "name");
            *json::member(&mut by_name, &name) = domain;
        }
    }
    by_name
}

/// What to do about a CRD under which objects may be stored in another version, which only CAPA can convert.
pub fn check_stored_versions(crd: &Value) -> Result<(), String> {
    let stored = json::items(crd, "status.storedVersions").iter();
    let mut versions = stored.filter_map(Value::as_str);
    match versions.find(|version| *version != VERSION) {
        Some(version) => Err(cure_for_stored_version(metadata::name(crd), version)),
        None => Ok(()),
    }
}

pub fn cure_for_stored_version(crd: &str, version: &str) -> String {
    let stored = json!({"status": {"storedVersions": [VERSION]}});
    format!(
        "{crd} may have objects that are stored as {version}, and Slackwater cannot convert them. While CAPA runs, \
         store them anew with `kubectl get {crd} -A -o json | kubectl replace -f -`, and if that succeeds record it with \
         `kubectl patch crd {crd} --subresource=status --type=merge -p '{stored}'`"
    )
}

pub fn cure_for_old_writer(kind: ObjectKind, namespace: &str, name: &str) -> String {
    let reset = json!({"metadata": {"managedFields": [{}]}});
    format!(
        "{kind} {name} records a writer of an older version, so a server-side apply to it would fail without CAPA. \
         Forget its writers with `kubectl patch -n {namespace} {} {name} --type=merge -p '{reset}'`",
        kind.plural()
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crd;

    #[test]
    fn failure_domains_go_from_map_to_list_and_back_whole() {
        let map = json!({"a": {"controlPlane": true, "attributes": {"k": "v"}}, "b": {}});
        let mut object = json!({"status": {"ready": true, "failureDomains": map, "v1beta2": {}}});
        conform(ObjectKind::Cluster, &mut object, Shape::List);
        let list =
            json!([{"name": "a", "controlPlane": true, "attributes": {"k": "v"}}, {"name": "b"}]);
        let provisioned = json!({"provisioned": true});
        assert_eq!(
            object["status"],
            json!({"ready": true, "initialization": provisioned, "failureDomains": list})
        );

        object["status"]["ready"] = false.into();
        conform(ObjectKind::Cluster, &mut object, Shape::Map);
        assert_eq!(object["status"]["failureDomains"], map);
        assert_eq!(object["status"]["initialization"], provisioned);
    }

    #[test]
    fn a_list_takes_both_the_label_and_a_schema_that_can_hold_it() {
        let shape_after = |change: fn(&mut Value)| {
            let mut crd = crd::of(ObjectKind::Cluster);
            change(&mut crd);
            InstalledCrd::of(&crd).failure_domains
        };
        assert_eq!(shape_after(|_| {}), Shape::List);
        let empty_label = |crd: &mut Value| crd["metadata"]["labels"][NEW_LABEL] = "".into();
        assert_eq!(shape_after(empty_label), Shape::Map);
        let typed = |crd: &mut Value| {
            let schema = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
            schema["properties"]["status"]["properties"][FAILURE_DOMAINS] =
                json!({"type": "object"});
        };
        assert_eq!(shape_after(typed), Shape::Map);
    }
}
