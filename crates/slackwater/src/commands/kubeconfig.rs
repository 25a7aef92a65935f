//! `kubeconfig`.

use anyhow::{Result, bail};
use slackwater_api::control_plane::kubeconfig::Server;
use slackwater_api::{ObjectKind, json};
use slackwater_lifecycle::batch::GivenCluster;
use slackwater_plan::Goal;

use super::source::Source;
use super::survey::{self, Survey};
use crate::args::Kubeconfig;
use crate::input::Purpose;

pub async fn run(args: Kubeconfig) -> Result<String> {
    // It finds its cluster as a removal does, so a fault elsewhere keeps nobody out.
    let source = Source::of_origin(&args.origin, Purpose::Looking, &args.aws).await?;
    source.warn_of_errors();
    let Source {
        mut clusters, host, ..
    } = source;
    clusters.retain(|cluster| cluster.infrastructure.kind == ObjectKind::ControlPlane);
    let given = match clusters.as_mut_slice() {
        [only] => only,
        [] => bail!(
            "there is no AWSManagedControlPlane. For other clusters, use `clusterctl get kubeconfig`"
        ),
        several => {
            let titles: Vec<_> = several.iter().map(GivenCluster::title).collect();
            bail!("give only one of these clusters: {}", titles.join(", "))
        }
    };
    given.members.clear();
    let title = given.title();
    let survey = survey::take(given, &host, &args.aws).await?;
    let Survey {
        cluster, snapshot, ..
    } = &survey;
    let Some(found) = cluster.intent.eks_cluster(snapshot) else {
        match cluster.intent.plan(snapshot).problem {
            Some(problem) => bail!("{title}: {problem}"),
            None => bail!("{title} has no EKS cluster in {}", survey.place()),
        }
    };
    let Some(server) = found.serving() else {
        bail!("{title}: EKS cluster {} is {}", found.id, found.life);
    };
    let method = json::parse(json::get(&given.infrastructure.object, "spec.tokenMethod"))
        .unwrap_or_default();
    Ok(Server::new(&found.id.to_string(), server).for_user(method))
}
