//! Removes a machine: out of the load balancers, then the instance, then what it held.

use super::{HostIntent, MachineIntent, bootstrap};
use crate::draft::Draft;
use crate::model::*;
use crate::ownership::Owned;
use crate::safety::Purpose;
use crate::value::{Id, StepId};
use crate::write::{Deletable, Ec2Write, Milestone, Write};
use crate::{Area, Goal, Plan};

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
        if intent.recorded.is_some() {
            queries.push(Query::list(
                Kind::Instance,
                [Key::Machine(intent.machine.clone())],
            ));
        }
        for id in &intent.options.interfaces {
            queries.push(Query::list(Kind::Interface, [Key::Id(id.raw.clone())]));
        }
        if let Some(HostIntent::Own { .. }) = intent.host {
            let known = self.known_hosts(seen).map(|id| Key::Id(id.raw.clone()));
            queries.push(Query::list(Kind::Host, known.chain(intent.keys_by_tag())));
        }
        queries
    }

    /// CAPA never lists hosts, and the instance must go all the same.
    fn can_do_without(&self, query: &Query, _: &Inventory) -> bool {
        query.is_optional() || query.kind() == Kind::Host
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let owner = self.machine.owner(&snapshot.inventory);
        let mut draft = Draft::new(snapshot, &owner);
        self.draft(&mut draft);
        draft.finish(Ok(Purpose::Removal))
    }

    fn fingerprint(&self) -> u64 {
        crate::fingerprint(self)
    }
}

impl Removal {
    pub fn instances<'a>(&'a self, seen: &'a Inventory) -> impl Iterator<Item = &'a Instance> {
        let owner = self.machine.owner(seen);
        let all = seen.instances.iter();
        all.filter(move |instance| owner.owned(*instance).is_some())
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
        let mut gone = Vec::new();
        for instance in draft.snapshot.inventory.instances.iter() {
            if instance.state == InstanceState::Terminated {
                continue;
            }
            deregister(draft, &instance.id);
            match draft.owner.owned(instance) {
                Some(_) if self.keep_instance => {}
                Some(owned) => gone.push(terminate(draft, owned)),
                None if self.machine.recorded.as_ref() == Some(&instance.id) => {
                    draft.warn(format!(
                        "providerID names instance {}, which is not this machine's own, and stays",
                        instance.id
                    ))
                }
                None => {}
            }
        }
        if self.keep_instance {
            return;
        }
        draft.area = Area::Instance;
        bootstrap::discard(draft, &self.machine.stored);
        self.restore_interfaces(draft, &gone);
        let seen = &draft.snapshot.inventory;
        release(draft, &seen.addresses, &gone);
        release(draft, &seen.hosts, &gone);
        for host in self.known_hosts(seen) {
            let consequence =
                format!("dedicated host {host} stays, and is billed until you release it");
            draft.warn_if_blind(Kind::Host, &consequence);
        }
    }

    /// The user's own interfaces outlive the machine, and lose the groups that we added. AWS needs one to remain.
    fn restore_interfaces(&self, draft: &mut Draft, after: &[StepId]) {
        let intent = &self.machine;
        let is_ours = |group: &Id<SecurityGroup>| {
            intent.groups.contains(group) || intent.recorded_groups.contains(group)
        };
        for id in &intent.options.interfaces {
            let Some(interface) = draft.snapshot.inventory.interfaces.get(id) else {
                continue;
            };
            let (ours, theirs): (Vec<_>, Vec<_>) =
                interface.groups.iter().cloned().partition(is_ours);
            if !ours.is_empty()
                && !theirs.is_empty()
                && let Some(proof) = draft.owner.borrowed(interface)
            {
                let set_groups = Ec2Write::SetInterfaceGroups {
                    interface: id.clone(),
                    groups: theirs,
                };
                draft.write(proof, set_groups, after.to_vec());
            }
        }
    }
}

/// Releases the machine's own among `table`, of addresses or of hosts.
fn release<T: Deletable + Clone>(draft: &mut Draft, table: &Table<T>, after: &[StepId]) {
    for resource in table.iter() {
        if let Some(owned) = draft.owner.owned(resource) {
            draft.delete(owned, after.to_vec());
        }
    }
}

pub(super) fn deregister(draft: &mut Draft, instance: &Id<Instance>) {
    draft.area = Area::Registration;
    let Some(proof) = draft.owner.borrowed(&instance.handle()) else {
        return;
    };
    for target in draft.snapshot.inventory.targets.iter() {
        if target.instance == *instance && !target.draining {
            let registry = target.registry.clone();
            draft.write(proof, Write::deregister(registry, instance.clone()), []);
        }
    }
}

/// Terminates the instance once its connections have drained. Returns the step after which it is gone.
fn terminate(draft: &mut Draft, instance: Owned<Instance>) -> StepId {
    name_lasting_volumes(draft, &instance);
    let gone = Milestone::Gone(instance.handle());
    if instance.state.is_ending() {
        draft.area = Area::Instance;
        return draft.wait(gone, []);
    }
    let registries: Vec<_> = draft
        .world
        .targets
        .iter()
        .filter(|target| target.instance == instance.id)
        .map(|target| target.registry.clone())
        .collect();
    for registry in registries {
        wait_until_drained(draft, registry, instance.id.clone());
    }
    draft.area = Area::Instance;
    let termination = draft.delete(instance, draft.steps_in(Area::Registration));
    draft.wait(gone, [termination])
}

pub(crate) fn name_lasting_volumes(draft: &mut Draft, instance: &Instance) {
    for volume in &instance.lasting_volumes {
        draft.keep(format!(
            "volume {volume} of {}, which is not deleted on termination",
            instance.mention()
        ));
    }
}

fn wait_until_drained(draft: &mut Draft, registry: Registry, instance: Id<Instance>) {
    let deregistration: Vec<_> = draft
        .steps()
        .iter()
        .filter(|step| step.subject.handle == registry.handle())
        .map(|step| step.id)
        .collect();
    draft.wait(Milestone::Drained { registry, instance }, deregistration);
}
