//! What AWS refuses and no emulator does, on the wire. The simulation has each of these on both fronts.

use serde_json::{Value, json};
use slackwater_rig::facts::surplus;
use slackwater_rig::objects::{machine, ours, secret, small};
use slackwater_rig::{Sandbox, items, manifest};

use crate::support::{Case, assert_has};

fn objects(cluster: Value, mut spec: Value) -> Vec<Value> {
    spec["instanceType"] = "m6i.large".into();
    let shared = [
        ours("AWSCluster", "c", cluster),
        secret("bootstrap", json!({"value": "{}"})),
    ];
    [shared, machine("c", "m", true, spec)].concat()
}

fn case(cluster: Value, machine: Value) -> Case {
    Case::of(&objects(cluster, machine))
}

fn errors(case: &Case) -> Vec<String> {
    let calls = case.account.calls(0);
    let refused = calls.iter().filter(|call| call["error"].is_string());
    refused
        .map(|call| format!("{} {}", call["action"], call["error"]).replace('"', ""))
        .collect()
}

#[test]
fn a_cluster_lives_and_goes_where_things_take_effect_late_and_there_is_no_wavelength() {
    let mut spec = small();
    spec["region"] = "eu-west-1".into();
    spec["network"]["vpc"]["ipv6"] = json!({});
    let mut case = Case::of(&[ours("AWSCluster", "c", spec)]);
    case.account = Sandbox::shared().new_account("eu-west-1");
    case.account
        .configure(json!({"seconds": {"association": 5, "propagation": 12, "release": 5}}));
    let built = case.lifecycle();
    assert_has(
        &built,
        &["Key=deregistration_delay.timeout_seconds Value=30"],
    );
    assert_has(
        &errors(&case),
        &[
            "CreateSubnet InvalidSubnet.Range",
            "ModifySubnetAttribute InvalidParameterValue",
            "ReleaseAddress AuthFailure",
            "DescribeCarrierGateways UnsupportedOperation",
        ],
    );
}

#[test]
fn a_lack_of_capacity_blocks_no_retry_and_a_bucket_with_old_versions_stays() {
    let mut cluster = small();
    cluster["s3Bucket"] = json!({"name": "versions", "presignedURLDuration": "1h"});
    let case = case(cluster, json!({"ignition": {"version": "3.4"}}));
    case.account
        .configure(json!({"failing_launches": 5, "versioning": true}));
    let before = case.account.facts();
    case.ok("apply --yes --timeout 90s");
    assert_eq!(items(&case.account.inventory()["Instances"]).len(), 1);
    assert_has(
        &errors(&case),
        &["RunInstances IdempotentParameterMismatch"],
    );

    let destroyed = case.run("destroy --yes --timeout 90s");
    assert_eq!(destroyed.code, 0, "{}", destroyed.err);
    let told = destroyed.out + &destroyed.err;
    assert!(told.contains("bucket versions stays"), "{told}");
    let left = surplus(&case.account.facts(), &before);
    assert!(
        left.iter().all(|fact| fact.starts_with("Buckets")),
        "{left:?}"
    );
}

#[test]
fn an_instance_that_dies_at_launch_says_why_once_and_the_mended_spec_launches_at_once() {
    let with_key = |key| json!({"rootVolume": {"size": 20, "encryptionKey": key}});
    let case = case(small(), with_key("alias/disabled"));
    case.account
        .configure(json!({"unusable_keys": ["alias/disabled"]}));
    let writes = case.account.writes_during(|| {
        case.run("apply --yes --timeout 90s")
            .fails_with(&["InvalidKMSKey"]);
    });
    assert_eq!(
        writes
            .iter()
            .filter(|write| *write == "ec2:RunInstances")
            .count(),
        1
    );

    case.rewrite(manifest(&objects(small(), with_key("alias/enabled"))));
    case.ok("apply --yes --timeout 90s");
    assert_eq!(items(&case.account.inventory()["Instances"]).len(), 1);
}

#[test]
fn a_borrowed_vpc_needs_no_read_that_capa_does_without() {
    let case = case(small(), json!({}));
    let mut cluster = small();
    cluster["network"] = case.account.lend_vpc();
    case.rewrite(manifest(&objects(cluster, json!({}))));
    let denied = [
        "DescribeAddresses",
        "DescribeInternetGateways",
        "DescribeCarrierGateways",
        "DescribeVpcEndpoints",
    ];
    let mut allowed = crate::cli::policies().concat();
    allowed.retain(|action| !denied.iter().any(|name| action.ends_with(name)));
    case.account.configure(json!({"allowed": allowed}));
    case.ok("apply --yes --timeout 90s");
    assert!(case.ok("plan").contains("ec2:DescribeAddresses is denied"));
    case.ok("describe");
    case.ok("destroy --yes --timeout 90s");
}

#[test]
fn an_image_may_be_a_parameter_that_only_ec2_looks_up() {
    let root = json!({"size": 20, "deviceName": "/dev/sda1"});
    let case = case(
        small(),
        json!({"ami": {"id": "resolve:ssm:/images/node"}, "rootVolume": root}),
    );
    let image = json!({"Name": "/images/node", "Value": "ami-00000000000000001"});
    case.account.aws("ssm:PutParameter", image);
    case.lifecycle();
}
