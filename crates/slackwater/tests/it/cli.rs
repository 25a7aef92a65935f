//! What the commands print, ask and exit with.

use std::process::Command;

use serde_json::{Value, json};
use slackwater_rig::objects::{ours, small};
use slackwater_rig::{eventually, items, manifest, output, repository, text, tool};

use crate::support::{Case, Ran, binary};

fn case() -> Case {
    Case::of(&[ours("AWSCluster", "c", small())])
}

/// The sandbox gives each account another number, and each resource another ID.
fn steady(text: &str) -> String {
    let is_random = |word: &str| {
        word.len() >= 8
            && word.chars().all(|c| c.is_ascii_hexdigit())
            && word.contains(|c: char| c.is_ascii_digit())
    };
    let word = |piece: &str| {
        piece.replace(
            Some(piece.trim_end_matches(|c: char| !c.is_alphanumeric()))
                .filter(|it| is_random(it))
                .unwrap_or("\0"),
            "…",
        )
    };
    text.split_inclusive(|c: char| !c.is_alphanumeric())
        .map(word)
        .collect()
}

#[test]
fn plans_read_like_a_diff() {
    let case = case();
    insta::assert_snapshot!("create", steady(&case.ok("plan")));
    case.ok("apply --yes");
    let mut spec = small();
    spec["network"]["nodePortIngressRuleCidrBlocks"] = json!(["10.0.0.0/8"]);
    spec["controlPlaneLoadBalancer"]["healthCheckProtocol"] = "HTTPS".into();
    case.rewrite(manifest(&[ours("AWSCluster", "c", spec)]));
    insta::assert_snapshot!("edit", steady(&case.ok("plan")));
}

#[test]
fn exit_codes() {
    let case = case();
    assert_eq!(case.run("plan --detailed-exitcode").code, 2);
    assert_eq!(case.run("plan --no-such-flag").code, 1);
    assert_eq!(
        case.account
            .writes_during(|| case.run("apply").fails_with(&["--yes"])),
        [""; 0]
    );
    case.ok("apply --yes");
    assert_eq!(
        [
            case.run("plan --detailed-exitcode").code,
            case.run("plan --destroy --detailed-exitcode").code
        ],
        [0, 2]
    );
    case.run("destroy").fails_with(&["--yes"]);
}

#[test]
fn on_a_terminal_it_asks_and_destroy_wants_the_name() {
    const TYPE: &str =
        "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    let case = case();
    let typing = |command: &str, answer: &str| {
        let input = case.folder.path().join("typed");
        std::fs::write(&input, format!("{answer}\n")).unwrap();
        let mut python = case.account.command(tool("python"));
        python
            .args(["-c", TYPE])
            .arg(binary())
            .args([command, "-f"])
            .arg(case.file())
            .env("TERM", "xterm");
        Ran::of(python.stdin(std::fs::File::open(input).unwrap())).code
    };
    assert_eq!(
        case.account
            .writes_during(|| assert_eq!(typing("apply", "no"), 1)),
        [""; 0]
    );
    assert_eq!(
        [
            typing("apply", "yes"),
            typing("destroy", "yes"),
            typing("destroy", "c")
        ],
        [0, 1, 0]
    );
}

#[test]
fn a_plan_as_data_orders_its_steps() {
    let plan: Value = serde_json::from_str(&case().ok("plan -o json")).unwrap();
    let steps = items(&plan["clusters"][0]["plan"]["steps"]);
    assert_eq!(
        (&plan["changes"], &steps[0]["action"]),
        (&json!(true), &json!("ec2:CreateVpc"))
    );
    assert!(steps.iter().all(|step| {
        items(&step["after"])
            .iter()
            .all(|earlier| earlier.as_u64() < step["id"].as_u64())
    }));
    assert!(
        steps
            .iter()
            .skip(1)
            .all(|step| !items(&step["after"]).is_empty()),
        "nothing precedes the VPC"
    );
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
        let mut object = document
            .get("items")
            .map_or(&document, |items| &items[0])
            .clone();
        assert!(slackwater_rig::objects::is_ready(&object));
        object["spec"]["additionalTags"] = json!({"team": "1e3"});
        case.rewrite(object.to_string().replace('$', "$$"));
        assert!(
            case.writes("apply --yes")
                .iter()
                .all(|action| action.ends_with("DeleteTags") || action.ends_with("RemoveTags"))
        );
        assert!(
            !case
                .account
                .facts()
                .iter()
                .any(|fact| fact.ends_with("tag on=yes"))
        );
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
    assert_eq!(
        eventually("it stops", || apply.exit_status()).code(),
        Some(1)
    );
    assert!(apply.log().contains("interrupted"));
    case.account.configure(json!({"seconds": {}}));
    assert!(
        !case
            .writes("apply --yes")
            .contains(&"ec2:CreateNatGateway".to_owned())
    );
    assert_eq!(case.run("plan --detailed-exitcode").code, 0);
}

