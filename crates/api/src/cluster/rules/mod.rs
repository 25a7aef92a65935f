//! Gathers, for each security group, the rules of everything that contributes to it.

mod api_access;
mod listed;

use slackwater_plan::cluster::{Basis, EndpointsIntent, GroupIntent, Peer, RuleIntent};
use slackwater_plan::names::role::{
    API_BALANCER, BASTION, CONTROL_PLANE, EKS_NODE, NODE, SERVICE_BALANCER, VPC_ENDPOINTS,
};
use slackwater_plan::value::{Cidr, Id, Traffic};

use super::{ControlPlane, DEFAULT_API_PORT, Source, rule_quota};
use crate::types::*;
use crate::{Findings, Path, defaults, json, keys};

const BUILT_IN: &str = "built in";
/// How our rules on the group that we share with the cloud provider begin.
const NLB_TRAFFIC: &str = "Allow NLB traffic to the control plane instances";

pub(super) fn read(source: &Source, quota: usize, findings: &mut Findings) -> Vec<GroupIntent> {
    let mut reader = Reader { source, findings };
    let mut groups = match source.control_plane {
        ControlPlane::Machines => reader.groups(),
        ControlPlane::Eks => reader.groups_beside_eks(),
    };
    groups.extend(for_endpoints(source));
    apply_overrides(source, &mut groups, findings);
    rule_quota::check(source, &groups, quota, findings);
    groups
}

fn group(role: &str, rules: Vec<RuleIntent>) -> GroupIntent {
    GroupIntent {
        role: role.into(),
        borrowed: None,
        shared: (role == SERVICE_BALANCER).then(|| NLB_TRAFFIC.into()),
        rules,
    }
}

/// Interface endpoints serve the whole VPC, as their names do.
fn for_endpoints(source: &Source) -> Option<GroupIntent> {
    source
        .annotations
        .endpoints
        .iter()
        .find(|service| EndpointsIntent::has_interfaces(service))?;
    let reason = Reason {
        basis: Basis::BuiltIn,
        asked_by: keys::VPC_ENDPOINTS.into(),
    };
    Some(group(
        VPC_ENDPOINTS,
        allow(port(443), [Peer::AllVpcIpv4], "VPC endpoints", reason),
    ))
}

/// A group of the user's own takes the place of ours, and gets no rules.
fn apply_overrides(source: &Source, groups: &mut Vec<GroupIntent>, findings: &mut Findings) {
    let network = &source.spec.network;
    for (role, id) in &network.security_group_overrides {
        let path = source.path.at("network.securityGroupOverrides").key(role);
        findings.check_override(&path, role, id);
        if network.vpc.id.is_empty() {
            findings.error(&path, "overrides need a borrowed VPC: set network.vpc.id");
        }
        if source.control_plane == ControlPlane::Eks
            && ![EKS_NODE, BASTION].contains(&role.as_str())
        {
            findings.ignored_field(
                &path,
                "an EKS cluster has only the groups node-eks-additional and bastion",
            );
            continue;
        }
        groups.retain(|group| group.role != *role);
        groups.push(GroupIntent {
            borrowed: Some(Id::new(id)),
            ..group(role, Vec::new())
        });
    }
}

impl Findings {
    pub(crate) fn check_override(&mut self, path: &Path, role: &str, id: &str) {
        if json::parse::<GroupRole>(&role.into()).is_err() {
            self.error(path, "the roles are apiserver-lb, bastion, controlplane, lb, node and node-eks-additional");
        }
        self.check_group_id(path, id);
    }

    pub(crate) fn check_group_id(&mut self, path: &Path, id: &str) {
        if !id.starts_with("sg-") {
            self.error(path, "a security group's ID starts with sg-");
        }
    }
}

/// Why a rule is wanted.
#[derive(Clone)]
struct Reason {
    basis: Basis,
    asked_by: String,
}

impl Reason {
    fn built_in() -> Self {
        Self {
            basis: Basis::BuiltIn,
            asked_by: BUILT_IN.into(),
        }
    }

    fn listed(field: &Path) -> Self {
        Self {
            basis: Basis::Listed,
            asked_by: field.within_spec(),
        }
    }

    fn default_of(field: &str) -> Self {
        Self {
            basis: Basis::Default {
                field: field.into(),
            },
            asked_by: format!("default of {field}"),
        }
    }
}

/// One rule for each peer.
fn allow(
    traffic: Traffic,
    peers: impl IntoIterator<Item = Peer>,
    description: &str,
    reason: Reason,
) -> Vec<RuleIntent> {
    let rule = |peer| RuleIntent {
        traffic,
        peer,
        description: description.into(),
        asked_by: reason.asked_by.clone(),
        basis: reason.basis.clone(),
        follows_api_port: false,
    };
    peers.into_iter().map(rule).collect()
}

