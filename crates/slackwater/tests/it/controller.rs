//! The controller under its own RBAC, with real etcd, kube-apiserver and Cluster API.

use std::process::Command;

use serde_json::{Value, json};
use slackwater_rig::facts::assert_same;
use slackwater_rig::objects::{self, GROUP, cluster, condition, core, is_ready, machine, ours, secret, small};
use slackwater_rig::{Crds, Kubernetes, Management, eventually, free_port, items, output, release, request, text};

use crate::support::{Ran, Tenant, assert_has, binary, management};

const OFTEN: &str = "--sync-period=2s";

pub fn provisions_holds_still_and_deletes(kube: &Management) {
    let tenant = Tenant::new(kube, "lifecycle");
    let (before, mut controller) =
        (tenant.account.facts(), tenant.controller(&[OFTEN, "-v=4", "--logging-format=json"]));
    kube.apply(
        tenant.name,
        &[cluster("c", small()), machine("c", "m", true, json!({"instanceType": "m6i.large"}))].concat(),
    );
    tenant.until("clusters/c", |it| {
        it["status"]["phase"] == "Provisioned" && it["status"]["failureDomains"][0]["controlPlane"] == true
    });
    tenant.until("machines/m", |it| {
        text(&it["spec"]["providerID"]).starts_with("aws:///us-east-2a/i-") && it["status"]["addresses"].is_array()
    });
    tenant.until("awsmachines/m", is_ready);
    // As GitOps would.
    kube.apply(tenant.name, &cluster("c", small())[..1]);
    tenant.assert_holds_still();
    assert!(kube.list(&tenant.path("events")).iter().any(|event| event["reason"] == "SuccessfulCreateVPC"));

    kube.delete(&tenant.path("awsclusters/c"));
    tenant.until("awsclusters/c", |it| text(&condition(it, "Ready")["message"]).contains("AWSMachines to go"));
    kube.delete(&tenant.path("machines/m"));
    tenant.delete_cluster("c");
    assert_same(&tenant.account.facts(), &before);
    controller.signal("TERM");
    assert!(eventually("it stops", || controller.exit_status()).success());
    let log = controller.log();
    assert!(
        log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok())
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
    tenant.account.configure(json!({"seconds": {"balancer": 600}}));
    tenant.create(&cluster("slow", small()));
    tenant.until("awsclusters/slow", |it| {
        text(&condition(it, "LoadBalancerReady")["message"]).starts_with("waiting until load balancer")
    });
    tenant.create(&cluster("other", json!({"region": "us-east-2", "network": small()["network"]})));
    tenant.until("awsclusters/other", is_ready);

    let open_to = |range: &str| {
        tenant.kube.patch(
            &tenant.path("awsclusters/slow"),
            json!({"spec": {"network": {"nodePortIngressRuleCidrBlocks": [range]}}}),
        )
    };
    let is_open_to = |range: &str| tenant.account.facts().iter().any(|fact| fact.contains(range)).then_some(());
    open_to("192.0.2.0/24");
    eventually("the edit arrives", || is_open_to("192.0.2.0/24"));
    tenant.kube.patch(&tenant.path("clusters/slow"), json!({"spec": {"paused": true}}));
    tenant.until("awsclusters/slow", |it| condition(it, "Paused")["status"] == "True");
    let generation = open_to("198.51.100.0/24")["metadata"]["generation"].clone();
    tenant.until("awsclusters/slow", |it| condition(it, "Paused")["observedGeneration"] == generation);
    assert_eq!(is_open_to("198.51.100.0/24"), None);
    tenant.kube.patch(&tenant.path("clusters/slow"), json!({"spec": {"paused": false}}));
    ["slow", "other"].into_iter().for_each(|name| tenant.delete_cluster(name));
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
    tenant.account.configure(json!({"faults": [{"on": "CreateNatGateway", "effect": "hold"}]}));
    tenant.create(&cluster("c", small()));
    eventually("it is in the middle", || {
        tenant.account.calls(0).iter().any(|call| call["fault"] == "hold").then_some(())
    });
    let mut second = tenant.controller(&lease);
    first.kill();
    tenant.until("awsclusters/c", is_ready);
    let inventory = tenant.account.inventory();
    assert_eq!(["NatGateways", "Addresses", "LoadBalancers"].map(|list| items(&inventory[list]).len()), [1; 3]);

    tenant.kube.patch("capa-system/leases/leader", json!({"spec": {"holderIdentity": "another"}}));
    assert_eq!(eventually("it steps down", || second.exit_status()).code(), Some(1));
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
    tenant.until("awsclusters/c", |it| text(&condition(it, "TakeoverApproved")["message"]).contains("cross_zone"));
    tenant.create(&machine("c", "m", false, json!({"instanceType": "m6i.large"})));
    tenant.until("awsmachines/m", is_ready);
    let is_changed = || {
        tenant.account.calls(held).iter().any(|call| text(&call["action"]).ends_with("ModifyLoadBalancerAttributes"))
    };
    assert!(!is_changed());
    tenant.kube.patch(
        &tenant.path("awsclusters/c"),
        json!({"metadata": {"annotations": {"slackwater/approve-takeover": "true"}}}),
    );
    tenant.until("awsclusters/c", |it| condition(it, "TakeoverApproved").is_null() && is_changed());
}

