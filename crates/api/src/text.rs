//! Checks of free text against what AWS accepts.

use slackwater_plan::value::{Cidr, Tags};

use crate::{Findings, Path};

/// AWS allows 50 on a resource.
const MOST_TAGS: usize = 50;

/// What Go's `strconv.ParseBool` takes.
pub(crate) fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

pub(crate) fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

impl Findings {
    /// `reserved` is how many tags of our own go beside these.
    pub(crate) fn check_tags(&mut self, path: &Path, tags: &Tags, reserved: usize) {
        let room = MOST_TAGS - reserved;
        self.error_if(
            tags.len() > room,
            path,
            format!(
                "{} tags are too many: beside ours, AWS has room for {room}",
                tags.len()
            ),
        );
        for (key, value) in tags {
            let path = &path.key(key);
            self.error_if(
                !(1..=128).contains(&key.chars().count()),
                path,
                "a tag key has 1 to 128 characters",
            );
            self.error_if(
                value.chars().count() > 256,
                path,
                "a tag value has at most 256 characters",
            );
            self.error_if(
                key.to_ascii_lowercase().starts_with("aws:"),
                path,
                "AWS reserves tag keys that start with aws:",
            );
            let is_allowed = |c: &char| {
                c.is_alphanumeric()
                    || c.is_whitespace() && !c.is_control()
                    || "_.:/=+-@".contains(*c)
            };
            if let Some(refused) = key.chars().chain(value.chars()).find(|c| !is_allowed(c)) {
                self.error(
                    path,
                    format!(
                        "AWS refuses {refused:?} in a tag: use letters, digits, spaces and _.:/=+-@"
                    ),
                );
            }
        }
    }

    pub(crate) fn check_description(&mut self, path: &Path, text: &str) {
        const SIGNS: &str = " ._-:/()#,@[]+=&;{}!$*";
        self.error_if(
            text.len() > 255,
            path,
            "a description has at most 255 characters",
        );
        if let Some(refused) = text
            .chars()
            .find(|c| !c.is_ascii_alphanumeric() && !SIGNS.contains(*c))
        {
            self.error(
                path,
                format!(
                    "AWS refuses {refused:?} in a description: use ASCII letters, digits and{SIGNS}"
                ),
            );
        }
    }

    pub(crate) fn check_key_name(&mut self, path: &Path, name: Option<&str>) {
        let is_valid = |name: &str| {
            name.len() <= 255
                && name.trim() == name
                && name.chars().all(|c| (' '..='~').contains(&c))
        };
        self.error_if(
            !name.is_none_or(is_valid),
            path,
            "a key name is up to 255 printable ASCII characters, with no space at either end",
        );
    }

    /// `ipv6` is the family that the field takes, if only one.
    pub(crate) fn cidr(&mut self, path: &Path, text: &str, ipv6: Option<bool>) -> Option<Cidr> {
        let cidr: Cidr = self.take(path, text.parse())?;
        if ipv6.is_some_and(|ipv6| ipv6 != cidr.is_ipv6()) {
            self.error(
                path,
                format!(
                    "{cidr} is not an {} range",
                    if cidr.is_ipv6() { "IPv4" } else { "IPv6" }
                ),
            );
            return None;
        }
        Some(cidr)
    }

    pub(crate) fn optional_cidr(&mut self, path: &Path, text: &str, ipv6: bool) -> Option<Cidr> {
        given(text).and_then(|text| self.cidr(path, &text, Some(ipv6)))
    }
}
