//! What a user and Cluster API do to the objects of an EKS cluster.

use serde_json::{Value, json};
use slackwater_api::{ObjectKind, json};
use slackwater_lifecycle::Secret;
use slackwater_lifecycle::store::Key;

use super::Operator;
use super::objects::Member;
use crate::Workload;

impl Operator {
    /// With a MachinePool of the same name.
    pub fn add_node_group(&mut self, name: &str, replicas: i32, spec: Value) {
        let core = json!({
            "kind": "MachinePool",
            "metadata": {"namespace": self.cluster.namespace, "name": name},
            "spec": {"clusterName": self.cluster.name, "replicas": replicas, "template": {"spec": {"version": self.object()["spec"]["version"]}}},
        });
        self.add_member(ObjectKind::NodeGroup, name, spec, core);
    }

    pub fn add_fargate_profile(&mut self, name: &str, mut spec: Value) {
        spec["clusterName"] = self.cluster.name.as_str().into();
        self.add_member(
            ObjectKind::FargateProfile,
            name,
            spec,
            self.core_cluster.clone(),
        );
    }

    /// For the machine or the pool of the name `owner`. The config's name is that with `-config`.
    pub fn add_config(&mut self, kind: ObjectKind, owner: &str, spec: Value) {
        let name = format!("{owner}-config");
        self.update_owner(owner, |core| {
            let machine = if core["kind"] == "Machine" {
                "spec"
            } else {
                "spec.template.spec"
            };
            json::set(
                json::slot(core, machine),
                "bootstrap.dataSecretName",
                name.as_str(),
            );
        });
        let core = self
            .members
            .iter()
            .find(|member| member.key.name == owner)
            .unwrap()
            .core
            .clone();
        self.add_member(kind, &name, spec, core);
    }

    /// Edits the Machine or the MachinePool of this name for good.
    pub fn update_owner(&mut self, name: &str, change: impl Fn(&mut Value)) {
        for member in &mut self.members {
            if member.core["metadata"]["name"] == name {
                change(&mut member.core);
            }
        }
        for member in &self.members {
            self.put_owner(&member.core);
        }
    }

    /// An object of any kind but the cluster's, or null once it is gone.
    pub fn member(&self, name: &str) -> Value {
        self.host
            .store
            .object(&self.member_key(name))
            .unwrap_or_default()
    }

    pub fn update_member(&self, name: &str, change: impl FnOnce(&mut Value)) {
        self.host.update(&self.member_key(name), change);
    }

    pub fn delete_member(&self, name: &str) {
        self.delete(&self.member_key(name));
    }

    pub fn secret(&self, name: &str) -> Option<Secret> {
        self.host.secrets.lock().unwrap().get(name).cloned()
    }

    pub fn put_secret(&self, name: &str, secret: Secret) {
        self.host
            .secrets
            .lock()
            .unwrap()
            .insert(name.into(), secret);
    }

    pub fn workload(&self) -> Workload {
        self.host.surroundings().workload.clone()
    }

    fn add_member(&mut self, kind: ObjectKind, name: &str, spec: Value, core: Value) {
        self.create(kind, name, spec, &core);
        let key = Key::new(kind, &self.cluster.namespace, name);
        self.members.push(Member { key, core });
    }

    fn member_key(&self, name: &str) -> Key {
        let member = self.members.iter().find(|member| member.key.name == name);
        member.unwrap().key.clone()
    }
}
