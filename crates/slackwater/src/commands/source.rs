//! Where a command's clusters come from: files, or a management cluster.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use slackwater_api::Gates;
use slackwater_controller::live::{self, Found, Selection};

use crate::args::Origin;
use crate::input::{self, Input, Purpose};
use crate::show;

pub fn from_files(paths: &[PathBuf], purpose: Purpose, gates: &Gates) -> Result<Input> {
    let (input, report) = input::load(paths, purpose, gates);
    report.print();
    if report.errors() > 0 {
        bail!(
            "{} in the input; nothing was written",
            show::count(report.errors(), "fault")
        );
    }
    Ok(input)
}

pub async fn from_origin(origin: &Origin, purpose: Purpose, gates: &Gates) -> Result<Found> {
    if !origin.paths.is_empty() {
        let Input {
            clusters, secrets, ..
        } = from_files(&origin.paths, purpose, gates)?;
        return Ok(Found {
            clusters,
            secrets,
            ..Found::default()
        });
    }
    let selection = Selection {
        kubeconfig: origin.kubeconfig.as_deref(),
        namespace: if origin.all_namespaces {
            Some("")
        } else {
            origin.namespace.as_deref()
        },
        names: &origin.names,
        controller_namespace: &origin.controller_namespace,
    };
    live::read(selection, gates)
        .await
        .context("without -f, clusters come from a management cluster")
}
