//! From the files that people have to checked objects.
//!
//! ```text
//! files ─▶ documents ─variables─▶ text ─tree─▶ nodes with places ─manifest─▶ JSON ─assembly─▶ clusters with machines
//! ```

mod assembly;
mod classes;
mod documents;
mod files;
mod manifest;
mod overlay;
mod pools;
mod report;
mod secret;
mod tree;
mod variables;

use std::cell::Cell;
use std::path::PathBuf;

pub use overlay::{Namespacing, load_for_overlay};
pub use report::Report;
use serde_json::Value;
use slackwater_api::Gates;
use slackwater_lifecycle::batch::{Given, GivenCluster, Secrets};

use self::files::{MOST_BYTES, MOST_MIB};
use self::manifest::Manifest;
use crate::sign_in::Route;

/// What the objects are read for, which decides how much must be right.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Validation,
    /// As for building, and with the clusters that Cluster API would make from a class.
    Planning,
    Building,
    /// A cluster is found by its name and region, so a fault elsewhere must not keep it alive.
    Removal,
    /// As for a removal, and with the clusters of a class.
    Looking,
    /// They are judged once they lie over a management cluster's objects.
    Overlay,
}

impl Purpose {
    fn builds(self) -> bool {
        matches!(self, Self::Planning | Self::Building)
    }

    fn is_lenient(self) -> bool {
        matches!(self, Self::Removal | Self::Looking)
    }

    fn expands_classes(self) -> bool {
        matches!(self, Self::Validation | Self::Planning | Self::Looking)
    }
}

#[derive(Default)]
pub struct Input {
    pub clusters: Vec<GivenCluster>,
    pub secrets: Secrets,
    /// For the clusters whose identity is among the files.
    pub routes: Vec<Route>,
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
    let Some((mut manifests, unparsed)) = read(paths, purpose, gates, &mut report) else {
        return (Input::default(), report);
    };
    pools::set_aside(&mut manifests, purpose, gates, &mut report);
    let classes = classes::expand(&mut manifests, purpose, &mut report);
    let mut input = assembly::assemble(&manifests, classes, purpose, gates, &mut report);
    input.withheld.extend(unparsed);
    (input, report)
}

/// With the kinds of the documents that play no part and do not parse. Yields nothing if the input is too large.
fn read(
    paths: &[PathBuf],
    purpose: Purpose,
    gates: &Gates,
    report: &mut Report,
) -> Option<(Vec<Manifest>, Vec<String>)> {
    let inserted = Cell::new(0);
    let variable = |name: &str| {
        let value = std::env::var(name).ok()?;
        inserted.set(inserted.get() + value.len() as u64);
        (inserted.get() <= MOST_BYTES).then_some(value)
    };
    let mut reader = manifest::Reader::new(purpose, gates, &variable);
    for file in files::read(paths, report) {
        for document in documents::split(&file) {
            reader.read(document, report);
        }
    }
    if inserted.get() > MOST_BYTES {
        *report = Report::default();
        report.error(&format!(
            "variables add more than {MOST_MIB} MiB to the input"
        ));
        return None;
    }
    Some((reader.manifests, reader.unparsed))
}
