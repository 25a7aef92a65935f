//! Typed views: what the task of one object may know of another.
//!
//! A view holds all that its readers use and nothing else, so a task needs to wake exactly when a view that it read has
//! changed. Building one fails if the object does not have the expected form. It never falls back to an empty value.

mod control_plane;
mod core;
mod identity;
mod placement;
mod pool_machine;
mod template_user;

pub use self::core::{BootstrapProgress, ClusterView, MachinePoolView, MachineView, Reference};
pub use control_plane::{ControlPlaneView, NodeIdentity};
pub use identity::{Credentials, IdentityView, Login};
pub use placement::{EksPlacement, ImageLookup, PlacedBalancer, Placement, UnrecordedBalancer};
pub use pool_machine::PoolMachine;
pub use template_user::TemplateUser;
