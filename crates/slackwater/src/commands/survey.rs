//! Reads what exists of a cluster, for the commands that only show it.

use anyhow::{Context, Result, bail};
use slackwater_api::cluster::Cluster;
use slackwater_api::{Findings, ObjectKind, any_cluster, json};
use slackwater_engine::{Engine, Memory};
use slackwater_lifecycle::batch::{Given, GivenCluster};
use slackwater_plan::cluster::ClusterIntent;
use slackwater_plan::eks::EksIntent;
use slackwater_plan::model::*;
use slackwater_plan::value::Tags;
use slackwater_plan::{Goal, Plan, names};

use crate::aws_flags::AwsFlags;
use crate::host::CommandLineHost;

pub struct Survey {
    pub cluster: Cluster,
    pub account: String,
    pub snapshot: Snapshot,
}

impl Survey {
    pub fn place(&self) -> String {
        format!(
            "account {}, region {}",
            self.account, self.cluster.spec.region
        )
    }
}

pub async fn take(
    given: &GivenCluster,
    host: &CommandLineHost,
    flags: &AwsFlags,
) -> Result<Survey> {
    let title = given.title();
    let mut findings = Findings::default();
    let owner = given.cluster_view()?;
    let Given { kind, object, .. } = &given.infrastructure;
    let Some(cluster) =
        any_cluster::read(*kind, object, owner.as_ref(), &flags.gates(), &mut findings)
    else {
        bail!("{title}: {}", findings.summary());
    };
    let session = host.sign_in.session(&given.login()?).await?;
    let engine = Engine {
        cloud: &session.cloud,
        memory: &Memory::new(flags.timing(), fastrand::u64(..)),
    };
    let goal = WithMembers {
        cluster: &cluster.intent,
        members: &given.members,
    };
    let observation = engine.observe(&goal).await.context(title)?;
    Ok(Survey {
        account: session.account,
        cluster,
        snapshot: observation.snapshot,
    })
}

/// A cluster, and its instances, pools and profiles too.
struct WithMembers<'a> {
    cluster: &'a ClusterIntent,
    members: &'a [Given],
}

impl WithMembers<'_> {
    /// CAPA's IAM policy cannot list them, so those that objects name are also read one by one.
    fn reads_of_parts(&self, eks: &EksIntent) -> Vec<Query> {
        let cluster = eks.id();
        let all = |kind| Query::list(kind, [Key::Parent(cluster.handle())]);
        let mut queries = Vec::from([Kind::NodeGroup, Kind::FargateProfile].map(all));
        for Given { kind, object, .. } in self.members {
            let handle = match kind {
                ObjectKind::NodeGroup => EksCluster::part_id::<NodeGroup>(
                    &cluster,
                    json::text(object, "spec.eksNodegroupName"),
                )
                .handle(),
                ObjectKind::FargateProfile => EksCluster::part_id::<FargateProfile>(
                    &cluster,
                    json::text(object, "spec.profileName"),
                )
                .handle(),
                _ => continue,
            };
            queries.push(Query::one(&handle));
        }
        queries
    }
}

impl Goal for WithMembers<'_> {
    fn reads(&self, seen: &Inventory) -> Vec<Query> {
        let mut queries = self.cluster.reads(seen);
        let by_owner =
            |kind| Query::list(kind, [Key::Owner(self.cluster.kubernetes_name().into())]);
        for vpc in seen.vpcs.iter() {
            let kinds = [Kind::Instance, Kind::LoadBalancer, Kind::ClassicBalancer];
            queries.extend(kinds.map(|kind| Query::list(kind, [Key::Parent(vpc.handle())])));
        }
        let name = self.cluster.kubernetes_name();
        let is_a_members =
            |tags: &Tags| names::is_owned_by(tags, name) || names::is_cloud_owned_by(tags, name);
        for instance in seen
            .instances
            .iter()
            .filter(|instance| is_a_members(&instance.tags))
        {
            queries.extend(
                instance
                    .volumes
                    .iter()
                    .map(|(_, id)| Query::one(&id.handle())),
            );
        }
        for balancer in seen
            .balancers
            .iter()
            .filter(|balancer| is_a_members(&balancer.tags))
        {
            if balancer.kind != BalancerKind::Classic {
                queries.push(Query::list(
                    Kind::Listener,
                    [Key::Parent(balancer.handle())],
                ));
            }
        }
        // Where objects name pools, there may be groups without any instance.
        let names_pools = self
            .members
            .iter()
            .any(|member| member.kind == ObjectKind::Pool);
        let is_a_pools = |instance: &Instance| {
            is_a_members(&instance.tags) && instance.tags.contains_key(names::SCALING_GROUP)
        };
        if names_pools || seen.instances.iter().any(is_a_pools) {
            queries.extend([Kind::ScalingGroup, Kind::LaunchTemplate].map(by_owner));
        }
        if let Some(eks) = &self.cluster.eks
            && seen.eks_clusters.get(&eks.id()).is_some()
        {
            queries.extend(self.reads_of_parts(eks));
        }
        queries
    }

    fn can_do_without(&self, query: &Query, seen: &Inventory) -> bool {
        self.cluster.can_do_without(query, seen)
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        self.cluster.plan(snapshot)
    }

    fn fingerprint(&self) -> u64 {
        self.cluster.fingerprint()
    }
}
