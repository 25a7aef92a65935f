//! A pass over an AWSManagedControlPlane that is not being deleted.

use async_trait::async_trait;
use serde_json::Value;
use slackwater_api::cluster::Cluster;
use slackwater_api::conditions::{Conditions, READY, Unfinished, Verdict};
use slackwater_api::control_plane::kubeconfig::Server;
use slackwater_api::{control_plane, json};
use slackwater_engine::{End, Event};
use slackwater_plan::model::Snapshot;
use slackwater_plan::{Area, Goal, Obstacle};

use super::foundation::Foundation;
use super::inside::Inside;
use super::{kubeconfigs, nodes};
use crate::host::{Report, Session};
use crate::kinds::cluster::{self, rivals, takeover};
use crate::pass::{
    Conclusion, Converged, Exit, Flow, Observed, Owners, Pass, Presence, Reconciler, Recorded,
    Requeue, add_obstacles,
};
use crate::reservations::Reservation;
use crate::settings::{Lifetime, Mode};
use crate::store::{Lookup, Store};

pub(crate) struct Upkeep {
    cluster: Cluster,
    /// Present while it has nothing in AWS yet.
    reservation: Option<Reservation>,
    /// Present while nodes wait for this pass.
    foundation: Option<Foundation>,
    takes_nodes: bool,
    /// Absent unless the cluster could be read.
    inside: Option<Inside>,
    /// What has gone wrong outside AWS.
    setbacks: Vec<Obstacle>,
}

#[async_trait]
impl Reconciler for Upkeep {
    const CONDITION: Option<&'static str> = Some(READY);
    const AREA: Area = Area::ControlPlane;

    fn has_work(_object: &Value) -> bool {
        true
    }

    async fn read(pass: &mut Pass<'_>, owners: Owners) -> Result<Self, Exit> {
        let mut cluster = cluster::read(pass, &owners)?;
        if let Some(eks) = &mut cluster.intent.eks {
            nodes::gather(pass, &cluster.intent.name, eks);
        }
        Ok(Self {
            cluster,
            reservation: None,
            foundation: None,
            takes_nodes: false,
            inside: None,
            setbacks: Vec::new(),
        })
    }

    async fn connect(&mut self, pass: &mut Pass<'_>) -> Result<Session, Exit> {
        Ok(cluster::sign_in(pass, &self.cluster).await?)
    }

