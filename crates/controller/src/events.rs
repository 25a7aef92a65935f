//! Kubernetes events. They are a courtesy, so they are sent on the side and dropped when too many wait.

use std::time::SystemTime;

use k8s_openapi::api::core::v1::Event;
use kube::api::PostParams;
use kube::{Api, Client};
use serde_json::json;
use slackwater_api::{VERSION, printable};
use slackwater_lifecycle::Regarding;
use tokio::sync::{Mutex, mpsc};

use crate::kubernetes::bounded;
use crate::restart::restart_on_panic;

const MOST_WAITING: usize = 512;
const LONGEST_MESSAGE: usize = 1000;

/// The default sends nothing.
#[derive(Default)]
pub struct Events {
    /// Of JSON text, which is smaller than an [`Event`].
    queue: Option<mpsc::Sender<String>>,
}

#[derive(Clone, Copy)]
pub enum EventType {
    Normal,
    Warning,
}

impl Events {
    pub fn start(client: Client) -> Self {
        let (queue, waiting) = mpsc::channel(MOST_WAITING);
        let waiting = Mutex::new(waiting);
        tokio::spawn(async move { restart_on_panic(|| send_each(&client, &waiting)).await });
        Self { queue: Some(queue) }
    }

    pub fn publish(
        &self,
        regarding: &Regarding,
        event_type: EventType,
        reason: &str,
        message: &str,
    ) {
        let Some(queue) = &self.queue else { return };
        let Regarding { key, uid } = regarding;
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let event = json!({
            "metadata": {"generateName": format!("{}.", key.name), "namespace": key.namespace},
            "involvedObject": {
                "apiVersion": format!("{}/{VERSION}", key.kind.group()),
                "kind": key.kind.name(),
                "name": key.name,
                "namespace": key.namespace,
                "uid": uid,
            },
            "type": match event_type {
                EventType::Normal => "Normal",
                EventType::Warning => "Warning",
            },
            "reason": reason,
            "message": printable::line(message).chars().take(LONGEST_MESSAGE).collect::<String>(),
            "source": {"component": "slackwater"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        });
        let _ = queue.try_send(event.to_string());
    }
}

async fn send_each(client: &Client, waiting: &Mutex<mpsc::Receiver<String>>) {
    let mut waiting = waiting.lock().await;
    while let Some(text) = waiting.recv().await {
        let Ok(event) = serde_json::from_str::<Event>(&text) else {
            continue;
        };
        let namespace = event.metadata.namespace.as_deref().unwrap_or_default();
        let api = Api::namespaced(client.clone(), namespace);
        if let Err(error) = bounded(api.create(&PostParams::default(), &event)).await {
            tracing::debug!(%error, "an event was lost");
        }
    }
}
