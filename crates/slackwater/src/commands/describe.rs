//! `describe`.

use anyhow::{Result, bail};
use futures::future::try_join_all;
use slackwater_lifecycle::batch::GivenCluster;
use slackwater_plan::Goal;

use super::job;
use super::source::{self, Source};
use super::survey::{self, Survey};
use crate::args::{Describe, Drawing};
use crate::host::CommandLineHost;
use crate::input::Purpose;
use crate::show::describe::Standing;
use crate::show::{self, mermaid, safe};

pub async fn run(args: Describe) -> Result<String> {
    let Source {
        clusters,
        host,
        problems,
    } = source::from_origin(&args.origin, Purpose::Building, &args.aws).await?;
    for problem in &problems {
        show::warning(problem);
    }
    let clusters = job::ours(&clusters);
    // All at once, so that they share their reads.
    let parts = try_join_all(
        clusters
            .iter()
            .map(|cluster| describe(cluster, &host, &args)),
    )
    .await?;
    Ok(match args.output {
        Some(Drawing::Mermaid) => mermaid::HEADER.to_owned() + &parts.concat(),
        None => parts.join("\n"),
    })
}

async fn describe(given: &GivenCluster, host: &CommandLineHost, args: &Describe) -> Result<String> {
    let title = given.title();
    let Survey {
        cluster,
        place,
        snapshot,
    } = survey::take(given, host, &args.aws).await?;
    let intent = &cluster.intent;
    let plan = intent.plan(&snapshot);
    if let Some(problem) = &plan.problem {
        bail!("{title}: {problem}");
    }
    let Some(layout) = intent
        .layout(&snapshot)
        .filter(|layout| layout.vpc.known().is_some())
    else {
        bail!("{title} does not exist in {place}");
    };
    let standing = Standing {
        intent,
        layout: &layout,
        world: &snapshot.inventory,
        eks: intent.eks_cluster(&snapshot),
    };
    if let Some(Drawing::Mermaid) = args.output {
        return Ok(mermaid::render(&standing));
    }

    let mut text = safe(&format!("Cluster {title} in {place}")) + "\n";
    let pending = plan.writes().count();
    if pending > 0 {
        text += &format!(
            "It is {} away from its spec.\n",
            show::count(pending, "write")
        );
    }
    Ok(text + &standing.render())
}
