//! The subnets of the zones that a raised `availabilityZoneUsageLimit` adds. They are cut from what the VPC has free.

use std::collections::BTreeSet;

use super::default_subnets::{self, is_generated, zones_of};
use super::{ClusterIntent, Layout, SubnetIntent};
use crate::draft::Draft;
use crate::model::*;
use crate::names;
use crate::value::Cidr;

/// A load balancer refuses a smaller subnet.
const LONGEST_PREFIX: u8 = 27;

/// Those that `listed` lacks.
pub(super) fn subnets(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &mut Layout,
    listed: &[SubnetIntent],
) -> Vec<SubnetIntent> {
    let options = &intent.network.default_subnets;
    let is_from_spec = !intent.network.subnets.is_empty();
    if is_from_spec && !options.is_raised {
        return Vec::new();
    }
    if !is_generated(intent, listed) {
        if is_from_spec {
            draft.warn("availabilityZoneUsageLimit adds no zone to subnets of your own: add theirs to network.subnets".into());
        }
        return Vec::new();
    }

    let seen = &draft.snapshot.inventory;
    let has_public = default_subnets::needs_public_subnets(intent);
    // The large subnet of a zone comes first.
    let sides = [options.prefer_public, !options.prefer_public];
    let mut all = listed.to_vec();
    for zone in zones_to_fill(draft, intent, layout, listed) {
        let keys = sides.map(|public| names::subnet(&intent.name, public, &zone));
        let its_own = |key: &String| {
            seen.subnets
                .under(&layout.vpc)
                .find(|subnet| subnet.name() == Some(key))
        };
        let ranges = ranges_for_zone(intent, layout, seen, &all, &keys);
        for (position, (public, key)) in sides.into_iter().zip(&keys).enumerate() {
            if public && !has_public || all.iter().any(|subnet| subnet.key == *key) {
                continue;
            }
            let new = ranges.and_then(|ranges| ranges.get(position).copied());
            let Some(cidr) = its_own(key).and_then(|subnet| subnet.cidr).or(new) else {
                draft.note_difference(format!(
                    "availabilityZoneUsageLimit is {}, but the VPC has no room for subnets in {zone}: add a range to network.vpc.secondaryCidrBlocks",
                    options.zones
                ));
                layout.lacks_room_for_zones = true;
                return all.split_off(listed.len());
            };
            all.push(default_subnets::generated(
                intent, layout, &zone, public, cidr,
            ));
        }
    }
    all.split_off(listed.len())
}

/// Only an added zone has a subnet with one of our names outside the primary range.
pub(super) fn secondary_ranges_in_use(intent: &ClusterIntent, layout: &Layout) -> BTreeSet<Cidr> {
    let generated = layout
        .subnets
        .iter()
        .filter(|subnet| subnet.key == names::subnet(&intent.name, subnet.public, &subnet.zone));
    let holder = |cidr: Cidr| {
        layout
            .secondary_ranges
            .iter()
            .find(|range| range.contains(&cidr))
    };
    generated
        .filter_map(|subnet| holder(subnet.cidr?))
        .copied()
        .collect()
}

/// Those that a crash may have left half done, and then new ones up to the limit.
fn zones_to_fill(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    listed: &[SubnetIntent],
) -> Vec<String> {
    let seen = &draft.snapshot.inventory;
    let options = &intent.network.default_subnets;
    let present = zones_of(listed);
    let mut new = default_subnets::preferred_zones(intent, seen);
    if options.is_raised && new.len() < options.zones {
        draft.warn(format!(
            "availabilityZoneUsageLimit is {}, but the region has {} available zones",
            options.zones,
            new.len()
        ));
    }
    new.retain(|zone| !present.contains(zone.as_str()));
    let is_begun = |zone: &String| {
        let mut in_vpc = seen.subnets.under(&layout.vpc);
        in_vpc.any(|subnet| subnet.zone == *zone && draft.owner.owned(subnet).is_some())
    };
    new.sort_by_key(|zone| !is_begun(zone));
    new.truncate(options.zones.saturating_sub(present.len()));

    // A list in the spec is written whole, so what a zone lacks there, the user has dropped.
    if intent.network.subnets.is_empty() {
        return present.into_iter().map(str::to_owned).chain(new).collect();
    }
    new
}

/// The ranges of the large and the small subnet that have `keys`. They have the sizes of their siblings if the VPC has
/// that much room, and else a half and a quarter of its largest gap, which leaves some for another zone.
fn ranges_for_zone(
    intent: &ClusterIntent,
    layout: &Layout,
    seen: &Inventory,
    others: &[SubnetIntent],
    keys: &[String],
) -> Option<[Cidr; 2]> {
    let is_its_own = |name: Option<&str>| keys.iter().any(|key| Some(key.as_str()) == name);
    let existing = seen
        .subnets
        .under(&layout.vpc)
        .filter(|subnet| !is_its_own(subnet.name()));
    let others: Vec<_> = others
        .iter()
        .filter(|other| !keys.contains(&other.key))
        .collect();
    let mut taken: Vec<_> = existing.filter_map(|subnet| subnet.cidr).collect();
    taken.extend(others.iter().filter_map(|other| other.cidr));
    taken.extend(intent.network.pod_range);
    let ranges: Vec<_> = std::iter::once(layout.ipv4)
        .chain(intent.network.secondary_cidrs.iter().copied())
        .collect();

    let sibling_length = |public: bool| {
        let siblings = others.iter().filter(|other| other.public == public);
        siblings
            .filter_map(|other| Some(other.cidr?.length()))
            .min()
    };
    let large_is_public = intent.network.default_subnets.prefer_public;
    let large = sibling_length(large_is_public).or(sibling_length(!large_is_public))?;
    let small = sibling_length(!large_is_public).unwrap_or(large + 1);

    (large..=LONGEST_PREFIX).find_map(|large| {
        let first = first_free(&ranges, &taken, large)?;
        let taken = [taken.as_slice(), &[first]].concat();
        let small = small.max(large + 1).min(LONGEST_PREFIX);
        Some([first, first_free(&ranges, &taken, small)?])
    })
}

fn first_free(ranges: &[Cidr], taken: &[Cidr], length: u8) -> Option<Cidr> {
    let mut parts = ranges
        .iter()
        .flat_map(|range| (0..).map_while(move |index| range.part(length, index)));
    parts.find(|part| !taken.iter().any(|other| other.overlaps(part)))
}
