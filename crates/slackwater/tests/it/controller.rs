//! The controller under its own RBAC, with real etcd, kube-apiserver and Cluster API.

use serde_json::{Value, json};
use slackwater_rig::facts::assert_same;
use slackwater_rig::objects::{self, cluster, condition, is_ready, machine, small};
use slackwater_rig::{Crds, Management, eventually, free_port, items, output, request, text};

use crate::support::{OFTEN, Ran, Tenant, binary, management};

pub fn provisions_holds_still_and_deletes(kube: &Management) {
    let tenant = Tenant::new(kube, "lifecycle");
    let (before, mut controller) = (
        tenant.account.facts(),
        tenant.controller(&[OFTEN, "-v=4", "--logging-format=json"]),
    );
    kube.apply(
        tenant.name,
        &[
            cluster("c", small()),
            machine("c", "m", true, json!({"instanceType": "m6i.large"})),
        ]
        .concat(),
    );
    tenant.until("clusters/c", |it| {
        it["status"]["phase"] == "Provisioned"
            && it["status"]["failureDomains"][0]["controlPlane"] == true
    });
    tenant.until("machines/m", |it| {
        text(&it["spec"]["providerID"]).starts_with("aws:///us-east-2a/i-")
            && it["status"]["addresses"].is_array()
    });
    tenant.until("awsmachines/m", is_ready);
    // As GitOps would.
    kube.apply(tenant.name, &cluster("c", small())[..1]);
    tenant.assert_holds_still();
    assert!(
        kube.list(&tenant.path("events"))
            .iter()
            .any(|event| event["reason"] == "SuccessfulCreateVPC")
    );

    kube.delete(&tenant.path("awsclusters/c"));
    tenant.until("awsclusters/c", |it| {
        text(&condition(it, "Ready")["message"]).contains("AWSMachines to go")
    });
    kube.delete(&tenant.path("machines/m"));
    tenant.delete_cluster("c");
    assert_same(&tenant.account.facts(), &before);
    controller.signal("TERM");
    assert!(eventually("it stops", || controller.exit_status()).success());
    let log = controller.log();
    assert!(
        log.lines()
            .all(|line| serde_json::from_str::<Value>(line).is_ok())
            && !log.contains("secret-token")
            && !log.contains("forbidden"),
        "{log}"
    );
}

#[test]
fn a_cluster_becomes_provisioned_holds_still_and_deletes_cleanly() {
    provisions_holds_still_and_deletes(management());
}

#[test]
fn an_edit_a_pause_and_a_deletion_take_effect_in_the_middle_of_a_create() {
    let tenant = Tenant::new(management(), "midway");
    let (before, _controller) = (tenant.account.facts(), tenant.controller(&[]));
    tenant
        .account
        .configure(json!({"seconds": {"balancer": 600}}));
    tenant.create(&cluster("slow", small()));
    tenant.until("awsclusters/slow", |it| {
        text(&condition(it, "LoadBalancerReady")["message"])
            .starts_with("waiting until load balancer")
    });
    tenant.create(&cluster(
        "other",
        json!({"region": "us-east-2", "network": small()["network"]}),
    ));
    tenant.until("awsclusters/other", is_ready);

    let open_to = |range: &str| {
        tenant.kube.patch(
            &tenant.path("awsclusters/slow"),
            json!({"spec": {"network": {"nodePortIngressRuleCidrBlocks": [range]}}}),
        )
    };
    let is_open_to = |range: &str| {
        tenant
            .account
            .facts()
            .iter()
            .any(|fact| fact.contains(range))
            .then_some(())
    };
    open_to("192.0.2.0/24");
    eventually("the edit arrives", || is_open_to("192.0.2.0/24"));
    tenant.kube.patch(
        &tenant.path("clusters/slow"),
        json!({"spec": {"paused": true}}),
    );
    tenant.until("awsclusters/slow", |it| {
        condition(it, "Paused")["status"] == "True"
    });
    let generation = open_to("198.51.100.0/24")["metadata"]["generation"].clone();
    tenant.until("awsclusters/slow", |it| {
        condition(it, "Paused")["observedGeneration"] == generation
    });
    assert_eq!(is_open_to("198.51.100.0/24"), None);
    tenant.kube.patch(
        &tenant.path("clusters/slow"),
        json!({"spec": {"paused": false}}),
    );
    ["slow", "other"]
        .into_iter()
        .for_each(|name| tenant.delete_cluster(name));
    assert_same(&tenant.account.facts(), &before);
}

