//! Joins MachineDeployments and control planes, with their machine templates, to their clusters.

use slackwater_api::catalog::ObjectName;
use slackwater_api::json;
use slackwater_api::machine_group::{DEPLOYMENT, KUBEADM_CONTROL_PLANE, MachineGroup};
use slackwater_lifecycle::batch::Concern;

use super::Assembly;
use crate::input::manifest::Manifest;

impl Assembly<'_> {
    pub(super) fn add_groups(&mut self, manifests: &[Manifest]) {
        for cluster in &mut self.input.clusters {
            let owner = cluster.infrastructure.owner.as_ref();
            let of_class =
                owner.and_then(|owner| self.classes.groups.remove(&ObjectName::of(owner)));
            cluster.groups = of_class.unwrap_or_else(|| {
                MachineGroup::all_of(
                    cluster.namespace(),
                    cluster.name(),
                    owner,
                    &self.classes.catalog,
                )
            });
            for group in &cluster.groups {
                self.consulted.insert(group.name.clone());
                self.consulted.extend(group.recipe.template_name.clone());
            }
        }
        for manifest in manifests {
            let is_a_group =
                [DEPLOYMENT, KUBEADM_CONTROL_PLANE].contains(&json::text(&manifest.object, "kind"));
            if is_a_group && self.consulted.insert(manifest.name()) {
                let reason = if manifest.lacks_variables() {
                    "it uses a variable that is not set"
                } else {
                    "it has no cluster in these files, or no AWSMachineTemplate"
                };
                manifest.remark(
                    Concern::Uncompared,
                    format!("Skipped {}: {reason}", manifest.label()),
                    self.report,
                );
            }
        }
    }
}
