//! Saved plans, state files and identities, with no management cluster.

use serde_json::{Value, json};
use slackwater_rig::facts::assert_same;
use slackwater_rig::objects::{cluster, ours, secret, small};
use slackwater_rig::{Sandbox, items, manifest};

use super::{admit, assert_says};
use crate::support::{Case, worker};

fn objects(tags: Value) -> Vec<Value> {
    let mut spec = small();
    spec["additionalTags"] = tags;
    let bootstrap = secret("bootstrap", json!({"value": "#cloud-config\nsecret-token"}));
    [&cluster("c", spec)[..], &worker("c", "m"), &[bootstrap]].concat()
}

#[track_caller]
fn assert_refused(case: &Case, words: &str, reasons: &[&str]) {
    let writes = case
        .account
        .writes_during(|| case.run(words).fails_with(reasons));
    assert_eq!(writes, [""; 0]);
}

#[test]
fn a_saved_plan_needs_no_prompt_and_bounds_the_writes() {
    let case = Case::of(&objects(json!({})));
    let before = case.account.facts();
    case.ok("plan --out plan.json");
    let applied = case.ok("apply --plan plan.json");
    let endpoint = format!(
        "Endpoint of default/c: https://{}:6443\n",
        case.account.inventory()["LoadBalancers"][0]["DNSName"]
            .as_str()
            .unwrap()
    );
    assert!(applied.ends_with(&endpoint), "{applied}");
    assert_eq!(case.writes("apply --plan plan.json"), [""; 0]);

    let mut edited = objects(json!({"team": "a"}));
    edited.extend(worker("c", "second"));
    case.rewrite(manifest(&edited));
    assert_refused(
        &case,
        "apply --plan plan.json",
        &["not made for this version of AWSCluster default/c"],
    );
    case.ok("plan --out plan.json");
    let saved = std::fs::read_to_string(case.folder.path().join("plan.json")).unwrap();
    assert!(saved.contains("ec2:RunInstances") && !saved.contains("secret-token"));
    assert_refused(
        &case,
        "destroy --plan plan.json",
        &["is a plan for `apply`"],
    );
    assert_refused(&case, "apply --plan in.yaml", &["is not a plan"]);
    admit(&case.account, "c-node", 23, "192.0.2.0/24");
    assert_refused(
        &case,
        "apply --yes --plan plan.json",
        &["Not in the saved plan", "tcp 23 from 192.0.2.0/24"],
    );
    case.ok("plan --out plan.json");
    case.ok("apply --plan plan.json");
    case.ok("plan --detailed-exitcode");

    case.ok("plan --destroy --out plan.json");
    case.ok("destroy --plan plan.json");
    assert_same(&case.account.facts(), &before);
}

#[test]
fn with_a_state_file_a_dropped_tag_is_removed_and_one_of_others_stays() {
    let case = Case::of(&objects(json!({"team": "a", "dropped": "x"})));
    let before = case.account.facts();
    assert_refused(
        &case,
        "apply --yes --state missing/state.json",
        &["cannot save the state"],
    );
    assert_refused(&case, "apply --yes --state in.yaml", &["not a state file"]);
    case.ok("apply --yes --state state.json");
    let inventory = case.account.inventory();
    let instance = &inventory["Instances"][0]["InstanceId"];
    case.account.aws(
        "ec2:CreateTags",
        json!({"Resources": [instance], "Tags": [{"Key": "theirs", "Value": "x"}]}),
    );

    case.rewrite(manifest(&objects(json!({"team": "a"}))));
    assert_says(
        &case.run("plan --state mistyped.json").err,
        &["the state is new or empty"],
    );
    for other in ["in.yaml", "state.json"] {
        case.run(&format!("plan --state state.json --out {other}"))
            .fails_with(&["does not replace it"]);
    }
    assert_says(
        &case.ok("plan --state state.json --out plan.json"),
        &["- tag dropped"],
    );
    assert_refused(&case, "apply --plan plan.json", &["was made with --state"]);
    assert_refused(
        &case,
        "apply --plan plan.json --state mistyped.json",
        &["another state"],
    );
    case.ok("apply --plan plan.json --state state.json");
    let mut inventory = case.account.inventory();
    // The sandbox keeps the request as it was.
    inventory["Instances"][0]["Launch"].take();
    let inventory = inventory.to_string();
    assert!(!inventory.contains("dropped") && inventory.contains("theirs"));
    assert_eq!(case.writes("apply --yes --state state.json"), [""; 0]);
    let state = || std::fs::read_to_string(case.folder.path().join("state.json")).unwrap();
    assert!(state().contains("providerID") && !state().contains("secret-token"));

    case.ok("destroy --yes --state state.json");
    assert_same(&case.account.facts(), &before);
    assert!(!state().contains("AWSCluster"), "{}", state());
}

#[test]
fn an_identity_among_the_files_is_followed_only_to_another_account() {
    let case = Case::of(&[]);
    let other = Sandbox::shared().new_account("us-east-2");
    let role = |account: &str| {
        let source = json!({"kind": "AWSClusterControllerIdentity", "name": "default"});
        let spec = json!({"roleARN": format!("arn:aws:iam::{account}:role/r"), "sourceIdentityRef": source});
        vec![ours("AWSClusterRoleIdentity", "i", spec)]
    };
    let key = json!({"AccessKeyID": other.access_key(), "SecretAccessKey": "s"});
    let with_key = vec![
        ours("AWSClusterStaticIdentity", "i", json!({"secretRef": "key"})),
        secret("key", key),
    ];
    let write = |kind: &str, mut objects: Vec<Value>, recorded: Option<&str>| {
        let mut spec = small();
        spec["identityRef"] = json!({"kind": format!("AWSCluster{kind}Identity"), "name": "i"});
        let mut cluster = ours("AWSCluster", "c", spec);
        cluster["metadata"]["annotations"] = json!({"slackwater/account": recorded});
        objects.push(cluster);
        case.rewrite(manifest(&objects));
    };
    let own = case.account.id.as_str();
    let table = [
        ("Role", role(own), None, own),
        ("Role", Vec::new(), None, own),
        ("Role", role(&other.id), Some(own), own),
        ("Static", with_key, None, &other.id),
    ];
    for (kind, objects, recorded, account) in table {
        write(kind, objects, recorded);
        assert_says(&case.ok("plan"), &[&format!("in account {account}")]);
    }
    assert!(
        case.account
            .calls(0)
            .iter()
            .all(|call| call["action"] != "sts:AssumeRole")
    );

    write("Role", role(&other.id), None);
    case.ok("apply --yes");
    assert_eq!(
        [&case.account, &other].map(|account| items(&account.inventory()["NatGateways"]).len()),
        [0, 1]
    );
}
