//! CAPA's templates with a pool, under Cluster API with kubeadm and within CAPA's IAM policy.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use slackwater_rig::facts::assert_same;
use slackwater_rig::objects::{is_ready, namespace};
use slackwater_rig::{Management, eventually, items};

use super::managed::generate_with;
use super::{capas_actions_with_pools, case, denied_writes};
use crate::clusterctl::{access_to, run_nodes};
use crate::pools::{group, listed, members};
use crate::support::{OFTEN, Tenant, management, second_management};

const POOL: &str = "awsmachinepools/stock-mp-0";
const MACHINE_POOL: &str = "machinepools/stock-mp-0";

#[test]
fn the_command_line_applies_a_template_and_skips_its_pool() {
    let case = case("capa-v2.11.1/pools/templates/cluster-template-machinepool.yaml");
    assert!(
        case.run("plan")
            .err
            .contains("Skipped AWSMachinePool stock-mp-0")
    );
    case.lifecycle();
}

#[test]
fn both_templates_come_up_scale_roll_move_and_delete_cleanly() {
    // It plays each cluster's own API server too.
    let target = second_management();
    let initialised =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "kubeadm-config"}});
    target.apply("kube-system", &[initialised]);
    std::thread::scope(|scope| {
        for flavour in ["machinepool", "flatcar-machinepool"] {
            scope.spawn(move || live(Tenant::new(management(), flavour), target));
        }
    });
}

fn live(tenant: Tenant, target: &Management) {
    let account = &tenant.account;
    account.aws("ec2:CreateKeyPair", json!({"KeyName": "key"}));
    let before = account.facts();
    account.configure(json!({"allowed": capas_actions_with_pools()}));
    let _controller = tenant.controller(&[OFTEN]);
    let variables = [
        ("WORKER_MACHINE_COUNT", "2"),
        ("AWS_AVAILABILITY_ZONE", "us-east-2a"),
        ("AWS_S3_BUCKET_NAME", tenant.name),
        ("KUBERNETES_AWS_CCM_VERSION", "v1.34.0"),
    ];
    let template = format!("pools/templates/cluster-template-{}.yaml", tenant.name);
    tenant.create(&[access_to(target, "stock")]);
    tenant
        .kube
        .apply(tenant.name, &generate_with(&tenant, &template, &variables));
    run_nodes(&tenant, target, 1, |_| true);
    follow(&tenant, |members| members.len() == 2);

    for replicas in [4, 3] {
        tenant.kube.patch(
            &tenant.path(MACHINE_POOL),
            json!({"spec": {"replicas": replicas}}),
        );
        follow(&tenant, |members| members.len() == replicas);
    }
    let old = members(account);
    let edit = json!({"spec": {"awsLaunchTemplate": {"instanceType": "m6i.xlarge"}}});
    tenant.kube.patch(&tenant.path(POOL), edit);
    follow(&tenant, |members| {
        members.len() == 3 && members.is_disjoint(&old)
    });
    assert_eq!(items(&group(account)["InstanceRefreshes"]).len(), 1);
    eventually("the control plane's bootstrap data is gone", || {
        let machine = tenant.kube.list(&tenant.path("awsmachines")).remove(0);
        let has_data = !machine["spec"]["cloudInit"]["secretPrefix"].is_null()
            || !machine["metadata"]["annotations"]["slackwater/bootstrap-object"].is_null();
        (!has_data).then_some(())
    });
    tenant.assert_holds_still();

    target.create("-", &namespace(tenant.name));
    let moved = Tenant {
        kube: target,
        account: account.clone(),
        name: tenant.name,
    };
    let _successor = moved.controller(&[OFTEN]);
    let writes = account.writes_during(|| {
        tenant.move_to(target);
        moved.until(POOL, is_ready);
        moved.assert_holds_still();
    });
    assert_eq!(writes, [""; 0]);
    assert_eq!(listed(&target.get(&moved.path(POOL))), members(account));

    moved.delete_cluster("stock");
    assert_same(&account.facts(), &before);
    assert_eq!(denied_writes(account), [Value::Null; 0]);
}

/// Waits until the group passes `test`, and Cluster API has its instances.
fn follow(tenant: &Tenant, test: impl Fn(&BTreeSet<String>) -> bool) {
    tenant.until(MACHINE_POOL, |pool| {
        let members = members(&tenant.account);
        test(&members) && listed(pool) == members
    });
}
