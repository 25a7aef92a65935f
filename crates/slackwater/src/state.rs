//! The file of `--state`. It does for manifests what an API server does for the controller: it keeps what a run writes
//! back, and a manifest is applied on top of that.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use slackwater_api::catalog::ObjectName;
use slackwater_api::{json, merge, metadata, printable};
use slackwater_lifecycle::batch::GivenCluster;
use slackwater_plan::names;

use crate::own_files;

/// Users keep these files, so every later release must read this format.
const FORMAT: u64 = 1;
const MARK: &str = "slackwaterState";
const KEPT: [&str; 3] = ["metadata.annotations", "spec", "status"];

pub struct State {
    path: PathBuf,
    /// For each object, what was `applied` and the `result`.
    objects: Map<String, Value>,
    /// The objects as the manifests have them now.
    applied: BTreeMap<ObjectName, Value>,
}

impl State {
    /// One that does not exist is empty.
    pub fn open(path: &Path) -> Result<Self> {
        let objects =
            read(path).with_context(|| format!("cannot use the state in {}", path.display()))?;
        Ok(Self {
            path: path.into(),
            objects,
            applied: BTreeMap::new(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    pub fn digest(&self) -> String {
        names::digest(&*printable::without_passwords(
            &json!(self.objects).to_string(),
        ))
    }

    /// Gives the objects what earlier runs wrote back.
    pub fn recall(&mut self, clusters: &mut [GivenCluster]) {
        for cluster in clusters {
            for given in std::iter::once(&mut cluster.infrastructure).chain(&mut cluster.members) {
                let name = given.name();
                let applied = kept_part(&given.object);
                if let Some(entry) = self.objects.get(&name.to_string()) {
                    let merged = merge::client_side(
                        json::get(entry, "result"),
                        json::get(entry, "applied"),
                        &applied,
                    );
                    for field in KEPT {
                        json::set_or_remove(
                            &mut given.object,
                            field,
                            Some(json::get(&merged, field).clone())
                                .filter(|value| !value.is_null()),
                        );
                    }
                }
                self.applied.insert(name, applied);
            }
        }
    }

    /// Takes the latest version of an object.
    pub fn note(&mut self, object: &Value) {
        let name = ObjectName::of(object);
        if metadata::is_released(object) {
            self.objects.remove(&name.to_string());
        } else if let Some(applied) = self.applied.get(&name) {
            self.objects.insert(
                name.to_string(),
                json!({"applied": applied, "result": kept_part(object)}),
            );
        }
    }

    pub fn forget(&mut self, clusters: &[GivenCluster]) {
        for given in clusters.iter().flat_map(GivenCluster::objects) {
            self.objects.remove(&given.name().to_string());
        }
    }

    pub fn save(&self) -> Result<()> {
        let text = format!("{:#}\n", json!({MARK: FORMAT, "objects": self.objects}));
        own_files::replace(&self.path, &text)
            .with_context(|| format!("cannot save the state in {}", self.path.display()))
    }
}

fn kept_part(object: &Value) -> Value {
    let mut kept = json!({});
    for field in KEPT {
        json::set(&mut kept, field, json::get(object, field).clone());
    }
    json::drop_nulls(&mut kept);
    kept
}

fn read(path: &Path) -> Result<Map<String, Value>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        result => result?,
    };
    // As `mktemp` leaves it.
    if bytes.is_empty() {
        return Ok(Map::new());
    }
    let mut document = own_files::parse(&bytes, MARK, FORMAT)
        .context("it is not a state file of this Slackwater")?;
    Ok(serde_json::from_value(
        json::slot(&mut document, "objects").take(),
    )?)
}
