//! The roles of the nodes that EKS does not manage, which we must let into the cluster.

use std::collections::BTreeSet;

use super::EksIntent;
use crate::model::*;
use crate::names;
use crate::value::Id;

/// The roles that are to be let in.
#[derive(Default)]
pub(crate) struct NodeRoles {
    pub arns: BTreeSet<String>,
    /// Why a profile's role is not among them.
    pub failures: Vec<String>,
    /// Every node that runs has one of these roles, so another's access may be revoked.
    pub is_complete: bool,
}

pub(super) fn reads(eks: &EksIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = Vec::new();
    for name in &eks.node_profiles {
        queries.push(Query::one(&Id::<InstanceProfile>::new(name).handle()));
        // CAPA's IAM policy cannot read a profile, and takes its role to have the same name.
        queries.push(Query::one(&Id::<Role>::new(name).handle()));
    }
    let has_node_entry = seen.access_entries.iter().any(|entry| {
        entry.settings.kind == EntrySettings::LINUX_NODES
            && names::cloud_owners(&entry.tags).next().is_some()
    });
    if has_node_entry || eks.workload.record.has_node_roles() {
        queries.push(Query::list(Kind::Instance, [Key::Owner(eks.name.clone())]));
    }
    queries
}

impl EksIntent {
    pub(crate) fn node_roles(&self, seen: &Inventory) -> NodeRoles {
        let mut roles = NodeRoles::default();
        for name in &self.node_profiles {
            let of_profile = seen.instance_profiles.get(&Id::new(name));
            let namesake = || Some(seen.roles.get(&Id::new(name))?.arn.clone());
            match of_profile.map_or_else(namesake, |profile| profile.role_arn.clone()) {
                Some(arn) => {
                    roles.arns.insert(arn);
                }
                None => roles.failures.push(format!(
                    "nodes with the instance profile {name} cannot join: no role of it was found. If it has one of another \
                     name, allow {}",
                    Kind::InstanceProfile.listing().action()
                )),
            }
        }
        let is_unaccounted_for = |instance: &Instance| {
            let is_a_node = names::is_owned_by(&instance.tags, &self.name)
                && !instance.tags.contains_key(names::NODE_GROUP)
                && !instance.state.is_ending();
            let profile = instance.profile.as_ref();
            is_a_node && profile.is_some_and(|profile| !self.node_profiles.contains(profile))
        };
        roles.is_complete =
            roles.failures.is_empty() && !seen.instances.iter().any(is_unaccounted_for);
        roles
    }

    /// Whether the nodes of a node group have this role, whose access EKS looks after.
    pub(crate) fn is_node_groups_role(&self, arn: &str) -> bool {
        Principal::of(arn).is_some_and(|role| self.node_group_roles.contains(role.name))
    }
}
