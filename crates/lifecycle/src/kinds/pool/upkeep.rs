//! A pass over an AWSMachinePool that is not being deleted.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use slackwater_api::conditions::{Conditions, Unfinished, Verdict};
use slackwater_api::pool::{self, GROUP_READY};
use slackwater_api::view::Placement;
use slackwater_api::{ObjectKind, json};
use slackwater_engine::{Batched, End};
use slackwater_plan::model::Snapshot;
use slackwater_plan::pool::{DataState, Fullness, PoolIntent, Rollout, Scope};
use slackwater_plan::{Area, Goal, fingerprint};

use super::machines::PoolMachines;
use super::scope;
use crate::host::Session;
use crate::identities::Errand;
use crate::kinds::machine_pool::{self, BEAT, Departures, Lookout};
use crate::kinds::member;
use crate::pass::{
    Conclusion, Converged, Exit, Observed, Owners, Pass, Presence, Reconciler, Recorded, Requeue,
};
use crate::settings::Lifetime;

pub(crate) struct Upkeep {
    intent: PoolIntent,
    owners: Owners,
    placement: Arc<Placement>,
    machines: Option<PoolMachines>,
    /// The fingerprint of the bootstrap data.
    data: u64,
    cloud: Option<Batched>,
    /// AWS as it was when the run began.
    before: Option<Box<Snapshot>>,
    /// The failures of edits that this pass leaves for later.
    setbacks: Unfinished,
    departures: Departures,
    /// Something is open that no change to the group would tell of.
    needs_another_look: bool,
}

#[async_trait]
impl Reconciler for Upkeep {
    const CONDITION: Option<&'static str> = Some(GROUP_READY);
    const AREA: Area = Area::ScalingGroup;

    fn has_work(_object: &Value) -> bool {
        true
    }

    async fn read(pass: &mut Pass<'_>, owners: Owners) -> Result<Self, Exit> {
        let is_built = pool::is_built(pass.object());
        let (infrastructure, placement) = member::finished_cluster(pass, &owners, is_built)?;
        member::join_if_eks(pass, &owners, &infrastructure, &placement);
        let data = machine_pool::bootstrap_data(pass, &owners, is_built).await?;
        let mut intent = super::read(pass, &owners, &placement, data.as_ref())?;
        machine_pool::judge_data(pass, &owners, &mut intent, data.is_some() || is_built)?;
        let machines = PoolMachines::of(pass, owners.machine_pool.as_ref());
        intent
            .listed
            .extend(machines.iter().flat_map(PoolMachines::instances));
        Ok(Self {
            intent,
            owners,
            placement,
            machines,
            data: fingerprint(&data),
            cloud: None,
            before: None,
            setbacks: Unfinished::new(),
            departures: Departures::default(),
            needs_another_look: false,
        })
    }

    async fn connect(&mut self, pass: &mut Pass<'_>) -> Result<Session, Exit> {
        let session = member::sign_in(pass, &self.placement, Errand::Upkeep).await?;
        self.cloud = Some(session.cloud.clone());
        Ok(session)
    }

    fn goal(&self) -> &dyn Goal {
        &self.intent
    }

    fn read_failed(_deleting: bool, message: String) -> Verdict {
        Verdict::Unknown("ASGNotFound", message)
    }

    fn presence(&self, snapshot: &Snapshot) -> Presence {
        let seen = &snapshot.inventory;
        if self.intent.group(seen).is_some() || self.intent.template(seen).is_some() {
            Presence::Seen
        } else {
            Presence::ToBeMade
        }
    }

    fn may_have_put_off_changes(&self) -> bool {
        let intent = &self.intent;
        let has_open_roll = |before: &Snapshot| intent.rollout(&before.inventory) != Rollout::Done;
        let may_not_roll =
            intent.clock.restarted.is_some() || intent.data_state == DataState::Awaited;
        intent.scope == Scope::Routine
            || may_not_roll && self.before.as_deref().is_some_and(has_open_roll)
    }

