//! The file of `plan --out`: the plan as data, with a digest of each object that it was made for.
//!
//! It is only ever compared with a fresh plan. What runs is that one, and only if the file has each of its writes.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};
use slackwater_api::{json, printable};
use slackwater_lifecycle::batch::GivenCluster;
use slackwater_plan::names;

use super::job::Action;
use crate::args::Format;
use crate::own_files;
use crate::show::data;
use crate::show::review::Review;
use crate::state::State;

/// Users keep these files, so every later release must read this format.
const FORMAT: u64 = 1;
const MARK: &str = "slackwaterPlan";

/// Of what a plan was made from. No Secret goes into them.
pub struct Digests {
    /// By their names.
    objects: Map<String, Value>,
    state: Option<String>,
}

impl Digests {
    /// A plan does not show every field that a write carries.
    pub fn of(clusters: &[GivenCluster], state: Option<&State>) -> Self {
        let mut digests = Map::new();
        for given in clusters.iter().flat_map(GivenCluster::objects) {
            let config = given.config.as_ref().map(|(_, config)| config);
            let parts = [Some(&given.object), given.owner.as_ref(), config]
                .into_iter()
                .flatten();
            let asked: Value = parts
                .map(|part| json!([part.get("spec"), json::get(part, "metadata.annotations")]))
                .collect();
            let digest = names::digest(&*printable::without_passwords(&asked.to_string()));
            digests.insert(given.name().to_string(), digest.into());
        }
        Self {
            objects: digests,
            state: state.map(State::digest),
        }
    }
}

pub struct SavedPlan(Value);

impl SavedPlan {
    pub fn write(path: &Path, review: &Review, action: Action, digests: Digests) -> Result<()> {
        let old = std::fs::read(path).unwrap_or_default();
        ensure!(
            old.is_empty() || own_files::parse(&old, MARK, FORMAT).is_ok(),
            "{} holds something other than a plan, so --out does not replace it",
            path.display()
        );
        let mut document = data::review(review);
        json::set(&mut document, MARK, FORMAT);
        json::set(&mut document, "command", action.command());
        json::set(&mut document, "objects", digests.objects);
        json::set(&mut document, "state", digests.state);
        let text = data::document(&document, Format::Json)?;
        own_files::replace(path, &text)
            .with_context(|| format!("cannot save the plan in {}", path.display()))
    }

    /// Fails unless it is a plan for this command, made from these objects.
    pub fn open(path: &Path, action: Action, digests: &Digests) -> Result<Self> {
        let read = || own_files::parse(&std::fs::read(path)?, MARK, FORMAT);
        let document = read()
            .with_context(|| format!("{} is not a plan from `plan --out`", path.display()))?;
        let command = json::text(&document, "command");
        ensure!(
            command == action.command(),
            "{} is a plan for `{command}`; nothing was written",
            path.display()
        );

        let is_changed = |(name, digest): &(&String, &Value)| {
            json::get(&document, "objects").get(name) != Some(digest)
        };
        let changed: Vec<_> = digests
            .objects
            .iter()
            .filter(is_changed)
            .map(|(name, _)| name.as_str())
            .collect();
        ensure!(
            changed.is_empty(),
            "the saved plan was not made for this version of {}; nothing was written. Plan again",
            changed.join(", ")
        );
        match (json::get(&document, "state").as_str(), &digests.state) {
            (Some(_), None) => {
                bail!("the saved plan was made with --state, so pass that too; nothing was written")
            }
            (Some(saved), Some(given)) if saved != given => {
                bail!("the saved plan was made with another state; nothing was written. Plan again")
            }
            _ => Ok(Self(document)),
        }
    }

    /// Fails if a cluster of `fresh` was planned in another account or region.
    pub fn check_places(&self, fresh: &Review) -> Result<()> {
        for saved in json::items(&self.0, "clusters") {
            let [namespace, name, account, region] = place_of(saved);
            let mut namesakes = fresh
                .clusters
                .iter()
                .filter(|plan| plan.namespace == namespace && plan.name == name);
            if let Some(plan) =
                namesakes.find(|plan| plan.account != account || plan.region != region)
            {
                bail!(
                    "the saved plan has {} in account {account}, region {region}, not in {}; nothing was written",
                    plan.title(),
                    plan.place()
                );
            }
        }
        Ok(())
    }

    /// The writes of `fresh` that it does not have.
    pub fn lacks(&self, fresh: &Review) -> Vec<String> {
        let mut saved = BTreeMap::<_, usize>::new();
        for write in writes(&self.0) {
            *saved.entry(write).or_default() += 1;
        }
        let mut lacking = Vec::new();
        for write in writes(&data::review(fresh)) {
            match saved.get_mut(&write) {
                Some(left @ 1..) => *left -= 1,
                Some(0) | None => lacking.push(write),
            }
        }
        lacking
    }
}

fn place_of(cluster: &Value) -> [&str; 4] {
    ["namespace", "name", "account", "region"].map(|field| json::text(cluster, field))
}

/// One text for each line of each write, which says where it goes.
fn writes(document: &Value) -> Vec<String> {
    let mut all = Vec::new();
    for cluster in json::items(document, "clusters") {
        let [namespace, name, account, region] = place_of(cluster);
        let mut of_cluster = writes_of_plan(json::get(cluster, "plan"));
        for (_, planned, deferred) in data::MEMBERS {
            for member in json::items(cluster, planned) {
                of_cluster.extend(writes_of_plan(json::get(member, "plan")));
            }
            let names = json::items(cluster, deferred)
                .iter()
                .filter_map(Value::as_str);
            of_cluster.extend(names.map(|name| format!("create {name}, of its {planned}")));
        }
        all.extend(
            of_cluster
                .iter()
                .map(|write| format!("{namespace}/{name} in {account}, {region}: {write}")),
        );
    }
    all
}

fn writes_of_plan(plan: &Value) -> Vec<String> {
    let mut writes = Vec::new();
    let mut add = |parts: [&str; 4], change: &Value| {
        let head = parts.join(" ").trim_end().to_owned();
        let lines = json::items(change, "lines");
        writes.extend(lines.iter().map(|line| {
            format!(
                "{head}: {} {}",
                json::text(line, "change"),
                json::text(line, "text")
            )
        }));
        if lines.is_empty() {
            writes.push(head);
        }
    };
    for step in json::items(plan, "steps")
        .iter()
        .filter(|step| json::text(step, "change") != "wait")
    {
        add(
            ["action", "resource.kind", "resource.name", "resource.id"]
                .map(|field| json::text(step, field)),
            step,
        );
    }
    for inside in json::items(plan, "inCluster") {
        add(
            ["change", "object.kind", "object.namespace", "object.name"]
                .map(|field| json::text(inside, field)),
            inside,
        );
    }
    writes
}
