//! Reads the parts of a pool's spec that go to its Auto Scaling group.

use std::collections::{BTreeMap, BTreeSet};

use slackwater_plan::machine::Choice;
use slackwater_plan::model::{Distribution, HookSettings, Kind as Resource, MixedPolicy, Search};
use slackwater_plan::names;
use slackwater_plan::pool::{DEFAULT_SECONDS, Launcher, Side, SubnetChoice};
use slackwater_plan::write::RefreshPreferences;

use super::Source;
use crate::text::given;
use crate::types::*;
use crate::{Findings, Gate, Path, annotation, keys, machine, metadata, schema};

// AWS's limits.
const MOST_TYPES: usize = 40;
const MOST_HOOKS: usize = 50;
const MOST_METADATA: usize = 4000;
const HOOK_SECONDS: std::ops::RangeInclusive<i32> = 30..=7200;
const DEFAULT_HOOK_SECONDS: i32 = 3600;

pub(super) fn subnets(source: &Source, findings: &mut Findings) -> SubnetChoice {
    let spec = &source.spec.options;
    let mut ids = Vec::new();
    let mut filters = Vec::new();
    for (path, subnet) in source.path.at("subnets").items(&spec.subnets) {
        match machine::choice(subnet, Resource::Subnet, &path, findings) {
            Some(Choice::Id(id)) => ids.push(id),
            Some(Choice::Search(search)) => filters.extend(search.filters),
            None => {}
        }
    }
    let type_path = source.path.at("availabilityZoneSubnetType");
    if !ids.is_empty() || !filters.is_empty() {
        if !spec.availability_zones.is_empty() || spec.availability_zone_subnet_type.is_some() {
            findings.warn(
                &source.path.at("subnets"),
                "these decide, so the availability zones have no effect",
            );
        }
        let search = (!filters.is_empty()).then_some(Search {
            kind: Resource::Subnet,
            filters,
        });
        return SubnetChoice::Picked { ids, search };
    }
    let machine_pool = source.around.machine_pool;
    let mut zones = spec.availability_zones.clone();
    if zones.is_empty() {
        zones.extend(
            machine_pool
                .into_iter()
                .flat_map(|pool| pool.failure_domains.clone()),
        );
    }
    let side = match spec.availability_zone_subnet_type {
        Some(SubnetType::Public) => Side::Public,
        Some(SubnetType::Private) => Side::Private,
        Some(SubnetType::All) => Side::Both,
        None => Side::Unsaid,
    };
    if !zones.is_empty() {
        return SubnetChoice::Zones(zones, side);
    }
    if machine_pool.is_some() && matches!(side, Side::Public | Side::Both) {
        findings.warn(
            &type_path,
            "it has no effect without availabilityZones, so the pool is in the private subnets",
        );
    }
    SubnetChoice::Private
}

pub(super) fn mixed_policy(source: &Source, findings: &mut Findings) -> Option<MixedPolicy> {
    let spec = source.spec.options.mixed_instances_policy.as_ref()?;
    let path = source.path.at("mixedInstancesPolicy");
    findings.error_if(
        spec.overrides.len() > MOST_TYPES,
        &path.at("overrides"),
        format!("AWS takes {MOST_TYPES} types"),
    );
    let mut instance_types = Vec::new();
    for (path, entry) in path.at("overrides").items(&spec.overrides).take(MOST_TYPES) {
        let name = &entry.instance_type;
        findings.error_if(
            name.is_empty() || instance_types.contains(name),
            &path,
            "each needs a type of its own",
        );
        instance_types.push(name.clone());
    }
    let distribution = spec
        .instances_distribution
        .as_ref()
        .map(|shares| Distribution {
            on_demand_strategy: shares.on_demand_allocation_strategy.as_str().into(),
            spot_strategy: shares.spot_allocation_strategy.as_str().into(),
            on_demand_base: shares.on_demand_base_capacity,
            on_demand_percentage: shares
                .on_demand_percentage_above_base_capacity
                .unwrap_or(100),
        });
    if let Some(shares) = &distribution {
        let path = path.at("instancesDistribution");
        findings.error_if(
            shares.on_demand_base < 0,
            &path.at("onDemandBaseCapacity"),
            "it cannot be negative",
        );
        check_percentage(
            Some(shares.on_demand_percentage),
            &path.at("onDemandPercentageAboveBaseCapacity"),
            findings,
        );
    }
    Some(MixedPolicy {
        instance_types,
        distribution,
    })
}

fn check_percentage(percentage: Option<i32>, path: &Path, findings: &mut Findings) {
    findings.error_if(
        percentage.is_some_and(|share| !(0..=100).contains(&share)),
        path,
        "it must be from 0 to 100",
    );
}

/// Absent if it is disabled.
pub(super) fn refresh(source: &Source, findings: &mut Findings) -> Option<RefreshPreferences> {
    let spec = source
        .spec
        .options
        .refresh_preferences
        .clone()
        .unwrap_or_default();
    let path = source.path.at("refreshPreferences");
    findings.error_if(
        !["", "Rolling"].contains(&spec.strategy.as_str()),
        &path.at("strategy"),
        "it can only be Rolling",
    );
    findings.error_if(
        spec.instance_warmup.is_some_and(|seconds| seconds < 0),
        &path.at("instanceWarmup"),
        "it cannot be negative",
    );
    check_percentage(
        spec.min_healthy_percentage,
        &path.at("minHealthyPercentage"),
        findings,
    );
    if let Some(most) = spec.max_healthy_percentage {
        findings.error_if(
            spec.min_healthy_percentage
                .is_none_or(|least| most.saturating_sub(least) > 100),
            &path.at("maxHealthyPercentage"),
            "it needs a minHealthyPercentage that is at most 100 below it",
        );
    }
    (!spec.disable).then_some(RefreshPreferences {
        warmup_seconds: spec.instance_warmup,
        min_healthy_percentage: spec.min_healthy_percentage,
        max_healthy_percentage: spec.max_healthy_percentage,
    })
}

