//! The safety check: on what the planners make of unsafe edits, and on plans that a faulty planner could make.

use insta::assert_snapshot;
use serde_json::{Value, json};
use slackwater_api::keys;
use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Id, Rule, Source, StepId, Tags, Traffic};
use slackwater_plan::write::{Deletable, Ec2Write, Write};
use slackwater_plan::{Area, Change, Goal, Line, Operation, Plan, Step, Subject};

use crate::account::Account;
use crate::clusters::{api_rule, borrower, demo};
use crate::objects::Cluster;

const OFFICE: &str = "192.0.2.0/24";
const API_RULES: &str = "controlPlaneLoadBalancer.ingressRules";
const SECONDARY: &str = "secondaryControlPlaneLoadBalancer";

fn internal() -> Cluster {
    demo().with("controlPlaneLoadBalancer.scheme", json!("internal"))
}

fn public_for_the_office() -> Value {
    json!({"name": "public", "loadBalancerType": "nlb", "scheme": "internet-facing", "ingressRules": api_rule(OFFICE)})
}

fn ssh_rule() -> Value {
    json!([{"description": "SSH", "protocol": "tcp", "fromPort": 22, "toPort": 22, "cidrBlocks": [OFFICE]}])
}

fn plan_of(cluster: &Cluster, account: &Account) -> Plan {
    let intent = cluster.intent();
    intent.plan(&account.snapshot(&intent))
}

fn api_group(account: &Account) -> &SecurityGroup {
    let mut groups = account.world.groups.iter();
    groups
        .find(|group| group.name == "demo-apiserver-lb")
        .unwrap()
}

fn is_api_open(account: &Account) -> bool {
    let everywhere = Source::Cidr("0.0.0.0/0".parse().unwrap());
    api_group(account)
        .ingress
        .keys()
        .any(|rule| rule.source == everywhere)
}

fn reasons(plan: &Plan) -> Vec<&str> {
    let withheld = plan.withheld.iter();
    withheld.map(|withheld| withheld.reason.as_str()).collect()
}

#[test]
fn a_restriction_that_leaves_with_its_load_balancer_opens_nothing() {
    let mut account = Account::new();
    let cluster = internal()
        .with(SECONDARY, public_for_the_office())
        .built(&mut account)
        .without(SECONDARY)
        .with("additionalTags", json!({"team": "a"}));
    let groups = |account: &Account| -> Vec<_> {
        let groups = account.world.groups.iter();
        groups.map(|group| group.ingress.clone()).collect()
    };
    let before = groups(&account);
    account.settle(&cluster.intent());
    assert!(
        account
            .world
            .vpcs
            .iter()
            .all(|vpc| vpc.tags.contains_key("team")),
        "the rest goes on"
    );
    assert_snapshot!(
        "withhold_dropped_secondary",
        account.converge(&cluster.intent())
    );

    let dropped = account
        .world
        .balancers
        .iter()
        .find(|balancer| !balancer.internal);
    let deletion = dropped.unwrap().deletion();
    account.world.apply(&deletion, &Default::default());
    assert_snapshot!(
        "withhold_lapsed_restriction",
        account.converge(&cluster.intent())
    );
    assert_eq!(groups(&account), before);

    let without_records = internal();
    account.settle(&without_records.intent());
    assert_eq!(groups(&account), before, "its target group still tells");

    let open = cluster.with(API_RULES, api_rule("0.0.0.0/0"));
    assert_snapshot!("open_on_request", account.converge(&open.intent()));
}

#[test]
fn a_listed_range_does_not_widen_a_dropped_public_load_balancer() {
    let mut account = Account::new();
    let cluster = internal()
        .with(SECONDARY, public_for_the_office())
        .built(&mut account)
        .without(SECONDARY);
    let private = plan_of(
        &cluster.clone().with(API_RULES, api_rule("172.16.0.0/12")),
        &account,
    );
    assert_eq!(reasons(&private), [""; 0]);
    let public = plan_of(
        &cluster.with(API_RULES, api_rule("198.51.100.0/24")),
        &account,
    );
    assert!(reasons(&public)[0].starts_with("it would also open load balancer public"));
}

#[test]
fn a_lost_nat_gateway_opens_nothing() {
    let mut account = Account::new();
    let cluster = borrower(&mut account)
        .with(API_RULES, api_rule(OFFICE))
        .built(&mut account);
    account.world.nat_gateways.retain(|_| false);
    assert_snapshot!("withhold_fallback", account.converge(&cluster.intent()));
}

