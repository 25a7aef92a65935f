//! Text on its way to a terminal, a log, an event or a status. It may quote anyone, so it loses what would steer a
//! terminal and the passwords of URLs.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::Regex;

type Pattern = LazyLock<Option<Regex>>;

/// A password may hold any sign, so this runs to the last `@`.
static IN_URL: Pattern = LazyLock::new(|| Regex::new(r#"://(?:\\"|[^\s"])*@"#).ok());
static IN_ANY_WORD: Pattern = LazyLock::new(|| Regex::new(r#"([\w"]):(?:\\"|[^\s"])*@"#).ok());

pub fn is_steering(c: char) -> bool {
    let changes_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || changes_direction
}

pub fn line(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for c in without_passwords(text).chars() {
        if is_steering(c) {
            printable.extend(c.escape_default());
        } else {
            printable.push(c);
        }
    }
    printable
}

/// For a message about input that is wrong, where a URL may lack its scheme.
pub fn quoting_input(text: &str) -> String {
    line(&mask(&IN_ANY_WORD, text, "$1:***@"))
}

pub fn without_passwords(text: &str) -> Cow<'_, str> {
    mask(&IN_URL, text, "://***@")
}

/// The same JSON, with escapes for the steering characters that JSON allows in a string as they are.
pub fn json(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for c in text.chars() {
        if c >= ' ' && is_steering(c) {
            printable += &format!("\\u{:04x}", u32::from(c));
        } else {
            printable.push(c);
        }
    }
    printable
}

fn mask<'a>(pattern: &Pattern, text: &'a str, replacement: &str) -> Cow<'a, str> {
    if !text.contains('@') {
        return text.into();
    }
    let masked = pattern.as_ref();
    masked.map_or(replacement.to_owned().into(), |pattern| {
        pattern.replace_all(text, replacement)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_shown_and_not_obeyed() {
        assert_eq!(line("a\u{1b}[2J\n\u{9b}é"), r"a\u{1b}[2J\n\u{9b}é");
        assert_eq!(json("[\n\"\u{9b}\u{202e}é\"]"), "[\n\"\\u009b\\u202eé\"]");
    }

    #[test]
    fn a_password_is_hidden_and_an_address_is_not() {
        assert_eq!(
            line("http://ann:p@s/s@proxy:3128 for owner:ann@example.com"),
            "http://***@proxy:3128 for owner:ann@example.com"
        );
        assert_eq!(
            quoting_input(r#"found "ann:pass@proxy""#),
            r#"found "ann:***@proxy""#
        );
        assert_eq!(quoting_input("use _.:/=+-@"), "use _.:/=+-@");
    }
}
