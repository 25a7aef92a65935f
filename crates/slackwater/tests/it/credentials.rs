//! Where credentials and trust come from, which must be as under CAPA.

use std::fs::write;
use std::process::Command;

use serde_json::json;
use slackwater_rig::objects::{cluster, is_ready, ours, small};
use slackwater_rig::{Process, Sandbox};

use crate::support::{Case, Ran, Tenant, binary, management};

fn case() -> Case {
    Case::of(&[ours("AWSCluster", "c", small())])
}

fn without_keys(command: &mut Command) -> &mut Command {
    command
        .env_remove("AWS_ACCESS_KEY_ID")
        .env_remove("AWS_SECRET_ACCESS_KEY")
}

fn keys_in_profile(name: &str, key: &str) -> String {
    format!("[{name}]\naws_access_key_id = {key}\naws_secret_access_key = sandbox\n")
}

#[test]
fn a_pods_own_role_comes_before_the_mounted_file_and_after_keys_in_the_environment() {
    let case = case();
    let [of_role, of_file] = [(); 2].map(|()| Sandbox::shared().new_account("us-east-2"));
    let folder = case.folder.path();
    write(
        folder.join("credentials"),
        keys_in_profile("default", &of_file.access_key()),
    )
    .unwrap();
    write(folder.join("token"), "a-token").unwrap();
    let plan = |has_role: bool| {
        let mut command = case.command("plan");
        command.env("AWS_SHARED_CREDENTIALS_FILE", "credentials");
        if has_role {
            let role = format!("arn:aws:iam::{}:role/controller", of_role.id);
            command
                .env("AWS_ROLE_ARN", role)
                .env("AWS_WEB_IDENTITY_TOKEN_FILE", "token");
        }
        command
    };
    let runs = [
        (Ran::of(&mut plan(true)), &case.account),
        (Ran::of(without_keys(&mut plan(true))), &of_role),
        (Ran::of(without_keys(&mut plan(false))), &of_file),
    ];
    for (ran, account) in runs {
        assert!(
            ran.out.contains(&format!("in account {}", account.id)),
            "{}{}",
            ran.out,
            ran.err
        );
    }
}

#[test]
fn finding_no_credentials_names_the_hop_limit() {
    Ran::of(without_keys(&mut case().command("plan"))).fails_with(&["httpPutResponseHopLimit"]);
}

#[test]
fn the_ca_bundle_is_trusted_and_a_bad_one_is_named() {
    let case = case();
    let path = |name| case.folder.path().join(name);
    let pair = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    write(path("ca.pem"), pair.cert.pem()).unwrap();
    write(path("key.pem"), pair.signing_key.serialize_pem()).unwrap();
    let garbled = "-----BEGIN CERTIFICATE-----\neA==\n-----END CERTIFICATE-----\n";
    write(path("garbled.pem"), garbled).unwrap();
    let files = json!({"certificate": path("ca.pem"), "key": path("key.pem")});
    let url = case.account.control("tls", files);
    let plan = |bundle| {
        let mut command = case.command("plan");
        Ran::of(
            command
                .env("AWS_ENDPOINT_URL", url.as_str().unwrap())
                .env("AWS_CA_BUNDLE", bundle),
        )
    };
    plan("").fails_with(&["certificate"]);
    let trusted = plan("ca.pem");
    assert_eq!(trusted.code, 0, "{}", trusted.err);
    for bad in ["key.pem", "garbled.pem", "missing.pem"] {
        plan(bad).fails_with(&["AWS_CA_BUNDLE", bad]);
    }
}

#[test]
fn a_misspelt_region_stops_only_its_own_cluster() {
    let tenant = Tenant::new(management(), "regions");
    let path = |name| tenant.kube.path(name);
    write(
        path("regions-keys"),
        keys_in_profile("base", &tenant.account.access_key()),
    )
    .unwrap();
    let role = format!("arn:aws:iam::{}:role/controller", tenant.account.id);
    write(
        path("regions-config"),
        format!("[default]\nrole_arn = {role}\nsource_profile = base\n"),
    )
    .unwrap();
    let mut command = tenant.account.command(binary());
    without_keys(&mut command)
        .env("AWS_SHARED_CREDENTIALS_FILE", path("regions-keys"))
        .env("AWS_CONFIG_FILE", path("regions-config"))
        .env("KUBECONFIG", path("controller"))
        .args(["--namespace=regions", "--aws-read-lag=2s"])
        .args([
            "--webhook-port=0",
            "--health-addr=0",
            "--diagnostics-address=0",
        ]);
    let _controller = Process::start(&mut command, &path("regions.log"));

    let mut misspelt = small();
    misspelt["region"] = "us-esat-2".into();
    tenant.create(&cluster("misspelt", misspelt));
    tenant.until("awsclusters/misspelt", |cluster| {
        cluster["status"].to_string().contains("cannot sign in")
    });
    tenant.create(&cluster("c", small()));
    tenant.until("awsclusters/c", is_ready);
}
