//! Why EKS and IAM refuse a write.

use std::time::Duration;

use slackwater_plan::model::*;
use slackwater_plan::value::Id;
use slackwater_plan::write::{
    ClusterUpdate, EksWrite, IamWrite, NewPart, PartUpdate, Receipt, Write, WriteTarget,
};

use super::takes_an_update;
use crate::aws::state::State;

/// The code and the message.
type Refusal = Option<(&'static str, &'static str)>;

const INVALID: &str = "InvalidParameterException";
const IN_USE: &str = "ResourceInUseException";
/// Until EKS can assume a new role.
const IAM_LAG: Duration = Duration::from_secs(10);

impl State {
    pub(super) fn refusal_of_eks(&self, write: &Write) -> Refusal {
        let target = write.target();
        let handle = target.handle()?;
        let is_new = matches!(target, WriteTarget::NewNamed(_));
        match (write, self.truth.find(handle).is_some(), is_new) {
            (Write::Iam(_), true, true) => Some(("EntityAlreadyExists", "It already exists.")),
            (Write::Iam(_), false, false) => Some(("NoSuchEntity", "It cannot be found.")),
            (Write::Iam(write), ..) => self.refusal_of_iam(write, handle),
            (_, true, true) => Some((IN_USE, "It already exists.")),
            (_, false, false) => Some(("ResourceNotFoundException", "It was not found.")),
            (Write::Eks(write), ..) => self.refusal_by_state(write, handle),
            _ => None,
        }
    }

    fn refusal_of_iam(&self, write: &IamWrite, role: &Handle) -> Refusal {
        let attached = self.truth.attributes_of(role).cloned().unwrap_or_default();
        match write {
            IamWrite::DeleteRole(_) if !attached.is_empty() => {
                Some(("DeleteConflict", "Detach all policies first."))
            }
            IamWrite::Detach { policy, .. } if !attached.contains_key(policy) => {
                Some(("NoSuchEntity", "It was not found."))
            }
            _ => None,
        }
    }

    fn refusal_by_state(&self, write: &EksWrite, handle: &Handle) -> Refusal {
        let world = &self.truth;
        match write {
            EksWrite::CreateCluster(new) => self.refusal_of_role(&new.role_arn),
            EksWrite::Create { cluster, part, .. } => self.refusal_of_part(cluster, part),
            EksWrite::Delete { .. } if handle.kind == Kind::EksCluster => {
                let id = handle.id.typed::<EksCluster>();
                let has_parts = world.node_groups.under(&id).next().is_some()
                    || world.fargate_profiles.under(&id).next().is_some();
                (has_parts || self.is_busy(handle)).then_some((
                    IN_USE,
                    "Cluster has parts attached, or an update in progress",
                ))
            }
            EksWrite::Delete { .. } if handle.kind == Kind::FargateProfile => {
                (self.is_busy(handle) || self.is_deleting_a_profile())
                    .then_some((IN_USE, "A profile is being created or deleted"))
            }
            _ if takes_an_update(write, handle) => self.refusal_of_update(write, handle),
            _ => None,
        }
    }

    fn is_busy(&self, handle: &Handle) -> bool {
        self.eks.updating.contains(handle)
            || self
                .truth
                .life(handle)
                .is_some_and(|life| life.state.is_new())
    }

    fn is_deleting_a_profile(&self) -> bool {
        self.truth
            .fargate_profiles
            .iter()
            .any(|profile| profile.life.state == EksState::Deleting)
    }

    fn refusal_of_role(&self, arn: &str) -> Refusal {
        let role = self.truth.roles.iter().find(|role| role.arn == arn);
        let is_known = |role: &Role| {
            self.born
                .get(&role.handle())
                .is_none_or(|born| *born + IAM_LAG <= self.now)
        };
        (!role.is_some_and(is_known)).then_some((
            INVALID,
            "The role could not be assumed because it does not exist",
        ))
    }

    fn refusal_of_part(&self, cluster: &Id<EksCluster>, part: &NewPart) -> Refusal {
        let Some(cluster) = self
            .truth
            .eks_clusters
            .get(cluster)
            .filter(|cluster| cluster.serving().is_some())
        else {
            return Some(("InvalidRequestException", "Cluster is not in ACTIVE status"));
        };
        match part {
            NewPart::NodeGroup { fixed, .. } => self.refusal_of_role(&fixed.role_arn),
            NewPart::FargateProfile { .. } if self.is_deleting_a_profile() => {
                Some((IN_USE, "A profile is being deleted"))
            }
            NewPart::FargateProfile { role_arn, .. } => self.refusal_of_role(role_arn),
            NewPart::AccessEntry(_) if cluster.mode == AuthMode::ConfigMap => Some((
                "InvalidRequestException",
                "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP]",
            )),
            _ => None,
        }
    }

    fn refusal_of_update(&self, write: &EksWrite, handle: &Handle) -> Refusal {
        let world = &self.truth;
        if self.is_busy(handle) || !world.life(handle)?.state.is_in_service() {
            return Some((IN_USE, "Cannot update because an update is in progress"));
        }
        let mut updated = world.clone();
        updated.apply(&write.clone().into(), &Receipt::default());
        if updated == *world {
            return Some((INVALID, "No changes needed"));
        }
        let is_wrong = match write {
            EksWrite::UpdateCluster { cluster, update } => {
                let cluster = world.eks_clusters.get(cluster)?;
                match update {
                    ClusterUpdate::Version(version) => {
                        cluster.version?.steps_to(*version).count() != 1
                    }
                    ClusterUpdate::Mode(mode) => {
                        *mode == AuthMode::Api && cluster.mode == AuthMode::ConfigMap
                    }
                    _ => false,
                }
            }
            EksWrite::Update {
                cluster, update, ..
            } => match &**update {
                PartUpdate::Nodes(software) => {
                    software.version > world.eks_clusters.get(cluster)?.version
                }
                PartUpdate::NodeGroup(_) => {
                    let Size { min, max, desired } =
                        updated.node_groups.get(&handle.id.typed())?.settings.size;
                    !(min..=max).contains(&desired)
                }
                _ => false,
            },
            _ => false,
        };
        is_wrong.then_some((INVALID, "Unsupported update"))
    }
}
