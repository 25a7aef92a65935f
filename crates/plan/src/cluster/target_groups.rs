//! The target groups of network load balancers: one for each listener.

use super::{BalancerIntent, Basis, ClusterIntent, Layout, ListenerIntent, PlacedSubnet};
use crate::draft::Draft;
use crate::model::balancer_attribute::{
    CUT_DEREGISTERED, CUT_UNHEALTHY, DRAIN_DEREGISTERED, DRAIN_UNHEALTHY, PRESERVE_CLIENT_IP,
};
use crate::model::*;
use crate::names::{self, role};
use crate::value::{Id, Rule, StepId, Tags};
use crate::write::{DRAIN_SECONDS, Ec2Write, ElbWrite, NewTargetGroup, Write};
use crate::{Area, Problem};

/// Names are unique in an account and five characters can collide, so a target group has a few to try.
const NAMES_PER_GROUP: usize = 3;

/// One listener of one load balancer.
pub(super) struct Port<'a> {
    pub balancer: &'a BalancerIntent,
    listener: &'a ListenerIntent,
    /// How the name of its target group starts.
    prefix: &'static str,
}

impl<'a> Port<'a> {
    /// The API's, then the extra ones.
    pub fn all(balancer: &'a BalancerIntent) -> impl Iterator<Item = Self> {
        let api = move |listener| Self {
            balancer,
            listener,
            prefix: names::API_TARGET_PREFIX,
        };
        let extra = move |listener| Self {
            balancer,
            listener,
            prefix: names::EXTRA_TARGET_PREFIX,
        };
        let for_api = std::iter::once(&balancer.api).chain(&balancer.endpoint_listener);
        for_api
            .map(api)
            .chain(balancer.extra_listeners.iter().map(extra))
    }

    pub fn number(&self) -> u16 {
        self.listener.port
    }

    /// A group's port and IP family cannot change.
    pub fn can_forward_to(&self, group: &TargetGroup) -> bool {
        group.port == self.listener.target_port
            && self.listener.ipv6.is_none_or(|ipv6| ipv6 == group.ipv6)
    }

    fn target_names(&self) -> impl Iterator<Item = String> + use<> {
        let prefix = self.prefix;
        let seed = format!("{} {}", self.balancer.name, self.number());
        (0..NAMES_PER_GROUP)
            .map(move |attempt| names::target_group(prefix, &format!("{seed} {attempt}")))
    }

    fn has_named(&self, group: &TargetGroup) -> bool {
        self.target_names().any(|name| name == group.name)
    }
}

/// Every name that we might give a target group of this cluster.
pub(super) fn possible_names(intent: &ClusterIntent) -> impl Iterator<Item = String> {
    let ports = intent.balancers.iter().flat_map(Port::all);
    ports.flat_map(|port| port.target_names())
}

/// A group for a port that has none: a spare one, or else a new one.
pub(super) fn obtain(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    port: &Port,
    tags: &Tags,
) -> Result<Id<TargetGroup>, Problem> {
    match find_spare(draft, intent, port) {
        Some(group) => Ok(group.id.clone()),
        None => create(draft, layout, port, tags),
    }
}

/// A group without a listener: one from a crash, or one whose listener was deleted and whose targets are still there.
fn find_spare<'a>(
    draft: &Draft<'a>,
    intent: &ClusterIntent,
    port: &Port,
) -> Option<&'a TargetGroup> {
    let groups = &draft.snapshot.inventory.target_groups;
    let spare: Vec<_> = groups
        .iter()
        .filter(|group| draft.owner.owned(*group).is_some())
        .filter(|group| group.name.starts_with(port.prefix) && port.can_forward_to(group))
        .filter(|group| !has_listener(&draft.world, group))
        .collect();
    let is_left_by_capa = |group: &TargetGroup| {
        group.balancers.is_empty() && !possible_names(intent).any(|name| name == group.name)
    };
    let ours = spare.iter().copied().find(|group| port.has_named(group));
    ours.or_else(|| spare.into_iter().find(|group| is_left_by_capa(group)))
}

fn has_listener(world: &Inventory, group: &TargetGroup) -> bool {
    let forwards_to_it = |listener: &Listener| listener.target_group.as_ref() == Some(&group.id);
    world.listeners.iter().any(forwards_to_it)
}

fn create(
    draft: &mut Draft,
    layout: &Layout,
    port: &Port,
    tags: &Tags,
) -> Result<Id<TargetGroup>, Problem> {
    let existing = &draft.world.target_groups;
    let is_free = |name: &String| existing.iter().all(|group| group.name != *name);
    let Some(name) = port.target_names().find(is_free) else {
        let names: Vec<_> = port.target_names().collect();
        return Err(draft.problem(format!(
            "{}: the target group names {} are all taken",
            port.balancer.field,
            names.join(", ")
        )));
    };
    let is_private_without_ipv6 = |subnet: &PlacedSubnet| !subnet.public && subnet.ipv6.is_none();
    let machines_have_ipv6 =
        layout.ipv6.is_some() && !layout.subnets.iter().any(is_private_without_ipv6);
    let new = NewTargetGroup {
        name,
        vpc: layout.vpc.clone(),
        port: port.listener.target_port,
        ipv6: port.listener.ipv6.unwrap_or(machines_have_ipv6),
        check: port.listener.check.clone(),
        tags: tags.clone(),
    };
    // AWS deletes a VPC from under a target group, but not from under a subnet. So a VPC that a lagging read takes for
    // an empty duplicate must have a subnet first.
    let first_subnet = first_subnet_creation(layout);
    Ok(draft
        .create(ElbWrite::CreateTargetGroup(new), first_subnet)
        .id())
}

