//! Security groups: finds, borrows or makes one for each role.

use super::revokes::Revokes;
use super::{ClusterIntent, GroupIntent, Layout, rules};
use crate::draft::Draft;
use crate::model::*;
use crate::value::{Cidr, Id, Ownership, Rule, Source, Traffic};
use crate::write::Ec2Write;
use crate::{Area, Problem, eks, names};

/// Plans the groups and their grants, and returns what is left to revoke.
pub(super) fn plan<'a>(
    draft: &mut Draft<'a>,
    intent: &ClusterIntent,
    layout: &mut Layout,
) -> Result<Revokes<'a>, Problem> {
    draft.area = Area::SecurityGroups;
    for group in &intent.groups {
        let id = match &group.borrowed {
            Some(id) => borrow(draft, layout, group, id)?,
            None => ensure(draft, intent, layout, group)?,
        };
        layout.groups.insert(group.role.clone(), id);
    }
    if let Some(wanted) = &intent.eks {
        // EKS makes one of the groups.
        eks::ensure_cluster(draft, intent, wanted, layout)?;
        draft.area = Area::SecurityGroups;
    }
    // Rules name other groups, so they follow once every role has one.
    let revokes = rules::plan(draft, intent, layout)?;
    if intent.network.empty_default_group {
        empty_default_group(draft, &layout.vpc);
    }
    Ok(revokes)
}

fn borrow(
    draft: &Draft,
    layout: &Layout,
    group: &GroupIntent,
    id: &Id<SecurityGroup>,
) -> Result<Id<SecurityGroup>, Problem> {
    let field = format!("network.securityGroupOverrides.{}", group.role);
    if layout.ownership == Ownership::Owned {
        return Err(draft.problem(format!("{field} needs a borrowed VPC")));
    }
    if draft.world.groups.get(id).is_none() {
        return Err(draft.doubt(format!("{field}: VPC {} has no group {id}", layout.vpc)));
    }
    Ok(id.clone())
}

fn ensure(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    group: &GroupIntent,
) -> Result<Id<SecurityGroup>, Problem> {
    let name = names::security_group(&intent.name, &group.role);
    let mut tags = intent.cloud_tags_for(draft.owner, &name, &group.role);
    if group.shared.is_none() {
        // The cloud provider gives up on an instance that has two groups with this tag.
        tags.remove(&names::cloud_key(intent.kubernetes_name()));
    }
    let mut groups = draft.snapshot.inventory.groups.under(&layout.vpc);
    let Some(found) = groups.find(|group| group.name.eq_ignore_ascii_case(&name)) else {
        let create = Ec2Write::CreateGroup {
            vpc: layout.vpc.clone(),
            name,
            description: format!("Kubernetes cluster {}: {}", intent.name, group.role),
            tags,
        };
        return Ok(draft.create(create, []).id());
    };
    let Some(owned) = draft.owner.owned(found) else {
        let message = format!("{} exists, but is not this cluster's", found.mention());
        return Err(draft.problem(message));
    };
    intent.retag(draft, owned, &tags);
    Ok(found.id.clone())
}

/// Revokes the two rules that AWS gives a VPC's default group, and no others.
fn empty_default_group(draft: &mut Draft, vpc: &Id<Vpc>) {
    let mut groups = draft.snapshot.inventory.groups.under(vpc);
    let Some(group) = groups.find(|group| group.is_default()) else {
        return draft.plan_again();
    };
    let Some(proof) = draft.owner.borrowed(group) else {
        return;
    };
    let everything = |source| Rule {
        traffic: Traffic::ALL,
        source,
    };
    let from_itself = everything(Source::Group(group.id.clone()));
    if group.ingress.contains_key(&from_itself) {
        let revoke = Ec2Write::Revoke {
            group: group.id.clone(),
            rules: vec![from_itself],
        };
        draft.write(proof, revoke, []);
    }
    let to_anywhere = everything(Source::Cidr(Cidr::ANY_V4));
    if group.egress.contains(&to_anywhere) {
        let revoke = Ec2Write::RevokeEgress {
            group: group.id.clone(),
            rules: vec![to_anywhere],
        };
        draft.write(proof, revoke, []);
    }
}

/// The groups that have the name of the cluster's for `role`. A namesake's too.
pub(super) fn named_for<'a>(
    intent: &ClusterIntent,
    seen: &'a Inventory,
    role: &str,
) -> impl Iterator<Item = &'a SecurityGroup> {
    let name = names::security_group(&intent.name, role);
    seen.groups.iter().filter(move |group| group.name == name)
}
