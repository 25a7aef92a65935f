//! The API's own name, and the way from a classic load balancer to an NLB.

use serde_json::json;
use slackwater_api::conditions;
use slackwater_plan::model::*;
use slackwater_plan::value::Id;
use slackwater_plan::write::{Deletable, DnsWrite};
use slackwater_sim::{Front, Habits, Operator, run, specs};

use crate::support::*;

fn add_record(operator: &Operator, name: &str, kind: &str) {
    operator.account.tamper(|world| {
        let zone = world
            .hosted_zones
            .iter()
            .find(|zone| !zone.private && zone.name == "example.com")
            .unwrap();
        let record = DnsRecord {
            others: [kind.into()].into(),
            ..DnsRecord::empty(&zone.id, name)
        };
        world.dns_records.add(record);
    });
}

#[test]
fn a_new_cluster_has_the_name_in_the_closest_zone_that_suits_it_as_its_endpoint() {
    run(async {
        let mut operator = cluster(
            json!({"network": {"vpc": {"ipv6": {}}}}),
            &[(NAME, " API.{cluster}.k8s.Example.com. ")],
        );
        let closest = operator.account.add_hosted_zone("k8s.example.com", false);
        operator.account.add_hosted_zone("c.k8s.example.com", true);
        operator.account.add_hosted_zone("8s.example.com", false);
        operator.settle().await;
        assert_eq!(endpoint(&operator), "api.c.k8s.example.com");
        let world = operator.account.truth();
        let records: Vec<_> = world
            .dns_records
            .iter()
            .map(|record| (&record.zone, record.aliases.len()))
            .collect();
        assert_eq!(records, [(&closest, 2)]);
        assert_says(
            &notices(&operator).await,
            "does not delegate to public zone k8s.example.com",
        );
    });
}

#[test]
fn a_name_that_cannot_be_ours_is_refused_before_any_write() {
    type Preparation = fn(&Operator);
    let cases: [(&str, Preparation, &str); 7] = [
        ("api.example.org", |_| {}, "no public hosted zone"),
        ("api.corp.test", |_| {}, "no public hosted zone"),
        ("https://api.example.com", |_| {}, "is not a host name"),
        (
            API,
            |operator| add_record(operator, API, "CNAME"),
            "a record of type CNAME",
        ),
        (
            "api.k8s.example.com",
            |operator| add_record(operator, "k8s.example.com", "NS"),
            "delegates k8s.example.com",
        ),
        (
            API,
            |operator| drop(operator.account.add_hosted_zone("example.com", false)),
            "could go into",
        ),
        (
            "api.corp.test",
            |operator| {
                operator.edit("controlPlaneLoadBalancer.scheme", json!("internal"));
                operator.edit("network", specs::lend_vpc(&operator.account));
            },
            "ask its owner",
        ),
    ];
    for (name, prepare, cause) in cases {
        run(async {
            let mut operator = cluster(json!({}), &[(NAME, name)]);
            prepare(&operator);
            assert_says(&refusal(&mut operator).await, cause);
        });
    }
}

#[test]
fn another_clusters_name_is_neither_taken_nor_deleted() {
    run(async {
        let first = in_service(json!({}), &[(NAME, API)]).await;
        let mut second = cluster_in(&first.account, "second", json!({}), &[]);
        second.settle().await;
        annotate(&second, NAME, API);
        assert_says(&refusal(&mut second).await, "is another cluster's");
        second.destroy().await;
        assert!(alias_of(&first.account.truth(), API).is_some());
    });
}

#[test]
fn a_record_follows_the_annotation_unless_it_is_the_endpoint() {
    for front in [Front::Controller, Front::CommandLine] {
        run(async {
            let mut operator = cluster(json!({}), &[(NAME, API)]);
            operator.front = front;
            operator.settle().await;
            for (name, expected) in [
                ("b.example.com", vec![API, "b.example.com"]),
                ("c.example.com", vec![API, "c.example.com"]),
                ("", vec![API]),
            ] {
                annotate(&operator, NAME, name);
                rest(&mut operator).await;
                let world = operator.account.truth();
                assert_eq!(
                    Vec::from_iter(world.dns_records.iter().map(|record| &record.name)),
                    expected
                );
            }
            operator.destroy().await;
            assert_eq!(operator.account.truth().dns_records.iter().count(), 0);
        });
    }
}

