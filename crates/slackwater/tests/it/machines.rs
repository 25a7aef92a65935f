//! Machines without a management cluster.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use slackwater_rig::facts::{assert_same, tag};
use slackwater_rig::objects::{base64, machine, ours, secret, small};
use slackwater_rig::{items, manifest, output, request, text, tool};

use crate::support::{Case, assert_has};

fn objects(cluster: Value, data: Value, mut spec: Value) -> Vec<Value> {
    if spec["instanceType"].is_null() {
        spec["instanceType"] = "m6i.large".into();
    }
    [
        &[ours("AWSCluster", "c", cluster), data],
        &machine("c", "m", true, spec)[..],
    ]
    .concat()
}

fn plain(spec: Value) -> Vec<Value> {
    objects(
        small(),
        secret("bootstrap", json!({"value": "#cloud-config"})),
        spec,
    )
}

fn launch(case: &Case) -> Value {
    case.account.inventory()["Instances"][0]["Launch"].take()
}

fn user_data(case: &Case) -> Vec<u8> {
    BASE64_STANDARD
        .decode(text(&launch(case)["UserData"]))
        .unwrap()
}

#[test]
fn each_field_reaches_run_instances() {
    let on_demand = json!({
        "instanceType": "m6g.large",
        "sshKeyName": "key",
        "iamInstanceProfile": "profile",
        "subnet": {"filters": [{"name": "tag:Name", "values": ["c-subnet-public-*"]}]},
        "publicIP": true,
        "networkInterfaceType": "efa",
        "additionalSecurityGroups": [{"filters": [{"name": "group-name", "values": ["default"]}]}],
        "rootVolume": {"size": 30, "type": "gp3", "throughput": 200, "encryptionKey": "alias/k"},
        "nonRootVolumes": [{"deviceName": "/dev/sdb", "size": 9, "type": "io2", "iops": 100}],
        "instanceMetadataOptions": {"httpTokens": "required"},
        "privateDnsName": {"hostnameType": "resource-name", "enableResourceNameDnsARecord": true},
        "cpuOptions": {"confidentialCompute": "AMDEncryptedVirtualizationNestedPaging", "nestedVirtualization": "enabled"},
        "capacityReservationId": "cr-1",
        "marketType": "CapacityBlock",
        "placementGroupName": "spread",
        "placementGroupPartition": 2,
        "tenancy": "dedicated",
    });
    let expected = json!({
        "/ImageId": "ami-00000000000000003",
        "/KeyName": "key",
        "/IamInstanceProfile/Name": "profile",
        "/NetworkInterfaces/0/AssociatePublicIpAddress": true,
        "/NetworkInterfaces/0/InterfaceType": "efa",
        "/BlockDeviceMappings/0": {
            "DeviceName": "/dev/sda1",
            "Ebs": {
                "DeleteOnTermination": true,
                "Encrypted": true,
                "KmsKeyId": "alias/k",
                "Throughput": 200,
                "VolumeSize": 30,
                "VolumeType": "gp3",
            },
        },
        "/BlockDeviceMappings/1/Ebs/Iops": 100,
        "/MetadataOptions/HttpTokens": "required",
        "/PrivateDnsNameOptions": {"HostnameType": "resource-name", "EnableResourceNameDnsARecord": true},
        "/CpuOptions": {"AmdSevSnp": "enabled", "NestedVirtualization": "enabled"},
        "/CapacityReservationSpecification/CapacityReservationTarget/CapacityReservationId": "cr-1",
        "/InstanceMarketOptions/MarketType": "capacity-block",
        "/Placement": {"GroupName": "spread", "PartitionNumber": 2, "Tenancy": "dedicated"},
    });
    let spot = json!({
        "spotMarketOptions": {"maxPrice": "0.1"},
        "sshKeyName": "",
        "imageLookupBaseOS": "flatcar-stable",
        "capacityReservationPreference": "None",
    });
    let as_spot = json!({
        "/InstanceMarketOptions/SpotOptions": {"MaxPrice": "0.1", "SpotInstanceType": "one-time", "InstanceInterruptionBehavior": "terminate"},
        "/KeyName": null,
        "/ImageId": "ami-00000000000000004",
        "/CapacityReservationSpecification/CapacityReservationPreference": "none",
    });
    for (spec, expected, groups) in [(on_demand, expected, 4), (spot, as_spot, 3)] {
        let case = Case::of(&plain(spec));
        case.ok("apply --yes");
        let launch = launch(&case);
        for (pointer, value) in expected.as_object().unwrap() {
            assert_eq!(
                launch.pointer(pointer).unwrap_or_default(),
                value,
                "{pointer}"
            );
        }
        assert_eq!(
            items(&launch["NetworkInterfaces"][0]["Groups"]).len(),
            groups
        );
        assert_eq!(case.writes("apply --yes"), [""; 0]);
    }
}

#[test]
fn a_host_and_a_pool_address_come_and_go_with_the_machine() {
    let pool =
        json!({"publicIpv4Pool": "ipv4pool-ec2-large", "publicIpv4PoolFallbackOrder": "none"});
    let spec = json!({
        "tenancy": "host",
        "hostAffinity": "host",
        "dynamicHostAllocation": {"tags": {"a": "b"}},
        "publicIP": true,
        "elasticIpPool": pool,
    });
    let mut objects = plain(spec);
    objects[0]["spec"]["network"]["vpc"]["ipv6"] = json!({});
    assert_has(
        &Case::of(&objects).lifecycle(),
        &[
            "Hosts(m) tag a=b",
            "InstanceId Instances(m)",
            "Targets.Target.Id Instances(m)",
            "Instances(m) ImageId ami-00000000000000002",
        ],
    );
}

