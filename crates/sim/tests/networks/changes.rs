//! Each change to a cluster in service, with a crash or a lost reply after each of its writes in turn. The account is
//! watched throughout, and the end must be that of an undisturbed run.

use serde_json::{Value, json};
use slackwater_plan::model::*;
use slackwater_sim::{
    Facts, Front, Habits, Operator, Promised, READ_LAG, Strike, assert_same, facts, run, specs,
};
use tokio::time::{Duration, sleep};

use crate::support::*;

struct Change {
    fields: Value,
    annotations: &'static [(&'static str, &'static str)],
    /// See [`Promised::services`].
    services: &'static [&'static str],
    edit: fn(&Operator),
    /// What the change is for.
    is_done: fn(&Inventory) -> bool,
}

impl Change {
    fn of(fields: Value, edit: fn(&Operator), is_done: fn(&Inventory) -> bool) -> Self {
        Self {
            fields,
            annotations: &[],
            services: &[],
            edit,
            is_done,
        }
    }

    fn from(self, annotations: &'static [(&'static str, &'static str)]) -> Self {
        Self {
            annotations,
            ..self
        }
    }

    fn keeping(self, services: &'static [&'static str]) -> Self {
        Self { services, ..self }
    }

    /// `strike` counts from the change's first write. Returns how many it took, and what they came to.
    async fn play(
        &self,
        front: Front,
        strike: Option<(usize, Strike)>,
        lag: u64,
    ) -> (usize, Facts) {
        let mut operator = cluster(self.fields.clone(), self.annotations);
        operator.front = front;
        let account = operator.account.clone();
        let at_start = facts(&account.truth());
        put_in_service(&mut operator).await;

        // The command line gets the same file each time, which records no endpoint.
        let world = account.truth();
        let name = self
            .annotations
            .iter()
            .find(|(key, _)| *key == NAME)
            .map(|(_, name)| name.to_string());
        let primary = world
            .balancers
            .iter()
            .find(|balancer| balancer.name.ends_with("apiserver"))
            .unwrap();
        account.watch(Promised {
            host: name.unwrap_or(primary.dns_name.clone()),
            port: 6443,
            services: self.services.to_vec(),
        });
        assert!(!(self.is_done)(&world), "there is nothing to change");

        let before = operator.cluster_writes();
        let strike = strike.map(|(number, strike)| (account.writes().len() + number, strike));
        account.set_habits(Habits {
            strike,
            lag: Duration::from_secs(lag),
            ..Habits::default()
        });
        account.tamper(|_| {});
        (self.edit)(&operator);
        rest(&mut operator).await;
        let writes = operator.cluster_writes() - before;
        sleep(READ_LAG).await;
        let plan = operator.plan().await;
        assert!(
            plan.is_settled() && plan.withheld.is_empty(),
            "it does not hold still: {plan:?}"
        );
        assert!((self.is_done)(&account.truth()));
        let end = facts(&account.truth());

        operator.destroy().await;
        sleep(READ_LAG).await;
        assert_same(
            &facts(&account.truth()),
            &at_start,
            "destroy left the account changed",
        );
        (writes, end)
    }

    fn check(&self) {
        for front in [Front::Controller, Front::CommandLine] {
            let (writes, expected) = run(self.play(front, None, 0));
            assert!(writes > 0);
            for number in 1..=writes {
                for (strike, lag) in [
                    (Strike::Crash, 0),
                    (Strike::Crash, 40),
                    (Strike::LostReply, 40),
                ] {
                    println!("{front:?}, {strike:?} at write {number}, with a lag of {lag} s");
                    let (_, end) = run(self.play(front, Some((number, strike)), lag));
                    assert_same(&end, &expected, "the end differs from an undisturbed run's");
                }
            }
        }
    }
}

fn has_nats(world: &Inventory, count: usize) -> bool {
    live_nats(world) == count && world.addresses.iter().count() == count
}

#[test]
fn to_a_single_nat_gateway() {
    Change::of(
        json!({}),
        |operator| annotate(operator, NAT, "single"),
        |world| has_nats(world, 1),
    )
    .check();
}

#[test]
fn back_to_a_nat_gateway_in_each_zone() {
    Change::of(
        json!({}),
        |operator| annotate(operator, NAT, "per-zone"),
        |world| has_nats(world, 2),
    )
    .from(&[(NAT, "single")])
    .check();
}

#[test]
fn to_endpoints_in_place_of_nat_gateways() {
    let edit = |operator: &Operator| {
        annotate(operator, NAT, "none");
        annotate(operator, ENDPOINTS, "ec2,secretsmanager,s3");
    };
    Change::of(internal(), edit, |world| {
        has_nats(world, 0) && world.endpoints.iter().count() == 3
    })
    .keeping(&["ec2", "secretsmanager", "s3"])
    .check();
}

