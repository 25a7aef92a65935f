//! The rules of a security group. Wanted and observed rules are sets of the same canonical type, so what to grant and
//! what to revoke are two set differences.

use std::collections::BTreeMap;

use super::{ClusterIntent, GroupIntent, Layout, Peer, RuleIntent};
use crate::draft::Draft;
use crate::model::*;
use crate::value::{Cidr, Rule, Source, StepId};
use crate::write::{Ec2Write, Write};
use crate::{Area, Operation, Problem, names};

/// AWS's default quota for one group and IP family.
pub const RULE_QUOTA: usize = 60;

/// Each rule with everything that asks for it.
pub type Wanted<'a> = BTreeMap<Rule, Vec<&'a RuleIntent>>;

impl Layout {
    /// The union of all that asks for a rule in `group`.
    pub fn wanted_rules<'a>(&self, group: &'a GroupIntent) -> Result<Wanted<'a>, String> {
        let mut wanted = Wanted::new();
        for asker in &group.rules {
            let sources = self
                .sources(&asker.peer)
                .map_err(|lack| format!("{}: the cluster has no {lack}", asker.asked_by))?;
            let traffic = asker.traffic;
            for source in sources {
                let askers = wanted.entry(Rule { traffic, source }).or_default();
                askers.push(asker);
            }
        }
        Ok(wanted)
    }

    /// Fails with what the cluster lacks.
    fn sources(&self, peer: &Peer) -> Result<Vec<Source>, String> {
        let ranges = match peer {
            Peer::Group(id) => return Ok(vec![Source::Group(id.clone())]),
            Peer::Role(role) => {
                let Some(id) = self.groups.get(role) else {
                    return Err(format!("group with the role {role}"));
                };
                return Ok(vec![Source::Group(id.clone())]);
            }
            Peer::Cidr(cidr) => vec![*cidr],
            Peer::VpcIpv4 => vec![self.ipv4],
            Peer::VpcIpv6 => Vec::from_iter(self.ipv6),
            Peer::NatAddresses { required: true } if self.nat_addresses.is_empty() => {
                return Err("NAT address".into());
            }
            Peer::NatAddresses { .. } => self.nat_addresses.clone(),
            Peer::WithoutNat(cidr) if self.nats.is_empty() => vec![*cidr],
            Peer::WithoutNat(_) => Vec::new(),
        };
        Ok(ranges.into_iter().map(Source::Cidr).collect())
    }
}

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    group: &GroupIntent,
) -> Result<(), Problem> {
    let wanted = layout
        .wanted_rules(group)
        .map_err(|message| draft.problem(message))?;
    let mut askers = wanted.values().flatten();
    if askers.any(|asker| matches!(asker.peer, Peer::WithoutNat(_))) {
        draft.warn(format!(
            "the cluster has no NAT address, so group {} lets the whole internet in",
            group.role
        ));
    }
    if let Some(id) = layout.groups.get(&group.role)
        && let Some(current) = draft.world.groups.get(id).cloned()
    {
        let diff = Diff {
            group,
            current,
            wanted,
        };
        diff.grant_and_revoke(draft, intent);
        diff.redescribe(draft);
    }
    Ok(())
}

/// One group's rules, as they are and as they should be.
struct Diff<'a> {
    group: &'a GroupIntent,
    current: SecurityGroup,
    wanted: Wanted<'a>,
}

