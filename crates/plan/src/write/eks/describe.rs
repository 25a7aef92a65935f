//! The diff of each write.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::{
    ClusterUpdate, EksDeletion, EksWrite, NewEksCluster, NewPart, NodeGroupChange, PartUpdate,
    ServiceAddresses,
};
use crate::model::*;
use crate::value::Id;
use crate::write::describe::{label, labels, list, settings, tagged, tags_removed, tags_set};
use crate::{Change, Line};

/// Stands where a new resource has no earlier value.
const NEW: Option<&str> = None;

pub(super) fn lines(write: &EksWrite, before: &Inventory) -> Vec<Line> {
    match write {
        EksWrite::CreateCluster(new) => tagged(new_cluster(before, new), &new.tags),
        EksWrite::UpdateCluster { cluster, update } => {
            let old = before.eks_clusters.get(cluster);
            vec![cluster_update(before, old, update)]
        }
        EksWrite::Create { part, tags, .. } => tagged(new_part(before, part), tags),
        EksWrite::Update {
            cluster,
            name,
            update,
        } => part_update(before, cluster, name, update),
        EksWrite::Delete {
            what: EksDeletion::Addon {
                preserves: true, ..
            },
            ..
        } => vec![Line::new(Change::Update, "its objects stay in the cluster")],
        EksWrite::Delete { .. } => Vec::new(),
        EksWrite::Tag { on, tags, .. } => tags_set(before, on, tags),
        EksWrite::Untag { on, keys, .. } => tags_removed(before, on, keys),
    }
}

fn new_cluster(before: &Inventory, new: &NewEksCluster) -> Vec<Line> {
    let mut lines = vec![
        Line::set("role", NEW, &new.role_arn),
        Line::set("subnets", NEW, labels(before, &new.subnets)),
    ];
    let logs = Some(new.logging.clone()).filter(|logs| !logs.is_empty());
    let updates = [
        new.version.map(ClusterUpdate::Version),
        Some(ClusterUpdate::Groups(new.groups.clone())),
        Some(ClusterUpdate::Endpoint(new.endpoint.clone())),
        Some(ClusterUpdate::Mode(new.mode)),
        logs.map(ClusterUpdate::Logging),
        new.encryption.clone().map(ClusterUpdate::Encryption),
        new.support.clone().map(ClusterUpdate::Support),
        new.auto_mode.clone().map(Some).map(ClusterUpdate::AutoMode),
    ];
    let updates = updates.iter().flatten();
    lines.extend(updates.map(|update| cluster_update(before, None, update)));
    match new.services {
        ServiceAddresses::Ipv4(Some(range)) => lines.push(Line::set("services", NEW, range)),
        ServiceAddresses::Ipv4(None) => {}
        ServiceAddresses::Ipv6 => lines.push(Line::set("services", NEW, "IPv6")),
    }
    if !new.creator_is_admin {
        lines.push(Line::add("no access for its creator"));
    }
    if !new.has_stock_addons {
        lines.push(Line::add("no VPC CNI, kube-proxy or CoreDNS of EKS's"));
    }
    lines
}

fn cluster_update(before: &Inventory, old: Option<&EksCluster>, update: &ClusterUpdate) -> Line {
    let auto_mode = |auto_mode: &Option<AutoMode>| match auto_mode {
        Some(on) => format!("on, with built-in node pools {}", or_none(&on.node_pools)),
        None => "off".into(),
    };
    match update {
        ClusterUpdate::Version(new) => Line::set("version", old.and_then(|old| old.version), new),
        ClusterUpdate::Endpoint(new) => Line::set("endpoint", old.map(|old| &old.endpoint), new),
        ClusterUpdate::Groups(new) => {
            let old = old.map(|old| labels(before, &old.groups));
            Line::set("groups", old, labels(before, new))
        }
        ClusterUpdate::Logging(new) => {
            Line::set("logs", old.map(|old| or_none(&old.logging)), or_none(new))
        }
        ClusterUpdate::Support(new) => Line::set("support", old.map(|old| &old.support), new),
        ClusterUpdate::Mode(new) => {
            Line::set("authentication", old.map(|old| old.mode.name()), new.name())
        }
        ClusterUpdate::AutoMode(new) => {
            let old = old.map(|old| auto_mode(&old.auto_mode));
            Line::set("Auto Mode", old, auto_mode(new))
        }
        ClusterUpdate::Encryption(new) => Line::add(format!(
            "encryption of {} with {}",
            list(&new.resources),
            new.key
        )),
    }
}

