//! What CAPA serves, we serve: under the narrowest policy that it runs with, and with the specs that it has stored.
#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

use serde_json::{Value, json};
use slackwater_sim::{Account, Front, Habits, Operator, READ_LAG, Reconciled, run, specs};
use tokio::time::sleep;

/// Reads that CAPA makes for no cluster without machines, IPv6 and Wavelength zones.
const NEVER: [&str; 5] = [
    "ec2:DescribeCarrierGateways",
    "ec2:DescribeEgressOnlyInternetGateways",
    "ec2:DescribeHosts",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeVolumes",
];
const NOT_IF_BORROWED: [&str; 4] = [
    "ec2:DescribeAddresses",
    "ec2:DescribeInternetGateways",
    "ec2:DescribeVpcAttribute",
    "ec2:DescribeVpcEndpoints",
];
const NOT_IF_CLASSIC: [&str; 2] = [
    "elasticloadbalancing:DescribeListeners",
    "elasticloadbalancing:DescribeTargetGroups",
];

fn deny(operator: &Operator, actions: &[&[&'static str]]) {
    operator.account.set_habits(Habits {
        denied: actions.concat().into_iter().collect(),
        ..Habits::default()
    });
}

fn worker() -> Value {
    json!({"instanceType": "m6i.large", "ami": {"id": "ami-1"}})
}

async fn lives_and_goes(mut operator: Operator) {
    let before = operator.account.truth();
    operator.settle().await;
    let writes = operator.account.writes().len();
    sleep(READ_LAG).await;
    operator.settle().await;
    assert_eq!(
        operator.account.writes()[writes..],
        [],
        "{:?}",
        operator.front
    );
    operator.destroy().await;
    let after = operator.account.truth();
    assert_eq!(after.vpcs, before.vpcs);
    assert_eq!(after.groups, before.groups);
    assert_eq!(after.addresses, before.addresses);
    assert_eq!(after.balancers, before.balancers);
    assert_eq!(after.target_groups, before.target_groups);
}

#[test]
fn no_shape_of_cluster_needs_a_read_that_capa_does_without() {
    for front in [Front::Controller, Front::CommandLine] {
        for (borrows, balancer) in [false, true]
            .into_iter()
            .flat_map(|borrows| ["nlb", "classic", "disabled"].map(|kind| (borrows, kind)))
        {
            run(async {
                let account = Account::new(0);
                let mut spec = specs::nlb();
                spec["controlPlaneLoadBalancer"]["loadBalancerType"] = balancer.into();
                spec["bastion"] = json!({"enabled": true, "ami": "ami-1"});
                let mut denied = vec![&NEVER[..], &["ec2:DescribeImages"]];
                if borrows {
                    spec["network"] = specs::lend_vpc(&account);
                    // Until the lender's NAT gateway has its address.
                    sleep(READ_LAG).await;
                    denied.push(&NOT_IF_BORROWED);
                }
                if balancer != "nlb" {
                    denied.push(&NOT_IF_CLASSIC);
                }
                if balancer == "disabled" {
                    spec["controlPlaneEndpoint"] = json!({"host": "api.example.com", "port": 6443});
                }
                let mut operator = Operator::new(&account, "c", spec);
                operator.front = front;
                operator.add_control_plane_machine("m", worker());
                deny(&operator, &denied);
                lives_and_goes(operator).await;
            });
        }
    }
}

#[test]
fn a_denied_read_is_not_taken_for_an_empty_one_once_an_edit_needs_it() {
    run(async {
        let mut operator = Operator::new(&Account::new(0), "c", json!({"region": "us-east-2"}));
        deny(&operator, &[&NOT_IF_CLASSIC]);
        operator.settle().await;
        let secondary = json!({"name": "second", "loadBalancerType": "nlb", "scheme": "internal"});
        operator.edit("secondaryControlPlaneLoadBalancer", secondary);
        let writes = operator.account.writes().len();
        let end = operator.reconcile().await;
        assert!(
            matches!(&end, Reconciled::Failed(failures) if failures[0].action == NOT_IF_CLASSIC[1]),
            "{end:?}"
        );
        assert_eq!(operator.account.writes().len(), writes);

        deny(&operator, &[]);
        operator.settle().await;
        assert_eq!(operator.account.truth().listeners.iter().count(), 1);
    });
}

#[test]
fn an_owned_vpc_is_never_built_or_deleted_blind() {
    for action in ["ec2:DescribeAddresses", "ec2:DescribeInternetGateways"] {
        run(async {
            let mut operator = Operator::new(&Account::new(0), "c", specs::nlb());
            operator.settle().await;
            deny(&operator, &[&[action]]);
            let end = operator.reconcile().await;
            assert!(
                matches!(&end, Reconciled::Failed(failures) if failures[0].action == action),
                "{end:?}"
            );
        });
    }
}

fn has_warned(operator: &Operator, words: &str) -> bool {
    let warnings = operator.warnings();
    warnings.iter().any(|(_, message)| message.contains(words))
}

#[test]
fn a_built_cluster_is_served_with_what_capa_ignores_in_it() {
    let from_bastion = json!([{"description": "d", "protocol": "tcp", "fromPort": 22, "toPort": 22, "sourceSecurityGroupRoles": ["bastion"]}]);
    let edits = [
        (
            "controlPlaneLoadBalancer.healthCheck",
            json!({"intervalSeconds": 10, "timeoutSeconds": 10}),
            "a timeout of at most 9 s",
        ),
        (
            "network.additionalNodeIngressRules",
            from_bastion,
            "no group with this role",
        ),
    ];
    for (field, value, warning) in edits {
        run(async {
            let mut operator = Operator::new(&Account::new(0), "c", json!({"region": "us-east-2"}));
            operator.settle().await;
            let writes = operator.account.writes().len();
            operator.edit(field, value);
            operator.settle().await;
            assert!(has_warned(&operator, warning), "{:?}", operator.warnings());
            assert_eq!(operator.account.writes().len(), writes, "{field}");
        });
    }
}

#[test]
fn what_only_ec2_has_to_accept_is_accepted() {
    run(async {
        let mut spec = specs::nlb();
        spec["network"] = json!({"subnets": specs::subnets(2)});
        spec["network"]["subnets"][0]["tags"] = json!({"owners": "ann,bo"});
        let mut operator = Operator::new(&Account::new(0), "c", spec);
        operator.settle().await;
        let world = operator.account.truth();
        let mut subnets = world.subnets.iter();
        assert!(subnets.any(|subnet| subnet.tags.get("owners").is_some_and(|all| all == "ann,bo")));

        let subnet = &operator.object()["spec"]["network"]["subnets"][3]["resourceID"];
        let filters = json!([{"name": "tag:Name", "values": ["no-such-subnet"]}]);
        let image = "resolve:ssm:/images/node";
        let spec = json!({
            "instanceType": "m6i.large",
            "subnet": {"id": subnet, "filters": filters},
            "ami": {"id": image},
        });
        operator.add_worker("m", spec);
        operator.settle().await;
        let world = operator.account.truth();
        let instance = world.instances.iter().next().unwrap();
        assert_eq!(
            (instance.zone.as_str(), instance.image.as_str()),
            ("us-east-2b", image)
        );
    });
}

#[test]
fn a_control_plane_machine_in_a_zone_that_the_load_balancer_lacks_is_warned_of() {
    for balancer in ["nlb", "classic"] {
        run(async {
            let mut spec = specs::nlb();
            spec["controlPlaneLoadBalancer"]["loadBalancerType"] = balancer.into();
            spec["network"] = json!({"subnets": specs::subnets(2)});
            spec["controlPlaneLoadBalancer"]["subnets"] = json!(["public-a"]);
            let mut operator = Operator::new(&Account::new(0), "c", spec);
            operator.settle().await;
            for (name, index, is_cut_off) in [("a", 1, false), ("b", 3, true)] {
                let mut spec = worker();
                spec["subnet"]["id"] =
                    operator.object()["spec"]["network"]["subnets"][index]["resourceID"].clone();
                operator.add_control_plane_machine(name, spec);
                operator.settle().await;
                let warning = format!("has no subnet in us-east-2{name}");
                assert_eq!(has_warned(&operator, &warning), is_cut_off, "{balancer}");
            }
        });
    }
}

#[test]
fn deleting_what_clusterctl_has_moved_away_removes_nothing_from_aws() {
    run(async {
        let mut operator = Operator::new(&Account::new(0), "c", specs::nlb());
        operator.add_worker("m", worker());
        operator.settle().await;
        let writes = operator.account.writes().len();
        let move_away = |object: &mut Value| {
            let annotations = json!({"clusterctl.cluster.x-k8s.io/delete-for-move": ""});
            object["metadata"]["annotations"] = annotations;
        };
        operator.update(move_away);
        operator.update_machine("m", move_away);
        operator.destroy().await;
        assert_eq!(operator.account.writes().len(), writes);
    });
}

#[test]
fn a_machine_goes_though_its_host_cannot_be_read_and_the_host_is_named() {
    run(async {
        let mut operator = Operator::new(&Account::new(0), "c", specs::nlb());
        let host = json!({"instanceType": "m6i.large", "tenancy": "host", "hostAffinity": "host", "dynamicHostAllocation": {}});
        operator.add_worker("m", host);
        operator.settle().await;
        sleep(READ_LAG).await;
        deny(&operator, &[&NEVER]);
        operator.delete_machine("m");
        operator.settle().await;
        assert_eq!(operator.machine("m"), Value::Null);
        let host = operator
            .account
            .truth()
            .hosts
            .iter()
            .next()
            .unwrap()
            .id
            .clone();
        assert!(has_warned(
            &operator,
            &format!("dedicated host {host} stays")
        ));
    });
}
