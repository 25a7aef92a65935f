//! The rules of a security group. Wanted and observed rules are sets of the same canonical type, so what to grant and
//! what to revoke are two set differences.

use std::collections::BTreeMap;

use super::revokes::{Revoke, Revokes};
use super::{Basis, ClusterIntent, GroupIntent, Layout, Peer, RuleIntent};
use crate::draft::Draft;
use crate::model::*;
use crate::ownership::Owned;
use crate::value::{Cidr, Rule, Source, StepId, Traffic};
use crate::write::{Ec2Write, Write};
use crate::{Problem, names};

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
            for traffic in self.traffic_of(asker) {
                for source in sources.iter().cloned() {
                    let askers = wanted.entry(Rule { traffic, source }).or_default();
                    askers.push(asker);
                }
            }
        }
        Ok(wanted)
    }

    pub(super) fn traffic_of(&self, asker: &RuleIntent) -> Vec<Traffic> {
        let mut traffic = vec![asker.traffic];
        if asker.follows_api_port {
            traffic.extend(
                self.former_api_ports
                    .iter()
                    .map(|&port| Traffic::tcp(port, port)),
            );
        }
        traffic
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
            Peer::VpcIpv4 => std::iter::once(self.ipv4)
                .chain(self.ranges_of_added_zones.iter().copied())
                .collect(),
            Peer::AllVpcIpv4 => std::iter::once(self.ipv4)
                .chain(self.secondary_ranges.iter().copied())
                .collect(),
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

/// Grants first, in all groups, so that traffic which is wanted before and after flows throughout. Returns what is
/// then to be revoked.
pub(super) fn plan<'a>(
    draft: &mut Draft<'a>,
    intent: &ClusterIntent,
    layout: &Layout,
) -> Result<Revokes<'a>, Problem> {
    let groups = draft.world.groups.clone();
    let mut diffs = Vec::new();
    for group in intent
        .groups
        .iter()
        .filter(|group| group.borrowed.is_none())
    {
        let wanted = layout
            .wanted_rules(group)
            .map_err(|message| draft.problem(message))?;
        let current = layout.groups.get(&group.role).and_then(|id| groups.get(id));
        if let Some(current) = current.and_then(|current| draft.owner.owned(current)) {
            let is_full = current.lacks_room_for(wanted.keys(), intent.rule_quota);
            diffs.push(Diff {
                group,
                current,
                wanted,
                is_full,
            });
        }
    }
    // A full group revokes at once, and by then the others have granted what they take over from it.
    diffs.sort_by_key(|diff| diff.is_full);

    let mut revokes = Revokes::default();
    for diff in diffs {
        let rules = diff.rules_to_revoke(draft, intent);
        let revoke = Revoke::of(draft, diff.group, &diff.current.id, rules);
        match revoke {
            Some(revoke) if diff.is_full => {
                let mention = diff.current.mention();
                draft.warn(format!(
                    "{mention} is too full to grant before revoking, so traffic may pause"
                ));
                let made_room = revoke.plan(draft);
                diff.grant(draft, Some(made_room));
            }
            revoke => {
                diff.grant(draft, None);
                revokes.extend(revoke);
            }
        }
        diff.redescribe(draft);
        diff.warn_of_fallback(draft);
        diff.report_missing_egress(draft);
    }
    Ok(revokes)
}

/// The fallback is only for a cluster that has no load balancer yet, so it must be granted before one is made.
pub(super) fn fallback_grants(draft: &Draft, layout: &Layout) -> Vec<StepId> {
    let front = layout.groups.get(names::role::API_BALANCER);
    draft.steps_where(|write| {
        layout.nats.is_empty()
            && matches!(write, Write::Ec2(Ec2Write::Grant { group, .. }) if Some(group) == front)
    })
}

/// One group's rules, as they are and as they should be.
struct Diff<'a> {
    group: &'a GroupIntent,
    current: Owned<'a, SecurityGroup>,
    wanted: Wanted<'a>,
    is_full: bool,
}

