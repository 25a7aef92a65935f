//! `describe`.

use anyhow::{Result, bail};
use futures::future::try_join_all;
use slackwater_plan::cluster::ClusterIntent;
use slackwater_plan::model::{Inventory, Key, Kind, Query, Snapshot};
use slackwater_plan::{Goal, Plan};

use super::job::{Aim, Jobs};
use crate::args::Describe;
use crate::input::Purpose;
use crate::show::describe::Standing;
use crate::show::{self, mermaid, safe};

/// A cluster, and its instances too.
struct Survey(ClusterIntent);

impl Goal for Survey {
    fn reads(&self, seen: &Inventory) -> Vec<Query> {
        [
            self.0.reads(seen),
            vec![Query::list(
                Kind::Instance,
                [Key::Owner(self.0.name.clone())],
            )],
        ]
        .concat()
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        self.0.plan(snapshot)
    }

    fn fingerprint(&self) -> u64 {
        self.0.fingerprint()
    }
}

pub async fn run(args: Describe) -> Result<String> {
    let (subjects, _) =
        super::gather(&args.origin, Purpose::Building, &args.aws.feature_gates).await?;
    let Jobs(jobs) = Jobs::open(subjects, Aim::Build, &args.aws).await?;
    let surveys = try_join_all(
        jobs.iter()
            .map(|job| job.prepare(None, Survey(job.cluster.intent.clone()))),
    )
    .await?;
    let mut parts = Vec::new();
    for (job, survey) in jobs.iter().zip(surveys) {
        let (intent, snapshot) = (&job.cluster.intent, &survey.observation.snapshot);
        if let Some(problem) = &survey.plan.problem {
            bail!("{}: {problem}", job.title());
        }
        let Some(layout) = intent
            .layout(snapshot)
            .filter(|layout| layout.vpc.known().is_some())
        else {
            bail!(
                "{} does not exist in account {}, region {}",
                job.title(),
                job.session.account,
                job.cluster.spec.region
            );
        };
        let standing = Standing {
            intent,
            layout: &layout,
            world: &snapshot.inventory,
        };
        let heading = safe(&format!(
            "Cluster {} in account {}, region {}",
            job.title(),
            job.session.account,
            job.cluster.spec.region
        ));
        let pending = survey.plan.writes().count();
        let drift = if pending == 0 {
            String::new()
        } else {
            format!(
                "It is {} away from its spec.\n",
                show::count(pending, "write")
            )
        };
        parts.push(if args.output.is_some() {
            mermaid::render(&standing)
        } else {
            format!("{heading}\n{drift}{}", standing.render())
        });
    }
    Ok(if args.output.is_some() {
        mermaid::HEADER.to_owned() + &parts.concat()
    } else {
        parts.join("\n")
    })
}
