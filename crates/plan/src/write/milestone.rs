//! States that a plan waits for.

use std::time::Duration;

use super::{Receipt, Reference, Write};
use crate::model::*;
use crate::value::{Id, Minor};

/// The deregistration delay of a new target group, at the end of which its connections are cut.
pub(crate) const DRAIN_SECONDS: u64 = 30;
/// For the others too. New connections stop within seconds, and watches on the API server would never end by themselves.
const LONGEST_DRAIN: Duration = Duration::from_secs(DRAIN_SECONDS + 15);

/// Route 53 takes up to a minute to serve a change, and an alias of a load balancer is cached for another.
const ALIAS_LIFETIME: Duration = Duration::from_secs(120);
/// The TTL of the public addresses of AWS's services.
const ADDRESS_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Milestone {
    /// A new VPC shows in reads, and no other of its cluster's does. Nothing is built in it before that, so a
    /// duplicate from an earlier crash is always empty and can be removed.
    SoleVpc {
        vpc: Id<Vpc>,
        cluster: String,
    },
    /// Yields the VPC's IPv6 block.
    Ipv6Assigned(Id<Vpc>),
    Ready(Handle),
    Gone(Handle),
    /// The instance has left a target group.
    Drained {
        registry: Registry,
        instance: Id<Instance>,
    },
    /// Yields the load balancer's [`AliasTarget`].
    Named(Handle),
    /// Each of these instances passes the target group's checks.
    Healthy {
        group: Id<TargetGroup>,
        instances: Vec<Id<Instance>>,
    },
    /// The record has pointed at the target for so long that no resolver knows of another.
    Propagated {
        record: Id<DnsRecord>,
        target: AliasTarget,
    },
    /// The endpoint has been ready for so long that no resolver has its service's public address any more.
    Resolved(Id<Endpoint>),
    /// A new EKS cluster is active. Yields the security group that EKS has made for it.
    Serving(Id<EksCluster>),
    /// Yields the cluster's OpenID Connect issuer.
    Issuer(Id<EksCluster>),
    /// The cluster runs this version or a later one.
    Runs(Id<EksCluster>, Minor),
    /// Reads show the update of this resource, and EKS is ready for the next. Its state alone would not tell, as that
    /// changes late.
    Updated(Handle, Box<Write>),
}

#[derive(Debug, PartialEq)]
pub enum Progress {
    Reached(Receipt),
    NotYet,
    /// It will never be reached, for this reason. The plan must be made again.
    Missed(String),
}

impl Milestone {
    pub fn handle(&self) -> Handle {
        match self {
            Self::SoleVpc { vpc, .. } | Self::Ipv6Assigned(vpc) => vpc.handle(),
            Self::Ready(handle)
            | Self::Gone(handle)
            | Self::Named(handle)
            | Self::Updated(handle, _) => handle.clone(),
            Self::Healthy { group, .. } => group.handle(),
            Self::Resolved(endpoint) => endpoint.handle(),
            Self::Propagated { record, .. } => record.handle(),
            Self::Serving(cluster) | Self::Issuer(cluster) | Self::Runs(cluster, _) => {
                cluster.handle()
            }
            Self::Drained { registry, .. } => registry.handle(),
        }
    }

    pub fn query(&self) -> Query {
        match self {
            Self::SoleVpc { cluster, .. } => Query::list(Kind::Vpc, [Key::Owner(cluster.clone())]),
            Self::Drained { .. } | Self::Healthy { .. } => {
                Query::list(Kind::Target, [Key::Parent(self.handle())])
            }
            Self::Ipv6Assigned(_)
            | Self::Named(_)
            | Self::Resolved(_)
            | Self::Propagated { .. }
            | Self::Ready(_)
            | Self::Gone(_)
            | Self::Serving(_)
            | Self::Issuer(_)
            | Self::Runs(..)
            | Self::Updated(..) => Query::one(&self.handle()),
        }
    }