fn roles<const N: usize>(names: [&str; N]) -> [Peer; N] {
    names.map(|name| Peer::Role(name.into()))
}

fn port(number: u16) -> Traffic {
    Traffic::tcp(number, number)
}

fn control_plane() -> Vec<RuleIntent> {
    let clients = roles([API_BALANCER, CONTROL_PLANE, NODE]);
    let api = allow(
        port(DEFAULT_API_PORT),
        clients,
        "Kubernetes API",
        Reason::built_in(),
    );
    let etcd = allow(
        port(2379),
        roles([CONTROL_PLANE]),
        "etcd",
        Reason::built_in(),
    );
    let etcd_peer = allow(
        port(2380),
        roles([CONTROL_PLANE]),
        "etcd peer",
        Reason::built_in(),
    );
    [api, etcd, etcd_peer].concat()
}

/// What a list of ranges leaves open to anyone.
#[derive(Clone, Copy)]
enum OpenByDefault {
    /// Each IP family of which it has no range.
    EachUnlistedFamily,
    /// Both families if it is empty, and else nothing.
    IfEmpty,
}

struct Reader<'a> {
    source: &'a Source<'a>,
    findings: &'a mut Findings,
}

impl Reader<'_> {
    fn groups(&mut self) -> Vec<GroupIntent> {
        let spec = self.source.spec;
        let path = self.source.path.at("network");
        let between_machines = [self.cni(), self.ssh_from_bastion()].concat();
        let extra_control_plane = self.listed(
            &path.at("additionalControlPlaneIngressRules"),
            &spec.network.additional_control_plane_ingress_rules,
        );
        let extra_node = self.listed(
            &path.at("additionalNodeIngressRules"),
            &spec.network.additional_node_ingress_rules,
        );
        // Its fields are checked even while it is off.
        let bastion = self.bastion();
        let api_balancer = self.api_balancer();
        let control_plane = [
            control_plane(),
            between_machines.clone(),
            extra_control_plane,
        ];
        let node = [self.node(), between_machines, extra_node];

        let mut groups = vec![
            group(API_BALANCER, api_balancer),
            group(SERVICE_BALANCER, self.through_nlbs()),
            group(CONTROL_PLANE, control_plane.concat()),
            group(NODE, node.concat()),
        ];
        if spec.bastion.enabled {
            groups.push(group(BASTION, bastion));
        }
        groups
    }

    /// EKS makes the group that lets the control plane and the nodes reach each other.
    fn groups_beside_eks(&mut self) -> Vec<GroupIntent> {
        let spec = self.source.spec;
        let network = &spec.network;
        let path = self.source.path.at("network");
        let cni_rules = network
            .cni
            .as_ref()
            .map_or(&[][..], |cni| &cni.cni_ingress_rules);
        let unused = [
            (
                "cni",
                !cni_rules.is_empty() && cni_rules != defaults::calico_rules(),
            ),
            (
                "additionalNodeIngressRules",
                !network.additional_node_ingress_rules.is_empty(),
            ),
            (
                "nodePortIngressRuleCidrBlocks",
                !network.node_port_ingress_rule_cidr_blocks.is_empty(),
            ),
        ];
        for (field, _) in unused.into_iter().filter(|(_, is_set)| *is_set) {
            let instead = "it has no effect with EKS: additionalControlPlaneIngressRules reach the control plane and its nodes";
            self.findings.ignored_field(&path.at(field), instead);
        }
        let listed = self.listed(
            &path.at("additionalControlPlaneIngressRules"),
            &network.additional_control_plane_ingress_rules,
        );
        let bastion = self.bastion();
        let mut groups = vec![group(EKS_NODE, [self.ssh_from_bastion(), listed].concat())];
        if spec.bastion.enabled {
            groups.push(group(BASTION, bastion));
        }
        groups
    }

    /// With EKS, the control plane is in the group that it shares with the nodes.
    fn peer_of(&self, role: GroupRole) -> Peer {
        match (role, self.source.control_plane) {
            (GroupRole::ControlPlane, ControlPlane::Eks) => Peer::Role(NODE.into()),
            _ => Peer::Role(role.as_str().into()),
        }
    }

    fn has_ipv6(&self) -> bool {
        self.source.spec.network.vpc.ipv6.is_some()
    }

    fn anywhere(&self) -> Vec<Cidr> {
        if self.has_ipv6() {
            vec![Cidr::ANY_V4, Cidr::ANY_V6]
        } else {
            vec![Cidr::ANY_V4]
        }
    }

    fn cni(&mut self) -> Vec<RuleIntent> {
        let listed = match &self.source.spec.network.cni {
            Some(cni) => cni.cni_ingress_rules.clone(),
            None => defaults::calico_rules(),
        };
        let path = self.source.path.at("network.cni.cniIngressRules");
        let mut rules = Vec::new();
        for (path, rule) in path.items(&listed) {
            let description = self
                .findings
                .description(&path.at("description"), &rule.description);
            let traffic = Traffic::new(&rule.protocol, rule.from_port, rule.to_port);
            if let Some(traffic) = self.findings.take(&path, traffic) {
                let machines = roles([CONTROL_PLANE, NODE]);
                rules.extend(allow(traffic, machines, description, Reason::listed(&path)));
            }
        }
        rules
    }

    fn ssh_from_bastion(&self) -> Vec<RuleIntent> {
        if !self.source.spec.bastion.enabled {
            return Vec::new();
        }
        allow(
            port(22),
            roles([BASTION]),
            "SSH",
            Reason::listed(&self.source.path.at("bastion.enabled")),
        )
    }

    /// A rule for each range that `field` lists, and for what it leaves open.
    fn of_ranges(
        &mut self,
        field: &str,
        listed: &[String],
        default: OpenByDefault,
        traffic: Traffic,
        description: &str,
    ) -> Vec<RuleIntent> {
        let mut rules = Vec::new();
        let mut open = self.anywhere();
        for (path, range) in self.source.path.at(field).items(listed) {
            let Some(cidr) = self.findings.take(&path, range.parse::<Cidr>()) else {
                // It was meant as a restriction, and its family is unknown.
                open.clear();
                continue;
            };
            match default {
                OpenByDefault::EachUnlistedFamily => {
                    open.retain(|any| any.is_ipv6() != cidr.is_ipv6())
                }
                OpenByDefault::IfEmpty => open.clear(),
            }
            if self.has_ipv6() || !cidr.is_ipv6() {
                rules.extend(allow(
                    traffic,
                    [Peer::Cidr(cidr)],
                    description,
                    Reason::listed(&path),
                ));
            }
        }
        let anyone = open.into_iter().map(Peer::Cidr);
        rules.extend(allow(
            traffic,
            anyone,
            description,
            Reason::default_of(field),
        ));
        rules
    }

    fn node(&mut self) -> Vec<RuleIntent> {
        let range = &self.source.annotations.node_ports;
        let node_ports = self.of_ranges(
            "network.nodePortIngressRuleCidrBlocks",
            &self.source.spec.network.node_port_ingress_rule_cidr_blocks,
            OpenByDefault::EachUnlistedFamily,
            Traffic::tcp(*range.start(), *range.end()),
            "Node Port Services",
        );
        self.check_node_ports(&node_ports);
        let machines = roles([CONTROL_PLANE, NODE]);
        let kubelet = allow(port(10250), machines, "Kubelet API", Reason::built_in());
        [node_ports, kubelet].concat()
    }

    /// Control-plane machines are in the nodes' group too, so the range must not lay open what they run.
    fn check_node_ports(&mut self, rules: &[RuleIntent]) {
        let annotations = &self.source.annotations;
        let guarded = [
            (22, "SSH"),
            (2379, "etcd"),
            (2380, "etcd"),
            (DEFAULT_API_PORT, "the API"),
            (10250, "the kubelet"),
        ];
        let Some((port, service)) = guarded
            .into_iter()
            .find(|(port, _)| annotations.node_ports.contains(port))
        else {
            return;
        };
        let path = annotations.path.key(keys::NODE_PORT_RANGE);
        let opening = format!("it holds port {port} of {service}");
        if !self.source.is_template && rules.iter().any(|rule| rule.basis != Basis::Listed) {
            self.findings.error(&path, format!("{opening}, which would be open to the whole internet: narrow it, or set network.nodePortIngressRuleCidrBlocks"));
        } else {
            self.findings
                .warn(&path, format!("{opening}, which is opened with it"));
        }
    }

    fn bastion(&mut self) -> Vec<RuleIntent> {
        let field = "bastion.allowedCIDRBlocks";
        let bastion = &self.source.spec.bastion;
        let listed = &bastion.allowed_cidr_blocks;
        if !bastion.disable_ingress_rules {
            return self.of_ranges(field, listed, OpenByDefault::IfEmpty, port(22), "SSH");
        }
        if !listed.is_empty() {
            let path = self.source.path.at(field);
            self.findings
                .error(&path, "remove these, or disableIngressRules");
        }
        Vec::new()
    }
}
