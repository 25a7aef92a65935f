//! Removes all that a cluster owns. It goes by tags alone, so it works on a cluster that was never finished and with a
//! spec that no longer describes it.

use std::collections::BTreeSet;

use super::{ClusterIntent, blockers, bucket, nat, reads, subnets, vpc};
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
        let (intent, seen) = (&self.cluster, &draft.snapshot.inventory);
        let recorded = intent.network.vpc.as_ref();
        let vpcs = reads::vpcs(intent, seen)
            .filter(|it| recorded.is_none_or(|id| *id == it.id) || vpc::is_empty(seen, &it.id));
        let mut released = Vec::new();
        for vpc in vpcs {
            let instances = self.instances(draft, vpc)?;
            let balancers = self.balancers(draft, vpc);
            let users = [instances, balancers].concat();
            self.groups(draft, vpc, &users);
            if intent.owns(vpc) {
                released.extend(self.network(draft, vpc, &users));
            } else {
                self.untag_borrowed(draft, vpc);
                released.extend(users);
            }
        }

        // A cluster in a borrowed VPC makes no gateways, so any with its tag are a namesake's.
        let makes_gateways = recorded
            .and_then(|id| seen.vpcs.get(id))
            .is_none_or(|vpc| intent.owns(vpc));
        draft.area = Area::NatGateways;
        // A gateway that outlives the cluster keeps its address.
        let holders = |address: &Address| {
            draft
                .world
                .nat_gateways
                .iter()
                .any(|nat| nat.phase.is_live() && nat.address.as_ref() == Some(&address.id))
        };
        let addresses: Vec<_> = seen
            .addresses
            .iter()
            .filter(|it| intent.owns(*it) && !holders(it))
            .collect();
        for address in addresses
            .into_iter()
            .filter(|it| makes_gateways || !names::has(&it.tags, names::ROLE, role::COMMON))
        {
            delete(draft, address, &released);
        }
        draft.area = Area::InternetGateway;
        for loose in seen
            .gateways
            .iter()
            .filter(|gateway| makes_gateways && gateway.vpc.is_none() && intent.owns(*gateway))
        {
            delete(draft, loose, &[]);
        }
        bucket::remove(draft, intent, None);
        Ok(())
    }

    fn instances(&self, draft: &mut Draft, vpc: &Vpc) -> Result<Vec<StepId>, Problem> {
        draft.area = Area::Instance;
        let ours = draft
            .snapshot
            .inventory
            .instances
            .under(&vpc.id)
            .filter(|it| self.cluster.owns(*it));
        let is_expected = |instance: &Instance| match &self.machines {
            Machines::Terminate => true,
            Machines::Await(instances) => instances.contains(&instance.id),
        };
        let is_machine = |it: &&Instance| {
            !it.state.is_ending() && !names::has(&it.tags, names::ROLE, role::BASTION)
        };
        let others: Vec<_> = ours
            .clone()
            .filter(is_machine)
            .filter(|it| !is_expected(it))
            .map(|it| draft.mention(it))
            .collect();
        if !others.is_empty() {
            return Err(draft.problem(format!(
                "the cluster still has machines: {}",
                others.join(", ")
            )));
        }
        let terminate = |instance: &Instance| {
            let is_left_to_others =
                matches!(self.machines, Machines::Await(_)) && is_machine(&instance);
            let asked = (!instance.state.is_ending() && !is_left_to_others)
                .then(|| draft.delete(instance, []));
            draft.world.apply(&instance.deletion(), &Receipt::default());
            draft.wait(Milestone::Gone(instance.handle()), asked)
        };
        Ok(ours
            .filter(|instance| instance.state != InstanceState::Terminated)
            .map(terminate)
            .collect())
    }

    /// Made by the in-cluster cloud provider, and to go with the cluster.
    fn is_litter(&self, resource: &dyn Resource) -> bool {
        let (intent, tags) = (&self.cluster, resource.tags());
        let is_collected = match resource.kind() {
            Kind::ClassicBalancer => true,
            Kind::SecurityGroup => {
                intent.collect.contains(&Kind::SecurityGroup)
                    && !tags.contains_key(names::EKS_CLUSTER)
            }
            kind => intent.collect.contains(&kind) && tags.contains_key(names::SERVICE),
        };
        let is_borrowed = intent
            .groups
            .iter()
            .filter_map(|group| group.borrowed.as_ref())
            .any(|id| id.handle() == resource.handle())
            || resource.kind() == Kind::ClassicBalancer
                && intent
                    .balancers
                    .iter()
                    .any(|it| resource.name() == Some(&it.name));
        is_collected
            && !is_borrowed
            && names::has(tags, &names::cloud_key(&intent.name), names::OWNED)
    }

    fn is_doomed(&self, resource: &dyn Resource) -> bool {
        self.cluster.owns(resource) || self.is_litter(resource)
    }

    fn balancers(&self, draft: &mut Draft, vpc: &Vpc) -> Vec<StepId> {
        draft.area = Area::LoadBalancers;
        let seen = &draft.snapshot.inventory;
        let doomed = seen
            .balancers
            .under(&vpc.id)
            .filter(|it| self.is_doomed(*it));
        let deleted: Vec<_> = doomed
            .map(|balancer| delete(draft, balancer, &[]))
            .collect();
        for group in seen
            .target_groups
            .under(&vpc.id)
            .filter(|it| self.is_doomed(*it))
        {
            delete(draft, group, &deleted);
        }
        deleted
    }

    fn groups(&self, draft: &mut Draft, vpc: &Vpc, users: &[StepId]) {
        draft.area = Area::SecurityGroups;
        let is_doomed = |group: &&SecurityGroup| {
            let is_named_as_ours = group
                .tags
                .get(names::ROLE)
                .is_some_and(|role| group.name == names::security_group(&self.cluster.name, role));
            !group.is_default()
                && (self.is_doomed(*group)
                    || is_named_as_ours && self.cluster.owns_within_vpc(*group))
        };
        let doomed: Vec<_> = draft
            .snapshot
            .inventory
            .groups
            .under(&vpc.id)
            .filter(is_doomed)
            .collect();
        let mut after = users.to_vec();
        // Groups that name each other can only go once those rules have.
        for group in &doomed {
            let names_another = |rule: &&Rule| matches!(&rule.source, Source::Group(source) if *source != group.id && doomed.iter().any(|it| it.id == *source));
            let rules: Vec<_> = group
                .ingress
                .keys()
                .filter(names_another)
                .cloned()
                .collect();
            if !rules.is_empty() {
                after.push(draft.write(
                    Ec2Write::Revoke {
                        group: group.id.clone(),
                        rules,
                    },
                    users.to_vec(),
                ));
            }
        }
        for group in doomed {
            delete(draft, group, &after);
        }
    }

    /// Returns the steps after which the cluster's addresses are free.
    fn network(&self, draft: &mut Draft, vpc: &Vpc, users: &[StepId]) -> Vec<StepId> {
        let (intent, seen) = (&self.cluster, &draft.snapshot.inventory);
        let mut users = users.to_vec();
        draft.area = Area::NatGateways;
        for nat in seen
            .nat_gateways
            .under(&vpc.id)
            .filter(|nat| intent.owns_within_vpc(*nat))
        {
            if nat.phase.is_live() || nat.phase == Phase::Deleting {
                let asked = nat.phase.is_live().then(|| draft.delete(nat, []));
                users.push(nat::wait_until_gone(draft, nat, asked));
            }
        }
        draft.area = Area::Endpoints;
        for endpoint in seen
            .endpoints
            .under(&vpc.id)
            .filter(|it| intent.owns_within_vpc(*it) && it.phase != Phase::Deleted)
        {
            let asked = endpoint.phase.is_live().then(|| draft.delete(endpoint, []));
            draft.wait(Milestone::Gone(endpoint.handle()), asked);
        }
        for gateway in seen
            .gateways
            .under(&vpc.id)
            .filter(|gateway| intent.owns_within_vpc(*gateway))
        {
            draft.area = match gateway.kind {
                GatewayKind::Internet => Area::InternetGateway,
                GatewayKind::EgressOnly => Area::EgressOnlyGateway,
                GatewayKind::Carrier => Area::CarrierGateway,
            };
            let after = if gateway.kind == GatewayKind::Internet {
                vec![detach(draft, gateway, &vpc.id, &users)]
            } else {
                users.clone()
            };
            delete(draft, gateway, &after);
        }
        draft.area = Area::Subnets;
        for subnet in seen
            .subnets
            .under(&vpc.id)
            .filter(|subnet| intent.owns_within_vpc(*subnet))
        {
            let deleted = delete(draft, subnet, &users);
            draft.gate(subnet.handle(), deleted);
        }
        draft.area = Area::RouteTables;
        for table in seen
            .route_tables
            .under(&vpc.id)
            .filter(|table| !table.main && intent.owns_within_vpc(*table))
        {
            let mut after = draft.steps_in(Area::Endpoints);
            after.extend(
                table
                    .subnets
                    .iter()
                    .filter_map(|subnet| draft.gate_of(&subnet.handle())),
            );
            delete(draft, table, &after);
        }
        draft.area = Area::Vpc;
        let everything: Vec<_> = draft.steps().iter().map(|step| step.id).collect();
        delete(draft, vpc, &everything);
        users
    }

    /// Takes off what names this cluster, and what the object records that we added unless another cluster is there.
    fn untag_borrowed(&self, draft: &mut Draft, vpc: &Vpc) {
        draft.area = Area::Subnets;
        let (intent, seen) = (&self.cluster, &draft.snapshot.inventory);
        let naming = [
            names::cloud_key(&intent.name),
            names::owner_key(&intent.name),
        ];
        let subnets = seen
            .subnets
            .under(&vpc.id)
            .map(|subnet| subnet as &dyn Resource);
        let nats = seen
            .nat_gateways
            .under(&vpc.id)
            .filter(|nat| nat.phase.is_live())
            .map(|nat| nat as &dyn Resource);
        for resource in subnets
            .chain(nats)
            .filter(|_| intent.network.tag_borrowed_subnets)
        {
            let mut keys = subnets::solely_added(intent, resource);
            keys.extend(
                naming
                    .iter()
                    .filter(|key| resource.tags().contains_key(*key))
                    .cloned(),
            );
            if !keys.is_empty() {
                draft.write_if(
                    subnets::UNTAG_BORROWED.into(),
                    Ec2Write::Untag {
                        on: resource.handle(),
                        keys,
                    },
                    [],
                );
            }
        }
    }
}

fn delete(draft: &mut Draft, resource: &impl Deletable, after: &[StepId]) -> StepId {
    let blockers = blockers::of(draft, &resource.handle());
    let step = draft.delete(resource, after.to_vec());
    draft.amend(step, |step| step.blockers = blockers);
    step
}

fn detach(draft: &mut Draft, gateway: &Gateway, vpc: &Id<Vpc>, after: &[StepId]) -> StepId {
    let blockers = blockers::of(draft, &gateway.handle());
    let step = draft.write(
        Ec2Write::DetachGateway {
            gateway: gateway.id.clone(),
            vpc: vpc.clone(),
        },
        after.to_vec(),
    );
    draft.amend(step, |step| step.blockers = blockers);
    step
}