    /// After how long it counts as reached anyway.
    pub fn limit(&self) -> Option<Duration> {
        match self {
            Self::Drained { .. } => Some(LONGEST_DRAIN),
            Self::SoleVpc { .. }
            | Self::Ipv6Assigned(_)
            | Self::Ready(_)
            | Self::Gone(_)
            | Self::Serving(_)
            | Self::Issuer(_)
            | Self::Runs(..)
            | Self::Named(_)
            | Self::Healthy { .. }
            | Self::Resolved(_)
            | Self::Propagated { .. }
            | Self::Updated(..) => None,
        }
    }

    /// For how long it must have held before it counts as reached. No read shows that, so every plan has such a wait anew.
    pub fn dwell(&self) -> Option<Duration> {
        if let Self::Resolved(_) = self {
            return Some(ADDRESS_LIFETIME);
        }
        matches!(self, Self::Propagated { .. }).then_some(ALIAS_LIFETIME)
    }

    /// Whether it takes minutes, so that few looks will do.
    pub fn is_slow(&self) -> bool {
        self.handle().kind.service() == Service::Eks
    }

    /// Completes "wait until the resource …".
    pub(crate) fn describe(&self) -> &'static str {
        match self {
            Self::SoleVpc { .. } => "is visible",
            Self::Ipv6Assigned(_) => "has its IPv6 block",
            Self::Ready(_) => "is ready",
            Self::Gone(_) => "is gone",
            Self::Drained { .. } => "has drained the instance",
            Self::Named(_) => "has its DNS name",
            Self::Healthy { .. } => "has healthy targets",
            Self::Propagated { .. } | Self::Resolved(_) => {
                "has outlived what resolvers have cached"
            }
            Self::Serving(_) => "is active",
            Self::Issuer(_) => "has its issuer",
            Self::Runs(..) => "runs the version that the nodes are to get",
            Self::Updated(..) => "has finished that update",
        }
    }

    pub(super) fn references(&mut self) -> Vec<Reference<'_>> {
        match self {
            Self::SoleVpc { vpc, .. } | Self::Ipv6Assigned(vpc) => vec![vpc.into()],
            Self::Ready(handle) | Self::Gone(handle) | Self::Named(handle) => vec![handle.into()],
            Self::Healthy { group, .. } => vec![group.into()],
            Self::Resolved(endpoint) => vec![endpoint.into()],
            Self::Propagated { target, .. } => vec![Reference::Value(&mut target.0)],
            Self::Drained { instance, .. } => vec![instance.into()],
            Self::Serving(cluster) | Self::Issuer(cluster) | Self::Runs(cluster, _) => {
                vec![cluster.into()]
            }
            Self::Updated(handle, write) => {
                let mut references = write.references();
                if handle.id.known().is_none() {
                    references.push(handle.into());
                }
                references
            }
        }
    }

    /// Judges an answer to [`Self::query`].
    pub fn progress(&self, seen: &Inventory) -> Progress {
        let reached = Progress::Reached(Receipt::default());
        match self {
            Self::SoleVpc { vpc, .. } => match seen.vpcs.iter().find(|other| other.id != *vpc) {
                Some(other) => Progress::Missed(format!("the cluster also has VPC {}", other.id)),
                None if seen.vpcs.get(vpc).is_some() => reached,
                None => Progress::NotYet,
            },
            Self::Ipv6Assigned(vpc) => {
                let mut blocks = seen.vpcs.get(vpc).into_iter().flat_map(|vpc| &vpc.ipv6);
                match blocks.find_map(|block| block.cidr) {
                    Some(range) => Progress::Reached(Receipt {
                        range: Some(range),
                        ..Receipt::default()
                    }),
                    None => Progress::NotYet,
                }
            }
            Self::Ready(handle) => match seen.phase(handle) {
                Some((Phase::Ready, _)) => reached,
                None | Some((Phase::Pending, _)) => Progress::NotYet,
                Some((Phase::Failed, reason)) => {
                    let reason = reason.unwrap_or("AWS gives no reason");
                    Progress::Missed(format!("it failed: {reason}"))
                }
                Some((Phase::Deleting | Phase::Deleted, Some(reason))) => {
                    Progress::Missed(format!("it has ended: {reason}"))
                }
                Some((Phase::Deleting | Phase::Deleted, None)) => {
                    Progress::Missed("it was deleted".into())
                }
            },
            Self::Named(balancer) => match seen
                .balancers
                .get(&balancer.id.typed())
                .and_then(AliasTarget::of)
            {
                Some(AliasTarget(target)) => Progress::Reached(Receipt {
                    id: Some(target),
                    ..Receipt::default()
                }),
                None => Progress::NotYet,
            },
            Self::Resolved(endpoint) => Self::Ready(endpoint.handle()).progress(seen),
            Self::Healthy { group, instances } => health_progress(seen, group, instances),
            Self::Propagated { record, target } => {
                let alias = seen
                    .dns_records
                    .get(record)
                    .and_then(|record| record.aliases.get(&AddressType::A));
                if alias.is_some_and(|alias| alias.target == *target) {
                    reached
                } else {
                    Progress::NotYet
                }
            }
            Self::Serving(cluster) => server_progress(seen, cluster, |server| {
                server.own_group.known().map(Receipt::of)
            }),
            Self::Issuer(cluster) => server_progress(seen, cluster, |server| {
                server.issuer.as_deref().map(Receipt::of)
            }),
            Self::Runs(cluster, version) => server_progress(seen, cluster, |server| {
                (server.version >= *version).then(Receipt::default)
            }),
            Self::Updated(handle, write) => {
                let mut updated = seen.clone();
                updated.apply(write, &Receipt::default());
                match Self::Ready(handle.clone()).progress(seen) {
                    Progress::Reached(_) if updated != *seen => Progress::NotYet,
                    progress @ (Progress::Reached(_) | Progress::NotYet | Progress::Missed(_)) => {
                        progress
                    }
                }
            }
            // EKS lists what has failed until it is deleted.
            Self::Gone(handle) if handle.kind.service() == Service::Eks => {
                match seen.life(handle) {
                    None => reached,
                    Some(life) if life.state == EksState::DeleteFailed => {
                        Progress::Missed(format!("it is {life}"))
                    }
                    Some(_) => Progress::NotYet,
                }
            }
            Self::Gone(handle) => match seen.phase(handle) {
                None | Some((Phase::Deleted | Phase::Failed, _)) => reached,
                Some((Phase::Pending | Phase::Ready | Phase::Deleting, _)) => Progress::NotYet,
            },
            Self::Drained { instance, .. } => {
                if seen
                    .targets
                    .iter()
                    .any(|target| target.instance == *instance)
                {
                    Progress::NotYet
                } else {
                    reached
                }
            }
        }
    }
}

