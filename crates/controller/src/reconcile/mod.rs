//! The life of one object's task: a pass, then a wait for a change or for the next resync.

mod cluster;
mod machine;
mod pass;
mod rivals;
mod template;

use std::collections::BTreeSet;
use std::time::Duration;

pub use machine::bootstrap_data;
use slackwater_api::{Kind, json, keys};
use slackwater_engine::{Memory, Priority};
use tokio::time::{Instant, sleep};
use tracing::Instrument;

use self::pass::Pass;
use crate::context::Context;
use crate::kubernetes::{Watched, has_status};
use crate::object::Object;
use crate::store::{Key, View};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(300);

/// When the next pass comes, if no input changes first.
enum Next {
    Never,
    Resync,
    /// Later each time.
    Retry,
    In(Duration),
}

/// What outlasts a pass.
struct Recollection {
    uid: String,
    memory: Memory,
    /// The warnings that have had their event.
    told: BTreeSet<String>,
}

/// Returns when the object is gone or the controller stops.
pub async fn look_after(context: &Context, key: &Key) {
    let Watched::Ours(kind) = key.kind else {
        return;
    };
    let (mut recollection, mut retry, mut priority) =
        (None::<Recollection>, FIRST_RETRY, Priority::Urgent);
    loop {
        let mut view = View::new(&context.store);
        let stored = view.own(key);
        if stored.is_null() || context.stop.is_cancelled() {
            return context.metrics.forget(key);
        }
        let uid = json::text(&stored, "metadata.uid");
        recollection.take_if(|it| it.uid != uid);
        let new = || Recollection {
            uid: uid.into(),
            memory: Memory::new(context.timing, fastrand::u64(..)),
            told: BTreeSet::new(),
        };
        let recollection = recollection.get_or_insert_with(new);

        let filter = context.flags.watch_filter.as_str();
        let next = if filter.is_empty() || json::label(&stored, keys::WATCH_FILTER) == Some(filter)
        {
            let pass = Pass::new(
                context,
                key,
                Object::new(context, kind, stored),
                &mut view,
                recollection,
            );
            let span = tracing::info_span!("reconcile", kind = kind.name(), object = %key);
            Box::pin(priority.scope(run(kind, pass)).instrument(span)).await
        } else {
            drop(stored);
            Next::Never
        };

        let resync = context.timing.until_next_beat(context.flags.sync_period);
        let (wait, then) = match next {
            Next::Never => (Duration::MAX, Priority::Urgent),
            // Our own writes hide what others do for a while, so look again once they no longer count.
            Next::Resync => (
                recollection
                    .memory
                    .uncorrected_from()
                    .map_or(resync, |at| resync.min(at - Instant::now())),
                Priority::Routine,
            ),
            Next::Retry => (
                retry.mul_f64(0.75 + fastrand::f64() / 2.0).min(resync),
                Priority::Urgent,
            ),
            Next::In(wait) => (wait, Priority::Urgent),
        };
        retry = if matches!(next, Next::Retry) {
            LONGEST_RETRY.min(retry * 2)
        } else {
            FIRST_RETRY
        };
        priority = tokio::select! {
            () = context.stop.cancelled() => return,
            () = view.outdated() => Priority::Urgent,
            () = sleep(wait) => then,
        };
    }
}

async fn run(kind: Kind, mut pass: Pass<'_>) -> Next {
    let result = match kind {
        Kind::Cluster => Box::pin(cluster::reconcile(&mut pass)).await,
        Kind::Machine => Box::pin(machine::reconcile(&mut pass)).await,
        _ => Box::pin(template::reconcile(&mut pass)).await,
    };
    result.unwrap_or_else(|error| {
        // Someone was quicker. The watch is about to bring their change.
        if !error
            .downcast_ref()
            .is_some_and(|error| has_status(error, 409) || has_status(error, 404))
        {
            tracing::warn!("{error:#}");
        }
        Next::Retry
    })
}
