//! Which faults in a spec stand in the way of deleting what it describes.

use crate::Fault;

/// The fields by which resources are found.
const IDENTIFYING: [&str; 9] = [
    "metadata",
    "spec.eksClusterName",
    "spec.eksNodegroupName",
    "spec.profileName",
    "spec.clusterName",
    "spec.region",
    "spec.network.vpc.id",
    "spec.network.securityGroupOverrides",
    "spec.cloudInit",
];

impl Fault {
    /// Whether the fault leaves it unclear what to delete. Any other must not keep a cluster alive.
    pub fn hinders_removal(&self) -> bool {
        // Whatever was built under an odd name from a label is found under it too.
        let is_identifying = self.is_within(&IDENTIFYING) && !self.is_within(&["metadata.labels"]);
        self.path.0.len() <= 1 || is_identifying
    }
}
