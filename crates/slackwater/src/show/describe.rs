//! A cluster as it stands, in tables.

use std::collections::BTreeSet;

use slackwater_plan::cluster::{Basis, ClusterIntent, Holdings, Layout, RuleIntent};
use slackwater_plan::model::*;
use slackwater_plan::names::{self, role};
use slackwater_plan::value::{Cidr, Rule};

use super::table::{list, table};
use super::{count, describe_eks, safe};

/// What exists of a cluster.
pub struct Standing<'a> {
    pub intent: &'a ClusterIntent,
    pub account: &'a str,
    pub region: &'a str,
    pub spec: Spec,
    pub holdings: Holdings<'a>,
    pub snapshot: &'a Snapshot,
}

/// What its spec says of it.
pub enum Spec {
    /// It was found by its tags.
    Absent,
    /// With the reason why it cannot be planned.
    Refused(String),
    Planned {
        layout: Box<Layout>,
        pending_writes: usize,
    },
}

/// A rule that AWS has.
pub struct ExistingRule<'a> {
    pub role: &'a str,
    pub rule: &'a Rule,
    pub source: String,
    /// The fields behind it. Absent if no spec tells.
    pub askers: Option<Vec<&'a RuleIntent>>,
}

impl Standing<'_> {
    pub fn world(&self) -> &Inventory {
        &self.snapshot.inventory
    }

    pub fn title(&self) -> String {
        format!("{}/{}", self.intent.namespace, self.intent.name)
    }

    fn layout(&self) -> Option<&Layout> {
        match &self.spec {
            Spec::Planned { layout, .. } => Some(layout),
            Spec::Absent | Spec::Refused(_) => None,
        }
    }

    /// Absent if no spec tells.
    pub fn wants_subnet(&self, subnet: &Subnet) -> Option<bool> {
        Some(
            self.layout()?
                .subnets
                .iter()
                .any(|placed| placed.id == subnet.id),
        )
    }

    /// Absent if no spec tells.
    pub fn wants_balancer(&self, balancer: &LoadBalancer) -> Option<bool> {
        Some(self.layout()?.balancers.contains(&balancer.id))
    }

    /// Each route of the table that serves the subnet, with its destination.
    pub fn routes(&self, subnet: &Subnet) -> impl Iterator<Item = (&Cidr, &Route)> {
        self.world()
            .table_serving(subnet)
            .into_iter()
            .flat_map(|table| &table.routes)
    }

    pub fn ports(&self, balancer: &LoadBalancer) -> Vec<u16> {
        let listeners = self.world().listeners.under(&balancer.id);
        let mut ports: Vec<_> = listeners.map(|listener| listener.port).collect();
        ports.extend(balancer.classic_ports.keys());
        ports.sort_unstable();
        ports
    }

    pub fn rules(&self) -> Vec<ExistingRule<'_>> {
        let mut rules = Vec::new();
        for (role, existing) in &self.holdings.groups {
            let wanted = self.layout().map(|layout| {
                let group = self.intent.groups.iter().find(|group| group.role == *role);
                group
                    .and_then(|group| layout.wanted_rules(group).ok())
                    .unwrap_or_default()
            });
            for rule in existing.ingress.keys() {
                let askers = wanted
                    .as_ref()
                    .map(|wanted| wanted.get(rule).cloned().unwrap_or_default());
                rules.push(ExistingRule {
                    role,
                    rule,
                    source: self.world().source_of(rule),
                    askers,
                });
            }
        }
        rules
    }

    pub fn render(&self) -> String {
        let rules = self.rules();
        let mut sections = vec![
            self.holdings
                .eks
                .map(|cluster| describe_eks::render(cluster, self.world()))
                .unwrap_or_default(),
            self.vpc_line(),
            self.subnet_table(),
            self.endpoint_table(),
            self.balancer_table(),
            self.name_table(),
            self.pool_table(),
            self.machine_table(),
            rule_table(&rules),
            rules.iter().filter_map(ExistingRule::warning).collect(),
        ];
        sections.retain(|section| !section.is_empty());
        self.heading() + &sections.join("\n")
    }

    fn heading(&self) -> String {
        let mut lines = vec![format!(
            "Cluster {} in account {}, region {}",
            self.title(),
            self.account,
            self.region
        )];
        match &self.spec {
            Spec::Absent
            | Spec::Planned {
                pending_writes: 0, ..
            } => {}
            Spec::Planned { pending_writes, .. } => lines.push(format!(
                "It is {} away from its spec.",
                count(*pending_writes, "write")
            )),
            Spec::Refused(problem) => {
                lines.push(format!("Warning: its spec cannot be planned: {problem}."))
            }
        }
        lines.iter().map(|line| safe(line) + "\n").collect()
    }

    fn vpc_line(&self) -> String {
        let Some(vpc) = self.holdings.vpc else {
            let addresses = list(self.holdings.addresses.iter().map(|address| &address.id));
            return safe(&format!("No VPC. Elastic IPs: {addresses}")) + "\n";
        };
        let ownership = if self.holdings.owns_vpc {
            "owned"
        } else {
            "borrowed"
        };
        safe(&format!(
            "VPC {}, {ownership}, {}",
            vpc.id,
            list(ranges_of(vpc))
        )) + "\n"
    }

    fn subnet_table(&self) -> String {
        let row =
            |&(subnet, public): &(&Subnet, bool)| {
                let routes = self.routes(subnet);
                [
                    subnet.zone.clone(),
                    subnet.id.to_string(),
                    role::of_subnet(public).to_owned() + if_dropped(self.wants_subnet(subnet)),
                    list(subnet.cidr.into_iter().chain(subnet.ipv6)),
                    list(routes.map(|(to, route)| {
                        format!("{} → {}", destination(to, route), route.target)
                    })),
                ]
            };
        let header = ["ZONE", "SUBNET", "KIND", "RANGES", "ROUTES"];
        table(header, self.holdings.subnets.iter().map(row))
    }

    fn balancer_table(&self) -> String {
        let row = |balancer: &&LoadBalancer| {
            let remark = match balancer.tags.get(names::SERVICE) {
                Some(service) => format!(", for Service {service}"),
                None if self
                    .layout()
                    .is_some_and(|layout| layout.outgoing.as_ref() == Some(&balancer.id)) =>
                {
                    ", outgoing".into()
                }
                None => if_dropped(self.wants_balancer(balancer)).into(),
            };
            [
                balancer.name.clone(),
                format!(
                    "{}, {}{remark}",
                    balancer.kind,
                    scheme_name(balancer.internal)
                ),
                list(self.ports(balancer)),
                balancer.dns_name.clone(),
            ]
        };
        let header = ["LOAD BALANCER", "TYPE", "PORTS", "DNS NAME"];
        table(header, self.holdings.balancers.iter().map(row))
    }

    fn endpoint_table(&self) -> String {
        let row = |endpoint: &Endpoint| {
            let serves = match &endpoint.interfaces {
                Some(interfaces) => {
                    let subnets = interfaces
                        .subnets
                        .iter()
                        .filter_map(|id| self.world().subnets.get(id));
                    list(subnets.map(|subnet| &subnet.zone).collect::<BTreeSet<_>>())
                }
                None => count(endpoint.route_tables.len(), "route table"),
            };
            [
                endpoint.service.clone(),
                endpoint.id.to_string(),
                endpoint_type(endpoint).into(),
                serves,
            ]
        };
        table(
            ["SERVICE", "VPC ENDPOINT", "TYPE", "IN"],
            self.holdings.endpoints.iter().copied().map(row),
        )
    }

    fn name_table(&self) -> String {
        let row = |record: &DnsRecord| {
            let zone = self.world().hosted_zones.get(&record.zone);
            [
                record.name.clone(),
                zone.map(ToString::to_string).unwrap_or_default(),
                list(record.aliases.keys().map(|kind| kind.name())),
                list(record.aliases.values().map(|alias| &alias.target)),
            ]
        };
        table(
            ["NAME", "IN", "TYPES", "ALIAS OF"],
            self.holdings.dns_records.iter().copied().map(row),
        )
    }

    fn pool_table(&self) -> String {
        let row = |group: &ScalingGroup| {
            let source = group.source.as_ref();
            let template = source.and_then(|source| self.world().templates.get(&source.template));
            let data = template.map(|template| &template.latest.data);
            let overrides = source
                .and_then(|source| source.mixed.as_ref())
                .map(|mixed| list(&mixed.instance_types));
            let own_type = data.and_then(|data| data.instance_type.clone());
            [
                group.id.to_string(),
                format!("{} of {}", group.active_members().count(), group.desired),
                format!("{} to {}", group.min, group.max),
                overrides
                    .filter(|types| !types.is_empty())
                    .or(own_type)
                    .unwrap_or_default(),
                data.map(|data| data.image.clone()).unwrap_or_default(),
                template
                    .map(|template| template.latest.number.to_string())
                    .unwrap_or_default(),
            ]
        };
        table(
            ["POOL", "INSTANCES", "SIZE", "TYPE", "IMAGE", "VERSION"],
            self.holdings.pools.iter().copied().map(row),
        )
    }

    fn machine_table(&self) -> String {
        let row = |instance: &Instance| {
            let primary = instance.interfaces.first();
            let address = primary.and_then(|interface| interface.private_ip.clone());
            [
                self.world().label(&instance.handle()),
                instance.id.to_string(),
                instance.tags.get(names::ROLE).cloned().unwrap_or_default(),
                instance.instance_type.clone(),
                instance.zone.clone(),
                instance.state.name().into(),
                address.unwrap_or_default(),
            ]
        };
        let header = [
            "MACHINE", "INSTANCE", "ROLE", "TYPE", "ZONE", "STATE", "ADDRESS",
        ];
        table(header, self.holdings.instances.iter().copied().map(row))
    }
}

