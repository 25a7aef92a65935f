//! Lifecycles to watch: in the sandbox, or in the user's own account.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::UNIX_EPOCH;

use anyhow::{Result, ensure};
use serde_json::json;
use slackwater_rig::{Account, Sandbox, repository};

use crate::shell::{binary, build, run};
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
    let binary = binary("dev")?;
    in_sandbox("eu-west-1", |account| {
        lifecycle(|| account.command(&binary))
    })
}

pub fn smoke(region: &str, is_in_sandbox: bool) -> Result<()> {
    let binary = binary("dev")?;
    let beliefs = build("-p slackwater-beliefs")?;
    if is_in_sandbox {
        return in_sandbox(region, |account| {
            lifecycle(|| account.command(&binary))?;
            // As in AWS, things take time.
            let seconds = json!({"nat": 2, "nat_deletion": 2, "balancer": 1, "instance": 1, "termination": 2, "drain": 30, "hook": 600});
            account.configure(json!({"seconds": seconds}));
            run(account.command(&beliefs).arg(region))
        });
    }
    let name = format!("slackwater-smoke-{}", UNIX_EPOCH.elapsed()?.as_secs());
    println!(
        "If this is cut short, clean up with: CLUSTER_NAME={name} AWS_REGION={region} slackwater destroy -f {EXAMPLE}"
    );
    let lived = lifecycle(|| {
        let mut command = Command::new(&binary);
        command.env("CLUSTER_NAME", &name).env("AWS_REGION", region);
        command
    });
    let mut check = Command::new(beliefs);
    check.arg(region);
    if lived.is_ok() {
        // In our place, so that after Ctrl-C the prompt waits for its clean-up.
        return Err(check.exec().into());
    }
    // A belief that fails may be why the cluster did.
    lived.and(run(&mut check))
}

/// The account holds someone else's network, and must end as it began.
fn in_sandbox(region: &str, work: impl FnOnce(&Account) -> Result<()>) -> Result<()> {
    install_sandbox()?;
    let sandbox = Sandbox::start();
    let account = sandbox.new_account(region);
    account.lend_vpc();
    let before = account.facts();
    work(&account)?;
    ensure!(account.facts() == before, "the sandbox is not as it was");
    println!("\nThe sandbox is as it was before.");
    Ok(())
}

pub fn sandbox(has_stock_roles: bool) -> Result<()> {
    let binary = binary("dev")?;
    install_sandbox()?;
    let sandbox = Sandbox::start();
    let account = sandbox.new_account("eu-west-1");
    if has_stock_roles {
        account.add_stock_roles();
    }
    eprintln!("The sandbox runs until Ctrl-C. Paste this into another shell:\n");
    println!("unset AWS_PROFILE AWS_SESSION_TOKEN");
    for (name, value) in account.variables() {
        println!("export {name}={value}");
    }
    let folder = binary.parent().unwrap_or(&binary);
    println!("export PATH=\"{}:$PATH\"", folder.display());
    loop {
        std::thread::park();
    }
}
