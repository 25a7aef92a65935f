//! One line for each cluster: how far it is open, and what it costs.

use slackwater_plan::cluster::Billed;

use super::count;
use super::describe::Standing;
use super::table::{list, table};

pub fn render(standings: &[Standing]) -> String {
    let row = |standing: &Standing| {
        let exposure = standing.holdings.exposure(standing.snapshot);
        [
            standing.title(),
            standing.account.into(),
            standing.region.into(),
            if exposure.open_ports.is_empty() {
                "nothing".into()
            } else {
                list(&exposure.open_ports)
            },
            exposure.imds_v1.to_string(),
            exposure
                .unencrypted_volumes
                .map_or("not read".into(), |volumes| volumes.to_string()),
            exposure.public_addresses.to_string(),
            billed(&exposure.billed),
        ]
    };
    let header = [
        "CLUSTER",
        "ACCOUNT",
        "REGION",
        "OPEN TO ALL",
        "IMDSv1",
        "UNENCRYPTED VOLUMES",
        "PUBLIC IPS",
        "BILLED",
    ];
    table(header, standings.iter().map(row))
}

fn billed(billed: &Billed) -> String {
    let parts = [
        (billed.eks_clusters, "EKS cluster"),
        (billed.instances, "instance"),
        (billed.volumes, "volume"),
        (billed.nat_gateways, "NAT gateway"),
        (billed.balancers, "load balancer"),
        (billed.interface_endpoints, "VPC endpoint"),
        (billed.public_addresses, "IP"),
    ];
    let present = parts.into_iter().filter(|(number, _)| *number > 0);
    match billed.total() {
        0 => "0".into(),
        total => format!(
            "{total}: {}",
            list(present.map(|(number, noun)| count(number, noun)))
        ),
    }
}
