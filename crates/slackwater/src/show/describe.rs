//! A cluster as it stands, in tables.

use slackwater_api::cluster::DEFAULT_OF;
use slackwater_plan::cluster::{ClusterIntent, Layout};
use slackwater_plan::model::*;
use slackwater_plan::names::{self, role};
use slackwater_plan::value::{Id, Source};

use super::safe;

/// What exists of a cluster.
pub struct Standing<'a> {
    pub intent: &'a ClusterIntent,
    pub layout: &'a Layout,
    pub world: &'a Inventory,
}

impl Standing<'_> {
    /// Each of the cluster's subnets that exists, and whether it is public.
    pub fn subnets(&self) -> Vec<(&Subnet, bool)> {
        let existing = self
            .layout
            .subnets
            .iter()
            .filter_map(|it| Some((self.world.subnets.get(&it.id)?, it.public)));
        let mut subnets: Vec<_> = existing.collect();
        subnets.sort_by_key(|(subnet, public)| (&subnet.zone, !public));
        subnets
    }

    pub fn routes(&self, subnet: &Id<Subnet>) -> impl Iterator<Item = (String, &RouteTarget)> {
        let table = self.world.route_table_of(subnet).or_else(|| {
            self.world
                .route_tables
                .under(&self.layout.vpc)
                .find(|it| it.main)
        });
        table
            .into_iter()
            .flat_map(|table| &table.routes)
            .map(|(destination, route)| {
                (
                    format!(
                        "{destination}{}",
                        if route.blackhole { " (blackhole)" } else { "" }
                    ),
                    &route.target,
                )
            })
    }

    pub fn balancers(&self) -> impl Iterator<Item = &LoadBalancer> {
        self.layout
            .balancers
            .iter()
            .filter_map(|id| self.world.balancers.get(id))
    }

    pub fn ports(&self, balancer: &LoadBalancer) -> String {
        let mut ports: Vec<_> = self
            .world
            .listeners
            .under(&balancer.id)
            .map(|it| it.port)
            .chain(balancer.classic_ports.keys().copied())
            .collect();
        ports.sort_unstable();
        ports
            .iter()
            .map(u16::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub fn machines(&self) -> impl Iterator<Item = &Instance> {
        self.world
            .instances
            .under(&self.layout.vpc)
            .filter(|it| names::is_owned_by(&it.tags, &self.intent.name))
    }

    pub fn render(&self) -> String {
        let vpc = &self.layout.vpc;
        let ranges = [Some(self.layout.ipv4), self.layout.ipv6]
            .into_iter()
            .flatten()
            .map(|it| it.to_string())
            .collect::<Vec<_>>();
        let subnet = |(subnet, public): (&Subnet, bool)| {
            let ranges: Vec<_> = subnet
                .cidr
                .iter()
                .chain(&subnet.ipv6)
                .map(ToString::to_string)
                .collect();
            let routes: Vec<_> = self
                .routes(&subnet.id)
                .map(|(destination, target)| format!("{destination} → {target}"))
                .collect();
            vec![
                subnet.zone.clone(),
                subnet.id.to_string(),
                role::of_subnet(public).into(),
                ranges.join(", "),
                routes.join(", "),
            ]
        };
        let balancer = |it: &LoadBalancer| {
            vec![
                it.name.clone(),
                format!("{}, {}", it.kind, scheme_name(it.internal)),
                self.ports(it),
                it.dns_name.clone(),
            ]
        };
        let machine = |it: &Instance| {
            let address = it
                .interfaces
                .first()
                .and_then(|it| it.private_ip.clone())
                .unwrap_or_default();
            let role = it.tags.get(names::ROLE).cloned().unwrap_or_default();
            vec![
                self.world.label(&it.handle()),
                it.id.to_string(),
                role,
                it.instance_type.clone(),
                it.zone.clone(),
                it.state.name().into(),
                address,
            ]
        };
        let (access, warnings) = self.access();
        let sections = [
            safe(&format!(
                "VPC {vpc}, {}, {}",
                format!("{:?}", self.layout.ownership).to_lowercase(),
                ranges.join(", ")
            )) + "\n",
            table(
                &["ZONE", "SUBNET", "KIND", "RANGES", "ROUTES"],
                self.subnets().into_iter().map(subnet),
            ),
            table(
                &["LOAD BALANCER", "TYPE", "PORTS", "DNS NAME"],
                self.balancers().map(balancer),
            ),
            table(
                &[
                    "MACHINE", "INSTANCE", "ROLE", "TYPE", "ZONE", "STATE", "ADDRESS",
                ],
                self.machines().map(machine),
            ),
            table(
                &["GROUP", "LETS IN", "FROM", "BECAUSE OF"],
                access.into_iter(),
            ),
            warnings
                .iter()
                .map(|warning| safe(warning) + "\n")
                .collect(),
        ];
        sections
            .into_iter()
            .filter(|section| !section.is_empty())
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Each rule that AWS has, with the fields behind it, and a warning for each that is open by default only.
    fn access(&self) -> (Vec<Vec<String>>, Vec<String>) {
        let (mut rows, mut warnings) = (Vec::new(), Vec::new());
        for group in &self.intent.groups {
            let Some(existing) = self
                .layout
                .groups
                .get(&group.role)
                .and_then(|id| self.world.groups.get(id))
            else {
                continue;
            };
            let wanted = self.layout.wanted_rules(group).unwrap_or_default();
            for rule in existing.ingress.keys() {
                let source = match &rule.source {
                    Source::Cidr(cidr) => cidr.to_string(),
                    Source::Group(id) => self.world.label(&id.handle()),
                    Source::PrefixList(id) => id.clone(),
                };
                let fields: Vec<_> = wanted
                    .get(rule)
                    .into_iter()
                    .flatten()
                    .map(|asker| asker.asked_by.as_str())
                    .collect();
                let is_chosen = fields
                    .iter()
                    .any(|field| !field.starts_with(DEFAULT_OF) && !field.starts_with("built in"));
                if let Some(field) = fields
                    .iter()
                    .find_map(|field| field.strip_prefix(DEFAULT_OF))
                    .filter(|_| !is_chosen)
                {
                    warnings.push(format!(
                        "Warning: {} on {} is open to {source} only because {field} is not set.",
                        rule.traffic, group.role
                    ));
                }
                let because = if fields.is_empty() {
                    "not in the spec".into()
                } else {
                    fields.join(", ")
                };
                rows.push(vec![
                    group.role.clone(),
                    rule.traffic.to_string(),
                    source,
                    because,
                ]);
            }
        }
        (rows, warnings)
    }
}

/// Empty if there are no rows.
fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let header = header.iter().map(|title| (*title).to_owned()).collect();
    let rows: Vec<Vec<_>> = [header]
        .into_iter()
        .chain(rows.map(|row| row.iter().map(|cell| safe(cell)).collect()))
        .collect();
    let width = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell: &String| console::measure_text_width(cell))
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| console::pad_str(cell, width + 2, console::Alignment::Left, None));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    if rows.len() > 1 {
        rows.iter().map(line).collect()
    } else {
        String::new()
    }
}
