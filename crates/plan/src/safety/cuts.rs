//! Objects to a step after which something no longer works that did before it, and that is still wanted.

use super::access::{Groups, admits, covers_port, describe, rules_of};
use super::{Objection, Scene, Verdict, api_path, deletions, opens, timeline};
use crate::cluster::Basis;
use crate::model::balancer_attribute::PRESERVE_CLIENT_IP;
use crate::model::*;
use crate::value::{Cidr, Id, Rule, Source, StepId, Traffic};
use crate::write::{ClassicWrite, DnsWrite, Ec2Write, ElbWrite, Write, WriteTarget};

pub(super) fn may_cut(write: &Write) -> bool {
    let is_deletion = matches!(write.target(), WriteTarget::Deleted(_));
    is_deletion
        || matches!(
            write,
            Write::Ec2(
                Ec2Write::Revoke { .. }
                    | Ec2Write::SetRoute { replace: true, .. }
                    | Ec2Write::DeleteRoute { .. }
            ) | Write::Route53(DnsWrite::MoveRecord { .. })
                | Write::ClassicElb(ClassicWrite::SetGroups { .. })
                | Write::Elb(
                    ElbWrite::SetGroups { .. }
                        | ElbWrite::RedirectListener { .. }
                        | ElbWrite::SetTargetGroupAttributes { .. }
                )
        )
}

pub(super) fn judge(
    scene: Scene,
    before: &Inventory,
    step: StepId,
    write: &Write,
) -> Result<(), Objection> {
    if let WriteTarget::Deleted(handle) = write.target() {
        deletions::check(scene, before, &handle)?;
    }
    let after = &timeline::with(before, step, write);
    api_path::check(scene, before, after)?;
    Change {
        scene,
        before,
        after,
    }
    .check()
}

/// A verdict for each of `rules`. Of two that can stand in for each other, the first goes and the second stays.
pub(super) fn judge_revokes(
    scene: Scene,
    mut worlds: Vec<Inventory>,
    group: &Id<SecurityGroup>,
    rules: &[Rule],
) -> Vec<Verdict> {
    let wanted = scene.access.wants_in(group).iter().map(|want| &want.rule);
    let found = scene.seen.groups.get(group);
    if found.is_some_and(|found| found.lacks_room_for(wanted, scene.access.rule_quota)) {
        // It can only revoke first, and the plan warns of that. What it loses must still come back.
        for world in &mut worlds {
            grant_what_may_be(scene, world, group);
        }
    }

    let mut verdicts = Vec::new();
    for rule in rules {
        let without_it = |before: &Inventory| {
            check_clients(scene, before, group, rule)?;
            let mut after = before.clone();
            after.groups.update(group, |group| {
                group.ingress.remove(rule);
            });
            Change {
                scene,
                before,
                after: &after,
            }
            .check()?;
            Ok(after)
        };
        match worlds.iter().map(without_it).collect() {
            Ok(next) => {
                worlds = next;
                verdicts.push(Ok(Vec::new()));
            }
            Err(objection) => verdicts.push(Err(objection)),
        }
    }
    verdicts
}

fn grant_what_may_be(scene: Scene, world: &mut Inventory, group: &Id<SecurityGroup>) {
    let wanted = scene.access.wants_in(group).iter().map(|want| &want.rule);
    let safe: Vec<_> = wanted
        .filter(|rule| opens::judge_grant(scene, world, group, rule).is_ok())
        .map(|rule| (rule.clone(), String::new()))
        .collect();
    world
        .groups
        .update(group, |group| group.ingress.extend(safe));
}

/// The machines go on admitting a target group's clients until it is known to have stopped passing their addresses on.
fn check_clients(
    scene: Scene,
    world: &Inventory,
    group: &Id<SecurityGroup>,
    rule: &Rule,
) -> Result<(), Objection> {
    if scene.access.group_for_clients.as_ref() != Some(group) || !rule.is_from_the_world() {
        return Ok(());
    }
    for (balancer, served) in wanted_ports(scene, world) {
        let Some(target) = served.group else { continue };
        // Where the spec wants the addresses passed on and yet not this rule, the machines admit the group instead.
        let wanted = scene.access.balancers.get(&balancer.id);
        if !covers_port(rule, served.target_port)
            || wanted.is_some_and(|wanted| wanted.preserves_client_ip)
        {
            continue;
        }
        match preserves_client_ip(world, target) {
            Some(false) => {}
            Some(true) => {
                return Err(format!(
                    "{} still passes its clients' addresses on",
                    target.mention()
                ));
            }
            None => {
                return Err(format!(
                    "{} may still pass its clients' addresses on. Allow {}, or turn its {PRESERVE_CLIENT_IP} off and \
                     revoke the rule yourself",
                    target.mention(),
                    Query::Attributes(target.handle()).action()
                ));
            }
        }
    }
    Ok(())
}

