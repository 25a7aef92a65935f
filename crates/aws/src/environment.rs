//! The SDK's configuration from the environment, with credentials and certificates resolved as Go's SDK does for CAPA.

use std::path::Path;
use std::time::Duration;

use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore};
use aws_smithy_http_client::{Builder, Connector};
use aws_smithy_runtime_api::client::http::SharedHttpClient;
use slackwater_engine::{Class, Error};
use tokio_rustls::rustls::RootCertStore;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const CA_BUNDLE: &str = "AWS_CA_BUNDLE";

/// Whatever the chain asks of STS, it asks in `region`.
pub(crate) async fn load(region: &str, call_timeout: Duration) -> Result<SdkConfig, Error> {
    let timeouts = TimeoutConfig::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .operation_attempt_timeout(call_timeout);
    // The SDK would repeat a create whose reply was lost. Only the engine knows when that is safe.
    let mut loader = aws_config::defaults(BehaviorVersion::latest())
        .retry_config(RetryConfig::disabled())
        .region(Region::new(region.to_owned()))
        .timeout_config(timeouts.build());
    if let Some(path) = std::env::var_os(CA_BUNDLE).filter(|path| !path.is_empty()) {
        let path = Path::new(&path);
        let client = client_trusting(path).map_err(|reason| {
            let message = format!("{CA_BUNDLE} names {}: {reason}", path.display());
            Error::new(Class::Credentials, message)
        })?;
        loader = loader.http_client(client);
    }
    let config = loader.load().await;
    let credentials = SharedCredentialsProvider::new(credentials(&config));
    Ok(config
        .into_builder()
        .credentials_provider(credentials)
        .build())
}

/// A pod with a role of its own has the credentials file mounted too, and the SDK's own chain would prefer that.
fn credentials(config: &SdkConfig) -> CredentialsProviderChain {
    let mut for_sts = ProviderConfig::without_region()
        .with_region(config.region().cloned())
        .with_use_fips(config.use_fips())
        .with_use_dual_stack(config.use_dual_stack());
    if let Some(timeouts) = config.timeout_config() {
        for_sts = for_sts.with_timeout_config(timeouts.clone());
    }
    if let Some(client) = config.http_client() {
        for_sts = for_sts.with_http_client(client);
    }
    let web_identity = WebIdentityTokenCredentialsProvider::builder().configure(&for_sts);
    let keys = EnvironmentVariableCredentialsProvider::new();
    let chain = CredentialsProviderChain::first_try("Environment", keys)
        .or_else("WebIdentityToken", web_identity.build());
    match config.credentials_provider() {
        Some(standard) => chain.or_else("Standard", standard),
        None => chain,
    }
}

/// The bundle takes the place of the system's authorities.
fn client_trusting(bundle: &Path) -> Result<SharedHttpClient, Box<dyn std::error::Error>> {
    let pem = std::fs::read(bundle)?;
    // The SDK would panic on a bundle that fails here.
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(&pem) {
        roots.add(certificate?)?;
    }
    if roots.is_empty() {
        return Err("it holds no PEM certificate".into());
    }
    let trust = TrustStore::empty().with_pem_certificate(pem);
    let tls = TlsContext::builder().with_trust_store(trust).build()?;
    // Only this way of building a client lets it keep the proxy from the environment.
    Ok(
        Builder::new().build_with_connector_fn(move |settings, components| {
            let mut connector = Connector::builder()
                .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
                .tls_context(tls.clone())
                .proxy_config(ProxyConfig::from_env());
            connector.set_connector_settings(settings.cloned());
            connector.set_sleep_impl(components.and_then(|components| components.sleep_impl()));
            connector.build()
        }),
    )
}
