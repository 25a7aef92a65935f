//! The listeners of a network load balancer.

use super::target_groups::{self, Port};
use super::{BalancerIntent, ClusterIntent, Layout, prune};
use crate::Problem;
use crate::draft::Draft;
use crate::model::*;
use crate::names::role;
use crate::value::StepId;
use crate::write::{ElbWrite, NewListener};

const MODIFY_LISTENER: &str = "elasticloadbalancing:ModifyListener";

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &BalancerIntent,
    balancer: &LoadBalancer,
    front_set: &[StepId],
) -> Result<(), Problem> {
    let listeners = draft.snapshot.inventory.listeners.under(&balancer.id);
    for port in Port::all(wanted) {
        match listeners
            .clone()
            .find(|listener| listener.port == port.number())
        {
            Some(listener) => update(draft, intent, layout, &port, listener)?,
            None => create(draft, intent, layout, &port, balancer, front_set)?,
        }
    }
    for listener in listeners {
        if Port::all(wanted).all(|port| port.number() != listener.port) {
            remove_or_keep(draft, intent, wanted, balancer, listener);
        }
    }
    Ok(())
}

fn create(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    port: &Port,
    balancer: &LoadBalancer,
    front_set: &[StepId],
) -> Result<(), Problem> {
    let tags = intent.tags_for(draft.owner, &port.balancer.name, role::API);
    let target_group = target_groups::obtain(draft, intent, layout, port, &tags)?;
    let configured = target_groups::configure(draft, intent, layout, port, &target_group, &tags);
    let new = NewListener {
        balancer: balancer.id.clone(),
        port: port.number(),
        target_group,
        tags,
    };
    draft.create(
        ElbWrite::CreateListener(new),
        configured.into_iter().chain(front_set.iter().copied()),
    );
    Ok(())
}

fn update(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    port: &Port,
    listener: &Listener,
) -> Result<(), Problem> {
    let seen = &draft.snapshot.inventory;
    let place = format!("port {} of {}", listener.port, port.balancer.name);
    let Some(listener) = draft.owner.owned(listener) else {
        draft.keep(format!("the listener that someone made on {place}"));
        return Ok(());
    };
    let current = target_of(seen, &listener);
    if listener.target_group.is_some() && current.is_none() {
        // The read of target groups lags behind that of listeners.
        draft.plan_again();
        return Ok(());
    }
    let tags = intent.tags_for(draft.owner, &port.balancer.name, role::API);
    if let Some(group) = current
        && draft.owner.owned(group).is_some()
        && port.can_forward_to(group)
    {
        target_groups::configure(draft, intent, layout, port, &group.id, &tags);
        intent.retag(draft, listener, &tags);
        return Ok(());
    }

    if draft.snapshot.denied.contains(MODIFY_LISTENER) {
        draft.warn(format!(
            "{MODIFY_LISTENER} is denied, so {place} keeps the wrong target group"
        ));
        return Ok(());
    }
    let target_group = target_groups::obtain(draft, intent, layout, port, &tags)?;
    let configured = target_groups::configure(draft, intent, layout, port, &target_group, &tags);
    intent.retag(draft, listener, &tags);
    let redirect = ElbWrite::RedirectListener {
        listener: listener.id.clone(),
        target_group,
    };
    draft.write_if_allowed(listener, redirect, configured);
    Ok(())
}

/// For a listener on a port that the spec lacks. Clients may still use an API listener on an earlier port.
fn remove_or_keep(
    draft: &mut Draft,
    intent: &ClusterIntent,
    wanted: &BalancerIntent,
    balancer: &LoadBalancer,
    listener: &Listener,
) {
    let seen = &draft.snapshot.inventory;
    let port = listener.port;
    let is_extra = target_of(seen, listener).is_some_and(TargetGroup::is_for_an_extra_listener);
    let mention = format!("the listener on port {port} of {}", wanted.name);
    match draft.owner.owned(listener) {
        Some(owned) if is_extra || prune::takes_listener_on(draft, intent, balancer, port) => {
            draft.delete(owned, []);
        }
        Some(_) if intent.prune => {
            draft.keep(format!("{mention}, {}", prune::why_port_stays(intent)))
        }
        Some(_) | None => draft.keep(mention),
    }
}

fn target_of<'a>(seen: &'a Inventory, listener: &Listener) -> Option<&'a TargetGroup> {
    seen.target_groups.get(listener.target_group.as_ref()?)
}
