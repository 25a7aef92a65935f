//! Lifecycles to watch: in the sandbox, or in the user's own account.

use std::process::Command;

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
        install_sandbox()?;
        let sandbox = Sandbox::start();
        let account = sandbox.new_account(region);
        let before = account.facts();
        lifecycle(|| account.command(&binary))?;
        ensure!(account.facts() == before, "the sandbox is not as it was");
        println!("\nThe sandbox is as it was before.");
        return Ok(());
    }
    let name = format!(
        "slackwater-smoke-{}",
        std::time::UNIX_EPOCH.elapsed()?.as_secs()
    );
    println!(
        "If this is cut short, clean up with: CLUSTER_NAME={name} AWS_REGION={region} slackwater destroy -f {EXAMPLE}"
    );
    lifecycle(|| {
        let mut command = Command::new(&binary);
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
    sandbox
        .new_account("eu-west-1")
        .variables()
        .iter()
        .for_each(|(name, value)| println!("export {name}={value}"));
    println!(
        "export PATH=\"{}:$PATH\"",
        binary.parent().unwrap_or(&binary).display()
    );
    loop {
        std::thread::park();
    }
}
