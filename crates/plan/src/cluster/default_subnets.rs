//! The subnets of a cluster that lists none: a public and a private one in each zone, laid out as CAPA does.

use std::collections::BTreeSet;

use super::{ClusterIntent, Layout, NatMode, SubnetIntent};
use crate::Problem;
use crate::draft::Draft;
use crate::model::*;
use crate::names::{self, role};
use crate::value::{Cidr, Tags};

/// More zones than any region has.
const MOST_ZONES: usize = 16;
/// AWS refuses a smaller subnet.
const LONGEST_PREFIX: u8 = 28;

/// The ranges of one zone's two subnets.
struct Slot {
    public: Cidr,
    private: Cidr,
}

impl Slot {
    fn holds(&self, subnet: &Subnet) -> bool {
        let has_role = |role| names::has(&subnet.tags, names::ROLE, role);
        subnet.cidr == Some(self.public) && !has_role(role::PRIVATE)
            || subnet.cidr == Some(self.private) && !has_role(role::PUBLIC)
    }
}

pub(super) fn list(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
) -> Result<Vec<SubnetIntent>, Problem> {
    let seen = &draft.snapshot.inventory;
    let options = &intent.network.default_subnets;
    let existing: Vec<_> = seen
        .subnets
        .under(&layout.vpc)
        .filter(|subnet| draft.owner.owned(*subnet).is_some())
        .filter(|subnet| !is_for_pods(&subnet.tags))
        .collect();
    let preferred = preferred_zones(intent, seen);
    let wanted = preferred.len().min(options.zones);

    let mut subnets = match slots_around(&existing, layout.ipv4, wanted, options.prefer_public) {
        Some(slots) => fill(
            intent,
            layout,
            &slots,
            assign_zones(&slots, &existing, preferred),
        ),
        None if existing.is_empty() => {
            let range = layout.ipv4;
            let message =
                format!("{range} cannot be split into subnets for {wanted} available zones");
            return Err(draft.problem(message));
        }
        None => existing.into_iter().map(unchanged).collect(),
    };
    if !is_generated(intent, &subnets) {
        let message =
            "network.subnets is empty, so the subnets that the cluster has stay as they are";
        draft.warn(message.into());
        return Ok(subnets);
    }
    let zones = zones_of(&subnets).len();
    if zones > wanted {
        draft.warn(format!(
            "the cluster's subnets fix its zones at {zones}: list network.subnets to have fewer"
        ));
    }
    if !needs_public_subnets(intent) {
        subnets.retain(|subnet| !subnet.public);
    }
    Ok(subnets)
}

fn fill(
    intent: &ClusterIntent,
    layout: &Layout,
    slots: &[Slot],
    zones: Vec<Option<String>>,
) -> Vec<SubnetIntent> {
    let mut subnets = Vec::new();
    for (index, (slot, zone)) in slots.iter().zip(zones).enumerate() {
        let Some(zone) = zone else { continue };
        for (public, cidr) in [(true, slot.public), (false, slot.private)] {
            // CAPA counts /64s from 2: first for the large subnets, then for the small ones.
            let is_large = public == intent.network.default_subnets.prefer_public;
            let ipv6_index = 2 + index + if is_large { 0 } else { slots.len() };
            subnets.push(SubnetIntent {
                ipv6_cidr: layout.ipv6.and_then(|block| block.part(64, ipv6_index)),
                ..generated(intent, layout, &zone, public, cidr)
            });
        }
    }
    subnets
}

pub(super) fn generated(
    intent: &ClusterIntent,
    layout: &Layout,
    zone: &str,
    public: bool,
    cidr: Cidr,
) -> SubnetIntent {
    SubnetIntent {
        key: names::subnet(&intent.name, public, zone),
        zone: Some(zone.into()),
        cidr: Some(cidr),
        ipv6: layout.ipv6.is_some(),
        public,
        ..SubnetIntent::default()
    }
}

