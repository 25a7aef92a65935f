//! Keeps an instance to its spec. Interfaces and volumes that others attached are left alone.

use std::collections::BTreeSet;

use super::MachineIntent;
use crate::cluster::addresses;
use crate::draft::{Draft, missing};
use crate::model::*;
use crate::value::{Id, RawId};
use crate::write::Write;
use crate::{Area, Problem, names};

pub(super) fn reads(intent: &MachineIntent, instance: &Instance, seen: &Inventory) -> Vec<Query> {
    let by_id = |kind, id: &RawId| Query::list(kind, [Key::Id(id.clone())]);
    let mut queries: Vec<_> = tagged_parts(intent, instance).iter().map(|part| by_id(part.kind, &part.id)).collect();
    queries.extend(intent.group_searches());
    // For the domain in the machine's host name.
    queries.extend(instance.vpc.iter().map(|vpc| by_id(Kind::Vpc, &vpc.raw)));
    queries.extend(seen.vpcs.iter().flat_map(|vpc| &vpc.dhcp_options).map(|id| by_id(Kind::DhcpOptions, &id.raw)));
    queries
}

/// What was made with the instance.
fn tagged_parts(intent: &MachineIntent, instance: &Instance) -> Vec<Handle> {
    let is_ours = |device: &String| *device == instance.root_device || intent.options.volumes.iter().any(|it| it.device == *device);
    let volumes = instance.volumes.iter().filter(|(device, _)| is_ours(device));
    let interface = instance.interfaces.first().filter(|_| intent.options.interfaces.is_empty());
    let volumes = volumes.map(|(_, id)| Handle { kind: Kind::Volume, id: id.raw.clone() });
    volumes.chain(interface.map(|it| Handle { kind: Kind::Interface, id: it.id.raw.clone() })).collect()
}

pub(super) fn wanted_groups(draft: &Draft, intent: &MachineIntent, vpc: &Id<Vpc>) -> Result<BTreeSet<Id<SecurityGroup>>, Problem> {
    let extra = intent.resolve_extra_groups(&draft.world, vpc);
    let extra = extra.map_err(|search| draft.problem(format!("additionalSecurityGroups: no group in {vpc} matches {search}")))?;
    Ok(intent.groups.iter().cloned().chain(extra).collect())
}

pub(super) fn configure(draft: &mut Draft, intent: &MachineIntent, instance: &Instance) -> Result<(), Problem> {
    let tags = intent.instance_tags();
    for part in [instance.handle()].into_iter().chain(tagged_parts(intent, instance)) {
        draft.ensure_tags(&part, &tags, &intent.recorded_tags);
    }
    let differing = missing(&intent.options.attributes, &instance.attributes);
    let (dns, metadata): (Attributes, Attributes) = differing.into_iter().partition(|(key, _)| instance_attribute::is_of_dns(key));
    if instance.state != InstanceState::Pending && !metadata.is_empty() {
        draft.write(Write::SetAttributes { on: instance.handle(), attributes: metadata }, []);
    }
    if instance.state != InstanceState::Pending && !dns.is_empty() {
        draft.write_if_allowed(Write::SetAttributes { on: instance.handle(), attributes: dns }, []);
    }

    let Some(vpc) = &instance.vpc else { return Ok(()) };
    draft.area = Area::SecurityGroups;
    let wanted = wanted_groups(draft, intent, vpc)?;
    let is_ours = |(index, it): &(usize, &AttachedInterface)| *index == 0 || intent.options.interfaces.contains(&it.id);
    for (_, interface) in instance.interfaces.iter().enumerate().filter(is_ours) {
        let groups = &(&interface.groups - &intent.recorded_groups) | &wanted;
        if groups != interface.groups && !groups.is_empty() {
            draft.write(Write::SetInterfaceGroups { interface: interface.id.clone(), groups: groups.into_iter().collect() }, []);
        }
    }
    draft.area = Area::Instance;
    Ok(())
}

/// What may only follow once the instance runs.
pub(super) fn put_in_service(draft: &mut Draft, intent: &MachineIntent, instance: &Id<Instance>) {
    give_address(draft, intent, instance);
    draft.area = Area::Registration;
    let seen = &draft.snapshot.inventory;
    let classic = intent.site.balancers.iter().filter(|it| it.kind == Kind::ClassicBalancer).cloned();
    for registry in classic.chain(intent.target_groups(seen).map(Resource::handle)) {
        if !seen.targets.iter().any(|it| it.registry == registry && it.instance == *instance && !it.draining) {
            draft.write(Write::Register { registry, instance: instance.clone() }, []);
        }
    }
}

fn give_address(draft: &mut Draft, intent: &MachineIntent, instance: &Id<Instance>) {
    let Some(pool) = &intent.address_pool else { return };
    // The address is tagged with the instance's ID.
    let Some(id) = instance.known() else { return draft.plan_again() };
    let role = names::role::of_machine_address(id);
    let ours = draft.snapshot.inventory.addresses.iter().filter(|it| names::has(&it.tags, names::ROLE, &role));
    let chosen = ours.clone().min_by_key(|address| !address.in_use);
    let address = chosen.map(|address| address.id.clone()).unwrap_or_else(|| {
        let mut tags = intent.tags.clone();
        tags.insert(names::NAME.into(), format!("{}-eip-{role}", intent.site.cluster));
        tags.extend([(names::owner_key(&intent.site.cluster), names::OWNED.into()), (names::ROLE.into(), role.clone())]);
        addresses::allocate(draft, Some(pool), tags, None)
    });
    let associate = Write::AssociateAddress { address: address.clone(), instance: instance.clone() };
    let associated = chosen.is_none_or(|address| !address.in_use).then(|| draft.write(associate, []));
    for surplus in ours.filter(|other| other.id != address && !other.in_use) {
        draft.delete(surplus, associated);
    }
}