#[test]
fn a_name_that_was_never_allowed_does_not_keep_its_cluster_alive() {
    run(async {
        let mut operator = in_service(json!({}), &[]).await;
        annotate(&operator, NAME, API);
        operator.account.set_habits(Habits {
            denied: ["route53:ListHostedZones"].into(),
            ..Habits::default()
        });
        operator.destroy().await;
        assert_eq!(operator.account.truth().vpcs.iter().count(), 0);
    });
}

#[test]
fn a_private_zone_does_not_come_to_hide_a_public_one_from_machines_that_run() {
    run(async {
        let mut operator = in_service(internal(), &[]).await;
        operator.account.add_hosted_zone("example.com", true);
        annotate(&operator, NAME, API);
        assert_says(
            &refusal(&mut operator).await,
            "would hide public zone example.com",
        );
    });
}

#[test]
fn a_cluster_with_its_own_name_outlives_its_load_balancer() {
    for fields in [json!({}), classic()] {
        run(async {
            let mut operator = in_service(fields, &[(NAME, API)]).await;
            let lost = operator
                .account
                .truth()
                .balancers
                .iter()
                .next()
                .unwrap()
                .clone();
            operator.account.meddle(lost.deletion()).unwrap();
            rest(&mut operator).await;
            assert_eq!(endpoint(&operator), API);
            assert_says(
                &format!("{:?}", operator.warnings()),
                "has vanished, and is replaced",
            );
            watch(&operator);
        });
    }
}

#[test]
fn the_alias_and_the_classic_stay_while_the_new_targets_are_unhealthy() {
    run(async {
        let mut operator = in_service(classic(), &[(NAME, API), (PRUNE, "true")]).await;
        watch(&operator);
        operator.account.set_habits(Habits {
            failing_checks: true,
            ..Habits::default()
        });
        operator.edit(TYPE, json!("nlb"));
        rest(&mut operator).await;
        assert_eq!(
            alias_of(&operator.account.truth(), API),
            Some(BalancerKind::Classic)
        );
        let condition = conditions::find(&operator.object(), "LoadBalancerReady")
            .unwrap()
            .to_string();
        assert_says(&condition, "is unhealthy behind");
        assert_says(
            &notices(&operator).await,
            "which api.example.com still points at",
        );

        operator.account.set_habits(Habits::default());
        assert_eq!(
            rest(&mut operator).await,
            ["ChangeResourceRecordSets", "DeleteLoadBalancer"]
        );
    });
}

#[test]
fn machines_join_and_leave_both_until_the_endpoint_has_moved() {
    run(async {
        let mut operator = in_service(classic(), &[(PRUNE, "true")]).await;
        let old_endpoint = endpoint(&operator);
        operator.edit(TYPE, json!("nlb"));
        annotate(&operator, NAME, API);
        rest(&mut operator).await;
        assert_eq!(endpoint(&operator), old_endpoint);
        assert_says(
            &notices(&operator).await,
            "which controlPlaneEndpoint points at",
        );

        operator.add_control_plane_machine("new", json!({"instanceType": "m6i.large"}));
        rest(&mut operator).await;
        assert_eq!(operator.account.truth().targets.iter().count(), 6);
        operator.delete_machine("a");
        rest(&mut operator).await;
        assert_eq!(operator.account.truth().targets.iter().count(), 4);

        annotate(&operator, "slackwater/replace-load-balancer", &old_endpoint);
        rest(&mut operator).await;
        assert_eq!(endpoint(&operator), API);
        assert_eq!(balancer_kinds(&operator.account.truth()), ["network"]);
        assert!(
            operator.object()["metadata"]["annotations"]["slackwater/outgoing-load-balancer"]
                .is_null()
        );
    });
}

