//! The parts of an EKS cluster, from the SDK's types.

use aws_sdk_eks::types as sdk;
use slackwater_plan::model::*;
use slackwater_plan::value::Id;

use super::{issues, life, tags_from};
use crate::nonempty;

/// For the kinds that have no states.
const ACTIVE: Option<&str> = Some("ACTIVE");

/// All parts begin with the same fields.
macro_rules! part {
    ($theirs:ident, $name:expr, $type:ident { $($field:ident: $value:expr,)* }) => {{
        let cluster = Id::new($theirs.cluster_name()?);
        let name = String::from($name);
        Some($type {
            id: EksCluster::part_id(&cluster, &name),
            cluster,
            name,
            $($field: $value,)*
            tags: tags_from($theirs.tags),
        })
    }};
}

fn ids<T, All: FromIterator<Id<T>>>(ids: &[String]) -> All {
    let mut ids = ids.to_vec();
    ids.sort();
    ids.iter().map(|id| Id::new(id)).collect()
}

pub(super) fn node_group(group: sdk::Nodegroup) -> Option<NodeGroup> {
    let scaling_group = || group.resources()?.auto_scaling_groups().first()?.name();
    let template = || {
        let template = group.launch_template()?;
        Some((Id::new(template.id()?), template.version()?.parse().ok()?))
    };
    part!(
        group,
        group.nodegroup_name()?,
        NodeGroup {
            life: life(
                group.nodegroup_arn(),
                group.status().map(|status| status.as_str()),
                issues!(group)
            ),
            fixed: node_group_basis(&group),
            settings: node_group_settings(&group),
            software: NodeSoftware {
                version: group.version().and_then(|version| version.parse().ok()),
                release: nonempty(group.release_version()),
                template: template(),
            },
            scaling_group: scaling_group().map(Id::new),
        }
    )
}

fn node_group_basis(group: &sdk::Nodegroup) -> NodeGroupBasis {
    let remote_access = || {
        let access = group.remote_access()?;
        Some(RemoteAccess {
            key_name: access.ec2_ssh_key()?.into(),
            sources: ids(access.source_security_groups()),
        })
    };
    NodeGroupBasis {
        role_arn: group.node_role().unwrap_or_default().into(),
        subnets: ids(group.subnets()),
        image_type: group.ami_type().map(ToString::to_string),
        instance_types: group.instance_types().to_vec(),
        disk_size: group.disk_size(),
        spot: group.capacity_type() == Some(&sdk::CapacityTypes::Spot),
        remote_access: remote_access(),
    }
}

fn node_group_settings(group: &sdk::Nodegroup) -> NodeGroupSettings {
    let size = group.scaling_config().map(|scaling| Size {
        min: scaling.min_size().unwrap_or_default(),
        max: scaling.max_size().unwrap_or_default(),
        desired: scaling.desired_size().unwrap_or_default(),
    });
    let unavailable = group.update_config().and_then(|config| {
        let share = config
            .max_unavailable_percentage()
            .map(Unavailable::Percent);
        share.or(config.max_unavailable().map(Unavailable::Nodes))
    });
    let taint = |taint: &sdk::Taint| {
        Some(Taint {
            key: taint.key()?.into(),
            effect: taint.effect()?.to_string(),
            value: taint.value().unwrap_or_default().into(),
        })
    };
    NodeGroupSettings {
        size: size.unwrap_or_default(),
        labels: tags_from(group.labels().cloned()),
        taints: group.taints().iter().filter_map(taint).collect(),
        unavailable: unavailable.unwrap_or_default(),
        repairs: group
            .node_repair_config()
            .and_then(|config| config.enabled())
            == Some(true),
    }
}

pub(super) fn fargate_profile(profile: sdk::FargateProfile) -> Option<FargateProfile> {
    let selector = |selector: &sdk::FargateProfileSelector| Selector {
        namespace: selector.namespace().unwrap_or_default().into(),
        labels: tags_from(selector.labels().cloned()),
    };
    part!(
        profile,
        profile.fargate_profile_name()?,
        FargateProfile {
            life: life(
                profile.fargate_profile_arn(),
                profile.status().map(|status| status.as_str()),
                issues!(profile)
            ),
            role_arn: profile.pod_execution_role_arn().unwrap_or_default().into(),
            subnets: ids(profile.subnets()),
            selectors: profile.selectors().iter().map(selector).collect(),
        }
    )
}

pub(super) fn addon(addon: sdk::Addon) -> Option<Addon> {
    part!(
        addon,
        addon.addon_name()?,
        Addon {
            life: life(
                addon.addon_arn(),
                addon.status().map(|status| status.as_str()),
                issues!(addon)
            ),
            settings: AddonSettings::new(
                addon.addon_version().unwrap_or_default(),
                addon.service_account_role_arn().unwrap_or_default(),
                addon.configuration_values().unwrap_or_default(),
            ),
            created: addon.created_at().map(|time| time.secs()),
            modified: addon.modified_at().map(|time| time.secs()),
        }
    )
}

pub(super) fn access_entry(entry: sdk::AccessEntry) -> Option<AccessEntry> {
    part!(
        entry,
        entry.principal_arn()?,
        AccessEntry {
            life: life(entry.access_entry_arn(), ACTIVE, Vec::new()),
            settings: EntrySettings {
                kind: entry.r#type().unwrap_or(EntrySettings::STANDARD).into(),
                username: nonempty(entry.username()),
                groups: entry.kubernetes_groups().iter().cloned().collect(),
            },
        }
    )
}

pub(super) fn access_policy(policy: &sdk::AssociatedAccessPolicy) -> Option<(String, String)> {
    let namespaces = policy.access_scope()?.namespaces().iter().cloned();
    Some((
        policy.policy_arn()?.into(),
        PolicyScope(namespaces.collect()).to_string(),
    ))
}

pub(super) fn identity_provider(
    provider: sdk::OidcIdentityProviderConfig,
) -> Option<IdentityProvider> {
    part!(
        provider,
        provider.identity_provider_config_name()?,
        IdentityProvider {
            life: life(
                provider.identity_provider_config_arn(),
                provider.status().map(|status| status.as_str()),
                Vec::new()
            ),
            settings: ProviderSettings {
                issuer_url: provider.issuer_url().unwrap_or_default().into(),
                client_id: provider.client_id().unwrap_or_default().into(),
                username_claim: nonempty(provider.username_claim()),
                username_prefix: nonempty(provider.username_prefix()),
                groups_claim: nonempty(provider.groups_claim()),
                groups_prefix: nonempty(provider.groups_prefix()),
                required_claims: tags_from(provider.required_claims().cloned()),
            },
        }
    )
}

pub(super) fn pod_identity(identity: sdk::PodIdentityAssociation) -> Option<PodIdentity> {
    let name = format!("{}/{}", identity.namespace()?, identity.service_account()?);
    part!(
        identity,
        name,
        PodIdentity {
            life: life(identity.association_arn(), ACTIVE, Vec::new()),
            role_arn: identity.role_arn().unwrap_or_default().into(),
        }
    )
}
