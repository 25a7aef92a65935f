//! One cluster and its machines on their way through a command: connected, observed and planned.

use anyhow::{Context, Result, anyhow};
use futures::future::try_join_all;
use serde_json::Value;
use slackwater_api::cluster::{self, Cluster};
use slackwater_api::machine::{self, Surroundings};
use slackwater_api::{Findings, json, keys};
use slackwater_aws::{Session, Sessions};
use slackwater_controller::{AwsFlags, Subject, SubjectMachine};
use slackwater_engine::{Engine, Memory, Observation, Timing};
use slackwater_plan::cluster::{Machines, Teardown};
use slackwater_plan::machine::{MachineIntent, Removal};
use slackwater_plan::{Change, Goal, Plan};

use crate::show;

#[derive(Clone, Copy)]
pub enum Aim {
    Build,
    Remove { terminate_others: bool },
}

pub struct Jobs(pub Vec<Job>);

pub struct Job {
    pub subject: Subject,
    pub cluster: Cluster,
    pub aim: Aim,
    pub session: Session,
    flags: AwsFlags,
    timing: Timing,
    /// From planning, for the run to start with.
    pub prepared: Vec<Prepared>,
}

/// A goal that has been looked at once.
pub struct Prepared {
    /// The position of its machine, unless it is the cluster's.
    pub machine: Option<usize>,
    pub goal: Box<dyn Goal>,
    pub memory: Memory,
    pub observation: Observation,
    pub plan: Plan,
}

pub struct Planned {
    pub title: String,
    pub name: String,
    pub namespace: String,
    pub account: String,
    pub region: String,
    pub cluster: Plan,
    pub machines: Vec<(String, Plan)>,
    /// Machines that can be planned only once the cluster stands.
    pub deferred: Vec<String>,
}

impl Planned {
    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        [&self.cluster]
            .into_iter()
            .chain(self.machines.iter().map(|(_, plan)| plan))
    }

    pub fn has_changes(&self) -> bool {
        !self.deferred.is_empty()
            || self
                .plans()
                .any(|plan| !plan.steps.is_empty() || plan.incomplete)
    }

    pub fn problems(&self) -> Vec<String> {
        let named = [(&self.title, &self.cluster)]
            .into_iter()
            .chain(self.machines.iter().map(|(name, plan)| (name, plan)));
        named
            .filter_map(|(name, plan)| Some(format!("{name}: {}", plan.problem.as_ref()?)))
            .collect()
    }
}

impl Jobs {
    /// Leaves out the clusters and machines that are not ours to touch.
    pub async fn open(mut subjects: Vec<Subject>, aim: Aim, flags: &AwsFlags) -> Result<Self> {
        let is_free = |object: &Value, cluster: &Value| {
            let is_managed = json::annotation(object, keys::MANAGED_BY).is_some()
                && json::text(object, "kind") == "AWSCluster";
            let reason = [
                (json::is_paused(object, cluster), "paused"),
                (is_managed, "externally managed"),
            ]
            .into_iter()
            .find(|it| it.0);
            reason
                .inspect(|(_, why)| {
                    show::note(&format!(
                        "{} {} is {why}, and left alone.",
                        json::text(object, "kind"),
                        json::name(object)
                    ))
                })
                .is_none()
        };
        subjects.retain(|subject| is_free(&subject.aws_cluster, &subject.cluster));
        for Subject {
            machines, cluster, ..
        } in &mut subjects
        {
            machines.retain(|it| is_free(&it.aws_machine, cluster));
        }
        let (sessions, timing) = (flags.sessions(None), flags.timing());
        Ok(Self(
            try_join_all(
                subjects
                    .into_iter()
                    .map(|subject| Job::open(subject, aim, &sessions, flags, timing)),
            )
            .await?,
        ))
    }

    /// All at once, so that they share their reads.
    pub async fn plan(&mut self) -> Result<Vec<Planned>> {
        try_join_all(self.0.iter_mut().map(Job::plan)).await
    }
}

impl Job {
    async fn open(
        subject: Subject,
        aim: Aim,
        sessions: &Sessions,
        flags: &AwsFlags,
        timing: Timing,
    ) -> Result<Self> {
        let mut findings = Findings::default();
        let cluster = cluster::read(
            &subject.aws_cluster,
            &subject.cluster,
            &flags.feature_gates,
            &mut findings,
        );
        let cluster = cluster.ok_or_else(|| {
            anyhow!(
                "{}: {}",
                json::name(&subject.aws_cluster),
                findings.summary()
            )
        })?;
        let session = sessions.get(&cluster.spec.region, &subject.identity).await.map_err(|error| {
            anyhow!(
                "cannot sign in to AWS in {} (sts:GetCallerIdentity): {}. Check the credentials and the endpoint.",
                cluster.spec.region,
                error.to_string().trim_end_matches('.')
            )
        })?;
        Ok(Self {
            subject,
            cluster,
            aim,
            session,
            flags: flags.clone(),
            timing,
            prepared: Vec::new(),
        })
    }

    pub fn title(&self) -> String {
        format!(
            "{}/{}",
            json::namespace(&self.subject.aws_cluster),
            self.cluster.intent.name
        )
    }

