//! A plan as a diff, grouped by resource.

use std::collections::BTreeSet;

use console::Style;
use slackwater_api::ObjectKind;
use slackwater_lifecycle::batch::Preview;
use slackwater_plan::workload::WorkloadChange;
use slackwater_plan::{Change, Line, Notice, Plan, Step, Subject};

use super::{count, safe};

/// What a command would do to one cluster, and where.
pub struct ClusterPlan {
    pub name: String,
    pub namespace: String,
    pub account: String,
    pub region: String,
    pub preview: Preview,
}

impl ClusterPlan {
    pub fn has_changes(&self) -> bool {
        let has_steps = self
            .plans()
            .any(|plan| !plan.steps.is_empty() || !plan.workload.is_empty() || plan.incomplete);
        has_steps || !self.preview.deferred.is_empty()
    }

    pub fn count_withheld(&self) -> usize {
        self.plans().map(|plan| plan.withheld.len()).sum()
    }

    pub fn problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        if let Some(problem) = &self.preview.cluster.problem {
            problems.push(format!("{}: {problem}", self.title()));
        }
        for (key, plan) in &self.preview.members {
            if let Some(problem) = &plan.problem {
                problems.push(format!("{}: {problem}", key.name));
            }
        }
        problems
    }

    fn title(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    fn plans(&self) -> impl Iterator<Item = &Plan> {
        let members = self.preview.members.iter().map(|(_, plan)| plan);
        std::iter::once(&self.preview.cluster).chain(members)
    }
}

/// `style` is the base of all styles, and says whether colours are on.
pub fn render(clusters: &[ClusterPlan], style: Style) -> String {
    let mut page = Page {
        style,
        lines: Vec::new(),
        changes: Vec::new(),
    };
    for cluster in clusters {
        page.add_cluster(cluster);
    }
    page.add_summary();
    let withheld = clusters.iter().map(ClusterPlan::count_withheld).sum();
    if withheld > 0 {
        page.lines.push(format!(
            "Withheld as unsafe: {}.",
            count(withheld, "change")
        ));
    }
    page.lines.join("\n").trim_end().to_owned() + "\n"
}

struct Page {
    style: Style,
    lines: Vec<String>,
    /// What happens to each resource so far.
    changes: Vec<Change>,
}

impl Page {
    fn add_cluster(&mut self, cluster: &ClusterPlan) {
        let heading = format!(
            "Cluster {} in account {}, region {}",
            cluster.title(),
            cluster.account,
            cluster.region
        );
        self.lines.push(
            self.style
                .clone()
                .bold()
                .apply_to(safe(&heading))
                .to_string(),
        );
        self.lines.push(String::new());

        let mut entries: Vec<_> = cluster.plans().flat_map(entries).collect();
        // A teardown also plans to remove what its machines will have removed by then.
        let mut deleted = BTreeSet::new();
        entries.retain(|entry| {
            entry.change != Change::Delete || deleted.insert(&entry.subject.handle)
        });
        let common_tags = common_tags(&entries);
        for entry in &entries {
            self.add_entry(entry, &common_tags);
        }
        let inside = &cluster.preview.cluster.workload;
        for change in inside {
            self.add_change_inside(change);
        }
        for member in &cluster.preview.deferred {
            let noun = match member.kind.reconciled() {
                Some(ObjectKind::Pool) => "pool",
                Some(ObjectKind::NodeGroup) => "node group",
                Some(ObjectKind::FargateProfile) => "Fargate profile",
                _ => "machine",
            };
            let text = format!(
                "+ {noun} {}, planned once the cluster has what it needs",
                member.name
            );
            self.lines.push(self.paint(Change::Create, &text));
            self.changes.push(Change::Create);
        }
        if !common_tags.is_empty() {
            self.lines.push(String::new());
            self.lines
                .push("Each new resource is tagged with its name, and:".into());
            for tag in common_tags {
                self.lines
                    .push(safe(&format!("    {}", tag.trim_start_matches("tag "))));
            }
        }
        if entries.is_empty()
            && inside.is_empty()
            && cluster.preview.deferred.is_empty()
            && cluster.problems().is_empty()
        {
            let text = if cluster.has_changes() {
                "Nothing to write, but some resources are not ready yet."
            } else if cluster.count_withheld() > 0 {
                "Nothing to write, but it differs from its spec by what is withheld."
            } else if cluster.plans().any(|plan| !plan.obstacles.is_empty()) {
                "Nothing to write, but the warnings say what keeps it from its spec."
            } else {
                "No changes."
            };
            self.lines.push(text.into());
        }
        for notice in cluster.plans().flat_map(|plan| &plan.notices) {
            self.lines.push(match notice {
                Notice::Kept(what) => safe(&format!("Keeping {what}.")),
                Notice::Warning(what) => self.paint(Change::Update, &format!("Warning: {what}.")),
            });
        }
        self.lines.push(String::new());
    }

    fn add_entry(&mut self, entry: &Entry, common_tags: &[&str]) {
        let Subject { handle, name } = entry.subject;
        let mut heading = format!("{} {}", entry.change.sign(), entry.subject);
        if let Some(id) = handle.id.known()
            && id != name
            && !id.starts_with("arn:")
        {
            heading += &format!(" ({id})");
        }
        self.lines.push(self.paint(entry.change, &heading));

        let name_tag = format!("tag Name = {name}");
        for line in &entry.lines {
            let is_usual_tag = line.text == name_tag || common_tags.contains(&line.text.as_str());
            if entry.change == Change::Create && is_usual_tag {
                continue;
            }
            self.add_line(line);
        }
        for blocker in &entry.blockers {
            self.lines
                .push(safe(&format!("    ! blocked by {blocker}")));
        }
        self.changes.push(entry.change);
    }

    fn add_change_inside(&mut self, inside: &WorkloadChange) {
        let heading = format!(
            "{} {}, in the cluster",
            inside.change.sign(),
            inside.place.title()
        );
        self.lines.push(self.paint(inside.change, &heading));
        for line in &inside.lines {
            self.add_line(line);
        }
        self.changes.push(inside.change);
    }

    fn add_line(&mut self, line: &Line) {
        let mut text = format!("    {}", self.paint(line.change, &line.to_string()));
        if !line.asked_by.is_empty() {
            let comment = format!("  # {}", line.asked_by.join(", "));
            text += &self.style.clone().dim().apply_to(comment).to_string();
        }
        self.lines.push(text);
    }

    fn add_summary(&mut self) {
        if self.changes.is_empty() {
            return;
        }
        let number = |wanted| {
            self.changes
                .iter()
                .filter(|change| **change == wanted)
                .count()
        };
        let summary = format!(
            "Plan: {} to create, {} to change, {} to delete.",
            count(number(Change::Create), "resource"),
            number(Change::Update),
            number(Change::Delete)
        );
        self.lines.push(summary);
    }

    fn paint(&self, change: Change, text: &str) -> String {
        let style = self.style.clone();
        let style = match change {
            Change::Create => style.green(),
            Change::Delete => style.red(),
            Change::Update | Change::Wait => style.yellow(),
        };
        style.apply_to(safe(text)).to_string()
    }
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
