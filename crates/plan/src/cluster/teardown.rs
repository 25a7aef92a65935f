//! Removes all that a cluster owns. It goes by tags alone, so it works on a cluster that was never finished and with a
//! spec that no longer describes it.

use std::collections::BTreeSet;

use super::{ClusterIntent, blockers, bucket, gateways, nat, reads, subnet_tags, vpc};
use crate::draft::Draft;
use crate::model::*;
use crate::names::{self, role};
use crate::value::{Id, Rule, Source, StepId};
use crate::write::{Deletable, Ec2Write, Milestone, Receipt};
use crate::{Area, Goal, Plan, Problem};

#[derive(Clone, Debug, Hash)]
pub struct Teardown {
    pub cluster: ClusterIntent,
    pub machines: Machines,
}

/// What becomes of the cluster's instances, other than its bastion.
#[derive(Clone, Debug, Hash)]
pub enum Machines {
    Terminate,
    /// These are being removed already. Any other stops the teardown before its first write.
    Await(BTreeSet<Id<Instance>>),
}

impl Goal for Teardown {
    fn reads(&self, seen: &Inventory) -> Vec<Query> {
        reads::for_removal(&self.cluster, seen)
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let mut draft = Draft::new(snapshot);
        let outcome = self.draft(&mut draft);
        draft.finish(outcome)
    }

    fn fingerprint(&self) -> u64 {
        crate::fingerprint(self)
    }
}

impl Teardown {
    fn draft(&self, draft: &mut Draft) -> Result<(), Problem> {
        let intent = &self.cluster;
        let seen = &draft.snapshot.inventory;
        let recorded = intent.network.vpc.as_ref();
        let mut address_users = Vec::new();
        for vpc in reads::vpcs(intent, seen) {
            // Beside the recorded VPC, only an empty duplicate goes.
            if recorded.is_some_and(|id| *id != vpc.id) && !vpc::is_empty(seen, &vpc.id) {
                continue;
            }
            // The steps that remove what uses the VPC's groups, subnets and addresses.
            let mut users = self.remove_instances(draft, vpc)?;
            users.extend(self.remove_balancers(draft, vpc));
            self.remove_groups(draft, vpc, &users);
            if intent.owns(vpc) {
                users.extend(self.remove_nats(draft, vpc));
                self.remove_network(draft, vpc, &users);
            } else {
                self.untag_borrowed(draft, vpc);
            }
            address_users.extend(users);
        }
        self.release_addresses(draft, &address_users);
        self.remove_detached_gateways(draft);
        bucket::remove(draft, intent, None);
        Ok(())
    }

    fn remove_instances(&self, draft: &mut Draft, vpc: &Vpc) -> Result<Vec<StepId>, Problem> {
        draft.area = Area::Instance;
        let seen = &draft.snapshot.inventory;
        let mut instances: Vec<_> = seen.instances.under(&vpc.id).collect();
        instances.retain(|instance| {
            self.cluster.owns(*instance) && instance.state != InstanceState::Terminated
        });
        self.check_no_machine_remains(draft, &instances)?;

        let mut gone = Vec::new();
        for instance in instances {
            let is_left_to_others =
                matches!(self.machines, Machines::Await(_)) && is_live_machine(instance);
            let termination = if instance.state.is_ending() || is_left_to_others {
                None
            } else {
                Some(draft.delete(instance, []))
            };
            // Whoever terminates it, it blocks nothing that follows.
            draft.world.apply(&instance.deletion(), &Receipt::default());
            gone.push(draft.wait(Milestone::Gone(instance.handle()), termination));
        }
        Ok(gone)
    }

    fn check_no_machine_remains(
        &self,
        draft: &Draft,
        instances: &[&Instance],
    ) -> Result<(), Problem> {
        let Machines::Await(awaited) = &self.machines else {
            return Ok(());
        };
        let remaining: Vec<_> = instances
            .iter()
            .filter(|instance| is_live_machine(instance) && !awaited.contains(&instance.id))
            .map(|instance| draft.mention(*instance))
            .collect();
        if remaining.is_empty() {
            return Ok(());
        }
        let message = format!("the cluster still has machines: {}", remaining.join(", "));
        Err(draft.problem(message))
    }

    fn should_delete(&self, resource: &dyn Resource) -> bool {
        self.cluster.owns(resource) || self.is_garbage(resource)
    }

