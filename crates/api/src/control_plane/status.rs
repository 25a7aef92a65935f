//! Writes onto an AWSManagedControlPlane what AWS assigned.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use slackwater_plan::model::*;
use slackwater_plan::names::role;
use slackwater_plan::value::Minor;

use crate::cluster::{self, Cluster};
use crate::conditions::Conditions;
use crate::types::{AddonIssue, AddonStatus};
use crate::{ObjectKind, json, schema};

const HTTPS_PORT: u16 = 443;

/// Writes all that exists so far, and says whether the cluster is ready. `has_network` says that nodes would find their way out.
pub fn write_back(
    conditions: &mut Conditions,
    cluster: &Cluster,
    snapshot: &Snapshot,
    has_network: bool,
) -> bool {
    let object = &mut *conditions.object;
    let seen = &snapshot.inventory;
    cluster::write_back(object, cluster, snapshot);
    json::set(object, "status.externalManagedControlPlane", true);
    let Some(found) = cluster.intent.eks_cluster(snapshot) else {
        return false;
    };
    let failure = (found.life.state == EksState::CreateFailed)
        .then(|| format!("{} is {}", found.mention(), found.life));
    json::set_or_remove(object, "status.failureMessage", failure);
    let Some(server) = found.serving() else {
        return false;
    };

    // EC2's reads may trail EKS's.
    for role in [role::NODE, role::EKS_OWN] {
        let group = json::member(
            json::slot(object, "status.networkStatus.securityGroups"),
            role,
        );
        if group.is_null() {
            *group = json!({"id": server.own_group.to_string(), "name": ""});
        }
    }
    // Cluster API upgrades the workers as soon as this says so.
    if found.life.state != EksState::Updating || json::text(object, "status.version").is_empty() {
        let version = reported_version(server.version, json::text(object, "spec.version"));
        json::set(object, "status.version", version);
    }
    write_parts(object, seen);
    let was_in_service = !json::text(object, "spec.controlPlaneEndpoint.host").is_empty();
    if has_network || was_in_service {
        json::set(
            object,
            "spec.controlPlaneEndpoint",
            json!({"host": server.url, "port": HTTPS_PORT}),
        );
        conditions.set_ready(true);
    }
    has_network || was_in_service
}

/// EKS tells no patch level, and a topology waits until the version is the spec's.
fn reported_version(running: Minor, wanted: &str) -> String {
    let patch = wanted
        .split('.')
        .nth(2)
        .filter(|patch| !["", "0"].contains(patch));
    match patch {
        Some(patch) if wanted.parse().ok() == Some(running) => format!("{running}.{patch}"),
        Some(_) | None => running.to_string(),
    }
}

fn write_parts(object: &mut Value, seen: &Inventory) {
    let addons: Vec<_> = seen.addons.iter().map(addon).collect();
    let mut addons = json!(addons);
    let addons_schema = json::get(
        schema::of(ObjectKind::ControlPlane),
        "properties.status.properties.addons",
    );
    schema::omit_empty(addons_schema, &mut addons);
    json::set_or_remove(
        object,
        "status.addons",
        seen.addons.iter().next().map(|_| addons),
    );

    let provider = seen.identity_providers.iter().next();
    let provider = provider.map(|provider| {
        json!({"arn": provider.life.arn.as_deref().unwrap_or_default(), "status": provider.life.state.name()})
    });
    json::set_or_remove(object, "status.identityProviderStatus", provider);
    // One that the spec has dropped stays, as does the provider.
    if let Some(provider) = seen.oidc_providers.iter().next()
        && let Some((arn, policy)) = provider.arn(seen).zip(provider.trust_policy(seen))
    {
        json::set(
            object,
            "status.oidcProvider",
            json!({"arn": arn, "trustPolicy": policy}),
        );
    }
}

fn addon(addon: &Addon) -> AddonStatus {
    let issue = |issue: &Issue| AddonIssue {
        code: issue.code.clone(),
        message: issue.message.clone(),
        resource_ids: issue.resources.clone(),
    };
    AddonStatus {
        name: addon.name.clone(),
        version: addon.settings.version.clone(),
        arn: addon.life.arn.clone().unwrap_or_default(),
        service_account_role_arn: addon.settings.role_arn.clone().unwrap_or_default(),
        status: addon.life.state.name().into(),
        created_at: addon.created.and_then(time).unwrap_or_default(),
        modified_at: addon.modified.and_then(time).unwrap_or_default(),
        issues: addon.life.issues.iter().map(issue).collect(),
    }
}

fn time(seconds: Timestamp) -> Option<String> {
    // humantime panics beyond the year 9999.
    let seconds = u32::try_from(seconds).ok()?;
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into());
    Some(humantime::format_rfc3339_seconds(time).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_has_the_specs_patch_level_only_at_the_specs_minor() {
        let running = "1.33".parse().unwrap();
        let reported = ["v1.33.4", "v1.33.0", "1.33", "v1.34.2", ""]
            .map(|wanted| reported_version(running, wanted));
        assert_eq!(reported, ["1.33.4", "1.33", "1.33", "1.33", "1.33"]);
    }
}
