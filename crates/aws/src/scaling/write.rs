//! Each write as its Auto Scaling call.

use aws_sdk_autoscaling::types as sdk;
use slackwater_engine::Error;
use slackwater_plan::model::{HookSettings, LaunchSource, Refresh, ScalingGroup};
use slackwater_plan::write::{GroupSettings, NewRefresh, Receipt, ScalingWrite};

use crate::call::{done, send};
use crate::pacing::Api;
use crate::{Aws, strings, unnamed};

/// The SDK has two builders with the same setters, for a new group and for an update.
macro_rules! with_settings {
    ($request:expr, $settings:expr) => {{
        let settings: &GroupSettings = $settings;
        let source = settings.source.as_ref();
        $request
            .set_launch_template(source.filter(|source| source.mixed.is_none()).map(template))
            .set_mixed_instances_policy(source.and_then(mixed_policy))
            .set_vpc_zone_identifier(
                settings
                    .subnets
                    .as_ref()
                    .and_then(strings)
                    .map(|ids| ids.join(",")),
            )
            .set_min_size(settings.min)
            .set_max_size(settings.max)
            .set_desired_capacity(settings.desired)
            .set_default_cooldown(settings.cooldown)
            .set_default_instance_warmup(settings.warmup)
            .set_capacity_rebalance(settings.rebalances)
    }};
}

/// The same for a hook, in a new group and by itself.
macro_rules! with_hook {
    ($request:expr, $hook:expr) => {{
        let hook: &HookSettings = $hook;
        $request
            .lifecycle_hook_name(&hook.name)
            .lifecycle_transition(&hook.transition)
            .default_result(&hook.default_result)
            .heartbeat_timeout(hook.timeout_seconds)
            .set_notification_metadata(hook.metadata.clone())
            .set_notification_target_arn(hook.target.clone())
            .set_role_arn(hook.role.clone())
    }};
}

impl Aws {
    pub(crate) async fn write_scaling(
        &self,
        api: Api,
        write: &ScalingWrite,
    ) -> Result<Receipt, Error> {
        let scaling = self.scaling();
        let group = write.group().to_string();
        match write {
            ScalingWrite::Create(new) => {
                let tags = new
                    .tags
                    .iter()
                    .map(|(key, value)| tag(&group, key, Some((value, false))));
                let mut request =
                    with_settings!(scaling.create_auto_scaling_group(), &new.settings)
                        .set_tags(Some(tags.collect()))
                        .auto_scaling_group_name(group);
                for hook in &new.hooks {
                    let hook = with_hook!(sdk::LifecycleHookSpecification::builder(), hook);
                    request = request.lifecycle_hook_specification_list(hook.build());
                }
                done!(self, api, request)
            }
            ScalingWrite::Update { settings, .. } => {
                let request = with_settings!(scaling.update_auto_scaling_group(), settings);
                done!(self, api, request.auto_scaling_group_name(group))
            }
            ScalingWrite::Check { source, .. } => {
                let settings = GroupSettings {
                    source: Some(LaunchSource::clone(source)),
                    ..GroupSettings::default()
                };
                let request = with_settings!(scaling.update_auto_scaling_group(), &settings);
                done!(self, api, request.auto_scaling_group_name(group))
            }
            ScalingWrite::Delete(_) => {
                let request = scaling.delete_auto_scaling_group().force_delete(true);
                done!(self, api, request.auto_scaling_group_name(group))
            }
            ScalingWrite::Tag {
                tags, propagates, ..
            } => {
                let tags = tags
                    .iter()
                    .map(|(key, value)| tag(&group, key, Some((value, *propagates))));
                done!(
                    self,
                    api,
                    scaling
                        .create_or_update_tags()
                        .set_tags(Some(tags.collect()))
                )
            }
            ScalingWrite::Untag { keys, .. } => {
                let tags = keys.iter().map(|key| tag(&group, key, None));
                done!(
                    self,
                    api,
                    scaling.delete_tags().set_tags(Some(tags.collect()))
                )
            }
            ScalingWrite::Suspend { processes, .. } => {
                let request = scaling
                    .suspend_processes()
                    .set_scaling_processes(strings(processes));
                done!(self, api, request.auto_scaling_group_name(group))
            }
            ScalingWrite::Resume { processes, .. } => {
                let request = scaling
                    .resume_processes()
                    .set_scaling_processes(strings(processes));
                done!(self, api, request.auto_scaling_group_name(group))
            }
            ScalingWrite::PutHook { hook, .. } => {
                let request = with_hook!(scaling.put_lifecycle_hook(), hook);
                done!(self, api, request.auto_scaling_group_name(group))
            }
            ScalingWrite::DeleteHook { name, .. } => {
                let request = scaling.delete_lifecycle_hook().lifecycle_hook_name(name);
                done!(self, api, request.auto_scaling_group_name(group))
            }
            ScalingWrite::CompleteHook { name, instance, .. } => {
                let request = scaling
                    .complete_lifecycle_action()
                    .auto_scaling_group_name(group)
                    .lifecycle_hook_name(name)
                    .instance_id(instance.to_string())
                    .lifecycle_action_result("CONTINUE");
                match done!(self, api, request) {
                    // It is over already, though another hook may still hold the instance.
                    Err(error) if error.message.contains("No active Lifecycle Action") => {
                        Ok(Receipt::default())
                    }
                    result => result,
                }
            }
            ScalingWrite::StartRefresh(new) => self.start_refresh(api, new).await,
            ScalingWrite::CancelRefresh { .. } => {
                done!(
                    self,
                    api,
                    scaling
                        .cancel_instance_refresh()
                        .auto_scaling_group_name(group)
                )
            }
        }
    }

