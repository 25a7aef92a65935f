//! The API's own name: a Route 53 alias of the primary load balancer.

mod note;
mod zones;

use std::collections::BTreeSet;

pub(super) use note::names as noted_names;

use super::{ClusterIntent, Layout, handover, reads};
use crate::draft::Draft;
use crate::model::*;
use crate::ownership::Owned;
use crate::value::{RawId, StepId};
use crate::write::{DnsWrite, Milestone, NewAliases, RecordPlace};
use crate::{Area, Problem, names};

const ANNOTATION: &str = "slackwater/api-dns-name";
const KINDS: [Kind; 3] = [Kind::HostedZone, Kind::ZoneAssociation, Kind::DnsRecord];

/// Every name that the cluster may have a record for.
fn known_names<'a>(intent: &'a ClusterIntent, seen: &'a Inventory) -> BTreeSet<&'a str> {
    let mut names = note::names(intent, seen);
    names.extend(intent.dns_name.as_deref());
    names
}

pub(super) fn reads(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let names = known_names(intent, seen).into_iter();
    names
        .flat_map(|name| zones::reads(intent, seen, name))
        .collect()
}

fn is_blind(snapshot: &Snapshot) -> bool {
    KINDS.into_iter().any(|kind| snapshot.is_blind_to(kind))
}

fn warn_if_blind(draft: &mut Draft) {
    for kind in KINDS {
        draft.warn_if_blind(kind, "the cluster's DNS records stay as they are");
    }
}

fn our_records<'a>(draft: &Draft<'a>) -> Vec<Owned<'a, DnsRecord>> {
    let records = draft.snapshot.inventory.dns_records.iter();
    records
        .filter_map(|record| draft.owner.owned(record))
        .collect()
}

/// The name of ours that clients have for the API, or will get. An endpoint never changes, so that outlasts the annotation.
pub(super) fn endpoint_name(draft: &Draft, intent: &ClusterIntent) -> Option<String> {
    let seen = &draft.snapshot.inventory;
    if let Some(endpoint) = &intent.given_endpoint {
        let is_ours = known_names(intent, seen).contains(endpoint.host.as_str());
        return is_ours.then(|| endpoint.host.clone());
    }
    let built: Vec<_> = seen
        .balancers
        .iter()
        .filter(|balancer| {
            reads::may_be_ours(intent, *balancer) && draft.owner.owned(*balancer).is_some()
        })
        .collect();
    match built
        .iter()
        .find_map(|balancer| balancer.tags.get(names::ENDPOINT))
    {
        Some(name) if our_records(draft).iter().any(|record| record.name == *name) => {
            Some(name.clone())
        }
        // It was built without one, so clients have the name of a load balancer.
        None if !built.is_empty() => None,
        Some(_) | None => intent.dns_name.clone(),
    }
}

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
) -> Result<(), Problem> {
    draft.area = Area::LoadBalancers;
    if intent.dns_name.is_none() && is_blind(draft.snapshot) {
        warn_if_blind(draft);
        return Ok(());
    }
    let primary = layout.primary_in(&draft.world).cloned();
    let wanted = wanted_names(intent, layout, &draft.snapshot.inventory);
    if let Some(primary) = &primary {
        for name in &wanted {
            if intent.dns_name.as_deref() != Some(name) {
                draft.warn(format!("{name} stays an alias of the API whatever {ANNOTATION} says, since it is the cluster's endpoint"));
            }
            ensure(draft, intent, layout, primary, name)?;
        }
    }

    // A name that has moved to another zone stays in the old one too, which resolvers may go on asking for days.
    let set = draft.steps_where(|write| write.target().kind() == Kind::DnsRecord);
    for record in our_records(draft) {
        if !wanted.contains(record.name.as_str()) {
            delete(draft, record, &set);
        }
    }
    note::clear_unused(draft, &wanted);
    Ok(())
}

/// The annotation's, and any of ours that is an endpoint.
fn wanted_names<'a>(
    intent: &'a ClusterIntent,
    layout: &'a Layout,
    seen: &'a Inventory,
) -> BTreeSet<&'a str> {
    let mut names = known_names(intent, seen);
    names.retain(|name| intent.endpoints().any(|endpoint| endpoint.host == *name));
    names.extend(
        intent
            .dns_name
            .iter()
            .chain(&layout.endpoint_name)
            .map(String::as_str),
    );
    names
}

