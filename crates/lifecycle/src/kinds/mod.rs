//! A module for each kind that has tasks.

mod cluster;
mod machine;
mod template;

use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use slackwater_api::Kind;

use crate::pass::{self, Ending, Pass, Requeue};

pub(crate) fn reconcile(pass: Pass<'_>) -> BoxFuture<'_, (Ending, Requeue)> {
    match pass.kind {
        Kind::Cluster if pass.is_deleting() => pass::run::<cluster::Deletion>(pass).boxed(),
        Kind::Cluster => pass::run::<cluster::Upkeep>(pass).boxed(),
        Kind::Machine => pass::run::<machine::Machine>(pass).boxed(),
        Kind::MachineTemplate => pass::run::<template::Template>(pass).boxed(),
        Kind::ClusterTemplate
        | Kind::ControllerIdentity
        | Kind::RoleIdentity
        | Kind::StaticIdentity => ready((Ending::LeftAlone, Requeue::OnChange)).boxed(),
    }
}
