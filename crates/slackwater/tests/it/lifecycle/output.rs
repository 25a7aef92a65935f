//! `apply -o yaml` may replace its input, so it must lose no object.

use serde_json::{Value, json};
use slackwater_rig::facts::{assert_same, tag};
use slackwater_rig::objects::{GROUP, cluster, core, is_ready, ours, secret, small};
use slackwater_rig::{documents, eventually, items, manifest, text};

use super::worker;
use crate::support::Case;

const APPLY: &str = "apply --yes -o yaml";
const PAUSED: &str = "cluster.x-k8s.io/paused";

fn bootstrap() -> Value {
    secret("bootstrap", json!({"value": "secret-token"}))
}

fn annotated(mut objects: [Value; 2], annotation: &str) -> [Value; 2] {
    objects[0]["metadata"]["annotations"] = json!({annotation: ""});
    objects
}

/// Its Machine names a Secret that is in no file.
fn paused_machine() -> [Value; 2] {
    let mut objects = annotated(worker("c", "paused"), PAUSED);
    objects[1]["spec"]["bootstrap"]["dataSecretName"] = "absent".into();
    objects
}

/// Objects that `apply` does not act on.
fn other_kinds() -> [Value; 2] {
    let template = json!({"template": {"spec": {"instanceType": "m6i.large"}}});
    let reference = json!({"apiGroup": GROUP, "kind": "AWSMachineTemplate", "name": "workers"});
    let deployment = json!({
        "clusterName": "c",
        "replicas": 3,
        "template": {"spec": {"clusterName": "c", "infrastructureRef": reference}},
    });
    [
        ours("AWSMachineTemplate", "workers", template),
        core("MachineDeployment", "workers", deployment),
    ]
}

/// Such as `AWSMachine m`.
fn title(object: &Value) -> String {
    let kind = text(&object["kind"]);
    format!("{kind} {}", text(&object["metadata"]["name"]))
}

fn titles(objects: &[Value]) -> Vec<String> {
    objects.iter().map(title).collect()
}

#[track_caller]
fn find<'a>(objects: &'a [Value], wanted: &str) -> &'a Value {
    let found = objects.iter().find(|object| title(object) == wanted);
    found.unwrap_or_else(|| panic!("no {wanted} in {:?}", titles(objects)))
}

/// The output has just these objects, in any order, and nothing that only an API server should hold.
#[track_caller]
fn assert_returns(printed: &str, given: &[Value]) -> Vec<Value> {
    let returned = documents(printed);
    let mut returned_titles = titles(&returned);
    let mut given_titles = titles(given);
    returned_titles.sort();
    given_titles.sort();
    assert_eq!(returned_titles, given_titles);
    for object in &returned {
        for field in ["finalizers", "ownerReferences", "uid", "resourceVersion"] {
            let value = &object["metadata"][field];
            assert!(value.is_null(), "{} has {field} {value}", title(object));
        }
    }
    returned
}

#[test]
fn a_paused_machine_comes_back_and_needs_no_secret() {
    let given = [cluster("c", small()), worker("c", "m"), paused_machine()].concat();
    let case = Case::of(&[&given[..], &[bootstrap()]].concat());
    let printed = case.ok(APPLY);
    let returned = assert_returns(&printed, &given);
    assert!(is_ready(find(&returned, "AWSCluster c")));
    assert!(is_ready(find(&returned, "AWSMachine m")));
    let paused = find(&returned, "AWSMachine paused");
    assert_eq!(paused["metadata"]["annotations"], json!({PAUSED: ""}));
    assert_eq!(paused["status"], Value::Null);
    let inventory = case.account.inventory();
    let launched: Vec<_> = items(&inventory["Instances"])
        .iter()
        .map(|instance| tag(instance, "Name"))
        .collect();
    assert_eq!(launched, [Some("m")]);

    case.rewrite(&printed);
    let writes = case.account.writes_during(|| {
        assert_returns(&case.ok(APPLY), &given);
    });
    assert_eq!(writes, [""; 0]);
}

#[test]
fn clusters_that_are_left_alone_come_back_with_their_machines() {
    let mut paused_by_owner = cluster("by-owner", small());
    paused_by_owner[1]["spec"]["paused"] = true.into();
    let given = [
        annotated(cluster("paused", small()), PAUSED),
        worker("paused", "a"),
        paused_by_owner,
        worker("by-owner", "b"),
        annotated(cluster("external", small()), "cluster.x-k8s.io/managed-by"),
        worker("external", "c"),
    ]
    .concat();
    let case = Case::of(&[&given[..], &[bootstrap()]].concat());
    let printed = case.ok(APPLY);
    let returned = assert_returns(&printed, &given);
    for object in &returned {
        assert_eq!(object["status"], Value::Null, "{}", title(object));
    }

    case.rewrite(&printed);
    assert_eq!(documents(&case.ok(APPLY)), returned);
    assert!(case.account.calls(0).is_empty());
}