impl Diff<'_> {
    /// Of the rules that are not wanted, those that others may keep are reported instead.
    fn rules_to_revoke(&self, draft: &mut Draft, intent: &ClusterIntent) -> Vec<Rule> {
        let cloud_key = names::cloud_key(&intent.name);
        let may_serve_services = self.current.may_serve_services(&intent.name);
        let mut rules = Vec::new();
        for (rule, description) in &self.current.ingress {
            if self.wanted.contains_key(rule) {
                continue;
            }
            let mention = self.current.mention();
            match (&rule.source, &self.group.shared) {
                (Source::PrefixList(list), _) => {
                    draft.keep(format!("{} from {list} in {mention}", rule.traffic));
                }
                (_, Some(ours)) if !description.starts_with(ours) => {
                    report_rule_of_others(draft, rule, description, &mention);
                }
                (_, None) if may_serve_services => {
                    draft.warn(format!(
                        "{mention} has the tag {cloud_key}=owned, so rules that the spec lacks \
                     may be Services' and are not revoked"
                    ));
                    report_rule_of_others(draft, rule, description, &mention);
                }
                _ => rules.push(rule.clone()),
            }
        }
        rules
    }

    /// AWS grants all the rules of a call or none, so those that must wait or may fail get calls of their own.
    fn grant(&self, draft: &mut Draft, after: Option<StepId>) {
        let unproven = addresses_of_new_nats(&draft.world);
        let mut plain = Vec::new();
        let mut from_unknown_groups = Vec::new();
        let mut from_new_nats = Vec::new();
        let is_missing = |rule: &&Rule| !self.current.ingress.contains_key(rule);
        for rule in self.wanted.keys().filter(is_missing) {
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
        let nat_creations =
            draft.steps_where(|write| matches!(write, Write::Ec2(Ec2Write::CreateNat(_))));
        let calls = [
            (plain, Vec::new()),
            (from_unknown_groups, Vec::new()),
            (from_new_nats, nat_creations),
        ];
        for (rules, prerequisites) in calls {
            if rules.is_empty() {
                continue;
            }
            let grant = Ec2Write::Grant {
                group: self.current.id.clone(),
                rules: self.with_descriptions(&rules),
            };
            let step = draft.write(self.current, grant, prerequisites.into_iter().chain(after));
            self.note_askers(draft, step, &rules);
        }
    }

    /// A spec that restricts the API, in a cluster that is open all the same, is told so in every plan.
    fn warn_of_fallback(&self, draft: &mut Draft) {
        let is_only_a_fallback = |(rule, askers): (&Rule, &Vec<&RuleIntent>)| {
            self.current.ingress.contains_key(rule)
                && askers.iter().all(|asker| asker.basis == Basis::Fallback)
        };
        if self.wanted.iter().any(is_only_a_fallback) {
            draft.warn(format!(
                "the cluster has no NAT address, so {} lets the whole internet in, whatever ingressRules say. To close it, {}",
                self.current.mention(),
                Basis::WAY_OUT_OF_FALLBACK
            ));
        }
    }

    /// No field asks for that rule, and people take it out on purpose, so it is not put back.
    fn report_missing_egress(&self, draft: &mut Draft) {
        let to_anywhere = Rule {
            traffic: Traffic::ALL,
            source: Source::Cidr(Cidr::ANY_V4),
        };
        if !self.current.egress.contains(&to_anywhere) {
            draft.note_difference(format!(
                "{} has lost the egress rule that it was made with, all traffic to 0.0.0.0/0, which is not put back",
                self.current.mention()
            ));
        }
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
        if let Some(step) = draft.write_if_allowed(self.current, redescribe, []) {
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

fn report_rule_of_others(draft: &mut Draft, rule: &Rule, description: &str, group: &str) {
    let mut text = format!("{} from {}", rule.traffic, draft.world.source_of(rule));
    if !description.is_empty() {
        text += &format!(" {description:?}");
    }
    if rule.is_from_the_world() {
        draft.warn(format!(
            "{group} is open to the whole internet by a rule that others added, which stays: {text}"
        ));
    } else {
        draft.keep(format!("{text}, which others added to {group}"));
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
