//! The flags that say who may assume the controller's role. A wildcard would hand the account over, so each is checked.

use std::str::FromStr;

use clap::builder::NonEmptyStringValueParser;
use slackwater_api::schema::matches;

#[derive(clap::Args)]
pub struct TrustFlags {
    /// Let the controller's pod assume its role (IRSA), through the IAM OIDC provider with this ARN
    #[arg(long, value_name = "ARN")]
    pub trust_oidc_provider: Vec<OidcProvider>,
    /// The service account of that pod
    #[arg(
        long,
        requires = "trust_oidc_provider",
        default_value = "capa-system:capa-controller-manager",
        value_name = "NAMESPACE:NAME"
    )]
    pub service_account: ServiceAccount,
    /// Let the role or user with this ARN assume the controller's role, as from another account
    #[arg(long, value_name = "ARN")]
    pub trust_principal: Vec<Principal>,
    /// The externalID that those must give
    #[arg(long, requires = "trust_principal", value_parser = NonEmptyStringValueParser::new(), value_name = "ID")]
    pub external_id: Option<String>,
}

#[derive(Clone)]
pub struct OidcProvider {
    pub arn: String,
    pub issuer: String,
}

#[derive(Clone)]
pub struct Principal(pub String);

#[derive(Clone)]
pub struct ServiceAccount(pub String);

impl FromStr for OidcProvider {
    type Err = &'static str;

    fn from_str(arn: &str) -> Result<Self, Self::Err> {
        let is_valid = matches(r"^arn:aws[-a-z]*:iam::\d{12}:oidc-provider/[-\w./]+$", arn);
        match arn.split_once(":oidc-provider/") {
            Some((_, issuer)) if is_valid => Ok(Self {
                arn: arn.into(),
                issuer: issuer.into(),
            }),
            _ => Err(
                "it must be such as arn:aws:iam::111122223333:oidc-provider/oidc.example.com/id/1",
            ),
        }
    }
}

impl FromStr for Principal {
    type Err = &'static str;

    fn from_str(arn: &str) -> Result<Self, Self::Err> {
        let pattern = r"^arn:aws[-a-z]*:iam::\d{12}:(root|(role|user)/[-\w+=,.@/]+)$";
        matches(pattern, arn).then(|| Self(arn.into())).ok_or(
            "it must be such as arn:aws:iam::111122223333:role/NAME, or end in :user/NAME or :root",
        )
    }
}

impl FromStr for ServiceAccount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        matches(r"^[-a-z0-9]+:[-.a-z0-9]+$", text)
            .then(|| Self(text.into()))
            .ok_or("it must be such as capa-system:capa-controller-manager")
    }
}
