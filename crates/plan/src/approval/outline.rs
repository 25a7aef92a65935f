//! The writes of a plan, in terms that still hold once AWS has assigned the IDs that it waited for.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Handle, Kind};
use crate::workload::{Place, WorkloadChange};
use crate::write::Reference;
use crate::{Change, Line, Plan, Step};

#[derive(Clone, Debug, Default)]
pub(super) struct Outline {
    /// By the IAM action and the resource.
    writes: BTreeMap<(&'static str, Target), Extent>,
    inside: BTreeMap<Place, BTreeSet<String>>,
    deletions: BTreeSet<Handle>,
    /// The plan could not yet show all that is to be created.
    is_open_ended: bool,
    creates_eks_cluster: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Existing(Handle),
    New(Kind, String),
}

#[derive(Clone, Debug, Default)]
struct Extent {
    lines: BTreeSet<String>,
    /// Its lines name something that is yet to be made, and will read differently once that is there.
    is_provisional: bool,
}

impl Outline {
    pub fn of(plan: &Plan) -> Self {
        let mut outline = Self::default();
        for step in plan
            .steps
            .iter()
            .filter(|step| step.change() != Change::Wait)
        {
            let handle = &step.subject.handle;
            let target = match handle.id.known() {
                Some(_) => Target::Existing(handle.clone()),
                None => Target::New(handle.kind, step.subject.name.clone()),
            };
            let extent = outline.writes.entry((step.action(), target)).or_default();
            extent.lines.extend(step.lines.iter().map(Line::to_string));
            extent.is_provisional |= refers_to_something_new(step);
            match step.change() {
                Change::Delete => outline.deletions.extend([handle.clone()]),
                Change::Create => outline.creates_eks_cluster |= handle.kind == Kind::EksCluster,
                Change::Update | Change::Wait => {}
            }
        }
        outline.is_open_ended = plan.incomplete || outline.creates_eks_cluster;
        for change in &plan.workload {
            let lines = outline.inside.entry(change.place.clone()).or_default();
            lines.extend(change.lines.iter().map(Line::to_string));
        }
        outline
    }

    pub fn has(&self, step: &Step) -> bool {
        let handle = &step.subject.handle;
        let prepares_deletion =
            handle.kind == Kind::SecurityGroup && self.deletions.contains(handle);
        if step.change() == Change::Wait || prepares_deletion {
            return true;
        }
        if self.is_open_ended && (step.change() == Change::Create || handle.id.known().is_none()) {
            return true;
        }
        let targets = [
            Target::Existing(handle.clone()),
            Target::New(handle.kind, step.subject.name.clone()),
        ];
        let mut extents = targets
            .into_iter()
            .filter_map(|target| self.writes.get(&(step.action(), target)));
        extents.any(|extent| extent.is_provisional || has_all(&extent.lines, &step.lines))
    }

    pub fn has_inside(&self, change: &WorkloadChange) -> bool {
        let shown = self.inside.get(&change.place);
        self.creates_eks_cluster || shown.is_some_and(|shown| has_all(shown, &change.lines))
    }
}

fn has_all(shown: &BTreeSet<String>, lines: &[Line]) -> bool {
    lines.iter().all(|line| shown.contains(&line.to_string()))
}

fn refers_to_something_new(step: &Step) -> bool {
    let mut operation = step.operation.clone();
    operation
        .references()
        .iter()
        .any(|reference| match reference {
            Reference::Id(_, id) | Reference::Value(id) => id.known().is_none(),
            Reference::Range(range) => range.known().is_none(),
        })
}
