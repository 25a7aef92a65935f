//! An object being worked on: the stored version, the wanted one, and the smallest patches between the two.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::{MutexGuard, PoisonError};
use std::task::Poll;

use anyhow::Result;
use json_patch::{Patch as Operations, diff};
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};
use slackwater_api::{Kind, json};

use crate::context::Context;
use crate::kubernetes::{Turn, Watched, into_json};
use crate::store::{View, as_text};

pub struct Object<'a> {
    context: &'a Context,
    kind: Kind,
    stored: Value,
    pub wanted: Value,
}

impl<'a> Object<'a> {
    pub fn new(context: &'a Context, kind: Kind, stored: Value) -> Self {
        Self {
            context,
            kind,
            wanted: stored.clone(),
            stored,
        }
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        json::items(&self.wanted, "metadata.finalizers")
            .iter()
            .any(|finalizer| finalizer == name)
    }

    pub fn set_finalizer(&mut self, name: &str, is_wanted: bool) {
        if self.has_finalizer(name) != is_wanted {
            let others = json::items(&self.wanted, "metadata.finalizers")
                .iter()
                .filter(|finalizer| *finalizer != name)
                .cloned();
            let all: Vec<_> = others.chain(is_wanted.then(|| name.into())).collect();
            json::set(&mut self.wanted, "metadata.finalizers", all);
        }
    }

    /// Keeps the object as text until `wait` ends. A whole fleet waits for the same reads, and trees are large.
    pub async fn shelved<T>(&mut self, wait: impl Future<Output = T>) -> T {
        let mut wait = pin!(wait);
        if let Poll::Ready(result) = futures::poll!(&mut wait) {
            return result;
        }
        let edited = Some(self.wanted.take())
            .filter(|wanted| *wanted != self.stored)
            .map(|wanted| as_text(&wanted));
        let stored = as_text(&self.stored.take());
        let result = wait.await;
        let restore = |text: &str| serde_json::from_str::<Value>(text).unwrap_or_default();
        self.stored = restore(&stored);
        self.wanted = edited.map_or_else(|| self.stored.clone(), |text| restore(&text));
        result
    }

    /// Fails with a conflict if someone has changed the object since it was read: their edit is never overwritten.
    pub async fn save(&mut self, view: &mut View) -> Result<()> {
        let is_edited = ["metadata", "spec"]
            .iter()
            .any(|part| self.stored.get(part) != self.wanted.get(part));
        if is_edited && !self.context.flags.observe_only {
            let without_status =
                |it: &Value| json!({"metadata": it.get("metadata"), "spec": it.get("spec")});
            let mut operations = diff(&without_status(&self.stored), &without_status(&self.wanted));
            let version = json::get(&self.stored, "metadata.resourceVersion");
            operations.0.push(serde_json::from_value(
                json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version}),
            )?);
            let turn = self.shelved(self.context.kubernetes.turn()).await;
            let saved = self.patch(&turn, operations, false).await?;
            view.wrote(Watched::Ours(self.kind), &saved);
            self.adopt(saved);
        }
        Ok(())
    }

    /// The status is ours alone, so this needs no lock.
    pub async fn save_status(&mut self) -> Result<()> {
        if self.new_status().is_none() {
            return Ok(());
        }
        let turn = self.shelved(self.context.kubernetes.turn()).await;
        // Those ahead in line may have learnt that the CRD drops all that differs.
        let Some(status) = self.new_status() else {
            return Ok(());
        };
        let same_object = json!({"op": "test", "path": "/metadata/uid", "value": json::get(&self.stored, "metadata.uid")});
        let operations = serde_json::from_value(
            json!([same_object, {"op": "add", "path": "/status", "value": status}]),
        )?;
        let saved = self.patch(&turn, operations, true).await?;
        let has_generations = |status: &Value| {
            json::items(status, "conditions")
                .iter()
                .any(|it| it.get("observedGeneration").is_some())
        };
        if has_generations(&status) && !has_generations(json::get(&saved, "status")) {
            self.pruned().insert(self.kind);
        }
        json::set(
            &mut self.stored,
            "status",
            json::get(&saved, "status").clone(),
        );
        // If nothing else moved, the next patch of the spec may build on this version.
        let version = json::get(&saved, "metadata.resourceVersion");
        let mut expected = self.stored.clone();
        json::set(&mut expected, "metadata.resourceVersion", version.clone());
        if expected == saved {
            self.stored = expected;
            json::set(
                &mut self.wanted,
                "metadata.resourceVersion",
                version.clone(),
            );
        }
        Ok(())
    }

    fn pruned(&self) -> MutexGuard<'_, BTreeSet<Kind>> {
        self.context
            .pruned
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn new_status(&self) -> Option<Value> {
        let mut status = json::get(&self.wanted, "status").clone();
        if self.pruned().contains(&self.kind) {
            without_our_fields(&mut status);
        }
        Some(status).filter(|status| {
            status != json::get(&self.stored, "status") && !self.context.flags.observe_only
        })
    }

    fn adopt(&mut self, saved: Value) {
        let status = self.wanted.get("status").cloned();
        (self.stored, self.wanted) = (saved.clone(), saved);
        json::set_or_remove(&mut self.wanted, "status", status);
    }

    async fn patch(
        &self,
        turn: &Turn<'_>,
        operations: Operations,
        of_status: bool,
    ) -> Result<Value> {
        let kind = Watched::Ours(self.kind);
        let (api, name) = (
            self.context
                .kubernetes
                .api(kind, json::namespace(&self.stored)),
            json::name(&self.stored),
        );
        let (params, patch) = (
            PatchParams {
                field_manager: Some("slackwater".into()),
                ..PatchParams::default()
            },
            Patch::Json::<()>(operations),
        );
        let saved = if of_status {
            turn.send(api.patch_status(name, &params, &patch)).await
        } else {
            turn.send(api.patch(name, &params, &patch)).await
        };
        let saved = into_json(saved?);
        // Without finalizers it is gone, and its last version must not come back to life.
        let is_gone = json::is_deleting(&self.wanted)
            && json::items(&self.wanted, "metadata.finalizers").is_empty();
        Ok(if is_gone {
            saved
        } else {
            self.context.store.put(kind, saved)
        })
    }
}

fn without_our_fields(status: &mut Value) {
    json::remove(status, "initialization");
    let conditions = json::get_mut(status, "conditions").and_then(Value::as_array_mut);
    conditions
        .into_iter()
        .flatten()
        .for_each(|condition| json::remove(condition, "observedGeneration"));
}
