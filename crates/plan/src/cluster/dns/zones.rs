//! Finds the hosted zone for a name, and lets the cluster's VPC resolve a private one.

use super::ANNOTATION;
use crate::Problem;
use crate::cluster::{ClusterIntent, Layout, handover};
use crate::draft::Draft;
use crate::model::*;
use crate::value::{Id, Ownership, StepId};
use crate::write::DnsWrite;

impl HostedZone {
    pub(super) fn could_hold(&self, name: &str) -> bool {
        name_and_parents(name).any(|parent| parent == self.name)
    }

    /// `name`, and its parents below the zone's own name. Any of them may be delegated.
    fn path_to<'a>(&self, name: &'a str) -> Vec<&'a str> {
        let parents = name_and_parents(name)
            .skip(1)
            .take_while(|parent| parent.len() > self.name.len());
        std::iter::once(name).chain(parents).collect()
    }
}

/// A load balancer's scheme cannot change, so a private name is never in a public zone. A private zone can hide a
/// public name, though.
pub(super) fn reads(intent: &ClusterIntent, seen: &Inventory, name: &str) -> Vec<Query> {
    let mut queries = vec![Query::list(
        Kind::HostedZone,
        name_and_parents(name).map(|parent| Key::Name(parent.into())),
    )];
    let is_internal = intent
        .balancers
        .first()
        .is_some_and(|primary| primary.internal);
    for zone in seen
        .hosted_zones
        .iter()
        .filter(|zone| zone.could_hold(name) && (zone.private || !is_internal))
    {
        let records = zone
            .path_to(name)
            .into_iter()
            .map(|name| Key::Id(DnsRecord::id_of(&zone.id, name).raw));
        queries.push(Query::list(Kind::DnsRecord, records));
        if zone.private {
            queries.push(Query::list(
                Kind::ZoneAssociation,
                [Key::Parent(zone.handle())],
            ));
        }
    }
    queries
}

fn is_associated(world: &Inventory, zone: &HostedZone, vpc: &Id<Vpc>) -> bool {
    world
        .zone_associations
        .iter()
        .any(|association| association.zone == zone.id && association.vpc == *vpc)
}

/// The closest zone that could hold the name. Of private ones, those that the VPC resolves by come first. A public
/// record stays where it is until that zone delegates it, since anyone can make a closer zone that nobody asks.
pub(super) fn choose<'a>(
    draft: &Draft<'a>,
    layout: &Layout,
    name: &str,
    private: bool,
) -> Result<&'a HostedZone, Problem> {
    let seen = &draft.snapshot.inventory;
    let rank = |zone: &HostedZone| {
        let record = seen.dns_records.get(&DnsRecord::id_of(&zone.id, name));
        let has_our_record = record.is_some_and(|record| draft.owner.owned(record).is_some());
        let is_in_effect = if private {
            is_associated(&draft.world, zone, &layout.vpc)
        } else {
            has_our_record && delegation(seen, zone, name).is_none()
        };
        (is_in_effect, zone.name.len(), has_our_record)
    };
    let mut zones: Vec<_> = seen
        .hosted_zones
        .iter()
        .filter(|zone| zone.private == private && zone.could_hold(name))
        .collect();
    let best = zones.iter().map(|zone| rank(zone)).max();
    zones.retain(|zone| Some(rank(zone)) == best);

    match zones.as_slice() {
        [zone] => match delegation(seen, zone, name) {
            Some(parent) => Err(draft.problem(format!(
                "{ANNOTATION}: {zone} delegates {parent} to a zone that this account does not have"
            ))),
            None => Ok(zone),
        },
        [] => {
            let needed = if private { "private" } else { "public" };
            Err(draft.problem(format!(
                "{ANNOTATION}: this account has no {needed} hosted zone for {name}, which an {} load balancer needs",
                scheme_name(private)
            )))
        }
        several => {
            let zones: Vec<_> = several.iter().map(ToString::to_string).collect();
            let cure = if private {
                "associate the cluster's VPC with one"
            } else {
                "delete the one that is not in use"
            };
            Err(draft.problem(format!(
                "{ANNOTATION}: {name} could go into {}: {cure}, or choose another name",
                zones.join(" or ")
            )))
        }
    }
}

