//! What AWS refuses and no emulator does.
#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

use std::time::Duration;

use serde_json::{Value, json};
use slackwater_plan::write::{Ec2Write, Write};
use slackwater_sim::{Account, Front, Habits, Operator, READ_LAG, run, specs};
use tokio::time::{Instant, sleep};

const FRONTS: [Front; 2] = [Front::Controller, Front::CommandLine];

fn operator(front: Front, spec: Value, habits: Habits) -> Operator {
    let mut operator = Operator::new(&Account::new(0), "c", spec);
    operator.front = front;
    operator.account.set_habits(habits);
    operator
}

fn with_bucket() -> Value {
    let mut spec = specs::nlb();
    spec["s3Bucket"] = json!({"name": "bucket", "presignedURLDuration": "1h"});
    spec
}

fn launches(operator: &Operator) -> Vec<Option<bool>> {
    let public_ip = |write: &Write| match write {
        Write::Ec2(Ec2Write::Launch(launch)) => Some(launch.options.public_ip),
        _ => None,
    };
    let writes = operator.account.writes();
    writes.iter().filter_map(public_ip).collect()
}

async fn builds_and_removes(mut operator: Operator) {
    operator.settle().await;
    operator.destroy().await;
    let world = operator.account.truth();
    assert_eq!(world.vpcs.iter().count(), 0);
    assert_eq!(world.addresses.iter().count(), 0);
}

#[test]
fn a_cluster_is_deleted_in_a_region_that_knows_no_carrier_gateways() {
    for front in FRONTS {
        let habits = Habits {
            without_wavelength: true,
            ..Habits::default()
        };
        run(async { builds_and_removes(operator(front, specs::nlb(), habits)).await });
    }
}

#[test]
fn what_has_yet_to_take_effect_is_waited_for() {
    let mut dual_stack = specs::nlb();
    dual_stack["network"] = json!({"vpc": {"ipv6": {}}});
    let mut secondary = specs::nlb();
    secondary["network"] = json!({
        "vpc": {"secondaryCidrBlocks": [{"ipv4CidrBlock": "100.64.0.0/16"}]},
        "subnets": specs::subnets(1),
    });
    secondary["network"]["subnets"][1]["cidrBlock"] = "100.64.0.0/24".into();
    for spec in [specs::nlb(), dual_stack, secondary] {
        let habits = Habits {
            propagation: Duration::from_secs(90),
            ..Habits::default()
        };
        run(async { builds_and_removes(operator(Front::CommandLine, spec, habits)).await });
    }
}

#[test]
fn a_launch_follows_as_soon_as_there_is_capacity_though_its_url_is_signed_anew() {
    for front in FRONTS {
        run(async {
            let mut operator = operator(front, with_bucket(), Habits::default());
            operator.settle().await;
            operator.account.set_habits(Habits {
                failing_launches: 5,
                ..Habits::default()
            });
            let spec = json!({"instanceType": "m6i.large", "ignition": {"version": "3.4"}});
            operator.add_worker("m", spec);
            let started = Instant::now();
            operator.settle().await;
            assert!(started.elapsed() < READ_LAG / 2, "{:?}", started.elapsed());
            assert_eq!(operator.account.truth().instances.iter().count(), 1);
        });
    }
}

#[test]
fn an_instance_that_dies_at_launch_is_launched_once_and_says_why() {
    let mut with_bastion = specs::nlb();
    with_bastion["bastion"] = json!({"enabled": true, "ami": "ami-1"});
    for (front, is_bastion) in FRONTS
        .into_iter()
        .flat_map(|front| [(front, false), (front, true)])
    {
        run(async {
            let habits = Habits {
                unusable_key: true,
                ..Habits::default()
            };
            let spec = if is_bastion {
                with_bastion.clone()
            } else {
                specs::nlb()
            };
            let mut operator = operator(front, spec, habits);
            operator.keeps_output = true;
            if !is_bastion {
                operator.add_worker("m", json!({"instanceType": "m6i.large"}));
            }
            let end = operator.reconcile_with_retries().await;
            if front == Front::Controller {
                sleep(READ_LAG).await;
                operator.reconcile_with_retries().await;
            }
            let told = format!("{end:?} {}", operator.machine("m")["status"]);
            assert!(told.contains("InvalidKMSKey"), "{front:?}: {told}");
            assert_eq!(launches(&operator).len(), 1, "{front:?} {is_bastion}");
        });
    }
}

#[test]
fn a_bucket_with_old_versions_stays_and_all_else_goes() {
    for front in FRONTS {
        run(async {
            let habits = Habits {
                versioning: true,
                ..Habits::default()
            };
            let mut operator = operator(front, with_bucket(), habits);
            operator.settle().await;
            operator.destroy().await;
            let world = operator.account.truth();
            let left = (world.buckets.iter().count(), world.vpcs.iter().count());
            assert_eq!(left, (1, 0));
        });
    }
}

#[test]
fn a_target_has_drained_before_its_instance_is_terminated() {
    run(async {
        let mut operator = operator(Front::Controller, specs::nlb(), Habits::default());
        operator.add_control_plane_machine("m", json!({"instanceType": "m6i.large"}));
        operator.settle().await;
        operator.delete_machine("m");
        let account = operator.account.clone();
        let at_termination = async {
            let is_termination = |write: &Write| write.action() == "ec2:TerminateInstances";
            while !account.writes().iter().any(is_termination) {
                sleep(Duration::from_millis(100)).await;
            }
            account.truth().targets.iter().count()
        };
        assert_eq!(operator.run_controller(at_termination).await, 0);
    });
}

#[test]
fn a_machine_with_a_pool_gets_no_address_of_amazons() {
    run(async {
        let mut operator = operator(Front::Controller, specs::nlb(), Habits::default());
        let pool =
            json!({"publicIpv4Pool": "ipv4pool-ec2-a", "publicIpv4PoolFallbackOrder": "none"});
        let spec = json!({"instanceType": "m6i.large", "publicIP": true, "elasticIpPool": pool});
        operator.add_worker("m", spec);
        operator.settle().await;
        assert_eq!(launches(&operator), [Some(false)]);
        let world = operator.account.truth();
        let subnet = world.instances.iter().next().unwrap().subnet.as_ref();
        let name = &world.subnets.get(subnet.unwrap()).unwrap().tags["Name"];
        assert!(name.contains("public"), "{name}");
    });
}
