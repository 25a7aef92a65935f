//! Security groups and their rules. Wanted and observed rules are sets of the same canonical type, so what to grant and
//! what to revoke are two set differences.

use std::collections::BTreeMap;

use super::{ClusterIntent, GroupIntent, Layout, Peer, RuleIntent};
use crate::draft::Draft;
use crate::model::*;
use crate::value::{Cidr, Id, Ownership, Rule, Source, StepId, Traffic};
use crate::write::{Ec2Write, Write};
use crate::{Area, Operation, Problem, Step, names};

/// AWS's default quota for one group and IP family.
pub const RULE_QUOTA: usize = 60;

/// Each rule with everything that asks for it.
pub type Wanted<'a> = BTreeMap<Rule, Vec<&'a RuleIntent>>;

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &mut Layout,
) -> Result<(), Problem> {
    draft.area = Area::SecurityGroups;
    for group in &intent.groups {
        let id = match &group.borrowed {
            Some(id) => borrow(draft, layout, group, id)?,
            None => ensure(draft, intent, layout, group)?,
        };
        layout.groups.insert(group.role.clone(), id);
    }
    for group in intent
        .groups
        .iter()
        .filter(|group| group.borrowed.is_none())
    {
        let wanted = layout
            .wanted_rules(group)
            .map_err(|message| draft.problem(message))?;
        if wanted
            .values()
            .flatten()
            .any(|rule| matches!(rule.peer, Peer::WithoutNat(_)))
        {
            draft.warn(format!(
                "the cluster has no NAT address, so group {} lets the whole internet in",
                group.role
            ));
        }
        if let Some(current) = layout
            .groups
            .get(&group.role)
            .and_then(|id| draft.world.groups.get(id))
            .cloned()
        {
            set_rules(draft, intent, group, &current, &wanted);
        }
    }
    if intent.network.empty_default_group {
        empty_default_group(draft, &layout.vpc);
    }
    Ok(())
}

fn borrow(
    draft: &Draft,
    layout: &Layout,
    group: &GroupIntent,
    id: &Id<SecurityGroup>,
) -> Result<Id<SecurityGroup>, Problem> {
    let field = format!("network.securityGroupOverrides.{}", group.role);
    if layout.ownership == Ownership::Owned {
        return Err(draft.problem(format!("{field} needs a borrowed VPC")));
    }
    let missing = || draft.doubt(format!("{field}: VPC {} has no group {id}", layout.vpc));
    draft
        .world
        .groups
        .get(id)
        .map(|group| group.id.clone())
        .ok_or_else(missing)
}

fn ensure(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
    group: &GroupIntent,
) -> Result<Id<SecurityGroup>, Problem> {
    let name = names::security_group(&intent.name, &group.role);
    let mut tags = intent.cloud_tags_for(&name, &group.role);
    if group.shared.is_none() {
        // The cloud provider gives up on an instance that has two groups with this tag.
        tags.remove(&names::cloud_key(&intent.name));
    }
    match draft
        .snapshot
        .inventory
        .groups
        .under(&layout.vpc)
        .find(|it| it.name.eq_ignore_ascii_case(&name))
    {
        Some(found) if intent.owns_within_vpc(found) => {
            intent.retag(draft, found, &tags);
            Ok(found.id.clone())
        }
        Some(found) => Err(draft.problem(format!(
            "{} exists, but is not this cluster's",
            draft.mention(found)
        ))),
        None => {
            let description = format!("Kubernetes cluster {}: {}", intent.name, group.role);
            Ok(draft.create(
                Ec2Write::CreateGroup {
                    vpc: layout.vpc.clone(),
                    name,
                    description,
                    tags,
                },
                [],
            ))
        }
    }
}

