//! What an EKS cluster should be, in terms that know nothing of Kubernetes objects.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::cluster::{ClusterIntent, Layout};
use crate::model::*;
use crate::names;
use crate::role::RoleIntent;
use crate::safety::EndpointWish;
use crate::value::{Id, Minor, Tags};
use crate::workload::WorkloadIntent;
use crate::write::ServiceAddresses;

/// An optional setting that is absent is left as EKS has it.
#[derive(Clone, Debug, Hash)]
pub struct EksIntent {
    pub name: String,
    /// The one that the object records. A cluster that has had one is never made anew.
    pub endpoint_url: Option<String>,
    pub role: RoleIntent,
    pub record: EksRecord,

    /// These four count only at creation.
    pub private_subnets_only: bool,
    pub services: ServiceAddresses,
    pub creator_is_admin: bool,
    pub has_stock_addons: bool,

    pub version: Option<Minor>,
    pub endpoint: EndpointIntent,
    /// Beside the one for its nodes.
    pub extra_groups: BTreeSet<Id<SecurityGroup>>,
    pub logging: Option<BTreeSet<String>>,
    pub encryption: Option<Encryption>,
    pub mode: Option<AuthMode>,
    pub support: Option<String>,
    pub auto_mode: Option<AutoModeIntent>,

    pub entries: Vec<EntryIntent>,
    /// The instance profiles of the nodes that EKS does not manage, and so does not let in by itself.
    pub node_profiles: BTreeSet<String>,
    /// The names of the roles of its node groups.
    pub node_group_roles: BTreeSet<String>,
    pub addons: Vec<AddonIntent>,
    pub identity_provider: Option<ProviderIntent>,
    pub has_oidc_provider: bool,
    /// The one that the object records, which outlasts a cluster that someone else has deleted.
    pub recorded_oidc_provider: Option<Id<OidcProvider>>,
    /// The ARN of a role for each namespace and service account, which a slash joins.
    pub pod_identities: Option<BTreeMap<String, String>>,
    pub workload: WorkloadIntent,
}

#[derive(Clone, Debug, Hash)]
pub struct EndpointIntent {
    /// With the defaults filled in.
    pub access: EndpointAccess,
    /// Whether the spec says these itself.
    pub says_public: bool,
    pub lists_ranges: bool,
}

#[derive(Clone, Debug, Hash)]
pub enum AutoModeIntent {
    Off,
    On(AutoMode),
}

impl AutoModeIntent {
    pub fn settings(&self) -> Option<&AutoMode> {
        match self {
            Self::Off => None,
            Self::On(settings) => Some(settings),
        }
    }
}

#[derive(Clone, Debug, Hash)]
pub struct EntryIntent {
    pub principal: String,
    pub settings: EntrySettings,
    /// By their ARNs.
    pub policies: BTreeMap<String, PolicyScope>,
}

#[derive(Clone, Debug, Hash)]
pub struct AddonIntent {
    pub name: String,
    pub settings: AddonSettings,
    pub on_conflict: String,
    /// Its objects stay in the cluster when the spec drops it.
    pub is_preserved: bool,
}

#[derive(Clone, Debug, Hash)]
pub struct ProviderIntent {
    pub name: String,
    pub settings: ProviderSettings,
    pub tags: Tags,
}

/// What AWS cannot tell about a control plane. This is stored on the object: its JSON form must stay readable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EksRecord {
    /// The spec has turned the public endpoint off, or has listed who may reach it. So to drop that is to open it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub private_only: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub public_ranges: bool,
    /// What we have set. Only these may be removed again.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub groups: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub policies: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub identity_providers: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub provider_tags: BTreeSet<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pod_identities: bool,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub preserved_addons: BTreeSet<String>,
}

impl EksIntent {
    pub fn id(&self) -> Id<EksCluster> {
        Id::new(&self.name)
    }

    /// The record once AWS matches the spec.
    pub fn record_settled(&self) -> EksRecord {
        let provider = self.identity_provider.iter();
        let preserved = self.addons.iter().filter(|addon| addon.is_preserved);
        EksRecord {
            private_only: self.endpoint.access.public.is_none(),
            public_ranges: self.endpoint.lists_ranges,
            groups: self.extra_groups.iter().map(Id::to_string).collect(),
            policies: self.role.policies.clone(),
            identity_providers: provider
                .clone()
                .map(|provider| provider.name.clone())
                .collect(),
            provider_tags: provider
                .flat_map(|provider| provider.tags.keys().cloned())
                .collect(),
            pod_identities: self.pod_identities.is_some(),
            preserved_addons: preserved.map(|addon| addon.name.clone()).collect(),
        }
    }

    /// The record to store before any write: all that we have set, and all that we may.
    pub fn record_claimed(&self) -> EksRecord {
        let earlier = self.record.clone();
        let mut record = self.record_settled();
        record.private_only |= earlier.private_only;
        record.public_ranges |= earlier.public_ranges;
        record.pod_identities |= earlier.pod_identities;
        record.groups.extend(earlier.groups);
        record.policies.extend(earlier.policies);
        record.identity_providers.extend(earlier.identity_providers);
        record.provider_tags.extend(earlier.provider_tags);
        let is_dropped = |name: &String| self.addons.iter().all(|addon| addon.name != *name);
        let dropped = earlier.preserved_addons.into_iter().filter(is_dropped);
        record.preserved_addons.extend(dropped);
        record
    }

    pub(crate) fn claims_provider(&self, name: &str) -> bool {
        let wanted = self.identity_provider.as_ref();
        wanted.is_some_and(|wanted| wanted.name == name)
            || self.record.identity_providers.contains(name)
    }

    /// CAPA reads these only for a spec that asks for them, so a policy may deny them.
    pub(crate) fn can_do_without(&self, kind: Kind) -> bool {
        match kind {
            Kind::AccessEntry => self.entries.is_empty(),
            Kind::OidcProvider => !self.has_oidc_provider,
            _ => false,
        }
    }

    pub(crate) fn endpoint_wish(&self, layout: &Layout) -> EndpointWish {
        let endpoint = &self.endpoint;
        let nat_addresses = layout.nat_addresses.iter().filter_map(|ip| ip.known());
        EndpointWish {
            asks_for_public: endpoint.says_public
                || endpoint.lists_ranges
                || self.record.private_only,
            asks_for_ranges: endpoint.lists_ranges || self.record.public_ranges,
            nat_addresses: nat_addresses.collect(),
        }
    }
}

impl ClusterIntent {
    /// The tags of an add-on, an access entry or a Pod Identity association.
    pub(super) fn part_tags(&self) -> Tags {
        let mut tags = self.tags.clone();
        tags.insert(names::cloud_key(&self.name), names::OWNED.into());
        tags
    }

    /// Its EKS cluster, if that exists and is its own.
    pub fn eks_cluster<'a>(&self, snapshot: &'a Snapshot) -> Option<&'a EksCluster> {
        let cluster = snapshot
            .inventory
            .eks_clusters
            .get(&self.eks.as_ref()?.id())?;
        let is_owned = self.with_draft(snapshot, |draft, _| draft.owner.owned(cluster).is_some());
        is_owned.then_some(cluster)
    }
}
