//! All that reading the files found, with the lines that it is about.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use slackwater_api::catalog::ObjectName;
use slackwater_api::printable;
use slackwater_lifecycle::batch::{self, Concern, Finding};

use super::documents::Document;
use super::tree::Place;
use super::variables::Filled;
use crate::show::{self, safe};

/// Past this, more messages would only bury the first.
const MOST_SHOWN: usize = 200;
const WIDEST_SNIPPET: usize = 2000;

/// A URL may have a password or a signature in it, and people put keys where a reference belongs.
const SIGNS_OF_A_SECRET: [&str; 9] = [
    "@",
    "://",
    "proxy",
    "externalid",
    "accesskey",
    "passw",
    "secret",
    "token",
    "userdata",
];

fn can_be_shown(line: &str) -> bool {
    let steers = |c| c != '\t' && printable::is_steering(c);
    if line.len() > WIDEST_SNIPPET || line.contains(steers) {
        return false;
    }
    let line = line.to_lowercase();
    !SIGNS_OF_A_SECRET.iter().any(|sign| line.contains(sign))
}

pub struct Source {
    pub document: Document,
    pub filled: Filled,
    /// It may hold a Secret's data, so none of its lines is shown.
    pub is_secret: bool,
}

impl Source {
    /// The line of the document that a place in the filled text came from, counted from 0.
    fn origin(&self, place: Place) -> usize {
        let origins = &self.filled.origins;
        let origin = origins.get(place.line).or(origins.last());
        origin.copied().unwrap_or_default()
    }

    /// The bytes to underline in `line`, which is shown as it was written.
    fn span(&self, line: &str, place: Place) -> Range<usize> {
        if self.filled.text.lines().nth(place.line) != Some(line) {
            // Variables changed the line, so columns no longer apply.
            let indent = line.len() - line.trim_start().len();
            return indent..line.len();
        }
        let offset = |column| match line.char_indices().nth(column) {
            Some((offset, _)) => offset,
            None => line.len(),
        };
        offset(place.column)..offset(place.column + place.width.max(1))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Default)]
pub struct Report {
    messages: Vec<String>,
    errors: usize,
    skipped: Vec<String>,
    remarks: Vec<String>,
    /// The messages and the remarks again, for a plan to hold.
    pub findings: Vec<Finding>,
}

fn finding(severity: Severity, object: Option<ObjectName>, text: String) -> Finding {
    let advice = Finding::advice(object, text);
    match severity {
        Severity::Warning => advice,
        Severity::Error => Finding {
            level: batch::Level::Error,
            concern: Concern::Invalid,
            ..advice
        },
    }
}

impl Report {
    pub fn errors(&self) -> usize {
        self.errors
    }

    pub(super) fn skip(&mut self, label: String) {
        self.skipped.push(label);
    }

    pub(super) fn remark(&mut self, finding: Finding) {
        self.remarks.push(format!("{}.", finding.text));
        self.findings.push(finding);
    }

    pub(super) fn error(&mut self, message: &str) {
        self.errors += 1;
        self.findings
            .push(finding(Severity::Error, None, safe(message)));
        self.add(Group::with_title(Level::ERROR.primary_title(safe(message))));
    }

    pub(super) fn at(&mut self, severity: Severity, source: &Source, place: Place, message: &str) {
        self.at_found(severity, None, source, || place, message);
    }

    /// The place is looked for only if the message is shown.
    pub(super) fn at_found(
        &mut self,
        severity: Severity,
        object: Option<ObjectName>,
        source: &Source,
        place: impl FnOnce() -> Place,
        message: &str,
    ) {
        if severity == Severity::Error {
            self.errors += 1;
        }
        if self.messages.len() >= MOST_SHOWN {
            return;
        }
        let place = place();
        let level = match severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let message = printable::quoting_input(message);
        let file = safe(&source.document.file);
        let origin = source.origin(place);
        let number = source.document.first_line + origin;
        let line = source.document.text.lines().nth(origin).unwrap_or_default();
        self.findings.push(finding(
            severity,
            object,
            format!("{file}:{number}: {message}"),
        ));
        let title = level.primary_title(message);
        if source.is_secret || !can_be_shown(line) {
            self.add(title.element(Origin::path(file).line(number)));
            return;
        }
        let snippet = Snippet::source(line)
            .line_start(number)
            .path(file)
            .annotation(AnnotationKind::Primary.span(source.span(line, place)));
        self.add(title.element(snippet));
    }

    fn add(&mut self, group: Group) {
        let renderer = if console::colors_enabled_stderr() {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        self.messages.push(renderer.render(&[group]));
    }

    pub fn print(&self) {
        for message in &self.messages {
            show::raw_note(&format!("{message}\n"));
        }
        for remark in &self.remarks {
            show::note(remark);
        }
        if self.skipped.is_empty() {
            return;
        }
        let (shown, others) = self.skipped.split_at(self.skipped.len().min(MOST_SHOWN));
        let shown = shown.join(", ");
        match others.len() {
            0 => show::note(&format!("Skipped: {shown}.")),
            more => show::note(&format!("Skipped: {shown} and {more} more.")),
        }
    }
}
