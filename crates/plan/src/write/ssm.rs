//! The writes of Systems Manager's parameter store.

use super::{Receipt, Reference, Repeat, ServiceWrite, WriteTarget, describe};
use crate::Line;
use crate::model::{Confidential, Handle, Inventory, Kind};
use crate::value::{RawId, Tags};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SsmWrite {
    /// A parameter that is there already stays as it is.
    Put {
        name: String,
        data: Confidential,
        tags: Tags,
    },
    Delete {
        name: String,
    },
}

fn parameter(name: &str) -> Handle {
    Handle::named(Kind::Parameter, name)
}

impl ServiceWrite for SsmWrite {
    fn action(&self) -> &'static str {
        match self {
            Self::Put { .. } => "ssm:PutParameter",
            Self::Delete { .. } => "ssm:DeleteParameter",
        }
    }

    fn target(&self) -> WriteTarget {
        match self {
            Self::Put { name, .. } => WriteTarget::NewNamed(parameter(name)),
            Self::Delete { name } => WriteTarget::Deleted(parameter(name)),
        }
    }

    fn repeat(&self) -> Repeat {
        match self {
            Self::Put { .. } | Self::Delete { .. } => Repeat::Harmless,
        }
    }

    fn tags(&self) -> Option<&Tags> {
        match self {
            Self::Put { tags, .. } => Some(tags),
            Self::Delete { .. } => None,
        }
    }

    fn references(&mut self) -> Vec<Reference<'_>> {
        match self {
            Self::Put { .. } | Self::Delete { .. } => Vec::new(),
        }
    }

    fn describe(&self, _before: &Inventory) -> Vec<Line> {
        match self {
            Self::Put { data, .. } => describe::stored(data),
            Self::Delete { .. } => Vec::new(),
        }
    }

    fn apply(&self, world: &mut Inventory, _id: &RawId, _receipt: &Receipt) {
        match self {
            Self::Put { name, .. } => world.stored.insert(parameter(name), true),
            Self::Delete { name } => world.stored.insert(parameter(name), false),
        };
    }
}
