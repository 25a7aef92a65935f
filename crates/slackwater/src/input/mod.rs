//! From the files that people have to checked objects.
//!
//! ```text
//! files ─▶ documents ─variables─▶ text ─tree─▶ nodes with places ─manifest─▶ JSON ─assembly─▶ clusters with machines
//! ```

mod assembly;
mod documents;
mod files;
mod manifest;
mod pools;
mod report;
mod tree;
mod variables;

use std::cell::Cell;
use std::path::PathBuf;

pub use report::Report;
use serde_json::Value;
use slackwater_api::Gates;
use slackwater_lifecycle::batch::{Given, GivenCluster, Secrets};

use self::files::{MOST_BYTES, MOST_MIB};

/// What the objects are read for, which decides how much must be right.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Validation,
    Building,
    /// A cluster is found by its name and region, so a fault elsewhere must not keep it alive.
    Removal,
}

#[derive(Default)]
pub struct Input {
    pub clusters: Vec<GivenCluster>,
    pub secrets: Secrets,
    /// The objects that play no part in a run.
    pub others: Vec<Value>,
    /// The names of those that cannot be printed again: they hold Secrets, use variables, or do not parse.
    pub withheld: Vec<String>,
    /// How many objects were checked.
    pub checked: usize,
}

impl Input {
    /// The clusters' objects, each after its owner.
    pub fn objects(&self, current: impl Fn(&Given) -> Value) -> Vec<Value> {
        let mut objects = Vec::new();
        for given in self.clusters.iter().flat_map(GivenCluster::objects) {
            objects.extend(given.owner.clone());
            objects.push(current(given));
            objects.extend(given.config.iter().map(|(_, config)| config.clone()));
        }
        objects
    }
}

/// The input is of use only if the report has no errors.
pub fn load(paths: &[PathBuf], purpose: Purpose, gates: &Gates) -> (Input, Report) {
    let mut report = Report::default();
    let inserted = Cell::new(0);
    let variable = |name: &str| {
        let value = std::env::var(name).ok()?;
        inserted.set(inserted.get() + value.len() as u64);
        (inserted.get() <= MOST_BYTES).then_some(value)
    };
    let mut reader = manifest::Reader::new(purpose, gates, &variable);
    for file in files::read(paths, &mut report) {
        for document in documents::split(&file) {
            reader.read(document, &mut report);
        }
    }
    if inserted.get() > MOST_BYTES {
        let mut report = Report::default();
        report.error(&format!(
            "variables add more than {MOST_MIB} MiB to the input"
        ));
        return (Input::default(), report);
    }
    pools::set_aside(&mut reader.manifests, purpose, gates, &mut report);
    let mut input = assembly::assemble(&reader.manifests, purpose, gates, &mut report);
    input.withheld.extend(reader.unparsed);
    (input, report)
}
