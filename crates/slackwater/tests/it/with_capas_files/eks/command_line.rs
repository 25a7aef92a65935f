//! The templates as they are, with no management cluster.

use serde_json::json;
use slackwater_rig::facts::assert_same;
use slackwater_rig::{documents, items, manifest, text};

use super::{VARIABLES, eks_cluster, prepare, template};
use crate::cli::actions_of;
use crate::review::fleet::by_tags;
use crate::support::{Case, assert_has};
use crate::with_capas_files::{capas_actions_with_eks, denied_writes};

fn case(flavour: &str) -> Case {
    let mut case = crate::with_capas_files::case(&format!("capa-v2.11.1/{}", template(flavour)));
    case.variables.extend(VARIABLES);
    prepare(&case.account);
    case
}

#[test]
fn each_sort_of_node_is_built_holds_still_and_is_destroyed() {
    for (flavour, nodes) in [
        ("eks-fargate", "fargateProfiles("),
        ("eks-machinepool", "AutoScalingGroups(stock-mp-0"),
        ("eks-managedmachinepool-vpccni", "nodegroups("),
    ] {
        let case = case(flavour);
        let built = case.lifecycle();
        assert_has(&built, &["version 1.30", nodes]);
        assert_eq!(denied_writes(&case.account), [json!(null); 0]);
    }
}

#[test]
fn a_cluster_is_described_reached_and_upgraded_step_by_step() {
    let mut case = case("eks-managedmachinepool");
    let before = case.account.facts();
    case.ok("apply --yes");
    let calls = case.account.calls(0);
    let mut actions = calls.iter().map(|call| text(&call["action"]));
    assert_eq!(actions.find(|action| action.starts_with("workload:")), None);

    let cluster = eks_cluster(&case.account);
    let described = case.ok("describe");
    for name in [&cluster["name"], &cluster["nodegroups"][0]["nodegroupName"]] {
        assert!(described.contains(text(name)), "{described}");
    }
    let kubeconfig = documents(&case.ok("kubeconfig")).remove(0);
    let server = &kubeconfig["clusters"][0]["cluster"]["server"];
    assert_eq!(server, &cluster["endpoint"]);
    let arguments = items(&kubeconfig["users"][0]["user"]["exec"]["args"]);
    assert!(arguments.contains(&cluster["name"]), "{kubeconfig}");

    case.variables.push(("KUBERNETES_VERSION", "v1.32.0"));
    let plan = case.ok("plan");
    assert!(plan.contains("1.31") && plan.contains("1.32"), "{plan}");
    let mut writes = case.writes("apply --yes");
    writes.retain(|action| action == "eks:UpdateClusterVersion");
    assert_eq!(writes.len(), 2);
    assert_eq!(eks_cluster(&case.account)["version"], "1.32");
    let listed = by_tags(&case, "list").out;
    assert!(
        listed.starts_with("1 cluster") && listed.contains(text(&cluster["name"])),
        "{listed}"
    );
    // CAPA's policy cannot list node groups.
    case.account.configure(json!({"allowed": null}));
    let destroyed = by_tags(&case, "destroy --yes --terminate-instances --cluster stock");
    assert_eq!(destroyed.code, 0, "{}", destroyed.err);
    assert_same(&case.account.facts(), &before);
}

#[test]
fn every_command_says_that_it_leaves_rosa_alone() {
    let rosa = json!({
        "apiVersion": "controlplane.cluster.x-k8s.io/v1beta2",
        "kind": "ROSAControlPlane",
        "metadata": {"name": "r"},
        "spec": {"region": "us-east-2"},
    });
    let case = Case::of_text(manifest(&[rosa]));
    for command in [
        "validate",
        "plan",
        "apply --yes",
        "describe",
        "kubeconfig",
        "destroy --yes",
    ] {
        let said = case.run(command).err;
        assert!(said.contains("does not support ROSA"), "{command}: {said}");
    }
}

#[test]
fn the_policy_for_eks_goes_beyond_capas_only_in_its_optional_actions() {
    let capas = capas_actions_with_eks();
    let mut beyond = actions_of(&["iam", "--eks"], "EksControllerPolicy");
    beyond.retain(|action| !capas.contains(action) && !action.contains("PodIdentityAssociation"));
    beyond.sort();
    assert_eq!(
        beyond,
        [
            "eks:ListFargateProfiles",
            "eks:ListNodegroups",
            "iam:GetInstanceProfile"
        ]
    );
}
