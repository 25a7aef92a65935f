//! Subnets: finds each one that is wanted, makes those that are missing, and tags them by ownership.

use std::collections::BTreeSet;

use super::{ClusterIntent, Layout, PlacedSubnet, SubnetIntent, default_subnets};
use crate::draft::{Draft, missing};
use crate::model::*;
use crate::names::{self, role};
use crate::value::{Cidr, Id, Ownership, Tags};
use crate::write::{Ec2Write, NewSubnet};
use crate::{Area, Problem};

/// The owner of a shared VPC often keeps its tags to itself, and the cluster works without them.
pub(super) const TAG_BORROWED: &str = "ec2:CreateTags on borrowed subnets";
pub(super) const UNTAG_BORROWED: &str = "ec2:DeleteTags on borrowed subnets";

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &mut Layout,
) -> Result<(), Problem> {
    draft.area = Area::Subnets;
    let wanted = match (intent.network.subnets.as_slice(), layout.ownership) {
        ([], Ownership::Owned) => default_subnets::list(draft, intent, layout)?,
        ([], _) => {
            return Err(draft.problem(format!(
                "VPC {} is borrowed: list its subnets to use",
                layout.vpc
            )));
        }
        (listed, _) => listed.to_vec(),
    };
    for subnet in &wanted {
        let placed = match find(&draft.snapshot.inventory, &layout.vpc, subnet) {
            Some(found) => adopt(draft, intent, layout, subnet, found)?,
            None => create(draft, intent, layout, subnet, &wanted)?,
        };
        if let Some(twin) = layout.subnets.iter().find(|other| other.id == placed.id) {
            return Err(draft.problem(format!(
                "subnets {} and {} are both {}",
                twin.key, placed.key, placed.id
            )));
        }
        if placed.ownership == Ownership::Owned {
            configure(draft, intent, subnet, &placed);
        } else if intent.network.tag_borrowed_subnets {
            tag_borrowed(draft, intent, &placed);
        }
        layout.subnets.push(placed);
    }
    if layout.ownership == Ownership::Owned {
        if !layout.subnets.iter().any(|subnet| subnet.public) {
            return Err(
                draft.problem("a managed VPC needs a public subnet: set isPublic on one".into())
            );
        }
        let seen = &draft.snapshot.inventory;
        for other in seen
            .subnets
            .under(&layout.vpc)
            .filter(|it| layout.subnets.iter().all(|used| used.id != it.id))
        {
            let until = if intent.owns(other) {
                ", which the spec no longer lists, until destroy"
            } else {
                ""
            };
            draft.keep(format!("{}{until}", draft.mention(other)));
        }
    }
    Ok(())
}

pub(super) fn find<'a>(
    seen: &'a Inventory,
    vpc: &Id<Vpc>,
    wanted: &SubnetIntent,
) -> Option<&'a Subnet> {
    let first =
        |fits: &dyn Fn(&Subnet) -> bool| seen.subnets.iter().find(|it| it.vpc == *vpc && fits(it));
    first(&|it| wanted.id.as_ref() == Some(&it.id))
        .or_else(|| first(&|it| it.cidr.is_some() && it.cidr == wanted.cidr))
        .or_else(|| first(&|it| it.ipv6.is_some() && it.ipv6 == wanted.ipv6_cidr))
        // An IPv6-only subnet whose range we picked has nothing else to be known by.
        .or_else(|| {
            let name = wanted.tags.get(names::NAME).unwrap_or(&wanted.key);
            first(&|it| wanted.cidr.is_none() && it.cidr.is_none() && it.name() == Some(name))
        })
}

fn adopt(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &SubnetIntent,
    found: &Subnet,
) -> Result<PlacedSubnet, Problem> {
    let (key, mention) = (&wanted.key, draft.mention(found));
    let owned = layout.ownership == Ownership::Owned && intent.owns_within_vpc(found);
    if layout.ownership == Ownership::Owned && !owned && wanted.id.as_ref() != Some(&found.id) {
        return Err(draft.problem(format!(
            "the range of subnet {key} is taken by {mention}, which is not this cluster's: \
             choose another range, or set resourceID to borrow it"
        )));
    }
    if wanted.zone.as_ref().is_some_and(|zone| *zone != found.zone)
        || wanted.cidr.is_some_and(|it| Some(it) != found.cidr)
    {
        let range = found
            .cidr
            .map_or_else(|| "no IPv4 range".into(), |cidr| cidr.to_string());
        let message = format!(
            "subnet {key} is {mention}, with {range} in {}, and AWS can change neither",
            found.zone
        );
        if owned {
            return Err(draft.problem(message));
        }
        draft.warn(message);
    }
    if wanted.ipv6 && found.ipv6.is_none() {
        draft.warn(format!(
            "subnet {key} asks for IPv6, but {mention} was made without it"
        ));
    }

    let own_table = draft.world.route_table_of(&found.id);
    // CAPA ignores the main table, and a subnet that it wrote back must not change sides.
    let main_table = || {
        draft
            .world
            .route_tables
            .under(&layout.vpc)
            .find(|it| it.main && !owned && !wanted.recorded)
    };
    let routed = own_table
        .or_else(main_table)
        .is_some_and(RouteTable::reaches_internet);
    let tagged_public = names::has(&found.tags, names::ROLE, role::PUBLIC);
    let public = match (owned, own_table) {
        (true, _) if wanted.public == tagged_public || !found.tags.contains_key(names::ROLE) => {
            wanted.public
        }
        (true, None) => tagged_public,
        (true, Some(_)) => routed,
        (false, None) if wanted.recorded => wanted.public,
        (false, _) => routed || tagged_public,
    };
    if owned && public != wanted.public {
        draft.warn(format!(
            "subnet {key} stays {}: isPublic is fixed when a subnet is made",
            role::of_subnet(public)
        ));
    }
    let ownership = if owned {
        Ownership::Owned
    } else {
        Ownership::Borrowed
    };
    Ok(PlacedSubnet {
        ownership,
        public,
        ..place(draft, layout, wanted, found)
    })
}

