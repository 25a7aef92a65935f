//! Cluster API's two contracts under real core, and the CRDs that choose between them.

use serde_json::{Value, json};
use slackwater_rig::objects::{GROUP, cluster, condition, is_ready, machine, ours, small};
use slackwater_rig::{Core, Crds, Management, crds_of, eventually, free_port, items, text};

use crate::support::{Tenant, binary, create_with_owner};

/// The label of contract v1beta2 on the CRDs that have objects with a status. Null removes it.
pub fn label_crds(kube: &Management, value: Value) {
    for plural in ["awsclusters", "awsmachines"] {
        let labels = json!({"cluster.x-k8s.io/v1beta2": value});
        let path = format!("-/customresourcedefinitions/{plural}.{GROUP}");
        kube.patch(&path, json!({"metadata": {"labels": labels}}));
    }
}

/// Waits until the AWSCluster has its one zone in that shape, and Cluster API has read it without an error.
pub fn await_zones(tenant: &Tenant, name: &str, as_list: bool) {
    let list = json!([{"name": "us-east-2a", "controlPlane": true}]);
    let map = json!({"us-east-2a": {"controlPlane": true}});
    let stored = if as_list { &list } else { &map };
    tenant.until(&format!("awsclusters/{name}"), |cluster| {
        cluster["status"]["failureDomains"] == *stored
    });
    tenant.until(&format!("clusters/{name}"), |cluster| {
        cluster["status"]["failureDomains"] == list
            && cluster["status"]["initialization"]["infrastructureProvisioned"] == true
    });
}

/// Cluster API must take a new machine for provisioned.
pub fn provision_machine(tenant: &Tenant, name: &str) {
    tenant.create(&machine(
        "c",
        name,
        true,
        json!({"instanceType": "m6i.large"}),
    ));
    tenant.until(&format!("machines/{name}"), |machine| {
        machine["status"]["initialization"]["infrastructureProvisioned"] == true
    });
}

#[test]
fn core_v1_14_provisions_under_either_contract_and_every_stored_status_follows_the_label() {
    let kube = Management::with_core(Crds::Ours(binary()), Core::V1_14);
    crate::controller::provisions_holds_still_and_deletes(&kube);

    let tenant = Tenant::new(&kube, "contract");
    label_crds(&kube, Value::Null);
    let _controller = tenant.controller(&[]);
    let names = ["c", "paused", "failing"];
    for name in names {
        tenant.create(&cluster(name, small()));
        await_zones(&tenant, name, false);
    }
    provision_machine(&tenant, "old");
    kube.patch(
        &tenant.path("clusters/paused"),
        json!({"spec": {"paused": true}}),
    );
    let nobody = json!({"identityRef": {"kind": "AWSClusterRoleIdentity", "name": "nobody"}});
    kube.patch(&tenant.path("awsclusters/failing"), json!({"spec": nobody}));
    tenant.until("awsclusters/failing", |cluster| !is_ready(cluster));
    tenant.until("awsclusters/paused", |cluster| {
        condition(cluster, "Paused")["status"] == "True"
    });

    for (label, as_list, machine) in [(json!("v1beta2"), true, "new"), (json!(""), false, "back")] {
        let writes = tenant.account.writes_during(|| {
            label_crds(&kube, label);
            for name in names {
                await_zones(&tenant, name, as_list);
            }
        });
        assert!(
            writes.iter().all(|write| write.ends_with("DeleteSecret")),
            "{writes:?}"
        );
        provision_machine(&tenant, machine);
        tenant.create(&cluster(machine, small()));
        await_zones(&tenant, machine, as_list);
    }
}

/// With v1beta1 as the version in storage, and a conversion webhook at `port`, as an old CAPA had it.
fn clusters_crd(kube: &Management, storage: &str, port: u16) -> Value {
    let mut crd = crds_of(binary()).swap_remove(0);
    let mut older = crd["spec"]["versions"][0].clone();
    older["name"] = "v1beta1".into();
    crd["spec"]["versions"].as_array_mut().unwrap().push(older);
    for version in crd["spec"]["versions"].as_array_mut().unwrap() {
        version["storage"] = (version["name"] == storage).into();
    }
    if storage == "v1beta2" {
        let client =
            json!({"url": format!("https://127.0.0.1:{port}/convert"), "caBundle": kube.bundle()});
        let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": client});
        crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
    }
    crd
}

#[test]
fn an_object_that_is_stored_as_v1beta1_is_named_with_a_cure_that_works() {
    let kube = Management::without_managers(Crds::Ours(binary()), "v1beta2");
    let tenant = Tenant::new(&kube, "stored");
    let port = free_port();
    kube.apply("", &[clusters_crd(&kube, "v1beta1", port)]);
    let crd = format!("-/customresourcedefinitions/awsclusters.{GROUP}");
    kube.until(&crd, |crd| {
        items(&crd["status"]["storedVersions"]).len() == 2
    });
    let mut old = ours("AWSCluster", "old", small());
    old["apiVersion"] = format!("{GROUP}/v1beta1").into();
    old["metadata"] = json!({"name": "old", "namespace": "stored", "uid": "1"});
    let fields = json!({"f:spec": {"f:region": {}}});
    old["metadata"]["managedFields"] = json!([{"manager": "old", "operation": "Update", "apiVersion": old["apiVersion"], "fieldsType": "FieldsV1", "fieldsV1": fields}]);
    kube.restore(&old);
    create_with_owner(&tenant, cluster("c", small()));

    let plan = || tenant.run_as("admin", "plan -A");
    let refused = plan();
    refused.fails_with(&["stored as v1beta1", "AWSCluster old records a writer"]);

    kube.apply("", &[clusters_crd(&kube, "v1beta2", port)]);
    let mut controller = tenant.controller(&[
        &format!("--webhook-port={port}"),
        "--webhook-host=127.0.0.1",
    ]);
    eventually("the controller and its /convert give the cure", || {
        let (_, listed) = kube.send("GET", "stored/awsclusters?resourceVersion=", &Value::Null);
        let (_, got) = kube.send("GET", "stored/awsclusters/old", &Value::Null);
        let told = format!("{}{}", text(&listed["message"]), text(&got["message"]));
        (told.contains("kubectl replace") && controller.log().contains("kubectl replace"))
            .then_some(())
    });
    controller.kill();

    // As CAPA would, the API server converts again.
    kube.patch(
        &crd,
        json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}}),
    );
    kube.until(&tenant.path("awsclusters/old"), Value::is_object);
    for cure in refused
        .err
        .split('`')
        .filter(|part| part.starts_with("kubectl"))
    {
        kube.run_script(cure);
    }
    let cured = plan();
    assert_eq!((cured.code, cured.err.as_str()), (0, ""));
}
