//! Clusters that are found by their tags, among neighbours.

use serde_json::{Value, json};
use slackwater_rig::facts::assert_same;
use slackwater_rig::objects::{cluster, secret, small};
use slackwater_rig::{items, manifest, text};

use super::{assert_says, parse};
use crate::support::{Case, Ran, binary, worker};

fn in_namespace(namespace: &str, mut objects: Vec<Value>) -> Vec<Value> {
    for object in &mut objects {
        object["metadata"]["namespace"] = json!(namespace);
    }
    objects
}

pub fn by_tags(case: &Case, words: &str) -> Ran {
    Ran::of(
        case.account
            .command(binary())
            .args(words.split(' '))
            .args(["--region", "us-east-2"]),
    )
}

#[test]
fn clusters_are_listed_described_and_destroyed_with_no_manifest() {
    let mut spec = small();
    spec["s3Bucket"] = json!({"name": "fleet", "presignedURLDuration": "1h"});
    let own = [
        &cluster("c", spec)[..],
        &worker("c", "m"),
        &[secret("bootstrap", json!({"value": "#cloud-config"}))],
    ]
    .concat();
    let case = Case::of(&[]);
    let mut spec = small();
    spec["network"] = case.account.lend_vpc();
    let borrowed = spec["network"]["vpc"]["id"].clone();
    let before = case.account.facts();
    case.rewrite(manifest(&in_namespace("b", cluster("c", spec).into())));
    case.ok("apply --yes --state state.json");
    let with_namesake_alone = case.account.facts();
    case.rewrite(manifest(&in_namespace("a", own)));
    let first = case.run("apply --yes");
    // A namesake in a borrowed VPC is no hindrance.
    assert_eq!(first.code, 0, "{}", first.err);

    let listed = parse(&by_tags(&case, "list -o json").out);
    let brief = |cluster: &Value| {
        json!([
            cluster["namespace"],
            cluster["ownsVpc"],
            cluster["instances"],
            cluster["orphan"]
        ])
    };
    let clusters = items(&listed["clusters"]);
    assert_eq!(
        clusters.iter().map(brief).collect::<Value>(),
        json!([["a", true, 1, null], ["b", false, 0, null]])
    );

    let summary = parse(&by_tags(&case, "describe --summary -o json").out);
    let billed = json!({"total": 6, "instances": 1, "volumes": 1, "natGateways": 1, "loadBalancers": 1, "publicAddresses": 2, "eksClusters": 0, "interfaceEndpoints": 0});
    let wanted = json!({"openPorts": ["tcp 6443", "tcp 30000-32767"], "imdsV1": 1, "unencryptedVolumes": 1, "publicAddresses": 2, "billed": billed});
    assert_eq!(summary["clusters"][0]["summary"], wanted);
    assert_eq!(by_tags(&case, "describe --summary").out.lines().count(), 3);

    by_tags(&case, "destroy --yes --cluster c")
        .fails_with(&["pick one with --vpc", text(&borrowed)]);
    by_tags(&case, "destroy --yes --cluster d").fails_with(&["there is no cluster d"]);
    let first = format!("--cluster c --vpc {}", text(&clusters[0]["vpc"]));
    by_tags(&case, &format!("plan --destroy {first}")).fails_with(&["--terminate-instances"]);
    let destroyed = by_tags(
        &case,
        &format!("destroy --yes --terminate-instances {first}"),
    );
    assert_eq!(destroyed.code, 0, "{}", destroyed.err);
    assert_same(&case.account.facts(), &with_namesake_alone);

    assert_says(
        &by_tags(&case, "describe --cluster c").out,
        &["Cluster b/c", "borrowed", "b-c-apiserver"],
    );
    assert_eq!(by_tags(&case, "destroy --yes --cluster c").code, 0);
    let mut left = case.account.facts();
    // Only a record tells that these were not there before.
    left.retain(|fact| !fact.contains("kubernetes.io/role/"));
    assert_same(&left, &before);
}

#[test]
fn an_address_that_has_outlived_its_vpc_is_described_and_billed() {
    let case = Case::of(&[]);
    let tags =
        json!([{"Key": "sigs.k8s.io/cluster-api-provider-aws/cluster/leak", "Value": "owned"}]);
    let request = json!({"TagSpecifications": [{"ResourceType": "elastic-ip", "Tags": tags}]});
    let address = case.account.aws("ec2:AllocateAddress", request);
    assert_says(
        &by_tags(&case, "describe").out,
        &["No VPC", text(&address["AllocationId"])],
    );
    let described = parse(&by_tags(&case, "describe -o json").out)["clusters"][0].take();
    assert_eq!(
        json!([described["vpc"], described["summary"]["billed"]["total"]]),
        json!([null, 1])
    );
}

#[test]
fn describe_shows_what_is_dropped_or_broken_and_one_error_hides_no_other_cluster() {
    let mut spec = small();
    spec["controlPlaneLoadBalancer"]["scheme"] = json!("internal");
    spec["secondaryControlPlaneLoadBalancer"] =
        json!({"name": "second", "loadBalancerType": "nlb", "scheme": "internet-facing"});
    let case = Case::of(&cluster("c", spec.clone()));
    case.ok("apply --yes");

    spec["secondaryControlPlaneLoadBalancer"] = Value::Null;
    case.rewrite(manifest(
        &[cluster("absent", small()), cluster("c", spec.clone())].concat(),
    ));
    let ran = case.run("describe");
    ran.fails_with(&["default/absent does not exist"]);
    assert_says(&ran.out, &["network, internet-facing, not in the spec"]);

    spec["network"]["subnets"] = json!([{"id": "subnet-0123456789abcdef0"}]);
    case.rewrite(manifest(&cluster("c", spec)));
    let described = parse(&case.ok("describe -o json"))["clusters"][0].take();
    assert_says(text(&described["problem"]), &["subnet-0123456789abcdef0"]);
    assert_eq!(
        ["subnets", "loadBalancers"].map(|field| items(&described[field]).len()),
        [2, 2]
    );
}