fn ensure(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    primary: &LoadBalancer,
    name: &str,
) -> Result<(), Problem> {
    let seen = &draft.snapshot.inventory;
    let zone = zones::choose(draft, layout, name, primary.internal)?;
    let at = RecordPlace {
        zone: zone.id.clone(),
        name: name.into(),
    };
    let existing = match seen.dns_records.get(&at.id()) {
        Some(record) => Some(prove(draft, intent, layout, zone, record)?),
        None => None,
    };
    let mut after = Vec::from_iter(note::set(draft, intent, layout, name));
    if zone.private {
        zones::associate(draft, layout, zone, &after)?;
    } else {
        zones::check_public(draft, layout, zone, name)?;
    }
    if existing.is_some_and(|record| is_alias_of(&record, primary)) {
        return Ok(());
    }

    let in_use = match existing {
        Some(record) => seen
            .balancers
            .iter()
            .find(|balancer| record.points_at(balancer)),
        None => layout.outgoing_in(seen),
    };
    match in_use {
        Some(old) if old.id != primary.id => match handover::await_health(draft, old, primary) {
            Ok(healthy) => after.extend(healthy),
            Err(reason) => {
                draft.obstruct(format!(
                    "{name} does not point at {} yet: {reason}",
                    primary.name
                ));
                return Ok(());
            }
        },
        Some(_) => {}
        None if existing.is_some() && primary.id.known().is_none() => {
            draft.warn(format!(
                "the load balancer that {name} points at has vanished, and is replaced"
            ));
        }
        None => {}
    }

    let new = aliases_of(draft, primary);
    after.extend(draft.gate_of(&primary.handle()));
    if let Some(record) = existing {
        let old = record.aliases.clone();
        draft.write(record, DnsWrite::MoveRecord { at, old, new }, after);
        return Ok(());
    }
    if layout.endpoint_name.as_deref() != Some(name)
        && intent.endpoints().all(|endpoint| endpoint.host != name)
    {
        draft.warn(format!("the cluster keeps its endpoint, so clients can use {name} only once the API servers' certificates have it"));
    }
    let claim = NameClaim::new(&intent.name, &layout.vpc);
    draft.create(DnsWrite::CreateRecord { at, claim, new }, after);
    Ok(())
}

/// Fails with what is under the name, unless all of that is ours.
fn prove<'a>(
    draft: &Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    zone: &HostedZone,
    record: &'a DnsRecord,
) -> Result<Owned<'a, DnsRecord>, Problem> {
    let name = &record.name;
    let taken = format!("{ANNOTATION}: {name} in {zone}");
    if !record.others.is_empty() {
        let types: Vec<_> = record.others.iter().map(String::as_str).collect();
        return Err(draft.problem(format!("{taken} has a record of type {} that is not this cluster's: delete it, or choose another name", types.join(" and "))));
    }
    if let Some(owned) = draft.owner.owned(record) {
        return Ok(owned);
    }
    Err(match &record.claim {
        // The read of VPCs may not show the cluster's own yet.
        Some(claim) => Problem {
            may_be_lag: claim.cluster == intent.name && layout.vpc.known().is_none(),
            ..draft.problem(format!("{taken} is another cluster's, as the TXT record {}{name} says: choose another name", NameClaim::PREFIX))
        },
        None if layout.vpc.known().is_none() => draft.problem(format!("{taken} is an alias that is not this cluster's: delete it, or choose another name")),
        None => draft.problem(format!(
            "{taken} is an alias that is not this cluster's: choose another name, or hand it over with the TXT record {}{name} = {}",
            NameClaim::PREFIX,
            NameClaim::new(&intent.name, &layout.vpc)
        )),
    })
}

fn is_alias_of(record: &DnsRecord, balancer: &LoadBalancer) -> bool {
    let leads_to_it = |kind| {
        record
            .aliases
            .get(&kind)
            .map(|alias| alias.target.is(balancer))
    };
    leads_to_it(AddressType::A) == Some(true)
        && leads_to_it(AddressType::Aaaa) == balancer.dualstack.then_some(true)
}

fn aliases_of(draft: &mut Draft, balancer: &LoadBalancer) -> NewAliases {
    let target = AliasTarget::of(balancer).unwrap_or_else(|| {
        AliasTarget(RawId::Pending(
            draft.wait(Milestone::Named(balancer.handle()), []),
        ))
    });
    NewAliases {
        target,
        ipv6: balancer.dualstack,
        balancer: balancer.mention(),
    }
}

fn delete(draft: &mut Draft, record: Owned<DnsRecord>, after: &[StepId]) -> Option<StepId> {
    let deletion = DnsWrite::DeleteRecord {
        at: RecordPlace::of(&record),
        claim: record.claim.clone()?,
        old: record.aliases.clone(),
    };
    Some(draft.write(record, deletion, after.to_vec()))
}

/// For a teardown. Returns the steps that must come before the load balancers go, and the notes that tell of the names.
pub(super) fn remove(draft: &mut Draft, after: &[StepId]) -> Vec<StepId> {
    draft.area = Area::LoadBalancers;
    warn_if_blind(draft);
    let mut steps = zones::disassociate(draft, after);
    for record in our_records(draft) {
        steps.extend(delete(draft, record, after));
    }
    steps
}
