//! Raising `availabilityZoneUsageLimit`.

use serde_json::{Value, json};
use slackwater_api::{json, metadata};
use slackwater_plan::model::*;
use slackwater_sim::{Front, Operator, run, specs};

use crate::support::*;

/// The public range and then the private one.
fn ranges_in(operator: &Operator, zone: &str) -> Vec<String> {
    let world = operator.account.truth();
    let mut subnets: Vec<_> = world
        .subnets
        .iter()
        .filter(|subnet| subnet.zone.ends_with(zone))
        .collect();
    subnets.sort_by_key(|subnet| std::cmp::Reverse(subnet.name()));
    subnets
        .iter()
        .map(|subnet| subnet.cidr.unwrap().to_string())
        .collect()
}

#[test]
fn each_new_zone_takes_a_part_of_what_is_free() {
    for front in [Front::Controller, Front::CommandLine] {
        run(async {
            let mut operator = cluster(json!({}), &[]);
            operator.front = front;
            operator.settle().await;
            for (limit, zone, expected) in [
                (3, "c", ["10.0.224.0/20", "10.0.192.0/19"]),
                (4, "d", ["10.0.248.0/22", "10.0.240.0/21"]),
            ] {
                operator.edit(LIMIT, json!(limit));
                rest(&mut operator).await;
                assert_eq!(ranges_in(&operator, zone), expected);
            }
            assert_eq!(rest(&mut operator).await, NOTHING);
            assert_eq!(notices(&operator).await, "");
        });
    }
}

#[test]
fn a_full_vpc_says_so_and_grows_into_another_range() {
    run(async {
        let mut operator = cluster(
            json!({"network": {"vpc": {"availabilityZoneUsageLimit": 1}}}),
            &[],
        );
        operator.settle().await;
        operator.edit(LIMIT, json!(2));
        assert_eq!(rest(&mut operator).await, NOTHING);
        assert_says(
            &notices(&operator).await,
            "no room for subnets in us-east-2b",
        );

        operator.edit(
            "network.vpc.secondaryCidrBlocks",
            json!([{"ipv4CidrBlock": "10.1.0.0/16"}]),
        );
        rest(&mut operator).await;
        assert_eq!(ranges_in(&operator, "b"), ["10.1.128.0/18", "10.1.0.0/17"]);
        assert_eq!(
            operator.object()["status"]["failureDomains"]
                .to_string()
                .matches("controlPlane")
                .count(),
            2
        );
    });
}

#[test]
fn only_a_raise_adds_a_zone() {
    run(async {
        let mut operator = cluster(json!({}), &[]);
        operator.settle().await;

        // As CAPA or an earlier release would have left it.
        operator.edit(LIMIT, json!(3));
        operator.update(|object| metadata::remove_annotation(object, "slackwater/zone-limit"));
        assert_eq!(rest(&mut operator).await, NOTHING);

        let listed = json::items(&operator.object(), "spec.network.subnets").to_vec();
        operator.edit("network.subnets", Value::from(&listed[..2]));
        annotate(&operator, PRUNE, "true");
        rest(&mut operator).await;
        assert_eq!(operator.account.truth().subnets.iter().count(), 2);
    });
}

#[test]
fn subnets_of_the_users_own_get_none_added() {
    run(async {
        let mut operator = cluster(json!({"network": {"subnets": specs::subnets(2)}}), &[]);
        operator.settle().await;
        operator.edit(LIMIT, json!(3));
        assert_eq!(rest(&mut operator).await, NOTHING);
        assert_says(
            &format!("{:?}", operator.warnings()),
            "add theirs to network.subnets",
        );
    });
}

#[test]
fn machines_in_a_zone_from_another_range_reach_an_internal_api() {
    run(async {
        let mut fields = internal();
        fields["network"] = json!({"vpc": {"availabilityZoneUsageLimit": 1, "secondaryCidrBlocks": [{"ipv4CidrBlock": "10.1.0.0/16"}]}});
        let mut operator = cluster(fields, &[]);
        operator.settle().await;
        operator.edit(LIMIT, json!(2));
        operator.settle().await;
        put_in_service(&mut operator).await;
        watch(&operator);
    });
}

#[test]
fn subnets_that_happen_to_fit_a_default_layout_keep_their_sides_once_they_are_not_listed() {
    run(async {
        let mut operator = cluster(
            json!({"network": {"subnets": specs::subnets(2)}}),
            &[(PRUNE, "true")],
        );
        operator.front = Front::CommandLine;
        operator.settle().await;
        operator.edit("network.subnets", Value::Null);
        assert_eq!(rest(&mut operator).await, NOTHING);
    });
}
