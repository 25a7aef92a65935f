//! The writes of EC2 Auto Scaling.

mod describe;
mod effect;

use std::collections::BTreeSet;

use super::references::with_all;
use super::{Copies, Receipt, Reference, Repeat, ServiceWrite, WriteTarget};
use crate::Line;
use crate::model::*;
use crate::value::{Id, RawId, Tags};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ScalingWrite {
    Create(Box<NewGroup>),
    Update {
        group: Id<ScalingGroup>,
        settings: Box<GroupSettings>,
    },
    /// An update to the source that it has, at which AWS tries out the template's version.
    Check {
        group: Id<ScalingGroup>,
        source: Box<LaunchSource>,
    },
    /// Its instances go with it, whatever its hooks say.
    Delete(Id<ScalingGroup>),
    Tag {
        group: Id<ScalingGroup>,
        tags: Tags,
        /// The instances that it launches from now on get them too.
        propagates: bool,
    },
    Untag {
        group: Id<ScalingGroup>,
        keys: BTreeSet<String>,
    },
    Suspend {
        group: Id<ScalingGroup>,
        processes: BTreeSet<String>,
    },
    Resume {
        group: Id<ScalingGroup>,
        processes: BTreeSet<String>,
    },

    /// A hook that exists keeps the metadata, the target and the role if they are left out.
    PutHook {
        group: Id<ScalingGroup>,
        hook: HookSettings,
    },
    DeleteHook {
        group: Id<ScalingGroup>,
        name: String,
    },
    /// Tells the group that a hook need hold an instance no longer.
    CompleteHook {
        group: Id<ScalingGroup>,
        name: String,
        instance: Id<Instance>,
    },

    StartRefresh(NewRefresh),
    /// AWS cancels whichever is running. `refresh` is the one that the planner saw.
    CancelRefresh {
        group: Id<ScalingGroup>,
        refresh: Id<Refresh>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NewGroup {
    pub group: Id<ScalingGroup>,
    pub settings: GroupSettings,
    pub hooks: Vec<HookSettings>,
    pub tags: Tags,
}

/// What is absent is not sent, and stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct GroupSettings {
    pub source: Option<LaunchSource>,
    pub subnets: Option<Vec<Id<Subnet>>>,
    pub min: Option<i32>,
    pub max: Option<i32>,
    /// Without it, AWS still keeps the capacity between the other two.
    pub desired: Option<i32>,
    pub cooldown: Option<i32>,
    pub warmup: Option<i32>,
    pub rebalances: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NewRefresh {
    pub group: Id<ScalingGroup>,
    /// The version of the launch template that calls for it. AWS is not told.
    pub for_version: i64,
    pub preferences: RefreshPreferences,
}

/// What is absent is left to AWS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RefreshPreferences {
    pub warmup_seconds: Option<i32>,
    pub min_healthy_percentage: Option<i32>,
    pub max_healthy_percentage: Option<i32>,
}

impl ScalingWrite {
    pub fn group(&self) -> &Id<ScalingGroup> {
        match self {
            Self::Create(new) => &new.group,
            Self::Delete(group)
            | Self::Update { group, .. }
            | Self::Check { group, .. }
            | Self::Tag { group, .. }
            | Self::Untag { group, .. }
            | Self::Suspend { group, .. }
            | Self::Resume { group, .. }
            | Self::PutHook { group, .. }
            | Self::DeleteHook { group, .. }
            | Self::CompleteHook { group, .. }
            | Self::StartRefresh(NewRefresh { group, .. })
            | Self::CancelRefresh { group, .. } => group,
        }
    }
}

impl GroupSettings {
    fn references(&mut self) -> Vec<Reference<'_>> {
        let template = self
            .source
            .as_mut()
            .map(|source| (&mut source.template).into());
        with_all(template, self.subnets.iter_mut().flatten())
    }
}

