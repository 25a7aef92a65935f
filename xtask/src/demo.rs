//! Lifecycles to watch: in the sandbox, or in the user's own account.

use std::path::Path;
use std::process::Command;
use std::time::UNIX_EPOCH;

use anyhow::{Result, ensure};
use slackwater_rig::{Sandbox, repository};

use crate::shell::{binary, run};
use crate::tools::install_sandbox;

const EXAMPLE: &str = "examples/minimal.yaml";

/// Applies the example, checks that it holds still, and destroys it whatever happened.
fn lifecycle(slackwater: impl Fn() -> Command) -> Result<()> {
    let step = |words: &str| {
        println!("\n$ slackwater {words} -f {EXAMPLE}");
        run(slackwater()
            .args(words.split(' '))
            .args(["-f", EXAMPLE])
            .current_dir(repository()))
    };
    let built = step("apply --yes").and_then(|()| step("plan --detailed-exitcode"));
    let destroyed = step("destroy --yes").and_then(|()| step("plan --destroy --detailed-exitcode"));
    destroyed.and(built)
}

pub fn demo() -> Result<()> {
    smoke("eu-west-1", true)
}

pub fn smoke(region: &str, in_sandbox: bool) -> Result<()> {
    let binary = binary("dev")?;
    if in_sandbox {
        smoke_in_sandbox(&binary, region)
    } else {
        smoke_in_aws(&binary, region)
    }
}

fn smoke_in_sandbox(binary: &Path, region: &str) -> Result<()> {
    install_sandbox()?;
    let sandbox = Sandbox::start();
    let account = sandbox.new_account(region);
    let before = account.facts();
    lifecycle(|| account.command(binary))?;
    ensure!(account.facts() == before, "the sandbox is not as it was");
    println!("\nThe sandbox is as it was before.");
    Ok(())
}

fn smoke_in_aws(binary: &Path, region: &str) -> Result<()> {
    let name = format!("slackwater-smoke-{}", UNIX_EPOCH.elapsed()?.as_secs());
    println!(
        "If this is cut short, clean up with: CLUSTER_NAME={name} AWS_REGION={region} slackwater destroy -f {EXAMPLE}"
    );
    lifecycle(|| {
        let mut command = Command::new(binary);
        command.env("CLUSTER_NAME", &name).env("AWS_REGION", region);
        command
    })
}

pub fn sandbox() -> Result<()> {
    let binary = binary("dev")?;
    install_sandbox()?;
    let sandbox = Sandbox::start();
    eprintln!("The sandbox runs until Ctrl-C. Paste this into another shell:\n");
    println!("unset AWS_PROFILE AWS_SESSION_TOKEN");
    for (name, value) in sandbox.new_account("eu-west-1").variables() {
        println!("export {name}={value}");
    }
    let folder = binary.parent().unwrap_or(&binary);
    println!("export PATH=\"{}:$PATH\"", folder.display());
    loop {
        std::thread::park();
    }
}
