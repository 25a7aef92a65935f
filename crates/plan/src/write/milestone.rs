//! States that a plan waits for.

use std::time::Duration;

use super::{Receipt, Reference};
use crate::model::*;
use crate::value::Id;

/// The deregistration delay of a new target group, at the end of which its connections are cut.
pub(crate) const DRAIN_SECONDS: u64 = 30;
/// For the others too. New connections stop within seconds, and watches on the API server would never end by themselves.
const LONGEST_DRAIN: Duration = Duration::from_secs(DRAIN_SECONDS + 15);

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
            Self::Ready(handle) | Self::Gone(handle) => handle.clone(),
            Self::Drained { registry, .. } => registry.handle(),
        }
    }

    pub fn query(&self) -> Query {
        match self {
            Self::SoleVpc { cluster, .. } => Query::list(Kind::Vpc, [Key::Owner(cluster.clone())]),
            Self::Drained { registry, .. } => {
                Query::list(Kind::Target, [Key::Parent(registry.handle())])
            }
            Self::Ipv6Assigned(_) | Self::Ready(_) | Self::Gone(_) => Query::one(&self.handle()),
        }
    }

    /// After how long it counts as reached anyway.
    pub fn limit(&self) -> Option<Duration> {
        match self {
            Self::Drained { .. } => Some(LONGEST_DRAIN),
            Self::SoleVpc { .. } | Self::Ipv6Assigned(_) | Self::Ready(_) | Self::Gone(_) => None,
        }
    }

    /// Completes "wait until the resource …".
    pub(crate) fn describe(&self) -> &'static str {
        match self {
            Self::SoleVpc { .. } => "is visible",
            Self::Ipv6Assigned(_) => "has its IPv6 block",
            Self::Ready(_) => "is ready",
            Self::Gone(_) => "is gone",
            Self::Drained { .. } => "has drained the instance",
        }
    }

    pub(super) fn reference(&mut self) -> Reference<'_> {
        match self {
            Self::SoleVpc { vpc, .. } | Self::Ipv6Assigned(vpc) => vpc.into(),
            Self::Ready(handle) | Self::Gone(handle) => handle.into(),
            Self::Drained { instance, .. } => instance.into(),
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