#[test]
fn a_lost_nat_gateway_opens_nothing_even_if_no_range_and_no_endpoint_is_left() {
    let mut account = Account::new();
    let from_nodes = json!([{"description": "nodes", "protocol": "tcp", "fromPort": 6443, "toPort": 6443, "sourceSecurityGroupRoles": ["node"]}]);
    let intent = borrower(&mut account).with(API_RULES, from_nodes).intent();
    account.settle(&intent);
    account.world.nat_gateways.retain(|_| false);
    account.settle(&intent);
    assert!(!is_api_open(&account));
}

#[test]
fn a_cluster_that_is_open_for_lack_of_a_nat_gateway_is_told_so_and_can_be_closed() {
    let mut account = Account::new();
    let cluster = borrower(&mut account).with(API_RULES, api_rule(OFFICE));
    account.world.nat_gateways.retain(|_| false);
    let cluster = cluster.built(&mut account);
    assert!(is_api_open(&account));
    let warnings = format!("{:?}", plan_of(&cluster, &account).notices);
    assert!(warnings.contains(keys::OPEN_WITHOUT_NAT), "{warnings}");

    let closed = cluster.annotated(keys::OPEN_WITHOUT_NAT, "false");
    account.settle(&closed.intent());
    assert!(!is_api_open(&account));
    assert_eq!(plan_of(&closed, &account).notices, []);
}

#[test]
fn a_full_group_does_not_revoke_to_make_room_for_what_is_withheld() {
    let mut account = Account::new();
    let mut secondary = public_for_the_office();
    secondary["ingressRules"][0]["cidrBlocks"] =
        (0..10).map(|host| format!("192.0.2.{host}/32")).collect();
    let cluster = internal()
        .with(SECONDARY, secondary)
        .built(&mut account)
        .without(SECONDARY);
    let rules = api_group(&account).ingress.clone();
    let full = cluster.annotated(keys::RULE_QUOTA, &rules.len().to_string());
    account.settle(&full.intent());
    assert_eq!(api_group(&account).ingress, rules);
}

#[test]
fn one_load_balancer_can_stop_preserving_addresses_while_the_other_goes_on() {
    let mut account = Account::new();
    let preserve = "controlPlaneLoadBalancer.preserveClientIP";
    let cluster = internal()
        .with(preserve, json!(true))
        .with(SECONDARY, public_for_the_office())
        .with(&format!("{SECONDARY}.preserveClientIP"), json!(true))
        .built(&mut account)
        .without(preserve);
    account.settle(&cluster.intent());
    assert_eq!(reasons(&plan_of(&cluster, &account)), [""; 0]);
}

#[test]
fn a_new_ip_family_does_not_open_what_is_restricted_in_the_other() {
    let mut account = Account::new();
    let cluster = borrower(&mut account)
        .with(API_RULES, api_rule(OFFICE))
        .with("network.nodePortIngressRuleCidrBlocks", json!([OFFICE]))
        .built(&mut account);
    let block = Ipv6Block {
        cidr: "2001:db8::/56".parse().ok(),
        pool: None,
    };
    account
        .world
        .vpcs
        .update_where(|_| true, |vpc| vpc.ipv6 = vec![block.clone()]);
    let cluster = cluster.with("network.vpc.ipv6", json!({}));
    assert_snapshot!("withhold_new_family", account.converge(&cluster.intent()));
}

/// Each edit is safe as it is planned, and would not be if its steps did not wait for each other.
#[test]
fn steps_that_run_out_of_order_are_withheld() {
    let preserving = || demo().with("controlPlaneLoadBalancer.preserveClientIP", json!(true));
    let with_extra_port = || {
        demo().with(
            "controlPlaneLoadBalancer.additionalListeners",
            json!([{"port": 9345}]),
        )
    };
    type Edit = fn(Cluster) -> Cluster;
    let cases: [(Cluster, Edit, &str); 5] = [
        (
            demo().with(API_RULES, api_rule("192.0.2.0/25")),
            |cluster| cluster.with(API_RULES, api_rule(OFFICE)),
            "it would cut off tcp 6443 from 192.0.2.0/25",
        ),
        (
            demo().with("network.additionalNodeIngressRules", ssh_rule()),
            |cluster| {
                cluster
                    .without("network.additionalNodeIngressRules")
                    .with("network.additionalControlPlaneIngressRules", ssh_rule())
            },
            "it would cut off tcp 22 from 192.0.2.0/24",
        ),
        (
            internal(),
            |cluster| cluster.with(SECONDARY, public_for_the_office()),
            "still lets in tcp 6443 from 0.0.0.0/0",
        ),
        (
            preserving(),
            |cluster| cluster.without("controlPlaneLoadBalancer.preserveClientIP"),
            "still passes its clients' addresses on",
        ),
        (
            with_extra_port(),
            |cluster| cluster.with("controlPlaneLoadBalancer.preserveClientIP", json!(true)),
            "port 9345 of load balancer default-demo-apiserver would no longer reach the machines",
        ),
    ];
    for (cluster, edit, reason) in cases {
        let mut account = Account::new();
        let intent = edit(cluster.built(&mut account)).intent();
        let snapshot = account.snapshot(&intent);
        let mut plan = intent.plan(&snapshot);
        assert_eq!(reasons(&plan), [""; 0]);

        let steps = plan.steps.clone();
        let makes_something = |id: &StepId| steps[id.0].change() == Change::Create;
        for step in &mut plan.steps {
            step.after.retain(makes_something);
        }
        let checked = intent.check(plan, &snapshot);
        let found = reasons(&checked);
        assert!(
            found.iter().any(|found| found.contains(reason)),
            "no {reason:?} in {found:?}"
        );
    }
}

