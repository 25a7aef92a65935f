//! A module for each kind that has tasks.

mod cluster;
mod machine;
mod template;

use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use slackwater_api::ObjectKind;

use crate::pass::{self, Ending, Pass, Requeue};

pub(crate) fn reconcile(pass: Pass<'_>) -> BoxFuture<'_, (Ending, Requeue)> {
    match pass.kind {
        ObjectKind::Cluster if pass.is_deleting() => pass::run::<cluster::Deletion>(pass).boxed(),
        ObjectKind::Cluster => pass::run::<cluster::Upkeep>(pass).boxed(),
        ObjectKind::Machine => pass::run::<machine::Machine>(pass).boxed(),
        ObjectKind::MachineTemplate => pass::run::<template::Template>(pass).boxed(),
        ObjectKind::ClusterTemplate
        | ObjectKind::ControllerIdentity
        | ObjectKind::RoleIdentity
        | ObjectKind::StaticIdentity => ready((Ending::LeftAlone, Requeue::OnChange)).boxed(),
    }
}
