//! Settles in the VPC that is the cluster's home, or makes one.

use super::{ClusterIntent, Layout, NatMode, RangeIntent};
use crate::draft::Draft;
use crate::model::*;
use crate::names::{self, role};
use crate::ownership::{Home, Owned, Owner, Whereabouts};
use crate::value::{Cidr, Id, Ownership, Tags};
use crate::write::{Ec2Write, Milestone, RangeSource};
use crate::{Area, Problem};

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    whereabouts: &Whereabouts,
) -> Result<Option<Layout>, Problem> {
    draft.area = Area::Vpc;
    check_home(draft, intent, whereabouts)?;
    let id = match whereabouts.home {
        Home::Owned(vpc) => {
            if remove_duplicates(draft, whereabouts) {
                // Nothing else is planned beside them: were the choice wrong, AWS would refuse the deletion, and no
                // harm would be done.
                draft.plan_again();
                return Ok(None);
            }
            check_range(draft, intent, vpc)?;
            vpc.id.clone()
        }
        Home::Borrowed(vpc) => vpc.id.clone(),
        Home::Gone(id) => {
            let message = format!("VPC {id} does not exist in this account and region");
            return Err(draft.doubt(message));
        }
        Home::Unbuilt | Home::Taken | Home::Ambiguous(..) => create(draft, intent)?,
    };
    let Some(vpc) = draft.world.vpcs.get(&id).cloned() else {
        return Err(draft.problem(format!("VPC {id} cannot be read")));
    };
    let ownership = match draft.owner.owned(&vpc) {
        Some(owned) => {
            configure(draft, intent, owned);
            Ownership::Owned
        }
        None => {
            check_borrowed(draft, intent, &vpc)?;
            Ownership::Borrowed
        }
    };
    let ipv6 = match &intent.network.ipv6 {
        Some(wanted) => Some(ipv6_block(draft, wanted, &vpc)?),
        None => None,
    };
    add_secondary_ranges(draft, intent, &vpc);
    let mut layout = Layout::new(id, ownership, vpc.cidr, ipv6);
    if let Some(vpc) = draft.world.vpcs.get(&layout.vpc) {
        layout.secondary_ranges = vpc.secondary_cidrs.clone();
    }
    Ok(Some(layout))
}

/// Stops building and deleting alike while it is not certain which resources are the cluster's.
pub(super) fn check_home(
    draft: &mut Draft,
    intent: &ClusterIntent,
    whereabouts: &Whereabouts,
) -> Result<(), Problem> {
    let name = &intent.name;
    match whereabouts.home {
        // It names nothing of the other's: its VPC's ID would be the key to it.
        Home::Taken => {
            name_stranded_target_groups(draft, intent);
            let (place, record) = match &intent.network.vpc {
                Some(vpc) => (format!("VPC {vpc}"), "controlPlaneEndpoint"),
                None => ("this account and region".into(), "network.vpc.id"),
            };
            let message = format!(
                "a cluster named {name} stands in {place} already, and AWS shows that it was built from another \
                 namespace, or with another cidrBlock or load balancer name. A second cluster needs a name of its own. \
                 Only if this is that very cluster, set its {record}: this object then controls it, and can destroy it"
            );
            return Err(Problem {
                nothing_is_ours: true,
                ..draft.problem(message)
            });
        }
        Home::Ambiguous(first, second) => {
            return Err(draft.problem(format!(
                "VPCs {} and {} both carry the owner tag of {name} and both are in use: set network.vpc.id to the right one",
                first.id, second.id
            )));
        }
        Home::Unbuilt | Home::Owned(_) | Home::Borrowed(_) | Home::Gone(_) => {}
    }
    for other in &whereabouts.lookalikes {
        draft.warn(format!(
            "{} carries this cluster's owner tag too, and is left alone",
            other.mention()
        ));
    }
    if !whereabouts.former_namespaces.is_empty() {
        draft.warn(format!(
            "cluster {name} was built from another namespace. The object records its IDs, so it is taken to have moved \
             to {}. If it is a copy, remove them",
            intent.namespace
        ));
    }
    Ok(())
}

