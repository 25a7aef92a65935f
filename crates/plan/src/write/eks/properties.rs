//! Each write's action, target and references.

use super::{ClusterUpdate, EksDeletion, EksWrite, NewPart, PartUpdate, describe, effect};
use crate::Line;
use crate::model::*;
use crate::value::{Id, RawId, Tags};
use crate::write::references::with_all;
use crate::write::{Receipt, Reference, Repeat, ServiceWrite, WriteTarget};

fn part(kind: Kind, cluster: &Id<EksCluster>, name: &str) -> Handle {
    Handle::new(kind, &EksCluster::part_id::<()>(cluster, name))
}

impl ServiceWrite for EksWrite {
    fn action(&self) -> &'static str {
        match self {
            Self::CreateCluster(_) => "eks:CreateCluster",
            Self::UpdateCluster { update, .. } => match update {
                ClusterUpdate::Version(_) => "eks:UpdateClusterVersion",
                ClusterUpdate::Encryption(_) => "eks:AssociateEncryptionConfig",
                ClusterUpdate::Endpoint(_)
                | ClusterUpdate::Groups(_)
                | ClusterUpdate::Logging(_)
                | ClusterUpdate::Support(_)
                | ClusterUpdate::Mode(_)
                | ClusterUpdate::AutoMode(_) => "eks:UpdateClusterConfig",
            },
            Self::Create { part, .. } => match **part {
                NewPart::NodeGroup { .. } => "eks:CreateNodegroup",
                NewPart::FargateProfile { .. } => "eks:CreateFargateProfile",
                NewPart::Addon { .. } => "eks:CreateAddon",
                NewPart::AccessEntry(_) => "eks:CreateAccessEntry",
                NewPart::IdentityProvider(_) => "eks:AssociateIdentityProviderConfig",
                NewPart::PodIdentity { .. } => "eks:CreatePodIdentityAssociation",
            },
            Self::Update { update, .. } => match **update {
                PartUpdate::NodeGroup(_) => "eks:UpdateNodegroupConfig",
                PartUpdate::Nodes(_) => "eks:UpdateNodegroupVersion",
                PartUpdate::Addon { .. } => "eks:UpdateAddon",
                PartUpdate::AccessEntry(_) => "eks:UpdateAccessEntry",
                PartUpdate::GrantPolicy { .. } => "eks:AssociateAccessPolicy",
                PartUpdate::RevokePolicy { .. } => "eks:DisassociateAccessPolicy",
                PartUpdate::PodIdentity { .. } => "eks:UpdatePodIdentityAssociation",
            },
            Self::Delete { what, .. } => match what {
                EksDeletion::Cluster(_) => "eks:DeleteCluster",
                EksDeletion::NodeGroup(_) => "eks:DeleteNodegroup",
                EksDeletion::FargateProfile(_) => "eks:DeleteFargateProfile",
                EksDeletion::Addon { .. } => "eks:DeleteAddon",
                EksDeletion::AccessEntry(_) => "eks:DeleteAccessEntry",
                EksDeletion::IdentityProvider(_) => "eks:DisassociateIdentityProviderConfig",
                EksDeletion::PodIdentity(_) => "eks:DeletePodIdentityAssociation",
            },
            Self::Tag { .. } => "eks:TagResource",
            Self::Untag { .. } => "eks:UntagResource",
        }
    }

    fn target(&self) -> WriteTarget {
        match self {
            Self::CreateCluster(new) => WriteTarget::NewNamed(new.cluster.handle()),
            Self::UpdateCluster { cluster, .. } => WriteTarget::Changed(cluster.handle()),
            Self::Create {
                cluster,
                name,
                part: new,
                ..
            } => WriteTarget::NewNamed(part(new.kind(), cluster, name)),
            Self::Update {
                cluster,
                name,
                update,
            } => {
                let handle = part(update.kind(), cluster, name);
                match **update {
                    PartUpdate::GrantPolicy { .. } | PartUpdate::RevokePolicy { .. } => {
                        WriteTarget::Configured(handle)
                    }
                    PartUpdate::NodeGroup(_)
                    | PartUpdate::Nodes(_)
                    | PartUpdate::Addon { .. }
                    | PartUpdate::AccessEntry(_)
                    | PartUpdate::PodIdentity { .. } => WriteTarget::Changed(handle),
                }
            }
            Self::Delete { what, .. } => WriteTarget::Deleted(what.handle()),
            Self::Tag { on, .. } | Self::Untag { on, .. } => WriteTarget::Changed(on.clone()),
        }
    }

    /// Names are unique, and EKS refuses an update while the first is running. A derived token would do harm: it would
    /// answer an edit that is made a second time with the first update.
    fn repeat(&self) -> Repeat {
        Repeat::Harmless
    }

    fn tags(&self) -> Option<&Tags> {
        match self {
            Self::CreateCluster(new) => Some(&new.tags),
            Self::Create { tags, .. } => Some(tags),
            Self::UpdateCluster { .. }
            | Self::Update { .. }
            | Self::Delete { .. }
            | Self::Tag { .. }
            | Self::Untag { .. } => None,
        }
    }

    /// The planner orders the writes to a part that exists, so that none waits for an update of its cluster.
    fn references(&mut self) -> Vec<Reference<'_>> {
        match self {
            Self::CreateCluster(new) => with_all(with_all([], &mut new.subnets), &mut new.groups),
            Self::UpdateCluster {
                cluster,
                update: ClusterUpdate::Groups(groups),
            } => with_all([cluster.into()], groups),
            Self::UpdateCluster { cluster, .. } => vec![cluster.into()],
            Self::Create { cluster, part, .. } => match &mut **part {
                NewPart::NodeGroup { software, .. } => {
                    with_all([cluster.into()], template_of(software))
                }
                NewPart::FargateProfile { .. }
                | NewPart::Addon { .. }
                | NewPart::AccessEntry(_)
                | NewPart::IdentityProvider(_)
                | NewPart::PodIdentity { .. } => vec![cluster.into()],
            },
            Self::Update { update, .. } => match &mut **update {
                PartUpdate::Nodes(software) => with_all([], template_of(software)),
                PartUpdate::NodeGroup(_)
                | PartUpdate::Addon { .. }
                | PartUpdate::AccessEntry(_)
                | PartUpdate::GrantPolicy { .. }
                | PartUpdate::RevokePolicy { .. }
                | PartUpdate::PodIdentity { .. } => Vec::new(),
            },
            Self::Delete { .. } | Self::Tag { .. } | Self::Untag { .. } => Vec::new(),
        }
    }

    fn describe(&self, before: &Inventory) -> Vec<Line> {
        describe::lines(self, before)
    }

    fn apply(&self, world: &mut Inventory, id: &RawId, receipt: &Receipt) {
        effect::apply(self, world, id, receipt);
    }
}

fn template_of(software: &mut NodeSoftware) -> Option<&mut Id<LaunchTemplate>> {
    software.template.as_mut().map(|(template, _)| template)
}
