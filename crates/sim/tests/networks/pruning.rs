//! What pruning leaves, and why.

use serde_json::{Value, json};
use slackwater_plan::model::*;
use slackwater_plan::value::Rule;
use slackwater_plan::write::ElbWrite;
use slackwater_sim::{Command, Front, Habits, Reconciled, run, specs};

use crate::support::*;

fn in_zones(zones: usize) -> Value {
    json!({"network": {"subnets": specs::subnets(zones)}})
}

#[test]
fn a_zone_goes_only_after_its_last_machine_which_is_named_until_then() {
    run(async {
        let mut operator = in_service(in_zones(2), &[(PRUNE, "true")]).await;
        watch(&operator);
        operator.edit("network.subnets", specs::subnets(1));
        assert_eq!(rest(&mut operator).await, ["SetSubnets"]);
        let notices = notices(&operator).await;
        assert_says(&notices, "which is still used by network interface b");
        assert_says(
            &notices,
            "which is still used by route table c-rt-private-us-east-2b",
        );
        assert_says(&notices, "which is still used by NAT gateway");

        operator.delete_machine("b");
        rest(&mut operator).await;
        let world = operator.account.truth();
        assert_eq!([world.subnets.iter().count(), live_nats(&world)], [2, 1]);
    });
}

#[test]
fn a_subnet_stays_for_a_pool_that_has_no_node_in_it_and_for_what_cannot_be_seen() {
    run(async {
        let mut operator = cluster(in_zones(2), &[]);
        operator.settle().await;
        let subnet = operator.object()["spec"]["network"]["subnets"][3]["resourceID"].clone();
        let pool = json!({"minSize": 0, "maxSize": 1, "subnets": [{"id": subnet}], "awsLaunchTemplate": {"instanceType": "m6i.large"}});
        operator.add_pool("idle", 0, pool);
        rest(&mut operator).await;
        annotate(&operator, PRUNE, "true");
        operator.edit("network.subnets", specs::subnets(1));
        assert_says(
            &notices(&operator).await,
            "still used by Auto Scaling group idle",
        );

        operator.account.set_habits(Habits {
            denied: ["autoscaling:DescribeAutoScalingGroups"].into(),
            ..Habits::default()
        });
        assert!(
            operator
                .plan()
                .await
                .writes()
                .all(|write| write.action() != "ec2:DeleteSubnet")
        );
    });
}

#[test]
fn of_the_apis_former_ports_only_the_endpoints_stays() {
    run(async {
        let mut operator = in_service(json!({}), &[]).await;
        watch(&operator);
        for port in [7443, 8443] {
            operator.set_api_port(port);
            rest(&mut operator).await;
        }
        annotate(&operator, PRUNE, "true");
        rest(&mut operator).await;
        let world = operator.account.truth();
        let mut ports: Vec<_> = world
            .listeners
            .iter()
            .map(|listener| listener.port)
            .collect();
        ports.sort_unstable();
        assert_eq!(ports, [6443, 8443]);
        let mut rules = world.groups.iter().flat_map(|group| group.ingress.keys());
        assert!(rules.all(|rule| rule.traffic.to_string() != "tcp 7443"));
    });
}

#[test]
fn a_load_balancer_stays_if_an_endpoint_of_the_users_own_may_point_at_it() {
    run(async {
        let mut fields = classic();
        fields["controlPlaneEndpoint"] = json!({"host": "k8s.example.org", "port": 6443});
        let mut operator = in_service(fields, &[(PRUNE, "true")]).await;
        operator.edit(TYPE, json!("nlb"));
        rest(&mut operator).await;
        assert_eq!(
            balancer_kinds(&operator.account.truth()),
            ["classic", "network"]
        );
        assert_says(
            &notices(&operator).await,
            "since k8s.example.org may point at it",
        );
    });
}

#[test]
fn pruning_the_load_balancer_whose_rules_restricted_the_api_does_not_open_it() {
    run(async {
        let office = json!({"description": "office", "protocol": "tcp", "fromPort": 6443, "toPort": 6443, "cidrBlocks": ["192.0.2.0/24"]});
        let fields = json!({
            "controlPlaneLoadBalancer": {"ingressRules": null},
            "secondaryControlPlaneLoadBalancer": {"name": "second", "loadBalancerType": "nlb", "scheme": "internal", "ingressRules": [office]},
        });
        let mut operator = cluster(fields, &[(PRUNE, "true")]);
        operator.front = Front::CommandLine;
        operator.settle().await;
        operator.edit("secondaryControlPlaneLoadBalancer", Value::Null);
        rest(&mut operator).await;
        let world = operator.account.truth();
        assert_eq!(world.balancers.iter().count(), 1);
        let front = world
            .groups
            .iter()
            .find(|group| group.name == "c-apiserver-lb")
            .unwrap();
        assert!(!front.ingress.keys().any(Rule::is_from_the_world));
    });
}

