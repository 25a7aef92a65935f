//! Reads the features of EKS for which CAPA's API has no field.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use slackwater_plan::eks::AutoModeIntent;
use slackwater_plan::model::{AuthMode, AutoMode, Principal, SecurityGroup};
use slackwater_plan::value::Id;

use super::Source;
use crate::annotation::{self, path};
use crate::{Findings, keys, metadata, schema};

/// EKS takes five, and one is for the nodes.
const MOST_EXTRA_GROUPS: usize = 4;
const BUILT_IN_POOLS: [&str; 2] = ["general-purpose", "system"];

pub(super) fn extra_groups(object: &Value, findings: &mut Findings) -> BTreeSet<Id<SecurityGroup>> {
    let path = path(keys::CLUSTER_GROUPS);
    let ids = annotation::list(object, keys::CLUSTER_GROUPS).unwrap_or_default();
    findings.error_if(
        ids.len() > MOST_EXTRA_GROUPS,
        &path,
        format!("EKS has room for {MOST_EXTRA_GROUPS}"),
    );
    for id in &ids {
        findings.check_group_id(&path, id);
    }
    ids.into_iter().map(Id::new).collect()
}

pub(super) fn auto_mode(
    source: &Source,
    mode: Option<AuthMode>,
    findings: &mut Findings,
) -> Option<AutoModeIntent> {
    let object = source.object;
    let is_on = annotation::switch(object, keys::AUTO_MODE, findings);
    let node_role = metadata::annotation(object, keys::AUTO_MODE_ROLE);
    let listed = annotation::list(object, keys::AUTO_MODE_POOLS);
    if is_on != Some(true) {
        findings.error_if(
            is_on.is_none() && (node_role.is_some() || listed.is_some()),
            &path(keys::AUTO_MODE),
            "the other annotations of Auto Mode need this one",
        );
        return is_on.map(|_| AutoModeIntent::Off);
    }
    findings.error_if(
        mode.unwrap_or_default() == AuthMode::ConfigMap,
        &path(keys::AUTO_MODE),
        "it needs accessConfig.authenticationMode api or api_and_config_map",
    );
    findings.error_if(
        node_role.is_some_and(|arn| !is_role(arn)),
        &path(keys::AUTO_MODE_ROLE),
        "this is not the ARN of an IAM role",
    );
    let pools = listed.unwrap_or_else(|| BUILT_IN_POOLS.into());
    findings.error_if(
        pools.iter().any(|pool| !BUILT_IN_POOLS.contains(pool)),
        &path(keys::AUTO_MODE_POOLS),
        "the built-in node pools are general-purpose and system",
    );
    findings.error_if(
        pools.is_empty() == node_role.is_some(),
        &path(keys::AUTO_MODE_ROLE),
        format!(
            "built-in node pools need it, and with an empty {} there is no use for it",
            keys::AUTO_MODE_POOLS
        ),
    );
    Some(AutoModeIntent::On(AutoMode {
        node_pools: pools.into_iter().map(String::from).collect(),
        node_role: node_role.map(String::from),
    }))
}

pub(super) fn pod_identities(
    object: &Value,
    findings: &mut Findings,
) -> Option<BTreeMap<String, String>> {
    let path = path(keys::POD_IDENTITIES);
    let mut roles = BTreeMap::new();
    for item in annotation::list(object, keys::POD_IDENTITIES)? {
        let is_account = |text| schema::matches(r"^[a-z0-9][a-z0-9-]*/[a-z0-9][a-z0-9.-]*$", text);
        match item.split_once('=') {
            Some((account, role)) if is_account(account) && is_role(role) => {
                let earlier = roles.insert(account.to_owned(), role.to_owned());
                findings.error_if(
                    earlier.is_some(),
                    &path,
                    format!("{account} is listed twice"),
                );
            }
            _ => findings.error(
                &path,
                format!("{item:?} is not of the form namespace/service-account=role ARN"),
            ),
        }
    }
    Some(roles)
}

fn is_role(arn: &str) -> bool {
    Principal::of(arn).is_some_and(|principal| principal.kind == "role")
}
