//! Takes a cluster only as far as the controller would reconcile it, and fetches its credentials and bootstrap data.

use anyhow::{Result, bail};
use slackwater_api::approval::Held;
use slackwater_api::catalog::{Catalog, ObjectName};
use slackwater_api::machine::{self, Surroundings};
use slackwater_api::pool::{self, PoolSurroundings};
use slackwater_api::view::{Credentials, Placement};
use slackwater_api::{
    Findings, Gates, ObjectKind, any_cluster, fargate, json, metadata, node_group,
};
use slackwater_aws::Identity;
use slackwater_lifecycle::batch::{Finding, Given, GivenCluster, Level};
use slackwater_lifecycle::identities::{self, Errand, Link, check_not_withdrawn};
use slackwater_lifecycle::store::{Inputs, Lookup, Store};

use super::{Aim, Files, Found, Selection};
use crate::identity::{Access, Identities};
use crate::kubernetes::Kubernetes;
use crate::secrets;

pub(super) struct Checker<'a> {
    kubernetes: &'a Kubernetes,
    selection: &'a Selection<'a>,
    gates: &'a Gates,
    identities: Identities,
    /// It holds only the identities.
    store: Store,
}

impl<'a> Checker<'a> {
    pub fn new(
        kubernetes: &'a Kubernetes,
        selection: &'a Selection,
        gates: &'a Gates,
        catalog: &Catalog,
    ) -> Self {
        let store = Store::default();
        for kind in [
            ObjectKind::ControllerIdentity,
            ObjectKind::RoleIdentity,
            ObjectKind::StaticIdentity,
        ] {
            for identity in catalog.of_kind(kind.name()) {
                store.put(kind.into(), identity);
            }
        }
        let mut identities = Identities::new(
            kubernetes.clone(),
            selection.controller_namespace.into(),
            gates,
            Access::ReadOnly,
        );
        if let Some(files) = selection.files {
            identities.given = files.credentials.clone();
        }
        Self {
            kubernetes,
            selection,
            gates,
            identities,
            store,
        }
    }

    pub fn identities_of(&self, cluster: &GivenCluster) -> Vec<ObjectName> {
        let links = self.chain(cluster).into_iter();
        links
            .map(|link| ObjectName::new(link.key.kind.name(), "", &link.key.name))
            .collect()
    }

    /// Whether the files hold its access key, or the bootstrap data of one of its members.
    pub fn uses_secret(&self, cluster: &GivenCluster, files: &Files) -> bool {
        let is_given = |namespace: &str, name: &str| {
            files
                .credentials
                .secrets
                .contains_key(&(namespace.into(), name.into()))
        };
        let has_key = |link: &Link| match &link.identity {
            Lookup::Found(identity) => {
                matches!(&identity.credentials, Credentials::Secret(name) if is_given(self.selection.controller_namespace, name))
            }
            Lookup::Absent | Lookup::Unreadable(_) => false,
        };
        let mut data = cluster.members.iter().filter_map(bootstrap_secret);
        self.chain(cluster).iter().any(has_key)
            || data.any(|name| is_given(cluster.namespace(), name))
    }

    fn chain(&self, cluster: &GivenCluster) -> Vec<Link> {
        let chain = |login| identities::chain(&login, &self.store, &mut Inputs::default());
        cluster.login().map(chain).unwrap_or_default()
    }

    pub async fn add(&self, mut cluster: GivenCluster, found: &mut Found) -> Result<()> {
        let (placement, identity) = match self.check_cluster(&cluster).await {
            Ok(checked) => checked,
            Err(error) => {
                found
                    .findings
                    .push(unreconciled(&cluster.infrastructure, &error.to_string()));
                return Ok(());
            }
        };
        if self.selection.aim == Aim::Upkeep && !take_for_upkeep(&cluster, &mut found.findings) {
            return Ok(());
        }
        if self.selection.aim != Aim::Looking {
            for member in std::mem::take(&mut cluster.members) {
                let findings = self.check_member(&member, &placement);
                if !findings.errors.is_empty() {
                    found
                        .findings
                        .push(unreconciled(&member, &findings.summary()));
                } else if self.selection.aim == Aim::Removal
                    || !metadata::is_deleting(&member.object)
                {
                    self.add_secret(&member, found).await?;
                    cluster.members.push(member);
                }
            }
        }
        if found
            .identities
            .iter()
            .all(|(login, _)| *login != placement.login)
        {
            found.identities.push((placement.login, identity));
        }
        found.clusters.push(cluster);
        Ok(())
    }

