//! Keeps the store's objects of one kind up to date.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use futures::StreamExt;
use futures::stream::BoxStream;
use kube::api::DynamicObject;
use kube::runtime::watcher::{self, Event};
use slackwater_api::AnyKind;
use slackwater_api::kind::Crd;
use slackwater_lifecycle::store::Key;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout_at};

use crate::flags::Flags;
use crate::host::KubernetesHost;
use crate::kubernetes::{RequestError, WATCH_SECONDS, into_json};

const PAGE: u32 = 50;
const FIRST_RETRY: Duration = Duration::from_millis(800);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// Errors that are further apart than this have nothing to do with each other.
const CALM: Duration = Duration::from_secs(60);

pub enum Update {
    /// The store has all objects of the kind.
    Listed(AnyKind),
    Seen(Key),
}

pub struct Watch {
    pub host: Arc<KubernetesHost>,
    pub flags: Arc<Flags>,
    pub kind: AnyKind,
    pub updates: mpsc::UnboundedSender<Update>,
}

type Events = BoxStream<'static, watcher::Result<Event<DynamicObject>>>;

/// A listing that has begun and has yet to succeed.
struct Listing {
    deadline: Instant,
    keys: BTreeSet<Key>,
    last_error: Option<RequestError>,
}

impl Watch {
    /// Returns only to give up, when listing has not succeeded for `--cache-sync-timeout`.
    pub async fn run(&self) -> anyhow::Error {
        let mut events = self.events();
        let mut listing = Some(self.new_listing());
        let mut backoff = Backoff::default();
        let mut is_available = true;
        loop {
            let event = match &mut listing {
                None => events.next().await,
                Some(listing) => match timeout_at(listing.deadline, events.next()).await {
                    Ok(event) if Instant::now() < listing.deadline => event,
                    _ => return self.give_up(listing.last_error.take()),
                },
            };
            let error = match event {
                Some(Ok(event)) => {
                    self.apply(event, &mut listing);
                    continue;
                }
                Some(Err(error)) => request_error(error),
                None => return anyhow!("the watch of {} has ended", self.kind.plural()),
            };

            if let Some(reason) = self.reason_to_do_without(&error) {
                if std::mem::take(&mut is_available) {
                    tracing::warn!(kind = self.kind.name(), "{reason}");
                }
                listing = None;
                self.finish_listing(&BTreeSet::new());
            } else {
                tracing::warn!(kind = self.kind.name(), %error, "the watch broke off");
                if let Some(listing) = &mut listing {
                    listing.last_error = Some(error);
                }
            }
            // A watch would resume in silence, and from a version that a restored etcd has yet to reach.
            events = self.events();
            sleep(backoff.next_pause()).await;
        }
    }

    fn reason_to_do_without(&self, error: &RequestError) -> Option<&'static str> {
        match (self.kind, error.status?) {
            (AnyKind::CrdOf(_), 403) => Some(
                "RBAC allows no watch of CRDs, so failure domains keep their shape: apply this release's ClusterRole",
            ),
            (kind, 403) if kind.is_gated() => Some(
                "RBAC allows no watch of this kind, so none of it is reconciled: apply this release's ClusterRole",
            ),
            (kind, 404) if kind.crd() == Crd::Optional => {
                Some("this optional CRD is not installed")
            }
            _ => None,
        }
    }

    fn events(&self) -> Events {
        let kubernetes = &self.host.kubernetes;
        let api = kubernetes.api_to_watch(self.kind, &self.flags.namespace);
        let mut config = watcher::Config::default()
            .page_size(PAGE)
            .timeout(WATCH_SECONDS);
        if let AnyKind::CrdOf(kind) = self.kind {
            config = config.fields(&format!("metadata.name={}", kind.crd_name()));
        }
        watcher::watcher(api, config).boxed()
    }

    fn new_listing(&self) -> Listing {
        Listing {
            deadline: Instant::now() + self.flags.cache_sync_timeout,
            keys: BTreeSet::new(),
            last_error: None,
        }
    }

    fn apply(&self, event: Event<DynamicObject>, listing: &mut Option<Listing>) {
        match event {
            Event::Init => {
                self.host.store.forget_versions(self.kind);
                let listing = listing.get_or_insert_with(|| self.new_listing());
                listing.keys.clear();
            }
            Event::InitApply(object) | Event::Apply(object) => {
                let object = into_json(object);
                let key = Key::of(self.kind, &object);
                self.host.store.put(self.kind, &object);
                if let Some(listing) = listing {
                    listing.keys.insert(key.clone());
                }
                self.send(Update::Seen(key));
            }
            Event::InitDone => {
                if let Some(listing) = listing.take() {
                    self.finish_listing(&listing.keys);
                }
            }
            Event::Delete(object) => self
                .host
                .store
                .remove(&Key::of(self.kind, &into_json(object))),
        }
    }

    fn finish_listing(&self, keys: &BTreeSet<Key>) {
        self.host.store.keep_only(self.kind, keys);
        self.send(Update::Listed(self.kind));
    }

    fn send(&self, update: Update) {
        // Nobody listens once the controller stops.
        let _ = self.updates.send(update);
    }

    fn give_up(&self, last_error: Option<RequestError>) -> anyhow::Error {
        let cause = last_error.map_or("Kubernetes does not answer".into(), |error| {
            error.to_string()
        });
        anyhow!(
            "gave up after --cache-sync-timeout: cannot list {}.{}: {cause}",
            self.kind.plural(),
            self.kind.group()
        )
    }
}

fn request_error(error: watcher::Error) -> RequestError {
    match error {
        watcher::Error::InitialListFailed(error)
        | watcher::Error::WatchStartFailed(error)
        | watcher::Error::WatchFailed(error) => error.into(),
        watcher::Error::WatchError(status) => (*status).into(),
        other @ watcher::Error::NoResourceVersion => kube::Error::Service(other.into()).into(),
    }
}

#[derive(Default)]
struct Backoff {
    /// When the last error came, and the pause that followed it.
    last: Option<(Instant, Duration)>,
}

impl Backoff {
    fn is_failing(&self) -> bool {
        self.last.is_some_and(|(at, _)| at.elapsed() < CALM)
    }

    fn next_pause(&mut self) -> Duration {
        let pause = match self.last {
            Some((_, pause)) if self.is_failing() => LONGEST_RETRY.min(pause * 2),
            _ => FIRST_RETRY,
        };
        self.last = Some((Instant::now(), pause));
        pause
    }
}
