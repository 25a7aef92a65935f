//! Lists the objects that a plan needs. It takes no right but `list`, and `get` on CRDs for files.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;
use slackwater_api::catalog::{Catalog, ObjectName};
use slackwater_api::kind::{CONTROL_PLANE_GROUP, CORE_GROUP};
use slackwater_api::machine_group::{DEPLOYMENT, KUBEADM_CONTROL_PLANE};
use slackwater_api::topology::{self, Class};
use slackwater_api::{AnyKind, CoreKind, Gates, ObjectKind, json};
use slackwater_lifecycle::batch::{Concern, Finding, Level};

use super::schemas::Schemas;
use super::{Aim, Selection};
use crate::kubernetes::{self, Kubernetes, is_forbidden, plural};

pub(super) struct Listing<'a> {
    kubernetes: &'a Kubernetes,
    /// By API version, kind and namespace. A listing that is forbidden has the reason.
    fetched: BTreeMap<(String, String, String), Result<Vec<Value>, String>>,
    /// An object that the files have too is in their API version, and tells how it was applied.
    pub stored: Catalog,
    /// Those of the files' objects whose stored version is known, or known not to exist.
    pub files: Vec<Value>,
    pub findings: Vec<Finding>,
}

impl<'a> Listing<'a> {
    pub async fn of(
        kubernetes: &'a Kubernetes,
        selection: &Selection<'_>,
        gates: &Gates,
    ) -> Result<Self> {
        let mut listing = Self {
            kubernetes,
            fetched: BTreeMap::new(),
            stored: Catalog::default(),
            files: Vec::new(),
            findings: Vec::new(),
        };
        for namespace in &selection.namespaces {
            listing.add_reconciled(namespace, selection, gates).await?;
            if selection.aim != Aim::Looking {
                listing.add_machine_groups(namespace).await?;
            }
        }
        if let Some(files) = selection.files {
            let mut schemas = Schemas::new(kubernetes);
            for object in &files.objects {
                match schemas.refusal(object).await? {
                    Some(refusal) => listing.findings.push(refusal),
                    None => listing.add_counterpart(object).await?,
                }
            }
            for object in &files.bystanders {
                listing.findings.extend(schemas.refusal(object).await?);
            }
            listing.add_classes().await?;
        }
        Ok(listing)
    }

    async fn add_reconciled(
        &mut self,
        namespace: &str,
        selection: &Selection<'_>,
        gates: &Gates,
    ) -> Result<()> {
        for kind in AnyKind::watched(gates) {
            let is_needed = match kind {
                // A role from before a kind was served has no right to list its owners, and needs none while there are no objects.
                AnyKind::Core(owner) => selection.files.is_some() || self.has_objects_of(owner),
                // Their Secrets are what counts.
                _ => !kind.reconciled().is_some_and(ObjectKind::is_config),
            };
            if !is_needed {
                continue;
            }
            let api = self.kubernetes.api(kind, namespace);
            let objects = match selection.files {
                Some(_) => kubernetes::list_whole(api).await?,
                None => kubernetes::list(api).await?,
            };
            for object in objects {
                self.stored.insert(object);
            }
        }
        Ok(())
    }

    fn has_objects_of(&self, owner: CoreKind) -> bool {
        let mut owned = ObjectKind::ALL
            .into_iter()
            .filter(|kind| kind.definition().owner == Some(owner));
        owned.any(|kind| self.stored.of_kind(kind.name()).next().is_some())
    }

    /// A role from before these were planned lacks the right, and the rest works without them.
    async fn add_machine_groups(&mut self, namespace: &str) -> Result<()> {
        if self
            .stored
            .of_kind(ObjectKind::MachineTemplate.name())
            .next()
            .is_none()
        {
            return Ok(());
        }
        for (group, kind) in [
            (CORE_GROUP, DEPLOYMENT),
            (CONTROL_PLANE_GROUP, KUBEADM_CONTROL_PLANE),
        ] {
            let api_version = format!("{group}/{}", self.kubernetes.core_version);
            match self.fetch(&api_version, kind, namespace).await?.clone() {
                Ok(objects) => {
                    for object in objects {
                        self.stored.insert(object);
                    }
                }
                Err(reason) => self.findings.push(Finding {
                    concern: Concern::Uncompared,
                    ..Finding::advice(None, format!("no {kind} is planned: {reason}"))
                }),
            }
        }
        Ok(())
    }