    async fn check_cluster(&self, given: &GivenCluster) -> Result<(Placement, Identity)> {
        let Given { kind, object, .. } = &given.infrastructure;
        let mut findings = Findings::default();
        any_cluster::read(
            *kind,
            object,
            given.cluster_view()?.as_ref(),
            self.gates,
            &mut findings,
        );
        findings.excuse(|fault| self.selection.aim == Aim::Looking && !fault.hinders_removal());
        if !findings.errors.is_empty() {
            bail!(findings.summary());
        }
        let placement = any_cluster::placement(*kind, object)?;
        let errand = if metadata::is_deleting(object) {
            Errand::ClusterDeletion
        } else {
            Errand::Upkeep
        };
        check_not_withdrawn(
            &placement.login,
            errand,
            &self.store,
            &mut Inputs::default(),
        )?;
        let identity = self
            .identities
            .resolve(&placement.login, &self.store, &mut Inputs::default())
            .await?;
        Ok((placement, identity))
    }

    fn check_member(&self, given: &Given, placement: &Placement) -> Findings {
        let mut findings = Findings::default();
        let (object, gates) = (&given.object, self.gates);
        match given.kind {
            ObjectKind::Pool => drop(pool::read(
                object,
                PoolSurroundings::of(placement),
                gates,
                &mut findings,
            )),
            ObjectKind::NodeGroup => drop(node_group::read(
                object,
                PoolSurroundings::of(placement),
                gates,
                &mut findings,
            )),
            ObjectKind::FargateProfile => {
                drop(fargate::read(object, placement, gates, &mut findings))
            }
            _ => drop(machine::read(
                object,
                Surroundings::of(placement),
                gates,
                &mut findings,
            )),
        }
        findings
    }

    async fn add_secret(&self, given: &Given, found: &mut Found) -> Result<()> {
        let Some(name) = bootstrap_secret(given) else {
            return Ok(());
        };
        let key = (
            metadata::namespace(&given.object).to_owned(),
            name.to_owned(),
        );
        let secret = match self.identities.given.secrets.get(&key) {
            Some(from_files) => Ok(Some(from_files.clone())),
            None => secrets::get(self.kubernetes, &key.0, name).await,
        };
        match secret {
            Ok(secret) => found.secrets.extend(secret.map(|secret| (key, secret))),
            Err(error) if error.status == Some(403) => {
                let unplanned = if given.kind == ObjectKind::Machine {
                    "launch"
                } else {
                    "bootstrap data"
                };
                let text = format!(
                    "the {unplanned} of {} is not planned: {error}",
                    given.name()
                );
                found
                    .findings
                    .push(Finding::uncompared(given.name(), text).at(Level::Note));
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}

/// Says what is held or on its way out, and whether there is a cluster to keep up.
fn take_for_upkeep(cluster: &GivenCluster, findings: &mut Vec<Finding>) -> bool {
    let arguments = format!("{} -n {}", cluster.name(), cluster.namespace());
    for given in cluster
        .objects()
        .filter(|given| Held::of(&given.object).is_some())
    {
        let text = format!(
            "the controller holds changes of {} until `slackwater approve {arguments}`",
            given.name()
        );
        findings.push(Finding::advice(Some(given.name()), text).at(Level::Note));
    }
    let Given { object, owner, .. } = &cluster.infrastructure;
    if metadata::is_deleting(object) || owner.as_ref().is_some_and(metadata::is_deleting) {
        let text = format!(
            "cluster {} is being deleted: `slackwater plan --destroy {arguments}` shows what goes",
            cluster.title()
        );
        findings.push(Finding::uncompared(cluster.infrastructure.name(), text));
        return false;
    }
    for member in cluster
        .members
        .iter()
        .filter(|member| metadata::is_deleting(&member.object))
    {
        let text = format!("{} is being deleted", member.name());
        findings.push(Finding::uncompared(member.name(), text).at(Level::Note));
    }
    true
}

/// The name of the Secret whose data a member has yet to use.
fn bootstrap_secret(member: &Given) -> Option<&str> {
    if member.kind == ObjectKind::Machine && machine::is_launched(&member.object) {
        return None;
    }
    let spec = json::get(
        member.owner.as_ref()?,
        member.kind.definition().owner?.machine_spec_field(),
    );
    Some(json::text(spec, "bootstrap.dataSecretName")).filter(|name| !name.is_empty())
}

fn unreconciled(given: &Given, why: &str) -> Finding {
    Finding::invalid(
        given.name(),
        format!("{} would not be reconciled: {why}", given.name()),
    )
}
