//! Decides what each document is, and reads it.

use std::rc::Rc;
use std::sync::LazyLock;

use serde_json::{Value, json};
use slackwater_api::catalog::ObjectName;
use slackwater_api::kind::{CORE_GROUP, ROSA_NEEDS_CAPA};
use slackwater_api::{CoreKind, Findings, Gates, ObjectKind, Path, json, metadata, schema};
use slackwater_lifecycle::batch::{Concern, Finding};
use slackwater_plan::names;

use super::Purpose;
use super::documents::Document;
use super::report::{Report, Severity, Source};
use super::tree::{self, Allowance, Node};
use super::variables::{self, Environment};

/// Kubernetes takes none longer, and every fault would repeat it.
const LONGEST_NAME: usize = 253;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It is checked, and applied if it has resources.
    Ours(ObjectKind),
    Owner(CoreKind),
    Secret,
    /// It plays no part.
    Other,
}

pub struct Manifest {
    pub role: Role,
    pub object: Value,
    /// The report has said why it plays no part.
    pub is_set_aside: bool,
    node: Rc<Node>,
    source: Rc<Source>,
}

static METADATA: LazyLock<Value> = LazyLock::new(|| {
    let text = json!({"type": "string"});
    let texts = json!({"additionalProperties": text});
    json!({"properties": {"name": text, "namespace": text, "labels": texts, "annotations": texts}})
});

/// The fields that we read in objects of Cluster API and Kubernetes.
static OTHERS: LazyLock<Value> = LazyLock::new(|| {
    let text = json!({"type": "string"});
    let texts = json!({"additionalProperties": text});
    let mut spec = json!({
        "paused": {"type": "boolean"},
        "clusterName": text,
        "version": text,
        "failureDomain": text,
        "infrastructureRef": texts,
        "controlPlaneRef": texts,
        "bootstrap": {"properties": {"dataSecretName": text, "configRef": texts}},
        "clusterNetwork": {"properties": {"apiServerPort": {"type": "integer"}}},
    });
    let machine = spec.clone();
    json::set(&mut spec, "template.properties.spec.properties", machine);
    json::set(&mut spec, "replicas.type", "integer");
    json!({"properties": {"spec": {"properties": spec}, "data": texts, "stringData": texts}})
});

pub struct Reader<'a> {
    purpose: Purpose,
    gates: &'a Gates,
    environment: Environment<'a>,
    allowance: Allowance,
    pub manifests: Vec<Manifest>,
    /// The kinds of the documents that play no part and do not parse.
    pub unparsed: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(purpose: Purpose, gates: &'a Gates, environment: Environment<'a>) -> Self {
        Self {
            purpose,
            gates,
            environment,
            allowance: Allowance::default(),
            manifests: Vec::new(),
            unparsed: Vec::new(),
        }
    }

    pub fn read(&mut self, document: Document, report: &mut Report) {
        let filled = variables::fill(&document.text, self.environment);
        let parsed = tree::parse(&filled.text, &mut self.allowance);
        let source = Rc::new(Source {
            is_secret: may_hold_secret(&document.text),
            document,
            filled,
        });
        match parsed {
            Ok(None) => {}
            Ok(Some(root)) => {
                for node in objects_in(root) {
                    self.read_object(node, &source, report);
                }
            }
            Err((place, message)) => match other_kind(&source.document) {
                Some(kind) => {
                    report.skip(kind.to_owned());
                    self.unparsed.push(kind.to_owned());
                }
                None => report.at(Severity::Error, &source, place, &message),
            },
        }
    }

    fn read_object(&mut self, node: Rc<Node>, source: &Rc<Source>, report: &mut Report) {
        let api_version = node.text_at("apiVersion");
        let kind = node.text_at("kind");
        if kind.is_empty() {
            return report.at(
                Severity::Error,
                source,
                node.place,
                "this is not a Kubernetes object: it has no kind",
            );
        }
        let misspelt = misspelt(api_version, kind);
        let role = role(api_version, kind);
        let mut object = node.to_json(match role {
            Role::Ours(kind) => schema::of(kind),
            Role::Owner(_) | Role::Secret => &OTHERS,
            Role::Other => &Value::Null,
        });
        json::set_or_remove(
            &mut object,
            "metadata",
            node.get("metadata")
                .map(|metadata| metadata.to_json(&METADATA)),
        );
        let mut manifest = Manifest {
            role,
            object,
            is_set_aside: false,
            node,
            source: source.clone(),
        };

        if let Some(meant) = misspelt {
            let message = format!("{}: no such kind; did you mean {meant}?", manifest.label());
            return report.at(
                Severity::Error,
                source,
                manifest.node.locate(&Path::of("kind").0),
                &message,
            );
        }
        if let Role::Ours(kind) = role {
            // Whether a pool plays a part depends on other documents.
            let is_undecided = kind == ObjectKind::Pool && self.purpose != Purpose::Overlay;
            if !self.wants(kind, &manifest) {
                manifest.role = Role::Other;
            } else if !is_undecided && !manifest.admit(kind, report) {
                return;
            }
        }
        if let Some(reason) = self.reason_to_skip(role, &manifest) {
            manifest.set_aside(Concern::Unsupported, reason, report);
        }
        self.manifests.push(manifest);
    }

    fn wants(&self, kind: ObjectKind, manifest: &Manifest) -> bool {
        let serves_a_run =
            kind.has_resources() || kind.is_config() || kind == ObjectKind::ManagedCluster;
        match self.purpose {
            Purpose::Overlay => kind.is_enabled(self.gates),
            _ if kind != ObjectKind::Pool
                && kind != ObjectKind::PoolTemplate
                && !kind.is_enabled(self.gates) =>
            {
                false
            }
            Purpose::Validation if kind == ObjectKind::Pool || !kind.has_resources() => {
                !manifest.lacks_variables()
            }
            _ => serves_a_run,
        }
    }

    /// For what a user may well expect to be built. `role` is the one that its kind gives it.
    fn reason_to_skip(&self, role: Role, manifest: &Manifest) -> Option<&'static str> {
        let is_rosa = json::text(&manifest.object, "kind").starts_with("ROSA")
            && json::text(&manifest.object, "apiVersion").contains(CORE_GROUP);
        match role {
            Role::Ours(kind)
                if kind.has_resources()
                    && (kind != ObjectKind::Pool || self.purpose == Purpose::Overlay)
                    && !kind.is_enabled(self.gates) =>
            {
                Some("its feature gate is off")
            }
            _ => is_rosa.then_some(ROSA_NEEDS_CAPA),
        }
    }
}

