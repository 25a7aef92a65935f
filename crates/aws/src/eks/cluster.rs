//! An EKS cluster, from the SDK's types and to them.

use std::collections::BTreeSet;

use aws_sdk_eks::operation::create_cluster::builders::CreateClusterFluentBuilder;
use aws_sdk_eks::types as sdk;
use slackwater_plan::model::*;
use slackwater_plan::value::Id;
use slackwater_plan::write::{NewEksCluster, ServiceAddresses};

use super::{issues, life, map_of, tags_from};
use crate::{nonempty, strings};

pub(super) fn read(cluster: sdk::Cluster) -> Option<EksCluster> {
    let network = cluster.resources_vpc_config();
    let ranges = network
        .into_iter()
        .flat_map(|network| network.public_access_cidrs());
    let mode = cluster
        .access_config()
        .and_then(|config| config.authentication_mode());
    let support = cluster
        .upgrade_policy()
        .and_then(|policy| policy.support_type());
    let enabled_logs = cluster
        .logging()
        .into_iter()
        .flat_map(|logging| logging.cluster_logging());
    let enabled_logs = enabled_logs.filter(|setup| setup.enabled() == Some(true));
    Some(EksCluster {
        id: Id::new(cluster.name()?),
        life: life(
            cluster.arn(),
            cluster.status().map(|status| status.as_str()),
            issues!(cluster),
        ),
        version: cluster.version().and_then(|version| version.parse().ok()),
        role_arn: cluster.role_arn().unwrap_or_default().into(),
        vpc: network.and_then(|network| network.vpc_id()).map(Id::new),
        subnets: ids(network.map(|network| network.subnet_ids())),
        groups: ids(network.map(|network| network.security_group_ids())),
        endpoint: EndpointAccess::new(
            network.is_some_and(|network| network.endpoint_public_access()),
            ranges.filter_map(|range| range.parse().ok()),
            network.is_some_and(|network| network.endpoint_private_access()),
        ),
        logging: enabled_logs
            .flat_map(|setup| setup.types())
            .map(ToString::to_string)
            .collect(),
        encryption: cluster.encryption_config().iter().find_map(encryption),
        mode: AuthMode::ALL
            .into_iter()
            .find(|known| mode.is_some_and(|mode| mode.as_str() == known.name()))
            .unwrap_or_default(),
        support: support.map(ToString::to_string).unwrap_or_default(),
        auto_mode: cluster.compute_config().and_then(auto_mode),
        server: server(&cluster),
        tags: tags_from(cluster.tags),
    })
}

fn ids<T>(ids: Option<&[String]>) -> BTreeSet<Id<T>> {
    ids.into_iter().flatten().map(|id| Id::new(id)).collect()
}

fn encryption(config: &sdk::EncryptionConfig) -> Option<Encryption> {
    Some(Encryption {
        key: config.provider()?.key_arn()?.into(),
        resources: resources_of(config),
    })
}

/// EKS now encrypts all that it stores, and has deprecated the list. CAPA's API still has it.
#[allow(deprecated)]
fn resources_of(config: &sdk::EncryptionConfig) -> BTreeSet<String> {
    config.resources().iter().cloned().collect()
}

fn auto_mode(compute: &sdk::ComputeConfigResponse) -> Option<AutoMode> {
    compute.enabled()?.then(|| AutoMode {
        node_pools: compute.node_pools().iter().cloned().collect(),
        node_role: nonempty(compute.node_role_arn()),
    })
}

fn server(cluster: &sdk::Cluster) -> Option<ApiServer> {
    let issuer = || cluster.identity()?.oidc()?.issuer();
    let services = cluster.kubernetes_network_config();
    let range =
        services.and_then(|network| network.service_ipv6_cidr().or(network.service_ipv4_cidr()));
    Some(ApiServer {
        url: cluster.endpoint()?.into(),
        certificate_authority: cluster.certificate_authority()?.data()?.into(),
        version: cluster.version()?.parse().ok()?,
        own_group: Id::new(
            cluster
                .resources_vpc_config()?
                .cluster_security_group_id()?,
        ),
        issuer: issuer().map(|url| url.trim_start_matches("https://").into()),
        service_range: range.and_then(|range| range.parse().ok()),
    })
}

