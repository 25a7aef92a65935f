//! What each write does to an inventory.

use std::collections::{BTreeMap, BTreeSet};

use super::{ElbWrite, NewBalancer, NewListener, NewTargetGroup, handle};
use crate::model::balancer_attribute::*;
use crate::model::*;
use crate::value::{Id, RawId};
use crate::write::Receipt;

pub(super) fn apply(write: &ElbWrite, world: &mut Inventory, id: &RawId, receipt: &Receipt) {
    match write {
        ElbWrite::Tag { on, tags } => world.set_tags(on, tags),
        ElbWrite::Untag { on, keys } => world.remove_tags(on, keys),
        ElbWrite::CreateBalancer(new) => create_balancer(world, new.clone(), &id.typed(), receipt),
        ElbWrite::SetBalancerAttributes {
            balancer,
            attributes,
        } => {
            world.set_attributes(&handle(balancer), attributes);
        }
        ElbWrite::SetSubnets {
            balancer,
            placements,
        } => world.place_balancer(balancer, placements),
        ElbWrite::SetGroups { balancer, groups } => world.set_balancer_groups(balancer, groups),
        ElbWrite::DeleteBalancer(balancer) => delete_balancer(world, balancer),
        ElbWrite::CreateTargetGroup(new) => create_target_group(world, new.clone(), id.typed()),
        ElbWrite::SetTargetGroupAttributes { group, attributes } => {
            world.set_attributes(&group.handle(), attributes);
        }
        ElbWrite::SetHealthCheck { group, check } => {
            world
                .target_groups
                .update(group, |group| group.check = check.clone());
        }
        ElbWrite::Register { group, instance } => {
            world.register(Registry::TargetGroup(group.clone()), instance);
        }
        ElbWrite::Deregister { group, instance } => {
            let target = Target::id_of(&Registry::TargetGroup(group.clone()), instance);
            world
                .targets
                .update(&target, |target| target.draining = true);
        }
        ElbWrite::DeleteTargetGroup(group) => {
            world.remove_registry(&Registry::TargetGroup(group.clone()))
        }
        ElbWrite::CreateListener(new) => create_listener(world, new.clone(), id.typed()),
        ElbWrite::RedirectListener {
            listener,
            target_group,
        } => {
            redirect_listener(world, listener, target_group);
        }
        ElbWrite::DeleteListener(listener) => delete_listener(world, listener),
    }
}

fn create_balancer(
    world: &mut Inventory,
    new: NewBalancer,
    id: &Id<LoadBalancer>,
    receipt: &Receipt,
) {
    world.set_default_attributes(handle(id), &[(CROSS_ZONE, "false")]);
    world.balancers.add(LoadBalancer {
        id: id.clone(),
        tags: new.tags,
        vpc: new.vpc,
        name: new.name,
        kind: new.kind,
        internal: new.internal,
        dualstack: new.dualstack,
        phase: Phase::Pending,
        failure: None,
        dns_name: receipt.dns_name.clone().unwrap_or_default(),
        dns_zone: None,
        subnets: BTreeSet::new(),
        zones: BTreeSet::new(),
        addresses: BTreeMap::new(),
        groups: new.groups.into_iter().collect(),
        classic_ports: BTreeMap::new(),
        classic_check: None,
    });
    world.place_balancer(id, &new.placements);
}

/// Its listeners go with it.
fn delete_balancer(world: &mut Inventory, id: &Id<LoadBalancer>) {
    if world.balancers.get(id).is_none() {
        return;
    }
    world.remove(&handle(id));
    world.listeners.retain(|listener| listener.balancer != *id);
    relink_target_groups(world, id);
}

fn create_target_group(world: &mut Inventory, new: NewTargetGroup, id: Id<TargetGroup>) {
    let defaults = [
        (PRESERVE_CLIENT_IP, "true"),
        (CUT_UNHEALTHY, "true"),
        (DRAIN_UNHEALTHY, "0"),
        (CUT_DEREGISTERED, "false"),
        (DRAIN_DEREGISTERED, "300"),
    ];
    world.set_default_attributes(id.handle(), &defaults);
    world.target_groups.add(TargetGroup {
        id,
        tags: new.tags,
        vpc: new.vpc,
        name: new.name,
        port: new.port,
        protocol: "TCP".into(),
        ipv6: new.ipv6,
        check: new.check,
        balancers: BTreeSet::new(),
    });
}

fn create_listener(world: &mut Inventory, new: NewListener, id: Id<Listener>) {
    if world.balancers.get(&new.balancer).is_none() {
        return;
    }
    world.target_groups.update(&new.target_group, |group| {
        group.balancers.insert(new.balancer.clone());
    });
    world.listeners.add(Listener {
        id,
        tags: new.tags,
        balancer: new.balancer,
        port: new.port,
        protocol: "TCP".into(),
        target_group: Some(new.target_group),
    });
}

fn redirect_listener(world: &mut Inventory, id: &Id<Listener>, group: &Id<TargetGroup>) {
    let Some(listener) = world.listeners.get_mut(id) else {
        return;
    };
    listener.target_group = Some(group.clone());
    let balancer = listener.balancer.clone();
    relink_target_groups(world, &balancer);
}

fn delete_listener(world: &mut Inventory, id: &Id<Listener>) {
    let Some(listener) = world.listeners.get(id) else {
        return;
    };
    let balancer = listener.balancer.clone();
    world.remove(&id.handle());
    relink_target_groups(world, &balancer);
}

/// A target group lists a load balancer for as long as one of its listeners forwards to the group.
fn relink_target_groups(world: &mut Inventory, balancer: &Id<LoadBalancer>) {
    let used: BTreeSet<_> = world
        .listeners
        .under(balancer)
        .filter_map(|listener| listener.target_group.clone())
        .collect();
    let is_outdated =
        |group: &TargetGroup| group.balancers.contains(balancer) != used.contains(&group.id);
    world.target_groups.update_where(is_outdated, |group| {
        if used.contains(&group.id) {
            group.balancers.insert(balancer.clone());
        } else {
            group.balancers.remove(balancer);
        }
    });
}
