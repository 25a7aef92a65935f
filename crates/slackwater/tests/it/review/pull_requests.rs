//! `plan -f --live`, as a job with read-only rights runs it.

use std::process::Command;

use serde_json::{Value, json};
use slackwater_rig::objects::{cluster, is_ready, ours, small};
use slackwater_rig::{Sandbox, documents, items, output};

use super::{assert_says, deployment, parse};
use crate::support::{Tenant, binary, management};

const REVIEWER: &str = "reviewer";

fn tagged_cluster(tags: Value) -> [Value; 2] {
    let mut spec = small();
    spec["additionalTags"] = tags;
    spec["sshKeyName"] = json!("");
    cluster("c", spec)
}

fn workers(template: &str, version: &str, instance_type: &str) -> [Value; 2] {
    deployment(template, version, 2, json!({"instanceType": instance_type}))
}

fn add_reviewer(tenant: &Tenant) {
    tenant.kube.add_user(REVIEWER);
    tenant.kube.apply(
        "",
        &documents(&output(Command::new(binary()).arg("rbac"), "")),
    );
    let binding =
        "create clusterrolebinding reviewer --clusterrole slackwater-plan --user reviewer";
    output(tenant.kube.command("kubectl").args(binding.split(' ')), "");
}

#[test]
fn a_pull_request_is_planned_over_the_stored_objects_and_writes_nothing() {
    let tenant = Tenant::new(management(), "pull-request");
    let mut controller = tenant.controller(&[]);
    let main = [
        tagged_cluster(json!({"team": "a", "cost": "1"})),
        workers("one", "v1.34.0", "m6i.large"),
    ]
    .concat();
    tenant.kube.apply(tenant.name, &main);
    tenant.until("awsmachines", |list| {
        items(&list["items"])
            .iter()
            .filter(|machine| is_ready(machine))
            .count()
            == 2
    });
    controller.kill();
    add_reviewer(&tenant);

    let writes = tenant.account.writes_during(|| {
        let unchanged = tenant.plan_files(REVIEWER, &main, "--detailed-exitcode --strict");
        assert_eq!(unchanged.code, 0, "{}{}", unchanged.out, unchanged.err);
        let line = format!(
            "Cluster pull-request/c in account {}, region us-east-2: No changes.\n",
            tenant.account.id
        );
        assert_eq!(unchanged.out, line);
        edits_of_the_cluster(&tenant);
        edits_of_the_workers(&tenant);
        mistakes_in_cluster_apis_objects(&tenant);
        a_new_cluster_with_a_new_identity(&tenant);
    });
    assert_eq!(writes, [""; 0]);

    // With no controller, the new machines never come up and the old ones stay.
    let merged = workers("two", "v1.34.0", "m7i.large");
    tenant.kube.apply(tenant.name, &merged);
    let stuck = tenant.plan_files(REVIEWER, &merged, "");
    assert_says(
        &stuck.out,
        &["an earlier edit has yet to replace 2 of its machines"],
    );
}

fn edits_of_the_cluster(tenant: &Tenant) {
    let [retagged, _] = tagged_cluster(json!({"team": "b"}));
    let plan = parse(
        &tenant
            .plan_files(REVIEWER, std::slice::from_ref(&retagged), "-o json")
            .out,
    );
    let steps = items(&plan["clusters"][0]["plan"]["steps"]).iter();
    let lines = steps.flat_map(|step| items(&step["lines"]));
    let values: Vec<_> = lines
        .map(|line| json!([line["field"], line["before"], line["after"]]))
        .collect();
    assert!(
        values.contains(&json!(["tag team", "a", "b"])),
        "{values:?}"
    );
    assert!(
        values.contains(&json!(["tag cost", "1", null])),
        "{values:?}"
    );

    let mut moved = retagged;
    moved["spec"]["region"] = json!("eu-west-1");
    let refused = tenant.plan_files(REVIEWER, &[moved], "-o markdown");
    refused.fails_with(&["spec.region: it cannot change"]);
    assert_says(
        &refused.out,
        &[
            "### Slackwater plan: 1 error",
            "- Error: AWSCluster pull-request/c would be refused",
            "No changes in what was compared.",
        ],
    );

    let [mut elsewhere, _] = tagged_cluster(json!({}));
    elsewhere["metadata"]["namespace"] = json!("other");
    tenant
        .plan_files(REVIEWER, &[elsewhere], "")
        .fails_with(&["it is not pull-request, which -n names"]);
    let unreachable = tenant.plan_files(REVIEWER, &[], "--context nowhere -o markdown");
    unreachable.fails_with(&["nowhere"]);
    assert_says(&unreachable.out, &["1 error", "nowhere"]);
}

