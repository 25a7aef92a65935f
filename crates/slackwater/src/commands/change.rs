//! `apply` and `destroy`.

use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use futures::future::join_all;
use slackwater_api::conditions::{Conditions, Holdups};
use slackwater_api::{cluster, json, machine};
use slackwater_controller::progress::{self, Progress};
use slackwater_engine::{End, Engine, Event, Memory, Outcome, Run};
use slackwater_plan::{Area, Plan};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::job::{Aim, Job, Jobs, Planned, Prepared};
use super::{consent, failing, load};
use crate::args::{Apply, Consent, Destroy};
use crate::input::Purpose;
use crate::show::progress::Screen;
use crate::show::{self, count};

/// How long calls that are under way may take to finish once the run is stopped.
const LAST_CALLS: Duration = Duration::from_secs(5);

pub async fn apply(args: Apply) -> Result<ExitCode> {
    let (subjects, _) = load(
        &args.files.paths,
        Purpose::Building,
        &args.aws.feature_gates,
    )?;
    let mut jobs = Jobs::open(subjects, Aim::Build, &args.aws).await?;
    let question =
        |_: &[Planned]| vec![("Type yes to carry this out:".to_owned(), "yes".to_owned())];
    let code = carry_out(&mut jobs, &args.consent, args.output.is_some(), question).await?;
    if let Some(format) = args.output {
        show::result(&show::data::subjects(
            jobs.0.into_iter().map(|job| job.subject),
            format,
        )?)?;
    }
    Ok(code)
}

pub async fn destroy(args: Destroy) -> Result<ExitCode> {
    let (subjects, _) = load(&args.files.paths, Purpose::Removal, &args.aws.feature_gates)?;
    let mut jobs = Jobs::open(
        subjects,
        Aim::Remove {
            terminate_others: args.terminate_instances,
        },
        &args.aws,
    )
    .await?;
    let questions = |all: &[Planned]| {
        let doomed = all.iter().filter(|planned| planned.has_changes());
        doomed
            .map(|it| {
                (
                    format!("This cannot be undone. Type {} to destroy it:", it.name),
                    it.name.clone(),
                )
            })
            .collect()
    };
    carry_out(&mut jobs, &args.consent, false, questions).await
}

async fn carry_out(
    jobs: &mut Jobs,
    consent: &Consent,
    stdout_is_taken: bool,
    questions: impl Fn(&[Planned]) -> Vec<(String, String)>,
) -> Result<ExitCode> {
    let planned = jobs.plan().await?;
    let say = |text: &str| {
        if !stdout_is_taken {
            return show::result(text);
        }
        show::raw_note(text.trim_end());
        Ok(())
    };
    say(&show::plan::render(
        &planned,
        if stdout_is_taken {
            console::colors_enabled_stderr()
        } else {
            console::colors_enabled()
        },
    ))?;
    if let Some(code) = failing(
        &planned
            .iter()
            .flat_map(Planned::problems)
            .collect::<Vec<_>>(),
    ) {
        return Ok(code);
    }
    let has_changes = planned.iter().any(Planned::has_changes);
    if has_changes && !consent.yes {
        tokio::task::block_in_place(|| consent::ask(questions(&planned)))?;
    }

    let runner = Runner {
        screen: Screen::new(),
        stop: CancellationToken::new(),
        tally: Mutex::default(),
    };
    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    let mut work = Box::pin(join_all(jobs.0.iter_mut().map(|job| runner.run(job))));
    let stopped = tokio::select! {
        _ = &mut work => None,
        _ = interrupt.recv() => Some("interrupted".to_owned()),
        _ = terminate.recv() => Some("terminated".to_owned()),
        () = tokio::time::sleep(consent.timeout) => Some(format!("timed out after {} s", consent.timeout.as_secs())),
    };
    if stopped.is_some() {
        runner.stop.cancel();
        tokio::select! {
            _ = tokio::time::timeout(LAST_CALLS, &mut work) => {}
            _ = interrupt.recv() => {}
        }
    }
    drop(work);

    let Tally { writes, mut errors } = runner
        .tally
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner);
    errors.extend(stopped.map(|why| {
        format!(
            "{why}, with {} made. Run the same command again to carry on",
            count(writes, "write")
        )
    }));
    if errors.is_empty() && has_changes {
        say(&format!(
            "\nDone: {} in {} s.\n",
            count(writes, "write"),
            runner.screen.elapsed().as_secs()
        ))?;
    }
    Ok(failing(&errors).unwrap_or(ExitCode::SUCCESS))
}

struct Runner {
    screen: Screen,
    stop: CancellationToken,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    writes: usize,
    errors: Vec<String>,
}

impl Runner {
    async fn run(&self, job: &mut Job) {
        let (clusters, machines): (Vec<_>, Vec<_>) = std::mem::take(&mut job.prepared)
            .into_iter()
            .partition(|it| it.machine.is_none());
        let Some(cluster) = clusters.into_iter().next() else {
            return;
        };
        match job.aim {
            Aim::Build => self.build(job, cluster).await,
            Aim::Remove { .. } => self.remove(job, cluster, machines).await,
        }
    }