    async fn start_refresh(&self, api: Api, new: &NewRefresh) -> Result<Receipt, Error> {
        let preferences = sdk::RefreshPreferences::builder()
            .set_instance_warmup(new.preferences.warmup_seconds)
            .set_min_healthy_percentage(new.preferences.min_healthy_percentage)
            .set_max_healthy_percentage(new.preferences.max_healthy_percentage);
        let request = self
            .scaling()
            .start_instance_refresh()
            .auto_scaling_group_name(new.group.to_string())
            .strategy(sdk::RefreshStrategy::Rolling)
            .preferences(preferences.build());
        let id = send!(self, api, request)?
            .instance_refresh_id
            .ok_or_else(unnamed)?;
        Ok(Receipt {
            id: Some(ScalingGroup::part_id::<Refresh>(&new.group, &id).raw),
            ..Receipt::default()
        })
    }
}

fn template(source: &LaunchSource) -> sdk::LaunchTemplateSpecification {
    sdk::LaunchTemplateSpecification::builder()
        .launch_template_id(source.template.to_string())
        .version(&source.version)
        .build()
}

fn mixed_policy(source: &LaunchSource) -> Option<sdk::MixedInstancesPolicy> {
    let mixed = source.mixed.as_ref()?;
    let entry = |name| {
        sdk::LaunchTemplateOverrides::builder()
            .instance_type(name)
            .build()
    };
    let template = sdk::LaunchTemplate::builder()
        .launch_template_specification(template(source))
        .set_overrides(Some(mixed.instance_types.iter().map(entry).collect()));
    let distribution = mixed.distribution.as_ref().map(|shares| {
        sdk::InstancesDistribution::builder()
            .on_demand_allocation_strategy(&shares.on_demand_strategy)
            .spot_allocation_strategy(&shares.spot_strategy)
            .on_demand_base_capacity(shares.on_demand_base)
            .on_demand_percentage_above_base_capacity(shares.on_demand_percentage)
            .build()
    });
    let policy = sdk::MixedInstancesPolicy::builder()
        .launch_template(template.build())
        .set_instances_distribution(distribution);
    Some(policy.build())
}

/// Instances get their tags from the launch template.
/// The value comes with whether instances get it too.
fn tag(group: &str, key: &str, value: Option<(&String, bool)>) -> sdk::Tag {
    sdk::Tag::builder()
        .resource_type("auto-scaling-group")
        .resource_id(group)
        .key(key)
        .set_value(value.map(|(value, _)| value.clone()))
        .set_propagate_at_launch(value.map(|(_, propagates)| propagates))
        .build()
}
