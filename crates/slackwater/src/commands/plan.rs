//! `plan`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use console::Style;
use slackwater_lifecycle::RiskySteps;
use slackwater_lifecycle::batch::{Concern, Finding, Level};

use super::exit_code;
use super::job::{Action, Job};
use super::saved_plan::{Digests, SavedPlan};
use super::source::{FaultyInput, Source};
use crate::args::{Format, Plan, PlanFormat};
use crate::input::Purpose;
use crate::show::review::Review;
use crate::show::{self, count, data, markdown};
use crate::state::State;

const HAS_CHANGES: u8 = 2;

pub async fn run(args: Plan) -> Result<ExitCode> {
    let action = if args.destroy {
        Action::remove(args.terminate_instances)
    } else {
        Action::Build { prune: args.prune }
    };
    let mut source = match source(&args).await {
        Ok(source) => source,
        Err(error) => {
            print_failure(&error, args.output)?;
            return Err(error);
        }
    };
    let state = args.state.state.as_deref().map(State::open).transpose()?;
    let digests = Digests::of(&source.clusters, state.as_ref());
    if let Some(mut state) = state {
        if state.is_empty() {
            let text = "the state is new or empty, so nothing that the files have dropped is known";
            let finding = Finding::advice(None, text.into()).at(Level::Note);
            show::finding(&finding);
            source.findings.push(finding);
        }
        state.recall(&mut source.clusters);
    }
    let mut job = Job::new(source, action, RiskySteps::Allowed, &args.aws)?;
    let mut review = job.plan().await?;
    if action.builds() {
        job.plan_paused(&mut review).await?;
    }
    print(&review, args.output)?;

    let mut errors = review.errors();
    let warnings = review.count_warnings();
    if args.strict && warnings > 0 {
        errors.push(format!(
            "the plan has {}, and --strict allows none",
            count(warnings, "warning")
        ));
    }
    match &args.out {
        Some(path) if errors.is_empty() => SavedPlan::write(path, &review, action, digests)?,
        Some(path) => show::note(&format!("The plan is not saved in {}.", path.display())),
        None => {}
    }
    if errors.is_empty() && args.detailed_exitcode && review.has_changes() {
        return Ok(ExitCode::from(HAS_CHANGES));
    }
    Ok(exit_code(&errors))
}

async fn source(args: &Plan) -> Result<Source> {
    let Plan {
        origin,
        by_tags,
        aws,
        ..
    } = args;
    if let Some(region) = &by_tags.region {
        ensure!(
            args.destroy && by_tags.cluster.is_some(),
            "tags hold no spec, so --region needs --destroy and --cluster"
        );
        origin.check_names_no_management_cluster()?;
        return Source::of_tags(by_tags, region, Purpose::Removal, aws).await;
    }
    ensure!(
        args.out.is_none() || !origin.paths.is_empty(),
        "--out needs -f, since a saved plan is carried out from files"
    );
    if args.live {
        return Source::of_overlay(origin, aws).await;
    }
    let purpose = if args.destroy {
        Purpose::Removal
    } else {
        Purpose::Planning
    };
    Source::of_origin(origin, purpose, aws).await
}

/// A program or a pull request sees only stdout.
fn print_failure(error: &anyhow::Error, format: Option<PlanFormat>) -> Result<()> {
    let findings = match (error.downcast_ref::<FaultyInput>(), format) {
        (Some(faulty), Some(_)) => faulty.findings.clone(),
        // Without a new comment, the last one would seem to hold.
        (None, Some(PlanFormat::Markdown)) => vec![Finding {
            level: Level::Error,
            concern: Concern::Uncompared,
            object: None,
            text: format!("{error:#}"),
        }],
        _ => return Ok(()),
    };
    print(
        &Review {
            findings,
            ..Review::default()
        },
        format,
    )
}

fn print(review: &Review, format: Option<PlanFormat>) -> Result<()> {
    let text = match format {
        Some(PlanFormat::Json) => data::document(&data::review(review), Format::Json)?,
        Some(PlanFormat::Yaml) => data::document(&data::review(review), Format::Yaml)?,
        Some(PlanFormat::Markdown) => markdown::render(review),
        None => show::plan::render(review, &Style::new()),
    };
    Ok(show::result(&text)?)
}
