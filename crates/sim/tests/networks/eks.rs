//! The same networks under an EKS control plane.

use serde_json::{Value, json};
use slackwater_api::ObjectKind;
use slackwater_sim::{Account, Operator, run, specs};

use crate::support::*;

fn control_plane(fields: Value) -> Operator {
    let account = Account::new(1);
    account.prepare_for_eks();
    let mut spec = json!({"region": "us-east-2", "version": "v1.32.0", "network": {"vpc": {"availabilityZoneUsageLimit": 2}}});
    json_patch::merge(&mut spec, &fields);
    Operator::of_kind(ObjectKind::ControlPlane, &account, "default", "demo", spec)
}

#[test]
fn routes_go_only_once_the_private_endpoint_is_there() {
    run(async {
        let mut operator = control_plane(json!({}));
        rest(&mut operator).await;
        annotate(&operator, NAT, "none");
        assert_says(&refusal(&mut operator).await, "endpointAccess.private");

        operator.edit("endpointAccess.private", json!(true));
        annotate(&operator, ENDPOINTS, "ec2,ecr.api,s3");
        assert_says(&notices(&operator).await, "lists ecr.dkr (for images)");
        operator
            .run_for(tokio::time::Duration::from_secs(1500), |operator| {
                let world = operator.account.truth();
                let routes = world
                    .route_tables
                    .iter()
                    .flat_map(|table| table.routes.values())
                    .count();
                assert!(
                    routes == 4
                        || world
                            .eks_clusters
                            .iter()
                            .all(|cluster| cluster.endpoint.private)
                );
            })
            .await;
        assert_eq!(live_nats(&operator.account.truth()), 0);
    });
}

#[test]
fn nodes_do_not_leave_from_an_address_that_the_endpoint_does_not_admit() {
    run(async {
        let mut operator = control_plane(json!({}));
        annotate(&operator, NAT, "single");
        rest(&mut operator).await;
        let addresses = |operator: &Operator| {
            Value::from_iter(
                operator
                    .account
                    .truth()
                    .addresses
                    .iter()
                    .map(|address| address.ip.to_string()),
            )
        };
        operator.edit("endpointAccess.publicCIDRs", addresses(&operator));
        rest(&mut operator).await;

        annotate(&operator, NAT, "per-zone");
        assert_eq!(
            rest(&mut operator).await,
            ["AllocateAddress", "CreateNatGateway"]
        );
        assert_says(
            &notices(&operator).await,
            "/32 in endpointAccess.publicCIDRs",
        );
        operator.edit("endpointAccess.publicCIDRs", addresses(&operator));
        assert_eq!(
            rest(&mut operator).await,
            ["UpdateClusterConfig", "ReplaceRoute"]
        );
    });
}

#[test]
fn subnets_for_pods_keep_their_ranges_when_zones_are_added() {
    run(async {
        let mut operator = control_plane(
            json!({"secondaryCidrBlock": "100.64.0.0/16", "network": {"vpc": {"availabilityZoneUsageLimit": 3}}}),
        );
        rest(&mut operator).await;
        operator.edit(LIMIT, json!(5));
        rest(&mut operator).await;
        let world = operator.account.truth();
        let for_pods = world
            .subnets
            .iter()
            .filter(|subnet| subnet.cidr.unwrap().to_string().starts_with("100."));
        assert_eq!([for_pods.count(), world.subnets.iter().count()], [4, 14]);
        assert_says(
            &notices(&operator).await,
            "no room left for a subnet for pods in us-east-2e",
        );
    });
}

#[test]
fn what_eks_has_no_use_for_is_refused() {
    for (key, value) in [(NAME, API), ("slackwater/node-port-range", "20000-30000")] {
        run(async {
            let mut operator = control_plane(json!({}));
            annotate(&operator, key, value);
            assert_says(&refusal(&mut operator).await, key);
        });
    }
}

#[test]
fn the_private_endpoint_goes_only_once_the_routes_are_back() {
    run(async {
        let mut operator = control_plane(
            json!({"endpointAccess": {"private": true}, "network": {"subnets": specs::subnets(2)}}),
        );
        annotate(&operator, NAT, "none");
        rest(&mut operator).await;
        annotate(&operator, NAT, "single");
        operator.edit("endpointAccess", Value::Null);
        let writes = rest(&mut operator).await;
        assert_eq!(
            writes[2..],
            ["CreateRoute", "CreateRoute", "UpdateClusterConfig"]
        );
    });
}
