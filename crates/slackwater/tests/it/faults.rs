//! Faults on the wire.

use serde_json::json;
use slackwater_rig::facts::{assert_same, surplus};
use slackwater_rig::objects::{machine, ours, secret, small};
use slackwater_rig::{eventually, free_port, items, text};

use crate::support::{Case, Ran, assert_has};

fn case() -> Case {
    let objects = [
        &[
            ours("AWSCluster", "c", small()),
            secret("bootstrap", json!({"value": "data"})),
        ],
        &machine("c", "m", true, json!({"instanceType": "m6i.large"}))[..],
    ];
    Case::of(&objects.concat())
}

fn has_struck(case: &Case, effect: &str) -> bool {
    let calls = case.account.calls(0);
    calls.iter().any(|call| call["fault"] == effect)
}

fn count(writes: &[String], action: &str) -> usize {
    writes.iter().filter(|write| *write == action).count()
}

/// For each create of an undisturbed run, lets `disturb` strike it in a new account, and then compares the two.
fn for_each_create(effect: &str, disturb: impl Fn(&Case)) {
    let calm = case();
    let before = calm.account.facts();
    let is_create = |action: &String| {
        ["Create", "Allocate", "Run"]
            .iter()
            .any(|verb| action.contains(&format!(":{verb}")))
    };
    let creates: Vec<_> = calm
        .writes("apply --yes")
        .into_iter()
        .filter(is_create)
        .collect();
    let expected = surplus(&calm.account.facts(), &before);
    assert!(creates.len() > 15);
    for (position, action) in creates.iter().enumerate() {
        let case = case();
        let before = case.account.facts();
        let earlier_creates = &creates[..position];
        let skip = earlier_creates
            .iter()
            .filter(|earlier| *earlier == action)
            .count();
        let fault = json!({"on": action.split(':').nth(1), "effect": effect, "skip": skip});
        case.account.configure(json!({"faults": [fault]}));
        disturb(&case);
        assert!(has_struck(&case, effect), "{action} was not struck");
        assert_same(&surplus(&case.account.facts(), &before), &expected);
        case.ok("destroy --yes");
        assert_same(&case.account.facts(), &before);
    }
}

#[test]
fn kill_9_after_each_create() {
    for_each_create("hold", |case| {
        let mut apply = case.start("apply --yes");
        eventually("the create is made", || {
            has_struck(case, "hold").then_some(())
        });
        apply.kill();
        case.ok("apply --yes");
    });
}

#[test]
fn a_lost_reply_to_each_create() {
    for_each_create("lose", |case| {
        let writes = case.writes("apply --yes --timeout 60s");
        assert_eq!(count(&writes, "ec2:CreateVpc"), 1);
    });
}

#[test]
fn throttling_small_pages_lag_and_hung_connections_change_nothing() {
    let expected = case().lifecycle();
    let throttling = (0..12)
        .map(|n| json!({"on": "any", "effect": "RequestLimitExceeded", "skip": 3 + n, "times": 3}))
        .collect::<Vec<_>>();
    for habits in [
        json!({"faults": throttling}),
        json!({"page_size": 5}),
        json!({"seconds": {"lag": 1.5}}),
    ] {
        let case = case();
        case.account.configure(habits);
        assert_same(&case.lifecycle(), &expected);
    }
    let case = case();
    let hangs = ["DescribeVpcs", "CreateSubnet", "CreateInternetGateway"]
        .map(|on| json!({"on": on, "effect": "hang"}));
    case.account.configure(json!({"faults": hangs}));
    case.ok("apply --yes --aws-call-timeout 3s --aws-read-lag 4s");
    assert_eq!(case.run("plan --detailed-exitcode").code, 0);
}

#[test]
fn what_needs_a_person_is_tried_once_and_says_what_to_do() {
    let cases = [
        ("ExpiredToken", "Renew or correct the AWS credentials"),
        (
            "UnauthorizedOperation",
            "Allow ec2:CreateNatGateway in the IAM policy",
        ),
        ("NatGatewayLimitExceeded", "raise the quota"),
    ];
    for (code, advice) in cases {
        let case = case();
        case.account.configure(
            json!({"faults": [{"on": "CreateNatGateway", "effect": code, "times": 99}]}),
        );
        let writes = case.account.writes_during(|| {
            case.run("apply --yes")
                .fails_with(&["NAT gateway c-nat in us-east-2a", code, advice])
        });
        assert_eq!(count(&writes, "ec2:CreateNatGateway"), 1);
        assert_has(
            &case.account.facts(),
            &["Listeners(default-c-apiserver:6443) exists"],
        );
    }
}

#[test]
fn a_failed_nat_gateway_is_replaced_and_the_reason_shown() {
    let case = case();
    case.account.configure(json!({"failing_nats": 1}));
    let ran = case.run("apply --yes");
    assert!(
        ran.code == 0 && ran.err.contains("insufficient free addresses"),
        "{}",
        ran.err
    );
    assert_eq!(items(&case.account.inventory()["Addresses"]).len(), 1);
}

#[test]
fn a_blocked_deletion_names_the_blocker_and_times_out() {
    let case = case();
    case.ok("apply --yes");
    let subnet = case.account.inventory()["NatGateways"][0]["SubnetId"].take();
    let interface = case.account.aws(
        "ec2:CreateNetworkInterface",
        json!({"SubnetId": subnet, "Description": "their database"}),
    );
    let id = text(&interface["NetworkInterface"]["NetworkInterfaceId"]);
    case.run("destroy --yes --timeout 8s").fails_with(&[
        "blocked by network interface",
        id,
        "their database",
        "timed out",
    ]);
    case.account.aws(
        "ec2:DeleteNetworkInterface",
        json!({"NetworkInterfaceId": id}),
    );
    case.ok("destroy --yes");
}

#[test]
fn an_endpoint_that_does_not_answer_is_named() {
    let case = case();
    let closed = format!("http://127.0.0.1:{}", free_port());
    Ran::of(case.command("plan").env("AWS_ENDPOINT_URL", closed))
        .fails_with(&["cannot sign in", "endpoint"]);
}