    pub async fn prepare(
        &self,
        machine: Option<usize>,
        goal: impl Goal + 'static,
    ) -> Result<Prepared> {
        let memory = Memory::new(self.timing, fastrand::u64(..));
        let observation = Engine {
            cloud: &self.session.cloud,
            memory: &memory,
        }
        .observe(&goal)
        .await
        .with_context(|| self.title())?;
        Ok(Prepared {
            machine,
            plan: goal.plan(&observation.snapshot),
            goal: Box::new(goal),
            memory,
            observation,
        })
    }

    /// `aws_cluster` says where the machine goes, so it must have been written back.
    pub fn machine_intent(
        &self,
        of: &SubjectMachine,
        aws_cluster: &Value,
    ) -> Result<MachineIntent> {
        let endpoint_of = |service: &str| {
            self.flags
                .service_endpoints
                .url(&self.cluster.spec.region, service)
                .map(str::to_owned)
        };
        let around = Surroundings {
            machine: &of.machine,
            cluster: &self.subject.cluster,
            aws_cluster,
            data: of.data.as_ref(),
            endpoint_of: &endpoint_of,
        };
        let mut findings = Findings::default();
        let intent = machine::read(
            &of.aws_machine,
            around,
            &self.flags.feature_gates,
            &mut findings,
        );
        let intent =
            intent.filter(|_| findings.errors.is_empty() || matches!(self.aim, Aim::Remove { .. }));
        intent.ok_or_else(|| {
            anyhow!(
                "AWSMachine {}: {}",
                json::name(&of.aws_machine),
                findings.summary()
            )
        })
    }

    fn machine_intents(&self, aws_cluster: &Value) -> Result<Vec<MachineIntent>> {
        self.subject
            .machines
            .iter()
            .map(|machine| self.machine_intent(machine, aws_cluster))
            .collect()
    }

    async fn plan(&mut self) -> Result<Planned> {
        self.prepared = match self.aim {
            Aim::Build => self.prepare_building().await?,
            Aim::Remove { terminate_others } => self.prepare_removal(terminate_others).await?,
        };
        let names: Vec<_> = self
            .subject
            .machines
            .iter()
            .map(|it| json::name(&it.aws_machine).to_owned())
            .collect();
        let machines: Vec<_> = self
            .prepared
            .iter()
            .filter_map(|it| Some((names.get(it.machine?)?.clone(), it.plan.clone())))
            .collect();
        Ok(Planned {
            title: self.title(),
            name: self.cluster.intent.name.clone(),
            namespace: json::namespace(&self.subject.aws_cluster).to_owned(),
            account: self.session.account.clone(),
            region: self.cluster.spec.region.clone(),
            cluster: self
                .prepared
                .iter()
                .find(|it| it.machine.is_none())
                .map(|it| it.plan.clone())
                .unwrap_or_default(),
            deferred: if machines.is_empty() && matches!(self.aim, Aim::Build) {
                names
            } else {
                Vec::new()
            },
            machines,
        })
    }

    async fn prepare_building(&self) -> Result<Vec<Prepared>> {
        let cluster = self.prepare(None, self.cluster.intent.clone()).await?;
        let mut aws_cluster = self.subject.aws_cluster.clone();
        cluster::write_back(
            &mut aws_cluster,
            &self.cluster,
            &cluster.observation.snapshot,
        );
        let intents = self.machine_intents(&aws_cluster)?;
        let stands = cluster.plan.problem.is_none()
            && cluster
                .plan
                .steps
                .iter()
                .all(|step| step.change() != Change::Create);
        let machines = intents
            .into_iter()
            .enumerate()
            .filter(|_| stands)
            .map(|(position, intent)| self.prepare(Some(position), intent));
        Ok([cluster]
            .into_iter()
            .chain(try_join_all(machines).await?)
            .collect())
    }

    async fn prepare_removal(&self, terminate_others: bool) -> Result<Vec<Prepared>> {
        let removals: Vec<_> = self
            .machine_intents(&self.subject.aws_cluster)?
            .into_iter()
            .map(|machine| Removal {
                machine,
                keep_instance: false,
            })
            .collect();
        let mut machines = try_join_all(
            removals
                .iter()
                .enumerate()
                .map(|(position, it)| self.prepare(Some(position), it.clone())),
        )
        .await?;
        let named = removals
            .iter()
            .zip(&machines)
            .flat_map(|(removal, it)| removal.instances(&it.observation.snapshot.inventory));
        let named = named.map(|instance| instance.id.clone()).collect();
        let others = if terminate_others {
            Machines::Terminate
        } else {
            Machines::Await(named)
        };
        let mut cluster = self
            .prepare(
                None,
                Teardown {
                    cluster: self.cluster.intent.clone(),
                    machines: others,
                },
            )
            .await?;
        if let Some(problem) = &mut cluster.plan.problem {
            problem.message += ". Name them in the files, or pass --terminate-instances";
        }
        // Bootstrap data cannot be read, so its deletion would be planned for ever.
        machines.retain(|_| !cluster.plan.is_settled());
        Ok([cluster].into_iter().chain(machines).collect())
    }
}
