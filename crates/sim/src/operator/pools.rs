//! What a user and Cluster API do to pools.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use slackwater_api::{CoreKind, ObjectKind, json};
use slackwater_lifecycle::Edit;
use slackwater_lifecycle::store::Key;
use slackwater_plan::model::Instance;

use super::Operator;
use super::objects::Member;
use crate::host::{CLOUD_INIT, IGNITION};

impl Operator {
    /// The account's instances that are not ending.
    pub fn nodes(&self) -> Vec<Instance> {
        let world = self.account.truth();
        let instances = world.instances.iter();
        instances
            .filter(|instance| !instance.state.is_ending())
            .cloned()
            .collect()
    }

    pub fn node_ids(&self) -> BTreeSet<String> {
        self.nodes()
            .iter()
            .map(|node| node.id.to_string())
            .collect()
    }

    pub fn add_pool(&mut self, name: &str, replicas: i32, spec: Value) {
        let secret = if spec["ignition"].is_null() {
            CLOUD_INIT
        } else {
            IGNITION
        };
        let machine = json!({"version": "v1.34.0", "bootstrap": {"dataSecretName": secret}});
        let core = json!({
            "kind": "MachinePool",
            "metadata": {"namespace": self.cluster.namespace, "name": name},
            "spec": {"clusterName": self.cluster.name, "replicas": replicas, "template": {"spec": machine}},
        });
        self.create(ObjectKind::Pool, name, spec, &core);
        self.members.push(Member {
            key: self.pool_key(name),
            core,
        });
    }

    /// An AWSMachinePool, or null once it is gone.
    pub fn pool(&self, name: &str) -> Value {
        self.host
            .store
            .object(&self.pool_key(name))
            .unwrap_or_default()
    }

    /// Sets a field of its spec. A null removes it.
    pub fn edit_pool(&self, name: &str, field: &str, value: Value) {
        let value = (!value.is_null()).then_some(value);
        self.update_pool(name, |pool| {
            json::set_or_remove(pool, &format!("spec.{field}"), value)
        });
    }

    pub fn update_pool(&self, name: &str, change: impl FnOnce(&mut Value)) {
        self.host.update(&self.pool_key(name), change);
    }

    pub fn update_machine_pool(&mut self, name: &str, change: impl FnOnce(&mut Value)) {
        let key = self.pool_key(name);
        let member = self
            .members
            .iter_mut()
            .find(|member| member.key == key)
            .unwrap();
        change(&mut member.core);
        self.host
            .store
            .put(CoreKind::MachinePool.into(), &member.core);
    }

    pub fn delete_pool(&self, name: &str) {
        self.delete(&self.pool_key(name));
    }

    pub fn delete_cluster_alone(&self) {
        self.delete(&self.cluster);
    }

    pub fn set_ignition_data(&self, data: &'static str) {
        self.host.surroundings().ignition_data = data;
    }

    /// What passes have done to objects other than their own, since this was last called.
    pub fn take_edits(&self) -> Vec<Edit> {
        std::mem::take(&mut self.host.surroundings().edits)
    }

    fn pool_key(&self, name: &str) -> Key {
        Key::new(ObjectKind::Pool, &self.cluster.namespace, name)
    }
}
