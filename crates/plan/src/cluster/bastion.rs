//! The bastion: one instance in a public subnet. A changed spec never replaces it, since people may be logged in.

use super::{BastionIntent, ClusterIntent, Layout};
use crate::draft::Draft;
use crate::model::*;
use crate::names::{self, role};
use crate::value::Tags;
use crate::write::{Ec2Write, InstanceOptions, Launch, Milestone, UserData};
use crate::{Area, Problem};

fn tags(intent: &ClusterIntent) -> Tags {
    intent.tags_for(&format!("{}-bastion", intent.name), role::BASTION)
}

fn instances<'a>(
    intent: &'a ClusterIntent,
    seen: &'a Inventory,
) -> impl Iterator<Item = &'a Instance> + Clone {
    let is_bastion =
        |it: &&Instance| intent.owns(*it) && names::has(&it.tags, names::ROLE, role::BASTION);
    seen.instances
        .iter()
        .filter(is_bastion)
        .filter(|instance| instance.state != InstanceState::Terminated)
}

fn old_group<'a>(intent: &ClusterIntent, seen: &'a Inventory) -> Option<&'a SecurityGroup> {
    let name = names::security_group(&intent.name, role::BASTION);
    seen.groups
        .iter()
        .find(|group| group.name == name && intent.owns(*group))
}

pub(super) fn reads(intent: &ClusterIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = Vec::new();
    if intent.bastion.is_some() || old_group(intent, seen).is_some() {
        queries.push(Query::list(
            Kind::Instance,
            [Key::Owner(intent.name.clone())],
        ));
    }
    let parts =
        instances(intent, seen).flat_map(|instance| instance.parts(&InstanceOptions::default()));
    queries.extend(parts.map(|part| Query::one(&part)));
    if let Some(bastion) = intent
        .bastion
        .as_ref()
        .filter(|_| instances(intent, seen).all(|it| it.state.is_ending()))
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
    let seen = &draft.snapshot.inventory;
    let ours = instances(intent, seen)
        .filter(|instance| instance.vpc.as_ref().is_none_or(|vpc| *vpc == layout.vpc));
    let Some(wanted) = &intent.bastion else {
        let mut after = draft.steps_in(Area::SecurityGroups);
        for instance in ours {
            let asked = (!instance.state.is_ending()).then(|| draft.delete(instance, []));
            after.push(draft.wait(Milestone::Gone(instance.handle()), asked));
        }
        if let Some(group) = old_group(intent, seen).filter(|group| group.vpc == layout.vpc) {
            draft.delete(group, after);
        }
        return Ok(());
    };

    let mut live = ours.filter(|instance| !instance.state.is_ending());
    let id = match live.next() {
        Some(instance) => {
            for part in [instance.handle()]
                .into_iter()
                .chain(instance.parts(&InstanceOptions::default()))
            {
                draft.ensure_tags(&part, &tags(intent), &intent.tag_record.common);
            }
            if instance.instance_type != wanted.instance_type {
                draft.warn(format!(
                    "the bastion stays a {}: terminate it to get a {}",
                    instance.instance_type, wanted.instance_type
                ));
            }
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
    live.for_each(|other| draft.warn(format!("{} is a second bastion", draft.mention(other))));
    if let Some(pending) = draft
        .world
        .instances
        .get(&id)
        .filter(|it| it.state == InstanceState::Pending)
        .map(Resource::handle)
    {
        draft.wait(Milestone::Ready(pending), []);
    }
    layout.bastion = Some(id);
    Ok(())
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
        groups: layout
            .groups
            .get(role::BASTION)
            .cloned()
            .into_iter()
            .collect(),
        primary_ipv6: false,
        image: image.id.to_string(),
        root_device: image.root_device.clone(),
        host: None,
        user_data: UserData::Bytes(Confidential::default()),
        tags: tags(intent),
        options: InstanceOptions {
            instance_type: wanted.instance_type.clone(),
            key_name: wanted.key_name.clone(),
            public_ip: subnet.cidr.map(|_| true),
            ..InstanceOptions::default()
        },
    })
}
