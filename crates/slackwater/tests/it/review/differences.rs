//! "No changes" means that all was compared, and that nothing differs.

use serde_json::{Value, json};
use slackwater_rig::objects::{cluster, machine, secret, small};
use slackwater_rig::{items, manifest};

use super::{admit, assert_says, deployment, group_id, parse};
use crate::support::Case;

/// As Cluster API would name one of the deployment `md`.
const MACHINE: &str = "md-abcde-fghij";

fn objects(instance_type: &str) -> Vec<Value> {
    let mut spec = small();
    spec["sshKeyName"] = json!("");
    let machine = machine("c", MACHINE, false, json!({"instanceType": instance_type}));
    [
        &cluster("c", spec)[..],
        &machine,
        &[secret("bootstrap", json!({"value": "#cloud-config"}))],
    ]
    .concat()
}

#[test]
fn a_plan_says_what_differs_and_is_not_written() {
    let case = Case::of(&objects("m6i.large"));
    case.ok("apply --yes");
    assert_eq!(case.ok("plan --strict").lines().count(), 1);
    machine_templates(&case);
    paused_and_unsupported_objects(&case);

    case.rewrite(manifest(&objects("m7i.large")));
    let inventory = case.account.inventory();
    case.account.aws(
        "ec2:StopInstances",
        json!({"InstanceIds": [inventory["Instances"][0]["InstanceId"]]}),
    );
    admit(&case.account, "c-lb", 80, "0.0.0.0/0");
    admit(&case.account, "c-lb", 81, "10.1.0.0/16");
    let everything = json!([{"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}]);
    case.account.aws(
        "ec2:RevokeSecurityGroupEgress",
        json!({"GroupId": group_id(&case.account, "c-node"), "IpPermissions": everything}),
    );
    let phrases = [
        "has m6i.large where instanceType asks for m7i.large",
        "is stopped",
        "open to the whole internet by a rule that others added, which stays: tcp 80 from 0.0.0.0/0",
        "tcp 81 from 10.1.0.0/16, which others added",
        "has lost the egress rule",
    ];
    for format in ["", " -o json", " -o markdown"] {
        let plan = case.ok(&format!("plan --detailed-exitcode{format}"));
        assert_says(&plan, &phrases);
        assert!(!plan.to_lowercase().contains("no changes"), "{plan}");
    }
    case.run("plan --strict").fails_with(&["4 warnings"]);
    assert_eq!(case.writes("apply"), [""; 0]);

    case.account.aws(
        "ec2:DeleteNatGateway",
        json!({"NatGatewayId": inventory["NatGateways"][0]["NatGatewayId"]}),
    );
    let plan = case.ok("plan");
    assert_says(&plan, &["+ NAT gateway", "Plan: 1 resource to create"]);
}

fn machine_templates(case: &Case) {
    let with = |version: &str, spec: Value| {
        case.rewrite(manifest(
            &[
                objects("m6i.large"),
                deployment("t", version, 1, spec).into(),
            ]
            .concat(),
        ));
    };
    with("v1.34.0", json!({"instanceType": "m6i.large"}));
    assert_says(
        &case.ok("plan --strict --detailed-exitcode"),
        &["No changes.", "--live compares all"],
    );
    let table = [
        (
            "v1.34.0",
            json!({"instanceType": "m7i.large"}),
            "replaces 1 machine, because of instanceType",
        ),
        (
            "v1.34.0",
            json!({"instanceType": "m6i.lrage"}),
            "there is no instance type m6i.lrage",
        ),
        (
            "v1.99.0",
            json!({"instanceType": "m6i.large"}),
            "there is no image for v1.99.0",
        ),
        (
            "v1.34.0",
            json!({"instanceType": "m6i.large", "sshKeyName": "lost"}),
            "there is no key pair lost",
        ),
        (
            "v1.34.0",
            json!({"instanceType": "m6i.large", "ami": {"id": "ami-00000000000000003"}}),
            "is for arm64, which m6i.large cannot run",
        ),
        (
            "v1.34.0",
            json!({"instanceType": "m6i.large", "rootVolum": {}}),
            "its AWSMachineTemplate is not valid",
        ),
    ];
    for (version, spec, phrase) in table {
        with(version, spec);
        let writes = case.account.writes_during(|| {
            let applied = case.ok("apply");
            assert_says(&applied, &[phrase]);
            assert!(!applied.contains("No changes"), "{applied}");
        });
        assert_eq!(writes, [""; 0]);
    }
}

fn paused_and_unsupported_objects(case: &Case) {
    let mut objects = objects("m6i.large");
    objects[0]["spec"]["additionalTags"] = json!({"team": "a"});
    objects[1]["spec"]["paused"] = json!(true);
    objects.push(json!({"apiVersion": "controlplane.cluster.x-k8s.io/v1beta2", "kind": "ROSAControlPlane", "metadata": {"name": "r"}}));
    case.rewrite(manifest(&objects));
    let phrases = [
        "Paused, and so not applied",
        "+ tag team = a",
        "Not compared, or only in part: ROSAControlPlane default/r.",
    ];
    assert_says(&case.ok("plan --detailed-exitcode"), &phrases);
    let plan = parse(&case.ok("plan -o json"));
    assert_eq!(
        json!([
            plan["changes"],
            plan["clusters"],
            plan["findings"][0]["kind"]
        ]),
        json!([false, [], "unsupported"])
    );
    assert!(
        !items(&plan["paused"][0]["machines"][0]["plan"]["steps"]).is_empty(),
        "{plan}"
    );

    objects[0]["spec"]["regoin"] = json!("x");
    case.rewrite(manifest(&objects));
    let plan = parse(&case.run("plan -o json").out);
    let invalid = items(&plan["findings"])
        .iter()
        .find(|finding| finding["kind"] == "invalid")
        .unwrap();
    assert_eq!(
        invalid["object"],
        json!({"kind": "AWSCluster", "namespace": "default", "name": "c"})
    );
}

#[test]
fn a_comment_fits_however_large_the_plan_and_users_text_stays_text() {
    let mut objects = Vec::new();
    for number in 0..30 {
        let mut spec = small();
        spec["controlPlaneLoadBalancer"]["loadBalancerType"] = json!("disabled");
        spec["network"]["vpc"]["availabilityZoneUsageLimit"] = json!(3);
        spec["additionalTags"] = json!({"note": "``` </details> @everyone"});
        objects.extend(cluster(&format!("c{number}"), spec));
    }
    let comment = Case::of(&objects).ok("plan -o markdown");
    assert!(
        comment.len() < 65_536 && comment.contains("**Cut short"),
        "{}",
        comment.len()
    );
    let mut is_in_block = false;
    for line in comment.lines() {
        is_in_block ^= line.trim_start().starts_with("```");
        assert!(is_in_block || !line.contains("@everyone"), "{line}");
    }
    assert!(!is_in_block && comment.contains("@everyone"));
}