    /// Made by the in-cluster cloud provider, and to go with the cluster.
    fn is_garbage(&self, resource: &dyn Resource) -> bool {
        let intent = &self.cluster;
        let tags = resource.tags();
        let is_collected = match resource.kind() {
            Kind::ClassicBalancer => true,
            Kind::SecurityGroup => {
                intent.collect.contains(&Kind::SecurityGroup)
                    && !tags.contains_key(names::EKS_CLUSTER)
            }
            kind => intent.collect.contains(&kind) && tags.contains_key(names::SERVICE),
        };
        let is_cloud_providers = names::has(tags, &names::cloud_key(&intent.name), names::OWNED);
        is_collected && is_cloud_providers && !self.is_named_in_spec(resource)
    }

    /// What the spec borrows is not garbage, whatever its tags say.
    fn is_named_in_spec(&self, resource: &dyn Resource) -> bool {
        let intent = &self.cluster;
        if resource.kind() == Kind::ClassicBalancer {
            let mut names = intent.balancers.iter().map(|balancer| &balancer.name);
            return names.any(|name| resource.name() == Some(name));
        }
        let mut overrides = intent
            .groups
            .iter()
            .filter_map(|group| group.borrowed.as_ref());
        overrides.any(|id| id.handle() == resource.handle())
    }

    fn remove_balancers(&self, draft: &mut Draft, vpc: &Vpc) -> Vec<StepId> {
        draft.area = Area::LoadBalancers;
        let seen = &draft.snapshot.inventory;
        let mut deletions = Vec::new();
        for balancer in seen.balancers.under(&vpc.id) {
            if self.should_delete(balancer) {
                deletions.push(delete(draft, balancer, &[]));
            }
        }
        for group in seen.target_groups.under(&vpc.id) {
            if self.should_delete(group) {
                delete(draft, group, &deletions);
            }
        }
        deletions
    }

    fn remove_groups(&self, draft: &mut Draft, vpc: &Vpc, users: &[StepId]) {
        draft.area = Area::SecurityGroups;
        let mut groups: Vec<_> = draft.snapshot.inventory.groups.under(&vpc.id).collect();
        groups.retain(|group| self.should_delete_group(group));
        let ids: BTreeSet<_> = groups.iter().map(|group| &group.id).collect();

        // Groups that name each other can only go once those rules have.
        let mut after = users.to_vec();
        for group in &groups {
            let names_another = |rule: &&Rule| match &rule.source {
                Source::Group(source) => *source != group.id && ids.contains(source),
                Source::Cidr(_) | Source::PrefixList(_) => false,
            };
            let rules: Vec<_> = group
                .ingress
                .keys()
                .filter(names_another)
                .cloned()
                .collect();
            if !rules.is_empty() {
                let group = group.id.clone();
                after.push(draft.write(Ec2Write::Revoke { group, rules }, users.to_vec()));
            }
        }
        for group in groups {
            delete(draft, group, &after);
        }
    }

    /// One that lost its owner tag is still known by its name and role.
    fn should_delete_group(&self, group: &SecurityGroup) -> bool {
        if group.is_default() {
            return false;
        }
        let has_our_name = group
            .tags
            .get(names::ROLE)
            .is_some_and(|role| group.name == names::security_group(&self.cluster.name, role));
        self.should_delete(group) || (has_our_name && self.cluster.owns_within_vpc(group))
    }