/// `None` if a subnet exists already.
fn first_subnet_creation(layout: &Layout) -> Option<StepId> {
    let mut creations = Vec::new();
    for subnet in &layout.subnets {
        creations.push(subnet.id.raw.pending_on()?);
    }
    creations.into_iter().min()
}

/// Returns what a listener must wait for: under CAPA's policy the attributes cannot be read, so a group that has a
/// listener is taken to have them.
pub(super) fn configure(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    port: &Port,
    id: &Id<TargetGroup>,
    tags: &Tags,
) -> Vec<StepId> {
    let group = draft.world.target_groups.get(id).cloned();
    let Some(group) = group.as_ref().and_then(|group| draft.owner.owned(group)) else {
        return Vec::new();
    };
    intent.retag(draft, group, tags);
    if group.check != port.listener.check {
        let set_check = ElbWrite::SetHealthCheck {
            group: id.clone(),
            check: port.listener.check.clone(),
        };
        draft.write_if_allowed(group, set_check, []);
    }

    let wanted = attributes(port, &group, draft.world.attributes_of(&group.handle()));
    let read = Query::Attributes(group.handle()).action();
    let are_known = draft.world.attributes_of(&group.handle()).is_some();
    if are_known || !draft.snapshot.denied.contains(read) {
        // The machines must admit its traffic first, from wherever that will come.
        let is_in_use = !group.balancers.is_empty();
        let for_clients = layout.groups.get(role::SERVICE_BALANCER);
        let after = draft.steps_where(|write| {
            matches!(write, Write::Ec2(Ec2Write::Grant { group, .. }) if is_in_use && Some(group) == for_clients)
        });
        return draft.ensure_attributes(group, &wanted, &after);
    }
    draft.warn(format!(
        "{read} is denied, so changes to preserveClientIP do not reach target groups in use"
    ));
    if !group.balancers.is_empty() {
        return Vec::new();
    }
    let set_all = ElbWrite::SetTargetGroupAttributes {
        group: id.clone(),
        attributes: wanted
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value))
            .collect(),
    };
    vec![draft.write(group, set_all, [])]
}

fn attributes(
    port: &Port,
    group: &TargetGroup,
    current: Option<&Attributes>,
) -> Vec<(&'static str, String)> {
    let preserve_client_ip = port.balancer.preserve_client_ip;
    let mut attributes = vec![
        (CUT_UNHEALTHY, "false".into()),
        (DRAIN_UNHEALTHY, "300".into()),
        (PRESERVE_CLIENT_IP, preserve_client_ip.to_string()),
    ];
    // Clients must not cling to a machine that has left. CAPA's groups lack this, and taking over changes nothing.
    if port.has_named(group) {
        attributes.push((CUT_DEREGISTERED, "true".into()));
        // Only along with that, so that an upgrade writes nothing to a group of an earlier release.
        let cuts = current.and_then(|current| current.get(CUT_DEREGISTERED));
        if cuts.is_none_or(|cuts| cuts != "true") {
            attributes.push((DRAIN_DEREGISTERED, DRAIN_SECONDS.to_string()));
        }
    }
    attributes
}

/// The name of a load balancer that someone deleted after it left the spec, if the API is about to fall open for lack
/// of the rules that left with it. Its target group is all that AWS still has of it.
pub(super) fn lapsed_balancer(
    draft: &Draft,
    intent: &ClusterIntent,
    layout: &Layout,
) -> Option<String> {
    let seen = &draft.snapshot.inventory;
    if !is_about_to_fall_open(seen, intent, layout) {
        return None;
    }
    let name = seen.target_groups.iter().find_map(|group| {
        let is_orphan = group.name.starts_with(names::API_TARGET_PREFIX)
            && group.balancers.is_empty()
            && draft.owner.owned(group).is_some()
            && !possible_names(intent).any(|name| name == group.name);
        let balancer = group.tags.get(names::NAME)?;
        let is_dropped = intent
            .balancers
            .iter()
            .all(|wanted| wanted.name != *balancer);
        (is_orphan && is_dropped).then_some(balancer)
    });
    name.cloned()
}

/// Whether the API is restricted in AWS, and no longer in the spec.
pub(super) fn is_about_to_fall_open(
    seen: &Inventory,
    intent: &ClusterIntent,
    layout: &Layout,
) -> bool {
    let front = layout
        .groups
        .get(role::API_BALANCER)
        .and_then(|id| seen.groups.get(id));
    let wanted = intent
        .groups
        .iter()
        .filter(|group| group.role == role::API_BALANCER);
    let is_open_by_default = wanted
        .flat_map(|group| &group.rules)
        .any(|rule| matches!(rule.basis, Basis::Default { .. } | Basis::Lapsed { .. }));
    is_open_by_default
        && front.is_some_and(|front| !front.ingress.keys().any(Rule::is_from_the_world))
}

pub(super) fn remove_unused(draft: &mut Draft, layout: &Layout) {
    // One of them is the evidence.
    if layout.lapsed_balancer.is_some() {
        return;
    }
    let groups = draft.world.target_groups.clone();
    let unused: Vec<_> = groups
        .iter()
        .filter(|group| group.balancers.is_empty() && !has_listener(&draft.world, group))
        .filter_map(|group| draft.owner.owned(group))
        .collect();
    let listener_changes: Vec<_> = draft
        .steps()
        .iter()
        .filter(|step| step.area == Area::LoadBalancers)
        .filter(|step| step.subject.handle.kind == Kind::Listener)
        .map(|step| step.id)
        .collect();
    for group in unused {
        draft.delete(group, listener_changes.clone());
    }
}
