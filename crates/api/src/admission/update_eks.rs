//! Which fields of the EKS kinds an update may not change.

use serde_json::Value;
use slackwater_plan::model::AuthMode;
use slackwater_plan::value::Minor;

use super::update::Update;
use crate::types::AccessConfigSpec;
use crate::{Path, annotation, json, keys};

pub(super) fn check_control_plane(update: &mut Update, new: &Value, old: &Value) {
    update.forbid_change("spec.region", &[]);
    update.forbid_change_once_set(&[
        "spec.eksClusterName",
        "spec.network.vpc.id",
        "spec.encryptionConfig.provider",
    ]);
    let has_ipv6 = |object| !json::get(object, "spec.network.vpc.ipv6").is_null();
    update.findings.error_if(
        has_ipv6(new) != has_ipv6(old),
        &Path::of("spec.network.vpc.ipv6"),
        "a cluster's IP family cannot change",
    );
    let version = |object| json::text(object, "spec.version").parse::<Minor>().ok();
    update.findings.error_if(
        version(new).is_some() && version(new) < version(old),
        &Path::of("spec.version"),
        "its minor version cannot be lowered",
    );
    let mode = |object| {
        let config =
            Some(json::get(object, "spec.accessConfig")).filter(|config| !config.is_null())?;
        let config: AccessConfigSpec = json::parse(config).ok()?;
        Some(AuthMode::from(config.authentication_mode))
    };
    update.findings.error_if(
        mode(new) < mode(old),
        &Path::of("spec.accessConfig"),
        "it cannot be removed, and its mode only moves from config_map over api_and_config_map to api",
    );
}

pub(super) fn check_node_group(update: &mut Update, new: &Value, old: &Value) {
    let fixed = [
        "subnetIDs",
        "availabilityZones",
        "availabilityZoneSubnetType",
        "diskSize",
        "amiType",
        "instanceType",
        "remoteAccess",
        "capacityType",
    ];
    for field in fixed {
        update.forbid_change(&format!("spec.{field}"), &[]);
    }
    update.forbid_change_once_set(&["spec.eksNodegroupName", "spec.roleName"]);
    for field in ["spec.awsLaunchTemplate", "spec.remoteAccess"] {
        update.findings.error_if(
            json::get(new, field).is_null() != json::get(old, field).is_null(),
            &Path::of(field),
            "it cannot be added or removed",
        );
    }
    update.findings.error_if(
        annotation::list(new, keys::INSTANCE_TYPES) != annotation::list(old, keys::INSTANCE_TYPES),
        &annotation::path(keys::INSTANCE_TYPES),
        "it cannot change",
    );
}

pub(super) fn check_fargate_profile(update: &mut Update) {
    update.forbid_change("spec", &["additionalTags", "profileName", "roleName"]);
    update.forbid_change_once_set(&["spec.profileName", "spec.roleName"]);
}
