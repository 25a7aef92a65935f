//! A plan as a comment on a pull request.
//!
//! Whatever may quote a user stands in a code block, where it can neither be markup nor mention anyone. No line can end
//! a block, since each starts with a word or a sign of ours.

use slackwater_lifecycle::batch::Level;
use slackwater_plan::Change;

use super::plan::{Section, closing_lines, sections};
use super::review::Review;
use super::rows::{self, Row};
use super::{count, safe};

/// GitHub takes 65,536 characters in a comment.
const MOST_BYTES: usize = 60_000;
/// So that a flood of warnings leaves room for the changes.
const MOST_BYTES_OF_REMARKS: usize = 15_000;
/// A longer cluster starts folded.
const MOST_ROWS_UNFOLDED: usize = 40;

pub fn render(review: &Review) -> String {
    let sections = sections(review);
    let mut comment = Comment {
        text: format!("### Slackwater plan: {}\n", headline(review)),
        left_out: 0,
    };
    comment.add_block(
        "text",
        closing_lines(review, &sections),
        MOST_BYTES_OF_REMARKS,
    );
    comment.add_block("diff", remarks(review), MOST_BYTES_OF_REMARKS);
    for section in &sections {
        comment.add_section(section);
    }
    if comment.left_out > 0 {
        let lines = count(comment.left_out, "line");
        comment.text += &format!(
            "\n**Cut short: {lines} did not fit.** `slackwater plan` without `-o markdown` shows all.\n"
        );
    }
    comment.text
}

fn headline(review: &Review) -> String {
    let changed = review
        .clusters
        .iter()
        .filter(|cluster| cluster.has_changes())
        .count();
    let numbers = [
        (review.errors().len(), "error"),
        (changed, "changed cluster"),
        (review.count_warnings(), "warning"),
    ];
    let parts: Vec<_> = numbers
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| count(number, noun))
        .collect();
    if parts.is_empty() {
        "no changes".into()
    } else {
        parts.join(", ")
    }
}

/// They come first, so that no fold hides them.
fn remarks(review: &Review) -> Vec<String> {
    let mut lines: Vec<_> = review
        .errors()
        .iter()
        .map(|error| format!("- Error: {error}"))
        .collect();
    lines.extend(
        review
            .findings_at(Level::Warning)
            .map(|finding| format!("! Warning: {}", finding.text)),
    );
    for cluster in &review.clusters {
        lines.extend(
            cluster
                .warnings()
                .iter()
                .map(|warning| format!("! Warning: {}: {warning}", cluster.title())),
        );
    }
    lines.extend(
        review
            .findings_at(Level::Note)
            .map(|finding| format!("# {}", finding.text)),
    );
    lines
}

struct Comment {
    text: String,
    left_out: usize,
}

impl Comment {
    fn add_section(&mut self, section: &Section) {
        let is_repeated = |row: &&Row| matches!(row, Row::Warning(_)) && !section.is_paused;
        let lines: Vec<_> = section
            .rows
            .iter()
            .filter(|row| !is_repeated(row))
            .map(diff_line)
            .collect();
        if self.text.len() > MOST_BYTES {
            self.left_out += lines.len();
        } else if !lines.is_empty() {
            let tally = rows::tally(section.rows.iter())
                .map(|tally| format!(": {tally}"))
                .unwrap_or_default();
            let open = if lines.len() <= MOST_ROWS_UNFOLDED {
                " open"
            } else {
                ""
            };
            self.text += &format!(
                "\n<details{open}><summary>{}{tally}</summary>\n",
                as_html(&section.heading)
            );
            self.add_block("diff", lines, MOST_BYTES);
            self.text += "\n</details>\n";
        }
    }

    /// The comment grows no longer than `limit` by it.
    fn add_block(&mut self, language: &str, lines: Vec<String>, limit: usize) {
        if lines.is_empty() {
            return;
        }
        self.text += &format!("\n```{language}\n");
        for line in lines.iter().map(|line| safe(line)) {
            if self.text.len() + line.len() < limit {
                self.text += &(line + "\n");
            } else {
                self.left_out += 1;
            }
        }
        self.text += "```\n";
    }
}

/// A diff is coloured by its first column, and knows a change as `!`.
fn diff_line(row: &Row) -> String {
    let sign = |change: Change| match change {
        Change::Create | Change::Delete => change.sign(),
        Change::Update | Change::Wait => '!',
    };
    match row {
        Row::Resource(change, text) | Row::Machines(change, text) => {
            format!("{} {text}", sign(*change))
        }
        Row::Detail(line) if line.asked_by.is_empty() => {
            format!("{}     {}", sign(line.change), line.text)
        }
        Row::Detail(line) => format!(
            "{}     {}  # {}",
            sign(line.change),
            line.text,
            line.asked_by.join(", ")
        ),
        Row::Warning(text) => format!("! Warning: {text}"),
        Row::Text(text) => format!("# {text}").trim_end().into(),
    }
}

fn as_html(text: &str) -> String {
    let escape = |c: char| {
        if c.is_ascii_alphanumeric() || " ,./-".contains(c) {
            c.to_string()
        } else {
            format!("&#{};", u32::from(c))
        }
    };
    safe(text).chars().map(escape).collect()
}
