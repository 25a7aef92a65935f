//! A plan as text.

use std::collections::BTreeSet;

use console::Style;
use slackwater_lifecycle::batch::{Basis, Concern, Forecast};
use slackwater_plan::Change;

use super::review::{ClusterPlan, Review};
use super::rows::{self, Row};
use super::table::list;
use super::{count, safe};

/// How many objects or places one line names.
const MOST_NAMED: usize = 5;

/// A cluster that has something to say.
pub struct Section {
    pub heading: String,
    pub is_paused: bool,
    pub rows: Vec<Row>,
}

/// `style` is the base of all styles, and says whether colours are on.
pub fn render(review: &Review, style: &Style) -> String {
    let sections = sections(review);
    let mut lines = Vec::new();
    for section in &sections {
        lines.push(
            style
                .clone()
                .bold()
                .apply_to(safe(&section.heading))
                .to_string(),
        );
        lines.push(String::new());
        lines.extend(section.rows.iter().map(|row| paint_row(row, style)));
        lines.push(String::new());
    }
    lines.extend(
        closing_lines(review, &sections)
            .iter()
            .map(|line| safe(line)),
    );
    match lines.join("\n").trim_end() {
        "" => String::new(),
        text => format!("{text}\n"),
    }
}

pub fn sections(review: &Review) -> Vec<Section> {
    let mut sections = Vec::new();
    for cluster in review.clusters.iter().filter(|cluster| !cluster.is_quiet()) {
        let heading = format!("Cluster {} in {}", cluster.title(), cluster.place());
        sections.push(Section {
            heading,
            is_paused: false,
            rows: rows::of_cluster(cluster),
        });
    }
    for cluster in review.paused.iter().filter(|cluster| !cluster.is_quiet()) {
        let heading = format!(
            "Paused, and so not applied, of cluster {} in {}",
            cluster.title(),
            cluster.place()
        );
        let mut rows = rows::of_cluster(cluster);
        rows.extend(cluster.problems().into_iter().map(Row::Warning));
        sections.push(Section {
            heading,
            is_paused: true,
            rows,
        });
    }
    sections
}

/// What it all comes to.
pub fn closing_lines(review: &Review, sections: &[Section]) -> Vec<String> {
    let mut lines = Vec::from_iter(unchanged(review));
    if review.clusters.is_empty() && review.paused.is_empty() && review.findings.is_empty() {
        lines.push("The files bear on no cluster.".into());
    }
    let applied = sections.iter().filter(|section| !section.is_paused);
    lines.extend(
        rows::tally(applied.flat_map(|section| &section.rows))
            .map(|tally| format!("Plan: {tally}.")),
    );

    let forecasts = || {
        review
            .clusters
            .iter()
            .flat_map(|cluster| &cluster.preview.forecasts)
    };
    let total = |number: fn(&Forecast) -> u64| {
        forecasts()
            .filter(|forecast| forecast.has_changes())
            .map(number)
            .sum::<u64>()
    };
    if forecasts().any(Forecast::has_changes) {
        let replaced = count(total(|forecast| forecast.replaced) as usize, "machine");
        let (added, removed) = (
            total(|forecast| forecast.added),
            total(|forecast| forecast.removed),
        );
        lines.push(format!(
            "Cluster API: {replaced} to replace, {added} to add, {removed} to remove."
        ));
    }
    let withheld = review
        .clusters
        .iter()
        .map(ClusterPlan::count_withheld)
        .sum();
    if withheld > 0 {
        lines.push(format!(
            "Withheld as unsafe: {}.",
            count(withheld, "change")
        ));
    }
    if forecasts().any(|forecast| forecast.basis == Basis::Instances) {
        lines.push("Machine templates were compared by type, image, key pair and profile only. --live compares all.".into());
    }
    lines.extend(uncompared(review));
    lines
}

/// One line for all the clusters of which there is nothing to say.
fn unchanged(review: &Review) -> Option<String> {
    let all = review.clusters.iter().chain(&review.paused);
    let (quiet, others): (Vec<_>, Vec<_>) = all.partition(|cluster| cluster.is_quiet());
    let shown: BTreeSet<_> = others.iter().map(|cluster| cluster.title()).collect();
    let quiet: Vec<_> = quiet
        .into_iter()
        .filter(|cluster| !shown.contains(&cluster.title()))
        .collect();
    let titles: BTreeSet<_> = quiet.iter().map(|cluster| cluster.title()).collect();
    let places: BTreeSet<_> = quiet.iter().map(|cluster| cluster.place()).collect();
    let who = match (titles.first()?, titles.len()) {
        (only, 1) => format!("Cluster {only}"),
        (_, several) => count(several, "cluster"),
    };
    let place = if places.len() > MOST_NAMED {
        format!("{} accounts and regions", places.len())
    } else {
        Vec::from_iter(places).join(" and in ")
    };
    let limit = if uncompared(review).is_some() {
        " in what was compared"
    } else {
        ""
    };
    Some(format!("{who} in {place}: No changes{limit}."))
}

/// The reasons go to stderr, and the names here too, so that no reader takes a part of the input for the whole.
fn uncompared(review: &Review) -> Option<String> {
    let findings = review
        .findings
        .iter()
        .filter(|finding| finding.concern != Concern::Advice);
    let names: BTreeSet<_> = findings
        .map(|finding| {
            finding
                .object
                .as_ref()
                .map_or("other objects".into(), ToString::to_string)
        })
        .collect();
    let more = match names.len().checked_sub(MOST_NAMED) {
        Some(more @ 1..) => format!(" and {more} more"),
        Some(0) | None => String::new(),
    };
    (!names.is_empty()).then(|| {
        format!(
            "Not compared, or only in part: {}{more}.",
            list(names.iter().take(MOST_NAMED))
        )
    })
}

fn paint_row(row: &Row, style: &Style) -> String {
    match row {
        Row::Resource(change, text) | Row::Machines(change, text) => {
            paint(*change, &format!("{} {text}", change.sign()), style)
        }
        Row::Detail(line) => {
            let mut text = format!("    {}", paint(line.change, &line.to_string(), style));
            if !line.asked_by.is_empty() {
                let comment = safe(&format!("  # {}", line.asked_by.join(", ")));
                text += &style.clone().dim().apply_to(comment).to_string();
            }
            text
        }
        Row::Warning(text) => paint(Change::Update, &format!("Warning: {text}."), style),
        Row::Text(text) => safe(text),
    }
}

fn paint(change: Change, text: &str, style: &Style) -> String {
    let style = style.clone();
    let style = match change {
        Change::Create => style.green(),
        Change::Delete => style.red(),
        Change::Update | Change::Wait => style.yellow(),
    };
    style.apply_to(safe(text)).to_string()
}
