//! A cluster as a Mermaid flowchart.

use slackwater_plan::model::scheme_name;
use slackwater_plan::names::{self, role};

use super::describe::Standing;

pub const HEADER: &str = "flowchart TB\n";

/// IDs and ARNs hold characters that Mermaid takes for syntax.
fn node(id: impl ToString) -> String {
    format!(
        "n{}",
        names::digest(id.to_string())
            .chars()
            .take(10)
            .collect::<String>()
    )
}

fn label(lines: &[&str]) -> String {
    let escape = |c: char| {
        if c.is_alphanumeric() || " .,:/-_()".contains(c) {
            c.to_string()
        } else {
            format!("#{};", u32::from(c))
        }
    };
    format!(
        "\"{}\"",
        lines
            .iter()
            .map(|line| line.chars().map(escape).collect::<String>())
            .collect::<Vec<_>>()
            .join("<br>")
    )
}

pub fn render(standing: &Standing) -> String {
    let (layout, subnets) = (standing.layout, standing.subnets());
    let mut lines = vec![format!(
        "subgraph {}[{}]",
        node(&layout.vpc),
        label(&[&format!("{} {}", standing.intent.name, layout.ipv4)])
    )];
    let mut edges = Vec::new();
    for in_zone in subnets.chunk_by(|(one, _), (other, _)| one.zone == other.zone) {
        let zone = in_zone.first().map_or("", |(subnet, _)| &subnet.zone);
        lines.push(format!(
            "  subgraph {}[{}]",
            node(format!("{} {zone}", layout.vpc)),
            label(&[zone])
        ));
        for (subnet, public) in in_zone {
            let range = subnet
                .cidr
                .or(subnet.ipv6)
                .map(|it| it.to_string())
                .unwrap_or_default();
            lines.push(format!(
                "    subgraph {}[{}]",
                node(&subnet.id),
                label(&[&format!("{} {range}", role::of_subnet(*public))])
            ));
            let nats = standing
                .world
                .nat_gateways
                .iter()
                .filter(|nat| nat.subnet == subnet.id && nat.phase.is_live());
            lines.extend(nats.map(|nat| format!("      {}([NAT])", node(&nat.id))));
            let machines = standing
                .machines()
                .filter(|machine| machine.subnet.as_ref() == Some(&subnet.id));
            lines.extend(machines.map(|it| {
                format!(
                    "      {}[{}]",
                    node(&it.id),
                    label(&[&standing.world.label(&it.id.handle()), &it.instance_type])
                )
            }));
            lines.push("    end".into());
            for (destination, target) in standing.routes(&subnet.id) {
                let is_drawn = standing
                    .world
                    .nat_gateways
                    .iter()
                    .any(|nat| Some(nat.id.handle()) == target.handle() && nat.phase.is_live());
                let shape = if is_drawn {
                    String::new()
                } else {
                    let name = match target.handle() {
                        Some(handle) => standing.world.label(&handle),
                        None => target.to_string(),
                    };
                    format!("([{}])", label(&[&name]))
                };
                edges.push(format!(
                    "{} -->|{}| {}{shape}",
                    node(&subnet.id),
                    label(&[&destination]),
                    node(target)
                ));
            }
        }
        lines.push("  end".into());
    }
    for balancer in standing.balancers() {
        let text = label(&[
            &balancer.name,
            scheme_name(balancer.internal),
            &standing.ports(balancer),
        ]);
        lines.push(format!("  {}{{{{{text}}}}}", node(&balancer.id)));
        edges.extend(
            balancer
                .subnets
                .iter()
                .map(|subnet| format!("{} -.- {}", node(&balancer.id), node(subnet))),
        );
    }
    lines.push("end".into());
    lines
        .into_iter()
        .chain(edges)
        .map(|line| format!("  {line}\n"))
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_end_its_label() {
        assert_eq!(super::label(&["a\"]<b>"]), "\"a#34;#93;#60;b#62;\"");
    }
}
