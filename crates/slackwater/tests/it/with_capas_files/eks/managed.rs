//! The templates under Cluster API's own managers.

use serde_json::{Value, json};
use slackwater_rig::facts::assert_same;
use slackwater_rig::objects::{condition, core, is_ready, namespace};
use slackwater_rig::{Kubernetes, eventually, items, text};

use super::{VARIABLES, eks_cluster, prepare, template};
use crate::support::{OFTEN, Tenant, management, second_management};
use crate::with_capas_files::denied_writes;
use crate::with_capas_files::managed::{assert_plans_no_change, generate_with};

/// Each template, and the kind of object that gives it nodes.
const FLAVOURS: [(&str, &str); 8] = [
    ("eks-clusterclass", "awsmachines"),
    ("eks-fargate", "awsfargateprofiles"),
    ("eks-ipv6", "awsmachines"),
    ("eks-machinepool", "awsmachinepools"),
    ("eks-managedmachinepool-gpu", "awsmanagedmachinepools"),
    ("eks-managedmachinepool-vpccni", "awsmanagedmachinepools"),
    ("eks-nodeadm-clusterclass", "awsmachines"),
    ("eks", "awsmachines"),
];

#[test]
fn the_templates_come_up_hold_still_and_delete_cleanly() {
    // Two at a time leave the other tests their share of the sandbox.
    for pair in FLAVOURS.chunks(2) {
        std::thread::scope(|scope| {
            for (flavour, nodes) in pair {
                scope.spawn(|| live(&Tenant::new(management(), flavour), nodes));
            }
        });
    }
}

fn live(tenant: &Tenant, nodes: &str) {
    let before = prepare(&tenant.account);
    let _controller = tenant.controller(&[OFTEN]);
    let objects = bring_up(tenant, nodes);
    tenant.assert_holds_still();
    assert_plans_no_change(tenant, &objects);
    assert_deletes_cleanly(tenant, &before);
}

/// The tenant has the name of its template. Returns what was applied.
fn bring_up(tenant: &Tenant, nodes: &str) -> Vec<Value> {
    let mut objects = generate_with(tenant, &template(tenant.name), &VARIABLES);
    if tenant.name == "eks-nodeadm-clusterclass" {
        mend_class(&mut objects);
    }
    if tenant.name.ends_with("clusterclass") {
        objects.push(cluster_of_the_class());
    }
    tenant.kube.apply(tenant.name, &objects);
    tenant.until("clusters/stock", |cluster| {
        [
            "InfrastructureReady",
            "ControlPlaneInitialized",
            "ControlPlaneAvailable",
        ]
        .iter()
        .all(|name| condition(cluster, name)["status"] == "True")
    });
    let count = if nodes == "awsmachines" { 2 } else { 1 };
    tenant.until(nodes, |list| {
        let ready = items(&list["items"])
            .iter()
            .filter(|object| is_ready(object));
        ready.count() == count
    });
    tenant.until("awsmanagedcontrolplanes", |list| {
        is_ready(&list["items"][0])
    });
    objects
}

/// As published, this class claims v1beta2 with the fields of v1beta1, and names a kind of template that is not there.
fn mend_class(objects: &mut [Value]) {
    let class = objects
        .iter_mut()
        .find(|object| object["kind"] == "ClusterClass")
        .unwrap();
    class["apiVersion"] = json!("cluster.x-k8s.io/v1beta1");
    let workers = &mut class["spec"]["workers"]["machineDeployments"][0];
    workers["template"]["bootstrap"]["ref"]["kind"] = json!("NodeadmConfigTemplate");
}

fn cluster_of_the_class() -> Value {
    let workers = json!([{"class": "default-worker", "name": "md-0", "replicas": 2}]);
    let topology = json!({
        "classRef": {"name": "class"},
        "version": "v1.30.0",
        "workers": {"machineDeployments": workers},
    });
    core("Cluster", "stock", json!({"topology": topology}))
}

