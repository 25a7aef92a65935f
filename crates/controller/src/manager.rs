//! Starts everything, and stops it in time.

use std::collections::{BTreeMap, BTreeSet};
use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use futures::StreamExt;
use k8s_openapi::jiff::Timestamp;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use slackwater_api::Kind;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::context::Context;
use crate::events::Events;
use crate::flags::LogFormat;
use crate::identity::Identities;
use crate::kubernetes::{self, Kubernetes, Watched};
use crate::leader::Candidate;
use crate::metrics::Metrics;
use crate::store::Key;
use crate::{Flags, reconcile, serve};

/// With the time to resign, this stays within the 10 s that a pod is given.
const LAST_CALLS: Duration = Duration::from_secs(4);
const RESIGNING: Duration = Duration::from_secs(2);
const PAGE: u32 = 50;

pub async fn run(flags: Flags) -> Result<()> {
    start_logging(&flags);
    let is_safe = flags.leader_elect_renew_deadline < flags.leader_elect_lease_duration;
    ensure!(
        is_safe,
        "--leader-elect-renew-deadline must be shorter than --leader-elect-lease-duration"
    );
    for gate in &flags.aws.feature_gates.unsupported {
        tracing::warn!(
            gate,
            "this feature gate is on, but Slackwater lacks the feature: its objects are not reconciled"
        );
    }
    flags
        .idle
        .given()
        .iter()
        .for_each(|flag| tracing::warn!(flag, "this flag has no effect"));

    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    let (client, metrics, stop) = (
        kubernetes::client(flags.kubeconfig.as_deref()).await?,
        Metrics::new(),
        CancellationToken::new(),
    );
    serve::start(&flags, &client, &metrics).await?;
    let signalled = stop.clone();
    tokio::spawn(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        tracing::info!("shutting down");
        signalled.cancel();
    });
    if flags
        .disable_controllers
        .iter()
        .any(|group| group == "unmanaged")
    {
        tracing::warn!("all controllers are disabled; only the webhooks run");
        stop.cancelled().await;
        return Ok(());
    }

    let namespace =
        std::env::var("POD_NAMESPACE").unwrap_or_else(|_| client.default_namespace().to_owned());
    let mut candidate = (flags.leader_elect && !flags.observe_only)
        .then(|| Candidate::new(client.clone(), &flags, &namespace));
    let start = async {
        let kubernetes = discover(&client).await;
        if let Some(candidate) = &mut candidate {
            candidate.win().await;
        }
        kubernetes
    };
    let Some(kubernetes) = stop.run_until_cancelled(start).await else {
        return Ok(());
    };
    let context = Arc::new(Context {
        identities: Identities::new(
            kubernetes.clone(),
            namespace,
            flags.aws.feature_gates.create_controller_identity,
            !flags.observe_only,
        ),
        events: if flags.observe_only {
            Events::default()
        } else {
            Events::start(client)
        },
        sessions: flags.aws.sessions(Some(metrics.recorder())),
        timing: flags.aws.timing(),
        started: Timestamp::now(),
        store: Arc::default(),
        pruned: Default::default(),
        stop: stop.clone(),
        kubernetes,
        metrics,
        flags,
    });

    let tasks = tokio::spawn(supervise(context));
    let Some(mut candidate) = candidate else {
        return Ok(tasks.await?);
    };
    let is_deposed = stop.run_until_cancelled(candidate.hold()).await.is_some();
    stop.cancel();
    tasks.await?;
    if is_deposed {
        bail!("the lease was lost");
    }
    let _ = timeout(RESIGNING, candidate.resign()).await;
    Ok(())
}

fn start_logging(flags: &Flags) {
    // The libraries' own debug output would include request bodies.
    let ours = if flags.verbosity >= 4 {
        Level::DEBUG
    } else {
        Level::INFO
    };
    let registry = tracing_subscriber::registry().with(
        Targets::new()
            .with_target("slackwater", ours)
            .with_default(Level::WARN),
    );
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false);
    match flags.logging_format {
        LogFormat::Text => registry
            .with(layer.with_ansi(std::io::stderr().is_terminal()))
            .init(),
        LogFormat::Json => registry
            .with(layer.json().flatten_event(true).with_span_list(false))
            .init(),
    }
}

/// An installer may start us before it has installed Cluster API.
async fn discover(client: &kube::Client) -> Kubernetes {
    loop {
        match Kubernetes::discover(client.clone()).await {
            Ok(kubernetes) => return kubernetes,
            Err(error) => tracing::warn!("{error:#}"),
        }
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
}

enum News {
    Listed(Watched),
    Seen(Key),
}

/// Gives each object its task, once every kind has been listed: absent must not be mistaken for not yet seen.
async fn supervise(context: Arc<Context>) {
    let (sender, mut news) = mpsc::unbounded_channel();
    Watched::all()
        .for_each(|kind| drop(tokio::spawn(watch(context.clone(), kind, sender.clone()))));
    let (mut unlisted, mut due) = (Watched::all().collect::<BTreeSet<_>>(), BTreeSet::new());
    let mut tasks = BTreeMap::<Key, JoinHandle<()>>::new();
    let (finished_sender, mut finished) = mpsc::unbounded_channel();
    loop {
        tokio::select! {
            () = context.stop.cancelled() => break,
            Some(key) = finished.recv() => {
                tasks.remove(&key);
                // One of the same name may have come while the task was ending.
                due.extend(context.store.has(&key).then_some(key));
            }
            Some(item) = news.recv() => match item {
                News::Listed(kind) => drop(unlisted.remove(&kind)),
                News::Seen(key) => drop(due.insert(key)),
            },
        }
        while let Some(key) = unlisted.is_empty().then(|| due.pop_first()).flatten() {
            let (context, finished) = (context.clone(), finished_sender.clone());
            tasks.entry(key.clone()).or_insert_with(|| {
                tokio::spawn(async move {
                    reconcile::look_after(&context, &key).await;
                    let _ = finished.send(key);
                })
            });
        }
    }
    let _ = timeout(LAST_CALLS, futures::future::join_all(tasks.into_values())).await;
}

async fn watch(context: Arc<Context>, kind: Watched, news: mpsc::UnboundedSender<News>) {
    let api = context.kubernetes.api(kind, &context.flags.namespace);
    let mut events = Box::pin(
        watcher::watcher(api, watcher::Config::default().page_size(PAGE)).default_backoff(),
    );
    let has_tasks = matches!(
        kind,
        Watched::Ours(Kind::Cluster | Kind::Machine | Kind::MachineTemplate)
    );
    let mut listed = BTreeSet::new();
    while let Some(event) = events.next().await {
        let (object, is_listing) = match event {
            Ok(Event::InitApply(object)) => (object, true),
            Ok(Event::Apply(object)) => (object, false),
            other => {
                match other {
                    Ok(Event::Delete(object)) => {
                        let metadata = object.metadata;
                        context.store.remove(&Key::new(
                            kind,
                            &metadata.namespace.unwrap_or_default(),
                            &metadata.name.unwrap_or_default(),
                        ));
                    }
                    Ok(Event::InitDone) => {
                        context.store.keep_only(kind, &std::mem::take(&mut listed));
                        let _ = news.send(News::Listed(kind));
                    }
                    Err(error) => tracing::warn!(?kind, %error, "the watch broke off"),
                    _ => listed.clear(),
                }
                continue;
            }
        };
        let key = Key::of(
            kind,
            &context.store.put(kind, kubernetes::into_json(object)),
        );
        listed.extend(is_listing.then(|| key.clone()));
        if has_tasks {
            let _ = news.send(News::Seen(key));
        }
    }
}