#[test]
fn two_shards_work_side_by_side() {
    let tenant = Tenant::new(management(), "shards");
    let accounts = [tenant.account.clone(), slackwater_rig::Sandbox::shared().new_account("us-east-2")];
    let mut shards = Vec::new();
    for (name, account) in ["a", "b"].into_iter().zip(&accounts) {
        let flags = [
            "--namespace=shards",
            "--leader-elect",
            &format!("--leader-elect-id={name}"),
            &format!("--watch-filter={name}"),
        ];
        shards.push(tenant.kube.provider(binary(), "controller", account, &flags));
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
            text(&condition(it, "Ready")["message"]).contains("rivals/first already has the load balancer contested")
        });
        tenant.delete_cluster("a-later");
    });
    assert_eq!(writes, [""; 0]);
}

#[test]
fn the_webhooks_default_and_refuse() {
    let tenant = Tenant::new(management(), "webhooks");
    let stored = tenant.kube.create(tenant.name, &ours("AWSCluster", "c", json!({"region": "us-east-2"})));
    assert_eq!(stored["spec"]["network"]["cni"]["cniIngressRules"][0]["fromPort"], 179);
    let refusal = |patch| {
        text(&tenant.kube.send("PATCH", &tenant.path("awsclusters/c"), &json!({"spec": patch})).1["message"]).to_owned()
    };
    assert!(refusal(json!({"region": "us-west-2"})).contains("spec.region: it cannot change"));
    assert!(refusal(json!({"network": {"vpc": {"cidrBlock": "10.0.0.0/8"}}})).contains("/16 to /28"));
    assert_eq!(
        refusal(
            json!({"secondaryControlPlaneLoadBalancer": {"name": "b", "loadBalancerType": "nlb", "scheme": "internal"}})
        ),
        ""
    );
    assert_eq!(refusal(json!({"secondaryControlPlaneLoadBalancer": null})), "");
    tenant.create(&[ours(
        "AWSMachine",
        "moved",
        json!({"instanceType": "t3.micro", "rootVolume": {"size": 8, "deviceName": "/dev/sda1"}}),
    )]);
}

