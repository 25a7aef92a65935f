//! Finds or makes the VPC, and decides once whether it is owned or borrowed.

use super::{ClusterIntent, Layout, RangeIntent};
use crate::draft::Draft;
use crate::model::*;
use crate::names::{self, role};
use crate::value::{Cidr, Id, Ownership, Tags};
use crate::write::{Ec2Write, Milestone, RangeSource};
use crate::{Area, Problem};

pub(super) fn plan(draft: &mut Draft, intent: &ClusterIntent) -> Result<Option<Layout>, Problem> {
    draft.area = Area::Vpc;
    let seen = &draft.snapshot.inventory;
    let owned: Vec<_> = seen.vpcs.iter().filter(|vpc| intent.owns(*vpc)).collect();
    let id = match choose(draft, intent, &owned)? {
        Some(chosen) if intent.owns(chosen) => {
            if remove_duplicates(draft, chosen, &owned) {
                return Ok(None);
            }
            check_range(draft, intent, chosen)?;
            chosen.id.clone()
        }
        Some(borrowed) => borrowed.id.clone(),
        None => create(draft, intent)?,
    };
    let Some(vpc) = draft.world.vpcs.get(&id).cloned() else {
        return Err(draft.problem(format!("VPC {id} cannot be read")));
    };
    let ownership = if intent.owns(&vpc) {
        Ownership::Owned
    } else {
        Ownership::Borrowed
    };

    if ownership == Ownership::Owned {
        configure(draft, intent, &vpc);
    }
    let ipv6 = match &intent.network.ipv6 {
        Some(wanted) => Some(ipv6_block(draft, wanted, &vpc)?),
        None => None,
    };
    add_secondary_ranges(draft, intent, &vpc);
    Ok(Some(Layout::new(id, ownership, vpc.cidr, ipv6)))
}

fn configure(draft: &mut Draft, intent: &ClusterIntent, vpc: &Vpc) {
    // A VPC that no read has shown yet may turn out to be a duplicate, so nothing is built in it until then.
    if vpc.id.known().is_none() || draft.snapshot.unseen.contains(&vpc.handle()) {
        let milestone = Milestone::SoleVpc {
            vpc: vpc.id.clone(),
            cluster: intent.name.clone(),
        };
        draft.wait(milestone, []);
    }
    intent.retag(draft, vpc, &tags(intent));
    let attributes = [
        (attribute::DNS_SUPPORT, "true".into()),
        (attribute::DNS_HOSTNAMES, "true".into()),
    ];
    draft.ensure_attributes(vpc, &attributes);
}

/// The VPC that the spec names, else the owned one that is in use, else any owned one.
fn choose<'a>(
    draft: &Draft<'a>,
    intent: &ClusterIntent,
    owned: &[&'a Vpc],
) -> Result<Option<&'a Vpc>, Problem> {
    let seen = &draft.snapshot.inventory;
    if let Some(id) = &intent.network.vpc {
        let Some(vpc) = seen.vpcs.get(id) else {
            let message = format!("VPC {id} does not exist in this account and region");
            return Err(draft.doubt(message));
        };
        return Ok(Some(vpc));
    }
    let used: Vec<_> = owned
        .iter()
        .copied()
        .filter(|vpc| !is_empty(seen, &vpc.id))
        .collect();
    if let [first, second, ..] = used.as_slice() {
        return Err(draft.problem(format!(
            "VPCs {} and {} both carry the owner tag of {} and both are in use: set network.vpc.id to the right one",
            first.id, second.id, intent.name
        )));
    }
    Ok(used.first().or(owned.first()).copied())
}

/// Says whether there were any. Nothing else is planned beside them: were the choice wrong, AWS would refuse the
/// deletion, and no harm would be done.
fn remove_duplicates(draft: &mut Draft, chosen: &Vpc, owned: &[&Vpc]) -> bool {
    let mut found = false;
    for other in owned.iter().filter(|other| other.id != chosen.id) {
        if is_empty(&draft.snapshot.inventory, &other.id) {
            draft.delete(*other, []);
            draft.plan_again();
            found = true;
        } else {
            let other = draft.mention(*other);
            draft.warn(format!(
                "{other} carries this cluster's owner tag too, and is in use"
            ));
        }
    }
    found
}

pub(super) fn is_empty(seen: &Inventory, vpc: &Id<Vpc>) -> bool {
    seen.subnets.under(vpc).next().is_none()
        && seen.gateways.under(vpc).next().is_none()
        && seen.target_groups.under(vpc).next().is_none()
        && seen.route_tables.under(vpc).all(|table| table.main)
        && seen.groups.under(vpc).all(SecurityGroup::is_default)
}

