//! Plans one machine: its instance, its bootstrap data, its address and its place behind the load balancers.

mod bootstrap;
mod capacity;
mod image;
mod intent;
mod launch;
mod removal;
mod upkeep;

pub use bootstrap::{Bootstrap, ChunkStore, Delivery, Ignition, MOST_USER_DATA};
pub use capacity::Capacity;
pub use image::ImageChoice;
pub use intent::*;
pub use removal::Removal;

use crate::draft::Draft;
use crate::model::*;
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

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let mut draft = Draft::new(snapshot);
        let outcome = self.draft(&mut draft);
        draft.finish(outcome)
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
        let mut candidates = self.candidates(seen);
        candidates.next().filter(|_| candidates.next().is_none())
    }

    fn may_launch(&self) -> bool {
        self.recorded.is_none() && self.bootstrap.is_some()
    }

    fn reads_to_find(&self, seen: &Inventory) -> Vec<Query> {
        let key = match &self.recorded {
            Some(id) => Key::Id(id.raw.clone()),
            None => Key::Name(self.instance_name()),
        };
        let mut queries = vec![Query::list(Kind::Instance, [key])];
        if self.address_pool.is_some() {
            queries.push(Query::list(
                Kind::Address,
                [Key::Owner(self.site.cluster.clone())],
            ));
        }
        let named = self.site.named_balancers.iter();
        queries.extend(named.map(|(kind, name)| Query::list(*kind, [Key::Name(name.clone())])));
        if self.balancers(seen).any(|it| it.kind == Kind::LoadBalancer) {
            let vpcs = self
                .site
                .vpc
                .iter()
                .chain(seen.balancers.iter().map(|it| &it.vpc));
            queries.push(Query::list(
                Kind::TargetGroup,
                vpcs.map(|vpc| Key::Parent(vpc.handle())),
            ));
        }
        queries.extend(
            self.registries(seen)
                .map(|registry| Query::list(Kind::Target, [Key::Parent(registry.handle())])),
        );
        queries
    }

    fn balancers<'a>(&'a self, seen: &'a Inventory) -> impl Iterator<Item = Handle> {
        let is_named = |it: &&LoadBalancer| {
            self.site
                .named_balancers
                .contains(&(it.kind.into(), it.name.clone()))
        };
        self.site
            .balancers
            .iter()
            .cloned()
            .chain(seen.balancers.iter().filter(is_named).map(Resource::handle))
    }

    /// What a control-plane machine registers with: classic load balancers, and the target groups of the others.
    fn registries<'a>(&'a self, seen: &'a Inventory) -> impl Iterator<Item = Registry> {
        let is_ours = |balancer: &Id<LoadBalancer>| {
            self.balancers(seen)
                .any(|ours| ours == Handle::new(Kind::LoadBalancer, balancer))
        };
        let groups = seen
            .target_groups
            .iter()
            .filter(move |group| group.balancers.iter().any(is_ours));
        self.balancers(seen)
            .filter(|it| it.kind == Kind::ClassicBalancer)
            .map(|balancer| Registry::Classic(balancer.id.typed()))
            .chain(groups.map(|group| Registry::TargetGroup(group.id.clone())))
    }

    /// The recorded instance in any state, or else those that carry this machine's tags and are not ending.
    fn candidates<'a>(&'a self, seen: &'a Inventory) -> impl Iterator<Item = &'a Instance> {
        seen.instances
            .iter()
            .filter(|instance| match &self.recorded {
                Some(id) => instance.id == *id,
                None => {
                    !instance.state.is_ending()
                        && self.is_tagged_as_ours(*instance)
                        && self.is_in_site(instance)
                }
            })
    }

    fn is_in_site(&self, instance: &Instance) -> bool {
        // A machine that names its own subnet or interfaces may stand in another VPC.
        let may_stray = self.subnet.is_some() || !self.options.interfaces.is_empty();
        may_stray || self.site.vpc.is_none() || instance.vpc == self.site.vpc
    }

    fn is_tagged_as_ours(&self, resource: &dyn Resource) -> bool {
        names::is_owned_by(resource.tags(), &self.site.cluster)
            && resource.name() == Some(&self.instance_name())
            && names::has(resource.tags(), names::MACHINE, &self.machine)
    }

    fn draft(&self, draft: &mut Draft) -> Result<(), Problem> {
        draft.area = Area::Instance;
        let seen = &draft.snapshot.inventory;
        let instance = match (
            self.candidates(seen).collect::<Vec<_>>().as_slice(),
            &self.recorded,
        ) {
            ([instance], _) => *instance,
            ([first, second, ..], _) => {
                let (first, second) = (&first.id, &second.id);
                return Err(draft.problem(format!(
                    "instances {first} and {second} both carry this machine's tags: terminate one"
                )));
            }
            ([], Some(id)) => {
                return Err(draft.doubt(format!(
                    "instance {id} is gone, and a machine is never launched twice"
                )));
            }
            ([], None) => return launch::plan(draft, self),
        };
        if self.discard_bootstrap_data || instance.state.is_ending() {
            bootstrap::discard(draft, &self.stored);
        }
        if !instance.state.is_ending() {
            upkeep::configure(draft, self, instance);
        }
        match instance.state {
            InstanceState::Pending => {
                draft.wait(Milestone::Ready(instance.handle()), []);
                upkeep::put_in_service(draft, self, &instance.id);
            }
            InstanceState::Running => upkeep::put_in_service(draft, self, &instance.id),
            _ => removal::deregister(draft, &instance.id),
        }
        Ok(())
    }
}
