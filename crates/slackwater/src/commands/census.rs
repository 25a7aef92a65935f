//! `list`, and the clusters that other commands find by their tags.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use slackwater_api::catalog::ObjectName;
use slackwater_api::{ObjectKind, sighting};
use slackwater_engine::{Engine, Memory};
use slackwater_lifecycle::batch::{Finding, Given, GivenCluster, Secrets};
use slackwater_plan::census::{Census, Sighting};
use tokio::time::timeout;

use super::source::{self, Source};
use crate::args::{ByTags, List, ManagementFlags};
use crate::aws_flags::AwsFlags;
use crate::host::CommandLineHost;
use crate::input::Purpose;
use crate::show::list::{Listed, Listing};
use crate::show::progress::Activity;
use crate::show::{self, data};

/// For a management cluster that nobody asked for, and that may be long gone.
const PATIENCE: Duration = Duration::from_secs(10);

pub async fn list(args: List) -> Result<String> {
    let host = CommandLineHost::new(&args.aws, Secrets::new(), Vec::new());
    let (account, sightings) = take(&host, &args.region, &args.aws).await?;
    let (management, objects) = match read_management(&args.management).await {
        Ok(read) => Some(read).unzip(),
        Err(error) if args.management.are_given() => return Err(error),
        Err(error) => {
            show::note(&format!(
                "Orphans are not marked, for want of a management cluster: {error}."
            ));
            (None, None)
        }
    };
    let objects = objects.unwrap_or_default();
    let listed = |sighting| Listed {
        object: claimant(&sighting, &account, &args.region, &objects),
        sighting,
    };
    let listing = Listing {
        clusters: sightings.into_iter().map(listed).collect(),
        account: &account,
        region: &args.region,
        management,
    };
    match args.output {
        Some(format) => data::document(&listing.as_data(), format),
        None => Ok(listing.render()),
    }
}

fn claimant(
    sighting: &Sighting,
    account: &str,
    region: &str,
    objects: &[(ObjectKind, Value)],
) -> Option<ObjectName> {
    let claims_it = |(kind, object): &&(ObjectKind, Value)| {
        sighting::is_claimed_by(sighting, account, region, *kind, object)
    };
    objects
        .iter()
        .find(claims_it)
        .map(|(_, object)| ObjectName::of(object))
}

/// Its address and its clusters.
async fn read_management(flags: &ManagementFlags) -> Result<(String, Vec<(ObjectKind, Value)>)> {
    let _activity = Activity::start("Reading the management cluster");
    let reading = async {
        let management = source::connect(flags).await?;
        Ok((
            management.address.clone(),
            management.cluster_objects().await?,
        ))
    };
    if flags.are_given() {
        return reading.await;
    }
    timeout(PATIENCE, reading)
        .await
        .context("it does not answer")?
}

/// A warning if the current kubeconfig's management cluster has it. It is often gone by now, which is no fault.
async fn still_managed(sighting: &Sighting, account: &str, region: &str) -> Option<Finding> {
    let (address, objects) = read_management(&ManagementFlags::default()).await.ok()?;
    let object = claimant(sighting, account, region, &objects)?;
    let text = format!(
        "{} is no orphan: {address} has {object}, which this would leave broken. Delete its Cluster instead",
        sighting.name
    );
    Some(Finding::advice(Some(object), text))
}

/// Returns the account too.
async fn take(
    host: &CommandLineHost,
    region: &str,
    flags: &AwsFlags,
) -> Result<(String, Vec<Sighting>)> {
    let _activity = Activity::start(&format!("Looking for clusters in {region}"));
    let session = host.sign_in.own_session(region).await?;
    let engine = Engine {
        cloud: &session.cloud,
        memory: &Memory::new(flags.timing(), fastrand::u64(..)),
    };
    let observation = engine.observe(&Census).await?;
    Ok((
        session.account,
        Census::sightings(&observation.snapshot.inventory),
    ))
}

impl Source {
    /// The one cluster that `wanted` names, or else all of the region.
    pub async fn of_tags(
        wanted: &ByTags,
        region: &str,
        purpose: Purpose,
        flags: &AwsFlags,
    ) -> Result<Self> {
        let host = CommandLineHost::new(flags, Secrets::new(), Vec::new());
        let (account, mut sightings) = take(&host, region, flags).await?;
        if let Some(name) = &wanted.cluster {
            sightings.retain(|sighting| {
                let vpc = sighting.vpc.as_ref().and_then(|vpc| vpc.known());
                sighting.name == *name
                    && wanted
                        .vpc
                        .as_deref()
                        .is_none_or(|wanted| vpc == Some(wanted))
            });
            check_is_one(
                &sightings,
                name,
                &format!("account {account}, region {region}"),
            )?;
        }
        let mut findings = Vec::new();
        if purpose == Purpose::Removal {
            for sighting in &sightings {
                check_has_no_namesake(sighting)?;
                findings.extend(
                    still_managed(sighting, &account, region)
                        .await
                        .inspect(show::finding),
                );
            }
        }
        let cluster = |sighting: &Sighting| {
            let namespace = sighting.namespace.as_deref().unwrap_or("default");
            let (kind, object) = sighting::as_object(sighting, namespace, region);
            GivenCluster::new(Given::new(kind, object, None))
        };
        Ok(Self {
            clusters: sightings.iter().map(cluster).collect(),
            host,
            findings,
        })
    }
}

fn check_has_no_namesake(sighting: &Sighting) -> Result<()> {
    let namespaces = Vec::from_iter(sighting.machine_namespaces.clone());
    ensure!(
        namespaces.len() <= 1,
        "machines of the namespaces {} have the name {} in one VPC, and may be several clusters'. Destroy it from its manifests",
        namespaces.join(" and "),
        sighting.name
    );
    Ok(())
}

fn check_is_one(sightings: &[Sighting], name: &str, place: &str) -> Result<()> {
    let tell_apart = |sighting: &Sighting| {
        let vpc = sighting
            .vpc
            .as_ref()
            .map_or("no VPC".into(), ToString::to_string);
        format!(
            "{vpc} of namespace {}",
            sighting.namespace.as_deref().unwrap_or("unknown")
        )
    };
    match sightings {
        [_] => Ok(()),
        [] => bail!(
            "there is no cluster {name} in {place}. `slackwater list` shows those that there are"
        ),
        several => {
            let all: Vec<_> = several.iter().map(tell_apart).collect();
            bail!(
                "several clusters in {place} have the name {name}, so pick one with --vpc: {}",
                all.join(", ")
            )
        }
    }
}
