//! Decides whether a launch template needs another version, and whether that calls for a roll.

use std::collections::{BTreeMap, BTreeSet};

use super::edits::{Wanted, data_digest, settings_digest, were_groups_edited};
use super::note::{Note, Roll};
use super::{Launcher, PoolIntent, Scope, edits, image};
use crate::machine::{Bootable, MOST_USER_DATA, root_device};
use crate::model::*;
use crate::value::Id;
use crate::write::NewVersion;
use crate::{Notice, names};

#[derive(Default)]
pub(super) struct Decision {
    pub version: Option<NewVersion>,
    /// The fields whose edit calls for a roll, whether or not the pool allows one.
    pub causes: Vec<String>,
    pub notices: Vec<Notice>,
}

/// `latest` is absent for a template that does not exist yet.
pub(super) fn decide(
    intent: &PoolIntent,
    latest: Option<&TemplateVersion>,
    seen: &Inventory,
) -> Result<Decision, String> {
    let delivered = latest.filter(|latest| intent.is_delivered_by(latest));
    let Some(user_data) = delivered
        .map(|latest| latest.data.user_data.clone())
        .or_else(|| intent.user_data())
    else {
        return Ok(Decision::default());
    };
    check_size(&user_data)?;
    if intent.scope == Scope::Routine {
        let outdated = latest.filter(|latest| !intent.is_delivered_by(latest));
        let version = outdated.map(|latest| with_new_data(intent, latest, user_data));
        return Ok(Decision {
            version,
            ..Decision::default()
        });
    }

    let mut decision = Decision::default();
    let wanted = wanted(intent, latest, user_data, seen, &mut decision.notices)?;
    let earlier = latest.and_then(Note::of).unwrap_or_default();
    let mut note = Note {
        settings: settings_digest(&wanted.data),
        data: data_digest(intent).unwrap_or(earlier.data.clone()),
        ..earlier.clone()
    };
    if let Some(latest) = latest {
        let changed = if earlier.settings == note.settings {
            BTreeSet::new()
        } else {
            differing(&latest.data.settings(), &wanted.data.settings())
        };
        let has_its_tags = match intent.launcher {
            Launcher::OwnGroup => {
                latest.data.lasting_instance_tags() == wanted.data.lasting_instance_tags()
            }
            // Its Auto Scaling group hands tags to new nodes.
            Launcher::NodeGroup => latest.data.secret() == wanted.data.secret(),
        };
        if changed.is_empty() && has_its_tags && delivered.is_some() {
            return Ok(decision);
        }
        decision.causes = edits::causes(intent, latest, &wanted, &changed);
        if !decision.causes.is_empty() {
            note.baseline = edits::baseline(intent, latest, seen);
        }
        if !decision.causes.is_empty() && intent.refresh.is_some() {
            let outcome = edits::outcome(intent, &note, &wanted.data);
            let restored = note
                .baseline
                .as_ref()
                .filter(|baseline| baseline.digest == outcome);
            note.roll = Some(Roll {
                version: latest.number + 1,
                since: None,
                causes: decision.causes.clone(),
                spares: restored.map(|baseline| baseline.until),
            });
        }
    }
    decision.version = Some(NewVersion {
        description: note.to_string(),
        data: wanted.data,
    });
    Ok(decision)
}

fn check_size(user_data: &UserData) -> Result<(), String> {
    match user_data {
        UserData::Bytes(data) if data.expose().len() > MOST_USER_DATA => Err(format!(
            "the user data has {} bytes, and a launch template takes {MOST_USER_DATA}",
            data.expose().len()
        )),
        UserData::Bytes(_) | UserData::AroundSignedUrl { .. } => Ok(()),
    }
}

/// A copy of `latest` that leaves every edit still to be noticed.
fn with_new_data(intent: &PoolIntent, latest: &TemplateVersion, user_data: UserData) -> NewVersion {
    let mut data = LaunchData {
        user_data,
        ..latest.data.clone()
    };
    if let Some(bootstrap) = &intent.bootstrap {
        data.instance_tags
            .insert(names::BOOTSTRAP_HASH.into(), bootstrap.hash());
    }
    let description = Note::of(latest).map(|note| note.to_string());
    NewVersion {
        description: description.unwrap_or_default(),
        data,
    }
}

fn wanted(
    intent: &PoolIntent,
    latest: Option<&TemplateVersion>,
    user_data: UserData,
    seen: &Inventory,
    notices: &mut Vec<Notice>,
) -> Result<Wanted, String> {
    let current = latest.map(|latest| &latest.data);
    let pick = image::pick(intent, latest, seen)?;
    notices.extend(pick.notice);
    let image = Bootable {
        details: seen.images.get(&Id::new(&pick.id)),
        id: pick.id,
    };
    let root_device = match current.and_then(|data| recorded_root(intent, data, &image)) {
        Some(device) => device,
        None => root_device(&intent.options, &image)?,
    };

    let mut instance_tags = intent.resource_tags();
    let mut set_or_keep = |key: &str, value: Option<String>| {
        let value = value.or_else(|| current?.instance_tags.get(key).cloned());
        instance_tags.extend(value.map(|value| (key.to_owned(), value)));
    };
    set_or_keep(
        names::BOOTSTRAP_SECRET,
        intent
            .secret
            .as_ref()
            .map(|name| format!("{}/{name}", intent.namespace)),
    );
    set_or_keep(
        names::BOOTSTRAP_HASH,
        intent.bootstrap.as_ref().map(|bootstrap| bootstrap.hash()),
    );

    let data = LaunchData {
        groups: groups(intent, current, seen, notices),
        image: image.id,
        user_data,
        instance_tags,
        ..intent.launch_data(&root_device)
    };
    Ok(Wanted {
        data,
        is_image_asked_for: pick.is_asked_for,
        root_device,
    })
}

/// The root device of an image that can no longer be read, as the template has it.
fn recorded_root(intent: &PoolIntent, current: &LaunchData, image: &Bootable) -> Option<String> {
    if image.details.is_some() || image.id != current.image {
        return None;
    }
    let mut devices = current.volumes.iter().map(|volume| &volume.device);
    let root = devices.find(|device| {
        intent
            .options
            .volumes
            .iter()
            .all(|other| other.device != **device)
    });
    root.cloned()
}

fn groups(
    intent: &PoolIntent,
    current: Option<&LaunchData>,
    seen: &Inventory,
    notices: &mut Vec<Notice>,
) -> Vec<Id<SecurityGroup>> {
    let mut groups = intent.groups.clone();
    let mut is_complete = true;
    for choice in &intent.extra_groups {
        match choice.resolve(seen, intent.site.vpc.as_ref()) {
            Ok(found) => groups.extend(found),
            Err(search) => {
                is_complete = false;
                notices.push(Notice::Warning(format!(
                    "additionalSecurityGroups of pool {}: no group matches {search}",
                    intent.name
                )));
            }
        }
    }
    match current {
        // The read may lag, so what was found before stays.
        Some(current) if !is_complete && !were_groups_edited(intent) => current.groups.clone(),
        Some(_) | None => groups,
    }
}

fn differing(old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) -> BTreeSet<String> {
    let keys = old.keys().chain(new.keys());
    keys.filter(|key| old.get(*key) != new.get(*key))
        .cloned()
        .collect()
}
