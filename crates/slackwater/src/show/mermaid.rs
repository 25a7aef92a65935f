//! A cluster as a Mermaid flowchart.

use slackwater_plan::cluster::Holdings;
use slackwater_plan::model::{
    Endpoint, LoadBalancer, NatGateway, Resource, RouteTarget, Subnet, Vpc, scheme_name,
};
use slackwater_plan::names::{self, role};

use super::describe::{Standing, destination};
use super::table::list;

pub const HEADER: &str = "flowchart TB\n";

pub fn render(standing: &Standing) -> String {
    let mut chart = Chart {
        standing,
        nodes: Vec::new(),
        edges: Vec::new(),
    };
    chart.add_vpc();
    let lines = chart.nodes.iter().chain(&chart.edges);
    lines.map(|line| format!("  {line}\n")).collect()
}

/// Edges follow all the nodes, since a node belongs to the subgraph that first mentions it.
struct Chart<'a> {
    standing: &'a Standing<'a>,
    nodes: Vec<String>,
    edges: Vec<String>,
}

impl Chart<'_> {
    fn add_vpc(&mut self) {
        let standing = self.standing;
        let Holdings {
            vpc,
            subnets,
            balancers,
            eks,
            ..
        } = &standing.holdings;
        let Some(vpc) = vpc else {
            return;
        };
        let title = format!("{} {}", standing.intent.name, vpc.cidr);
        self.nodes.push(subgraph(&vpc.id, &title));

        for in_zone in subnets.chunk_by(|(one, _), (other, _)| one.zone == other.zone) {
            self.add_zone(vpc, in_zone);
        }
        for balancer in balancers {
            self.add_balancer(balancer);
        }
        for endpoint in &standing.holdings.endpoints {
            self.add_endpoint(endpoint);
        }
        if let Some(cluster) = eks {
            let text = label(&[
                &format!("EKS {}", cluster.id),
                &cluster.endpoint.to_string(),
            ]);
            let id = node(format!("{} eks", vpc.id));
            self.nodes.push(format!("  {id}[{text}]"));
            self.edges.extend(
                cluster
                    .subnets
                    .iter()
                    .map(|subnet| format!("{id} --- {}", node(subnet))),
            );
        }
        self.nodes.push("end".into());
    }

    fn add_zone(&mut self, vpc: &Vpc, subnets: &[(&Subnet, bool)]) {
        let zone = subnets.first().map_or("", |(subnet, _)| &subnet.zone);
        let id = format!("{} {zone}", vpc.id);
        self.nodes.push(format!("  {}", subgraph(id, zone)));
        for (subnet, public) in subnets {
            self.add_subnet(subnet, role::of_subnet(*public));
            self.add_routes(subnet);
        }
        self.nodes.push("  end".into());
    }

    fn add_subnet(&mut self, subnet: &Subnet, role: &str) {
        let standing = self.standing;
        let title = match subnet.cidr.or(subnet.ipv6) {
            Some(range) => format!("{role} {range}"),
            None => format!("{role} "),
        };
        self.nodes
            .push(format!("    {}", subgraph(&subnet.id, &title)));
        for nat in live_nats(standing).filter(|nat| nat.subnet == subnet.id) {
            self.nodes.push(format!("      {}([NAT])", node(&nat.id)));
        }
        for machine in &standing.holdings.instances {
            if machine.subnet.as_ref() == Some(&subnet.id) {
                let name = standing.world().label(&machine.handle());
                let text = label(&[&name, &machine.instance_type]);
                self.nodes
                    .push(format!("      {}[{text}]", node(&machine.id)));
            }
        }
        self.nodes.push("    end".into());
    }

    fn add_routes(&mut self, subnet: &Subnet) {
        let from = node(&subnet.id);
        for (range, route) in self.standing.routes(subnet) {
            let text = label(&[&destination(range, route)]);
            let to = route_target(self.standing, &route.target);
            self.edges.push(format!("{from} -->|{text}| {to}"));
        }
    }

    fn add_balancer(&mut self, balancer: &LoadBalancer) {
        let id = node(&balancer.id);
        let ports = list(self.standing.ports(balancer));
        let text = label(&[&balancer.name, scheme_name(balancer.internal), &ports]);
        self.nodes.push(format!("  {id}{{{{{text}}}}}"));
        for subnet in &balancer.subnets {
            self.edges.push(format!("{id} -.- {}", node(subnet)));
        }
        for record in &self.standing.holdings.dns_records {
            if record.points_at(balancer) {
                self.edges.push(format!(
                    "{}>{}] --> {id}",
                    node(&record.id),
                    label(&[&record.name])
                ));
            }
        }
    }

    fn add_endpoint(&mut self, endpoint: &Endpoint) {
        let id = node(&endpoint.id);
        self.nodes
            .push(format!("  {id}([{}])", label(&[&endpoint.service])));
        for subnet in endpoint
            .interfaces
            .iter()
            .flat_map(|interfaces| &interfaces.subnets)
        {
            self.edges.push(format!("{id} -.- {}", node(subnet)));
        }
    }
}

fn live_nats<'a>(standing: &'a Standing) -> impl Iterator<Item = &'a NatGateway> {
    let nats = standing.world().nat_gateways.iter();
    nats.filter(|nat| nat.phase.is_live())
}

/// A NAT gateway is drawn in its subnet. Any other target gets its shape where an edge mentions it.
fn route_target(standing: &Standing, target: &RouteTarget) -> String {
    let name = match target.handle() {
        Some(handle) if live_nats(standing).any(|nat| nat.handle() == handle) => {
            return node(target);
        }
        Some(handle) => standing.world().label(&handle),
        None => target.to_string(),
    };
    format!("{}([{}])", node(target), label(&[&name]))
}

fn subgraph(id: impl ToString, title: &str) -> String {
    format!("subgraph {}[{}]", node(id), label(&[title]))
}

/// IDs and ARNs hold characters that Mermaid takes for syntax.
fn node(id: impl ToString) -> String {
    format!("n{:.10}", names::digest(id.to_string()))
}

fn label(lines: &[&str]) -> String {
    let lines: Vec<_> = lines.iter().map(|line| escape(line)).collect();
    format!("\"{}\"", lines.join("<br>"))
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if c.is_alphanumeric() || " .,:/-_()".contains(c) {
            escaped.push(c);
        } else {
            escaped += &format!("#{};", u32::from(c));
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_end_its_label() {
        assert_eq!(super::label(&["a\"]<b>"]), "\"a#34;#93;#60;b#62;\"");
    }
}
