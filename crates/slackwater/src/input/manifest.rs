//! Decides what each document is, and reads those that matter.

use std::rc::Rc;
use std::sync::LazyLock;

use serde_json::{Value, json};
use slackwater_api::{API_VERSION, Findings, GROUP, Kind, Path, json, schema};

use super::Purpose;
use super::documents::Document;
use super::report::{Report, Severity, Source};
use super::tree::{self, Node};
use super::variables::{self, Environment};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Ours(Kind),
    Cluster,
    Machine,
    Secret,
}

pub struct Manifest {
    pub role: Role,
    pub object: Value,
    node: Rc<Node>,
    source: Rc<Source>,
}

static METADATA: LazyLock<Value> = LazyLock::new(|| {
    let (text, texts) = (
        json!({"type": "string"}),
        json!({"additionalProperties": {"type": "string"}}),
    );
    json!({"properties": {"name": text, "namespace": text, "labels": texts, "annotations": texts}})
});

/// The fields that we read in objects of Cluster API and Kubernetes.
static OTHERS: LazyLock<Value> = LazyLock::new(|| {
    let (text, texts) = (
        json!({"type": "string"}),
        json!({"additionalProperties": {"type": "string"}}),
    );
    let spec = json!({
        "paused": {"type": "boolean"},
        "clusterName": text,
        "version": text,
        "infrastructureRef": texts,
        "bootstrap": {"properties": {"dataSecretName": text}},
        "clusterNetwork": {"properties": {"apiServerPort": {"type": "integer"}}},
    });
    json!({"properties": {"spec": {"properties": spec}, "data": texts, "stringData": texts}})
});

fn role(api_version: &str, kind: &str) -> Option<Role> {
    match (
        api_version.split_once('/').map_or("", |(group, _)| group),
        kind,
    ) {
        ("cluster.x-k8s.io", "Cluster") => Some(Role::Cluster),
        ("cluster.x-k8s.io", "Machine") => Some(Role::Machine),
        ("", "Secret") => Some(Role::Secret),
        (GROUP | "", _) => Kind::named(kind).map(Role::Ours),
        _ => None,
    }
}

/// Skipping such a document would leave a cluster out of a run that succeeds.
fn misspelt(api_version: &str, kind: &str) -> Option<Kind> {
    let is_near = |meant: &Kind| {
        strsim::damerau_levenshtein(&meant.name().to_lowercase(), &kind.to_lowercase()) <= 1
    };
    let is_unknown = api_version.starts_with(GROUP) && Kind::named(kind).is_none();
    Kind::ALL.into_iter().filter(|_| is_unknown).find(is_near)
}

/// Goes by the text, since it must also hold for a document that cannot be parsed.
fn may_hold_secret(text: &str) -> bool {
    let words: Vec<_> = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    words.windows(2).any(|pair| pair == ["kind", "Secret"]) || words.contains(&"stringData")
}

pub fn read(
    document: Document,
    purpose: Purpose,
    environment: Environment,
    report: &mut Report,
) -> Vec<Manifest> {
    let filled = variables::fill(&document.text, environment);
    let parsed = tree::parse(&filled.text);
    let source = Rc::new(Source {
        is_secret: may_hold_secret(&document.text),
        document,
        filled,
    });
    let root = match (parsed, source.document.glance("kind")) {
        (Ok(root), _) => root,
        (Err(_), Some(kind))
            if !kind.ends_with("List")
                && role(
                    source.document.glance("apiVersion").unwrap_or_default(),
                    kind,
                )
                .is_none() =>
        {
            report.skip(kind.to_owned());
            None
        }
        (Err((place, message)), _) => {
            report.at(Severity::Error, &source, place, &message);
            None
        }
    };
    let is_list =
        |root: &Node| root.text_at("kind").ends_with("List") && root.get("items").is_some();
    let objects =
        root.into_iter()
            .flat_map(|root| match root.get("items").filter(|_| is_list(&root)) {
                Some(items) => items.items().to_vec(),
                None if !root.items().is_empty() => root.items().to_vec(),
                None => vec![root],
            });
    objects
        .filter_map(|node| object(node, &source, purpose, report))
        .collect()
}

