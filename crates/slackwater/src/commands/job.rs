//! The clusters of one command on their way through the lifecycle: planned first, and then perhaps carried out.

use std::sync::Arc;

use anyhow::{Result, bail};
use futures::future::join_all;
use slackwater_api::conditions::Verdict;
use slackwater_api::json;
use slackwater_engine::End;
use slackwater_lifecycle::batch::{Aim, Batch, Finding, Given, GivenCluster, Level};
use slackwater_lifecycle::{Ending, RiskySteps, Settings, UnnamedInstances};
use slackwater_plan::{Area, Plan};

use super::source::Source;
use crate::aws_flags::AwsFlags;
use crate::host::CommandLineHost;
use crate::show;
use crate::show::progress::Screen;
use crate::show::review::{ClusterPlan, Review};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Build { prune: bool },
    Remove(UnnamedInstances),
}

impl Action {
    pub fn command(self) -> &'static str {
        match self {
            Self::Build { prune: false } => "apply",
            Self::Build { prune: true } => "apply --prune",
            Self::Remove(_) => "destroy",
        }
    }

    pub fn builds(self) -> bool {
        matches!(self, Self::Build { .. })
    }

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
    settings: Settings,
    /// With what is not ours to touch.
    given: Vec<GivenCluster>,
    findings: Vec<Finding>,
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
        source: Source,
        action: Action,
        risky_steps: RiskySteps,
        flags: &AwsFlags,
    ) -> Result<Self> {
        let Source {
            clusters,
            host,
            mut findings,
        } = source;
        check_pauses(&clusters, action)?;
        let mut settings =
            Settings::for_command_line(flags.gates(), flags.timing(), fastrand::u64(..));
        settings.risky_steps = risky_steps;
        let aim = match action {
            Action::Build { prune } => {
                settings.prune = prune;
                Aim::Build
            }
            Action::Remove(unnamed_instances) => {
                settings.unnamed_instances = unnamed_instances;
                Aim::Remove
            }
        };
        let mut untouched = Vec::new();
        let ours = clusters
            .iter()
            .filter_map(|cluster| cluster.ours(&mut untouched))
            .collect();
        for object in untouched {
            let text = format!("{object}, and left alone");
            show::note(&format!("{text}."));
            findings.push(Finding::uncompared(object.object, text).at(Level::Note));
        }
        let host = Arc::new(host);
        Ok(Self {
            batch: Batch::new(host.clone(), settings.clone(), aim, ours),
            host,
            action,
            settings,
            given: clusters,
            findings,
        })
    }

    /// A cluster that cannot be read is among the findings. Without any such, the plans are in the order of the batch.
    pub async fn plan(&mut self) -> Result<Review> {
        let mut findings = self.findings.clone();
        let mut clusters = preview(&mut self.batch, &self.host, &mut findings).await?;
        for plan in &mut clusters {
            if !self.action.builds()
                && let Some(problem) = &mut plan.preview.cluster.problem
                && problem.area == Area::Instance
            {
                problem.message += ". Pass --terminate-instances, or give their manifests with -f";
            }
        }
        Ok(Review {
            clusters,
            paused: Vec::new(),
            findings,
        })
    }

    /// Adds what would be done to the paused objects once they are resumed. The job cannot run after this.
    pub async fn plan_paused(self, review: &mut Review) -> Result<()> {
        let (resumed, are_whole): (Vec<_>, Vec<_>) = self
            .given
            .iter()
            .filter_map(GivenCluster::as_if_resumed)
            .unzip();
        let wholly_paused: Vec<_> = resumed
            .iter()
            .zip(are_whole)
            .filter(|(_, is_whole)| *is_whole)
            .map(|(cluster, _)| cluster.title())
            .collect();
        // On their own, so that a paused copy makes no claim against the cluster that is in use.
        let mut batch = Batch::new(self.host.clone(), self.settings, Aim::Build, resumed);
        let mut failures = Vec::new();
        review.paused = preview(&mut batch, &self.host, &mut failures).await?;
        for plan in &mut review.paused {
            if !wholly_paused.contains(&plan.title()) {
                plan.preview.cluster = Plan::default();
            }
        }
        let planned = batch.clusters().iter().filter(|cluster| {
            review
                .paused
                .iter()
                .any(|plan| plan.title() == cluster.title())
        });
        let compared: Vec<_> = planned
            .flat_map(GivenCluster::objects)
            .map(|given| Some(given.name()))
            .collect();
        review
            .findings
            .retain(|finding| finding.level != Level::Note || !compared.contains(&finding.object));
        for failure in failures {
            show::warning(&failure.text);
            review.findings.push(failure.at(Level::Warning));
        }
        Ok(())
    }

    /// The steps that the run has not made for want of approval. `shown` are the plans that it began with.
    pub fn unapproved(&self, shown: &[ClusterPlan]) -> Review {
        let mut review = Review::default();
        for (shown, preview) in shown.iter().zip(self.batch.unapproved()) {
            review.clusters.extend(preview.map(|preview| ClusterPlan {
                name: shown.name.clone(),
                namespace: shown.namespace.clone(),
                account: shown.account.clone(),
                region: shown.region.clone(),
                preview,
            }));
        }
        review
    }

    /// A line for each cluster that has one.
    pub fn endpoints(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for cluster in self.batch.clusters() {
            let object = self.batch.result(&cluster.infrastructure);
            let host = json::text(&object, "spec.controlPlaneEndpoint.host")
                .trim_start_matches("https://");
            if let Some(port) = json::get(&object, "spec.controlPlaneEndpoint.port").as_u64()
                && !host.is_empty()
            {
                lines.push(format!(
                    "Endpoint of {}: https://{host}:{port}",
                    cluster.title()
                ));
            }
        }
        lines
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

async fn preview(
    batch: &mut Batch,
    host: &CommandLineHost,
    findings: &mut Vec<Finding>,
) -> Result<Vec<ClusterPlan>> {
    let logins: serde_json::Result<Vec<_>> =
        batch.clusters().iter().map(GivenCluster::login).collect();
    let logins = logins?;
    let objects = batch.clusters().iter().flat_map(GivenCluster::objects);
    host.screen()
        .start_planning(objects.map(Given::key).collect());
    let sessions = join_all(logins.iter().map(|login| host.sign_in.session(login))).await;
    let previews = batch.preview().await;
    host.screen().end_planning();

    let mut plans = Vec::new();
    for ((cluster, preview), (login, session)) in batch
        .clusters()
        .iter()
        .zip(previews)
        .zip(logins.into_iter().zip(sessions))
    {
        let failure = match (session, preview) {
            (Ok(session), Ok(preview)) => {
                plans.push(ClusterPlan {
                    name: cluster.name().into(),
                    namespace: cluster.namespace().into(),
                    account: session.account,
                    region: login.region,
                    preview,
                });
                continue;
            }
            (Err(error), _) => error.to_string(),
            (_, Err(error)) => error.to_string(),
        };
        findings.push(Finding::uncompared(cluster.infrastructure.name(), failure).at(Level::Error));
    }
    Ok(plans)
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
