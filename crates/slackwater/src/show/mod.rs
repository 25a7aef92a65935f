//! All that is printed. Results go to stdout and everything else to stderr.

pub mod data;
pub mod describe;
pub mod fields;
pub mod mermaid;
pub mod plan;
pub mod progress;

use std::io::{self, Write};

use console::style;

/// Tags and descriptions are anyone's text, and must not steer the terminal.
pub fn safe(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        let changes_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || changes_direction {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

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

pub fn error(text: &str) {
    let label = style("error:").for_stderr().red().bold();
    raw_note(&format!("{label} {}", safe(text)));
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    #[test]
    fn escape_sequences_are_shown_and_not_obeyed() {
        assert_eq!(super::safe("a\u{1b}[2J\né"), r"a\u{1b}[2J\né");
    }
}
