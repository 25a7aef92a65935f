//! The clusters of one command on their way through the lifecycle: planned first, and then perhaps carried out.

use std::sync::Arc;

use anyhow::{Result, bail};
use futures::future::try_join_all;
use slackwater_api::conditions::Verdict;
use slackwater_engine::End;
use slackwater_lifecycle::batch::{Aim, Batch, GivenCluster};
use slackwater_lifecycle::{Ending, RiskySteps, Settings, UnnamedInstances};
use slackwater_plan::{Area, Plan};

use crate::aws_flags::AwsFlags;
use crate::host::CommandLineHost;
use crate::show;
use crate::show::plan::ClusterPlan;
use crate::show::progress::Screen;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Build,
    Remove(UnnamedInstances),
}

impl Action {
    pub fn remove(terminate_instances: bool) -> Self {
        Self::Remove(if terminate_instances {
            UnnamedInstances::Terminate
        } else {
            UnnamedInstances::Refuse
        })
    }
}

pub struct Job {
    pub host: Arc<CommandLineHost>,
    pub batch: Batch,
    action: Action,
}

/// Leaves out the clusters and machines that are not ours to touch, and says so.
pub fn ours(clusters: &[GivenCluster]) -> Vec<GivenCluster> {
    let mut untouched = Vec::new();
    let ours = clusters
        .iter()
        .filter_map(|cluster| cluster.ours(&mut untouched))
        .collect();
    for object in untouched {
        show::note(&format!("{object}, and left alone."));
    }
    ours
}

/// `--terminate-instances` would take the instance of a paused machine too.
fn check_pauses(clusters: &[GivenCluster], action: Action) -> Result<()> {
    if action != Action::Remove(UnnamedInstances::Terminate) {
        return Ok(());
    }
    for cluster in clusters {
        let paused = cluster
            .members
            .iter()
            .find(|member| cluster.leaves_alone(member));
        if let Some(member) = paused
            && !cluster.leaves_alone(&cluster.infrastructure)
        {
            bail!(
                "{} {} is paused, and --terminate-instances would terminate it: unpause it first. Nothing was written",
                member.kind,
                member.key().name
            );
        }
    }
    Ok(())
}

impl Job {
    pub fn new(
        host: CommandLineHost,
        clusters: &[GivenCluster],
        action: Action,
        risky_steps: RiskySteps,
        flags: &AwsFlags,
    ) -> Result<Self> {
        check_pauses(clusters, action)?;
        let mut settings =
            Settings::for_command_line(flags.gates(), flags.timing(), fastrand::u64(..));
        settings.risky_steps = risky_steps;
        let aim = match action {
            Action::Build => Aim::Build,
            Action::Remove(unnamed_instances) => {
                settings.unnamed_instances = unnamed_instances;
                Aim::Remove
            }
        };
        let host = Arc::new(host);
        Ok(Self {
            batch: Batch::new(host.clone(), settings, aim, ours(clusters)),
            host,
            action,
        })
    }

    pub async fn plan(&mut self) -> Result<Vec<ClusterPlan>> {
        let logins: serde_json::Result<Vec<_>> = self
            .batch
            .clusters()
            .iter()
            .map(GivenCluster::login)
            .collect();
        let logins = logins?;
        let sessions = try_join_all(logins.iter().map(|login| self.host.session(login))).await?;
        let previews = self.batch.preview().await?;

        let mut plans = Vec::new();
        let places = logins.into_iter().zip(sessions);
        for ((cluster, mut preview), (login, session)) in
            self.batch.clusters().iter().zip(previews).zip(places)
        {
            if self.action != Action::Build
                && let Some(problem) = &mut preview.cluster.problem
                && problem.area == Area::Instance
            {
                problem.message += ". Name them in the files, or pass --terminate-instances";
            }
            plans.push(ClusterPlan {
                name: cluster.name().into(),
                namespace: cluster.namespace().into(),
                account: session.account,
                region: login.region,
                preview,
            });
        }
        Ok(plans)
    }

    /// The steps that the run has not made for want of approval. `shown` are the plans that it began with.
    pub fn unapproved(&self, shown: &[ClusterPlan]) -> Vec<ClusterPlan> {
        let mut plans = Vec::new();
        for (shown, preview) in shown.iter().zip(self.batch.unapproved()) {
            plans.extend(preview.map(|preview| ClusterPlan {
                name: shown.name.clone(),
                namespace: shown.namespace.clone(),
                account: shown.account.clone(),
                region: shown.region.clone(),
                preview,
            }));
        }
        plans
    }

    /// Starts the screen's clock. `plans` are those that have been shown.
    pub fn show_progress(&self, plans: &[ClusterPlan]) {
        let mut screen = Screen::new();
        for (cluster, plan) in self.batch.clusters().iter().zip(plans) {
            screen.add_lane(
                cluster.infrastructure.key(),
                cluster.name(),
                &plan.preview.cluster.notices,
            );
            let unplanned = Plan::default();
            for member in &cluster.members {
                let key = member.key();
                let planned = plan
                    .preview
                    .members
                    .iter()
                    .find(|(planned, _)| *planned == key);
                let shown = planned.map_or(&unplanned, |(_, plan)| plan);
                screen.add_lane(key.clone(), &key.name, &shown.notices);
            }
        }
        *self.host.screen() = screen;
    }

    /// Why each object that is not as its spec says is not.
    pub fn errors(&self) -> Vec<String> {
        let mut errors = Vec::new();
        for cluster in self.batch.clusters() {
            let mut failures = Vec::new();
            let mut waits = Vec::new();
            for given in cluster.objects() {
                let key = given.key();
                let name = if key == cluster.infrastructure.key() {
                    cluster.name()
                } else {
                    &key.name
                };
                match self.batch.ending(given) {
                    Some(Ending::Halted(Verdict::Waiting(_, message))) => {
                        waits.push(format!("{name}: {message}"))
                    }
                    Some(ending) => failures.extend(
                        failures_of(ending)
                            .iter()
                            .map(|text| format!("{name}: {text}")),
                    ),
                    None => {}
                }
            }
            // Those that wait do so because of the failures.
            errors.extend(if failures.is_empty() { waits } else { failures });
        }
        errors
    }
}

fn failures_of(ending: &Ending) -> Vec<String> {
    match ending {
        Ending::Ran(summary) => {
            let mut failures = match &summary.end {
                End::Settled => Vec::new(),
                End::Refused(problem) => vec![problem.to_string()],
                End::Failed(failures) => failures.iter().map(ToString::to_string).collect(),
                End::Unapproved => vec!["its plan has steps that were not approved".into()],
                End::Stopped => summary.under_way.clone(),
            };
            if failures.is_empty() {
                failures.extend(summary.lasting_failures.clone());
            }
            failures
        }
        Ending::Halted(verdict) => Vec::from_iter(verdict.message().map(str::to_owned)),
        Ending::ReadFailed(failure) => vec![failure.to_string()],
        Ending::SaveFailed(error) => vec![error.to_string()],
        Ending::Held => vec!["its plan waits for approval".into()],
        // These come only with a stop, which is an error of its own.
        Ending::Interrupted | Ending::Planned(_) => Vec::new(),
        Ending::Gone | Ending::LeftAlone => Vec::new(),
    }
}
