//! Gathers, for each security group, the rules of everything that contributes to it.

use std::collections::HashSet;

use slackwater_plan::cluster::{GroupIntent, Peer, RULE_QUOTA, RuleIntent};
use slackwater_plan::names::role::{API_BALANCER, BASTION, CONTROL_PLANE, NODE, SERVICE_BALANCER};
use slackwater_plan::value::{Cidr, Id, Traffic};

use super::{DEFAULT_API_PORT, Source, annotation_path};
use crate::types::*;
use crate::{Findings, Path, defaults, json, keys};

const BUILT_IN: &str = "built in";
/// Marks a rule that is open to the world only because this field is not set.
pub const DEFAULT_OF: &str = "default of ";
/// How our rules on the group that we share with the cloud provider begin.
const NLB_TRAFFIC: &str = "Allow NLB traffic to the control plane instances";

pub(super) fn read(source: &Source, findings: &mut Findings) -> Vec<GroupIntent> {
    let (network, path) = (&source.spec.network, source.path.at("network"));
    let mut reader = Reader { source, findings };
    let between_machines = [reader.cni(), reader.ssh_from_bastion()].concat();
    let extra_control_plane = reader.listed(
        &path.at("additionalControlPlaneIngressRules"),
        &network.additional_control_plane_ingress_rules,
    );
    let extra_node = reader.listed(
        &path.at("additionalNodeIngressRules"),
        &network.additional_node_ingress_rules,
    );
    let bastion = reader.bastion();
    let mut roles = vec![
        (API_BALANCER, reader.api_balancer()),
        (SERVICE_BALANCER, reader.through_nlbs()),
        (
            CONTROL_PLANE,
            [
                control_plane(),
                between_machines.clone(),
                extra_control_plane,
            ]
            .concat(),
        ),
        (NODE, [reader.node(), between_machines, extra_node].concat()),
    ];
    roles.extend(source.spec.bastion.enabled.then_some((BASTION, bastion)));

    let group = |(role, rules): (&str, _)| GroupIntent {
        role: role.into(),
        borrowed: None,
        shared: (role == SERVICE_BALANCER).then(|| NLB_TRAFFIC.into()),
        rules,
    };
    let mut groups: Vec<_> = roles.into_iter().map(group).collect();
    for (role, id) in &network.security_group_overrides {
        let path = path.at("securityGroupOverrides").key(role);
        findings.check_override(&path, role, id);
        findings.error_if(
            network.vpc.id.is_empty(),
            &path,
            "overrides need a borrowed VPC: set network.vpc.id",
        );
        groups.retain(|group| group.role != *role);
        groups.push(GroupIntent {
            borrowed: Some(Id::new(id)),
            ..group((role, Vec::new()))
        });
    }
    check_quota(source, &groups, findings);
    groups
}

impl Findings {
    pub(crate) fn check_override(&mut self, path: &Path, role: &str, id: &str) {
        let is_role = json::parse::<GroupRole>(&role.into()).is_ok();
        self.error_if(
            !is_role,
            path,
            "the roles are apiserver-lb, bastion, controlplane, lb, node and node-eks-additional",
        );
        self.check_group_id(path, id);
    }

    pub(crate) fn check_group_id(&mut self, path: &Path, id: &str) {
        self.error_if(
            !id.starts_with("sg-"),
            path,
            "a security group's ID starts with sg-",
        );
    }
}

fn rules(
    traffic: Traffic,
    peers: impl IntoIterator<Item = Peer>,
    description: &str,
    asked_by: &str,
) -> Vec<RuleIntent> {
    let rule = |peer| RuleIntent {
        traffic,
        peer,
        description: description.into(),
        asked_by: asked_by.into(),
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
    [
        rules(
            port(DEFAULT_API_PORT),
            roles([API_BALANCER, CONTROL_PLANE, NODE]),
            "Kubernetes API",
            BUILT_IN,
        ),
        rules(port(2379), roles([CONTROL_PLANE]), "etcd", BUILT_IN),
        rules(port(2380), roles([CONTROL_PLANE]), "etcd peer", BUILT_IN),
    ]
    .concat()
}

struct Reader<'a> {
    source: &'a Source<'a>,
    findings: &'a mut Findings,
}

