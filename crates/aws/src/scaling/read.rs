//! Reads Auto Scaling groups, and what belongs to each.

use std::collections::BTreeSet;

use aws_sdk_autoscaling::types as sdk;
use futures::future::try_join_all;
use slackwater_engine::Error;
use slackwater_plan::model::*;
use slackwater_plan::names;
use slackwater_plan::value::{Id, Tags};

use crate::call::{found, pages, send};
use crate::pacing::Pace;
use crate::{Aws, merged, nonempty, table, unreadable};

/// The most that a page holds, and the most names that a request may give.
const PAGE: u8 = 100;
/// Refreshes and activities are listed newest first, and only the newest matter.
const NEWEST: i32 = 10;

impl Aws {
    pub(crate) async fn read_scaling_groups(&self, query: &Query) -> Result<Inventory, Error> {
        let Query::List(_, keys) = query else {
            return Err(unreadable(query.kind()));
        };
        let all = self
            .scaling()
            .describe_auto_scaling_groups()
            .max_records(PAGE.into());
        let mut requests = Vec::new();
        let mut names = Vec::new();
        for key in keys {
            match key {
                Key::Id(name) => names.push(name.to_string()),
                Key::Owner(cluster) => {
                    let by_tag = sdk::Filter::builder()
                        .name("tag-key")
                        .values(names::owner_key(cluster));
                    requests.push(all.clone().filters(by_tag.build()));
                }
                Key::All => requests.push(all.clone()),
                Key::Name(_)
                | Key::Parent(_)
                | Key::Machine(_)
                | Key::Bucket(_)
                | Key::Folder(_) => {
                    return Err(unreadable(query.kind()));
                }
            }
        }
        for names in names.chunks(PAGE.into()) {
            requests.push(
                all.clone()
                    .set_auto_scaling_group_names(Some(names.to_vec())),
            );
        }
        let api = Pace::ScalingRead.api(query.action());
        let mut groups = Vec::new();
        for request in requests {
            groups.extend(pages!(self, api, request, auto_scaling_groups)?);
        }
        Ok(table(groups, group))
    }

    /// Hooks, refreshes and activities take a call for each group.
    pub(crate) async fn read_parts_of_groups(&self, query: &Query) -> Result<Inventory, Error> {
        let kind = query.kind();
        let Query::List(_, keys) = query else {
            return Err(unreadable(kind));
        };
        let mut groups = BTreeSet::new();
        for key in keys {
            let group = match key {
                Key::Parent(group) => group.id.known(),
                Key::Id(part) => part.known().and_then(ScalingGroup::of_part),
                Key::All
                | Key::Owner(_)
                | Key::Name(_)
                | Key::Machine(_)
                | Key::Bucket(_)
                | Key::Folder(_) => None,
            };
            groups.insert(group.ok_or_else(|| unreadable(kind))?);
        }
        let calls = groups
            .into_iter()
            .map(async |group| found(self.parts_of(kind, group).await));
        Ok(merged(try_join_all(calls).await?.into_iter().flatten()))
    }

    async fn parts_of(&self, kind: Kind, group: &str) -> Result<Inventory, Error> {
        let api = Pace::ScalingRead.api(kind.listing().action());
        let scaling = self.scaling();
        if kind == Kind::Hook {
            let request = scaling
                .describe_lifecycle_hooks()
                .auto_scaling_group_name(group);
            Ok(table(
                send!(self, api, request)?
                    .lifecycle_hooks
                    .unwrap_or_default(),
                hook,
            ))
        } else if kind == Kind::Refresh {
            let request = scaling
                .describe_instance_refreshes()
                .auto_scaling_group_name(group)
                .max_records(NEWEST);
            Ok(table(
                send!(self, api, request)?
                    .instance_refreshes
                    .unwrap_or_default(),
                refresh,
            ))
        } else {
            let request = scaling
                .describe_scaling_activities()
                .auto_scaling_group_name(group)
                .max_records(NEWEST);
            Ok(table(
                send!(self, api, request)?.activities.unwrap_or_default(),
                activity,
            ))
        }
    }
}

fn group(group: sdk::AutoScalingGroup) -> Option<ScalingGroup> {
    let source = source(&group);
    let template = source.as_ref().and_then(|source| source.template.known());
    let mut members: Vec<_> = group
        .instances()
        .iter()
        .filter_map(|instance| member(instance, template))
        .collect();
    members.sort_by(|one, other| one.instance.cmp(&other.instance));
    let subnets = group
        .vpc_zone_identifier()
        .unwrap_or_default()
        .split(',')
        .map(str::trim);
    let tags = group
        .tags()
        .iter()
        .filter_map(|tag| Some((tag.key()?.into(), tag.value().unwrap_or_default().into())));
    let suspended = group.suspended_processes().iter();
    Some(ScalingGroup {
        id: Id::new(group.auto_scaling_group_name()?),
        tags: tags.collect(),
        arn: nonempty(group.auto_scaling_group_arn()),
        // It has a status only then.
        deleting: nonempty(group.status()).is_some(),
        source,
        subnets: subnets.filter(|id| !id.is_empty()).map(Id::new).collect(),
        min: group.min_size()?,
        max: group.max_size()?,
        desired: group.desired_capacity()?,
        cooldown: group.default_cooldown().unwrap_or_default(),
        // -1 is how one is taken away.
        warmup: group
            .default_instance_warmup()
            .filter(|seconds| *seconds >= 0),
        rebalances: group.capacity_rebalance().unwrap_or(false),
        suspended: suspended
            .filter_map(|process| nonempty(process.process_name()))
            .collect(),
        members,
    })
}