#[test]
fn paused_and_externally_managed_clusters_are_left_alone() {
    for annotation in ["cluster.x-k8s.io/paused", "cluster.x-k8s.io/managed-by"] {
        let mut cluster = ours("AWSCluster", "c", small());
        cluster["metadata"]["annotations"] = json!({annotation: ""});
        let case = Case::of(&[cluster]);
        assert!(
            case.run("apply --yes").err.contains("left alone") && case.account.calls(0).is_empty()
        );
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
    assert!(
        chart.starts_with("flowchart")
            && chart.contains("solo-control-0")
            && chart.contains("([NAT])")
    );
    assert_eq!(
        chart.matches("subgraph").count(),
        chart.matches(" end\n").count()
    );
}

#[test]
fn twenty_settled_clusters_share_their_reads() {
    let case = Case::of(&(0..20).map(|n| ours("AWSCluster", &format!("c{n}"), json!({"region": "us-east-2", "network": small()["network"], "controlPlaneLoadBalancer": {"loadBalancerType": "disabled"}}))).collect::<Vec<_>>());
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
    let printed = |words: &[&str]| output(Command::new(binary()).args(words), "");
    assert!(
        std::fs::read_to_string(repository().join("docs/fields.md")).unwrap()
            == printed(&["fields"]),
        "run: slackwater fields > docs/fields.md"
    );
    assert!(printed(&["completions", "bash"]).contains("--terminate-instances"));
}

/// The actions that the controller's two policies allow: required, then optional.
pub fn policies() -> [Vec<String>; 2] {
    let template: Value =
        serde_saphyr::from_str(&output(Command::new(binary()).arg("iam"), "")).unwrap();
    ["ControllerPolicy", "OptionalControllerPolicy"].map(|name| {
        let statements =
            items(&template["Resources"][name]["Properties"]["PolicyDocument"]["Statement"]);
        statements
            .iter()
            .flat_map(|statement| items(&statement["Action"]))
            .map(|action| text(action).to_owned())
            .collect()
    })
}

#[test]
fn the_iam_policy_has_every_action_that_the_code_names_and_passes_cfn_lint() {
    let (allowed, mut named) = (policies().concat(), Vec::new());
    let sources = ["crates/plan/src", "crates/aws/src"]
        .into_iter()
        .flat_map(|folder| walkdir::WalkDir::new(repository().join(folder)));
    for source in sources.filter_map(|entry| std::fs::read_to_string(entry.unwrap().path()).ok()) {
        let is_action = |(service, name): &(&str, &str)| {
            [
                "ec2",
                "elb",
                "elbv2",
                "elasticloadbalancing",
                "s3",
                "secretsmanager",
                "ssm",
            ]
            .contains(service)
                && name.starts_with(char::is_uppercase)
                && name.chars().all(char::is_alphanumeric)
        };
        let actions = source
            .split('"')
            .filter_map(|literal| literal.split_once(':'))
            .filter(is_action);
        named.extend(actions.map(|(service, name)| {
            format!(
                "{}:{name}",
                if service.starts_with("elb") {
                    "elasticloadbalancing"
                } else {
                    service
                }
            )
        }));
    }
    assert!(named.len() > 100);
    named.retain(|action| !allowed.contains(&action.replace("ListObjectsV2", "ListBucket")));
    assert_eq!(named, [""; 0]);

    let case = Case::of_text(output(Command::new(binary()).arg("iam"), ""));
    let lint = Ran::of(case.account.command(tool("cfn-lint")).arg(case.file()));
    assert_eq!(lint.code, 0, "{}", lint.out);
}
