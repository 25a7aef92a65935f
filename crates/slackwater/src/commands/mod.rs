//! What each command does.

mod change;
mod consent;
mod describe;
mod iam;
mod job;

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::CommandFactory;
pub use job::Planned;
use slackwater_api::{Gates, Kind, crd};
use slackwater_controller::Subject;
use slackwater_controller::live::{self, Selection};

use self::job::{Aim, Jobs};
use crate::args::{self, Args, Command, Format, Origin};
use crate::input::{self, Purpose};
use crate::show;

pub async fn run(args: Args) -> Result<ExitCode> {
    let text = match args.command {
        None => {
            return slackwater_controller::run(args.controller)
                .await
                .map(|()| ExitCode::SUCCESS);
        }
        Some(Command::Controller(flags)) => {
            return slackwater_controller::run(*flags)
                .await
                .map(|()| ExitCode::SUCCESS);
        }
        Some(Command::Plan(args)) => return plan(args).await,
        Some(Command::Apply(args)) => return change::apply(args).await,
        Some(Command::Destroy(args)) => return change::destroy(args).await,
        Some(Command::Describe(args)) => describe::run(args).await?,
        Some(Command::Validate(args)) => {
            let (subjects, checked) =
                load(&args.files.paths, Purpose::Validation, &args.feature_gates)?;
            match args.output {
                Some(format) => show::data::subjects(subjects, format)?,
                None => format!("No faults in {}.\n", show::count(checked, "object")),
            }
        }
        Some(Command::Iam) => serde_saphyr::to_string(&iam::template())?,
        Some(Command::Crds) => show::data::objects(Kind::ALL.map(crd::of).into(), Format::Yaml)?,
        Some(Command::Fields) => show::fields::render(),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "slackwater", &mut script);
            String::from_utf8(script)?
        }
    };
    show::result(&text)?;
    Ok(ExitCode::SUCCESS)
}

/// Also returns how many objects were checked.
fn load(
    paths: &[std::path::PathBuf],
    purpose: Purpose,
    gates: &Gates,
) -> Result<(Vec<Subject>, usize)> {
    let (subjects, report) = input::load(paths, purpose, gates);
    report.print();
    if report.errors() > 0 {
        bail!(
            "{} in the input; nothing was written",
            show::count(report.errors(), "fault")
        );
    }
    Ok((subjects, report.checked))
}

/// Also returns each object of the management cluster that we would leave unreconciled.
async fn gather(
    origin: &Origin,
    purpose: Purpose,
    gates: &Gates,
) -> Result<(Vec<Subject>, Vec<String>)> {
    if !origin.paths.is_empty() {
        return Ok((load(&origin.paths, purpose, gates)?.0, Vec::new()));
    }
    let selection = Selection {
        kubeconfig: origin.kubeconfig.as_deref(),
        namespace: if origin.all_namespaces {
            Some("")
        } else {
            origin.namespace.as_deref()
        },
        names: &origin.names,
        controller_namespace: &origin.controller_namespace,
    };
    live::read(selection, gates)
        .await
        .context("without -f, clusters come from a management cluster")
}

async fn plan(args: args::Plan) -> Result<ExitCode> {
    let (aim, purpose) = match args.destroy {
        true => (
            Aim::Remove {
                terminate_others: args.terminate_instances,
            },
            Purpose::Removal,
        ),
        false => (Aim::Build, Purpose::Building),
    };
    let (subjects, mut problems) = gather(&args.origin, purpose, &args.aws.feature_gates).await?;
    let planned = Jobs::open(subjects, aim, &args.aws).await?.plan().await?;
    show::result(&match args.output {
        Some(format) => show::data::plans(&planned, format)?,
        None => show::plan::render(&planned, console::colors_enabled()),
    })?;
    problems.extend(planned.iter().flat_map(Planned::problems));
    let has_changes = args.detailed_exitcode && planned.iter().any(Planned::has_changes);
    Ok(failing(&problems).unwrap_or(ExitCode::from(if has_changes { 2 } else { 0 })))
}

/// Prints the errors, if there are any.
fn failing(errors: &[String]) -> Option<ExitCode> {
    errors.iter().for_each(|error| show::error(error));
    (!errors.is_empty()).then_some(ExitCode::FAILURE)
}
