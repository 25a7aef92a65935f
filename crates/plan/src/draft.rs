//! A plan in the making.
//!
//! Each step is applied to a working copy of the snapshot as it is added. So the code that compares a resource with
//! its spec is the same whether the resource exists or is three steps old.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::*;
use crate::value::{Id, RawId, StepId, Tags};
use crate::write::{Milestone, Receipt, Reference, Write, describe, label};
use crate::{Area, Change, Line, Notice, Operation, Plan, Problem, Step, Subject};

pub(crate) struct Draft<'a> {
    pub snapshot: &'a Snapshot,
    /// AWS as the steps so far will leave it.
    pub world: Inventory,
    /// Stamped on each new step and problem.
    pub area: Area,
    plan: Plan,
    /// Steps that must finish before anything else mentions a resource.
    gates: BTreeMap<RawId, StepId>,
}

impl<'a> Draft<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let (area, plan, gates) = Default::default();
        Self {
            snapshot,
            world: snapshot.inventory.clone(),
            area,
            plan,
            gates,
        }
    }

    pub fn finish(self, outcome: Result<(), Problem>) -> Plan {
        match outcome {
            Ok(()) => self.plan,
            Err(problem) => Plan {
                steps: Vec::new(),
                problem: Some(problem),
                ..self.plan
            },
        }
    }

    /// Adds a write that runs after the steps it refers to, and after `after`.
    pub fn write(&mut self, write: Write, after: impl IntoIterator<Item = StepId>) -> StepId {
        let id = StepId(self.plan.steps.len());
        let lines = describe(&write, &self.world);
        let (kind, existing) = write.target();
        let handle = Handle {
            kind,
            id: existing.cloned().unwrap_or(RawId::Pending(id)),
        };
        let subject_before = existing.map(|_| self.subject(&handle));
        self.world.apply(
            &write,
            &Receipt {
                id: Some(RawId::Pending(id)),
                ..Receipt::default()
            },
        );
        let subject = subject_before.unwrap_or_else(|| self.subject(&handle));
        self.push(Operation::Write(write), subject, lines, after)
    }

    pub fn create<T>(&mut self, write: Write, after: impl IntoIterator<Item = StepId>) -> Id<T> {
        self.write(write, after).id()
    }

    pub fn delete(
        &mut self,
        resource: &dyn Resource,
        after: impl IntoIterator<Item = StepId>,
    ) -> StepId {
        self.write(Write::Delete(resource.handle()), after)
    }

    /// Adds a write that only improves on CAPA. Once its action was denied, it becomes a warning.
    pub fn write_if_allowed(
        &mut self,
        write: Write,
        after: impl IntoIterator<Item = StepId>,
    ) -> Option<StepId> {
        self.write_if(write.action().to_owned(), write, after)
    }

    pub fn write_if(
        &mut self,
        permission: String,
        write: Write,
        after: impl IntoIterator<Item = StepId>,
    ) -> Option<StepId> {
        if self.snapshot.denied.contains(&permission) {
            let (kind, id) = write.target();
            let subject = id
                .map(|id| {
                    self.subject(&Handle {
                        kind,
                        id: id.clone(),
                    })
                    .to_string()
                })
                .unwrap_or_default();
            let lines: Vec<_> = describe(&write, &self.world)
                .iter()
                .map(Line::to_string)
                .collect();
            self.warn(format!(
                "{permission} is denied, so {subject} goes without: {}",
                lines.join("; ")
            ));
            return None;
        }
        let id = self.write(write, after);
        self.amend(id, |step| step.optional = Some(permission));
        Some(id)
    }

    /// Adds a wait, and holds back every later step that mentions its resource.
    pub fn wait(
        &mut self,
        milestone: Milestone,
        after: impl IntoIterator<Item = StepId>,
    ) -> StepId {
        let handle = milestone.handle();
        let state = match milestone {
            Milestone::SoleVpc { .. } => "is visible",
            Milestone::Ipv6Assigned(_) => "has its IPv6 block",
            Milestone::Ready(_) => "is ready",
            Milestone::Gone(_) => "is gone",
            Milestone::Drained { .. } => "has drained the instance",
        };
        let subject = self.subject(&handle);
        let id = self.push(
            Operation::Await(milestone),
            subject,
            vec![Line::new(Change::Wait, state)],
            after,
        );
        self.gate(handle.id, id);
        id
    }

    pub fn gate(&mut self, resource: RawId, step: StepId) {
        self.gates.insert(resource, step);
    }

    pub fn gate_of<T>(&self, resource: &Id<T>) -> Option<StepId> {
        self.gates.get(&resource.raw).copied()
    }

    pub fn amend(&mut self, id: StepId, amend: impl FnOnce(&mut Step)) {
        self.plan.steps.get_mut(id.0).map(amend);
    }

    pub fn steps(&self) -> &[Step] {
        &self.plan.steps
    }

    pub fn steps_in(&self, area: Area) -> Vec<StepId> {
        self.plan
            .steps
            .iter()
            .filter(|step| step.area == area)
            .map(|step| step.id)
            .collect()
    }

    /// Sets the tags that are missing or differ, and removes those of `removable` that are not wanted.
    pub fn ensure_tags<'k>(
        &mut self,
        on: &Handle,
        wanted: &Tags,
        removable: impl IntoIterator<Item = &'k String>,
    ) {
        let Some(current) = self.world.find(&on.id).map(Resource::tags) else {
            return;
        };
        let tags = missing(wanted, current);
        let unwanted = removable
            .into_iter()
            .filter(|key| current.contains_key(*key) && !wanted.contains_key(*key));
        let keys: BTreeSet<_> = unwanted.cloned().collect();
        // Removing first makes room: a resource takes only 50 tags.
        let removal = (!keys.is_empty()).then(|| {
            self.write(
                Write::Untag {
                    on: on.clone(),
                    keys,
                },
                [],
            )
        });
        if !tags.is_empty() {
            self.write(
                Write::Tag {
                    on: on.clone(),
                    tags,
                },
                removal,
            );
        }
    }

    /// Sets the attributes that differ. Where they are unknown, the plan is incomplete.
    pub fn ensure_attributes(&mut self, on: &Handle, wanted: &[(&str, String)]) -> Vec<StepId> {
        let wanted = wanted
            .iter()
            .map(|(key, value)| ((*key).to_owned(), value.clone()))
            .collect();
        let Some(current) = self.world.attributes_of(&on.id) else {
            self.plan_again();
            return Vec::new();
        };
        let differing = missing(&wanted, current);
        let calls = if on.kind.service() == Service::Ec2 {
            differing
                .into_iter()
                .map(|one| Attributes::from([one]))
                .collect()
        } else {
            Vec::from_iter((!differing.is_empty()).then_some(differing))
        };
        calls
            .into_iter()
            .map(|attributes| {
                self.write(
                    Write::SetAttributes {
                        on: on.clone(),
                        attributes,
                    },
                    [],
                )
            })
            .collect()
    }

    pub fn plan_again(&mut self) {
        self.plan.incomplete = true;
    }

    pub fn keep(&mut self, what: String) {
        self.notice(Notice::Kept(what));
    }

    pub fn warn(&mut self, what: String) {
        self.notice(Notice::Warning(what));
    }

    pub fn problem(&self, message: String) -> Problem {
        Problem {
            area: self.area,
            message,
            may_be_lag: false,
        }
    }

    /// A problem that a lagging read could be faking.
    pub fn doubt(&self, message: String) -> Problem {
        Problem {
            may_be_lag: true,
            ..self.problem(message)
        }
    }

    /// Kind, name and, where it differs, ID: enough to find the resource in the AWS console.
    pub fn mention(&self, resource: &dyn Resource) -> String {
        let (kind, id) = (resource.kind(), resource.raw_id());
        match resource.name() {
            Some(name) if kind.service() == Service::Ec2 => {
                format!("{} {name} ({id})", kind.noun())
            }
            Some(name) => format!("{} {name}", kind.noun()),
            None => format!("{} {id}", kind.noun()),
        }
    }

    fn notice(&mut self, notice: Notice) {
        if !self.plan.notices.contains(&notice) {
            self.plan.notices.push(notice);
        }
    }

    fn subject(&self, handle: &Handle) -> Subject {
        let earlier = self
            .plan
            .steps
            .iter()
            .find(|step| step.subject.handle == *handle);
        earlier.map_or_else(
            || Subject {
                handle: handle.clone(),
                name: self.name(handle),
            },
            |step| step.subject.clone(),
        )
    }

    /// CAPA's names repeat, so some need a qualifier.
    fn name(&self, handle: &Handle) -> String {
        let (world, id) = (&self.world, || handle.id.clone());
        let name = label(world, &handle.id);
        let qualified = match handle.kind {
            Kind::NatGateway => (world.nat_gateways.get(&Id::from_raw(id())))
                .and_then(|nat| world.subnets.get(&nat.subnet))
                .map(|subnet| format!("{name} in {}", subnet.zone)),
            Kind::Address => (world.addresses.get(&Id::from_raw(id())))
                .and_then(|address| address.ip.known())
                .map(|ip| format!("{name} {}", ip.address())),
            Kind::Listener => (world.listeners.get(&Id::from_raw(id()))).map(|listener| {
                format!("{}:{}", label(world, &listener.balancer.raw), listener.port)
            }),
            _ => None,
        };
        qualified.unwrap_or(name)
    }

    fn push(
        &mut self,
        mut operation: Operation,
        subject: Subject,
        lines: Vec<Line>,
        after: impl IntoIterator<Item = StepId>,
    ) -> StepId {
        let mut after: BTreeSet<_> = after.into_iter().collect();
        for reference in operation.references() {
            match reference {
                Reference::Id(id) => {
                    after.extend(self.gates.get(id));
                    after.extend(id.pending_on());
                }
                Reference::Range(range) => after.extend(range.pending_on()),
            }
        }
        let (id, area) = (StepId(self.plan.steps.len()), self.area);
        self.plan.steps.push(Step {
            id,
            operation,
            after,
            area,
            subject,
            lines,
            optional: None,
            blockers: Vec::new(),
        });
        id
    }
}

/// The entries of `wanted` that `current` lacks or has another value for.
pub(crate) fn missing(wanted: &Tags, current: &Tags) -> Tags {
    let differs = |(key, value): &(&String, &String)| current.get(*key) != Some(value);
    wanted
        .iter()
        .filter(differs)
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}
