//! Which resource plays which part in a cluster.

use std::collections::{BTreeMap, BTreeSet};

use super::NatMode;
use crate::model::*;
use crate::value::{Cidr, Id, Ownership};

#[derive(Clone, Debug)]
pub struct Layout {
    pub vpc: Id<Vpc>,
    pub ownership: Ownership,
    pub ipv4: Cidr,
    pub secondary_ranges: BTreeSet<Cidr>,
    /// Those among them that added zones lie in. They count as the primary one does.
    pub ranges_of_added_zones: BTreeSet<Cidr>,
    /// Only if the intent asks for IPv6, whatever blocks the VPC has.
    pub ipv6: Option<Cidr>,
    /// In the intent's order.
    pub subnets: Vec<PlacedSubnet>,
    /// The spec asks for more zones than the VPC has room for.
    pub lacks_room_for_zones: bool,
    pub gateways: BTreeMap<GatewayKind, Id<Gateway>>,
    pub nat_mode: NatMode,
    /// By zone.
    pub nats: BTreeMap<String, Id<NatGateway>>,
    pub nat_addresses: Vec<Cidr>,
    /// Ports that the API has had, and that clients may still use.
    pub former_api_ports: BTreeSet<u16>,
    /// A load balancer that is gone from the spec and from AWS, and whose rules still restrict the API.
    pub lapsed_balancer: Option<String>,
    /// By role.
    pub groups: BTreeMap<String, Id<SecurityGroup>>,
    /// In the intent's order.
    pub balancers: Vec<Id<LoadBalancer>>,
    /// The primary's predecessor of another type. It stays in service until it is pruned.
    pub outgoing: Option<Id<LoadBalancer>>,
    /// The name of ours that is the cluster's endpoint, or is to be.
    pub endpoint_name: Option<String>,
    /// What the plan deletes because the spec has dropped it.
    pub pruned: BTreeSet<Handle>,
    pub bastion: Option<Id<Instance>>,
}

#[derive(Clone, Debug, Hash)]
pub struct PlacedSubnet {
    pub key: String,
    pub id: Id<Subnet>,
    pub ownership: Ownership,
    pub zone: String,
    pub zone_kind: ZoneKind,
    pub parent_zone: Option<String>,
    pub cidr: Option<Cidr>,
    pub ipv6: Option<Cidr>,
    pub public: bool,
    pub for_pods_only: bool,
}

impl PlacedSubnet {
    /// Only these take NAT gateways and load balancers.
    pub fn is_regular(&self) -> bool {
        self.zone_kind == ZoneKind::Availability && !self.for_pods_only
    }
}

impl Layout {
    pub(super) fn new(vpc: Id<Vpc>, ownership: Ownership, ipv4: Cidr, ipv6: Option<Cidr>) -> Self {
        Self {
            vpc,
            ownership,
            ipv4,
            ipv6,
            secondary_ranges: BTreeSet::new(),
            ranges_of_added_zones: BTreeSet::new(),
            subnets: Vec::new(),
            lacks_room_for_zones: false,
            nat_mode: NatMode::default(),
            gateways: BTreeMap::new(),
            nats: BTreeMap::new(),
            nat_addresses: Vec::new(),
            former_api_ports: BTreeSet::new(),
            lapsed_balancer: None,
            groups: BTreeMap::new(),
            balancers: Vec::new(),
            outgoing: None,
            endpoint_name: None,
            pruned: BTreeSet::new(),
            bastion: None,
        }
    }

    pub fn regular_subnets(&self, public: bool) -> impl Iterator<Item = &PlacedSubnet> {
        self.subnets
            .iter()
            .filter(move |subnet| subnet.is_regular() && subnet.public == public)
    }

    pub(super) fn primary_in<'a>(&self, world: &'a Inventory) -> Option<&'a LoadBalancer> {
        world.balancers.get(self.balancers.first()?)
    }

    pub(super) fn outgoing_in<'a>(&self, world: &'a Inventory) -> Option<&'a LoadBalancer> {
        world.balancers.get(self.outgoing.as_ref()?)
    }

    pub(super) fn lists(&self, subnet: &Id<Subnet>) -> bool {
        self.subnets.iter().any(|listed| listed.id == *subnet)
    }

    pub(super) fn internet_gateway(&self) -> Option<&Id<Gateway>> {
        self.gateways.get(&GatewayKind::Internet)
    }
}
