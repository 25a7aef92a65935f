//! What an instance has from its launch, and so keeps whatever its spec says later.

use super::{Choice, ImageChoice, MachineIntent};
use crate::draft::Draft;
use crate::model::{Instance, InstanceState, Resource};
use crate::write::InstanceOptions;

/// A field of a machine's spec that its instance does not match.
pub(super) struct Mismatch {
    pub field: &'static str,
    found: String,
    wanted: String,
}

impl Mismatch {
    fn between(field: &'static str, found: Option<&str>, wanted: Option<&str>) -> Option<Self> {
        let text = |value: Option<&str>| value.unwrap_or("none").to_owned();
        (found != wanted).then(|| Self {
            field,
            found: text(found),
            wanted: text(wanted),
        })
    }
}

pub(super) fn mismatches(
    options: &InstanceOptions,
    image: &ImageChoice,
    instance: &Instance,
) -> Vec<Mismatch> {
    let mut found = vec![
        Mismatch::between(
            "instanceType",
            Some(&instance.instance_type),
            Some(&options.instance_type),
        ),
        Mismatch::between(
            "sshKeyName",
            instance.key_name.as_deref(),
            options.key_name.as_deref(),
        ),
    ];
    // A profile that the spec does not name may have been attached by Systems Manager.
    if let Some(profile) = &options.profile {
        found.push(Mismatch::between(
            "iamInstanceProfile",
            instance.profile.as_deref(),
            profile.rsplit('/').next(),
        ));
    }
    if let ImageChoice::Id(id) = image {
        found.push(Mismatch::between(
            "ami.id",
            Some(&instance.image),
            id.known(),
        ));
    }
    found.into_iter().flatten().collect()
}

pub(super) fn report(draft: &mut Draft, intent: &MachineIntent, instance: &Instance) {
    // Its pool decides what it is, and when it ends.
    if intent.pooled {
        return;
    }
    let mention = instance.mention();
    let state = instance.state.name();
    match instance.state {
        InstanceState::Pending | InstanceState::Running => {}
        InstanceState::Stopping | InstanceState::Stopped => {
            draft.note_difference(format!("{mention} is {state}, and is not started again"));
        }
        InstanceState::ShuttingDown | InstanceState::Terminated => {
            return draft.note_difference(format!(
                "{mention} is {state}, and a machine is never launched twice"
            ));
        }
    }
    let mut found = mismatches(&intent.options, &intent.image, instance);
    if let (Some(Choice::Id(wanted)), Some(subnet)) = (&intent.subnet, &instance.subnet)
        && wanted.known().is_some_and(|id| id.starts_with("subnet-"))
    {
        found.extend(Mismatch::between(
            "subnet.id",
            subnet.known(),
            wanted.known(),
        ));
    }
    if let Some(zone) = &intent.zone {
        found.extend(Mismatch::between(
            "failureDomain",
            Some(&instance.zone),
            Some(zone),
        ));
    }
    for Mismatch {
        field,
        found,
        wanted,
    } in found
    {
        draft.note_difference(format!(
            "{mention} has {found} where {field} asks for {wanted}, and only a new machine would follow that"
        ));
    }
}
