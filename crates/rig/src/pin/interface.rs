//! What a binary offers, as lines of text under headings. A later version may add lines, and must keep them all.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

#[derive(Default)]
pub struct Interface {
    sections: BTreeMap<String, BTreeSet<String>>,
}

impl Interface {
    /// Reads what [`fmt::Display`] wrote.
    pub fn parse(content: &str) -> Self {
        let mut interface = Self::default();
        let mut heading = "";
        for line in content.lines() {
            match line.strip_prefix("  ") {
                Some(offer) => interface.add(heading, offer),
                None => heading = line,
            }
        }
        interface
    }

    pub fn add(&mut self, heading: &str, line: impl Into<String>) {
        let section = self.sections.entry(heading.to_owned()).or_default();
        section.insert(line.into());
    }

    pub fn headings(&self) -> impl Iterator<Item = &str> {
        self.sections.keys().map(String::as_str)
    }

    /// Each line of ours that `later` lacks, after its heading.
    pub fn missing_from(&self, later: &Self) -> Vec<String> {
        let mut missing = Vec::new();
        for (heading, lines) in &self.sections {
            let later_lines = later.sections.get(heading);
            for line in lines {
                if !later_lines.is_some_and(|later_lines| later_lines.contains(line)) {
                    missing.push(format!("{heading}: {line}"));
                }
            }
        }
        missing
    }
}

impl fmt::Display for Interface {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for (heading, lines) in &self.sections {
            writeln!(formatter, "{heading}")?;
            for line in lines {
                writeln!(formatter, "  {line}")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_addition_is_allowed_and_a_loss_is_named() {
        let pinned = Interface::parse("plan\n  --destroy\n  --output\niam\n  exists\n");
        let later = Interface::parse("plan\n  --new\n  --output\n");
        assert_eq!(
            pinned.missing_from(&later),
            ["iam: exists", "plan: --destroy"]
        );
        assert!(
            pinned
                .missing_from(&Interface::parse(&pinned.to_string()))
                .is_empty()
        );
    }
}