#[test]
fn one_plan_shows_all_of_a_change() {
    type Edit = fn(&slackwater_sim::Operator);
    let edits: [(Value, Edit); 4] = [
        (in_zones(3), |operator| {
            operator.edit("network.subnets", specs::subnets(2))
        }),
        (classic(), |operator| operator.edit(TYPE, json!("nlb"))),
        (json!({}), |operator| {
            annotate(operator, NAT, "single");
            annotate(operator, ENDPOINTS, "ec2,s3");
        }),
        (json!({}), |operator| operator.edit(LIMIT, json!(3))),
    ];
    for (fields, edit) in edits {
        run(async {
            let mut operator = cluster(fields, &[(NAME, API), (PRUNE, "true")]);
            operator.front = Front::CommandLine;
            put_in_service(&mut operator).await;
            edit(&operator);
            assert!(operator.plan().await.withheld.is_empty());
            assert_eq!(
                operator.run_with_saved_plan(Command::Apply, || {}).await,
                Reconciled::Settled
            );
            assert!(operator.plan().await.is_settled());
        });
    }
}

#[test]
fn pruning_waits_for_approval_where_that_is_required() {
    run(async {
        let mut operator = in_service(in_zones(3), &[(PRUNE, "true")]).await;
        annotate(&operator, "slackwater/require-approval", "true");
        operator.edit("network.subnets", specs::subnets(2));
        assert_eq!(operator.reconcile().await, Reconciled::Held);
        let world: Inventory = operator.account.truth();
        assert_eq!([world.subnets.iter().count(), live_nats(&world)], [6, 3]);
    });
}

#[test]
fn the_last_nat_gateway_is_not_pruned_from_under_a_rule_that_names_its_address() {
    run(async {
        let mut fields = in_zones(1);
        let from_nats = json!({"description": "d", "protocol": "tcp", "fromPort": 1, "toPort": 1, "natGatewaysIPsSource": true});
        fields["network"]["additionalNodeIngressRules"] = json!([from_nats]);
        let mut operator = cluster(fields, &[(PRUNE, "true")]);
        operator.settle().await;
        operator.edit("network.subnets", json!([specs::subnets(1)[0]]));
        assert_says(
            &refusal(&mut operator).await,
            "no NAT address once its last NAT gateway is pruned",
        );
    });
}

#[test]
fn a_load_balancer_that_is_protected_from_deletion_stays() {
    run(async {
        let second = json!({"name": "second", "loadBalancerType": "nlb", "scheme": "internal"});
        let mut operator = cluster(
            json!({"secondaryControlPlaneLoadBalancer": second}),
            &[(PRUNE, "true")],
        );
        operator.settle().await;
        let balancer = operator
            .account
            .truth()
            .balancers
            .iter()
            .find(|balancer| balancer.internal)
            .unwrap()
            .id
            .clone();
        let attributes = [("deletion_protection.enabled".into(), "true".into())].into();
        operator
            .account
            .meddle(ElbWrite::SetBalancerAttributes {
                balancer,
                attributes,
            })
            .unwrap();
        operator.edit("secondaryControlPlaneLoadBalancer", Value::Null);
        assert_eq!(rest(&mut operator).await, NOTHING);
        assert_says(&notices(&operator).await, "protected from deletion");
    });
}

#[test]
fn a_load_balancer_does_not_leave_the_last_zone_with_a_control_plane_machine() {
    run(async {
        let mut operator = in_service(in_zones(2), &[(PRUNE, "true")]).await;
        operator.delete_machine("a");
        rest(&mut operator).await;
        watch(&operator);
        operator.edit("network.subnets", specs::subnets(1));
        assert_eq!(rest(&mut operator).await, NOTHING);

        operator.add_control_plane_machine("new", json!({"instanceType": "m6i.large"}));
        rest(&mut operator).await;
        assert_eq!(
            operator
                .account
                .truth()
                .balancers
                .iter()
                .next()
                .unwrap()
                .zones
                .len(),
            1
        );
    });
}

#[test]
fn a_zone_that_was_pruned_comes_back_with_one_gateway() {
    run(async {
        let mut operator = cluster(in_zones(2), &[(PRUNE, "true")]);
        operator.settle().await;
        for zones in [1, 2, 1, 2] {
            operator.edit("network.subnets", specs::subnets(zones));
            rest(&mut operator).await;
            assert_eq!(live_nats(&operator.account.truth()), zones);
        }
    });
}
