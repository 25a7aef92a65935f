//! What all tasks of the controller share.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use slackwater_api::{Kind, json};
use slackwater_aws::Sessions;
use slackwater_engine::Timing;
use tokio_util::sync::CancellationToken;

use crate::Flags;
use crate::events::Events;
use crate::identity::Identities;
use crate::kubernetes::Kubernetes;
use crate::metrics::Metrics;
use crate::store::Store;

pub struct Context {
    pub flags: Flags,
    pub kubernetes: Kubernetes,
    pub store: Arc<Store>,
    pub identities: Identities,
    pub sessions: Sessions,
    pub timing: Timing,
    pub metrics: Arc<Metrics>,
    pub events: Events,
    /// Cancelled on shutdown and when the lease is lost.
    pub stop: CancellationToken,
    pub started: Timestamp,
    /// The kinds whose CRD is CAPA's, which drops the status fields that only we have.
    pub pruned: std::sync::Mutex<std::collections::BTreeSet<Kind>>,
}

impl Context {
    /// How much longer AWS could be hiding something that an earlier process made for `object` just before it died.
    pub fn blind_spell(&self, object: &serde_json::Value) -> Option<std::time::Duration> {
        let created: Timestamp = json::text(object, "metadata.creationTimestamp")
            .parse()
            .ok()?;
        let uptime = Timestamp::now().duration_since(self.started).unsigned_abs();
        self.timing
            .read_lag
            .checked_sub(uptime)
            .filter(|_| created.as_second() < self.started.as_second())
    }
}
