//! What a cluster has in AWS. It goes by ownership, so it also holds what the spec has dropped or cannot be planned for.

use super::{ClusterIntent, Layout};
use crate::model::*;
use crate::names;
use crate::ownership::{Owner, Provable};
use crate::value::Id;

pub struct Holdings<'a> {
    /// Absent if it is gone, or if none is known to be the cluster's.
    pub vpc: Option<&'a Vpc>,
    pub owns_vpc: bool,
    /// Each with whether it is public, in the order of their zones.
    pub subnets: Vec<(&'a Subnet, bool)>,
    /// Each with its role.
    pub groups: Vec<(String, &'a SecurityGroup)>,
    /// With those of its Services, which go with it.
    pub balancers: Vec<&'a LoadBalancer>,
    pub nat_gateways: Vec<&'a NatGateway>,
    pub addresses: Vec<&'a Address>,
    /// Its own.
    pub endpoints: Vec<&'a Endpoint>,
    pub dns_records: Vec<&'a DnsRecord>,
    /// Those that have not been terminated, its pools' and node groups' among them.
    pub instances: Vec<&'a Instance>,
    pub pools: Vec<&'a ScalingGroup>,
    pub eks: Option<&'a EksCluster>,
}

impl ClusterIntent {
    /// Yields nothing if it has neither a VPC nor an address, which outlives one. `layout` adds what it borrows.
    pub fn holdings<'a>(
        &self,
        snapshot: &'a Snapshot,
        layout: Option<&Layout>,
    ) -> Option<Holdings<'a>> {
        let seen = &snapshot.inventory;
        self.with_draft(snapshot, |draft, whereabouts| {
            let owner = draft.owner;
            let vpc = whereabouts.vpc().and_then(|vpc| seen.vpcs.get(&vpc.id));
            let is_a_node = |instance: &Instance| {
                names::is_cloud_owned_by(&instance.tags, self.kubernetes_name())
            };
            let in_vpc = vpc.iter().flat_map(|vpc| seen.instances.under(&vpc.id));
            let instances = in_vpc.filter(|instance| {
                instance.state != InstanceState::Terminated
                    && (owns(owner, *instance) || is_a_node(instance))
            });
            let mut holdings = Holdings {
                vpc,
                owns_vpc: vpc.is_some_and(|vpc| owns(owner, vpc)),
                subnets: Vec::new(),
                groups: groups(seen, owner, layout),
                balancers: balancers(seen, owner),
                nat_gateways: seen
                    .nat_gateways
                    .iter()
                    .filter(|nat| nat.phase.is_live() && owns(owner, *nat))
                    .collect(),
                addresses: seen
                    .addresses
                    .iter()
                    .filter(|address| owns(owner, *address))
                    .collect(),
                endpoints: seen
                    .endpoints
                    .iter()
                    .filter(|endpoint| endpoint.phase.is_live() && owns(owner, *endpoint))
                    .collect(),
                dns_records: seen
                    .dns_records
                    .iter()
                    .filter(|record| owns(owner, *record))
                    .collect(),
                instances: instances.collect(),
                pools: seen
                    .scaling_groups
                    .iter()
                    .filter(|group| owns(owner, *group))
                    .collect(),
                eks: self.eks_cluster(snapshot),
            };
            holdings.add_subnets(self, seen, layout);
            holdings.endpoints.sort_by_key(|endpoint| &endpoint.service);
            holdings
                .instances
                .sort_by_key(|instance| instance.tags.get(names::NAME));
            (vpc.is_some() || !holdings.addresses.is_empty()).then_some(holdings)
        })
    }
}

fn owns(owner: &Owner, resource: &impl Provable) -> bool {
    owner.owned(resource).is_some()
}

fn balancers<'a>(seen: &'a Inventory, owner: &Owner) -> Vec<&'a LoadBalancer> {
    let is_held = |balancer: &&LoadBalancer| {
        owner.removable(*balancer).is_some() || owner.borrowed(*balancer).is_some()
    };
    seen.balancers.iter().filter(is_held).collect()
}

fn groups<'a>(
    seen: &'a Inventory,
    owner: &Owner,
    layout: Option<&Layout>,
) -> Vec<(String, &'a SecurityGroup)> {
    let mut groups = Vec::new();
    for group in seen.groups.iter() {
        let mut placed = layout.iter().flat_map(|layout| &layout.groups);
        if let Some((role, _)) = placed.find(|(_, id)| **id == group.id) {
            groups.push((role.clone(), group));
        } else if owner.removable(group).is_some() {
            groups.push((
                group.tags.get(names::ROLE).unwrap_or(&group.name).clone(),
                group,
            ));
        }
    }
    groups.sort_by(|(one, _), (other, _)| one.cmp(other));
    groups
}

impl<'a> Holdings<'a> {
    /// All in a VPC of its own, and in a borrowed one those that it names or uses.
    fn add_subnets(
        &mut self,
        intent: &ClusterIntent,
        seen: &'a Inventory,
        layout: Option<&Layout>,
    ) {
        for subnet in self
            .vpc
            .into_iter()
            .flat_map(|vpc| seen.subnets.under(&vpc.id))
        {
            let mut all_placed = layout.iter().flat_map(|layout| &layout.subnets);
            let placed = all_placed.find(|placed| placed.id == subnet.id);
            let is_named = intent
                .network
                .subnets
                .iter()
                .any(|wanted| wanted.id.as_ref() == Some(&subnet.id));
            if self.owns_vpc || placed.is_some() || is_named || self.uses(&subnet.id) {
                let has_way_out = seen
                    .table_serving(subnet)
                    .is_some_and(RouteTable::reaches_internet);
                self.subnets
                    .push((subnet, placed.map_or(has_way_out, |placed| placed.public)));
            }
        }
        self.subnets
            .sort_by_key(|(subnet, public)| (&subnet.zone, !public));
    }

    fn uses(&self, subnet: &Id<Subnet>) -> bool {
        self.balancers
            .iter()
            .any(|balancer| balancer.subnets.contains(subnet))
            || self
                .instances
                .iter()
                .any(|instance| instance.subnet.as_ref() == Some(subnet))
            || self
                .eks
                .is_some_and(|cluster| cluster.subnets.contains(subnet))
    }
}
