//! A cluster with machines in two zones, whose API admits only an office and those machines.

use serde_json::{Value, json};
use slackwater_api::{json, metadata};
use slackwater_plan::Notice;
use slackwater_plan::model::*;
use slackwater_sim::{Account, Operator, Promised, READ_LAG, Reconciled, specs};
use tokio::time::{Duration, sleep};

pub const NAT: &str = "slackwater/nat-gateways";
pub const ENDPOINTS: &str = "slackwater/vpc-endpoints";
pub const NAME: &str = "slackwater/api-dns-name";
pub const PRUNE: &str = "slackwater/prune";
pub const TYPE: &str = "controlPlaneLoadBalancer.loadBalancerType";
pub const LIMIT: &str = "network.vpc.availabilityZoneUsageLimit";
pub const API: &str = "api.example.com";
pub const NOTHING: [&str; 0] = [];

/// It is not built yet, and its account has a public zone `example.com` and a private one `corp.test`.
pub fn cluster(fields: Value, annotations: &[(&str, &str)]) -> Operator {
    let account = Account::new(1);
    account.add_hosted_zone("example.com", false);
    account.add_hosted_zone("corp.test", true);
    cluster_in(&account, "c", fields, annotations)
}

pub fn cluster_in(
    account: &std::sync::Arc<Account>,
    name: &str,
    fields: Value,
    annotations: &[(&str, &str)],
) -> Operator {
    let office = json!({"description": "office", "protocol": "tcp", "fromPort": 6443, "toPort": 6443, "cidrBlocks": ["192.0.2.0/24"]});
    let mut spec = specs::nlb();
    spec["controlPlaneLoadBalancer"]["ingressRules"] = json!([office]);
    spec["network"] = json!({"vpc": {"availabilityZoneUsageLimit": 2}});
    json_patch::merge(&mut spec, &fields);
    let mut operator = Operator::new(account, name, spec);
    operator.timing.poll = Duration::from_secs(20);
    for (key, value) in annotations {
        annotate(&operator, key, value);
    }
    operator
}

pub fn classic() -> Value {
    json!({"controlPlaneLoadBalancer": {"loadBalancerType": "classic"}})
}

pub fn internal() -> Value {
    json!({"controlPlaneLoadBalancer": {"scheme": "internal"}})
}

/// Builds it with a control-plane machine in each of its first two zones.
pub async fn put_in_service(operator: &mut Operator) {
    for zone in ["a", "b"] {
        let filter = json!({"name": "tag:Name", "values": [format!("c-subnet-private-us-east-2{zone}"), format!("private-{zone}")]});
        operator.add_control_plane_machine(
            zone,
            json!({"instanceType": "m6i.large", "subnet": {"filters": [filter]}}),
        );
    }
    operator.settle().await;
    operator.join_nodes();
    rest(operator).await;
}

pub async fn in_service(fields: Value, annotations: &[(&str, &str)]) -> Operator {
    let mut operator = cluster(fields, annotations);
    put_in_service(&mut operator).await;
    operator
}

/// Holds the account to the endpoint that the object records.
pub fn watch(operator: &Operator) {
    operator.account.watch(Promised {
        host: endpoint(operator),
        port: 6443,
        services: Vec::new(),
    });
}

pub fn endpoint(operator: &Operator) -> String {
    json::text(&operator.object(), "spec.controlPlaneEndpoint.host").into()
}

pub fn annotate(operator: &Operator, key: &str, value: &str) {
    if key == PRUNE {
        operator.account.expect_pruning();
    }
    operator.update(|object| metadata::annotate(object, key, value.into()));
}

/// Settles, and again once reads have caught up. Returns the operations of its writes, in their order.
pub async fn rest(operator: &mut Operator) -> Vec<&'static str> {
    let before = operator.account.writes().len();
    operator.settle().await;
    sleep(READ_LAG).await;
    operator.settle().await;
    let writes = operator.account.writes().split_off(before);
    writes
        .iter()
        .map(|write| write.action().split_once(':').unwrap().1)
        .collect()
}

/// The reason why the cluster is refused, which must have come before any write.
pub async fn refusal(operator: &mut Operator) -> String {
    let before = operator.account.writes().len();
    let message = match operator.reconcile().await {
        Reconciled::Refused(problem) => problem.message,
        Reconciled::Halted(verdict) => verdict.message().unwrap().into(),
        other => panic!("it was not refused: {other:?}"),
    };
    assert_eq!(operator.account.writes().len(), before, "{message}");
    message
}

/// Those of a fresh plan, one on each line.
pub async fn notices(operator: &Operator) -> String {
    let plan = operator.plan().await;
    plan.notices
        .iter()
        .map(Notice::text)
        .collect::<Vec<_>>()
        .join("\n")
}

#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}

pub fn live_nats(world: &Inventory) -> usize {
    world
        .nat_gateways
        .iter()
        .filter(|nat| nat.phase.is_live())
        .count()
}

pub fn balancer_kinds(world: &Inventory) -> Vec<String> {
    let mut kinds: Vec<_> = world
        .balancers
        .iter()
        .map(|balancer| balancer.kind.to_string())
        .collect();
    kinds.sort();
    kinds
}

/// The type of the load balancer that a name leads to.
pub fn alias_of(world: &Inventory, name: &str) -> Option<BalancerKind> {
    let record = world
        .dns_records
        .iter()
        .find(|record| record.name == name)?;
    let target = record.aliases[&AddressType::A].target.to_string();
    Some(
        world
            .balancers
            .iter()
            .find(|balancer| balancer.dns_name == target)?
            .kind,
    )
}
