//! Checks the objects of Cluster API and of other providers against the management cluster's CRDs, so that a misspelt
//! field is not planned as no change.

use std::collections::BTreeMap;

use serde_json::Value;
use slackwater_api::catalog::ObjectName;
use slackwater_api::{AnyKind, ObjectKind, json, schema};
use slackwater_lifecycle::batch::Finding;

use crate::kubernetes::{Kubernetes, RequestError, bounded, into_json, plural};

pub(super) struct Schemas<'a> {
    kubernetes: &'a Kubernetes,
    /// By name. Null if there is none.
    crds: BTreeMap<String, Value>,
}

impl<'a> Schemas<'a> {
    pub fn new(kubernetes: &'a Kubernetes) -> Self {
        Self {
            kubernetes,
            crds: BTreeMap::new(),
        }
    }

    /// Why the API server would refuse it. Our own kinds have their admission.
    pub async fn refusal(&mut self, object: &Value) -> Result<Option<Finding>, RequestError> {
        let name = ObjectName::of(object);
        if ObjectKind::named(&name.kind).is_some() {
            return Ok(None);
        }
        let api_version = json::text(object, "apiVersion");
        let (group, version) = api_version.split_once('/').unwrap_or_default();
        let crd = self.crd(format!("{}.{group}", plural(&name.kind))).await?;
        let mut versions = json::items(crd, "spec.versions").iter();
        let why = match versions.find(|served| json::text(served, "name") == version) {
            Some(served) => {
                schema::check_shape(json::get(served, "schema.openAPIV3Schema"), object).summary()
            }
            None => format!(
                "the management cluster has no {} of {api_version}",
                name.kind
            ),
        };
        let text = format!("{name} would be refused: {why}");
        Ok((!why.is_empty()).then(|| Finding::invalid(name, text)))
    }

    async fn crd(&mut self, name: String) -> Result<&Value, RequestError> {
        if !self.crds.contains_key(&name) {
            let crds = self.kubernetes.api(AnyKind::CrdOf(ObjectKind::Cluster), "");
            let crd = match bounded(crds.get(&name)).await {
                Err(error) if error.status == Some(404) => Value::Null,
                other => into_json(other?),
            };
            self.crds.insert(name.clone(), crd);
        }
        Ok(self.crds.entry(name).or_default())
    }
}