#[test]
fn metrics_need_authorisation_and_a_renewed_certificate_is_served() {
    let (tenant, [metrics, hooks], folder) =
        (Tenant::new(management(), "serving"), [free_port(), free_port()], tempfile::tempdir().unwrap());
    let renew = || {
        let pair = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        std::fs::write(folder.path().join("tls.key"), pair.signing_key.serialize_pem()).unwrap();
        std::fs::write(folder.path().join("tls.crt"), pair.cert.pem()).unwrap();
        pair.cert.pem().replace(char::is_whitespace, "")
    };
    let first = renew();
    let flags = [
        format!("--diagnostics-address=127.0.0.1:{metrics}"),
        format!("--webhook-port={hooks}"),
        format!("--webhook-cert-dir={}", folder.path().display()),
    ];
    let _controller = tenant.controller(&[&flags[0], &flags[1], &flags[2], "--webhook-host=127.0.0.1"]);
    let python = |code: String| {
        output(Command::new(slackwater_rig::tool("python")).args(["-c", &code]), "").replace(char::is_whitespace, "")
    };
    let served = || python(format!("import ssl; print(ssl.get_server_certificate(('127.0.0.1', {hooks})))"));
    assert_eq!(served(), first);
    assert_eq!(renew(), served());
    let status = |token| {
        python(format!(
            "import http.client, ssl; it = http.client.HTTPSConnection('127.0.0.1', {metrics}, context=ssl._create_unverified_context())\n\
             it.request('GET', '/metrics', headers={{'Authorization': 'Bearer {token}'}}); print(it.getresponse().status)"
        ))
    };
    assert_eq!(["wrong", "controller", "admin"].map(status), ["401", "403", "200"]);
}

#[test]
fn clusterctl_reads_our_repository_and_its_template_launches_a_control_plane() {
    let (tenant, base) = (Tenant::new(management(), "release"), tempfile::tempdir().unwrap());
    let components = release::write_repository(base.path(), binary(), "example.com/slackwater:test");
    let config = base.path().join("clusterctl.yaml");
    std::fs::write(
        &config,
        json!({"providers": [{"name": "aws", "type": "InfrastructureProvider", "url": components}]}).to_string(),
    )
    .unwrap();
    let generate = |words: &str| {
        let mut clusterctl = tenant.kube.command("clusterctl");
        clusterctl
            .arg("generate")
            .args(words.split(' '))
            .args(["-i", &format!("aws:v{}", release::VERSION), "--config"])
            .arg(&config);
        slackwater_rig::documents(&output(
            clusterctl.env("AWS_B64ENCODED_CREDENTIALS", "eA==").env("AWS_REGION", "us-east-2"),
            "",
        ))
    };
    let deployment = generate("provider").into_iter().find(|object| object["kind"] == "Deployment").unwrap();
    // Its own arguments must start the controller.
    let arguments = items(&deployment["spec"]["template"]["spec"]["containers"][0]["args"]).iter().map(text);
    let _controller = tenant.controller(&arguments.filter(|it| !it.starts_with("--diagnostics")).collect::<Vec<_>>());
    tenant.kube.apply(tenant.name, &generate("cluster c --kubernetes-version v1.34.0 --target-namespace release"));
    tenant.until("awsmachines", |list| items(&list["items"]).iter().any(is_ready));
    let template = tenant.until("awsmachinetemplates/c-workers", |it| it["status"].is_object());
    assert_eq!(
        template["status"],
        json!({"capacity": {"cpu": "2", "memory": "8192Mi"}, "nodeInfo": {"architecture": "amd64", "operatingSystem": "linux"}})
    );
}

/// Waits until the cluster has `count` machines, all running, and makes a Node for each as it appears.
fn run_nodes(tenant: &Tenant, workload: &Kubernetes, count: usize, test: impl Fn(&Value) -> bool) {
    tenant.until("machines", |machines| {
        for machine in items(&machines["items"]).iter().filter(|it| it["spec"]["providerID"].is_string() && it["status"]["nodeRef"].is_null()) {
            let conditions = [("Ready", "True"), ("MemoryPressure", "False"), ("DiskPressure", "False"), ("PIDPressure", "False")];
            let ready = json!({"conditions": conditions.map(|(name, status)| json!({"type": name, "status": status}))});
            let node = json!({"metadata": {"name": machine["metadata"]["name"]}, "spec": {"providerID": machine["spec"]["providerID"]}, "status": ready});
            workload.send("POST", "-/nodes", &node);
        }
        items(&machines["items"]).len() == count && items(&machines["items"]).iter().all(|it| it["status"]["phase"] == "Running" && test(it))
    });
}