/// Reached once the cluster is ready and `receipt` yields one.
fn server_progress(
    seen: &Inventory,
    cluster: &Id<EksCluster>,
    receipt: impl Fn(&ApiServer) -> Option<Receipt>,
) -> Progress {
    match Milestone::Ready(cluster.handle()).progress(seen) {
        Progress::Reached(_) => {
            let server = seen.eks_clusters.get(cluster).and_then(EksCluster::serving);
            server
                .and_then(receipt)
                .map_or(Progress::NotYet, Progress::Reached)
        }
        progress @ (Progress::NotYet | Progress::Missed(_)) => progress,
    }
}

fn health_progress(
    seen: &Inventory,
    group: &Id<TargetGroup>,
    instances: &[Id<Instance>],
) -> Progress {
    let registry = Registry::TargetGroup(group.clone());
    let mut progress = Progress::Reached(Receipt::default());
    for instance in instances {
        let target = seen.targets.get(&Target::id_of(&registry, instance));
        match target.map(|target| &target.health) {
            Some(TargetHealth::Healthy) => {}
            Some(TargetHealth::Unhealthy(reason)) => {
                return Progress::Missed(format!(
                    "instance {instance} is unhealthy there: {reason}"
                ));
            }
            Some(TargetHealth::Unknown) | None => progress = Progress::NotYet,
        }
    }
    progress
}
