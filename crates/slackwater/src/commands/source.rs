//! Where a command's clusters come from: files, a management cluster, both, or their tags in AWS.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use slackwater_api::Gates;
use slackwater_api::catalog::ObjectName;
use slackwater_controller::live::{Aim, Files, Management, Selection};
use slackwater_lifecycle::batch::{Finding, GivenCluster, Level};

use crate::args::{ManagementFlags, Origin};
use crate::aws_flags::AwsFlags;
use crate::host::CommandLineHost;
use crate::input::{self, Input, Namespacing, Purpose, Report};
use crate::show;
use crate::show::progress::Activity;
use crate::sign_in::{Applies, Route};

/// Clusters, with a host that has their Secrets and identities.
pub struct Source {
    pub clusters: Vec<GivenCluster>,
    pub host: CommandLineHost,
    /// All but the errors have been printed.
    pub findings: Vec<Finding>,
}

/// The files cannot be used. The faults have been printed.
#[derive(Debug)]
pub struct FaultyInput {
    errors: usize,
    pub findings: Vec<Finding>,
}

impl fmt::Display for FaultyInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} in the input; nothing was written",
            show::count(self.errors, "fault")
        )
    }
}

impl std::error::Error for FaultyInput {}

fn accept(report: Report) -> Result<Vec<Finding>, FaultyInput> {
    report.print();
    match report.errors() {
        0 => Ok(report.findings),
        errors => Err(FaultyInput {
            errors,
            findings: report.findings,
        }),
    }
}

pub fn read_files(
    paths: &[PathBuf],
    purpose: Purpose,
    gates: &Gates,
) -> Result<(Input, Vec<Finding>)> {
    let (input, report) = input::load(paths, purpose, gates);
    Ok((input, accept(report)?))
}

pub async fn connect(flags: &ManagementFlags) -> Result<Management> {
    Management::connect(flags.kubeconfig.as_deref(), flags.context.as_deref()).await
}

impl Source {
    pub fn of_input(input: &Input, findings: Vec<Finding>, flags: &AwsFlags) -> Self {
        Self {
            clusters: input.clusters.clone(),
            host: CommandLineHost::new(flags, input.secrets.clone(), input.routes.clone()),
            findings,
        }
    }

    /// From its files if it has any, and else from the management cluster.
    pub async fn of_origin(origin: &Origin, purpose: Purpose, flags: &AwsFlags) -> Result<Self> {
        if origin.paths.is_empty() {
            let management = connect(&origin.management)
                .await
                .context("without -f, clusters come from a management cluster")?;
            return Self::of_management(&management, origin, purpose, None, flags).await;
        }
        if origin.names_a_management_cluster() {
            bail!(
                "names, -n, -A, --kubeconfig and --context are for a management cluster, and cannot be used with -f, other than by plan --live"
            );
        }
        let (input, findings) = read_files(&origin.paths, purpose, &flags.gates())?;
        Ok(Self::of_input(&input, findings, flags))
    }

    /// From the management cluster, with its files laid over that.
    pub async fn of_overlay(origin: &Origin, flags: &AwsFlags) -> Result<Self> {
        let management = connect(&origin.management)
            .await
            .context("--live needs a management cluster")?;
        let namespacing = Namespacing {
            namespace: origin
                .namespace
                .as_deref()
                .unwrap_or(management.default_namespace()),
            is_required: origin.namespace.is_some(),
        };
        let (files, report) = input::load_for_overlay(&origin.paths, namespacing, &flags.gates());
        let findings = accept(report)?;
        let mut source =
            Self::of_management(&management, origin, Purpose::Planning, Some(&files), flags)
                .await?;
        source.findings.splice(..0, findings);
        Ok(source)
    }

    async fn of_management(
        management: &Management,
        origin: &Origin,
        purpose: Purpose,
        files: Option<&Files>,
        flags: &AwsFlags,
    ) -> Result<Self> {
        let selection = Selection {
            namespaces: namespaces(management, origin, files),
            names: &origin.names,
            controller_namespace: &origin.controller_namespace,
            aim: match purpose {
                Purpose::Looking => Aim::Looking,
                Purpose::Removal => Aim::Removal,
                _ => Aim::Upkeep,
            },
            files,
        };
        let activity = Activity::start("Reading the management cluster");
        let found = management.read(&selection, &flags.gates()).await?;
        drop(activity);
        for finding in &found.findings {
            show::finding(finding);
        }
        let route = |(login, identity)| Route {
            login,
            identity,
            applies: Applies::Always,
        };
        let routes = found.identities.into_iter().map(route).collect();
        Ok(Self {
            clusters: found.clusters,
            host: CommandLineHost::new(flags, found.secrets, routes),
            findings: found.findings,
        })
    }

    /// For a command that goes on without the objects that the controller would leave unreconciled.
    pub fn warn_of_errors(&self) {
        for finding in self
            .findings
            .iter()
            .filter(|finding| finding.level == Level::Error)
        {
            show::warning(&finding.text);
        }
    }
}

impl Origin {
    pub(super) fn check_names_no_management_cluster(&self) -> Result<()> {
        ensure!(
            !self.names_a_management_cluster(),
            "--region asks only AWS, so it cannot be used with names, -n, -A, --kubeconfig or --context"
        );
        Ok(())
    }

    fn names_a_management_cluster(&self) -> bool {
        !self.names.is_empty()
            || self.namespace.is_some()
            || self.all_namespaces
            || self.management.are_given()
    }
}

fn namespaces(management: &Management, origin: &Origin, files: Option<&Files>) -> BTreeSet<String> {
    let objects = files.iter().flat_map(|files| &files.objects);
    let mut namespaces: BTreeSet<_> = objects
        .map(|object| ObjectName::of(object).namespace)
        .collect();
    // An identity has no namespace, and clusters in any may use it.
    if origin.all_namespaces || namespaces.contains("") && origin.namespace.is_none() {
        return [String::new()].into();
    }
    namespaces.remove("");
    if namespaces.is_empty() {
        namespaces.insert(
            origin
                .namespace
                .as_deref()
                .unwrap_or(management.default_namespace())
                .into(),
        );
    }
    namespaces
}
