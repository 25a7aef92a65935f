//! How many rules AWS allows in a security group.

use std::collections::HashSet;

use slackwater_plan::cluster::{GroupIntent, Peer, RULE_QUOTA};

use super::Source;
use crate::text::IpFamily;
use crate::{Findings, annotation, keys, metadata};

pub(super) fn read(source: &Source, findings: &mut Findings) -> usize {
    let raised = metadata::annotation(source.object, keys::RULE_QUOTA)
        .and_then(|text| findings.take(&annotation::path(keys::RULE_QUOTA), text.parse()));
    raised.unwrap_or(RULE_QUOTA)
}

pub(super) fn check(
    source: &Source,
    groups: &[GroupIntent],
    quota: usize,
    findings: &mut Findings,
) {
    for group in groups {
        let most = count_rules(group, IpFamily::V4).max(count_rules(group, IpFamily::V6));
        if most > quota {
            let message = format!(
                "group {} would have {most} rules, one for each source, and AWS allows {quota}. \
                 If your quota is higher, say so in the annotation {}",
                group.role,
                keys::RULE_QUOTA
            );
            findings.error(&source.path.at("network"), message);
        }
    }
}

/// AWS applies the quota to each family, and a rule whose source is a group counts in both.
fn count_rules(group: &GroupIntent, family: IpFamily) -> usize {
    let counts = |peer: &Peer| match peer {
        Peer::Cidr(cidr) => family == IpFamily::of(*cidr),
        Peer::Group(_) | Peer::Role(_) => true,
        Peer::VpcIpv4 | Peer::AllVpcIpv4 | Peer::NatAddresses { .. } => family == IpFamily::V4,
        Peer::VpcIpv6 => family == IpFamily::V6,
        Peer::WithoutNat(_) => false,
    };
    let counted = group.rules.iter().filter(|rule| counts(&rule.peer));
    let distinct: HashSet<_> = counted.map(|rule| (rule.traffic, &rule.peer)).collect();
    distinct.len()
}