#[test]
fn from_endpoints_to_a_nat_gateway() {
    let mut fields = internal();
    fields["network"] = json!({"subnets": specs::subnets(2)});
    let edit = |operator: &Operator| {
        annotate(operator, NAT, "single");
        annotate(operator, ENDPOINTS, "");
    };
    let is_done = |world: &Inventory| {
        has_nats(world, 1)
            && world.endpoints.iter().count() == 0
            && world
                .groups
                .iter()
                .all(|group| !group.name.contains("endpoints"))
    };
    Change::of(fields, edit, is_done)
        .from(&[(NAT, "none"), (ENDPOINTS, "ec2,s3")])
        .keeping(&["ec2", "s3"])
        .check();
}

#[test]
fn to_endpoints_beside_the_nat_gateways() {
    Change::of(
        json!({}),
        |operator| annotate(operator, ENDPOINTS, "sts dynamodb"),
        |world| world.endpoints.iter().count() == 2,
    )
    .check();
}

#[test]
fn to_a_public_name() {
    Change::of(
        json!({}),
        |operator| annotate(operator, NAME, API),
        |world| alias_of(world, API).is_some(),
    )
    .check();
}

#[test]
fn to_a_private_name() {
    let is_done = |world: &Inventory| {
        alias_of(world, "api.corp.test").is_some() && world.zone_associations.iter().count() == 2
    };
    Change::of(
        internal(),
        |operator| annotate(operator, NAME, "api.corp.test"),
        is_done,
    )
    .check();
}

fn migrate_and_prune(operator: &Operator) {
    operator.edit(TYPE, json!("nlb"));
    annotate(operator, PRUNE, "true");
}

#[test]
fn from_classic_to_an_nlb_under_the_clusters_own_name() {
    let is_done = |world: &Inventory| {
        balancer_kinds(world) == ["network"] && alias_of(world, API) == Some(BalancerKind::Network)
    };
    Change::of(classic(), migrate_and_prune, is_done)
        .from(&[(NAME, API)])
        .check();
}

#[test]
fn from_classic_to_an_nlb_beside_the_endpoint() {
    let is_done = |world: &Inventory| {
        balancer_kinds(world) == ["classic", "network"] && world.targets.iter().count() == 4
    };
    Change::of(classic(), migrate_and_prune, is_done).check();
}

#[test]
fn to_more_zones() {
    let is_done = |world: &Inventory| {
        has_nats(world, 4)
            && world
                .balancers
                .iter()
                .all(|balancer| balancer.zones.len() == 4)
    };
    Change::of(
        json!({}),
        |operator| operator.edit(LIMIT, json!(4)),
        is_done,
    )
    .check();
}

#[test]
fn to_fewer_zones_and_load_balancers() {
    let second = json!({"name": "second", "loadBalancerType": "nlb", "scheme": "internal"});
    let fields = json!({"network": {"subnets": specs::subnets(3)}, "secondaryControlPlaneLoadBalancer": second});
    let edit = |operator: &Operator| {
        operator.edit("network.subnets", specs::subnets(2));
        operator.edit("secondaryControlPlaneLoadBalancer", Value::Null);
        annotate(operator, PRUNE, "true");
    };
    let is_done = |world: &Inventory| {
        let counts = [
            world.subnets.iter().count(),
            world.route_tables.iter().count(),
            world.balancers.iter().count(),
            world.target_groups.iter().count(),
        ];
        has_nats(world, 2) && counts == [4, 5, 1, 1]
    };
    Change::of(fields, edit, is_done)
        .from(&[(ENDPOINTS, "ec2")])
        .check();
}

#[test]
fn to_a_wholly_private_vpc() {
    let mut fields = internal();
    fields["network"] = json!({"subnets": specs::subnets(2)});
    let edit = |operator: &Operator| {
        let subnets = specs::subnets(2);
        operator.edit("network.subnets", json!([subnets[1], subnets[3]]));
        annotate(operator, NAT, "none");
        annotate(operator, PRUNE, "true");
    };
    let is_done = |world: &Inventory| {
        has_nats(world, 0)
            && world.subnets.iter().count() == 2
            && world.gateways.iter().count() == 0
    };
    Change::of(fields, edit, is_done)
        .from(&[(ENDPOINTS, "ec2")])
        .keeping(&["ec2"])
        .check();
}

#[test]
fn to_other_node_ports() {
    let is_done = |world: &Inventory| {
        let rules = world.groups.iter().flat_map(|group| &group.ingress);
        let node_ports = rules.filter(|(_, description)| *description == "Node Port Services");
        node_ports
            .map(|(rule, _)| rule.traffic.to_string())
            .eq(["tcp 20000-32767"])
    };
    Change::of(
        json!({}),
        |operator| annotate(operator, "slackwater/node-port-range", "20000-32767"),
        is_done,
    )
    .check();
}

#[test]
#[should_panic(expected = "traffic is cut")]
fn the_watch_sees_a_route_go() {
    run(async {
        let operator = in_service(json!({}), &[]).await;
        watch(&operator);
        operator.account.tamper(|world| {
            world
                .route_tables
                .update_where(|_| true, |table| table.routes.clear())
        });
    });
}
