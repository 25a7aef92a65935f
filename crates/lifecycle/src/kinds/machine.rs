//! A pass over an AWSMachine.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use slackwater_api::Findings;
use slackwater_api::conditions::{Conditions, Unfinished, Verdict};
use slackwater_api::machine::{self, BootstrapData, INSTANCE_READY, Surroundings};
use slackwater_api::view::Placement;
use slackwater_engine::{End, Event};
use slackwater_plan::cluster::Readiness;
use slackwater_plan::machine::{Delivery, MachineIntent, Removal};
use slackwater_plan::model::{Inventory, Kind as Resource, Snapshot};
use slackwater_plan::{Area, Change, Goal, Step};

use super::{SECRET_POLL, member};
use crate::host::Session;
use crate::identities::Errand;
use crate::pass::{
    Conclusion, Converged, Exit, Flow, Halt, Observed, Owners, Pass, Presence, Reconciler,
    Recorded, Requeue,
};
use crate::settings::{Lifetime, MachineStart};
use crate::store::{Construction, Key, Store};

pub(crate) struct Machine {
    aim: Aim,
    owners: Owners,
    placement: Arc<Placement>,
    /// The object that provides the placement.
    infrastructure: Key,
    /// Present while the cluster is still being built.
    partial_cluster: Option<Readiness>,
    /// AWS as it was when the run began.
    before: Option<Box<Inventory>>,
}

enum Aim {
    Run(MachineIntent),
    /// Its Machine is being deleted, so it leaves the load balancers while the node drains.
    Deregister(Removal),
    Remove(Removal),
}

#[async_trait]
impl Reconciler for Machine {
    const CONDITION: Option<&'static str> = Some(INSTANCE_READY);
    const AREA: Area = Area::Instance;

    fn has_work(_object: &Value) -> bool {
        true
    }

    async fn read(pass: &mut Pass<'_>, owners: Owners) -> Result<Self, Exit> {
        let (infrastructure, placement) = owners.placement(pass)?;
        let starts_early = pass.settings().machine_start == MachineStart::WhenInputsAreReady;
        if !pass.is_deleting() {
            if !placement.ready && !starts_early {
                return Err(owners.waiting_for_cluster("is not ready").into());
            }
            if owners.is_cluster_deleting(&placement) && !machine::is_launched(pass.object()) {
                return Err(owners.waiting_for_cluster("is being deleted").into());
            }
            member::join_if_eks(pass, &owners, &infrastructure, &placement);
        }

        let data = bootstrap_data(pass, &owners).await?;
        let intent = read_intent(pass, &owners, &placement, data.as_ref())?;
        let mut partial_cluster = None;
        if starts_early && !pass.is_deleting() {
            partial_cluster = readiness(pass, &owners, &infrastructure)?;
        }
        // With the finalizer, it may have an instance that was never recorded.
        if intent.recorded.is_none() && intent.bootstrap.is_none() && !pass.has_finalizer() {
            let requeue = if secret_name(&owners).is_some() && !intent.pooled {
                Requeue::After(SECRET_POLL)
            } else {
                Requeue::OnChange
            };
            return Err(Halt::new(Verdict::waiting_for_bootstrap_data(), requeue).into());
        }

        let aim = if pass.is_deleting() {
            Aim::Remove(Removal {
                machine: intent,
                keep_instance: false,
            })
        } else if owners
            .machine
            .as_ref()
            .is_some_and(|machine| machine.deleting)
        {
            Aim::Deregister(Removal {
                machine: intent,
                keep_instance: true,
            })
        } else {
            Aim::Run(intent)
        };
        Ok(Self {
            aim,
            owners,
            placement,
            infrastructure,
            partial_cluster,
            before: None,
        })
    }

    async fn connect(&mut self, pass: &mut Pass<'_>) -> Result<Session, Exit> {
        member::sign_in(pass, &self.placement, self.errand()).await
    }

    fn goal(&self) -> &dyn Goal {
        match &self.aim {
            Aim::Run(intent) => intent,
            Aim::Deregister(removal) | Aim::Remove(removal) => removal,
        }
    }

