//! Reads EKS clusters and their parts.

use std::collections::BTreeSet;

use aws_sdk_eks::types as sdk;
use futures::future::try_join_all;
use slackwater_engine::Error;
use slackwater_plan::model::*;

use super::{OIDC, cluster, parts};
use crate::call::{found, pages, send};
use crate::pacing::Pace;
use crate::{Aws, attributes_answer, ids_of, merged, table, unreadable};

impl Aws {
    pub(crate) async fn read_eks_clusters(&self, query: &Query) -> Result<Inventory, Error> {
        let api = Pace::Eks.api(query.action());
        let describe =
            async |name: &str| found(send!(self, api, self.eks().describe_cluster().name(name)));
        let replies = try_join_all(ids_of(query)?.into_iter().map(describe)).await?;
        let clusters = replies.into_iter().filter_map(|reply| reply?.cluster);
        Ok(table(clusters, cluster::read))
    }

    pub(crate) async fn read_eks_parts(&self, query: &Query) -> Result<Inventory, Error> {
        let kind = query.kind();
        let keys = match query {
            Query::List(_, keys) => keys,
            Query::Attributes(entry) => return self.read_access_policies(entry).await,
            Query::Search(_) => return Err(unreadable(kind)),
        };
        let named = try_join_all(keys.iter().map(|key| self.parts_under(kind, key))).await?;
        let named: BTreeSet<_> = named.into_iter().flatten().collect();
        let describe = async |(cluster, name): &(&str, String)| {
            found(self.describe_part(kind, cluster, name).await)
        };
        let parts = try_join_all(named.iter().map(describe)).await?;
        Ok(merged(parts.into_iter().flatten()))
    }

    /// Each with its cluster.
    async fn parts_under<'k>(
        &self,
        kind: Kind,
        key: &'k Key,
    ) -> Result<Vec<(&'k str, String)>, Error> {
        let cluster = match key {
            Key::Parent(cluster) => cluster.id.known(),
            Key::Id(id) => match id.known().and_then(EksCluster::of_part) {
                // An association is described by an ID that only the list tells.
                Some((cluster, _)) if kind == Kind::PodIdentity => Some(cluster),
                Some((cluster, name)) => return Ok(vec![(cluster, name.into())]),
                None => None,
            },
            Key::All
            | Key::Owner(_)
            | Key::Name(_)
            | Key::Machine(_)
            | Key::Bucket(_)
            | Key::Folder(_) => None,
        };
        let cluster = cluster.ok_or_else(|| unreadable(kind))?;
        let names = match found(self.list_parts(kind, cluster).await) {
            Err(error) if error.tells_of_no_access_entries() => None,
            names => names?,
        };
        Ok(names
            .into_iter()
            .flatten()
            .map(|name| (cluster, name))
            .collect())
    }

    async fn list_parts(&self, kind: Kind, cluster: &str) -> Result<Vec<String>, Error> {
        let api = Pace::Eks.api(kind.index().ok_or_else(|| unreadable(kind))?.action());
        let eks = self.eks();
        if kind == Kind::NodeGroup {
            pages!(
                self,
                api,
                eks.list_nodegroups().cluster_name(cluster),
                nodegroups
            )
        } else if kind == Kind::FargateProfile {
            pages!(
                self,
                api,
                eks.list_fargate_profiles().cluster_name(cluster),
                fargate_profile_names
            )
        } else if kind == Kind::Addon {
            pages!(self, api, eks.list_addons().cluster_name(cluster), addons)
        } else if kind == Kind::AccessEntry {
            pages!(
                self,
                api,
                eks.list_access_entries().cluster_name(cluster),
                access_entries
            )
        } else if kind == Kind::IdentityProvider {
            let request = eks.list_identity_provider_configs().cluster_name(cluster);
            let configs = pages!(self, api, request, identity_provider_configs)?;
            Ok(configs.into_iter().map(|config| config.name).collect())
        } else {
            let request = eks.list_pod_identity_associations().cluster_name(cluster);
            let summaries = pages!(self, api, request, associations)?;
            Ok(summaries
                .into_iter()
                .filter_map(|summary| summary.association_id)
                .collect())
        }
    }

    async fn describe_part(
        &self,
        kind: Kind,
        cluster: &str,
        name: &str,
    ) -> Result<Inventory, Error> {
        let api = Pace::Eks.api(kind.listing().action());
        let eks = self.eks();
        Ok(if kind == Kind::NodeGroup {
            let request = eks
                .describe_nodegroup()
                .cluster_name(cluster)
                .nodegroup_name(name);
            table(send!(self, api, request)?.nodegroup, parts::node_group)
        } else if kind == Kind::FargateProfile {
            let request = eks
                .describe_fargate_profile()
                .cluster_name(cluster)
                .fargate_profile_name(name);
            table(
                send!(self, api, request)?.fargate_profile,
                parts::fargate_profile,
            )
        } else if kind == Kind::Addon {
            let request = eks.describe_addon().cluster_name(cluster).addon_name(name);
            table(send!(self, api, request)?.addon, parts::addon)
        } else if kind == Kind::AccessEntry {
            let request = eks
                .describe_access_entry()
                .cluster_name(cluster)
                .principal_arn(name);
            table(send!(self, api, request)?.access_entry, parts::access_entry)
        } else if kind == Kind::IdentityProvider {
            let request = eks
                .describe_identity_provider_config()
                .cluster_name(cluster);
            let reply = send!(
                self,
                api,
                request.identity_provider_config(provider_named(name)?)
            )?;
            table(
                reply
                    .identity_provider_config
                    .and_then(|config| config.oidc),
                parts::identity_provider,
            )
        } else {
            let request = eks
                .describe_pod_identity_association()
                .cluster_name(cluster)
                .association_id(name);
            table(send!(self, api, request)?.association, parts::pod_identity)
        })
    }

    async fn read_access_policies(&self, entry: &Handle) -> Result<Inventory, Error> {
        let (cluster, principal) = entry
            .id
            .known()
            .and_then(EksCluster::of_part)
            .ok_or_else(|| unreadable(entry.kind))?;
        let api = Pace::Eks.api(entry.kind.attribute_read().action());
        let request = self
            .eks()
            .list_associated_access_policies()
            .cluster_name(cluster)
            .principal_arn(principal);
        let policies = found(pages!(self, api, request, associated_access_policies))?;
        let attributes =
            policies.map(|policies| policies.iter().filter_map(parts::access_policy).collect());
        Ok(attributes_answer(entry, attributes))
    }
}

pub(super) fn provider_named(name: &str) -> Result<sdk::IdentityProviderConfig, Error> {
    let config = sdk::IdentityProviderConfig::builder()
        .r#type(OIDC)
        .name(name);
    config.build().map_err(crate::invalid)
}
