//! Clusters that clusterctl generates and moves.

use serde_json::{Value, json};
use slackwater_rig::facts::assert_same;
use slackwater_rig::objects::{self, GROUP, cluster, core, is_ready, machine, ours, secret, small};
use slackwater_rig::{Crds, Kubernetes, Management, eventually, items, output, repository, text};

use crate::support::{OFTEN, Tenant, assert_has, binary, management};

#[test]
fn clusterctl_reads_our_repository_and_its_template_launches_a_control_plane() {
    let tenant = Tenant::new(management(), "release");
    let base = tempfile::tempdir().unwrap();
    let components = slackwater_release::write_repository(
        base.path(),
        &repository().join("templates"),
        "example.com/slackwater:test",
    )
    .unwrap();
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
            .args([
                "-i",
                &format!("aws:v{}", slackwater_release::VERSION),
                "--config",
            ])
            .arg(&config);
        slackwater_rig::documents(&output(
            clusterctl
                .env("AWS_B64ENCODED_CREDENTIALS", "eA==")
                .env("AWS_REGION", "us-east-2"),
            "",
        ))
    };
    let deployment = generate("provider")
        .into_iter()
        .find(|object| object["kind"] == "Deployment")
        .unwrap();
    // Its own arguments must start the controller.
    let arguments = items(&deployment["spec"]["template"]["spec"]["containers"][0]["args"])
        .iter()
        .map(text);
    let _controller = tenant.controller(
        &arguments
            .filter(|argument| !argument.starts_with("--diagnostics"))
            .collect::<Vec<_>>(),
    );
    tenant.kube.apply(
        tenant.name,
        &generate("cluster c --kubernetes-version v1.34.0 --target-namespace release"),
    );
    tenant.until("awsmachines", |list| {
        items(&list["items"]).iter().any(is_ready)
    });
    let template = tenant.until("awsmachinetemplates/c-workers", |template| {
        template["status"].is_object()
    });
    assert_eq!(
        template["status"],
        json!({"capacity": {"cpu": "2", "memory": "8192Mi"}, "nodeInfo": {"architecture": "amd64", "operatingSystem": "linux"}})
    );
}

/// Waits until the cluster has `count` machines, all running, and makes a Node for each as it appears.
pub fn run_nodes(
    tenant: &Tenant,
    workload: &Kubernetes,
    count: usize,
    test: impl Fn(&Value) -> bool,
) {
    tenant.until("machines", |list| {
        let machines = items(&list["items"]);
        for machine in machines {
            if machine["spec"]["providerID"].is_string() && machine["status"]["nodeRef"].is_null() {
                workload.send("POST", "-/nodes", &ready_node(machine));
            }
        }
        let is_as_wanted =
            |machine: &Value| machine["status"]["phase"] == "Running" && test(machine);
        machines.len() == count && machines.iter().all(is_as_wanted)
    });
}

/// The Secret that makes `workload` play the API server of a cluster.
pub fn access_to(workload: &Kubernetes, cluster: &str) -> Value {
    let kubeconfig = std::fs::read_to_string(workload.path("admin")).unwrap();
    let mut access = secret(
        &format!("{cluster}-kubeconfig"),
        json!({"value": kubeconfig}),
    );
    access["metadata"]["labels"] = json!({"cluster.x-k8s.io/cluster-name": cluster});
    access
}

fn ready_node(machine: &Value) -> Value {
    let conditions = [
        ("Ready", "True"),
        ("MemoryPressure", "False"),
        ("DiskPressure", "False"),
        ("PIDPressure", "False"),
    ];
    json!({
        "metadata": {"name": machine["metadata"]["name"]},
        "spec": {"providerID": machine["spec"]["providerID"]},
        "status": {"conditions": conditions.map(|(name, status)| json!({"type": name, "status": status}))},
    })
}

