//! `apply` launches each machine as soon as its own inputs are ready, and no sooner.

use serde_json::{Value, json};
use slackwater_rig::facts::tag;
use slackwater_rig::objects::{machine, ours, secret, small};
use slackwater_rig::{Account, eventually, items, within};

use super::{PATIENCE, bucket, instance, worker};
use crate::support::{Case, assert_has};

fn case() -> Case {
    let mut cluster = small();
    cluster["s3Bucket"] = bucket("launch-order");
    let public = json!({"instanceType": "m6i.large", "publicIP": true});
    let mut with_ignition = public.clone();
    with_ignition["ignition"] = json!({"version": "3.2"});
    let mut ignition = machine("c", "ignition", false, with_ignition);
    ignition[1]["spec"]["bootstrap"]["dataSecretName"] = "ignition".into();

    let mut objects = vec![
        ours("AWSCluster", "c", cluster),
        secret("bootstrap", json!({"value": "#cloud-config"})),
        secret("ignition", json!({"value": "{}", "format": "ignition"})),
    ];
    objects.extend(machine("c", "public", false, public));
    objects.extend(ignition);
    objects.extend(worker("c", "private"));
    let control = json!({"instanceType": "m6i.large"});
    objects.extend(machine("c", "control", true, control));
    Case::of(&objects)
}

#[track_caller]
fn wait_for_launch(account: &Account, name: &str) -> Value {
    within(PATIENCE, &format!("machine {name} is launched"), || {
        instance(account, name)
    })
}

fn throttle(operation: &str, times: usize) -> Value {
    json!({"on": operation, "effect": "Throttling", "times": times})
}

/// The writes that succeeded before the launch of this instance.
fn writes_before(account: &Account, instance: &Value) -> Vec<Value> {
    let mut writes = account.recording();
    let launch = writes
        .iter()
        .position(|write| write["made"] == instance["InstanceId"]);
    writes.truncate(launch.unwrap());
    writes
}

/// When the instance was launched, its subnet had a table with a route to `target`, such as a `NatGatewayId`.
#[track_caller]
fn assert_had_a_way_out(account: &Account, instance: &Value, target: &str) {
    let name = tag(instance, "Name").unwrap();
    let writes = writes_before(account, instance);
    let requests = |call: &'static str| {
        let matching = writes.iter().filter(move |write| write["call"] == call);
        matching.map(|write| &write["params"])
    };
    let association = requests("ec2:AssociateRouteTable")
        .find(|association| association["SubnetId"] == instance["SubnetId"])
        .unwrap_or_else(|| panic!("{name} was launched before its subnet had a table"));
    let has_route = requests("ec2:CreateRoute").any(|route| {
        route["RouteTableId"] == association["RouteTableId"] && route[target].is_string()
    });
    assert!(has_route, "{name} was launched before its route");
}

#[test]
fn each_machine_waits_only_for_its_own_inputs() {
    let case = case();
    let account = &case.account;
    account.start_recording();
    account.configure(json!({
        "seconds": {"nat": 600, "balancer": 600},
        "faults": [throttle("PutBucketPolicy", 999)],
    }));
    let mut apply = case.start("apply --yes");

    let public = wait_for_launch(account, "public");
    assert_had_a_way_out(account, &public, "GatewayId");
    assert_eq!(items(&account.inventory()["Instances"]).len(), 1);

    // The route is held up, so that a launch that waited only for the NAT gateway would overtake it.
    account.configure(json!({
        "seconds": {"balancer": 600},
        "faults": [throttle("CreateRoute", 2)],
    }));
    let private = wait_for_launch(account, "private");
    assert_had_a_way_out(account, &private, "NatGatewayId");
    let ignition = wait_for_launch(account, "ignition");
    let earlier = writes_before(account, &ignition);
    assert!(
        earlier
            .iter()
            .any(|write| write["call"] == "s3:PutBucketPolicy")
    );
    let balancers = account.inventory()["LoadBalancers"].take();
    assert_eq!(balancers[0]["State"]["Code"], "provisioning");

    account.configure(json!({"seconds": {}}));
    let exit = eventually("apply ends", || apply.exit_status());
    assert!(exit.success(), "{}", apply.log());
    let control = instance(account, "control").unwrap();
    assert_had_a_way_out(account, &control, "NatGatewayId");
    assert_has(&account.facts(), &["Targets.Target.Id Instances(control)"]);
    assert_eq!(case.writes("apply --yes"), [""; 0]);
}
