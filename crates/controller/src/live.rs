//! Reads clusters from a management cluster, once and without writing, as the controller would see them.

mod access;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::Value;
use slackwater_api::kind::{ROSA_NEEDS_CAPA, UNSUPPORTED};
use slackwater_api::machine::{self, Surroundings};
use slackwater_api::pool::{self, PoolSurroundings};
use slackwater_api::view::{Login, MachinePoolView, MachineView, Placement};
use slackwater_api::{
    AnyKind, CoreKind, Findings, Gates, ObjectKind, VERSION, any_cluster, fargate, keys, metadata,
    node_group,
};
use slackwater_aws::Identity;
use slackwater_lifecycle::batch::{Given, GivenCluster, Secrets};
use slackwater_lifecycle::identities::{Errand, check_not_withdrawn};
use slackwater_lifecycle::store::{Inputs, Key, Store};

pub use self::access::roles;
use crate::identity::{Access, Identities};
use crate::kubernetes::{self, Kubernetes, RequestError};
use crate::{secrets, stored_versions};

pub struct Selection<'a> {
    pub kubeconfig: Option<&'a Path>,
    /// Absent is the kubeconfig's, and empty is all.
    pub namespace: Option<&'a str>,
    /// Of Clusters, AWSClusters or AWSManagedControlPlanes. None is all.
    pub names: &'a [String],
    pub controller_namespace: &'a str,
}

#[derive(Default)]
pub struct Found {
    pub clusters: Vec<GivenCluster>,
    pub secrets: Secrets,
    pub identities: Vec<(Login, Identity)>,
    /// Why each object that the controller would leave unreconciled would be.
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
}

pub async fn read(selection: Selection<'_>, gates: &Gates) -> Result<Found> {
    let kubernetes = Kubernetes::discover(&kubernetes::config(selection.kubeconfig).await?).await?;
    let namespace = selection
        .namespace
        .unwrap_or(kubernetes.client.default_namespace());
    let reader = Reader::list(
        &kubernetes,
        namespace,
        selection.controller_namespace,
        gates,
    )
    .await?;
    let is_selected = |name: &str| {
        selection.names.is_empty() || selection.names.iter().any(|wanted| wanted == name)
    };

    let mut found = Found::default();
    if namespace.is_empty() {
        check_old_versions(&kubernetes, &mut found).await;
    }
    let mut names = BTreeSet::new();
    let kinds = ObjectKind::ALL.into_iter().filter(|kind| kind.is_cluster());
    for (kind, aws_cluster) in
        kinds.flat_map(|kind| reader.all(kind).map(move |object| (kind, object)))
    {
        let known_as = [
            metadata::name(aws_cluster),
            metadata::cluster_name(aws_cluster),
        ];
        if known_as.into_iter().any(is_selected) {
            names.extend(known_as);
            reader.add_cluster(kind, aws_cluster, &mut found).await?;
        }
    }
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
        for object in kubernetes::list(kubernetes.any(group, VERSION, plural, namespace)).await? {
            let name = metadata::name(&object);
            if is_selected(metadata::label(&object, keys::CLUSTER_NAME).unwrap_or(name)) {
                let namespace = metadata::namespace(&object);
                let problem = format!("{plural} {namespace}/{name} would not be reconciled: {why}");
                found.problems.push(problem);
            }
        }
    }

    let wanted = selection.names.iter().map(String::as_str);
    let missing: Vec<_> = wanted.filter(|name| !names.contains(name)).collect();
    if found.problems.is_empty() && (names.is_empty() || !missing.is_empty()) {
        let place = if namespace.is_empty() {
            "any namespace".into()
        } else {
            format!("namespace {namespace}")
        };
        bail!(
            "there is no AWSCluster or AWSManagedControlPlane {} in {place}",
            missing.join(", ")
        );
    }
    Ok(found)
}

async fn check_old_versions(kubernetes: &Kubernetes, found: &mut Found) {
    let checking = async {
        found
            .problems
            .extend(stored_versions::cures(kubernetes).await?);
        found
            .warnings
            .extend(stored_versions::cures_for_writers(kubernetes).await?);
        Ok::<_, RequestError>(())
    };
    if let Err(error) = checking.await {
        found.warnings.push(format!(
            "cannot check for objects of an older version: {error}"
        ));
    }
}

struct Reader<'a> {
    kubernetes: &'a Kubernetes,
    gates: &'a Gates,
    identities: Identities,
    /// For the identities.
    store: Store,
    objects: BTreeMap<Key, Value>,
}

