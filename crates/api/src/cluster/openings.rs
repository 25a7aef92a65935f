//! What a spec opens to the world, as far as the spec alone tells, and the record that keeps it from doing so by accident.

use serde_json::Value;
use slackwater_plan::cluster::{Basis, ClusterIntent, Peer};

use super::Source;
use crate::types::ClusterSpec;
use crate::{Findings, Path, keys, metadata};

/// Warns of each opening that `old`, the stored object's intent, does not have. `spec` is the place of both.
pub(crate) fn warn_of_openings(
    new: Option<ClusterIntent>,
    old: Option<ClusterIntent>,
    spec: &Path,
    findings: &mut Findings,
) {
    let stored = old.as_ref().map(openings).unwrap_or_default();
    for opening in new.as_ref().map(openings).unwrap_or_default() {
        if !stored.iter().any(|other| other.what == opening.what) {
            let Opening { what, why } = opening;
            findings.warn(
                spec,
                format!("it opens {what} to the whole internet, {why}"),
            );
        }
    }
}

struct Opening {
    what: String,
    why: String,
}

/// Whether a fallback applies depends on AWS, so only a plan can tell.
fn openings(intent: &ClusterIntent) -> Vec<Opening> {
    let mut openings: Vec<Opening> = Vec::new();
    for group in &intent.groups {
        for rule in &group.rules {
            let is_open = matches!(rule.peer, Peer::Cidr(range) if range.is_the_world());
            if !is_open || matches!(rule.basis, Basis::Lapsed { .. }) {
                continue;
            }
            // The API's port is the Cluster's to say, which a webhook does not see.
            let traffic = if rule.follows_api_port {
                "the API's port".into()
            } else {
                rule.traffic.to_string()
            };
            let what = format!("{traffic} on security group {}", group.role);
            let why = rule.basis.explain_opening(&rule.asked_by);
            if openings.iter().all(|other| other.what != what) {
                openings.push(Opening { what, why });
            }
        }
    }
    let public = intent
        .eks
        .as_ref()
        .and_then(|eks| eks.endpoint.access.public.as_ref());
    if public.is_some_and(|ranges| ranges.iter().any(|range| range.is_the_world())) {
        openings.push(Opening {
            what: "the API server".into(),
            why: "because endpointAccess does not restrict it".into(),
        });
    }
    openings
}

/// Both load balancers share one group, so the secondary's rules can be all that restricts the primary too. Once the
/// secondary has gone from the spec and from AWS, only this record says so.
pub fn record_restriction(object: &mut Value, spec: &ClusterSpec) {
    let primary_restricts = !spec.control_plane_load_balancer.ingress_rules.is_empty();
    match &spec.secondary_control_plane_load_balancer {
        Some(secondary) if !primary_restricts && !secondary.ingress_rules.is_empty() => {
            metadata::annotate(object, keys::RESTRICTED_BY, secondary.name.clone());
        }
        None if !primary_restricts => {}
        Some(_) | None => metadata::remove_annotation(object, keys::RESTRICTED_BY),
    }
}

/// The name of the load balancer that took the API's restriction along when it left the spec.
pub(super) fn lapsed_restriction<'a>(source: &Source<'a>) -> Option<&'a str> {
    if source.spec.secondary_control_plane_load_balancer.is_some() {
        return None;
    }
    metadata::annotation(source.object, keys::RESTRICTED_BY)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Gates, ObjectKind, admission, json};

    fn warnings(new: &Value, old: Option<&Value>) -> Vec<String> {
        let findings = admission::review(
            ObjectKind::Cluster,
            new,
            old.map_or(admission::Request::Create, |old| {
                admission::Request::Update { old }
            }),
            &Gates::default(),
        );
        findings
            .warnings
            .into_iter()
            .map(|fault| fault.message)
            .collect()
    }

    #[test]
    fn a_webhook_warns_of_each_opening_when_it_is_made() {
        let open = json!({"metadata": {"name": "c"}, "spec": {"region": "us-east-2"}});
        assert_eq!(
            warnings(&open, None),
            [
                "it opens the API's port on security group apiserver-lb to the whole internet, because \
                 controlPlaneLoadBalancer.ingressRules does not restrict it",
                "it opens tcp 30000-32767 on security group node to the whole internet, because \
                 network.nodePortIngressRuleCidrBlocks does not restrict it",
            ]
        );
        assert_eq!(warnings(&open, Some(&open)), [""; 0]);

        let mut with_bastion = open.clone();
        json::set(&mut with_bastion, "spec.bastion.enabled", true);
        assert_eq!(
            warnings(&with_bastion, Some(&open)),
            [
                "it opens tcp 22 on security group bastion to the whole internet, because of bastion.allowedCIDRBlocks[0]"
            ]
        );
        json::set(
            &mut with_bastion,
            "spec.bastion.allowedCIDRBlocks",
            json!(["192.0.2.0/24"]),
        );
        assert_eq!(warnings(&with_bastion, Some(&open)), [""; 0]);
    }
}
