//! TLS for the servers, with a certificate that may be renewed on disk.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::Listener;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::{CryptoProvider, aws_lc_rs};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::{ClientHello, ResolvesServerCert};
use tokio_rustls::rustls::sign::CertifiedKey;
use tokio_rustls::rustls::{ALL_VERSIONS, ServerConfig, version};
use tokio_rustls::server::TlsStream;

use crate::Flags;

const HANDSHAKE: Duration = Duration::from_secs(10);

pub enum Certificate {
    /// The folder with `tls.crt` and `tls.key`.
    Files(PathBuf),
    SelfSigned,
}

#[derive(Debug)]
struct Resolver {
    folder: Option<PathBuf>,
    provider: Arc<CryptoProvider>,
    latest: Mutex<Arc<CertifiedKey>>,
}

impl ResolvesServerCert for Resolver {
    /// In the middle of a renewal the two files may not match, and the last good pair still serves.
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(renewed) = self
            .folder
            .as_ref()
            .and_then(|folder| load(folder, &self.provider).ok())
        {
            *latest = Arc::new(renewed);
        }
        Some(latest.clone())
    }
}

fn load(folder: &Path, provider: &CryptoProvider) -> Result<CertifiedKey> {
    let chain = CertificateDer::pem_file_iter(folder.join("tls.crt"))?.collect::<Result<_, _>>()?;
    Ok(CertifiedKey::from_der(
        chain,
        PrivateKeyDer::from_pem_file(folder.join("tls.key"))?,
        provider,
    )?)
}

fn config(certificate: Certificate, flags: &Flags) -> Result<ServerConfig> {
    let mut provider = aws_lc_rs::default_provider();
    let is_listed = |name: String| {
        flags.tls_cipher_suites.iter().all(String::is_empty)
            || flags.tls_cipher_suites.contains(&name)
    };
    provider
        .cipher_suites
        .retain(|suite| suite.tls13().is_some() || is_listed(format!("{:?}", suite.suite())));
    let provider = Arc::new(provider);
    let (first, folder) = match certificate {
        Certificate::Files(folder) => {
            let hint = || {
                format!(
                    "cannot read tls.crt and tls.key in {}; --webhook-port=0 turns the webhooks off",
                    folder.display()
                )
            };
            (load(&folder, &provider).with_context(hint)?, Some(folder))
        }
        Certificate::SelfSigned => {
            let made = rcgen::generate_simple_self_signed([
                "localhost".to_owned(),
                "127.0.0.1".to_owned(),
            ])?;
            let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
            (
                CertifiedKey::from_der(vec![made.cert.der().clone()], key, &provider)?,
                None,
            )
        }
    };
    let versions = if flags.tls_min_version == "VersionTLS13" {
        &[&version::TLS13]
    } else {
        ALL_VERSIONS
    };
    let resolver = Resolver {
        folder,
        provider: provider.clone(),
        latest: Mutex::new(Arc::new(first)),
    };
    Ok(ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(versions)?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(resolver)))
}

/// Shakes hands on the side, so that a silent client holds up no other.
pub struct TlsListener {
    address: SocketAddr,
    greeted: mpsc::Receiver<(TlsStream<TcpStream>, SocketAddr)>,
}

impl TlsListener {
    pub fn start(
        mut listener: TcpListener,
        certificate: Certificate,
        flags: &Flags,
    ) -> Result<Self> {
        let (acceptor, address) = (
            TlsAcceptor::from(Arc::new(config(certificate, flags)?)),
            listener.local_addr()?,
        );
        let (sender, greeted) = mpsc::channel(16);
        tokio::spawn(async move {
            loop {
                let (stream, peer) = Listener::accept(&mut listener).await;
                let _ = stream.set_nodelay(true);
                let (handshake, sender) = (
                    tokio::time::timeout(HANDSHAKE, acceptor.accept(stream)),
                    sender.clone(),
                );
                tokio::spawn(
                    async move { sender.send((handshake.await.ok()?.ok()?, peer)).await.ok() },
                );
            }
        });
        Ok(Self { address, greeted })
    }
}

impl Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        match self.greeted.recv().await {
            Some(connection) => connection,
            None => std::future::pending().await,
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        Ok(self.address)
    }
}
