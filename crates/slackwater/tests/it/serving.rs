//! What the controller serves: webhooks and metrics.

use std::path::Path;
use std::process::Command;

use serde_json::json;
use slackwater_rig::objects::ours;
use slackwater_rig::{free_port, output, text, tool};

use crate::support::{Tenant, management};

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