/// Whether all have the names that we and CAPA give, and so are not of the user's own design.
pub(super) fn is_generated(intent: &ClusterIntent, subnets: &[SubnetIntent]) -> bool {
    subnets.iter().all(|subnet| {
        let zone = subnet.zone.as_deref().unwrap_or_default();
        is_for_pods(&subnet.tags) || subnet.key == names::subnet(&intent.name, subnet.public, zone)
    })
}

pub(super) fn zones_of(subnets: &[SubnetIntent]) -> BTreeSet<&str> {
    subnets
        .iter()
        .filter_map(|subnet| subnet.zone.as_deref())
        .collect()
}

pub(super) fn needs_public_subnets(intent: &ClusterIntent) -> bool {
    intent.network.nat != NatMode::None
        || intent.bastion.is_some()
        || intent.balancers.iter().any(|balancer| !balancer.internal)
}

fn is_for_pods(tags: &Tags) -> bool {
    names::has(tags, names::ASSOCIATION, names::FOR_PODS)
}

/// An equal part of the range for pods in each of the first zones in which `others` has a way out.
pub(super) fn for_pods(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    others: &[SubnetIntent],
) -> Vec<SubnetIntent> {
    let seen = &draft.snapshot.inventory;
    let network = &intent.network;
    let Some(range) = network.pod_range else {
        return Vec::new();
    };
    let existing: Vec<_> = seen
        .subnets
        .under(&layout.vpc)
        .filter(|subnet| is_for_pods(&subnet.tags))
        .filter_map(|subnet| {
            Some((
                &subnet.zone,
                subnet.cidr.filter(|cidr| range.contains(cidr))?,
            ))
        })
        .collect();
    // The parts keep their size when zones are added.
    let parts = match existing.first() {
        Some((_, part)) => (0..MOST_ZONES)
            .map_while(|index| range.part(part.length(), index))
            .collect(),
        None => range
            .split(network.default_subnets.zones)
            .unwrap_or_default(),
    };
    let mut free = parts
        .into_iter()
        .filter(|part| !existing.iter().any(|(_, taken)| taken.overlaps(part)));

    let has_way_out = |zone: &str| {
        let mut in_zone = others
            .iter()
            .filter(|other| other.zone.as_deref() == Some(zone));
        in_zone.any(|other| {
            other.public || network.nat != NatMode::PerZone && !is_for_pods(&other.tags)
        })
    };
    let regular = seen
        .zones
        .iter()
        .filter(|zone| zone.kind == ZoneKind::Availability);
    let zones = regular
        .filter_map(|zone| zone.id.known())
        .filter(|zone| has_way_out(zone));

    let mut subnets = Vec::new();
    for zone in zones.take(network.default_subnets.zones) {
        let own = existing
            .iter()
            .find(|(home, _)| *home == zone)
            .map(|(_, cidr)| *cidr);
        let Some(cidr) = own.or_else(|| free.next()) else {
            draft.warn(format!(
                "secondaryCidrBlock has no room left for a subnet for pods in {zone}"
            ));
            continue;
        };
        subnets.push(SubnetIntent {
            key: names::pod_subnet(&intent.name, zone),
            zone: Some(zone.into()),
            cidr: Some(cidr),
            tags: [(names::ASSOCIATION.into(), names::FOR_PODS.into())].into(),
            ..SubnetIntent::default()
        });
    }
    subnets
}

/// The slots for the `wanted` number of zones, or for another number if the subnets that exist fit only that: no
/// edit may delete one.
fn slots_around(
    existing: &[&Subnet],
    vpc: Cidr,
    wanted: usize,
    prefer_public: bool,
) -> Option<Vec<Slot>> {
    if existing.is_empty() {
        return slots(vpc, wanted, prefer_public);
    }
    let holds_all = |slots: &Vec<Slot>| {
        let has_slot = |subnet: &&Subnet| slots.iter().any(|slot| slot.holds(subnet));
        existing.iter().all(has_slot)
    };
    std::iter::once(wanted)
        .chain(1..=MOST_ZONES)
        .filter_map(|zones| slots(vpc, zones, prefer_public))
        .find(holds_all)
}

