//! Launches a machine that has no instance.

use super::image::Bootable;
use super::placement::{self, Location};
use super::{HostIntent, MachineIntent, upkeep};
use crate::Problem;
use crate::draft::Draft;
use crate::model::*;
use crate::value::Id;
use crate::write::{Ec2Write, InstanceOptions, Launch, Milestone};

pub(super) fn reads(intent: &MachineIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = intent.image.reads(&intent.options.instance_type, seen);
    queries.extend(intent.group_searches());
    queries.extend(placement::reads(intent, seen));
    queries.extend(upkeep::reads_to_register(intent));
    if let Some(HostIntent::Own { recorded, .. }) = &intent.host {
        let by_id = recorded.iter().map(|id| Key::Id(id.raw.clone()));
        queries.push(Query::list(Kind::Host, by_id.chain(intent.keys_by_tag())));
    }
    queries
}

pub(super) fn plan(draft: &mut Draft, intent: &MachineIntent) -> Result<(), Problem> {
    let Some(bootstrap) = &intent.bootstrap else {
        return Ok(());
    };
    let seen = &draft.snapshot.inventory;
    let image = intent
        .image
        .bootable(&intent.options.instance_type, draft.snapshot)
        .map_err(|reason| draft.problem(reason))?;
    let root_device =
        root_device(&intent.options, &image).map_err(|reason| draft.problem(reason))?;
    let location = placement::locate(intent, seen).map_err(|reason| draft.problem(reason))?;
    let groups = upkeep::wanted_groups(draft, intent, &location.vpc);
    let (user_data, stored) = bootstrap.store(draft, intent)?;
    let host = host(draft, intent, &location);
    let mut options = intent.options.clone();
    if intent.address_pool.is_some() {
        // It must never be seen from an address outside the pool.
        options.public_ip = Some(false);
    }
    let launch = Launch {
        identity: intent.machine.clone(),
        host,
        vpc: location.vpc,
        zone: location.zone,
        subnet: location.subnet,
        groups: groups.into_iter().collect(),
        primary_ipv6: location.ipv6 && intent.primary_ipv6,
        image: image.id,
        root_device,
        user_data,
        tags: intent.instance_tags(),
        options,
    };
    let instance: Id<Instance> = draft
        .create(Ec2Write::Launch(Box::new(launch)), stored)
        .id();
    draft.wait(Milestone::Ready(instance.handle()), []);
    upkeep::put_in_service(draft, intent, &instance);
    Ok(())
}

/// The name of the image's root device, provided that the image fits on the root volume.
pub(crate) fn root_device(options: &InstanceOptions, image: &Bootable) -> Result<String, String> {
    let Some(volume) = &options.root_volume else {
        return Ok(image.root_device().unwrap_or_default());
    };
    let id = &image.id;
    if let Some(least) = image.details.and_then(|image| image.root_size)
        && volume.size < least
    {
        let size = volume.size;
        return Err(format!(
            "rootVolume.size is {size} GiB, but image {id} needs {least}"
        ));
    }
    match image.root_device() {
        Some(device) => Ok(device),
        None if volume.device.is_empty() => Err(format!(
            "only EC2 can look up {id}, so rootVolume needs the deviceName of the image's root"
        )),
        None => Ok(volume.device.clone()),
    }
}

/// The dedicated host to launch on, which is allocated if need be.
fn host(draft: &mut Draft, intent: &MachineIntent, location: &Location) -> Option<Id<Host>> {
    let mut tags = match intent.host.as_ref()? {
        HostIntent::Given(id) => return Some(id.clone()),
        HostIntent::Own { tags, .. } => tags.clone(),
    };
    let is_ours = |host: &&Host| draft.owner.owned(*host).is_some();
    if let Some(host) = draft.world.hosts.iter().find(is_ours) {
        return Some(host.id.clone());
    }
    tags.extend(intent.instance_tags());
    let allocate = Ec2Write::AllocateHost {
        identity: format!("{} {}", location.vpc, intent.machine),
        zone: location.zone.clone(),
        instance_type: intent.options.instance_type.clone(),
        tags,
    };
    Some(draft.create(allocate, []).id())
}
