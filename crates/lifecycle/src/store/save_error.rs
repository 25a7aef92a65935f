//! Why an object was not saved.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SaveError {
    /// The store is about to bring that change.
    #[error("someone changed or deleted the object first")]
    Conflict,
    /// The patch may or may not have been applied.
    #[error("cannot save the object: {0}")]
    Failed(String),
}