#[test]
fn a_migration_can_be_undone_until_it_is_pruned() {
    run(async {
        let mut operator = in_service(classic(), &[(NAME, API)]).await;
        watch(&operator);
        operator.edit(TYPE, json!("nlb"));
        rest(&mut operator).await;
        operator.edit(TYPE, json!("classic"));
        annotate(&operator, PRUNE, "true");
        rest(&mut operator).await;
        let world = operator.account.truth();
        assert_eq!(balancer_kinds(&world), ["classic"]);
        assert_eq!(world.target_groups.iter().count(), 0);
    });
}

#[test]
fn a_name_that_came_later_is_not_taken_for_the_endpoint_by_a_file_that_records_none() {
    run(async {
        let mut operator = cluster(classic(), &[]);
        operator.front = Front::CommandLine;
        put_in_service(&mut operator).await;
        annotate(&operator, NAME, API);
        annotate(&operator, PRUNE, "true");
        operator.edit(TYPE, json!("nlb"));
        rest(&mut operator).await;
        operator.keeps_output = true;
        rest(&mut operator).await;
        assert_eq!(
            balancer_kinds(&operator.account.truth()),
            ["classic", "network"]
        );
        assert!(endpoint(&operator).starts_with("c-apiserver-"));
    });
}

#[test]
fn a_record_moves_to_a_closer_zone_only_once_that_is_delegated() {
    run(async {
        let mut operator = in_service(json!({}), &[(NAME, "api.k8s.example.com")]).await;
        let closer = operator.account.add_hosted_zone("k8s.example.com", false);
        assert_eq!(rest(&mut operator).await, NOTHING);

        add_record(&operator, "k8s.example.com", "NS");
        assert_eq!(rest(&mut operator).await, ["ChangeResourceRecordSets"]);
        assert!(
            operator
                .account
                .truth()
                .dns_records
                .iter()
                .any(|record| record.zone == closer)
        );
        operator.destroy().await;
        assert!(
            operator
                .account
                .truth()
                .dns_records
                .iter()
                .all(|record| record.claim.is_none())
        );
    });
}

#[test]
fn a_public_name_that_a_private_zone_hides_from_the_vpc_is_refused() {
    run(async {
        let mut operator = cluster(json!({}), &[(NAME, API)]);
        let network = specs::lend_vpc(&operator.account);
        let vpc = Id::new(network["vpc"]["id"].as_str().unwrap());
        let zone = operator.account.add_hosted_zone("example.com", true);
        operator
            .account
            .meddle(DnsWrite::Associate { zone, vpc })
            .unwrap();
        operator.edit("network", network);
        assert_says(
            &refusal(&mut operator).await,
            "hides api.example.com from the cluster's VPC",
        );
    });
}

#[test]
fn what_the_clusters_own_endpoint_points_at_stays() {
    run(async {
        let mut operator = in_service(classic(), &[(PRUNE, "true")]).await;
        let set_host = |operator: &Operator, host: &str| {
            operator.update_core_cluster(|cluster| {
                cluster["spec"]["controlPlaneEndpoint"] = json!({"host": host, "port": 6443})
            });
        };
        let old_endpoint = endpoint(&operator);
        operator.edit(TYPE, json!("nlb"));
        annotate(&operator, "slackwater/replace-load-balancer", &old_endpoint);
        for host in [old_endpoint.as_str(), "k8s.example.org"] {
            set_host(&operator, host);
            rest(&mut operator).await;
            assert_eq!(
                balancer_kinds(&operator.account.truth()),
                ["classic", "network"]
            );
        }

        set_host(&operator, API);
        for name in [API, "other.example.com"] {
            annotate(&operator, NAME, name);
            rest(&mut operator).await;
        }
        assert_eq!(
            alias_of(&operator.account.truth(), API),
            Some(BalancerKind::Network)
        );
    });
}
