//! Plans one machine: its instance, its bootstrap data, its address and its place behind the load balancers.

mod blueprint;
mod bootstrap;
mod capacity;
mod differences;
mod ignition;
mod image;
mod intent;
mod launch;
mod placement;
mod removal;
mod upkeep;

pub use blueprint::Blueprint;
pub(crate) use bootstrap::deletion_of_data;
pub use bootstrap::{Bootstrap, ChunkStore, Delivery, MOST_USER_DATA};
pub use capacity::Capacity;
pub use ignition::Ignition;
pub(crate) use image::Bootable;
pub use image::ImageChoice;
pub use intent::*;
pub(crate) use launch::root_device;
pub use removal::Removal;
pub(crate) use removal::name_lasting_volumes;

use crate::draft::Draft;
use crate::model::*;
use crate::ownership::{MachineOwner, Owner, Standing};
use crate::safety::Purpose;
use crate::value::Id;
use crate::write::Milestone;
use crate::{Area, Goal, Plan, Problem, names};

impl Goal for MachineIntent {
    fn reads(&self, seen: &Inventory) -> Vec<Query> {
        let mut queries = self.reads_to_find(seen);
        match self.candidates(seen).next() {
            Some(instance) => queries.extend(upkeep::reads(self, instance, seen)),
            None if self.may_launch() => queries.extend(launch::reads(self, seen)),
            None => {}
        }
        queries
    }

    /// CAPA makes these reads only to launch, if at all.
    fn can_do_without(&self, query: &Query, seen: &Inventory) -> bool {
        let is_dispensable = match query.kind() {
            Kind::Volume | Kind::Vpc => true,
            Kind::Interface => self.options.interfaces.is_empty(),
            Kind::Host => self.candidates(seen).next().is_some(),
            Kind::Image => self.image.given().is_some() && self.options.root_volume.is_none(),
            _ => false,
        };
        is_dispensable || query.is_optional()
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let owner = self.owner(&snapshot.inventory);
        let mut draft = Draft::new(snapshot, &owner);
        let outcome = self.draft(&mut draft);
        draft.finish(outcome.map(|()| Purpose::Service(Box::default())))
    }

    fn fingerprint(&self) -> u64 {
        crate::fingerprint(self)
    }

    fn uid(&self) -> Option<&str> {
        self.uid.as_deref()
    }
}

impl MachineIntent {
    /// The machine's instance, if there is exactly one.
    pub fn instance<'a>(&'a self, seen: &'a Inventory) -> Option<&'a Instance> {
        match self.candidates(seen).collect::<Vec<_>>().as_slice() {
            [only] => Some(only),
            _ => None,
        }
    }

    fn owner<'a>(&'a self, seen: &'a Inventory) -> Owner<'a> {
        Owner::Machine(MachineOwner { intent: self, seen })
    }

    /// What may pick the machine's instance or host, short of an ID. Its `Name` can be edited, and its namespace can
    /// change with its cluster's.
    fn keys_by_tag(&self) -> [Key; 2] {
        [
            Key::Machine(self.machine.clone()),
            Key::Name(self.instance_name()),
        ]
    }

    fn may_launch(&self) -> bool {
        self.recorded.is_none() && self.bootstrap.is_some()
    }

    fn reads_to_find(&self, seen: &Inventory) -> Vec<Query> {
        let mut queries = vec![match &self.recorded {
            Some(id) => Query::one(&id.handle()),
            None => Query::list(Kind::Instance, self.keys_by_tag()),
        }];
        if self.address_pool.is_some() {
            let owner = Key::Owner(self.site.cluster.clone());
            queries.push(Query::list(Kind::Address, [owner]));
        }
        for (kind, name) in &self.site.named_balancers {
            queries.push(Query::list(*kind, [Key::Name(name.clone())]));
        }
        let has_target_groups = |balancer: &Handle| balancer.kind == Kind::LoadBalancer;
        if self.balancers(seen).iter().any(has_target_groups) {
            let of_balancers = seen.balancers.iter().map(|balancer| &balancer.vpc);
            let vpcs = self.site.vpc.iter().chain(of_balancers);
            let parents = vpcs.map(|vpc| Key::Parent(vpc.handle()));
            queries.push(Query::list(Kind::TargetGroup, parents));
        }
        for registry in self.registries(seen) {
            queries.push(Query::list(Kind::Target, [Key::Parent(registry.handle())]));
        }
        queries
    }

