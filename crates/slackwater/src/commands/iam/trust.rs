//! Who may assume the roles.

use serde_json::{Value, json};
use slackwater_api::json::set;

use crate::trust_flags::{OidcProvider, Principal, TrustFlags};

pub(super) fn of_instances() -> Value {
    statement(json!({"Service": "ec2.amazonaws.com"}), "sts:AssumeRole")
}

pub(super) fn of_controller(args: &TrustFlags) -> Vec<Value> {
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
