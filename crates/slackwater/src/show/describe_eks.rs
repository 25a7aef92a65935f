//! An EKS cluster as it stands, with its parts in tables.

use slackwater_plan::model::*;

use super::safe;
use super::table::{list, table};

pub fn render(cluster: &EksCluster, world: &Inventory) -> String {
    let mut sections = vec![
        summary(cluster),
        node_groups(world),
        fargate_profiles(world),
        addons(world),
        access_entries(world),
    ];
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

fn summary(cluster: &EksCluster) -> String {
    let mut lines = vec![format!("EKS cluster {} is {}", cluster.id, cluster.life)];
    if let Some(server) = &cluster.server {
        lines.push(format!("  Kubernetes {} at {}", server.version, server.url));
    }
    lines.push(format!(
        "  The endpoint is {}, and the mode of access is {}",
        cluster.endpoint,
        cluster.mode.name()
    ));
    if !cluster.logging.is_empty() {
        lines.push(format!("  It logs {}", list(&cluster.logging)));
    }
    if let Some(encryption) = &cluster.encryption {
        lines.push(format!(
            "  It encrypts {} with {}",
            list(&encryption.resources),
            encryption.key
        ));
    }
    if cluster.auto_mode.is_some() {
        lines.push("  Auto Mode is on".into());
    }
    lines.iter().map(|line| safe(line) + "\n").collect()
}

fn node_groups(world: &Inventory) -> String {
    let row = |group: &NodeGroup| {
        let Size { min, max, desired } = group.settings.size;
        [
            group.name.clone(),
            format!("{desired}, from {min} to {max}"),
            list(&group.fixed.instance_types),
            list(group.software.version),
            list(&group.software.release),
            group.life.to_string(),
        ]
    };
    table(
        ["NODE GROUP", "SIZE", "TYPE", "VERSION", "IMAGE", "STATE"],
        world.node_groups.iter().map(row),
    )
}

fn fargate_profiles(world: &Inventory) -> String {
    let row = |profile: &FargateProfile| {
        [
            profile.name.clone(),
            list(&profile.selectors),
            profile.life.to_string(),
        ]
    };
    table(
        ["FARGATE PROFILE", "RUNS", "STATE"],
        world.fargate_profiles.iter().map(row),
    )
}

fn addons(world: &Inventory) -> String {
    let row = |addon: &Addon| {
        [
            addon.name.clone(),
            addon.settings.version.clone(),
            addon.life.to_string(),
        ]
    };
    table(["ADD-ON", "VERSION", "STATE"], world.addons.iter().map(row))
}

fn access_entries(world: &Inventory) -> String {
    let row = |entry: &AccessEntry| {
        let policies = world.attributes_of(&entry.handle());
        let policy = |(arn, scope): (&String, &String)| {
            format!("{} in {scope}", arn.rsplit('/').next().unwrap_or(arn))
        };
        [
            entry.name.clone(),
            entry.settings.kind.clone(),
            list(&entry.settings.groups),
            policies.map_or_else(|| "(not read)".into(), |all| list(all.iter().map(policy))),
        ]
    };
    table(
        ["ACCESS ENTRY", "TYPE", "GROUPS", "POLICIES"],
        world.access_entries.iter().map(row),
    )
}
