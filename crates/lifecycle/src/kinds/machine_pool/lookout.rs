//! Watches a pool between its passes, for what changes by itself: the group's instances and the bootstrap token.
//!
//! All pools look at the same moments, so that one call to AWS serves a hundred.

use std::sync::Arc;
use std::time::Duration;

use slackwater_engine::{Batched, Cloud, Priority, Timing};
use slackwater_plan::fingerprint;
use slackwater_plan::model::{Inventory, Query, ScalingGroup, Timestamp};
use slackwater_plan::pool::PoolIntent;
use slackwater_plan::value::Id;
use tokio::time::sleep;

use crate::context::seconds_of;
use crate::host::Host;
use crate::pass::Pass;

/// With the pass that follows, a change shows within a minute.
pub(in crate::kinds) const BEAT: Duration = Duration::from_secs(30);

pub(in crate::kinds) struct Lookout {
    host: Arc<dyn Host>,
    cloud: Batched,
    timing: Timing,
    group: Id<ScalingGroup>,
    namespace: String,
    secret: Option<String>,
    /// Fingerprints of what the pass has seen.
    seen_group: u64,
    seen_data: u64,
    renewal: Option<Timestamp>,
}

impl Lookout {
    pub fn new(
        pass: &Pass<'_>,
        cloud: Batched,
        group: Id<ScalingGroup>,
        template: Option<&PoolIntent>,
        seen: &Inventory,
        seen_data: u64,
    ) -> Self {
        Self {
            host: pass.lifecycle.host.clone(),
            cloud,
            timing: pass.settings().timing,
            seen_group: state_of(&group, seen),
            group,
            namespace: pass.key().namespace.clone(),
            secret: template.and_then(|template| template.secret.clone()),
            seen_data,
            renewal: template.and_then(|template| template.next_renewal(seen)),
        }
    }

    /// Returns when another pass is due. A read that fails is left for the next check for drift to report.
    pub async fn until_change(self) {
        loop {
            sleep(self.timing.until_next_beat(BEAT)).await;
            let is_due = self
                .renewal
                .is_some_and(|due| due <= seconds_of(self.host.now()));
            let (has_group_changed, has_data_changed) =
                futures::join!(self.has_group_changed(), self.has_data_changed());
            if is_due || has_group_changed || has_data_changed {
                return;
            }
        }
    }

    async fn has_group_changed(&self) -> bool {
        let query = Query::one(&self.group.handle());
        let answer = Priority::Routine.scope(self.cloud.read(&query)).await;
        answer.is_ok_and(|seen| state_of(&self.group, &seen) != self.seen_group)
    }

    async fn has_data_changed(&self) -> bool {
        let Some(secret) = &self.secret else {
            return false;
        };
        let data = self.host.bootstrap_data(&self.namespace, secret).await;
        data.is_ok_and(|data| fingerprint(&data) != self.seen_data)
    }
}

fn state_of(group: &Id<ScalingGroup>, seen: &Inventory) -> u64 {
    let group = seen.scaling_groups.get(group);
    fingerprint(&group.map(|group| (&group.arn, group.desired, group.deleting, &group.members)))
}
