//! AWSManagedControlPlane: building it and keeping it to its spec. It is deleted as an AWSCluster is.

mod foundation;
mod inside;
mod kubeconfigs;
mod nodes;
mod upkeep;

pub(super) use kubeconfigs::renew_token;
pub(super) use nodes::introduce_profile;
pub(super) use upkeep::Upkeep;
