//! Our copy of AWS's token buckets, one set for each account and region, so that we wait here rather than get throttled.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use slackwater_engine::Priority;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep};

/// The part of each bucket that routine checks leave for urgent calls.
const RESERVE: f64 = 0.25;
/// Requests that leave evenly arrive in bunches, so our bursts stay below AWS's.
const MARGIN: f64 = 0.8;
/// Routine calls under way, for each bucket. A burst would leave as many connections idling, each with its buffers.
const ROUTINE_AT_ONCE: usize = 8;

pub(crate) struct Limits {
    /// How much of each bucket is ours to use.
    share: f64,
    buckets: Mutex<BTreeMap<(&'static str, &'static str), Arc<Bucket>>>,
}

struct Bucket {
    size: f64,
    per_second: f64,
    level: Mutex<(f64, Instant)>,
    urgent_line: tokio::sync::Mutex<()>,
    routine_line: tokio::sync::Mutex<()>,
    routine_places: Arc<Semaphore>,
}

/// The buckets that a call draws from: name, size and refill a second. From AWS's "Request throttling" pages.
fn buckets_of(service: &str, operation: &'static str) -> Vec<(&'static str, f64, f64)> {
    let is_read = operation.starts_with("Describe");
    match (service, operation) {
        ("ec2", _) if is_read => vec![(operation, 100.0, 20.0)],
        ("ec2", "RunInstances") => vec![(operation, 5.0, 2.0)],
        ("ec2", "CreateTags" | "DeleteTags") => vec![(operation, 100.0, 10.0)],
        ("ec2", "CreateNatGateway" | "DeleteNatGateway") => vec![(operation, 10.0, 1.0)],
        ("ec2", "CreateVpcEndpoint" | "ModifyVpcEndpoint" | "DeleteVpcEndpoints") => {
            vec![(operation, 4.0, 0.3)]
        }
        ("ec2", _) => vec![(operation, 50.0, 5.0)],
        ("elb" | "elbv2", _) => {
            let own = match operation {
                _ if is_read => None,
                "CreateLoadBalancer" | "SetSubnets" => Some(("intensive", 10.0, 0.2)),
                _ if operation.starts_with("Register") || operation.starts_with("Deregister") => {
                    Some(("registration", 20.0, 4.0))
                }
                _ => Some(("mutation", 20.0, 3.0)),
            };
            own.into_iter().chain([("all", 40.0, 10.0)]).collect()
        }
        ("secretsmanager", _) => vec![(operation, 50.0, 50.0)],
        ("ssm", _) => vec![(operation, 3.0, 3.0)],
        _ => Vec::new(),
    }
}

impl Limits {
    pub fn new(share: f64) -> Self {
        Self {
            share,
            buckets: Mutex::default(),
        }
    }

    /// The caller keeps the result until its call has ended.
    pub async fn admit(
        &self,
        service: &'static str,
        operation: &'static str,
    ) -> Vec<OwnedSemaphorePermit> {
        let (priority, mut places) = (Priority::current(), Vec::new());
        for bucket in self.buckets(service, operation) {
            if priority == Priority::Routine {
                places.extend(bucket.routine_places.clone().acquire_owned().await);
            }
            bucket.take(priority).await;
        }
        places
    }

    /// Others draw on the same buckets, so being throttled means that ours are in truth empty.
    pub fn back_off(&self, service: &'static str, operation: &'static str) {
        self.buckets(service, operation)
            .iter()
            .for_each(|bucket| *bucket.level() = (0.0, Instant::now()));
    }

    fn buckets(&self, service: &'static str, operation: &'static str) -> Vec<Arc<Bucket>> {
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        let bucket = |(name, size, per_second): (&'static str, f64, f64)| {
            let new = || {
                Arc::new(Bucket::new(
                    (size * self.share * MARGIN).floor().max(1.0),
                    per_second * self.share,
                ))
            };
            buckets.entry((service, name)).or_insert_with(new).clone()
        };
        buckets_of(service, operation)
            .into_iter()
            .map(bucket)
            .collect()
    }
}

impl Bucket {
    fn new(size: f64, per_second: f64) -> Self {
        let (urgent_line, routine_line) = Default::default();
        let (level, routine_places) = (
            Mutex::new((size, Instant::now())),
            Arc::new(Semaphore::new(ROUTINE_AT_ONCE)),
        );
        Self {
            size,
            per_second,
            level,
            urgent_line,
            routine_line,
            routine_places,
        }
    }

    fn level(&self) -> MutexGuard<'_, (f64, Instant)> {
        self.level.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn take(&self, priority: Priority) {
        let (line, needed) = match priority {
            Priority::Urgent => (&self.urgent_line, 1.0),
            Priority::Routine => (&self.routine_line, self.size.min(1.0 + self.size * RESERVE)),
        };
        let _first_in_line = line.lock().await;
        while let Some(wait) = self.try_take(needed) {
            sleep(wait).await;
        }
    }

    /// Takes a token if `needed` are there, or says when they will be.
    fn try_take(&self, needed: f64) -> Option<Duration> {
        let mut level = self.level();
        let tokens = self
            .size
            .min(level.0 + level.1.elapsed().as_secs_f64() * self.per_second);
        let lacking = (needed - tokens).max(0.0);
        *level = (
            if lacking > 0.0 { tokens } else { tokens - 1.0 },
            Instant::now(),
        );
        (lacking > 0.0).then(|| {
            Duration::from_secs_f64(lacking / self.per_second).max(Duration::from_millis(1))
        })
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::timeout;

    use super::*;

    async fn time_for(limits: &Limits, calls: usize, operation: &'static str) -> f64 {
        let started = Instant::now();
        join_all((0..calls).map(|_| async { drop(limits.admit("ec2", operation).await) })).await;
        started.elapsed().as_secs_f64()
    }

    #[tokio::test(start_paused = true)]
    async fn calls_go_as_fast_as_our_share_allows() {
        assert_eq!(
            time_for(&Limits::new(1.0), 104, "RunInstances")
                .await
                .round(),
            50.0
        );
        assert_eq!(
            time_for(&Limits::new(0.5), 140, "DescribeVpcs")
                .await
                .round(),
            10.0
        );
    }

    #[tokio::test(start_paused = true)]
    async fn routine_calls_wait_for_slow_ones_and_urgent_calls_do_not() {
        let limits = Limits::new(1.0);
        let slow = || Priority::Routine.scope(limits.admit("ec2", "DescribeVpcs"));
        let mut under_way = join_all((0..ROUTINE_AT_ONCE).map(|_| slow())).await;
        assert!(timeout(Duration::from_secs(60), slow()).await.is_err());
        assert_eq!(time_for(&limits, 5, "DescribeVpcs").await, 0.0);
        under_way.pop();
        assert!(timeout(Duration::from_secs(60), slow()).await.is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn an_urgent_call_passes_a_queue_of_routine_ones() {
        let limits = Limits::new(1.0);
        let urgent = async {
            sleep(Duration::from_secs(1)).await;
            time_for(&limits, 5, "DescribeVpcs").await
        };
        let (routine, urgent) = tokio::join!(
            Priority::Routine.scope(time_for(&limits, 500, "DescribeVpcs")),
            urgent
        );
        assert!(routine > 20.0 && urgent == 0.0, "{routine} {urgent}");
    }
}
