//! A plan as a diff, grouped by resource.

use console::{Style, style};
use slackwater_plan::{Change, Line, Notice, Plan, Step, Subject};

use super::{count, safe};
use crate::commands::Planned;

/// One resource with all that happens to it.
struct Entry<'a> {
    subject: &'a Subject,
    change: Change,
    lines: Vec<&'a Line>,
    blockers: Vec<&'a String>,
}

fn entries(plan: &Plan) -> Vec<Entry<'_>> {
    let mut entries: Vec<Entry> = Vec::new();
    for step in plan
        .steps
        .iter()
        .filter(|step| step.change() != Change::Wait)
    {
        let Step {
            subject,
            lines,
            blockers,
            ..
        } = step;
        match entries
            .iter_mut()
            .find(|entry| entry.subject.handle == subject.handle)
        {
            Some(entry) => {
                entry.lines.extend(lines);
                entry.blockers.extend(blockers);
                if step.change() == Change::Delete {
                    (entry.change, entry.lines) = (Change::Delete, Vec::new());
                }
            }
            None => entries.push(Entry {
                subject,
                change: step.change(),
                lines: lines.iter().collect(),
                blockers: blockers.iter().collect(),
            }),
        }
    }
    entries
}

pub fn render(all: &[Planned], colour: bool) -> String {
    let paint = |change| {
        let style = Style::new().force_styling(colour);
        match change {
            Change::Create => style.green(),
            Change::Delete => style.red(),
            Change::Update | Change::Wait => style.yellow(),
        }
    };
    let (mut text, mut changes) = (Vec::new(), Vec::new());
    for planned in all {
        let heading = format!(
            "Cluster {} in account {}, region {}",
            planned.title, planned.account, planned.region
        );
        text.extend([
            style(safe(&heading))
                .force_styling(colour)
                .bold()
                .to_string(),
            String::new(),
        ]);
        let before = text.len();
        let entries: Vec<_> = planned.plans().flat_map(entries).collect();
        let common = common_tags(&entries);
        for entry in &entries {
            let Subject { handle, name } = entry.subject;
            let id = handle
                .id
                .known()
                .filter(|id| id != name && !id.starts_with("arn:"))
                .map(|id| format!(" ({id})"))
                .unwrap_or_default();
            text.push(
                paint(entry.change)
                    .apply_to(safe(&format!(
                        "{} {}{id}",
                        entry.change.sign(),
                        entry.subject
                    )))
                    .to_string(),
            );
            let name_tag = format!("tag Name = {name}");
            let is_news = |line: &&&Line| {
                entry.change != Change::Create
                    || !common.contains(&line.text.as_str()) && line.text != name_tag
            };
            for line in entry.lines.iter().filter(is_news) {
                let asked_by = if line.asked_by.is_empty() {
                    String::new()
                } else {
                    format!("  # {}", line.asked_by.join(", "))
                };
                text.push(format!(
                    "    {}{}",
                    paint(line.change).apply_to(safe(&line.to_string())),
                    style(asked_by).force_styling(colour).dim()
                ));
            }
            text.extend(
                entry
                    .blockers
                    .iter()
                    .map(|blocker| safe(&format!("    ! blocked by {blocker}"))),
            );
            changes.push(entry.change);
        }
        for machine in &planned.deferred {
            text.push(
                paint(Change::Create)
                    .apply_to(safe(&format!(
                        "+ machine {machine}, planned once the cluster stands"
                    )))
                    .to_string(),
            );
            changes.push(Change::Create);
        }
        if !common.is_empty() {
            text.extend([
                String::new(),
                "Each new resource is tagged with its name, and:".into(),
            ]);
            text.extend(
                common
                    .iter()
                    .map(|tag| safe(&format!("    {}", tag.trim_start_matches("tag ")))),
            );
        }
        if text.len() == before && planned.problems().is_empty() {
            text.push(
                if planned.has_changes() {
                    "Nothing to write, but some resources are not ready yet."
                } else {
                    "No changes."
                }
                .into(),
            );
        }
        text.extend(
            planned
                .plans()
                .flat_map(|plan| &plan.notices)
                .map(|notice| match notice {
                    Notice::Kept(what) => safe(&format!("Keeping {what}.")),
                    Notice::Warning(what) => paint(Change::Update)
                        .apply_to(safe(&format!("Warning: {what}.")))
                        .to_string(),
                }),
        );
        text.push(String::new());
    }
    let number = |change| changes.iter().filter(|it| **it == change).count();
    if !changes.is_empty() {
        let (create, update, delete) = (
            count(number(Change::Create), "resource"),
            number(Change::Update),
            number(Change::Delete),
        );
        text.push(format!(
            "Plan: {create} to create, {update} to change, {delete} to delete."
        ));
    }
    text.join("\n").trim_end().to_owned() + "\n"
}

/// The tags that every new resource has, if there are several.
fn common_tags<'a>(entries: &[Entry<'a>]) -> Vec<&'a str> {
    let tags = |entry: &Entry<'a>| {
        entry
            .lines
            .iter()
            .map(|line| line.text.as_str())
            .filter(|text| text.starts_with("tag "))
            .collect::<Vec<_>>()
    };
    let tagged: Vec<_> = entries
        .iter()
        .filter(|entry| entry.change == Change::Create)
        .map(tags)
        .filter(|tags| !tags.is_empty())
        .collect();
    match tagged.split_first() {
        Some((first, rest)) if !rest.is_empty() => first
            .iter()
            .copied()
            .filter(|tag| rest.iter().all(|it| it.contains(tag)))
            .collect(),
        _ => Vec::new(),
    }
}
