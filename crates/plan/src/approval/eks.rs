//! What the writes of EKS and IAM risk.
#![deny(clippy::wildcard_enum_match_arm)]

use super::{Access, Risk};
use crate::model::Inventory;
use crate::write::{ClusterUpdate, EksWrite, IamWrite, NewPart, NodeGroupChange, PartUpdate};
use crate::{Change, Step};

pub(super) fn of_eks(write: &EksWrite, step: &Step, seen: &Inventory) -> Vec<Risk> {
    let subject = &step.subject;
    let replacement = || vec![Risk::Replacement(subject.name.clone())];
    match write {
        EksWrite::Delete { .. } => vec![Risk::Deletion(subject.handle.clone())],
        EksWrite::CreateCluster(new) => vec![Risk::Opening(granted(step, &new.endpoint))],
        EksWrite::UpdateCluster { update, .. } => match update {
            ClusterUpdate::Endpoint(access) => vec![Risk::Opening(granted(step, access))],
            ClusterUpdate::Groups(_) | ClusterUpdate::Mode(_) => by_lines(step),
            ClusterUpdate::AutoMode(_) => replacement(),
            ClusterUpdate::Version(_)
            | ClusterUpdate::Logging(_)
            | ClusterUpdate::Support(_)
            | ClusterUpdate::Encryption(_) => Vec::new(),
        },
        EksWrite::Create { part, .. } => match &**part {
            NewPart::AccessEntry(_)
            | NewPart::IdentityProvider(_)
            | NewPart::PodIdentity { .. } => by_lines(step),
            NewPart::NodeGroup { fixed, .. } if fixed.remote_access.is_some() => {
                vec![Risk::Opening(granted(step, "SSH"))]
            }
            NewPart::NodeGroup { .. } | NewPart::FargateProfile { .. } | NewPart::Addon { .. } => {
                Vec::new()
            }
        },
        EksWrite::Update { update, .. } => match &**update {
            PartUpdate::Nodes(_) => replacement(),
            PartUpdate::NodeGroup(NodeGroupChange { desired, .. }) => {
                let group = seen.node_groups.get(&subject.handle.id.typed());
                let current = group.map_or(0, |group| group.settings.size.desired);
                let smaller = desired.filter(|size| *size < current);
                Vec::from_iter(smaller.map(|size| Risk::Shrinking(subject.handle.clone(), size)))
            }
            PartUpdate::AccessEntry(_)
            | PartUpdate::GrantPolicy { .. }
            | PartUpdate::RevokePolicy { .. }
            | PartUpdate::PodIdentity { .. } => by_lines(step),
            PartUpdate::Addon { .. } => Vec::new(),
        },
        EksWrite::Tag { .. } | EksWrite::Untag { .. } => Vec::new(),
    }
}

pub(super) fn of_iam(write: &IamWrite, step: &Step) -> Vec<Risk> {
    match write {
        IamWrite::DeleteRole(_) | IamWrite::DeleteProvider(_) => {
            vec![Risk::Deletion(step.subject.handle.clone())]
        }
        IamWrite::SetTrust { .. } | IamWrite::Attach { .. } | IamWrite::Detach { .. } => {
            by_lines(step)
        }
        IamWrite::CreateRole(_)
        | IamWrite::CreateProvider { .. }
        | IamWrite::TagRole { .. }
        | IamWrite::UntagRole { .. } => Vec::new(),
    }
}

fn granted(step: &Step, what: impl ToString) -> Access {
    Access::Granted {
        by: (step.subject.handle.kind, step.subject.name.clone()),
        what: what.to_string(),
    }
}

/// For a step whose every line grants or revokes something.
fn by_lines(step: &Step) -> Vec<Risk> {
    let mut risks = Vec::new();
    for line in &step.lines {
        let access = granted(step, &line.text);
        risks.push(match line.change {
            Change::Delete => Risk::Revoke(access),
            Change::Create | Change::Update | Change::Wait => Risk::Opening(access),
        });
    }
    risks
}
