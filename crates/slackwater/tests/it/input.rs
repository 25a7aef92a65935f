//! Manifests as people keep them.

use serde_json::json;
use slackwater_rig::objects::{ours, small};
use slackwater_rig::{manifest, repository};

use crate::support::{Case, Ran, binary};

const HEAD: &str =
    "apiVersion: infrastructure.cluster.x-k8s.io/v1beta2\nkind: AWSCluster\nmetadata: {name: c}\n";
const CLEAN: &str = "spec:\n  region: us-east-2\n  network:\n    vpc: {availabilityZoneUsageLimit: 1}\n  controlPlaneLoadBalancer: {loadBalancerType: nlb}\n";

#[test]
fn every_way_of_saving_one_cluster_gives_the_same_plan() {
    let (clean, object) = (format!("{HEAD}{CLEAN}"), ours("AWSCluster", "c", small()));
    let mut case = Case::of_text(&clean);
    case.variables = vec![
        ("ZONES", "1"),
        ("TYPE", "nlb"),
        ("NONE", "[]"),
        ("NO", "false"),
    ];
    let expected = case.ok("plan");
    let others = "kind: ConfigMap\napiVersion: v1\ndata:\n  a: |\n    ---\n    ${UNSET}\n---\nkind: KubeadmConfig\nname: {{ ds.name }}\n\
                  ---\napiVersion: provider.example.com/v1alpha2\nkind: AWSCluster\nspec: {other: 1}\n---\n";
    let texts = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}---\n# ${{UNSET}}\n{clean}...\n---\n"),
        format!("{others}{clean}"),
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
        format!(
            "{:#}",
            json!({"apiVersion": "v1", "kind": "List", "items": [object]})
        ),
    ];
    let utf16 = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for content in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        case.rewrite(&content);
        assert_eq!(
            case.ok("plan"),
            expected,
            "{}",
            String::from_utf8_lossy(&content)
        );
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
    let rules = "    cni:\n      cniIngressRules:\n      - {description: v, protocol: udp, toPort: 8472}\n      - {description: i, protocol: 4, fromPort: -1, toPort: 65535}\n    \
                 additionalControlPlaneIngressRules:\n    - {description: a, protocol: '-1', fromPort: -1, toPort: -1, sourceSecurityGroupRoles: [lb]}\n    \
                 - {description: n, protocol: tcp, fromPort: 9345, toPort: 9345, natGatewaysIPsSource: true}\n    \
                 - {description: x, protocol: tcp, fromPort: 9345, toPort: 9345, natGatewaysIPsSource: true}\n";
    let built = Case::of_text(format!(
        "{HEAD}{}",
        CLEAN.replace("    vpc:", &format!("{rules}    vpc:"))
    ))
    .lifecycle();
    crate::support::assert_has(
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
    let spec = "spec:\n  region: us-east-2\n  sshKeyname: a\n  subnets: []\n  additionalTags: {team: a&b}\n  network:\n    subnets:\n    \
                - {id: a, availabilityZone: us-east-2a, cidrBlock: 10.0.0.0/24, isPublic: true}\n    \
                - {id: b, availabilityZone: us-east-2a, cidrBlock: 10.0.0.128/25}\n    \
                - {id: c, availabilityZone: us-east-2a, cidrBlock: 10.9.0.0/24}\n    \
                additionalNodeIngressRules:\n    - {description: \"it's\", protocol: tcp, fromPort: 9, toPort: 1}\n  \
                controlPlaneLoadBalancer:\n    loadBalancerType: elb\n    scheme: public\n";
    let case = Case::of_text(format!("{HEAD}{spec}"));
    let ran = case.run("apply --yes");
    assert!(ran.code == 1 && case.account.calls(0).is_empty());
    insta::assert_snapshot!("faults", ran.err);
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let many: Vec<_> = (0..61).map(|n| format!("10.{n}.0.0/16")).collect();
    let cases: [(Vec<u8>, &str); 12] = [
        (format!("{HEAD}spec: {{region: '${{REGION}}'}}").into(), "the variable REGION is not set"),
        (format!("{HEAD}spec:\n\tregion: a").into(), "not valid YAML"),
        (format!("{HEAD}{CLEAN}---\n{HEAD}{CLEAN}").into(), "given twice"),
        (
            format!("{HEAD}{CLEAN}---\n{}{CLEAN}", HEAD.replace("c}", "c, namespace: other}")).into(),
            "has the name c too",
        ),
        (format!("{HEAD}spec: {{region: us-east-2.example.com/}}").into(), "is not a region"),
        (
            format!("{HEAD}spec: {{region: us-east-2, network: {{nodePortIngressRuleCidrBlocks: {many:?}}}}}").into(),
            "AWS allows 60",
        ),
        (format!("{HEAD}{CLEAN}").replacen(": ", ":\u{a0}", 1).into(), "no-break space"),
        (format!("{HEAD}{CLEAN}").replace("AWSCluster", "AWSClustr").into(), "did you mean AWSCluster?"),
        (format!("{HEAD}{CLEAN}").replace("AWSCluster", "AwsCluster").into(), "did you mean AWSCluster?"),
        (b"kind: \xff".into(), "UTF-8"),
        (Vec::new(), "no AWSCluster"),
        (format!("{HEAD}spec: {{region: \"\\e[2J\"}}").into(), r"\u{1b}"),
    ];
    for (content, cause) in cases {
        Case::of_text(content).run("plan").fails_with(&[cause]);
    }
}

#[test]
fn a_secrets_lines_are_never_shown() {
    let ran = Case::of_text(
        "apiVersion: v1\nkind: Secret\nstringData: {value: hunter2, value: hunter2}\n",
    )
    .run("validate");
    ran.fails_with(&["in.yaml:3"]);
    assert!(!ran.err.contains("hunter2"));
}

#[test]
fn a_faulty_spec_does_not_keep_a_cluster_alive() {
    let case = Case::of(&[ours("AWSCluster", "c", small())]);
    let before = case.account.facts();
    case.ok("apply --yes");
    case.rewrite(manifest(&[ours(
        "AWSCluster",
        "c",
        json!({"region": "us-east-2", "network": {"vpc": {"cidrBlock": "nonsense"}}}),
    )]));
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
