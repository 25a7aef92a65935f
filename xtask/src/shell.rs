//! Running other programs.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use slackwater_rig::repository;

/// `words` are split at spaces.
pub fn command(program: impl AsRef<OsStr>, words: &str) -> Command {
    let mut command = Command::new(program);
    command
        .args(words.split_whitespace())
        .current_dir(repository());
    command
}

pub fn cargo(words: &str) -> Command {
    let mut cargo = command("cargo", words);
    // Build scripts watch these, so passing on our own would rebuild the SDK.
    for (name, _) in std::env::vars() {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo
}

pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = command
        .status()
        .with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "{program} failed: {status}");
    Ok(())
}

/// Runs a command, and returns what it printed.
pub fn read(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    let program = command.get_program().display();
    let status = output.status;
    ensure!(status.success(), "{program} failed: {status}");
    Ok(String::from_utf8(output.stdout)?)
}

/// Builds `slackwater` with a profile, and returns its path.
pub fn binary(profile: &str) -> Result<PathBuf> {
    build(&format!("-p slackwater --profile {profile}"))
}

/// Builds the one executable that `words` select, and returns its path.
pub fn build(words: &str) -> Result<PathBuf> {
    let mut build = cargo("build --locked --message-format=json-render-diagnostics");
    let messages = read(build.args(words.split(' ')))?;
    let last = messages.lines().rev().find_map(executable_in);
    last.context("cargo built no executable")
}

fn executable_in(message: &str) -> Option<PathBuf> {
    let message: Value = serde_json::from_str(message).ok()?;
    message["executable"].as_str().map(PathBuf::from)
}