/// The items of a list, or else the document itself.
fn objects_in(root: Rc<Node>) -> Vec<Rc<Node>> {
    if let Some(items) = root.get("items")
        && root.text_at("kind").ends_with("List")
    {
        return items.items().to_vec();
    }
    if root.items().is_empty() {
        vec![root]
    } else {
        root.items().to_vec()
    }
}

fn role(api_version: &str, kind: &str) -> Role {
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let known = match group {
        CORE_GROUP => CoreKind::named(kind).map(Role::Owner),
        "" if kind == "Secret" => Some(Role::Secret),
        // The check of its apiVersion will say what is missing.
        "" => ObjectKind::named(kind).map(Role::Ours),
        _ => ObjectKind::in_group(group, kind).map(Role::Ours),
    };
    known.unwrap_or(Role::Other)
}

/// The kind of a document that cannot be parsed, if it plainly plays no part.
fn other_kind(document: &Document) -> Option<&str> {
    let kind = document.glance("kind")?;
    let api_version = document.glance("apiVersion").unwrap_or_default();
    (!kind.ends_with("List") && role(api_version, kind) == Role::Other).then_some(kind)
}

/// Skipping such a document would leave a cluster out of a run that succeeds.
fn misspelt(api_version: &str, kind: &str) -> Option<ObjectKind> {
    if ObjectKind::named(kind).is_some() {
        return None;
    }
    ObjectKind::ALL.into_iter().find(|meant| {
        api_version.starts_with(meant.definition().group)
            && strsim::damerau_levenshtein(&meant.name().to_lowercase(), &kind.to_lowercase()) <= 1
    })
}

/// Goes by the text, since it must also hold for a document that cannot be parsed.
fn may_hold_secret(text: &str) -> bool {
    let words: Vec<_> = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    words.windows(2).any(|pair| pair == ["kind", "Secret"]) || words.contains(&"stringData")
}

