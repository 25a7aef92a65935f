//! Installs what tests need into a cache outside the checkout. Only Python 3 must be there already.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use slackwater_rig::{repository, tool, tools};

use crate::shell::{command, read, run};

const PROGRAMS: &str =
    "etcd=3.4 kubernetes-server=1.34 kubernetes-client=1.34 go-nocgo>=1.26 shellcheck actionlint";
const CLUSTER_API: &str = "sigs.k8s.io/cluster-api";
const CLUSTER_API_VERSION: &str = "v1.13.5";
const NEXT_CORE_VERSION: &str = "v1.14.0";
const PROMETHEUS: &str = "github.com/prometheus/prometheus";
const PROMETHEUS_VERSION: &str = "v0.315.1";

/// Runs `install` unless it has succeeded with the same `recipe` before.
fn once(name: &str, recipe: &str, install: impl FnOnce() -> Result<()>) -> Result<()> {
    let stamp = tools().join(format!("{name}.installed"));
    if fs::read_to_string(&stamp).is_ok_and(|done| done == recipe) {
        return Ok(());
    }
    eprintln!("Installing {name} into {}", tools().display());
    fs::create_dir_all(tools())?;
    install()?;
    Ok(fs::write(stamp, recipe)?)
}

fn pip(name: &str, requirements: &str) -> Result<()> {
    let recipe = fs::read_to_string(repository().join(requirements))?;
    once(name, &recipe, || {
        run(command("python3", "-m venv").arg(tools().join("python")))?;
        let install = "-m pip install --quiet --disable-pip-version-check -r";
        run(command(tool("python"), install).arg(requirements))
    })
}

pub fn install_sandbox() -> Result<()> {
    pip("sandbox", "sandbox/requirements.txt")
}

pub fn install_all() -> Result<()> {
    install_sandbox()?;
    pip("checkers", "sandbox/requirements-test.txt")?;
    once("programs", PROGRAMS, || {
        run(command(tool("python"), "sandbox/tools.py")
            .arg(tools().join("conda"))
            .args(PROGRAMS.split(' ')))
    })?;
    once("cluster-api", CLUSTER_API_VERSION, install_cluster_api)?;
    once("next-core", NEXT_CORE_VERSION, install_next_core)?;
    once("promtool", PROMETHEUS_VERSION, install_promtool)
}

fn go_in(folder: &Path, words: &str) -> Command {
    let mut go = command(tool("go"), words);
    go.env("GOBIN", folder)
        .env("CGO_ENABLED", "0")
        .env_remove("GOROOT")
        .current_dir(folder);
    go
}

/// Its go.mod has a `replace`, so it builds only as a dependency of another module.
fn install_next_core() -> Result<()> {
    let folder = tools().join("next-core");
    fs::create_dir_all(&folder)?;
    let module = format!(
        "module rig\ngo 1.26.0\nrequire {CLUSTER_API} {NEXT_CORE_VERSION}\n\
         replace {CLUSTER_API}/api => {CLUSTER_API}/api {NEXT_CORE_VERSION}\n"
    );
    fs::write(folder.join("go.mod"), module)?;
    let build = format!("build -mod=mod -o next-core {CLUSTER_API}/core");
    run(&mut go_in(&folder, &build))?;
    link_source(&folder, NEXT_CORE_VERSION)
}

/// conda-forge's Prometheus lacks it. Its go.mod has a `replace` too.
fn install_promtool() -> Result<()> {
    let folder = tools().join("prometheus");
    fs::create_dir_all(&folder)?;
    let module = format!("module rig\ngo 1.26.0\nrequire {PROMETHEUS} {PROMETHEUS_VERSION}\n");
    fs::write(folder.join("go.mod"), module)?;
    // The tag leaves out service discovery, with the SDK of every cloud.
    let build = format!("build -mod=mod -tags remove_all_sd {PROMETHEUS}/cmd/promtool");
    run(&mut go_in(&folder, &build))
}

fn install_cluster_api() -> Result<()> {
    let folder = tools().join("cluster-api");
    fs::create_dir_all(&folder)?;
    // Each package, the name under which Go installs it, and the name that we give it.
    let programs = [
        ("", "cluster-api", "core"),
        ("/bootstrap/kubeadm", "kubeadm", "bootstrap"),
        ("/controlplane/kubeadm", "kubeadm", "control-plane"),
        ("/cmd/clusterctl", "clusterctl", "clusterctl"),
    ];
    for (package, built, name) in programs {
        let package = format!("{CLUSTER_API}{package}@{CLUSTER_API_VERSION}");
        run(go_in(&folder, "install").arg(package))?;
        fs::rename(folder.join(built), folder.join(name))?;
    }
    link_source(&folder, CLUSTER_API_VERSION)
}

/// Its CRDs and webhook configurations are in its source.
fn link_source(folder: &Path, version: &str) -> Result<()> {
    let module = format!("{CLUSTER_API}@{version}");
    let source = read(go_in(folder, "list -m -f {{.Dir}}").arg(module))?;
    run(command("ln", "-sfn")
        .arg(source.trim())
        .arg(folder.join("source")))
}