    fn goal(&self) -> &dyn Goal {
        &self.cluster.intent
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

    async fn look_beyond_aws(
        &mut self,
        pass: &mut Pass<'_>,
        session: &Session,
        observed: &mut Observed,
    ) {
        let snapshot = &observed.observation.snapshot;
        let intent = &self.cluster.intent;
        let workload = intent.workload(snapshot);
        let Some(server) = self.announce_server(pass, snapshot) else {
            if let Some((workload, eks)) = workload.zip(intent.eks.as_ref()) {
                observed.plan.workload =
                    workload.plan_for_new_cluster(eks.has_stock_addons).changes;
            }
            return;
        };
        // A take-over that is held needs them as much as any.
        if pass.settings().mode == Mode::Act && pass.settings().lifetime == Lifetime::Resident {
            match kubeconfigs::provide(pass, session, &intent.name, &server).await {
                Ok(()) => json::set(pass.object_mut(), "status.initialized", true),
                Err(message) => self.setbacks.push(Obstacle {
                    area: Area::ControlPlane,
                    message: format!("cannot write the kubeconfig: {message}"),
                }),
            }
        }
        if let Some(workload) = &workload {
            match Inside::read(pass, session, &server, workload).await {
                Ok(inside) => {
                    observed.plan.workload = inside.plan.changes.clone();
                    self.setbacks.extend(inside.plan.obstacles.clone());
                    self.inside = Some(inside);
                }
                Err(obstacle) => self.setbacks.push(obstacle),
            }
        }
        for Obstacle { area, message } in self.setbacks.clone() {
            observed.plan.add_obstacle(area, message);
        }
        pass.report(Report::Planned(&observed.plan));
    }

    fn presence(&self, snapshot: &Snapshot) -> Presence {
        cluster::presence(&self.cluster, snapshot)
    }

    fn preview(&mut self, pass: &mut Pass<'_>, observed: &Observed) {
        self.takes_nodes = Foundation::exists(&observed.plan);
        let snapshot = &observed.observation.snapshot;
        control_plane::write_back(
            &mut pass.conditions(),
            &self.cluster,
            snapshot,
            self.takes_nodes,
        );
        cluster::let_members_plan(pass, &self.cluster, observed);
        // The others are planned as if this one had been built.
        if let Some(reservation) = self.reservation.take() {
            reservation.keep();
        }
    }

    fn hold(&self, pass: &mut Pass<'_>, observed: &Observed) -> Result<(), Exit> {
        takeover::hold_unless_approved(pass, &self.cluster, observed)
    }

    fn may_have_put_off_changes(&self) -> bool {
        let lasting = self
            .inside
            .as_ref()
            .map_or(&[][..], |inside| &inside.plan.obstacles);
        self.setbacks
            .iter()
            .any(|setback| !lasting.contains(setback))
    }

    fn record(&mut self, pass: &mut Pass<'_>, observed: &Observed) -> Recorded {
        cluster::record_tags(pass, &mut self.cluster, observed);
        if let Some(eks) = &self.cluster.intent.eks {
            control_plane::record_before(pass.object_mut(), eks);
        }
        if let Some(inside) = &self.inside {
            control_plane::record_workload(pass.object_mut(), &inside.plan.claimed);
        }
        self.takes_nodes = Foundation::stands(&observed.plan);
        let snapshot = &observed.observation.snapshot;
        let unfinished = pass.unfinished_in(&observed.plan, &snapshot.inventory);
        self.describe(pass, snapshot, &unfinished);
        if !self.takes_nodes && (!pass.is_ready() || pass.settings().lifetime == Lifetime::OneRun) {
            self.foundation = Some(Foundation::default());
        }
        Recorded::InStatusToo
    }

    async fn tend_others(&mut self, pass: &mut Pass<'_>, _observed: &Observed) {
        self.announce(pass);
        if let Some(inside) = &self.inside {
            let unmade = inside.make_changes(pass).await;
            if unmade.failures.is_empty() && !unmade.is_any_held {
                control_plane::record_workload(pass.object_mut(), &inside.plan.settled);
            }
            self.setbacks.extend(unmade.failures);
        }
        for setback in &self.setbacks {
            pass.warn("FailedUpdate", &setback.message);
        }
    }

    fn follow(&self, event: &Event<'_>, _store: &Store) -> Flow {
        self.foundation
            .as_ref()
            .map_or(Flow::Continue, |foundation| foundation.follow(event))
    }

    fn show_progress(&self, conditions: &mut Conditions<'_>, unfinished: &Unfinished) {
        let mut unfinished = unfinished.clone();
        add_obstacles(&mut unfinished, &self.setbacks);
        control_plane::set_conditions(conditions, &unfinished);
    }

    fn write_back(&mut self, pass: &mut Pass<'_>, converged: &Converged) -> Conclusion {
        let outcome = &converged.outcome;
        let intent = &self.cluster.intent;
        let is_settled = outcome.end == End::Settled;
        if is_settled && outcome.caught_up {
            slackwater_api::cluster::record_tags(
                pass.object_mut(),
                &intent.tags_settled(converged.may_forget),
            );
        }
        if is_settled
            && converged.may_forget
            && let Some(eks) = &intent.eks
        {
            control_plane::record_settled(pass.object_mut(), eks);
        }
        self.describe(pass, &outcome.snapshot, &converged.unfinished);
        pass.conditions().show_withheld(&outcome.plan);

        // What was written may be what the inside of the cluster was waiting for.
        let is_inside_due = outcome.writes > 0
            && intent
                .workload(&outcome.snapshot)
                .is_some_and(|workload| !workload.reads().is_empty());
        match outcome.end {
            End::Settled | End::Unapproved if is_inside_due => {
                Conclusion::SaveAndRequeue(Requeue::Now)
            }
            End::Settled | End::Unapproved if !self.setbacks.is_empty() => {
                Conclusion::SaveAndRequeue(Requeue::Backoff)
            }
            _ => Conclusion::Save,
        }
    }

    fn announce(&self, pass: &Pass<'_>) {
        if self.takes_nodes {
            cluster::announce_finished(pass);
        }
    }

    fn lasting_failure(&self, _object: &Value) -> Option<String> {
        let messages: Vec<_> = self
            .setbacks
            .iter()
            .map(|setback| setback.message.as_str())
            .collect();
        (!messages.is_empty()).then(|| messages.join("; "))
    }
}

impl Upkeep {
    /// Tells the configs and the token's timer which API server is the cluster's, if any is.
    fn announce_server(&self, pass: &Pass<'_>, snapshot: &Snapshot) -> Option<Server> {
        let found = self.cluster.intent.eks_cluster(snapshot);
        let server = found.and_then(|found| Some(Server::new(found.id.known()?, found.serving()?)));
        let view = match server.clone() {
            Some(server) => Lookup::of(server),
            None => Lookup::Unreadable("it has no EKS cluster that serves".into()),
        };
        pass.store()
            .announce(pass.key(), |views| views.server = view);
        server
    }

    fn describe(&self, pass: &mut Pass<'_>, snapshot: &Snapshot, unfinished: &Unfinished) {
        let mut conditions = pass.conditions();
        control_plane::write_back(&mut conditions, &self.cluster, snapshot, self.takes_nodes);
        self.show_progress(&mut conditions, unfinished);
    }
}
