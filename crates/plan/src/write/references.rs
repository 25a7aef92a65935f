//! The IDs and ranges that a step mentions. The planner derives a step's place in the order from them, and the engine
//! fills in those that were pending.

use crate::Operation;
use crate::model::{Handle, Kind, OfKind};
use crate::value::{Cidr, Id, RawId};

pub enum Reference<'a> {
    Id(Kind, &'a mut RawId),
    Range(&'a mut Cidr),
    /// Something other than an ID that a step yields.
    Value(&'a mut RawId),
}

impl<'a, T: OfKind> From<&'a mut Id<T>> for Reference<'a> {
    fn from(id: &'a mut Id<T>) -> Self {
        Self::Id(T::KIND, &mut id.raw)
    }
}

impl<'a> From<&'a mut Handle> for Reference<'a> {
    fn from(handle: &'a mut Handle) -> Self {
        Self::Id(handle.kind, &mut handle.id)
    }
}

/// `first`, and a reference to each of `ids`.
pub(super) fn with_all<'a, T: OfKind + 'a>(
    first: impl IntoIterator<Item = Reference<'a>>,
    ids: impl IntoIterator<Item = &'a mut Id<T>>,
) -> Vec<Reference<'a>> {
    let rest = ids.into_iter().map(Reference::from);
    first.into_iter().chain(rest).collect()
}

impl Operation {
    pub fn references(&mut self) -> Vec<Reference<'_>> {
        match self {
            Self::Write(write) => write.references(),
            Self::Await(milestone) => milestone.references(),
        }
    }
}