/// As a nested object, or as the text of one.
fn has_secret_inside(value: &Value) -> bool {
    match value {
        Value::String(text) => may_hold_secret(text),
        Value::Array(items) => items.iter().any(has_secret_inside),
        Value::Object(fields) => {
            // A mere reference to a Secret has no data.
            let is_secret = json::text(value, "kind") == "Secret" && fields.contains_key("data");
            is_secret || fields.contains_key("stringData") || fields.values().any(has_secret_inside)
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

impl Manifest {
    pub fn label(&self) -> String {
        let kind = json::text(&self.object, "kind");
        let name = metadata::name(&self.object);
        if name.is_empty()
            || name.len() > LONGEST_NAME
            || self.source.filled.gaps_in(name).next().is_some()
        {
            return kind.to_owned();
        }
        format!("{kind} {name}")
    }

    /// Its kind and name, unless those cannot be shown.
    pub fn name(&self) -> ObjectName {
        let mut name = ObjectName::of(&self.object);
        for part in [&mut name.namespace, &mut name.name] {
            if part.len() > LONGEST_NAME || self.source.filled.gaps_in(part).next().is_some() {
                part.clear();
            }
        }
        name
    }

    /// An object that Cluster API would make from this one. Its faults are shown at this one's place.
    pub fn derive(&self, kind: ObjectKind, object: Value) -> Self {
        Self {
            role: Role::Ours(kind),
            object,
            is_set_aside: false,
            node: self.node.clone(),
            source: self.source.clone(),
        }
    }

    pub fn set_aside(&mut self, concern: Concern, reason: &str, report: &mut Report) {
        self.role = Role::Other;
        self.is_set_aside = true;
        self.remark(
            concern,
            format!("Skipped {}: {reason}", self.label()),
            report,
        );
    }

    pub fn remark(&self, concern: Concern, text: String, report: &mut Report) {
        report.remark(Finding {
            concern,
            ..Finding::uncompared(self.name(), text)
        });
    }

    pub fn complain(&self, path: &Path, message: &str, report: &mut Report) {
        self.note(Severity::Error, path, message, report);
    }

    pub fn note(&self, severity: Severity, path: &Path, message: &str, report: &mut Report) {
        let field = if path.0.is_empty() {
            String::new()
        } else {
            format!("{path}: ")
        };
        report.at_found(
            severity,
            Some(self.name()),
            &self.source,
            || self.node.locate(&path.0),
            &format!("{}: {field}{message}", self.label()),
        );
    }

    pub fn report(&self, findings: &Findings, report: &mut Report) {
        for fault in &findings.errors {
            self.complain(&fault.path, &fault.message, report);
        }
        for fault in &findings.warnings {
            self.note(Severity::Warning, &fault.path, &fault.message, report);
        }
    }

    /// Reports each variable that these fields lack. The empty field is the whole object.
    pub fn is_filled(&self, fields: &[&str], report: &mut Report) -> bool {
        let mut is_filled = true;
        for field in fields {
            let node = if field.is_empty() {
                Some(self.node.as_ref())
            } else {
                self.node.get(field)
            };
            for (place, text) in node.into_iter().flat_map(Node::scalars) {
                for gap in self.source.filled.gaps_in(text) {
                    report.at(Severity::Error, &self.source, place, gap);
                    is_filled = false;
                }
            }
        }
        is_filled
    }

    /// Variables are how people keep tokens out of files, and we cannot tell those from others in a kind that we do not know.
    pub fn can_be_printed(&self) -> bool {
        !self.source.document.text.contains("${") && !has_secret_inside(&self.object)
    }

    /// Says whether one of our objects can be used: all its variables are set, and we serve its version.
    pub fn admit(&mut self, kind: ObjectKind, report: &mut Report) -> bool {
        self.is_filled(&[""], report) && self.upgrade(kind, report)
    }

    pub fn lacks_variables(&self) -> bool {
        let scalars = self.node.scalars();
        scalars
            .iter()
            .any(|(_, text)| self.source.filled.gaps_in(text).next().is_some())
    }

    /// Brings the object to the version that we serve. Says whether that was possible.
    fn upgrade(&mut self, kind: ObjectKind, report: &mut Report) -> bool {
        let version = json::text(&self.object, "apiVersion");
        let current = kind.api_version();
        if version == format!("{}/v1beta1", kind.definition().group) {
            name_subnets(&mut self.object);
        } else if version != current {
            self.complain(
                &Path::of("apiVersion"),
                &format!("it must be {current}, or v1beta1 of that group"),
                report,
            );
            return false;
        }
        json::set(&mut self.object, "apiVersion", current);
        true
    }
}

/// v1beta1 has the same fields, but its subnets needed no `id`.
fn name_subnets(object: &mut Value) {
    let cluster = metadata::name(object).to_owned();
    let Some(Value::Array(subnets)) = json::get_mut(object, "spec.network.subnets") else {
        return;
    };
    for subnet in subnets {
        if subnet.is_object() && json::text(subnet, "id").is_empty() {
            let is_public = json::get(subnet, "isPublic") == true;
            let id = names::subnet(&cluster, is_public, json::text(subnet, "availabilityZone"));
            json::set(subnet, "id", id);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_however_it_is_nested_and_a_reference_to_one_is_none() {
        let nested = json!({"objects": [{"kind": "Secret", "data": {"password": "eA=="}}]});
        let as_text = json!({"data": {"addon.yaml": "kind: Secret\ndata: {password: eA==}"}});
        let reference = json!({"spec": {"resources": [{"kind": "Secret", "name": "addon"}]}});
        assert_eq!(
            [nested, as_text, reference].map(|value| has_secret_inside(&value)),
            [true, true, false]
        );
    }
}
