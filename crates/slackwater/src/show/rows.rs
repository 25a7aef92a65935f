//! A cluster's plan as the rows of a diff, grouped by resource.

use std::collections::BTreeSet;

use slackwater_api::ObjectKind;
use slackwater_lifecycle::batch::Forecast;
use slackwater_plan::{Change, Line, Notice, Plan, Step, Subject};

use super::count;
use super::review::ClusterPlan;

/// Its texts are not yet safe to print.
pub enum Row {
    /// What happens to a resource.
    Resource(Change, String),
    /// The same for machines that Cluster API makes.
    Machines(Change, String),
    /// A part of the resource above.
    Detail(Line),
    Warning(String),
    Text(String),
}

pub fn of_cluster(cluster: &ClusterPlan) -> Vec<Row> {
    let mut entries: Vec<_> = cluster.plans().flat_map(entries).collect();
    // A teardown also plans to remove what its machines will have removed by then.
    let mut deleted = BTreeSet::new();
    entries.retain(|entry| entry.change != Change::Delete || deleted.insert(&entry.subject.handle));
    let common_tags = common_tags(&entries);

    let mut rows: Vec<_> = entries
        .iter()
        .flat_map(|entry| of_entry(entry, &common_tags))
        .collect();
    for inside in &cluster.preview.cluster.workload {
        rows.push(Row::Resource(
            inside.change,
            format!("{}, in the cluster", inside.place.title()),
        ));
        rows.extend(inside.lines.iter().cloned().map(Row::Detail));
    }
    if cluster.preview.cluster.problem.is_none() {
        rows.extend(of_deferred(cluster));
    }
    let forecasts = &cluster.preview.forecasts;
    rows.extend(
        forecasts
            .iter()
            .filter(|forecast| forecast.has_changes())
            .filter_map(of_forecast),
    );
    if rows.is_empty() && cluster.problems().is_empty() {
        rows.push(Row::Text(verdict(cluster).into()));
    }
    if !common_tags.is_empty() {
        rows.push(Row::Text(String::new()));
        rows.push(Row::Text(
            "Each new resource is tagged with its name, and:".into(),
        ));
        rows.extend(
            common_tags
                .iter()
                .map(|tag| Row::Text(format!("    {}", tag.trim_start_matches("tag ")))),
        );
    }
    for forecast in forecasts.iter().filter(|forecast| !forecast.has_changes()) {
        if let Some(Row::Machines(_, text)) = of_forecast(forecast) {
            rows.push(Row::Text(format!("Under Cluster API, {text}.")));
        }
    }
    for notice in cluster.plans().flat_map(|plan| &plan.notices) {
        if let Notice::Kept(what) = notice {
            rows.push(Row::Text(format!("Keeping {what}.")));
        }
    }
    rows.extend(cluster.warnings().into_iter().map(Row::Warning));
    rows
}

/// For a plan that changes nothing.
fn verdict(cluster: &ClusterPlan) -> &'static str {
    let has_doubts = cluster
        .preview
        .forecasts
        .iter()
        .any(|forecast| !forecast.warnings.is_empty());
    if cluster.has_writes() {
        "Nothing to write, but some resources are not ready yet."
    } else if cluster.count_withheld() > 0 {
        "Nothing to write, but it differs from its spec by what is withheld."
    } else if has_doubts
        || cluster
            .plans()
            .any(|plan| !plan.obstacles.is_empty() || !plan.differences.is_empty())
    {
        "Nothing to write, but the warnings say what keeps it from its spec."
    } else {
        "No changes."
    }
}

