//! The Rust form of each kind. Doc comments on fields become the descriptions in the CRDs and the field reference.
//!
//! As in the Go types that define this API, an empty string or list means the same as none.

/// Gives each type the derives and the JSON spelling that all of them share.
macro_rules! api_types {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

/// A string with a fixed set of values.
macro_rules! choices {
    ($($name:ident { $($(#[$default:meta])? $variant:ident = $text:literal),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $name { $($(#[$default])? #[serde(rename = $text)] $variant),* }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }
        }
    )*};
}

mod balancer;
mod bootstrap;
mod cluster;
mod cluster_status;
mod common;
mod control_plane;
mod control_plane_status;
mod identity;
mod machine;
mod network;
mod node_group;
mod pool;

pub use balancer::*;
pub use bootstrap::*;
pub use cluster::*;
pub use cluster_status::*;
pub use common::*;
pub use control_plane::*;
pub use control_plane_status::*;
pub use identity::*;
pub use machine::*;
pub use network::*;
pub use node_group::*;
pub use pool::*;
