//! Runs the image with the arguments, user and mounts of CAPA's Deployment, and a service account as in a pod.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use slackwater_release::VERSION;
use slackwater_rig::installation::{Pod, Repositories};
use slackwater_rig::objects::{cluster, is_ready, namespace, small};
use slackwater_rig::{Account, Crds, Management, Sandbox, eventually, items, text};

use super::image::Image;
use crate::shell::read;

/// With clusterctl's defaults filled in. Its user and mounts are those of our own Deployment.
const CAPAS_ARGUMENTS: [&str; 5] = [
    "--leader-elect",
    "--feature-gates=EKS=true,EKSEnableIAM=false,EKSAllowAddRoles=false,EKSFargate=false,MachinePool=false,\
     MachinePoolMachines=false,EventBridgeInstanceState=false,AutoControllerIdentityCreator=true,\
     BootstrapFormatIgnition=false,ExternalResourceGC=true,AlternativeGCStrategy=false,\
     TagUnmanagedNetworkResources=true,ROSA=false",
    "--v=0",
    "--diagnostics-address=:8443",
    "--insecure-diagnostics=false",
];

pub fn run(image: &Image) -> Result<()> {
    crate::tools::install_all()?;
    let sandbox = Sandbox::start();
    let account = sandbox.new_account("us-east-2");
    let before = account.facts();
    let kube = Management::start(Crds::None);
    Repositories::new().init(&kube, &account, &format!("v{VERSION}"));
    let mut pod = Pod::schedule(&kube);
    pod.container["args"] = json!(CAPAS_ARGUMENTS);
    let secrets = "/var/run/secrets/kubernetes.io/serviceaccount";
    pod.mounts.push((secrets.into(), service_account(&kube)?));
    let mut process = pod.start(&kube, &mut container(image, &pod, &kube, &account)?);

    kube.create("-", &namespace("image"));
    for object in cluster("c", small()) {
        kube.create("image", &object);
    }
    kube.until("image/awsclusters/c", is_ready);
    kube.delete("image/clusters/c");
    kube.until("image/clusters/c", Value::is_null);
    ensure!(account.facts() == before, "the sandbox is not as it was");

    // Killed outright, buildah would leave the container running.
    process.signal("TERM");
    eventually("the container ends", || process.exit_status());
    eprintln!("The image built and deleted a cluster.");
    Ok(())
}

fn service_account(kube: &Management) -> Result<PathBuf> {
    let folder = kube.path("service-account");
    fs::create_dir(&folder)?;
    fs::write(folder.join("token"), "controller")?;
    fs::write(folder.join("namespace"), "capa-system")?;
    fs::write(folder.join("ca.crt"), &kube.certificate)?;
    Ok(folder)
}

fn container(image: &Image, pod: &Pod, kube: &Management, account: &Account) -> Result<Command> {
    let name = image.container()?;
    let inspected: Value = serde_json::from_str(&read(image.buildah("inspect").arg(&name))?)?;
    let entry_point = inspected["OCIv1"]["config"]["Entrypoint"][0].as_str();

    let mut run = image.buildah("run --isolation chroot --cap-drop all --user 65532:65532");
    // buildah would pass on the proxy settings.
    run.env_clear().env("PATH", std::env::var("PATH")?);
    for (inside, folder) in &pod.mounts {
        run.arg(format!("--volume={}:{inside}:ro", folder.display()));
    }
    let own = items(&pod.container["env"]).iter();
    let own =
        own.map(|variable| format!("{}={}", text(&variable["name"]), text(&variable["value"])));
    let of_rig = [
        "KUBERNETES_SERVICE_HOST=127.0.0.1".into(),
        format!("KUBERNETES_SERVICE_PORT={}", kube.api_port),
        // By name, so that it has to resolve one.
        format!(
            "AWS_ENDPOINT_URL={}",
            account.url.replace("127.0.0.1", "localhost")
        ),
        "AWS_EC2_METADATA_DISABLED=true".into(),
    ];
    for variable in own.chain(of_rig) {
        run.args(["--env", &variable]);
    }
    run.args([
        &name,
        "--",
        entry_point.context("the image has no entry point")?,
    ]);
    run.args(pod.arguments());
    Ok(run)
}