fn create(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &SubnetIntent,
    all: &[SubnetIntent],
) -> Result<PlacedSubnet, Problem> {
    let (key, vpc) = (&wanted.key, &layout.vpc);
    let has_range = wanted.cidr.is_some() || wanted.ipv6;
    let Some(zone) = wanted
        .zone
        .clone()
        .filter(|_| has_range && layout.ownership == Ownership::Owned)
    else {
        let hint = if layout.ownership == Ownership::Owned {
            "; making it takes availabilityZone and cidrBlock"
        } else {
            ""
        };
        return Err(draft.doubt(format!("subnet {key} does not exist in VPC {vpc}{hint}")));
    };
    if draft.world.zones.get(&Id::new(&zone)).is_none() {
        return Err(draft.problem(format!(
            "subnet {key}: this account has no zone {zone} in this region"
        )));
    }
    let ipv6 = match (wanted.ipv6_cidr, layout.ipv6) {
        (None, Some(block)) if wanted.ipv6 => {
            let full = || draft.problem(format!("subnet {key}: {block} has no free /64"));
            Some(free_ipv6_range(&draft.world, block, all).ok_or_else(full)?)
        }
        (given, _) => given,
    };
    let overlaps = |other: &&Subnet| {
        other
            .cidr
            .zip(wanted.cidr)
            .is_some_and(|(theirs, ours)| theirs.overlaps(&ours))
    };
    if let Some(other) = draft.world.subnets.under(vpc).find(overlaps) {
        return Err(draft.problem(format!(
            "subnet {key} would overlap {}, and no edit deletes a subnet",
            draft.mention(other)
        )));
    }

    let (id, tags, attributes) = (Id::new(key), Tags::new(), Attributes::new());
    let new = Subnet {
        id,
        tags,
        vpc: vpc.clone(),
        zone,
        cidr: wanted.cidr,
        ipv6,
        attributes,
    };
    let placed = place(draft, layout, wanted, &new);
    let tags = owned_tags(intent, wanted, &placed, None);
    let in_primary_range = wanted.cidr.is_none_or(|cidr| layout.ipv4.contains(&cidr));
    let after = if in_primary_range {
        Vec::new()
    } else {
        draft.steps_in(Area::SecondaryCidrs)
    };
    let id = draft.create(
        Ec2Write::CreateSubnet(NewSubnet {
            vpc: new.vpc,
            zone: new.zone,
            cidr: new.cidr,
            ipv6,
            tags,
        }),
        after,
    );
    Ok(PlacedSubnet { id, ..placed })
}

fn free_ipv6_range(world: &Inventory, block: Cidr, wanted: &[SubnetIntent]) -> Option<Cidr> {
    let taken = || {
        world
            .subnets
            .iter()
            .filter_map(|it| it.ipv6)
            .chain(wanted.iter().filter_map(|it| it.ipv6_cidr))
    };
    (1..)
        .map_while(|index| block.part(64, index))
        .find(|range| taken().all(|other| !other.overlaps(range)))
}

fn place(draft: &Draft, layout: &Layout, wanted: &SubnetIntent, subnet: &Subnet) -> PlacedSubnet {
    let zone = draft.world.zones.get(&Id::new(&subnet.zone));
    PlacedSubnet {
        key: wanted.key.clone(),
        id: subnet.id.clone(),
        ownership: Ownership::Owned,
        zone: subnet.zone.clone(),
        zone_kind: zone.map_or(ZoneKind::Availability, |zone| zone.kind),
        parent_zone: zone.and_then(|zone| zone.parent.clone()),
        cidr: subnet.cidr,
        // The spec decides the IP family: a block that someone added by hand is none of our business.
        ipv6: subnet.ipv6.filter(|_| layout.ipv6.is_some()),
        public: wanted.public,
        for_pods_only: names::has(&wanted.tags, names::ASSOCIATION, "secondary"),
    }
}

