//! A pass over an AWSManagedCluster, which only repeats what Cluster API wants to hear from a cluster's infrastructure.

use async_trait::async_trait;
use slackwater_api::conditions::{READY, Verdict};
use slackwater_api::view::ControlPlaneView;
use slackwater_api::{ObjectKind, json};

use crate::pass::{Exit, Halt, LocalReconciler, Owners, Pass, Requeue};
use crate::store::Key;

pub(crate) struct Mirror;

#[async_trait]
impl LocalReconciler for Mirror {
    const CONDITION: &'static str = READY;

    async fn work(pass: &mut Pass<'_>, owners: Owners) -> Result<Requeue, Exit> {
        let kind = ObjectKind::ControlPlane;
        let waiting = || {
            Halt::waiting(
                "WaitingForControlPlane",
                format!("cluster {} has no {kind}", owners.cluster_name),
            )
        };
        let reference = owners
            .cluster
            .as_ref()
            .map(|cluster| &cluster.control_plane);
        let reference = reference
            .filter(|reference| reference.kind == kind.name())
            .ok_or_else(waiting)?;
        let control_plane =
            pass.view::<ControlPlaneView>(&Key::new(kind, &pass.key().namespace, &reference.name));
        let control_plane = control_plane.found().ok_or_else(waiting)?;

        // After a move the control plane has no status for a while, and the zones must not vanish meanwhile.
        let parts = [
            ("spec.controlPlaneEndpoint", &control_plane.endpoint),
            ("status.failureDomains", &control_plane.failure_domains),
        ];
        for (field, value) in parts {
            if let Some(value) = value {
                json::set(pass.object_mut(), field, value.clone());
            }
        }
        let mut conditions = pass.conditions();
        conditions.set_ready(true);
        conditions.set(READY, Verdict::True);
        Ok(Requeue::OnChange)
    }
}
