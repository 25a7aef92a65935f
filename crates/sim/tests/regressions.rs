//! Faults that random seeds have found, each written out so that it does not depend on what a seed means today.
#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

use std::time::Duration;

use serde_json::json;
use slackwater_plan::model::Kind;
use slackwater_sim::scenario::{Story, Troubles};
use slackwater_sim::{Account, Habits, Operator, READ_LAG, Reconciled, Strike, run, specs};
use tokio::time::sleep;

fn operator() -> Operator {
    Operator::new(&Account::new(0), "c", specs::nlb())
}

fn carriers_of(operator: &Operator, key: &str) -> usize {
    operator
        .account
        .truth()
        .resources()
        .filter(|resource| resource.tags().contains_key(key))
        .count()
}

/// A crash leaves two VPCs. The first attempt to delete one gets a server error, and the second is told that there is no
/// such VPC, which is only because it is too new.
#[test]
fn a_duplicate_vpc_that_is_too_new_to_be_found_is_not_taken_for_deleted() {
    let mut spec = specs::nlb();
    spec["network"] = json!({"subnets": specs::subnets(1)});
    let aws = Habits {
        strike: Some((1, Strike::Crash)),
        lag: Duration::from_secs(60),
        erratic: true,
        server_errors: 0.2,
        ..Habits::default()
    };
    let troubles = Troubles {
        aws,
        ..Troubles::default()
    };
    let expected = run(Story::of(spec.clone()).expected());
    // The account's seed decides which calls fail and how far each read lags.
    for seed in 0..60 {
        let story = Story {
            seed,
            ..Story::of(spec.clone())
        };
        run(story.play(&expected, &troubles));
    }
}

#[test]
fn a_tag_that_is_dropped_right_after_a_crash_leaves_the_machine() {
    run(async {
        let mut operator = operator();
        operator.add_worker("m", json!({"instanceType": "m6i.large"}));
        operator.settle().await;
        operator.update_machine("m", |machine| {
            machine["spec"]["additionalTags"] = json!({"team": "a"})
        });
        let strike = Some((operator.account.writes().len() + 1, Strike::Crash));
        operator.account.set_habits(Habits {
            strike,
            ..Habits::default()
        });
        assert_eq!(operator.reconcile().await, Reconciled::Crashed);
        assert!(carriers_of(&operator, "team") > 0);

        operator.update_machine("m", |machine| machine["spec"]["additionalTags"] = json!({}));
        operator.settle().await;
        assert_eq!(carriers_of(&operator, "team"), 0);
    });
}

#[test]
fn a_dropped_tag_is_not_forgotten_on_a_read_from_before_it_was_set() {
    run(async {
        let mut operator = operator();
        operator.add_worker("m", json!({"instanceType": "m6i.large"}));
        operator.settle().await;
        operator.account.set_habits(Habits {
            lag: Duration::from_secs(240),
            ..Habits::default()
        });
        operator.account.tamper(|_| {});
        for tags in [json!({"team": "a"}), json!({})] {
            operator.edit("additionalTags", tags);
            operator.settle().await;
            operator.restart();
        }
        sleep(READ_LAG).await;
        operator.settle().await;
        assert_eq!(carriers_of(&operator, "team"), 0);
    });
}

#[test]
fn tags_leave_a_borrowed_subnet_though_the_first_plan_had_none() {
    // Under some seeds, the first read after the restart misses the load balancer.
    for seed in 0..40 {
        run(async {
            let mut operator = Operator::new(&Account::new(seed), "c", specs::nlb());
            operator.edit(
                "controlPlaneLoadBalancer.loadBalancerType",
                json!("classic"),
            );
            operator.edit("network", specs::lend_vpc(&operator.account));
            sleep(READ_LAG).await;
            operator.account.set_habits(Habits {
                lag: Duration::from_secs(280),
                erratic: true,
                ..Habits::default()
            });
            operator.account.tamper(|_| {});
            operator.settle().await;
            operator.restart();
            operator.edit("additionalTags", json!({"team": "a"}));
            operator.settle().await;
            assert!(
                operator
                    .account
                    .truth()
                    .subnets
                    .iter()
                    .all(|subnet| subnet.tags.contains_key("team"))
            );
            operator.destroy().await;
            assert_eq!(carriers_of(&operator, "team"), 0);
        });
    }
}

#[test]
fn a_target_group_waits_for_a_subnet_to_pin_its_vpc() {
    let plan = run(async { operator().plan().await });
    let of_kind = |kind| {
        plan.steps
            .iter()
            .filter(move |step| step.subject.handle.kind == kind)
    };
    let target_group = of_kind(Kind::TargetGroup).next().unwrap();
    assert!(of_kind(Kind::Subnet).any(|subnet| target_group.after.contains(&subnet.id)));
}
