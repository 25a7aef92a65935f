//! Foretells what Cluster API would do to the machines of a MachineDeployment or a control plane.

use std::collections::BTreeSet;

use futures::future::join_all;
use slackwater_api::catalog::ObjectName;
use slackwater_api::machine_group::{MachineGroup, Members, Past, Recipe};
use slackwater_api::{any_cluster, metadata};
use slackwater_engine::{Engine, Memory};
use slackwater_plan::machine::Blueprint;
use slackwater_plan::model::Snapshot;
use slackwater_plan::names::{self, role};

use super::GivenCluster;
use crate::host::Host;
use crate::settings::Settings;
use crate::store::Inputs;

#[derive(Clone, Debug)]
pub struct Forecast {
    pub group: ObjectName,
    pub basis: Basis,
    pub replaced: u64,
    /// The fields for which they are replaced.
    pub causes: Vec<String>,
    pub waits_for_deletion: bool,
    pub added: u64,
    pub removed: u64,
    /// Why a launch would fail, and what could not be checked.
    pub warnings: Vec<String>,
}

/// What the group was compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The objects in a management cluster, as Cluster API does.
    Objects,
    /// Its instances, which show only a few fields.
    Instances,
    /// It has no instance, or they could not be read.
    Nothing,
}

impl Forecast {
    /// Without a management cluster, the number of instances says little: `apply` launches none of them.
    pub fn has_changes(&self) -> bool {
        self.replaced > 0 || self.basis == Basis::Objects && self.added + self.removed > 0
    }

    fn compare_objects(&mut self, new: &Recipe, old: &Recipe, machines: u64) {
        self.basis = Basis::Objects;
        self.causes = new.causes_since(old);
        self.warnings.extend(new.doubts_since(old));
        if let Some(replicas) = new.replicas
            && new.replicas != old.replicas
        {
            self.resize(old.replicas.unwrap_or(machines), replicas);
        }
        if !self.causes.is_empty() {
            self.replaced = machines.saturating_sub(self.removed);
        }
    }

    fn compare_instances(
        &mut self,
        group: &MachineGroup,
        cluster: &GivenCluster,
        blueprint: &Blueprint,
        snapshot: &Snapshot,
    ) {
        let mut causes = BTreeSet::new();
        let mut running = 0;
        let mut unjudged = BTreeSet::new();
        let mut has_strangers = false;
        for (machine, instance) in blueprint.instances(&snapshot.inventory) {
            let is_control_plane =
                names::has(&instance.tags, names::ROLE, role::CONTROL_PLANE_MACHINE);
            let has_it =
                |group: &MachineGroup| group.has_machine(cluster.name(), machine, is_control_plane);
            if !has_it(group) {
                let mut owners = cluster.members.iter().flat_map(|member| &member.owner);
                let is_known = cluster.groups.iter().any(has_it)
                    || owners.any(|owner| metadata::name(owner) == machine);
                has_strangers |= !is_control_plane && !is_known;
                continue;
            }
            let fields = blueprint.outdates(instance, snapshot);
            self.basis = Basis::Instances;
            self.replaced += u64::from(!fields.is_empty());
            running += 1;
            causes.extend(fields);
            if !blueprint.can_judge_image(instance, snapshot) {
                unjudged.insert(format!(
                    "image {} cannot be read, so the version of its machines is not compared",
                    instance.image
                ));
            }
        }
        self.warnings.extend(unjudged);
        if running == 0 && has_strangers && !matches!(group.members, Members::ControlPlane) {
            self.warnings.push("no instance is named after it, so any that it has under other names are not compared. Use --live".into());
        }
        self.causes = causes.into_iter().map(str::to_owned).collect();
        self.resize(running, group.recipe.replicas.unwrap_or(running));
        self.replaced = self.replaced.min(running - self.removed);
    }

    fn resize(&mut self, from: u64, to: u64) {
        self.added = to.saturating_sub(from);
        self.removed = from.saturating_sub(to);
    }
}

/// Nothing that goes wrong here is more than a warning, since a run launches none of these machines.
pub(super) async fn of_cluster(
    cluster: &GivenCluster,
    host: &dyn Host,
    settings: &Settings,
) -> Vec<Forecast> {
    let forecast = |group| of_group(group, cluster, host, settings);
    join_all(cluster.groups.iter().map(forecast)).await
}

async fn of_group(
    group: &MachineGroup,
    cluster: &GivenCluster,
    host: &dyn Host,
    settings: &Settings,
) -> Forecast {
    let mut forecast = Forecast {
        group: group.name.clone(),
        basis: Basis::Nothing,
        replaced: 0,
        causes: Vec::new(),
        waits_for_deletion: group.recipe.waits_for_deletion,
        added: 0,
        removed: 0,
        warnings: Vec::new(),
    };
    match &group.past {
        Past::Stored {
            recipe,
            machines,
            outdated,
        } => {
            forecast.compare_objects(&group.recipe, recipe, *machines);
            if *outdated > 0 && forecast.causes.is_empty() {
                forecast.warnings.push(format!(
                    "an earlier edit has yet to replace {outdated} of its machines"
                ));
            }
        }
        Past::Absent => {
            forecast.basis = Basis::Objects;
            forecast.added = group.recipe.replicas.unwrap_or(1);
        }
        Past::Unknown => {}
    }
    match observe(group, cluster, host, settings).await {
        Ok((blueprint, snapshot)) => {
            forecast.warnings.extend(blueprint.faults(&snapshot));
            forecast.warnings.extend(Blueprint::unchecked(&snapshot));
            if let Past::Unknown = group.past {
                forecast.compare_instances(group, cluster, &blueprint, &snapshot);
            }
        }
        Err(reason) => forecast.warnings.push(reason),
    }
    forecast
}

async fn observe(
    group: &MachineGroup,
    cluster: &GivenCluster,
    host: &dyn Host,
    settings: &Settings,
) -> Result<(Blueprint, Snapshot), String> {
    let infrastructure = &cluster.infrastructure;
    let placement = any_cluster::placement(infrastructure.kind, &infrastructure.object)
        .map_err(|error| error.to_string())?;
    let name_in_aws = match placement.eks {
        Some(_) => &placement.cluster,
        None => cluster.name(),
    };
    let blueprint = group.blueprint(name_in_aws, &placement, &settings.gates)?;
    let session = host
        .sign_in(&placement.login, &mut Inputs::default())
        .await
        .map_err(|error| error.to_string())?;
    let engine = Engine {
        cloud: &session.cloud,
        memory: &Memory::new(settings.timing, settings.seed),
    };
    let observation = engine
        .observe(&blueprint)
        .await
        .map_err(|failure| failure.to_string())?;
    Ok((blueprint, observation.snapshot))
}
