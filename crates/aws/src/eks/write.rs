//! Each write as its EKS call. The SDK gives each call a random token.

use std::collections::BTreeSet;

use aws_sdk_eks::types as sdk;
use slackwater_engine::Error;
use slackwater_plan::model::*;
use slackwater_plan::value::Tags;
use slackwater_plan::write::{
    ClusterUpdate, EksDeletion, EksWrite, NewPart, NodeGroupChange, PartUpdate, Receipt,
};

use super::read::provider_named;
use super::{cluster, map_of};
use crate::call::{done, send};
use crate::pacing::Api;
use crate::{Aws, invalid, strings};

impl Aws {
    pub(crate) async fn write_eks(&self, api: Api, write: &EksWrite) -> Result<Receipt, Error> {
        let eks = self.eks();
        match write {
            EksWrite::CreateCluster(new) => {
                let reply = send!(self, api, cluster::create(eks.create_cluster(), new))?;
                Ok(receipt(reply.cluster.and_then(|cluster| cluster.arn)))
            }
            EksWrite::UpdateCluster { cluster, update } => {
                self.update_cluster(api, &cluster.to_string(), update).await
            }
            EksWrite::Create {
                cluster,
                name,
                part,
                tags,
            } => self
                .create_part(api, &cluster.to_string(), name, part, tags)
                .await
                .map(receipt),
            EksWrite::Update {
                cluster,
                name,
                update,
            } => {
                self.update_part(api, &cluster.to_string(), name, update)
                    .await
            }
            EksWrite::Delete { what, arn } => self.delete_in_eks(api, what, arn).await,
            EksWrite::Tag { arn, tags, .. } => done!(
                self,
                api,
                eks.tag_resource().resource_arn(arn).set_tags(map_of(tags))
            ),
            EksWrite::Untag { arn, keys, .. } => {
                done!(
                    self,
                    api,
                    eks.untag_resource()
                        .resource_arn(arn)
                        .set_tag_keys(strings(keys))
                )
            }
        }
    }

    async fn update_cluster(
        &self,
        api: Api,
        name: &str,
        update: &ClusterUpdate,
    ) -> Result<Receipt, Error> {
        let eks = self.eks();
        let request = eks.update_cluster_config().name(name);
        let request = match update {
            ClusterUpdate::Version(version) => {
                return done!(
                    self,
                    api,
                    eks.update_cluster_version()
                        .name(name)
                        .version(version.to_string())
                );
            }
            ClusterUpdate::Encryption(wanted) => {
                let request = eks.associate_encryption_config().cluster_name(name);
                return done!(
                    self,
                    api,
                    request.encryption_config(cluster::encryption_config(wanted))
                );
            }
            ClusterUpdate::Endpoint(access) => {
                request.resources_vpc_config(cluster::endpoint(access).build())
            }
            ClusterUpdate::Groups(groups) => {
                let ids = Some(strings(groups).unwrap_or_default());
                request.resources_vpc_config(
                    sdk::VpcConfigRequest::builder()
                        .set_security_group_ids(ids)
                        .build(),
                )
            }
            ClusterUpdate::Logging(logs) => request.logging(cluster::logging(logs)),
            ClusterUpdate::Support(support) => {
                request.upgrade_policy(cluster::upgrade_policy(support))
            }
            ClusterUpdate::Mode(mode) => {
                let access = sdk::UpdateAccessConfigRequest::builder()
                    .authentication_mode(mode.name().into());
                request.access_config(access.build())
            }
            ClusterUpdate::AutoMode(settings) => {
                let balancing = cluster::balancing(settings.is_some());
                let network = sdk::KubernetesNetworkConfigRequest::builder()
                    .elastic_load_balancing(balancing);
                request
                    .compute_config(cluster::compute(settings.as_ref()))
                    .storage_config(cluster::storage(settings.is_some()))
                    .kubernetes_network_config(network.build())
            }
        };
        done!(self, api, request)
    }