    /// Those that the machine belongs behind.
    fn balancers(&self, seen: &Inventory) -> Vec<Handle> {
        let mut balancers = self.site.balancers.clone();
        for balancer in seen.balancers.iter() {
            let kind_and_name = (balancer.kind.into(), balancer.name.clone());
            if self.site.named_balancers.contains(&kind_and_name) {
                balancers.push(balancer.handle());
            }
        }
        balancers
    }

    /// What a control-plane machine registers with: classic load balancers, and the target groups of the others.
    fn registries(&self, seen: &Inventory) -> Vec<Registry> {
        let balancers = self.balancers(seen);
        let mut registries = Vec::new();
        for balancer in &balancers {
            if balancer.kind == Kind::ClassicBalancer {
                registries.push(Registry::Classic(balancer.id.typed()));
            }
        }
        let is_ours =
            |id: &Id<LoadBalancer>| balancers.contains(&Handle::new(Kind::LoadBalancer, id));
        for group in seen.target_groups.iter() {
            if group.balancers.iter().any(is_ours) {
                registries.push(Registry::TargetGroup(group.id.clone()));
            }
        }
        registries
    }

    /// The recorded instance in any state, or else the machine's own that are not ending.
    fn candidates<'a>(&'a self, seen: &'a Inventory) -> impl Iterator<Item = &'a Instance> {
        let owner = self.owner(seen);
        seen.instances.iter().filter(move |instance| {
            let is_meant = match &self.recorded {
                Some(id) => instance.id == *id,
                None => !instance.state.is_ending(),
            };
            is_meant && owner.prove(&instance.handle()) != Standing::Foreign
        })
    }

    /// Whether a launch could double an instance that the machine had before its cluster changed namespace.
    fn may_have_moved(&self, seen: &Inventory) -> bool {
        let (_, our_name) = self.namespace_and_machine();
        let is_a_namesake = |instance: &Instance| {
            !instance.state.is_ending()
                && instance.vpc == self.site.vpc
                && names::is_owned_by(&instance.tags, &self.site.cluster)
                && names::machine_of(&instance.tags).is_some_and(|(_, name)| name == our_name)
        };
        seen.instances.iter().any(is_a_namesake)
    }

    fn draft(&self, draft: &mut Draft) -> Result<(), Problem> {
        draft.area = Area::Instance;
        let candidates: Vec<_> = self.candidates(&draft.snapshot.inventory).collect();
        match (candidates.as_slice(), &self.recorded) {
            ([], None) if self.may_have_moved(&draft.snapshot.inventory) => Err(draft.problem(
                "an instance in the cluster's VPC has this machine's name, from another namespace. If the machine has \
                 moved, set its providerID"
                    .into(),
            )),
            ([], None) => launch::plan(draft, self),
            ([], Some(id)) if draft.world.instances.get(id).is_some() => Err(draft.problem(format!(
                "providerID names instance {id}, whose tags or VPC show that it is not this machine's"
            ))),
            ([], Some(id)) => Err(draft.doubt(format!(
                "instance {id} is gone, and a machine is never launched twice"
            ))),
            ([instance], _) => {
                self.maintain(draft, instance);
                Ok(())
            }
            ([first, second, ..], _) => Err(draft.problem(format!(
                "instances {} and {} both carry this machine's tags: terminate one",
                first.id, second.id
            ))),
        }
    }

    fn maintain(&self, draft: &mut Draft, instance: &Instance) {
        differences::report(draft, self, instance);
        if self.discard_bootstrap_data || instance.state.is_ending() {
            bootstrap::discard(draft, &self.stored);
        }
        match draft.owner.owned(instance) {
            _ if instance.state.is_ending() => {}
            Some(owned) => upkeep::configure(draft, self, owned),
            None => draft.warn(format!(
                "{} lacks the cluster's owner tag, so it is neither kept to the spec nor terminated with the machine",
                instance.mention()
            )),
        }
        match instance.state {
            InstanceState::Pending => {
                draft.wait(Milestone::Ready(instance.handle()), []);
                upkeep::put_in_service(draft, self, &instance.id);
            }
            InstanceState::Running => upkeep::put_in_service(draft, self, &instance.id),
            _ => removal::deregister(draft, &instance.id),
        }
    }
}
