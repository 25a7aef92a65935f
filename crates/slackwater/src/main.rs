//! The `slackwater` command. It hosts the lifecycle on files: arguments, reading manifests, and showing plans and progress.

mod args;
mod aws_flags;
mod commands;
mod examples;
mod host;
mod input;
mod own_files;
mod show;
mod sign_in;
mod state;
mod trust_flags;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;

use crate::args::Args;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error) => return explain_usage(&error),
    };
    // The work is waiting for the network, and each further thread would keep a heap of its own.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build();
    let result = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        runtime.spawn(return_unused_memory());
        let result = runtime.block_on(commands::run(args));
        // A prompt may still be waiting for a line.
        runtime.shutdown_background();
        result
    });
    result.unwrap_or_else(|error| {
        show::error(&format!("{error:#}"));
        ExitCode::FAILURE
    })
}

/// clap would exit with 2, which here means that a plan has changes.
fn explain_usage(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() {
        return error
            .print()
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    // It quotes the arguments.
    for line in error.to_string().lines() {
        show::note(line);
    }
    ExitCode::FAILURE
}

/// The allocator frees pages only while it is being used, and a controller idles between drift checks.
/// This reaches the heap of its own thread alone.
async fn return_unused_memory() {
    loop {
        tokio::time::sleep(Duration::from_secs(10)).await;
        mimalloc::collect(true);
    }
}
