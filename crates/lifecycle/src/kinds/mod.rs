//! A module for each kind that has tasks.

mod bootstrap;
mod cluster;
mod control_plane;
mod fargate;
mod machine;
mod machine_pool;
mod managed_cluster;
mod member;
mod node_group;
mod pool;
mod removal;
mod shared_role;
mod takeover;
mod template;

use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, pending, ready};
use slackwater_api::ObjectKind;
use slackwater_plan::fargate::FargateRemoval;
use slackwater_plan::node_group::NodeGroupRemoval;
use slackwater_plan::pool::PoolRemoval;

use self::removal::Removal;
use crate::context::Lifecycle;
use crate::pass::{self, Ending, Pass, Requeue};
use crate::store::Key;

/// Secrets are not watched, and an installer makes them after the machines.
const SECRET_POLL: Duration = Duration::from_secs(2);

pub(crate) fn reconcile(pass: Pass<'_>) -> BoxFuture<'_, (Ending, Requeue)> {
    match pass.kind {
        ObjectKind::Cluster | ObjectKind::ControlPlane if pass.is_deleting() => {
            pass::run::<cluster::Deletion>(pass).boxed()
        }
        ObjectKind::Cluster => pass::run::<cluster::Upkeep>(pass).boxed(),
        ObjectKind::Machine => pass::run::<machine::Machine>(pass).boxed(),
        ObjectKind::MachineTemplate => pass::run::<template::Template>(pass).boxed(),
        ObjectKind::Pool if pass.is_deleting() => pass::run::<Removal<PoolRemoval>>(pass).boxed(),
        ObjectKind::Pool => pass::run::<pool::Upkeep>(pass).boxed(),
        ObjectKind::ControlPlane => pass::run::<control_plane::Upkeep>(pass).boxed(),
        ObjectKind::ManagedCluster => pass::run_locally::<managed_cluster::Mirror>(pass).boxed(),
        ObjectKind::NodeGroup if pass.is_deleting() => {
            pass::run::<Removal<NodeGroupRemoval>>(pass).boxed()
        }
        ObjectKind::NodeGroup => pass::run::<node_group::Upkeep>(pass).boxed(),
        ObjectKind::FargateProfile if pass.is_deleting() => {
            pass::run::<Removal<FargateRemoval>>(pass).boxed()
        }
        ObjectKind::FargateProfile => pass::run::<fargate::Upkeep>(pass).boxed(),
        ObjectKind::EksConfig | ObjectKind::NodeadmConfig => {
            pass::run_locally::<bootstrap::Writer>(pass).boxed()
        }
        ObjectKind::ControlPlaneTemplate
        | ObjectKind::ManagedClusterTemplate
        | ObjectKind::EksConfigTemplate
        | ObjectKind::NodeadmConfigTemplate
        | ObjectKind::ClusterTemplate
        | ObjectKind::PoolTemplate
        | ObjectKind::ControllerIdentity
        | ObjectKind::RoleIdentity
        | ObjectKind::StaticIdentity => ready((Ending::LeftAlone, Requeue::OnChange)).boxed(),
    }
}

/// What goes on beside an object's passes, whatever becomes of them. It never ends.
pub(crate) fn chore<'a>(
    lifecycle: &'a Lifecycle,
    kind: ObjectKind,
    key: &Key,
    sync_period: Duration,
) -> BoxFuture<'a, ()> {
    match kind {
        ObjectKind::ControlPlane => {
            control_plane::renew_token(lifecycle, key.clone(), sync_period).boxed()
        }
        _ => pending().boxed(),
    }
}
