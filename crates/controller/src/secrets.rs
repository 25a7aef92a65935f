//! Reads and writes Secrets. They are not watched, so that the controller holds none that it does not need.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret as Stored;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::Api;
use kube::api::{Patch, PatchParams, PostParams};
use slackwater_api::view::Reference;
use slackwater_api::{VERSION, keys};
use slackwater_lifecycle::{OwnedSecret, Secret};
use slackwater_plan::model::Confidential;

use crate::kubernetes::{FIELD_MANAGER, Kubernetes, RequestError, bounded};

/// What Cluster API's contracts ask of a kubeconfig and of bootstrap data.
const TYPE: &str = "cluster.x-k8s.io/secret";

/// Yields nothing while it does not exist.
pub async fn get(
    kubernetes: &Kubernetes,
    namespace: &str,
    name: &str,
) -> Result<Option<Secret>, RequestError> {
    let api = Api::<Stored>::namespaced(kubernetes.client.clone(), namespace);
    let _turn = kubernetes.turn().await;
    let Some(Stored { metadata, data, .. }) = bounded(api.get_opt(name)).await? else {
        return Ok(None);
    };
    let mut owners = metadata.owner_references.into_iter().flatten();
    let controller = owners.find(|owner| owner.controller == Some(true));
    let data = data.into_iter().flatten();
    Ok(Some(Secret {
        data: data
            .map(|(key, value)| (key, Confidential::new(value.0)))
            .collect(),
        controller: controller.map(|OwnerReference { kind, name, .. }| Reference { kind, name }),
        cluster: metadata
            .labels
            .unwrap_or_default()
            .remove(keys::CLUSTER_NAME),
        inputs: metadata
            .annotations
            .unwrap_or_default()
            .remove(keys::BOOTSTRAP_INPUTS),
    }))
}

pub async fn put(kubernetes: &Kubernetes, secret: &OwnedSecret) -> Result<(), RequestError> {
    let api = Api::<Stored>::namespaced(kubernetes.client.clone(), &secret.owner.key.namespace);
    let mut stored = as_stored(secret);
    let field_manager = Some(FIELD_MANAGER.to_owned());
    let _turn = kubernetes.turn().await;
    let params = PatchParams {
        field_manager: field_manager.clone(),
        ..PatchParams::default()
    };
    // It merges the owners by their UIDs.
    match bounded(api.patch(&secret.name, &params, &Patch::Strategic(&stored))).await {
        Err(error) if error.status == Some(404) => {}
        result => return result.map(drop),
    }
    stored.type_ = Some(TYPE.into());
    let params = PostParams {
        field_manager,
        ..PostParams::default()
    };
    bounded(api.create(&params, &stored)).await.map(drop)
}

fn as_stored(secret: &OwnedSecret) -> Stored {
    let key = &secret.owner.key;
    let owner = OwnerReference {
        api_version: format!("{}/{VERSION}", key.kind.group()),
        kind: key.kind.name().into(),
        name: key.name.clone(),
        uid: secret.owner.uid.clone(),
        controller: Some(true),
        block_owner_deletion: None,
    };
    let data = secret.data.iter();
    Stored {
        metadata: ObjectMeta {
            name: Some(secret.name.clone()),
            labels: Some([(keys::CLUSTER_NAME.into(), secret.cluster.clone())].into()),
            annotations: secret
                .inputs
                .clone()
                .map(|inputs| [(keys::BOOTSTRAP_INPUTS.into(), inputs)].into()),
            owner_references: Some(vec![owner]),
            ..ObjectMeta::default()
        },
        data: Some(
            data.map(|(key, value)| (key.clone(), ByteString(value.expose().into())))
                .collect(),
        ),
        ..Stored::default()
    }
}
