//! The questions that can be put to AWS.

use std::collections::BTreeSet;
use std::fmt;

use super::{Handle, Kind, Read, Resource};
use crate::names;
use crate::value::RawId;

/// One way of picking resources.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    All,
    /// Within the kind that is listed.
    Id(RawId),
    /// In this VPC, or on this load balancer, target group, Auto Scaling group or EKS cluster.
    Parent(Handle),
    /// With the owner tag of this cluster.
    Owner(String),
    Name(String),
    /// Tagged with this namespace and name of a Machine.
    Machine(String),
    /// Tagged with the note that its cluster has created this bucket.
    Bucket(String),
    /// An object right in this folder, which starts with its bucket and ends with a slash.
    Folder(String),
}

impl Key {
    /// Every key that picks `resource`.
    pub fn all_for(resource: &dyn Resource) -> impl Iterator<Item = Self> {
        let tag = |key| resource.tags().get(key).cloned();
        [Self::All, Self::Id(resource.raw_id().clone())]
            .into_iter()
            .chain(resource.parent().map(Self::Parent))
            .chain(resource.name().map(|name| Self::Name(name.to_owned())))
            .chain(names::owners(resource.tags()).map(|owner| Self::Owner(owner.to_owned())))
            .chain(tag(names::MACHINE).map(Self::Machine))
            .chain(tag(names::BUCKET).map(Self::Bucket))
            .chain(folder_of(resource).map(Self::Folder))
    }
}

fn folder_of(resource: &dyn Resource) -> Option<String> {
    if resource.kind() != Kind::Object {
        return None;
    }
    let (folder, _) = resource.raw_id().known()?.rsplit_once('/')?;
    Some(format!("{folder}/"))
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Query {
    /// The resources of a kind that any of the keys picks. An ID that AWS does not know picks nothing.
    List(Kind, BTreeSet<Key>),
    Search(Search),
    /// The attributes of one resource, which no listing includes.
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
        self.read().action()
    }

    /// We can do without it.
    pub fn is_optional(&self) -> bool {
        match self.read() {
            Read::Optional(_) => true,
            Read::Required(_) | Read::Unread => false,
        }
    }

    fn read(&self) -> Read {
        match self {
            Self::List(kind, keys) if keys.iter().any(|key| matches!(key, Key::Parent(_))) => {
                kind.index().unwrap_or(kind.listing())
            }
            Self::List(..) | Self::Search(_) => self.kind().listing(),
            Self::Attributes(_) => self.kind().attribute_read(),
        }
    }
}
