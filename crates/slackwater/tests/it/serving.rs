//! What the controller serves: webhooks and metrics.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use slackwater_rig::objects::ours;
use slackwater_rig::{Process, eventually, free_port, output, request, text, tool};

use crate::support::{Tenant, binary, management};

#[test]
fn the_webhooks_default_and_refuse() {
    let tenant = Tenant::new(management(), "webhooks");
    let stored = tenant.kube.create(
        tenant.name,
        &ours("AWSCluster", "c", json!({"region": "us-east-2"})),
    );
    assert_eq!(
        stored["spec"]["network"]["cni"]["cniIngressRules"][0]["fromPort"],
        179
    );
    let refusal = |patch| {
        let path = tenant.path("awsclusters/c");
        let (_, reply) = tenant.kube.send("PATCH", &path, &json!({"spec": patch}));
        text(&reply["message"]).to_owned()
    };
    assert!(refusal(json!({"region": "us-west-2"})).contains("spec.region: it cannot change"));
    assert!(
        refusal(json!({"network": {"vpc": {"cidrBlock": "10.0.0.0/8"}}})).contains("/16 to /28")
    );
    let secondary = json!({"name": "b", "loadBalancerType": "nlb", "scheme": "internal"});
    assert_eq!(
        refusal(json!({"secondaryControlPlaneLoadBalancer": secondary})),
        ""
    );
    assert_eq!(
        refusal(json!({"secondaryControlPlaneLoadBalancer": null})),
        ""
    );
    tenant.create(&[ours(
        "AWSMachine",
        "moved",
        json!({"instanceType": "t3.micro", "rootVolume": {"size": 8, "deviceName": "/dev/sda1"}}),
    )]);
}

#[test]
fn metrics_need_authorisation_and_a_renewed_certificate_is_served() {
    let tenant = Tenant::new(management(), "serving");
    let metrics_port = free_port();
    let webhook_port = free_port();
    let folder = tempfile::tempdir().unwrap();
    let first = write_new_certificate(folder.path());
    let _controller = tenant.controller(&[
        &format!("--diagnostics-address=127.0.0.1:{metrics_port}"),
        &format!("--webhook-port={webhook_port}"),
        &format!("--webhook-cert-dir={}", folder.path().display()),
        "--webhook-host=127.0.0.1",
    ]);
    assert_eq!(served_certificate(webhook_port), first);
    let renewed = write_new_certificate(folder.path());
    assert_eq!(served_certificate(webhook_port), renewed);

    for (token, status) in [("wrong", "401"), ("controller", "403"), ("admin", "200")] {
        assert_eq!(metrics_status(metrics_port, token), status, "{token}");
    }
}

/// Returns the certificate, without whitespace.
fn write_new_certificate(folder: &Path) -> String {
    let pair = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    std::fs::write(folder.join("tls.key"), pair.signing_key.serialize_pem()).unwrap();
    std::fs::write(folder.join("tls.crt"), pair.cert.pem()).unwrap();
    pair.cert.pem().replace(char::is_whitespace, "")
}

fn served_certificate(port: u16) -> String {
    python(&format!(
        "import ssl; print(ssl.get_server_certificate(('127.0.0.1', {port})))"
    ))
}

fn metrics_status(port: u16, token: &str) -> String {
    python(&format!(
        "import http.client, ssl\n\
         connection = http.client.HTTPSConnection('127.0.0.1', {port}, context=ssl._create_unverified_context())\n\
         connection.request('GET', '/metrics', headers={{'Authorization': 'Bearer {token}'}})\n\
         print(connection.getresponse().status)"
    ))
}

/// Returns what the code prints, without whitespace.
fn python(code: &str) -> String {
    let printed = output(Command::new(tool("python")).args(["-c", code]), "");
    printed.replace(char::is_whitespace, "")
}

#[test]
fn a_copy_of_the_pod_that_only_observes_stays_out_of_the_webhook_service() {
    let tenant = Tenant::new(management(), "observing-copy");
    let health = format!("127.0.0.1:{}", free_port());
    let mut command = tenant.account.command(binary());
    command
        .env("KUBECONFIG", tenant.kube.path("controller"))
        .args([
            "--observe-only",
            "--namespace=observing-copy",
            "--diagnostics-address=0",
        ])
        .args([
            "--feature-gates=ROSA=true",
            "--feature-gates=AllAlpha=false",
            "--v=0",
            "--v=2",
        ])
        .arg(format!("--health-addr={health}"))
        .arg(format!(
            "--webhook-cert-dir={}",
            tenant.kube.folder().display()
        ));
    let observer = Process::start(&mut command, &tenant.kube.path("observing-copy.log"));
    let probe =
        |path| Some(request("GET", &format!("http://{health}/{path}"), "", &Value::Null)?.0);
    assert_eq!(eventually("it is alive", || probe("healthz")), 200);
    assert_eq!(probe("readyz"), Some(503));
    assert!(
        observer.log().contains("ROSA"),
        "the first --feature-gates was dropped"
    );
}

#[test]
fn a_topology_dry_run_is_excused_a_stored_fault_and_no_other() {
    let tenant = Tenant::new(management(), "dry-run");
    let spec = json!({"instanceType": "m6i.large", "rootVolume": {"size": 8, "type": "io1"}});
    let mut template = ours(
        "AWSMachineTemplate",
        "t",
        json!({"template": {"spec": spec}}),
    );
    template["metadata"] = json!({"name": "t", "namespace": tenant.name, "uid": "1"});
    tenant.kube.restore(&template);
    let try_out = |spec| {
        let metadata = json!({"annotations": {"topology.cluster.x-k8s.io/dry-run": ""}});
        let patch = json!({"metadata": metadata, "spec": {"template": {"spec": spec}}});
        tenant
            .kube
            .send(
                "PATCH",
                &tenant.path("awsmachinetemplates/t?dryRun=All"),
                &patch,
            )
            .0
    };
    assert_eq!(try_out(json!({"instanceType": "m6i.xlarge"})), 200);
    assert_eq!(try_out(json!({"providerID": "aws:///us-east-2a/i-1"})), 403);
}
