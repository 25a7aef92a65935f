//! Runs the lifecycle over a fixed set of objects, with no API server and no Cluster API: first as a preview, and then
//! in earnest.

mod finding;
mod forecast;
mod given;
mod preview;
mod stand_in;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use finding::{Concern, Finding, Level};
pub use forecast::{Basis, Forecast};
use futures::future::join_all;
pub use given::{Given, GivenCluster, Secrets, Untouched};
pub use preview::{Preview, PreviewError};
use serde_json::Value;
use slackwater_api::conditions::Verdict;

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

impl Batch {
    /// The host's store is the batch's from here on.
    pub fn new(
        host: Arc<dyn Host>,
        settings: Settings,
        aim: Aim,
        mut clusters: Vec<GivenCluster>,
    ) -> Self {
        if aim == Aim::Remove {
            for cluster in &mut clusters {
                cluster.groups.clear();
            }
        }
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
    pub async fn preview(&mut self) -> Vec<Result<Preview, PreviewError>> {
        self.start_over();
        self.run_tasks(Mode::Preview, CancellationToken::new())
            .await;
        let forecast = |cluster| forecast::of_cluster(cluster, &*self.host, &self.settings);
        let forecasts = join_all(self.clusters.iter().map(forecast)).await;

        let mut previews = Vec::new();
        for (cluster, forecasts) in self.clusters.iter_mut().zip(forecasts) {
            let mut result = preview::of_cluster(cluster, &mut self.tasks);
            if let Ok(preview) = &mut result {
                preview.forecasts = forecasts;
                // Bootstrap data cannot be read, so its deletion would be planned for ever.
                if self.aim == Aim::Remove && preview.cluster.is_settled() {
                    preview.members.clear();
                    for member in cluster.members.drain(..) {
                        for key in member.config_key().into_iter().chain([member.key()]) {
                            self.tasks.remove(&key);
                        }
                    }
                }
            }
            previews.push(result);
        }
        previews
    }

    /// Lets the run make no write that `previews` lack. They are in the order of [`Self::clusters`].
    pub fn confine_to<'p>(&self, previews: impl Iterator<Item = &'p Preview>) {
        for (cluster, preview) in self.clusters.iter().zip(previews) {
            let own = (cluster.infrastructure.key(), &preview.cluster);
            let members = preview
                .members
                .iter()
                .map(|(key, plan)| (key.clone(), plan));
            for (key, plan) in members.chain([own]) {
                if let Some(task) = self.tasks.get(&key) {
                    task.confine_to(plan);
                }
            }
        }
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
            .map(|cluster| preview::unapproved(cluster, &self.tasks))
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
