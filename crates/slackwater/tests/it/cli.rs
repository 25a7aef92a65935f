//! What the commands print, ask and exit with.

use std::process::Command;

use serde_json::{Value, json};
use slackwater_rig::objects::{is_ready, ours, small};
use slackwater_rig::{eventually, items, manifest, output, repository, text, tool};

use crate::approval::Terminal;
use crate::support::{Case, Ran, binary};

fn case() -> Case {
    Case::of(&[ours("AWSCluster", "c", small())])
}

/// The sandbox gives each account another number, and each resource another ID.
fn without_ids(text: &str) -> String {
    let is_separator = |c: char| !c.is_alphanumeric();
    let mut result = String::new();
    for piece in text.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        if is_id(word) {
            result += &piece.replace(word, "…");
        } else {
            result += piece;
        }
    }
    result
}

fn is_id(word: &str) -> bool {
    word.len() >= 8
        && word.chars().all(|c| c.is_ascii_hexdigit())
        && word.contains(|c: char| c.is_ascii_digit())
}

/// The output of a command that needs neither files nor AWS.
fn printed(words: &[&str]) -> String {
    output(Command::new(binary()).args(words), "")
}

#[test]
fn plans_read_like_a_diff() {
    let case = case();
    insta::assert_snapshot!("create", without_ids(&case.ok("plan")));
    case.ok("apply --yes");
    let mut spec = small();
    spec["network"]["nodePortIngressRuleCidrBlocks"] = json!(["10.0.0.0/8"]);
    spec["controlPlaneLoadBalancer"]["healthCheckProtocol"] = "HTTPS".into();
    case.rewrite(manifest(&[ours("AWSCluster", "c", spec)]));
    insta::assert_snapshot!("edit", without_ids(&case.ok("plan")));
}

#[test]
fn exit_codes() {
    let case = case();
    assert_eq!(case.run("plan --detailed-exitcode").code, 2);
    assert_eq!(case.run("plan --no-such-flag").code, 1);
    let unconfirmed = || case.run("apply").fails_with(&["--yes"]);
    assert_eq!(case.account.writes_during(unconfirmed), [""; 0]);

    case.ok("apply --yes");
    assert_eq!(case.run("plan --detailed-exitcode").code, 0);
    assert_eq!(case.run("plan --destroy --detailed-exitcode").code, 2);
    case.run("destroy").fails_with(&["--yes"]);
}

/// Runs a command on a terminal, types an answer, and returns the exit code.
fn answering(case: &Case, command: &str, answer: &str) -> i32 {
    let mut terminal = Terminal::start(case, command);
    terminal.wait_for_question(1);
    terminal.type_in(&format!("{answer}\n"));
    let (code, _) = terminal.finish(1);
    code
}

#[test]
fn on_a_terminal_it_asks_and_destroy_wants_the_name() {
    let case = case();
    let declined = || assert_eq!(answering(&case, "apply", "no"), 1);
    assert_eq!(case.account.writes_during(declined), [""; 0]);
    assert_eq!(answering(&case, "apply", "yes"), 0);
    assert_eq!(answering(&case, "destroy", "yes"), 1);
    assert_eq!(answering(&case, "destroy", "c"), 0);
}

#[test]
fn a_plan_as_data_orders_its_steps() {
    let plan: Value = serde_json::from_str(&case().ok("plan -o json")).unwrap();
    let steps = items(&plan["clusters"][0]["plan"]["steps"]);
    assert_eq!(plan["changes"], true);
    assert_eq!(steps[0]["action"], "ec2:CreateVpc");
    for step in steps {
        for earlier in items(&step["after"]) {
            assert!(earlier.as_u64() < step["id"].as_u64(), "{step}");
        }
    }
    for step in &steps[1..] {
        assert!(
            !items(&step["after"]).is_empty(),
            "it may precede the VPC: {step}"
        );
    }
}

#[test]
fn the_output_of_apply_is_input_again_and_remembers_tags() {
    for format in ["yaml", "json"] {
        let mut spec = small();
        spec["additionalTags"] = json!({"team": "1e3", "on": "yes"});
        spec["network"]["additionalNodeIngressRules"] =
            json!([{"description": "costs $$$$5", "protocol": "tcp", "fromPort": 1, "toPort": 1}]);
        let case = Case::of(&[ours("AWSCluster", "c", spec)]);
        let printed = case.ok(&format!("apply --yes -o {format}"));
        case.rewrite(&printed);
        assert_eq!(case.writes("apply --yes"), [""; 0]);

        let document: Value = serde_json::from_str(&printed).unwrap();
        let mut object = document.pointer("/items/0").unwrap_or(&document).clone();
        assert!(is_ready(&object));
        object["spec"]["additionalTags"] = json!({"team": "1e3"});
        case.rewrite(object.to_string().replace('$', "$$"));
        for action in case.writes("apply --yes") {
            let removes_tags = action.ends_with("DeleteTags") || action.ends_with("RemoveTags");
            assert!(removes_tags, "{action}");
        }
        let facts = case.account.facts();
        assert!(!facts.iter().any(|fact| fact.ends_with("tag on=yes")));
    }
}

#[test]
fn ctrl_c_stops_cleanly_and_the_next_apply_carries_on() {
    let case = case();
    case.account.configure(json!({"seconds": {"nat": 600}}));
    let mut apply = case.start("apply --yes");
    eventually("it waits", || {
        apply.log().contains("wait until NAT gateway").then_some(())
    });
    apply.signal("INT");
    let status = eventually("it stops", || apply.exit_status());
    assert_eq!(status.code(), Some(1));
    assert!(apply.log().contains("interrupted"));

    case.account.configure(json!({"seconds": {}}));
    let writes = case.writes("apply --yes");
    assert!(!writes.iter().any(|action| action == "ec2:CreateNatGateway"));
    assert_eq!(case.run("plan --detailed-exitcode").code, 0);
}

