//! AWSManagedMachinePool: building it and keeping it to its spec, and deleting it.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use slackwater_api::conditions::{Conditions, Unfinished, Verdict};
use slackwater_api::machine::BootstrapData;
use slackwater_api::node_group::{self, NODE_GROUP_READY};
use slackwater_api::view::Placement;
use slackwater_api::{Findings, json, pool};
use slackwater_engine::{Batched, End};
use slackwater_plan::model::{Handle, Inventory, Snapshot};
use slackwater_plan::node_group::{NodeGroupIntent, NodeGroupRemoval};
use slackwater_plan::pool::{DataState, Scope};
use slackwater_plan::{Area, Goal, fingerprint};

use super::machine_pool::{self, BEAT, Departures, Lookout};
use super::removal::Removable;
use super::takeover::{self, TAKEOVER_APPROVED};
use super::{member, shared_role};
use crate::host::Session;
use crate::identities::Errand;
use crate::pass::{
    Conclusion, Converged, Exit, Halt, Observed, Owners, Pass, Presence, Reconciler, Recorded,
    Requeue,
};
use crate::settings::Lifetime;

pub(crate) struct Upkeep {
    intent: NodeGroupIntent,
    owners: Owners,
    placement: Arc<Placement>,
    /// The fingerprint of the bootstrap data.
    data: u64,
    cloud: Option<Batched>,
    departures: Departures,
    /// Something is open that no change to the group would tell of.
    needs_another_look: bool,
}

fn read(
    pass: &Pass<'_>,
    owners: &Owners,
    placement: &Placement,
    data: Option<&BootstrapData>,
) -> Result<NodeGroupIntent, Halt> {
    let around = machine_pool::surroundings(owners, placement, data);
    let mut findings = Findings::default();
    let intent = node_group::read(pass.object(), around, &pass.settings().gates, &mut findings);
    let mut intent = pass.accept(intent, findings)?;
    if let Some(template) = &mut intent.template {
        template.clock = machine_pool::clock(pass);
    }
    Ok(intent)
}

#[async_trait]
impl Reconciler for Upkeep {
    const CONDITION: Option<&'static str> = Some(NODE_GROUP_READY);
    const AREA: Area = Area::NodeGroup;

    fn has_work(_object: &Value) -> bool {
        true
    }

