//! Conditions, under CAPA's types and reasons. Setting one to what it already says changes nothing.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use slackwater_plan::Area;

use crate::json;

pub const READY: &str = "Ready";
pub const PAUSED: &str = "Paused";
const LONGEST_MESSAGE: usize = 4096;

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    True,
    /// True, for a condition that reports a state rather than health.
    Is(&'static str),
    Not(&'static str),
    Waiting(&'static str, String),
    Failed(&'static str, String),
    Unknown(&'static str, String),
}

/// Why an area is not done.
#[derive(Clone, Debug, PartialEq)]
pub enum Holdup {
    Working(String),
    Failed(String),
}

pub type Holdups = BTreeMap<Area, Holdup>;

/// The conditions of one object at one moment.
pub struct Conditions<'a> {
    pub object: &'a mut Value,
    /// As RFC 3339.
    pub now: &'a str,
}

pub fn find<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    json::items(object, "status.conditions")
        .iter()
        .find(|condition| json::text(condition, "type") == name)
}

impl Conditions<'_> {
    pub fn set(&mut self, name: &str, verdict: Verdict) {
        // A failure is worse once the object has been in service.
        let gravity = if json::get(self.object, "status.ready") == true {
            "Error"
        } else {
            "Warning"
        };
        let (status, severity, reason, message) = match verdict {
            Verdict::True => ("True", None, READY, None),
            Verdict::Is(reason) => ("True", None, reason, None),
            Verdict::Not(reason) => ("False", None, reason, None),
            Verdict::Waiting(reason, message) => ("False", Some("Info"), reason, Some(message)),
            Verdict::Failed(reason, message) => ("False", Some(gravity), reason, Some(message)),
            Verdict::Unknown(reason, message) => ("Unknown", None, reason, Some(message)),
        };
        let message = message
            .filter(|text| !text.is_empty())
            .map(|text| text.chars().take(LONGEST_MESSAGE).collect::<String>());
        self.put(
            name,
            json!({"status": status, "severity": severity, "reason": reason, "message": message}),
        );
    }

    pub fn remove(&mut self, name: &str) {
        if let Some(Value::Array(all)) = json::get_mut(self.object, "status.conditions") {
            all.retain(|condition| json::text(condition, "type") != name);
        }
    }

    /// Sets `Ready` from the worst of `names`.
    pub fn summarise(&mut self, names: &[&str]) {
        let unmet = names
            .iter()
            .filter_map(|name| find(self.object, name))
            .filter(|it| json::text(it, "status") != "True");
        match unmet
            .min_by_key(|condition| json::text(condition, "severity") == "Info")
            .cloned()
        {
            Some(worst) => self.put(READY, worst),
            None => self.set(READY, Verdict::True),
        }
    }

    fn put(&mut self, name: &str, mut condition: Value) {
        let unchanged =
            find(self.object, name).filter(|old| old.get("status") == condition.get("status"));
        let since = unchanged.map_or(self.now, |old| json::text(old, "lastTransitionTime"));
        json::set(&mut condition, "lastTransitionTime", since);
        json::set(&mut condition, "type", name);
        json::set(
            &mut condition,
            "observedGeneration",
            json::get(self.object, "metadata.generation").clone(),
        );
        json::drop_nulls(&mut condition);
        self.remove(name);
        let others = json::get_mut(self.object, "status.conditions").and_then(Value::as_array_mut);
        let mut all = others.map(std::mem::take).unwrap_or_default();
        all.push(condition);
        all.sort_by_cached_key(|it| {
            (
                json::text(it, "type") != READY,
                json::text(it, "type").to_owned(),
            )
        });
        json::set(self.object, "status.conditions", all);
    }

    /// Our own write-back raises the generation, and says nothing that the conditions do not know.
    pub fn renew_generation(&mut self) {
        let generation = json::get(self.object, "metadata.generation").clone();
        let conditions =
            json::get_mut(self.object, "status.conditions").and_then(Value::as_array_mut);
        conditions
            .into_iter()
            .flatten()
            .for_each(|it| json::set(it, "observedGeneration", generation.clone()));
    }

    pub fn set_ready(&mut self, ready: bool) {
        json::set(self.object, "status.ready", ready);
        if ready {
            json::set(self.object, "status.initialization.provisioned", true);
        }
    }

    /// Sets the condition of each area of a cluster, and `Ready` from them.
    pub fn set_cluster(&mut self, holdups: &Holdups) {
        let deleting = json::is_deleting(self.object);
        let lacks_endpoint = json::text(self.object, "spec.controlPlaneEndpoint.host").is_empty();
        for (area, name, working, failed) in CLUSTER_AREAS {
            let is_absent =
                area == Area::Bastion && json::get(self.object, "spec.bastion.enabled") != true;
            match holdups.get(&area).cloned() {
                None if is_absent => self.remove(name),
                None if deleting => self.set(name, Verdict::Waiting("Deleted", String::new())),
                None if area == Area::LoadBalancers && lacks_endpoint => {
                    let message = "waiting for someone to set spec.controlPlaneEndpoint".into();
                    self.set(
                        name,
                        Verdict::Waiting("WaitForExternalControlPlaneEndpoint", message),
                    );
                }
                None => self.set(name, Verdict::True),
                Some(Holdup::Working(text)) => self.set(
                    name,
                    Verdict::Waiting(if deleting { "Deleting" } else { working }, text),
                ),
                Some(Holdup::Failed(text)) => self.set(
                    name,
                    Verdict::Failed(if deleting { "DeletingFailed" } else { failed }, text),
                ),
            }
        }
        let is_open = |(area, ..): &(Area, _, _, _)| {
            !deleting || holdups.is_empty() || holdups.contains_key(area)
        };
        self.summarise(
            &CLUSTER_AREAS
                .into_iter()
                .filter(is_open)
                .map(|(_, name, ..)| name)
                .collect::<Vec<_>>(),
        );
    }
}

/// Each area with its condition, and the reasons while it is at work and when it has failed.
#[rustfmt::skip]
const CLUSTER_AREAS: [(Area, &str, &str, &str); 13] = [
    (Area::Vpc, "VpcReady", "VpcCreationStarted", "VpcReconciliationFailed"),
    (Area::SecondaryCidrs, "SecondaryCidrsReady", "Reconciling", "SecondaryCidrReconciliationFailed"),
    (Area::Subnets, "SubnetsReady", "Reconciling", "SubnetsReconciliationFailed"),
    (Area::InternetGateway, "InternetGatewayReady", "Reconciling", "InternetGatewayFailed"),
    (Area::EgressOnlyGateway, "EgressOnlyInternetGatewayReady", "Reconciling", "EgressOnlyInternetGatewayFailed"),
    (Area::CarrierGateway, "CarrierGatewayReady", "Reconciling", "CarrierGatewayFailed"),
    (Area::NatGateways, "NatGatewaysReady", "NatGatewaysCreationStarted", "NatGatewaysReconciliationFailed"),
    (Area::RouteTables, "RouteTablesReady", "Reconciling", "RouteTableReconciliationFailed"),
    (Area::Endpoints, "VpcEndpointsReadyCondition", "Reconciling", "VpcEndpointsReconciliationFailed"),
    (Area::SecurityGroups, "ClusterSecurityGroupsReady", "Reconciling", "SecurityGroupReconciliationFailed"),
    (Area::Bastion, "BastionHostReady", "BastionCreationStarted", "BastionHostFailed"),
    (Area::LoadBalancers, "LoadBalancerReady", "WaitForDNSName", "LoadBalancerFailed"),
    (Area::Bucket, "S3BucketCreated", "Reconciling", "S3BucketCreationFailed"),
];
