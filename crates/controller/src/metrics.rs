//! Prometheus metrics: CAPA's three, and what only a planner can tell.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use slackwater_aws::{Call, Recorder};
use slackwater_lifecycle::store::Key;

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
        let mut metrics = Self {
            registry: Registry::default(),
            requests: Family::default(),
            durations: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.025, 2.0, 10))
            }),
            retries: Family::new_with_constructor(|| Histogram::new([0.0, 1.0])),
            pending: Family::default(),
            flapping: Family::default(),
            last_success: Family::default(),
        };
        let registry = &mut metrics.registry;
        registry.register(
            "aws_api_requests",
            "Requests to AWS",
            metrics.requests.clone(),
        );
        registry.register(
            "aws_api_request_duration_seconds",
            "How long requests to AWS took",
            metrics.durations.clone(),
        );
        registry.register(
            "aws_api_call_retries",
            "1 for a request whose error leads to a retry, else 0",
            metrics.retries.clone(),
        );
        registry.register(
            "slackwater_pending_changes",
            "Writes in the object's latest plan",
            metrics.pending.clone(),
        );
        registry.register(
            "slackwater_flapping_changes",
            "Writes that are backed off because they keep being undone",
            metrics.flapping.clone(),
        );
        registry.register(
            "slackwater_last_success_timestamp_seconds",
            "When AWS last matched the object",
            metrics.last_success.clone(),
        );
        Arc::new(metrics)
    }

    pub fn recorder(self: &Arc<Self>) -> Recorder {
        let metrics = self.clone();
        Arc::new(move |call: &Call| metrics.record(call))
    }

    fn record(&self, call: &Call) {
        let mut labels: Labels = vec![
            // One call serves many objects, of more than one kind.
            ("controller", "slackwater".into()),
            ("service", call.service.into()),
            ("region", call.region.into()),
            ("operation", call.operation.into()),
        ];
        self.durations
            .get_or_create(&labels)
            .observe(call.duration.as_secs_f64());
        let is_retried = call
            .error
            .is_some_and(|error| !error.class.needs_a_person());
        self.retries
            .get_or_create(&labels)
            .observe(is_retried.into());

        let code = call.error.map_or("", |error| &error.code);
        labels.push(("status_code", call.status.to_string()));
        labels.push((
            "error_code",
            code.replace(|c: char| !c.is_alphanumeric() && c != '.', ""),
        ));
        self.requests.get_or_create(&labels).inc();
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
        for family in [&self.pending, &self.flapping, &self.last_success] {
            family.remove(&labels(key));
        }
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}

fn labels(key: &Key) -> Labels {
    vec![
        ("kind", key.kind.name().into()),
        ("namespace", key.namespace.clone()),
        ("name", key.name.clone()),
    ]
}
