//! A plan: steps with their order, and what the planner has to say besides.
#![deny(
    clippy::wildcard_enum_match_arm,
    clippy::match_wildcard_for_single_variants
)]

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use crate::model::{Handle, Inventory, Kind, Query, Snapshot};
use crate::value::StepId;
use crate::workload::WorkloadChange;
use crate::write::{Milestone, Write};

/// A state of AWS that is wanted.
pub trait Goal: Send + Sync {
    /// What must be read, given the answers so far. It is asked again until it names nothing new.
    fn reads(&self, seen: &Inventory) -> Vec<Query>;

    /// Whether it can be planned without the answer to `query`, should AWS deny that. It is asked again as more is seen.
    fn can_do_without(&self, query: &Query, seen: &Inventory) -> bool;

    fn plan(&self, snapshot: &Snapshot) -> Plan;

    /// Differs between goals that want different things.
    fn fingerprint(&self) -> u64;

    /// Whether `plan` adds something that could not be told from others' work later, as the object has no record of it.
    fn outruns_record(&self, _plan: &Plan) -> bool {
        false
    }

    /// The UID of the Kubernetes object behind it, which goes into client tokens.
    fn uid(&self) -> Option<&str> {
        None
    }
}

/// Tells values apart within one run of the program. It is never stored.
pub fn fingerprint(value: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// A step comes after all that it waits for.
    pub steps: Vec<Step>,
    /// What the safety check took out. Each is among the warnings too.
    pub withheld: Vec<Withheld>,
    /// What keeps a part from its spec, while the rest goes on. Each is among the warnings too.
    pub obstacles: Vec<Obstacle>,
    /// What differs from the spec and is not ours to change, or could not be compared. Each is among the warnings too.
    pub differences: Vec<String>,
    /// What is to change inside an EKS cluster. The engine has no part in it.
    pub workload: Vec<WorkloadChange>,
    pub notices: Vec<Notice>,
    /// Why nothing may be done. A plan with a problem has no steps.
    pub problem: Option<Problem>,
    /// A read left something unknown, or a choice hangs on these steps: plan again after them.
    pub incomplete: bool,
}

impl Plan {
    pub fn writes(&self) -> impl Iterator<Item = &Write> {
        self.steps.iter().filter_map(|step| match &step.operation {
            Operation::Write(write) => Some(write),
            Operation::Await(_) => None,
        })
    }

    pub(crate) fn add_notice(&mut self, notice: Notice) {
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }

    pub fn add_obstacle(&mut self, area: Area, message: String) {
        self.add_notice(Notice::Warning(message.clone()));
        self.obstacles.push(Obstacle { area, message });
    }

    pub fn add_difference(&mut self, message: String) {
        self.add_notice(Notice::Warning(message.clone()));
        self.differences.push(message);
    }

    /// `steps`, and all that wait for any of them.
    pub fn with_dependents(&self, mut steps: BTreeSet<StepId>) -> BTreeSet<StepId> {
        for step in &self.steps {
            if !step.after.is_disjoint(&steps) {
                steps.insert(step.id);
            }
        }
        steps
    }

    /// Nothing is left that may be done.
    pub fn is_settled(&self) -> bool {
        self.steps.is_empty() && self.problem.is_none() && !self.incomplete
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Write(Write),
    Await(Milestone),
}

#[derive(Clone, Debug)]
pub struct Step {
    pub id: StepId,
    pub operation: Operation,
    pub after: BTreeSet<StepId>,
    pub area: Area,
    pub subject: Subject,
    pub lines: Vec<Line>,
    /// The permission that it needs, if we can do without.
    pub optional: Option<String>,
    /// For a deletion, what is known to hold on to the resource.
    pub blockers: Vec<String>,
}

impl Step {
    pub fn change(&self) -> Change {
        match &self.operation {
            Operation::Await(_) => Change::Wait,
            Operation::Write(write) => write.target().change(),
        }
    }

    /// The IAM action that it needs.
    pub fn action(&self) -> &'static str {
        match &self.operation {
            Operation::Write(write) => write.action(),
            Operation::Await(milestone) => milestone.query().action(),
        }
    }

