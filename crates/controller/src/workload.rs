//! The client for the Kubernetes API of an EKS cluster, which the command line uses too.

use std::time::Duration;

use async_trait::async_trait;
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, PostParams,
    Preconditions,
};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};
use serde_json::{Value, json};
use slackwater_api::control_plane::kubeconfig::Server;
use slackwater_lifecycle::WorkloadApi;
use slackwater_plan::Change;
use slackwater_plan::model::Confidential;
use slackwater_plan::workload::{Place, WorkloadChange};

use crate::kubernetes::{FIELD_MANAGER, RequestError, within};

/// An endpoint that does not admit us drops the packets, and the work on AWS waits meanwhile.
const PATIENCE: Duration = Duration::from_secs(15);

struct Workload(Client);

pub async fn connect(
    server: &Server,
    token: &Confidential,
) -> Result<Box<dyn WorkloadApi>, String> {
    let connecting = async {
        let kubeconfig = Kubeconfig::from_yaml(&server.kubeconfig_with(token))?;
        let config =
            Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
        anyhow::Ok(Client::try_from(config)?)
    };
    // A parser's error may quote the token.
    let client = connecting
        .await
        .map_err(|_| "its URL or its certificate authority cannot be used")?;
    Ok(Box::new(Workload(client)))
}

#[async_trait]
impl WorkloadApi for Workload {
    async fn read(&self, place: &Place) -> Result<Option<Value>, String> {
        let api = self.api(place);
        let found = match place.name.as_str() {
            "" => within(PATIENCE, api.list(&ListParams::default()))
                .await
                .map(|list| json!(list.items)),
            name => within(PATIENCE, api.get(name))
                .await
                .map(|object| json!(object)),
        };
        match found {
            Err(error) if error.status == Some(404) => Ok(None),
            found => found.map(Some).map_err(explain),
        }
    }

    async fn make(&self, change: &WorkloadChange) -> Result<(), String> {
        let api = self.api(&change.place);
        let name = &change.place.name;
        let object: DynamicObject =
            serde_json::from_value(change.object.clone()).map_err(|error| error.to_string())?;
        let params = PostParams {
            field_manager: Some(FIELD_MANAGER.into()),
            ..PostParams::default()
        };
        let made = match change.change {
            Change::Create => within(PATIENCE, api.create(&params, &object))
                .await
                .map(drop),
            Change::Update | Change::Wait => within(PATIENCE, api.replace(name, &params, &object))
                .await
                .map(drop),
            Change::Delete => {
                let params = DeleteParams::default().preconditions(Preconditions {
                    uid: object.metadata.uid,
                    resource_version: None,
                });
                match within(PATIENCE, api.delete(name, &params)).await {
                    Err(error) if error.status == Some(404) => Ok(()),
                    deleted => deleted.map(drop),
                }
            }
        };
        made.map_err(explain)
    }
}

impl Workload {
    fn api(&self, place: &Place) -> Api<DynamicObject> {
        let (group, version) = place
            .api_version
            .split_once('/')
            .unwrap_or(("", place.api_version));
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, place.kind));
        match place.namespace {
            "" => Api::all_with(self.0.clone(), &resource),
            namespace => Api::namespaced_with(self.0.clone(), namespace, &resource),
        }
    }
}

fn explain(error: RequestError) -> String {
    match error.status {
        Some(401) => {
            "it does not know this IAM identity, which needs an access entry or a row in aws-auth"
                .into()
        }
        Some(_) => error.to_string(),
        None => format!("{error}. Does endpointAccess admit this address?"),
    }
}
