//! Whose an EKS cluster is, and what belongs to it.
//!
//! Anyone may have taken its name, and other tools set the cloud provider's tag too. So a cluster is ours only if it also
//! stands in our network, and a part only if it has that tag in a cluster that is ours.

use super::Standing::{self, Borrowed, Foreign, Owned};
use super::cluster::owned_if;
use super::{ClusterOwner, Home, PoolOwner};
use crate::eks::EksIntent;
use crate::fargate::FargateIntent;
use crate::machine::Site;
use crate::model::*;
use crate::names::{self, role};
use crate::node_group::NodeGroupIntent;
use crate::role::RoleIntent;
use crate::value::{Id, Tags};

impl ClusterOwner<'_> {
    pub(super) fn of_eks(&self, handle: &Handle) -> Option<Standing> {
        let eks = self.intent.eks.as_ref()?;
        let found = self.seen.find(handle);
        let cluster = self.seen.eks_clusters.get(&eks.id());
        if handle.kind == Kind::Role {
            let was_built = eks.endpoint_url.is_some()
                || cluster.is_some_and(|cluster| self.owns_eks_cluster(eks, cluster));
            return Some(of_role(&eks.role, was_built, handle, self.seen));
        }
        if cluster.is_some_and(|cluster| !self.owns_eks_cluster(eks, cluster)) {
            return Some(Foreign);
        }
        // If there is none, it is ours to make.
        let Some(found) = found else {
            return Some(Owned);
        };
        Some(match handle.kind {
            Kind::EksCluster => owned_if(*handle == eks.id().handle()),
            Kind::OidcProvider if self.has_cloud_tag(found.tags()) => Owned,
            Kind::OidcProvider => Borrowed,
            _ if found.parent() != Some(eks.id().handle()) => Foreign,
            // CAPA gives it no tag of its own.
            Kind::IdentityProvider => {
                owned_if(found.name().is_some_and(|name| eks.claims_provider(name)))
            }
            _ => owned_if(self.has_cloud_tag(found.tags())),
        })
    }

    /// CAPA uses one name for some parts, and the other for the rest.
    fn has_cloud_tag(&self, tags: &Tags) -> bool {
        let names = [self.name(), self.intent.kubernetes_name()];
        names
            .iter()
            .any(|name| names::is_cloud_owned_by(tags, name))
    }

    fn owns_eks_cluster(&self, eks: &EksIntent, cluster: &EksCluster) -> bool {
        let has_our_mark =
            names::namespace_mark(&cluster.tags).is_none_or(|mark| self.goes_by(mark));
        let is_our_group = |id: &Id<SecurityGroup>| {
            let mut roles = self.intent.groups.iter();
            let is_override = roles.any(|wanted| {
                wanted.role == role::EKS_NODE && wanted.borrowed.as_ref() == Some(id)
            });
            is_override && names::is_owned_by(&cluster.tags, &eks.name)
                || self.standing(&id.handle()) == Owned
        };
        // A borrowed VPC holds others' clusters too.
        let is_tied = matches!(self.whereabouts.home, Home::Owned(_))
            || cluster.groups.iter().any(is_our_group)
            || cluster
                .server
                .as_ref()
                .is_some_and(|server| eks.endpoint_url.as_ref() == Some(&server.url));
        self.has_cloud_tag(&cluster.tags) && has_our_mark && self.is_at_home(cluster) && is_tied
    }

    /// For a security group that EKS has made, and has failed to delete with our cluster.
    pub(super) fn has_outlived_eks(&self, tags: &Tags) -> bool {
        self.intent.eks.as_ref().is_some_and(|eks| {
            names::has(tags, names::EKS_CLUSTER, &eks.name)
                && self.seen.eks_clusters.get(&eks.id()).is_none()
        })
    }
}

