//! A pause or a deletion while launches queue for the rate limit.

use serde_json::{Value, json};
use slackwater_rig::facts::assert_same;
use slackwater_rig::objects::{cluster, condition, is_ready, small};
use slackwater_rig::{Process, eventually, items};

use super::{call_count, instance, worker};
use crate::support::{Tenant, management};

const MACHINES: usize = 16;
/// One launch every 5 s, so the queue would last 80 s.
const RATE_SHARE: &str = "--aws-rate-share=0.1";

fn launches(tenant: &Tenant) -> usize {
    call_count(&tenant.account, "ec2:RunInstances")
}

#[track_caller]
fn until_machines(tenant: &Tenant, test: impl Fn(&[Value]) -> bool) {
    tenant.until("awsmachines", |list| test(items(&list["items"])));
}

/// Builds the clusters, and returns a controller whose launches of the machines of cluster `c` are queueing.
fn queue_launches(tenant: &Tenant, clusters: &[&str]) -> Process {
    let builder = tenant.controller(&[]);
    for name in clusters {
        tenant.create(&cluster(name, small()));
    }
    for name in clusters {
        tenant.until(&format!("awsclusters/{name}"), is_ready);
    }
    drop(builder);

    // With no controller running, the queue cannot drain while Cluster API adopts the machines.
    for number in 0..MACHINES {
        tenant.create(&worker("c", &format!("m{number}")));
    }
    let is_adopted = |machine: &Value| machine["metadata"]["ownerReferences"].is_array();
    until_machines(tenant, |machines| machines.iter().all(is_adopted));

    // Storing its bootstrap data is a machine's last step before its launch.
    let controller = tenant.controller(&[RATE_SHARE]);
    eventually("every launch is queued", || {
        let stored = call_count(&tenant.account, "secretsmanager:CreateSecret");
        (stored >= MACHINES && launches(tenant) > 0).then_some(())
    });
    controller
}

#[track_caller]
fn assert_most_were_never_launched(tenant: &Tenant) {
    let launched = launches(tenant);
    assert!(
        launched < MACHINES / 2,
        "{launched} of {MACHINES} machines were launched"
    );
}

#[test]
fn pausing_the_cluster_stops_them() {
    let tenant = Tenant::new(management(), "queue-paused");
    let _controller = queue_launches(&tenant, &["c", "other"]);
    tenant.kube.patch(
        &tenant.path("clusters/c"),
        json!({"spec": {"paused": true}}),
    );
    let is_paused = |machine: &Value| condition(machine, "Paused")["status"] == "True";
    until_machines(&tenant, |machines| machines.iter().all(is_paused));
    assert_most_were_never_launched(&tenant);

    // The account has one queue, so any launch that is still in it comes before this one.
    let launched = launches(&tenant);
    tenant.create(&worker("other", "last"));
    eventually("the other cluster's machine is launched", || {
        instance(&tenant.account, "last")
    });
    assert_eq!(launches(&tenant), launched + 1);
}

#[test]
fn deleting_the_machines_stops_them() {
    let tenant = Tenant::new(management(), "queue-machines-deleted");
    let _controller = queue_launches(&tenant, &["c"]);
    // In one request: one at a time, on a busy machine, the deletions are no faster than the queue.
    tenant.kube.delete(&tenant.path("machines"));
    until_machines(&tenant, <[Value]>::is_empty);
    assert_most_were_never_launched(&tenant);
    let inventory = tenant.account.inventory();
    assert_eq!(inventory["Instances"], json!([]));
    assert_eq!(inventory["Secrets"], json!([]));
}

#[test]
fn deleting_the_cluster_stops_them() {
    let tenant = Tenant::new(management(), "queue-cluster-deleted");
    let before = tenant.account.facts();
    let _controller = queue_launches(&tenant, &["c"]);
    tenant.delete_cluster("c");
    assert_most_were_never_launched(&tenant);
    assert_same(&tenant.account.facts(), &before);
}