    /// Returns its ARN, if the reply has one.
    async fn create_part(
        &self,
        api: Api,
        cluster: &str,
        name: &str,
        part: &NewPart,
        tags: &Tags,
    ) -> Result<Option<String>, Error> {
        let eks = self.eks();
        // Each builder is of another type.
        macro_rules! create {
            ($request:expr) => {
                send!(
                    self,
                    api,
                    $request.cluster_name(cluster).set_tags(map_of(tags))
                )?
            };
        }
        Ok(match part {
            NewPart::NodeGroup {
                fixed,
                settings,
                software,
            } => {
                let size = settings.size;
                let request = eks
                    .create_nodegroup()
                    .nodegroup_name(name)
                    .node_role(&fixed.role_arn)
                    .set_subnets(strings(&fixed.subnets))
                    .set_ami_type(fixed.image_type.as_deref().map(sdk::AmiTypes::from))
                    .set_instance_types(strings(&fixed.instance_types))
                    .set_disk_size(fixed.disk_size)
                    .set_capacity_type(fixed.spot.then_some(sdk::CapacityTypes::Spot))
                    .set_remote_access(fixed.remote_access.as_ref().map(remote_access))
                    .scaling_config(scaling(Some(size.min), Some(size.max), Some(size.desired)))
                    .set_labels(map_of(&settings.labels))
                    .set_taints(taints(&settings.taints))
                    .update_config(update_config(settings.unavailable))
                    .set_node_repair_config(settings.repairs.then(|| repair_config(true)))
                    .set_version(software.version.map(|version| version.to_string()))
                    .set_release_version(software.release.clone())
                    .set_launch_template(launch_template(software));
                create!(request)
                    .nodegroup
                    .and_then(|group| group.nodegroup_arn)
            }
            NewPart::FargateProfile {
                role_arn,
                subnets,
                selectors,
            } => {
                let request = eks
                    .create_fargate_profile()
                    .fargate_profile_name(name)
                    .pod_execution_role_arn(role_arn)
                    .set_subnets(strings(subnets))
                    .set_selectors(Some(selectors.iter().map(selector).collect()));
                create!(request)
                    .fargate_profile
                    .and_then(|profile| profile.fargate_profile_arn)
            }
            NewPart::Addon {
                settings,
                on_conflict,
            } => {
                let request = eks
                    .create_addon()
                    .addon_name(name)
                    .addon_version(&settings.version)
                    .set_service_account_role_arn(settings.role_arn.clone())
                    .set_configuration_values(settings.configuration.clone())
                    .resolve_conflicts(on_conflict.as_str().into());
                create!(request).addon.and_then(|addon| addon.addon_arn)
            }
            NewPart::AccessEntry(settings) => {
                let request = eks
                    .create_access_entry()
                    .principal_arn(name)
                    .r#type(&settings.kind)
                    .set_username(settings.username.clone())
                    .set_kubernetes_groups(strings(&settings.groups));
                create!(request)
                    .access_entry
                    .and_then(|entry| entry.access_entry_arn)
            }
            NewPart::IdentityProvider(settings) => {
                create!(
                    eks.associate_identity_provider_config()
                        .oidc(provider(name, settings)?)
                );
                None
            }
            NewPart::PodIdentity { role_arn } => {
                let (namespace, account) = name.split_once('/').unwrap_or_default();
                let request = eks
                    .create_pod_identity_association()
                    .namespace(namespace)
                    .service_account(account)
                    .role_arn(role_arn);
                create!(request)
                    .association
                    .and_then(|identity| identity.association_arn)
            }
        })
    }

