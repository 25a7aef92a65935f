//! Finds the load balancer that a spec means, and refuses a spec that would take another's or make a second one.

use super::{BalancerIntent, ClusterIntent, Layout, handover};
use crate::draft::Draft;
use crate::model::*;
use crate::ownership::Standing;
use crate::{Problem, names};

pub(super) fn find<'a>(
    draft: &mut Draft<'a>,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &BalancerIntent,
) -> Result<Option<&'a LoadBalancer>, Problem> {
    let balancers = &draft.snapshot.inventory.balancers;
    let named = balancers
        .iter()
        .find(|balancer| is_named_by(wanted, balancer));
    // A cluster has one of each scheme, so that is what stays the same when a name or a type is edited.
    let is_predecessor = |balancer: &&LoadBalancer| {
        draft.owner.owned(*balancer).is_some()
            && balancer.internal == wanted.internal
            && !intent
                .balancers
                .iter()
                .any(|other| is_named_by(other, balancer))
    };
    let predecessor = balancers.iter().find(is_predecessor);

    // Format 1 made a second one for an edited name, and that one is in service by now.
    let is_ours = |balancer: &&LoadBalancer| draft.owner.owned(*balancer).is_some();
    let is_primary = intent.is_primary(wanted);
    let replaces_classic =
        is_primary && wanted.kind == BalancerKind::Network && layout.outgoing.is_some();
    let predecessor = predecessor
        .filter(|predecessor| !replaces_classic || predecessor.kind != BalancerKind::Classic);
    let Some(found) = named.filter(is_ours).or(predecessor).or(named) else {
        // Clients have another name for the API than this load balancer's.
        let is_replaceable = is_primary && layout.endpoint_name.is_some()
            || replaces_classic && handover::may_serve_endpoint(draft, intent, layout);
        if wanted.must_exist && !is_replaceable {
            return Err(draft.doubt(format!(
                "load balancer {} does not exist, but controlPlaneEndpoint is set: a new one would have another DNS \
                 name, so none is made",
                wanted.name
            )));
        }
        return Ok(None);
    };
    check_usable(draft, layout, wanted, found)?;
    if found.name != wanted.name {
        check_name(draft, intent, wanted, found)?;
    }
    Ok(Some(found))
}

/// A classic load balancer may have the same name as one of another type.
pub(super) fn is_named_by(wanted: &BalancerIntent, balancer: &LoadBalancer) -> bool {
    balancer.name == wanted.name && Kind::from(balancer.kind) == wanted.kind.into()
}

fn check_usable(
    draft: &Draft,
    layout: &Layout,
    wanted: &BalancerIntent,
    found: &LoadBalancer,
) -> Result<(), Problem> {
    let subject = format!("{}: {}", wanted.field, found.mention());
    let standing = draft.owner.prove(&found.handle());
    let kind = found.kind;
    // No message says whose it is, or where.
    let fault = if found.vpc != layout.vpc {
        "exists in another VPC: choose another name".into()
    } else if standing == Standing::Foreign {
        "is another cluster's: choose another name".into()
    } else if found.internal != wanted.internal {
        let scheme = scheme_name(found.internal);
        format!("is {scheme}, and AWS cannot change a scheme")
    } else if kind != wanted.kind && standing == Standing::Owned {
        format!(
            "is of type {kind}, and a load balancer's type cannot change, other than from classic to nlb"
        )
    } else if found.phase == Phase::Failed {
        let reason = found.failure.as_deref().unwrap_or("no reason given");
        format!("failed: {reason}. Delete it to have it made again")
    } else {
        return Ok(());
    };
    // The read of VPCs may not show the cluster's own yet.
    let may_be_lag =
        found.vpc != layout.vpc && names::is_owned_by(&found.tags, draft.owner.cluster_name());
    Err(Problem {
        may_be_lag,
        ..draft.problem(format!("{subject} {fault}"))
    })
}

/// Only a default name may differ, since it holds the namespace and a cluster can move to another.
fn check_name(
    draft: &mut Draft,
    intent: &ClusterIntent,
    wanted: &BalancerIntent,
    found: &LoadBalancer,
) -> Result<(), Problem> {
    let field = &wanted.field;
    let name = &found.name;
    let default = names::load_balancer(&intent.namespace, &intent.name, false);
    if wanted.name != default || !names::may_be_default_balancer(name, &intent.name) {
        return Err(draft.problem(format!(
            "{field}: the cluster's load balancer is called {name}, not {}, and AWS cannot rename one. Set {field}.name to {name}",
            wanted.name
        )));
    }
    draft.warn(format!(
        "load balancer {name} keeps its name. CAPA would find it only with {field}.name set"
    ));
    Ok(())
}
