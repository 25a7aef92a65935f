//! Warns of annotations that look like ours and have no effect: misspelt ones, and those on the wrong object.

use serde_json::Value;

use crate::kind::AnyKind;
use crate::{Findings, ObjectKind, Path, json, keys};

const PREFIX: &str = "slackwater";
const OWN: &str = "metadata.annotations";
const FOR_COPIES: &str = "spec.template.metadata.annotations";
/// An API server takes no longer key.
const LONGEST_KEY: usize = 317;
const OF_A_NETWORK: [&str; 5] = [
    keys::API_DNS_NAME,
    keys::NAT_GATEWAYS,
    keys::NODE_PORT_RANGE,
    keys::PRUNE,
    keys::VPC_ENDPOINTS,
];

pub fn check(kind: AnyKind, object: &Value, findings: &mut Findings) {
    for (key, _) in json::entries(json::get(object, "metadata.labels")) {
        if keys::OURS.contains(&key.as_str()) {
            findings.warn(
                &Path::of("metadata.labels").key(key),
                "it has no effect as a label: make it an annotation",
            );
        }
    }
    let is_cluster = matches!(kind, AnyKind::Ours(kind) if kind.is_cluster());
    let makes_clusters = kind == ObjectKind::ClusterTemplate.into();
    for (place, has_network) in [(OWN, is_cluster), (FOR_COPIES, makes_clusters)] {
        for (key, _) in json::entries(json::get(object, place)) {
            let path = Path::of(place).key(key);
            if let Some(nearest) = nearest_if_misspelt(key) {
                findings.warn(
                    &path,
                    format!("Slackwater has no such annotation. Did you mean {nearest}?"),
                );
            } else if !has_network && OF_A_NETWORK.contains(&key.as_str()) {
                let home = match kind {
AnyKind::Ours(ObjectKind::ClusterTemplate) => format!("under {FOR_COPIES}"),
// This template has no metadata for its copies.
AnyKind::Ours(ObjectKind::ControlPlaneTemplate) => "under controlPlane.metadata.annotations of the ClusterClass or the topology".into(),
_ => "on the AWSCluster or AWSManagedControlPlane".into(),
};
                findings.warn(&path, format!("it has no effect here: put it {home}"));
            }
        }
    }
}

fn nearest_if_misspelt(key: &str) -> Option<&'static str> {
    if keys::OURS.contains(&key) || key.len() > LONGEST_KEY {
        return None;
    }
    let key = key.to_lowercase();
    let (prefix, name) = key.split_once('/')?;
    let first_label = prefix.split('.').next()?;
    if strsim::damerau_levenshtein(first_label, PREFIX) > 2 {
        return None;
    }
    // A part of a name is nearer to that name than its length would make it.
    let distance = |known: &&str| {
        let known = known.rsplit('/').next().unwrap_or_default();
        let distance = strsim::damerau_levenshtein(known, name);
        (
            distance > 2 && !known.contains(name) && !name.contains(known),
            distance,
        )
    };
    keys::OURS.iter().copied().min_by_key(distance)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_told_the_name_that_was_meant() {
        for (typed, meant) in [
            ("slackwater/nat-gateway", Some(keys::NAT_GATEWAYS)),
            ("slackwater/nat", Some(keys::NAT_GATEWAYS)),
            ("slackwater/endpoints", Some(keys::VPC_ENDPOINTS)),
            ("slackwater/dns-name", Some(keys::API_DNS_NAME)),
            ("slackwater/nodeport-range", Some(keys::NODE_PORT_RANGE)),
            ("slackwater/requires-approval", Some(keys::REQUIRE_APPROVAL)),
            ("slackwater.io/prune", Some(keys::PRUNE)),
            ("Slakwater/Prune", Some(keys::PRUNE)),
            ("slackwater/prune", None),
            ("example.com/prune", None),
            ("slack.com/channel", None),
        ] {
            assert_eq!(nearest_if_misspelt(typed), meant, "{typed}");
        }
    }

    #[test]
    fn every_annotation_among_the_keys_is_known() {
        let quoted = include_str!("keys.rs").split('"');
        for key in quoted.filter(|text| text.starts_with("slackwater/") && *text != keys::IN_USE) {
            assert!(keys::OURS.contains(&key), "{key}");
        }
    }
}
