//! All that is printed. Results go to stdout and everything else to stderr.

pub mod data;
pub mod describe;
pub mod describe_data;
mod describe_eks;
pub mod fields;
pub mod list;
pub mod markdown;
pub mod mermaid;
pub mod plan;
pub mod progress;
pub mod review;
mod rows;
pub mod summary;
mod table;

use std::io::{self, Write};

use console::style;
pub use slackwater_api::printable::line as safe;
use slackwater_lifecycle::batch::{Finding, Level};

/// A reader that has seen enough, such as `head`, is no error.
pub fn result(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// For text that is safe already.
pub fn raw_note(text: &str) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn note(text: &str) {
    raw_note(&safe(text));
}

pub fn finding(finding: &Finding) {
    match finding.level {
        Level::Warning => warning(&finding.text),
        Level::Note => note(&format!("note: {}", finding.text)),
        // They come at the end.
        Level::Error => {}
    }
}

pub fn warning(text: &str) {
    let label = style("warning:").for_stderr().yellow().bold();
    raw_note(&format!("{label} {}", safe(text)));
}

pub fn error(text: &str) {
    let label = style("error:").for_stderr().red().bold();
    raw_note(&format!("{label} {}", safe(text)));
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
