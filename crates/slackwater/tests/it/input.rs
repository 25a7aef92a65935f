//! Manifests as people keep them.

use serde_json::json;
use slackwater_rig::objects::{ours, small};
use slackwater_rig::{manifest, repository};

use crate::support::{Case, Ran, assert_has, binary};

const HEAD: &str = "\
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata: {name: c}
";

const CLEAN: &str = "\
spec:
  region: us-east-2
  network:
    vpc: {availabilityZoneUsageLimit: 1}
  controlPlaneLoadBalancer: {loadBalancerType: nlb}
";

/// None of these is for us, and one is not even YAML.
const OTHER_DOCUMENTS: &str = "\
kind: ConfigMap
apiVersion: v1
data:
  a: |
    ---
    ${UNSET}
---
kind: KubeadmConfig
name: {{ ds.name }}
---
apiVersion: provider.example.com/v1alpha2
kind: AWSCluster
spec: {other: 1}
---
";

#[test]
fn every_way_of_saving_one_cluster_gives_the_same_plan() {
    let clean = format!("{HEAD}{CLEAN}");
    let object = ours("AWSCluster", "c", small());
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [object]});
    let mut case = Case::of_text(&clean);
    case.variables = vec![
        ("ZONES", "1"),
        ("TYPE", "nlb"),
        ("NONE", "[]"),
        ("NO", "false"),
    ];
    let expected = case.ok("plan");
    let texts = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}---\n# ${{UNSET}}\n{clean}...\n---\n"),
        format!("{OTHER_DOCUMENTS}{clean}"),
        clean.replace("v1beta2", "v1beta1"),
        clean.replace(
            "  network:\n",
            "# at column 0\n  sshKeyName:\n  bastion: null\n  network:\n",
        ),
        clean
            .replace(": 1}", ": ${ZONES}}\n    subnets: ${NONE}")
            .replace("nlb}", "${TYPE}, crossZoneLoadBalancing: ${NO}}"),
        clean.replace(": 1}", ": '${UNSET:=1}'}"),
        clean.replace(": 1}", ": 1.0}"),
        object.to_string(),
        format!("{list:#}"),
    ];
    let utf16 = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for content in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        case.rewrite(&content);
        let text = String::from_utf8_lossy(&content);
        assert_eq!(case.ok("plan"), expected, "{text}");
    }
    for path in [".", "-"] {
        let mut command = case.account.command(binary());
        command
            .args(["plan", "-f", path])
            .current_dir(case.folder.path())
            .stdin(std::fs::File::open(case.file()).unwrap());
        assert_eq!(Ran::of(&mut command).out, expected);
    }
}

#[test]
fn rules_as_other_projects_write_them_hold_still() {
    let spec = "\
spec:
  region: us-east-2
  network:
    cni:
      cniIngressRules:
      - {description: v, protocol: udp, toPort: 8472}
      - {description: i, protocol: 4, fromPort: -1, toPort: 65535}
    additionalControlPlaneIngressRules:
    - {description: a, protocol: '-1', fromPort: -1, toPort: -1, sourceSecurityGroupRoles: [lb]}
    - {description: n, protocol: tcp, fromPort: 9345, toPort: 9345, natGatewaysIPsSource: true}
    - {description: x, protocol: tcp, fromPort: 9345, toPort: 9345, natGatewaysIPsSource: true}
    vpc: {availabilityZoneUsageLimit: 1}
  controlPlaneLoadBalancer: {loadBalancerType: nlb}
";
    let built = Case::of_text(format!("{HEAD}{spec}")).lifecycle();
    assert_has(
        &built,
        &[
            "udp 0..8472 from",
            "-1 from SecurityGroups(c-lb)",
            "tcp 9345..9345 from an address of ours",
        ],
    );
}

