//! Subnets: finds each one that is wanted, and makes those that are missing.

use super::{
    ClusterIntent, Layout, NatMode, PlacedSubnet, SubnetIntent, added_zones, default_subnets,
    subnet_tags,
};
use crate::draft::Draft;
use crate::model::*;
use crate::names::{self, role};
use crate::ownership::Owned;
use crate::value::{Cidr, Id, Ownership, StepId, Tags};
use crate::write::{Ec2Write, NewSubnet};
use crate::{Area, Problem};

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &mut Layout,
) -> Result<(), Problem> {
    draft.area = Area::Subnets;
    let mut all = wanted_subnets(draft, intent, layout)?;
    let mut added = Vec::new();
    if layout.ownership == Ownership::Owned {
        added = added_zones::subnets(draft, intent, layout, &all);
        all.extend(added.iter().cloned());
        let mut for_pods = default_subnets::for_pods(draft, intent, layout, &all);
        // Once they are written back, the spec lists them.
        for_pods.retain(|new| all.iter().all(|listed| listed.cidr != new.cidr));
        all.extend(for_pods);
    }
    for wanted in &all {
        let placed = match find(&draft.snapshot.inventory, &layout.vpc, wanted) {
            Some(found) => adopt(draft, layout, wanted, found)?,
            None => {
                // One at a time, so that any read shows the start of the list, from which the same ranges follow.
                let is_added = added.iter().any(|other| other.key == wanted.key);
                let after = if is_added {
                    draft.steps_in(Area::Subnets)
                } else {
                    Vec::new()
                };
                create(draft, intent, layout, wanted, &all, after)?
            }
        };
        if let Some(twin) = layout.subnets.iter().find(|other| other.id == placed.id) {
            return Err(draft.problem(format!(
                "subnets {} and {} are both {}",
                twin.key, placed.key, placed.id
            )));
        }
        let subnet = draft.world.subnets.get(&placed.id).cloned();
        if let Some(subnet) = subnet.as_ref().and_then(|subnet| draft.owner.owned(subnet)) {
            subnet_tags::tag_owned(draft, intent, subnet, wanted, &placed);
            set_attributes(draft, intent, subnet, &placed);
        } else if intent.network.tag_borrowed_subnets {
            subnet_tags::tag_borrowed(draft, intent, &placed);
        }
        layout.subnets.push(placed);
    }
    if layout.ownership == Ownership::Owned {
        if intent.network.nat != NatMode::None && !layout.subnets.iter().any(|subnet| subnet.public)
        {
            let message = "a managed VPC needs a public subnet: set isPublic on one";
            return Err(draft.problem(message.into()));
        }
        layout.ranges_of_added_zones = added_zones::secondary_ranges_in_use(intent, layout);
        keep_unlisted(draft, intent, layout);
    }
    Ok(())
}

fn wanted_subnets(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
) -> Result<Vec<SubnetIntent>, Problem> {
    if !intent.network.subnets.is_empty() {
        return Ok(intent.network.subnets.clone());
    }
    if layout.ownership != Ownership::Owned {
        let message = format!("VPC {} is borrowed: list its subnets to use", layout.vpc);
        return Err(draft.problem(message));
    }
    default_subnets::list(draft, intent, layout)
}

fn keep_unlisted(draft: &mut Draft, intent: &ClusterIntent, layout: &Layout) {
    for subnet in draft.snapshot.inventory.subnets.under(&layout.vpc) {
        if layout.lists(&subnet.id) {
            continue;
        }
        let mention = subnet.mention();
        if draft.owner.owned(subnet).is_none() {
            draft.keep(mention);
        } else if !intent.prune {
            draft.keep(format!(
                "{mention}, which the spec no longer lists, until destroy or pruning"
            ));
        }
    }
}

/// By its ID, else by its IPv4 range, else by its IPv6 range, else by its name.
pub(super) fn find<'a>(
    seen: &'a Inventory,
    vpc: &Id<Vpc>,
    wanted: &SubnetIntent,
) -> Option<&'a Subnet> {
    let name = wanted.tags.get(names::NAME).unwrap_or(&wanted.key);
    let by_id = |subnet: &&Subnet| wanted.id.as_ref() == Some(&subnet.id);
    let by_ipv4 = |subnet: &&Subnet| subnet.cidr.is_some() && subnet.cidr == wanted.cidr;
    let by_ipv6 = |subnet: &&Subnet| subnet.ipv6.is_some() && subnet.ipv6 == wanted.ipv6_cidr;
    // An IPv6-only subnet whose range we picked has nothing else to be known by.
    let by_name = |subnet: &&Subnet| {
        wanted.cidr.is_none() && subnet.cidr.is_none() && subnet.name() == Some(name)
    };
    let subnets = || seen.subnets.iter().filter(|subnet| subnet.vpc == *vpc);
    subnets()
        .find(by_id)
        .or_else(|| subnets().find(by_ipv4))
        .or_else(|| subnets().find(by_ipv6))
        .or_else(|| subnets().find(by_name))
}

