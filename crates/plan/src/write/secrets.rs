//! The writes of Secrets Manager.

use super::{Receipt, Reference, Repeat, ServiceWrite, WriteTarget, describe};
use crate::Line;
use crate::model::{Confidential, Handle, Inventory, Kind};
use crate::value::{RawId, Tags};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SecretsWrite {
    /// A secret that is there already stays as it is.
    Create {
        name: String,
        data: Confidential,
        tags: Tags,
    },
    Delete {
        name: String,
    },
}

fn secret(name: &str) -> Handle {
    Handle::named(Kind::Secret, name)
}

impl ServiceWrite for SecretsWrite {
    fn action(&self) -> &'static str {
        match self {
            Self::Create { .. } => "secretsmanager:CreateSecret",
            Self::Delete { .. } => "secretsmanager:DeleteSecret",
        }
    }

    fn target(&self) -> WriteTarget {
        match self {
            Self::Create { name, .. } => WriteTarget::NewNamed(secret(name)),
            Self::Delete { name } => WriteTarget::Deleted(secret(name)),
        }
    }

    fn repeat(&self) -> Repeat {
        match self {
            Self::Create { .. } | Self::Delete { .. } => Repeat::Harmless,
        }
    }

    fn tags(&self) -> Option<&Tags> {
        match self {
            Self::Create { tags, .. } => Some(tags),
            Self::Delete { .. } => None,
        }
    }

    fn references(&mut self) -> Vec<Reference<'_>> {
        match self {
            Self::Create { .. } | Self::Delete { .. } => Vec::new(),
        }
    }

    fn describe(&self, _before: &Inventory) -> Vec<Line> {
        match self {
            Self::Create { data, .. } => describe::stored(data),
            Self::Delete { .. } => Vec::new(),
        }
    }

    fn apply(&self, world: &mut Inventory, _id: &RawId, _receipt: &Receipt) {
        match self {
            Self::Create { name, .. } => world.stored.insert(secret(name), true),
            Self::Delete { name } => world.stored.insert(secret(name), false),
        };
    }
}