fn or_none(items: &BTreeSet<String>) -> String {
    if items.is_empty() {
        "none".into()
    } else {
        list(items)
    }
}

fn new_part(before: &Inventory, part: &NewPart) -> Vec<Line> {
    match part {
        NewPart::NodeGroup {
            fixed,
            settings,
            software,
        } => {
            let mut lines = node_group_basis(before, fixed);
            lines.extend(node_software(before, None, software));
            let whole = NodeGroupChange {
                min: Some(settings.size.min),
                max: Some(settings.size.max),
                desired: Some(settings.size.desired),
                labels: settings.labels.clone(),
                taints: settings.taints.clone(),
                unavailable: Some(settings.unavailable),
                repairs: settings.repairs.then_some(true),
                ..NodeGroupChange::default()
            };
            lines.extend(node_group_change(None, &whole));
            lines
        }
        NewPart::FargateProfile {
            role_arn,
            subnets,
            selectors,
        } => {
            let mut lines = vec![
                Line::set("role", NEW, role_arn),
                Line::set("subnets", NEW, labels(before, subnets)),
            ];
            let selectors = selectors.iter();
            lines.extend(selectors.map(|selector| Line::add(format!("pods in {selector}"))));
            lines
        }
        NewPart::Addon { settings, .. } => addon(None, settings),
        NewPart::AccessEntry(settings) => entry(None, settings),
        NewPart::IdentityProvider(settings) => vec![
            Line::set("issuer", NEW, &settings.issuer_url),
            Line::set("client", NEW, &settings.client_id),
        ],
        NewPart::PodIdentity { role_arn } => vec![Line::set("role", NEW, role_arn)],
    }
}

fn part_update(
    before: &Inventory,
    cluster: &Id<EksCluster>,
    name: &str,
    update: &PartUpdate,
) -> Vec<Line> {
    let id = EksCluster::part_id::<()>(cluster, name).raw;
    let group = before.node_groups.get(&id.typed());
    match update {
        PartUpdate::NodeGroup(change) => node_group_change(group.map(|old| &old.settings), change),
        PartUpdate::Nodes(new) => node_software(before, group.map(|old| &old.software), new),
        PartUpdate::Addon { settings, .. } => {
            let old = before.addons.get(&id.typed());
            addon(old.map(|old| &old.settings), settings)
        }
        PartUpdate::AccessEntry(settings) => {
            let old = before.access_entries.get(&id.typed());
            entry(old.map(|old| &old.settings), settings)
        }
        PartUpdate::GrantPolicy { policy, scope } => {
            let old = before.attributes_of(&id.typed::<AccessEntry>().handle());
            settings(
                "policy ",
                old,
                &[(policy.clone(), scope.to_string())].into(),
            )
        }
        PartUpdate::RevokePolicy { policy } => vec![Line::remove(format!("policy {policy}"))],
        PartUpdate::PodIdentity { role_arn, .. } => {
            let old = before.pod_identities.get(&id.typed());
            vec![Line::set("role", old.map(|old| &old.role_arn), role_arn)]
        }
    }
}

