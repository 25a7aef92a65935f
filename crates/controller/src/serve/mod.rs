//! The three servers: health, metrics and webhooks.

mod conversion;
mod diagnostics;
mod tls;
mod webhooks;

use std::io;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use slackwater_api::Gates;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use self::tls::{Certificate, TlsListener};
use crate::flags::{Flags, listen_addresses};
use crate::metrics::Metrics;

/// The servers run for as long as the result is kept.
pub async fn start(
    flags: Flags,
    gates: Gates,
    config: kube::Config,
    metrics: Arc<Metrics>,
) -> Result<JoinSet<io::Result<()>>> {
    let mut servers = Servers {
        flags: &flags,
        running: JoinSet::new(),
    };
    if flags.webhook_port != 0 && !flags.observe_only {
        let address = format!("{}:{}", flags.webhook_host, flags.webhook_port);
        let certificate = Certificate::Files(flags.webhook_cert_dir.clone());
        servers
            .add(&address, Some(certificate), webhooks::router(gates))
            .await?;
    }

    let (certificate, authoriser) = if flags.insecure_diagnostics {
        (None, None)
    } else {
        (
            Some(Certificate::SelfSigned),
            Some(kube::Client::try_from(config)?),
        )
    };
    servers
        .add(
            &flags.diagnostics_address,
            certificate,
            diagnostics::router(metrics, authoriser),
        )
        .await?;

    // These come last, so that they pass only once the webhooks answer. They say nothing of the reconcilers, since a pod
    // that is not ready gets no webhook calls: a controller that cannot work exits instead.
    let probes = Router::new()
        .route("/healthz", get("ok"))
        .route("/readyz", get(readiness(&flags)));
    servers.add(&flags.health_addr, None, probes).await?;
    Ok(servers.running)
}

/// An observer answers no webhooks. If it has their certificate, its pod is a copy of the provider's, which the webhook
/// Service selects too for as long as it is ready.
fn readiness(flags: &Flags) -> (StatusCode, &'static str) {
    let is_a_copy = flags.webhook_port != 0 && flags.webhook_cert_dir.join("tls.crt").exists();
    if flags.observe_only && is_a_copy {
        let reason = "an observer stays unready, so that the webhook Service sends it nothing; --webhook-port=0 lifts this";
        tracing::info!("{reason}");
        (StatusCode::SERVICE_UNAVAILABLE, reason)
    } else {
        (StatusCode::OK, "ok")
    }
}

struct Servers<'a> {
    flags: &'a Flags,
    running: JoinSet<io::Result<()>>,
}

impl Servers<'_> {
    async fn add(
        &mut self,
        address: &str,
        certificate: Option<Certificate>,
        router: Router,
    ) -> Result<()> {
        let cannot_listen = || format!("cannot listen on {address}");
        let Some(addresses) = listen_addresses(address).with_context(cannot_listen)? else {
            return Ok(());
        };
        let listener = TcpListener::bind(addresses.as_slice())
            .await
            .with_context(cannot_listen)?;
        match certificate {
            Some(certificate) => {
                let listener = TlsListener::start(listener, certificate, self.flags)?;
                self.running
                    .spawn(axum::serve(listener, router).into_future());
            }
            None => {
                self.running
                    .spawn(axum::serve(listener, router).into_future());
            }
        }
        Ok(())
    }
}
