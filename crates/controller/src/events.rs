//! Kubernetes events. They are a courtesy, so they are sent on the side and dropped when too many wait.

use k8s_openapi::api::core::v1::Event;
use kube::api::PostParams;
use kube::{Api, Client};
use serde_json::{Value, json};
use slackwater_api::{API_VERSION, json};
use slackwater_plan::model::Kind;
use slackwater_plan::{Change, Step};
use tokio::sync::mpsc;

use crate::progress::now;

const MOST_WAITING: usize = 512;
const LONGEST_MESSAGE: usize = 1000;

/// Without a queue, nothing is sent.
#[derive(Default)]
pub struct Events(Option<mpsc::Sender<String>>);

/// The object that events are about.
pub struct Regarding(Value);

impl Regarding {
    pub fn new(object: &Value) -> Self {
        let (name, namespace, uid) = (
            json::name(object),
            json::namespace(object),
            json::text(object, "metadata.uid"),
        );
        Self(
            json!({"apiVersion": API_VERSION, "kind": object.get("kind"), "name": name, "namespace": namespace, "uid": uid}),
        )
    }
}

impl Events {
    pub fn start(client: Client) -> Self {
        let (queue, mut waiting) = mpsc::channel::<String>(MOST_WAITING);
        tokio::spawn(async move {
            while let Some(text) = waiting.recv().await {
                let Ok(event) = serde_json::from_str::<Event>(&text) else {
                    continue;
                };
                let api = Api::namespaced(
                    client.clone(),
                    event.metadata.namespace.as_deref().unwrap_or_default(),
                );
                if let Err(error) = api.create(&PostParams::default(), &event).await {
                    tracing::debug!(%error, "an event was lost");
                }
            }
        });
        Self(Some(queue))
    }

    pub fn publish(
        &self,
        Regarding(object): &Regarding,
        is_warning: bool,
        reason: &str,
        message: &str,
    ) {
        let Some(queue) = &self.0 else { return };
        let event = json!({
            "metadata": {"generateName": format!("{}.", json::text(object, "name")), "namespace": object.get("namespace")},
            "involvedObject": object,
            "type": if is_warning { "Warning" } else { "Normal" },
            "reason": reason,
            "message": message.chars().take(LONGEST_MESSAGE).collect::<String>(),
            "source": {"component": "slackwater"},
            "firstTimestamp": now(),
            "lastTimestamp": now(),
            "count": 1,
        });
        let _ = queue.try_send(event.to_string());
    }
}

/// What follows `Successful` or `Failed` in the reason of a step's event, as in CAPA.
pub fn deed(step: &Step) -> String {
    let own_name = match (step.action(), step.change(), step.subject.handle.kind) {
        (_, Change::Create, Kind::Instance) => Some("Create"),
        (_, Change::Delete, Kind::Instance) => Some("Terminate"),
        (_, Change::Create, Kind::Secret | Kind::Parameter) => Some("CreateAWSSecrets"),
        (_, Change::Delete, Kind::Secret | Kind::Parameter) => {
            Some("DeleteEncryptedBootstrapDataSecrets")
        }
        (_, Change::Delete, Kind::Host) => Some("ReleaseHost"),
        (action, ..) if action.contains(":Register") => Some("AttachControlPlaneELB"),
        (action, ..) if action.contains(":Deregister") => Some("DetachControlPlaneELB"),
        _ => None,
    };
    own_name
        .or(step.action().split(':').next_back())
        .unwrap_or_default()
        .replace("Vpc", "VPC")
        .replace("NatGateway", "NATGateway")
}