fn adopt(
    draft: &mut Draft,
    layout: &Layout,
    wanted: &SubnetIntent,
    found: &Subnet,
) -> Result<PlacedSubnet, Problem> {
    let key = &wanted.key;
    let mention = found.mention();
    let in_owned_vpc = layout.ownership == Ownership::Owned;
    let is_owned = draft.owner.owned(found).is_some();
    let is_named_by_id = wanted.id.as_ref() == Some(&found.id);
    if in_owned_vpc && !is_owned && !is_named_by_id {
        return Err(draft.problem(format!(
            "the range of subnet {key} is taken by {mention}, which is not this cluster's: \
             choose another range, or set resourceID to borrow it"
        )));
    }
    if has_other_zone_or_range(wanted, found) {
        let range = match found.cidr {
            Some(cidr) => cidr.to_string(),
            None => "no IPv4 range".into(),
        };
        let zone = &found.zone;
        let message = format!(
            "subnet {key} is {mention}, with {range} in {zone}, and AWS can change neither"
        );
        if is_owned {
            return Err(draft.problem(message));
        }
        draft.warn(message);
    }
    if wanted.ipv6 && found.ipv6.is_none() {
        draft.warn(format!(
            "subnet {key} asks for IPv6, but {mention} was made without it"
        ));
    }

    let mut placed = place(draft, layout, wanted, found);
    if is_owned {
        placed.public = is_owned_subnet_public(&draft.world, wanted, found);
        if placed.public != wanted.public {
            let role = role::of_subnet(placed.public);
            draft.warn(format!(
                "subnet {key} stays {role}: isPublic is fixed when a subnet is made"
            ));
        }
    } else {
        placed.ownership = Ownership::Borrowed;
        placed.public = is_borrowed_subnet_public(&draft.world, wanted, found);
    }
    Ok(placed)
}

fn has_other_zone_or_range(wanted: &SubnetIntent, found: &Subnet) -> bool {
    let other_zone = wanted.zone.as_ref().is_some_and(|zone| *zone != found.zone);
    let other_range = wanted.cidr.is_some() && wanted.cidr != found.cidr;
    other_zone || other_range
}

/// The spec decides, unless the role tag contradicts it. Then the subnet's routes do, or without any, the tag.
fn is_owned_subnet_public(world: &Inventory, wanted: &SubnetIntent, subnet: &Subnet) -> bool {
    let tagged_public = names::has(&subnet.tags, names::ROLE, role::PUBLIC);
    if wanted.public == tagged_public || !subnet.tags.contains_key(names::ROLE) {
        return wanted.public;
    }
    match world.route_table_of(&subnet.id) {
        Some(table) => table.reaches_internet(),
        None => tagged_public,
    }
}

fn is_borrowed_subnet_public(world: &Inventory, wanted: &SubnetIntent, subnet: &Subnet) -> bool {
    // CAPA ignores the main table, and a subnet that it wrote back must not change sides.
    if wanted.recorded && world.route_table_of(&subnet.id).is_none() {
        return wanted.public;
    }
    world
        .table_serving(subnet)
        .is_some_and(RouteTable::reaches_internet)
        || names::has(&subnet.tags, names::ROLE, role::PUBLIC)
}

fn create(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &SubnetIntent,
    all: &[SubnetIntent],
    mut after: Vec<StepId>,
) -> Result<PlacedSubnet, Problem> {
    let zone = zone_of_new(draft, layout, wanted)?;
    let ipv6 = ipv6_range_of_new(draft, layout, wanted, all)?;
    check_overlap(draft, layout, wanted)?;

    let preview = Subnet {
        id: Id::new(&wanted.key),
        tags: Tags::new(),
        vpc: layout.vpc.clone(),
        zone,
        cidr: wanted.cidr,
        ipv6,
        attributes: Attributes::new(),
    };
    let placed = place(draft, layout, wanted, &preview);
    let new = NewSubnet {
        vpc: preview.vpc,
        zone: preview.zone,
        cidr: preview.cidr,
        ipv6,
        tags: subnet_tags::of_owned(draft.owner, intent, wanted, &placed, None),
    };
    if wanted.cidr.is_some_and(|cidr| !layout.ipv4.contains(&cidr)) {
        after.extend(draft.steps_in(Area::SecondaryCidrs));
    }
    let id = draft.create(Ec2Write::CreateSubnet(new), after).id();
    Ok(PlacedSubnet { id, ..placed })
}

