//! Every field of an AWSMachinePool's spec does something, or says that it does not.

use serde_json::{Value, json};
use slackwater_api::{Gates, ObjectKind, admission, json};
use slackwater_plan::write::Write;
use slackwater_sim::{run, specs};

use crate::support::*;

/// We write these.
const FILLED_IN: [&str; 2] = ["providerID", "providerIDList"];

/// A pool in which each block is there, so that any field in one can be set by itself.
fn base() -> Vec<(&'static str, Value)> {
    vec![
        (
            "awsLaunchTemplate.rootVolume",
            json!({"size": 20, "type": "gp3"}),
        ),
        ("awsLaunchTemplate.instanceMetadataOptions", json!({})),
        ("availabilityZones", json!(["us-east-2a"])),
        ("mixedInstancesPolicy.instancesDistribution", json!({})),
        ("refreshPreferences.minHealthyPercentage", json!(90)),
        ("ignition.version", json!("3.4")),
    ]
}

fn of_template() -> Vec<(&'static str, Value)> {
    vec![
        ("instanceType", json!("c7i.large")),
        ("ami.id", json!("ami-1")),
        ("imageLookupFormat", json!("special-{{.K8sVersion}}")),
        ("imageLookupBaseOS", json!("special")),
        ("iamInstanceProfile", json!("nodes")),
        ("sshKeyName", json!("key")),
        (
            "additionalSecurityGroups",
            json!([{"filters": [{"name": "tag:Name", "values": ["demo-controlplane"]}]}]),
        ),
        ("privateDnsName.hostnameType", json!("resource-name")),
        ("privateDnsName.enableResourceNameDnsARecord", json!(true)),
        (
            "privateDnsName.enableResourceNameDnsAAAARecord",
            json!(true),
        ),
        ("rootVolume.size", json!(30)),
        ("rootVolume.type", json!("gp2")),
        ("rootVolume.iops", json!(4000)),
        ("rootVolume.throughput", json!(200)),
        ("rootVolume.encrypted", json!(true)),
        ("rootVolume.encryptionKey", json!("alias/key")),
        (
            "nonRootVolumes",
            json!([{"deviceName": "/dev/sdb", "size": 9}]),
        ),
        ("instanceMetadataOptions.httpEndpoint", json!("disabled")),
        ("instanceMetadataOptions.httpProtocolIpv6", json!("enabled")),
        ("instanceMetadataOptions.httpPutResponseHopLimit", json!(2)),
        ("instanceMetadataOptions.httpTokens", json!("required")),
        (
            "instanceMetadataOptions.instanceMetadataTags",
            json!("enabled"),
        ),
        ("capacityReservationId", json!("cr-1")),
        ("capacityReservationPreference", json!("Open")),
    ]
}

fn of_pool() -> Vec<(&'static str, Value)> {
    let hook = json!({"name": "a", "lifecycleTransition": "autoscaling:EC2_INSTANCE_LAUNCHING"});
    vec![
        ("minSize", json!(0)),
        ("maxSize", json!(5)),
        ("additionalTags", json!({"team": "a"})),
        (
            "subnets",
            json!([{"filters": [{"name": "tag:Name", "values": ["private-b"]}]}]),
        ),
        ("availabilityZones", json!(["us-east-2b"])),
        ("availabilityZoneSubnetType", json!("private")),
        ("capacityRebalance", json!(true)),
        ("defaultCoolDown", json!("1m")),
        ("defaultInstanceWarmup", json!("1m")),
        ("lifecycleHooks", json!([hook])),
        (
            "mixedInstancesPolicy.overrides",
            json!([{"instanceType": "c7i.large"}]),
        ),
        (
            "mixedInstancesPolicy.instancesDistribution.onDemandAllocationStrategy",
            json!("lowest-price"),
        ),
        (
            "mixedInstancesPolicy.instancesDistribution.spotAllocationStrategy",
            json!("capacity-optimized"),
        ),
        (
            "mixedInstancesPolicy.instancesDistribution.onDemandBaseCapacity",
            json!(1),
        ),
        (
            "mixedInstancesPolicy.instancesDistribution.onDemandPercentageAboveBaseCapacity",
            json!(0),
        ),
        ("refreshPreferences.disable", json!(true)),
        ("refreshPreferences.instanceWarmup", json!(60)),
        ("refreshPreferences.minHealthyPercentage", json!(50)),
        ("refreshPreferences.maxHealthyPercentage", json!(150)),
        (
            "suspendProcesses",
            json!({"processes": {"healthCheck": true}}),
        ),
        ("ignition.version", json!("3.2")),
        ("ignition.storageType", json!("UnencryptedUserData")),
        ("ignition.proxy.httpProxy", json!("http://proxy")),
        ("ignition.proxy.httpsProxy", json!("http://proxy")),
        ("ignition.proxy.noProxy", json!([".local"])),
        (
            "ignition.tls.certificateAuthorities",
            json!(["s3://bundle"]),
        ),
    ]
}

