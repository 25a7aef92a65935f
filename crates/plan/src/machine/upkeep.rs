//! Keeps an instance to its spec. Interfaces and volumes that others attached are left alone.

use std::collections::BTreeSet;

use super::{HostIntent, MachineIntent};
use crate::cluster::addresses;
use crate::draft::{Draft, missing};
use crate::model::*;
use crate::ownership::Owned;
use crate::value::{Id, RawId, Tags};
use crate::write::{Ec2Write, InstanceOptions, Write};
use crate::{Area, names};

pub(super) fn reads(intent: &MachineIntent, instance: &Instance, seen: &Inventory) -> Vec<Query> {
    let by_id = |kind, id: &RawId| Query::list(kind, [Key::Id(id.clone())]);
    let parts = instance.parts(&intent.options);
    let mut queries: Vec<_> = parts.iter().map(Query::one).collect();
    if let Some((host, _)) = own_host(intent, instance) {
        queries.push(Query::one(&host));
    }
    queries.extend(intent.group_searches());
    if seen
        .targets
        .iter()
        .all(|target| target.instance != instance.id)
    {
        queries.extend(reads_to_register(intent));
    }
    // For the domain in the machine's host name.
    if let Some(vpc) = &instance.vpc {
        queries.push(by_id(Kind::Vpc, &vpc.raw));
    }
    for options in seen.vpcs.iter().flat_map(|vpc| &vpc.dhcp_options) {
        queries.push(by_id(Kind::DhcpOptions, &options.raw));
    }
    queries
}

/// Whose a classic load balancer is does not show in the list of its instances.
pub(super) fn reads_to_register(intent: &MachineIntent) -> impl Iterator<Item = Query> {
    let balancers = intent.site.balancers.iter();
    let classic = balancers.filter(|balancer| balancer.kind == Kind::ClassicBalancer);
    classic.map(Query::one)
}

impl Instance {
    /// What was made with it, when it was launched with `options`.
    pub(crate) fn parts(&self, options: &InstanceOptions) -> Vec<Handle> {
        let mut parts = Vec::new();
        for (device, id) in &self.volumes {
            let is_listed = options
                .volumes
                .iter()
                .any(|listed| listed.device == *device);
            if is_listed || *device == self.root_device {
                parts.push(id.handle());
            }
        }
        if options.interfaces.is_empty()
            && let Some(primary) = self.interfaces.first()
        {
            parts.push(primary.id.handle());
        }
        parts
    }
}

/// The host that was allocated for the instance, and the tags that it should have.
fn own_host(intent: &MachineIntent, instance: &Instance) -> Option<(Handle, Tags)> {
    let Some(HostIntent::Own { tags, .. }) = &intent.host else {
        return None;
    };
    let host = instance.host.as_ref()?;
    let mut tags = tags.clone();
    tags.extend(intent.instance_tags());
    Some((host.handle(), tags))
}

pub(super) fn wanted_groups(
    draft: &mut Draft,
    intent: &MachineIntent,
    vpc: &Id<Vpc>,
) -> BTreeSet<Id<SecurityGroup>> {
    let (extra, unmatched) = intent.resolve_extra_groups(&draft.world, vpc);
    for search in unmatched {
        draft.warn(format!(
            "additionalSecurityGroups: no group in {vpc} matches {search}"
        ));
    }
    intent.groups.iter().cloned().chain(extra).collect()
}

pub(super) fn configure(draft: &mut Draft, intent: &MachineIntent, instance: Owned<Instance>) {
    if intent.pooled {
        return draft.ensure_tags(instance, &intent.tags, &intent.recorded_tags);
    }
    set_tags(draft, intent, instance);
    if instance.state != InstanceState::Pending {
        set_attributes(draft, intent, instance);
    }
    if let Some(vpc) = &instance.vpc {
        draft.area = Area::SecurityGroups;
        set_groups(draft, intent, &instance, vpc);
        draft.area = Area::Instance;
    }
}

fn set_tags(draft: &mut Draft, intent: &MachineIntent, instance: Owned<Instance>) {
    let tags = intent.instance_tags();
    draft.ensure_tags(instance, &tags, &intent.recorded_tags);
    for part in instance.parts(&intent.options) {
        if let Some(part) = draft.owner.owned(&part) {
            draft.ensure_tags(part, &tags, &intent.recorded_tags);
        }
    }
    if let Some((host, tags)) = own_host(intent, &instance)
        && let Some(host) = draft.owner.owned(&host)
    {
        draft.ensure_tags(host, &tags, &intent.recorded_tags);
    }
    for kind in [Kind::Volume, Kind::Interface, Kind::Host] {
        let noun = kind.noun();
        draft.warn_if_blind(
            kind,
            &format!("changed tags do not reach the machine's {noun}"),
        );
    }
}

fn set_attributes(draft: &mut Draft, intent: &MachineIntent, instance: Owned<Instance>) {
    let differing = missing(&intent.options.attributes, &instance.attributes);
    let (dns, metadata): (Attributes, Attributes) = differing
        .into_iter()
        .partition(|(key, _)| instance_attribute::is_of_dns(key));
    if !metadata.is_empty() {
        let set_metadata = Ec2Write::SetMetadataOptions {
            instance: instance.id.clone(),
            attributes: metadata,
        };
        draft.write(instance, set_metadata, []);
    }
    if !dns.is_empty() {
        let set_dns = Ec2Write::SetDnsOptions {
            instance: instance.id.clone(),
            attributes: dns,
        };
        draft.write_if_allowed(instance, set_dns, []);
    }
}

