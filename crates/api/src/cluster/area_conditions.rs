//! The condition that each area of a cluster has.

use slackwater_plan::Area;

use crate::conditions::{Conditions, Unfinished, Verdict};
use crate::{json, metadata};

/// Each area with its condition, and the reasons while it is in progress and when it has failed.
#[rustfmt::skip]
const AREAS: [(Area, &str, &str, &str); 13] = [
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

/// Sets the condition of each area, and `Ready` from them.
pub fn set_conditions(conditions: &mut Conditions, unfinished: &Unfinished) {
    let summarised = set_areas(conditions, unfinished, |_| true);
    conditions.summarise(&summarised);
}

/// For a cluster that has neither a load balancer nor a bucket. Returns the conditions that count for `Ready`.
pub(crate) fn set_network_conditions(
    conditions: &mut Conditions,
    unfinished: &Unfinished,
) -> Vec<&'static str> {
    set_areas(conditions, unfinished, |area| {
        !matches!(area, Area::LoadBalancers | Area::Bucket)
    })
}

fn set_areas(
    conditions: &mut Conditions,
    unfinished: &Unfinished,
    applies: fn(Area) -> bool,
) -> Vec<&'static str> {
    let deleting = metadata::is_deleting(conditions.object);
    let has_bastion = json::get(conditions.object, "spec.bastion.enabled") == true;
    let has_endpoint = !json::text(conditions.object, "spec.controlPlaneEndpoint.host").is_empty();
    let mut summarised = Vec::new();
    for (area, name, working, failed) in AREAS.into_iter().filter(|(area, ..)| applies(*area)) {
        let state = unfinished.get(&area);
        // During a deletion, `Ready` names what is left rather than what has gone.
        if !deleting || unfinished.is_empty() || state.is_some() {
            summarised.push(name);
        }
        let verdict = match state {
            None if area == Area::Bastion && !has_bastion => {
                conditions.remove(name);
                continue;
            }
            None if deleting => Verdict::Waiting("Deleted", String::new()),
            None if area == Area::LoadBalancers && !has_endpoint => Verdict::Waiting(
                "WaitForExternalControlPlaneEndpoint",
                "waiting for someone to set spec.controlPlaneEndpoint".into(),
            ),
            Some(_) if deleting => Verdict::of_area(state, "Deleting", "DeletingFailed"),
            _ => Verdict::of_area(state, working, failed),
        };
        conditions.set(name, verdict);
    }
    summarised
}
