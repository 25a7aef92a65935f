//! What a pool should be, in terms that know nothing of Kubernetes.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::machine::{Choice, Ignition, ImageChoice, Site};
use crate::model::*;
use crate::names;
use crate::value::{Id, Tags};
use crate::write::{InstanceOptions, RefreshPreferences};

#[derive(Clone, Debug, Hash)]
pub struct PoolIntent {
    /// Of its group and its launch template too.
    pub name: String,
    pub namespace: String,
    pub uid: Option<String>,
    pub site: Site,
    pub tags: Tags,
    pub record: PoolRecord,
    /// The instances that objects name as its own, whether or not the group still has them.
    pub listed: BTreeSet<Id<Instance>>,
    pub scope: Scope,
    pub launcher: Launcher,
    pub clock: Clock,

    pub image: ImageChoice,
    /// A newly published image replaces the nodes.
    pub follows_image: bool,
    pub groups: Vec<Id<SecurityGroup>>,
    pub extra_groups: Vec<Choice<SecurityGroup>>,
    /// Of these, a template takes those that [`LaunchData`] has.
    pub options: InstanceOptions,
    /// The name of the bootstrap Secret.
    pub secret: Option<String>,
    /// Without it, the template keeps the data that it has.
    pub bootstrap: Option<PoolBootstrap>,
    pub data_state: DataState,
    /// A change to the data, other than a new token, replaces the nodes.
    pub follows_bootstrap_data: bool,
    /// The cluster's.
    pub bucket: Option<String>,
    /// Absent if no edit is to replace nodes.
    pub refresh: Option<RefreshPreferences>,

    pub subnets: SubnetChoice,
    pub min: i32,
    pub max: i32,
    pub replicas: i32,
    /// The replicas are for a new group only.
    pub is_autoscaled: bool,
    pub mixed: Option<MixedPolicy>,
    /// Both in seconds.
    pub cooldown: i32,
    pub warmup: i32,
    pub rebalances: bool,
    /// For each process that the spec names, whether it is suspended.
    pub suspensions: BTreeMap<String, bool>,
    pub hooks: Vec<HookSettings>,
}

/// What launches instances from the template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Launcher {
    /// The pool's own group, which takes the latest version.
    OwnGroup,
    /// An EKS node group, which takes a version only by replacing its nodes. Only the template is then planned.
    NodeGroup,
}

/// How much of a pool is kept to its spec.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Everything,
    /// Its replicas and its bootstrap data, without which it could not go on as it did.
    Routine,
}

/// Whether new nodes can be trusted to join with the bootstrap data that there is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DataState {
    Current,
    /// It was not supplied. The template's counts, if that is from the same Secret.
    Omitted,
    /// The Secret is missing, or Cluster API may be about to name another.
    Awaited,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    pub now: Timestamp,
    /// When this process started, for as long as reads may miss what the one before it did.
    pub restarted: Option<Timestamp>,
}

/// A goal stays the same as time passes.
impl Hash for Clock {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, Debug, Hash)]
pub struct PoolBootstrap {
    pub data: Confidential,
    /// Absent if the data itself is the user data.
    pub through_bucket: Option<BucketDelivery>,
}

#[derive(Clone, Debug, Hash)]
pub struct BucketDelivery {
    pub signed_for: Option<u64>,
    pub ignition: Ignition,
}

#[derive(Clone, Debug, Hash)]
pub enum SubnetChoice {
    Picked {
        ids: Vec<Id<Subnet>>,
        search: Option<Search>,
    },
    /// The cluster's in these zones.
    Zones(Vec<String>, Side),
    /// All the cluster's private ones.
    Private,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Public,
    Private,
    Both,
    /// The same as both.
    Unsaid,
}

/// What AWS cannot tell about a pool. This is stored on the object: its JSON form must stay readable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct PoolRecord {
    /// What we have set. Only these may be removed again.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub tags: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub hooks: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub suspended: BTreeSet<String>,
    /// Absent until the template has matched the spec once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lookups: Option<Lookups>,
}

