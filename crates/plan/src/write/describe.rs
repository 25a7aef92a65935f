//! The wording that the diffs of several services share.

use std::collections::BTreeSet;
use std::fmt::Display;

use crate::Line;
use crate::model::*;
use crate::value::{Id, Tags};

/// `lines`, and then one for each tag that a new resource gets.
pub(super) fn tagged(lines: impl IntoIterator<Item = Line>, tags: &Tags) -> Vec<Line> {
    let tags = tags
        .iter()
        .map(|(key, value)| Line::add(format!("tag {key} = {value}")));
    lines.into_iter().chain(tags).collect()
}

pub(super) fn tags_set(before: &Inventory, on: &Handle, tags: &Tags) -> Vec<Line> {
    settings("tag ", before.find(on).map(Resource::tags), tags)
}

pub(super) fn tags_removed(before: &Inventory, on: &Handle, keys: &BTreeSet<String>) -> Vec<Line> {
    let old = before.find(on).map(Resource::tags);
    keys.iter()
        .map(|key| Line::unset(format!("tag {key}"), old.and_then(|old| old.get(key))))
        .collect()
}

pub(super) fn attributes_set(before: &Inventory, on: &Handle, new: &Attributes) -> Vec<Line> {
    settings("", before.attributes_of(on), new)
}

pub(super) fn settings(prefix: &str, old: Option<&Attributes>, new: &Attributes) -> Vec<Line> {
    let mut lines = Vec::new();
    for (key, value) in new {
        let old_value = old.and_then(|old| old.get(key));
        lines.push(Line::set(format!("{prefix}{key}"), old_value, value));
    }
    lines
}

/// A line for each entry that is new, differs or is gone.
pub(super) fn changes(prefix: &str, old: &Attributes, new: &Attributes) -> Vec<Line> {
    let mut differing = new.clone();
    differing.retain(|key, value| old.get(key) != Some(value));
    let mut lines = settings(prefix, Some(old), &differing);
    let gone = old.iter().filter(|(key, _)| !new.contains_key(*key));
    lines.extend(gone.map(|(key, value)| Line::unset(format!("{prefix}{key}"), Some(value))));
    lines
}

pub(super) fn balancer_groups_set(
    before: &Inventory,
    balancer: &Id<LoadBalancer>,
    groups: &[Id<SecurityGroup>],
) -> Vec<Line> {
    let balancer = before.balancers.get(balancer);
    let old = balancer.map(|balancer| labels(before, &balancer.groups));
    vec![Line::set("groups", old, labels(before, groups))]
}

pub(super) fn registered(before: &Inventory, instance: &Id<Instance>) -> Vec<Line> {
    vec![Line::add(format!("target {}", label(before, instance)))]
}

pub(super) fn deregistered(before: &Inventory, instance: &Id<Instance>) -> Vec<Line> {
    vec![Line::remove(format!("target {}", label(before, instance)))]
}

pub(super) fn stored(data: &Confidential) -> Vec<Line> {
    vec![Line::add(format!("{} bytes", data.expose().len()))]
}

pub(super) fn label<T: OfKind>(world: &Inventory, id: &Id<T>) -> String {
    world.label(&id.handle())
}

pub(super) fn labels<'a, T: OfKind + 'a>(
    world: &Inventory,
    ids: impl IntoIterator<Item = &'a Id<T>>,
) -> String {
    let mut labels: Vec<_> = ids.into_iter().map(|id| label(world, id)).collect();
    labels.sort();
    list(labels)
}

pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}