    async fn read(pass: &mut Pass<'_>, owners: Owners) -> Result<Self, Exit> {
        let is_built = node_group::is_built(pass.object());
        let placement = member::finished_eks_cluster(pass, &owners, is_built)?;
        let mut data = None;
        // Without a template, EKS writes the user data.
        if !json::get(pass.object(), "spec.awsLaunchTemplate").is_null() {
            member::wake_for_new_data(pass, &owners);
            data = machine_pool::bootstrap_data(pass, &owners, is_built).await?;
        }
        let mut intent = read(pass, &owners, &placement, data.as_ref())?;
        let mut needs_another_look = false;
        if let Some(template) = &mut intent.template {
            machine_pool::judge_data(pass, &owners, template, data.is_some() || is_built)?;
            needs_another_look = template.data_state == DataState::Awaited;
        }
        Ok(Self {
            intent,
            owners,
            placement,
            data: fingerprint(&data),
            cloud: None,
            departures: Departures::default(),
            needs_another_look,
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
        Verdict::Unknown("ReadFailed", message)
    }

    fn presence(&self, snapshot: &Snapshot) -> Presence {
        match self.intent.group(&snapshot.inventory) {
            Some(_) => Presence::Seen,
            None => Presence::ToBeMade,
        }
    }

    fn record(&mut self, pass: &mut Pass<'_>, observed: &Observed) -> Recorded {
        let snapshot = &observed.observation.snapshot;
        let seen = &snapshot.inventory;
        let is_taken_over = node_group::is_built(pass.object()) && !pool::is_ours(pass.object());
        if is_taken_over
            && let Some(verdict) = takeover::hold(pass, &self.intent.plan_beyond_routine(snapshot))
        {
            self.intent.scope = Scope::Routine;
            pass.conditions().set(TAKEOVER_APPROVED, verdict);
        } else {
            pass.conditions().remove(TAKEOVER_APPROVED);
            node_group::record_before(pass.object_mut(), &self.intent);
        }
        let missing = self.intent.missing_instances(seen).collect();
        self.departures = Departures::note(pass, &self.intent.listed, missing, seen);
        self.needs_another_look |= self.departures.are_open;
        let unfinished = pass.unfinished_in(&self.intent.plan(snapshot), seen);
        self.describe(pass, seen, &unfinished);
        // Cluster API reads the count from there.
        Recorded::InStatusToo
    }

    async fn tend_others(&mut self, pass: &mut Pass<'_>, observed: &Observed) {
        let group = self
            .intent
            .scaling_group(&observed.observation.snapshot.inventory);
        let capacity = group
            .filter(|group| !group.deleting)
            .map(|group| group.desired);
        self.needs_another_look |=
            !machine_pool::follow_autoscaler(pass, &self.owners, observed, capacity).await;
    }

    fn show_progress(&self, conditions: &mut Conditions<'_>, unfinished: &Unfinished) {
        node_group::set_conditions(conditions, &self.intent, unfinished);
    }

    fn write_back(&mut self, pass: &mut Pass<'_>, converged: &Converged) -> Conclusion {
        let outcome = &converged.outcome;
        let seen = &outcome.snapshot.inventory;
        if outcome.end == End::Stopped && !pass.lifecycle.stop.is_cancelled() {
            return Conclusion::LeaveToNextPass;
        }
        let is_settled = outcome.end == End::Settled;
        if is_settled && self.intent.scope == Scope::Everything && self.intent.group(seen).is_some()
        {
            node_group::record_settled(pass.object_mut(), &self.intent, converged.may_forget);
        }
        self.describe(pass, seen, &converged.unfinished);
        pass.conditions().show_withheld(&outcome.plan);
        machine_pool::warn_of_what_is_kept(pass, &outcome.plan);
        // A group that waits for approval is woken by that.
        let has_no_nodes_to_watch = is_settled
            && self.intent.scaling_group(seen).is_none()
            && outcome.plan.obstacles.is_empty();
        if outcome.end.is_at_rest()
            && pass.settings().lifetime == Lifetime::Resident
            && (self.needs_another_look || has_no_nodes_to_watch)
        {
            return Conclusion::SaveAndRequeue(Requeue::After(
                pass.settings().timing.until_next_beat(BEAT),
            ));
        }
        Conclusion::Save
    }
}

impl Upkeep {
    /// Puts what was `seen` onto the object, and watches for the nodes to differ from that.
    fn describe(&self, pass: &mut Pass<'_>, seen: &Inventory, unfinished: &Unfinished) {
        let departed = self.departures.with_ended(pass, seen);
        let mut conditions = pass.conditions();
        node_group::write_back(&mut conditions, &self.intent, seen, &departed);
        node_group::set_conditions(&mut conditions, &self.intent, unfinished);
        if let Some((cloud, group)) = self.cloud.clone().zip(self.intent.scaling_group(seen))
            && pass.settings().lifetime == Lifetime::Resident
        {
            let lookout = Lookout::new(
                pass,
                cloud,
                group.id.clone(),
                self.intent.template.as_ref(),
                seen,
                self.data,
            );
            pass.inputs.post_lookout(lookout.until_change());
        }
    }
}

impl Removable for NodeGroupRemoval {
    const CONDITION: &'static str = NODE_GROUP_READY;
    const AREA: Area = Area::NodeGroup;

    fn read(pass: &mut Pass<'_>, owners: &Owners, placement: &Placement) -> Result<Self, Halt> {
        let mut intent = read(pass, owners, placement, None)?;
        shared_role::note_others(pass, &mut intent.role)?;
        Ok(Self(intent))
    }

    fn remains(&self, seen: &Inventory) -> Vec<Handle> {
        self.resources(seen)
    }

    fn show(&self, conditions: &mut Conditions<'_>, unfinished: &Unfinished) {
        node_group::set_conditions(conditions, &self.0, unfinished);
    }
}