#[test]
fn paused_and_externally_managed_clusters_are_left_alone() {
    for annotation in ["cluster.x-k8s.io/paused", "cluster.x-k8s.io/managed-by"] {
        let mut cluster = ours("AWSCluster", "c", small());
        cluster["metadata"]["annotations"] = json!({annotation: ""});
        let case = Case::of(&[cluster]);
        assert!(case.run("apply --yes").err.contains("left alone"));
        assert!(case.account.calls(0).is_empty());
    }
}

#[test]
fn describe_shows_who_may_reach_what_and_draws_it() {
    let case =
        Case::of_text(std::fs::read(repository().join("examples/with-machines.yaml")).unwrap());
    case.run("describe").fails_with(&["does not exist"]);
    case.ok("apply --yes");
    let words = case
        .ok("describe")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    for expected in [
        "public 10.0.0.0/17 0.0.0.0/0 → igw-",
        "control-plane m6i.large us-east-2a running",
        "node tcp 179 solo-node network.cni.cniIngressRules[0]",
        "tcp 30000-32767 on node is open to 0.0.0.0/0 only because network.nodePortIngressRuleCidrBlocks is not set",
    ] {
        assert!(words.contains(expected), "no {expected:?} in {words}");
    }
    let chart = case.ok("describe -o mermaid");
    assert!(chart.starts_with("flowchart"));
    assert!(chart.contains("solo-control-0"));
    assert!(chart.contains("([NAT])"));
    assert_eq!(
        chart.matches("subgraph").count(),
        chart.matches(" end\n").count()
    );
}

#[test]
fn twenty_settled_clusters_share_their_reads() {
    let spec = json!({
        "region": "us-east-2",
        "network": small()["network"],
        "controlPlaneLoadBalancer": {"loadBalancerType": "disabled"},
    });
    let clusters: Vec<_> = (0..20)
        .map(|n| ours("AWSCluster", &format!("c{n}"), spec.clone()))
        .collect();
    let case = Case::of(&clusters);
    case.ok("apply --yes");
    let before = case.account.calls(0).len();
    case.ok("apply --yes");
    let listings = case
        .account
        .calls(before)
        .iter()
        .filter(|call| call["action"] != "ec2:DescribeVpcAttribute")
        .count();
    assert!(
        listings < 140,
        "alone, each would make 14; together they made {listings}"
    );
}

#[test]
fn the_field_reference_is_current_and_completions_are_printed() {
    let committed = std::fs::read_to_string(repository().join("docs/fields.md")).unwrap();
    assert!(
        committed == printed(&["fields"]),
        "run: slackwater fields > docs/fields.md"
    );
    assert!(printed(&["completions", "bash"]).contains("--terminate-instances"));
}

/// The actions that the controller's two policies allow: required, then optional.
pub fn policies() -> [Vec<String>; 2] {
    ["ControllerPolicy", "OptionalControllerPolicy"].map(|name| actions_of(&["iam"], name))
}

/// The actions that one policy allows, in the template that `command` prints.
pub fn actions_of(command: &[&str], policy: &str) -> Vec<String> {
    let template: Value = serde_saphyr::from_str(&printed(command)).unwrap();
    let document = &template["Resources"][policy]["Properties"]["PolicyDocument"];
    items(&document["Statement"])
        .iter()
        .flat_map(|statement| items(&statement["Action"]))
        .map(|action| text(action).to_owned())
        .collect()
}

/// What IAM calls the action, if a string literal such as `elbv2:AddTags` names one.
fn iam_action(literal: &str) -> Option<String> {
    let (service, name) = literal.split_once(':')?;
    let service = match service {
        "elb" | "elbv2" | "elasticloadbalancing" => "elasticloadbalancing",
        "autoscaling" | "ec2" | "eks" | "iam" | "s3" | "secretsmanager" | "ssm" => service,
        // The others are EC2's filters, such as `tag:Name`.
        "tag" if name.starts_with("Get") => service,
        _ => return None,
    };
    if !name.starts_with(char::is_uppercase) || !name.chars().all(char::is_alphanumeric) {
        return None;
    }
    let name = name.replace("ListObjectsV2", "ListBucket");
    Some(format!("{service}:{name}"))
}

fn actions_in_the_code() -> Vec<String> {
    let mut actions = Vec::new();
    for folder in ["crates/plan/src", "crates/aws/src"] {
        for entry in walkdir::WalkDir::new(repository().join(folder)) {
            if let Ok(source) = std::fs::read_to_string(entry.unwrap().path()) {
                actions.extend(source.split('"').filter_map(iam_action));
            }
        }
    }
    actions
}

#[test]
fn the_iam_policy_has_every_action_that_the_code_names_and_passes_cfn_lint() {
    let everything = ["iam", "--eks", "--eks-enable-iam"];
    let mut allowed = policies().concat();
    allowed.extend(actions_of(&everything, "EksControllerPolicy"));
    let named = actions_in_the_code();
    assert!(named.len() > 100);
    let missing: Vec<_> = named
        .iter()
        .filter(|action| !allowed.contains(action))
        .collect();
    assert_eq!(missing, [""; 0]);

    let case = Case::of_text(printed(&everything));
    let lint = Ran::of(case.account.command(tool("cfn-lint")).arg(case.file()));
    assert_eq!(lint.code, 0, "{}", lint.out);
}
