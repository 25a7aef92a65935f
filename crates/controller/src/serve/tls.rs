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

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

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

impl Resolver {
    fn new(certificate: Certificate, provider: Arc<CryptoProvider>) -> Result<Self> {
        let folder = match certificate {
            Certificate::Files(folder) => Some(folder),
            Certificate::SelfSigned => None,
        };
        let first = match &folder {
            Some(folder) => load(folder, &provider).with_context(|| {
                format!(
                    "cannot read tls.crt and tls.key in {}; --webhook-port=0 turns the webhooks off",
                    folder.display()
                )
            })?,
            None => self_signed(&provider)?,
        };
        Ok(Self {
            folder,
            provider,
            latest: Mutex::new(Arc::new(first)),
        })
    }
}

impl ResolvesServerCert for Resolver {
    /// In the middle of a renewal the two files may not match, and the last good pair still serves.
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(folder) = &self.folder
            && let Ok(renewed) = load(folder, &self.provider)
        {
            *latest = Arc::new(renewed);
        }
        Some(latest.clone())
    }
}

fn load(folder: &Path, provider: &CryptoProvider) -> Result<CertifiedKey> {
    let chain = CertificateDer::pem_file_iter(folder.join("tls.crt"))?.collect::<Result<_, _>>()?;
    let key = PrivateKeyDer::from_pem_file(folder.join("tls.key"))?;
    Ok(CertifiedKey::from_der(chain, key, provider)?)
}

fn self_signed(provider: &CryptoProvider) -> Result<CertifiedKey> {
    let hosts = ["localhost", "127.0.0.1"].map(String::from);
    let generated = rcgen::generate_simple_self_signed(hosts)?;
    let chain = vec![generated.cert.der().clone()];
    let key = PrivateKeyDer::Pkcs8(generated.signing_key.serialize_der().into());
    Ok(CertifiedKey::from_der(chain, key, provider)?)
}

/// As in Go, a list of cipher suites restricts only TLS 1.2.
fn provider(cipher_suites: &[String]) -> CryptoProvider {
    let mut provider = aws_lc_rs::default_provider();
    if cipher_suites.iter().any(|name| !name.is_empty()) {
        provider.cipher_suites.retain(|suite| {
            let name = format!("{:?}", suite.suite());
            suite.tls13().is_some() || cipher_suites.contains(&name)
        });
    }
    provider
}

fn config(certificate: Certificate, flags: &Flags) -> Result<ServerConfig> {
    let provider = Arc::new(provider(&flags.tls_cipher_suites));
    let resolver = Resolver::new(certificate, provider.clone())?;
    let versions = if flags.tls_min_version == "VersionTLS13" {
        &[&version::TLS13]
    } else {
        ALL_VERSIONS
    };
    Ok(ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(versions)?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(resolver)))
}

type Connection = (TlsStream<TcpStream>, SocketAddr);

/// Each handshake has a task of its own, so that a silent client holds up no other.
pub struct TlsListener {
    address: SocketAddr,
    established: mpsc::Receiver<Connection>,
}

impl TlsListener {
    pub fn start(listener: TcpListener, certificate: Certificate, flags: &Flags) -> Result<Self> {
        let acceptor = TlsAcceptor::from(Arc::new(config(certificate, flags)?));
        let address = listener.local_addr()?;
        let (sender, established) = mpsc::channel(16);
        tokio::spawn(accept_forever(listener, acceptor, sender));
        Ok(Self {
            address,
            established,
        })
    }
}

async fn accept_forever(
    mut listener: TcpListener,
    acceptor: TlsAcceptor,
    established: mpsc::Sender<Connection>,
) {
    loop {
        let (stream, peer) = Listener::accept(&mut listener).await;
        // Without this the connection is only slower.
        let _ = stream.set_nodelay(true);
        let handshake = tokio::time::timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream));
        let established = established.clone();
        tokio::spawn(async move {
            if let Ok(Ok(stream)) = handshake.await {
                // This fails only once the server has stopped.
                let _ = established.send((stream, peer)).await;
            }
        });
    }
}

impl Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        match self.established.recv().await {
            Some(connection) => connection,
            None => std::future::pending().await,
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        Ok(self.address)
    }
}