/// Unknown where the attributes cannot be read.
fn preserves_client_ip(world: &Inventory, group: &TargetGroup) -> Option<bool> {
    let attributes = world.attributes_of(&group.handle())?;
    Some(attributes.get(PRESERVE_CLIENT_IP)? == "true")
}

/// The listeners in `world` that must go on working.
fn wanted_ports<'w>(
    scene: Scene,
    world: &'w Inventory,
) -> Vec<(&'w LoadBalancer, ForwardedPort<'w>)> {
    let mut wanted = Vec::new();
    for (id, access) in &scene.access.balancers {
        let Some(balancer) = world.balancers.get(id) else {
            continue;
        };
        for served in world.forwarded_ports(balancer) {
            if access.ports.contains(&served.port) {
                wanted.push((balancer, served));
            }
        }
    }
    wanted
}

/// The world on either side of one step.
struct Change<'a> {
    scene: Scene<'a>,
    before: &'a Inventory,
    after: &'a Inventory,
}

impl Change<'_> {
    fn check(&self) -> Result<(), Objection> {
        let access = self.scene.access;
        // Rules add up over the groups that something is in, so one may take over from another.
        for groups in &access.machines {
            self.check_rules(groups, groups)?;
        }
        for id in access.balancers.keys() {
            if let Some(before) = self.before.balancers.get(id)
                && let Some(after) = self.after.balancers.get(id)
            {
                self.check_rules(&before.groups, &after.groups)?;
            }
        }
        self.check_listeners()
    }

    /// For something that is in these groups before the step, and in those after it.
    fn check_rules(&self, before: &Groups, after: &Groups) -> Result<(), Objection> {
        let remains = |rule: &&Rule| rules_of(self.after, after).any(|other| other == *rule);
        for lost in rules_of(self.before, before).filter(|rule| !remains(rule)) {
            for wanted in self.wanted_flows(after) {
                if let Some(flow) = wanted.overlap(lost)
                    && !admits(self.after, after, &flow)
                {
                    return Err(format!(
                        "it would cut off {}, which the spec does not exclude",
                        describe(self.before, &flow)
                    ));
                }
            }
        }
        Ok(())
    }

    fn wanted_flows(&self, groups: &Groups) -> Vec<Rule> {
        let mut flows = Vec::new();
        for access in groups
            .iter()
            .filter_map(|id| self.scene.access.groups.get(id))
        {
            // A fallback stands in for the machines' addresses. Nobody wants the rest of it.
            let wants = access
                .wants
                .iter()
                .filter(|want| want.basis != Basis::Fallback);
            flows.extend(wants.map(|want| want.rule.clone()));
            for &traffic in &access.from_nats {
                let sources = self.addresses_that_machines_leave_from().map(Source::Cidr);
                flows.extend(sources.map(|source| Rule { traffic, source }));
            }
        }
        flows
    }

    fn addresses_that_machines_leave_from(&self) -> impl Iterator<Item = Cidr> {
        let world = self.before;
        let subnets = self.scene.access.subnets.iter();
        let tables = subnets.filter_map(|subnet| world.route_table_of(subnet));
        let routes = tables.flat_map(|table| table.routes.values());
        routes.filter_map(|route| match &route.target {
            RouteTarget::Nat(id) => {
                world
                    .nat_gateways
                    .get(id)
                    .filter(|nat| nat.phase == Phase::Ready)?
                    .ip
            }
            RouteTarget::Gateway(..) | RouteTarget::Other(_) => None,
        })
    }

    fn check_listeners(&self) -> Result<(), Objection> {
        let remaining = wanted_ports(self.scene, self.after);
        for (balancer, served) in wanted_ports(self.scene, self.before) {
            let still_works = remaining.iter().any(|(same, now)| {
                same.id == balancer.id
                    && now.port == served.port
                    && self.reaches_machines(self.after, same, *now)
            });
            if self.reaches_machines(self.before, balancer, served) && !still_works {
                return Err(format!(
                    "port {} of {} would no longer reach the machines",
                    served.port,
                    balancer.mention()
                ));
            }
        }
        Ok(())
    }

    /// The machines admit a load balancer by one of its groups, or by the addresses that its traffic comes from.
    fn reaches_machines(
        &self,
        world: &Inventory,
        balancer: &LoadBalancer,
        served: ForwardedPort,
    ) -> bool {
        let access = self.scene.access;
        let ipv6 = served.group.is_some_and(|group| group.ipv6);
        let preserves = served
            .group
            .and_then(|group| preserves_client_ip(world, group));
        let ranges = if preserves == Some(true) {
            &[Cidr::ANY_V4, Cidr::ANY_V6]
        } else {
            access.vpc_ranges.as_slice()
        };
        let by_range = ranges
            .iter()
            .filter(|range| range.is_ipv6() == ipv6)
            .copied()
            .map(Source::Cidr);
        let by_group = balancer.groups.iter().cloned().map(Source::Group);
        let traffic = Traffic::tcp(served.target_port, served.target_port);
        by_group
            .chain(by_range)
            .any(|source| admits(world, &access.backend, &Rule { traffic, source }))
    }
}
