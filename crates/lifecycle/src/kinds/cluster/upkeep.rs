//! A pass over an AWSCluster that is not being deleted.

use async_trait::async_trait;
use serde_json::Value;
use slackwater_api::cluster::{self, Cluster};
use slackwater_api::conditions::{Conditions, READY, Unfinished, Verdict};
use slackwater_api::{json, metadata};
use slackwater_engine::{End, Event};
use slackwater_plan::model::Snapshot;
use slackwater_plan::{Area, Goal};

use super::early_machines::EarlyMachines;
use super::{rivals, takeover};
use crate::host::Session;
use crate::pass::{
    Conclusion, Converged, Exit, Flow, Observed, Owners, Pass, Presence, Reconciler, Recorded,
};
use crate::reservations::Reservation;
use crate::settings::MachineStart;
use crate::store::Store;

pub(crate) struct Upkeep {
    cluster: Cluster,
    /// Present if there are machines that need not wait for the whole cluster.
    early_machines: Option<EarlyMachines>,
    /// Present while it has nothing in AWS yet.
    reservation: Option<Reservation>,
    is_finished: bool,
}

#[async_trait]
impl Reconciler for Upkeep {
    const CONDITION: Option<&'static str> = Some(READY);
    const AREA: Area = Area::Vpc;

    fn has_work(object: &Value) -> bool {
        !metadata::is_externally_managed(object)
    }

    async fn read(pass: &mut Pass<'_>, owners: Owners) -> Result<Self, Exit> {
        Ok(Self {
            cluster: super::read(pass, &owners)?,
            early_machines: None,
            reservation: None,
            is_finished: false,
        })
    }

    async fn connect(&mut self, pass: &mut Pass<'_>) -> Result<Session, Exit> {
        Ok(super::sign_in(pass, &self.cluster).await?)
    }

    fn goal(&self) -> &dyn Goal {
        match &self.early_machines {
            Some(early_machines) => early_machines,
            None => &self.cluster.intent,
        }
    }

    fn read_failed(_deleting: bool, message: String) -> Verdict {
        Verdict::Failed("ReadFailed", message)
    }

    async fn yield_to_rivals(
        &mut self,
        pass: &mut Pass<'_>,
        session: &Session,
        observed: &Observed,
    ) -> Result<(), Exit> {
        self.reservation = rivals::stake_claim(pass, &self.cluster, session, observed).await?;
        Ok(())
    }

    fn presence(&self, snapshot: &Snapshot) -> Presence {
        super::presence(&self.cluster, snapshot)
    }

    fn preview(&mut self, pass: &mut Pass<'_>, observed: &Observed) {
        cluster::write_back(
            pass.object_mut(),
            &self.cluster,
            &observed.observation.snapshot,
        );
        self.is_finished = observed.plan.creates_nothing();
        super::let_members_plan(pass, &self.cluster, observed);
        // The others are planned as if this one had been built.
        if let Some(reservation) = self.reservation.take() {
            reservation.keep();
        }
    }

    fn hold(&self, pass: &mut Pass<'_>, observed: &Observed) -> Result<(), Exit> {
        takeover::hold_unless_approved(pass, &self.cluster, observed)
    }

    fn record(&mut self, pass: &mut Pass<'_>, observed: &Observed) -> Recorded {
        let mut recorded = Recorded::InSpec;
        let snapshot = &observed.observation.snapshot;
        // A move drops the status, and the machines must not wait for an edit that may be stuck.
        let lost_its_status =
            takeover::was_moved(pass) && json::get(pass.object(), "status.networkStatus").is_null();
        if lost_its_status
            && observed.plan.creates_nothing()
            && self
                .cluster
                .restore_status(&mut pass.conditions(), snapshot)
        {
            recorded = Recorded::InStatusToo;
        }

        super::record_tags(pass, &mut self.cluster, observed);
        cluster::record_restriction(pass.object_mut(), &self.cluster.spec);

        if pass.settings().machine_start == MachineStart::WhenInputsAreReady
            && !super::members(pass, &self.cluster.intent.name).is_empty()
        {
            self.early_machines = Some(EarlyMachines::start(pass, &self.cluster, snapshot));
            // The security groups are in the status.
            recorded = Recorded::InStatusToo;
        }
        recorded
    }

    fn follow(&self, event: &Event<'_>, store: &Store) -> Flow {
        match &self.early_machines {
            Some(early_machines) => early_machines.follow(event, store),
            None => Flow::Continue,
        }
    }

    fn show_progress(&self, conditions: &mut Conditions<'_>, unfinished: &Unfinished) {
        cluster::set_conditions(conditions, unfinished);
    }

    fn write_back(&mut self, pass: &mut Pass<'_>, converged: &Converged) -> Conclusion {
        let outcome = &converged.outcome;
        self.is_finished = outcome.end == End::Settled;
        let has_endpoint = cluster::write_back(pass.object_mut(), &self.cluster, &outcome.snapshot);
        if self.is_finished && outcome.caught_up {
            cluster::record_tags(
                pass.object_mut(),
                &self.cluster.intent.tags_settled(converged.may_forget),
            );
        }
        let mut conditions = pass.conditions();
        if self.is_finished && has_endpoint {
            conditions.set_ready(true);
        }
        cluster::set_conditions(&mut conditions, &converged.unfinished);
        conditions.show_withheld(&outcome.plan);
        Conclusion::Save
    }

    fn announce(&self, pass: &Pass<'_>) {
        if self.is_finished {
            super::announce_finished(pass);
        }
    }
}
