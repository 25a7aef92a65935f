//! `describe`.

use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use futures::future::join_all;
use serde_json::{Value, json};
use slackwater_lifecycle::batch::{Finding, GivenCluster, Level};
use slackwater_plan::Goal;

use super::exit_code;
use super::source::Source;
use super::survey::{self, Survey};
use crate::args::{Describe, DescriptionFormat, Format};
use crate::input::Purpose;
use crate::show::describe::{Spec, Standing};
use crate::show::progress::Activity;
use crate::show::{self, count, data, describe_data, mermaid, summary};

pub async fn run(args: Describe) -> Result<ExitCode> {
    ensure!(
        !args.summary || args.output != Some(DescriptionFormat::Mermaid),
        "--summary cannot be drawn"
    );
    let source = match &args.by_tags.region {
        Some(region) => {
            args.origin.check_names_no_management_cluster()?;
            Source::of_tags(&args.by_tags, region, Purpose::Looking, &args.aws).await?
        }
        None => Source::of_origin(&args.origin, Purpose::Looking, &args.aws).await?,
    };
    source.warn_of_errors();
    if let (Some(region), []) = (&args.by_tags.region, source.clusters.as_slice()) {
        show::note(&format!("There is no cluster in {region}."));
    }

    // All at once, so that they share their reads.
    let activity = Activity::start(&format!(
        "Reading {} in AWS",
        count(source.clusters.len(), "cluster")
    ));
    let surveys = join_all(
        source
            .clusters
            .iter()
            .map(|cluster| survey::take(cluster, &source.host, &args.aws)),
    )
    .await;
    drop(activity);

    let mut findings = source.findings.clone();
    let mut errors = Vec::new();
    let mut standings = Vec::new();
    for (given, survey) in source.clusters.iter().zip(&surveys) {
        let survey = survey.as_ref().map_err(|error| anyhow!("{error:#}"));
        match survey.and_then(|survey| standing(given, survey, args.by_tags.region.is_none())) {
            Ok(standing) => standings.push(standing),
            Err(error) => {
                errors.push(error.to_string());
                findings.push(
                    Finding::uncompared(given.infrastructure.name(), error.to_string())
                        .at(Level::Error),
                );
            }
        }
    }
    show::result(&render(&standings, &findings, &args)?)?;
    errors.dedup();
    Ok(exit_code(&errors))
}

fn standing<'a>(given: &GivenCluster, survey: &'a Survey, has_spec: bool) -> Result<Standing<'a>> {
    let Survey {
        cluster, snapshot, ..
    } = survey;
    let intent = &cluster.intent;
    let plan = intent.plan(snapshot);
    let layout = if has_spec {
        intent.layout(snapshot)
    } else {
        None
    };
    let holdings =
        intent
            .holdings(snapshot, layout.as_ref())
            .ok_or_else(|| match &plan.problem {
                Some(problem) => anyhow!("{}: {problem}", given.title()),
                None => anyhow!("{} does not exist in {}", given.title(), survey.place()),
            })?;
    let spec = match (has_spec, layout) {
        (false, _) => Spec::Absent,
        (true, Some(layout)) => Spec::Planned {
            layout: Box::new(layout),
            pending_writes: plan.writes().count(),
        },
        (true, None) => Spec::Refused(
            plan.problem
                .map_or("it has two VPCs".into(), |problem| problem.message),
        ),
    };
    Ok(Standing {
        intent,
        account: &survey.account,
        region: &cluster.spec.region,
        spec,
        holdings,
        snapshot,
    })
}

fn render(standings: &[Standing], findings: &[Finding], args: &Describe) -> Result<String> {
    let document = |format| {
        let cluster = if args.summary {
            describe_data::summary
        } else {
            describe_data::cluster
        };
        let clusters: Value = standings.iter().map(cluster).collect();
        data::document(
            &json!({"clusters": clusters, "findings": data::findings(findings)}),
            format,
        )
    };
    Ok(match args.output {
        Some(DescriptionFormat::Json) => document(Format::Json)?,
        Some(DescriptionFormat::Yaml) => document(Format::Yaml)?,
        Some(DescriptionFormat::Mermaid) if standings.is_empty() => String::new(),
        Some(DescriptionFormat::Mermaid) => {
            mermaid::HEADER.to_owned() + &String::from_iter(standings.iter().map(mermaid::render))
        }
        None if args.summary => summary::render(standings),
        None => Vec::from_iter(standings.iter().map(Standing::render)).join("\n"),
    })
}
