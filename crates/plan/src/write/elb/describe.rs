//! Puts each write into words, as the lines of a diff.

use super::{ElbWrite, Placement, handle};
use crate::Line;
use crate::model::{Inventory, scheme_name};
use crate::write::describe::*;

pub(super) fn lines(write: &ElbWrite, before: &Inventory) -> Vec<Line> {
    match write {
        ElbWrite::Tag { on, tags } => tags_set(before, on, tags),
        ElbWrite::Untag { on, keys } => tags_removed(before, on, keys),
        ElbWrite::CreateBalancer(new) => {
            let stack = if new.dualstack { ", dual stack" } else { "" };
            let lines = [
                Line::add(format!(
                    "{}, {}{stack}",
                    new.kind,
                    scheme_name(new.internal)
                )),
                Line::add(format!("subnets = {}", subnets(before, &new.placements))),
                Line::add(format!("groups = {}", labels(before, &new.groups))),
            ];
            tagged(lines, &new.tags)
        }
        ElbWrite::SetBalancerAttributes {
            balancer,
            attributes,
        } => attributes_set(before, &handle(balancer), attributes),
        ElbWrite::SetSubnets {
            balancer,
            placements,
        } => {
            let balancer = before.balancers.get(balancer);
            let old = balancer.map(|balancer| labels(before, &balancer.subnets));
            vec![Line::set("subnets", old, subnets(before, placements))]
        }
        ElbWrite::SetGroups { balancer, groups } => balancer_groups_set(before, balancer, groups),
        ElbWrite::CreateTargetGroup(new) => {
            let family = if new.ipv6 { "IPv6" } else { "IPv4" };
            let lines = [
                Line::add(format!("TCP {} over {family}", new.port)),
                Line::add(format!("health check = {}", new.check)),
            ];
            tagged(lines, &new.tags)
        }
        ElbWrite::SetTargetGroupAttributes { group, attributes } => {
            attributes_set(before, &group.handle(), attributes)
        }
        ElbWrite::SetHealthCheck { group, check } => {
            let old = before.target_groups.get(group).map(|group| &group.check);
            vec![Line::set("health check", old, check)]
        }
        ElbWrite::Register { instance, .. } => registered(before, instance),
        ElbWrite::Deregister { instance, .. } => deregistered(before, instance),
        ElbWrite::CreateListener(new) => {
            let group = label(before, &new.target_group);
            tagged(
                [Line::add(format!("TCP {} to {group}", new.port))],
                &new.tags,
            )
        }
        ElbWrite::RedirectListener {
            listener,
            target_group,
        } => {
            let listener = before.listeners.get(listener);
            let old_group = listener.and_then(|listener| listener.target_group.as_ref());
            let old = old_group.map(|group| label(before, group));
            vec![Line::set("target group", old, label(before, target_group))]
        }
        ElbWrite::DeleteBalancer(_)
        | ElbWrite::DeleteTargetGroup(_)
        | ElbWrite::DeleteListener(_) => Vec::new(),
    }
}

fn subnets(world: &Inventory, placements: &[Placement]) -> String {
    labels(world, placements.iter().map(|placement| &placement.subnet))
}