impl Layout {
    /// The union of all that asks for a rule in `group`.
    pub fn wanted_rules<'a>(&self, group: &'a GroupIntent) -> Result<Wanted<'a>, String> {
        let mut wanted = Wanted::new();
        for rule in &group.rules {
            for source in self
                .sources(&rule.peer)
                .map_err(|lack| format!("{}: the cluster has no {lack}", rule.asked_by))?
            {
                wanted
                    .entry(Rule {
                        traffic: rule.traffic,
                        source,
                    })
                    .or_default()
                    .push(rule);
            }
        }
        Ok(wanted)
    }

    fn sources(&self, peer: &Peer) -> Result<Vec<Source>, String> {
        let ranges = match peer {
            Peer::Group(id) => return Ok(vec![Source::Group(id.clone())]),
            Peer::Role(role) => {
                let group = self
                    .groups
                    .get(role)
                    .ok_or_else(|| format!("group with the role {role}"))?;
                return Ok(vec![Source::Group(group.clone())]);
            }
            Peer::Cidr(cidr) => vec![*cidr],
            Peer::VpcIpv4 => vec![self.ipv4],
            Peer::VpcIpv6 => Vec::from_iter(self.ipv6),
            Peer::NatAddresses { required: true } if self.nat_addresses.is_empty() => {
                return Err("NAT address".into());
            }
            Peer::NatAddresses { .. } => self.nat_addresses.clone(),
            Peer::WithoutNat(cidr) => Vec::from_iter(self.nats.is_empty().then_some(*cidr)),
        };
        Ok(ranges.into_iter().map(Source::Cidr).collect())
    }
}

/// The rules to revoke. Those that are others' to keep are reported.
fn strays(
    draft: &mut Draft,
    intent: &ClusterIntent,
    group: &GroupIntent,
    current: &SecurityGroup,
    wanted: &Wanted,
) -> Vec<Rule> {
    let (cloud_key, mut stray) = (names::cloud_key(&intent.name), Vec::new());
    for (rule, description) in current
        .ingress
        .iter()
        .filter(|(rule, _)| !wanted.contains_key(rule))
    {
        match (&rule.source, &group.shared) {
            (Source::PrefixList(list), _) => {
                draft.keep(format!("{} from {list} in {}", rule.traffic, draft.mention(current)))
            }
            (_, Some(ours)) if !description.starts_with(ours) => {
                draft.keep(format!("the rules that others added to {}", draft.mention(current)));
            }
            // This tag is how the cloud provider picks the group that it opens Services' ports in.
            (_, None) if names::has(&current.tags, &cloud_key, names::OWNED) => draft.warn(format!(
                "{} has the tag {cloud_key}=owned, so rules that the spec lacks may be Services' and are not revoked",
                draft.mention(current)
            )),
            _ => stray.push(rule.clone()),
        }
    }
    stray
}

