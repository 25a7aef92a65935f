//! Reads clusters from a management cluster, once and without writing, as the controller would see them.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::Value;
use slackwater_api::machine::{self, Surroundings};
use slackwater_api::{Findings, GROUP, Gates, Kind, cluster, json, keys};

use crate::identity::Identities;
use crate::kubernetes::{self, Kubernetes, Watched};
use crate::reconcile::bootstrap_data;
use crate::store::{self, Store, View};
use crate::{Subject, SubjectMachine};

/// CAPA's kinds that have no controller here.
const UNSUPPORTED: [(&str, &str); 9] = [
    (GROUP, "awsmachinepools"),
    (GROUP, "awsmanagedclusters"),
    (GROUP, "awsmanagedmachinepools"),
    (GROUP, "awsfargateprofiles"),
    (GROUP, "rosaclusters"),
    (GROUP, "rosanetworks"),
    (GROUP, "rosaroleconfigs"),
    ("controlplane.cluster.x-k8s.io", "awsmanagedcontrolplanes"),
    ("controlplane.cluster.x-k8s.io", "rosacontrolplanes"),
];

pub struct Selection<'a> {
    pub kubeconfig: Option<&'a Path>,
    /// Absent is the kubeconfig's, and empty is all.
    pub namespace: Option<&'a str>,
    /// Of AWSClusters or Clusters. None is all.
    pub names: &'a [String],
    pub controller_namespace: &'a str,
}

/// Also says why each object that the controller would leave unreconciled would be.
pub async fn read(selection: Selection<'_>, gates: &Gates) -> Result<(Vec<Subject>, Vec<String>)> {
    let kubernetes = Kubernetes::discover(kubernetes::client(selection.kubeconfig).await?).await?;
    let (namespace, store) = (
        selection
            .namespace
            .unwrap_or(kubernetes.client.default_namespace()),
        Arc::new(Store::default()),
    );
    for kind in Watched::all() {
        kubernetes::list(kubernetes.api(kind, namespace))
            .await?
            .into_iter()
            .for_each(|object| drop(store.put(kind, object)));
    }
    let identities = Identities::new(
        kubernetes.clone(),
        selection.controller_namespace.into(),
        gates.create_controller_identity,
        false,
    );
    let is_selected = |names: &[&str]| {
        selection.names.is_empty()
            || selection
                .names
                .iter()
                .any(|name| names.contains(&name.as_str()))
    };
    let (mut view, mut subjects, mut faults, mut met) =
        (View::new(&store), Vec::new(), Vec::new(), Vec::new());

    for key in store.keys(Watched::Ours(Kind::Cluster)) {
        let aws_cluster = view.own(&key);
        let name = cluster::name(&aws_cluster, &Value::Null).to_owned();
        if !is_selected(&[&key.name, &name]) {
            continue;
        }
        met.extend([key.name.clone(), name.clone()]);
        let (cluster, mut findings) = (
            view.get(Watched::Cluster, &key.namespace, &name),
            Findings::default(),
        );
        cluster::read(&aws_cluster, &cluster, gates, &mut findings);
        let identity = match identities.resolve(&mut view, &aws_cluster).await {
            Ok(identity) if findings.errors.is_empty() => identity,
            other => {
                faults.push(format!(
                    "AWSCluster {key} would not be reconciled: {}",
                    other
                        .err()
                        .map_or_else(|| findings.summary(), |it| it.message)
                ));
                continue;
            }
        };
        let mut machines = Vec::new();
        for (key, _) in store.marked(
            Watched::Ours(Kind::Machine),
            &[store::cluster_mark(&aws_cluster, &name)],
        ) {
            let (aws_machine, mut findings) = (view.own(&key), Findings::default());
            let machine = view.get(
                Watched::Machine,
                &key.namespace,
                json::owner(&aws_machine, "Machine").unwrap_or_default(),
            );
            machine::read(
                &aws_machine,
                Surroundings {
                    aws_cluster: &aws_cluster,
                    ..Surroundings::NONE
                },
                gates,
                &mut findings,
            );
            if !findings.errors.is_empty() {
                faults.push(format!(
                    "AWSMachine {key} would not be reconciled: {}",
                    findings.summary()
                ));
            } else if !json::is_deleting(&aws_machine) {
                machines.push(SubjectMachine {
                    data: bootstrap_data(&kubernetes, &aws_machine, &machine).await?,
                    aws_machine,
                    machine,
                });
            }
        }
        subjects.push(Subject {
            aws_cluster,
            cluster,
            identity,
            machines,
        });
    }

    for (group, plural) in UNSUPPORTED {
        let objects = kubernetes::list(kubernetes.any(group, "v1beta2", plural, namespace)).await?;
        for object in objects.iter().filter(|it| {
            is_selected(&[json::label(it, keys::CLUSTER_NAME).unwrap_or(json::name(it))])
        }) {
            faults.push(format!(
                "{plural} {}/{} would not be reconciled: Slackwater lacks this kind",
                json::namespace(object),
                json::name(object)
            ));
        }
    }
    let unmet: Vec<_> = selection
        .names
        .iter()
        .filter(|name| !met.contains(name))
        .cloned()
        .collect();
    let place = if namespace.is_empty() {
        "any namespace".into()
    } else {
        format!("namespace {namespace}")
    };
    ensure!(
        !faults.is_empty() || !met.is_empty() && unmet.is_empty(),
        "there is no AWSCluster {} in {place}",
        unmet.join(", ")
    );
    Ok((subjects, faults))
}
