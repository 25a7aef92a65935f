//! Stands in for the manifest of a cluster that was found by its tags.

use serde_json::{Value, json};
use slackwater_plan::census::Sighting;

use crate::{ObjectKind, any_cluster, defaults, json, metadata};

/// An object that leads to what the cluster has. It is enough to describe or to delete it, and for nothing else.
pub fn as_object(sighting: &Sighting, namespace: &str, region: &str) -> (ObjectKind, Value) {
    let kind = match sighting.eks {
        Some(_) => ObjectKind::ControlPlane,
        None => ObjectKind::Cluster,
    };
    let mut object = json!({
        "apiVersion": kind.api_version(),
        "kind": kind.name(),
        "metadata": {"name": sighting.name, "namespace": namespace},
        "spec": {"region": region},
    });
    let vpc = sighting.vpc.as_ref().map(ToString::to_string);
    json::set_or_remove(&mut object, "spec.network.vpc.id", vpc);
    json::set_or_remove(&mut object, "spec.s3Bucket.name", sighting.bucket.clone());
    match &sighting.eks {
        Some(eks) => {
            json::set(&mut object, "spec.eksClusterName", eks.name.as_str());
            json::set_or_remove(
                &mut object,
                "spec.roleName",
                eks.role_arn.rsplit('/').next(),
            );
        }
        // No name is claimed, so only load balancers with the owner tag count.
        None => json::set(
            &mut object,
            "spec.controlPlaneLoadBalancer.loadBalancerType",
            "disabled",
        ),
    }
    // Without a mark, only a record tells that the groups in a borrowed VPC are this object's.
    if !sighting.is_marked {
        for (role, id) in &sighting.groups {
            let groups = json::slot(&mut object, "status.networkStatus.securityGroups");
            *json::member(groups, role) = json!({"id": id.to_string(), "name": role});
        }
    }
    defaults::apply(kind, &mut object);
    (kind, object)
}

/// Whether `object`, an AWSCluster or AWSManagedControlPlane, is that of the cluster found in `account` and `region`.
pub fn is_claimed_by(
    sighting: &Sighting,
    account: &str,
    region: &str,
    kind: ObjectKind,
    object: &Value,
) -> bool {
    let Ok(placement) = any_cluster::placement(kind, object) else {
        // It cannot be told not to be.
        return metadata::cluster_name(object) == sighting.name;
    };
    let has_the_name =
        [metadata::cluster_name(object), &placement.cluster].contains(&sighting.name.as_str());
    let is_in_place = placement.login.region == region
        && placement.account.is_none_or(|recorded| recorded == account);
    let is_no_namesake = match (&placement.vpc, &sighting.vpc) {
        (Some(recorded), Some(found)) => recorded == found,
        _ => sighting
            .namespace
            .as_ref()
            .is_none_or(|namespace| *namespace == placement.login.namespace),
    };
    has_the_name && is_in_place && is_no_namesake
}
