//! Leader election on a Lease, by client-go's rules, so that CAPA and Slackwater exclude each other.

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};
use tokio::time::{Duration, Instant, sleep, timeout_at};

use crate::Flags;

pub struct Candidate {
    api: Api<Lease>,
    flags: Flags,
    identity: String,
    /// The other's lease as last seen, and since when. Clocks differ, so only our own is trusted.
    observed: Option<(LeaseSpec, Instant)>,
    renewed: Instant,
}

impl Candidate {
    pub fn new(client: Client, flags: &Flags, own_namespace: &str) -> Self {
        let namespace = Some(flags.leader_elect_namespace.as_str())
            .filter(|it| !it.is_empty())
            .unwrap_or(own_namespace);
        let identity = format!(
            "{}_{:016x}",
            std::env::var("HOSTNAME").unwrap_or_else(|_| "slackwater".into()),
            fastrand::u64(..)
        );
        Self {
            api: Api::namespaced(client, namespace),
            flags: flags.clone(),
            identity,
            observed: None,
            renewed: Instant::now(),
        }
    }

    pub async fn win(&mut self) {
        tracing::info!(lease = self.flags.leader_elect_id, "waiting for the lease");
        while timeout_at(
            Instant::now() + self.flags.leader_elect_renew_deadline,
            self.claim(),
        )
        .await
            != Ok(Some(true))
        {
            sleep(self.flags.leader_elect_retry_period).await;
        }
        tracing::info!("leading");
    }

    /// Renews the lease until it is lost.
    pub async fn hold(&mut self) {
        loop {
            let deadline = self.renewed + self.flags.leader_elect_renew_deadline;
            let attempt = async {
                sleep(self.flags.leader_elect_retry_period).await;
                self.claim().await
            };
            if matches!(
                timeout_at(deadline, attempt).await,
                Err(_) | Ok(Some(false))
            ) {
                return;
            }
        }
    }

    /// Spares the successor the wait.
    pub async fn resign(&self) -> kube::Result<()> {
        let mut lease = self.api.get(&self.flags.leader_elect_id).await?;
        if let Some(spec) = lease
            .spec
            .as_mut()
            .filter(|spec| spec.holder_identity.as_ref() == Some(&self.identity))
        {
            (spec.holder_identity, spec.lease_duration_seconds) = (Some(String::new()), Some(1));
            self.api
                .replace(&self.flags.leader_elect_id, &PostParams::default(), &lease)
                .await?;
        }
        Ok(())
    }

    /// Whether the lease is ours now, unless Kubernetes did not say.
    async fn claim(&mut self) -> Option<bool> {
        self.try_claim()
            .await
            .inspect_err(|error| tracing::warn!(%error, "cannot claim the lease"))
            .ok()
    }

    async fn try_claim(&mut self) -> kube::Result<bool> {
        let (name, started) = (self.flags.leader_elect_id.clone(), Instant::now());
        let existing = self.api.get_opt(&name).await?;
        let old = existing
            .as_ref()
            .and_then(|lease| lease.spec.clone())
            .unwrap_or_default();
        let is_ours = old.holder_identity.as_ref() == Some(&self.identity);
        if !is_ours
            && old
                .holder_identity
                .as_ref()
                .is_some_and(|holder| !holder.is_empty())
        {
            self.observed.take_if(|(seen, _)| *seen != old);
            let (_, since) = self
                .observed
                .get_or_insert_with(|| (old.clone(), Instant::now()));
            if since.elapsed()
                < Duration::from_secs(
                    old.lease_duration_seconds
                        .unwrap_or_default()
                        .unsigned_abs()
                        .into(),
                )
            {
                return Ok(false);
            }
        }
        let now = Some(MicroTime(Timestamp::now()));
        let spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: self
                .flags
                .leader_elect_lease_duration
                .as_secs()
                .max(1)
                .try_into()
                .ok(),
            acquire_time: if is_ours {
                old.acquire_time
            } else {
                now.clone()
            },
            renew_time: now,
            lease_transitions: Some(
                old.lease_transitions
                    .unwrap_or(0)
                    .saturating_add((!is_ours && existing.is_some()).into()),
            ),
            ..LeaseSpec::default()
        });
        match existing {
            Some(lease) => {
                self.api
                    .replace(&name, &PostParams::default(), &Lease { spec, ..lease })
                    .await?
            }
            None => {
                self.api
                    .create(
                        &PostParams::default(),
                        &Lease {
                            metadata: ObjectMeta {
                                name: Some(name),
                                ..ObjectMeta::default()
                            },
                            spec,
                        },
                    )
                    .await?
            }
        };
        self.renewed = started;
        Ok(true)
    }
}
