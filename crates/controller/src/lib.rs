//! The Cluster API provider.

mod aws_flags;
pub mod progress;
mod subject;

pub use aws_flags::{AwsFlags, duration};
pub use subject::{Subject, SubjectMachine};
