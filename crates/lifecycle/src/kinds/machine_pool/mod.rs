//! What the two kinds share that stand behind a MachinePool.

mod departures;
mod lookout;

pub(super) use departures::Departures;
pub(super) use lookout::{BEAT, Lookout};
use slackwater_api::CoreKind;
use slackwater_api::conditions::Verdict;
use slackwater_api::machine::BootstrapData;
use slackwater_api::pool::PoolSurroundings;
use slackwater_api::view::{BootstrapProgress, Placement};
use slackwater_plan::pool::{Clock, DataState, PoolIntent};
use slackwater_plan::{Notice, Plan};

use super::{SECRET_POLL, member};
use crate::host::Edit;
use crate::pass::{Halt, Observed, Owners, Pass, Requeue};
use crate::settings::Lifetime;
use crate::store::{Inputs, Key};

pub(super) fn surroundings<'a>(
    owners: &'a Owners,
    placement: &'a Placement,
    data: Option<&'a BootstrapData>,
) -> PoolSurroundings<'a> {
    PoolSurroundings {
        cluster_name: owners.name_in_aws(placement),
        placement,
        machine_pool: owners.machine_pool.as_deref(),
        data,
    }
}

pub(super) fn clock(pass: &Pass<'_>) -> Clock {
    Clock {
        now: pass.lifecycle.now(),
        restarted: pass.lifecycle.recent_restart(pass.object()),
    }
}

/// Notes in `intent` whether new nodes can be trusted with its data. `can_start` says that it has data, or had.
pub(super) fn judge_data(
    pass: &Pass<'_>,
    owners: &Owners,
    intent: &mut PoolIntent,
    can_start: bool,
) -> Result<(), Halt> {
    if !can_start && !pass.has_finalizer() {
        let requeue = if intent.secret.is_some() {
            Requeue::After(SECRET_POLL)
        } else {
            Requeue::OnChange
        };
        return Err(Halt::new(Verdict::waiting_for_bootstrap_data(), requeue));
    }
    if pass.settings().lifetime == Lifetime::Resident
        && (intent.bootstrap.is_none() || is_bootstrap_pending(pass, owners))
    {
        intent.data_state = DataState::Awaited;
    }
    Ok(())
}

/// The MachinePool shows the `capacity` that an autoscaler has set, but never one that we only remember. Says whether
/// nothing is left for another look.
pub(super) async fn follow_autoscaler(
    pass: &Pass<'_>,
    owners: &Owners,
    observed: &Observed,
    capacity: Option<i32>,
) -> bool {
    let Some(machine_pool) = owners
        .machine_pool
        .as_ref()
        .filter(|pool| pool.is_autoscaled)
    else {
        return true;
    };
    if !observed.observation.caught_up {
        return false;
    }
    let key = Key::new(
        CoreKind::MachinePool,
        &pass.key().namespace,
        &machine_pool.name,
    );
    let capacity = capacity.filter(|capacity| *capacity != machine_pool.replicas);
    member::make_edits(
        pass,
        Vec::from_iter(capacity.map(|capacity| Edit::Scale(key, capacity))),
    )
    .await
}

pub(super) fn warn_of_what_is_kept(pass: &Pass<'_>, plan: &Plan) {
    for notice in &plan.notices {
        if let Notice::Kept(what) = notice {
            pass.warn("Kept", &format!("keeping {what}"));
        }
    }
}

/// Not among the pass's inputs: a roll that waits for it looks again by itself.
fn is_bootstrap_pending(pass: &Pass<'_>, owners: &Owners) -> bool {
    owners.machine_pool.as_ref().is_some_and(|pool| {
        let key = Key::new(CoreKind::MachinePool, &pass.key().namespace, &pool.name);
        let progress = Inputs::default().view::<BootstrapProgress>(pass.store(), &key);
        progress.found().is_some_and(|progress| progress.is_pending)
    })
}

/// Yields nothing while the Secret does not exist. A pool in service carries on without it.
pub(super) async fn bootstrap_data(
    pass: &Pass<'_>,
    owners: &Owners,
    is_built: bool,
) -> Result<Option<BootstrapData>, Halt> {
    let Some(secret) = owners
        .machine_pool
        .as_ref()
        .and_then(|pool| pool.bootstrap_secret.as_ref())
    else {
        return Ok(None);
    };
    match pass
        .lifecycle
        .host
        .bootstrap_data(&pass.key().namespace, secret)
        .await
    {
        Ok(None) if is_built && pass.settings().lifetime == Lifetime::Resident => {
            let message = format!(
                "Secret {secret} does not exist, so new nodes get the data that the template has"
            );
            pass.warn("FailedGetBootstrapData", &message);
            Ok(None)
        }
        Ok(data) => Ok(data),
        Err(message) if is_built => {
            pass.warn("FailedGetBootstrapData", &message);
            Ok(None)
        }
        Err(message) => Err(Halt::failed("FailedGetBootstrapData", message)),
    }
}
