//! Where a command's clusters come from: files, or a management cluster.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use slackwater_api::Gates;
use slackwater_controller::live::{self, Selection};
use slackwater_lifecycle::batch::GivenCluster;

use crate::args::Origin;
use crate::aws_flags::AwsFlags;
use crate::host::CommandLineHost;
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

/// Clusters, with a host that has their Secrets and identities.
pub struct Source {
    pub clusters: Vec<GivenCluster>,
    pub host: CommandLineHost,
    /// Why each object that the controller would leave unreconciled would be.
    pub problems: Vec<String>,
}

pub async fn from_origin(origin: &Origin, purpose: Purpose, flags: &AwsFlags) -> Result<Source> {
    if !origin.paths.is_empty() {
        let input = from_files(&origin.paths, purpose, &flags.gates())?;
        let host = CommandLineHost::new(flags, input.secrets, Vec::new());
        return Ok(Source {
            clusters: input.clusters,
            host,
            problems: Vec::new(),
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
    let found = live::read(selection, &flags.gates()).await;
    let found = found.context("without -f, clusters come from a management cluster")?;
    for warning in &found.warnings {
        show::warning(warning);
    }
    let host = CommandLineHost::new(flags, found.secrets, found.identities);
    Ok(Source {
        clusters: found.clusters,
        host,
        problems: found.problems,
    })
}
