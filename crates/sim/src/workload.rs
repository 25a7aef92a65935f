//! The Kubernetes API of a simulated EKS cluster.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use serde_json::{Value, json};
use slackwater_lifecycle::WorkloadApi;
use slackwater_plan::Change;
use slackwater_plan::workload::{Place, WorkloadChange};

#[derive(Clone)]
pub struct Workload(Arc<Mutex<Inside>>);

#[derive(Default)]
pub struct Inside {
    /// By their kind and name, such as `ConfigMap aws-auth`.
    pub objects: BTreeMap<String, Value>,
    pub reads: usize,
    pub writes: usize,
    pub is_unreachable: bool,
}

impl Default for Workload {
    /// With the two DaemonSets that EKS installs.
    fn default() -> Self {
        let mut inside = Inside::default();
        for name in ["aws-node", "kube-proxy"] {
            let container =
                json!({"name": name, "env": [{"name": "WARM_ENI_TARGET", "value": "1"}]});
            let daemon_set = json!({"metadata": {"name": name}, "spec": {"template": {"spec": {"containers": [container]}}}});
            inside
                .objects
                .insert(format!("DaemonSet {name}"), daemon_set);
        }
        Self(Arc::new(Mutex::new(inside)))
    }
}

impl Workload {
    pub fn inside(&self) -> MutexGuard<'_, Inside> {
        self.0.lock().unwrap()
    }

    fn reach(&self) -> Result<MutexGuard<'_, Inside>, String> {
        Some(self.inside())
            .filter(|inside| !inside.is_unreachable)
            .ok_or_else(|| "it does not answer".into())
    }
}

fn key(place: &Place) -> String {
    format!("{} {}", place.kind, place.name)
}

#[async_trait]
impl WorkloadApi for Workload {
    async fn read(&self, place: &Place) -> Result<Option<Value>, String> {
        let mut inside = self.reach()?;
        inside.reads += 1;
        if !place.name.is_empty() {
            return Ok(inside.objects.get(&key(place)).cloned());
        }
        let of_kind = inside
            .objects
            .iter()
            .filter(|(other, _)| other.starts_with(&key(place)));
        Ok(Some(of_kind.map(|(_, object)| object.clone()).collect()))
    }

    async fn make(&self, change: &WorkloadChange) -> Result<(), String> {
        let mut inside = self.reach()?;
        inside.writes += 1;
        let earlier = match change.change {
            Change::Delete => inside.objects.remove(&key(&change.place)),
            _ => inside
                .objects
                .insert(key(&change.place), change.object.clone()),
        };
        assert_eq!(
            earlier.is_none(),
            change.change == Change::Create,
            "{}",
            change.title()
        );
        Ok(())
    }
}
