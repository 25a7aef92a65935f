//! The access that is wanted, as a goal tells it to the check: who may reach what, and on whose word.

use std::collections::{BTreeMap, BTreeSet};

use crate::cluster::Basis;
use crate::model::*;
use crate::value::{Cidr, Id, Rule, Source, Traffic};

pub(super) type Groups = BTreeSet<Id<SecurityGroup>>;

/// The default is for a goal that has no groups or load balancers of its own.
#[derive(Default)]
pub(crate) struct Access {
    /// Those whose rules are ours to keep.
    pub groups: BTreeMap<Id<SecurityGroup>, GroupAccess>,
    /// For each sort of machine, the groups that it is in.
    pub machines: Vec<Groups>,
    /// The groups of the machines behind the load balancers.
    pub backend: Groups,
    /// The one among those that admits a load balancer's clients, if it passes their addresses on.
    pub group_for_clients: Option<Id<SecurityGroup>>,
    /// The load balancers that the spec has, and what they are to do.
    pub balancers: BTreeMap<Id<LoadBalancer>, BalancerAccess>,
    /// The one among those by which machines reach the API, and its port.
    pub front: Option<(Id<LoadBalancer>, u16)>,
    /// The names that clients are known to have for the API.
    pub api_hosts: Vec<String>,
    /// The user has asked for what the spec has dropped to be deleted.
    pub prunes: bool,
    /// Where the machines are.
    pub subnets: Vec<Id<Subnet>>,
    /// The public subnets that a pool gets only because its spec does not say which it wants.
    pub public_by_default: BTreeSet<Id<Subnet>>,
    /// Where the traffic of a load balancer comes from, if it does not pass its clients' addresses on.
    pub vpc_ranges: Vec<Cidr>,
    /// It has an endpoint or a load balancer, so clients may rely on what it admits.
    pub is_in_service: bool,
    pub rule_quota: usize,
    /// Present for an EKS cluster.
    pub endpoint: Option<EndpointWish>,
}

/// Who is to reach the API of an EKS cluster, and on whose word.
pub(crate) struct EndpointWish {
    /// The spec says that there is a public endpoint, or has just stopped saying that there is none.
    pub asks_for_public: bool,
    /// The spec lists who may reach that, or has just stopped listing them.
    pub asks_for_ranges: bool,
    /// Where nodes come from, unless there is a private endpoint.
    pub nat_addresses: Vec<Cidr>,
}

pub(crate) struct BalancerAccess {
    /// Those that it must go on serving.
    pub ports: BTreeSet<u16>,
    pub preserves_client_ip: bool,
}

#[derive(Default)]
pub(crate) struct GroupAccess {
    pub wants: Vec<Want>,
    /// What the machines send to the group from whichever NAT gateway they leave through.
    pub from_nats: Vec<Traffic>,
}

/// One reason for one rule.
pub(crate) struct Want {
    pub rule: Rule,
    pub basis: Basis,
    pub asked_by: String,
}

impl Access {
    pub(super) fn wants_in(&self, group: &Id<SecurityGroup>) -> &[Want] {
        self.groups.get(group).map_or(&[], |access| &access.wants)
    }
}

/// The rules of something that is in all of `groups`.
pub(super) fn rules_of<'a>(
    world: &'a Inventory,
    groups: &'a Groups,
) -> impl Iterator<Item = &'a Rule> {
    let found = groups.iter().filter_map(|id| world.groups.get(id));
    found.flat_map(|group| group.ingress.keys())
}

pub(super) fn admits(world: &Inventory, groups: &Groups, flow: &Rule) -> bool {
    rules_of(world, groups).any(|rule| rule.covers(flow))
}

pub(super) fn covers_port(rule: &Rule, port: u16) -> bool {
    rule.traffic.contains(&Traffic::tcp(port, port))
}

/// Such as "tcp 22 from 10.0.0.0/8".
pub(super) fn describe(world: &Inventory, rule: &Rule) -> String {
    let source = match &rule.source {
        Source::Cidr(range) => range.to_string(),
        Source::Group(id) => world.label(&id.handle()),
        Source::PrefixList(id) => id.clone(),
    };
    format!("{} from {source}", rule.traffic)
}
