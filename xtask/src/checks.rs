//! Tests and lints.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use slackwater_rig::{repository, tool, tools};

use crate::shell::{cargo, command, run};

const THREADS: &str = "RUST_TEST_THREADS";

/// How much of a failed test's message is repeated at the end.
const PANIC_LINES: usize = 20;

/// Brings loopback up, then becomes the command that follows.
const WITH_LOOPBACK: &str = "import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH14x', b'lo', 0x41))
os.execvp(sys.argv[1], sys.argv[1:])";

/// Cluster API's managers listen on every interface, so they get a network with only loopback, where the system allows.
pub fn isolated(inner: &Command) -> Option<Command> {
    let unshare = || command("unshare", "--net --map-root-user");
    let probe = unshare().arg("true").stderr(Stdio::null()).status();
    if !probe.is_ok_and(|status| status.success()) {
        return None;
    }
    let mut outer = unshare();
    outer
        .arg(tool("python"))
        .args(["-c", WITH_LOOPBACK])
        .arg(inner.get_program())
        .args(inner.get_args());
    for (name, value) in inner.get_envs() {
        match value {
            Some(value) => outer.env(name, value),
            None => outer.env_remove(name),
        };
    }
    Some(outer)
}

pub fn test(shared: Option<PathBuf>, arguments: &[String]) -> Result<()> {
    crate::tools::install_all()?;
    run(&mut cargo("test --locked --workspace --no-run"))?;
    let scratch = tempfile::tempdir()?;
    let mut tests = cargo("test --offline --workspace --no-fail-fast");
    tests.args(arguments).env("TMPDIR", scratch.path());
    if std::env::var_os(THREADS).is_none() {
        // A test spends a third of its time waiting for other processes.
        let cores = std::thread::available_parallelism()?.get();
        tests.env(THREADS, (cores + cores / 2).to_string());
    }
    if !arguments.iter().any(|argument| argument == "--") {
        tests.arg("--");
    }
    match shared {
        Some(folder) => tests.env("SLACKWATER_SHARED", folder.canonicalize()?),
        None => {
            eprintln!("Leaving out the tests named with_capas_files, which need --shared FOLDER.");
            tests.args(["--skip", "with_capas_files"])
        }
    };
    let isolated = isolated(&tests);
    if isolated.is_none() {
        eprintln!(
            "This system gives no network namespace, so Cluster API's webhooks listen on every interface."
        );
    }
    run_and_repeat_panics(&mut isolated.unwrap_or(tests))
}

/// Whoever sees only the end of a long log still learns why each test failed.
fn run_and_repeat_panics(tests: &mut Command) -> Result<()> {
    let mut child = tests.stdout(Stdio::piped()).spawn()?;
    let stdout = child.stdout.take().context("the tests have no output")?;
    let mut panics = Vec::new();
    let mut lines_to_keep = 0;
    for line in BufReader::new(stdout).lines() {
        let line = line?;
        println!("{line}");
        if line.contains(" panicked at ") {
            lines_to_keep = PANIC_LINES;
        } else if line.starts_with("stack backtrace:") || line.starts_with("---") {
            lines_to_keep = 0;
        }
        if lines_to_keep > 0 {
            lines_to_keep -= 1;
            panics.push(line);
        }
    }
    let status = child.wait()?;
    ensure!(
        status.success(),
        "the tests failed: {status}\n{}",
        panics.join("\n")
    );
    Ok(())
}

pub fn lint() -> Result<()> {
    crate::tools::install_all()?;
    lint_rust()?;
    lint_python()?;
    lint_scripts()
}

fn lint_rust() -> Result<()> {
    run(&mut cargo("fmt --all --check"))?;
    let mut clippy = cargo("clippy --locked --workspace --all-targets -- -D warnings");
    run(&mut clippy)
}

fn lint_python() -> Result<()> {
    let python = |name, words| {
        run(command(tool(name), words)
            .current_dir(repository().join("sandbox"))
            .env("MYPY_CACHE_DIR", tools().join("mypy")))
    };
    python("ruff", "check --no-cache")?;
    python("ruff", "format --no-cache --check")?;
    python("mypy", ".")
}

fn lint_scripts() -> Result<()> {
    let scripts = ".ci/run crates/plan/src/machine/fetch-bootstrap-data.sh";
    run(&mut command(tool("shellcheck"), scripts))?;
    run(command(tool("actionlint"), "-shellcheck")
        .arg(tool("shellcheck"))
        .arg(".github/workflows/release.yml"))
}
