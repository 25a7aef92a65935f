//! A management cluster as the command line uses it: read once, as the controller would see it.

mod access;
mod approvals;
mod assembly;
mod checks;
mod listing;
mod overlay;
mod schemas;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::Value;
use slackwater_api::catalog::ObjectName;
use slackwater_api::kind::{ROSA_NEEDS_CAPA, UNSUPPORTED};
use slackwater_api::view::Login;
use slackwater_api::{Gates, ObjectKind, VERSION, keys, metadata};
use slackwater_aws::Identity;
use slackwater_lifecycle::batch::{Concern, Finding, GivenCluster, Level, Secrets};

pub use self::access::roles;
use self::assembly::Assembly;
use self::checks::Checker;
use self::listing::Listing;
use self::overlay::Overlaid;
pub use crate::identity::Given as GivenCredentials;
use crate::kubernetes::{self, Kubernetes, RequestError};
use crate::stored_versions;

pub struct Management {
    kubernetes: Kubernetes,
    /// The URL of its API server.
    pub address: String,
}

pub struct Selection<'a> {
    /// The empty one is all.
    pub namespaces: BTreeSet<String>,
    /// Of Clusters, AWSClusters or AWSManagedControlPlanes. None is all.
    pub names: &'a [String],
    pub controller_namespace: &'a str,
    pub aim: Aim,
    /// If there are any, they are laid over the stored objects, and only the clusters that they bear on are taken.
    pub files: Option<&'a Files>,
}

/// What the clusters are wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// One that is being deleted is left out.
    Upkeep,
    Removal,
    /// Each is taken whatever its faults, and without its bootstrap data.
    Looking,
}

/// What is about to be applied.
#[derive(Default)]
pub struct Files {
    /// Those of Cluster API and its providers, each with its namespace.
    pub objects: Vec<Value>,
    /// Those of theirs that have no bearing on AWS. They are only checked against their schemas.
    pub bystanders: Vec<Value>,
    pub credentials: GivenCredentials,
}

#[derive(Default)]
pub struct Found {
    pub clusters: Vec<GivenCluster>,
    pub secrets: Secrets,
    pub identities: Vec<(Login, Identity)>,
    pub findings: Vec<Finding>,
}

impl Selection<'_> {
    fn has(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|wanted| wanted == name)
    }
}

impl Management {
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Self> {
        let config = kubernetes::config(kubeconfig, context).await?;
        Ok(Self {
            kubernetes: Kubernetes::discover(&config).await?,
            address: config.cluster_url.to_string(),
        })
    }

    pub fn default_namespace(&self) -> &str {
        self.kubernetes.client.default_namespace()
    }

    /// Every AWSCluster and AWSManagedControlPlane.
    pub async fn cluster_objects(&self) -> Result<Vec<(ObjectKind, Value)>> {
        let mut all = Vec::new();
        for kind in ObjectKind::ALL.into_iter().filter(|kind| kind.is_cluster()) {
            let objects = kubernetes::list(self.kubernetes.api(kind.into(), "")).await?;
            all.extend(objects.into_iter().map(|object| (kind, object)));
        }
        Ok(all)
    }

    /// Writes nothing.
    pub async fn read(&self, selection: &Selection<'_>, gates: &Gates) -> Result<Found> {
        let mut found = Found::default();
        if selection.namespaces.contains("") {
            self.check_old_versions(&mut found.findings).await;
        }
        let mut listing = Listing::of(&self.kubernetes, selection, gates).await?;
        found.findings.append(&mut listing.findings);
        let overlaid = Overlaid::new(listing.stored, listing.files, gates, &mut found.findings);
        let assembly = Assembly::new(&overlaid);
        let checker = Checker::new(&self.kubernetes, selection, gates, &overlaid.catalog);

        let mut names = BTreeSet::new();
        let mut inputs = BTreeSet::new();
        for cluster in assembly.clusters() {
            let known_as = [
                metadata::name(&cluster.infrastructure.object),
                cluster.name(),
            ]
            .map(str::to_owned);
            if !known_as.iter().any(|name| selection.has(name)) {
                continue;
            }
            names.extend(known_as);
            let own_inputs = assembly.inputs_of(&cluster, checker.identities_of(&cluster));
            if selection.files.is_none_or(|files| {
                overlaid.bears_on(&own_inputs) || checker.uses_secret(&cluster, files)
            }) {
                inputs.extend(own_inputs);
                checker.add(cluster, &mut found).await?;
            }
        }
        if selection.names.is_empty() {
            found.findings.extend(overlaid.strays(&inputs));
        }
        if selection.files.is_none() {
            self.find_unsupported(selection, gates, &mut found.findings)
                .await?;
        }
        if found
            .findings
            .iter()
            .all(|finding| finding.level != Level::Error)
        {
            check_all_found(selection, &names)?;
        }
        Ok(found)
    }

    async fn find_unsupported(
        &self,
        selection: &Selection<'_>,
        gates: &Gates,
        findings: &mut Vec<Finding>,
    ) -> Result<()> {
        let switched_off = ObjectKind::ALL
            .into_iter()
            .filter(|kind| kind.has_resources() && !kind.is_enabled(gates));
        let switched_off = switched_off.map(|kind| {
            (
                kind.definition().group,
                kind.plural(),
                "its feature gate is off",
            )
        });
        let lacking = UNSUPPORTED.map(|(group, plural)| (group, plural, ROSA_NEEDS_CAPA));
        for (group, plural, why) in switched_off.chain(lacking) {
            for namespace in &selection.namespaces {
                for object in
                    kubernetes::list(self.kubernetes.any(group, VERSION, plural, namespace)).await?
                {
                    let name = ObjectName::of(&object);
                    if selection
                        .has(metadata::label(&object, keys::CLUSTER_NAME).unwrap_or(&name.name))
                    {
                        let text = format!(
                            "{plural} {}/{} would not be reconciled: {why}",
                            name.namespace, name.name
                        );
                        findings.push(Finding {
                            concern: Concern::Unsupported,
                            ..Finding::invalid(name, text)
                        });
                    }
                }
            }
        }
        Ok(())
    }

    async fn check_old_versions(&self, findings: &mut Vec<Finding>) {
        let checking = async {
            for cure in stored_versions::cures(&self.kubernetes).await? {
                findings.push(Finding {
                    level: Level::Error,
                    concern: Concern::Unsupported,
                    object: None,
                    text: cure,
                });
            }
            for cure in stored_versions::cures_for_writers(&self.kubernetes).await? {
                findings.push(Finding::advice(None, cure));
            }
            Ok::<_, RequestError>(())
        };
        if let Err(error) = checking.await {
            findings.push(Finding::advice(
                None,
                format!("cannot check for objects of an older version: {error}"),
            ));
        }
    }
}

fn check_all_found(selection: &Selection, found: &BTreeSet<String>) -> Result<()> {
    let wanted = selection.names.iter().filter(|name| !found.contains(*name));
    let missing: Vec<_> = wanted.map(String::as_str).collect();
    if missing.is_empty() && (!found.is_empty() || selection.files.is_some()) {
        return Ok(());
    }
    let place = if selection.namespaces.contains("") {
        "any namespace".into()
    } else {
        format!(
            "namespace {}",
            Vec::from_iter(selection.namespaces.clone()).join(", ")
        )
    };
    bail!(
        "there is no AWSCluster or AWSManagedControlPlane {} in {place}",
        missing.join(", ")
    )
}