#[test]
fn a_deployment_scales_and_rolls_then_moves_without_a_write_and_deletes_cleanly() {
    let target = Management::start(Crds::Ours(binary()));
    let (tenant, kubeconfig) =
        (Tenant::new(management(), "fleet"), std::fs::read_to_string(target.path("admin")).unwrap());
    let (before, _controller) = (tenant.account.facts(), tenant.controller(&[]));
    let mut access = secret("c-kubeconfig", json!({"value": kubeconfig}));
    access["metadata"]["labels"] = json!({"cluster.x-k8s.io/cluster-name": "c"});
    let template = |name, size| ours("AWSMachineTemplate", name, json!({"template": {"spec": {"instanceType": size}}}));
    let reference = |name| json!({"apiGroup": GROUP, "kind": "AWSMachineTemplate", "name": name});
    let worker = json!({"clusterName": "c", "version": "v1.34.0", "bootstrap": {"dataSecretName": "bootstrap"}, "infrastructureRef": reference("small")});
    let deployment = core(
        "MachineDeployment",
        "w",
        json!({"clusterName": "c", "replicas": 0, "selector": {}, "template": {"spec": worker}}),
    );
    tenant.create(
        &[
            cluster("c", small()),
            machine("c", "cp", true, json!({"instanceType": "m6i.large"})),
            [template("small", "m6i.large"), template("big", "m6i.xlarge")],
            [access, deployment],
        ]
        .concat(),
    );
    run_nodes(&tenant, &target, 1, |_| true);
    let edit = |spec| tenant.kube.patch(&tenant.path("machinedeployments/w"), json!({"spec": spec}));
    for replicas in [5, 2] {
        edit(json!({"replicas": replicas}));
        run_nodes(&tenant, &target, replicas + 1, |_| true);
    }
    let old: Vec<_> =
        tenant.kube.list(&tenant.path("machines")).iter().map(|it| it["metadata"]["name"].clone()).collect();
    edit(json!({"template": {"spec": {"infrastructureRef": reference("big")}}}));
    run_nodes(&tenant, &target, 3, |it| it["metadata"]["name"] == "cp" || !old.contains(&it["metadata"]["name"]));
    eventually("the bootstrap data is gone", || items(&tenant.account.inventory()["Secrets"]).is_empty().then_some(()));
    tenant.until("awsmachines", |list| {
        items(&list["items"]).iter().all(|it| it["spec"]["cloudInit"]["secretPrefix"].is_null())
    });
    assert_has(&tenant.account.facts(), &["InstanceType m6i.xlarge", "Targets.Target.Id Instances(cp)"]);
    assert_eq!(items(&tenant.account.inventory()["Instances"]).len(), 3);

    target.create("-", &objects::namespace("fleet"));
    let moved = Tenant { kube: &target, account: tenant.account.clone(), name: "fleet" };
    let _successor = moved.controller(&[OFTEN]);
    let writes = tenant.account.writes_during(|| {
        output(
            tenant
                .kube
                .command("clusterctl")
                .args(["move", "-n", "fleet", "--to-kubeconfig"])
                .arg(target.path("admin")),
            "",
        );
        moved.until("awsmachines", |list| items(&list["items"]).iter().filter(|it| is_ready(it)).count() == 3);
        moved.until("awsclusters/c", is_ready);
    });
    assert_eq!(writes, [""; 0]);
    moved.delete_cluster("c");
    assert_same(&tenant.account.facts(), &before);
}