fn check_range(draft: &Draft, intent: &ClusterIntent, vpc: &Vpc) -> Result<(), Problem> {
    match intent.network.ipv4 {
        Some(RangeIntent::Given { cidr, .. }) if cidr != vpc.cidr => Err(draft.problem(format!(
            "network.vpc.cidrBlock is {cidr}, but {} has {}, and AWS cannot change that",
            draft.mention(vpc),
            vpc.cidr
        ))),
        _ => Ok(()),
    }
}

fn create(draft: &mut Draft, intent: &ClusterIntent) -> Result<Id<Vpc>, Problem> {
    let name = names::vpc(&intent.name);
    let has_the_name = |vpc: &&Vpc| vpc.name() == Some(&name);
    if let Some(namesake) = draft.world.vpcs.iter().find(has_the_name) {
        return Err(draft.problem(format!(
            "{} exists without this cluster's owner tag: set network.vpc.id to borrow it, or rename one of the two",
            draft.mention(namesake)
        )));
    }
    let ipv4 = match &intent.network.ipv4 {
        Some(range) => source(draft, range)?,
        None => RangeSource::Given {
            cidr: Cidr::DEFAULT_VPC,
            pool: None,
        },
    };
    let ipv6 = match &intent.network.ipv6 {
        Some(range) => Some(source(draft, range)?),
        None => None,
    };
    let tags = tags(intent);
    Ok(draft.create(Ec2Write::CreateVpc { ipv4, ipv6, tags }, []))
}

fn source(draft: &Draft, range: &RangeIntent) -> Result<RangeSource, Problem> {
    Ok(match range {
        RangeIntent::Given { cidr, pool } => RangeSource::Given {
            cidr: *cidr,
            pool: pool.clone(),
        },
        RangeIntent::Amazon => RangeSource::Amazon,
        RangeIntent::Ipam { id, name, length } => RangeSource::Ipam {
            pool: ipam_pool(draft, id.as_deref(), name.as_deref())?,
            length: *length,
        },
    })
}

/// The ID of the one pool that has whichever of `id` and `name` are given.
fn ipam_pool(draft: &Draft, id: Option<&str>, name: Option<&str>) -> Result<String, Problem> {
    let fits = |pool: &&IpamPool| {
        id.is_none_or(|id| pool.id.known() == Some(id))
            && name.is_none_or(|name| pool.name() == Some(name))
    };
    let pools: Vec<_> = draft.world.ipam_pools.iter().filter(fits).collect();
    if let [pool] = pools.as_slice() {
        return Ok(pool.id.to_string());
    }
    let wanted: Vec<_> = id.into_iter().chain(name).collect();
    Err(draft.problem(format!(
        "{} IPAM pools match {}; exactly one must",
        pools.len(),
        wanted.join(" named ")
    )))
}

fn tags(intent: &ClusterIntent) -> Tags {
    let mut tags = intent.network.vpc_tags.clone();
    tags.extend(intent.tags_for(&names::vpc(&intent.name), role::COMMON));
    tags
}

fn ipv6_block(draft: &mut Draft, wanted: &RangeIntent, vpc: &Vpc) -> Result<Cidr, Problem> {
    let mut blocks = vpc.ipv6.iter().filter_map(|block| block.cidr);
    let (found, length) = match wanted {
        RangeIntent::Given { cidr, .. } => (blocks.find(|block| block == cidr), None),
        RangeIntent::Ipam { length, .. } => (blocks.next(), Some(*length)),
        RangeIntent::Amazon => (blocks.next(), Some(RangeSource::Amazon.length())),
    };
    match (found, length) {
        (Some(block), _) => Ok(block),
        (None, Some(length)) if !vpc.ipv6.is_empty() => {
            let assigned = draft.wait(Milestone::Ipv6Assigned(vpc.id.clone()), []);
            Ok(Cidr::assigned_by(assigned, true, length))
        }
        (None, _) => Err(draft.problem(format!(
            "{} lacks the IPv6 block that network.vpc.ipv6 asks for; a cluster's IP family is fixed when it is made",
            draft.mention(vpc)
        ))),
    }
}

fn add_secondary_ranges(draft: &mut Draft, intent: &ClusterIntent, vpc: &Vpc) {
    draft.area = Area::SecondaryCidrs;
    let wanted = &intent.network.secondary_cidrs;
    for &cidr in wanted {
        if cidr != vpc.cidr && !vpc.secondary_cidrs.contains(&cidr) {
            let vpc = vpc.id.clone();
            draft.write(Ec2Write::AddIpv4Range { vpc, cidr }, []);
        }
    }
    if !intent.owns(vpc) {
        return;
    }
    for cidr in &vpc.secondary_cidrs {
        if !wanted.contains(cidr) {
            draft.keep(format!("range {cidr} of {}", draft.mention(vpc)));
        }
    }
}
