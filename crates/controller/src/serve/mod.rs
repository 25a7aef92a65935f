//! The three servers: health, metrics and webhooks.

mod diagnostics;
mod tls;
mod webhooks;

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::routing::get;
use tokio::net::TcpListener;

use self::tls::{Certificate, TlsListener};
use crate::Flags;
use crate::flags::listen_addresses;
use crate::metrics::Metrics;

/// The probes come last, so that they pass only once the webhooks answer.
pub async fn start(flags: &Flags, client: &kube::Client, metrics: &Arc<Metrics>) -> Result<()> {
    if flags.webhook_port != 0 && !flags.observe_only {
        let (address, certificate) = (
            format!("{}:{}", flags.webhook_host, flags.webhook_port),
            Certificate::Files(flags.webhook_cert_dir.clone()),
        );
        serve(
            &address,
            Some(certificate),
            flags,
            webhooks::router(flags.aws.feature_gates.clone()),
        )
        .await?;
    }
    let (certificate, judge) = if flags.insecure_diagnostics {
        (None, None)
    } else {
        (Some(Certificate::SelfSigned), Some(client.clone()))
    };
    serve(
        &flags.diagnostics_address,
        certificate,
        flags,
        diagnostics::router(metrics.clone(), judge),
    )
    .await?;
    let probes = Router::new()
        .route("/healthz", get("ok"))
        .route("/readyz", get("ok"));
    serve(&flags.health_addr, None, flags, probes).await
}

async fn serve(
    address: &str,
    certificate: Option<Certificate>,
    flags: &Flags,
    router: Router,
) -> Result<()> {
    let cannot = || format!("cannot listen on {address}");
    let Some(addresses) = listen_addresses(address).with_context(cannot)? else {
        return Ok(());
    };
    let listener = TcpListener::bind(addresses.as_slice())
        .await
        .with_context(cannot)?;
    match certificate {
        Some(certificate) => tokio::spawn(
            axum::serve(TlsListener::start(listener, certificate, flags)?, router).into_future(),
        ),
        None => tokio::spawn(axum::serve(listener, router).into_future()),
    };
    Ok(())
}