/// Each with what is said of it, on top of [`base`].
fn answered() -> Vec<(&'static str, Value, &'static str)> {
    vec![
        ("awsLaunchTemplate.name", json!("other"), "it has no effect"),
        (
            "awsLaunchTemplate.versionNumber",
            json!(3),
            "it has no effect",
        ),
        (
            "refreshPreferences.strategy",
            json!("ReplaceRootVolume"),
            "it can only be Rolling",
        ),
        // Without a mixed policy, `edits` has these two.
        (
            "awsLaunchTemplate.marketType",
            json!("Spot"),
            "in its instancesDistribution",
        ),
        (
            "awsLaunchTemplate.spotMarketOptions",
            json!({}),
            "in its instancesDistribution",
        ),
    ]
}

const WITHOUT_A_CASE: [(&str, &str); 3] = [
    (
        "awsLaunchTemplate.ami.eksLookupType",
        "it is refused unless the control plane is EKS",
    ),
    (
        "awsLaunchTemplate.imageLookupOrg",
        "images have no owner here; the sandbox's test of the fields has it",
    ),
    (
        "awsLaunchTemplate.rootVolume.deviceName",
        "it is the image's, as for a machine",
    ),
];

fn effective() -> Vec<(String, Value)> {
    let template = of_template()
        .into_iter()
        .map(|(field, value)| (format!("awsLaunchTemplate.{field}"), value));
    template
        .chain(
            of_pool()
                .into_iter()
                .map(|(field, value)| (field.to_owned(), value)),
        )
        .collect()
}

/// All that building the pool and rolling it once sends to AWS.
fn life_of(fields: &[(&str, Value)]) -> Vec<Write> {
    run(async {
        let mut cluster = cluster_spec();
        cluster["s3Bucket"] = json!({"name": "data", "controlPlaneIAMInstanceProfile": "a", "nodesIAMInstanceProfiles": ["b"]});
        let mut operator = unbuilt(1, cluster, fields);
        publish_image(&operator, "ami-3", "special");
        rest(&mut operator).await;
        operator.edit_pool(POOL, "awsLaunchTemplate.sshKeyName", json!("another"));
        rest(&mut operator).await;
        let mut writes = operator.account.writes();
        writes.retain(|write| {
            ["Template", "autoscaling"]
                .iter()
                .any(|word| write.action().contains(word))
        });
        writes
    })
}

#[test]
fn every_field_has_a_case_or_a_reason() {
    let others = answered()
        .into_iter()
        .map(|(field, ..)| field)
        .chain(WITHOUT_A_CASE.map(|(field, _)| field))
        .chain(FILLED_IN);
    let covered: Vec<_> = effective()
        .into_iter()
        .map(|(field, _)| field)
        .chain(others.map(str::to_owned))
        .collect();
    assert_eq!(specs::fields_beyond(ObjectKind::Pool, &covered), [""; 0]);
}

#[test]
fn each_field_changes_what_aws_is_sent() {
    let plain = life_of(&base());
    assert_eq!(life_of(&base()), plain, "two lives differ by themselves");
    for (field, value) in effective() {
        let fields = [base(), vec![(field.as_str(), value)]].concat();
        assert_ne!(life_of(&fields), plain, "{field}");
    }
}

#[test]
fn the_other_fields_are_answered_by_name() {
    for (field, value, words) in answered() {
        let mut pool = json!({"metadata": {"name": POOL}, "spec": pool_spec(&base())});
        json::set(&mut pool["spec"], field, value);
        let findings = admission::check(ObjectKind::Pool, &mut pool, None, &Gates::default());
        let said: Vec<_> = findings
            .errors
            .iter()
            .chain(&findings.warnings)
            .map(ToString::to_string)
            .collect();
        assert!(
            matches!(said.as_slice(), [only] if only.contains(words)),
            "{field}: {said:?}"
        );
    }
}
