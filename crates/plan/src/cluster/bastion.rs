//! The bastion: one instance in a public subnet. A changed spec never replaces it, since people may be logged in.

use super::{BastionIntent, ClusterIntent, Layout};
use crate::draft::Draft;
use crate::model::*;
use crate::names::{self, role};
use crate::value::{Id, Tags};
use crate::write::{Ec2Write, InstanceOptions, Launch, Milestone, UserData};
use crate::{Area, Problem};

fn tags(intent: &ClusterIntent) -> Tags {
    intent.tags_for(&format!("{}-bastion", intent.name), role::BASTION)
}

fn instances<'a>(intent: &ClusterIntent, seen: &'a Inventory) -> Vec<&'a Instance> {
    seen.instances
        .iter()
        .filter(|instance| intent.owns(*instance))
        .filter(|instance| names::has(&instance.tags, names::ROLE, role::BASTION))
        .filter(|instance| instance.state != InstanceState::Terminated)
        .collect()
}

fn existing_group<'a>(intent: &ClusterIntent, seen: &'a Inventory) -> Option<&'a SecurityGroup> {
    let name = names::security_group(&intent.name, role::BASTION);
    seen.groups
        .iter()
        .find(|group| group.name == name && intent.owns(*group))
}

pub(super) fn reads(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = Vec::new();
    // Its group goes last, so without one there is no bastion left to remove.
    if intent.bastion.is_some() || existing_group(intent, seen).is_some() {
        let owner = Key::Owner(intent.name.clone());
        queries.push(Query::list(Kind::Instance, [owner]));
    }
    let instances = instances(intent, seen);
    for instance in &instances {
        let parts = instance.parts(&InstanceOptions::default());
        queries.extend(parts.iter().map(Query::one));
    }
    if let Some(bastion) = &intent.bastion
        && instances.iter().all(|instance| instance.state.is_ending())
    {
        queries.extend(bastion.image.reads(&bastion.instance_type));
    }
    queries
}

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &mut Layout,
) -> Result<(), Problem> {
    draft.area = Area::Bastion;
    let mut instances = instances(intent, &draft.snapshot.inventory);
    instances.retain(|instance| instance.vpc.as_ref().is_none_or(|vpc| *vpc == layout.vpc));
    let Some(wanted) = &intent.bastion else {
        remove(draft, intent, layout, &instances);
        return Ok(());
    };

    instances.retain(|instance| !instance.state.is_ending());
    let id: Id<Instance> = match instances.first() {
        Some(instance) => {
            update(draft, intent, wanted, instance);
            instance.id.clone()
        }
        None if layout.subnets.iter().all(|subnet| subnet.public) => {
            draft.warn("there is no bastion, since the cluster has no private subnet".into());
            return Ok(());
        }
        None => {
            let launch = launch(draft, intent, layout, wanted)?;
            draft.create(Ec2Write::Launch(Box::new(launch)), [])
        }
    };
    for other in instances.into_iter().skip(1) {
        draft.warn(format!("{} is a second bastion", draft.mention(other)));
    }
    if let Some(instance) = draft.world.instances.get(&id)
        && instance.state == InstanceState::Pending
    {
        draft.wait(Milestone::Ready(id.handle()), []);
    }
    layout.bastion = Some(id);
    Ok(())
}

fn update(draft: &mut Draft, intent: &ClusterIntent, wanted: &BastionIntent, instance: &Instance) {
    let tags = tags(intent);
    intent.retag(draft, instance, &tags);
    for part in instance.parts(&InstanceOptions::default()) {
        draft.ensure_tags(&part, &tags, &intent.tag_record.common);
    }
    if instance.instance_type != wanted.instance_type {
        draft.warn(format!(
            "the bastion stays a {}: terminate it to get a {}",
            instance.instance_type, wanted.instance_type
        ));
    }
}

/// Its group goes once neither an instance nor a rule uses it.
fn remove(draft: &mut Draft, intent: &ClusterIntent, layout: &Layout, instances: &[&Instance]) {
    let mut after = draft.steps_in(Area::SecurityGroups);
    for &instance in instances {
        let termination = if instance.state.is_ending() {
            None
        } else {
            Some(draft.delete(instance, []))
        };
        after.push(draft.wait(Milestone::Gone(instance.handle()), termination));
    }
    if let Some(group) = existing_group(intent, &draft.snapshot.inventory)
        && group.vpc == layout.vpc
    {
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
        .pick(&wanted.instance_type, &draft.world)
        .map_err(|reason| draft.problem(format!("bastion: {reason}")))?;
    Ok(Launch {
        identity: format!("{} bastion", intent.name),
        vpc: layout.vpc.clone(),
        zone: subnet.zone.clone(),
        subnet: subnet.id.clone(),
        groups: Vec::from_iter(layout.groups.get(role::BASTION).cloned()),
        primary_ipv6: false,
        image: image.id.to_string(),
        root_device: image.root_device.clone(),
        host: None,
        user_data: UserData::Bytes(Confidential::default()),
        tags: tags(intent),
        options: InstanceOptions {
            instance_type: wanted.instance_type.clone(),
            key_name: wanted.key_name.clone(),
            public_ip: subnet.cidr.is_some().then_some(true),
            ..InstanceOptions::default()
        },
    })
}
