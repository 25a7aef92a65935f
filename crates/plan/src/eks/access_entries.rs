//! A cluster's access entries. One that lacks our tag, such as the creator's or one of EKS's own, is never changed.

use std::collections::{BTreeMap, BTreeSet};

use super::{EksIntent, EntryIntent, parts};
use crate::cluster::ClusterIntent;
use crate::draft::Draft;
use crate::model::*;
use crate::ownership::Owned;
use crate::value::StepId;
use crate::write::{NewPart, PartUpdate};
use crate::{Area, names};

pub(super) fn reads(eks: &EksIntent, cluster: &EksCluster, seen: &Inventory) -> Vec<Query> {
    if cluster.mode == AuthMode::ConfigMap {
        return Vec::new();
    }
    let mut queries = vec![parts(Kind::AccessEntry, eks)];
    for entry in seen.access_entries.iter() {
        let is_listed = eks
            .entries
            .iter()
            .any(|wanted| wanted.principal == entry.name);
        if is_listed && entry.life.state != EksState::Requested {
            queries.push(Query::Attributes(entry.handle()));
        }
    }
    queries
}

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    eks: &EksIntent,
    cluster: Owned<EksCluster>,
) {
    draft.area = Area::ClusterAccess;
    let seen = &draft.snapshot.inventory;
    let mode = eks.mode.unwrap_or_default().max(cluster.mode);
    if mode == AuthMode::ConfigMap {
        return;
    }
    if draft
        .snapshot
        .denied
        .contains(parts(Kind::AccessEntry, eks).action())
    {
        return warn_of_denial(draft, eks, mode);
    }

    for wanted in &eks.entries {
        ensure(draft, intent, eks, wanted);
    }
    let nodes = eks.node_roles(seen);
    if mode == AuthMode::Api {
        for failure in &nodes.failures {
            draft.obstruct(failure.clone());
        }
        for role in &nodes.arns {
            let_nodes_in(draft, intent, eks, role);
        }
    }

    let grants = draft.steps_in(Area::ClusterAccess);
    for entry in seen.access_entries.under(&cluster.id) {
        let Some(entry) = draft.owner.owned(entry) else {
            continue;
        };
        if eks
            .entries
            .iter()
            .any(|wanted| wanted.principal == entry.name)
        {
            continue;
        }
        let is_for_nodes = entry.settings.kind == EntrySettings::LINUX_NODES;
        if is_for_nodes
            && (nodes.arns.contains(&entry.name) || eks.is_node_groups_role(&entry.name))
        {
            continue;
        }
        if is_for_nodes && !nodes.is_complete {
            draft.keep(format!(
                "{}, while nodes run that may need it",
                entry.mention()
            ));
            continue;
        }
        draft.delete(entry, grants.clone());
    }
}

fn warn_of_denial(draft: &mut Draft, eks: &EksIntent, mode: AuthMode) {
    let action = parts(Kind::AccessEntry, eks).action();
    if mode == AuthMode::Api && !eks.node_profiles.is_empty() {
        draft.obstruct(format!(
            "{action} is denied, so the cluster's own machines get no access entry"
        ));
    } else {
        draft.warn(format!(
            "{action} is denied, so an access entry that the spec has dropped would stay"
        ));
    }
}

fn let_nodes_in(draft: &mut Draft, intent: &ClusterIntent, eks: &EksIntent, role: &str) {
    if draft
        .world
        .access_entries
        .get(&EksCluster::part_id(&eks.id(), role))
        .is_some()
    {
        return;
    }
    let wanted = EntryIntent {
        principal: role.into(),
        settings: EntrySettings {
            kind: EntrySettings::LINUX_NODES.into(),
            username: None,
            groups: BTreeSet::new(),
        },
        policies: BTreeMap::new(),
    };
    create(draft, intent, eks, &wanted, None);
}