#[test]
fn other_kinds_come_last_and_what_cannot_be_printed_is_named() {
    let given = [other_kinds(), cluster("c", small()), worker("c", "m")].concat();
    let unfilled = core("MachineSet", "unfilled", json!({"clusterName": "${UNSET}"}));
    let unused = secret("unused", json!({"value": "secret-token"}));
    let case = Case::of(&[&given[..], &[bootstrap(), unused, unfilled]].concat());
    let ran = case.run(APPLY);
    assert_eq!(ran.code, 0, "{}", ran.err);
    let returned = assert_returns(&ran.out, &given);
    for (returned, given) in returned[4..].iter().zip(other_kinds()) {
        assert_eq!(title(returned), title(&given));
        assert_eq!(returned["spec"], given["spec"]);
    }
    let note = ran.err.lines().find(|line| line.contains("Left out"));
    for left_out in ["Secret bootstrap", "Secret unused", "MachineSet unfilled"] {
        assert!(note.unwrap().contains(left_out), "{}", ran.err);
    }
    assert!(!ran.out.contains("secret-token"));
    assert!(!ran.err.contains("secret-token"));

    case.rewrite(&ran.out);
    let writes = case.account.writes_during(|| {
        assert_returns(&case.ok(APPLY), &given);
    });
    assert_eq!(writes, [""; 0]);
}

#[test]
fn a_value_from_the_environment_is_not_printed_in_an_object_of_another_kind() {
    let given = cluster("c", small());
    let config = core(
        "KubeadmConfig",
        "k",
        json!({"files": [{"content": "${TOKEN}"}]}),
    );
    let mut case = Case::of(&[&given[..], &[config]].concat());
    case.variables.push(("TOKEN", "secret-token"));
    let ran = case.run(APPLY);
    assert!(!ran.out.contains("secret-token"), "{}", ran.out);
    assert_returns(&ran.out, &given);
    assert!(
        ran.err.contains("Left out of the output: KubeadmConfig k."),
        "{}",
        ran.err
    );
}

#[test]
fn the_objects_come_back_after_an_interrupt_during_planning() {
    let case = Case::of(&cluster("c", small()));
    case.account
        .configure(json!({"faults": [{"on": "DescribeVpcs", "effect": "hang"}]}));
    let mut process = case.start(APPLY);
    eventually("it is reading", || {
        case.account
            .calls(0)
            .into_iter()
            .find(|call| call["action"] == "ec2:DescribeVpcs")
    });
    process.signal("INT");
    assert_eq!(
        eventually("it exits", || process.exit_status()).code(),
        Some(1)
    );
    let log = process.log();
    assert!(
        log.contains("kind: AWSCluster") && log.contains("interrupted"),
        "{log}"
    );
}

#[test]
fn destroy_does_not_terminate_a_paused_machine_along_with_unnamed_instances() {
    let [aws_cluster, owner] = cluster("c", small());
    let case = Case::of(
        &[
            &[aws_cluster.clone(), owner.clone(), bootstrap()],
            &worker("c", "m")[..],
        ]
        .concat(),
    );
    case.ok(APPLY);
    case.rewrite(manifest(
        &[[aws_cluster, owner], annotated(worker("c", "m"), PAUSED)].concat(),
    ));
    let writes = case.account.writes_during(|| {
        case.run("destroy --yes --terminate-instances")
            .fails_with(&["AWSMachine m is paused", "unpause"]);
    });
    assert_eq!(writes, [""; 0]);
}

#[test]
fn the_objects_come_back_when_a_read_or_a_write_fails() {
    let given = [cluster("c", small()), worker("c", "m")].concat();
    let case = Case::of(&[&given[..], &[bootstrap()]].concat());
    for operation in ["DescribeVpcs", "CreateNatGateway"] {
        let fault = json!({"on": operation, "effect": "UnauthorizedOperation", "times": 99});
        case.account.configure(json!({"faults": [fault]}));
        let ran = case.run(APPLY);
        ran.fails_with(&[operation]);
        let returned = assert_returns(&ran.out, &given);
        assert!(!is_ready(find(&returned, "AWSCluster c")));
        case.rewrite(ran.out + &manifest(&[bootstrap()]));
    }

    case.account.configure(json!({"faults": []}));
    let returned = assert_returns(&case.ok(APPLY), &given);
    assert!(is_ready(find(&returned, "AWSMachine m")));
}

#[test]
fn apply_destroys_nothing_that_has_a_deletion_timestamp() {
    let given = [cluster("c", small()), worker("c", "m")].concat();
    let case = Case::of(&[&given[..], &[bootstrap()]].concat());
    let mut exported = documents(&case.ok(APPLY));
    let built = case.account.facts();
    for object in &mut exported {
        object["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    }
    case.rewrite(manifest(&exported));
    let writes = case.account.writes_during(|| {
        assert_returns(&case.ok(APPLY), &given);
    });
    assert_eq!(writes, [""; 0]);
    assert_same(&case.account.facts(), &built);
}
