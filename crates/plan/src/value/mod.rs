//! Values that exist only in canonical form. The wanted and the observed side share their constructors, so equal
//! things compare equal and a difference is always real.

mod cidr;
mod id;
mod minor;
mod rule;
mod tags;

pub use cidr::{Cidr, CidrError};
pub use id::{Id, RawId, StepId};
pub use minor::{Minor, MinorError};
pub use rule::{Rule, Source, Traffic, TrafficError};
pub use tags::{BucketRecord, Ownership, TagRecord, Tags};
