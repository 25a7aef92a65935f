//! Records what a release writes to AWS and to objects, and the interfaces that it offers.

mod clusters;
mod command_line;
mod controller;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use slackwater_rig::pin::{Front, OTHERS_WRITES, Recording, WRITES};
use slackwater_rig::{Account, Sandbox};

use crate::checks::isolated;
use crate::shell;

#[derive(clap::Args)]
pub struct Options {
    /// The release's binary
    #[arg(long, value_name = "PATH")]
    binary: PathBuf,
    /// A new folder, such as crates/slackwater/tests/format-2
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
    /// Set once this process runs in a network of its own
    #[arg(long, hide = true)]
    isolated: bool,
}

pub fn run(options: &Options) -> Result<()> {
    ensure!(
        !options.out.exists(),
        "{} exists, and a recording is never changed",
        options.out.display()
    );
    if !options.isolated {
        crate::tools::install_all()?;
        let mut again = Command::new(std::env::current_exe()?);
        again.args(std::env::args_os().skip(1)).arg("--isolated");
        if let Some(mut isolated) = isolated(&again) {
            return shell::run(isolated.current_dir(std::env::current_dir()?));
        }
    }
    let binary = options.binary.canonicalize().context("--binary")?;
    let sandbox = Sandbox::start();
    for front in [Front::CommandLine, Front::Controller] {
        let recording = Recording::new(&options.out, front);
        let account = recording.account(&sandbox);
        account.start_recording();
        let objects = clusters::objects(front, account.lend_vpc());
        let others_writes = account.recording();
        recording.save_writes(OTHERS_WRITES, &others_writes);
        match front {
            Front::CommandLine => command_line::record(&binary, &account, &recording, &objects),
            Front::Controller => controller::record(&binary, &account, &recording, &objects),
        }
        save_writes_after(others_writes.len(), &account, &recording);
        println!("Recorded {}", recording.folder().display());
    }
    Ok(())
}

fn save_writes_after(skipped: usize, account: &Account, recording: &Recording) {
    let writes: Vec<Value> = account.recording().into_iter().skip(skipped).collect();
    recording.save_writes(WRITES, &writes);
}
