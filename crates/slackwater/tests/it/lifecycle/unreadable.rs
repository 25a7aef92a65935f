//! An AWSCluster that our types cannot parse, as a looser CRD than ours lets through.

use serde_json::{Value, json};
use slackwater_rig::facts::tag;
use slackwater_rig::objects::{cluster, condition, is_ready, small};
use slackwater_rig::{eventually, text};

use super::{call_count, create_with_owner, instance, our_crds, server_with, worker};
use crate::support::Tenant;

/// Ours, except that an AWSCluster's tags may have values of any type.
fn loosened_crds() -> Vec<Value> {
    const TAGS: &str =
        "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/additionalTags";
    let mut crds = our_crds();
    for crd in &mut crds {
        if crd["spec"]["names"]["kind"] == "AWSCluster" {
            *crd.pointer_mut(TAGS).unwrap() =
                json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        }
    }
    crds
}

#[test]
fn its_machine_waits_and_keeps_its_tags_until_it_is_corrected() {
    let kube = server_with(&loosened_crds());
    let tenant = Tenant::new(&kube, "unreadable");
    let account = &tenant.account;
    let _controller = tenant.controller(&[]);
    let mut spec = small();
    spec["additionalTags"] = json!({"team": "storage"});
    create_with_owner(&tenant, cluster("c", spec));
    create_with_owner(&tenant, worker("c", "m"));
    tenant.until("awsclusters/c", is_ready);
    tenant.until("awsmachines/m", is_ready);

    let set_floor = |floor: Value| {
        let patch = json!({"spec": {"additionalTags": {"floor": floor}}});
        kube.patch(&tenant.path("awsclusters/c"), patch);
    };
    let writes = account.writes_during(|| {
        set_floor(json!(3));
        tenant.until("awsmachines/m", |machine| {
            assert_eq!(
                call_count(account, "ec2:DeleteTags"),
                0,
                "tags were removed"
            );
            let message = text(&condition(machine, "InstanceReady")["message"]);
            message.contains("AWSCluster c cannot be read")
        });
        tenant.until("awsclusters/c", |cluster| {
            condition(cluster, "Ready")["reason"] == "InvalidSpec"
        });
    });
    assert_eq!(writes, [""; 0]);

    set_floor(json!("3"));
    let tagged = eventually("the instance has the new tag", || {
        instance(account, "m").filter(|instance| tag(instance, "floor") == Some("3"))
    });
    assert_eq!(tag(&tagged, "team"), Some("storage"));
    tenant.until("awsclusters/c", is_ready);
    tenant.until("awsmachines/m", is_ready);
    assert_eq!(call_count(account, "ec2:DeleteTags"), 0);
}