fn set_rules(
    draft: &mut Draft,
    intent: &ClusterIntent,
    group: &GroupIntent,
    current: &SecurityGroup,
    wanted: &Wanted,
) {
    let stray = strays(draft, intent, group, current, wanted);
    let new: Vec<_> = wanted
        .keys()
        .filter(|rule| !current.ingress.contains_key(rule))
        .collect();
    let revoke = (!stray.is_empty()).then(|| Ec2Write::Revoke {
        group: current.id.clone(),
        rules: stray,
    });

    let is_full = busiest_family(current.ingress.keys()) <= RULE_QUOTA
        && busiest_family(current.ingress.keys().chain(new.iter().copied())) > RULE_QUOTA;
    let (revoke_first, revoke_last) = if is_full {
        (revoke, None)
    } else {
        (None, revoke)
    };
    let made_room = revoke_first.map(|revoke| {
        draft.warn(format!(
            "{} is too full to grant before revoking, so traffic may pause",
            draft.mention(current)
        ));
        draft.write(revoke, [])
    });

    // An address is certain to be ours only once a gateway has taken it. Such rules must not hold up the others.
    let new_nats = draft
        .world
        .nat_gateways
        .iter()
        .filter(|nat| nat.id.known().is_none());
    let unproven: Vec<_> = new_nats
        .filter_map(|nat| Some(draft.world.addresses.get(nat.address.as_ref()?)?.ip))
        .collect();
    let is_nat_creation = |step: &&Step| {
        matches!(
            step.operation,
            Operation::Write(Write::Ec2(Ec2Write::CreateNat(_)))
        )
    };
    let proofs: Vec<_> = draft
        .steps()
        .iter()
        .filter(is_nat_creation)
        .map(|step| step.id)
        .collect();
    let is_waiting =
        |rule: &&Rule| matches!(rule.source, Source::Cidr(cidr) if unproven.contains(&cidr));
    let (later, now): (Vec<_>, Vec<_>) = new.into_iter().partition(is_waiting);
    // Nor must a source outside the VPC, which may be a mistyped ID.
    let is_unknown = |rule: &&Rule| matches!(&rule.source, Source::Group(id) if draft.world.groups.get(id).is_none());
    let (doubtful, now): (Vec<_>, Vec<_>) = now.into_iter().partition(is_unknown);
    let mut granted = Vec::new();
    for (rules, after) in [(now, Vec::new()), (doubtful, Vec::new()), (later, proofs)]
        .into_iter()
        .filter(|(rules, _)| !rules.is_empty())
    {
        let grant = Ec2Write::Grant {
            group: current.id.clone(),
            rules: described(&rules, wanted),
        };
        let step = draft.write(grant, after.into_iter().chain(made_room));
        granted.push(credit(draft, step, &rules, wanted));
    }
    if let Some(revoke) = revoke_last {
        // Traffic leaves through the old address until its route has moved.
        if group
            .rules
            .iter()
            .any(|rule| matches!(rule.peer, Peer::NatAddresses { .. }))
        {
            granted.extend(
                [Area::NatGateways, Area::RouteTables]
                    .map(|area| draft.steps_in(area))
                    .concat(),
            );
        }
        draft.write(revoke, granted);
    }

    let is_misdescribed = |(rule, askers): &(&Rule, &Vec<&RuleIntent>)| {
        current
            .ingress
            .get(rule)
            .is_some_and(|text| askers.iter().all(|asker| asker.description != *text))
    };
    let rules: Vec<_> = wanted
        .iter()
        .filter(is_misdescribed)
        .map(|(rule, _)| rule)
        .collect();
    if !rules.is_empty() {
        let redescribe = Ec2Write::Redescribe {
            group: current.id.clone(),
            rules: described(&rules, wanted),
        };
        draft
            .write_if_allowed(redescribe, [])
            .map(|step| credit(draft, step, &rules, wanted));
    }
}

/// A rule from a group counts against both families.
fn busiest_family<'a>(rules: impl Iterator<Item = &'a Rule> + Clone) -> usize {
    let count = |ipv6| {
        rules
            .clone()
            .filter(|rule| !matches!(rule.source, Source::Cidr(it) if it.is_ipv6() != ipv6))
            .count()
    };
    count(false).max(count(true))
}

fn described(rules: &[&Rule], wanted: &Wanted) -> Vec<(Rule, String)> {
    let description = |rule| {
        wanted
            .get(rule)
            .and_then(|askers| askers.first())
            .map(|asker| asker.description.clone())
    };
    rules
        .iter()
        .map(|&rule| (rule.clone(), description(rule).unwrap_or_default()))
        .collect()
}

/// Notes on each line of `step` the fields that asked for its rule.
fn credit(draft: &mut Draft, step: StepId, rules: &[&Rule], wanted: &Wanted) -> StepId {
    draft.amend(step, |step| {
        for (line, rule) in step.lines.iter_mut().zip(rules) {
            line.asked_by = wanted
                .get(rule)
                .into_iter()
                .flatten()
                .map(|asker| asker.asked_by.clone())
                .collect();
            line.asked_by.dedup();
        }
    });
    step
}

fn empty_default_group(draft: &mut Draft, vpc: &Id<Vpc>) {
    let Some(group) = draft
        .snapshot
        .inventory
        .groups
        .under(vpc)
        .find(|group| group.is_default())
    else {
        return draft.plan_again();
    };
    let everything = |source| Rule {
        traffic: Traffic::ALL,
        source,
    };
    let (from_itself, to_anywhere) = (
        everything(Source::Group(group.id.clone())),
        everything(Source::Cidr(Cidr::ANY_V4)),
    );
    if group.ingress.contains_key(&from_itself) {
        draft.write(
            Ec2Write::Revoke {
                group: group.id.clone(),
                rules: vec![from_itself],
            },
            [],
        );
    }
    if group.egress.contains(&to_anywhere) {
        draft.write(
            Ec2Write::RevokeEgress {
                group: group.id.clone(),
                rules: vec![to_anywhere],
            },
            [],
        );
    }
}
