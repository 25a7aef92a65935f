//! Works out what Cluster API makes of a Cluster and its ClusterClass: templates, variables and inline patches.
//!
//! It yields the state at the end of a rollout, and only the parts that bear on AWS.

mod class;
mod expander;
mod go_template;
mod patches;
mod variables;

use std::collections::BTreeSet;

pub use class::{CLUSTER_CLASS, Class, TemplateRef, class_of};
use serde_json::{Value, json};

use self::class::{Workers, either};
use self::expander::Expander;
use crate::catalog::{Catalog, ObjectName};
use crate::machine_group::MachineGroup;
use crate::{ObjectKind, json, metadata};

/// Stands for the five random characters that end the name of each object that Cluster API makes.
const RANDOM_ENDING: &str = "xxxxx";
/// In a built-in variable, what only a management cluster can tell.
const UNKNOWN: &str = "unknown-to-slackwater";

#[derive(Debug)]
pub struct Expansion {
    pub kind: ObjectKind,
    /// The AWSCluster or the AWSManagedControlPlane.
    pub infrastructure: Value,
    pub groups: Vec<MachineGroup>,
    pub pools: Vec<Pool>,
}

#[derive(Debug)]
pub struct Pool {
    /// In the topology.
    pub name: String,
    /// Its MachinePool and the object that this refers to. Absent until Cluster API has given them their names.
    pub objects: Option<[Value; 2]>,
    /// The spec of its bootstrap config, or why that cannot be worked out.
    bootstrap: Option<Result<Value, String>>,
}

/// Each with the reason.
#[derive(Clone, Debug, PartialEq)]
pub enum Unexpanded {
    /// Cluster API would refuse it, or fail on it.
    Invalid(String),
    Unknown(String),
}

impl Expansion {
    /// The field in which the Cluster refers to its infrastructure, and what it holds.
    pub fn reference(&self) -> (&'static str, Value) {
        let field = match self.kind {
            ObjectKind::ControlPlane => "spec.controlPlaneRef",
            _ => "spec.infrastructureRef",
        };
        (
            field,
            json!({"kind": self.kind.name(), "name": metadata::name(&self.infrastructure)}),
        )
    }

    /// What a plan cannot show of it. `earlier` is the one that a management cluster has now.
    pub fn doubts(&self, earlier: Option<&Self>) -> Vec<String> {
        let mut doubts = Vec::new();
        let has_random_name = metadata::name(&self.infrastructure).ends_with(RANDOM_ENDING);
        if self.kind == ObjectKind::ControlPlane
            && has_random_name
            && json::text(&self.infrastructure, "spec.eksClusterName").is_empty()
        {
            doubts.push(format!("its name in EKS ends in five characters of Cluster API's choosing, shown as {RANDOM_ENDING}"));
        }
        for pool in self.pools.iter().filter(|pool| pool.objects.is_none()) {
            doubts.push(format!(
                "pool {} is not planned, since only Cluster API can tell its name in AWS",
                pool.name
            ));
        }
        for pool in earlier.iter().flat_map(|earlier| &earlier.pools) {
            let name = &pool.name;
            match self.pools.iter().find(|kept| kept.name == *name) {
                None => doubts.push(format!("Cluster API would delete pool {name} with its nodes, which is not among the steps")),
                Some(kept) if kept.bootstrap != pool.bootstrap => {
                    doubts.push(format!("the bootstrap config of pool {name} changes, and what that does to its nodes is not planned"));
                }
                Some(_) => {}
            }
        }
        doubts
    }
}

/// A Cluster's class, and the templates of that one if `catalog` has it. Empty if it has no class.
pub fn sources_of(cluster: &Value, catalog: &Catalog) -> BTreeSet<ObjectName> {
    let Some(name) = class_of(cluster) else {
        return BTreeSet::new();
    };
    let templates = catalog
        .get(&name)
        .into_iter()
        .flat_map(|class| Class(class).templates());
    templates
        .map(|template| template.name)
        .chain([name])
        .collect()
}

impl Unexpanded {
    pub fn reason(&self) -> &str {
        let (Self::Invalid(reason) | Self::Unknown(reason)) = self;
        reason
    }
}

/// `catalog` has the class and its templates, and any objects that Cluster API has made for `cluster`.
pub fn expand(cluster: &Value, catalog: &Catalog) -> Result<Expansion, Unexpanded> {
    let name =
        class_of(cluster).ok_or(Unexpanded::Invalid("its topology names no class".into()))?;
    let class = Class(catalog.get(&name).ok_or_else(|| missing(&name))?);
    let is_external = |patch: &&Value| {
        let generates = either(
            patch,
            [
                "external.generatePatchesExtension",
                "external.generateExtension",
            ],
        );
        !generates.is_null() || !json::get(patch, "external.discoverVariablesExtension").is_null()
    };
    if let Some(patch) = class.list("patches").iter().find(is_external) {
        let name = json::text(patch, "name");
        return Err(Unexpanded::Unknown(format!(
            "the patch {name} is external, and only its extension knows what it does"
        )));
    }
    let expander = Expander {
        cluster,
        class,
        catalog,
        variables: variables::of_cluster(class, cluster)?,
    };
    let (kind, infrastructure) = expander.infrastructure()?;
    let mut groups = Vec::from_iter(expander.control_plane_machines()?);
    for deployment in expander.workers(Workers::Deployments) {
        groups.extend(expander.deployment(deployment)?);
    }
    let pools: Result<_, _> = expander
        .workers(Workers::Pools)
        .iter()
        .map(|pool| expander.pool(pool))
        .collect();
    Ok(Expansion {
        kind,
        infrastructure,
        groups,
        pools: pools?,
    })
}

fn missing(name: &ObjectName) -> Unexpanded {
    Unexpanded::Unknown(format!("{name} is not at hand"))
}
