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

pub(super) fn list(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
) -> Result<Vec<SubnetIntent>, Problem> {
    let seen = &draft.snapshot.inventory;
    let existing: Vec<_> = seen
        .subnets
        .under(&layout.vpc)
        .filter(|it| intent.owns_within_vpc(*it))
        .collect();
    let mut free_zones = preferred_zones(intent, seen);
    let wanted = free_zones.len().min(intent.network.default_subnets.zones);
    let prefer_public = intent.network.default_subnets.prefer_public;

    // Subnets that exist fix the layout, since no edit may delete one.
    let holds = |slot: &Slot, subnet: &Subnet| {
        [Some(slot.public), Some(slot.private)].contains(&subnet.cidr)
    };
    let fits = |slots: &Vec<Slot>| {
        existing
            .iter()
            .all(|subnet| slots.iter().any(|slot| holds(slot, subnet)))
    };
    let other_counts = (1..=MOST_ZONES).filter(|_| !existing.is_empty());
    let mut layouts = [wanted]
        .into_iter()
        .chain(other_counts)
        .filter_map(|n| slots(layout.ipv4, n, prefer_public));
    let Some(slots) = layouts.find(fits) else {
        if existing.is_empty() {
            let range = layout.ipv4;
            return Err(draft.problem(format!(
                "{range} cannot be split into subnets for {wanted} available zones"
            )));
        }
        draft.warn(
            "network.subnets is empty, so the subnets that the cluster has stay as they are".into(),
        );
        return Ok(existing.into_iter().map(as_it_is).collect());
    };
    if slots.len() != wanted {
        draft.warn(format!(
            "the cluster's subnets fix its zones at {}: list network.subnets to add more",
            slots.len()
        ));
    }

    free_zones.retain(|zone| existing.iter().all(|subnet| subnet.zone != *zone));
    let fixed = |slot: &Slot| {
        existing
            .iter()
            .find(|subnet| holds(slot, subnet))
            .map(|subnet| subnet.zone.clone())
    };
    free_zones.truncate(slots.iter().filter(|slot| fixed(slot).is_none()).count());
    free_zones.sort();
    let mut free_zones = free_zones.into_iter();
    let mut subnets = Vec::new();
    for (index, slot) in slots.iter().enumerate() {
        let Some(zone) = fixed(slot).or_else(|| free_zones.next()) else {
            continue;
        };
        let (large, small) = (index + 2, index + 2 + slots.len());
        let (public_v6, private_v6) = if prefer_public {
            (large, small)
        } else {
            (small, large)
        };
        for (public, cidr, v6_index) in [
            (true, slot.public, public_v6),
            (false, slot.private, private_v6),
        ] {
            subnets.push(SubnetIntent {
                key: names::subnet(&intent.name, public, &zone),
                zone: Some(zone.clone()),
                cidr: Some(cidr),
                ipv6_cidr: layout.ipv6.and_then(|block| block.part(64, v6_index)),
                ipv6: layout.ipv6.is_some(),
                public,
                ..SubnetIntent::default()
            });
        }
    }
    Ok(subnets)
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

fn slots(vpc: Cidr, zones: usize, prefer_public: bool) -> Option<Vec<Slot>> {
    let blocks = vpc.split(zones.checked_add(1)?)?;
    let (first, large) = blocks.split_first()?;
    let small = first.split(zones).filter(|small| {
        small
            .first()
            .is_some_and(|it| it.length() <= LONGEST_PREFIX)
    })?;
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

fn as_it_is(subnet: &Subnet) -> SubnetIntent {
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
