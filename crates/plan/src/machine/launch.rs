//! Launches a machine that has no instance.

use super::{Choice, HostIntent, MachineIntent, upkeep};
use crate::draft::Draft;
use crate::model::*;
use crate::value::Id;
use crate::write::{Ec2Write, Launch, Milestone};
use crate::{Problem, names};

pub(super) fn reads(intent: &MachineIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = intent.image.reads(&intent.options.instance_type);
    queries.extend(intent.group_searches());
    let given = intent.options.interfaces.first();
    queries.extend(given.map(|id| Query::list(Kind::Interface, [Key::Id(id.raw.clone())])));
    let by_id = |id: &Id<Subnet>| Query::list(Kind::Subnet, [Key::Id(id.raw.clone())]);
    queries.extend(match (given, &intent.subnet) {
        (Some(given), _) => seen
            .interfaces
            .get(given)
            .map(|interface| by_id(&interface.subnet)),
        (None, Some(Choice::Search(search))) => Some(Query::Search(search.clone())),
        (None, Some(Choice::Id(id))) => Some(by_id(id)),
        (None, None) => None,
    });
    if let Some(HostIntent::Own { .. }) = intent.host {
        queries.push(Query::list(Kind::Host, [Key::Name(intent.instance_name())]));
    }
    queries
}

impl MachineIntent {
    /// The subnet that a launch would use, if there is one.
    pub fn launch_subnet(&self, seen: &Inventory) -> Option<Id<Subnet>> {
        Some(spot(self, seen).ok()?.subnet)
    }
}

/// Where an instance stands.
struct Spot {
    vpc: Id<Vpc>,
    subnet: Id<Subnet>,
    zone: String,
    ipv6: bool,
}

pub(super) fn plan(draft: &mut Draft, intent: &MachineIntent) -> Result<(), Problem> {
    let Some(bootstrap) = &intent.bootstrap else {
        return Ok(());
    };
    let (seen, options) = (&draft.snapshot.inventory, &intent.options);
    let image = intent
        .image
        .pick(&options.instance_type, seen)
        .map_err(|reason| draft.problem(reason))?;
    if let Some((wanted, least)) = options
        .root_volume
        .as_ref()
        .zip(image.root_size)
        .filter(|(it, least)| it.size < *least)
    {
        return Err(draft.problem(format!(
            "rootVolume.size is {} GiB, but image {} needs {least}",
            wanted.size, image.id
        )));
    }
    let spot = spot(intent, seen).map_err(|reason| draft.problem(reason))?;
    let groups = upkeep::wanted_groups(draft, intent, &spot.vpc);
    let (user_data, stored) = bootstrap.store(draft, intent)?;
    let launch = Launch {
        identity: intent.machine.clone(),
        host: host(draft, intent, &spot),
        vpc: spot.vpc,
        zone: spot.zone,
        subnet: spot.subnet,
        groups: groups.into_iter().collect(),
        primary_ipv6: spot.ipv6 && intent.primary_ipv6,
        image: image.id.to_string(),
        root_device: image.root_device.clone(),
        user_data,
        tags: intent.instance_tags(),
        options: options.clone(),
    };
    let instance: Id<Instance> = draft.create(Ec2Write::Launch(Box::new(launch)), stored);
    draft.wait(
        Milestone::Ready(Handle {
            kind: Kind::Instance,
            id: instance.raw.clone(),
        }),
        [],
    );
    upkeep::put_in_service(draft, intent, &instance);
    Ok(())
}

fn spot(intent: &MachineIntent, seen: &Inventory) -> Result<Spot, String> {
    let (site, wants_public) = (&intent.site, intent.options.public_ip == Some(true));
    let in_zone = |zone: &String| intent.zone.as_ref().is_none_or(|wanted| wanted == zone);
    let listed = |id: &Id<Subnet>| site.subnets.iter().find(|subnet| subnet.id == *id);
    let found: Vec<_> = match (intent.options.interfaces.first(), &intent.subnet) {
        (Some(given), _) => {
            let subnet = seen
                .interfaces
                .get(given)
                .and_then(|interface| seen.subnets.get(&interface.subnet));
            vec![subnet.ok_or_else(|| format!("network interface {given} does not exist"))?]
        }
        (None, Some(Choice::Id(id))) => {
            vec![
                seen.subnets
                    .get(id)
                    .ok_or_else(|| format!("subnet {id} does not exist"))?,
            ]
        }
        (None, Some(Choice::Search(search))) => seen.found(search, &seen.subnets).collect(),
        (None, None) => {
            let mut usable = site
                .subnets
                .iter()
                .filter(|it| !it.for_pods_only && (!it.edge || intent.zone.is_some()));
            let first = usable
                .find(|subnet| subnet.public == wants_public && in_zone(&subnet.zone))
                .zip(site.vpc.clone());
            let spot = first.map(|(it, vpc)| Spot {
                vpc,
                subnet: it.id.clone(),
                zone: it.zone.clone(),
                ipv6: it.ipv6,
            });
            return spot.ok_or_else(|| {
                format!(
                    "the cluster has no {} subnet{}",
                    names::role::of_subnet(wants_public),
                    place(intent)
                )
            });
        }
    };
    let fits = |subnet: &&&Subnet| {
        let for_pods_only = names::has(&subnet.tags, names::ASSOCIATION, "secondary");
        let is_public_enough = !wants_public
            || site.subnets.is_empty()
            || listed(&subnet.id).is_some_and(|it| it.public);
        in_zone(&subnet.zone) && !for_pods_only && is_public_enough
    };
    let best = found
        .iter()
        .filter(fits)
        .min_by_key(|subnet| site.vpc.as_ref() != Some(&subnet.vpc))
        .ok_or_else(|| {
            let public = if wants_public {
                " public subnet of the cluster"
            } else {
                " subnet for machines"
            };
            format!(
                "none of the {} subnets that the spec picks is a{public}{}",
                found.len(),
                place(intent)
            )
        })?;
    let ipv6 = listed(&best.id).map_or(best.ipv6.is_some(), |listed| listed.ipv6);
    Ok(Spot {
        vpc: best.vpc.clone(),
        subnet: best.id.clone(),
        zone: best.zone.clone(),
        ipv6,
    })
}

fn place(intent: &MachineIntent) -> String {
    intent
        .zone
        .as_ref()
        .map(|zone| format!(" in {zone}"))
        .unwrap_or_default()
}

fn host(draft: &mut Draft, intent: &MachineIntent, spot: &Spot) -> Option<Id<Host>> {
    let mut tags = match intent.host.as_ref()? {
        HostIntent::Given(id)
        | HostIntent::Own {
            recorded: Some(id), ..
        } => return Some(id.clone()),
        HostIntent::Own { tags, .. } => tags.clone(),
    };
    if let Some(host) = draft
        .world
        .hosts
        .iter()
        .find(|host| intent.is_tagged_as_ours(*host))
    {
        return Some(host.id.clone());
    }
    tags.extend(intent.instance_tags());
    let (identity, instance_type) = (
        format!("{} {}", spot.vpc, intent.machine),
        intent.options.instance_type.clone(),
    );
    Some(draft.create(
        Ec2Write::AllocateHost {
            identity,
            zone: spot.zone.clone(),
            instance_type,
            tags,
        },
        [],
    ))
}
