//! Input that is meant to exhaust, to steer a terminal, or to smuggle a name in.

use serde_json::{Value, json};
use slackwater_rig::objects::{machine, ours, small};
use slackwater_rig::{documents, items, text};

use crate::support::{Case, Ran, Tenant, management};

#[test]
fn aliases_are_bounded_over_all_documents_together() {
    let tripling = |n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1);
    let levels: String = (1..9).map(tripling).collect();
    let document = format!("---\nkind: List\na0: &a0 x\n{levels}");
    Case::of_text(document.repeat(400))
        .run("validate")
        .fails_with(&["aliases make the input more than"]);
}

#[test]
fn variables_are_bounded_too() {
    let case = Case::of_text(format!(
        "kind: ConfigMap\ndata: {}\n",
        "${LARGE}".repeat(1000)
    ));
    Ran::of(case.command("validate").env("LARGE", "x".repeat(100_000)))
        .fails_with(&["variables add more than"]);
}

#[test]
fn lists_that_are_checked_pair_by_pair_have_awss_limits() {
    let mut spec = small();
    let range = |n| json!({"ipv4CidrBlock": format!("100.64.{n}.0/24")});
    spec["network"]["vpc"]["secondaryCidrBlocks"] = (0..51).map(range).collect();
    let listeners = (9000..9050).map(|port| json!({"port": port}));
    spec["controlPlaneLoadBalancer"]["additionalListeners"] = listeners.collect();
    let ran = Case::of(&[ours("AWSCluster", "c", spec)]).run("validate");
    ran.fails_with(&["at most 50 ranges", "at most 50 listeners"]);
}

#[test]
fn no_message_shows_a_password() {
    let proxies = [
        json!({"httpProxy": "ftp://ann:hunter2@proxy"}),
        json!({"httpProxy": "ann:hunter2@proxy"}),
        json!({"httpProxy": "http://ann:hunter2@proxy", "typo": 1}),
        json!({"httpProxy:http://ann:hunter2@proxy": ""}),
        json!("ann:hunter2@proxy"),
        json!("http://ann:a\"b hunter2@proxy"),
        json!({"http://ann:a\"hunter2@proxy": ""}),
        json!({"password": "hunter2"}),
    ];
    for proxy in proxies {
        let spec =
            json!({"instanceType": "m6i.large", "ignition": {"version": "3.4", "proxy": proxy}});
        let object = ours("AWSMachine", "m", spec);
        for manifest in [format!("{object}"), format!("{object:#}")] {
            let ran = Case::of_text(manifest).run("validate");
            ran.fails_with(&["in.yaml:"]);
            assert!(!ran.err.contains("hunter2"), "{}", ran.err);
        }
    }
    let ran = Case::of(&[]).run("plan --service-endpoints nonsense=https://ann:hunter2@proxy");
    assert!(ran.code == 1 && !ran.err.contains("hunter2"), "{}", ran.err);
}

#[test]
fn no_output_steers_the_terminal() {
    let steering = "a\u{9b}2J\u{202e}b";
    let is_clean = |ran: &Ran| !(ran.out.clone() + &ran.err).contains(['\u{9b}', '\u{202e}']);
    let mut cluster = ours("AWSCluster", "c", small());
    cluster["metadata"]["annotations"] = json!({"note": steering});
    let case = Case::of_text(cluster.to_string().replace('\u{9b}', r"\u009b"));
    for format in ["json", "yaml"] {
        let ran = case.run(&format!("validate -o {format}"));
        assert!(ran.code == 0 && is_clean(&ran), "{}{}", ran.out, ran.err);
        let printed = &documents(&ran.out)[0];
        let printed = items(&printed["items"]).first().unwrap_or(printed);
        assert_eq!(printed["metadata"]["annotations"]["note"], steering);
    }
    cluster["spec"]["region"] = steering.into();
    for ran in [
        Case::of(&[cluster]).run("validate"),
        case.run(&format!("plan -o {steering}")),
    ] {
        assert!(ran.code == 1 && is_clean(&ran), "{}", ran.err);
    }
}

#[test]
fn a_clusters_name_must_fit_a_tag_key_and_be_no_pattern() {
    let mut labelled = ours("AWSCluster", "c", small());
    labelled["metadata"]["labels"] = json!({"cluster.x-k8s.io/cluster-name": "pro*"});
    Case::of(&[labelled])
        .run("validate")
        .fails_with(&["cluster-name", "only letters"]);
    let named = |length| Case::of(&[ours("AWSCluster", &"c".repeat(length), small())]);
    named(84)
        .run("validate")
        .fails_with(&["at most 83 characters"]);
    named(83).ok("validate");
}

#[test]
fn what_the_controller_serves_in_an_export_is_a_warning_in_files_too() {
    let mut spec = json!({"region": "us-east-2", "controlPlaneLoadBalancer": {"additionalListeners": [{"port": 9345}]}});
    Case::of(&[ours("AWSCluster", "c", spec.clone())])
        .run("validate")
        .fails_with(&["no effect"]);
    spec["controlPlaneEndpoint"] = json!({"host": "api.example.com", "port": 6443});
    let affine = json!({"instanceType": "m6i.large", "hostAffinity": "host"});
    let objects = [
        ours("AWSCluster", "c", spec),
        ours(
            "AWSMachineTemplate",
            "t",
            json!({"template": {"spec": affine}}),
        ),
    ];
    let ran = Case::of(&[objects, machine("c", "m", false, affine)].concat()).run("validate");
    assert_eq!(
        (ran.code, ran.err.matches("warning: ").count()),
        (0, 3),
        "{}",
        ran.err
    );
}

#[test]
fn a_review_with_thousands_of_faults_gets_a_short_answer() {
    let tenant = Tenant::new(management(), "faulty");
    let mut spec = small();
    spec["network"]["nodePortIngressRuleCidrBlocks"] =
        (0..20_000).map(|n| format!("x{n}")).collect();
    let (status, reply) = tenant.kube.send(
        "POST",
        &tenant.path("awsclusters"),
        &ours("AWSCluster", "c", spec),
    );
    let message = text(&reply["message"]);
    assert!(
        status == 403 && message.ends_with("and 19980 more"),
        "{status} {message:.300}"
    );
    assert_eq!(tenant.kube.get(&tenant.path("awsclusters/c")), Value::Null);
}
