//! Prometheus metrics: CAPA's three, and what only a planner can tell.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use slackwater_aws::{Call, Recorder};

use crate::kubernetes::Watched;
use crate::store::Key;

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels, Counter>,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
    retries: Family<Labels, Histogram, fn() -> Histogram>,
    pending: Family<Labels, Gauge>,
    flapping: Family<Labels, Gauge>,
    last_success: Family<Labels, Gauge>,
}

impl Metrics {
    pub fn new() -> Arc<Self> {
        let (mut registry, requests, pending, flapping, last_success): (
            Registry,
            Family<_, _>,
            Family<_, _>,
            Family<_, _>,
            Family<_, _>,
        ) = Default::default();
        let durations = Family::<_, _, fn() -> _>::new_with_constructor(|| {
            Histogram::new(exponential_buckets(0.025, 2.0, 10))
        });
        let retries =
            Family::<_, _, fn() -> _>::new_with_constructor(|| Histogram::new([0.0, 1.0]));
        registry.register("aws_api_requests", "Requests to AWS", requests.clone());
        registry.register(
            "aws_api_request_duration_seconds",
            "How long requests to AWS took",
            durations.clone(),
        );
        registry.register(
            "aws_api_call_retries",
            "1 for a request whose error leads to a retry, else 0",
            retries.clone(),
        );
        registry.register(
            "slackwater_pending_changes",
            "Writes in the object's latest plan",
            pending.clone(),
        );
        registry.register(
            "slackwater_flapping_changes",
            "Writes that rest because they keep being undone",
            flapping.clone(),
        );
        registry.register(
            "slackwater_last_success_timestamp_seconds",
            "When AWS last matched the object",
            last_success.clone(),
        );
        Arc::new(Self {
            registry,
            requests,
            durations,
            retries,
            pending,
            flapping,
            last_success,
        })
    }

    pub fn recorder(self: &Arc<Self>) -> Recorder {
        let metrics = self.clone();
        Arc::new(move |call: &Call| {
            // One call serves many objects, of more than one kind.
            let names = [
                ("controller", "slackwater"),
                ("service", call.service),
                ("region", call.region),
                ("operation", call.operation),
            ];
            let mut labels: Labels = names.map(|(name, value)| (name, value.to_owned())).into();
            metrics
                .durations
                .get_or_create(&labels)
                .observe(call.duration.as_secs_f64());
            metrics.retries.get_or_create(&labels).observe(
                call.error
                    .is_some_and(|it| !it.class.needs_a_person())
                    .into(),
            );
            let code = call
                .error
                .map(|error| {
                    error
                        .code
                        .replace(|c: char| !c.is_alphanumeric() && c != '.', "")
                })
                .unwrap_or_default();
            labels.extend([
                ("status_code", call.status.to_string()),
                ("error_code", code),
            ]);
            metrics.requests.get_or_create(&labels).inc();
        })
    }

    pub fn set_pending(&self, key: &Key, writes: usize) {
        self.pending.get_or_create(&labels(key)).set(writes as i64);
    }

    pub fn set_flapping(&self, key: &Key, writes: usize) {
        self.flapping.get_or_create(&labels(key)).set(writes as i64);
    }

    pub fn succeeded(&self, key: &Key) {
        self.last_success
            .get_or_create(&labels(key))
            .set(Timestamp::now().as_second());
    }

    pub fn forget(&self, key: &Key) {
        [&self.pending, &self.flapping, &self.last_success]
            .into_iter()
            .for_each(|family| _ = family.remove(&labels(key)));
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .map_or_else(|_| String::new(), |()| text.clone())
    }
}

fn labels(key: &Key) -> Labels {
    let kind = if let Watched::Ours(kind) = key.kind {
        kind.name()
    } else {
        ""
    };
    vec![
        ("kind", kind.into()),
        ("namespace", key.namespace.clone()),
        ("name", key.name.clone()),
    ]
}