impl<'a> Reader<'a> {
    async fn list(
        kubernetes: &'a Kubernetes,
        namespace: &str,
        controller_namespace: &str,
        gates: &'a Gates,
    ) -> Result<Self> {
        let store = Store::default();
        let mut objects = BTreeMap::new();
        for kind in AnyKind::watched(gates) {
            // A role from before a kind was served has no right to list its owners, and needs none while there are no objects.
            if matches!(kind, AnyKind::Core(owner) if !is_needed(owner, &objects)) {
                continue;
            }
            // Their Secrets are what counts.
            if kind.reconciled().is_some_and(ObjectKind::is_config) {
                continue;
            }
            for object in kubernetes::list(kubernetes.api(kind, namespace)).await? {
                store.put(kind, &object);
                objects.insert(Key::of(kind, &object), object);
            }
        }
        let identities = Identities::new(
            kubernetes.clone(),
            controller_namespace.into(),
            gates,
            Access::ReadOnly,
        );
        Ok(Self {
            kubernetes,
            gates,
            identities,
            store,
            objects,
        })
    }

    fn all(&self, kind: ObjectKind) -> impl Iterator<Item = &Value> {
        self.objects
            .iter()
            .filter(move |(key, _)| key.kind == kind.into())
            .map(|(_, object)| object)
    }

    /// `fallback_owner` is the name of its owner, if no reference says so yet.
    fn given(&self, kind: ObjectKind, object: &Value, fallback_owner: &str) -> Given {
        let owner = kind.owner_of(object).and_then(|(owner_kind, name)| {
            let name = if name.is_empty() {
                fallback_owner
            } else {
                name
            };
            self.objects
                .get(&Key::new(owner_kind, metadata::namespace(object), name))
        });
        Given::new(kind, object.clone(), owner.cloned())
    }

    async fn add_cluster(
        &self,
        kind: ObjectKind,
        aws_cluster: &Value,
        found: &mut Found,
    ) -> Result<()> {
        let infrastructure = self.given(kind, aws_cluster, metadata::cluster_name(aws_cluster));
        let mut cluster = GivenCluster {
            infrastructure,
            members: Vec::new(),
        };
        let (placement, identity) = match self.check_cluster(&cluster).await {
            Ok(checked) => checked,
            Err(error) => {
                found
                    .problems
                    .push(unreconciled(&cluster.infrastructure, &error.to_string()));
                return Ok(());
            }
        };
        let kinds = ObjectKind::ALL.into_iter();
        for kind in kinds.filter(|kind| kind.has_resources() && !kind.is_cluster()) {
            for object in self.all(kind) {
                let is_member = metadata::namespace(object) == cluster.namespace()
                    && kind.cluster_of(object) == Some(cluster.name());
                if !is_member {
                    continue;
                }
                let given = self.given(kind, object, "");
                let findings = self.check_member(&given, &placement);
                if !findings.errors.is_empty() {
                    found
                        .problems
                        .push(unreconciled(&given, &findings.summary()));
                } else if !metadata::is_deleting(object) {
                    self.add_secret(&given, found).await?;
                    cluster.members.push(given);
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
        let Some(owner) = &given.owner else {
            return Ok(());
        };
        let (name, unplanned) = match given.kind {
            ObjectKind::FargateProfile => return Ok(()),
            ObjectKind::Pool | ObjectKind::NodeGroup => (
                MachinePoolView::of(owner)?.bootstrap_secret,
                "bootstrap data",
            ),
            _ if machine::is_launched(&given.object) => return Ok(()),
            _ => (MachineView::of(owner)?.bootstrap_secret, "launch"),
        };
        let Some(name) = name else {
            return Ok(());
        };
        let namespace = metadata::namespace(owner);
        match secrets::get(self.kubernetes, namespace, &name).await {
            Ok(data) => found
                .secrets
                .extend(data.map(|data| ((namespace.into(), name), data))),
            Err(error) if error.status == Some(403) => {
                let warning = format!(
                    "the {unplanned} of {} {} is not planned: {error}",
                    given.kind,
                    given.key()
                );
                found.warnings.push(warning);
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}

/// `objects` are all that are of our kinds.
fn is_needed(owner: CoreKind, objects: &BTreeMap<Key, Value>) -> bool {
    let mut kinds = objects.keys().filter_map(|key| key.kind.reconciled());
    kinds.any(|kind| kind.definition().owner == Some(owner))
}

fn unreconciled(given: &Given, why: &str) -> String {
    format!(
        "{} {} would not be reconciled: {why}",
        given.kind,
        given.key()
    )
}