fn edits_of_the_workers(tenant: &Tenant) {
    let plan = |objects: [Value; 2], flags| tenant.plan_files(REVIEWER, &objects, flags);
    let retyped = plan(
        workers("two", "v1.34.0", "m7i.large"),
        "--detailed-exitcode --strict",
    );
    assert_says(
        &retyped.out,
        &["~ MachineDeployment md replaces 2 machines, because of instanceType"],
    );
    assert_eq!(retyped.code, 2, "{}", retyped.err);

    let misspelt = plan(
        workers("two", "v1.34.0", "m6i.lrage"),
        "--strict -o markdown",
    );
    misspelt.fails_with(&["--strict"]);
    assert_says(
        &misspelt.out,
        &[
            "there is no instance type m6i.lrage",
            "! MachineDeployment md replaces 2 machines",
        ],
    );

    let upgraded = plan(workers("one", "v1.99.0", "m6i.large"), "");
    assert_says(
        &upgraded.out,
        &["because of version", "there is no image for v1.99.0"],
    );
    assert_eq!(upgraded.code, 0);

    let scaled = plan(
        deployment("one", "v1.34.0", 5, json!({"instanceType": "m6i.large"})),
        "",
    );
    assert_says(&scaled.out, &["+ MachineDeployment md adds 3 machines\n"]);
    plan(workers("one", "v1.34.0", "m7i.large"), "")
        .fails_with(&["spec.template.spec.instanceType: it cannot change"]);
}

fn mistakes_in_cluster_apis_objects(tenant: &Tenant) {
    for (parent, field, value, phrase) in [
        (
            "/spec",
            "replcas",
            json!(7),
            "spec.replcas: no such field; did you mean replicas?",
        ),
        (
            "/spec",
            "replicas",
            json!("7"),
            "spec.replicas: expected a whole number",
        ),
        (
            "/spec",
            "clusterName",
            json!("d"),
            "spec.clusterName: it cannot change",
        ),
        (
            "",
            "kind",
            json!("MachineDeploymnet"),
            "has no MachineDeploymnet",
        ),
    ] {
        let [_, mut deployment] = workers("one", "v1.34.0", "m6i.large");
        deployment.pointer_mut(parent).unwrap()[field] = value;
        tenant
            .plan_files(REVIEWER, &[deployment], "")
            .fails_with(&[phrase]);
    }
    let [unused, _] = workers("two", "v1.34.0", "m7i.large");
    tenant
        .plan_files(REVIEWER, &[unused], "--strict")
        .fails_with(&["no cluster in AWS has or uses it"]);
}

fn a_new_cluster_with_a_new_identity(tenant: &Tenant) {
    let other = Sandbox::shared().new_account("us-east-2");
    let objects = |allowed: &str| {
        let role = json!({
            "roleARN": format!("arn:aws:iam::{}:role/planner", other.id),
            "sourceIdentityRef": {"kind": "AWSClusterControllerIdentity", "name": "default"},
            "allowedNamespaces": {"list": [allowed]},
        });
        let mut spec = small();
        spec["identityRef"] = json!({"kind": "AWSClusterRoleIdentity", "name": "planner"});
        [
            &cluster("new", spec)[..],
            &[ours("AWSClusterRoleIdentity", "planner", role)],
        ]
        .concat()
    };
    let planned = tenant.plan_files(REVIEWER, &objects(tenant.name), "");
    assert_says(
        &planned.out,
        &[
            &format!("Cluster pull-request/new in account {}", other.id),
            "+ VPC new-vpc",
        ],
    );
    assert!(!planned.out.contains("pull-request/c "), "{}", planned.out);
    tenant
        .plan_files(REVIEWER, &objects("another"), "")
        .fails_with(&["does not allow namespace pull-request"]);
}
