//! The data that makes an instance a node.

use serde_json::{Value, json};
use slackwater_api::{ObjectKind, conditions};
use slackwater_lifecycle::Secret;
use slackwater_plan::model::Confidential;
use slackwater_sim::{Operator, run};

use crate::support::*;

async fn with_worker(cluster: Value, kind: ObjectKind, config: Value) -> Operator {
    let mut operator = unbuilt(1, cluster);
    operator.add_worker(
        "worker",
        json!({"instanceType": "m6i.large", "ami": {"id": "ami-1"}}),
    );
    operator.add_config(kind, "worker", config);
    operator.put_secret(
        "keys",
        Secret::of(Confidential::new(b"open: sesame\n".as_slice())),
    );
    rest(&mut operator).await;
    operator
}

/// The document that starts with `start`, as a YAML parser reads it.
fn document(operator: &Operator, start: &str) -> Value {
    let data = secret_text(operator, "worker-config");
    serde_saphyr::from_str(data.lines().find(|line| line.starts_with(start)).unwrap()).unwrap()
}

#[test]
fn a_node_gets_the_range_that_eks_chose_and_the_user_s_text_as_it_is() {
    run(async {
        let toml = "[plugins.\"io.containerd\"]\n  a = 'b: c'\n\n# --//--\n";
        let operator = with_worker(
            json!({}),
            ObjectKind::NodeadmConfig,
            json!({"containerd": {"config": toml}}),
        )
        .await;
        let spec = &document(&operator, r#"{"apiVersion"#)["spec"];
        assert_eq!(spec["cluster"]["cidr"], "10.100.0.0/16");
        assert_eq!(
            spec["cluster"]["apiServerEndpoint"],
            cluster(&operator).server.unwrap().url
        );
        assert_eq!(spec["containerd"]["config"], toml);
        assert_eq!(
            operator.member("worker-config")["status"]["initialization"]["dataSecretCreated"],
            true
        );
        assert_eq!(operator.nodes().len(), 1);
    });
}

#[test]
fn with_ipv6_the_script_gets_the_range_of_services_and_not_the_vpc_s() {
    run(async {
        let cluster = json!({"network": {"subnets": null, "vpc": {"ipv6": {}}}, "addons": [{"name": "vpc-cni", "version": "v1"}]});
        let config = json!({
            "kubeletExtraArgs": {"node-labels": "it's=$(id)"},
            "files": [{"path": "/etc/keys", "permissions": "0600", "contentFrom": {"secret": {"name": "keys", "key": "value"}}}],
        });
        let operator = with_worker(cluster, ObjectKind::EksConfig, config).await;
        let expected = json!({
            "runcmd": [r"/etc/eks/bootstrap.sh 'default_demo' --kubelet-extra-args '--node-labels=it'\''s=$(id)' --ip-family 'ipv6' --service-ipv6-cidr 'fd12:3456:789a::/108'"],
            "write_files": [{"path": "/etc/keys", "permissions": "0600", "content": "open: sesame\n"}],
        });
        assert_eq!(document(&operator, "{"), expected);
    });
}

#[test]
fn a_missing_key_is_named_and_no_node_starts_without_it() {
    run(async {
        let mut operator = unbuilt(1, json!({}));
        let file = json!({"path": "/etc/keys", "contentFrom": {"secret": {"name": "unwritten", "key": "a"}}});
        add_templated_group(&mut operator, json!({"files": [file]}));
        operator.run_for(15 * MINUTE, |_| {}).await;
        let config = operator.member("workers-config");
        assert_says(
            &condition(&config, "Ready"),
            "there is no Secret unwritten with the key a",
        );
        assert!(!conditions::is_ready(&config) && operator.nodes().is_empty());
    });
}

/// cloud-init reads a part of a MIME message as ASCII, unless it has a transfer encoding.
#[test]
fn text_beyond_ascii_reaches_cloud_init_in_base64() {
    run(async {
        let config = json!({"preNodeadmCommands": ["echo José"]});
        let operator = with_worker(json!({}), ObjectKind::NodeadmConfig, config).await;
        let script = "IyEvYmluL2Jhc2gKc2V0IC1ldW8gcGlwZWZhaWwKZWNobyBKb3PDqQo=";
        assert_says(
            &secret_text(&operator, "worker-config"),
            &format!("Content-Transfer-Encoding: base64\n\n{script}\n"),
        );
    });
}
