//! When a rule that is no longer wanted may go: once all that takes its place is there.

use super::{ClusterIntent, GroupIntent, Layout, Peer, RuleIntent};
use crate::draft::Draft;
use crate::model::SecurityGroup;
use crate::names::role;
use crate::ownership::Owned;
use crate::value::{Cidr, Id, Rule, StepId};
use crate::write::{Ec2Write, ElbWrite, Write};
use crate::{Area, Problem};

/// The rules that one group is to lose.
pub(super) struct Revoke<'a> {
    role: String,
    admits_nat: bool,
    group: Owned<'a, SecurityGroup>,
    rules: Vec<Rule>,
}

impl<'a> Revoke<'a> {
    /// Absent if there is nothing to revoke.
    pub fn of(
        draft: &Draft<'a>,
        wanted: &GroupIntent,
        id: &Id<SecurityGroup>,
        rules: Vec<Rule>,
    ) -> Option<Self> {
        if rules.is_empty() {
            return None;
        }
        let group = draft
            .owner
            .owned(draft.snapshot.inventory.groups.get(id)?)?;
        let is_from_nat = |rule: &RuleIntent| matches!(rule.peer, Peer::NatAddresses { .. });
        Some(Self {
            role: wanted.role.clone(),
            admits_nat: wanted.rules.iter().any(is_from_nat),
            group,
            rules,
        })
    }

    pub fn plan(self, draft: &mut Draft) -> StepId {
        draft.area = Area::SecurityGroups;
        let mut after = draft.steps_where(|write| self.must_follow(write));
        // Traffic leaves through the old address until its route has moved.
        if self.admits_nat {
            after.extend(draft.steps_in(Area::NatGateways));
            after.extend(draft.steps_in(Area::RouteTables));
        }
        let revoke = Ec2Write::Revoke {
            group: self.group.id.clone(),
            rules: self.rules,
        };
        draft.write(self.group, revoke, after)
    }

    fn must_follow(&self, write: &Write) -> bool {
        match write {
            // A machine is in several groups, so a rule may have moved to another.
            Write::Ec2(Ec2Write::Grant { group, rules }) => {
                let takes_over = |(new, _): &(Rule, String)| {
                    self.rules.iter().any(|old| old.overlap(new).is_some())
                };
                *group == self.group.id || rules.iter().any(takes_over)
            }
            // These decide which addresses a load balancer's traffic comes from.
            Write::Elb(
                ElbWrite::SetTargetGroupAttributes { .. } | ElbWrite::RedirectListener { .. },
            ) => self.role == role::SERVICE_BALANCER,
            _ => false,
        }
    }
}

/// Revokes that wait until all grants are planned.
#[derive(Default)]
pub(super) struct Revokes<'a>(Vec<Revoke<'a>>);

impl<'a> Revokes<'a> {
    pub fn extend(&mut self, revoke: Option<Revoke<'a>>) {
        self.0.extend(revoke);
    }

    /// Plans the one for the load balancers' group, if there is one.
    pub fn plan_for_balancers(&mut self, draft: &mut Draft) -> Option<StepId> {
        let is_for_balancers = |revoke: &mut Revoke| revoke.role == role::API_BALANCER;
        let revoke = self.0.extract_if(.., is_for_balancers).next()?;
        Some(revoke.plan(draft))
    }

    pub fn plan_for_machines(self, draft: &mut Draft) {
        for revoke in self.0 {
            revoke.plan(draft);
        }
    }
}

/// Revokes the rules that were wanted only for a NAT gateway which the plan deletes, once the routes have left it.
pub(super) fn withdraw_nat_address(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &mut Layout,
    address: Option<Cidr>,
) -> Result<(), Problem> {
    let earlier = layout.clone();
    layout.nat_addresses.retain(|other| Some(*other) != address);
    let routes_moved = draft.steps_in(Area::RouteTables);
    let groups = draft.world.groups.clone();
    for wanted in &intent.groups {
        let group = layout
            .groups
            .get(&wanted.role)
            .and_then(|id| groups.get(id));
        let Some(group) = group.and_then(|group| draft.owner.owned(group)) else {
            continue;
        };
        let still_wanted = layout
            .wanted_rules(wanted)
            .map_err(|lack| draft.problem(format!("{lack} once its last NAT gateway is pruned")))?;
        let wanted_before = earlier
            .wanted_rules(wanted)
            .map_err(|lack| draft.problem(lack))?;
        let mut rules: Vec<_> = wanted_before.into_keys().collect();
        rules.retain(|rule| group.ingress.contains_key(rule) && !still_wanted.contains_key(rule));
        if !rules.is_empty() {
            let area = std::mem::replace(&mut draft.area, Area::SecurityGroups);
            draft.write(
                group,
                Ec2Write::Revoke {
                    group: group.id.clone(),
                    rules,
                },
                routes_moved.clone(),
            );
            draft.area = area;
        }
    }
    Ok(())
}