    fn record(&mut self, pass: &mut Pass<'_>, observed: &Observed) -> Recorded {
        let snapshot = &observed.observation.snapshot;
        let seen = &snapshot.inventory;
        self.setbacks = scope::narrow(pass, &mut self.intent, snapshot);
        if self.intent.scope == Scope::Everything {
            pool::record_before(pass.object_mut(), &self.intent);
        }
        let missing = self.intent.missing_instances(seen).collect();
        self.departures = Departures::note(pass, &self.intent.listed, missing, seen);
        self.needs_another_look |= self.departures.are_open;
        let unfinished = pass.unfinished_in(&self.intent.plan(snapshot), seen);
        self.describe(pass, snapshot, &unfinished);
        if let Some(cloud) = self.cloud.take()
            && pass.settings().lifetime == Lifetime::Resident
        {
            let lookout = Lookout::new(
                pass,
                cloud,
                self.intent.group_id(),
                Some(&self.intent),
                seen,
                self.data,
            );
            pass.inputs.post_lookout(lookout.until_change());
        }
        self.before = Some(Box::new(snapshot.clone()));
        // Cluster API reads the count from there.
        Recorded::InStatusToo
    }

    async fn tend_others(&mut self, pass: &mut Pass<'_>, observed: &Observed) {
        let seen = &observed.observation.snapshot.inventory;
        let group = self.intent.group(seen).filter(|group| !group.deleting);
        let capacity = group.map(|group| group.desired);
        self.needs_another_look |=
            !machine_pool::follow_autoscaler(pass, &self.owners, observed, capacity).await;
        if let Some(machines) = &self.machines {
            let edits = machines.edits(pass, &self.intent, seen, &self.departures.sure);
            self.needs_another_look |= !member::make_edits(pass, edits).await;
        }
    }

    fn show_progress(&self, conditions: &mut Conditions<'_>, unfinished: &Unfinished) {
        if let Some(before) = &self.before {
            pool::set_conditions(
                conditions,
                &self.intent,
                before,
                &self.with_setbacks(unfinished),
            );
        }
    }

    fn write_back(&mut self, pass: &mut Pass<'_>, converged: &Converged) -> Conclusion {
        let outcome = &converged.outcome;
        let snapshot = &outcome.snapshot;
        let intent = &self.intent;
        match outcome.end {
            End::Stopped if !pass.lifecycle.stop.is_cancelled() => {
                return Conclusion::LeaveToNextPass;
            }
            End::Settled
                if intent.scope == Scope::Everything
                    && intent.template(&snapshot.inventory).is_some() =>
            {
                pool::record_settled(pass.object_mut(), intent, converged.may_forget);
            }
            _ => {}
        }
        self.describe(pass, snapshot, &converged.unfinished);
        pass.conditions().show_withheld(&outcome.plan);
        machine_pool::warn_of_what_is_kept(pass, &outcome.plan);
        let is_under_way = matches!(
            intent.fullness(snapshot),
            Fullness::Growing(_) | Fullness::LaunchFailed(_)
        ) || matches!(
            intent.rollout(&snapshot.inventory),
            Rollout::AwaitingData(_) | Rollout::UnderWay(_)
        ) || !intent.awaiting_drain(&snapshot.inventory).is_empty();
        let is_resident = pass.settings().lifetime == Lifetime::Resident;
        if outcome.end.is_at_rest() && is_resident && (is_under_way || self.needs_another_look) {
            return Conclusion::SaveAndRequeue(Requeue::After(
                pass.settings().timing.until_next_beat(BEAT),
            ));
        }
        if outcome.end.is_at_rest() && !self.setbacks.is_empty() {
            return Conclusion::SaveAndRequeue(Requeue::Backoff);
        }
        Conclusion::Save
    }

    fn lasting_failure(&self, object: &Value) -> Option<String> {
        pool::lasting_failure(object).map(str::to_owned)
    }
}

impl Upkeep {
    /// What the engine has left undone, and what it was not given.
    fn with_setbacks(&self, unfinished: &Unfinished) -> Unfinished {
        let mut all = unfinished.clone();
        all.extend(self.setbacks.clone());
        all
    }

    fn describe(&self, pass: &mut Pass<'_>, snapshot: &Snapshot, unfinished: &Unfinished) {
        let seen = &snapshot.inventory;
        let departed = self.departures.with_ended(pass, seen);
        pool::list_instances(pass.object_mut(), &self.intent, seen, &departed);
        let machine_kind = self.machines.as_ref().map(|_| ObjectKind::Machine.name());
        json::set_or_remove(
            pass.object_mut(),
            "status.infrastructureMachineKind",
            machine_kind,
        );
        let mut conditions = pass.conditions();
        pool::write_back(&mut conditions, &self.intent, seen);
        pool::set_conditions(
            &mut conditions,
            &self.intent,
            snapshot,
            &self.with_setbacks(unfinished),
        );
    }
}
