//! What is particular to a classic load balancer: its check, its listeners and its subnets.

use std::collections::BTreeSet;

use super::BalancerIntent;
use super::balancers::routes_of;
use crate::draft::Draft;
use crate::model::*;
use crate::ownership::Owned;
use crate::value::{Id, StepId};
use crate::write::ClassicWrite;

pub(super) fn set_check(draft: &mut Draft, wanted: &BalancerIntent, balancer: Owned<LoadBalancer>) {
    if balancer.classic_check.as_ref() != Some(&wanted.api.check) {
        let set_check = ClassicWrite::SetHealthCheck {
            balancer: balancer.id.clone(),
            check: wanted.api.check.clone(),
        };
        draft.write(balancer, set_check, []);
    }
}

pub(super) fn set_listeners(
    draft: &mut Draft,
    wanted: &BalancerIntent,
    balancer: Owned<LoadBalancer>,
    front_set: &[StepId],
) {
    for listener in std::iter::once(&wanted.api).chain(&wanted.endpoint_listener) {
        if !balancer.classic_ports.contains_key(&listener.port) {
            let add_listener = ClassicWrite::AddListener {
                balancer: balancer.id.clone(),
                ports: (listener.port, listener.target_port),
            };
            draft.write_if_allowed(balancer, add_listener, front_set.to_vec());
        }
    }
}

/// A classic load balancer takes one subnet a zone, so it must leave a zone before it can move within it.
pub(super) fn move_to(
    draft: &mut Draft,
    balancer: Owned<LoadBalancer>,
    wanted: &BTreeSet<Id<Subnet>>,
) {
    let is_in_new_zone = |id: &Id<Subnet>| {
        let subnet = draft.world.subnets.get(id);
        subnet.is_none_or(|subnet| !balancer.zones.contains(&subnet.zone))
    };
    let joining = wanted.difference(&balancer.subnets).cloned();
    let (in_new_zones, in_same_zones): (Vec<_>, Vec<_>) = joining.partition(is_in_new_zone);
    let leaving: Vec<_> = balancer.subnets.difference(wanted).cloned().collect();

    let join = |subnets| ClassicWrite::JoinSubnets {
        balancer: balancer.id.clone(),
        subnets,
    };
    let mut writes = Vec::new();
    if !in_new_zones.is_empty() {
        writes.push(join(in_new_zones));
    }
    if !leaving.is_empty() {
        writes.push(ClassicWrite::LeaveSubnets {
            balancer: balancer.id.clone(),
            subnets: leaving,
        });
    }
    if !in_same_zones.is_empty() {
        writes.push(join(in_same_zones));
    }

    let routed = routes_of(draft, wanted.difference(&balancer.subnets));
    let mut previous: Option<StepId> = None;
    for write in writes {
        let Some(step) =
            draft.write_if_allowed(balancer, write, routed.iter().copied().chain(previous))
        else {
            return;
        };
        previous = Some(step);
    }
}