/// Fails if the subnet is not ours to make, or the spec says too little to make it.
fn zone_of_new(draft: &Draft, layout: &Layout, wanted: &SubnetIntent) -> Result<String, Problem> {
    let key = &wanted.key;
    let absent = format!("subnet {key} does not exist in VPC {}", layout.vpc);
    if layout.ownership != Ownership::Owned {
        return Err(draft.doubt(absent));
    }
    let has_range = wanted.cidr.is_some() || wanted.ipv6;
    let zone = match &wanted.zone {
        Some(zone) if has_range => zone,
        _ => {
            let message = format!("{absent}; making it takes availabilityZone and cidrBlock");
            return Err(draft.doubt(message));
        }
    };
    if draft.world.zones.get(&Id::new(zone)).is_none() {
        let message = format!("subnet {key}: this account has no zone {zone} in this region");
        return Err(draft.problem(message));
    }
    Ok(zone.clone())
}

fn ipv6_range_of_new(
    draft: &Draft,
    layout: &Layout,
    wanted: &SubnetIntent,
    all: &[SubnetIntent],
) -> Result<Option<Cidr>, Problem> {
    let block = match layout.ipv6 {
        Some(block) if wanted.ipv6 && wanted.ipv6_cidr.is_none() => block,
        _ => return Ok(wanted.ipv6_cidr),
    };
    let existing = draft.world.subnets.iter().filter_map(|subnet| subnet.ipv6);
    let listed = all.iter().filter_map(|subnet| subnet.ipv6_cidr);
    let taken: Vec<_> = existing.chain(listed).collect();
    let mut ranges = (1..).map_while(|index| block.part(64, index));
    match ranges.find(|range| !taken.iter().any(|other| other.overlaps(range))) {
        Some(free) => Ok(Some(free)),
        None => Err(draft.problem(format!("subnet {}: {block} has no free /64", wanted.key))),
    }
}

fn check_overlap(draft: &Draft, layout: &Layout, wanted: &SubnetIntent) -> Result<(), Problem> {
    for other in draft.world.subnets.under(&layout.vpc) {
        if let (Some(theirs), Some(ours)) = (other.cidr, wanted.cidr)
            && theirs.overlaps(&ours)
        {
            return Err(draft.problem(format!(
                "subnet {} would overlap {}, and no edit deletes a subnet",
                wanted.key,
                other.mention()
            )));
        }
    }
    Ok(())
}

/// The subnet's part in the cluster, supposing that it is owned and as public as the spec says.
fn place(draft: &Draft, layout: &Layout, wanted: &SubnetIntent, subnet: &Subnet) -> PlacedSubnet {
    let zone = draft.world.zones.get(&Id::new(&subnet.zone));
    // The spec decides the IP family: a block that someone added by hand is ignored.
    let ipv6 = if layout.ipv6.is_some() {
        subnet.ipv6
    } else {
        None
    };
    PlacedSubnet {
        key: wanted.key.clone(),
        id: subnet.id.clone(),
        ownership: Ownership::Owned,
        zone: subnet.zone.clone(),
        zone_kind: zone.map_or(ZoneKind::Availability, |zone| zone.kind),
        parent_zone: zone.and_then(|zone| zone.parent.clone()),
        cidr: subnet.cidr,
        ipv6,
        public: wanted.public,
        for_pods_only: names::has(&wanted.tags, names::ASSOCIATION, names::FOR_PODS),
    }
}

/// Switches are only ever turned on.
fn set_attributes(
    draft: &mut Draft,
    intent: &ClusterIntent,
    subnet: Owned<Subnet>,
    placed: &PlacedSubnet,
) {
    let has_ipv4 = placed.cidr.is_some();
    let mut attributes = Vec::new();
    if placed.public && has_ipv4 && placed.zone_kind != ZoneKind::Wavelength {
        attributes.push((attribute::PUBLIC_IP_ON_LAUNCH, "true".into()));
    }
    if placed.ipv6.is_some() {
        attributes.push((attribute::IPV6_ON_CREATION, "true".into()));
    }
    if !placed.public && !has_ipv4 {
        attributes.push((attribute::DNS64, "true".into()));
    }
    if has_ipv4 && let Some(hostname_type) = &intent.network.hostname_type {
        attributes.push((attribute::HOSTNAME_TYPE, hostname_type.clone()));
    }
    draft.ensure_attributes(subnet, &attributes, &[]);
}
