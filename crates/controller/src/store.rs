//! The watched objects, and views that know when what they read has changed.
//!
//! Objects are kept trimmed and as text, which takes a fraction of the memory of a tree.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::future::select_all;
use serde_json::{Value, json};
use slackwater_api::{Findings, Gates, Kind, cluster, json, keys};
use slackwater_plan::fingerprint;
use tokio::sync::watch;

use crate::kubernetes::Watched;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub kind: Watched,
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(kind: Watched, namespace: &str, name: &str) -> Self {
        Self {
            kind,
            namespace: if kind.is_cluster_wide() {
                ""
            } else {
                namespace
            }
            .into(),
            name: name.into(),
        }
    }

    pub fn of(kind: Watched, object: &Value) -> Self {
        Self::new(kind, json::namespace(object), json::name(object))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// Digests of what matters in an object to its own task, and to those of others. Both are 0 while it is absent.
#[derive(Clone, Copy, Default, PartialEq)]
struct Digests {
    own: u64,
    shared: u64,
}

#[derive(Default)]
struct Entry {
    text: Option<Arc<str>>,
    /// What others read, where that is less than `text`.
    excerpt: Option<Arc<str>>,
    version: u64,
    /// What it can be found by: an AWSCluster's claims, or an AWSMachine's cluster.
    marks: Vec<String>,
    digests: watch::Sender<Digests>,
}

#[derive(Default)]
pub struct Store(Mutex<BTreeMap<Key, Entry>>);

impl Store {
    fn entries(&self) -> MutexGuard<'_, BTreeMap<Key, Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Our own writes come here before the watch brings them, so an older version never replaces a newer.
    pub fn put(&self, kind: Watched, object: Value) -> Value {
        let (key, object) = (Key::of(kind, &object), trimmed(kind, object));
        let version = json::text(&object, "metadata.resourceVersion")
            .parse()
            .unwrap_or(0);
        let (text, marks, digests) = (
            as_text(&object),
            marks(kind, &object),
            digests(kind, &object),
        );
        let excerpt =
            (kind == Watched::Ours(Kind::Cluster)).then(|| as_text(&for_machines(&object)));
        let mut entries = self.entries();
        let entry = entries.entry(key).or_default();
        if version == 0 || version > entry.version {
            (entry.text, entry.excerpt, entry.version, entry.marks) =
                (Some(text), excerpt, version, marks);
            entry
                .digests
                .send_if_modified(|old| std::mem::replace(old, digests) != digests);
        }
        object
    }

    pub fn remove(&self, key: &Key) {
        let mut entries = self.entries();
        if let Some(entry) = entries.get_mut(key) {
            (entry.text, entry.excerpt, entry.marks) = (None, None, Vec::new());
            entry.digests.send_replace(Digests::default());
        }
        entries.retain(|_, entry| entry.text.is_some() || !entry.digests.is_closed());
    }

    /// After a fresh listing, drops what it did not have.
    pub fn keep_only(&self, kind: Watched, listed: &BTreeSet<Key>) {
        self.keys(kind)
            .iter()
            .filter(|key| !listed.contains(key))
            .for_each(|key| self.remove(key));
    }

    pub fn keys(&self, kind: Watched) -> Vec<Key> {
        self.entries()
            .iter()
            .filter(|(key, entry)| key.kind == kind && entry.text.is_some())
            .map(|(key, _)| key.clone())
            .collect()
    }

    pub fn has(&self, key: &Key) -> bool {
        self.entries()
            .get(key)
            .is_some_and(|entry| entry.text.is_some())
    }

    /// The objects of `kind` that have one of `marks`, each with that mark.
    pub fn marked(&self, kind: Watched, marks: &[String]) -> Vec<(Key, String)> {
        let entries = self.entries();
        let of_kind = entries
            .range(Key::new(kind, "", "")..)
            .take_while(|(key, _)| key.kind == kind);
        of_kind
            .filter_map(|(key, entry)| {
                Some((
                    key.clone(),
                    entry
                        .marks
                        .iter()
                        .find(|mark| marks.contains(mark))?
                        .clone(),
                ))
            })
            .collect()
    }
}

pub fn claim_marks(cluster: &cluster::Cluster, claims: Vec<String>) -> Vec<String> {
    claims
        .iter()
        .map(|claim| format!("{claim} in {}", cluster.spec.region))
        .collect()
}

pub fn cluster_mark(object: &Value, cluster: &str) -> String {
    format!("{}/{cluster}", json::namespace(object))
}

fn marks(kind: Watched, object: &Value) -> Vec<String> {
    match kind {
        Watched::Ours(Kind::Cluster) if json::annotation(object, keys::MANAGED_BY).is_none() => {
            cluster::read(
                object,
                &Value::Null,
                &Gates::default(),
                &mut Findings::default(),
            )
            .iter()
            .flat_map(|cluster| claim_marks(cluster, cluster.claims()))
            .collect()
        }
        Watched::Ours(Kind::Machine) => json::label(object, keys::CLUSTER_NAME)
            .map(|name| cluster_mark(object, name))
            .into_iter()
            .collect(),
        _ => Vec::new(),
    }
}

/// `Value::to_string` would pass every token through a formatter.
pub fn as_text(object: &Value) -> Arc<str> {
    serde_json::to_string(object).unwrap_or_default().into()
}

pub fn only(object: &Value, fields: &[&str]) -> Value {
    let mut kept = json!({});
    fields.iter().for_each(|field| {
        json::set_or_remove(
            &mut kept,
            field,
            Some(json::get(object, field).clone()).filter(|it| !it.is_null()),
        )
    });
    kept
}

fn trimmed(kind: Watched, mut object: Value) -> Value {
    const IDENTIFYING: [&str; 4] = [
        "kind",
        "metadata.name",
        "metadata.namespace",
        "metadata.resourceVersion",
    ];
    let used: &[&str] = match kind {
        Watched::Cluster => &[
            "spec.paused",
            "spec.clusterNetwork.apiServerPort",
            "spec.infrastructureRef",
        ],
        Watched::Machine => &[
            "metadata.labels",
            "metadata.deletionTimestamp",
            "spec.clusterName",
            "spec.version",
            "spec.failureDomain",
            "spec.bootstrap.dataSecretName",
            "status.nodeRef.name",
        ],
        Watched::Ours(_) => {
            let annotations =
                json::get_mut(&mut object, "metadata.annotations").and_then(Value::as_object_mut);
            annotations.map(|all| all.remove("kubectl.kubernetes.io/last-applied-configuration"));
            return object;
        }
    };
    only(&object, &[&IDENTIFYING, used].concat())
}

/// Each machine parses its AWSCluster on every pass, and most of that is rules and conditions that it does not use.
fn for_machines(aws_cluster: &Value) -> Value {
    let mut excerpt = only(
        aws_cluster,
        &[
            "kind",
            "metadata",
            "spec",
            "status.ready",
            "status.networkStatus",
        ],
    );
    let groups = json::get_mut(&mut excerpt, "status.networkStatus.securityGroups")
        .and_then(Value::as_object_mut);
    groups
        .into_iter()
        .flatten()
        .for_each(|(_, group)| *group = only(group, &["id"]));
    excerpt
}

fn digests(kind: Watched, object: &Value) -> Digests {
    let of = |fields: &[&str]| {
        fingerprint(
            &fields
                .iter()
                .map(|field| json::get(object, field))
                .collect::<Vec<_>>(),
        )
    };
    let metadata = [
        "metadata.uid",
        "metadata.labels",
        "metadata.annotations",
        "metadata.ownerReferences",
        "metadata.finalizers",
    ];
    let own = of(&[
        &metadata[..],
        &["metadata.deletionTimestamp", "spec", "status.nodeRef"],
    ]
    .concat());
    if kind != Watched::Ours(Kind::Cluster) {
        return Digests { own, shared: own };
    }
    // An edited rule is no reason for every machine to look at AWS.
    let groups = json::get(object, "status.networkStatus.securityGroups")
        .as_object()
        .into_iter()
        .flatten();
    let group_ids: Vec<_> = groups.map(|(_, group)| json::text(group, "id")).collect();
    let inputs = of(&[
        "spec.identityRef",
        "spec.additionalTags",
        "spec.network.vpc.id",
        "spec.network.subnets",
        "spec.controlPlaneLoadBalancer.name",
        "spec.secondaryControlPlaneLoadBalancer.name",
        "status.ready",
        "status.networkStatus.apiServerElb.dnsName",
        "status.networkStatus.apiServerElb.elbListeners",
        "status.networkStatus.secondaryAPIServerELB.elbListeners",
    ]);
    Digests {
        own,
        shared: fingerprint(&(inputs, group_ids)),
    }
}

/// One pass's reads from the store.
pub struct View {
    store: Arc<Store>,
    reads: Vec<Read>,
}

struct Read {
    digests: watch::Receiver<Digests>,
    is_own: bool,
    seen: u64,
}

impl View {
    pub fn new(store: &Arc<Store>) -> Self {
        Self {
            store: store.clone(),
            reads: Vec::new(),
        }
    }

    /// The object that the pass is about. Null if it is gone.
    pub fn own(&mut self, key: &Key) -> Value {
        self.read(key, true)
    }

    /// Null if there is none. Of an AWSCluster, only what machines use.
    pub fn get(&mut self, kind: Watched, namespace: &str, name: &str) -> Value {
        self.read(&Key::new(kind, namespace, name), false)
    }

    fn read(&mut self, key: &Key, is_own: bool) -> Value {
        let mut entries = self.store.entries();
        let entry = entries.entry(key.clone()).or_default();
        let text = entry
            .excerpt
            .as_ref()
            .filter(|_| !is_own)
            .or(entry.text.as_ref())
            .cloned();
        let digests = entry.digests.subscribe();
        let now = *digests.borrow();
        drop(entries);
        self.reads.push(Read {
            digests,
            is_own,
            seen: if is_own { now.own } else { now.shared },
        });
        text.and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default()
    }

    /// Our own write is no news.
    pub fn wrote(&mut self, kind: Watched, object: &Value) {
        self.reads
            .iter_mut()
            .filter(|read| read.is_own)
            .for_each(|read| read.seen = digests(kind, object).own);
    }

    /// Resolves once anything that was read differs.
    pub fn outdated(&self) -> impl Future<Output = ()> + use<> {
        let wait = |&Read {
                        ref digests,
                        is_own,
                        seen,
                    }: &Read| {
            let mut digests = digests.clone();
            Box::pin(async move {
                _ = digests
                    .wait_for(|now| seen != if is_own { now.own } else { now.shared })
                    .await
            })
        };
        let waits: Vec<_> = self.reads.iter().map(wait).collect();
        async { _ = select_all(waits).await }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_reads_itself_whole_and_its_machines_read_an_excerpt() {
        let (kind, store) = (Watched::Ours(Kind::Cluster), Arc::<Store>::default());
        let with_status = |status| json!({"metadata": {"namespace": "n", "name": "c"}, "spec": {}, "status": status});
        let groups = |node| json!({"securityGroups": {"node": node}});
        let rules = json!({"id": "sg-1", "ingressRule": [{"protocol": "tcp"}]});
        let whole =
            with_status(json!({"ready": true, "conditions": [{}], "networkStatus": groups(rules)}));
        let key = Key::of(kind, &store.put(kind, whole.clone()));

        let mut view = View::new(&store);
        assert_eq!(view.own(&key), whole);
        let excerpt =
            with_status(json!({"ready": true, "networkStatus": groups(json!({"id": "sg-1"}))}));
        assert_eq!(view.get(kind, "n", "c"), excerpt);
        store.remove(&key);
        assert!(view.get(kind, "n", "c").is_null());
    }
}
