//! `apply` and `destroy`.

use std::io;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use console::Style;
use slackwater_lifecycle::RiskySteps;
use slackwater_lifecycle::batch::GivenCluster;
use tokio::time::Instant;

use super::consent::{self, Question, Refusal};
use super::exit_code;
use super::job::{Action, Job};
use super::saved_plan::{Digests, SavedPlan};
use super::source::{self, Source};
use super::stops::Stops;
use crate::args::{Apply, Consent, Destroy, StateFlag};
use crate::aws_flags::AwsFlags;
use crate::input::Purpose;
use crate::show::review::{ClusterPlan, Review};
use crate::show::{self, count, safe};
use crate::state::State;

/// How many of the writes that a saved plan lacks are named.
const MOST_NAMED: usize = 20;

pub async fn apply(args: Apply) -> Result<ExitCode> {
    let (input, findings) =
        source::read_files(&args.files.paths, Purpose::Building, &args.aws.gates())?;
    let source = Source::of_input(&input, findings, &args.aws);
    let action = Action::Build { prune: args.prune };
    let mut run = Run::new(source, action, &args.consent, &args.state, &args.aws)?;
    let Some(format) = args.output else {
        return run.carry_out().await;
    };

    // The output may be about to replace the input, so it comes whatever has gone wrong.
    run.stream = Stream::Stderr;
    let result = run.carry_out().await;
    let mut objects = input.objects(|given| run.job.batch.result(given));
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
    let source = match &args.by_tags.region {
        Some(region) => {
            ensure!(
                args.by_tags.cluster.is_some(),
                "--region needs --cluster, to say which one to destroy"
            );
            Source::of_tags(&args.by_tags, region, Purpose::Removal, &args.aws).await?
        }
        None => {
            let (input, findings) =
                source::read_files(&args.paths, Purpose::Removal, &args.aws.gates())?;
            Source::of_input(&input, findings, &args.aws)
        }
    };
    let action = Action::remove(args.terminate_instances);
    Run::new(source, action, &args.consent, &args.state, &args.aws)?
        .carry_out()
        .await
}

struct Run<'a> {
    job: Job,
    action: Action,
    consent: &'a Consent,
    saved: Option<SavedPlan>,
    /// The host has it while the run acts.
    state: Option<State>,
    stream: Stream,
}

impl<'a> Run<'a> {
    fn new(
        mut source: Source,
        action: Action,
        consent: &'a Consent,
        state: &StateFlag,
        flags: &AwsFlags,
    ) -> Result<Self> {
        let mut state = state.state.as_deref().map(State::open).transpose()?;
        let open =
            |path| SavedPlan::open(path, action, &Digests::of(&source.clusters, state.as_ref()));
        let saved = consent.plan.as_deref().map(open).transpose()?;
        if let Some(state) = &mut state {
            state.recall(&mut source.clusters);
        }
        let risky_steps = if consent.yes && saved.is_none() {
            RiskySteps::Allowed
        } else {
            RiskySteps::NeedApproval
        };
        Ok(Self {
            job: Job::new(source, action, risky_steps, flags)?,
            action,
            consent,
            saved,
            state,
            stream: Stream::Stdout,
        })
    }

    async fn carry_out(&mut self) -> Result<ExitCode> {
        let timeout = self.consent.timeout;
        let mut stops = Stops::new(timeout)?;
        // A removal drops from its batch the members that are gone already.
        let clusters = self.job.batch.clusters().to_vec();
        let started = Instant::now();
        let review = tokio::select! {
            review = self.job.plan() => review?,
            why = stops.next(timeout) => bail!("{why} while reading AWS for the plan; nothing was written"),
        };
        stops.spend(started.elapsed());
        self.show(&review)?;
        let errors = review.errors();
        if !errors.is_empty() {
            return Ok(exit_code(&errors));
        }
        self.get_consent(&review, &mut stops).await?;

        if let Some(state) = &self.state {
            state.save()?;
        }
        *self.job.host.state() = self.state.take();
        let mut errors = self.act(&review, &mut stops).await?;
        if let Err(error) = self.close_state(&clusters, errors.is_empty()) {
            errors.push(format!("{error:#}"));
        }
        if errors.is_empty() {
            self.conclude(&review)?;
        }
        Ok(exit_code(&errors))
    }

