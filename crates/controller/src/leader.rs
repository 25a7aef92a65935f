//! Leader election on a Lease, by client-go's rules, so that CAPA and Slackwater exclude each other.

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::PostParams;
use kube::{Api, Client};
use tokio::time::{Duration, Instant, sleep, timeout_at};

use crate::Flags;
use crate::kubernetes::{RequestError, within};

pub struct Candidate {
    api: Api<Lease>,
    flags: Flags,
    identity: String,
    /// The other's lease as last seen, and since when. Clocks differ, so only our own is trusted.
    observed: Option<(LeaseSpec, Instant)>,
    /// The lease as our last claim left it, which a renewal need not fetch. A claim that fails forgets it.
    held: Option<Lease>,
    renewed: Instant,
}

/// How an attempt to take or renew the lease ended.
#[derive(Clone, Copy, PartialEq)]
enum Claim {
    Ours,
    HeldByOther,
    /// The request failed.
    Unknown,
}

impl Candidate {
    pub fn new(client: Client, flags: &Flags, own_namespace: &str) -> Self {
        let namespace = match flags.leader_elect_namespace.as_str() {
            "" => own_namespace,
            given => given,
        };
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "slackwater".into());
        let identity = format!("{host}_{:016x}", fastrand::u64(..));
        Self {
            api: Api::namespaced(client, namespace),
            flags: flags.clone(),
            identity,
            observed: None,
            held: None,
            renewed: Instant::now(),
        }
    }

    pub async fn win(&mut self) {
        tracing::info!(lease = self.flags.leader_elect_id, "waiting for the lease");
        while self.claim().await != Claim::Ours {
            sleep(self.flags.leader_elect_retry_period).await;
        }
        tracing::info!("leading");
    }

    /// Renews the lease until it is lost.
    pub async fn hold(&mut self) {
        let mut pause = self.flags.leader_elect_retry_period;
        loop {
            let deadline = self.renewed + self.flags.leader_elect_renew_deadline;
            let attempt = async {
                sleep(pause).await;
                self.claim().await
            };
            pause = match timeout_at(deadline, attempt).await {
                Ok(Claim::Ours) => self.flags.leader_elect_retry_period,
                Ok(Claim::Unknown) => self.flags.leader_elect_retry_period / 4,
                Ok(Claim::HeldByOther) | Err(_) => return,
            };
        }
    }

    /// Spares the successor the wait.
    pub async fn resign(&self) -> kube::Result<()> {
        let name = &self.flags.leader_elect_id;
        let mut lease = self.api.get(name).await?;
        if let Some(spec) = &mut lease.spec
            && self.is_holder(spec)
        {
            spec.holder_identity = Some(String::new());
            spec.lease_duration_seconds = Some(1);
            self.api
                .replace(name, &PostParams::default(), &lease)
                .await?;
        }
        Ok(())
    }

    async fn claim(&mut self) -> Claim {
        self.try_claim().await.unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot claim the lease");
            Claim::Unknown
        })
    }

    async fn try_claim(&mut self) -> Result<Claim, RequestError> {
        let started = Instant::now();
        let name = self.flags.leader_elect_id.clone();
        let params = PostParams::default();
        // A request that hangs must leave time for another, on a new connection.
        let patience = self.flags.leader_elect_renew_deadline / 2;
        let current = match self.held.take() {
            Some(lease) => Some(lease),
            None => within(patience, self.api.get_opt(&name)).await?,
        };
        let claimed = match current {
            Some(mut lease) => {
                let old = lease.spec.unwrap_or_default();
                if self.is_held_by_other(&old) {
                    return Ok(Claim::HeldByOther);
                }
                lease.spec = Some(self.spec_after(old));
                within(patience, self.api.replace(&name, &params, &lease)).await?
            }
            None => {
                let mut lease = Lease::default();
                lease.metadata.name = Some(name);
                lease.spec = Some(self.new_spec());
                within(patience, self.api.create(&params, &lease)).await?
            }
        };
        self.held = Some(claimed);
        self.renewed = started;
        Ok(Claim::Ours)
    }

    fn is_holder(&self, spec: &LeaseSpec) -> bool {
        spec.holder_identity.as_ref() == Some(&self.identity)
    }

    /// Another's lease expires once we have seen it unchanged for its duration.
    fn is_held_by_other(&mut self, spec: &LeaseSpec) -> bool {
        let is_vacant = spec.holder_identity.as_ref().is_none_or(String::is_empty);
        if is_vacant || self.is_holder(spec) {
            return false;
        }
        let unchanged_since = match &self.observed {
            Some((seen, since)) if seen == spec => *since,
            _ => Instant::now(),
        };
        self.observed = Some((spec.clone(), unchanged_since));
        let seconds = spec.lease_duration_seconds.unwrap_or(0).unsigned_abs();
        unchanged_since.elapsed() < Duration::from_secs(seconds.into())
    }

    /// A lease that we acquire now, as its first holder.
    fn new_spec(&self) -> LeaseSpec {
        let now = MicroTime(Timestamp::now());
        let seconds = self.flags.leader_elect_lease_duration.as_secs().max(1);
        LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: seconds.try_into().ok(),
            acquire_time: Some(now.clone()),
            renew_time: Some(now),
            lease_transitions: Some(0),
            ..LeaseSpec::default()
        }
    }

    /// A renewal keeps the time of acquisition, and a change of holder counts as a transition.
    fn spec_after(&self, old: LeaseSpec) -> LeaseSpec {
        let mut spec = self.new_spec();
        let transitions = old.lease_transitions.unwrap_or(0);
        if self.is_holder(&old) {
            spec.acquire_time = old.acquire_time;
            spec.lease_transitions = Some(transitions);
        } else {
            spec.lease_transitions = Some(transitions.saturating_add(1));
        }
        spec
    }
}
