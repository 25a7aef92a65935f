//! An identity stays for as long as a cluster needs it to be deleted.

use serde_json::{Value, json};
use slackwater_rig::facts::assert_same;
use slackwater_rig::objects::{cluster, condition, is_ready, ours, secret, small};
use slackwater_rig::{Crds, Management, eventually, repository, text};

use super::{create_with_owner, worker};
use crate::support::{OFTEN, Tenant, binary};

const ROLE: &str = "-/awsclusterroleidentities/role";
const KEYS: &str = "-/awsclusterstaticidentities/keys";

fn server() -> Management {
    Management::without_managers(Crds::Ours(binary()), "v1beta2")
}

/// A role in the tenant's account, which a static identity assumes.
fn create_identities(tenant: &Tenant) {
    let allowed = json!({"list": [tenant.name]});
    let key = json!({"AccessKeyID": tenant.account.access_key(), "SecretAccessKey": "sandbox"});
    let keys = json!({"secretRef": "keys", "allowedNamespaces": allowed});
    let role = json!({
        "roleARN": format!("arn:aws:iam::{}:role/role", tenant.account.id),
        "sourceIdentityRef": {"kind": "AWSClusterStaticIdentity", "name": "keys"},
        "allowedNamespaces": allowed,
    });
    let kube = tenant.kube;
    kube.create("capa-system", &secret("keys", key));
    kube.create("-", &ours("AWSClusterStaticIdentity", "keys", keys));
    kube.create("-", &ours("AWSClusterRoleIdentity", "role", role));
}

fn create_cluster(tenant: &Tenant) {
    let mut spec = small();
    spec["identityRef"] = json!({"kind": "AWSClusterRoleIdentity", "name": "role"});
    create_with_owner(tenant, cluster("c", spec));
}

fn finalizers(kube: &Management, path: &str) -> Value {
    kube.get(path)["metadata"]["finalizers"].clone()
}

/// Runs the commands that the manual gives.
fn roll_back(kube: &Management) {
    let manual = std::fs::read_to_string(repository().join("docs/controller.md")).unwrap();
    let (_, section) = manual.split_once("### Rollback").unwrap();
    let mut blocks = section.split("```");
    let script = blocks
        .find(|block| block.contains("metadata.finalizers"))
        .unwrap();
    kube.run_script(script.trim_start_matches("sh"));
}

#[test]
fn a_chain_that_is_deleted_first_stays_until_its_cluster_is_gone() {
    let kube = server();
    let tenant = Tenant::new(&kube, "user");
    let before = tenant.account.facts();
    let flags = ["--aws-read-lag=2s"];
    let _controller = kube.provider(binary(), "controller", &tenant.account, &flags);
    create_identities(&tenant);
    create_cluster(&tenant);
    create_with_owner(&tenant, worker("c", "m"));
    // Its namespace is not allowed, so it holds nothing.
    create_cluster(&Tenant::new(&kube, "stranger"));
    tenant.until("awsmachines/m", is_ready);

    kube.delete(ROLE);
    kube.delete(KEYS);
    let withdrawn = tenant.until("awsclusters/c", |cluster| !is_ready(cluster));
    let message = text(&condition(&withdrawn, "Ready")["message"]);
    assert!(message.contains("is being deleted"), "{message}");

    kube.delete("user/awsmachines/m");
    kube.delete("user/awsclusters/c");
    tenant.until("awsclusters/c", Value::is_null);
    assert_same(&tenant.account.facts(), &before);
    kube.until(ROLE, Value::is_null);
    kube.until(KEYS, Value::is_null);
}

#[test]
fn an_observer_sets_no_finalizer_and_the_rollback_removes_only_ours() {
    let kube = server();
    let tenant = Tenant::new(&kube, "user");
    create_identities(&tenant);
    kube.patch(
        ROLE,
        json!({"metadata": {"finalizers": ["example.com/keep"]}}),
    );
    create_cluster(&tenant);

    let mut observer = tenant.controller(&["--observe-only", OFTEN]);
    tenant.assert_holds_still();
    observer.kill();
    assert_eq!(finalizers(&kube, KEYS), Value::Null);

    let mut controller = tenant.controller(&[]);
    eventually("both identities are held", || {
        let ours = "user.slackwater/in-use";
        let are_held = finalizers(&kube, ROLE) == json!(["example.com/keep", ours])
            && finalizers(&kube, KEYS) == json!([ours]);
        are_held.then_some(())
    });
    controller.kill();

    roll_back(&kube);
    assert_eq!(finalizers(&kube, ROLE), json!(["example.com/keep"]));
    kube.delete(KEYS);
    assert_eq!(kube.get(KEYS), Value::Null);
}

#[test]
fn without_the_right_to_patch_identities_a_cluster_is_built_and_nothing_is_warned_of() {
    let kube = server();
    let components = slackwater_release::components().unwrap();
    let mut role = components
        .into_iter()
        .find(|object| object["kind"] == "ClusterRole")
        .unwrap();
    for rule in role["rules"].as_array_mut().unwrap() {
        if text(&rule["resources"][0]).ends_with("identities") {
            let verbs = rule["verbs"].as_array_mut().unwrap();
            verbs.retain(|verb| verb != "patch");
        }
    }
    kube.apply("", &[role]);

    let tenant = Tenant::new(&kube, "user");
    let controller = tenant.controller(&[OFTEN]);
    create_identities(&tenant);
    create_cluster(&tenant);
    tenant.until("awsclusters/c", is_ready);
    tenant.assert_holds_still();
    assert_eq!(finalizers(&kube, ROLE), Value::Null);
    let log = controller.log();
    assert_eq!(log.matches("finalizer").count(), 1, "{log}");
}
