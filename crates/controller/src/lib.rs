//! The Cluster API provider.
//!
//! Watches fill a [`store`]. Each AWSCluster, AWSMachine and AWSMachineTemplate has a task of its own, which reads its
//! inputs through a view of the store, runs the engine, and starts over as soon as one of those inputs changes. So
//! waiting on AWS holds up nothing else, and an edit takes effect even in the middle of a create.

mod aws_flags;
mod context;
mod events;
mod flags;
mod identity;
mod kubernetes;
mod leader;
pub mod live;
mod manager;
mod metrics;
mod object;
pub mod progress;
mod reconcile;
mod serve;
mod store;
mod subject;

pub use aws_flags::{AwsFlags, duration};
pub use flags::Flags;
pub use manager::run;
pub use subject::{Subject, SubjectMachine};
