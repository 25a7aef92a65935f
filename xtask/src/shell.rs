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
    let is_of_this_run = |name: &str| {
        ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|start| name.starts_with(start))
    };
    std::env::vars()
        .filter(|(name, _)| is_of_this_run(name))
        .for_each(|(name, _)| _ = cargo.env_remove(name));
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

pub fn read(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(
        output.status.success(),
        "{} failed: {}",
        command.get_program().display(),
        output.status
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// Builds `slackwater` with a profile, and returns its path.
pub fn binary(profile: &str) -> Result<PathBuf> {
    let messages = read(
        cargo("build --locked -p slackwater --message-format=json-render-diagnostics --profile")
            .arg(profile),
    )?;
    let path = messages.lines().rev().find_map(|line| {
        Some(
            serde_json::from_str::<Value>(line).ok()?["executable"]
                .as_str()?
                .into(),
        )
    });
    path.context("cargo built no executable")
}
