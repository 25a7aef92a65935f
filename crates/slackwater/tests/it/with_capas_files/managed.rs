//! The controller in a management cluster, with CAPA's templates or under CAPA's CRDs.

use std::sync::LazyLock;

use serde_json::{Value, json};
use slackwater_rig::facts::assert_same;
use slackwater_rig::objects::{self, condition, is_ready, machine, secret};
use slackwater_rig::{Crds, Management, documents, eventually, items, output, text};

use super::{VARIABLES, capas_actions, read, shared};
use crate::review::classes::assert_expands_as_cluster_api_does;
use crate::support::{Tenant, assert_has, management};

const CLASS: &str = "cluster-template-simple-clusterclass.yaml";

fn under_capas_crds() -> &'static Management {
    static SHARED: LazyLock<Management> =
        LazyLock::new(|| Management::start(Crds::Others(&shared("capa-v2.11.1/crds"))));
    &SHARED
}

/// What `clusterctl generate cluster` makes of a template, without the add-ons.
fn generate(tenant: &Tenant, template: &str) -> Vec<Value> {
    generate_with(tenant, &format!("templates/{template}"), &[])
}

pub fn generate_with(tenant: &Tenant, path: &str, variables: &[(&str, &str)]) -> Vec<Value> {
    let mut clusterctl = tenant.kube.command("clusterctl");
    clusterctl
        .args(["generate", "cluster", "stock"])
        .args(["--target-namespace", tenant.name])
        .arg("--from")
        .arg(shared(&format!("capa-v2.11.1/{path}")))
        .envs(VARIABLES)
        .envs(variables.iter().copied());
    let mut objects = documents(&output(&mut clusterctl, ""));
    objects.retain(|object| !["ClusterResourceSet", "ConfigMap"].contains(&text(&object["kind"])));
    objects
}

#[test]
fn the_stock_template_launches_a_registered_control_plane_and_holds_still() {
    let tenant = Tenant::new(management(), "stock");
    launches_and_holds_still(&tenant, generate(&tenant, "cluster-template.yaml"));
}

#[test]
fn a_cluster_from_a_class_holds_still() {
    let tenant = Tenant::new(management(), "class");
    launches_and_holds_still(&tenant, generate(&tenant, CLASS));
}

/// The topology controller and our write-back then both own parts of the list of subnets.
#[test]
fn a_cluster_from_a_class_that_borrows_subnets_holds_still() {
    let tenant = Tenant::new(management(), "borrowing-class");
    let mut objects = generate(&tenant, CLASS);
    let template = objects
        .iter_mut()
        .find(|object| object["kind"] == "AWSClusterTemplate")
        .unwrap();
    template["spec"]["template"]["spec"]["network"] = tenant.account.lend_vpc();
    launches_and_holds_still(&tenant, objects);
}

fn launches_and_holds_still(tenant: &Tenant, mut objects: Vec<Value>) {
    let before = tenant.account.facts();
    let _controller = tenant.controller(&["--sync-period=2s"]);
    // The Cluster comes last, after all that it refers to.
    objects.sort_by_key(|object| object["kind"] == "Cluster");
    tenant.kube.apply(tenant.name, &objects);

    let machines = tenant.until("awsmachines", |list| {
        items(&list["items"]).iter().any(is_ready)
    });
    let attached = condition(&machines["items"][0], "ELBAttached");
    assert_eq!(attached["status"], "True");
    assert_has(&tenant.account.facts(), &["Targets.Target.Id Instances("]);
    tenant.assert_holds_still();
    assert_plans_no_change(tenant, &objects);

    tenant.delete_cluster("stock");
    assert_same(&tenant.account.facts(), &before);
}

/// For the files that a cluster in service was made from.
pub fn assert_plans_no_change(tenant: &Tenant, objects: &[Value]) {
    if objects
        .iter()
        .any(|object| object["kind"] == "ClusterClass")
    {
        assert_expands_as_cluster_api_does(tenant, objects);
    }
    let ran = tenant.plan_files("admin", objects, "--detailed-exitcode");
    assert_eq!(ran.code, 0, "{}{}", ran.out, ran.err);
    assert!(
        ran.out.contains(" in account ") && !ran.out.contains("Not compared"),
        "{}{}",
        ran.out,
        ran.err
    );
}

#[test]
fn the_controller_works_under_capas_crds_and_sends_no_write_when_settled() {
    crate::controller::provisions_holds_still_and_deletes(under_capas_crds());
    the_installers_sequence_runs_with_its_flags(under_capas_crds());
}

fn the_installers_sequence_runs_with_its_flags(kube: &Management) {
    let tenant = Tenant::new(kube, "guests");
    let gates = "--feature-gates=BootstrapFormatIgnition=true,ExternalResourceGC=true,\
                 TagUnmanagedNetworkResources=false,EKS=false,MachinePool=false";
    let url = &tenant.account.url;
    let endpoints = format!("--service-endpoints=us-east-2:ec2={url},elasticloadbalancing={url}");
    let flags = ["-v=4", gates, &endpoints, "--sync-period=2s"];
    tenant
        .account
        .configure(json!({"allowed": capas_actions()}));

    let controller = tenant.controller(&flags);
    create_the_installers_cluster(&tenant);
    launch_the_installers_machines(&tenant);
    tenant.assert_holds_still();
    let patches = kube.write_count();
    tenant.assert_holds_still();
    assert_eq!(
        kube.write_count(),
        patches,
        "not even a patch that changes nothing"
    );

    drop(controller);
    let _controller = tenant.controller(&flags);
    remove_the_ssh_rule(&tenant);
    remove_the_bootstrap_machine(&tenant);
}