/// The name, or that of its parents, which `zone` leaves to other name servers.
fn delegation<'a>(seen: &Inventory, zone: &HostedZone, name: &'a str) -> Option<&'a str> {
    zone.path_to(name).into_iter().find(|parent| {
        let record = seen.dns_records.get(&DnsRecord::id_of(&zone.id, parent));
        record.is_some_and(|record| record.others.contains("NS"))
    })
}

/// Names what may keep a public name from resolving. A new cluster whose machines could not find their API is refused.
pub(super) fn check_public(
    draft: &mut Draft,
    layout: &Layout,
    zone: &HostedZone,
    name: &str,
) -> Result<(), Problem> {
    let seen = &draft.snapshot.inventory;
    let others = seen
        .hosted_zones
        .iter()
        .filter(|other| other.could_hold(name));
    let parents = others
        .clone()
        .filter(|other| !other.private && other.name.len() < zone.name.len());
    if let Some(parent) = parents.max_by_key(|other| other.name.len())
        && delegation(seen, parent, name).is_none()
    {
        draft.warn(format!(
            "{parent} does not delegate to {zone}, so {name} may not resolve"
        ));
    }

    let associated = others.filter(|other| is_associated(seen, other, &layout.vpc));
    let Some(private) = associated.max_by_key(|other| other.name.len()) else {
        return Ok(());
    };
    if seen
        .dns_records
        .get(&DnsRecord::id_of(&private.id, name))
        .is_some()
    {
        return Ok(());
    }
    let message = format!(
        "{ANNOTATION}: {private} hides {name} from the cluster's VPC: add a record for it there, or choose another name"
    );
    if layout.endpoint_name.as_deref() == Some(name) && !handover::is_in_service(draft) {
        return Err(draft.problem(message));
    }
    draft.warn(message);
    Ok(())
}

/// Without it, the cluster's own machines could not resolve the name.
pub(super) fn associate(
    draft: &mut Draft,
    layout: &Layout,
    zone: &HostedZone,
    after: &[StepId],
) -> Result<(), Problem> {
    if is_associated(&draft.world, zone, &layout.vpc) {
        return Ok(());
    }
    let lacking = format!(
        "{ANNOTATION}: {zone} is not associated with VPC {}",
        layout.vpc
    );
    if layout.ownership != Ownership::Owned {
        return Err(draft.problem(format!(
            "{lacking}, which is borrowed: ask its owner to do that"
        )));
    }
    let mut zones = draft.snapshot.inventory.hosted_zones.iter();
    if let Some(public) = zones.find(|other| !other.private && other.name == zone.name) {
        if handover::is_in_service(draft) {
            // The read may not show the association of a cluster that has just been built.
            return Err(draft.doubt(format!("{lacking}, and would hide {public} from machines that run. If they can do without it, associate the two yourself")));
        }
        draft.warn(format!(
            "{zone} will hide {public} from the cluster's machines"
        ));
    } else if handover::is_in_service(draft) {
        draft.warn(format!(
            "the cluster's machines will resolve every name under {} by {zone} alone",
            zone.name
        ));
    }
    let associate = DnsWrite::Associate {
        zone: zone.id.clone(),
        vpc: layout.vpc.clone(),
    };
    draft.create(associate, after.to_vec());
    Ok(())
}

/// AWS would go on listing a deleted VPC in its zones.
pub(super) fn disassociate(draft: &mut Draft, after: &[StepId]) -> Vec<StepId> {
    let associations = &draft.snapshot.inventory.zone_associations;
    let mut steps = Vec::new();
    for association in associations
        .iter()
        .filter_map(|association| draft.owner.owned(association))
    {
        let zone = association.zone.clone();
        if associations
            .iter()
            .all(|other| other.zone != zone || other.id == association.id)
        {
            let zone = draft.world.mention(&zone.handle());
            draft.keep(format!(
                "the association of the VPC with {zone}, which AWS does not let lose its last"
            ));
            continue;
        }
        let disassociate = DnsWrite::Disassociate {
            zone,
            vpc: association.vpc.clone(),
        };
        steps.push(draft.write(association, disassociate, after.to_vec()));
    }
    steps
}
