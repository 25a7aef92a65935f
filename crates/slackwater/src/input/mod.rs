//! From the files that people have to checked objects.
//!
//! ```text
//! files ─▶ documents ─variables─▶ text ─tree─▶ nodes with places ─manifest─▶ JSON ─targets─▶ clusters with machines
//! ```

mod documents;
mod files;
mod manifest;
mod report;
mod targets;
mod tree;
mod variables;

use std::path::PathBuf;

pub use report::Report;
use slackwater_api::Gates;
use slackwater_controller::Subject;

/// What the objects are read for, which decides how much must be right.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Validation,
    Building,
    /// A cluster is found by its name and region, so a fault elsewhere must not keep it alive.
    Removal,
}

/// Yields targets only if the report has no errors.
pub fn load(paths: &[PathBuf], purpose: Purpose, gates: &Gates) -> (Vec<Subject>, Report) {
    let mut report = Report::default();
    let mut manifests = Vec::new();
    for file in files::read(paths, &mut report) {
        for document in documents::split(&file) {
            manifests.extend(manifest::read(
                document,
                purpose,
                &|name| std::env::var(name).ok(),
                &mut report,
            ));
        }
    }
    let targets = targets::assemble(manifests, purpose, gates, &mut report);
    (
        if report.errors() == 0 {
            targets
        } else {
            Vec::new()
        },
        report,
    )
}