/// Under AWS's names.
pub(super) fn suspensions(source: &Source) -> BTreeMap<String, bool> {
    let SuspensionSpec { all, processes } = source
        .spec
        .options
        .suspend_processes
        .clone()
        .unwrap_or_default();
    let by_name = [
        ("Launch", processes.launch),
        ("Terminate", processes.terminate),
        ("AddToLoadBalancer", processes.add_to_load_balancer),
        ("AlarmNotification", processes.alarm_notification),
        ("AZRebalance", processes.az_rebalance),
        ("HealthCheck", processes.health_check),
        ("InstanceRefresh", processes.instance_refresh),
        ("ReplaceUnhealthy", processes.replace_unhealthy),
        ("ScheduledActions", processes.scheduled_actions),
    ];
    let named =
        |(name, own): (&str, Option<bool>)| Some((name.to_owned(), own.or(all.then_some(true))?));
    by_name.into_iter().filter_map(named).collect()
}

pub(super) fn hooks(source: &Source, findings: &mut Findings) -> Vec<HookSettings> {
    let path = source.path.at("lifecycleHooks");
    let specs = &source.spec.options.lifecycle_hooks;
    let mut hooks = Vec::from_iter(drain_hook(source, findings));
    findings.error_if(
        hooks.len() + specs.len() > MOST_HOOKS,
        &path,
        format!("AWS takes {MOST_HOOKS} hooks"),
    );
    let mut taken = BTreeSet::from([names::DRAIN_HOOK]);
    for (path, spec) in path.items(specs).take(MOST_HOOKS) {
        findings.error_if(
            !schema::matches(r"^[A-Za-z0-9_/-]{1,255}$", &spec.name),
            &path.at("name"),
            "a hook's name is letters, digits, -, _ and /",
        );
        findings.error_if(
            spec.role_arn.is_empty() != spec.notification_target_arn.is_empty(),
            &path,
            "roleARN and notificationTargetARN go together",
        );
        findings.error_if(
            spec.notification_metadata.len() > MOST_METADATA
                || !schema::matches(r"^[\t\n\r -~]*$", &spec.notification_metadata),
            &path.at("notificationMetadata"),
            format!("AWS takes {MOST_METADATA} characters of ASCII"),
        );
        if !taken.insert(&spec.name) {
            findings.error(&path.at("name"), "another hook has this name");
            continue;
        }
        hooks.push(HookSettings {
            name: spec.name.clone(),
            transition: spec.lifecycle_transition.as_str().into(),
            default_result: spec.default_result.unwrap_or_default().as_str().into(),
            timeout_seconds: hook_timeout(
                &spec.heartbeat_timeout,
                &path.at("heartbeatTimeout"),
                findings,
            ),
            metadata: given(&spec.notification_metadata),
            target: given(&spec.notification_target_arn),
            role: given(&spec.role_arn),
        });
    }
    hooks
}

fn drain_hook(source: &Source, findings: &mut Findings) -> Option<HookSettings> {
    let text = metadata::annotation(source.object, keys::DRAIN_TIMEOUT)?;
    let path = annotation::path(keys::DRAIN_TIMEOUT);
    if source.launcher == Launcher::NodeGroup {
        findings.warn(
            &path,
            "it has no effect: EKS drains the nodes of a node group",
        );
        return None;
    }
    if !source.gates.is_on(Gate::MachinePoolMachines) {
        findings.warn(
            &path,
            "only a controller with the feature gate MachinePoolMachines drains nodes",
        );
    }
    Some(HookSettings {
        name: names::DRAIN_HOOK.into(),
        transition: HookTransition::Terminating.as_str().into(),
        default_result: HookResult::Continue.as_str().into(),
        timeout_seconds: hook_timeout(text, &path, findings),
        metadata: None,
        target: None,
        role: None,
    })
}

fn hook_timeout(text: &str, path: &Path, findings: &mut Findings) -> i32 {
    let timeout = seconds(text, path, findings).unwrap_or(DEFAULT_HOOK_SECONDS);
    findings.error_if(
        !HOOK_SECONDS.contains(&timeout),
        path,
        "AWS takes 30s to 2h",
    );
    timeout
}

/// A cooldown or a warm-up, of which zero is the default too.
pub(super) fn pause(text: &str, path: &Path, findings: &mut Findings) -> i32 {
    seconds(text, path, findings)
        .filter(|seconds| *seconds > 0)
        .unwrap_or(DEFAULT_SECONDS)
}

/// Only Go's spelling counts, since CAPA could not read the object again with any other.
fn seconds(text: &str, path: &Path, findings: &mut Findings) -> Option<i32> {
    given(text)?;
    let is_gos = schema::matches(r"^(0|(\d+(\.\d+)?(h|m|s|ms|us|ns))+)$", text);
    let parsed = humantime::parse_duration(text)
        .ok()
        .and_then(|duration| duration.as_secs().try_into().ok());
    match parsed {
        Some(seconds) if is_gos => Some(seconds),
        Some(_) | None => {
            findings.error(path, "this is not a duration such as 300s, 5m or 1h30m");
            None
        }
    }
}