/// IAM is global, so the tag is also on the role of a namesake in any region. A role that we made says whose it is.
/// One that CAPA made does not, and counts only for an object that `was_built`.
fn of_role(intent: &RoleIntent, was_built: bool, handle: &Handle, seen: &Inventory) -> Standing {
    if *handle != intent.id().handle() {
        return Foreign;
    }
    let Some(role) = seen.roles.get(&intent.id()) else {
        return owned_if(intent.is_managed);
    };
    let is_a_namesakes = if role.description.starts_with(RoleIntent::MARK) {
        role.description != intent.description
    } else {
        !was_built
    };
    let has_tag = names::is_cloud_owned_by(&role.tags, &intent.cluster);
    if intent.is_managed && has_tag && !is_a_namesakes {
        Owned
    } else {
        Borrowed
    }
}

/// Whether the EKS cluster that a node group or a profile names is the one that its control plane has.
fn is_own_cluster(site: &Site, namespace: &str, seen: &Inventory) -> bool {
    let Some(cluster) = seen.eks_clusters.get(&Id::new(&site.cluster)) else {
        return false;
    };
    // Only a control plane that has proved its cluster records the groups.
    if site.is_built {
        return cluster.vpc == site.vpc;
    }
    let is_in_our_vpc = site.vpc.is_none() || cluster.vpc == site.vpc;
    let has_our_mark = names::namespace_mark(&cluster.tags).is_none_or(|mark| mark == namespace);
    is_in_our_vpc && has_our_mark && names::is_owned_by(&cluster.tags, &site.cluster)
}

pub(crate) struct NodeGroupOwner<'a> {
    pub intent: &'a NodeGroupIntent,
    pub seen: &'a Inventory,
}

impl NodeGroupOwner<'_> {
    pub(super) fn standing(&self, handle: &Handle) -> Standing {
        let Self { intent, seen } = *self;
        let has_cluster = is_own_cluster(&intent.site, &intent.namespace, seen);
        let group = seen.node_groups.get(&intent.id());
        let owns_group = has_cluster
            && group
                .is_none_or(|group| names::is_cloud_owned_by(&group.tags, &intent.site.cluster));
        let scaling_group = match group {
            Some(group) if owns_group => group
                .scaling_group
                .as_ref()
                .and_then(|id| seen.scaling_groups.get(id)),
            Some(_) | None => None,
        };
        let is_a_node = |id: &Id<Instance>| {
            let mut members = scaling_group.iter().flat_map(|group| &group.members);
            members.any(|member| member.instance == *id)
        };
        match handle.kind {
            Kind::EksCluster if has_cluster => Borrowed,
            Kind::NodeGroup => owned_if(owns_group && *handle == intent.id().handle()),
            Kind::ScalingGroup => {
                owned_if(scaling_group.is_some_and(|group| group.handle() == *handle))
            }
            Kind::Instance => owned_if(is_a_node(&handle.id.typed())),
            Kind::Volume => owned_if(
                seen.instance_with(handle)
                    .is_some_and(|node| is_a_node(&node.id)),
            ),
            Kind::Role => of_role(&intent.role, owns_group && group.is_some(), handle, seen),
            Kind::LaunchTemplate => match &intent.template {
                Some(intent) => PoolOwner { intent, seen }.standing(handle),
                None => Foreign,
            },
            _ => Foreign,
        }
    }
}

pub(crate) struct FargateOwner<'a> {
    pub intent: &'a FargateIntent,
    pub seen: &'a Inventory,
}

impl FargateOwner<'_> {
    pub(super) fn standing(&self, handle: &Handle) -> Standing {
        let Self { intent, seen } = *self;
        let has_cluster = is_own_cluster(&intent.site, &intent.namespace, seen);
        let profile = seen.fargate_profiles.get(&intent.id());
        let owns_profile = has_cluster
            && profile.is_none_or(|profile| {
                names::is_cloud_owned_by(&profile.tags, &intent.role.cluster)
            });
        match handle.kind {
            Kind::EksCluster if has_cluster => Borrowed,
            Kind::FargateProfile => owned_if(owns_profile && *handle == intent.id().handle()),
            Kind::Role => of_role(
                &intent.role,
                owns_profile && profile.is_some(),
                handle,
                seen,
            ),
            _ => Foreign,
        }
    }
}