fn source(group: &sdk::AutoScalingGroup) -> Option<LaunchSource> {
    let policy = group.mixed_instances_policy();
    let of_policy =
        policy.and_then(|policy| policy.launch_template()?.launch_template_specification());
    let template = of_policy.or(group.launch_template())?;
    Some(LaunchSource {
        template: Id::new(template.launch_template_id()?),
        version: template.version().unwrap_or("$Default").into(),
        mixed: policy.map(mixed_policy),
    })
}

fn mixed_policy(policy: &sdk::MixedInstancesPolicy) -> MixedPolicy {
    let overrides = policy
        .launch_template()
        .into_iter()
        .flat_map(|template| template.overrides());
    let default = Distribution::default();
    let distribution = match policy.instances_distribution() {
        Some(shares) => Distribution {
            on_demand_strategy: nonempty(shares.on_demand_allocation_strategy())
                .unwrap_or(default.on_demand_strategy),
            spot_strategy: nonempty(shares.spot_allocation_strategy())
                .unwrap_or(default.spot_strategy),
            on_demand_base: shares
                .on_demand_base_capacity()
                .unwrap_or(default.on_demand_base),
            on_demand_percentage: shares
                .on_demand_percentage_above_base_capacity()
                .unwrap_or(default.on_demand_percentage),
        },
        None => default,
    };
    MixedPolicy {
        instance_types: overrides
            .filter_map(|entry| nonempty(entry.instance_type()))
            .collect(),
        distribution: Some(distribution),
    }
}

/// `template` is the ID of the group's.
fn member(instance: &sdk::Instance, template: Option<&str>) -> Option<Member> {
    let state = match instance.lifecycle_state()?.as_str() {
        "Pending:Wait" => MemberState::AwaitingLaunch,
        "Terminating:Wait" => MemberState::AwaitingTermination,
        "EnteringStandby" | "Standby" => MemberState::Standby,
        state if state.starts_with("Terminat") || state.starts_with("Detach") => {
            MemberState::Leaving
        }
        _ => MemberState::Active,
    };
    let launched_from = instance
        .launch_template()
        .filter(|its| its.launch_template_id() == template);
    Some(Member {
        instance: Id::new(instance.instance_id()?),
        zone: instance.availability_zone()?.into(),
        state,
        version: launched_from.and_then(|its| its.version()?.parse().ok()),
    })
}

fn hook(hook: sdk::LifecycleHook) -> Option<Hook> {
    let settings = HookSettings {
        name: hook.lifecycle_hook_name()?.into(),
        transition: hook.lifecycle_transition()?.into(),
        default_result: hook.default_result().unwrap_or_default().into(),
        timeout_seconds: hook.heartbeat_timeout().unwrap_or_default(),
        metadata: nonempty(hook.notification_metadata()),
        target: nonempty(hook.notification_target_arn()),
        role: nonempty(hook.role_arn()),
    };
    Some(Hook::new(
        &Id::new(hook.auto_scaling_group_name()?),
        settings,
    ))
}

fn refresh(refresh: sdk::InstanceRefresh) -> Option<Refresh> {
    let state = match refresh.status()?.as_str() {
        "Cancelling" | "RollbackInProgress" => RefreshState::Stopping,
        "Successful" => RefreshState::Successful,
        "Failed" | "RollbackFailed" => RefreshState::Failed,
        "Cancelled" | "RollbackSuccessful" => RefreshState::Cancelled,
        _ => RefreshState::Running,
    };
    let group = Id::new(refresh.auto_scaling_group_name()?);
    Some(Refresh {
        id: ScalingGroup::part_id(&group, refresh.instance_refresh_id()?),
        tags: Tags::new(),
        group,
        // One that was cancelled while it was pending has only an end.
        started: refresh
            .start_time()
            .or(refresh.end_time())
            .map(|time| time.secs()),
        state,
        reason: nonempty(refresh.status_reason()),
    })
}

fn activity(activity: sdk::Activity) -> Option<Activity> {
    let has_failed = ["Failed", "Cancelled"].contains(&activity.status_code()?.as_str());
    let message = activity.status_message().or(activity.description());
    Some(Activity {
        id: Id::new(activity.activity_id()?),
        tags: Tags::new(),
        group: Id::new(activity.auto_scaling_group_name()?),
        started: activity.start_time()?.secs(),
        failure: if has_failed { nonempty(message) } else { None },
    })
}
