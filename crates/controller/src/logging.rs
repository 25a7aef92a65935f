//! Where logs go, and how much of them.

use std::io::IsTerminal;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::flags::{Flags, LogFormat};

pub fn start(flags: &Flags) {
    let ours = if flags.verbosity >= 4 {
        Level::DEBUG
    } else {
        Level::INFO
    };
    // The libraries' own debug output would include request bodies.
    let targets = Targets::new()
        .with_target("slackwater", ours)
        .with_default(Level::WARN);
    let registry = tracing_subscriber::registry().with(targets);
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false);
    match flags.logging_format {
        LogFormat::Text => registry
            .with(layer.with_ansi(std::io::stderr().is_terminal()))
            .init(),
        LogFormat::Json => registry
            .with(layer.json().flatten_event(true).with_span_list(false))
            .init(),
    }
}