fn step(id: usize, write: Write, after: &[usize]) -> Step {
    Step {
        id: StepId(id),
        subject: Subject {
            handle: write.target().handle().unwrap().clone(),
            name: "it".into(),
        },
        operation: Operation::Write(write),
        after: after.iter().copied().map(StepId).collect(),
        area: Area::default(),
        lines: vec![Line {
            setting: None,
            change: Change::Update,
            text: "a line".into(),
            asked_by: Vec::new(),
        }],
        optional: None,
        blockers: Vec::new(),
    }
}

fn tag(on: Handle, key: &str, value: &str) -> Write {
    let tags = Tags::from([(key.into(), value.into())]);
    Ec2Write::Tag { on, tags }.into()
}

#[test]
fn a_write_that_no_planner_should_make_is_withheld_with_what_waits_for_it() {
    let mut account = Account::new();
    let intent = borrower(&mut account)
        .with(API_RULES, api_rule(OFFICE))
        .built(&mut account)
        .intent();
    let snapshot = account.snapshot(&intent);
    let world = &snapshot.inventory;
    let group = api_group(&account);
    let subnet = world.subnets.iter().next().unwrap();
    let nat = world.nat_gateways.iter().next().unwrap();
    let api_from = |range: Cidr| Rule {
        traffic: Traffic::tcp(6443, 6443),
        source: Source::Cidr(range),
    };
    let grant = Ec2Write::Grant {
        group: group.id.clone(),
        rules: vec![(api_from("198.51.100.0/24".parse().unwrap()), String::new())],
    };
    let revoke = Ec2Write::Revoke {
        group: group.id.clone(),
        rules: vec![api_from(nat.ip.unwrap())],
    };
    let anothers_key = "sigs.k8s.io/cluster-api-provider-aws/cluster/other";
    // A rule that is withheld holds nothing back, since what follows it is judged without it.
    let cases = [
        (nat.deletion(), "is not this cluster's to change", 0),
        (
            tag(subnet.handle(), "Name", "ours"),
            "is not this cluster's to change",
            0,
        ),
        (
            tag(Id::<Instance>::new("i-9").handle(), "team", "a"),
            "is not this cluster's to change",
            0,
        ),
        (
            tag(group.handle(), anothers_key, "owned"),
            "would hand it to another cluster",
            0,
        ),
        (
            world.balancers.iter().next().unwrap().deletion(),
            "the cluster lives on",
            0,
        ),
        (
            world.listeners.iter().next().unwrap().deletion(),
            "would no longer reach the machines",
            0,
        ),
        (grant.into(), "nothing in the spec asks for it", 1),
        (revoke.into(), "it would cut off", 1),
    ];
    for (write, reason, followers) in cases {
        let harmless = || tag(group.handle(), "team", "a");
        let steps = vec![
            step(0, write, &[]),
            step(1, harmless(), &[0]),
            step(2, harmless(), &[]),
        ];
        let checked = intent.check(
            Plan {
                steps,
                ..Plan::default()
            },
            &snapshot,
        );
        assert!(
            reasons(&checked)[0].contains(reason),
            "{:?}",
            checked.withheld
        );
        assert_eq!(checked.steps.len(), 1 + followers, "{reason}");
        assert!(
            checked
                .steps
                .iter()
                .all(|step| step.id.0 != 0 && step.after.is_empty())
        );
    }
}