#[test]
fn a_second_replica_finishes_when_the_leader_is_killed() {
    let tenant = Tenant::new(management(), "leader");
    let lease = [
        "--leader-elect",
        "--leader-elect-id=leader",
        "--leader-elect-lease-duration=6s",
        "--leader-elect-renew-deadline=5s",
        "--leader-elect-retry-period=1s",
    ];
    let mut first = tenant.controller(&lease);
    tenant
        .account
        .configure(json!({"faults": [{"on": "CreateNatGateway", "effect": "hold"}]}));
    tenant.create(&cluster("c", small()));
    eventually("it is in the middle", || {
        tenant
            .account
            .calls(0)
            .iter()
            .any(|call| call["fault"] == "hold")
            .then_some(())
    });
    let mut second = tenant.controller(&lease);
    first.kill();
    tenant.until("awsclusters/c", is_ready);
    let inventory = tenant.account.inventory();
    assert_eq!(
        ["NatGateways", "Addresses", "LoadBalancers"].map(|list| items(&inventory[list]).len()),
        [1; 3]
    );

    tenant.kube.patch(
        "capa-system/leases/leader",
        json!({"spec": {"holderIdentity": "another"}}),
    );
    assert_eq!(
        eventually("it steps down", || second.exit_status()).code(),
        Some(1)
    );
}

