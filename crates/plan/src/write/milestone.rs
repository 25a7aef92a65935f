//! States that a plan waits for.

use std::time::Duration;

use super::Receipt;
use crate::model::*;
use crate::value::Id;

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
        registry: Handle,
        instance: Id<Instance>,
    },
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
            Self::SoleVpc { vpc, .. } | Self::Ipv6Assigned(vpc) => Handle {
                kind: Kind::Vpc,
                id: vpc.raw.clone(),
            },
            Self::Ready(handle)
            | Self::Gone(handle)
            | Self::Drained {
                registry: handle, ..
            } => handle.clone(),
        }
    }

    pub fn query(&self) -> Query {
        match self {
            Self::SoleVpc { cluster, .. } => Query::list(Kind::Vpc, [Key::Owner(cluster.clone())]),
            Self::Drained { registry, .. } => {
                Query::list(Kind::Target, [Key::Parent(registry.id.clone())])
            }
            _ => Query::one(&self.handle()),
        }
    }

    /// After how long it counts as reached anyway.
    pub fn limit(&self) -> Option<Duration> {
        // New connections stop within seconds. Watches on the API server would never end by themselves.
        matches!(self, Self::Drained { .. }).then_some(Duration::from_secs(45))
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
                let range = seen
                    .vpcs
                    .get(vpc)
                    .and_then(|vpc| vpc.ipv6.iter().find_map(|block| block.cidr));
                range.map_or(Progress::NotYet, |range| {
                    Progress::Reached(Receipt {
                        range: Some(range),
                        ..Receipt::default()
                    })
                })
            }
            Self::Ready(handle) => match phase(seen, handle) {
                Some((Phase::Ready, _)) => reached,
                None | Some((Phase::Pending, _)) => Progress::NotYet,
                Some((Phase::Failed, reason)) => Progress::Missed(format!(
                    "it failed: {}",
                    reason.unwrap_or("AWS gives no reason")
                )),
                Some((Phase::Deleting | Phase::Deleted, _)) => {
                    Progress::Missed("it was deleted".into())
                }
            },
            Self::Drained { instance, .. }
                if seen.targets.iter().any(|it| it.instance == *instance) =>
            {
                Progress::NotYet
            }
            Self::Drained { .. } => reached,
            Self::Gone(handle) => match phase(seen, handle) {
                None | Some((Phase::Deleted | Phase::Failed, _)) => reached,
                Some(_) => Progress::NotYet,
            },
        }
    }
}

fn phase<'a>(seen: &'a Inventory, handle: &Handle) -> Option<(Phase, Option<&'a str>)> {
    let id = handle.id.clone();
    match handle.kind {
        Kind::NatGateway => seen
            .nat_gateways
            .get(&Id::from_raw(id))
            .map(|nat| (nat.phase, nat.failure.as_deref())),
        Kind::LoadBalancer => seen
            .balancers
            .get(&Id::from_raw(id))
            .map(|lb| (lb.phase, lb.failure.as_deref())),
        Kind::Endpoint => seen
            .endpoints
            .get(&Id::from_raw(id))
            .map(|endpoint| (endpoint.phase, None)),
        Kind::Instance => {
            seen.instances
                .get(&Id::from_raw(id))
                .map(|instance| match instance.state {
                    InstanceState::Pending => (Phase::Pending, None),
                    InstanceState::Running | InstanceState::Stopping | InstanceState::Stopped => {
                        (Phase::Ready, None)
                    }
                    InstanceState::ShuttingDown => (Phase::Deleting, None),
                    InstanceState::Terminated => (Phase::Deleted, None),
                })
        }
        _ => seen.find(&id).map(|_| (Phase::Ready, None)),
    }
}
