//! The roles that `iam` and `rbac` print.

use std::process::Command;

use serde_json::{Value, json};
use slackwater_rig::objects::{cluster, is_ready, small};
use slackwater_rig::{documents, items, output, text, tool};

use crate::support::{Case, Ran, Tenant, binary, management, worker};

const PROVIDER: &str = "arn:aws:iam::111122223333:oidc-provider/oidc.example.com/id/1";
const PRINCIPAL: &str = "arn:aws:iam::444455556666:role/controller";

fn printed(words: &str) -> String {
    output(Command::new(binary()).args(words.split(' ')), "")
}

fn resources(words: &str) -> Value {
    documents(&printed(words)).swap_remove(0)["Resources"].take()
}

fn actions(policy: &Value) -> Vec<&str> {
    let statements = items(&policy["Properties"]["PolicyDocument"]["Statement"]).iter();
    statements
        .flat_map(|statement| items(&statement["Action"]))
        .map(text)
        .collect()
}

#[test]
fn each_role_can_do_what_its_namesake_of_capas_is_used_for() {
    let resources = resources("iam");
    let may = |role: &str, action: &str| {
        let mut policies = resources.as_object().unwrap().values();
        policies.any(|policy| {
            items(&policy["Properties"]["Roles"]).contains(&json!({"Ref": role}))
                && actions(policy).contains(&action)
        })
    };
    for (action, control_plane, node) in [
        ("ec2:AttachVolume", true, false),
        ("ec2:RunInstances", true, false),
        ("ec2:DescribeNetworkInterfaceAttribute", true, false),
        ("ssmmessages:OpenDataChannel", true, true),
        ("ec2:AssignIpv6Addresses", true, true),
    ] {
        assert_eq!(
            (may("ControlPlaneRole", action), may("NodeRole", action)),
            (control_plane, node),
            "{action}"
        );
    }
    for (name, resource) in resources.as_object().unwrap() {
        let size = resource["Properties"]["PolicyDocument"].to_string().len();
        assert!(
            size <= 6144,
            "IAM refuses {name}, which has {size} characters"
        );
    }
}

#[test]
fn the_controllers_role_trusts_exactly_those_who_are_named() {
    let words = format!(
        "iam --trust-oidc-provider {PROVIDER} --trust-principal {PRINCIPAL} --external-id x1"
    );
    let trusting = resources(&words);
    let trust =
        |role: &str| items(&trusting[role]["Properties"]["AssumeRolePolicyDocument"]["Statement"]);
    let claims = json!({
        "oidc.example.com/id/1:sub": "system:serviceaccount:capa-system:capa-controller-manager",
        "oidc.example.com/id/1:aud": "sts.amazonaws.com",
    });
    let expected = [
        json!({"Effect": "Allow", "Principal": {"Federated": PROVIDER}, "Action": "sts:AssumeRoleWithWebIdentity", "Condition": {"StringEquals": claims}}),
        json!({"Effect": "Allow", "Principal": {"AWS": PRINCIPAL}, "Action": "sts:AssumeRole", "Condition": {"StringEquals": {"sts:ExternalId": "x1"}}}),
    ];
    assert_eq!(trust("ControllerRole")[1..], expected);
    assert_eq!(
        [trust("ControlPlaneRole").len(), trust("NodeRole").len()],
        [1, 1]
    );

    let case = Case::of_text(printed(&words));
    let lint = Ran::of(case.account.command(tool("cfn-lint")).arg(case.file()));
    assert_eq!(lint.code, 0, "{}", lint.out);
    Ran::of(Command::new(binary()).args(["iam", "--trust-principal", "*"]))
        .fails_with(&["such as arn:"]);
}

#[test]
fn plan_works_with_the_read_only_policy_and_role_and_names_a_right_that_it_lacks() {
    let tenant = Tenant::new(management(), "reader");
    let mut controller = tenant.controller(&[]);
    tenant.create(&[cluster("c", small()), worker("c", "m")].concat());
    tenant.until("awsmachines/m", is_ready);
    controller.kill();
    tenant.create(&worker("c", "unlaunched"));
    tenant.until("awsmachines/unlaunched", |machine| {
        machine["metadata"]["ownerReferences"].is_array()
    });

    let resources = resources("iam");
    let allowed = actions(&resources["PlanPolicy"]);
    let is_read = |action: &&str| {
        [":Describe", ":Get", ":List"]
            .iter()
            .any(|verb| action.contains(verb))
    };
    assert!(allowed.iter().all(is_read), "{allowed:?}");
    tenant.account.configure(json!({"allowed": allowed}));
    tenant.kube.add_user("reader");
    let plan = || tenant.run_as("reader", "plan -n reader");
    let denied = plan();
    denied.fails_with(&["is forbidden: User \"reader\" cannot list"]);
    assert!(
        denied.err.lines().count() == 1 && !denied.err.contains(['{', '}']),
        "{}",
        denied.err
    );

    tenant.kube.apply("", &documents(&printed("rbac")));
    let binding = "create clusterrolebinding reader --clusterrole slackwater-plan --user reader";
    output(tenant.kube.command("kubectl").args(binding.split(' ')), "");
    let planned = plan();
    assert_eq!(planned.code, 0, "{}", planned.err);
    assert!(!planned.out.contains("denied"), "{}", planned.out);
    assert!(
        planned
            .err
            .contains("the launch of AWSMachine reader/unlaunched is not planned"),
        "{}",
        planned.err
    );
}
