//! AWSFargateProfile: building it and keeping its tags, and deleting it.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use slackwater_api::conditions::{Conditions, Unfinished, Verdict};
use slackwater_api::fargate::{self, PROFILE_READY};
use slackwater_api::view::{ClusterView, Placement};
use slackwater_api::{CoreKind, Findings, json, keys, metadata};
use slackwater_engine::End;
use slackwater_plan::fargate::{FargateIntent, FargateRemoval};
use slackwater_plan::model::{Handle, Inventory, Resource, Snapshot};
use slackwater_plan::{Area, Goal};

use super::removal::Removable;
use super::takeover::{self, TAKEOVER_APPROVED};
use super::{member, shared_role};
use crate::host::Session;
use crate::identities::Errand;
use crate::pass::{
    Conclusion, Converged, Exit, Halt, Observed, Owners, Pass, Presence, Reconciler, Recorded,
};

pub(crate) struct Upkeep {
    intent: FargateIntent,
    cluster: Option<Arc<ClusterView>>,
    placement: Arc<Placement>,
}

fn read(pass: &Pass<'_>, placement: &Placement) -> Result<FargateIntent, Halt> {
    let mut findings = Findings::default();
    let intent = fargate::read(
        pass.object(),
        placement,
        &pass.settings().gates,
        &mut findings,
    );
    pass.accept(intent, findings)
}

#[async_trait]
impl Reconciler for Upkeep {
    const CONDITION: Option<&'static str> = Some(PROFILE_READY);
    const AREA: Area = Area::Fargate;

    fn has_work(_object: &Value) -> bool {
        true
    }

    async fn read(pass: &mut Pass<'_>, owners: Owners) -> Result<Self, Exit> {
        let placement = member::finished_eks_cluster(pass, &owners, pass.is_ready())?;
        Ok(Self {
            intent: read(pass, &placement)?,
            cluster: owners.cluster,
            placement,
        })
    }

    async fn connect(&mut self, pass: &mut Pass<'_>) -> Result<Session, Exit> {
        member::sign_in(pass, &self.placement, Errand::Upkeep).await
    }

    fn goal(&self) -> &dyn Goal {
        &self.intent
    }

    fn read_failed(_deleting: bool, message: String) -> Verdict {
        Verdict::Unknown("ReadFailed", message)
    }

    fn presence(&self, snapshot: &Snapshot) -> Presence {
        match self.intent.profile(&snapshot.inventory) {
            Some(_) => Presence::Seen,
            None => Presence::ToBeMade,
        }
    }

    fn hold(&self, pass: &mut Pass<'_>, observed: &Observed) -> Result<(), Exit> {
        let seen = &observed.observation.snapshot.inventory;
        let is_taken_over = self.intent.profile(seen).is_some()
            && metadata::annotation(pass.object(), keys::APPLIED_TAGS).is_none();
        if is_taken_over && let Some(verdict) = takeover::hold(pass, &observed.plan) {
            let mut conditions = pass.conditions();
            fargate::write_back(&mut conditions, &self.intent, seen);
            conditions.set(TAKEOVER_APPROVED, verdict);
            return Err(Exit::Held);
        }
        pass.conditions().remove(TAKEOVER_APPROVED);
        Ok(())
    }

    fn record(&mut self, pass: &mut Pass<'_>, _observed: &Observed) -> Recorded {
        fargate::record(pass.object_mut(), &self.intent, false);
        if let Some(cluster) = &self.cluster {
            join(pass.object_mut(), cluster);
        }
        Recorded::InSpec
    }

    fn show_progress(&self, conditions: &mut Conditions<'_>, unfinished: &Unfinished) {
        fargate::set_conditions(conditions, unfinished);
    }

    fn write_back(&mut self, pass: &mut Pass<'_>, converged: &Converged) -> Conclusion {
        let outcome = &converged.outcome;
        if outcome.end == End::Settled {
            fargate::record(pass.object_mut(), &self.intent, converged.may_forget);
        }
        let mut conditions = pass.conditions();
        fargate::write_back(&mut conditions, &self.intent, &outcome.snapshot.inventory);
        fargate::set_conditions(&mut conditions, &converged.unfinished);
        conditions.show_withheld(&outcome.plan);
        Conclusion::Save
    }
}

/// `clusterctl move` takes along only what a Cluster owns.
fn join(profile: &mut Value, cluster: &ClusterView) {
    if metadata::owner(profile, CoreKind::Cluster).is_none() {
        let mut owners = json::items(profile, "metadata.ownerReferences").to_vec();
        owners.push(json!({"apiVersion": cluster.api_version, "kind": CoreKind::Cluster.name(), "name": cluster.name, "uid": cluster.uid}));
        json::set(profile, "metadata.ownerReferences", owners);
    }
}

impl Removable for FargateRemoval {
    const CONDITION: &'static str = PROFILE_READY;
    const AREA: Area = Area::Fargate;

    fn read(pass: &mut Pass<'_>, _owners: &Owners, placement: &Placement) -> Result<Self, Halt> {
        let mut intent = read(pass, placement)?;
        shared_role::note_others(pass, &mut intent.role)?;
        Ok(Self(intent))
    }

    fn remains(&self, seen: &Inventory) -> Vec<Handle> {
        Vec::from_iter(self.0.profile(seen).map(Resource::handle))
    }

    fn show(&self, conditions: &mut Conditions<'_>, unfinished: &Unfinished) {
        fargate::set_conditions(conditions, unfinished);
    }
}
