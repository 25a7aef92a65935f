//! Faults that random seeds have found, each written out so that it does not depend on what a seed means today.
#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use slackwater_engine::{Cloud, Error};
use slackwater_plan::model::{Inventory, Kind, Query, Service};
use slackwater_plan::write::{Receipt, Write};
use slackwater_sim::{Account, Front, Habits, Operator, READ_LAG, Reconciled, Strike, run, specs};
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

/// As a crash right after the first write can.
async fn create_two_vpcs(operator: &Operator) {
    let create_vpc = operator.plan().await.writes().next().unwrap().clone();
    for _ in 0..2 {
        operator.account.meddle(create_vpc.clone()).unwrap();
    }
}

/// Answers the first attempts to delete a VPC with these errors, and carries none of them out.
struct RefusedVpcDeletions {
    account: Arc<Account>,
    codes: Mutex<VecDeque<&'static str>>,
}

#[async_trait]
impl Cloud for RefusedVpcDeletions {
    async fn read(&self, query: &Query) -> Result<Inventory, Error> {
        self.account.read(query).await
    }

    async fn write(&self, write: &Write, token: Option<&str>) -> Result<Receipt, Error> {
        if write.action() == "ec2:DeleteVpc"
            && let Some(code) = self.codes.lock().unwrap().pop_front()
        {
            return Err(Error::aws(Service::Ec2, code, ""));
        }
        if write.action() == "ec2:CreateSubnet" {
            assert_eq!(
                self.account.truth().vpcs.iter().count(),
                1,
                "it builds beside a duplicate"
            );
        }
        self.account.write(write, token).await
    }
}

/// A crash has left two VPCs. EC2 says that there is no such VPC as the surplus one, which is only because it is too new.
/// It may first give a server error, after which a VPC that is not found would usually count as deleted.
#[test]
fn a_duplicate_vpc_that_is_too_new_to_be_found_is_not_taken_for_deleted() {
    const TOO_NEW: &str = "InvalidVpcID.NotFound";
    for codes in [vec![TOO_NEW], vec!["InternalError", TOO_NEW]] {
        run(async {
            let mut operator = operator();
            create_two_vpcs(&operator).await;
            operator.use_cloud(RefusedVpcDeletions {
                account: operator.account.clone(),
                codes: Mutex::new(codes.into()),
            });
            operator.settle().await;
            assert_eq!(operator.account.truth().vpcs.iter().count(), 1);
        });
    }
}

#[test]
fn a_duplicate_vpc_does_not_keep_the_command_line_from_planning_machines() {
    run(async {
        let mut operator = operator();
        operator.front = Front::CommandLine;
        operator.add_worker("m", json!({"instanceType": "m6i.large"}));
        create_two_vpcs(&operator).await;
        assert_eq!(operator.reconcile().await, Reconciled::Settled);
        assert_eq!(operator.account.truth().instances.iter().count(), 1);
    });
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
