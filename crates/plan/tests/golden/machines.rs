//! Launching and removing a machine.

use insta::assert_snapshot;
use serde_json::json;
use slackwater_plan::machine::Removal;

use crate::account::Account;
use crate::objects::{Cluster, Format, Role};

fn cluster(account: &mut Account) -> Cluster {
    let bucket = json!({"name": "demo-bootstrap", "presignedURLDuration": "1h"});
    Cluster::new("demo").with("s3Bucket", bucket).built(account)
}

#[test]
fn launch_and_removal() {
    let address = json!({
        "publicIP": true,
        "elasticIpPool": {"publicIpv4Pool": "ipv4pool-ec2-1", "publicIpv4PoolFallbackOrder": "none"},
    });
    let host = json!({"tenancy": "host", "hostAffinity": "host", "dynamicHostAllocation": {}});
    let cases = [
        (
            "cloud_init",
            Role::ControlPlane,
            Format::CloudInit,
            json!({}),
        ),
        (
            "ignition",
            Role::Worker,
            Format::Ignition,
            json!({"ignition": {"version": "3.4"}}),
        ),
        ("address", Role::Worker, Format::CloudInit, address),
        ("host", Role::Worker, Format::CloudInit, host),
    ];
    for (name, role, format, spec) in cases {
        let mut account = Account::new();
        let mut machine = cluster(&mut account).machine(role, format, spec);
        let before = account.world.clone();
        assert_snapshot!(format!("launch_{name}"), account.converge(&machine));

        machine.recorded = Some(machine.instance(&account.world).unwrap().id.clone());
        let removal = Removal {
            machine,
            keep_instance: false,
        };
        assert_snapshot!(format!("remove_{name}"), account.converge(&removal));
        assert!(account.world.stored.values().all(|is_there| !is_there));
        account.world.stored.clear();
        assert_eq!(account.world, before, "{name}");
    }
}

#[test]
fn refusals() {
    let cases = [
        ("refuse_small_volume", json!({"rootVolume": {"size": 8}})),
        (
            "refuse_missing_subnet",
            json!({"subnet": {"id": "subnet-9"}}),
        ),
        (
            "refuse_second_launch",
            json!({"providerID": "aws:///us-east-2a/i-9"}),
        ),
    ];
    for (name, spec) in cases {
        let mut account = Account::new();
        account
            .world
            .images
            .update_where(|_| true, |image| image.root_size = Some(20));
        let machine = cluster(&mut account).machine(Role::Worker, Format::CloudInit, spec);
        assert_snapshot!(name, account.converge(&machine));
    }
}