pub(super) fn create(
    request: CreateClusterFluentBuilder,
    new: &NewEksCluster,
) -> CreateClusterFluentBuilder {
    let network = endpoint(&new.endpoint)
        .set_subnet_ids(strings(&new.subnets))
        .set_security_group_ids(strings(&new.groups));
    let access = sdk::CreateAccessConfigRequest::builder()
        .authentication_mode(new.mode.name().into())
        .bootstrap_cluster_creator_admin_permissions(new.creator_is_admin);
    let mut services = sdk::KubernetesNetworkConfigRequest::builder();
    services = match new.services {
        ServiceAddresses::Ipv4(range) => {
            services.set_service_ipv4_cidr(range.map(|range| range.to_string()))
        }
        ServiceAddresses::Ipv6 => services.ip_family(sdk::IpFamily::Ipv6),
    };
    let mut request = request
        .name(new.cluster.to_string())
        .set_version(new.version.map(|version| version.to_string()))
        .role_arn(&new.role_arn)
        .resources_vpc_config(network.build())
        .access_config(access.build())
        .set_logging((!new.logging.is_empty()).then(|| logging(&new.logging)))
        .set_encryption_config(
            new.encryption
                .as_ref()
                .map(|wanted| vec![encryption_config(wanted)]),
        )
        .set_upgrade_policy(new.support.as_deref().map(upgrade_policy))
        .bootstrap_self_managed_addons(new.has_stock_addons)
        .set_tags(map_of(&new.tags));
    if let Some(settings) = &new.auto_mode {
        request = request
            .compute_config(compute(Some(settings)))
            .storage_config(storage(true));
        services = services.elastic_load_balancing(balancing(true));
    }
    request.kubernetes_network_config(services.build())
}

/// The ranges are always sent, since EKS keeps those that an update leaves out.
pub(super) fn endpoint(access: &EndpointAccess) -> sdk::builders::VpcConfigRequestBuilder {
    sdk::VpcConfigRequest::builder()
        .endpoint_public_access(access.public.is_some())
        .endpoint_private_access(access.private)
        .set_public_access_cidrs(access.public.as_ref().and_then(strings))
}

pub(super) fn logging(enabled: &BTreeSet<String>) -> sdk::Logging {
    let mut logging = sdk::Logging::builder();
    for is_enabled in [true, false] {
        let all = LOGS.into_iter();
        let types: Vec<_> = all
            .filter(|log| enabled.contains(*log) == is_enabled)
            .map(sdk::LogType::from)
            .collect();
        if !types.is_empty() {
            logging = logging.cluster_logging(
                sdk::LogSetup::builder()
                    .set_types(Some(types))
                    .enabled(is_enabled)
                    .build(),
            );
        }
    }
    logging.build()
}

#[allow(deprecated)]
pub(super) fn encryption_config(wanted: &Encryption) -> sdk::EncryptionConfig {
    sdk::EncryptionConfig::builder()
        .provider(sdk::Provider::builder().key_arn(&wanted.key).build())
        .set_resources(strings(&wanted.resources))
        .build()
}

pub(super) fn upgrade_policy(support: &str) -> sdk::UpgradePolicyRequest {
    sdk::UpgradePolicyRequest::builder()
        .support_type(support.into())
        .build()
}

pub(super) fn compute(settings: Option<&AutoMode>) -> sdk::ComputeConfigRequest {
    sdk::ComputeConfigRequest::builder()
        .enabled(settings.is_some())
        .set_node_pools(settings.map(|on| on.node_pools.iter().cloned().collect()))
        .set_node_role_arn(settings.and_then(|on| on.node_role.clone()))
        .build()
}

pub(super) fn storage(enabled: bool) -> sdk::StorageConfigRequest {
    let blocks = sdk::BlockStorage::builder().enabled(enabled);
    sdk::StorageConfigRequest::builder()
        .block_storage(blocks.build())
        .build()
}

pub(super) fn balancing(enabled: bool) -> sdk::ElasticLoadBalancing {
    sdk::ElasticLoadBalancing::builder()
        .enabled(enabled)
        .build()
}
