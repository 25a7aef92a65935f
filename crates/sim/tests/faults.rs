//! Nothing leaks and nothing flaps, whatever fails.
#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

use std::time::Duration;

use serde_json::json;
use slackwater_engine::{Cause, Class};
use slackwater_plan::model::{Kind, Phase, Resource};
use slackwater_plan::write::{Ec2Write, Write};
use slackwater_sim::meddling::Meddling;
use slackwater_sim::scenario::{Story, Troubles, play_seeds};
use slackwater_sim::{
    Account, Front, Habits, Operator, READ_LAG, Reconciled, Strike, contract, run, specs,
};
use tokio::time::{Instant, sleep};

/// Between them, these make every kind of resource.
fn stories() -> [Story; 3] {
    let rule = json!([{"description": "d", "protocol": "tcp", "fromPort": 6443, "toPort": 6443, "cidrBlocks": ["192.0.2.0/24"]}]);
    let restricted = vec![
        ("controlPlaneLoadBalancer.ingressRules", rule),
        (
            "controlPlaneLoadBalancer.additionalListeners",
            json!([{"port": 9345}]),
        ),
    ];
    let mut rich = specs::nlb();
    rich["network"] = json!({"vpc": {"availabilityZoneUsageLimit": 1, "ipv6": {}}});
    rich["bastion"] = json!({"enabled": true});
    rich["s3Bucket"] = json!({"name": "bucket", "presignedURLDuration": "1h"});
    let machines = vec![
        json!({"instanceType": "m6i.large", "tenancy": "host", "hostAffinity": "host", "dynamicHostAllocation": {}}),
        json!({"instanceType": "m6i.large", "publicIP": true, "elasticIpPool": {"publicIpv4Pool": "ipv4pool-ec2-a", "publicIpv4PoolFallbackOrder": "none"}}),
        json!({"instanceType": "m6i.large", "ignition": {"version": "3.4"}}),
    ];
    let edits = vec![
        ("bastion.enabled", json!(false)),
        ("additionalTags", json!({"team": "a"})),
    ];
    let from_files = Story {
        front: Front::CommandLine,
        edits: restricted,
        machines: vec![json!({"instanceType": "m6i.large"})],
        ..Story::of(specs::nlb())
    };
    let borrowing = Story {
        borrows: true,
        ..Story::of(json!({"region": "us-east-2"}))
    };
    [
        from_files,
        Story {
            edits,
            machines,
            ..Story::of(rich)
        },
        borrowing,
    ]
}

fn strike_each_write(strike: Strike) {
    for story in stories() {
        let expected = run(story.expected());
        let writes = run(story.play(&expected, &Troubles::default()));
        assert!(writes > 20);
        for number in 1..=writes {
            for lag in [0, 40] {
                let aws = Habits {
                    strike: Some((number, strike)),
                    lag: Duration::from_secs(lag),
                    ..Habits::default()
                };
                run(story.play(
                    &expected,
                    &Troubles {
                        aws,
                        ..Troubles::default()
                    },
                ));
            }
        }
    }
}

#[test]
fn a_crash_after_any_write_leaks_nothing() {
    strike_each_write(Strike::Crash);
}

#[test]
fn a_lost_reply_to_any_write_leaks_nothing() {
    strike_each_write(Strike::LostReply);
}

#[test]
fn random_faults_edits_and_meddling() {
    let seeds = std::env::var("SLACKWATER_SEEDS").map_or(400, |seeds| seeds.parse().unwrap());
    assert!(
        play_seeds(0..seeds).expect("replay with `cargo xtask simulate --seeds 1 --first SEED`")
            > 0
    );
}

#[test]
fn a_restricted_api_is_never_open_while_it_is_built() {
    let rule = json!({"description": "d", "protocol": "tcp", "fromPort": 6443, "toPort": 6443, "cidrBlocks": ["192.0.2.0/24"]});
    let mut story = Story::of(specs::nlb());
    story.spec["controlPlaneLoadBalancer"]["ingressRules"] = json!([rule]);
    let expected = run(story.expected());
    assert!(
        expected
            .access
            .iter()
            .flatten()
            .all(|access| !access.contains("6443 from 0.0.0.0/0"))
    );
    // The account checks each grant against that.
    assert!(run(story.play(&expected, &Troubles::default())) > 0);
}

#[test]
fn a_seed_replays_exactly() {
    assert!((0..10).all(|seed| slackwater_sim::scenario::play_seed(seed)
        == slackwater_sim::scenario::play_seed(seed)));
}

#[test]
fn the_simulation_keeps_the_contract() {
    run(async {
        let account = Account::new(0);
        account.expect_teardown();
        let terms = contract::Terms::new("contract", "us-east-2a", Duration::ZERO);
        contract::check(account.as_ref(), &terms).await;
        assert_eq!(terms.failed(), [""; 0]);
    });
}

fn operator(habits: Habits) -> Operator {
    let operator = Operator::new(&Account::new(0), "c", specs::nlb());
    operator.account.set_habits(habits);
    operator.account.tamper(|_| {});
    operator
}

fn count(operator: &Operator, action: &str) -> usize {
    operator
        .account
        .writes()
        .iter()
        .filter(|write| write.action() == action)
        .count()
}

#[test]
fn a_lost_reply_makes_no_duplicate_even_for_a_moment() {
    run(async {
        let mut operator = operator(Habits {
            lag: Duration::from_secs(200),
            lost_replies: 0.5,
            ..Habits::default()
        });
        operator.settle().await;
        let made = [
            "ec2:CreateVpc",
            "ec2:CreateInternetGateway",
            "ec2:AllocateAddress",
        ]
        .map(|action| count(&operator, action));
        assert_eq!(made, [1, 1, 3]);
        let world = operator.account.truth();
        assert_eq!(
            (
                world.nat_gateways.iter().count(),
                world.route_tables.iter().count()
            ),
            (3, 7)
        );
    });
}