/// A cluster that lost the race for a borrowed VPC may have made these before it saw the winner.
fn name_stranded_target_groups(draft: &mut Draft, intent: &ClusterIntent) {
    let is_stranded = |group: &&TargetGroup| {
        group.balancers.is_empty()
            && names::is_owned_by(&group.tags, &intent.name)
            && names::namespace_mark(&group.tags) == Some(&intent.namespace)
    };
    let groups = &draft.snapshot.inventory.target_groups;
    for group in groups.iter().filter(is_stranded) {
        draft.warn(format!(
            "{} was made for this object, and stays. Delete it with \
             `aws elbv2 delete-target-group --target-group-arn {}`",
            group.mention(),
            group.id
        ));
    }
}

/// Says whether there were any.
pub(super) fn remove_duplicates(draft: &mut Draft, whereabouts: &Whereabouts) -> bool {
    for &duplicate in &whereabouts.duplicates {
        if let Some(duplicate) = draft.owner.owned(duplicate) {
            draft.delete(duplicate, []);
        }
    }
    !whereabouts.duplicates.is_empty()
}

fn configure(draft: &mut Draft, intent: &ClusterIntent, vpc: Owned<Vpc>) {
    // A VPC that no read has shown yet may turn out to be a duplicate, so nothing is built in it until then.
    if vpc.id.known().is_none() || draft.snapshot.unseen.contains(&vpc.handle()) {
        let milestone = Milestone::SoleVpc {
            vpc: vpc.id.clone(),
            cluster: intent.name.clone(),
        };
        draft.wait(milestone, []);
    }
    intent.retag(draft, vpc, &tags(draft.owner, intent));
    let attributes = [
        (attribute::DNS_SUPPORT, "true".into()),
        (attribute::DNS_HOSTNAMES, "true".into()),
    ];
    draft.ensure_attributes(vpc, &attributes, &[]);
}

/// The ways out of a borrowed VPC are its owner's, and an endpoint would draw the traffic of all who are in it.
fn check_borrowed(draft: &Draft, intent: &ClusterIntent, vpc: &Vpc) -> Result<(), Problem> {
    let annotation = if intent.network.nat != NatMode::PerZone {
        "slackwater/nat-gateways"
    } else if !intent.network.endpoints.services.is_empty() {
        "slackwater/vpc-endpoints"
    } else {
        return Ok(());
    };
    Err(draft.problem(format!(
        "the annotation {annotation} needs a VPC of the cluster's own, and {} is borrowed",
        vpc.mention()
    )))
}

fn check_range(draft: &Draft, intent: &ClusterIntent, vpc: &Vpc) -> Result<(), Problem> {
    match intent.network.ipv4 {
        Some(RangeIntent::Given { cidr, .. }) if cidr != vpc.cidr => Err(draft.problem(format!(
            "network.vpc.cidrBlock is {cidr}, but {} has {}, and AWS cannot change that",
            vpc.mention(),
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
            namesake.mention()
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
    let tags = tags(draft.owner, intent);
    Ok(draft
        .create(Ec2Write::CreateVpc { ipv4, ipv6, tags }, [])
        .id())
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

fn tags(owner: &Owner, intent: &ClusterIntent) -> Tags {
    let mut tags = intent.network.vpc_tags.clone();
    tags.extend(intent.tags_for(owner, &names::vpc(&intent.name), role::COMMON));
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
            vpc.mention()
        ))),
    }
}

fn add_secondary_ranges(draft: &mut Draft, intent: &ClusterIntent, vpc: &Vpc) {
    draft.area = Area::SecondaryCidrs;
    let wanted = &intent.network.secondary_cidrs;
    let Some(proof) = draft.owner.borrowed(vpc) else {
        return;
    };
    for &cidr in wanted {
        if cidr != vpc.cidr && !vpc.secondary_cidrs.contains(&cidr) {
            let vpc = vpc.id.clone();
            draft.write(proof, Ec2Write::AddIpv4Range { vpc, cidr }, []);
        }
    }
    if draft.owner.owned(vpc).is_none() {
        return;
    }
    for cidr in &vpc.secondary_cidrs {
        if !wanted.contains(cidr) {
            draft.keep(format!("range {cidr} of {}", vpc.mention()));
        }
    }
}
