//! The bastion: one instance in a public subnet. A changed spec never replaces it, since people may be logged in.

use super::{BastionIntent, ClusterIntent, Layout, groups, reads};
use crate::draft::Draft;
use crate::model::*;
use crate::names::{self, role};
use crate::ownership::{Owned, Owner, Whereabouts};
use crate::value::{Id, Tags};
use crate::write::{Ec2Write, InstanceOptions, Launch, Milestone};
use crate::{Area, Problem};

fn tags(owner: &Owner, intent: &ClusterIntent) -> Tags {
    intent.tags_for(owner, &format!("{}-bastion", intent.name), role::BASTION)
}

/// A namesake's too.
fn instances<'a>(intent: &ClusterIntent, seen: &'a Inventory) -> Vec<&'a Instance> {
    seen.instances
        .iter()
        .filter(|instance| reads::may_be_ours(intent, *instance))
        .filter(|instance| names::has(&instance.tags, names::ROLE, role::BASTION))
        .filter(|instance| instance.state != InstanceState::Terminated)
        .collect()
}

pub(super) fn reads(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = Vec::new();
    // Its group goes last, so without one there is no bastion left to remove.
    if intent.bastion.is_some()
        || groups::named_for(intent, seen, role::BASTION)
            .next()
            .is_some()
    {
        let owner = Key::Owner(intent.name.clone());
        queries.push(Query::list(Kind::Instance, [owner]));
    }
    let instances = instances(intent, seen);
    for instance in &instances {
        let parts = instance.parts(&InstanceOptions::default());
        queries.extend(parts.iter().map(Query::one));
    }
    let home = Whereabouts::of(intent, seen).vpc();
    let is_ours_and_live = |instance: &&Instance| {
        !instance.state.is_ending() && instance.vpc.as_ref() == home.map(|vpc| &vpc.id)
    };
    if let Some(bastion) = &intent.bastion
        && !instances.iter().any(is_ours_and_live)
    {
        queries.extend(bastion.image.reads(&bastion.instance_type, seen));
    }
    queries
}

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &mut Layout,
) -> Result<(), Problem> {
    draft.area = Area::Bastion;
    let mut instances: Vec<_> = instances(intent, &draft.snapshot.inventory)
        .into_iter()
        .filter_map(|instance| draft.owner.owned(instance))
        .collect();
    let Some(wanted) = &intent.bastion else {
        remove(draft, intent, &instances);
        return Ok(());
    };

    instances.retain(|instance| !instance.state.is_ending());
    let id: Id<Instance> = match instances.first() {
        Some(&instance) => {
            update(draft, intent, wanted, instance);
            instance.id.clone()
        }
        None if layout.subnets.iter().all(|subnet| subnet.public) => {
            draft.warn("there is no bastion, since the cluster has no private subnet".into());
            return Ok(());
        }
        None => {
            let launch = launch(draft, intent, layout, wanted)?;
            draft.create(Ec2Write::Launch(Box::new(launch)), []).id()
        }
    };
    for other in instances.into_iter().skip(1) {
        draft.warn(format!("{} is a second bastion", other.mention()));
    }
    if let Some(instance) = draft.world.instances.get(&id)
        && instance.state == InstanceState::Pending
    {
        draft.wait(Milestone::Ready(id.handle()), []);
    }
    layout.bastion = Some(id);
    Ok(())
}

fn update(
    draft: &mut Draft,
    intent: &ClusterIntent,
    wanted: &BastionIntent,
    instance: Owned<Instance>,
) {
    let tags = tags(draft.owner, intent);
    intent.retag(draft, instance, &tags);
    for part in instance.parts(&InstanceOptions::default()) {
        if let Some(part) = draft.owner.owned(&part) {
            intent.retag(draft, part, &tags);
        }
    }
    if instance.instance_type != wanted.instance_type {
        draft.warn(format!(
            "the bastion stays a {}: terminate it to get a {}",
            instance.instance_type, wanted.instance_type
        ));
    }
}

/// Its group goes once neither an instance nor a rule uses it.
fn remove(draft: &mut Draft, intent: &ClusterIntent, instances: &[Owned<Instance>]) {
    let mut after = draft.steps_in(Area::SecurityGroups);
    for &instance in instances {
        let termination = if instance.state.is_ending() {
            None
        } else {
            Some(draft.delete(instance, []))
        };
        after.push(draft.wait(Milestone::Gone(instance.handle()), termination));
    }
    let mut groups = groups::named_for(intent, &draft.snapshot.inventory, role::BASTION);
    if let Some(group) = groups.find_map(|group| draft.owner.owned(group)) {
        draft.delete(group, after);
    }
}

fn launch(
    draft: &Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &BastionIntent,
) -> Result<Launch, Problem> {
    let subnet = layout
        .regular_subnets(true)
        .next()
        .ok_or_else(|| draft.problem("a bastion needs a public subnet".into()))?;
    let image = wanted
        .image
        .bootable(&wanted.instance_type, draft.snapshot)
        .map_err(|reason| draft.problem(format!("bastion: {reason}")))?;
    Ok(Launch {
        identity: format!("{} bastion", intent.name),
        vpc: layout.vpc.clone(),
        zone: subnet.zone.clone(),
        subnet: subnet.id.clone(),
        groups: Vec::from_iter(layout.groups.get(role::BASTION).cloned()),
        primary_ipv6: false,
        root_device: image.root_device().unwrap_or_default(),
        image: image.id,
        host: None,
        user_data: UserData::Bytes(Confidential::default()),
        tags: tags(draft.owner, intent),
        options: InstanceOptions {
            instance_type: wanted.instance_type.clone(),
            key_name: wanted.key_name.clone(),
            public_ip: subnet.cidr.is_some().then_some(true),
            ..InstanceOptions::default()
        },
    })
}