fn create_the_installers_cluster(tenant: &Tenant) {
    let mut spec = documents(&read("cases/installer.yaml")).remove(1)["spec"].take();
    spec["s3Bucket"] =
        json!({"name": "openshift-bootstrap-data-ocp-7xk2p", "presignedURLDuration": "1h0m0s"});
    tenant.create(&objects::cluster("ocp-7xk2p", spec));

    let built = tenant.until("awsclusters/ocp-7xk2p", is_ready);
    assert!(built["spec"]["network"]["subnets"][5]["resourceID"].is_string());
    let secondary = &built["status"]["networkStatus"]["secondaryAPIServerELB"];
    assert!(text(&secondary["dnsName"]).starts_with("ocp-7xk2p-ext"));
}

/// The installer creates the machines first, and their bootstrap data later.
fn launch_the_installers_machines(tenant: &Tenant) {
    tenant.kube.delete(&tenant.path("secrets/bootstrap"));
    for (name, side) in [("bootstrap", "public"), ("master-0", "private")] {
        let subnet = format!("ocp-7xk2p-subnet-{side}-us-east-2a");
        let spec = json!({
            "instanceType": "m6i.xlarge",
            "ami": {"id": "ami-00000000000000004"},
            "sshKeyName": "",
            "subnet": {"filters": [{"name": "tag:Name", "values": [subnet]}]},
            "publicIP": side == "public",
            "ignition": {"version": "3.2"},
            "uncompressedUserData": true,
        });
        tenant.create(&machine("ocp-7xk2p", name, true, spec));
    }
    tenant.until("awsmachines/bootstrap", |machine| {
        condition(machine, "InstanceReady")["reason"] == "WaitingForBootstrapData"
    });

    let data = json!({"value": "{}", "format": "ignition"});
    tenant.create(&[secret("bootstrap", data)]);
    tenant.until("machines/bootstrap", |machine| {
        let addresses = items(&machine["status"]["addresses"]);
        addresses
            .iter()
            .any(|address| address["type"] == "ExternalIP")
    });
    tenant.until("awsmachines", |list| {
        items(&list["items"]).iter().all(is_ready)
    });
    assert_eq!(registrations(tenant, "bootstrap"), 3);
    assert_eq!(registrations(tenant, "master-0"), 3);
}

/// By replacing the whole object, as the installer does.
fn remove_the_ssh_rule(tenant: &Tenant) {
    let path = tenant.path("awsclusters/ocp-7xk2p");
    let mut object = tenant.kube.get(&path);
    let rules = &mut object["spec"]["network"]["additionalControlPlaneIngressRules"];
    rules.as_array_mut().unwrap().pop();
    object["metadata"]["resourceVersion"] =
        tenant.kube.get(&path)["metadata"]["resourceVersion"].take();
    let (status, _) = tenant.kube.send("PUT", &path, &object);
    assert_eq!(status, 200);

    eventually("the SSH rule is gone", || {
        let facts = tenant.account.facts();
        let is_left = facts
            .iter()
            .any(|fact| fact.contains("Bootstrap SSH Access"));
        (!is_left).then_some(())
    });
}

fn remove_the_bootstrap_machine(tenant: &Tenant) {
    tenant.kube.delete(&tenant.path("machines/bootstrap"));
    tenant.until("machines/bootstrap", Value::is_null);
    assert_eq!(registrations(tenant, "bootstrap"), 0);
    assert_eq!(registrations(tenant, "master-0"), 3);
    let bucket = &tenant.account.inventory()["Buckets"][0];
    assert_eq!(bucket["Objects"], json!(["control-plane/master-0"]));
}

/// How many target groups have the machine.
fn registrations(tenant: &Tenant, machine: &str) -> usize {
    let target = format!("Targets.Target.Id Instances({machine})");
    let facts = tenant.account.facts();
    facts.iter().filter(|fact| fact.ends_with(&target)).count()
}

#[test]
fn a_restart_learns_from_a_few_patches_what_capas_crds_drop() {
    let kube = Management::without_managers(Crds::Others(&shared("capa-v2.11.1/crds")), "v1beta2");
    let tenant = Tenant::new(&kube, "restart");
    let add = |name: &str| {
        let spec = json!({"instanceType": "m6i.large"});
        let [mut owned, owner] = machine("absent", name, false, spec);
        objects::give_owner(&mut owned, &kube.create(tenant.name, &owner));
        kube.create(tenant.name, &owned);
    };
    let is_waiting = |machine: &Value| {
        condition(machine, "InstanceReady")["reason"] == "WaitingForClusterInfrastructure"
    };
    let all_wait = |list: &Value| items(&list["items"]).iter().all(is_waiting);

    for n in 0..80 {
        add(&format!("m{n}"));
    }
    let first = tenant.controller(&[]);
    tenant.until("awsmachines", all_wait);
    drop(first);

    let before = kube.write_count();
    add("the-last-in-line");
    let _second = tenant.controller(&[]);
    tenant.until("awsmachines", all_wait);
    let patches = kube.write_count() - before;
    assert!(
        patches <= 17,
        "{patches} patches, for 16 turns and one new machine"
    );
}