#[test]
fn all_faults_come_in_one_run_with_their_places_and_nothing_is_called() {
    let spec = "\
spec:
  region: us-east-2
  sshKeyname: a
  subnets: []
  additionalTags: {team: a&b}
  network:
    subnets:
    - {id: a, availabilityZone: us-east-2a, cidrBlock: 10.0.0.0/24, isPublic: true}
    - {id: b, availabilityZone: us-east-2a, cidrBlock: 10.0.0.128/25}
    - {id: c, availabilityZone: us-east-2a, cidrBlock: 10.9.0.0/24}
    additionalNodeIngressRules:
    - {description: \"it's\", protocol: tcp, fromPort: 9, toPort: 1}
  controlPlaneLoadBalancer:
    loadBalancerType: elb
    scheme: public
";
    let case = Case::of_text(format!("{HEAD}{spec}"));
    let ran = case.run("apply --yes");
    assert_eq!(ran.code, 1);
    assert!(case.account.calls(0).is_empty());
    insta::assert_snapshot!("faults", ran.err);
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    #[track_caller]
    fn refused(content: impl AsRef<[u8]>, cause: &str) {
        Case::of_text(content).run("plan").fails_with(&[cause]);
    }
    let clean = format!("{HEAD}{CLEAN}");
    let with_spec = |spec: &str| format!("{HEAD}spec: {spec}");

    refused("", "no AWSCluster");
    refused(b"kind: \xff", "UTF-8");
    refused(format!("{HEAD}spec:\n\tregion: a"), "not valid YAML");
    refused(clean.replacen(": ", ":\u{a0}", 1), "no-break space");
    for misspelt in ["AWSClustr", "AwsCluster"] {
        refused(
            clean.replace("AWSCluster", misspelt),
            "did you mean AWSCluster?",
        );
    }

    refused(format!("{clean}---\n{clean}"), "given twice");
    let namesake = clean.replace("{name: c}", "{name: c, namespace: other}");
    refused(format!("{clean}---\n{namesake}"), "has the name c too");

    for (region, cause) in [
        ("'${REGION}'", "the variable REGION is not set"),
        ("us-east-2.example.com/", "is not a region"),
        (r#""\e[2J""#, r"\u{1b}"),
    ] {
        refused(with_spec(&format!("{{region: {region}}}")), cause);
    }

    let ranges: Vec<_> = (0..61).map(|n| format!("10.{n}.0.0/16")).collect();
    let network = format!("{{nodePortIngressRuleCidrBlocks: {ranges:?}}}");
    let too_many_rules = with_spec(&format!("{{region: us-east-2, network: {network}}}"));
    refused(too_many_rules, "AWS allows 60");
}

#[test]
fn a_secrets_lines_are_never_shown() {
    let secret = "apiVersion: v1\nkind: Secret\nstringData: {value: hunter2, value: hunter2}\n";
    let ran = Case::of_text(secret).run("validate");
    ran.fails_with(&["in.yaml:3"]);
    assert!(!ran.err.contains("hunter2"));
}

#[test]
fn a_faulty_spec_does_not_keep_a_cluster_alive() {
    let case = Case::of(&[ours("AWSCluster", "c", small())]);
    let before = case.account.facts();
    case.ok("apply --yes");
    let faulty = json!({"region": "us-east-2", "network": {"vpc": {"cidrBlock": "nonsense"}}});
    case.rewrite(manifest(&[ours("AWSCluster", "c", faulty)]));
    case.ok("destroy --yes");
    assert_eq!(case.account.facts(), before);
}

#[test]
fn our_examples_and_templates_are_valid() {
    for (file, name) in [
        ("examples/minimal.yaml", "a"),
        ("examples/private-api.yaml", "b"),
        ("examples/borrowed-vpc.yaml", "c"),
        ("templates/cluster-template.yaml", "d"),
        ("examples/eks.yaml", "e"),
    ] {
        let mut case = Case::of_text(std::fs::read(repository().join(file)).unwrap());
        case.variables = vec![
            ("CLUSTER_NAME", name),
            ("VPC_ID", "vpc-1"),
            ("PUBLIC_SUBNET_ID", "subnet-1"),
            ("PRIVATE_SUBNET_ID", "subnet-2"),
        ];
        assert!(case.ok("validate").starts_with("No faults"));
    }
}