/// Groups that others added stay: only those that the object records are taken off.
fn set_groups(draft: &mut Draft, intent: &MachineIntent, instance: &Instance, vpc: &Id<Vpc>) {
    let wanted = wanted_groups(draft, intent, vpc);
    for (index, interface) in instance.interfaces.iter().enumerate() {
        let is_ours = index == 0 || intent.options.interfaces.contains(&interface.id);
        if !is_ours {
            continue;
        }
        let added_by_others = interface.groups.difference(&intent.recorded_groups);
        let groups: BTreeSet<_> = added_by_others.chain(&wanted).cloned().collect();
        if groups != interface.groups
            && !groups.is_empty()
            && let Some(proof) = draft.owner.borrowed(&interface.id.handle())
        {
            let set_groups = Ec2Write::SetInterfaceGroups {
                interface: interface.id.clone(),
                groups: groups.into_iter().collect(),
            };
            draft.write(proof, set_groups, []);
        }
    }
}

/// What may only follow once the instance runs.
pub(super) fn put_in_service(draft: &mut Draft, intent: &MachineIntent, instance: &Id<Instance>) {
    give_address(draft, intent, instance);
    register(draft, intent, instance);
}

fn register(draft: &mut Draft, intent: &MachineIntent, instance: &Id<Instance>) {
    draft.area = Area::Registration;
    let seen = &draft.snapshot.inventory;
    for (kind, name) in &intent.site.named_balancers {
        if seen.balancers.iter().all(|balancer| balancer.name != *name) {
            let noun = kind.noun();
            draft.warn(format!(
                "there is no {noun} {name} for this control-plane machine to join"
            ));
        }
    }
    warn_of_uncovered_zone(draft, intent, instance);
    for registry in intent.registries(seen) {
        let is_in_service = |target: &Target| {
            target.registry == registry && target.instance == *instance && !target.draining
        };
        if seen.targets.iter().any(is_in_service) {
            continue;
        }
        let handle = registry.handle();
        match draft.owner.borrowed(&handle) {
            Some(proof) => {
                draft.write(proof, Write::register(registry, instance.clone()), []);
            }
            None => draft.warn(format!(
                "{} is another cluster's, so this machine does not join it",
                seen.mention(&handle)
            )),
        }
    }
}

/// AWS registers an instance in any zone, and sends traffic only to those in which the load balancer has a subnet.
fn warn_of_uncovered_zone(draft: &mut Draft, intent: &MachineIntent, instance: &Id<Instance>) {
    let Some(zone) = draft
        .world
        .instances
        .get(instance)
        .map(|found| found.zone.clone())
    else {
        return;
    };
    let seen = &draft.snapshot.inventory;
    let joined = intent.balancers(seen);
    let mut zones_by_name = intent.site.balancer_zones.clone();
    for balancer in seen.balancers.iter() {
        if joined.contains(&balancer.handle()) {
            zones_by_name.insert(balancer.name.clone(), balancer.zones.clone());
        }
    }
    for (name, zones) in zones_by_name {
        if !zones.is_empty() && !zones.contains(&zone) {
            draft.warn(format!(
                "load balancer {name} has no subnet in {zone}, so it sends this control-plane machine no traffic"
            ));
        }
    }
}

fn give_address(draft: &mut Draft, intent: &MachineIntent, instance: &Id<Instance>) {
    let Some(pool) = &intent.address_pool else {
        return;
    };
    let owner = draft.owner;
    if owner.owned(&instance.handle()).is_none() {
        return;
    }
    // The address is tagged with the instance's ID.
    let Some(id) = instance.known() else {
        return draft.plan_again();
    };
    let role = names::role::of_machine_address(id);
    let tags = address_tags(intent, &role);
    let all = draft.snapshot.inventory.addresses.iter();
    let ours = all
        .filter(|address| names::has(&address.tags, names::ROLE, &role))
        .filter_map(|address| owner.owned(address));

    let existing = ours.clone().min_by_key(|address| !address.in_use);
    let address = match existing {
        Some(address) => {
            draft.ensure_tags(address, &tags, &intent.recorded_tags);
            address.id.clone()
        }
        None => addresses::allocate(draft, Some(pool), tags, None),
    };
    let mut association = None;
    if existing.is_none_or(|address| !address.in_use)
        && let Some(proof) = owner.owned(&address.handle())
    {
        let associate = Ec2Write::AssociateAddress {
            address: address.clone(),
            instance: instance.clone(),
        };
        association = Some(draft.write(proof, associate, []));
    }
    for surplus in ours.filter(|other| other.id != address && !other.in_use) {
        draft.delete(surplus, association);
    }
}

fn address_tags(intent: &MachineIntent, role: &str) -> Tags {
    let cluster = &intent.site.cluster;
    let (namespace, _) = intent.namespace_and_machine();
    let mut tags = intent.tags.clone();
    tags.extend([
        (names::NAMESPACE.into(), namespace.into()),
        (names::NAME.into(), format!("{cluster}-eip-{role}")),
        (names::owner_key(cluster), names::OWNED.into()),
        (names::ROLE.into(), role.into()),
    ]);
    tags
}