#[test]
fn a_cluster_that_we_did_not_build_is_held_observed_and_planned_until_approved() {
    let (tenant, port) = (Tenant::new(management(), "takeover"), free_port());
    let builder = tenant.controller(&[]);
    tenant.create(&cluster("c", small()));
    tenant.until("awsclusters/c", is_ready);
    drop(builder);
    let foreign = json!({"metadata": {"annotations": {"slackwater/applied-tags": null}}, "spec": {"controlPlaneLoadBalancer": {"crossZoneLoadBalancing": true}}});
    let object = tenant.kube.patch(&tenant.path("awsclusters/c"), foreign);

    let quiet = tenant.account.writes_during(|| {
        let mut plan = tenant.account.command(binary());
        let plan = Ran::of(
            plan.args(["plan", "-n", tenant.name, "--detailed-exitcode"]).env("KUBECONFIG", tenant.kube.path("admin")),
        );
        assert!(plan.code == 2 && plan.out.contains("cross_zone.enabled = false → true"), "{}", plan.err);

        let observer = tenant.controller(&[
            "--observe-only",
            "--leader-elect",
            "--leader-elect-id=observer",
            "--insecure-diagnostics",
            &format!("--diagnostics-address=127.0.0.1:{port}"),
        ]);
        let metrics = || request("GET", &format!("http://127.0.0.1:{port}/metrics"), "", &Value::Null).map(|it| it.1);
        eventually("it reports", || {
            metrics().filter(|it| {
                it.contains(r#"slackwater_pending_changes{kind="AWSCluster",namespace="takeover",name="c"} 1"#)
            })
        });
        assert!(
            observer.log().contains("pending: update load balancer")
                && metrics().unwrap().contains("aws_api_requests_total{")
        );
        assert!(
            tenant.kube.get(&tenant.path("awsclusters/c")) == object
                && tenant.kube.get("capa-system/leases/observer").is_null()
        );
    });
    assert_eq!(quiet, [""; 0]);

    let held = tenant.account.calls(0).len();
    let _controller = tenant.controller(&[]);
    tenant.until("awsclusters/c", |it| {
        text(&condition(it, "TakeoverApproved")["message"]).contains("cross_zone")
    });
    tenant.create(&machine(
        "c",
        "m",
        false,
        json!({"instanceType": "m6i.large"}),
    ));
    tenant.until("awsmachines/m", is_ready);
    let is_changed = || {
        tenant
            .account
            .calls(held)
            .iter()
            .any(|call| text(&call["action"]).ends_with("ModifyLoadBalancerAttributes"))
    };
    assert!(!is_changed());
    tenant.kube.patch(
        &tenant.path("awsclusters/c"),
        json!({"metadata": {"annotations": {"slackwater/approve-takeover": "true"}}}),
    );
    tenant.until("awsclusters/c", |it| {
        condition(it, "TakeoverApproved").is_null() && is_changed()
    });
}

#[test]
fn two_shards_work_side_by_side() {
    let tenant = Tenant::new(management(), "shards");
    let accounts = [
        tenant.account.clone(),
        slackwater_rig::Sandbox::shared().new_account("us-east-2"),
    ];
    let mut shards = Vec::new();
    for (name, account) in ["a", "b"].into_iter().zip(&accounts) {
        let flags = [
            "--namespace=shards",
            "--leader-elect",
            &format!("--leader-elect-id={name}"),
            &format!("--watch-filter={name}"),
        ];
        shards.push(
            tenant
                .kube
                .provider(binary(), "controller", account, &flags),
        );
        let mut objects = cluster(name, small());
        objects[0]["metadata"]["labels"] = json!({"cluster.x-k8s.io/watch-filter": name});
        tenant.create(&objects);
    }
    for (name, account) in ["a", "b"].into_iter().zip(&accounts) {
        tenant.until(&format!("awsclusters/{name}"), is_ready);
        assert_eq!(
            items(&account.inventory()["LoadBalancers"])
                .iter()
                .map(|it| text(&it["LoadBalancerName"]))
                .collect::<Vec<_>>(),
            [format!("shards-{name}-apiserver")]
        );
    }
}

#[test]
fn the_later_of_two_clusters_with_one_load_balancer_is_refused_and_removes_nothing() {
    let tenant = Tenant::new(management(), "rivals");
    let (_controller, mut spec) = (tenant.controller(&[]), small());
    spec["controlPlaneLoadBalancer"]["name"] = "contested".into();
    tenant.create(&cluster("first", spec.clone()));
    tenant.until("awsclusters/first", is_ready);
    let writes = tenant.account.writes_during(|| {
        tenant.create(&cluster("a-later", spec));
        tenant.until("awsclusters/a-later", |it| {
            text(&condition(it, "Ready")["message"])
                .contains("rivals/first already has the load balancer contested")
        });
        tenant.delete_cluster("a-later");
    });
    assert_eq!(writes, [""; 0]);
}

#[test]
fn an_older_core_is_read_as_v1beta1() {
    let kube = Management::without_managers(Crds::Ours(binary()), "v1beta1");
    let tenant = Tenant::new(&kube, "older");
    let _controller = tenant.controller(&[]);
    let create = |object: &Value| {
        let created = output(
            kube.command("kubectl")
                .args(["create", "-n", tenant.name, "-ojson", "-f-"]),
            &object.to_string(),
        );
        serde_json::from_str::<Value>(&created).unwrap()
    };
    for [mut owned, mut owner] in [
        cluster("c", small()),
        machine("c", "m", true, json!({"instanceType": "m6i.large"})),
    ] {
        owner["apiVersion"] = "cluster.x-k8s.io/v1beta1".into();
        owner["spec"]["infrastructureRef"] = json!({"apiVersion": owned["apiVersion"], "kind": owned["kind"], "name": owned["metadata"]["name"]});
        objects::give_owner(&mut owned, &create(&owner));
        create(&owned);
    }
    let machine = tenant.until("awsmachines/m", is_ready);
    assert_eq!(condition(&machine, "ELBAttached")["status"], "True");
}
