//! One object, told from an earlier one of the same name.

use crate::store::Key;

/// The object that a report is about, or that owns a Secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Regarding {
    pub key: Key,
    pub uid: String,
}
