//! The questions that can be put to AWS.

use std::collections::BTreeSet;

use super::{Handle, Kind, Resource};
use crate::names;
use crate::value::RawId;

/// One way of picking resources.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    All,
    Id(RawId),
    /// In this VPC or, for a listener, on this load balancer.
    Parent(RawId),
    /// With the owner tag of this cluster.
    Owner(String),
    Name(String),
}

impl Key {
    /// Every key that picks `resource`.
    pub fn all_for(resource: &dyn Resource) -> impl Iterator<Item = Self> {
        [Self::All, Self::Id(resource.raw_id().clone())]
            .into_iter()
            .chain(resource.parent().cloned().map(Self::Parent))
            .chain(resource.name().map(|name| Self::Name(name.to_owned())))
            .chain(names::owners(resource.tags()).map(|owner| Self::Owner(owner.to_owned())))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Query {
    /// The resources of a kind that any of the keys picks. An ID that AWS does not know picks nothing.
    List(Kind, BTreeSet<Key>),
    /// The attributes of a VPC, load balancer or target group, which no listing includes.
    Attributes(Handle),
}

impl Query {
    pub fn list(kind: Kind, keys: impl IntoIterator<Item = Key>) -> Self {
        Self::List(kind, keys.into_iter().collect())
    }

    pub fn one(handle: &Handle) -> Self {
        Self::list(handle.kind, [Key::Id(handle.id.clone())])
    }

    /// The IAM action that answers it.
    pub fn action(&self) -> &'static str {
        match self {
            Self::List(kind, _) => kind.list_action(),
            Self::Attributes(Handle { kind: Kind::Vpc, .. }) => "ec2:DescribeVpcAttribute",
            Self::Attributes(Handle { kind: Kind::TargetGroup, .. }) => {
                "elasticloadbalancing:DescribeTargetGroupAttributes"
            }
            Self::Attributes(_) => "elasticloadbalancing:DescribeLoadBalancerAttributes",
        }
    }

    /// CAPA's IAM policy does not grant it, and we can do without.
    pub fn is_optional(&self) -> bool {
        matches!(self, Self::Attributes(Handle { kind: Kind::TargetGroup, .. }))
    }
}