#[test]
fn a_duplicate_vpc_is_gone_before_anything_is_built_beside_it() {
    for seed in 0..40 {
        run(async {
            let mut operator = Operator::new(&Account::new(seed), "c", specs::nlb());
            let habits = Habits {
                lag: Duration::from_secs(60),
                erratic: true,
                strike: Some((1, Strike::Crash)),
                ..Habits::default()
            };
            operator.account.set_habits(habits);
            operator.account.tamper(|_| {});
            operator.settle().await;
            assert_eq!(operator.account.truth().vpcs.iter().count(), 1);
        });
    }
}

#[test]
fn a_quota_is_named_at_once_and_stops_only_what_depends_on_it() {
    run(async {
        let mut operator = operator(Habits {
            address_quota: Some(2),
            ..Habits::default()
        });
        let started = Instant::now();
        let Reconciled::Failed(failures) = operator.reconcile().await else {
            panic!("it should fail")
        };
        assert!(
            matches!(&failures[..], [failure] if matches!(&failure.cause, Cause::Aws(error) if error.class == Class::Quota))
        );
        assert!(
            failures[0]
                .to_string()
                .contains("Elastic IP c-eip-common (ec2:AllocateAddress): AddressLimitExceeded")
        );
        assert!(
            started.elapsed() < Duration::from_secs(200),
            "it waited for more than the load balancer"
        );
        let world = operator.account.truth();
        assert_eq!(
            (
                world.nat_gateways.iter().count(),
                world.listeners.iter().count()
            ),
            (2, 1)
        );
    });
}

#[test]
fn a_failed_nat_gateway_is_replaced_under_the_same_address() {
    run(async {
        let mut operator = operator(Habits {
            nat_failures: (1.0, 1),
            ..Habits::default()
        });
        operator.settle().await;
        let world = operator.account.truth();
        assert_eq!(
            world
                .nat_gateways
                .iter()
                .filter(|nat| nat.phase == Phase::Ready)
                .count(),
            3
        );
        assert_eq!(
            (
                count(&operator, "ec2:CreateNatGateway"),
                count(&operator, "ec2:AllocateAddress")
            ),
            (4, 3)
        );
    });
}

#[test]
fn a_write_that_keeps_being_undone_is_backed_off_and_reported_with_both_values() {
    run(async {
        let mut operator = operator(Habits::default());
        operator.settle().await;
        let at_creation = count(&operator, "ec2:ModifyVpcAttribute");
        let mut ends = Vec::new();
        for _ in 0..4 {
            Meddling::ChangeAttribute.commit(&operator.account, &mut fastrand::Rng::with_seed(0));
            sleep(READ_LAG).await;
            ends.push(operator.reconcile().await);
        }
        assert_eq!(count(&operator, "ec2:ModifyVpcAttribute") - at_creation, 3);
        let Reconciled::Failed(failures) = &ends[3] else {
            panic!("{ends:?}")
        };
        assert!(
            failures[0].to_string().contains("flapping")
                && failures[0].to_string().contains("false → true"),
            "{}",
            failures[0]
        );

        Meddling::RevokeRule
            .commit(&operator.account, &mut fastrand::Rng::with_seed(0))
            .unwrap();
        operator.reconcile().await;
        assert!(
            matches!(
                operator.account.writes().last(),
                Some(Write::Ec2(Ec2Write::Grant { .. }))
            ),
            "other writes go on"
        );
        sleep(Duration::from_secs(3600)).await;
        assert_eq!(operator.reconcile().await, Reconciled::Settled);
    });
}

#[test]
fn a_denied_optional_action_is_a_warning_and_is_not_asked_for_on_every_pass() {
    run(async {
        let mut operator = operator(Habits::default());
        operator.settle().await;
        let denied = [
            "elasticloadbalancing:ModifyTargetGroup",
            "elasticloadbalancing:DescribeTargetGroupAttributes",
        ];
        operator.account.set_habits(Habits {
            denied: denied.into(),
            ..Habits::default()
        });
        operator.edit(
            "controlPlaneLoadBalancer.healthCheck",
            json!({"thresholdCount": 2}),
        );
        let mut calls = Vec::new();
        for _ in 0..3 {
            let before = operator.account.calls();
            assert_eq!(operator.reconcile().await, Reconciled::Settled);
            calls.push(operator.account.calls() - before);
        }
        assert!(calls[1] + 2 < calls[0] && calls[1] == calls[2], "{calls:?}");
    });
}

#[test]
fn a_vanished_load_balancer_or_vpc_is_reported_and_not_replaced() {
    for (kind, words) in [
        (Kind::LoadBalancer, "another DNS name"),
        (Kind::Vpc, "does not exist in this account"),
    ] {
        run(async {
            let mut operator = operator(Habits::default());
            operator.settle().await;
            let id = operator
                .account
                .truth()
                .resources()
                .find(|resource| Resource::kind(*resource) == kind)
                .unwrap()
                .handle();
            operator.account.tamper(|world| world.remove(&id));
            sleep(READ_LAG).await;
            let writes = operator.account.writes().len();
            assert!(
                matches!(operator.reconcile().await, Reconciled::Refused(problem) if problem.message.contains(words))
            );
            assert_eq!(operator.account.writes().len(), writes);
        });
    }
}

#[test]
fn a_fleet_shares_its_listings_and_writes_nothing() {
    let [few, more] = [2, 6].map(|clusters| run(slackwater_sim::fleet::drift_check(clusters)));
    // Only attributes cannot be listed: those of the VPC, the load balancer and the target group.
    assert_eq!((more.calls - few.calls, more.writes), (4 * 3, 0));
}
