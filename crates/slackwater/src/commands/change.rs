//! `apply` and `destroy`.

use std::io;
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use console::Style;
use slackwater_lifecycle::RiskySteps;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::consent::{self, Question, Refusal};
use super::job::{Action, Job};
use super::{exit_code, source};
use crate::args::{Apply, Consent, Destroy};
use crate::host::CommandLineHost;
use crate::input::Purpose;
use crate::show::plan::ClusterPlan;
use crate::show::{self, count};

/// How long calls that are under way may take to finish once the run is stopped.
const LAST_CALLS: Duration = Duration::from_secs(5);

pub async fn apply(args: Apply) -> Result<ExitCode> {
    let input = source::from_files(&args.files.paths, Purpose::Building, &args.aws.gates())?;
    let host = CommandLineHost::new(&args.aws, input.secrets.clone(), Vec::new());
    let mut job = Job::new(
        host,
        &input.clusters,
        Action::Build,
        risky_steps(&args.consent),
        &args.aws,
    )?;
    let Some(format) = args.output else {
        return carry_out(&mut job, &args.consent, Stream::Stdout, ask_once).await;
    };

    // The output may be about to replace the input, so it comes whatever has gone wrong.
    let result = carry_out(&mut job, &args.consent, Stream::Stderr, ask_once).await;
    let mut objects = input.objects(|given| job.batch.result(given));
    objects.extend(input.others);
    if !input.withheld.is_empty() {
        show::note(&format!(
            "Left out of the output: {}.",
            input.withheld.join(", ")
        ));
    }
    show::result(&show::data::objects(objects, format)?)?;
    result
}

pub async fn destroy(args: Destroy) -> Result<ExitCode> {
    let input = source::from_files(&args.files.paths, Purpose::Removal, &args.aws.gates())?;
    let host = CommandLineHost::new(&args.aws, input.secrets, Vec::new());
    let mut job = Job::new(
        host,
        &input.clusters,
        Action::remove(args.terminate_instances),
        risky_steps(&args.consent),
        &args.aws,
    )?;
    carry_out(&mut job, &args.consent, Stream::Stdout, ask_for_each_name).await
}

fn risky_steps(consent: &Consent) -> RiskySteps {
    if consent.yes {
        RiskySteps::Allowed
    } else {
        RiskySteps::NeedApproval
    }
}

fn ask_once(_plans: &[ClusterPlan]) -> Vec<Question> {
    vec![Question {
        text: "Type yes to carry this out:".into(),
        answer: "yes".into(),
    }]
}

fn ask_for_each_name(plans: &[ClusterPlan]) -> Vec<Question> {
    let question = |plan: &ClusterPlan| Question {
        text: format!("This cannot be undone. Type {} to destroy it:", plan.name),
        answer: plan.name.clone(),
    };
    plans
        .iter()
        .filter(|plan| plan.has_changes())
        .map(question)
        .collect()
}

/// Where the plan and the closing line go.
#[derive(Clone, Copy)]
enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    fn style(self) -> Style {
        match self {
            Self::Stdout => Style::new(),
            Self::Stderr => Style::new().for_stderr(),
        }
    }

    fn print(self, text: &str) -> Result<()> {
        match self {
            Self::Stdout => show::result(text)?,
            Self::Stderr => show::raw_note(text.trim_end()),
        }
        Ok(())
    }
}

async fn carry_out(
    job: &mut Job,
    consent: &Consent,
    stream: Stream,
    questions: fn(&[ClusterPlan]) -> Vec<Question>,
) -> Result<ExitCode> {
    let mut stops = Stops::new(consent.timeout)?;
    let started = Instant::now();
    let plans = tokio::select! {
        plans = job.plan() => plans?,
        why = stops.next(consent.timeout) => bail!("{why} while reading AWS for the plan; nothing was written"),
    };
    stops.spend(started.elapsed());

    stream.print(&show::plan::render(&plans, stream.style()))?;
    let problems: Vec<_> = plans.iter().flat_map(ClusterPlan::problems).collect();
    if !problems.is_empty() {
        return Ok(exit_code(&problems));
    }
    let has_changes = plans.iter().any(ClusterPlan::has_changes);
    if has_changes && !consent.yes {
        match ask(questions(&plans), &mut stops).await {
            Ok(()) => job.batch.approve(),
            Err(refusal) => bail!("{}", refusal.explain("nothing was written")),
        }
    }

    job.show_progress(&plans);
    let mut stopped = stops.run(|stop| job.batch.run(stop)).await;
    let mut refused = None;
    while stopped.is_none() {
        let unapproved = job.unapproved(&plans);
        if unapproved.is_empty() {
            break;
        }
        stream.print("\nThese steps were not in the plan that you approved:\n\n")?;
        stream.print(&show::plan::render(&unapproved, stream.style()))?;
        if let Err(refusal) = ask(questions(&unapproved), &mut stops).await {
            refused = Some(refusal);
            break;
        }
        job.batch.approve();
        stopped = stops.run(|stop| job.batch.resume(stop)).await;
    }

    let mut errors = job.errors();
    let screen = job.host.screen();
    let writes = count(screen.writes(), "write");
    if let Some(why) = stopped {
        errors.push(format!(
            "{why}, with {writes} made. Run the same command again to carry on"
        ));
    }
    if let Some(refusal) = refused {
        errors.push(refusal.explain(&format!(
            "the run stopped short of those steps, with {writes} made"
        )));
    }
    if errors.is_empty() && has_changes {
        stream.print(&format!(
            "\nDone: {writes} in {} s.\n",
            screen.elapsed().as_secs()
        ))?;
    }
    Ok(exit_code(&errors))
}

async fn ask(questions: Vec<Question>, stops: &mut Stops) -> Result<(), Refusal> {
    let asking = tokio::task::spawn_blocking(move || consent::ask(&questions));
    tokio::select! {
        answered = asking => answered.map_err(io::Error::from)?,
        why = stops.signal() => Err(Refusal::Signal(why)),
    }
}

/// What can stop a command. It gives the reason in words.
struct Stops {
    interrupt: Signal,
    terminate: Signal,
    /// As the user gave it.
    timeout: Duration,
    /// The time that a person takes to answer does not count.
    time_left: Duration,
}

impl Stops {
    fn new(timeout: Duration) -> Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            timeout,
            time_left: timeout,
        })
    }

    fn spend(&mut self, time: Duration) {
        self.time_left = self.time_left.saturating_sub(time);
    }

    /// Says why, if the work was stopped before its end.
    async fn run<F: Future<Output = ()>>(
        &mut self,
        work: impl FnOnce(CancellationToken) -> F,
    ) -> Option<String> {
        let started = Instant::now();
        let stop = CancellationToken::new();
        let mut work = pin!(work(stop.clone()));
        let why = tokio::select! {
            () = &mut work => {
                self.spend(started.elapsed());
                return None;
            }
            why = self.next(self.time_left) => why,
        };
        stop.cancel();
        tokio::select! {
            () = work => {}
            _ = self.next(LAST_CALLS) => {}
        }
        Some(why)
    }

    async fn signal(&mut self) -> String {
        tokio::select! {
            _ = self.interrupt.recv() => "interrupted".into(),
            _ = self.terminate.recv() => "terminated".into(),
        }
    }

    async fn next(&mut self, time_left: Duration) -> String {
        let signalled = timeout(time_left, self.signal()).await;
        signalled.unwrap_or_else(|_| format!("timed out after {} s", self.timeout.as_secs()))
    }
}
