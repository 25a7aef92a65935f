//! All that reading the files found, with the lines that it is about.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::documents::Document;
use super::tree::Place;
use super::variables::Filled;
use crate::show::{self, safe};

/// Past this, more messages would only bury the first.
const MOST_SHOWN: usize = 200;
const WIDEST_SNIPPET: usize = 2000;

pub struct Source {
    pub document: Document,
    pub filled: Filled,
    /// It may hold a Secret's data, so none of its lines is shown.
    pub is_secret: bool,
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
    pub checked: usize,
}

impl Report {
    pub fn errors(&self) -> usize {
        self.errors
    }

    pub(super) fn skip(&mut self, label: String) {
        self.skipped.push(label);
    }

    pub(super) fn error(&mut self, message: &str) {
        self.errors += 1;
        self.add(Group::with_title(Level::ERROR.primary_title(safe(message))));
    }

    pub(super) fn at(&mut self, severity: Severity, source: &Source, place: Place, message: &str) {
        self.errors += usize::from(severity == Severity::Error);
        if self.messages.len() >= MOST_SHOWN {
            return;
        }
        let title = if severity == Severity::Error {
            Level::ERROR
        } else {
            Level::WARNING
        }
        .primary_title(safe(message));
        let origin = source
            .filled
            .origins
            .get(place.line)
            .or(source.filled.origins.last())
            .copied()
            .unwrap_or_default();
        let (file, number) = (
            safe(&source.document.file),
            source.document.first_line + origin,
        );
        let line = source.document.text.lines().nth(origin).unwrap_or_default();
        if source.is_secret || line.len() > WIDEST_SNIPPET {
            return self.add(title.element(Origin::path(file).line(number)));
        }
        // The line is shown as it was written. Where variables changed it, columns no longer apply.
        let offset = |column| {
            line.char_indices()
                .nth(column)
                .map_or(line.len(), |(offset, _)| offset)
        };
        let span = match source.filled.text.lines().nth(place.line) == Some(line) {
            true => offset(place.column)..offset(place.column + place.width.max(1)),
            false => line.len() - line.trim_start().len()..line.len(),
        };
        self.add(
            title.element(
                Snippet::source(line)
                    .line_start(number)
                    .path(file)
                    .annotation(AnnotationKind::Primary.span(span)),
            ),
        );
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
        self.messages
            .iter()
            .for_each(|message| show::raw_note(&format!("{message}\n")));
        if let Some((shown, others)) =
            Some(self.skipped.split_at(self.skipped.len().min(MOST_SHOWN)))
                .filter(|it| !it.0.is_empty())
        {
            let more = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            show::note(&format!("Skipped: {}{more}.", shown.join(", ")));
        }
    }
}