    /// One line for logs and progress.
    pub fn title(&self) -> String {
        let subject = &self.subject;
        match (self.change(), self.lines.as_slice()) {
            (Change::Create, [line]) if subject.handle.kind == Kind::Refresh => {
                format!("start {subject}, which {}", line.text)
            }
            (Change::Create, _) => format!("create {subject}"),
            (Change::Delete, _) => format!("delete {subject}"),
            (Change::Wait, [line, ..]) => format!("wait until {subject} {}", line.text),
            (_, [line]) => format!("update {subject}: {line}"),
            (_, [line, rest @ ..]) => format!("update {subject}: {line} and {} more", rest.len()),
            (_, []) => format!("update {subject}"),
        }
    }
}

/// A difference from the spec that no write of ours can remove.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub area: Area,
    pub message: String,
}

/// A change that the spec leads to, and that is not safe to make.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Withheld {
    pub subject: Subject,
    /// The IAM action.
    pub action: &'static str,
    /// As a step's title would put it.
    pub change: String,
    pub reason: String,
}

impl Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "withheld: {}, because {}", self.change, self.reason)
    }
}

/// The part of a cluster, machine or pool that a step belongs to. Each has a condition of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Area {
    #[default]
    Vpc,
    SecondaryCidrs,
    Subnets,
    InternetGateway,
    EgressOnlyGateway,
    CarrierGateway,
    NatGateways,
    RouteTables,
    Endpoints,
    SecurityGroups,
    Bastion,
    LoadBalancers,
    Bucket,
    Instance,
    Registration,
    LaunchTemplate,
    ScalingGroup,
    Hooks,
    Refresh,
    Role,
    /// An EKS cluster, until it serves.
    ControlPlane,
    ControlPlaneUpdate,
    /// Access entries, and `aws-auth`.
    ClusterAccess,
    Addons,
    IdentityProvider,
    NodeGroup,
    Fargate,
}

/// The resource that a step is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject {
    pub handle: Handle,
    pub name: String,
}

impl Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.handle.kind.noun(), self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Create,
    Update,
    Delete,
    Wait,
}

impl Change {
    pub fn sign(self) -> char {
        match self {
            Self::Create => '+',
            Self::Update => '~',
            Self::Delete => '-',
            Self::Wait => '…',
        }
    }
}

/// One line of the diff.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub change: Change,
    pub text: String,
    /// The spec fields behind it.
    pub asked_by: Vec<String>,
    /// Present if it is about one named value.
    pub setting: Option<Box<Setting>>,
}

/// A named value, before and after a write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Line {
    pub(crate) fn new(change: Change, text: impl Into<String>) -> Self {
        Self {
            change,
            text: text.into(),
            asked_by: Vec::new(),
            setting: None,
        }
    }

    pub(crate) fn add(text: impl Into<String>) -> Self {
        Self::new(Change::Create, text)
    }

    pub(crate) fn remove(text: impl Into<String>) -> Self {
        Self::new(Change::Delete, text)
    }

    pub(crate) fn set(what: impl Display, old: Option<impl Display>, new: impl Display) -> Self {
        let line = match &old {
            Some(old) => Self::new(Change::Update, format!("{what} = {old} → {new}")),
            None => Self::add(format!("{what} = {new}")),
        };
        line.about(what, old, Some(new))
    }

    pub(crate) fn unset(what: impl Display, old: Option<impl Display>) -> Self {
        Self::remove(what.to_string()).about(what, old, None::<&str>)
    }

    fn about(
        self,
        name: impl Display,
        before: Option<impl Display>,
        after: Option<impl Display>,
    ) -> Self {
        let setting = Setting {
            name: name.to_string(),
            before: before.map(|value| value.to_string()),
            after: after.map(|value| value.to_string()),
        };
        Self {
            setting: Some(Box::new(setting)),
            ..self
        }
    }
}

impl Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.change.sign(), self.text)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// Something that others added, and that stays.
    Kept(String),
    Warning(String),
}

impl Notice {
    pub fn text(&self) -> &str {
        match self {
            Self::Kept(text) | Self::Warning(text) => text,
        }
    }
}

/// A reason not to act.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub area: Area,
    pub message: String,
    /// A lagging read would look the same, so it may pass by itself.
    pub may_be_lag: bool,
    /// All that has the cluster's name in AWS is a namesake's, so deleting the object leaves nothing behind.
    pub nothing_is_ours: bool,
}