fn configure(
    draft: &mut Draft,
    intent: &ClusterIntent,
    wanted: &SubnetIntent,
    placed: &PlacedSubnet,
) {
    let handle = placed.id.handle();
    let tags = owned_tags(
        intent,
        wanted,
        placed,
        draft.world.subnets.get(&placed.id).and_then(Resource::name),
    );
    let recorded = intent.tag_record.common.iter().chain(
        intent
            .tag_record
            .subnets
            .get(&wanted.key)
            .into_iter()
            .flatten(),
    );
    draft.ensure_tags(&handle, &tags, recorded);

    let ipv6_only = placed.cidr.is_none();
    let switches = [
        (
            attribute::PUBLIC_IP_ON_LAUNCH,
            placed.public && !ipv6_only && placed.zone_kind != ZoneKind::Wavelength,
        ),
        (attribute::IPV6_ON_CREATION, placed.ipv6.is_some()),
        (attribute::DNS64, ipv6_only && !placed.public),
    ];
    let mut attributes: Vec<_> = switches
        .into_iter()
        .filter(|(_, on)| *on)
        .map(|(key, _)| (key, "true".into()))
        .collect();
    attributes.extend(
        intent
            .network
            .hostname_type
            .clone()
            .filter(|_| !ipv6_only)
            .map(|it| (attribute::HOSTNAME_TYPE, it)),
    );
    let Some(subnet) = draft.world.subnets.get(&placed.id).cloned() else {
        return draft.plan_again();
    };
    draft.ensure_attributes(&subnet, &attributes);
}

fn owned_tags(
    intent: &ClusterIntent,
    wanted: &SubnetIntent,
    placed: &PlacedSubnet,
    name_now: Option<&str>,
) -> Tags {
    let fixed = intent.cloud_tags_for(
        &names::subnet(&intent.name, placed.public, &placed.zone),
        role::of_subnet(placed.public),
    );
    let mut tags = fixed.clone();
    // CAPA names a subnet by its key or by the generated form, depending on its history. Either is right.
    if !wanted.key.starts_with("subnet-") && name_now != fixed.get(names::NAME).map(String::as_str)
    {
        tags.insert(names::NAME.into(), wanted.key.clone());
    }
    tags.extend(balancer_tag(placed));
    tags.extend(wanted.tags.clone());
    tags.extend(
        fixed
            .into_iter()
            .filter(|(key, _)| key == names::ROLE || key.starts_with(names::OWNER_PREFIX)),
    );
    tags
}

fn balancer_tag(placed: &PlacedSubnet) -> Option<(String, String)> {
    let key = if placed.public {
        names::PUBLIC_ELB
    } else {
        names::INTERNAL_ELB
    };
    (placed.zone_kind == ZoneKind::Availability).then(|| (key.into(), "1".into()))
}

/// Adds tags, but touches no value that the owner or another cluster may rely on.
fn tag_borrowed(draft: &mut Draft, intent: &ClusterIntent, placed: &PlacedSubnet) {
    let Some(subnet) = draft.snapshot.inventory.subnets.get(&placed.id) else {
        return;
    };
    let added = solely_added(intent, subnet);
    let mut wanted = intent.tags.clone();
    wanted.extend(balancer_tag(placed));
    let keys: BTreeSet<_> = added
        .iter()
        .filter(|key| !wanted.contains_key(*key))
        .cloned()
        .collect();
    if !keys.is_empty() {
        draft.write_if(
            UNTAG_BORROWED.into(),
            Ec2Write::Untag {
                on: subnet.handle(),
                keys,
            },
            [],
        );
    }
    let claims = |key: &str| {
        key == names::NAME || key == names::ROLE || key.starts_with(names::OWNER_PREFIX)
    };
    wanted.retain(|key, _| !claims(key) && (!subnet.tags.contains_key(key) || added.contains(key)));
    // Installers delete whatever this tag calls `owned`.
    wanted.insert(names::cloud_key(&intent.name), names::SHARED.into());
    let tags = missing(&wanted, &subnet.tags);
    if !tags.is_empty() {
        draft.write_if(
            TAG_BORROWED.into(),
            Ec2Write::Tag {
                on: subnet.handle(),
                tags,
            },
            [],
        );
    }
}

/// The tags that the object records as our additions to a borrowed resource, unless another cluster uses it too.
pub(super) fn solely_added(intent: &ClusterIntent, resource: &dyn Resource) -> BTreeSet<String> {
    let (tags, ours) = (resource.tags(), names::cloud_key(&intent.name));
    let is_shared = tags
        .keys()
        .any(|key| key.starts_with(names::CLOUD_PREFIX) && *key != ours);
    let added = intent
        .tag_record
        .borrowed
        .get(&resource.raw_id().to_string())
        .filter(|_| !is_shared);
    added
        .into_iter()
        .flatten()
        .filter(|key| tags.contains_key(*key))
        .cloned()
        .collect()
}