fn node_group_basis(before: &Inventory, fixed: &NodeGroupBasis) -> Vec<Line> {
    let types = (!fixed.instance_types.is_empty()).then(|| list(&fixed.instance_types));
    let ssh = fixed.remote_access.as_ref().map(|access| {
        let sources = match access.sources.as_slice() {
            [] => "anywhere".into(),
            groups => labels(before, groups),
        };
        format!("with key {} from {sources}", access.key_name)
    });
    let values = [
        ("role", Some(fixed.role_arn.clone())),
        ("subnets", Some(labels(before, &fixed.subnets))),
        ("amiType", fixed.image_type.clone()),
        ("instance types", types),
        ("disk in GiB", fixed.disk_size.map(|size| size.to_string())),
        ("capacity", fixed.spot.then(|| "spot".into())),
        ("SSH", ssh),
    ];
    let lines = values.into_iter().map(|(what, new)| set(what, None, new));
    lines.flatten().collect()
}

fn node_software(before: &Inventory, old: Option<&NodeSoftware>, new: &NodeSoftware) -> Vec<Line> {
    let template = |software: &NodeSoftware| {
        let (template, version) = software.template.as_ref()?;
        Some(format!("{} at {version}", label(before, template)))
    };
    let old_release = old.and_then(|old| old.release.as_ref());
    let lines = [
        set("version", old.and_then(|old| old.version), new.version),
        set("amiVersion", old_release, new.release.as_ref()),
        set("launch template", old.and_then(template), template(new)),
    ];
    lines.into_iter().flatten().collect()
}

fn node_group_change(old: Option<&NodeGroupSettings>, new: &NodeGroupChange) -> Vec<Line> {
    let scalars = [
        set("minSize", old.map(|old| old.size.min), new.min),
        set("maxSize", old.map(|old| old.size.max), new.max),
        set("replicas", old.map(|old| old.size.desired), new.desired),
        set(
            "maxUnavailable",
            old.map(|old| old.unavailable),
            new.unavailable,
        ),
        set("node repair", old.map(|old| old.repairs), new.repairs),
    ];
    let mut lines: Vec<_> = scalars.into_iter().flatten().collect();
    lines.extend(settings("label ", old.map(|old| &old.labels), &new.labels));
    for key in &new.dropped_labels {
        lines.push(Line::remove(format!("label {key}")));
    }
    for taint in &new.taints {
        lines.push(Line::add(format!("taint {taint}")));
    }
    for taint in &new.dropped_taints {
        lines.push(Line::remove(format!("taint {taint}")));
    }
    lines
}

/// A configuration may hold secrets, so only its length is shown.
fn addon(old: Option<&AddonSettings>, new: &AddonSettings) -> Vec<Line> {
    let mut lines = Vec::from_iter(set(
        "version",
        old.map(|old| &old.version),
        Some(&new.version),
    ));
    match (old.and_then(|old| old.role_arn.as_ref()), &new.role_arn) {
        (Some(old), None) => lines.push(Line::remove(format!("role {old}"))),
        (old, new) => lines.extend(set("role", old, new.as_ref())),
    }
    match (
        old.and_then(|old| old.configuration.as_ref()),
        &new.configuration,
    ) {
        (old, new) if old == new.as_ref() => {}
        (_, None) => lines.push(Line::remove("configuration")),
        (old, Some(new)) => {
            let size = |text: &String| format!("{} bytes", text.len());
            lines.push(Line::set("configuration", old.map(size), size(new)));
        }
    }
    lines
}

fn entry(old: Option<&EntrySettings>, new: &EntrySettings) -> Vec<Line> {
    let old_username = old.and_then(|old| old.username.as_ref());
    let scalars = [
        set("type", old.map(|old| &old.kind), Some(&new.kind)),
        set("username", old_username, new.username.as_ref()),
    ];
    let mut lines: Vec<_> = scalars.into_iter().flatten().collect();
    let old_groups = old.map(|old| old.groups.clone()).unwrap_or_default();
    for group in new.groups.difference(&old_groups) {
        lines.push(Line::add(format!("group {group}")));
    }
    for group in old_groups.difference(&new.groups) {
        lines.push(Line::remove(format!("group {group}")));
    }
    lines
}

/// Absent unless there is a new value, and it differs.
fn set<T: Display + PartialEq>(what: &str, old: Option<T>, new: Option<T>) -> Option<Line> {
    if old == new {
        return None;
    }
    Some(Line::set(what, old, new?))
}