fn ensure(draft: &mut Draft, intent: &ClusterIntent, eks: &EksIntent, wanted: &EntryIntent) {
    let id = EksCluster::part_id(&eks.id(), &wanted.principal);
    let Some(found) = draft.snapshot.inventory.access_entries.get(&id) else {
        return create(draft, intent, eks, wanted, None);
    };
    let Some(entry) = draft.owner.owned(found) else {
        return report_clash(draft, intent, wanted, found);
    };
    if entry.settings.kind != wanted.settings.kind || drops_username(found, wanted) {
        let deleted = draft.delete(entry, []);
        return create(draft, intent, eks, wanted, Some(deleted));
    }
    let mut grants = grant_policies(draft, eks, wanted, None);
    if !has_settings(found, wanted) {
        let update = PartUpdate::AccessEntry(wanted.settings.clone());
        grants.push(draft.write(
            entry,
            update.of(&eks.id(), &wanted.principal),
            grants.clone(),
        ));
    }
    let current = draft
        .world
        .attributes_of(&entry.handle())
        .cloned()
        .unwrap_or_default();
    // EKS gives the other types their policies.
    if wanted.settings.kind != EntrySettings::STANDARD && wanted.policies.is_empty() {
        return;
    }
    for policy in current
        .into_keys()
        .filter(|policy| !wanted.policies.contains_key(policy))
    {
        let revoke = PartUpdate::RevokePolicy { policy };
        draft.write(
            entry,
            revoke.of(&eks.id(), &wanted.principal),
            grants.clone(),
        );
    }
}

/// No update gives an entry EKS's own username back, which for a person is an ARN.
fn drops_username(entry: &AccessEntry, wanted: &EntryIntent) -> bool {
    let current = entry.settings.username.as_ref();
    wanted.settings.kind == EntrySettings::STANDARD
        && wanted.settings.username.is_none()
        && current.is_some_and(|name| !name.starts_with("arn:"))
}

/// What the spec leaves out, EKS fills in.
fn has_settings(entry: &AccessEntry, wanted: &EntryIntent) -> bool {
    let (current, wanted) = (&entry.settings, &wanted.settings);
    let has_username = wanted.username.is_none() || wanted.username == current.username;
    let has_groups = wanted.kind != EntrySettings::STANDARD || wanted.groups == current.groups;
    wanted.kind == current.kind && has_username && has_groups
}

/// Another's entry that already gives what the spec asks for is no obstacle.
fn report_clash(
    draft: &mut Draft,
    intent: &ClusterIntent,
    wanted: &EntryIntent,
    theirs: &AccessEntry,
) {
    let policies = draft.world.attributes_of(&theirs.handle());
    let has_policy = |(policy, scope): (&String, &PolicyScope)| {
        policies.and_then(|policies| policies.get(policy)) == Some(&scope.to_string())
    };
    if has_settings(theirs, wanted) && wanted.policies.iter().all(has_policy) {
        return draft.keep(format!("{}, which someone else made", theirs.mention()));
    }
    draft.obstruct(format!(
        "{} was made by someone else, differs from the spec, and is left as it is. To hand it over, tag it {}=owned",
        theirs.mention(),
        names::cloud_key(&intent.name)
    ));
}

fn create(
    draft: &mut Draft,
    intent: &ClusterIntent,
    eks: &EksIntent,
    wanted: &EntryIntent,
    after: Option<StepId>,
) {
    let entry = NewPart::AccessEntry(wanted.settings.clone());
    let created = draft.create(
        entry.named(&eks.id(), &wanted.principal, intent.part_tags()),
        after,
    );
    grant_policies(draft, eks, wanted, Some(created));
}

fn grant_policies(
    draft: &mut Draft,
    eks: &EksIntent,
    wanted: &EntryIntent,
    after: Option<StepId>,
) -> Vec<StepId> {
    let handle = EksCluster::part_id::<AccessEntry>(&eks.id(), &wanted.principal).handle();
    let Some((entry, current)) = draft
        .owner
        .owned(&handle)
        .zip(draft.world.attributes_of(&handle).cloned())
    else {
        draft.plan_again();
        return Vec::new();
    };
    let mut steps = Vec::new();
    for (policy, scope) in &wanted.policies {
        if current.get(policy) != Some(&scope.to_string()) {
            let grant = PartUpdate::GrantPolicy {
                policy: policy.clone(),
                scope: scope.clone(),
            };
            steps.push(draft.write(entry, grant.of(&eks.id(), &wanted.principal), after));
        }
    }
    steps
}