fn assert_deletes_cleanly(tenant: &Tenant, before: &[String]) {
    tenant.delete_cluster("stock");
    assert_same(&tenant.account.facts(), before);
    assert_eq!(denied_writes(&tenant.account), [Value::Null; 0]);
}

#[test]
fn a_cluster_with_a_real_api_server_is_upgraded_twice_moved_and_deleted_cleanly() {
    let tenant = Tenant::new(management(), "eks-managedmachinepool");
    let account = &tenant.account;
    let before = prepare(account);
    let name = format!("{}_stock-control-plane", tenant.name);
    let workload =
        Kubernetes::authenticating_at(&account.control_url(&format!("authenticate:{name}")));
    let server = json!({
        "endpoint": format!("https://127.0.0.1:{}", workload.api_port),
        "certificateAuthority": workload.bundle(),
    });
    account.configure(json!({"workloads": {name: server}, "seconds": {"cluster_update": 1}}));
    let _controller = tenant.controller(&[OFTEN]);
    bring_up(&tenant, "awsmanagedmachinepools");
    // Cluster API's probe gets in with the token that we gave it.
    tenant.until("clusters/stock", |cluster| {
        condition(cluster, "RemoteConnectionProbe")["status"] == "True"
    });
    assert_tokens_were_checked_and_taken(&tenant);
    map_a_role(&tenant, &workload);
    upgrade(&tenant, "1.32");
    tenant.assert_holds_still();

    let target = second_management();
    target.create("-", &namespace(tenant.name));
    let moved = Tenant {
        kube: target,
        account: account.clone(),
        name: tenant.name,
    };
    let _successor = moved.controller(&[OFTEN]);
    let writes = account.writes_during(|| {
        tenant.move_to(target);
        moved.until(CONTROL_PLANE, is_ready);
        moved.until("awsmanagedmachinepools/stock-pool-0", is_ready);
        moved.assert_holds_still();
    });
    assert_eq!(writes, [""; 0]);
    assert_deletes_cleanly(&moved, &before);
}

const CONTROL_PLANE: &str = "awsmanagedcontrolplanes/stock-control-plane";

fn assert_tokens_were_checked_and_taken(tenant: &Tenant) {
    let mut reviews = tenant.account.calls(0);
    reviews.retain(|call| call["action"] == "workload:TokenReview");
    assert!(!reviews.is_empty());
    reviews.retain(|call| !call["error"].is_null());
    assert_eq!(reviews, [Value::Null; 0]);
}

fn map_a_role(tenant: &Tenant, workload: &Kubernetes) {
    let role = format!("arn:aws:iam::{}:role/viewers", tenant.account.id);
    let mapping = json!({"rolearn": role, "username": "viewer", "groups": ["viewers"]});
    let edit = json!({"spec": {"iamAuthenticatorConfig": {"mapRoles": [mapping]}}});
    tenant.kube.patch(&tenant.path(CONTROL_PLANE), edit);
    workload.until("kube-system/configmaps/aws-auth", |map| {
        text(&map["data"]["mapRoles"]).contains(&role)
    });
}

fn upgrade(tenant: &Tenant, minor: &str) {
    let version = json!({"version": format!("v{minor}.0")});
    let patch =
        |path: &str, spec: Value| tenant.kube.patch(&tenant.path(path), json!({"spec": spec}));
    patch(CONTROL_PLANE, version.clone());
    patch(
        "machinepools/stock-pool-0",
        json!({"template": {"spec": version}}),
    );
    eventually("the cluster and its nodes are upgraded", || {
        let cluster = eks_cluster(&tenant.account);
        let is_upgraded = |part: &Value| part["version"] == minor && part["status"] == "ACTIVE";
        (is_upgraded(&cluster) && is_upgraded(&cluster["nodegroups"][0])).then_some(())
    });
    tenant.until(CONTROL_PLANE, |object| {
        is_ready(object) && text(&object["status"]["version"]).contains(minor)
    });
}