    async fn update_part(
        &self,
        api: Api,
        cluster: &str,
        name: &str,
        update: &PartUpdate,
    ) -> Result<Receipt, Error> {
        let eks = self.eks();
        macro_rules! update {
            ($request:expr) => {
                done!(self, api, $request.cluster_name(cluster))
            };
        }
        match update {
            PartUpdate::NodeGroup(change) => {
                let NodeGroupChange {
                    min, max, desired, ..
                } = *change;
                let request = eks
                    .update_nodegroup_config()
                    .nodegroup_name(name)
                    .set_scaling_config(min.or(max).or(desired).map(|_| scaling(min, max, desired)))
                    .set_labels(label_changes(change))
                    .set_taints(taint_changes(change))
                    .set_update_config(change.unavailable.map(update_config))
                    .set_node_repair_config(change.repairs.map(repair_config));
                update!(request)
            }
            PartUpdate::Nodes(software) => update!(
                eks.update_nodegroup_version()
                    .nodegroup_name(name)
                    .set_version(software.version.map(|version| version.to_string()))
                    .set_release_version(software.release.clone())
                    .set_launch_template(launch_template(software))
            ),
            PartUpdate::Addon {
                settings,
                on_conflict,
            } => update!(
                eks.update_addon()
                    .addon_name(name)
                    .addon_version(&settings.version)
                    .set_service_account_role_arn(settings.role_arn.clone())
                    .configuration_values(
                        settings
                            .configuration
                            .as_deref()
                            .unwrap_or(AddonSettings::NO_CONFIGURATION)
                    )
                    .resolve_conflicts(on_conflict.as_str().into())
            ),
            PartUpdate::AccessEntry(settings) => update!(
                eks.update_access_entry()
                    .principal_arn(name)
                    .set_username(settings.username.clone())
                    .set_kubernetes_groups(Some(settings.groups.iter().cloned().collect()))
            ),
            PartUpdate::GrantPolicy { policy, scope } => update!(
                eks.associate_access_policy()
                    .principal_arn(name)
                    .policy_arn(policy)
                    .access_scope(access_scope(scope))
            ),
            PartUpdate::RevokePolicy { policy } => {
                update!(
                    eks.disassociate_access_policy()
                        .principal_arn(name)
                        .policy_arn(policy)
                )
            }
            PartUpdate::PodIdentity { arn, role_arn } => update!(
                eks.update_pod_identity_association()
                    .association_id(association_id(arn))
                    .role_arn(role_arn)
            ),
        }
    }

    async fn delete_in_eks(
        &self,
        api: Api,
        what: &EksDeletion,
        arn: &str,
    ) -> Result<Receipt, Error> {
        let eks = self.eks();
        let id = what.handle().id.to_string();
        let (cluster, name) = EksCluster::of_part(&id).unwrap_or_default();
        macro_rules! delete {
            ($request:expr) => {
                done!(self, api, $request.cluster_name(cluster))
            };
        }
        match what {
            EksDeletion::Cluster(_) => done!(self, api, eks.delete_cluster().name(&id)),
            EksDeletion::NodeGroup(_) => delete!(eks.delete_nodegroup().nodegroup_name(name)),
            EksDeletion::FargateProfile(_) => {
                delete!(eks.delete_fargate_profile().fargate_profile_name(name))
            }
            EksDeletion::Addon { preserves, .. } => {
                delete!(eks.delete_addon().addon_name(name).preserve(*preserves))
            }
            EksDeletion::AccessEntry(_) => delete!(eks.delete_access_entry().principal_arn(name)),
            EksDeletion::IdentityProvider(_) => {
                delete!(
                    eks.disassociate_identity_provider_config()
                        .identity_provider_config(provider_named(name)?)
                )
            }
            EksDeletion::PodIdentity(_) => {
                delete!(
                    eks.delete_pod_identity_association()
                        .association_id(association_id(arn))
                )
            }
        }
    }
}

fn receipt(arn: Option<String>) -> Receipt {
    Receipt {
        arn,
        ..Receipt::default()
    }
}

fn association_id(arn: &str) -> &str {
    arn.rsplit('/').next().unwrap_or_default()
}

