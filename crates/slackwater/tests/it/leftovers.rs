//! What `destroy` does about the bootstrap data, addresses, hosts and volumes of machines.

use serde_json::{Value, json};
use slackwater_rig::facts::assert_same;
use slackwater_rig::objects::{machine, ours, secret, small};
use slackwater_rig::{items, manifest, text};

use crate::approval::Terminal;
use crate::cli::policies;
use crate::support::Case;

/// As in S3, the names of buckets are shared by all accounts, so each test has its own.
fn cluster(case: &Case) -> Value {
    let mut spec = small();
    spec["s3Bucket"] =
        json!({"name": format!("data-{}", case.account.id), "presignedURLDuration": "1h"});
    ours("AWSCluster", "c", spec)
}

/// One machine for each store of bootstrap data. The first has an address and a host too.
fn with_machines() -> Case {
    let pool =
        json!({"publicIpv4Pool": "ipv4pool-ec2-large", "publicIpv4PoolFallbackOrder": "none"});
    let specs = [
        json!({"tenancy": "host", "hostAffinity": "host", "dynamicHostAllocation": {}, "publicIP": true, "elasticIpPool": pool}),
        json!({"cloudInit": {"secureSecretsBackend": "ssm-parameter-store"}}),
        json!({"ignition": {"version": "3.4"}}),
    ];
    let case = Case::of(&[]);
    let mut objects = vec![cluster(&case), secret("bootstrap", json!({"value": "{}"}))];
    for (index, mut spec) in specs.into_iter().enumerate() {
        spec["instanceType"] = "m6i.large".into();
        objects.extend(machine("c", &format!("m{index}"), false, spec));
    }
    case.rewrite(manifest(&objects));
    case
}

fn build_and_forget_machines(case: &Case) {
    case.ok("apply --yes");
    case.rewrite(manifest(&[cluster(case)]));
}

#[test]
fn terminating_instances_leaves_nothing_of_them() {
    let case = with_machines();
    let before = case.account.facts();
    build_and_forget_machines(&case);
    case.account
        .configure(json!({"allowed": policies().concat()}));
    case.ok("destroy --yes --terminate-instances --timeout 90s");
    assert_same(&case.account.facts(), &before);
}

#[test]
fn a_destroy_that_empties_the_bucket_shows_its_deletion_and_asks_once() {
    for command in ["destroy", "destroy --terminate-instances"] {
        let case = with_machines();
        let before = case.account.facts();
        case.ok("apply --yes");
        let mut terminal = Terminal::start(&case, command);
        terminal.wait_for_question(1);
        terminal.type_in("c\n");
        let (code, screen) = terminal.finish(1);
        assert_eq!(code, 0, "{screen}");
        assert!(screen.contains("- bucket data"), "{screen}");
        assert_same(&case.account.facts(), &before);
    }
}

#[test]
fn the_plan_names_a_volume_that_stays_and_what_a_denial_hides() {
    let case = with_machines();
    build_and_forget_machines(&case);
    let instance = case.account.inventory()["Instances"][0].take();
    let zone = &instance["Placement"]["AvailabilityZone"];
    let request = json!({"AvailabilityZone": zone, "Size": 1});
    let volume = case.account.aws("ec2:CreateVolume", request)["VolumeId"].take();
    let request =
        json!({"VolumeId": volume, "InstanceId": instance["InstanceId"], "Device": "/dev/sdf"});
    case.account.aws("ec2:AttachVolume", request);
    let mut allowed = policies().concat();
    allowed.retain(|action| action != "tag:GetResources");
    case.account.configure(json!({"allowed": allowed}));

    let shown = case.ok("destroy --yes --terminate-instances --timeout 90s");
    let keeping = format!("Keeping volume {}", text(&volume));
    assert!(shown.contains(&keeping), "{shown}");
    assert!(shown.contains("tag:GetResources is denied"), "{shown}");
    assert_eq!(items(&case.account.inventory()["Volumes"]).len(), 1);
}

#[test]
fn a_parameter_that_is_still_listed_once_it_is_gone_holds_nothing_up() {
    let case = with_machines();
    build_and_forget_machines(&case);
    let gone = json!({"on": "DeleteParameter", "effect": "ParameterNotFound", "times": 1000});
    case.account.configure(json!({"faults": [gone]}));
    let writes = case.writes("destroy --yes --terminate-instances --timeout 50s");
    let deletions = writes
        .iter()
        .filter(|action| *action == "ssm:DeleteParameter");
    assert_eq!(deletions.count(), 1);
}