impl Diff<'_> {
    /// Grants first, so that traffic which is wanted before and after flows throughout.
    fn grant_and_revoke(&self, draft: &mut Draft, intent: &ClusterIntent) {
        let unwanted = self.rules_to_revoke(draft, intent);
        let is_missing = |rule: &&Rule| !self.current.ingress.contains_key(rule);
        let missing: Vec<_> = self.wanted.keys().filter(is_missing).collect();
        if unwanted.is_empty() {
            self.grant(draft, missing, None);
            return;
        }
        let revoke = Ec2Write::Revoke {
            group: self.current.id.clone(),
            rules: unwanted,
        };
        if self.would_pass_quota(&missing) {
            let mention = draft.mention(&self.current);
            draft.warn(format!(
                "{mention} is too full to grant before revoking, so traffic may pause"
            ));
            let made_room = draft.write(revoke, []);
            self.grant(draft, missing, Some(made_room));
            return;
        }
        let mut after = self.grant(draft, missing, None);
        // Traffic leaves through the old address until its route has moved.
        let admits_nat = |rule: &RuleIntent| matches!(rule.peer, Peer::NatAddresses { .. });
        if self.group.rules.iter().any(admits_nat) {
            after.extend(draft.steps_in(Area::NatGateways));
            after.extend(draft.steps_in(Area::RouteTables));
        }
        draft.write(revoke, after);
    }

    /// Of the rules that are not wanted, those that others may keep are reported instead.
    fn rules_to_revoke(&self, draft: &mut Draft, intent: &ClusterIntent) -> Vec<Rule> {
        let cloud_key = names::cloud_key(&intent.name);
        // This tag is how the cloud provider picks the group that it opens Services' ports in.
        let may_serve_services = names::has(&self.current.tags, &cloud_key, names::OWNED);
        let mut rules = Vec::new();
        for (rule, description) in &self.current.ingress {
            if self.wanted.contains_key(rule) {
                continue;
            }
            let mention = draft.mention(&self.current);
            match (&rule.source, &self.group.shared) {
                (Source::PrefixList(list), _) => {
                    draft.keep(format!("{} from {list} in {mention}", rule.traffic));
                }
                (_, Some(ours)) if !description.starts_with(ours) => {
                    draft.keep(format!("the rules that others added to {mention}"));
                }
                (_, None) if may_serve_services => draft.warn(format!(
                    "{mention} has the tag {cloud_key}=owned, so rules that the spec lacks \
                     may be Services' and are not revoked"
                )),
                _ => rules.push(rule.clone()),
            }
        }
        rules
    }

    /// A group that is over the default quota already must have a higher one.
    fn would_pass_quota(&self, missing: &[&Rule]) -> bool {
        let current = self.current.ingress.keys();
        let with_missing = current.clone().chain(missing.iter().copied());
        busiest_family(current) <= RULE_QUOTA && busiest_family(with_missing) > RULE_QUOTA
    }

    /// AWS grants all the rules of a call or none, so those that must wait or may fail get calls of their own.
    fn grant(&self, draft: &mut Draft, rules: Vec<&Rule>, after: Option<StepId>) -> Vec<StepId> {
        let unproven = addresses_of_new_nats(&draft.world);
        let mut plain = Vec::new();
        let mut from_unknown_groups = Vec::new();
        let mut from_new_nats = Vec::new();
        for rule in rules {
            match &rule.source {
                // An address is certain to be ours only once a gateway has taken it.
                Source::Cidr(cidr) if unproven.contains(cidr) => from_new_nats.push(rule),
                // A source outside the VPC may be a mistyped ID.
                Source::Group(id) if draft.world.groups.get(id).is_none() => {
                    from_unknown_groups.push(rule)
                }
                _ => plain.push(rule),
            }
        }
        let calls = [
            (plain, Vec::new()),
            (from_unknown_groups, Vec::new()),
            (from_new_nats, nat_creations(draft)),
        ];
        let mut steps = Vec::new();
        for (rules, prerequisites) in calls {
            if rules.is_empty() {
                continue;
            }
            let grant = Ec2Write::Grant {
                group: self.current.id.clone(),
                rules: self.with_descriptions(&rules),
            };
            let step = draft.write(grant, prerequisites.into_iter().chain(after));
            self.note_askers(draft, step, &rules);
            steps.push(step);
        }
        steps
    }

    /// Any asker's description will do.
    fn redescribe(&self, draft: &mut Draft) {
        let mut rules = Vec::new();
        for (rule, askers) in &self.wanted {
            if let Some(description) = self.current.ingress.get(rule)
                && askers.iter().all(|asker| asker.description != *description)
            {
                rules.push(rule);
            }
        }
        if rules.is_empty() {
            return;
        }
        let redescribe = Ec2Write::Redescribe {
            group: self.current.id.clone(),
            rules: self.with_descriptions(&rules),
        };
        if let Some(step) = draft.write_if_allowed(redescribe, []) {
            self.note_askers(draft, step, &rules);
        }
    }

    fn askers(&self, rule: &Rule) -> &[&RuleIntent] {
        self.wanted.get(rule).map_or(&[], Vec::as_slice)
    }

    fn with_descriptions(&self, rules: &[&Rule]) -> Vec<(Rule, String)> {
        let describe = |rule: &Rule| {
            let first = self.askers(rule).first();
            let description = first.map_or("", |asker| &asker.description);
            (rule.clone(), description.to_owned())
        };
        rules.iter().copied().map(describe).collect()
    }

    /// Notes on each line of `step` the fields that asked for its rule.
    fn note_askers(&self, draft: &mut Draft, step: StepId, rules: &[&Rule]) {
        draft.amend(step, |step| {
            for (line, rule) in step.lines.iter_mut().zip(rules) {
                let askers = self.askers(rule).iter();
                line.asked_by = askers.map(|asker| asker.asked_by.clone()).collect();
                line.asked_by.dedup();
            }
        });
    }
}

fn addresses_of_new_nats(world: &Inventory) -> Vec<Cidr> {
    world
        .nat_gateways
        .iter()
        .filter(|nat| nat.id.known().is_none())
        .filter_map(|nat| world.addresses.get(nat.address.as_ref()?))
        .map(|address| address.ip)
        .collect()
}

fn nat_creations(draft: &Draft) -> Vec<StepId> {
    let mut creations = Vec::new();
    for step in draft.steps() {
        if let Operation::Write(Write::Ec2(Ec2Write::CreateNat(_))) = step.operation {
            creations.push(step.id);
        }
    }
    creations
}

/// The number of rules in the IP family that has more. A rule that names no range counts against both.
fn busiest_family<'a>(rules: impl Iterator<Item = &'a Rule>) -> usize {
    let mut ipv4 = 0;
    let mut ipv6 = 0;
    let mut both = 0;
    for rule in rules {
        match &rule.source {
            Source::Cidr(cidr) if cidr.is_ipv6() => ipv6 += 1,
            Source::Cidr(_) => ipv4 += 1,
            Source::Group(_) | Source::PrefixList(_) => both += 1,
        }
    }
    usize::max(ipv4, ipv6) + both
}
