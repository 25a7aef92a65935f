//! What identities and their Secrets say, in the terms of a session.

use std::collections::BTreeMap;
use std::time::Duration;

use slackwater_api::types::RoleIdentitySpec;
use slackwater_aws::{AccessKey, Role};
use slackwater_plan::model::Confidential;

pub fn role(spec: &RoleIdentitySpec) -> Role {
    let given = |text: &String| (!text.is_empty()).then(|| text.clone());
    Role {
        arn: spec.role_arn.clone(),
        session_name: given(&spec.session_name),
        external_id: given(&spec.external_id),
        policy: given(&spec.inline_policy),
        policy_arns: spec.policy_arns.clone(),
        duration: spec
            .duration_seconds
            .map(|seconds| Duration::from_secs(seconds.unsigned_abs().into())),
    }
}

/// From the data of a static identity's Secret.
pub fn access_key(data: &BTreeMap<String, Confidential>) -> Result<AccessKey, String> {
    let optional = |key: &str| {
        data.get(key)
            .filter(|value| !value.expose().is_empty())
            .cloned()
    };
    let required = |key: &str| optional(key).ok_or_else(|| format!("it lacks {key}"));
    Ok(AccessKey {
        id: String::from_utf8_lossy(required("AccessKeyID")?.expose()).into_owned(),
        secret: required("SecretAccessKey")?,
        token: optional("SessionToken"),
    })
}
