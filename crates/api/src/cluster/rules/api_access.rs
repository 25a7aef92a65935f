//! The rules that let clients through the load balancers to the API.

use slackwater_plan::cluster::{Basis, Peer, RuleIntent};

use super::{NLB_TRAFFIC, Reader, Reason, allow, port};
use crate::cluster::balancers::MOST_LISTENERS;
use crate::cluster::{openings, switch};
use crate::text::IpFamily;
use crate::types::*;
use crate::{Path, keys};

const API_RULES: &str = "controlPlaneLoadBalancer.ingressRules";

impl Reader<'_> {
    pub(super) fn api_balancer(&mut self) -> Vec<RuleIntent> {
        let source = self.source;
        let mut rules = self.api_from_machines();
        for (path, balancer) in source.balancers() {
            for rule in self.listed(&path.at("ingressRules"), &balancer.ingress_rules) {
                rules.push(RuleIntent {
                    follows_api_port: rule.traffic == port(source.api_port),
                    ..rule
                });
            }
        }
        let is_restricted = source
            .balancers()
            .any(|(_, balancer)| !balancer.ingress_rules.is_empty());
        if !is_restricted {
            let mut reason = Reason::default_of(API_RULES);
            if let Some(balancer) = openings::lapsed_restriction(source) {
                reason.basis = Basis::Lapsed {
                    field: API_RULES.into(),
                    balancer: balancer.into(),
                };
            }
            for any in self.anywhere() {
                rules.push(self.api_rule(Peer::Cidr(any), IpFamily::of(any), reason.clone()));
            }
        }
        rules
    }

    /// The cluster's own machines must get in, whoever else may.
    fn api_from_machines(&mut self) -> Vec<RuleIntent> {
        let has_fallback = switch(self.source.object, keys::OPEN_WITHOUT_NAT, self.findings);
        if self.source.spec.control_plane_load_balancer.scheme == Scheme::Internal {
            return vec![
                self.api_rule(Peer::VpcIpv4, IpFamily::V4, Reason::built_in()),
                self.api_rule(Peer::VpcIpv6, IpFamily::V6, Reason::built_in()),
            ];
        }
        let nat_addresses = Peer::NatAddresses { required: false };
        let mut rules = vec![self.api_rule(nat_addresses, IpFamily::V4, Reason::built_in())];
        if has_fallback != Some(true) {
            return rules;
        }
        for any in self.anywhere() {
            let reason = Reason {
                basis: Basis::Fallback,
                asked_by: "built in, for lack of NAT addresses".into(),
            };
            rules.push(self.api_rule(Peer::WithoutNat(any), IpFamily::of(any), reason));
        }
        rules
    }

    fn api_rule(&self, peer: Peer, family: IpFamily, reason: Reason) -> RuleIntent {
        let description = match family {
            IpFamily::V4 => "Kubernetes API",
            IpFamily::V6 => "Kubernetes API IPv6",
        };
        RuleIntent {
            traffic: port(self.source.api_port),
            peer,
            description: description.into(),
            asked_by: reason.asked_by,
            basis: reason.basis,
            follows_api_port: true,
        }
    }

    /// A network load balancer reaches the machines from inside the VPC, or under its clients' addresses.
    pub(super) fn through_nlbs(&self) -> Vec<RuleIntent> {
        let mut rules = Vec::new();
        let nlbs = self
            .source
            .balancers()
            .filter(|(_, balancer)| balancer.load_balancer_type == BalancerType::Network);
        for (position, (path, balancer)) in nlbs.enumerate() {
            let peers = if balancer.preserve_client_ip {
                self.anywhere().into_iter().map(Peer::Cidr).collect()
            } else {
                vec![Peer::VpcIpv4, Peer::VpcIpv6]
            };
            let forward = |number: u16, description: String, field: &Path| {
                let reason = if balancer.preserve_client_ip {
                    Reason::listed(&path.at("preserveClientIP"))
                } else {
                    Reason::listed(field)
                };
                allow(port(number), peers.clone(), &description, reason)
            };
            if position == 0 {
                for rule in forward(self.source.api_port, format!("{NLB_TRAFFIC}."), &path) {
                    rules.push(RuleIntent {
                        follows_api_port: true,
                        ..rule
                    });
                }
            }
            for (path, listener) in path
                .at("additionalListeners")
                .items(&balancer.additional_listeners)
                .take(MOST_LISTENERS)
            {
                let description = format!("{NLB_TRAFFIC} on port {}.", listener.port);
                rules.extend(forward(listener.port, description, &path));
            }
        }
        rules
    }
}
