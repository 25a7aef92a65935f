//! What an audit asks of a cluster: how far it is open, and what it costs.

use std::collections::BTreeSet;

use super::Holdings;
use crate::model::instance_attribute::{HTTP_ENDPOINT, HTTP_TOKENS};
use crate::model::*;
use crate::names;
use crate::value::Traffic;

#[derive(Debug, PartialEq)]
pub struct Exposure {
    /// What any of its security groups, or its EKS endpoint, lets in from the whole internet.
    pub open_ports: BTreeSet<Traffic>,
    /// The instances whose metadata service answers without a token.
    pub imds_v1: usize,
    /// Absent if volumes may not be read.
    pub unencrypted_volumes: Option<usize>,
    /// Of IPv4.
    pub public_addresses: usize,
    pub billed: Billed,
}

/// What AWS bills by the hour or by the month, whatever the traffic.
#[derive(Debug, PartialEq)]
pub struct Billed {
    pub instances: usize,
    pub volumes: usize,
    pub nat_gateways: usize,
    pub balancers: usize,
    pub public_addresses: usize,
    pub eks_clusters: usize,
    pub interface_endpoints: usize,
}

impl Billed {
    pub fn total(&self) -> usize {
        self.instances
            + self.volumes
            + self.nat_gateways
            + self.balancers
            + self.public_addresses
            + self.eks_clusters
            + self.interface_endpoints
    }
}

impl Holdings<'_> {
    pub fn exposure(&self, snapshot: &Snapshot) -> Exposure {
        let seen = &snapshot.inventory;
        let volumes: Vec<_> = self
            .instances
            .iter()
            .flat_map(|instance| &instance.volumes)
            .collect();
        let read = volumes.iter().filter_map(|(_, id)| seen.volumes.get(id));
        let unencrypted = read.filter(|volume| !volume.encrypted).count();
        let is_billed = |instance: &&&Instance| {
            matches!(
                instance.state,
                InstanceState::Pending | InstanceState::Running
            )
        };
        let public_addresses = self.count_public_addresses();
        Exposure {
            open_ports: self.open_ports(),
            imds_v1: self
                .instances
                .iter()
                .filter(|instance| instance.allows_imds_v1())
                .count(),
            unencrypted_volumes: (!snapshot.is_blind_to(Kind::Volume)).then_some(unencrypted),
            public_addresses,
            billed: Billed {
                instances: self.instances.iter().filter(is_billed).count(),
                volumes: volumes.len(),
                nat_gateways: self.nat_gateways.len(),
                balancers: self.balancers.len(),
                public_addresses,
                eks_clusters: self.eks.iter().count(),
                interface_endpoints: self
                    .endpoints
                    .iter()
                    .filter(|endpoint| endpoint.interfaces.is_some())
                    .count(),
            },
        }
    }

    fn open_ports(&self) -> BTreeSet<Traffic> {
        let rules = self
            .groups
            .iter()
            .flat_map(|(_, group)| group.ingress.keys());
        let open = rules.filter(|rule| rule.is_from_the_world());
        let mut ports: BTreeSet<_> = open.map(|rule| rule.traffic).collect();
        if self
            .eks
            .is_some_and(|cluster| cluster.endpoint.is_open_to_the_world())
        {
            ports.insert(Traffic::tcp(443, 443));
        }
        ports
    }

    /// An internet-facing load balancer has at least one in each of its zones.
    fn count_public_addresses(&self) -> usize {
        let interfaces = self
            .instances
            .iter()
            .flat_map(|instance| &instance.interfaces);
        let mut addresses: BTreeSet<_> = interfaces
            .filter_map(|interface| interface.public_ip.clone())
            .collect();
        addresses.extend(
            self.addresses
                .iter()
                .map(|address| address.ip.address().to_string()),
        );
        let facing = self.balancers.iter().filter(|balancer| !balancer.internal);
        let of_amazon = facing.map(|balancer| {
            balancer
                .subnets
                .len()
                .saturating_sub(balancer.addresses.len())
        });
        addresses.len() + of_amazon.sum::<usize>()
    }
}

impl Instance {
    pub fn allows_imds_v1(&self) -> bool {
        names::has(&self.attributes, HTTP_TOKENS, "optional")
            && !names::has(&self.attributes, HTTP_ENDPOINT, "disabled")
    }
}
