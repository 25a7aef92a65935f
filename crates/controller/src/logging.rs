//! Where logs go, and how much of them.

use std::io::{self, Write};

use slackwater_api::printable;
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::flags::{Flags, LogFormat};

pub fn start(flags: &Flags) {
    let ours = if flags.verbosity >= 4 {
        Level::DEBUG
    } else {
        Level::INFO
    };
    // The libraries' own debug output would include request bodies. What the Kubernetes client warns of, we report.
    let targets = Targets::new()
        .with_target("slackwater", ours)
        .with_target("kube", LevelFilter::OFF)
        .with_default(Level::WARN);
    let registry = tracing_subscriber::registry().with(targets);
    let format = flags.logging_format;
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(move || PrintableLog(format))
        .with_ansi(false)
        .with_target(false);
    match format {
        LogFormat::Text => registry.with(layer).init(),
        LogFormat::Json => registry
            .with(layer.json().flatten_event(true).with_span_list(false))
            .init(),
    }
}

/// Each write is one whole entry, whichever library it comes from.
struct PrintableLog(LogFormat);

impl Write for PrintableLog {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(entry);
        let text = text.trim_end_matches('\n');
        let line = match self.0 {
            LogFormat::Text => printable::line(text),
            LogFormat::Json => printable::json(&printable::without_passwords(text)),
        };
        io::stderr().write_all((line + "\n").as_bytes())?;
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