    fn read_failed(_deleting: bool, message: String) -> Verdict {
        Verdict::Unknown("InstanceNotFound", message)
    }

    fn presence(&self, snapshot: &Snapshot) -> Presence {
        let intent = self.intent();
        if intent.instance(&snapshot.inventory).is_some() {
            Presence::Seen
        } else if matches!(self.aim, Aim::Run(_)) && intent.recorded.is_none() {
            Presence::ToBeMade
        } else {
            Presence::Unseen
        }
    }

    fn preview(&mut self, pass: &mut Pass<'_>, observed: &Observed) {
        self.announce_leaving(pass.store(), &observed.observation.snapshot.inventory);
    }

    fn hold(&self, _pass: &mut Pass<'_>, observed: &Observed) -> Result<(), Exit> {
        match &self.partial_cluster {
            Some(readiness) if !self.can_start(readiness, observed) => {
                Err(self.owners.waiting_for_cluster("is not ready").into())
            }
            _ => Ok(()),
        }
    }

    /// Its launch and its end are never held. That leaves the security groups of one that has started.
    fn holdable(&self, object: &Value) -> Option<fn(&Step) -> bool> {
        if matches!(self.aim, Aim::Run(_)) && machine::has_started(object) {
            Some(|step| step.area == Area::SecurityGroups)
        } else {
            None
        }
    }

    fn record(&mut self, pass: &mut Pass<'_>, observed: &Observed) -> Recorded {
        let world = &observed.observation.snapshot.inventory;
        if !pass.is_deleting() {
            machine::record_before(pass.object_mut(), self.intent(), world);
        }
        let unfinished = pass.unfinished_in(&observed.plan, world);
        machine::write_back(&mut pass.conditions(), self.intent(), world, &unfinished);
        self.announce_leaving(pass.store(), world);
        self.before = Some(Box::new(world.clone()));
        Recorded::InSpec
    }

    fn follow(&self, event: &Event<'_>, _store: &Store) -> Flow {
        match event {
            // The instance's ID must be on the object at once.
            Event::Finished(step) if is_launch(step) => Flow::Restart,
            _ => Flow::Continue,
        }
    }

    fn show_progress(&self, conditions: &mut Conditions<'_>, unfinished: &Unfinished) {
        if let Some(before) = &self.before {
            machine::write_back(conditions, self.intent(), before, unfinished);
        }
    }

    fn write_back(&mut self, pass: &mut Pass<'_>, converged: &Converged) -> Conclusion {
        let world = &converged.outcome.snapshot.inventory;
        let intent = self.intent();
        match (&converged.outcome.end, &self.aim) {
            (End::Stopped, _) if !pass.lifecycle.stop.is_cancelled() => {
                return Conclusion::LeaveToNextPass;
            }
            (End::Settled, Aim::Remove(removal)) if removal.instances(world).next().is_some() => {
                return Conclusion::Release;
            }
            (End::Settled, Aim::Remove(_)) => return Conclusion::release_past_restart_lag(pass),
            (End::Settled, Aim::Run(_)) => {
                machine::record_settled(pass.object_mut(), intent, world, converged.may_forget);
            }
            // The engine has waited out any lag, and the instance is still not there.
            (End::Refused(problem), _)
                if problem.may_be_lag
                    && intent.recorded.is_some()
                    && self.is_sure_of_account(pass) =>
            {
                machine::record_loss(pass.object_mut(), &problem.message);
            }
            _ => {}
        }
        machine::write_back(&mut pass.conditions(), intent, world, &converged.unfinished);
        if let Some(message) = machine::failure_message(pass.object()) {
            pass.warn("InstanceUnexpectedTermination", message);
        }
        Conclusion::Save
    }

    fn lasting_failure(&self, object: &Value) -> Option<String> {
        let message = machine::failure_message(object)?;
        Some(format!("{message}, and a machine is never launched twice"))
    }
}

impl Machine {
    fn intent(&self) -> &MachineIntent {
        match &self.aim {
            Aim::Run(intent) => intent,
            Aim::Deregister(removal) | Aim::Remove(removal) => &removal.machine,
        }
    }