#[test]
fn a_given_interface_gets_the_clusters_groups_and_gives_them_back() {
    let case = Case::of_text("");
    let mut cluster = small();
    cluster["network"] = case.account.lend_vpc();
    let made = case.account.aws(
        "ec2:CreateNetworkInterface",
        json!({"SubnetId": cluster["network"]["subnets"][1]["id"]}),
    );
    let spec = json!({"networkInterfaces": [made["NetworkInterface"]["NetworkInterfaceId"]]});
    case.rewrite(manifest(&objects(
        cluster,
        secret("bootstrap", json!({"value": "x"})),
        spec,
    )));
    let before = case.account.facts();
    case.rewrite(case.ok("apply --yes -o yaml"));
    assert_has(
        &case.account.facts(),
        &[
            "Instances(m) SecurityGroups.GroupId SecurityGroups(c-node)",
            "Instances(m) SecurityGroups.GroupId SecurityGroups(default)",
        ],
    );
    case.ok("destroy --yes --timeout 30s");
    assert_same(&case.account.facts(), &before);
}

#[test]
fn destroy_refuses_before_any_write_while_there_are_machines_that_the_files_do_not_name() {
    let objects = plain(
        json!({"cloudInit": {"insecureSkipSecretsManager": true}, "uncompressedUserData": false}),
    );
    let case = Case::of(&objects);
    let before = case.account.facts();
    case.ok("apply --yes");
    let mut unpacked = String::new();
    flate2::read::GzDecoder::new(user_data(&case).as_slice())
        .read_to_string(&mut unpacked)
        .unwrap();
    assert_eq!(unpacked, "#cloud-config");
    case.rewrite(manifest(&objects[..1]));
    let writes = case.account.writes_during(|| {
        let refused = case.run("destroy --yes");
        refused.fails_with(&["instance m (i-", "--terminate-instances"]);
    });
    assert_eq!(writes, [""; 0]);
    case.ok("destroy --yes --terminate-instances");
    assert_same(&case.account.facts(), &before);
}

#[test]
fn the_boot_script_gets_back_the_bytes_that_went_in_and_removes_them() {
    let mut rng = fastrand::Rng::with_seed(5);
    let data: Vec<u8> = (0..8000).map(|_| rng.u8(..)).collect();
    for (backend, list, chunks) in [
        ("secrets-manager", "Secrets", 2),
        ("ssm-parameter-store", "Parameters", 3),
    ] {
        let bootstrap = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "bootstrap"},
            "data": {"value": base64(&data)},
        });
        let case = Case::of(&objects(
            small(),
            bootstrap,
            json!({"cloudInit": {"secureSecretsBackend": backend}}),
        ));
        let ran = case.run("apply --yes -o json");
        assert_eq!(ran.code, 0, "{}", ran.err);
        assert!(!(ran.out + &ran.err).contains(&base64(&data[..30])));
        assert_eq!(items(&case.account.inventory()[list]).len(), chunks);

        let script = boot_script(&case);
        assert_eq!(boot(&case, &script), "restart cloud-init\n");
        assert_eq!(boot(&case, &script), "");
        let fetched = case.folder.path().join("etc/secret-userdata.txt");
        assert_eq!(std::fs::read(fetched).unwrap(), data);
        assert_eq!(items(&case.account.inventory()[list]).len(), 0);
        case.ok("destroy --yes");
    }
}

/// The first part of the machine's user data.
fn boot_script(case: &Case) -> String {
    let message = String::from_utf8(user_data(case)).unwrap();
    let first_part =
        "import email, sys; print(email.message_from_file(sys.stdin).get_payload(0).get_payload())";
    let mut python = case.account.command(tool("python"));
    output(python.args(["-c", first_part]), &message)
}

/// Runs `script` with the case's folder as the machine's root, and returns what it asked of `systemctl`.
fn boot(case: &Case, script: &str) -> String {
    let root = case.folder.path();
    std::fs::create_dir_all(root.join("etc")).unwrap();
    let systemctl = root.join("systemctl");
    std::fs::write(&systemctl, "#!/bin/sh\necho \"$@\"").unwrap();
    std::fs::set_permissions(&systemctl, PermissionsExt::from_mode(0o755)).unwrap();
    let aws = tool("aws");
    let path = format!(
        "{}:{}:/usr/bin:/bin",
        root.display(),
        aws.parent().unwrap().display()
    );
    let mut bash = case.account.command("bash");
    bash.args(["-c", script])
        .env("PATH", path)
        .env("SLACKWATER_ROOT", root);
    output(&mut bash, "")
}

#[test]
fn ignition_fetches_its_data_by_a_signed_url() {
    let mut cluster = small();
    cluster["s3Bucket"] = json!({"name": "signed", "presignedURLDuration": "1h"});
    let bootstrap = secret(
        "bootstrap",
        json!({"value": "{\"ignition\": {}}", "format": "ignition"}),
    );
    let case = Case::of(&objects(
        cluster,
        bootstrap,
        json!({"ignition": {"version": "3.2"}}),
    ));
    let before = case.account.facts();
    case.ok("apply --yes");
    let stub: Value = serde_json::from_slice(&user_data(&case)).unwrap();
    let url = text(&stub["ignition"]["config"]["merge"][0]["source"]);
    assert!(url.starts_with(&format!("{}/signed/control-plane/m?", case.account.url)));
    assert_eq!(
        request("GET", url, "", &Value::Null),
        Some((200, "{\"ignition\": {}}".into()))
    );
    assert_eq!(
        tag(&case.account.inventory()["Instances"][0], "MachineName"),
        Some("default/m")
    );
    case.ok("destroy --yes");
    assert_same(&case.account.facts(), &before);
}
