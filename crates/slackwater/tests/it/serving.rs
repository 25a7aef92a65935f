//! What the controller serves: webhooks and metrics.

use std::process::Command;

use serde_json::json;
use slackwater_rig::objects::ours;
use slackwater_rig::{free_port, output, text};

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
        text(
            &tenant
                .kube
                .send(
                    "PATCH",
                    &tenant.path("awsclusters/c"),
                    &json!({"spec": patch}),
                )
                .1["message"],
        )
        .to_owned()
    };
    assert!(refusal(json!({"region": "us-west-2"})).contains("spec.region: it cannot change"));
    assert!(
        refusal(json!({"network": {"vpc": {"cidrBlock": "10.0.0.0/8"}}})).contains("/16 to /28")
    );
    assert_eq!(
        refusal(
            json!({"secondaryControlPlaneLoadBalancer": {"name": "b", "loadBalancerType": "nlb", "scheme": "internal"}})
        ),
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
    let (tenant, [metrics, hooks], folder) = (
        Tenant::new(management(), "serving"),
        [free_port(), free_port()],
        tempfile::tempdir().unwrap(),
    );
    let renew = || {
        let pair = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        std::fs::write(
            folder.path().join("tls.key"),
            pair.signing_key.serialize_pem(),
        )
        .unwrap();
        std::fs::write(folder.path().join("tls.crt"), pair.cert.pem()).unwrap();
        pair.cert.pem().replace(char::is_whitespace, "")
    };
    let first = renew();
    let flags = [
        format!("--diagnostics-address=127.0.0.1:{metrics}"),
        format!("--webhook-port={hooks}"),
        format!("--webhook-cert-dir={}", folder.path().display()),
    ];
    let _controller =
        tenant.controller(&[&flags[0], &flags[1], &flags[2], "--webhook-host=127.0.0.1"]);
    let python = |code: String| {
        output(
            Command::new(slackwater_rig::tool("python")).args(["-c", &code]),
            "",
        )
        .replace(char::is_whitespace, "")
    };
    let served = || {
        python(format!(
            "import ssl; print(ssl.get_server_certificate(('127.0.0.1', {hooks})))"
        ))
    };
    assert_eq!(served(), first);
    assert_eq!(renew(), served());
    let status = |token| {
        python(format!(
            "import http.client, ssl; it = http.client.HTTPSConnection('127.0.0.1', {metrics}, context=ssl._create_unverified_context())\n\
             it.request('GET', '/metrics', headers={{'Authorization': 'Bearer {token}'}}); print(it.getresponse().status)"
        ))
    };
    assert_eq!(
        ["wrong", "controller", "admin"].map(status),
        ["401", "403", "200"]
    );
}