    fn errand(&self) -> Errand {
        match self.aim {
            Aim::Deregister(_) | Aim::Remove(_) => self.owners.errand_of_removal(&self.placement),
            Aim::Run(_) => Errand::Upkeep,
        }
    }

    /// Cluster API replaces a machine that has failed, so an instance that is only looked for in the wrong account must
    /// not count as lost. An externally managed cluster never gets a record to wait for.
    fn is_sure_of_account(&self, pass: &Pass<'_>) -> bool {
        member::recorded_account(pass, &self.placement).is_some()
            || self.placement.externally_managed
    }

    /// Whether the plan needs nothing that the cluster has yet to build.
    fn can_start(&self, readiness: &Readiness, observed: &Observed) -> bool {
        // What it misses may be on its way.
        if observed.plan.problem.is_some() {
            return false;
        }
        if !observed.plan.steps.iter().any(is_launch) {
            return true;
        }
        let intent = self.intent();
        let delivery = intent
            .bootstrap
            .as_ref()
            .map(|bootstrap| &bootstrap.delivery);
        let lacks_bucket =
            matches!(delivery, Some(Delivery::Object { .. })) && !readiness.bucket_is_ready;
        // It need not wait until they are active, but it must not boot for an endpoint that AWS refuses to make.
        let lacks_balancers = intent.control_plane && !readiness.balancers_exist;
        let subnet = intent.launch_subnet(&observed.observation.snapshot.inventory);
        !lacks_bucket
            && !lacks_balancers
            && subnet.is_some_and(|subnet| !readiness.unready_subnets.contains(&subnet))
    }

    fn announce_leaving(&self, store: &Store, world: &Inventory) {
        let Aim::Remove(removal) = &self.aim else {
            return;
        };
        if !self.placement.deleting {
            return;
        }
        let instances = removal
            .instances(world)
            .map(|instance| instance.id.handle());
        store.announce_leaving(&self.infrastructure, instances);
    }
}

fn is_launch(step: &Step) -> bool {
    step.change() == Change::Create && step.subject.handle.kind == Resource::Instance
}

fn secret_name(owners: &Owners) -> Option<&str> {
    owners.machine.as_ref()?.bootstrap_secret.as_deref()
}

/// Yields nothing if the machine needs none, or its Secret does not exist yet.
async fn bootstrap_data(pass: &Pass<'_>, owners: &Owners) -> Result<Option<BootstrapData>, Halt> {
    let Some(secret) = secret_name(owners) else {
        return Ok(None);
    };
    // Where the data was stored follows from the data, which a deletion needs only if the object may not record it.
    let is_recorded = pass.is_deleting() && pass.settings().lifetime == Lifetime::Resident;
    if machine::is_launched(pass.object()) || is_recorded {
        return Ok(None);
    }
    let data = pass
        .lifecycle
        .host
        .bootstrap_data(&pass.key().namespace, secret)
        .await;
    data.map_err(|message| Halt::failed("FailedGetBootstrapData", message))
}

fn read_intent(
    pass: &Pass<'_>,
    owners: &Owners,
    placement: &Placement,
    data: Option<&BootstrapData>,
) -> Result<MachineIntent, Halt> {
    let around = Surroundings {
        cluster_name: owners.name_in_aws(placement),
        placement,
        machine: owners.machine.as_deref(),
        data,
        endpoint_of: &|service| {
            pass.lifecycle
                .host
                .endpoint(&placement.login.region, service)
        },
    };
    let mut findings = Findings::default();
    let intent = machine::read(pass.object(), around, &pass.settings().gates, &mut findings);
    pass.accept(intent, findings)
}

/// How far the cluster is built. Yields nothing once it is finished.
fn readiness(
    pass: &mut Pass<'_>,
    owners: &Owners,
    infrastructure: &Key,
) -> Result<Option<Readiness>, Halt> {
    let construction = pass.view::<Construction>(infrastructure);
    match construction.found().map(Arc::as_ref) {
        Some(Construction::Finished) => Ok(None),
        Some(Construction::Partial(readiness)) => Ok(Some(readiness.clone())),
        None => Err(owners.waiting_for_cluster("is not ready")),
    }
}
