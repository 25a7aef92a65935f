//! Runs the lifecycle over a fixed set of objects, with no API server and no Cluster API: first as a preview, and then
//! in earnest.

mod given;
mod stand_in;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use given::{Given, GivenCluster, Secrets, Untouched};
use serde_json::Value;
use slackwater_api::conditions::Verdict;
use slackwater_engine::Failure;
use slackwater_plan::{Area, Plan, Problem};
use tokio_util::sync::CancellationToken;

use crate::context::Lifecycle;
use crate::host::Host;
use crate::pass::Ending;
use crate::settings::{Mode, Settings};
use crate::store::Key;
use crate::task::{Task, run_until_idle};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    Build,
    Remove,
}

pub struct Batch {
    host: Arc<dyn Host>,
    settings: Settings,
    aim: Aim,
    clusters: Vec<GivenCluster>,
    tasks: BTreeMap<Key, Task>,
}

/// What a run would do to one cluster.
pub struct Preview {
    pub cluster: Plan,
    pub members: Vec<(Key, Plan)>,
    /// Members that can be planned only once more of the cluster exists.
    pub deferred: Vec<Key>,
}

#[derive(Debug, thiserror::Error)]
#[error("{cluster}: {failure}")]
pub struct PreviewError {
    pub cluster: String,
    pub failure: Box<Failure>,
}

impl Batch {
    /// The host's store is the batch's from here on.
    pub fn new(
        host: Arc<dyn Host>,
        settings: Settings,
        aim: Aim,
        clusters: Vec<GivenCluster>,
    ) -> Self {
        let mut tasks = BTreeMap::new();
        for given in clusters.iter().flat_map(GivenCluster::objects) {
            let config = given.config.iter().map(|(kind, config)| (*kind, config));
            for (kind, object) in config.chain([(given.kind, &given.object)]) {
                let key = Key::of(kind, object);
                tasks.insert(key.clone(), Task::new(kind, &key.namespace, &key.name));
            }
        }
        Self {
            host,
            settings,
            aim,
            clusters,
            tasks,
        }
    }

    pub fn clusters(&self) -> &[GivenCluster] {
        &self.clusters
    }

    /// Plans all clusters at once, so that they share their reads, and writes nothing. The previews are in the order of
    /// [`Self::clusters`].
    pub async fn preview(&mut self) -> Result<Vec<Preview>, PreviewError> {
        self.start_over();
        self.run_tasks(Mode::Preview, CancellationToken::new())
            .await;
        let mut previews = Vec::new();
        for cluster in &mut self.clusters {
            let mut preview = preview_of(cluster, &self.tasks)?;
            // Bootstrap data cannot be read, so its deletion would be planned for ever.
            if self.aim == Aim::Remove && preview.cluster.is_settled() {
                preview.members.clear();
                for member in cluster.members.drain(..) {
                    for key in member.config_key().into_iter().chain([member.key()]) {
                        self.tasks.remove(&key);
                    }
                }
            }
            previews.push(preview);
        }
        Ok(previews)
    }

    /// Returns when no object can get any further, or soon after `stop` is cancelled. It starts from what the preview
    /// read, unless it had to wait for approval.
    pub async fn run(&mut self, stop: CancellationToken) {
        self.start_over();
        self.run_tasks(Mode::Act, stop).await;
    }

    /// The steps at which the run has stopped for want of approval, in the order of [`Self::clusters`].
    pub fn unapproved(&self) -> Vec<Option<Preview>> {
        self.clusters
            .iter()
            .map(|cluster| unapproved_in(cluster, &self.tasks))
            .collect()
    }

    /// Approves what [`Self::preview`] or [`Self::unapproved`] has just returned.
    pub fn approve(&mut self) {
        for task in self.tasks.values_mut() {
            task.approve();
        }
    }

    /// Carries on with a run after [`Self::approve`].
    pub async fn resume(&mut self, stop: CancellationToken) {
        self.run_tasks(Mode::Act, stop).await;
    }

    /// How the last pass over an object ended.
    pub fn ending(&self, given: &Given) -> Option<&Ending> {
        ending_of(given, &self.tasks)
    }

    /// The object as the run left it. One that was no part of the run is as it was given.
    pub fn result(&self, given: &Given) -> Value {
        match self.host.store().object(&given.key()) {
            Some(object) => stand_in::withdraw(object, given),
            None => given.object.clone(),
        }
    }

    /// Puts the objects into the store as they were given.
    fn start_over(&mut self) {
        let store = self.host.store();
        store.clear();
        for cluster in &self.clusters {
            stand_in::adopt(store, cluster, self.aim);
        }
        for task in self.tasks.values_mut() {
            task.wake();
        }
    }

    async fn run_tasks(&mut self, mode: Mode, stop: CancellationToken) {
        let lifecycle = Lifecycle::new(
            self.host.clone(),
            Settings {
                mode,
                ..self.settings.clone()
            },
            stop,
        );
        run_until_idle(&lifecycle, self.tasks.values_mut()).await;
    }
}

/// If its bootstrap data could not be worked out, that is what matters.
fn ending_of<'a>(given: &Given, tasks: &'a BTreeMap<Key, Task>) -> Option<&'a Ending> {
    let of_config = given
        .config_key()
        .and_then(|key| tasks.get(&key))
        .map(Task::ending);
    let failure = of_config.filter(|ending| matches!(ending, Ending::Halted(Verdict::Failed(..))));
    failure.or_else(|| tasks.get(&given.key()).map(Task::ending))
}

fn preview_of(
    cluster: &GivenCluster,
    tasks: &BTreeMap<Key, Task>,
) -> Result<Preview, PreviewError> {
    let plan_of = |given: &Given| match ending_of(given, tasks) {
        Some(Ending::Planned(plan)) => Ok(Some(Plan::clone(plan))),
        Some(Ending::Halted(Verdict::Failed(_, message))) => Ok(Some(refusal(message))),
        Some(Ending::ReadFailed(failure)) => Err(PreviewError {
            cluster: cluster.title(),
            failure: failure.clone(),
        }),
        _ => Ok(None),
    };
    let mut preview = Preview {
        cluster: Plan::default(),
        members: Vec::new(),
        deferred: Vec::new(),
    };
    let cluster_plan = plan_of(&cluster.infrastructure)?;
    let stands = cluster_plan.as_ref().is_some_and(Plan::creates_nothing);
    preview.cluster =
        cluster_plan.unwrap_or_else(|| refusal("it cannot be planned until its machines can"));
    for member in &cluster.members {
        let key = member.key();
        match plan_of(member)? {
            Some(plan) => preview.members.push((key, plan)),
            // It waits for its bootstrap data.
            None if stands => preview.members.push((key, Plan::default())),
            None => preview.deferred.push(key),
        }
    }
    Ok(preview)
}

fn unapproved_in(cluster: &GivenCluster, tasks: &BTreeMap<Key, Task>) -> Option<Preview> {
    let steps_of = |given: &Given| tasks.get(&given.key())?.unapproved();
    let own = steps_of(&cluster.infrastructure);
    let members: Vec<_> = cluster
        .members
        .iter()
        .filter_map(|member| Some((member.key(), steps_of(member)?)))
        .collect();
    if own.is_none() && members.is_empty() {
        return None;
    }
    Some(Preview {
        cluster: own.unwrap_or_default(),
        members,
        deferred: Vec::new(),
    })
}

fn refusal(message: &str) -> Plan {
    let problem = Problem {
        area: Area::default(),
        message: message.into(),
        may_be_lag: false,
        nothing_is_ours: false,
    };
    Plan {
        problem: Some(problem),
        ..Plan::default()
    }
}
