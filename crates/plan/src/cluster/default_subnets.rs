//! The subnets of a cluster that lists none: a public and a private one in each zone, laid out as CAPA does.

use super::{ClusterIntent, Layout, SubnetIntent};
use crate::Problem;
use crate::draft::Draft;
use crate::model::*;
use crate::names::{self, role};
use crate::value::Cidr;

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
        subnet.cidr == Some(self.public) || subnet.cidr == Some(self.private)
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
        .filter(|subnet| !names::has(&subnet.tags, names::ASSOCIATION, names::FOR_PODS))
        .collect();
    let preferred = preferred_zones(intent, seen);
    let wanted = preferred.len().min(options.zones);

    let Some(slots) = slots_around(&existing, layout.ipv4, wanted, options.prefer_public) else {
        if existing.is_empty() {
            let range = layout.ipv4;
            let message =
                format!("{range} cannot be split into subnets for {wanted} available zones");
            return Err(draft.problem(message));
        }
        let message =
            "network.subnets is empty, so the subnets that the cluster has stay as they are";
        draft.warn(message.into());
        return Ok(existing.into_iter().map(unchanged).collect());
    };
    if slots.len() != wanted {
        draft.warn(format!(
            "the cluster's subnets fix its zones at {}: list network.subnets to add more",
            slots.len()
        ));
    }

    let zones = assign_zones(&slots, &existing, preferred);
    let mut subnets = Vec::new();
    for (index, (slot, zone)) in slots.iter().zip(zones).enumerate() {
        let Some(zone) = zone else { continue };
        for (public, cidr) in [(true, slot.public), (false, slot.private)] {
            // CAPA counts /64s from 2: first for the large subnets, then for the small ones.
            let is_large = public == options.prefer_public;
            let ipv6_index = 2 + index + if is_large { 0 } else { slots.len() };
            subnets.push(SubnetIntent {
                key: names::subnet(&intent.name, public, &zone),
                zone: Some(zone.clone()),
                cidr: Some(cidr),
                ipv6_cidr: layout.ipv6.and_then(|block| block.part(64, ipv6_index)),
                ipv6: layout.ipv6.is_some(),
                public,
                ..SubnetIntent::default()
            });
        }
    }
    Ok(subnets)
}

/// An equal part of the range for pods in each of the first zones in which `others` has a way out.
pub(super) fn for_pods(
    intent: &ClusterIntent,
    others: &[SubnetIntent],
    seen: &Inventory,
) -> Vec<SubnetIntent> {
    let network = &intent.network;
    let ranges = network
        .pod_range
        .and_then(|range| range.split(network.default_subnets.zones));
    let has_way_out = |zone: &Zone| {
        others
            .iter()
            .any(|other| other.public && other.zone.as_deref() == zone.id.known())
    };
    let zones = seen
        .zones
        .iter()
        .filter(|zone| zone.kind == ZoneKind::Availability && has_way_out(zone));
    let subnet = |(cidr, zone): (Cidr, &Zone)| SubnetIntent {
        key: names::pod_subnet(&intent.name, &zone.id.to_string()),
        zone: Some(zone.id.to_string()),
        cidr: Some(cidr),
        tags: [(names::ASSOCIATION.into(), names::FOR_PODS.into())].into(),
        ..SubnetIntent::default()
    };
    ranges
        .into_iter()
        .flatten()
        .zip(zones)
        .map(subnet)
        .collect()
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

fn preferred_zones(intent: &ClusterIntent, seen: &Inventory) -> Vec<String> {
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
