//! The questions that can be put to AWS.

use std::collections::BTreeSet;
use std::fmt;

use super::{Handle, Kind, Resource};
use crate::names;
use crate::value::RawId;

/// One way of picking resources.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    All,
    Id(RawId),
    /// In this VPC; for a listener or a target, on this load balancer or target group.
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
    Search(Search),
    /// The attributes of a VPC, load balancer, target group or bucket, which no listing includes.
    Attributes(Handle),
}

/// EC2 filters as the user wrote them, wildcards included.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Search {
    pub kind: Kind,
    pub filters: Vec<(String, Vec<String>)>,
}

impl fmt::Display for Search {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let filters: Vec<_> = self
            .filters
            .iter()
            .map(|(name, values)| format!("{name}={}", values.join(",")))
            .collect();
        f.write_str(&filters.join(" "))
    }
}

impl Query {
    pub fn list(kind: Kind, keys: impl IntoIterator<Item = Key>) -> Self {
        Self::List(kind, keys.into_iter().collect())
    }

    pub fn one(handle: &Handle) -> Self {
        Self::list(handle.kind, [Key::Id(handle.id.clone())])
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::List(kind, _)
            | Self::Search(Search { kind, .. })
            | Self::Attributes(Handle { kind, .. }) => *kind,
        }
    }

    /// The IAM action that answers it.
    pub fn action(&self) -> &'static str {
        match self {
            Self::List(kind, _) | Self::Search(Search { kind, .. }) => kind.list_action(),
            Self::Attributes(Handle {
                kind: Kind::Vpc, ..
            }) => "ec2:DescribeVpcAttribute",
            Self::Attributes(Handle {
                kind: Kind::TargetGroup,
                ..
            }) => "elasticloadbalancing:DescribeTargetGroupAttributes",
            Self::Attributes(Handle {
                kind: Kind::Bucket, ..
            }) => "s3:GetBucketPolicy",
            Self::Attributes(_) => "elasticloadbalancing:DescribeLoadBalancerAttributes",
        }
    }

    /// We can do without it.
    pub fn is_optional(&self) -> bool {
        matches!(
            self,
            Self::Attributes(Handle {
                kind: Kind::TargetGroup | Kind::Bucket,
                ..
            }) | Self::List(Kind::InstanceType | Kind::DhcpOptions, _)
        )
    }
}
