//! The bearer token of an EKS cluster: a signed request to STS, which the cluster sends to learn who we are.

use std::time::{Duration, SystemTime};

use aws_credential_types::provider::ProvideCredentials;
use aws_sdk_sts::config::endpoint::{DefaultResolver, Params, ResolveEndpoint};
use aws_sigv4::http_request::{
    SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use slackwater_engine::{Class, Error};
use slackwater_plan::model::Confidential;

use crate::{Aws, invalid};

const PREFIX: &str = "k8s-aws-v1.";
/// It binds the token to one cluster.
const CLUSTER_HEADER: &str = "x-k8s-aws-id";
/// STS ignores it, and honours the signature for 15 minutes.
const STATED_LIFETIME: Duration = Duration::from_secs(60);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

impl Aws {
    /// It asks for fresh credentials, since cached ones may expire before the token would.
    pub(crate) async fn sign_token(&self, cluster: &str) -> Result<Confidential, Error> {
        let no_credentials = |reason: String| Error::new(Class::Credentials, reason);
        let provider = self
            .config
            .credentials_provider()
            .ok_or_else(|| no_credentials("there are no credentials".into()))?;
        let credentials = provider.provide_credentials().await;
        let identity = credentials
            .map_err(|error| no_credentials(error.to_string()))?
            .into();

        let mut settings = SigningSettings::default();
        settings.signature_location = SignatureLocation::QueryParams;
        settings.expires_in = Some(STATED_LIFETIME);
        let params = SigningParams::builder()
            .identity(&identity)
            .region(&self.caller.region)
            .name("sts")
            .time(SystemTime::now())
            .settings(settings)
            .build()
            .map_err(invalid)?;
        let mut url = format!(
            "{}/?Action=GetCallerIdentity&Version=2011-06-15",
            self.public_sts().await?
        );
        let headers = [(CLUSTER_HEADER, cluster)].into_iter();
        let request = SignableRequest::new("GET", url.clone(), headers, SignableBody::empty())
            .map_err(invalid)?;
        let (signature, _) = sign(request, &params.into()).map_err(invalid)?.into_parts();
        for (name, value) in signature.params() {
            url += &format!("&{name}={}", utf8_percent_encode(value, RESERVED));
        }
        let token = format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(url));
        Ok(Confidential::new(token.into_bytes()))
    }

    /// EKS takes no other host, whichever endpoint we call ourselves.
    async fn public_sts(&self) -> Result<String, Error> {
        let params = Params::builder()
            .region(&self.caller.region)
            .build()
            .map_err(invalid)?;
        let resolver = DefaultResolver::new();
        let endpoint = resolver.resolve_endpoint(&params).await.map_err(invalid)?;
        Ok(endpoint.url().into())
    }
}
