//! Keeps an instance to its spec. Interfaces and volumes that others attached are left alone.

use std::collections::BTreeSet;

use super::{HostIntent, MachineIntent};
use crate::cluster::addresses;
use crate::draft::{Draft, missing};
use crate::model::*;
use crate::value::{Id, RawId, Tags};
use crate::write::{Ec2Write, InstanceOptions, Write};
use crate::{Area, names};

pub(super) fn reads(intent: &MachineIntent, instance: &Instance, seen: &Inventory) -> Vec<Query> {
    let by_id = |kind, id: &RawId| Query::list(kind, [Key::Id(id.clone())]);
    let mut queries: Vec<_> = instance
        .parts(&intent.options)
        .iter()
        .map(Query::one)
        .collect();
    queries.extend(own_host(intent, instance).map(|(host, _)| Query::one(&host)));
    queries.extend(intent.group_searches());
    // For the domain in the machine's host name.
    queries.extend(instance.vpc.iter().map(|vpc| by_id(Kind::Vpc, &vpc.raw)));
    queries.extend(
        seen.vpcs
            .iter()
            .flat_map(|vpc| &vpc.dhcp_options)
            .map(|id| by_id(Kind::DhcpOptions, &id.raw)),
    );
    queries
}

impl Instance {
    /// What was made with it, when it was launched with `options`.
    pub(crate) fn parts(&self, options: &InstanceOptions) -> Vec<Handle> {
        let is_ours = |device: &String| {
            *device == self.root_device || options.volumes.iter().any(|it| it.device == *device)
        };
        let volumes = self.volumes.iter().filter(|(device, _)| is_ours(device));
        let interface = self
            .interfaces
            .first()
            .filter(|_| options.interfaces.is_empty());
        let volumes = volumes.map(|(_, id)| Handle {
            kind: Kind::Volume,
            id: id.raw.clone(),
        });
        volumes
            .chain(interface.map(|it| Handle {
                kind: Kind::Interface,
                id: it.id.raw.clone(),
            }))
            .collect()
    }
}

/// The host that was allocated for the instance, and the tags that it should have.
fn own_host(intent: &MachineIntent, instance: &Instance) -> Option<(Handle, Tags)> {
    let (Some(HostIntent::Own { tags, .. }), Some(host)) = (&intent.host, &instance.host) else {
        return None;
    };
    Some((
        Handle {
            kind: Kind::Host,
            id: host.raw.clone(),
        },
        tags.clone()
            .into_iter()
            .chain(intent.instance_tags())
            .collect(),
    ))
}

pub(super) fn wanted_groups(
    draft: &mut Draft,
    intent: &MachineIntent,
    vpc: &Id<Vpc>,
) -> BTreeSet<Id<SecurityGroup>> {
    let (extra, fruitless) = intent.resolve_extra_groups(&draft.world, vpc);
    for search in fruitless {
        draft.warn(format!(
            "additionalSecurityGroups: no group in {vpc} matches {search}"
        ));
    }
    intent.groups.iter().cloned().chain(extra).collect()
}

pub(super) fn configure(draft: &mut Draft, intent: &MachineIntent, instance: &Instance) {
    if intent.pooled {
        return draft.ensure_tags(&instance.handle(), &intent.tags, &intent.recorded_tags);
    }
    let tags = intent.instance_tags();
    for part in [instance.handle()]
        .into_iter()
        .chain(instance.parts(&intent.options))
    {
        draft.ensure_tags(&part, &tags, &intent.recorded_tags);
    }
    if let Some((host, tags)) = own_host(intent, instance) {
        draft.ensure_tags(&host, &tags, &intent.recorded_tags);
    }
    let differing = missing(&intent.options.attributes, &instance.attributes);
    let (dns, metadata): (Attributes, Attributes) = differing
        .into_iter()
        .partition(|(key, _)| instance_attribute::is_of_dns(key));
    if instance.state != InstanceState::Pending && !metadata.is_empty() {
        draft.write(
            Ec2Write::SetMetadataOptions {
                instance: instance.id.clone(),
                attributes: metadata,
            },
            [],
        );
    }
    if instance.state != InstanceState::Pending && !dns.is_empty() {
        draft.write_if_allowed(
            Ec2Write::SetDnsOptions {
                instance: instance.id.clone(),
                attributes: dns,
            },
            [],
        );
    }

    let Some(vpc) = &instance.vpc else { return };
    draft.area = Area::SecurityGroups;
    let wanted = wanted_groups(draft, intent, vpc);
    let is_ours = |(index, it): &(usize, &AttachedInterface)| {
        *index == 0 || intent.options.interfaces.contains(&it.id)
    };
    for (_, interface) in instance.interfaces.iter().enumerate().filter(is_ours) {
        let groups = &(&interface.groups - &intent.recorded_groups) | &wanted;
        if groups != interface.groups && !groups.is_empty() {
            draft.write(
                Ec2Write::SetInterfaceGroups {
                    interface: interface.id.clone(),
                    groups: groups.into_iter().collect(),
                },
                [],
            );
        }
    }
    draft.area = Area::Instance;
}

/// What may only follow once the instance runs.
pub(super) fn put_in_service(draft: &mut Draft, intent: &MachineIntent, instance: &Id<Instance>) {
    give_address(draft, intent, instance);
    draft.area = Area::Registration;
    let seen = &draft.snapshot.inventory;
    for (kind, name) in &intent.site.named_balancers {
        if seen.balancers.iter().all(|it| it.name != *name) {
            draft.warn(format!(
                "there is no {} {name} for this control-plane machine to join",
                kind.noun()
            ));
        }
    }
    for registry in intent.registries(seen) {
        if !seen
            .targets
            .iter()
            .any(|it| it.registry == registry && it.instance == *instance && !it.draining)
        {
            draft.write(Write::register(registry, instance.clone()), []);
        }
    }
}

fn give_address(draft: &mut Draft, intent: &MachineIntent, instance: &Id<Instance>) {
    let Some(pool) = &intent.address_pool else {
        return;
    };
    // The address is tagged with the instance's ID.
    let Some(id) = instance.known() else {
        return draft.plan_again();
    };
    let role = names::role::of_machine_address(id);
    let ours = draft
        .snapshot
        .inventory
        .addresses
        .iter()
        .filter(|it| names::has(&it.tags, names::ROLE, &role));
    let chosen = ours.clone().min_by_key(|address| !address.in_use);
    let mut tags = intent.tags.clone();
    tags.insert(
        names::NAME.into(),
        format!("{}-eip-{role}", intent.site.cluster),
    );
    tags.extend([
        (names::owner_key(&intent.site.cluster), names::OWNED.into()),
        (names::ROLE.into(), role.clone()),
    ]);
    let address = match chosen {
        Some(address) => {
            draft.ensure_tags(&address.handle(), &tags, &intent.recorded_tags);
            address.id.clone()
        }
        None => addresses::allocate(draft, Some(pool), tags, None),
    };
    let associate = Ec2Write::AssociateAddress {
        address: address.clone(),
        instance: instance.clone(),
    };
    let associated = chosen
        .is_none_or(|address| !address.in_use)
        .then(|| draft.write(associate, []));
    for surplus in ours.filter(|other| other.id != address && !other.in_use) {
        draft.delete(surplus, associated);
    }
}