    /// The API server converts it to the file's version, so that the two can be compared field by field.
    async fn add_counterpart(&mut self, object: &Value) -> Result<()> {
        let name = ObjectName::of(object);
        let api_version = json::text(object, "apiVersion");
        let text = match self.find(api_version, &name).await? {
            Ok(None) if self.stored.get(&name).is_some() => {
                format!("the management cluster does not serve {api_version}")
            }
            Ok(stored) => {
                if let Some(stored) = stored {
                    self.stored.insert(stored);
                }
                self.files.push(object.clone());
                return Ok(());
            }
            Err(reason) => reason,
        };
        // No role can foresee the templates of every other provider.
        let is_anothers_template =
            name.kind.ends_with("Template") && ObjectKind::named(&name.kind).is_none();
        let level = if is_anothers_template {
            Level::Warning
        } else {
            Level::Error
        };
        let text = format!("{name} is not planned: {text}");
        self.findings
            .push(Finding::uncompared(name, text).at(level));
        Ok(())
    }

    /// Those that any Cluster has or is to have, with their templates. The expansion names what is missing.
    async fn add_classes(&mut self) -> Result<()> {
        let all = || self.stored.iter().chain(&self.files);
        let names: BTreeSet<_> = all().filter_map(topology::class_of).collect();
        let api_version = format!("{CORE_GROUP}/{}", self.kubernetes.core_version);
        for name in &names {
            self.add_unless_in_files(&api_version, name).await?;
        }
        let classes = self
            .stored
            .iter()
            .chain(&self.files)
            .filter(|object| names.contains(&ObjectName::of(object)));
        let templates: BTreeSet<_> = classes.flat_map(|class| Class(class).templates()).collect();
        for template in templates {
            let api_version = ObjectKind::named(&template.name.kind)
                .map_or(template.api_version, ObjectKind::api_version);
            self.add_unless_in_files(&api_version, &template.name)
                .await?;
        }
        Ok(())
    }

    async fn add_unless_in_files(&mut self, api_version: &str, name: &ObjectName) -> Result<()> {
        if self
            .files
            .iter()
            .all(|object| ObjectName::of(object) != *name)
            && let Ok(Some(object)) = self.find(api_version, name).await?
        {
            self.stored.insert(object);
        }
        Ok(())
    }

    /// The inner error is why it is forbidden.
    async fn find(
        &mut self,
        api_version: &str,
        name: &ObjectName,
    ) -> Result<Result<Option<Value>, String>> {
        let listed = self.fetch(api_version, &name.kind, &name.namespace).await?;
        let pick = |objects: &Vec<Value>| {
            objects
                .iter()
                .find(|object| ObjectName::of(object) == *name)
                .cloned()
        };
        Ok(listed.as_ref().map(pick).map_err(String::clone))
    }

    async fn fetch(
        &mut self,
        api_version: &str,
        kind: &str,
        namespace: &str,
    ) -> Result<&Result<Vec<Value>, String>> {
        let key = (
            api_version.to_owned(),
            kind.to_owned(),
            namespace.to_owned(),
        );
        if !self.fetched.contains_key(&key) {
            let (group, version) = api_version.split_once('/').unwrap_or_default();
            let api = self
                .kubernetes
                .any(group, version, &plural(kind), namespace);
            let listed = match kubernetes::list_whole(api).await {
                Err(error) if is_forbidden(&error) => Err(format!("{error:#}")),
                other => Ok(other?),
            };
            self.fetched.insert(key.clone(), listed);
        }
        Ok(self.fetched.entry(key).or_insert(Ok(Vec::new())))
    }
}
