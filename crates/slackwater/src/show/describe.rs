//! A cluster as it stands, in tables.

use slackwater_plan::cluster::{Basis, ClusterIntent, Layout, RuleIntent};
use slackwater_plan::model::*;
use slackwater_plan::names::{self, role};
use slackwater_plan::value::{Cidr, Id, Rule, Source};

use super::table::{list, table};
use super::{describe_eks, safe};

/// What exists of a cluster.
pub struct Standing<'a> {
    pub intent: &'a ClusterIntent,
    pub layout: &'a Layout,
    pub world: &'a Inventory,
    pub eks: Option<&'a EksCluster>,
}

impl Standing<'_> {
    /// Each of the cluster's subnets that exists, and whether it is public.
    pub fn subnets(&self) -> Vec<(&Subnet, bool)> {
        let mut subnets = Vec::new();
        for placed in &self.layout.subnets {
            if let Some(subnet) = self.world.subnets.get(&placed.id) {
                subnets.push((subnet, placed.public));
            }
        }
        subnets.sort_by_key(|(subnet, public)| (&subnet.zone, !public));
        subnets
    }

    /// Each destination of the subnet's table, or of the main table if it has none, and where it leads.
    pub fn routes(&self, subnet: &Id<Subnet>) -> impl Iterator<Item = (String, &RouteTarget)> {
        let mut tables = self.world.route_tables.under(&self.layout.vpc);
        let main = tables.find(|table| table.main);
        let table = self.world.route_table_of(subnet).or(main);
        let routes = table.into_iter().flat_map(|table| &table.routes);
        routes.map(|(destination, route)| {
            let remark = if route.blackhole { " (blackhole)" } else { "" };
            (format!("{destination}{remark}"), &route.target)
        })
    }

    pub fn balancers(&self) -> impl Iterator<Item = &LoadBalancer> {
        let ids = self.layout.balancers.iter();
        ids.filter_map(|id| self.world.balancers.get(id))
    }

    pub fn ports(&self, balancer: &LoadBalancer) -> String {
        let listeners = self.world.listeners.under(&balancer.id);
        let mut ports: Vec<_> = listeners.map(|listener| listener.port).collect();
        ports.extend(balancer.classic_ports.keys());
        ports.sort_unstable();
        list(ports)
    }

    pub fn machines(&self) -> impl Iterator<Item = &Instance> {
        let instances = self.world.instances.under(&self.layout.vpc);
        instances
            .filter(|instance| names::is_owned_by(&instance.tags, self.intent.kubernetes_name()))
    }

    pub fn render(&self) -> String {
        let rules = self.rules();
        let mut sections = vec![
            self.eks
                .map(|cluster| describe_eks::render(cluster, self.world))
                .unwrap_or_default(),
            self.vpc_line(),
            self.subnet_table(),
            self.balancer_table(),
            self.pool_table(),
            self.machine_table(),
            rule_table(&rules),
            rules.iter().filter_map(ExistingRule::warning).collect(),
        ];
        sections.retain(|section| !section.is_empty());
        sections.join("\n")
    }

    fn vpc_line(&self) -> String {
        let layout = self.layout;
        let ownership = format!("{:?}", layout.ownership).to_lowercase();
        let ranges = ranges(Some(layout.ipv4), layout.ipv6);
        safe(&format!("VPC {}, {ownership}, {ranges}", layout.vpc)) + "\n"
    }

    fn subnet_table(&self) -> String {
        let row = |(subnet, public): (&Subnet, bool)| {
            let routes = self.routes(&subnet.id);
            [
                subnet.zone.clone(),
                subnet.id.to_string(),
                role::of_subnet(public).into(),
                ranges(subnet.cidr, subnet.ipv6),
                list(routes.map(|(destination, target)| format!("{destination} → {target}"))),
            ]
        };
        let header = ["ZONE", "SUBNET", "KIND", "RANGES", "ROUTES"];
        table(header, self.subnets().into_iter().map(row))
    }

    fn balancer_table(&self) -> String {
        let row = |balancer: &LoadBalancer| {
            [
                balancer.name.clone(),
                format!("{}, {}", balancer.kind, scheme_name(balancer.internal)),
                self.ports(balancer),
                balancer.dns_name.clone(),
            ]
        };
        let header = ["LOAD BALANCER", "TYPE", "PORTS", "DNS NAME"];
        table(header, self.balancers().map(row))
    }

    fn pool_table(&self) -> String {
        let is_ours = |group: &&ScalingGroup| {
            let mut subnets = group
                .subnets
                .iter()
                .filter_map(|id| self.world.subnets.get(id));
            subnets.any(|subnet| subnet.vpc == self.layout.vpc)
        };
        let row = |group: &ScalingGroup| {
            let source = group.source.as_ref();
            let template = source.and_then(|source| self.world.templates.get(&source.template));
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
            self.world.scaling_groups.iter().filter(is_ours).map(row),
        )
    }

    fn machine_table(&self) -> String {
        let row = |instance: &Instance| {
            let primary = instance.interfaces.first();
            let address = primary.and_then(|interface| interface.private_ip.clone());
            [
                self.world.label(&instance.handle()),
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
        table(header, self.machines().map(row))
    }

    fn rules(&self) -> Vec<ExistingRule<'_>> {
        let mut rules = Vec::new();
        for group in &self.intent.groups {
            let id = self.layout.groups.get(&group.role);
            let Some(existing) = id.and_then(|id| self.world.groups.get(id)) else {
                continue;
            };
            let wanted = self.layout.wanted_rules(group).unwrap_or_default();
            for rule in existing.ingress.keys() {
                let askers = wanted.get(rule).into_iter().flatten();
                rules.push(ExistingRule {
                    role: &group.role,
                    traffic: rule.traffic.to_string(),
                    source: self.source_of(rule),
                    askers: askers.copied().collect(),
                });
            }
        }
        rules
    }

    fn source_of(&self, rule: &Rule) -> String {
        match &rule.source {
            Source::Cidr(cidr) => cidr.to_string(),
            Source::Group(id) => self.world.label(&id.handle()),
            Source::PrefixList(id) => id.clone(),
        }
    }
}

/// A rule that AWS has, with the fields behind it.
struct ExistingRule<'a> {
    role: &'a str,
    traffic: String,
    source: String,
    askers: Vec<&'a RuleIntent>,
}

impl ExistingRule<'_> {
    /// A line, if the rule is there by default only.
    fn warning(&self) -> Option<String> {
        let Self {
            role,
            traffic,
            source,
            askers,
        } = self;
        let firmest = askers.iter().map(|asker| &asker.basis).min()?;
        let (Basis::Default { field } | Basis::Lapsed { field, .. }) = firmest else {
            return None;
        };
        let warning = format!(
            "Warning: {traffic} on {role} is open to {source} only because {field} is not set."
        );
        Some(safe(&warning) + "\n")
    }
}

fn rule_table(rules: &[ExistingRule]) -> String {
    let row = |rule: &ExistingRule| {
        let because = match rule.askers.as_slice() {
            [] => "not in the spec".into(),
            askers => list(askers.iter().map(|asker| &asker.asked_by)),
        };
        [
            rule.role.into(),
            rule.traffic.clone(),
            rule.source.clone(),
            because,
        ]
    };
    let header = ["GROUP", "LETS IN", "FROM", "BECAUSE OF"];
    table(header, rules.iter().map(row))
}

fn ranges(ipv4: Option<Cidr>, ipv6: Option<Cidr>) -> String {
    list(ipv4.into_iter().chain(ipv6))
}