#[test]
fn a_deployment_scales_and_rolls_then_moves_without_a_write_and_deletes_cleanly() {
    let target = Management::start(Crds::Ours(binary()));
    let tenant = Tenant::new(management(), "fleet");
    let before = tenant.account.facts();
    let _controller = tenant.controller(&[]);
    let access = access_to(&target, "c");
    let template = |name, size| {
        ours(
            "AWSMachineTemplate",
            name,
            json!({"template": {"spec": {"instanceType": size}}}),
        )
    };
    let reference = |name| json!({"apiGroup": GROUP, "kind": "AWSMachineTemplate", "name": name});
    let worker = json!({"clusterName": "c", "version": "v1.34.0", "bootstrap": {"dataSecretName": "bootstrap"}, "infrastructureRef": reference("small")});
    let deployment = core(
        "MachineDeployment",
        "w",
        json!({"clusterName": "c", "replicas": 0, "selector": {}, "template": {"spec": worker}}),
    );
    let role = json!({
        "roleARN": format!("arn:aws:iam::{}:role/fleet", tenant.account.id),
        "sourceIdentityRef": {"kind": "AWSClusterControllerIdentity", "name": "default"},
        "allowedNamespaces": {"list": ["fleet"]},
    });
    tenant
        .kube
        .create("-", &ours("AWSClusterRoleIdentity", "fleet", role));
    let mut spec = small();
    spec["identityRef"] = json!({"kind": "AWSClusterRoleIdentity", "name": "fleet"});
    tenant.create(
        &[
            cluster("c", spec),
            machine("c", "cp", true, json!({"instanceType": "m6i.large"})),
            [
                template("small", "m6i.large"),
                template("big", "m6i.xlarge"),
            ],
            [access, deployment],
        ]
        .concat(),
    );
    run_nodes(&tenant, &target, 1, |_| true);
    let edit = |spec| {
        tenant
            .kube
            .patch(&tenant.path("machinedeployments/w"), json!({"spec": spec}))
    };
    for replicas in [5, 2] {
        edit(json!({"replicas": replicas}));
        run_nodes(&tenant, &target, replicas + 1, |_| true);
    }
    let old: Vec<_> = tenant
        .kube
        .list(&tenant.path("machines"))
        .iter()
        .map(|machine| machine["metadata"]["name"].clone())
        .collect();
    edit(json!({"template": {"spec": {"infrastructureRef": reference("big")}}}));
    run_nodes(&tenant, &target, 3, |machine| {
        machine["metadata"]["name"] == "cp" || !old.contains(&machine["metadata"]["name"])
    });
    // Cluster API deletes the old set a moment after the roll, and `move` fails on an object that vanishes.
    tenant.until("machinesets", |sets| items(&sets["items"]).len() == 1);
    eventually("the bootstrap data is gone", || {
        items(&tenant.account.inventory()["Secrets"])
            .is_empty()
            .then_some(())
    });
    tenant.until("awsmachines", |list| {
        items(&list["items"])
            .iter()
            .all(|machine| machine["spec"]["cloudInit"]["secretPrefix"].is_null())
    });
    assert_has(
        &tenant.account.facts(),
        &["InstanceType m6i.xlarge", "Targets.Target.Id Instances(cp)"],
    );
    assert_eq!(items(&tenant.account.inventory()["Instances"]).len(), 3);

    target.create("-", &objects::namespace("fleet"));
    let moved = Tenant {
        kube: &target,
        account: tenant.account.clone(),
        name: "fleet",
    };
    let _successor = moved.controller(&[OFTEN]);
    let writes = tenant.account.writes_during(|| {
        tenant.move_to(&target);
        moved.until("awsmachines", |list| {
            items(&list["items"])
                .iter()
                .filter(|machine| is_ready(machine))
                .count()
                == 3
        });
        moved.until("awsclusters/c", is_ready);
    });
    assert_eq!(writes, [""; 0]);

    let identity = "-/awsclusterroleidentities/fleet";
    let is_held = |identity: &Value| {
        items(&identity["metadata"]["finalizers"]).contains(&json!("fleet.slackwater/in-use"))
    };
    tenant.kube.until(identity, |identity| !is_held(identity));
    target.until(identity, is_held);
    target.delete(identity);
    moved.delete_cluster("c");
    target.until(identity, |identity| !is_held(identity));
    assert_same(&tenant.account.facts(), &before);
}