fn of_entry(entry: &Entry, common_tags: &[&str]) -> Vec<Row> {
    let Subject { handle, name } = entry.subject;
    let mut heading = entry.subject.to_string();
    if let Some(id) = handle.id.known()
        && id != name
        && !id.starts_with("arn:")
    {
        heading += &format!(" ({id})");
    }
    let mut rows = vec![Row::Resource(entry.change, heading)];
    let name_tag = format!("tag Name = {name}");
    for line in &entry.lines {
        let is_usual_tag = line.text == name_tag || common_tags.contains(&line.text.as_str());
        if entry.change != Change::Create || !is_usual_tag {
            rows.push(Row::Detail(Line::clone(line)));
        }
    }
    rows.extend(
        entry
            .blockers
            .iter()
            .map(|blocker| Row::Text(format!("    ! blocked by {blocker}"))),
    );
    rows
}

fn of_deferred(cluster: &ClusterPlan) -> impl Iterator<Item = Row> {
    cluster.preview.deferred.iter().map(|member| {
        let noun = match member.kind.reconciled() {
            Some(ObjectKind::Pool) => "pool",
            Some(ObjectKind::NodeGroup) => "node group",
            Some(ObjectKind::FargateProfile) => "Fargate profile",
            _ => "machine",
        };
        Row::Resource(
            Change::Create,
            format!(
                "{noun} {}, planned once the cluster has what it needs",
                member.name
            ),
        )
    })
}

fn of_forecast(forecast: &Forecast) -> Option<Row> {
    let machines = |number: u64| count(number as usize, "machine");
    let mut effects = Vec::new();
    if forecast.removed > 0 {
        effects.push((
            Change::Delete,
            format!("removes {}", machines(forecast.removed)),
        ));
    }
    if forecast.added > 0 {
        effects.push((Change::Create, format!("adds {}", machines(forecast.added))));
    }
    if forecast.replaced > 0 {
        let when = if forecast.waits_for_deletion {
            " as you delete them"
        } else {
            ""
        };
        let text = format!(
            "replaces {}{when}, because of {}",
            machines(forecast.replaced),
            forecast.causes.join(", ")
        );
        effects.push((Change::Update, text));
    }
    let (change, _) = *effects.last()?;
    let texts: Vec<_> = effects.into_iter().map(|(_, text)| text).collect();
    Some(Row::Machines(
        change,
        format!(
            "{} {} {}",
            forecast.group.kind,
            forecast.group.name,
            texts.join(" and ")
        ),
    ))
}

/// Such as "2 resources to create, 0 to change, 0 to delete". Absent if none is touched.
pub fn tally<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<String> {
    let mut changes = Vec::new();
    for row in rows {
        if let Row::Resource(change, _) = row {
            changes.push(*change);
        }
    }
    let number = |wanted| changes.iter().filter(|change| **change == wanted).count();
    (!changes.is_empty()).then(|| {
        let created = count(number(Change::Create), "resource");
        format!(
            "{created} to create, {} to change, {} to delete",
            number(Change::Update),
            number(Change::Delete)
        )
    })
}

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
        let Some(entry) = entries
            .iter_mut()
            .find(|entry| entry.subject.handle == subject.handle)
        else {
            entries.push(Entry {
                subject,
                change: step.change(),
                lines: lines.iter().collect(),
                blockers: blockers.iter().collect(),
            });
            continue;
        };
        entry.lines.extend(lines);
        entry.blockers.extend(blockers);
        if step.change() == Change::Delete {
            entry.change = Change::Delete;
            entry.lines.clear();
        }
    }
    entries
}

/// The tags that every new resource has, if there are several.
fn common_tags<'a>(entries: &[Entry<'a>]) -> Vec<&'a str> {
    let mut tag_lists = Vec::new();
    for entry in entries
        .iter()
        .filter(|entry| entry.change == Change::Create)
    {
        let texts = entry.lines.iter().map(|line| line.text.as_str());
        let tags: Vec<_> = texts.filter(|text| text.starts_with("tag ")).collect();
        if !tags.is_empty() {
            tag_lists.push(tags);
        }
    }
    match tag_lists.split_first() {
        Some((first, others)) if !others.is_empty() => first
            .iter()
            .copied()
            .filter(|tag| others.iter().all(|tags| tags.contains(tag)))
            .collect(),
        _ => Vec::new(),
    }
}