fn object(
    node: Rc<Node>,
    source: &Rc<Source>,
    purpose: Purpose,
    report: &mut Report,
) -> Option<Manifest> {
    let (kind, name) = (node.text_at("kind"), node.text_at("metadata.name"));
    if kind.is_empty() {
        report.at(
            Severity::Error,
            source,
            node.place,
            "this is not a Kubernetes object: it has no kind",
        );
        return None;
    }
    let label = if name.is_empty() || source.filled.gaps_in(name).next().is_some() {
        kind.to_owned()
    } else {
        format!("{kind} {name}")
    };
    let has_gaps = || {
        node.scalars()
            .iter()
            .any(|(_, text)| source.filled.gaps_in(text).next().is_some())
    };
    let role = role(node.text_at("apiVersion"), kind).filter(|role| match role {
        Role::Ours(Kind::Cluster | Kind::Machine) => true,
        Role::Ours(_) => purpose == Purpose::Validation && !has_gaps(),
        _ => true,
    });
    let Some(role) = role else {
        match misspelt(node.text_at("apiVersion"), kind) {
            Some(meant) => {
                let message = format!("{label}: no such kind; did you mean {meant}?");
                report.at(
                    Severity::Error,
                    source,
                    node.locate(&Path::of("kind").0),
                    &message,
                );
            }
            None => report.skip(label),
        }
        return None;
    };
    let mut object = node.to_json(if let Role::Ours(kind) = role {
        schema::of(kind)
    } else {
        &OTHERS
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
        node,
        source: source.clone(),
    };
    let is_usable = !matches!(role, Role::Ours(_))
        || manifest.is_filled(&[""], report) && manifest.upgrade(report);
    is_usable.then_some(manifest)
}

impl Manifest {
    pub fn label(&self) -> String {
        let name = json::name(&self.object);
        let shown = if self.source.filled.gaps_in(name).next().is_some() {
            ""
        } else {
            name
        };
        format!("{} {shown}", json::text(&self.object, "kind"))
            .trim_end()
            .to_owned()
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
        report.at(
            severity,
            &self.source,
            self.node.locate(&path.0),
            &format!("{}: {field}{message}", self.label()),
        );
    }

    pub fn report(&self, findings: &Findings, report: &mut Report) {
        findings
            .errors
            .iter()
            .for_each(|fault| self.complain(&fault.path, &fault.message, report));
        findings
            .warnings
            .iter()
            .for_each(|fault| self.note(Severity::Warning, &fault.path, &fault.message, report));
    }

    /// Reports each variable that these fields lack. The empty field is the whole object.
    pub fn is_filled(&self, fields: &[&str], report: &mut Report) -> bool {
        let nodes = fields.iter().filter_map(|field| {
            if field.is_empty() {
                Some(self.node.as_ref())
            } else {
                self.node.get(field)
            }
        });
        let scalars = nodes.flat_map(Node::scalars);
        let gaps: Vec<_> = scalars
            .flat_map(|(place, text)| {
                self.source
                    .filled
                    .gaps_in(text)
                    .map(move |gap| (place, gap))
            })
            .collect();
        gaps.iter()
            .for_each(|(place, gap)| report.at(Severity::Error, &self.source, *place, gap));
        gaps.is_empty()
    }

    /// v1beta1 has the same fields, but its subnets needed no `id`.
    fn upgrade(&mut self, report: &mut Report) -> bool {
        let version = json::text(&self.object, "apiVersion");
        if version == format!("{GROUP}/v1beta1") {
            let name = json::name(&self.object).to_owned();
            let subnets = json::get_mut(&mut self.object, "spec.network.subnets")
                .and_then(Value::as_array_mut);
            for subnet in subnets
                .into_iter()
                .flatten()
                .filter(|subnet| subnet.is_object() && json::text(subnet, "id").is_empty())
            {
                let id = slackwater_plan::names::subnet(
                    &name,
                    json::get(subnet, "isPublic") == true,
                    json::text(subnet, "availabilityZone"),
                );
                json::set(subnet, "id", id);
            }
        } else if version != API_VERSION {
            self.complain(
                &Path::of("apiVersion"),
                &format!("it must be {API_VERSION}, or v1beta1 of that group"),
                report,
            );
            return false;
        }
        json::set(&mut self.object, "apiVersion", API_VERSION);
        true
    }
}
