//! From CAPA v2.11.1 to this release and back, and over to another management cluster, all by clusterctl.
//!
//! What stands in for CAPA has its version, CRDs and contract. Its pod runs our binary.

use serde_json::{Value, json};
use slackwater_release::VERSION;
use slackwater_rig::facts::assert_same;
use slackwater_rig::installation::{Pod, Repositories};
use slackwater_rig::objects::{GROUP, cluster, give_owner, is_ready, namespace, ours, small};
use slackwater_rig::{Crds, Management, Process, documents, items, output, read_all, text};

use super::shared;
use crate::clusterctl::{access_to, run_nodes};
use crate::contract::{await_zones, label_crds, provision_machine};
use crate::support::{Tenant, binary};

const CAPA: &str = "v2.11.1";

fn add_capa(repositories: &Repositories) {
    let mut objects = documents(&std::fs::read_to_string(&repositories.components).unwrap());
    objects.retain(|object| object["kind"] != "CustomResourceDefinition");
    for mut crd in read_all(&shared("capa-v2.11.1/crds")) {
        crd["metadata"]["labels"]["cluster.x-k8s.io/v1beta1"] = "v1beta2".into();
        objects.push(crd);
    }
    let folder = format!("infrastructure-aws/{CAPA}");
    repositories.add(
        &format!("{folder}/infrastructure-components.yaml"),
        &objects,
    );
    let metadata = json!({
        "apiVersion": "clusterctl.cluster.x-k8s.io/v1alpha3",
        "kind": "Metadata",
        "releaseSeries": [{"major": 2, "minor": 11, "contract": "v1beta1"}],
    });
    repositories.add(&format!("{folder}/metadata.yaml"), &[metadata]);
}

fn start_pod(tenant: &Tenant) -> Process {
    Pod::schedule(tenant.kube).run(tenant.kube, binary(), &tenant.account)
}

/// Cluster API and CAPA once took it, and we would refuse it as a new one.
fn store_faulty_template(tenant: &Tenant) {
    let spec = json!({"instanceType": "m6i.large", "rootVolume": {"size": 8, "type": "io1"}});
    let mut template = ours(
        "AWSMachineTemplate",
        "old",
        json!({"template": {"spec": spec}}),
    );
    assert_eq!(
        tenant
            .kube
            .send("POST", &tenant.path("awsmachinetemplates"), &template)
            .0,
        403
    );
    template["metadata"] = json!({"name": "old", "namespace": tenant.name, "uid": "1"});
    give_owner(&mut template, &tenant.kube.get(&tenant.path("clusters/c")));
    tenant.kube.restore(&template);
}

#[test]
fn clusterctl_upgrades_from_capa_rolls_back_and_moves_while_a_cluster_is_in_service() {
    let repositories = Repositories::new();
    add_capa(&repositories);
    let source = Management::start(Crds::None);
    let tenant = Tenant::new(&source, "swap");
    let before = tenant.account.facts();
    let upgrade_to = |version: &str, mut pod: Process| {
        pod.signal("TERM");
        slackwater_rig::eventually("the pod ends", || pod.exit_status());
        let words = format!("upgrade apply --infrastructure aws:{version}");
        output(
            &mut repositories.clusterctl(&source, &tenant.account, &words),
            "",
        );
        assert_eq!(
            source.get("capa-system/providers/infrastructure-aws")["version"],
            version
        );
        start_pod(&tenant)
    };

    repositories.init(&source, &tenant.account, CAPA);
    let pod = start_pod(&tenant);
    tenant.create(&cluster("c", small()));
    await_zones(&tenant, "c", false);
    provision_machine(&tenant, "first");
    tenant.until("awsmachines/first", is_ready);

    let earlier_calls = tenant.account.calls(0).len();
    let pod = upgrade_to(&format!("v{VERSION}"), pod);
    await_zones(&tenant, "c", true);
    tenant.until("awsmachines/first", |machine| {
        machine["status"]["initialization"]["provisioned"] == true
    });
    let calls = tenant.account.calls(earlier_calls);
    assert!(calls.iter().all(|call| call["write"] == false), "{calls:?}");
    provision_machine(&tenant, "second");

    label_crds(&source, Value::Null);
    await_zones(&tenant, "c", false);
    let pod = upgrade_to(CAPA, pod);
    let crd = source.get(&format!("-/customresourcedefinitions/awsclusters.{GROUP}"));
    assert!(
        !crd.to_string().contains("initialization"),
        "the CRD is still ours"
    );
    provision_machine(&tenant, "third");
    await_zones(&tenant, "c", false);
    assert!(!pod.log().contains("forbidden"), "{}", pod.log());

    let target = Management::start(Crds::None);
    repositories.init(&target, &tenant.account, &format!("v{VERSION}"));
    target.create("-", &namespace(tenant.name));
    let moved = Tenant {
        kube: &target,
        account: tenant.account.clone(),
        name: tenant.name,
    };
    let _successor = start_pod(&moved);
    tenant.create(&[access_to(&target, "c")]);
    run_nodes(&tenant, &target, 3, |_| true);
    tenant.until("awsmachines", |list| {
        let mut machines = items(&list["items"]).iter();
        machines.all(|machine| machine["spec"]["cloudInit"]["secretPrefix"].is_null())
    });
    store_faulty_template(&tenant);
    tenant.wait_until_movable();

    let writes = tenant.account.writes_during(|| {
        let words = format!(
            "move -n swap --to-kubeconfig {}",
            target.path("admin").display()
        );
        output(
            &mut repositories.clusterctl(&source, &tenant.account, &words),
            "",
        );
        await_zones(&moved, "c", true);
        for name in ["first", "second", "third"] {
            moved.until(&format!("awsmachines/{name}"), is_ready);
        }
    });
    assert_eq!(writes, [""; 0]);
    let template = target.get(&moved.path("awsmachinetemplates/old"));
    assert_eq!(
        text(&template["spec"]["template"]["spec"]["rootVolume"]["type"]),
        "io1"
    );

    moved.delete_cluster("c");
    assert_same(&tenant.account.facts(), &before);
}