impl Reader<'_> {
    fn has_ipv6(&self) -> bool {
        self.source.spec.network.vpc.ipv6.is_some()
    }

    fn anywhere(&self) -> Vec<Cidr> {
        [Cidr::ANY_V4]
            .into_iter()
            .chain(self.has_ipv6().then_some(Cidr::ANY_V6))
            .collect()
    }

    fn traffic(
        &mut self,
        path: &Path,
        description: &str,
        protocol: &str,
        from: i64,
        to: i64,
    ) -> Option<Traffic> {
        self.findings
            .check_description(&path.at("description"), description);
        self.findings.take(path, Traffic::new(protocol, from, to))
    }

    fn cni(&mut self) -> Vec<RuleIntent> {
        let given = self
            .source
            .spec
            .network
            .cni
            .as_ref()
            .map(|cni| cni.cni_ingress_rules.clone());
        let listed = given.unwrap_or_else(defaults::calico_rules);
        let mut all = Vec::new();
        for (path, rule) in self
            .source
            .path
            .at("network.cni.cniIngressRules")
            .items(&listed)
        {
            if let Some(traffic) = self.traffic(
                &path,
                &rule.description,
                &rule.protocol,
                rule.from_port,
                rule.to_port,
            ) {
                all.extend(rules(
                    traffic,
                    roles([CONTROL_PLANE, NODE]),
                    &rule.description,
                    &path.within_spec(),
                ));
            }
        }
        all
    }

    fn ssh_from_bastion(&self) -> Vec<RuleIntent> {
        rules(
            port(22),
            roles([BASTION])
                .into_iter()
                .filter(|_| self.source.spec.bastion.enabled),
            "SSH",
            "bastion.enabled",
        )
    }

    /// A rule for each range of a list, or for anywhere in each family that the list leaves out if `by_family`.
    fn of_ranges(
        &mut self,
        field: &str,
        listed: &[String],
        by_family: bool,
        traffic: Traffic,
        text: &str,
    ) -> Vec<RuleIntent> {
        let (mut all, mut open) = (Vec::new(), self.anywhere());
        for (path, range) in self.source.path.at(field).items(listed) {
            let cidr = self.findings.cidr(&path, range, None);
            open.retain(|any| {
                by_family && cidr.is_some_and(|cidr| cidr.is_ipv6() != any.is_ipv6())
            });
            let usable = cidr.filter(|cidr| self.has_ipv6() || !cidr.is_ipv6());
            all.extend(rules(
                traffic,
                usable.map(Peer::Cidr),
                text,
                &path.within_spec(),
            ));
        }
        [
            all,
            rules(
                traffic,
                open.into_iter().map(Peer::Cidr),
                text,
                &format!("{DEFAULT_OF}{field}"),
            ),
        ]
        .concat()
    }

    fn node(&mut self) -> Vec<RuleIntent> {
        let (field, listed) = (
            "network.nodePortIngressRuleCidrBlocks",
            &self.source.spec.network.node_port_ingress_rule_cidr_blocks,
        );
        let node_ports = self.of_ranges(
            field,
            listed,
            true,
            Traffic::tcp(30000, 32767),
            "Node Port Services",
        );
        [
            node_ports,
            rules(
                port(10250),
                roles([CONTROL_PLANE, NODE]),
                "Kubelet API",
                BUILT_IN,
            ),
        ]
        .concat()
    }

    fn bastion(&mut self) -> Vec<RuleIntent> {
        let (field, bastion) = ("bastion.allowedCIDRBlocks", &self.source.spec.bastion);
        if bastion.disable_ingress_rules {
            let path = self.source.path.at(field);
            self.findings.error_if(
                !bastion.allowed_cidr_blocks.is_empty(),
                &path,
                "remove these, or disableIngressRules",
            );
            return Vec::new();
        }
        self.of_ranges(field, &bastion.allowed_cidr_blocks, false, port(22), "SSH")
    }

    fn api_balancer(&mut self) -> Vec<RuleIntent> {
        let (source, anywhere) = (self.source, self.anywhere());
        let api = |peer: Peer, ipv6: bool, asked_by: &str| {
            rules(
                port(source.api_port),
                [peer],
                if ipv6 {
                    "Kubernetes API IPv6"
                } else {
                    "Kubernetes API"
                },
                asked_by,
            )
        };
        // The cluster's own machines must get in, whoever else may.
        let mut all = Vec::new();
        if source.spec.control_plane_load_balancer.scheme == Scheme::Internal {
            all.extend(
                [
                    api(Peer::VpcIpv4, false, BUILT_IN),
                    api(Peer::VpcIpv6, true, BUILT_IN),
                ]
                .concat(),
            );
        } else {
            all.extend(api(Peer::NatAddresses { required: false }, false, BUILT_IN));
            all.extend(anywhere.iter().flat_map(|any| {
                api(
                    Peer::WithoutNat(*any),
                    any.is_ipv6(),
                    "built in, for lack of NAT addresses",
                )
            }));
        }
        for (path, balancer) in source.balancers() {
            all.extend(self.listed(&path.at("ingressRules"), &balancer.ingress_rules));
        }
        if source
            .balancers()
            .all(|(_, balancer)| balancer.ingress_rules.is_empty())
        {
            let asked_by = format!("{DEFAULT_OF}controlPlaneLoadBalancer.ingressRules");
            all.extend(
                anywhere
                    .iter()
                    .flat_map(|any| api(Peer::Cidr(*any), any.is_ipv6(), &asked_by)),
            );
        }
        all
    }

    /// A network load balancer reaches the machines from inside the VPC, or under its clients' addresses.
    fn through_nlbs(&self) -> Vec<RuleIntent> {
        let mut all = Vec::new();
        let nlbs = self
            .source
            .balancers()
            .filter(|(_, balancer)| balancer.load_balancer_type == BalancerType::Network);
        for (position, (path, balancer)) in nlbs.enumerate() {
            let peers = match balancer.preserve_client_ip {
                true => self.anywhere().into_iter().map(Peer::Cidr).collect(),
                false => vec![Peer::VpcIpv4, Peer::VpcIpv6],
            };
            if position == 0 {
                all.extend(rules(
                    port(self.source.api_port),
                    peers.clone(),
                    &format!("{NLB_TRAFFIC}."),
                    &path.within_spec(),
                ));
            }
            for (path, listener) in path
                .at("additionalListeners")
                .items(&balancer.additional_listeners)
            {
                let description = format!("{NLB_TRAFFIC} on port {}.", listener.port);
                all.extend(rules(
                    port(listener.port),
                    peers.clone(),
                    &description,
                    &path.within_spec(),
                ));
            }
        }
        all
    }

    fn listed(&mut self, path: &Path, listed: &[IngressRule]) -> Vec<RuleIntent> {
        let mut all = Vec::new();
        for (path, rule) in path.items(listed) {
            let peers = self.peers(&path, rule);
            if let Some(traffic) = self.traffic(
                &path,
                &rule.description,
                rule.protocol.as_str(),
                rule.from_port,
                rule.to_port,
            ) {
                all.extend(rules(
                    traffic,
                    peers,
                    &rule.description,
                    &path.within_spec(),
                ));
            }
        }
        all
    }

    fn peers(&mut self, path: &Path, rule: &IngressRule) -> Vec<Peer> {
        let (spec, findings) = (self.source.spec, &mut *self.findings);
        let has_ranges = !rule.cidr_blocks.is_empty() || !rule.ipv6_cidr_blocks.is_empty();
        let has_groups = !rule.source_security_group_ids.is_empty()
            || !rule.source_security_group_roles.is_empty();
        let kinds = [has_ranges, has_groups, rule.from_nat_gateways]
            .into_iter()
            .filter(|has| *has)
            .count();
        findings.error_if(
            kinds > 1,
            path,
            "a rule takes ranges, groups or natGatewaysIPsSource, not a mix: split it",
        );

        let mut peers = Vec::from_iter(
            rule.from_nat_gateways
                .then_some(Peer::NatAddresses { required: true }),
        );
        for (field, ranges, ipv6) in [
            ("cidrBlocks", &rule.cidr_blocks, false),
            ("ipv6CidrBlocks", &rule.ipv6_cidr_blocks, true),
        ] {
            peers.extend(
                path.at(field)
                    .items(ranges)
                    .filter_map(|(path, range)| findings.cidr(&path, range, Some(ipv6)))
                    .map(Peer::Cidr),
            );
        }
        for (path, id) in path
            .at("sourceSecurityGroupIds")
            .items(&rule.source_security_group_ids)
        {
            findings.check_group_id(&path, id);
            peers.push(Peer::Group(Id::new(id)));
        }
        for (path, role) in path
            .at("sourceSecurityGroupRoles")
            .items(&rule.source_security_group_roles)
        {
            let is_absent =
                *role == GroupRole::EksNode || *role == GroupRole::Bastion && !spec.bastion.enabled;
            let is_overridden = spec
                .network
                .security_group_overrides
                .contains_key(role.as_str());
            findings.error_if(
                is_absent && !is_overridden,
                &path,
                "the cluster has no group with this role",
            );
            peers.push(Peer::Role(role.as_str().into()));
        }
        if kinds == 0 {
            roles([CONTROL_PLANE]).into()
        } else {
            peers
        }
    }
}