    fn show(&self, review: &Review) -> Result<()> {
        self.stream
            .print(&show::plan::render(review, &self.stream.style()))
    }

    async fn get_consent(&mut self, review: &Review, stops: &mut Stops) -> Result<()> {
        if let Some(saved) = &self.saved {
            saved.check_places(review)?;
            let lacking = saved.lacks(review);
            for write in lacking.iter().take(MOST_NAMED) {
                show::note(&format!("Not in the saved plan: {write}"));
            }
            if !lacking.is_empty() {
                bail!(
                    "the saved plan lacks {} of those above; nothing was written. Plan again",
                    count(lacking.len(), "change")
                );
            }
            self.job.batch.approve();
            self.job
                .batch
                .confine_to(review.clusters.iter().map(|plan| &plan.preview));
        } else if review.has_writes() && !self.consent.yes {
            match ask(self.questions(review), stops).await {
                Ok(()) => self.job.batch.approve(),
                Err(refusal) => bail!("{}", refusal.explain("nothing was written")),
            }
        }
        Ok(())
    }

    fn questions(&self, review: &Review) -> Vec<Question> {
        if self.action.builds() {
            return vec![Question {
                text: "Type yes to carry this out:".into(),
                answer: "yes".into(),
            }];
        }
        let question = |plan: &ClusterPlan| Question {
            text: format!("This cannot be undone. Type {} to destroy it:", plan.name),
            answer: plan.name.clone(),
        };
        review
            .clusters
            .iter()
            .filter(|plan| plan.has_writes())
            .map(question)
            .collect()
    }

    /// Returns the errors.
    async fn act(&mut self, review: &Review, stops: &mut Stops) -> Result<Vec<String>> {
        self.job.show_progress(&review.clusters);
        let mut stopped = stops.run(|stop| self.job.batch.run(stop)).await;
        let mut refused = None;
        while stopped.is_none() {
            let unapproved = self.job.unapproved(&review.clusters);
            if unapproved.clusters.is_empty() {
                break;
            }
            self.stream
                .print("\nThese steps were not in the plan that you approved:\n\n")?;
            self.show(&unapproved)?;
            let answer = match self.saved {
                Some(_) => Err(Refusal::NotInSavedPlan),
                None => ask(self.questions(&unapproved), stops).await,
            };
            if let Err(refusal) = answer {
                refused = Some(refusal);
                break;
            }
            self.job.batch.approve();
            stopped = stops.run(|stop| self.job.batch.resume(stop)).await;
        }

        let mut errors = self.job.errors();
        let writes = count(self.job.host.screen().writes(), "write");
        if let Some(why) = stopped {
            let next = if self.saved.is_some() {
                "Plan again"
            } else {
                "Run the same command again"
            };
            errors.push(format!("{why}, with {writes} made. {next} to carry on"));
        }
        if let Some(refusal) = refused {
            errors.push(refusal.explain(&format!(
                "the run stopped short of those steps, with {writes} made"
            )));
        }
        Ok(errors)
    }

    fn close_state(&self, clusters: &[GivenCluster], is_done: bool) -> Result<()> {
        let Some(mut state) = self.job.host.state().take() else {
            return Ok(());
        };
        if is_done && !self.action.builds() {
            state.forget(clusters);
        }
        state.save()
    }

    fn conclude(&self, review: &Review) -> Result<()> {
        if review.has_writes() {
            let screen = self.job.host.screen();
            self.stream.print(&format!(
                "\nDone: {} in {} s.\n",
                count(screen.writes(), "write"),
                screen.elapsed().as_secs()
            ))?;
        }
        if self.action.builds() {
            for line in self.job.endpoints() {
                self.stream.print(&(safe(&line) + "\n"))?;
            }
        }
        Ok(())
    }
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

async fn ask(questions: Vec<Question>, stops: &mut Stops) -> Result<(), Refusal> {
    let asking = tokio::task::spawn_blocking(move || consent::ask(&questions));
    tokio::select! {
        answered = asking => answered.map_err(io::Error::from)?,
        why = stops.signal() => Err(Refusal::Signal(why)),
    }
}
