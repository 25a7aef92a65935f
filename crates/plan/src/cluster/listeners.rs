//! The listeners of a network load balancer, and their target groups.

use super::{BalancerIntent, ClusterIntent, Layout, ListenerIntent};
use crate::draft::Draft;
use crate::model::balancer_attribute::{
    CUT_DEREGISTERED, CUT_UNHEALTHY, DRAIN_UNHEALTHY, PRESERVE_CLIENT_IP,
};
use crate::model::*;
use crate::names::{self, role};
use crate::value::{Id, StepId, Tags};
use crate::write::{ElbWrite, NewListener, NewTargetGroup};
use crate::{Area, Problem};

/// Names are unique in an account and five characters can collide, so a target group has a few to try.
const NAMES_PER_GROUP: usize = 3;

/// One listener of one load balancer.
struct Port<'a> {
    balancer: &'a BalancerIntent,
    listener: &'a ListenerIntent,
    prefix: &'static str,
}

impl<'a> Port<'a> {
    fn all(balancer: &'a BalancerIntent) -> impl Iterator<Item = Self> {
        let extra = balancer
            .extra_listeners
            .iter()
            .map(|listener| (listener, names::EXTRA_TARGET_PREFIX));
        let all = [(&balancer.api, names::API_TARGET_PREFIX)]
            .into_iter()
            .chain(extra);
        all.map(move |(listener, prefix)| Self {
            balancer,
            listener,
            prefix,
        })
    }

    fn target_names(&self) -> impl Iterator<Item = String> + use<> {
        let (prefix, seed) = (
            self.prefix,
            format!("{} {}", self.balancer.name, self.listener.port),
        );
        (0..NAMES_PER_GROUP)
            .map(move |attempt| names::target_group(prefix, &format!("{seed} {attempt}")))
    }

    fn can_use(&self, group: &TargetGroup) -> bool {
        group.name.starts_with(self.prefix)
            && group.port == self.listener.target_port
            && self.listener.ipv6.is_none_or(|ipv6| ipv6 == group.ipv6)
    }
}

pub(super) fn possible_target_names(balancer: &BalancerIntent) -> Vec<String> {
    Port::all(balancer)
        .flat_map(|port| port.target_names())
        .collect()
}

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    wanted: &BalancerIntent,
    balancer: &LoadBalancer,
) -> Result<(), Problem> {
    let seen = &draft.snapshot.inventory;
    let tags = intent.tags_for(&wanted.name, role::API);
    let target_of = |listener: &Listener| {
        listener
            .target_group
            .as_ref()
            .and_then(|id| seen.target_groups.get(id))
    };
    let is_ours = |listener: &Listener| {
        intent.owns(listener) || target_of(listener).is_some_and(|it| intent.owns(it))
    };

    for port in Port::all(wanted) {
        let current = seen
            .listeners
            .under(&balancer.id)
            .find(|listener| listener.port == port.listener.port);
        if current.is_some_and(|listener| !is_ours(listener)) {
            draft.keep(format!(
                "the listener that someone made on port {} of {}",
                port.listener.port, wanted.name
            ));
            continue;
        }
        if current.is_some_and(|listener| {
            listener.target_group.is_some() && target_of(listener).is_none()
        }) {
            draft.plan_again();
            continue;
        }
        let in_place = current
            .and_then(target_of)
            .filter(|group| intent.owns(*group) && group.port == port.listener.target_port);
        let in_place =
            in_place.filter(|group| port.listener.ipv6.is_none_or(|ipv6| ipv6 == group.ipv6));
        if let (Some(listener), None) = (current, in_place)
            && draft.snapshot.denied.contains(MODIFY_LISTENER)
        {
            draft.warn(format!(
                "{MODIFY_LISTENER} is denied, so port {} of {} keeps the wrong target group",
                listener.port, wanted.name
            ));
            continue;
        }
        let target_group =
            match in_place.or_else(|| spare_target_group(draft, intent, layout, &port)) {
                Some(group) => group.id.clone(),
                None => create_target_group(draft, layout, &port, &tags)?,
            };
        let configured = configure_target_group(draft, intent, &port, &target_group, &tags);
        match current {
            Some(listener) => {
                intent.retag(draft, listener, &tags);
                if in_place.is_none() {
                    draft.write_if_allowed(
                        ElbWrite::RedirectListener {
                            listener: listener.id.clone(),
                            target_group,
                        },
                        configured,
                    );
                }
            }
            None => {
                let (balancer, port, tags) =
                    (balancer.id.clone(), port.listener.port, tags.clone());
                draft.write(
                    ElbWrite::CreateListener(NewListener {
                        balancer,
                        port,
                        target_group,
                        tags,
                    }),
                    configured,
                );
            }
        }
    }

    for listener in seen
        .listeners
        .under(&balancer.id)
        .filter(|it| Port::all(wanted).all(|port| port.listener.port != it.port))
    {
        // Clients may still use an API listener on an earlier port.
        let is_extra = target_of(listener)
            .is_some_and(|group| group.name.starts_with(names::EXTRA_TARGET_PREFIX));
        if is_ours(listener) && is_extra {
            draft.delete(listener, []);
        } else {
            draft.keep(format!(
                "the listener on port {} of {}",
                listener.port, wanted.name
            ));
        }
    }
    Ok(())
}

const MODIFY_LISTENER: &str = "elasticloadbalancing:ModifyListener";

