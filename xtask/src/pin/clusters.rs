//! The clusters that a release is recorded with. Together they cause each kind of write that takes a client token.

use serde_json::{Value, json};
use slackwater_rig::objects::{cluster, machine, secret};
use slackwater_rig::pin::Front;

const CLOUD_INIT: &str = "cloud-init";
const IGNITION: &str = "ignition";

/// `borrowed_network` is the `network` of an AWSCluster in someone else's VPC.
pub fn objects(front: Front, borrowed_network: Value) -> Vec<Value> {
    let cloud_init = json!({"value": "#cloud-config\nruncmd: [echo dummy]\n"});
    let ignition_data =
        json!({"value": r#"{"ignition": {"version": "3.4.0"}}"#, "format": "ignition"});
    [
        vec![
            secret(CLOUD_INIT, cloud_init),
            secret(IGNITION, ignition_data),
        ],
        nlb(),
        classic(),
        borrowed(borrowed_network),
        ignition(front),
    ]
    .concat()
}

/// Dual-stack in two zones, with a bastion. Bootstrap data is in Secrets Manager and in Parameter Store.
fn nlb() -> Vec<Value> {
    let spec = json!({
        "region": "us-east-2",
        "additionalTags": {"team": "payments"},
        "bastion": {"enabled": true},
        "network": {"vpc": {"availabilityZoneUsageLimit": 2, "ipv6": {}}},
        "controlPlaneLoadBalancer": {
            "loadBalancerType": "nlb",
            "additionalListeners": [{"port": 22623, "protocol": "TCP"}],
        },
    });
    let control_plane_spec = json!({
        "instanceType": "m6i.large",
        "iamInstanceProfile": "control-plane",
        "additionalTags": {"tier": "control"},
        "rootVolume": {"size": 40, "type": "gp3", "encrypted": true},
        "instanceMetadataOptions": {"httpTokens": "required"},
    });
    let worker_spec = json!({
        "instanceType": "m6i.large",
        "cloudInit": {"secureSecretsBackend": "ssm-parameter-store"},
        "tenancy": "host",
        "hostAffinity": "host",
        "dynamicHostAllocation": {},
        "publicIP": true,
        "elasticIpPool": {"publicIpv4Pool": "ipv4pool-ec2-large", "publicIpv4PoolFallbackOrder": "none"},
    });
    [
        cluster("nlb", spec),
        control_plane("nlb", CLOUD_INIT, control_plane_spec),
        worker("nlb", CLOUD_INIT, worker_spec),
    ]
    .concat()
}

/// With subnets that the spec names, one of them in a Wavelength zone.
fn classic() -> Vec<Value> {
    let subnets = json!([
        {"id": "classic-public", "availabilityZone": "us-east-2a", "cidrBlock": "10.0.0.0/24", "isPublic": true},
        {"id": "classic-private", "availabilityZone": "us-east-2a", "cidrBlock": "10.0.1.0/24"},
        {"id": "classic-wave", "availabilityZone": "us-east-2-wl1-wlz-1", "cidrBlock": "10.0.2.0/24", "isPublic": true},
    ]);
    let spec = json!({"region": "us-east-2", "network": {"subnets": subnets}});
    let machine_spec =
        json!({"instanceType": "m6i.large", "cloudInit": {"insecureSkipSecretsManager": true}});
    [
        cluster("classic", spec),
        control_plane("classic", CLOUD_INIT, machine_spec),
    ]
    .concat()
}

/// Only the object records which tags on the subnets are to go with the cluster.
fn borrowed(network: Value) -> Vec<Value> {
    let spec = json!({
        "region": "us-east-2",
        "additionalTags": {"team": "guests"},
        "network": network,
        "controlPlaneLoadBalancer": {"loadBalancerType": "nlb", "scheme": "internal"},
    });
    let machine_spec = json!({
        "instanceType": "m6i.large",
        "additionalSecurityGroups": [{"filters": [{"name": "group-name", "values": ["default"]}]}],
    });
    [
        cluster("borrowed", spec),
        control_plane("borrowed", CLOUD_INIT, machine_spec),
    ]
    .concat()
}

/// Its name is too long for a load balancer, which is therefore named by a hash.
fn ignition(front: Front) -> Vec<Value> {
    let name = "ignition-with-a-long-name";
    let spec = json!({
        "region": "us-east-2",
        "network": {"vpc": {"availabilityZoneUsageLimit": 1}},
        "controlPlaneLoadBalancer": {"loadBalancerType": "nlb"},
        "s3Bucket": {
            // All accounts share the names of buckets.
            "name": format!("pinned-{}", front.name()),
            "controlPlaneIAMInstanceProfile": "control-plane",
            "nodesIAMInstanceProfiles": ["nodes"],
        },
    });
    let machine_spec = json!({
        "instanceType": "m6i.large",
        "imageLookupBaseOS": "flatcar-stable",
        "ignition": {"version": "3.4"},
    });
    [
        cluster(name, spec),
        control_plane(name, IGNITION, machine_spec),
    ]
    .concat()
}

fn control_plane(cluster: &str, secret: &str, spec: Value) -> [Value; 2] {
    let name = format!("{cluster}-control");
    with_secret(machine(cluster, &name, true, spec), secret)
}

fn worker(cluster: &str, secret: &str, spec: Value) -> [Value; 2] {
    let name = format!("{cluster}-worker");
    with_secret(machine(cluster, &name, false, spec), secret)
}

fn with_secret([aws_machine, mut machine]: [Value; 2], secret: &str) -> [Value; 2] {
    machine["spec"]["bootstrap"]["dataSecretName"] = secret.into();
    [aws_machine, machine]
}
