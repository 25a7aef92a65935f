//! Who may assume the roles. A wildcard here would hand the account over, so each value is checked.

use std::str::FromStr;

use serde_json::{Value, json};
use slackwater_api::json::set;
use slackwater_api::schema::matches;

use crate::args::Iam;

#[derive(Clone)]
pub struct OidcProvider {
    arn: String,
    issuer: String,
}

#[derive(Clone)]
pub struct Principal(String);

#[derive(Clone)]
pub struct ServiceAccount(String);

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

pub(super) fn of_instances() -> Value {
    statement(json!({"Service": "ec2.amazonaws.com"}), "sts:AssumeRole")
}

pub(super) fn of_controller(args: &Iam) -> Vec<Value> {
    let mut statements = vec![of_instances()];
    for OidcProvider { arn, issuer } in &args.trust_oidc_provider {
        let mut pod = statement(json!({"Federated": arn}), "sts:AssumeRoleWithWebIdentity");
        let claims = json!({
            format!("{issuer}:sub"): format!("system:serviceaccount:{}", args.service_account.0),
            format!("{issuer}:aud"): "sts.amazonaws.com",
        });
        set(&mut pod, "Condition.StringEquals", claims);
        statements.push(pod);
    }
    for Principal(arn) in &args.trust_principal {
        let mut other = statement(json!({"AWS": arn}), "sts:AssumeRole");
        if let Some(id) = &args.external_id {
            set(
                &mut other,
                "Condition.StringEquals",
                json!({"sts:ExternalId": id}),
            );
        }
        statements.push(other);
    }
    statements
}

fn statement(principal: Value, action: &str) -> Value {
    json!({"Effect": "Allow", "Principal": principal, "Action": action})
}