impl ExistingRule<'_> {
    /// A line, if the rule is there by default only.
    fn warning(&self) -> Option<String> {
        let Self {
            role,
            rule,
            source,
            askers,
        } = self;
        let firmest = askers.iter().flatten().map(|asker| &asker.basis).min()?;
        let (Basis::Default { field } | Basis::Lapsed { field, .. }) = firmest else {
            return None;
        };
        let warning = format!(
            "Warning: {} on {role} is open to {source} only because {field} is not set.",
            rule.traffic
        );
        Some(safe(&warning) + "\n")
    }
}

fn rule_table(rules: &[ExistingRule]) -> String {
    let row = |existing: &ExistingRule| {
        let because = match existing.askers.as_deref() {
            None => "-".into(),
            Some([]) => "not in the spec".into(),
            Some(askers) => list(askers.iter().map(|asker| &asker.asked_by)),
        };
        [
            existing.role.into(),
            existing.rule.traffic.to_string(),
            existing.source.clone(),
            because,
        ]
    };
    let header = ["GROUP", "LETS IN", "FROM", "BECAUSE OF"];
    table(header, rules.iter().map(row))
}

fn if_dropped(is_wanted: Option<bool>) -> &'static str {
    if is_wanted == Some(false) {
        ", not in the spec"
    } else {
        ""
    }
}

pub fn endpoint_type(endpoint: &Endpoint) -> &'static str {
    if endpoint.interfaces.is_some() {
        "interface"
    } else {
        "gateway"
    }
}

pub fn destination(range: &Cidr, route: &Route) -> String {
    let remark = if route.blackhole { " (blackhole)" } else { "" };
    format!("{range}{remark}")
}

pub fn ranges_of(vpc: &Vpc) -> impl Iterator<Item = Cidr> {
    let ipv6 = vpc.ipv6.iter().filter_map(|block| block.cidr);
    std::iter::once(vpc.cidr)
        .chain(vpc.secondary_cidrs.iter().copied())
        .chain(ipv6)
}
