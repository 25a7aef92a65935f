//! Plans what goes into an EKS cluster: a pure function from what is wanted and what the cluster holds to changes.
//!
//! It has other credentials than AWS and its reads do not lag, so the engine has no part in it.

mod aws_auth;
mod networking;

use std::collections::{BTreeMap, BTreeSet};

pub use aws_auth::Mapping;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cluster::ClusterIntent;
use crate::model::*;
use crate::names::role;
use crate::{Area, Change, Line, Obstacle};

/// What the spec itself says.
#[derive(Clone, Debug, Default, Hash)]
pub struct WorkloadIntent {
    pub mappings: Vec<Mapping>,
    /// Kubernetes' `EnvVar`s, for the VPC CNI.
    pub cni_env: Vec<Value>,
    pub removes_cni: bool,
    pub removes_proxy: bool,
    pub record: WorkloadRecord,
    /// It comes from CAPA, so what the cluster holds of this intent was put there for its sake.
    pub is_inherited: bool,
}

/// What we have put into a cluster. Only this may be removed again. It is stored on the object: its JSON form must stay
/// readable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadRecord {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub mappings: BTreeSet<Mapping>,
    /// For each variable that we have set, the one that it has replaced.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub cni_env: BTreeMap<String, Option<Value>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pod_networks: bool,
    /// It is a sample, which its users may delete.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub trust_policy: bool,
}

impl WorkloadRecord {
    pub(crate) fn has_node_roles(&self) -> bool {
        self.mappings.iter().any(Mapping::is_for_nodes)
    }
}

/// An object of a cluster's, or without a name, all of a kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub api_version: &'static str,
    pub kind: &'static str,
    /// Empty for a kind that has none.
    pub namespace: &'static str,
    pub name: String,
}

impl Place {
    fn new(
        api_version: &'static str,
        kind: &'static str,
        namespace: &'static str,
        name: &str,
    ) -> Self {
        Self {
            api_version,
            kind,
            namespace,
            name: name.into(),
        }
    }

    pub fn title(&self) -> String {
        match self.namespace {
            "" => format!("{} {}", self.kind, self.name),
            namespace => format!("{} {namespace}/{}", self.kind, self.name),
        }
    }