/// A group without a listener: one from a crash, or one whose listener was deleted and whose targets are still there.
fn spare_target_group<'a>(
    draft: &Draft<'a>,
    intent: &ClusterIntent,
    layout: &Layout,
    port: &Port,
) -> Option<&'a TargetGroup> {
    let is_unused = |group: &TargetGroup| {
        draft
            .world
            .listeners
            .iter()
            .all(|listener| listener.target_group.as_ref() != Some(&group.id))
    };
    let is_ours_by_name = |group: &TargetGroup| port.target_names().any(|name| name == group.name);
    let is_named_by_capa = |group: &TargetGroup| {
        group.balancers.is_empty()
            && !intent
                .balancers
                .iter()
                .flat_map(possible_target_names)
                .any(|name| name == group.name)
    };
    let groups = draft
        .snapshot
        .inventory
        .target_groups
        .iter()
        .filter(|group| group.vpc == layout.vpc);
    let mut spare =
        groups.filter(|group| intent.owns(*group) && port.can_use(group) && is_unused(group));
    spare
        .clone()
        .find(|group| is_ours_by_name(group))
        .or_else(|| spare.find(|group| is_named_by_capa(group)))
}

fn create_target_group(
    draft: &mut Draft,
    layout: &Layout,
    port: &Port,
    tags: &Tags,
) -> Result<Id<TargetGroup>, Problem> {
    let is_free = |name: &String| {
        draft
            .world
            .target_groups
            .iter()
            .all(|group| group.name != *name)
    };
    let name = port.target_names().find(is_free).ok_or_else(|| {
        let names = port.target_names().collect::<Vec<_>>().join(", ");
        draft.problem(format!(
            "{}: the target group names {names} are all taken",
            port.balancer.field
        ))
    })?;
    let all_have_ipv6 = layout.ipv6.is_some()
        && layout
            .subnets
            .iter()
            .all(|it| it.public || it.ipv6.is_some());
    let new = NewTargetGroup {
        name,
        vpc: layout.vpc.clone(),
        port: port.listener.target_port,
        ipv6: port.listener.ipv6.unwrap_or(all_have_ipv6),
        check: port.listener.check.clone(),
        tags: tags.clone(),
    };
    // AWS deletes a VPC from under a target group, but not from under a subnet. So a VPC that a lagging read takes for
    // an empty duplicate must have a subnet first.
    let first_subnet = layout
        .subnets
        .iter()
        .map(|subnet| subnet.id.raw.pending_on())
        .min()
        .flatten();
    Ok(draft.create(ElbWrite::CreateTargetGroup(new), first_subnet))
}

/// Returns what a listener must wait for: under CAPA's policy the attributes cannot be read, so a group that has a
/// listener is taken to have them.
fn configure_target_group(
    draft: &mut Draft,
    intent: &ClusterIntent,
    port: &Port,
    id: &Id<TargetGroup>,
    tags: &Tags,
) -> Vec<StepId> {
    let Some(group) = draft.world.target_groups.get(id).cloned() else {
        return Vec::new();
    };
    let on = group.handle();
    intent.retag(draft, &group, tags);
    if group.check != port.listener.check {
        draft.write_if_allowed(
            ElbWrite::SetHealthCheck {
                group: id.clone(),
                check: port.listener.check.clone(),
            },
            [],
        );
    }
    let mut wanted = vec![
        (CUT_UNHEALTHY, "false".to_owned()),
        (DRAIN_UNHEALTHY, "300".to_owned()),
        (
            PRESERVE_CLIENT_IP,
            port.balancer.preserve_client_ip.to_string(),
        ),
    ];
    // Clients must not cling to a machine that has left. CAPA's groups lack this, and taking over changes nothing.
    let is_named_by_us = port.target_names().any(|name| name == group.name);
    wanted.extend(is_named_by_us.then(|| (CUT_DEREGISTERED, "true".to_owned())));
    let read = Query::Attributes(on.clone()).action();
    if draft.world.attributes_of(&on).is_some() || !draft.snapshot.denied.contains(read) {
        return draft.ensure_attributes(&group, &wanted);
    }
    draft.warn(format!(
        "{read} is denied, so changes to preserveClientIP do not reach target groups in use"
    ));
    let attributes = wanted
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value))
        .collect();
    Vec::from_iter(group.balancers.is_empty().then(|| {
        draft.write(
            ElbWrite::SetTargetGroupAttributes {
                group: id.clone(),
                attributes,
            },
            [],
        )
    }))
}

pub(super) fn remove_unused_target_groups(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
) {
    let world = &draft.world;
    let is_unused = |group: &&TargetGroup| {
        group.balancers.is_empty()
            && world
                .listeners
                .iter()
                .all(|it| it.target_group.as_ref() != Some(&group.id))
    };
    let unused: Vec<_> = world
        .target_groups
        .under(&layout.vpc)
        .filter(|it| intent.owns(*it))
        .filter(is_unused)
        .cloned()
        .collect();
    let is_listener_change = |step: &&crate::Step| {
        step.area == Area::LoadBalancers && step.subject.handle.kind == Kind::Listener
    };
    let after: Vec<_> = draft
        .steps()
        .iter()
        .filter(is_listener_change)
        .map(|step| step.id)
        .collect();
    for group in &unused {
        draft.delete(group, after.clone());
    }
}
