//! The command line launches each machine as soon as its own inputs are ready, and no sooner.
#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde_json::{Value, json};
use slackwater_engine::{Cloud, Error};
use slackwater_plan::model::{Inventory, Phase, Query, RouteTarget};
use slackwater_plan::value::Cidr;
use slackwater_plan::write::{Receipt, Write};
use slackwater_sim::{Account, Front, Habits, Operator, Reconciled, run, specs};

fn plain_machine() -> Value {
    json!({"instanceType": "m6i.large"})
}

/// Notes how the account stands at each launch.
struct LaunchWatch {
    account: Arc<Account>,
    launches: Arc<Mutex<Vec<Inventory>>>,
}

#[async_trait]
impl Cloud for LaunchWatch {
    async fn read(&self, query: &Query) -> Result<Inventory, Error> {
        self.account.read(query).await
    }

    async fn write(&self, write: &Write, token: Option<&str>) -> Result<Receipt, Error> {
        let receipt = self.account.write(write, token).await?;
        if write.action() == "ec2:RunInstances" {
            self.launches.lock().unwrap().push(self.account.truth());
        }
        Ok(receipt)
    }
}

/// Applies a cluster with one control-plane machine. Returns the account as the launch left it.
fn world_at_launch(seed: u64, machine: Value) -> Inventory {
    run(async {
        let mut operator = Operator::new(&Account::new(seed), "c", specs::nlb());
        operator.front = Front::CommandLine;
        operator.add_control_plane_machine("m", machine);
        let launches = Arc::default();
        operator.use_cloud(LaunchWatch {
            account: operator.account.clone(),
            launches: Arc::clone(&launches),
        });
        assert_eq!(operator.reconcile().await, Reconciled::Settled);
        assert_eq!(
            operator.account.truth().targets.iter().count(),
            1,
            "it is registered in the end"
        );
        let mut launches = launches.lock().unwrap();
        assert_eq!(launches.len(), 1);
        let world = launches.remove(0);
        let groups = &world.instances.iter().next().unwrap().interfaces[0].groups;
        let mut names: Vec<_> = groups
            .iter()
            .map(|id| world.groups.get(id).unwrap().name.as_str())
            .collect();
        names.sort_unstable();
        assert_eq!(
            names,
            ["c-controlplane", "c-lb", "c-node"],
            "EC2 would add the VPC's default group for good"
        );
        world
    })
}

fn default_route_of_the_instance(world: &Inventory) -> &RouteTarget {
    let subnet = world
        .instances
        .iter()
        .next()
        .unwrap()
        .subnet
        .as_ref()
        .unwrap();
    &world.route_table_of(subnet).unwrap().routes[&Cidr::ANY_V4].target
}

#[test]
fn the_command_line_launches_into_a_public_subnet_without_waiting_for_nat_gateways() {
    let world = world_at_launch(0, json!({"instanceType": "m6i.large", "publicIP": true}));
    assert!(matches!(
        default_route_of_the_instance(&world),
        RouteTarget::Gateway(..)
    ));
    assert!(
        world
            .nat_gateways
            .iter()
            .all(|nat| nat.phase == Phase::Pending)
    );
}

#[test]
fn the_command_line_launches_into_a_private_subnet_once_its_own_nat_gateway_is_ready() {
    // The seed decides which gateway, or the load balancer, is the last to be ready.
    let worlds: Vec<_> = (0..10)
        .map(|seed| world_at_launch(seed, plain_machine()))
        .collect();
    for world in &worlds {
        let RouteTarget::Nat(nat) = default_route_of_the_instance(world) else {
            panic!("it has no NAT gateway")
        };
        assert_eq!(world.nat_gateways.get(nat).unwrap().phase, Phase::Ready);
    }
    let was_ahead_of_a_gateway = |world: &Inventory| {
        world
            .nat_gateways
            .iter()
            .any(|nat| nat.phase == Phase::Pending)
    };
    let was_ahead_of_the_balancer = |world: &Inventory| {
        world
            .balancers
            .iter()
            .any(|nlb| nlb.phase == Phase::Pending)
    };
    assert!(
        worlds.iter().any(was_ahead_of_a_gateway) && worlds.iter().any(was_ahead_of_the_balancer)
    );
}

#[test]
fn the_command_line_launches_no_control_plane_machine_for_a_load_balancer_that_is_refused() {
    run(async {
        let mut operator = Operator::new(&Account::new(0), "c", specs::nlb());
        operator.front = Front::CommandLine;
        operator.add_control_plane_machine("control-plane", plain_machine());
        operator.add_worker("worker", plain_machine());
        let denied = ["elasticloadbalancing:CreateLoadBalancer"].into();
        operator.account.set_habits(Habits {
            denied,
            ..Habits::default()
        });
        assert!(matches!(operator.reconcile().await, Reconciled::Failed(_)));
        let world = operator.account.truth();
        let launched: Vec<_> = world
            .instances
            .iter()
            .map(|instance| &instance.tags["Name"])
            .collect();
        assert_eq!(launched, ["worker"]);
    });
}