    async fn build(&self, job: &mut Job, prepared: Prepared) {
        // A later plan may set a tag that the first found in place.
        let claimed = Mutex::new(job.cluster.intent.tags_claimed(&prepared.plan));
        let claim = |plan: &Plan| {
            claimed
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(&job.cluster.intent.tags_claimed(plan))
        };
        let (outcome, holdups) = self.converge(job, prepared, true, claim).await;
        let (object, settled) = (&mut job.subject.aws_cluster, outcome.end == End::Settled);
        job.cluster.intent.tag_record =
            claimed.into_inner().unwrap_or_else(PoisonError::into_inner);
        cluster::record_tags(
            object,
            &if settled {
                job.cluster.intent.tags_set()
            } else {
                job.cluster.intent.tag_record.clone()
            },
        );
        let is_ready = cluster::write_back(object, &job.cluster, &outcome.snapshot) && settled
            || json::get(object, "status.ready") == true;
        let mut conditions = Conditions {
            object,
            now: &progress::now(),
        };
        conditions.set_ready(is_ready);
        conditions.set_cluster(&holdups);
        if !settled {
            return;
        }
        let launched = join_all(
            (0..job.subject.machines.len()).map(|position| self.build_machine(job, position)),
        )
        .await;
        for (machine, launched) in job.subject.machines.iter_mut().zip(launched) {
            match launched {
                Ok(object) => machine.aws_machine = object,
                Err(error) => self.tally().errors.push(format!("{error:#}")),
            }
        }
    }

    /// Returns the AWSMachine, written back.
    async fn build_machine(&self, job: &Job, position: usize) -> Result<serde_json::Value> {
        let Some(subject) = job.subject.machines.get(position) else {
            return Ok(serde_json::Value::Null);
        };
        let (intent, mut object) = (
            job.machine_intent(subject, &job.subject.aws_cluster)?,
            subject.aws_machine.clone(),
        );
        let (outcome, holdups) = self
            .converge(
                job,
                job.prepare(Some(position), intent.clone()).await?,
                true,
                |_| {},
            )
            .await;
        machine::record_before(&mut object, &intent, &outcome.snapshot.inventory);
        if outcome.end == End::Settled {
            machine::record_settled(
                &mut object,
                &intent,
                &outcome.snapshot.inventory,
                outcome.caught_up,
            );
        }
        machine::write_back(
            &mut Conditions {
                object: &mut object,
                now: &progress::now(),
            },
            &intent,
            &outcome.snapshot.inventory,
            &holdups,
        );
        let failure = json::text(&object, "status.failureMessage");
        self.tally().errors.extend((!failure.is_empty()).then(|| {
            format!(
                "{}: {failure}, and a machine is never launched twice",
                intent.name
            )
        }));
        Ok(object)
    }

    async fn remove(&self, job: &Job, mut cluster: Prepared, machines: Vec<Prepared>) {
        let is_fresh = machines.is_empty();
        if !is_fresh {
            // It has seen the machines' addresses, and would not believe that they are gone.
            cluster.memory = Memory::new(cluster.memory.timing(), fastrand::u64(..));
        }
        let outcomes = join_all(
            machines
                .into_iter()
                .map(|machine| self.converge(job, machine, true, |_| {})),
        )
        .await;
        if outcomes
            .iter()
            .all(|(outcome, _)| outcome.end == End::Settled)
        {
            self.converge(job, cluster, is_fresh, |_| {}).await;
        }
    }

    /// `is_fresh` says that nothing was written since `prepared` was observed.
    async fn converge(
        &self,
        job: &Job,
        prepared: Prepared,
        is_fresh: bool,
        on_plan: impl Fn(&Plan) + Send + Sync,
    ) -> (Outcome, Holdups) {
        let machine = prepared
            .machine
            .and_then(|position| job.subject.machines.get(position));
        let name = machine.map_or(job.cluster.intent.name.as_str(), |it| {
            json::name(&it.aws_machine)
        });
        let (lane, progress) = (
            self.screen.lane(name, &prepared.plan.notices),
            Mutex::new(Progress::default()),
        );
        let on_event = |event: Event| {
            if let Event::Planned(plan) = event {
                on_plan(plan);
            }
            lane.follow(&event);
            progress
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .follow(&event);
        };
        let run = Run {
            stop: self.stop.clone(),
            until_visible: true,
            keeps_record: false,
            on_event: &on_event,
        };
        let engine = Engine {
            cloud: &job.session.cloud,
            memory: &prepared.memory,
        };
        let outcome = engine
            .converge(
                prepared.goal.as_ref(),
                is_fresh.then_some(prepared.observation),
                &run,
            )
            .await;

        let mut progress = progress
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        progress.conclude(
            &outcome.end,
            if machine.is_some() {
                Area::Instance
            } else {
                Area::Vpc
            },
        );
        let errors = match &outcome.end {
            End::Settled => Vec::new(),
            End::Refused(problem) => vec![problem.to_string()],
            End::Failed(failures) => failures.iter().map(ToString::to_string).collect(),
            End::Stopped => progress.unfinished(),
        };
        let mut tally = self.tally();
        tally.writes += outcome.writes;
        tally
            .errors
            .extend(errors.into_iter().map(|error| format!("{name}: {error}")));
        (outcome, progress.holdups())
    }

    fn tally(&self) -> std::sync::MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
