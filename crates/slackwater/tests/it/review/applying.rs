//! `plan --live` must foresee what applying a file does to a stored object. Here the API server says what that is.

use serde_json::{Value, json};
use slackwater_api::{ObjectKind, defaults, merge};
use slackwater_rig::objects::{ours, small};
use slackwater_rig::output;

use super::parse;
use crate::support::{Tenant, management};

fn first_version(name: &str) -> Value {
    let mut spec = small();
    spec["additionalTags"] = json!({"team": "a", "cost": "1"});
    spec["bastion"] = json!({"enabled": true});
    spec["network"]["subnets"] = json!([
        {"id": "a", "availabilityZone": "us-east-2a", "cidrBlock": "10.0.0.0/24", "isPublic": true, "tags": {"x": "1"}},
        {"id": "b", "availabilityZone": "us-east-2a", "cidrBlock": "10.0.1.0/24"},
        {"id": "c", "availabilityZone": "us-east-2a", "cidrBlock": "10.0.2.0/24"},
    ]);
    let mut object = ours("AWSCluster", name, spec);
    object["metadata"]["annotations"] = json!({"slackwater/rule-quota": "100"});
    object
}

fn remove(object: &mut Value, parent: &str, field: &str) {
    let parent = object.pointer_mut(parent).unwrap();
    parent.as_object_mut().unwrap().remove(field).unwrap();
}

const EDITS: [fn(&mut Value); 6] = [
    |_| {},
    |object| object["spec"]["additionalTags"] = json!({"team": "b"}),
    |object| remove(object, "/spec", "bastion"),
    |object| remove(object, "/metadata", "annotations"),
    |object| remove(object, "/spec/network/subnets/0", "tags"),
    |object| {
        let subnets = &mut object["spec"]["network"]["subnets"];
        subnets.as_array_mut().unwrap().pop();
    },
];

fn comparable(mut object: Value) -> Value {
    defaults::apply(ObjectKind::Cluster, &mut object);
    let annotations = &object["metadata"]["annotations"];
    json!([
        object["spec"],
        annotations["slackwater/rule-quota"],
        annotations["slackwater/account"]
    ])
}

#[test]
fn a_file_is_laid_over_an_object_as_kubectl_applies_it_on_either_side() {
    let tenant = Tenant::new(management(), "applying");
    for (name, side) in [
        ("client", "--server-side=false"),
        ("server", "--server-side=true"),
    ] {
        let apply = |object: &Value, more: &[&str]| {
            let mut kubectl = tenant.kube.command("kubectl");
            kubectl.args([
                "apply",
                "--validate=false",
                "-n",
                tenant.name,
                "-ojson",
                "-f-",
                side,
            ]);
            parse(&output(kubectl.args(more), &object.to_string()))
        };
        let path = tenant.path(&format!("awsclusters/{name}"));
        let mut subnets = apply(&first_version(name), &[])["spec"]["network"]["subnets"].take();
        for (index, subnet) in subnets.as_array_mut().unwrap().iter_mut().enumerate() {
            subnet["resourceID"] = json!(format!("subnet-{index}"));
        }
        let written_back = json!({
            "metadata": {"annotations": {"slackwater/account": "1"}},
            "spec": {"network": {"vpc": {"id": "vpc-1"}, "subnets": subnets}},
        });
        let stored = tenant.kube.patch(&path, written_back);

        for (number, edit) in EDITS.iter().enumerate() {
            let mut new = first_version(name);
            edit(&mut new);
            let applied = apply(&new, &["--dry-run=server"]);
            assert_eq!(
                comparable(merge::apply_file(&stored, &new)),
                comparable(applied),
                "edit {number} on the {name}'s side"
            );
        }
    }
}
