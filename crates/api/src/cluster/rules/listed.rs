//! The rules that a spec spells out, and the peers that they name.

use slackwater_plan::cluster::{NatMode, Peer, RuleIntent};
use slackwater_plan::value::{Id, Traffic};

use super::{Reader, Reason, allow};
use crate::cluster::ControlPlane;
use crate::text::IpFamily;
use crate::types::*;
use crate::{Path, keys};

impl Reader<'_> {
    pub(super) fn listed(&mut self, path: &Path, listed: &[IngressRule]) -> Vec<RuleIntent> {
        let mut rules = Vec::new();
        for (path, rule) in path.items(listed) {
            let peers = self.peers(&path, rule);
            let description = self
                .findings
                .description(&path.at("description"), &rule.description);
            let traffic = Traffic::new(rule.protocol.as_str(), rule.from_port, rule.to_port);
            if let Some(traffic) = self.findings.take(&path, traffic) {
                rules.extend(allow(traffic, peers, description, Reason::listed(&path)));
            }
        }
        rules
    }

    fn peers(&mut self, path: &Path, rule: &IngressRule) -> Vec<Peer> {
        let has_ranges = !rule.cidr_blocks.is_empty() || !rule.ipv6_cidr_blocks.is_empty();
        let has_groups = !rule.source_security_group_ids.is_empty()
            || !rule.source_security_group_roles.is_empty();
        let kinds_of_source = [has_ranges, has_groups, rule.from_nat_gateways];
        match kinds_of_source.into_iter().filter(|has| *has).count() {
            0 => return vec![self.peer_of(GroupRole::ControlPlane)],
            1 => {}
            _ => {
                let message =
                    "a rule takes ranges, groups or natGatewaysIPsSource, not a mix: split it";
                self.findings.error(path, message);
            }
        }

        let mut peers = Vec::new();
        if rule.from_nat_gateways {
            let message = format!(
                "the cluster has no NAT address, since {} is none",
                keys::NAT_GATEWAYS
            );
            self.findings.error_if(
                self.source.annotations.nat == NatMode::None,
                &path.at("natGatewaysIPsSource"),
                message,
            );
            peers.push(Peer::NatAddresses { required: true });
        }
        peers.extend(self.range_peers(path, rule));
        peers.extend(self.group_peers(path, rule));
        peers
    }

    fn range_peers(&mut self, path: &Path, rule: &IngressRule) -> Vec<Peer> {
        let fields = [
            ("cidrBlocks", &rule.cidr_blocks, IpFamily::V4),
            ("ipv6CidrBlocks", &rule.ipv6_cidr_blocks, IpFamily::V6),
        ];
        let mut peers = Vec::new();
        for (field, ranges, family) in fields {
            for (path, range) in path.at(field).items(ranges) {
                if let Some(cidr) = self.findings.cidr(&path, range, family) {
                    peers.push(Peer::Cidr(cidr));
                }
            }
        }
        peers
    }

    fn group_peers(&mut self, path: &Path, rule: &IngressRule) -> Vec<Peer> {
        let mut peers = Vec::new();
        let ids_path = path.at("sourceSecurityGroupIds");
        for (path, id) in ids_path.items(&rule.source_security_group_ids) {
            self.findings.check_group_id(&path, id);
            peers.push(Peer::Group(Id::new(id)));
        }
        let roles_path = path.at("sourceSecurityGroupRoles");
        for (path, role) in roles_path.items(&rule.source_security_group_roles) {
            if self.has_group(*role) {
                peers.push(self.peer_of(*role));
            } else {
                self.findings
                    .ignored_field(&path, "the cluster has no group with this role");
            }
        }
        peers
    }

    fn has_group(&self, role: GroupRole) -> bool {
        let spec = self.source.spec;
        let is_eks = self.source.control_plane == ControlPlane::Eks;
        let is_ours = match role {
            GroupRole::ApiBalancer | GroupRole::ServiceBalancer if is_eks => return false,
            GroupRole::EksNode => is_eks,
            GroupRole::Bastion => spec.bastion.enabled,
            _ => true,
        };
        let overrides = &spec.network.security_group_overrides;
        is_ours || overrides.contains_key(role.as_str())
    }
}