fn remote_access(access: &RemoteAccess) -> sdk::RemoteAccessConfig {
    sdk::RemoteAccessConfig::builder()
        .ec2_ssh_key(&access.key_name)
        .set_source_security_groups(strings(&access.sources))
        .build()
}

fn scaling(
    min: Option<i32>,
    max: Option<i32>,
    desired: Option<i32>,
) -> sdk::NodegroupScalingConfig {
    sdk::NodegroupScalingConfig::builder()
        .set_min_size(min)
        .set_max_size(max)
        .set_desired_size(desired)
        .build()
}

fn taints(taints: &BTreeSet<Taint>) -> Option<Vec<sdk::Taint>> {
    let convert = |taint: &Taint| {
        sdk::Taint::builder()
            .key(&taint.key)
            .value(&taint.value)
            .effect(taint.effect.as_str().into())
            .build()
    };
    (!taints.is_empty()).then(|| taints.iter().map(convert).collect())
}

fn label_changes(change: &NodeGroupChange) -> Option<sdk::UpdateLabelsPayload> {
    let payload = sdk::UpdateLabelsPayload::builder()
        .set_add_or_update_labels(map_of(&change.labels))
        .set_remove_labels(strings(&change.dropped_labels));
    (!change.labels.is_empty() || !change.dropped_labels.is_empty()).then(|| payload.build())
}

fn taint_changes(change: &NodeGroupChange) -> Option<sdk::UpdateTaintsPayload> {
    let payload = sdk::UpdateTaintsPayload::builder()
        .set_add_or_update_taints(taints(&change.taints))
        .set_remove_taints(taints(&change.dropped_taints));
    (!change.taints.is_empty() || !change.dropped_taints.is_empty()).then(|| payload.build())
}

fn update_config(unavailable: Unavailable) -> sdk::NodegroupUpdateConfig {
    let config = sdk::NodegroupUpdateConfig::builder();
    match unavailable {
        Unavailable::Nodes(count) => config.max_unavailable(count).build(),
        Unavailable::Percent(share) => config.max_unavailable_percentage(share).build(),
    }
}

fn repair_config(enabled: bool) -> sdk::NodeRepairConfig {
    sdk::NodeRepairConfig::builder().enabled(enabled).build()
}

fn launch_template(software: &NodeSoftware) -> Option<sdk::LaunchTemplateSpecification> {
    let (id, version) = software.template.as_ref()?;
    let template = sdk::LaunchTemplateSpecification::builder().id(id.to_string());
    Some(template.version(version.to_string()).build())
}

fn selector(selector: &Selector) -> sdk::FargateProfileSelector {
    sdk::FargateProfileSelector::builder()
        .namespace(&selector.namespace)
        .set_labels(map_of(&selector.labels))
        .build()
}

fn access_scope(scope: &PolicyScope) -> sdk::AccessScope {
    let namespaces = strings(&scope.0);
    let kind = match namespaces {
        Some(_) => sdk::AccessScopeType::Namespace,
        None => sdk::AccessScopeType::Cluster,
    };
    sdk::AccessScope::builder()
        .r#type(kind)
        .set_namespaces(namespaces)
        .build()
}

fn provider(
    name: &str,
    settings: &ProviderSettings,
) -> Result<sdk::OidcIdentityProviderConfigRequest, Error> {
    sdk::OidcIdentityProviderConfigRequest::builder()
        .identity_provider_config_name(name)
        .issuer_url(&settings.issuer_url)
        .client_id(&settings.client_id)
        .set_username_claim(settings.username_claim.clone())
        .set_username_prefix(settings.username_prefix.clone())
        .set_groups_claim(settings.groups_claim.clone())
        .set_groups_prefix(settings.groups_prefix.clone())
        .set_required_claims(map_of(&settings.required_claims))
        .build()
        .map_err(invalid)
}
