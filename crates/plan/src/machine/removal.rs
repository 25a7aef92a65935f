//! Removes a machine: out of the load balancers, then the instance, then what it held.

use super::{HostIntent, MachineIntent, bootstrap};
use crate::draft::Draft;
use crate::model::*;
use crate::value::{Id, StepId};
use crate::write::{Ec2Write, Milestone, Write};
use crate::{Area, Goal, Plan, names};

#[derive(Clone, Debug, Hash)]
pub struct Removal {
    pub machine: MachineIntent,
    /// Stop once the machine is out of the load balancers.
    pub keep_instance: bool,
}

impl Goal for Removal {
    fn reads(&self, seen: &Inventory) -> Vec<Query> {
        let intent = &self.machine;
        let mut queries = intent.reads_to_find(seen);
        // By its tags too: a crash may have left an instance that was never recorded.
        queries.push(Query::list(
            Kind::Instance,
            [Key::Name(intent.instance_name())],
        ));
        queries.extend(
            intent
                .options
                .interfaces
                .iter()
                .map(|id| Query::list(Kind::Interface, [Key::Id(id.raw.clone())])),
        );
        if let Some(HostIntent::Own { .. }) = intent.host {
            let known = self.known_hosts(seen).map(|id| Key::Id(id.raw.clone()));
            queries.push(Query::list(
                Kind::Host,
                known.chain([Key::Name(intent.instance_name())]),
            ));
        }
        queries
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let mut draft = Draft::new(snapshot);
        self.draft(&mut draft);
        draft.finish(Ok(()))
    }

    fn fingerprint(&self) -> u64 {
        crate::fingerprint(self)
    }
}

impl Removal {
    pub fn instances<'a>(&'a self, seen: &'a Inventory) -> impl Iterator<Item = &'a Instance> {
        let intent = &self.machine;
        let is_tagged = |it: &Instance| {
            intent.is_tagged_as_ours(it) && (it.vpc.is_none() || intent.is_in_site(it))
        };
        seen.instances.iter().filter(move |instance| {
            intent.recorded.as_ref() == Some(&instance.id) || is_tagged(instance)
        })
    }

    /// CAPA gives a host no tag by which it could be found.
    fn known_hosts<'a>(&'a self, seen: &'a Inventory) -> impl Iterator<Item = &'a Id<Host>> {
        let recorded = match &self.machine.host {
            Some(HostIntent::Own { recorded, .. }) => recorded.as_ref(),
            _ => None,
        };
        self.instances(seen)
            .filter_map(|instance| instance.host.as_ref())
            .chain(recorded)
    }

    fn draft(&self, draft: &mut Draft) {
        let (intent, seen) = (&self.machine, &draft.snapshot.inventory);
        let mut gone = Vec::new();
        for instance in self
            .instances(seen)
            .filter(|instance| instance.state != InstanceState::Terminated)
        {
            deregister(draft, &instance.id);
            if self.keep_instance {
                continue;
            }
            let draining = draft
                .world
                .targets
                .iter()
                .filter(|it| it.instance == instance.id && !instance.state.is_ending());
            let drained: Vec<_> = draining
                .cloned()
                .collect::<Vec<_>>()
                .into_iter()
                .map(|target| drain(draft, target))
                .collect();
            draft.area = Area::Instance;
            let after = [drained, draft.steps_in(Area::Registration)].concat();
            let asked = (!instance.state.is_ending()).then(|| draft.delete(instance, after));
            gone.push(draft.wait(Milestone::Gone(instance.handle()), asked));
        }
        if self.keep_instance {
            return;
        }
        draft.area = Area::Instance;
        bootstrap::discard(draft, &intent.stored);

        for interface in intent
            .options
            .interfaces
            .iter()
            .filter_map(|id| seen.interfaces.get(id))
        {
            let is_ours = |group: &&Id<SecurityGroup>| {
                intent.groups.contains(group) || intent.recorded_groups.contains(group)
            };
            let groups: Vec<_> = interface
                .groups
                .iter()
                .filter(|group| !is_ours(group))
                .cloned()
                .collect();
            if !groups.is_empty() && groups.len() < interface.groups.len() {
                draft.write(
                    Ec2Write::SetInterfaceGroups {
                        interface: interface.id.clone(),
                        groups,
                    },
                    gone.clone(),
                );
            }
        }
        let ids = self
            .instances(seen)
            .map(|instance| &instance.id)
            .chain(&intent.recorded);
        let roles: Vec<_> = ids
            .map(|id| names::role::of_machine_address(&id.to_string()))
            .collect();
        for address in seen.addresses.iter().filter(|it| {
            it.tags
                .get(names::ROLE)
                .is_some_and(|role| roles.contains(role))
        }) {
            draft.delete(address, gone.clone());
        }
        for host in seen.hosts.iter().filter(|it| {
            intent.is_tagged_as_ours(*it) || self.known_hosts(seen).any(|id| *id == it.id)
        }) {
            draft.delete(host, gone.clone());
        }
    }
}

pub(super) fn deregister(draft: &mut Draft, instance: &Id<Instance>) {
    draft.area = Area::Registration;
    for target in draft
        .snapshot
        .inventory
        .targets
        .iter()
        .filter(|it| it.instance == *instance && !it.draining)
    {
        draft.write(
            Write::deregister(target.registry.clone(), instance.clone()),
            [],
        );
    }
}

fn drain(draft: &mut Draft, target: Target) -> StepId {
    let is_its_deregistration =
        |step: &&crate::Step| step.subject.handle == target.registry.handle();
    let after: Vec<_> = draft
        .steps()
        .iter()
        .filter(is_its_deregistration)
        .map(|step| step.id)
        .collect();
    draft.wait(
        Milestone::Drained {
            registry: target.registry,
            instance: target.instance,
        },
        after,
    )
}