impl ServiceWrite for ScalingWrite {
    fn action(&self) -> &'static str {
        match self {
            Self::Create(_) => "autoscaling:CreateAutoScalingGroup",
            Self::Update { .. } | Self::Check { .. } => "autoscaling:UpdateAutoScalingGroup",
            Self::Delete(_) => "autoscaling:DeleteAutoScalingGroup",
            Self::Tag { .. } => "autoscaling:CreateOrUpdateTags",
            Self::Untag { .. } => "autoscaling:DeleteTags",
            Self::Suspend { .. } => "autoscaling:SuspendProcesses",
            Self::Resume { .. } => "autoscaling:ResumeProcesses",
            Self::PutHook { .. } => "autoscaling:PutLifecycleHook",
            Self::DeleteHook { .. } => "autoscaling:DeleteLifecycleHook",
            Self::CompleteHook { .. } => "autoscaling:CompleteLifecycleAction",
            Self::StartRefresh(_) => "autoscaling:StartInstanceRefresh",
            Self::CancelRefresh { .. } => "autoscaling:CancelInstanceRefresh",
        }
    }

    fn target(&self) -> WriteTarget {
        let group = self.group().handle();
        match self {
            Self::Create(_) => WriteTarget::NewNamed(group),
            Self::Delete(_) => WriteTarget::Deleted(group),
            Self::StartRefresh(_) => WriteTarget::New(Kind::Refresh),
            Self::Update { .. }
            | Self::Check { .. }
            | Self::Tag { .. }
            | Self::Untag { .. }
            | Self::Suspend { .. }
            | Self::Resume { .. }
            | Self::PutHook { .. }
            | Self::DeleteHook { .. }
            | Self::CompleteHook { .. }
            | Self::CancelRefresh { .. } => WriteTarget::Changed(group),
        }
    }

    fn repeat(&self) -> Repeat {
        match self {
            // AWS refuses a second only while the first is running.
            Self::StartRefresh(_) => Repeat::Duplicates(Copies::One),
            Self::Check { .. } => Repeat::NoEffect,
            // A group's name is unique in its region.
            Self::Create(_)
            | Self::Update { .. }
            | Self::Delete(_)
            | Self::Tag { .. }
            | Self::Untag { .. }
            | Self::Suspend { .. }
            | Self::Resume { .. }
            | Self::PutHook { .. }
            | Self::DeleteHook { .. }
            | Self::CompleteHook { .. }
            | Self::CancelRefresh { .. } => Repeat::Harmless,
        }
    }

    fn tags(&self) -> Option<&Tags> {
        match self {
            Self::Create(new) => Some(&new.tags),
            Self::Update { .. }
            | Self::Check { .. }
            | Self::Delete(_)
            | Self::Tag { .. }
            | Self::Untag { .. }
            | Self::Suspend { .. }
            | Self::Resume { .. }
            | Self::PutHook { .. }
            | Self::DeleteHook { .. }
            | Self::CompleteHook { .. }
            | Self::StartRefresh(_)
            | Self::CancelRefresh { .. } => None,
        }
    }

    fn references(&mut self) -> Vec<Reference<'_>> {
        match self {
            Self::Create(new) => new.settings.references(),
            Self::Update { group, settings } => with_all(settings.references(), [group]),
            Self::Check { group, source } => vec![group.into(), (&mut source.template).into()],
            Self::Delete(group)
            | Self::Tag { group, .. }
            | Self::Untag { group, .. }
            | Self::Suspend { group, .. }
            | Self::Resume { group, .. }
            | Self::PutHook { group, .. }
            | Self::DeleteHook { group, .. }
            | Self::CompleteHook { group, .. }
            | Self::StartRefresh(NewRefresh { group, .. })
            | Self::CancelRefresh { group, .. } => vec![group.into()],
        }
    }

    fn describe(&self, before: &Inventory) -> Vec<Line> {
        describe::lines(self, before)
    }

    fn apply(&self, world: &mut Inventory, id: &RawId, _receipt: &Receipt) {
        effect::apply(self, world, id);
    }
}