/// Each slot's zone, while zones last: that of a subnet in it, or else one of the most preferred that are free.
fn assign_zones(
    slots: &[Slot],
    existing: &[&Subnet],
    preferred: Vec<String>,
) -> Vec<Option<String>> {
    let fixed_zone = |slot: &Slot| {
        let subnet = existing.iter().find(|subnet| slot.holds(subnet))?;
        Some(subnet.zone.clone())
    };
    let mut zones: Vec<_> = slots.iter().map(fixed_zone).collect();
    let vacancies: Vec<_> = zones.iter_mut().filter(|zone| zone.is_none()).collect();

    let mut free = preferred;
    free.retain(|zone| existing.iter().all(|subnet| subnet.zone != *zone));
    free.truncate(vacancies.len());
    free.sort();
    for (vacancy, zone) in vacancies.into_iter().zip(free) {
        *vacancy = Some(zone);
    }
    zones
}

pub(super) fn preferred_zones(intent: &ClusterIntent, seen: &Inventory) -> Vec<String> {
    let usable = seen
        .zones
        .iter()
        .filter(|zone| zone.available && zone.kind == ZoneKind::Availability);
    let mut zones: Vec<_> = usable.map(|zone| zone.id.to_string()).collect();
    if intent.network.default_subnets.shuffle_zones {
        // Seeded by the name, so that `apply` picks what `plan` showed.
        zones.sort_by_cached_key(|zone| names::digest(format!("{} {zone}", intent.name)));
    }
    zones
}

/// Cuts the VPC into a large block for each zone and one more. That one, the first, is cut into the small blocks.
fn slots(vpc: Cidr, zones: usize, prefer_public: bool) -> Option<Vec<Slot>> {
    let blocks = vpc.split(zones.checked_add(1)?)?;
    let (first, large) = blocks.split_first()?;
    let small = first.split(zones)?;
    if small.first()?.length() > LONGEST_PREFIX {
        return None;
    }
    let slot = |(small, &large)| {
        if prefer_public {
            Slot {
                public: large,
                private: small,
            }
        } else {
            Slot {
                public: small,
                private: large,
            }
        }
    };
    Some(small.into_iter().zip(large).map(slot).collect())
}

fn unchanged(subnet: &Subnet) -> SubnetIntent {
    SubnetIntent {
        key: subnet
            .name()
            .map_or_else(|| subnet.id.to_string(), str::to_owned),
        id: Some(subnet.id.clone()),
        zone: Some(subnet.zone.clone()),
        cidr: subnet.cidr,
        public: names::has(&subnet.tags, names::ROLE, role::PUBLIC),
        ..SubnetIntent::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_capas() {
        let ranges = |zones| {
            let slots = slots(Cidr::DEFAULT_VPC, zones, false).unwrap();
            slots
                .iter()
                .map(|slot| format!("{} {}", slot.public, slot.private))
                .collect::<Vec<_>>()
        };
        assert_eq!(ranges(1), ["10.0.0.0/17 10.0.128.0/17"]);
        assert_eq!(
            ranges(2),
            ["10.0.0.0/19 10.0.64.0/18", "10.0.32.0/19 10.0.128.0/18"]
        );
        assert_eq!(
            ranges(3),
            [
                "10.0.0.0/20 10.0.64.0/18",
                "10.0.16.0/20 10.0.128.0/18",
                "10.0.32.0/20 10.0.192.0/18"
            ]
        );
    }

    #[test]
    fn a_small_vpc_has_no_layout() {
        assert!(slots("10.0.0.0/26".parse().unwrap(), 3, false).is_none());
        assert!(slots(Cidr::DEFAULT_VPC, 0, false).is_none());
    }
}