    /// The cluster's resources of one type, in a VPC that it owns.
    fn owned_in<'a, T: Resource + Clone>(&self, table: &'a Table<T>, vpc: &Vpc) -> Vec<&'a T> {
        let is_owned = |resource: &&T| self.cluster.owns_within_vpc(*resource);
        table.under(&vpc.id).filter(is_owned).collect()
    }

    fn remove_nats(&self, draft: &mut Draft, vpc: &Vpc) -> Vec<StepId> {
        draft.area = Area::NatGateways;
        let mut gone = Vec::new();
        for nat in self.owned_in(&draft.snapshot.inventory.nat_gateways, vpc) {
            if nat.phase.is_live() {
                let deletion = draft.delete(nat, []);
                gone.push(nat::wait_until_gone(draft, nat, Some(deletion)));
            } else if nat.phase == Phase::Deleting {
                gone.push(nat::wait_until_gone(draft, nat, None));
            }
        }
        gone
    }

    fn remove_network(&self, draft: &mut Draft, vpc: &Vpc, users: &[StepId]) {
        self.remove_endpoints(draft, vpc);
        self.remove_gateways(draft, vpc, users);
        self.remove_subnets(draft, vpc, users);
        self.remove_route_tables(draft, vpc);
        draft.area = Area::Vpc;
        let everything: Vec<_> = draft.steps().iter().map(|step| step.id).collect();
        delete(draft, vpc, &everything);
    }

    fn remove_endpoints(&self, draft: &mut Draft, vpc: &Vpc) {
        draft.area = Area::Endpoints;
        for endpoint in self.owned_in(&draft.snapshot.inventory.endpoints, vpc) {
            let gone = Milestone::Gone(endpoint.handle());
            if endpoint.phase.is_live() {
                let deletion = draft.delete(endpoint, []);
                draft.wait(gone, [deletion]);
            } else if endpoint.phase != Phase::Deleted {
                draft.wait(gone, []);
            }
        }
    }

    fn remove_gateways(&self, draft: &mut Draft, vpc: &Vpc, users: &[StepId]) {
        for gateway in self.owned_in(&draft.snapshot.inventory.gateways, vpc) {
            draft.area = gateways::area_of(gateway.kind);
            if gateway.kind == GatewayKind::Internet {
                let detached = detach(draft, gateway, &vpc.id, users);
                delete(draft, gateway, &[detached]);
            } else {
                delete(draft, gateway, users);
            }
        }
    }

    fn remove_subnets(&self, draft: &mut Draft, vpc: &Vpc, users: &[StepId]) {
        draft.area = Area::Subnets;
        for subnet in self.owned_in(&draft.snapshot.inventory.subnets, vpc) {
            let deletion = delete(draft, subnet, users);
            draft.gate(subnet.handle(), deletion);
        }
    }

    /// Each goes after the endpoints and the subnets that use it.
    fn remove_route_tables(&self, draft: &mut Draft, vpc: &Vpc) {
        draft.area = Area::RouteTables;
        for table in self.owned_in(&draft.snapshot.inventory.route_tables, vpc) {
            if table.main {
                continue;
            }
            let mut after = draft.steps_in(Area::Endpoints);
            for subnet in &table.subnets {
                after.extend(draft.gate_of(&subnet.handle()));
            }
            delete(draft, table, &after);
        }
    }

    fn untag_borrowed(&self, draft: &mut Draft, vpc: &Vpc) {
        draft.area = Area::Subnets;
        if !self.cluster.network.tag_borrowed_subnets {
            return;
        }
        let seen = &draft.snapshot.inventory;
        for subnet in seen.subnets.under(&vpc.id) {
            subnet_tags::untag_borrowed(draft, &self.cluster, subnet);
        }
        for nat in seen.nat_gateways.under(&vpc.id) {
            if nat.phase.is_live() {
                subnet_tags::untag_borrowed(draft, &self.cluster, nat);
            }
        }
    }

    /// Such a cluster makes no gateways, so any with its tag are a namesake's, and so are their addresses.
    fn is_in_borrowed_vpc(&self, seen: &Inventory) -> bool {
        let recorded = self.cluster.network.vpc.as_ref();
        let vpc = recorded.and_then(|id| seen.vpcs.get(id));
        vpc.is_some_and(|vpc| !self.cluster.owns(vpc))
    }

    fn release_addresses(&self, draft: &mut Draft, users: &[StepId]) {
        draft.area = Area::NatGateways;
        let seen = &draft.snapshot.inventory;
        for address in seen.addresses.iter() {
            let is_for_a_nat = names::has(&address.tags, names::ROLE, role::COMMON);
            let is_a_namesakes = is_for_a_nat && self.is_in_borrowed_vpc(seen);
            // A gateway that outlives the cluster keeps its address.
            let is_held = nat::is_held(&draft.world, &address.id);
            if self.cluster.owns(address) && !is_a_namesakes && !is_held {
                delete(draft, address, users);
            }
        }
    }

    fn remove_detached_gateways(&self, draft: &mut Draft) {
        draft.area = Area::InternetGateway;
        let seen = &draft.snapshot.inventory;
        if self.is_in_borrowed_vpc(seen) {
            return;
        }
        for gateway in seen.gateways.iter() {
            if gateway.vpc.is_none() && self.cluster.owns(gateway) {
                delete(draft, gateway, &[]);
            }
        }
    }
}

fn is_live_machine(instance: &Instance) -> bool {
    !instance.state.is_ending() && !names::has(&instance.tags, names::ROLE, role::BASTION)
}

/// Adds a deletion, and notes on it what will block it.
fn delete(draft: &mut Draft, resource: &impl Deletable, after: &[StepId]) -> StepId {
    let blockers = blockers::of(draft, &resource.handle());
    let step = draft.delete(resource, after.to_vec());
    draft.amend(step, |step| step.blockers = blockers);
    step
}

fn detach(draft: &mut Draft, gateway: &Gateway, vpc: &Id<Vpc>, after: &[StepId]) -> StepId {
    let blockers = blockers::of(draft, &gateway.handle());
    let detach = Ec2Write::DetachGateway {
        gateway: gateway.id.clone(),
        vpc: vpc.clone(),
    };
    let step = draft.write(detach, after.to_vec());
    draft.amend(step, |step| step.blockers = blockers);
    step
}
