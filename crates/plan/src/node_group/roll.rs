//! Has EKS replace the nodes of a group, once for all the edits that need it.

use super::NodeGroupIntent;
use crate::draft::Draft;
use crate::model::*;
use crate::ownership::Owned;
use crate::pool::Note;
use crate::value::{Id, Minor, StepId};
use crate::write::{Milestone, PartUpdate};
use crate::{Area, Change, Line};

/// Why the nodes are to be replaced, and with what.
struct Roll {
    software: NodeSoftware,
    causes: Vec<String>,
}

pub(super) fn plan(
    draft: &mut Draft,
    intent: &NodeGroupIntent,
    group: Owned<NodeGroup>,
    template: Option<&LaunchTemplate>,
) {
    draft.area = Area::Refresh;
    let roll = match (template, &group.software.template) {
        (Some(template), Some(in_use)) => for_template(draft, intent, template, in_use),
        (None, None) => for_version(draft, intent, &group),
        (Some(_), None) | (None, Some(_)) => None,
    };
    let Some(Roll { software, causes }) = roll else {
        return;
    };
    if let Some(reason) = ahead_of_cluster(draft, intent) {
        return draft.obstruct(reason);
    }
    let after = await_cluster(draft, intent);
    let update = PartUpdate::Nodes(software).of(&group.cluster, &group.name);
    let (sent, _) = draft.update_and_wait(group, update, after);
    let size = draft
        .world
        .node_groups
        .get(&group.id)
        .map_or(0, |group| group.settings.size.desired);
    let noun = if size == 1 { "node" } else { "nodes" };
    let text = format!("replaces {size} {noun}, because of {}", causes.join(", "));
    draft.amend(sent, |step| {
        step.lines.insert(0, Line::new(Change::Update, text))
    });
}

/// The complaint, if the nodes are to get a version that the control plane neither has nor is to get.
pub(super) fn ahead_of_cluster(draft: &Draft, intent: &NodeGroupIntent) -> Option<String> {
    let version = intent.version?;
    let cluster_version = intent.cluster_version.max(running(draft, intent))?;
    (cluster_version < version).then(|| {
        format!(
            "the MachinePool asks for {version}, and nodes cannot be ahead of the control plane. Raise its version first"
        )
    })
}

/// The version that the control plane has now.
fn running(draft: &Draft, intent: &NodeGroupIntent) -> Option<Minor> {
    let cluster = draft
        .snapshot
        .inventory
        .eks_clusters
        .get(&intent.cluster_id())?;
    Some(cluster.server.as_ref()?.version)
}

/// Adds a wait if the control plane is on its way to the version that the nodes are to get.
pub(super) fn await_cluster(draft: &mut Draft, intent: &NodeGroupIntent) -> Option<StepId> {
    let version = intent.version?;
    let is_on_its_way =
        running(draft, intent) < Some(version) && intent.cluster_version >= Some(version);
    if !is_on_its_way {
        return None;
    }
    Some(draft.wait(Milestone::Runs(intent.cluster_id(), version), []))
}

/// A newer release of EKS's image is no cause.
fn for_version(draft: &mut Draft, intent: &NodeGroupIntent, group: &NodeGroup) -> Option<Roll> {
    let current = &group.software;
    // Until a read has shown a new group, what it runs is not known.
    let running = current.version?;
    let software = NodeSoftware {
        version: intent.version.filter(|version| *version > running),
        release: intent
            .release
            .clone()
            .filter(|release| Some(release) != current.release.as_ref()),
        template: None,
    };
    let mut causes = Vec::new();
    causes.extend(
        software
            .version
            .map(|_| "the MachinePool's version".to_owned()),
    );
    causes.extend(software.release.as_ref().map(|_| "amiVersion".to_owned()));
    if software.version.is_some() && intent.release.is_some() && software.release.is_none() {
        draft.obstruct(format!(
            "amiVersion holds {} at {running}. Raise it with the MachinePool's version, or remove it",
            group.mention()
        ));
        return None;
    }
    if causes.is_empty() {
        if intent.version.is_none() && intent.cluster_version > Some(running) {
            draft.keep(format!(
                "{} at {running}, as its MachinePool names no version",
                group.mention()
            ));
        }
        return None;
    }
    // Without one, EKS would take the cluster's.
    let version = software.version.or(Some(running));
    Some(Roll {
        software: NodeSoftware {
            version,
            ..software
        },
        causes,
    })
}

fn for_template(
    draft: &mut Draft,
    intent: &NodeGroupIntent,
    template: &LaunchTemplate,
    (id, in_use): &(Id<LaunchTemplate>, i64),
) -> Option<Roll> {
    let latest = &template.latest;
    if *id != template.id {
        draft.obstruct(format!(
            "node group {} launches from template {id}, and EKS cannot give it another. Make a second pool, then delete this one",
            intent.name
        ));
        return None;
    }
    if latest.number <= *in_use {
        return None;
    }
    let causes = match Note::of(latest) {
        Some(note) => note
            .roll
            .filter(|roll| roll.version > *in_use)
            .map(|roll| roll.causes),
        // CAPA has made the version, and has not got as far as the roll.
        None if intent.record.pool.lookups.is_none() => Some(vec!["awsLaunchTemplate".into()]),
        None => None,
    };
    let Some(causes) = causes else {
        draft.keep(format!(
            "node group {} at version {in_use} of its template, as no edit calls for version {}",
            intent.name, latest.number
        ));
        return None;
    };
    let software = NodeSoftware {
        template: Some((template.id.clone(), latest.number)),
        ..NodeSoftware::default()
    };
    Some(Roll { software, causes })
}
