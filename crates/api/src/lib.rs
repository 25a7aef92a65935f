//! The custom resources of `infrastructure.cluster.x-k8s.io/v1beta2`: their types and schemas, their defaults, and the
//! translation from an object to an intent and from a result back onto the object. Nothing here does I/O.
//!
//! Objects travel as JSON values and are changed in place, so that fields which we do not know survive.

pub mod admission;
pub mod cluster;
pub mod conditions;
pub mod crd;
pub mod defaults;
mod fault;
mod gates;
pub mod json;
pub mod keys;
mod kind;
pub mod machine;
pub mod schema;
mod text;
pub mod types;

pub use fault::{Fault, Findings, Path, Segment};
pub use gates::Gates;
pub use kind::{API_VERSION, GROUP, Kind, VERSION};