/// Digests of what the spec has asked AWS for. They tell an edit from another answer to the same question.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lookups {
    pub image: String,
    pub groups: String,
    /// The other launch settings.
    #[serde(default)]
    pub options: String,
}

impl PoolIntent {
    pub fn group_id(&self) -> Id<ScalingGroup> {
        Id::new(&self.name)
    }

    /// For the group, the template, the instances and their volumes.
    pub(super) fn resource_tags(&self) -> Tags {
        let cluster = &self.site.cluster;
        let mut tags = Tags::from([(names::NAME.into(), self.name.clone())]);
        tags.extend(self.tags.clone());
        tags.extend([
            (names::owner_key(cluster), names::OWNED.into()),
            (names::cloud_key(cluster), names::OWNED.into()),
            (names::ROLE.into(), names::role::NODE.into()),
        ]);
        tags
    }

    /// The types that the group launches in place of the template's.
    pub(super) fn overrides(&self) -> &[String] {
        self.mixed
            .as_ref()
            .map_or(&[], |mixed| &mixed.instance_types)
    }

    /// What the spec says outright: all but the image, the groups and the bootstrap data.
    pub(super) fn launch_data(&self, root_device: &str) -> LaunchData {
        let options = &self.options;
        let root = options.root_volume.iter().map(|volume| VolumeOptions {
            device: root_device.into(),
            ..volume.clone()
        });
        LaunchData {
            instance_type: Some(options.instance_type.clone()).filter(|name| !name.is_empty()),
            key_name: options.key_name.clone(),
            profile: options.profile.clone(),
            volumes: root.chain(options.volumes.clone()).collect(),
            attributes: options.attributes.clone(),
            hostname_type: options.hostname_type.clone(),
            market: options.market.clone(),
            reservation: options.reservation.clone(),
            reservation_preference: options.reservation_preference.clone(),
            instance_tags: self.resource_tags(),
            volume_tags: self.resource_tags(),
            image: String::new(),
            groups: Vec::new(),
            user_data: UserData::Bytes(Confidential::new(Vec::new())),
        }
    }

    pub(super) fn lookups(&self) -> Lookups {
        let image = match &self.image {
            ImageChoice::Newest { owner, pattern, .. } => format!("{owner} {pattern}"),
            ImageChoice::Published { for_x86, .. } => for_x86.clone(),
            other => other.given().unwrap_or_default().to_owned(),
        };
        let mut groups: BTreeSet<_> = self.groups.iter().map(Id::to_string).collect();
        groups.extend(self.extra_groups.iter().map(|choice| match choice {
            Choice::Id(id) => id.to_string(),
            Choice::Search(search) => search.to_string(),
        }));
        Lookups {
            image: names::digest(image),
            groups: names::digest(Vec::from_iter(groups).join("\n")),
            options: names::digest(serde_json::json!(self.launch_data("").settings()).to_string()),
        }
    }

    /// The record to store before any write: all that we have set, and all that we may.
    pub fn record_claimed(&self) -> PoolRecord {
        let mut record = self.record.clone();
        let wanted = self.record_settled(true);
        record.tags.extend(wanted.tags);
        record.hooks.extend(wanted.hooks);
        record.suspended.extend(wanted.suspended);
        record
    }

    /// The record once AWS matches the spec. What that has dropped is forgotten only if `may_forget`.
    pub fn record_settled(&self, may_forget: bool) -> PoolRecord {
        let lookups = Some(self.lookups());
        if !may_forget {
            return PoolRecord {
                lookups,
                ..self.record_claimed()
            };
        }
        PoolRecord {
            tags: self.tags.keys().cloned().collect(),
            hooks: self.hooks.iter().map(|hook| hook.name.clone()).collect(),
            suspended: self.suspended(),
            lookups,
        }
    }

    pub(super) fn suspended(&self) -> BTreeSet<String> {
        let suspended = self
            .suspensions
            .iter()
            .filter(|(_, is_suspended)| **is_suspended);
        suspended.map(|(process, _)| process.clone()).collect()
    }
}
