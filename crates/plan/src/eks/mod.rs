//! Plans an EKS cluster inside the network that [`crate::cluster`] plans, and all that its control plane's spec lists.

mod access_entries;
mod addons;
mod creation;
mod identity;
mod intent;
mod nodes;
mod removal;
mod updates;

pub(crate) use creation::{check_name_is_ours, ensure_cluster};
pub use intent::*;
pub(crate) use removal::{reads_for_removal, remove};

use crate::Problem;
use crate::cluster::{ClusterIntent, Layout};
use crate::draft::Draft;
use crate::model::*;

pub(crate) fn reads(eks: &EksIntent, seen: &Inventory) -> Vec<Query> {
    let cluster = seen.eks_clusters.get(&eks.id());
    let mut queries = vec![
        Query::one(&eks.id().handle()),
        Query::list(Kind::Account, [Key::All]),
    ];
    // Asked at once for a cluster that has never served, so that its plan needs no second round of reads.
    let is_role_needed = cluster.is_none() && eks.endpoint_url.is_none();
    queries.extend(eks.role.reads(is_role_needed, seen));
    queries.extend(nodes::reads(eks, seen));
    if let Some(cluster) = cluster.filter(|cluster| cluster.serving().is_some()) {
        queries.push(parts(Kind::Addon, eks));
        queries.extend(access_entries::reads(eks, cluster, seen));
        queries.extend(identity::reads(eks, cluster));
    }
    queries
}

/// All of one kind in the cluster.
fn parts(kind: Kind, eks: &EksIntent) -> Query {
    Query::list(kind, [Key::Parent(eks.id().handle())])
}

/// All that follows once the cluster exists. What others may depend on comes first in the line for updates.
pub(crate) fn configure(
    draft: &mut Draft,
    intent: &ClusterIntent,
    eks: &EksIntent,
    layout: &Layout,
) -> Result<(), Problem> {
    let cluster = draft.world.eks_clusters.get(&eks.id()).cloned();
    let Some(cluster) = cluster
        .as_ref()
        .and_then(|cluster| draft.owner.owned(cluster))
    else {
        return Err(draft.problem(format!("EKS cluster {} cannot be read", eks.name)));
    };
    identity::plan_oidc_provider(draft, intent, eks, cluster);
    updates::plan_endpoint(draft, eks, cluster);
    updates::plan_mode(draft, cluster, eks.mode.min(Some(AuthMode::Both)));
    access_entries::plan(draft, intent, eks, cluster);
    updates::plan_mode(draft, cluster, eks.mode);
    updates::plan_settings(draft, eks, cluster, layout);
    updates::plan_version(draft, eks, cluster);
    addons::plan(draft, intent, eks, cluster);
    identity::plan_pod_identities(draft, intent, eks, cluster);
    identity::plan_identity_provider(draft, eks, cluster);
    Ok(())
}