    /// A new object for this place.
    fn blank(&self) -> Value {
        let mut metadata = json!({"name": self.name});
        if !self.namespace.is_empty() {
            set(&mut metadata, "namespace", self.namespace.into());
        }
        json!({"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata})
    }
}

/// What was found at each place: an object, or the items of a list. What does not exist is left out.
pub type Contents = BTreeMap<Place, Value>;

#[derive(Clone, Debug, PartialEq)]
pub struct WorkloadChange {
    pub change: Change,
    pub area: Area,
    pub place: Place,
    /// The whole object. Unless it is new it has the version that was read, so that no one's edit is overwritten.
    pub object: Value,
    pub lines: Vec<Line>,
    /// Those of the lines that let someone other than nodes in, or shut anyone out.
    pub access: Vec<Line>,
}

impl WorkloadChange {
    pub fn title(&self) -> String {
        let verb = match self.change {
            Change::Create => "create",
            Change::Delete => "delete",
            Change::Update | Change::Wait => "update",
        };
        format!("{verb} {} in the cluster", self.place.title())
    }
}

#[derive(Clone, Debug, Default)]
pub struct WorkloadPlan {
    pub changes: Vec<WorkloadChange>,
    pub obstacles: Vec<Obstacle>,
    /// The record to store before any change is made.
    pub claimed: WorkloadRecord,
    /// The record once all have been.
    pub settled: WorkloadRecord,
}

/// The spec's intent, with all that it needs to know of AWS.
pub struct Workload {
    cluster: String,
    intent: WorkloadIntent,
    /// The ARNs of the roles of nodes, if `aws-auth` is what lets them in.
    node_roles: BTreeSet<String>,
    node_failures: Vec<String>,
    /// The recorded mappings of nodes that may still be needed, whatever the spec says.
    spared: BTreeSet<Mapping>,
    /// The subnet for pods in each zone, and the group that they join there.
    pod_subnets: BTreeMap<String, String>,
    pod_group: String,
    trust_policy: Option<String>,
}

impl ClusterIntent {
    /// Absent unless its control plane is EKS, and it can be planned.
    pub fn workload(&self, snapshot: &Snapshot) -> Option<Workload> {
        let eks = self.eks.as_ref()?;
        let seen = &snapshot.inventory;
        let layout = self.layout(snapshot)?;
        let cluster = seen.eks_clusters.get(&eks.id());
        let nodes = eks.node_roles(seen);
        let mut spared = eks.workload.record.mappings.clone();
        spared.retain(|mapping| {
            mapping.is_for_nodes() && (!nodes.is_complete || eks.is_node_groups_role(&mapping.arn))
        });

        let mut workload = Workload {
            cluster: self.name.clone(),
            intent: eks.workload.clone(),
            node_roles: BTreeSet::new(),
            node_failures: Vec::new(),
            spared,
            pod_subnets: BTreeMap::new(),
            pod_group: layout.groups.get(role::NODE)?.to_string(),
            trust_policy: None,
        };
        // Until the cluster has left `aws-auth` behind, its nodes need their rows.
        let mode = cluster.map_or(eks.mode.unwrap_or_default(), |cluster| cluster.mode);
        if mode != AuthMode::Api {
            workload.node_roles = nodes.arns;
            workload.node_failures = nodes.failures;
        }
        for subnet in layout.subnets.iter().filter(|subnet| subnet.for_pods_only) {
            workload
                .pod_subnets
                .insert(subnet.zone.clone(), subnet.id.to_string());
        }
        if eks.has_oidc_provider && !eks.workload.record.trust_policy {
            let provider = seen.oidc_providers.iter().next();
            workload.trust_policy = provider.and_then(|provider| provider.trust_policy(seen));
        }
        Some(workload)
    }
}

impl OidcProvider {
    /// Absent if the account is not among `seen`.
    pub fn arn(&self, seen: &Inventory) -> Option<String> {
        Some(seen.accounts.iter().next()?.oidc_provider_arn(&self.id))
    }

    /// For a role that a service account is to assume, with placeholders for which.
    pub fn trust_policy(&self, seen: &Inventory) -> Option<String> {
        let subject = "system:serviceaccount:${SERVICE_ACCOUNT_NAMESPACE}:${SERVICE_ACCOUNT_NAME}";
        let statement = json!({
            "Effect": "Allow",
            "Principal": {"Federated": self.arn(seen)?},
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Condition": {"ForAnyValue:StringLike": {format!("{}:sub", self.id): subject}},
        });
        Some(json!({"Version": "2012-10-17", "Statement": [statement]}).to_string())
    }
}

fn trust_policy_place() -> Place {
    Place::new(
        "v1",
        "ConfigMap",
        "default",
        "boilerplate-oidc-trust-policy",
    )
}

impl Workload {
    /// With none, the cluster need not be reached.
    pub fn reads(&self) -> Vec<Place> {
        let mut places = Vec::from_iter(aws_auth::reads(self));
        places.extend(networking::reads(self));
        places.extend(self.trust_policy.as_ref().map(|_| trust_policy_place()));
        places
    }

    /// For a cluster that does not exist yet.
    pub fn plan_for_new_cluster(&self, has_stock_addons: bool) -> WorkloadPlan {
        let contents = if has_stock_addons {
            networking::stock_contents()
        } else {
            Contents::new()
        };
        WorkloadPlan {
            // An add-on may bring what is missing.
            obstacles: Vec::new(),
            ..self.plan(&contents)
        }
    }

    pub fn plan(&self, contents: &Contents) -> WorkloadPlan {
        let mut plan = WorkloadPlan {
            claimed: self.intent.record.clone(),
            settled: self.intent.record.clone(),
            ..WorkloadPlan::default()
        };
        aws_auth::plan(self, contents, &mut plan);
        networking::plan(self, contents, &mut plan);
        if let Some(policy) = &self.trust_policy {
            let place = trust_policy_place();
            if !contents.contains_key(&place) {
                let mut object = place.blank();
                set(&mut object, "data", json!({"trust-policy.json": policy}));
                plan.add(
                    Change::Create,
                    Area::IdentityProvider,
                    place,
                    object,
                    Vec::new(),
                );
            }
            plan.settled.trust_policy = true;
        }
        plan
    }
}

impl WorkloadPlan {
    fn add(&mut self, change: Change, area: Area, place: Place, object: Value, lines: Vec<Line>) {
        self.changes.push(WorkloadChange {
            change,
            area,
            place,
            object,
            lines,
            access: Vec::new(),
        });
    }

    fn obstruct(&mut self, area: Area, message: String) {
        self.obstacles.push(Obstacle { area, message });
    }
}

fn set(object: &mut Value, field: &str, value: Value) {
    if let Value::Object(fields) = object {
        fields.insert(field.into(), value);
    }
}