fn check_quota(source: &Source, groups: &[GroupIntent], findings: &mut Findings) {
    let raised = json::annotation(source.object, keys::RULE_QUOTA).map(str::parse::<usize>);
    let quota = raised
        .and_then(|raised| findings.take(&annotation_path(keys::RULE_QUOTA), raised))
        .unwrap_or(RULE_QUOTA);
    for group in groups {
        let count = |ipv6: bool| {
            let counts = |peer: &Peer| match peer {
                Peer::Cidr(cidr) => cidr.is_ipv6() == ipv6,
                Peer::Group(_) | Peer::Role(_) => true,
                Peer::VpcIpv4 | Peer::NatAddresses { .. } => !ipv6,
                Peer::VpcIpv6 => ipv6,
                Peer::WithoutNat(_) => false,
            };
            group
                .rules
                .iter()
                .filter(|rule| counts(&rule.peer))
                .map(|rule| (rule.traffic, &rule.peer))
                .collect::<HashSet<_>>()
                .len()
        };
        let most = count(false).max(count(true));
        let message = format!(
            "group {} would have {most} rules, one for each source, and AWS allows {quota}. \
             If your quota is higher, say so in the annotation {}",
            group.role,
            keys::RULE_QUOTA
        );
        findings.error_if(most > quota, &source.path.at("network"), message);
    }
}
