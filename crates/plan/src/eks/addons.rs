//! A cluster's add-ons. Those that others installed stay as they are.

use super::{AddonIntent, EksIntent};
use crate::cluster::ClusterIntent;
use crate::draft::Draft;
use crate::model::*;
use crate::ownership::Owned;
use crate::value::{StepId, Tags};
use crate::write::{EksDeletion, Milestone, NewPart, PartUpdate};
use crate::{Area, names};

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    eks: &EksIntent,
    cluster: Owned<EksCluster>,
) {
    draft.area = Area::Addons;
    let existing = &draft.snapshot.inventory.addons;
    for wanted in &eks.addons {
        let Some(addon) = existing.get(&EksCluster::part_id(&cluster.id, &wanted.name)) else {
            create(draft, intent, eks, wanted, None);
            continue;
        };
        match draft.owner.owned(addon) {
            Some(addon) => maintain(draft, intent, eks, wanted, addon),
            None => draft.obstruct(format!(
                "add-on {} was installed by someone else, and is left as it is. To hand it over, tag it {}=owned",
                wanted.name,
                names::cloud_key(&intent.name)
            )),
        }
    }
    for addon in existing.under(&cluster.id) {
        if eks.addons.iter().any(|wanted| wanted.name == addon.name) {
            continue;
        }
        match draft.owner.owned(addon) {
            Some(addon) => {
                let preserves = match addon.tags.get(names::PRESERVE) {
                    Some(value) => value == "true",
                    None => eks.record.preserved_addons.contains(&addon.name),
                };
                remove(draft, addon, preserves);
            }
            None => draft.keep(addon.mention()),
        }
    }
}

fn tags(intent: &ClusterIntent, preservation: Option<bool>) -> Tags {
    let mut tags = intent.part_tags();
    if let Some(is_preserved) = preservation {
        tags.insert(names::PRESERVE.into(), is_preserved.to_string());
    }
    tags
}

fn create(
    draft: &mut Draft,
    intent: &ClusterIntent,
    eks: &EksIntent,
    wanted: &AddonIntent,
    after: Option<StepId>,
) {
    let addon = NewPart::Addon {
        settings: wanted.settings.clone(),
        on_conflict: wanted.on_conflict.clone(),
    };
    let tags = tags(intent, wanted.is_preserved.then_some(true));
    let created = draft.create(addon.named(&eks.id(), &wanted.name, tags), after);
    let id = EksCluster::part_id::<Addon>(&eks.id(), &wanted.name);
    draft.wait(Milestone::Ready(id.handle()), [created]);
}

fn remove(draft: &mut Draft, addon: Owned<Addon>, preserves: bool) -> StepId {
    let deletion = EksDeletion::Addon {
        addon: addon.id.clone(),
        preserves,
    };
    draft.delete_and_wait(addon, deletion.of(&addon.life), [])
}

fn maintain(
    draft: &mut Draft,
    intent: &ClusterIntent,
    eks: &EksIntent,
    wanted: &AddonIntent,
    addon: Owned<Addon>,
) {
    let differs = addon.settings != wanted.settings;
    let state = addon.life.state;
    // EKS cannot update one that it failed to create. What it did create stays, for the next to take over.
    if matches!(state, EksState::Deleting | EksState::DeleteFailed)
        || state == EksState::CreateFailed && differs
    {
        let gone = remove(draft, addon, true);
        return create(draft, intent, eks, wanted, Some(gone));
    }
    // One from CAPA has no such tag, and its record is enough. Under CAPA's policy the tag can change, but not go.
    let is_recorded = eks.record.preserved_addons.contains(&addon.name);
    let needs_tag = addon.tags.contains_key(names::PRESERVE) || wanted.is_preserved && !is_recorded;
    let tags = tags(intent, needs_tag.then_some(wanted.is_preserved));
    draft.ensure_tags(addon, &tags, &intent.tag_record.common);

    let health = format!("{} is {}", addon.mention(), addon.life);
    match state {
        EksState::CreateFailed => return draft.obstruct(health),
        EksState::UpdateFailed if !differs => draft.obstruct(health),
        EksState::Degraded | EksState::UpdateFailed => draft.warn(health),
        _ if state.phase() == Phase::Pending => {
            draft.wait(Milestone::Ready(addon.handle()), []);
        }
        _ => {}
    }
    if differs {
        let update = PartUpdate::Addon {
            settings: wanted.settings.clone(),
            on_conflict: wanted.on_conflict.clone(),
        };
        // A new version may need the cluster's upgrade.
        let upgraded = draft.gate_of(&addon.cluster.handle());
        draft.update_and_wait(addon, update.of(&addon.cluster, &addon.name), upgraded);
    }
}
